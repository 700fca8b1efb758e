"""Arithmetic that is rounded once, in any of the four directions."""

from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np

from . import elements as el
from .elements import F32, F64, Array, DType, Rounding, widened

Operator = Callable[..., Array]
"""Takes the operands, and then the rounding."""


def _mended(near: Array, excess: Callable[..., Any], mode: Rounding, *operands: Array) -> Array:
    """An `f64` rounded in a direction. `excess(near, *operands)` is positive if `near` is too low.

    No wider float can hold the exact result, so this goes element by element, through fractions.
    """
    if mode == "rn":
        return near
    near, *arrays = np.broadcast_arrays(near, *operands)
    is_real = np.isfinite(arrays).all(0) & ~np.isnan(near)
    error = np.where(is_real & np.isinf(near), -near, 0)
    for index in map(tuple, np.argwhere(is_real & np.isfinite(near))):
        rest = excess(*(Fraction(float(x[index])) for x in (near, *arrays)))
        error[index] = (rest > 0) - (rest < 0)
    return el.directed(near, error, mode)


def _wide(x: Array) -> Array:
    return widened(x).astype(F64, copy=False)


def add(x: Array, y: Array, mode: Rounding = "rn") -> Array:
    if mode == "rm":  # where an exact sum of zero is -0
        return -add(-x, -y, "rp")
    if x.dtype == F64:
        return _mended(x + y, lambda near, x, y: x + y - near, mode, x, y)
    if mode == "rn":
        return el.rounded(widened(x) + widened(y), x.dtype)
    return el.rounded(el.to_odd(*el.two_sum(_wide(x), _wide(y))), x.dtype, mode)


def subtract(x: Array, y: Array, mode: Rounding = "rn") -> Array:
    return add(x, -y, mode)


def multiply(x: Array, y: Array, mode: Rounding = "rn") -> Array:
    if x.dtype == F64:
        return _mended(x * y, lambda near, x, y: x * y - near, mode, x, y)
    return el.rounded(_wide(x) * _wide(y), x.dtype, mode)


def divide(x: Array, y: Array, mode: Rounding = "rn") -> Array:
    if x.dtype == F64:
        divisor = np.where(y == 0, np.nan, y)
        return _mended(x / y, lambda near, x, y: x / y - near, mode, x, divisor)
    return el.rounded(_wide(x) / _wide(y), x.dtype, mode)


def reciprocal(x: Array, mode: Rounding = "rn") -> Array:
    return divide(np.ones(1, x.dtype), x, mode)


def copy(x: Array, mode: Rounding = "rn") -> Array:
    return x


def sqrt(x: Array, mode: Rounding = "rn") -> Array:
    if x.dtype == F64:
        return _mended(np.sqrt(x), lambda near, x: x - near * near, mode, x)
    return el.rounded(np.sqrt(_wide(x)), x.dtype, mode)


def fma(a: Array, b: Array, c: Array, mode: Rounding = "rn") -> Array:
    if mode == "rm":
        return -fma(-a, b, -c, "rp")
    if a.dtype != F64:
        return el.fma(a, b, c, mode)
    near = np.array(el.fma(a, b, c))
    a, b, c = np.broadcast_arrays(a, b, c)
    # The product in two halves is exact only far from both ends of the range.
    is_extreme = (abs(np.frexp([a, b, c])[1]) > 400).any(0) & np.isfinite(a) & np.isfinite(b)
    for index in map(tuple, np.argwhere(is_extreme & (a != 0) & (b != 0))):
        near[index] = _nearest_fma(*(float(x[index]) for x in (a, b, c)))
    return _mended(near, lambda near, a, b, c: a * b + c - near, mode, a, b, c)


def _nearest_fma(a: float, b: float, c: float) -> float:
    if not np.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    try:
        return float(exact)
    except OverflowError:
        return np.inf if exact > 0 else -np.inf


def flushing(operator: Operator, dtype: DType = F32) -> Operator:
    """For a result of `dtype`, with its subnormal numbers as zeros, as under PTX's `.ftz`.

    A result is subnormal if it is so when rounded to a full significand. That takes in some
    numbers which would otherwise round to the least normal one.
    """
    normal = float(el.limits(dtype).smallest_normal)

    def run(*given: Any) -> Array:
        operands, mode = [el.flushed(x) if x.dtype == dtype else x for x in given[:-1]], given[-1]
        found = el.flushed(el.rounded(operator(*operands, mode), dtype, mode))
        if not (is_least := abs(found) == normal).any():
            return found
        doubled = el.rounded(2 * operator(*map(_wide, operands), "rn"), dtype, mode)
        return np.where(is_least & (abs(doubled) < 2 * normal), found * dtype.type(0), found)

    return run


WHOLE: dict[Rounding, Callable[[Array], Array]] = {
    "rn": np.rint,
    "rz": np.trunc,
    "rm": np.floor,
    "rp": np.ceil,
}
"""Rounds to a whole number."""
