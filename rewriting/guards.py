"""Computes, in front of a loop, what an analysis could not decide.

The arithmetic is in 64 bits. Wherever that might not do, the guard also tests that it has.
"""

from collections.abc import Callable, Sequence
from functools import cache, partial, reduce
from itertools import takewhile
from typing import NamedTuple

from xdsl.dialects.builtin import f32, i1, i64
from xdsl.ir import Block, Operation, OpResult, Region, SSAValue

from ..analysis.scalars.terms import Expr, Kind, Term, measured_in, values_in
from ..analysis.scalars.trip_counts import trip_count
from ..dialects import scf, tt
from ..ir.structure import children, preceding
from ..ir.types import bit_width, element_of, shape_of, with_element
from .ahead import define_masked_lanes, inputs_of, lift, prerequisites
from .builder import Builder
from .editing import clone_slice, erase_unused, move
from .loops import add_carried, branch, holding, set_stages
from .queries import backward_slice, is_invariant
from .recurrences import drop_unused

_VALUES, _PRODUCTS, _ADDRESSES = 1 << 48, 1 << 56, 1 << 57
"""Bounds that leave room to add up dozens of numbers."""


_Truth = SSAValue | bool


class _Number(NamedTuple):
    value: SSAValue | int
    bound: int
    """On its magnitude, if the guard's own tests pass."""


def emit_guard(loop: scf.ForOp, truth: Expr, least_trips: int = 0) -> SSAValue:
    """With fewer trips than `least_trips`, it is false at no cost.

    The values that `truth` measures must be computable in a run of the loop that stores nothing.
    """
    builder, last = Builder.before(loop), loop.prev_op
    found = Guard(loop, measured_in(truth)).emit(truth)
    if not least_trips or trip_count(loop) is not None:
        return found
    made = list(takewhile(lambda op: op is not last, preceding(loop)))[::-1]

    def guard(inner: Builder) -> list[SSAValue]:
        move(made, inner)
        return [found]

    is_long = builder.compare("uge", builder.trip_count(loop), least_trips)
    return branch(builder, is_long, guard, lambda inner: [inner.constant(0, i1)]).results[0]


def guard_inputs(loop: scf.ForOp, truth: Expr) -> list[SSAValue]:
    """What the guard depends on. It measures a value only where the branches around it lead."""
    inspected = prerequisites(loop, measured_in(truth))
    inside = (value for op in inspected for value in inputs_of(loop, op))
    return [*values_in(truth), *inside, loop.lb, loop.ub, loop.step]


