"""Proves that a condition has one outcome for all inputs.

Each of its parts becomes a linear function of variables, of which some inequalities are known:

    n - n % 2 + 3 < n       n % 2 is n - 2q, for a new variable q with 0 <= n - 2q <= 1
                            so the test is 2q + 3 < n, which contradicts n <= 2q + 1

A number that wraps around loses a variable multiple of 2**width. Of a part that is not linear only
a range is kept. Where a part has several cases, as a comparison has, each is followed by itself,
and needs only the side of a `select` that it picks.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count, groupby, product
from typing import NamedTuple

from ...ir.interfaces import Arithmetic
from .inequalities import Linear, contradict
from .operators import CASTS, REMAINDERS, Comparison, Extremum, Operator, next_count
from .solver import Domain
from .values import Function, Term, parts_of, select

_MOST_VALUES = 4096
_MOST_CASES = 64
_MOST_PARTS = 400
_NARROW = 1 << 16
"""A type that ends below it overflows with small inputs."""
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
    wanted: list[Term]
    """A stack of the parts to work out."""
    known: dict[Hashable, _Number] = field(default_factory=lambda: {})
    """By term, and by function and operands, so that equal parts are seen to be equal."""


def is_constant(
    root: Term, domains: Sequence[Domain], below: Mapping[int, int], *, sums_wrap: bool
) -> bool:
    """False if there is no proof. Each input in `below` is less than the input that it maps to.

    Unless `sums_wrap`, inputs that make a wide number overflow by just one bit do not count.
    """
    parts = parts_of(root)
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
    prover = _Prover(inputs, len(domains), sums_wrap)
    # Ranges alone settle most conditions, however many cases they have.
    return any(prover.proves(root, facts, splits) for splits in (False, True))


class _Prover:
    def __init__(self, inputs: dict[int, _Number], first_free: int, sums_wrap: bool) -> None:
        self._inputs, self._sums_wrap = inputs, sums_wrap
        self._variables = map(Linear.variable, count(first_free))
        self._quotients: dict[tuple[Linear, int], Linear] = {}

    def proves(self, root: Term, facts: list[Linear], splits: bool) -> bool:
        cases = [_Case(list(facts), [root])]
        for case in cases:
            while case.wanted:
                if (forks := self._advance(case, splits)) is None:
                    return False
                cases += forks
            is_kept = case.known[root][1:] == (root.value, root.value)
            if len(cases) > _MOST_CASES or not (is_kept or contradict(case.facts)):
                return False
        return True

    def _advance(self, case: _Case, splits: bool) -> list[_Case] | None:
        """Works on the part on top of the stack, and gives the cases that split off."""
        term, known = case.wanted[-1], case.known
        operands: list[_Number] = []
        for argument in _deciding(term, known):
            if isinstance(argument, Term) and argument not in known:
                case.wanted.append(argument)
                return []
            operands.append(known[argument] if isinstance(argument, Term) else _exactly(argument))
        case.wanted.pop()
        if term.function is None:
            known[term] = self._inputs[term.inputs.bit_length() - 1]
        elif len(operands) < len(term.arguments):
            known[term] = operands[0]
        elif (key := (term.function, *operands)) in known:
            known[term] = known[key]
        elif not (outcomes := self._possible(term.function, operands, case.facts, splits)):
            return None
        else:
            forks = [
                _Case([*case.facts, *facts], case.wanted.copy(), known | {term: n, key: n})
                for n, facts in outcomes[1:]
            ]
            known[term] = known[key] = outcomes[0][0]
            case.facts += outcomes[0][1]
            return forks
        return []

    def _possible(
        self, function: Function, operands: list[_Number], facts: list[Linear], splits: bool
    ) -> list[_Outcome]:
        """None for a function of which nothing is known."""
        outcomes = list(self._outcomes(function, operands, facts))
        if len(outcomes) > 1:
            # One that cannot be is as good as any, if none can.
            possible = [each for each in outcomes[:-1] if not contradict([*facts, *each[1]])]
            is_last_out = bool(possible) and contradict([*facts, *outcomes[-1][1]])
            outcomes = possible if is_last_out else [*possible, outcomes[-1]]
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
        elif not isinstance(function, Operator):
            return
        elif isinstance(function, Comparison):
            for (a, b), held in _orders(function, first, last):
                yield _exactly(function(a, b) or 0), held
        elif isinstance(function, Extremum):
            yield from _extrema(function, first, last)
        elif function.kind is Arithmetic.UNSIGNED_CAST and first.low < 0 > function.low:
            for number, held in _as_unsigned(first, (function(-1) or 0) + 1):
                fitted, more = self._wrapped(function, number, [*facts, *held])
                yield fitted, [*held, *more]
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
        may_wrap = self._sums_wrap or high < _NARROW
        top = high if may_wrap else 2 * high + 1
        if (function.kind in _SUMS and not may_wrap) or all(
            contradict([*facts, beyond]) for beyond in (form - top - 1, form * -1 - top - 2)
        ):
            fitted = _Number(form, max(low, exact.low), min(high, exact.high))
            return fitted, form.between(low, high)
        form -= next(self._variables) * (high - low + 1)
        return _Number(form, low, high), form.between(low, high)

    def _division(self, function: Operator, dividend: _Number, divisor: int) -> Iterator[_Outcome]:
        divides = function.kind is Arithmetic.DIVIDE
        if divisor == 1:
            yield dividend if divides else _exactly(0), ()
            return
        is_signed = function(-1, divisor) == (0 if divides else -1)
        # With a sign, a negative number is divided as its opposite is.
        parts = _by_sign(dividend) if is_signed else _as_unsigned(dividend, 2 * function.high + 2)
        for part, held in parts:
            sign = -1 if part.low < 0 else 1
            form, low, high = _scaled(part, sign)
            quotient = self._quotients.setdefault((form, divisor), next(self._variables))
            rest = form - quotient * divisor
            number = _Number(quotient, low // divisor, high // divisor)
            number = number if divides else _Number(rest, 0, min(high, divisor - 1))
            yield _scaled(number, sign), [*held, *rest.between(0, divisor - 1)]


def _deciding(term: Term, known: Mapping[Hashable, _Number]) -> Sequence[Term | int]:
    """Its arguments or, where the first settles that, just the one that it equals."""
    arguments, function = term.arguments, term.function
    if not arguments:
        return ()
    first = known.get(arguments[0]) if isinstance(arguments[0], Term) else _exactly(arguments[0])
    if first is None or first.low != first.high:
        return arguments
    if function is select:
        return [arguments[1 if first.low else 2]]
    is_and = isinstance(function, Operator) and function.kind is Arithmetic.AND
    return [0] if is_and and not first.low else arguments


def _scaled(number: _Number, factor: int) -> _Number:
    return _Number(number.form * factor, *sorted((number.low * factor, number.high * factor)))


def _by_sign(number: _Number) -> Iterator[_Outcome]:
    form, low, high = number
    if high >= 0:
        yield _Number(form, max(low, 0), high), [form]
    if low < 0:
        yield _Number(form, low, min(high, -1)), [form * -1 - 1]


def _as_unsigned(number: _Number, modulus: int) -> Iterator[_Outcome]:
    for (form, low, high), facts in _by_sign(number):
        shift = modulus if low < 0 else 0
        yield _Number(form + shift, low + shift, high + shift), facts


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


def _extrema(function: Extremum, left: _Number, right: _Number) -> Iterator[_Outcome]:
    def picks_left(a: int, b: int) -> int:
        return int(function(a, b) == a)

    for pair, facts in _orders(picks_left, left, right):
        (form, low, high), other = (left, right) if picks_left(*pair) else (right, left)
        if pair[0] != pair[1] and function(*pair) == min(pair):
            high = max(low, min(high, other.high))
        elif pair[0] != pair[1]:
            low = min(high, max(low, other.low))
        yield _Number(form, low, high), facts


def _orders(
    function: Function, left: _Number, right: _Number
) -> Iterator[tuple[tuple[int, int], list[Linear]]]:
    """A sample of each way in which the two may lie to each other and, if that matters, to zero."""
    has_sign = function(-1, 0) == function(0, 1) and function(0, -1) == function(1, 0)
    signs = [((left, ()), (right, ()))] if has_sign else product(_by_sign(left), _by_sign(right))
    for (first, first_facts), (second, second_facts) in signs:
        held, gap = [*first_facts, *second_facts], first.form - second.form
        if not has_sign and (first.low < 0) != (second.low < 0):
            yield (-1, 0) if first.low < 0 else (0, -1), held
            continue
        low, high = first.low - second.high, first.high - second.low
        orders = [
            order for order, may in ((-1, low < 0), (0, low <= 0 <= high), (1, high > 0)) if may
        ]
        # Neighbours with one outcome are one case.
        for _, group in groupby(orders, lambda order: function(1 + order, 1)):
            alike = list(group)
            bounds = [gap - alike[0]] if alike[0] >= 0 else []
            bounds += [gap * -1 + alike[-1]] if alike[-1] <= 0 else []
            yield (1 + max(alike, key=abs), 1), held + bounds
