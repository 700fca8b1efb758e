"""The loops and the control dependences of a region that has several blocks."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.ir import Block, Region

_Node = Block | None
"""`None` is the exit of the region."""


def successors_of(block: Block) -> Sequence[Block]:
    return () if block.last_op is None else block.last_op.successors


def _postorder(root: _Node, following: Callable[[_Node], Sequence[_Node]]) -> list[_Node]:
    order: list[_Node] = []
    seen = {root}
    stack = [(root, iter(following(root)))]
    while stack:
        for node in stack[-1][1]:
            if node not in seen:
                seen.add(node)
                stack.append((node, iter(following(node))))
                break
        else:
            order.append(stack.pop()[0])
    return order


class Graph:
    def __init__(self, region: Region) -> None:
        order = _postorder(region.first_block, lambda b: successors_of(b) if b else ())
        self.blocks = [block for block in reversed(order) if block is not None]
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.blocks}
        for block in self.blocks:
            for successor in successors_of(block):
                self.predecessors[successor].append(block)
        self.loops: dict[Block, set[Block]] = {block: set() for block in self.blocks}
        """For each block, the headers of the loops that it is in."""
        self._find_loops()
        self.meeting_point: dict[_Node, _Node] = {None: None}
        """For each block that can reach the exit, its immediate post-dominator."""
        self._find_meeting_points()
        self.deciders: dict[Block, list[Block]] = {block: [] for block in self.blocks}
        """For each block, those whose branches decide whether it runs."""
        self._find_deciders()

    def _find_loops(self) -> None:
        rank = {block: position for position, block in enumerate(self.blocks)}
        for header in self.blocks:
            pending = [b for b in self.predecessors[header] if rank[b] >= rank[header]]
            if pending:
                self.loops[header].add(header)
            while pending:
                block = pending.pop()
                if header not in self.loops[block] and rank[block] > rank[header]:
                    self.loops[block].add(header)
                    pending += self.predecessors[block]

    def _find_meeting_points(self) -> None:
        exits = [block for block in self.blocks if not successors_of(block)]
        order = _postorder(None, lambda b: exits if b is None else self.predecessors[b])
        rank = {node: position for position, node in enumerate(order)}
        points = self.meeting_point
        changed = True
        while changed:
            changed = False
            for block in reversed(order[:-1]):
                assert block is not None
                point, *others = [s for s in successors_of(block) or (None,) if s in points]
                for other in others:
                    while point is not other:
                        if rank[point] < rank[other]:
                            point = points[point]
                        else:
                            other = points[other]
                if block not in points or points[block] is not point:
                    points[block] = point
                    changed = True

    def _find_deciders(self) -> None:
        if self.is_endless:
            return
        for block in self.blocks:
            for node in successors_of(block):
                while node is not None and node is not self.meeting_point[block]:
                    self.deciders[node].append(block)
                    node = self.meeting_point[node]

    def can_leave(self, block: Block, header: Block) -> bool:
        """Whether `block` is in the loop of `header`, and has a way out of it."""
        inside = [header in self.loops[successor] for successor in successors_of(block)]
        return header in self.loops[block] and any(inside) and not all(inside)

    @property
    def is_endless(self) -> bool:
        """Some block cannot reach the exit, so no branch may be skipped."""
        return len(self.meeting_point) <= len(self.blocks)
