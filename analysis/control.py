"""The shape of control flow: the loops of a region, and the values that meet in an argument."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Protocol, TypeVar, cast

from xdsl.ir import Block, BlockArgument, Operation, OpResult, Region, SSAValue

from ..dialects import scf

T = TypeVar("T")

Loop = Operation | Block | Region
"""An op that repeats its regions, the header of a loop of blocks, or an irreducible region."""

# These run one of their regions at most once, and their results are what that region yields.
_CHOICES = ("scf.if", "scf.index_switch", "scf.execute_region", "affine.if", "memref.alloca_scope")


class _Branch(Protocol):
    def successor_operands(self, index: int, /) -> Sequence[SSAValue]: ...


def is_choice(op: Operation) -> bool:
    return op.name in _CHOICES


def successors(block: Block) -> Sequence[Block]:
    return block.last_op.successors if block.last_op is not None else ()


def exits(region: Region) -> list[Operation]:
    """The terminators that leave `region`."""
    last = (block.last_op for block in region.blocks)
    return [op for op in last if op is not None and not op.successors]


def passed_on(branch: Operation, index: int) -> Sequence[SSAValue] | None:
    """What `branch` hands to its successor number `index`, if it says."""
    if not hasattr(branch, "successor_operands"):
        return None
    return cast(_Branch, branch).successor_operands(index)


def incoming(value: SSAValue) -> list[tuple[SSAValue, Block | None]] | None:
    """The values that control flow may hand to `value`, each with the block that hands it over.

    The block is `None` for the first value of a structured loop. The answer is `None` if `value`
    is not made by control flow alone.
    """
    if isinstance(value, OpResult):
        op, index = value.op, value.index
        if isinstance(op, scf.ForOp):
            return [(op.iter_args[index], None), *_yielded(op.body, index)]
        if isinstance(op, scf.WhileOp):
            return _yielded(op.before_region, index + 1)
        if is_choice(op):
            return [found for region in op.regions for found in _yielded(region, index)]
        return None
    if not isinstance(value, BlockArgument) or (region := value.block.parent) is None:
        return None
    block, index, op = value.block, value.index, region.parent
    if block is not region.first_block:
        found: list[tuple[SSAValue, Block | None]] = []
        for use in block.uses:
            operands = passed_on(use.operation, use.index)
            if operands is None or index >= len(operands):
                return None
            found.append((operands[index], use.operation.parent))
        return found
    if isinstance(op, scf.ForOp) and index > 0:
        return [(op.iter_args[index - 1], None), *_yielded(region, index - 1)]
    if isinstance(op, scf.WhileOp):
        if region is op.after_region:
            return _yielded(op.before_region, index + 1)
        return [(op.arguments[index], None), *_yielded(op.after_region, index)]
    return None


def _yielded(region: Region, index: int) -> list[tuple[SSAValue, Block | None]]:
    return [(op.operands[index], op.parent) for op in exits(region) if index < len(op.operands)]


def _reverse_postorder(start: T, neighbours: Callable[[T], Iterable[T]]) -> list[T]:
    order: list[T] = []
    visited = {start}
    stack = [(start, iter(neighbours(start)))]
    while stack:
        node, rest = stack[-1]
        for neighbour in rest:
            if neighbour not in visited:
                visited.add(neighbour)
                stack.append((neighbour, iter(neighbours(neighbour))))
                break
        else:
            order.append(node)
            stack.pop()
    return order[::-1]


class Blocks:
    """The reachable blocks of a region, in an order that follows its forward edges."""

    def __init__(self, region: Region):
        self.region = region
        first = region.first_block
        self.order = _reverse_postorder(first, lambda b: successors(b)[::-1]) if first else []
        self.rank = {block: rank for rank, block in enumerate(self.order)}
        self.predecessors: dict[Block, list[Block]] = {block: [] for block in self.order}
        for block in self.order:
            for successor in successors(block):
                self.predecessors[successor].append(block)
        self.loops: dict[Block, tuple[Loop, ...]] = dict.fromkeys(self.order, ())
        """The loops around each block, outermost first."""
        self.bodies: dict[Block, dict[Block, None]] = {}
        for header in self.order:
            body = self._natural_loop(header)
            if body is None:
                self.loops, self.bodies = dict.fromkeys(self.order, (region,)), {}
                break
            if body:
                self.bodies[header] = body
                for block in body:
                    self.loops[block] += (header,)

    def is_back_edge(self, source: Block, target: Block) -> bool:
        return self.rank.get(source, -1) >= self.rank[target]

    def _natural_loop(self, header: Block) -> dict[Block, None] | None:
        """The blocks of the loop that `header` heads; `None` if it has a second way in."""
        pending = [b for b in self.predecessors[header] if self.is_back_edge(b, header)]
        body = {header: None} if pending else {}
        while pending:
            block = pending.pop()
            if self.rank[block] < self.rank[header]:
                return None
            if block not in body:
                body[block] = None
                pending += self.predecessors[block]
        return body

    def only_exit(self, header: Block) -> Block | None:
        """The block that runs just when the loop of `header` has ended, if there is one."""
        body = self.bodies[header]
        outside = {to: None for block in body for to in successors(block) if to not in body}
        if len(outside) != 1:
            return None
        (target,) = outside
        return target if all(block in body for block in self.predecessors[target]) else None

    @cached_property
    def meeting_points(self) -> dict[Block | None, Block | None]:
        """The first block through which all paths from a block pass; `None` is the way out."""
        ends = [block for block in self.order if not successors(block)]

        def backwards(block: Block | None) -> Sequence[Block | None]:
            return ends if block is None else self.predecessors[block]

        order = _reverse_postorder(None, backwards)
        rank = {block: rank for rank, block in enumerate(order)}
        meeting: dict[Block | None, Block | None] = {None: None}
        changed = True
        while changed:
            changed = False
            for block in cast(list[Block], order[1:]):
                known = [to for to in successors(block) or (None,) if to in meeting]
                best = known[0]
                for other in known[1:]:
                    while best is not other:
                        if rank[best] > rank[other]:
                            best = meeting[best]
                        else:
                            other = meeting[other]
                if block not in meeting or meeting[block] is not best:
                    meeting[block], changed = best, True
        return meeting
