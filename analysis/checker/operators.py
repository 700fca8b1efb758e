"""Functions on integers, with what is known of each beyond its values."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import cache

from ...dialects import arith
from ...ir.interfaces import Arithmetic, IntegerComparison, IntegerFunction
from ...ir.types import bit_width
from .values import Function

CASTS = (Arithmetic.SIGNED_CAST, Arithmetic.UNSIGNED_CAST)
REMAINDERS = (Arithmetic.SIGNED_REMAINDER, Arithmetic.UNSIGNED_REMAINDER)
_EXTREMA = (arith.MinSIOp, arith.MaxSIOp, arith.MinUIOp, arith.MaxUIOp)


def _shifted(value: int, bits: int) -> int:
    return value << bits % 64


_EXACT: dict[Arithmetic | None, Function] = {
    Arithmetic.ADD: operator.add,
    Arithmetic.SUBTRACT: operator.sub,
    Arithmetic.MULTIPLY: operator.mul,
    Arithmetic.SHIFT_LEFT: _shifted,
}


class Operator:
    """`function` gives a number from `low` to `high`. It wraps around where `exact` does not."""

    __slots__ = ("exact", "function", "high", "kind", "low")

    def __init__(self, function: Function, kind: Arithmetic | None = None, width: int = 1) -> None:
        self.function = function
        self.kind = kind
        self.exact = _EXACT.get(kind) if width > 1 else None
        self.low, self.high = (0, 1) if width <= 1 else (-(1 << width - 1), (1 << width - 1) - 1)

    def __call__(self, *operands: int) -> int | None:
        return self.function(*operands)


class Comparison(Operator):
    """Its outcome turns only where two numbers cross each other or, if they have no sign, zero."""

    __slots__ = ()


class Extremum(Operator):
    """It gives one of its two operands, and turns where a `Comparison` does."""

    __slots__ = ()


def next_count(count: int, step: int) -> int:
    """The counter of a loop in its next trip. It never wraps around."""
    return count + step


def _comparing(holds: Callable[[int, int], bool]) -> Comparison:
    def function(left: int, right: int) -> int:
        return int(holds(left, right))

    return Comparison(function)


LESS, EQUAL, DIFFERS = map(_comparing, (operator.lt, operator.eq, operator.ne))


def operator_of(op: IntegerFunction, position: int) -> Operator:
    """For one of the op's results."""
    function: Function = cache(
        lambda *xs: found[position] if (found := op.evaluate_all(*xs)) else None
    )
    if isinstance(op, IntegerComparison):
        return Comparison(function)
    kind = Extremum if isinstance(op, _EXTREMA) else Operator
    return kind(function, op.ARITHMETIC, bit_width(op.result_types[position]))
