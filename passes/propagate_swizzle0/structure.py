"""Small questions about where ops and values are, and in-place edits of structured ops."""

from collections.abc import Callable, Container, Iterable, Iterator, Sequence

from xdsl.ir import Block, BlockArgument, Operation, OpResult, SSAValue, SSAValues
from xdsl.pattern_rewriter import PatternRewriter

from ...analysis.program import Program, is_function
from ...dialects import arith, scf, ttg


def users(value: SSAValue) -> list[Operation]:
    return list(dict.fromkeys(use.operation for use in value.uses))


def ancestors(op: Operation) -> Iterator[Operation]:
    """The ops around `op`, innermost first, up to but without its function."""
    while (parent := op.parent_op()) is not None and not is_function(parent):
        yield (op := parent)


def ancestor_in(block: Block | None, op: Operation) -> Operation | None:
    """The op of `block` that is or holds `op`."""
    return next((found for found in (op, *ancestors(op)) if found.parent is block), None)


def is_structured_in(block: Block | None, op: Operation) -> bool:
    """Whether `op` is in `block`, or is reached from there with no branch between blocks."""
    for inner in (op, *ancestors(op)):
        if inner.parent is block:
            return True
        if (region := inner.parent_region()) is None or len(region.blocks) > 1:
            break
    return False


def following(op: Operation) -> Iterator[Operation]:
    while op.next_op is not None:
        yield (op := op.next_op)


def preceding(op: Operation) -> Iterator[Operation]:
    while op.prev_op is not None:
        yield (op := op.prev_op)


def last_holder(start: Operation, ops: Iterable[Operation]) -> Operation:
    """The last op from `start` on in its block that is or holds one of `ops`, or else `start`.

    Those of `ops` that are in that block must not come before `start`.
    """
    left = {ancestor_in(start.parent, op) for op in ops} - {None, start}
    last = start
    while left and last.next_op is not None:
        last = last.next_op
        left.discard(last)
    return last


def partition_of(op: Operation) -> Block | None:
    """The body of the region of a `ttg.warp_specialize` that `op` is in."""
    for inner in (op, *ancestors(op)):
        if isinstance(inner.parent_op(), ttg.WarpSpecializeOp | ttg.WarpSpecializePartitionsOp):
            return inner.parent
    return None


def specialization_of(op: Operation) -> Operation | None:
    return next((outer for outer in ancestors(op) if isinstance(outer, ttg.WarpSpecializeOp)), None)


def uncaptured(value: SSAValue) -> SSAValue:
    """The value that a partition's argument stands for; any other value is itself."""
    if isinstance(value, BlockArgument):
        owner = value.block.parent_op()
        if isinstance(owner, ttg.WarpSpecializePartitionsOp):
            return owner.explicit_captures[value.index]
    return value


def allocation_of(slot: SSAValue) -> Operation | Block:
    """What defines the buffer that `slot` is, or is one slot of."""
    slot = uncaptured(slot)
    if isinstance(slot.owner, ttg.MemDescIndexOp):
        slot = uncaptured(slot.owner.src)
    return slot.owner


def names_of(buffer: SSAValue) -> list[SSAValue]:
    """A buffer, its slots, and the arguments by which partitions know those."""
    names = [buffer]
    for name in names:
        for use in name.uses:
            op = use.operation
            if isinstance(op, ttg.MemDescIndexOp):
                names.append(op.result)
            elif isinstance(op, ttg.WarpSpecializePartitionsOp):
                names += (region.blocks[0].args[use.index] for region in op.regions)
    return names


def copies_by(user: Operation, value: SSAValue) -> list[SSAValue]:
    """The values that `user` may make equal to `value`: by control flow, a select or a capture."""
    owners = [user] if user.results or user.regions else [user.parent_op() or user]
    candidates = [
        candidate
        for op in owners
        for own in (op.results, *(block.args for region in op.regions for block in region.blocks))
        for candidate in own
        if candidate.type == value.type
    ]
    program = Program()
    return [found for found in candidates if value in (program.alternatives(found) or ())]


def is_true(value: SSAValue | None) -> bool:
    """Whether an optional predicate always holds."""
    return value is None or bool(arith.constant_int(value))


def append_results(op: Operation, likes: Sequence[SSAValue]) -> list[SSAValue]:
    first = len(op.results)
    added = [OpResult(like.type, op, first + offset) for offset, like in enumerate(likes)]
    op.results = SSAValues((*op.results, *added))
    return list(added)


def append_yielded(block: Block, values: Sequence[SSAValue]) -> None:
    assert block.last_op is not None
    block.last_op.operands = [*block.last_op.operands, *values]


def carry(
    loop: scf.ForOp,
    first: Sequence[SSAValue],
    advance: Callable[[Sequence[SSAValue]], Sequence[SSAValue]],
) -> list[SSAValue]:
    """Make `loop` carry more values, from `first` on, and give their last ones."""
    body = loop.body.block
    loop.operands = [*loop.operands, *first]
    arguments = [body.insert_arg(value.type, len(body.args)) for value in first]
    append_yielded(body, advance(arguments))
    return append_results(loop, first)


def erase_unused(ops: Iterable[Operation], rewriter: PatternRewriter) -> None:
    """Erase each of `ops` whose results nothing uses, or only others of `ops` that go too."""
    left = dict.fromkeys(ops)
    pending = list(left)
    while pending:
        op = pending.pop()
        if op in left and all(result.first_use is None for result in op.results):
            del left[op]
            pending += (value.op for value in op.operands if isinstance(value, OpResult))
            rewriter.erase(op)


def drop_captures(op: Operation, values: Container[SSAValue]) -> None:
    """Stop handing `values` to partitions that no longer use them."""
    for index in reversed(range(len(op.operands))):
        if op.operands[index] in values:
            for region in op.regions:
                region.blocks[0].erase_arg(region.blocks[0].args[index])
    op.operands = [value for value in op.operands if value not in values]
