"""Element types as NumPy has them, and conversions that round as the hardware does."""

from functools import cache
from typing import Any, Literal

import ml_dtypes
import numpy as np
from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Attribute

from ..dialects import tt
from ..ir.types import element_of
from .faults import NoMeaning

Array = np.ndarray[Any, Any]
DType = np.dtype[Any]
Rounding = Literal["rn", "rz", "rm", "rp"]
"""PTX's names: to nearest even, towards zero, down and up."""

BOOL, F16, F32, F64 = map(np.dtype, (np.bool_, np.float16, np.float32, np.float64))
I8, I16, I32, I64 = map(np.dtype, (np.int8, np.int16, np.int32, np.int64))
_ML: Any = ml_dtypes
BF16: DType = np.dtype(_ML.bfloat16)
E4M3: DType = np.dtype(_ML.float8_e4m3fn)
E5M2: DType = np.dtype(_ML.float8_e5m2)
E8M0: DType = np.dtype(_ML.float8_e8m0fnu)
E2M1: DType = np.dtype(_ML.float4_e2m1fn)

_FLOATS: dict[str, DType] = {
    "f16": F16,
    "f32": F32,
    "f64": F64,
    "bf16": BF16,
    "f8E4M3FN": E4M3,
    "f8E5M2": E5M2,
    "f8E8M0FNU": E8M0,
    "f4E2M1FN": E2M1,
    "f8E4M3FNUZ": np.dtype(_ML.float8_e4m3fnuz),
    "f8E5M2FNUZ": np.dtype(_ML.float8_e5m2fnuz),
    "f8E4M3B11FNUZ": np.dtype(_ML.float8_e4m3b11fnuz),
    "f6E2M3FN": np.dtype(_ML.float6_e2m3fn),
    "f6E3M2FN": np.dtype(_ML.float6_e3m2fn),
}
# The only `i128` is the answer to a request to cancel a cluster, of which we keep one word.
_INTEGERS: dict[int, DType] = {1: BOOL, 8: I8, 16: I16, 32: I32, 64: I64, 128: I64}


def dtype_of(type: Attribute) -> DType:
    """Of a scalar or of the elements of a tile. Integers are signed, and a pointer is one too."""
    element = element_of(type)
    if isinstance(element, tt.PointerType | IndexType):
        return I64
    is_integer = isinstance(element, IntegerType)
    found = _INTEGERS.get(element.bitwidth) if is_integer else _FLOATS.get(element.name)
    if found is None:
        raise NoMeaning(f"values of type {element} cannot be computed")
    return found


def is_float(dtype: DType) -> bool:
    return dtype.kind not in "biu"


@cache
def limits(dtype: DType) -> Any:
    """NumPy's `finfo`, for the narrow floats too."""
    return _ML.finfo(dtype)


def unsigned(x: Array) -> Array:
    """The same bits as an unsigned integer."""
    return x.view(f"u{x.itemsize}")


def signed(x: Array) -> Array:
    """An integer as signed arithmetic reads it, where a true `i1` is -1."""
    return -x.view(I8) if x.dtype == BOOL else x


def truncated(x: Array, dtype: DType) -> Array:
    """The low bits of an integer."""
    return (x & 1).astype(BOOL) if dtype == BOOL != x.dtype else x.astype(dtype, copy=False)


@cache
def _table(dtype: DType) -> Array:
    with np.errstate(invalid="ignore"):
        return np.arange(256**dtype.itemsize, dtype=f"u{dtype.itemsize}").view(dtype).astype(F32)


def widened(x: Array) -> Array:
    """A float as at least `f32`."""
    if x.dtype == F32 or x.dtype == F64:
        return x
    return x.astype(F32) if x.dtype == BF16 else _table(x.dtype).take(unsigned(x))


def rounded(x: Array, dtype: DType, mode: Rounding = "rn", *, saturates: bool = False) -> Array:
    """A float in another type. With `saturates`, what is too large becomes the largest number."""
    if x.dtype == dtype:
        return x
    x = widened(x)
    if saturates:
        x = np.clip(x, -float(limits(dtype).max), float(limits(dtype).max))
    if x.dtype == F64 and dtype not in (F16, F32):
        x = to_odd(x.astype(F32), x - x.astype(F32))  # `ml_dtypes` would round twice
    near = x.astype(dtype, copy=False)
    return near if mode == "rn" else directed(near, x - near.astype(x.dtype), mode)


