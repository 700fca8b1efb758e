"""Loops in two partitions that make the same trips, and what one can compute of the other."""

from collections.abc import Iterable
from typing import NamedTuple

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from ...dialects import arith, scf, ttg
from ..support.refusal import Refusal, demand
from .structure import (
    ancestors,
    append_results,
    append_yielded,
    partition_of,
    specialization_of,
    uncaptured,
)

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


def run_alike(first: Nest, second: Nest) -> bool:
    """Whether two nests, in partitions of one op, make the same trips."""
    if len(first) != len(second) or specialization_of(first[0]) is not specialization_of(second[0]):
        return False
    pairs = list(zip(first, second, strict=True))
    counters: dict[SSAValue, SSAValue] = {
        a.body.block.args[0]: b.body.block.args[0] for a, b in pairs
    }

    def same(a: SSAValue, b: SSAValue, depth: int = 0) -> bool:
        a, b = uncaptured(a), uncaptured(b)
        if a is b or counters.get(a) is b:
            return True
        if not isinstance(a, OpResult) or not isinstance(b, OpResult) or depth > _DEEPEST_BOUND:
            return False
        operands = zip(a.op.operands, b.op.operands, strict=False)
        return (
            _is_arithmetic(a.op)
            and (a.op.name, a.op.properties, a.type) == (b.op.name, b.op.properties, b.type)
            and all(same(x, y, depth + 1) for x, y in operands)
        )

    return all(
        a.properties == b.properties and all(map(same, a.operands[:3], b.operands[:3]))
        for a, b in pairs
    )


def _is_arithmetic(op: Operation) -> bool:
    is_pure = isinstance(op, arith.ConstantOp | arith.Elementwise)
    return (is_pure or op.name in ("tt.get_program_id", "tt.get_num_programs")) and len(
        op.results
    ) == 1


class _Carried(NamedTuple):
    first: SSAValue
    argument: SSAValue
    later: SSAValue
    result: SSAValue

    @staticmethod
    def of(value: SSAValue, loop: scf.ForOp) -> "_Carried":
        """From its argument or its result."""
        assert isinstance(value, BlockArgument | OpResult)
        index = value.index - isinstance(value, BlockArgument)
        body = loop.body.block
        assert body.last_op is not None
        later = body.last_op.operands[index]
        return _Carried(loop.iter_args[index], body.args[index + 1], later, loop.res[index])


def first_parity(phase: SSAValue, nest: Nest) -> int | None:
    """The first value of a phase, if it flips with each trip of the nest's innermost loop."""
    state: dict[SSAValue, int] = {
        argument: start
        for argument in nest[0].body.block.args[1:]
        if (start := _start_of(argument, nest)) is not None
    }
    counters = [value for value in _sources([phase], nest[:1]) if value in state]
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
        later = {key: _evaluate(_Carried.of(key, nest[0]).later, dict(state)) for key in counters}
        state = {key: value for key, value in later.items() if value is not None}
    return None


def _start_of(argument: SSAValue, nest: Nest) -> int | None:
    """The constant that a counter starts from, if outer loops only hand it round."""
    carried = _Carried.of(argument, nest[0])
    for loop in nest[1:]:
        if carried.first not in loop.body.block.args[1:]:
            return None
        inner, carried = carried, _Carried.of(carried.first, loop)
        if carried.later is not inner.result:
            return None
    return arith.constant_int(uncaptured(carried.first))


def _evaluate(value: SSAValue, known: dict[SSAValue, int]) -> int | None:
    if value in known:
        return known[value]
    op = value.owner
    found = arith.constant_int(uncaptured(value))
    if found is None and isinstance(op, arith.Elementwise) and not _is_shared(value):
        operands = [_evaluate(operand, known) for operand in op.operands]
        integers = [operand for operand in operands if operand is not None]
        if len(integers) == len(operands) and (evaluate := getattr(op, "evaluate", None)):
            found = evaluate(*integers)
    if found is not None:
        known[value] = found
    return found


def _is_shared(value: SSAValue) -> bool:
    """Whether `value` comes from outside the partitions. Constants are copied instead."""
    owner = uncaptured(value).owner
    op = owner if isinstance(owner, Operation) else owner.first_op
    is_constant = isinstance(value.owner, arith.ConstantOp)
    return not is_constant and op is not None and partition_of(op) is None


