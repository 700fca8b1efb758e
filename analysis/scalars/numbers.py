"""What is known of an integer: a range, and a linear formula that it is congruent to.

This is enough to tell the slots of a ring apart. In a loop whose trips are counted by `t`,

    i % 3            is  t      (mod 3), from 0 to 2
    (i + 2) % 3      is  t + 2  (mod 3), from 0 to 2

and the two can never be equal. Counters of 32 bits and more are taken not to overflow.
"""

from collections.abc import Hashable
from math import gcd, inf
from typing import NamedTuple

# A formula is carried this many trips back before it is forgotten, unless it repeats sooner.
_MAX_LAG = 2
_MAX_PERIOD = 16


class Symbol:
    """An unknown that all threads agree on: a value, or the number of the current trip."""

    __slots__ = ("counts_trips", "loops")

    def __init__(self, loops: tuple[Hashable, ...], counts_trips: bool = False):
        self.loops = loops
        """The loops in which it changes, outermost first."""
        self.counts_trips = counts_trips


class Number(NamedTuple):
    """The sum of `terms` and `constant`, up to a multiple of `modulus` (0: exactly)."""

    terms: frozenset[tuple[Symbol, int]] = frozenset()
    constant: int = 0
    modulus: int = 1
    low: float = -inf
    high: float = inf
    lag: int = 0

    @property
    def exactly(self) -> int | None:
        return self.constant if not self.terms and not self.modulus else None

    def within(self, low: float, high: float) -> "Number":
        return _make(dict(self.terms), self.constant, self.modulus, low, high)

    def plus(self, other: "Number") -> "Number":
        terms = dict(self.terms)
        for symbol, factor in other.terms:
            terms[symbol] = terms.get(symbol, 0) + factor
        modulus = gcd(self.modulus, other.modulus)
        low, high = self.low + other.low, self.high + other.high
        return _make(terms, self.constant + other.constant, modulus, low, high)

    def times(self, factor: int) -> "Number":
        if not factor:
            return constant(0)
        terms = {symbol: own * factor for symbol, own in self.terms}
        low, high = sorted((self.low * factor, self.high * factor))
        return _make(terms, self.constant * factor, self.modulus * abs(factor), low, high)

    def minus(self, other: "Number") -> "Number":
        return self.plus(other.times(-1))

    def modulo(self, modulus: int, low: float, high: float) -> "Number":
        """A number in this range that differs from ours by a multiple of `modulus`."""
        return _make(dict(self.terms), self.constant, gcd(self.modulus, modulus), low, high)

    def either(self, other: "Number") -> "Number":
        gap = self.minus(other).without_symbols()
        low, high = min(self.low, other.low), max(self.high, other.high)
        return self.modulo(gcd(gap.modulus, gap.constant), low, high)

    def without_symbols(self) -> "Number":
        """What holds whatever the unknowns are."""
        if not self.terms:
            return self
        return self.modulo(gcd(*(factor for _, factor in self.terms)), self.low, self.high)

    def next_trip(self, loop: Hashable) -> "Number":
        """The same integer, in terms of the unknowns as they are one trip of `loop` later."""
        terms, offset, modulus, lag = dict(self.terms), self.constant, self.modulus, self.lag
        for symbol, factor in self.terms:
            if loop not in symbol.loops:
                continue
            repeats = 0 < self.modulus <= _MAX_PERIOD * gcd(factor, self.modulus)
            if symbol.counts_trips and symbol.loops[-1] == loop and (repeats or lag < _MAX_LAG):
                offset -= factor
                lag += not repeats
            else:
                modulus = gcd(modulus, terms.pop(symbol))
        found = _make(terms, offset, modulus, self.low, self.high)
        return found._replace(lag=lag) if found.terms else found


UNKNOWN = Number()


def constant(value: int) -> Number:
    return Number(frozenset(), value, 0, value, value)


def symbolic(symbol: Symbol, low: float = -inf) -> Number:
    return Number(frozenset({(symbol, 1)}), 0, 0, low)


def are_apart(first: Number, first_size: int, second: Number, second_size: int) -> bool:
    """Whether ranges of these sizes that start at these numbers can never meet."""
    if first.high + first_size <= second.low or second.high + second_size <= first.low:
        return True
    gap = first.minus(second).without_symbols()
    if not gap.modulus:
        return not -first_size < gap.constant < second_size
    nearest = 1 - first_size + (gap.constant + first_size - 1) % gap.modulus
    return nearest >= second_size


def _make(terms: dict[Symbol, int], offset: int, modulus: int, low: float, high: float) -> Number:
    if max(abs(offset), modulus, *map(abs, terms.values()), 0) >= 2**63:
        return UNKNOWN
    # A bound this large says nothing, and arithmetic on it would no longer be exact.
    low, high = low if abs(low) < 2**52 else -inf, high if abs(high) < 2**52 else inf
    if low == high:
        return constant(int(low))
    if modulus:
        terms = {symbol: factor % modulus for symbol, factor in terms.items()}
        offset %= modulus
    return Number(frozenset(term for term in terms.items() if term[1]), offset, modulus, low, high)
