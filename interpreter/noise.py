"""Shakes results by more than another order of rounding could change them.

Runs with different noise then bracket what a correct compilation may give, element by element, and
whatever follows: cancellation, a narrowing cast, a comparison.
"""

import numpy as np

from .elements import F32, F64, Array, DType, is_float, limits, rounded, widened

_WIDE_ULPS = 8
"""The hardware's quotient and exponential may be off by 2. The rest is a margin, so that a few runs
tip each later cast that a true error can tip. A 16-bit result has no digits to spare for one."""


class Noise:
    """Runs 2n and 2n + 1 get opposite errors, so that one of them pushes each element each way."""

    def __init__(self, number: int) -> None:
        self._chance = np.random.default_rng(number // 2)
        self._sign = (-1) ** number

    def added(self, x: Array, bound: Array) -> Array:
        error = (self._chance.random(x.shape, np.float32) - 0.5) * (2 * self._sign) * bound
        return rounded(np.where(abs(error) > 0, widened(x) + error, widened(x)), x.dtype)


def shaken(x: Array, noise: Noise, term: Array | None = None) -> Array:
    """If `x` is a sum, another order may round what is as large as its last `term`."""
    if not is_float(x.dtype) or x.itemsize < 2:
        return x
    size = abs(widened(x)) if term is None else abs(widened(x)) + abs(widened(term))
    size = np.maximum(size, limits(x.dtype).smallest_normal * (size > 0))
    return shaken_sum(x, size, precision_of(x.dtype) * (_WIDE_ULPS if x.itemsize > 2 else 1), noise)


def shaken_sum(total: Array, magnitude: Array, precision: float, noise: Noise) -> Array:
    """A sum whose terms, each rounded to a relative `precision`, add up to `magnitude` in size."""
    bound = np.nan_to_num(widened(magnitude), posinf=0) * precision
    return noise.added(total, bound.astype(F64 if total.dtype == F64 else F32, copy=False))


def precision_of(dtype: DType) -> float:
    return float(limits(dtype).eps)