def _loop_of(value: SSAValue, nest: Nest) -> scf.ForOp | None:
    owner = value.owner if isinstance(value.owner, Operation) else value.owner.parent_op()
    return next((loop for loop in nest if loop is owner), None)


def _sources(values: Iterable[SSAValue], nest: Nest) -> list[SSAValue]:
    """`values`, and all that their partition computes them from."""
    found = dict.fromkeys(values)
    pending = list(found)
    while pending:
        value = pending.pop()
        demand(len(found) < _MOST_VALUES, "the ring's counters are too involved")
        sources: Iterable[SSAValue] = ()
        if (loop := _loop_of(value, nest)) is not None:
            if value is not loop.body.block.args[0]:
                carried = _Carried.of(value, loop)
                sources = carried.first, carried.later
        elif isinstance(value, OpResult) and not _is_shared(value):
            sources = value.op.operands
        pending += (source for source in dict.fromkeys(sources) if source not in found)
        found.update(dict.fromkeys(sources))
    return list(found)


class Copier:
    """Computes values of one nest in the same trip of its twin, ahead of the op `anchor`."""

    def __init__(self, values: Iterable[SSAValue], nest: Nest, twin: Nest, anchor: Operation):
        self._nest, self._twin, self._anchor = nest, twin, anchor
        self._copies: dict[SSAValue, SSAValue] = {}
        for value in _sources(values, nest):
            if _is_shared(value) or _loop_of(value, nest):
                continue
            op = value.owner
            reason = "the MMA's partition cannot compute the ring's slot"
            if not isinstance(op, Operation):
                raise Refusal(reason)
            demand(_is_arithmetic(op) or isinstance(op, ttg.MemDescIndexOp), reason, op)
            demand(not any(operand.owner in nest for operand in op.operands), reason, op)

    def copy(self, value: SSAValue, rewriter: PatternRewriter) -> SSAValue:
        """One of the values given at the start, or what has replaced it."""
        if value in self._copies:
            pass
        elif (loop := _loop_of(value, self._nest)) is not None:
            self._copy_carried(value, loop, rewriter)
        elif _is_shared(value):
            self._copies[value] = self._capture(uncaptured(value))
        else:
            assert isinstance(value, OpResult)
            mapping = {operand: self.copy(operand, rewriter) for operand in value.op.operands}
            if value not in self._copies:  # A counter's update is copied with the counter.
                copy = rewriter.insert(value.op.clone(mapping), self._place_for(value.op))
                self._copies[value] = copy.results[0]
        return self._copies[value]

    def _copy_carried(self, value: SSAValue, loop: scf.ForOp, rewriter: PatternRewriter) -> None:
        twin = self._twin[self._nest.index(loop)]
        body = twin.body.block
        if value is loop.body.block.args[0]:
            self._copies[value] = body.args[0]
            return
        carried = _Carried.of(value, loop)
        start = self.copy(carried.first, rewriter)
        if value in self._copies:
            return
        twin.operands = [*twin.operands, start]
        self._copies[carried.argument] = body.insert_arg(value.type, len(body.args))
        [self._copies[carried.result]] = append_results(twin, [start])
        append_yielded(body, [start])
        position = len(twin.res) - 1
        later = self.copy(carried.later, rewriter)
        assert body.last_op is not None
        body.last_op.operands[position] = later

    def _place_for(self, op: Operation) -> InsertPoint:
        level = next((i for i, loop in enumerate(self._nest) if loop is op.parent_op()), None)
        if level is None or isinstance(op, arith.ConstantOp):
            return InsertPoint.before(self._twin[-1])
        return InsertPoint.before(self._twin[level - 1] if level else self._anchor)

    def _capture(self, value: SSAValue) -> SSAValue:
        block = partition_of(self._anchor)
        assert block is not None
        captor = block.parent_op()
        if not isinstance(captor, ttg.WarpSpecializePartitionsOp):
            return value
        if value not in captor.operands:
            captor.operands = [*captor.operands, value]
            for region in captor.regions:
                region.block.insert_arg(value.type, len(region.block.args))
        return block.args[list(captor.operands).index(value)]
