"""Linear inequalities over the integers, and Fourier-Motzkin elimination to refute them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from math import gcd

_MOST_ROWS = 256

_Coefficients = tuple[tuple[int, int], ...]


@dataclass(frozen=True, slots=True)
class Linear:
    """`constant`, plus each numbered variable times its coefficient. As a fact: that is >= 0."""

    constant: int
    coefficients: _Coefficients = ()

    @staticmethod
    def variable(number: int) -> Linear:
        return Linear(0, ((number, 1),))

    def __add__(self, other: Linear | int) -> Linear:
        if isinstance(other, int):
            return Linear(self.constant + other, self.coefficients)
        sums = dict(self.coefficients)
        for variable, factor in other.coefficients:
            sums[variable] = sums.get(variable, 0) + factor
        kept = sorted(pair for pair in sums.items() if pair[1])
        return Linear(self.constant + other.constant, tuple(kept))

    def __mul__(self, factor: int) -> Linear:
        scaled = tuple((variable, own * factor) for variable, own in self.coefficients if factor)
        return Linear(self.constant * factor, scaled)

    def __sub__(self, other: Linear | int) -> Linear:
        return self + other * -1

    def between(self, low: int, high: int) -> list[Linear]:
        """The facts that say so."""
        return [self - low, self * -1 + high]


def contradict(facts: Iterable[Linear]) -> bool:
    """Whether no integers satisfy them all. False if there is no proof."""
    while True:
        tightest: dict[_Coefficients, int] = {}
        for fact in facts:
            if not (divisor := gcd(*(factor for _, factor in fact.coefficients))):
                if fact.constant < 0:
                    return True
                continue
            # Rounding down is what knows that the variables are integers.
            key = tuple((variable, factor // divisor) for variable, factor in fact.coefficients)
            constant = fact.constant // divisor
            tightest[key] = min(constant, tightest.get(key, constant))
        if not 0 < len(tightest) <= _MOST_ROWS:
            return False
        rows = [Linear(constant, key) for key, constant in tightest.items()]
        facts = _without(_cheapest(rows), rows)


def _cheapest(rows: list[Linear]) -> int:
    """Small coefficients go first, since only they leave the rounding something to work on."""
    signs = Counter((v, factor > 0) for row in rows for v, factor in row.coefficients)
    largest: dict[int, int] = {}
    for variable, factor in (pair for row in rows for pair in row.coefficients):
        largest[variable] = max(abs(factor), largest.get(variable, 0))
    return min(largest, key=lambda v: (largest[v], signs[v, True] * signs[v, False]))


def _without(variable: int, rows: list[Linear]) -> list[Linear]:
    factors = [(row, dict(row.coefficients).get(variable, 0)) for row in rows]
    lower = [(row, factor) for row, factor in factors if factor > 0]
    upper = [(row, -factor) for row, factor in factors if factor < 0]
    joined = [first * b + second * a for (first, a), (second, b) in product(lower, upper)]
    return [row for row, factor in factors if not factor] + joined
