"""Proves that a condition has one outcome for all inputs, by bounding each of its parts.

The inputs lie in a convex set, given by its corners. A term is bounded from below and above by two
affine functions of them, which are known by their values at the corners. So `id - count` is seen to
be negative, although the ranges of the two overlap.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from itertools import product
from typing import NamedTuple

from ...ir.interfaces import Arithmetic
from .operators import CASTS, REMAINDERS, Comparison, Operator
from .values import Function, Term, parts_of

_MOST_CASES = 4096


class _Range(NamedTuple):
    low: int
    high: int


_Bounds = list[_Range]
"""One for each corner."""


def is_constant(root: Term, corners: Sequence[Mapping[int, int]]) -> bool:
    """Each corner has a number for each input. False if there is no proof."""
    known: dict[Term, _Bounds] = {}
    for term in sorted(parts_of(root), key=lambda term: term.depth):
        if term.function is None:
            index = term.inputs.bit_length() - 1
            known[term] = [_Range(corner[index], corner[index]) for corner in corners]
            continue
        operands = [
            known[a] if isinstance(a, Term) else [_Range(a, a)] * len(corners)
            for a in term.arguments
        ]
        if (bounds := _affine(term.function, operands)) is None:
            if (whole := _range_of(term.function, operands)) is None:
                return False
            bounds = [whole] * len(corners)
        known[term] = bounds
    return _hull(known[root]) == (root.value, root.value)


def _hull(bounds: _Bounds) -> _Range:
    return _Range(min(low for low, _ in bounds), max(high for _, high in bounds))


def _affine(function: Function, operands: Sequence[_Bounds]) -> _Bounds | None:
    """If the function is affine over these operands, and does not wrap around."""
    if not isinstance(function, Operator):
        return None
    hulls = list(map(_hull, operands))
    if function.kind in CASTS and hulls[0].low >= 0 and hulls[0].high > 1:  # not from an `i1`
        bounds = operands[0]
    elif function.exact is not None and (
        function.kind in (Arithmetic.ADD, Arithmetic.SUBTRACT)
        or hulls[1].low == hulls[1].high
        or (function.kind is Arithmetic.MULTIPLY and hulls[0].low == hulls[0].high)
    ):
        bounds = [_at_ends(function.exact, *pair) for pair in zip(*operands, strict=True)]
    else:
        return None
    low, high = _hull(bounds)
    return bounds if function.low <= low and high <= function.high else None


def _at_ends(function: Function, *operands: _Range) -> _Range:
    results = [function(*ends) or 0 for ends in product(*operands)]
    return _Range(min(results), max(results))


def _range_of(function: Function, operands: Sequence[_Bounds]) -> _Range | None:
    hulls = list(map(_hull, operands))
    is_small = math.prod(high - low + 1 for low, high in hulls) <= _MOST_CASES
    may_be_i1 = all(low >= 0 and high <= 1 for low, high in hulls)  # which reads 1 as -1
    if isinstance(function, Comparison) and not may_be_i1:
        results = [function(*pair) or 0 for pair in _orders(*operands)]
    elif is_small:
        cases = product(*(range(low, high + 1) for low, high in hulls))
        results = [function(*case) or 0 for case in cases]
    elif not isinstance(function, Operator):
        return None
    elif function.kind is Arithmetic.AND and (masks := [h.high for h in hulls if h.low >= 0]):
        results = [0, min(masks)]
    elif function.kind in REMAINDERS and hulls[0].low >= 0 and hulls[1].low > 0:
        results = [0, min(hulls[0].high, hulls[1].high - 1)]
    elif function.kind is Arithmetic.DIVIDE and hulls[0].low >= 0 and hulls[1].low > 0:
        return _at_ends(function, *hulls)
    else:
        results = [function.low, function.high]
    return _Range(min(results), max(results))


def _orders(left: _Bounds, right: _Bounds) -> list[tuple[int, int]]:
    """A pair of small numbers for each way in which the two may lie to each other and to zero."""
    gap = _hull([_Range(a.low - b.high, a.high - b.low) for a, b in zip(left, right, strict=True)])
    sides = [
        [n for n in (-2, -1, 0, 1) if (low < 0 if n < 0 else high >= 0)]
        for low, high in (_hull(left), _hull(right))
    ]
    return [
        (a, b)
        for a, b in product(*sides)
        if (gap.low < 0 if a < b else gap.high > 0 if a > b else gap.low <= 0 <= gap.high)
    ]
