"""Loops in two partitions that make the same trips, and what one can compute of the other."""

from collections.abc import Iterable

from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects import arith, scf, ttg
from ...ir.interfaces import Carried, IntegerFunction, LaunchQuery
from ...ir.refusal import Refusal, demand
from ...ir.structure import ancestors, op_of
from .partitions import partition_of, specialization_of, uncaptured

Nest = list[scf.ForOp]
"""The loops between an op and its partition, innermost first."""

_MOST_VALUES = 64
_DEEPEST_BOUND = 6
_LONGEST_PERIOD = 16


def nest_around(op: Operation) -> Nest:
    loops: Nest = []
    for outer in ancestors(op):
        if isinstance(outer, ttg.WarpSpecializeOp | ttg.WarpSpecializePartitionsOp) and loops:
            return loops
        if not isinstance(outer, scf.ForOp):
            break
        loops.append(outer)
    raise Refusal("the tile goes to another partition, but not from loop to loop", op)


def make_same_trips(first: Nest, second: Nest) -> bool:
    """Whether two nests, in partitions of one op, make the same trips."""
    if len(first) != len(second) or specialization_of(first[0]) is not specialization_of(second[0]):
        return False
    pairs = list(zip(first, second, strict=True))
    counters: dict[SSAValue, SSAValue] = {a.counter: b.counter for a, b in pairs}

    def same(a: SSAValue, b: SSAValue, depth: int = 0) -> bool:
        a, b = uncaptured(a), uncaptured(b)
        if a is b or counters.get(a) is b:
            return True
        if not isinstance(a, OpResult) or not isinstance(b, OpResult) or depth > _DEEPEST_BOUND:
            return False
        operands = zip(a.op.operands, b.op.operands, strict=False)
        return (
            is_arithmetic(a.op)
            and (a.op.name, a.op.properties, a.type) == (b.op.name, b.op.properties, b.type)
            and all(same(x, y, depth + 1) for x, y in operands)
        )

    return all(
        a.properties == b.properties and all(map(same, a.operands[:3], b.operands[:3]))
        for a, b in pairs
    )


def is_arithmetic(op: Operation) -> bool:
    return (
        isinstance(op, arith.ConstantOp | arith.Elementwise | LaunchQuery) and len(op.results) == 1
    )


def carried_of(value: SSAValue, loop: scf.ForOp) -> Carried:
    """From its argument or its result."""
    return next(each for each in loop.carried() if value in (each.argument, each.result))


def first_parity(phase: SSAValue, nest: Nest) -> int | None:
    """The first value of a phase, if it flips with each trip of the nest's innermost loop."""
    state: dict[SSAValue, int] = {
        argument: start
        for argument in nest[0].body.block.args[1:]
        if (start := _start_of(argument, nest)) is not None
    }
    counters = [value for value in sources_of([phase], nest[:1]) if value in state]
    state = {counter: state[counter] for counter in counters}
    parities: list[int | None] = []
    start = None
    # One trip may pass before the counters cycle: Triton starts some of them at -1.
    for trip in range(_LONGEST_PERIOD):
        parities.append(_evaluate(phase, dict(state)))
        if parities[0] not in (0, 1) or parities[-1] != (parities[0] or 0) ^ trip % 2:
            return None
        if trip % 2 and state == start:
            return parities[0]
        start = state if trip == 1 else start
        later = {key: _evaluate(carried_of(key, nest[0]).yielded, dict(state)) for key in counters}
        state = {key: value for key, value in later.items() if value is not None}
    return None


def _start_of(argument: SSAValue, nest: Nest) -> int | None:
    """The constant that a counter starts from, if outer loops only hand it round."""
    carried = carried_of(argument, nest[0])
    for loop in nest[1:]:
        if carried.initial not in loop.body.block.args[1:]:
            return None
        inner, carried = carried, carried_of(carried.initial, loop)
        if carried.yielded is not inner.result:
            return None
    return arith.constant_int(uncaptured(carried.initial))


def _evaluate(value: SSAValue, known: dict[SSAValue, int]) -> int | None:
    if value in known:
        return known[value]
    op = value.owner
    found = arith.constant_int(uncaptured(value))
    if found is None and isinstance(op, arith.Elementwise) and not is_shared(value):
        operands = [_evaluate(operand, known) for operand in op.operands]
        integers = [operand for operand in operands if operand is not None]
        if len(integers) == len(operands) and isinstance(op, IntegerFunction):
            found = op.evaluate(*integers)
    if found is not None:
        known[value] = found
    return found


def is_shared(value: SSAValue) -> bool:
    """Whether `value` comes from outside the partitions. Constants are copied instead."""
    owner = uncaptured(value).owner
    op = owner if isinstance(owner, Operation) else owner.first_op
    is_constant = isinstance(value.owner, arith.ConstantOp)
    return not is_constant and op is not None and partition_of(op) is None


def loop_of(value: SSAValue, nest: Nest) -> scf.ForOp | None:
    return next((loop for loop in nest if loop is op_of(value)), None)


def sources_of(values: Iterable[SSAValue], nest: Nest) -> list[SSAValue]:
    """`values`, and all that their partition computes them from."""
    found = dict.fromkeys(values)
    pending = list(found)
    while pending:
        value = pending.pop()
        demand(len(found) < _MOST_VALUES, "the ring's counters are too involved")
        sources: Iterable[SSAValue] = ()
        if (loop := loop_of(value, nest)) is not None:
            if value is not loop.counter:
                carried = carried_of(value, loop)
                sources = carried.initial, carried.yielded
        elif isinstance(value, OpResult) and not is_shared(value):
            sources = value.op.operands
        pending += (source for source in dict.fromkeys(sources) if source not in found)
        found.update(dict.fromkeys(sources))
    return list(found)
