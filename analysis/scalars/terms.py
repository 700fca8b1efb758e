"""Numbers and truths that may be known only at run time, in front of a loop.

An `Expr` is a Python number where that is known now, and else a `Term`. So one piece of reasoning
gives either a proof, which is `True`, or the test that `rewriting.guards` emits in its place.
"""

import operator
from collections.abc import Callable, Iterable
from enum import Enum, auto
from functools import reduce
from typing import Any, NamedTuple

from xdsl.ir import SSAValue


class Kind(Enum):
    VALUE = auto()
    """A scalar that is the same in every trip: signed, or an address."""
    LOWEST = auto()
    HIGHEST = auto()
    """Of the elements that a value has in any trip."""
    TRIPS = auto()
    ADD = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    MIN = auto()
    MAX = auto()
    AT_MOST = auto()
    AND = auto()
    OR = auto()


class Term(NamedTuple):
    kind: Kind
    operands: tuple[Any, ...] = ()


Expr = int | Term


def _folded(kind: Kind, fold: Callable[[int, int], int], a: Expr, b: Expr) -> Expr:
    return fold(a, b) if isinstance(a, int) and isinstance(b, int) else Term(kind, (a, b))


def add(a: Expr, b: Expr) -> Expr:
    return b if a == 0 else a if b == 0 else _folded(Kind.ADD, operator.add, a, b)


def multiply(a: Expr, b: Expr) -> Expr:
    if a == 0 or b == 0:
        return 0
    return b if a == 1 else a if b == 1 else _folded(Kind.MULTIPLY, operator.mul, a, b)


def divide(a: Expr, b: Expr) -> Expr:
    """For `a` from 0 and `b` from 1. Any other gives some number."""
    return a if a == 0 else _folded(Kind.DIVIDE, int.__floordiv__, a, maximum(b, 1))


def minimum(a: Expr, b: Expr) -> Expr:
    return a if a == b else _folded(Kind.MIN, min, a, b)


def maximum(a: Expr, b: Expr) -> Expr:
    return a if a == b else _folded(Kind.MAX, max, a, b)


def at_most(a: Expr, b: Expr) -> Expr:
    return a == b or _folded(Kind.AT_MOST, operator.le, a, b)


def _joined(kind: Kind, neutral: bool, truths: Iterable[Expr]) -> Expr:
    left = [each for each in dict.fromkeys(truths) if each != neutral]
    if (not neutral) in left:
        return not neutral
    return Term(kind, tuple(left)) if len(left) > 1 else left[0] if left else neutral


def all_of(truths: Iterable[Expr]) -> Expr:
    return _joined(Kind.AND, True, truths)


def any_of(truths: Iterable[Expr]) -> Expr:
    return _joined(Kind.OR, False, truths)


def measured_in(expr: Expr) -> list[SSAValue]:
    """The values whose lowest or highest element it asks for."""
    if isinstance(expr, int) or expr.kind is Kind.VALUE:
        return []
    if expr.kind in (Kind.LOWEST, Kind.HIGHEST):
        return list(expr.operands)
    return list(dict.fromkeys(value for each in expr.operands for value in measured_in(each)))


class Interval(NamedTuple):
    """With both of its ends."""

    low: Expr
    high: Expr

    def plus(self, other: "Interval") -> "Interval":
        return Interval(add(self.low, other.low), add(self.high, other.high))

    def times(self, other: "Interval") -> "Interval":
        for point, rest in ((self, other), (other, self)):
            if isinstance(factor := point.low, int) and factor == point.high:
                ends = [multiply(end, factor) for end in rest]
                return Interval(*(ends if factor >= 0 else reversed(ends)))
        corners = list(dict.fromkeys(multiply(a, b) for a in self for b in other))
        return Interval(reduce(minimum, corners), reduce(maximum, corners))

    def hull(self, other: "Interval") -> "Interval":
        return Interval(minimum(self.low, other.low), maximum(self.high, other.high))

    def within(self, low: Expr, high: Expr) -> Expr:
        return all_of([at_most(low, self.low), at_most(self.high, high)])
