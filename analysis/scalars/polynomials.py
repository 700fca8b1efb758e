"""The integers and pointers of a Triton loop, as polynomials in the trip and an element's place.

    for row in range(first, end):
        tl.load(x + row * stride + tl.arange(0, 1024))

reads from `x + 2·first·stride + 2·stride·TRIP + 2·i`, for `i` from 0 to 1023. What is no sum or
product, such as a quotient or a loaded index, is one more unknown with an interval of its own.

A polynomial equals its value modulo the value's width. Where a value is widened, that is no longer
enough, and the polynomial `needs` to fit the narrow type.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import NamedTuple

from xdsl import traits
from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects import arith, tt, ttg
from ...dialects.arith.constant import constant_int, signed
from ...dialects.tt.types import pointee_of
from ...ir import effects as fx
from ...ir.interfaces import Arithmetic, CountedLoop
from ...ir.structure import op_of
from ...ir.types import bit_width, element_of, is_integer_or_index, shape_of
from . import terms
from .terms import Expr, Interval, Kind, Term

_MOST_MONOMIALS, _HIGHEST_DEGREE, _DEEPEST = 32, 6, 3


class Unknown(NamedTuple):
    serial: int
    axes: tuple[int, ...] = ()
    """Along which it differs from element to element."""
    copy: int = 0
    """Tells apart the unknowns of two accesses that are compared."""


Monomial = tuple[Unknown, ...]


@dataclass(frozen=True)
class Polynomial:
    coefficients: Mapping[Monomial, int] = field(default_factory=dict[Monomial, int])
    needs: tuple[Expr, ...] = ()
    modulus: int = 1 << 64
    """If its needs are not met, the value still differs from it only by a multiple of this."""

    @staticmethod
    def of(part: int | Unknown) -> "Polynomial":
        return Polynomial({(part,): 1} if isinstance(part, Unknown) else {(): part} if part else {})

    def _with(self, other: "Polynomial", coefficients: Mapping[Monomial, int]) -> "Polynomial":
        return Polynomial(
            {monomial: n for monomial, n in coefficients.items() if n},
            tuple(dict.fromkeys((*self.needs, *other.needs))),
            min(self.modulus, other.modulus),
        )

    def __add__(self, other: "Polynomial") -> "Polynomial":
        (total := Counter(self.coefficients)).update(other.coefficients)
        return self._with(other, total)

    def __mul__(self, other: "Polynomial | int") -> "Polynomial":
        other, total = (
            Polynomial.of(other) if isinstance(other, int) else other,
            Counter[Monomial](),
        )
        for left, m in self.coefficients.items():
            for right, n in other.coefficients.items():
                total[tuple(sorted(left + right))] += m * n
        return self._with(other, total)

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        return self + other * -1

    @property
    def unknowns(self) -> list[Unknown]:
        return list(dict.fromkeys(each for monomial in self.coefficients for each in monomial))

    def substituted(self, change: Callable[[Unknown], "Unknown | Polynomial"]) -> "Polynomial":
        total = replace(self, coefficients={})
        for monomial, n in self.coefficients.items():
            parts = (
                Polynomial.of(p) if isinstance(p, Unknown) else p for p in map(change, monomial)
            )
            total += reduce(Polynomial.__mul__, parts, Polynomial.of(n))
        return total

    def along(self, axis_of: Callable[[int], int]) -> "Polynomial":
        return self.substituted(lambda each: each._replace(axes=tuple(map(axis_of, each.axes))))

    def multiples_of(self, unknown: Unknown) -> "Polynomial":
        """The factor of `unknown`, from the monomials that have it once."""
        found = ((m, n) for m, n in self.coefficients.items() if m.count(unknown) == 1)
        return Polynomial({tuple(each for each in m if each != unknown): n for m, n in found})


class Meaning(NamedTuple):
    interval: Interval
    is_fixed: bool = True
    """The same in every trip."""
    depth: int = 0
    """Through how many quotients and the like its interval was derived."""


class LoopPolynomials:
    """Holds until the loop changes."""

    def __init__(self, loop: CountedLoop, trips: int | None) -> None:
        self.loop = loop
        self.meanings: list[Meaning] = []
        self._serials: dict[object, int] = {}
        self._fixed: set[Operation] = set()
        for op in loop.walk():
            is_plain = not op.regions and fx.of(op).is_empty and traits.is_speculatable(op)
            if is_plain and all(map(self.is_fixed, op.operands)):
                self._fixed.add(op)
        last = terms.add(Term(Kind.TRIPS) if trips is None else trips, -1)
        self.trip = self.unknown("trip", Meaning(Interval(0, last), is_fixed=False))
        # While the steps are looked for, each carried value is an unknown.
        self._known: dict[SSAValue, Polynomial] = {}
        counter = self._advancing(loop.lb, self.of(loop.step))
        steps = {
            each: self.of(each.yielded) - self.of(each.argument)
            for each in loop.carried()
            if _is_index_or_address(each.argument)
        }
        advancing = {
            each.argument: self._advancing(each.initial, step)
            for each, step in steps.items()
            if all(self.meanings[unknown.serial].is_fixed for unknown in step.unknowns)
        }
        self._known = {loop.counter: counter, **advancing}

    def _advancing(self, first: SSAValue, step: Polynomial) -> Polynomial:
        return self.of(first) + step * Polynomial.of(self.trip)

    def is_fixed(self, value: SSAValue) -> bool:
        """Whether it is there in front of the loop, or can be computed there."""
        owner = op_of(value)
        return owner is None or owner in self._fixed or not self.loop.is_ancestor(owner)

    def unknown(self, key: object, meaning: Meaning, axes: tuple[int, ...] = ()) -> Unknown:
        if (key, meaning) not in self._serials:
            self._serials[key, meaning] = len(self.meanings)
            self.meanings.append(meaning)
        return Unknown(self._serials[key, meaning], axes)

    def place(self, axis: int, size: int) -> Polynomial:
        """That of an element, along an axis."""
        meaning = Meaning(Interval(0, size - 1))
        return Polynomial.of(self.unknown("place", meaning, (axis,)) if size > 1 else 0)

    def is_uniform(self, unknown: Unknown) -> bool:
        """Whether it is one number for the whole loop."""
        low, high = self.meanings[unknown.serial].interval
        return low == high

    def is_measured(self, unknown: Unknown) -> bool:
        """Whether only a look at its values tells its interval."""
        low = self.meanings[unknown.serial].interval.low
        return isinstance(low, Term) and low.kind is Kind.LOWEST

    def interval(
        self, polynomial: Polynomial, highs: Mapping[Unknown, Expr] | None = None
    ) -> Interval:
        """`highs` are tighter upper ends for some unknowns."""
        factors: dict[Monomial, Expr] = {}
        for monomial, n in polynomial.coefficients.items():
            numbers = (self.meanings[u.serial].interval.low for u in monomial if self.is_uniform(u))
            key = tuple(each for each in monomial if not self.is_uniform(each))
            factors[key] = terms.add(factors.get(key, 0), reduce(terms.multiply, numbers, n))
        total = Interval(0, 0)
        for monomial, factor in factors.items():
            part = Interval(factor, factor)
            for each in monomial:
                low, high = self.meanings[each.serial].interval
                part = part.times(Interval(low, terms.minimum(high, (highs or {}).get(each, high))))
            total = total.plus(part)
        return total

    def of(self, value: SSAValue) -> Polynomial:
        pending = [value]  # Chains of ops may be longer than Python's stack is deep.
        while pending:
            if pending[-1] in self._known:
                pending.pop()
            elif missing := [v for v in self._sources(pending[-1]) if v not in self._known]:
                pending += missing
            else:
                self._known[pending[-1]] = self._compute(pending[-1])
        return self._known[value]

    def exactly(self, value: SSAValue, *, unsigned: bool = False) -> Polynomial:
        """Equal to the value itself, read as signed or not, where its needs are met."""
        found, width = self.of(value), bit_width(value.type)
        if not unsigned and width > 1 and self._is_leaf(value):
            return found
        low = 0 if unsigned else -(1 << width - 1)
        if (need := self.interval(found).within(low, low + (1 << width) - 1)) is True:
            return found
        return found + Polynomial({}, (need,), 1 << width)

    def _is_leaf(self, value: SSAValue) -> bool:
        return not self._sources(value) and value not in self.loop.body.block.args

    def _sources(self, value: SSAValue) -> list[SSAValue]:
        is_opaque = not isinstance(value, OpResult) or not isinstance(value.op, _UNDERSTOOD)
        is_cast = isinstance(value.owner, arith.ExtSIOp | arith.BitcastOp)
        if is_opaque or (self.is_fixed(value) and not shape_of(value.type) and not is_cast):
            return []
        operands = value.owner.operands if isinstance(value.owner, Operation) else ()
        first = 1 if isinstance(value.owner, arith.SelectOp) else 0
        return list(operands[first:]) if all(map(_is_index_or_address, operands)) else []

    def _compute(self, value: SSAValue) -> Polynomial:
        op, width = value.owner, bit_width(value.type)
        if (number := constant_int(value)) is not None:
            return Polynomial.of(signed(number, width) if width > 1 else number & 1)
        if isinstance(op, tt.MakeRangeOp):
            return self.place(0, shape_of(value.type)[0]) + Polynomial.of(op.start.value.data)
        if isinstance(op, Operation) and self._sources(value):
            if (found := self._sum_or_product(op)) is None:
                found = self._bounded(op)
            if found is not None and len(found.coefficients) <= _MOST_MONOMIALS:  # noqa: SIM102
                if all(len(monomial) <= _HIGHEST_DEGREE for monomial in found.coefficients):
                    return found
        if self.is_fixed(value) and not shape_of(value.type):
            return self._other(value, Interval(*[Term(Kind.VALUE, (value,))] * 2))
        measured = Interval(Term(Kind.LOWEST, (value,)), Term(Kind.HIGHEST, (value,)))
        return self._other(value, measured if width > 1 else Interval(0, 1))

    def _other(self, value: SSAValue, interval: Interval, depth: int = 0) -> Polynomial:
        axes = tuple(axis for axis, size in enumerate(shape_of(value.type)) if size > 1)
        meaning = Meaning(interval, self.is_fixed(value), depth)
        return Polynomial.of(self.unknown(value, meaning, axes))

    def _sum_or_product(self, op: Operation) -> Polynomial | None:
        result, first, last = op.results[0], op.operands[0], op.operands[-1]
        match op:
            case arith.AddiOp():
                return self.of(first) + self.of(last)
            case arith.SubiOp():
                return self.of(first) - self.of(last)
            case arith.MuliOp():
                return self.of(first) * self.of(last)
            case arith.ShLIOp() if (factor := _power_of_two(last)) is not None:
                return self.of(first) * factor
            case tt.AddPtrOp():
                offset = self.of(last) if bit_width(last.type) == 64 else self.exactly(last)
                return self.of(first) + offset * size_behind(first)
            case arith.IntegerCastOp() if bit_width(result.type) > bit_width(first.type):
                unsigned = op.ARITHMETIC is Arithmetic.UNSIGNED_CAST
                # An unsigned index from memory is measured once it is wide.
                is_loaded = unsigned and isinstance(first.owner, tt.LoadOp)
                return None if is_loaded else self.exactly(first, unsigned=unsigned)
            case tt.ExpandDimsOp():
                return self.of(first).along(lambda axis: axis + (axis >= op.axis.value.data))
            case tt.TransOp():
                return self.of(first).along(list(op.order.get_values()).index)
            case _:
                return self.of(first) if isinstance(op, _TRANSPARENT) else None

    def _bounded(self, op: Operation) -> Polynomial | None:
        """A new unknown, whose interval follows from those of the operands."""
        operands = [self.exactly(each) for each in self._sources(op.results[0])]
        depths = (self.meanings[u.serial].depth for each in operands for u in each.unknowns)
        if (depth := 1 + max(depths, default=0)) > _DEEPEST or bit_width(op.results[0].type) == 1:
            return None
        a, b = self.interval(operands[0]), self.interval(operands[-1])
        needs = [terms.at_most(1, b.low)]
        needs += [terms.at_most(0, a.low)] if isinstance(op, arith.DivUIOp | arith.RemUIOp) else []
        match op:
            case arith.SelectOp() | tt.ReshapeOp():
                found, needs = a.hull(b), []
            case arith.MinSIOp() | arith.MaxSIOp():
                pick = terms.minimum if isinstance(op, arith.MinSIOp) else terms.maximum
                found, needs = Interval(*map(pick, a, b)), []
            case arith.DivSIOp() | arith.DivUIOp():
                low, high = terms.divide(a.low, b.high), terms.divide(a.high, b.low)
                found = Interval(terms.minimum(low, a.low), terms.maximum(high, 0))
            case arith.RemSIOp() | arith.RemUIOp():
                (low, high), most = a.hull(Interval(0, 0)), terms.add(b.high, -1)
                found = Interval(
                    terms.maximum(low, terms.multiply(most, -1)), terms.minimum(high, most)
                )
            case arith.AndIOp() if isinstance(b.low, int) and b.low >= 0:
                found, needs = Interval(0, b.high), []
            case _:
                return None
        needs += (need for each in operands for need in each.needs)
        # Its interval holds only with its needs, so nothing is known modulo a width.
        return self._other(op.results[0], found, depth) + Polynomial({}, tuple(needs), 1)


_TRANSPARENT = (
    *(arith.IntegerCastOp, arith.BitcastOp, tt.BitcastOp, tt.IntToPtrOp, tt.PtrToIntOp),
    *(tt.SplatOp, tt.BroadcastOp, ttg.ConvertLayoutOp),
)
_UNDERSTOOD = (
    *_TRANSPARENT,
    *(arith.AddiOp, arith.SubiOp, arith.MuliOp, arith.ShLIOp, tt.AddPtrOp),
    *(tt.ExpandDimsOp, tt.TransOp, tt.ReshapeOp, arith.SelectOp, arith.MinSIOp, arith.MaxSIOp),
    *(arith.DivSIOp, arith.DivUIOp, arith.RemSIOp, arith.RemUIOp, arith.AndIOp),
)


def _is_index_or_address(value: SSAValue) -> bool:
    element = element_of(value.type)
    if isinstance(element, tt.PointerType):
        return not shape_of(pointee_of(element))
    is_plain = tt.as_tensor(value.type) is not None or element is value.type
    return is_plain and is_integer_or_index(element) and bit_width(element) <= 64


def _power_of_two(exponent: SSAValue) -> int | None:
    number = constant_int(exponent)
    return 1 << number if number is not None and 0 <= number < bit_width(exponent.type) else None


def size_behind(pointer: SSAValue) -> int:
    """The bytes of the element that it points to."""
    return -(-tt.bitwidth(element_of(pointee_of(pointer.type))) // 8)
