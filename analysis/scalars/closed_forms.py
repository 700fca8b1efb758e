"""The polynomials of a loop, for comparing two values within one trip.

Sums in front of the loop are taken apart, so that `first + 64` and `first` cancel.
A value that a pipeliner hands from an early stage to a later one is that of the trip before.
"""

from xdsl.ir import BlockArgument, SSAValue

from ...dialects import arith
from ...dialects.arith.constant import constant_int
from ...ir.dataflow import alternatives
from ...ir.interfaces import Carried, CountedLoop
from ...ir.types import element_of, is_integer_or_index
from . import terms
from .polynomials import LoopPolynomials, Polynomial


def captured(value: SSAValue) -> SSAValue:
    """What an argument of a partition stands for. Any other value is itself."""
    sources = alternatives(value) if isinstance(value, BlockArgument) else []
    return sources[0] if len(sources) == 1 else value


class ClosedForms(LoopPolynomials):
    def __init__(self, loop: CountedLoop, trips: int | None) -> None:
        super().__init__(loop, trips)
        closed = dict(self._known)
        left = [
            each
            for each in loop.carried()
            if each.argument not in closed and is_integer_or_index(element_of(each.argument.type))
        ]
        while found := {e.argument: form for e in left if (form := self._delayed(e)) is not None}:
            closed |= found
            self._known, left = dict(closed), [e for e in left if e.argument not in found]

    def is_closed(self, polynomial: Polynomial) -> bool:
        """Whether it changes with the trip alone, and scalars in front of the loop bound it."""
        meanings = [self.meanings[u.serial] for u in polynomial.unknowns if u != self.trip]
        used = (*polynomial.needs, *(end for each in meanings for end in each.interval))
        return all(each.is_fixed for each in meanings) and not any(map(terms.measured_in, used))

    def at(self, polynomial: Polynomial, trip: Polynomial) -> Polynomial:
        return polynomial.substituted(lambda each: trip if each == self.trip else each)

    def _delayed(self, carried: Carried) -> Polynomial | None:
        """The yielded value of the trip before, if the initial one fits that too."""
        found = self.at(self.of(carried.yielded), Polynomial.of(self.trip) - Polynomial.of(1))
        gap = self.of(carried.initial) - self.at(found, Polynomial())
        fits = terms.all_of([*gap.needs, self.interval(gap).within(0, 0)])
        found += Polynomial({}, (fits,), 1)
        return found if fits is not False and self.is_closed(found) else None

    def _sources(self, value: SSAValue) -> list[SSAValue]:
        if isinstance(op := value.owner, arith.AddiOp | arith.SubiOp) or (
            isinstance(op, arith.MuliOp) and any(map(constant_int, op.operands))
        ):
            return list(op.operands)
        return super()._sources(value)

    def _compute(self, value: SSAValue) -> Polynomial:
        if (whole := self._rounded_down(value)) is not None:
            return whole
        source = captured(value)
        return super()._compute(value if constant_int(source) is None else source)

    def _rounded_down(self, value: SSAValue) -> Polynomial | None:
        """`x / n * n`, for a multiple of `n`. Only a power of two divides one that has wrapped."""
        if not isinstance(op := value.owner, arith.MuliOp):
            return None
        n, quotient = constant_int(op.rhs) or 0, op.lhs.owner
        if not isinstance(quotient, arith.DivSIOp) or constant_int(quotient.rhs) != n or n < 1:
            return None
        whole = self.of(quotient.lhs)
        divides = n.bit_count() == 1 and not any(k % n for k in whole.coefficients.values())
        return whole if divides and not whole.needs else None