def directed(near: Array, error: Array, mode: Rounding) -> Array:
    """Rounds `near + error` in a direction, given that `near` is its nearest number."""
    is_negative = np.signbit(widened(near))
    is_outside = np.where(is_negative, error > 0, error < 0)
    is_inside = np.where(is_negative, error < 0, error > 0)
    away = {"rn": False, "rz": False, "rm": is_negative, "rp": ~is_negative}[mode]
    bits = unsigned(near)
    step = (is_inside & away).astype(bits.dtype) - (is_outside & np.logical_not(away))
    return near if mode == "rn" else (bits + step).view(near.dtype)


def to_odd(near: Array, error: Array) -> Array:
    """`near + error` rounded to odd: a second, coarser rounding is then that of the exact sum."""
    is_inexact = np.isfinite(near) & ((error < 0) | (error > 0))
    return (unsigned(directed(near, error, "rz")) | is_inexact).view(near.dtype)


def two_sum(x: Array, y: Array) -> tuple[Array, Array]:
    """The rounded sum, and what rounding lost."""
    total = x + y
    part = total - x
    return total, (x - (total - part)) + (y - part)


def fma(a: Array, b: Array, c: Array, mode: Rounding = "rn") -> Array:
    """`a * b + c`, rounded once."""
    if a.dtype != F64:
        exact = widened(a).astype(F64) * widened(b), widened(c).astype(F64)
        return rounded(to_odd(*two_sum(*exact)), a.dtype, mode)
    # Dekker's product in two halves, summed as Boldo and Melquiond do.
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    lost = ((a_high * b_high - product) + a_high * b_low + a_low * b_high) + a_low * b_low
    total, rest = two_sum(c, product)
    near, error = two_sum(total, to_odd(*two_sum(rest, lost)))
    return np.where(np.isfinite(near) & (near != 0), directed(near, error, mode), product + c)


def _halves(x: Array) -> tuple[Array, Array]:
    scaled = x * (2.0**27 + 1)
    high = scaled - (scaled - x)
    return high, x - high


def from_integer(x: Array, dtype: DType, mode: Rounding = "rn") -> Array:
    """A signed or unsigned integer as a float."""
    if mode == "rn" and dtype in (F32, F64):
        return x.astype(dtype)
    if x.itemsize < 8:
        return rounded(x.astype(F64), dtype, mode)
    low = x & 0xFFFFFFFF
    near, error = two_sum((x - low).astype(F64), low.astype(F64))
    return (
        directed(near, error, mode) if dtype == F64 else rounded(to_odd(near, error), dtype, mode)
    )


def to_integer(x: Array, dtype: DType, *, is_signed: bool) -> Array:
    """A float cut towards zero. As on the GPU it saturates, but to no fewer than 16 bits."""
    wider = I16 if dtype.itemsize == 1 else dtype
    return truncated(saturated_integer(x, wider, is_signed=is_signed), dtype)


def saturated_integer(x: Array, dtype: DType, *, is_signed: bool) -> Array:
    """A NaN gives 0, or only the top bit if either type has 64 bits."""
    target = np.iinfo(dtype if is_signed else f"u{dtype.itemsize}")
    wide = widened(x).astype(F64)
    inside = np.clip(np.nan_to_num(wide), target.min, np.nextafter(target.max + 1.0, 0))
    result = np.where(wide >= target.max + 1.0, target.max, inside.astype(target.dtype)).view(dtype)
    if dtype == I64 or x.dtype == F64:
        return np.where(np.isnan(wide), np.iinfo(dtype).min, result)
    return result


def flushed(x: Array) -> Array:
    """Subnormal numbers become zeros of the same sign."""
    is_small = abs(x) < limits(x.dtype).smallest_normal
    return np.where(is_small, x * x.dtype.type(0), x) if is_small.any() else x


def tf32(x: Array) -> Array:
    """What a tensor core reads of an `f32`: it ignores the low 13 bits."""
    return (x.view(I32) & -0x2000).view(F32)


def rounded_to_tf32(x: Array) -> Array:
    """To nearest even, as TMA can on the way."""
    bits = x.view(I32)
    return np.where(np.isfinite(x), tf32(bits + 0xFFF + (bits >> 13 & 1)), x)


def unpacked_fp4(x: Array, axis: int) -> Array:
    """Two 4-bit floats from each byte along `axis`, the low half first."""
    axis %= x.ndim
    pairs = np.stack([unsigned(x) & 15, unsigned(x) >> 4], axis + 1)
    return pairs.reshape(*x.shape[:axis], -1, *x.shape[axis + 1 :]).view(E2M1)
