"""Shakes results by as much as another order of rounding could change them.

Two runs with different noise then differ by about as much as two correct compilations may, element
by element, and whatever follows: cancellation, a narrowing cast, a comparison.
"""

import numpy as np

from .elements import F64, Array, DType, is_float, limits, rounded, unsigned, widened

_ULPS = 2
"""The hardware's quotient and exponential may be off by so many units in the last place."""


def shaken(x: Array, noise: np.random.Generator) -> Array:
    if not is_float(x.dtype) or x.itemsize < 2:
        return x
    bits, wide = unsigned(x), abs(widened(x))
    # A result that leaves half of its digits unused is exact, in whichever way it is computed.
    is_rounded = bits & (1 << limits(x.dtype).nmant // 2) - 1 != 0
    is_rounded &= (wide >= float(limits(x.dtype).smallest_normal)) & (
        wide < limits(x.dtype).max / 2
    )
    steps = noise.integers(-_ULPS, _ULPS + 1, x.shape, np.int8) * is_rounded
    return (bits + steps.astype(bits.dtype)).view(x.dtype)


def shaken_sum(
    total: Array, magnitude: Array, precision: float, noise: np.random.Generator
) -> Array:
    """A sum whose terms, each rounded to a relative `precision`, add up to `magnitude` in size."""
    error = noise.uniform(-1, 1, total.shape) * np.nan_to_num(widened(magnitude), posinf=0)
    return rounded(widened(total).astype(F64) + error * (_ULPS * precision), total.dtype)


def precision_of(dtype: DType) -> float:
    return float(limits(dtype).eps)
