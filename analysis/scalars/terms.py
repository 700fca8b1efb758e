"""Numbers and truths that may be known only at run time, in front of a loop.

An `Expr` is a Python number where that is known now, and else a `Term`. So one piece of reasoning
gives either a proof, which is `True`, or the test that `rewriting.guards` emits in its place.
"""

import operator
from collections.abc import Callable, Collection, Iterable
from enum import Enum, auto
from functools import reduce
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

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


class Term:
    """Equal terms are one object, so that what they share is never walked twice."""

    __slots__ = ("__weakref__", "kind", "operands")
    kind: Kind
    operands: tuple[Any, ...]

    def __new__(cls, kind: Kind, operands: tuple[Any, ...] = ()) -> "Term":
        if (term := _made.get((kind, operands))) is None:
            term = super().__new__(cls)
            term.kind, term.operands = kind, operands
            _made[kind, operands] = term
        return term


_made = WeakValueDictionary[object, Term]()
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
    """For `b` from 1. A negative quotient may be rounded either way."""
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


def terms_in(expr: Expr) -> list[Term]:
    found = [expr] if isinstance(expr, Term) else []
    seen = set(found)
    for term in found:
        found += (
            new := [
                e for e in dict.fromkeys(term.operands) if isinstance(e, Term) and e not in seen
            ]
        )
        seen.update(new)
    return found


def values_in(expr: Expr, kinds: Collection[Kind] = tuple(Kind)) -> list[SSAValue]:
    operands = (each for term in terms_in(expr) if term.kind in kinds for each in term.operands)
    return list(dict.fromkeys(each for each in operands if not isinstance(each, Term | int)))


def measured_in(expr: Expr) -> list[SSAValue]:
    """The values whose lowest or highest element it asks for."""
    return values_in(expr, (Kind.LOWEST, Kind.HIGHEST))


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