class Guard:
    def __init__(self, loop: scf.ForOp, measured: Sequence[SSAValue]) -> None:
        self._extremes = _extremes(loop, measured)
        self._loop, self._builder = loop, Builder.before(loop)
        self._made: list[Operation] = []
        self._builder.operation_insertion_handler = [self._made.append]
        self._tests: list[_Truth] = []
        self._copies: dict[SSAValue, SSAValue] = {}
        self._truth, self._number = cache(self._new_truth), cache(self._new_number)
        self._constant = cache(partial(self._builder.constant, like=i64))

    def emit(self, truth: Expr) -> SSAValue:
        found = _joined(self._builder.and_, True, [self._truth(truth), *self._tests])
        found = self._builder.constant(found, i1) if isinstance(found, bool) else found
        erase_unused(op for op in self._made if op is not found.owner)
        return found

    def _new_truth(self, truth: Expr) -> _Truth:
        if isinstance(truth, int):
            return bool(truth)
        if truth.kind is Kind.AND:
            return _joined(self._builder.and_, True, list(map(self._truth, truth.operands)))
        if truth.kind is Kind.OR:
            return _joined(self._builder.or_, False, list(map(self._truth, truth.operands)))
        (a, b), (left, right) = truth.operands, map(self._number, truth.operands)
        if (isinstance(a, int) and a <= -right.bound) or (isinstance(b, int) and b >= left.bound):
            return True
        return self._builder.compare("sle", self._operand(left), self._operand(right))

    def _operand(self, number: _Number) -> SSAValue:
        if number.bound >= 1 << 63:
            self._tests.append(False)
        return self._constant(number.value) if isinstance(number.value, int) else number.value

    def _new_number(self, number: Expr) -> _Number:
        builder = self._builder
        if isinstance(number, int):
            return _Number(number, abs(number))
        match number.kind:
            case Kind.VALUE:
                return self._widened(self._in_front(*number.operands))
            case Kind.LOWEST | Kind.HIGHEST:
                return self._widened(self._extremes[number])
            case Kind.TRIPS:
                return self._widened(builder.trip_count(self._loop), unsigned=True)
            case _:
                a, b = map(self._number, number.operands)
        left, right = self._operand(a), self._operand(b)
        match number.kind:
            case Kind.ADD:
                return _Number(builder.add(left, right), a.bound + b.bound)
            case Kind.MULTIPLY:
                if a.bound * b.bound > _PRODUCTS:
                    self._test_product(a, b)
                return _Number(builder.mul(left, right), min(a.bound * b.bound, _PRODUCTS))
            case Kind.DIVIDE:
                return _Number(builder.div(left, right), a.bound)
            case _:
                pick = builder.min if number.kind is Kind.MIN else builder.max
                return _Number(pick(left, right), max(a.bound, b.bound))

    def _test_product(self, a: _Number, b: _Number) -> None:
        builder = self._builder
        for factor, other in ((a, b), (b, a)):
            if isinstance(factor.value, int):
                return self._test_within(self._operand(other), _PRODUCTS // factor.bound)
        rough = builder.mul(*(builder.cast(self._operand(each), f32) for each in (a, b)))
        self._tests.append(builder.compare("ole", builder.mul(rough, rough), _PRODUCTS**2 / 2))

    def _test_within(self, value: SSAValue, bound: int) -> None:
        self._tests.append(self._builder.compare("ule", self._builder.add(value, bound), 2 * bound))

    def _widened(self, value: SSAValue, *, unsigned: bool = False) -> _Number:
        if isinstance(value.type, tt.PointerType):
            return _Number(_as_integers(self._builder, value), _ADDRESSES)
        wide, width = self._builder.cast(value, i64, unsigned=unsigned), bit_width(value.type)
        if width == 64:
            self._test_within(wide, _VALUES)
        return _Number(wide, _VALUES if width == 64 else 1 << width - (not unsigned and width > 1))

    def _in_front(self, value: SSAValue) -> SSAValue:
        ops = backward_slice(
            value,
            through=lambda op: self._loop.is_ancestor(op) and op.results[0] not in self._copies,
        )
        self._copies = clone_slice(self._builder, ops, self._copies)
        return self._copies.get(value, value)


def _joined(
    join: Callable[[SSAValue, SSAValue], SSAValue], neutral: bool, truths: Sequence[_Truth]
) -> _Truth:
    if (not neutral) in truths:
        return not neutral
    left = [each for each in dict.fromkeys(truths) if not isinstance(each, bool)]
    return reduce(join, left) if left else neutral


def _as_integers(builder: Builder, value: SSAValue) -> SSAValue:
    if not isinstance(element_of(value.type), tt.PointerType):
        return value
    return builder.emit(tt.PtrToIntOp(value, with_element(value.type, i64)))


def _extremes(loop: scf.ForOp, values: Sequence[SSAValue]) -> dict[Term, SSAValue]:
    builder, found = Builder.before(loop), dict[Term, SSAValue]()
    pairs = {v: [_as_integers(builder, v)] * 2 for v in values if is_invariant(v, loop)}
    if changing := [value for value in values if value not in pairs]:
        results = iter(_inspect(loop, changing))
        pairs |= {value: [next(results), next(results)] for value in changing}
    for value, pair in pairs.items():
        while shape := shape_of(pair[0].type):
            inner = builder.at_end(block := Block(arg_types=[element_of(pair[0].type)] * 4))
            inner.place(
                tt.ReduceReturnOp(inner.min(*block.args[::2]), inner.max(*block.args[1::2]))
            )
            pair = list(builder.place(tt.ReduceOp(pair, len(shape) - 1, Region(block))).results)
        found |= {Term(Kind.LOWEST, (value,)): pair[0], Term(Kind.HIGHEST, (value,)): pair[1]}
    return found


def _inspect(loop: scf.ForOp, values: Sequence[SSAValue]) -> list[SSAValue]:
    """A loop of its own that only computes `values`. Gives the lowest and highest of each."""
    mapping: dict[SSAValue, SSAValue] = {}
    copy = Builder.before(loop).insert(loop.clone(mapping))
    set_stages(copy, 1)
    define_masked_lanes(list(copy.walk()))
    before, inside = Builder.before(copy), Builder.before(children(copy)[-1])
    found: list[SSAValue] = []
    with holding(inside, [mapping[value] for value in values]) as held:
        for position in range(len(values)):
            if isinstance(value := held.operands[position], OpResult):
                lift(copy, value.op)
        for value in (_as_integers(inside, each) for each in held.operands):
            highest = (1 << bit_width(value.type) - 1) - 1
            found += add_carried(
                copy,
                [before.constant(highest, value), before.constant(-highest - 1, value)],
                lambda ends, new=value: [inside.min(ends[0], new), inside.max(ends[1], new)],
            )
    with holding(Builder.before(loop), found) as held:
        drop_unused(copy, lambda _: True)
        return list(held.operands)
