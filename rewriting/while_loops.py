"""Gives an `scf.while` the form of an `scf.for`, if its trips can be counted beforehand.

    while i < n:                    trips = 0; j = i
        work(i); i += step    ==>   while j < n: j += step; trips += 1
                                    for _ in range(trips): work(i); i += step

The first loop holds only what the condition depends on. LLVM mostly replaces it by a formula.
"""

from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager

from xdsl.dialects.builtin import i64
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ..dialects import scf
from ..ir.refusal import Refusal, demand
from ..ir.types import shape_of
from .builder import Builder
from .editing import clone_slice, erase_unused, replace
from .loops import holding, set_stages
from .queries import is_invariant, is_pure, used_values

_Mapping = dict[SSAValue, SSAValue]


@contextmanager
def as_counted(loop: scf.ForOp | scf.WhileOp) -> Generator[scf.ForOp]:
    """Gives the loop to work on. If the block refuses, the `scf.while` is there as it was."""
    if isinstance(loop, scf.ForOp):
        yield loop
        return
    *test, condition = loop.before_region.block.ops
    *body, end = loop.after_region.block.ops
    for op in test:
        demand(is_pure(op), "its condition does more than compute", op)
    made: list[Operation] = []
    builder = Builder.before(loop)
    builder.operation_insertion_handler = [made.append]
    trips = _count(builder, loop)
    block = Block(arg_types=[i64, *loop.operand_types])
    inner = builder.at_end(block)
    mapping = clone_slice(inner, test, _pairs(loop.before_region.block.args, block.args[1:]))
    passed = _pairs(loop.after_region.block.args, _mapped(mapping, condition.operands[1:]))
    inner.place(scf.YieldOp(*_mapped(clone_slice(inner, body, passed), end.operands)))
    bounds = builder.constant(0, i64), trips, builder.constant(1, i64)
    counted = builder.place(scf.ForOp(*bounds, loop.operands, block))
    mapping = clone_slice(builder, test, _pairs(loop.before_region.block.args, counted.results))
    counted.attributes = dict(loop.attributes)
    set_stages(counted, 1)  # Triton would not have pipelined the scf.while.
    try:
        with holding(Builder.before(loop), _mapped(mapping, condition.operands[1:])) as results:
            yield counted
            replace(loop, *results.operands)
    except Refusal:
        erase_unused(made)
        raise
    erase_unused(op for op in made if op.parent is not None and op is not counted and is_pure(op))


def _pairs(old: Iterable[SSAValue], new: Iterable[SSAValue]) -> _Mapping:
    return dict(zip(old, new, strict=True))


def _mapped(mapping: _Mapping, values: Iterable[SSAValue]) -> list[SSAValue]:
    return [mapping.get(value, value) for value in values]


def _count(builder: Builder, loop: scf.WhileOp) -> SSAValue:
    before, after = loop.before_region.block, loop.after_region.block
    condition, end = loop.condition, list(after.ops)[-1]
    sources = _pairs(before.args, end.operands) | _pairs(after.args, condition.operands[1:])
    needed, pending = set[SSAValue](), [condition.operands[0]]
    for value in pending:
        if value not in needed and not is_invariant(value, loop):
            needed.add(value)
            if isinstance(value, OpResult):
                is_cheap = is_pure(value.op) and not shape_of(value.type)
                demand(is_cheap, "whether it makes another trip depends on its data", value.op)
            pending += used_values(value.op) if isinstance(value, OpResult) else [sources[value]]
    kept = [[arg for arg in block.args if arg in needed] for block in (before, after)]
    blocks = [Block(arg_types=[i64, *(arg.type for arg in args)]) for args in kept]

    def copy(side: int) -> tuple[Builder, _Mapping, Sequence[SSAValue]]:
        inner, ops = builder.at_end(blocks[side]), (before, after)[side].ops
        wanted = [op for op in ops if needed.intersection(op.results)]
        mapping = clone_slice(inner, wanted, _pairs(kept[side], blocks[side].args[1:]))
        return inner, mapping, _mapped(mapping, (sources[arg] for arg in kept[1 - side]))

    inner, mapping, passed = copy(0)
    goes_on = mapping.get(condition.operands[0], condition.operands[0])
    inner.place(scf.ConditionOp(goes_on, blocks[0].args[0], *passed))
    inner, _, passed = copy(1)
    inner.place(scf.YieldOp(inner.add(blocks[1].args[0], 1), *passed))
    initial = [builder.constant(0, i64), *(loop.operands[arg.index] for arg in kept[0])]
    return builder.emit(scf.WhileOp(initial, blocks[1].arg_types, [blocks[0]], [blocks[1]]))
