"""In which trips of a loop a mask is sure to leave nothing out. Such a trip is *clear*.

    for at in range(0, n, 128):
        tl.where(at + tl.arange(0, 128) < n, s, -inf)

holds where `n - 1 - i - 128·TRIP >= 0`. The worst element has `i = 127`, so the clear trips end at
`n / 128`. A comparison that gets easier with each trip gives their start instead. All of this
`needs` that neither side of the comparison wraps around, in any trip.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import reduce
from itertools import takewhile
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects import arith, scf, tt, ttg
from ...dialects.arith.constant import constant_int, constant_number
from ...ir.interfaces import Carried, CountedLoop, Function, IntegerComparison, Select
from ...ir.structure import ancestors, op_of
from ...ir.types import bit_width, shape_of
from . import terms
from .closed_forms import ClosedForms, captured
from .polynomials import Polynomial
from .terms import Expr, Kind, Term

Access = tt.LoadOp | tt.StoreOp | ttg.AsyncCopyGlobalToLocalOp | tt.AtomicRMWOp
SPREADING = (
    *(tt.BroadcastOp, tt.ExpandDimsOp, tt.ReshapeOp, tt.TransOp, tt.SplatOp),
    ttg.ConvertLayoutOp,
)
"""Each element of the result is one of the operand."""
_DEEPEST = 24


@dataclass(frozen=True)
class Trips:
    """From the last of `starts` and below the first of `ends`; none unless all `needs` hold."""

    starts: tuple[Expr, ...] = ()
    ends: tuple[Expr, ...] = ()
    needs: tuple[Expr, ...] = ()
    has_edge: bool = False
    """Whether they come from an edge that crosses a tile, and not only from scalars."""

    def __and__(self, other: "Trips") -> "Trips":
        return Trips(
            tuple(dict.fromkeys(self.starts + other.starts)),
            tuple(dict.fromkeys(self.ends + other.ends)),
            self.needs + other.needs,
            self.has_edge or other.has_edge,
        )

    @property
    def need(self) -> Expr:
        return terms.all_of(self.needs)

    @property
    def are_constant(self) -> bool:
        return all(isinstance(each, int) for each in (*self.starts, *self.ends, self.need))


class Rebuilt(NamedTuple):
    """An op of a mask, on what is left of its operands."""

    op: Operation
    operands: "tuple[SSAValue | Rebuilt, ...]"


Rest = SSAValue | Rebuilt | None
"""What is left of a mask in the clear trips."""


class Mask(NamedTuple):
    user: Operation
    position: int
    """Among its operands."""
    wanted: bool
    """What it is where it leaves nothing out."""
    rest: Rest
    clear: Trips

    @property
    def side(self) -> int:
        """The operand that a select then gives."""
        return 1 if self.wanted else 2


class LoopMasks:
    """Holds until the loop changes."""

    def __init__(self, loop: CountedLoop, trips: int | None) -> None:
        self._loop, self._forms = loop, ClosedForms(loop, trips)
        self._trips = Term(Kind.TRIPS) if trips is None else trips
        self.is_fixed = self._forms.is_fixed
        self._carried = {each.argument: each for each in loop.carried()}
        self.unknown: list[Operation] = []
        """The comparisons of tensors that change from trip to trip in no known way."""

    def __iter__(self) -> Iterator[Mask]:
        """Those with an edge, and the conditions of the branches around such accesses."""
        for op in self._loop.walk():
            if isinstance(op, Select):
                index, wanted = 0, not self._fills(*op.operands[1:])
            elif isinstance(op, Access) and op.mask is not None:
                index, wanted = _place_of_mask(op), True
            else:
                continue
            if shape_of(op.operands[index].type):
                rest, clear = self._settle(op.operands[index], wanted, op, 0)
                if clear.has_edge:
                    yield Mask(op, index, wanted, rest, clear)
                    yield from self._guards(op) if isinstance(op, Access) else ()

    def _guards(self, op: Operation) -> Iterator[Mask]:
        """Such as the test that a trip which is loaded ahead exists."""
        for branch in takewhile(lambda each: each is not self._loop, ancestors(op)):
            if isinstance(branch, scf.IfOp) and branch.regions[0].is_ancestor(op):
                rest, clear = self._settle(branch.operands[0], True, branch, 0)
                if clear.ends and not clear.starts and not self.are_none(clear):
                    yield Mask(branch, 0, True, rest, clear)

    def are_none(self, trips: Trips) -> bool:
        """Whether that is known now."""
        start = max((each for each in trips.starts if isinstance(each, int)), default=0)
        ends = (each for each in (*trips.ends, self._trips) if isinstance(each, int))
        return trips.need is False or any(end <= start for end in ends)

    def cuts(self, trips: Trips) -> tuple[Expr | None, Expr | None]:
        """The first of them and the one after the last, in order and within the loop's, if their
        need holds. None for the start or the end of the loop."""
        start = end = None
        if trips.starts:
            start = terms.minimum(reduce(terms.maximum, trips.starts), self._trips)
        if trips.ends or (start is None and trips.need is not True):
            end = reduce(terms.minimum, trips.ends, self._trips)
            end = end if start is None else terms.maximum(start, end)
        return start, end

    def _fills(self, first: SSAValue, second: SSAValue) -> bool:
        """Whether the first side of a select is the one for elements that are left out."""
        a, b = constant_number(first), constant_number(second)
        if a is not None and b is not None:
            return abs(a) > max(abs(b), 1)
        return self.is_fixed(first) and not self.is_fixed(second)

    def _settle(
        self, mask: SSAValue, wanted: bool, user: Operation, depth: int
    ) -> tuple[Rest, Trips]:
        op, number = mask.owner, constant_int(mask)
        if number is not None or depth > _DEEPEST:
            return None if number is not None and bool(number) == wanted else mask, Trips()
        if mask in self._carried:
            clear = self._handed_on(self._carried[mask], wanted, user, depth + 1)
            return (mask, Trips()) if clear is None else (None, clear)
        if isinstance(op, IntegerComparison):
            clear = self._compare(op, wanted, user)
            return (mask, Trips()) if clear is None else (None, clear)
        is_negation = isinstance(op, arith.XOrIOp) and bool(constant_int(op.rhs))
        if isinstance(op, Operation) and (is_negation or isinstance(op, SPREADING)):
            rest, clear = self._settle(op.operands[0], wanted != is_negation, user, depth + 1)
            return None if rest is None else _rebuilt(op, rest, *op.operands[1:]), clear
        if not isinstance(op, arith.AndIOp | arith.OrIOp):
            return mask, Trips()
        sides = [self._settle(each, wanted, user, depth + 1) for each in op.operands]
        if isinstance(op, arith.AndIOp) != wanted:  # Either side will do.
            settled = [clear for rest, clear in sides if rest is None]
            best = max(settled, key=lambda c: (not self.are_none(c), c.has_edge), default=None)
            return (mask, Trips()) if best is None else (None, best)
        left = [rest for rest, _ in sides if rest is not None]
        rest = _rebuilt(op, *left) if len(left) == 2 else next(iter(left), None)
        return rest, sides[0][1] & sides[1][1]

    def _handed_on(self, mask: Carried, wanted: bool, user: Operation, depth: int) -> Trips | None:
        """A mask that the trip before has computed."""
        del self._carried[mask.argument]  # It may depend on itself.
        rest, clear = self._settle(mask.yielded, wanted, user, depth)
        self._carried[mask.argument] = mask
        if rest is not None:
            return None
        starts, ends = (tuple(terms.add(e, 1) for e in each) for each in (clear.starts, clear.ends))
        if not starts:
            rest, initial = self._settle(mask.initial, wanted, self._loop, depth)
            starts, clear = ((), clear & initial) if rest is None else ((1,), clear)
        return replace(clear, starts=starts, ends=ends)

    def _compare(self, op: IntegerComparison, wanted: bool, user: Operation) -> Trips | None:
        forms, predicate = self._forms, op.mnemonic
        if predicate in ("eq", "ne") or bit_width(op.operands[0].type) == 1:
            return None
        lhs, rhs = (forms.exactly(each, unsigned=predicate[0] == "u") for each in op.operands)
        slack = rhs - lhs if (predicate[1] == "l") == wanted else lhs - rhs
        slack -= Polynomial.of(int((predicate[2] == "t") == wanted))
        slope, first = slack.multiples_of(forms.trip), forms.at(slack, Polynomial())
        signs = {n > 0 for n in slope.coefficients.values()}
        is_linear = all(monomial.count(forms.trip) <= 1 for monomial in slack.coefficients)
        if not (forms.is_closed(slack) and is_linear and len(signs) <= 1):
            if shape_of(op.results[0].type) and not forms.is_fixed(op.results[0]):
                self.unknown.append(op)
            return None
        least, rate = forms.interval(first).low, forms.interval(slope).low
        if not signs:
            clear = Trips(needs=(*slack.needs, terms.at_most(0, least)))
            return clear if not self.are_none(clear) and self._may_go(clear, user) else None
        # The sign of a rate that is known only at run time is a guess, and so a need.
        rises = signs.pop()
        rate = rate if rises else terms.multiply(rate, -1)
        has_edge = any(each.axes for each in slack.unknowns)
        clear = Trips(needs=(*slack.needs, terms.at_most(1, rate)), has_edge=has_edge)
        distance = terms.add(terms.multiply(least, -1), -1) if rises else least
        trip = terms.divide(terms.maximum(terms.add(distance, rate), 0), rate)
        if rises:
            return clear if trip == 0 else replace(clear, starts=(trip,))
        return clear if terms.at_most(self._trips, trip) is True else replace(clear, ends=(trip,))

    def _may_go(self, fixed: Trips, user: Operation) -> bool:
        """A part of a mask that is the same in all trips sends them all to the masked loop where
        it fails. That is worth a select, if it fails only in some programs: `rows < m`, but not
        `lanes < d`."""
        if fixed.need is True or user is self._loop:
            return True
        owners = (op_of(captured(each)) for each in terms.values_in(fixed.need))
        return isinstance(user, Select) and not all(isinstance(op, Function) for op in owners)


def _place_of_mask(op: Access) -> int:
    """It may also be what is written, which comes before it, or `other`, which comes after."""
    places = [index for index, each in enumerate(op.operands) if each is op.mask]
    return places[-1 if isinstance(op, tt.StoreOp | tt.AtomicRMWOp) else 0]


def _rebuilt(op: Operation, *operands: SSAValue | Rebuilt) -> SSAValue | Rebuilt:
    return op.results[0] if operands == tuple(op.operands) else Rebuilt(op, operands)
