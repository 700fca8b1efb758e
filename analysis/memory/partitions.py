"""Which partition of a `ttg.warp_specialize` an op is in, and the names of buffers there."""

from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from ...dialects import arith, ttg
from ...ir import effects as fx
from ...ir.structure import ancestors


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


def always_runs(op: Operation) -> bool:
    """Whether it has no predicate that may be false."""
    return all(is_true(when) for action in fx.of(op).sure(fx.Action) for when in action.conditions)


def is_true(value: SSAValue | None) -> bool:
    """Whether an optional predicate always holds."""
    return value is None or bool(arith.constant_int(value))
