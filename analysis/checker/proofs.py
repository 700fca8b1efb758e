"""Proves that a condition has one outcome for all inputs.

Each of its parts becomes a linear function of variables, of which some inequalities are known:

    n - n % 2 + 3 < n       n % 2 is n - 2q, for a new variable q with 0 <= n - 2q <= 1
                            so the test is 2q + 3 < n, which contradicts n <= 2q + 1

A number that wraps around loses a variable multiple of 2**width. Of a part that is not linear only
a range is kept. Where a part has several cases, as a comparison has, each is followed by itself.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, product
from typing import NamedTuple

from ...ir.interfaces import Arithmetic
from .inequalities import Linear, contradict
from .operators import CASTS, REMAINDERS, Comparison, Operator, next_count, select
from .solver import Domain
from .values import Function, Term, parts_of

_MOST_VALUES = 4096
_MOST_CASES = 64
_MOST_PARTS = 200
_SUMS = (Arithmetic.ADD, Arithmetic.SUBTRACT)


class _Number(NamedTuple):
    form: Linear
    low: int
    high: int


def _exactly(number: int) -> _Number:
    return _Number(Linear(number), number, number)


_Outcome = tuple[_Number, Sequence[Linear]]
"""What a part is in one of its cases, and the facts that hold there."""


@dataclass
class _Case:
    facts: list[Linear]
    known: dict[Hashable, _Number] = field(default_factory=lambda: {})
    """By term, and by function and operands, so that equal parts are seen to be equal."""
    position: int = 0


def is_constant(
    root: Term, domains: Sequence[Domain], below: Mapping[int, int], *, sums_wrap: bool
) -> bool:
    """False if there is no proof. Each input in `below` is less than the input that it maps to.

    Unless `sums_wrap`, inputs that make a number overflow by just one bit do not count.
    """
    parts = sorted(parts_of(root), key=lambda term: term.depth)
    if len(parts) > _MOST_PARTS:
        return False
    inputs: dict[int, _Number] = {}
    facts: list[Linear] = []
    for index in (term.inputs.bit_length() - 1 for term in parts if term.function is None):
        domain = domains[index]
        half = domain.width and 1 << domain.width - 1
        low, high = (-half, half - 1) if half else (domain.low, domain.high)
        inputs[index] = _Number(Linear.variable(index) * domain.step, low, high)
        facts += inputs[index].form.between(low, high)
    facts += (inputs[b].form - inputs[a].form - 1 for a, b in below.items() if {a, b} <= {*inputs})
    prover = _Prover(parts, inputs, len(domains), sums_wrap)
    # Ranges alone settle most conditions, however many cases they have.
    return any(prover.proves(_Case(list(facts)), splits) for splits in (False, True))


class _Prover:
    def __init__(
        self, parts: list[Term], inputs: dict[int, _Number], first_free: int, sums_wrap: bool
    ) -> None:
        self._parts, self._inputs, self._sums_wrap = parts, inputs, sums_wrap
        self._variables = map(Linear.variable, count(first_free))
        self._quotients: dict[tuple[Linear, int], Linear] = {}

    def proves(self, start: _Case, splits: bool) -> bool:
        cases, root = [start], self._parts[-1]
        for case in cases:
            while case.position < len(self._parts):
                term = self._parts[case.position]
                case.position += 1
                operands = [
                    case.known[a] if isinstance(a, Term) else _exactly(a) for a in term.arguments
                ]
                if term.function is None:
                    case.known[term] = self._inputs[term.inputs.bit_length() - 1]
                elif (key := (term.function, *operands)) in case.known:
                    case.known[term] = case.known[key]
                elif not (outcomes := self._possible(term.function, operands, case.facts, splits)):
                    return False
                else:
                    for number, facts in outcomes[1:]:
                        known = case.known | {term: number, key: number}
                        cases.append(_Case([*case.facts, *facts], known, case.position))
                    case.known[term] = case.known[key] = outcomes[0][0]
                    case.facts += outcomes[0][1]
            if case.known[root][1:] != (root.value, root.value) or len(cases) > _MOST_CASES:
                return False
        return True

    def _possible(
        self, function: Function, operands: list[_Number], facts: list[Linear], splits: bool
    ) -> list[_Outcome]:
        """None for a function of which nothing is known."""
        outcomes = list(self._outcomes(function, operands, facts))
        if len(outcomes) > 1:
            outcomes = [each for each in outcomes if not contradict([*facts, *each[1]])] or outcomes
        numbers = {number for number, _ in outcomes}
        if len(outcomes) > 1 and len(numbers) == 1:
            return [(numbers.pop(), ())]
        if len(outcomes) > 1 and not splits:
            return [self._any_of([end for _, *ends in numbers for end in ends])]
        return outcomes

    def _any_of(self, numbers: Sequence[int]) -> _Outcome:
        low, high = min(numbers), max(numbers)
        if low == high:
            return _exactly(low), ()
        variable = next(self._variables)
        return _Number(variable, low, high), variable.between(low, high)

    def _outcomes(
        self, function: Function, operands: list[_Number], facts: list[Linear]
    ) -> Iterator[_Outcome]:
        first, last = operands[0], operands[-1]
        if function is select:
            for side, number in ((1, operands[1]), (0, last)):
                yield number, first.form.between(side, side)
        elif function is next_count and last.low == last.high > 0:
            # A run sees only the first few trips. They stand for all the later ones.
            trips = next(self._variables)
            total = first.form + trips * last.low
            yield _Number(total, first.low + last.low, 1 << 64), [trips - 1]
        elif all(0 <= low <= high <= 1 for _, low, high in operands):
            # These may be of the type `i1`, where 1 is read as -1.
            for case in product(*(range(low, high + 1) for _, low, high in operands)):
                pairs = zip(operands, case, strict=True)
                held = [fact for each, n in pairs for fact in each.form.between(n, n)]
                yield _exactly(function(*case) or 0), held
        elif all(low == high for _, low, high in operands):
            yield _exactly(function(*(each.low for each in operands)) or 0), ()
        elif isinstance(function, Comparison):
            yield from _orders(function, first.form, last.form)
        elif not isinstance(function, Operator):
            return
        elif (exact := _exact(function, operands)) is not None:
            yield self._wrapped(function, exact, facts)
        elif function.kind in (Arithmetic.DIVIDE, *REMAINDERS) and last.low == last.high > 0:
            yield from self._division(function, first, last.low)
        else:
            yield self._any_of(_results(function, operands))

    def _wrapped(self, function: Operator, exact: _Number, facts: list[Linear]) -> _Outcome:
        form, low, high = exact.form, function.low, function.high
        if not form.coefficients:
            return _exactly((form.constant - low) % (high - low + 1) + low), ()
        if low <= exact.low and exact.high <= high:
            return exact, ()
        # As far as a sum can overflow, so may a product, such as the end of an unrolled loop.
        top = high if self._sums_wrap else 2 * high + 1
        if (function.kind in _SUMS and not self._sums_wrap) or all(
            contradict([*facts, beyond]) for beyond in (form - top - 1, form * -1 - top - 2)
        ):
            fitted = _Number(form, max(low, exact.low), min(high, exact.high))
            return fitted, form.between(low, high)
        form -= next(self._variables) * (high - low + 1)
        return _Number(form, low, high), form.between(low, high)

    def _division(self, function: Operator, dividend: _Number, divisor: int) -> Iterator[_Outcome]:
        form, low, high = dividend
        quotient = self._quotients.setdefault((form, divisor), next(self._variables))
        rest, divides = form - quotient * divisor, function.kind is Arithmetic.DIVIDE
        if high >= 0:
            ends = (0, high // divisor) if divides else (0, min(high, divisor - 1))
            number = _Number(quotient if divides else rest, *ends)
            yield number, [form, *rest.between(0, divisor - 1)]
        if low < 0:
            ends = (function.low, function.high) if divides else (1 - divisor, divisor - 1)
            number, facts = self._any_of(ends)
            yield number, [form * -1 - 1, *facts]


def _exact(function: Operator, operands: list[_Number]) -> _Number | None:
    """The result before it wraps around, if that is linear."""
    first, last = operands[0], operands[-1]
    if function.kind in CASTS:
        is_same = function.kind is Arithmetic.SIGNED_CAST or first.low >= 0
        return first if is_same and function.low < 0 else None
    if (exact := function.exact) is None:
        return None
    if function.kind in _SUMS:
        form = first.form + last.form if function.kind is Arithmetic.ADD else first.form - last.form
    elif last.low == last.high and function(1, last.low) is not None:
        form = first.form * (exact(1, last.low) or 0)
    elif function.kind is Arithmetic.MULTIPLY and first.low == first.high:
        form = last.form * first.low
    else:
        return None
    ends = [exact(*pair) or 0 for pair in product(first[1:], last[1:])]
    return _Number(form, min(ends), max(ends))


def _results(function: Operator, operands: list[_Number]) -> list[int]:
    """Some numbers, between which all its results lie."""
    first, last = operands[0], operands[-1]
    if math.prod(high - low + 1 for _, low, high in operands) <= _MOST_VALUES:
        cases = product(*(range(low, high + 1) for _, low, high in operands))
        return [function(*case) or 0 for case in cases]
    if function.kind is Arithmetic.AND and (masks := [n.high for n in operands if n.low >= 0]):
        return [0, min(masks)]
    if function.kind in REMAINDERS and first.low >= 0 and last.low > 0:
        return [0, min(first.high, last.high - 1)]
    if function.kind is Arithmetic.DIVIDE and first.low >= 0 and last.low > 0:
        return [first.low // last.high, first.high // last.low]
    return [function.low, function.high]


def _orders(function: Comparison, left: Linear, right: Linear) -> Iterator[_Outcome]:
    """For each way in which the two may lie to each other and, if that matters, to zero."""
    has_sign = function(-1, 0) == function(0, 1) and function(0, -1) == function(1, 0)
    pairs = [(0, 0), (0, 1), (1, 0)]
    pairs += [] if has_sign else [(-1, -1), (-2, -1), (-1, -2), (-1, 0), (0, -1)]
    for a, b in pairs:
        gap = left - right
        facts = [gap - 1] if a > b else [gap * -1 - 1] if a < b else gap.between(0, 0)
        sides = () if has_sign else ((left, a), (right, b))
        facts += (side if n >= 0 else side * -1 - 1 for side, n in sides)
        yield _exactly(function(a, b) or 0), facts
