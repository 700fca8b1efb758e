"""The control-flow graph of a region: its order, loops, dominators and control dependences."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from xdsl.ir import Block, Operation, Region

T = TypeVar("T")

AnyLoop = Operation | Block | Region
"""An op that repeats its regions, the header of a loop of blocks, or an irreducible region."""


def successors(block: Block) -> Sequence[Block]:
    return block.last_op.successors if block.last_op is not None else ()


def _reverse_postorder(start: T, neighbours: Callable[[T], Iterable[T]]) -> list[T]:
    order: list[T] = []
    visited = {start}
    stack = [(start, iter(neighbours(start)))]
    while stack:
        for neighbour in stack[-1][1]:
            if neighbour not in visited:
                visited.add(neighbour)
                stack.append((neighbour, iter(neighbours(neighbour))))
                break
        else:
            order.append(stack.pop()[0])
    return order[::-1]


def _immediate_dominators(order: list[T], sources: Callable[[T], Iterable[T]]) -> dict[T, T]:
    """By the algorithm of Cooper, Harvey and Kennedy. The root, `order[0]`, is its own."""
    rank = {node: index for index, node in enumerate(order)}
    parents = {0: 0}
    changed = True
    while changed:
        changed = False
        for index, node in enumerate(order[1:], 1):
            # Latest first: many exits to one block then climb the tree only once in all.
            known = (rank[source] for source in sources(node) if rank.get(source) in parents)
            common, *others = sorted(known, reverse=True)
            for other in others:
                while common != other:
                    common, other = min(common, other), parents[max(common, other)]
            changed |= parents.get(index) != common
            parents[index] = common
    return {order[index]: order[parent] for index, parent in parents.items()}


class ControlFlowGraph:
    """The reachable blocks of a region, in an order that follows its forward edges."""

    def __init__(self, region: Region):
        def following(block: Block) -> list[Block]:
            return [to for to in reversed(successors(block)) if to.parent is region]

        self.region = region
        first = region.first_block
        self.order = _reverse_postorder(first, following) if first else []
        self.rank = {block: rank for rank, block in enumerate(self.order)}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order:
            for successor in following(block):
                self.predecessors[successor].append(block)

    def is_back_edge(self, source: Block, target: Block) -> bool:
        return self.rank.get(source, -1) >= self.rank[target]

    @cached_property
    def headers(self) -> dict[Block, list[Block]]:
        """For each block, the headers of the loops that it is in, outermost first."""
        found: dict[Block, list[Block]] = {block: [] for block in self.order}
        for header in self.order:
            pending = [b for b in self.predecessors[header] if self.is_back_edge(b, header)]
            found[header] += [header] if pending else []
            while pending:
                block = pending.pop()
                if self.rank[block] > self.rank[header] and found[block][-1:] != [header]:
                    found[block].append(header)
                    pending += self.predecessors[block]
        return found

    @cached_property
    def bodies(self) -> dict[Block, list[Block]]:
        """The blocks of each header's loop. Empty if some loop has a second way in."""
        found: dict[Block, list[Block]] = {}
        for block, headers in self.headers.items():
            for header in headers:
                found.setdefault(header, []).append(block)
                sources = () if block is header else self.predecessors[block]
                if any(header not in self.headers[source] for source in sources):
                    return {}
        return found

    def loops(self, block: Block) -> Sequence[AnyLoop]:
        """The loops around `block`, outermost first."""
        if block not in self.rank or self.bodies:
            return self.headers.get(block, ())
        return (self.region,) if self._has_cycle else ()

    @cached_property
    def _has_cycle(self) -> bool:
        return any(self.headers.values())

    def only_exit(self, header: Block) -> Block | None:
        """The block that runs just when the loop of `header` has ended, if there is one."""
        body = set(self.bodies[header])
        outside = {to for block in body for to in successors(block)} - body
        if len(outside) != 1:
            return None
        (target,) = outside
        return target if body.issuperset(self.predecessors[target]) else None

    def can_leave(self, block: Block, header: Block) -> bool:
        """Whether `block` is in the loop of `header`, and has a way out of it."""
        inside = [header in self.headers[successor] for successor in successors(block)]
        return header in self.headers[block] and any(inside) and not all(inside)

    @cached_property
    def dominators(self) -> dict[Block, Block]:
        """The immediate one of each block. The entry is its own."""
        return (
            _immediate_dominators(self.order, self.predecessors.__getitem__) if self.order else {}
        )

    def dominator_tree(self) -> dict[Block, list[Block]]:
        children: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order[1:]:
            children[self.dominators[block]].append(block)
        return children

    @cached_property
    def post_dominators(self) -> dict[Block | None, Block | None]:
        """The immediate one of each block that can reach the exit, which is `None`."""
        ends = [block for block in self.order if not successors(block)]

        def backwards(block: Block | None) -> Sequence[Block | None]:
            return ends if block is None else self.predecessors[block]

        order = _reverse_postorder(None, backwards)
        return _immediate_dominators(order, lambda block: (block and successors(block)) or (None,))

    @property
    def is_endless(self) -> bool:
        """Whether some block cannot reach the exit."""
        return len(self.post_dominators) <= len(self.order)

    @cached_property
    def control_dependences(self) -> dict[Block, list[Block]]:
        """For each block, those whose branches decide whether it runs. Empty lists if endless."""
        found: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in () if self.is_endless else self.order:
            for node in successors(block):
                while node is not None and node is not self.post_dominators[block]:
                    found[node].append(block)
                    node = self.post_dominators[node]
        return found
