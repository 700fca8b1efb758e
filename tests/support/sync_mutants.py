"""Single faults to plant in the IR of a correct Triton kernel."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from xdsl.dialects.builtin import IntegerAttr, i32
from xdsl.ir import Operation

from warploom.dialects import arith, ttg, ub
from warploom.dialects import effects as fx

KINDS = (
    "drop a fence",
    "drop a barrier",
    "drop a wait",
    "raise a wait count",
    "flip a parity",
    "shrink a ring",
)


class Mutant(NamedTuple):
    kind: str
    op: Operation
    plant: Callable[[Operation], None]
    """Takes the counterpart of `op` in a copy of the module."""

    def apply_to_copy(self, module):
        position = next(index for index, op in enumerate(module.walk()) if op is self.op)
        copy = module.clone()
        self.plant(next(op for index, op in enumerate(copy.walk()) if index == position))
        return copy


def _drop(op):
    """A wait's results are its operands, or a token that means nothing at run time."""
    for index, result in enumerate(op.results):
        if index < len(op.operands):
            result.replace_all_uses_with(op.operands[index])
        elif result.first_use is not None:
            token = ub.PoisonOp.create(result_types=[result.type])
            op.parent.insert_op_before(token, op)
            result.replace_all_uses_with(token.results[0])
    op.parent.erase_op(op)


def _raise_count(op):
    name = "num" if "num" in op.properties else "pendings"
    op.properties[name] = IntegerAttr(op.properties[name].value.data + 1, i32)


def _rewrite_operand(op, index, kind, number):
    constant = arith.ConstantOp(IntegerAttr(number, i32))
    changed = kind(op.operands[index], constant.results[0])
    op.parent.insert_ops_before([constant, changed], op)
    op.operands[index] = changed.results[0]


def _flip_parity(op):
    _rewrite_operand(op, 1, arith.XOrIOp, 1)


def _slots_of(ring):
    """The ops that pick a slot of `ring`, in partitions too."""
    for use in list(ring.uses):
        if isinstance(use.operation, ttg.MemDescIndexOp):
            yield use.operation
        elif isinstance(use.operation, ttg.WarpSpecializePartitionsOp):
            for region in use.operation.regions:
                yield from _slots_of(region.blocks[0].args[use.index])


def _shrink_ring(allocation):
    depth = allocation.results[0].type.get_shape()[0]
    for op in list(_slots_of(allocation.results[0])):
        _rewrite_operand(op, 1, arith.RemUIOp, depth - 1)


def _is_ring_of_data(op):
    ring = op.results[0]
    is_mbarrier = ring.type.element_type.bitwidth == 64 and ring.type.get_shape()[-1] <= 2
    return ring.type.get_shape()[0] > 1 and not is_mbarrier and any(_slots_of(ring))


def mutants(module) -> Iterator[Mutant]:
    for op in module.walk():
        match fx.effects_of(op):
            case (fx.Fence(),) | (fx.Fence(), fx.Barrier()) | (fx.MBarrierInitFence(),):
                yield Mutant("drop a fence", op, _drop)
            case (fx.Barrier(hidden=False),):
                yield Mutant("drop a barrier", op, _drop)
            case (fx.MBarrierWait(),):
                yield Mutant("drop a wait", op, _drop)
                yield Mutant("flip a parity", op, _flip_parity)
            case (fx.Wait(), *_):
                yield Mutant("drop a wait", op, _drop)
                if op.properties.keys() & {"num", "pendings"}:
                    yield Mutant("raise a wait count", op, _raise_count)
            case (fx.Allocate(space=fx.Space.SHARED | fx.Space.TENSOR),) if _is_ring_of_data(op):
                yield Mutant("shrink a ring", op, _shrink_ring)
