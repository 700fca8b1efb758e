"""The `math` dialect. Where a GPU approximates, these give about the nearest number.

Triton takes many of them from libdevice, which it links with subnormal `f32`s flushed to zero.
"""

from typing import Any

import numpy as np
from xdsl.ir import Operation

from ...dialects import math, ttng
from .. import elements as el
from .. import ieee
from ..bits import leading_zeros, ones, trailing_zeros
from ..elements import F64, Array, dtype_of, widened
from ..semantics import Flow, Run, computes
from .arith import (
    Function,
    flushing,
    maximum,
    maxnum,
    minimum,
    minnum,
    on_floats,
    on_integers,
    rounding_of,
)
from .shapes import unpacking


def special(name: str) -> Function:
    """One of SciPy's functions. SciPy is slow to import, and few kernels need it."""

    def run(*operands: Array) -> Array:
        import scipy.special

        return getattr(scipy.special, name)(*operands).astype(operands[-1].dtype, copy=False)

    return run


def rsqrt(x: Array) -> Array:
    return np.reciprocal(np.sqrt(x))


def round_away(x: Array) -> Array:
    whole = np.trunc(x)
    return np.where(abs(x - whole) >= 0.5, whole + np.copysign(1, x), whole)


def _integer_power(x: Array, y: Array) -> Array:
    return np.where(y >= 0, x ** abs(y), x ** (y & 1) * (abs(x) == 1)).astype(x.dtype)


_ROUNDED: dict[type[Operation], Function] = {
    math.AcosOp: np.arccos,
    math.AcoshOp: np.arccosh,
    math.AsinOp: np.arcsin,
    math.AsinhOp: np.arcsinh,
    math.AtanOp: np.arctan,
    math.Atan2Op: np.arctan2,
    math.AtanhOp: np.arctanh,
    math.CbrtOp: np.cbrt,
    math.CosOp: np.cos,
    math.CoshOp: np.cosh,
    math.ErfOp: flushing(special("erf")),
    math.ErfcOp: special("erfc"),
    math.ExpOp: np.exp,
    math.Exp2Op: flushing(np.exp2),
    math.ExpM1Op: np.expm1,
    math.LogOp: np.log,
    math.Log10Op: np.log10,
    math.Log1pOp: np.log1p,
    math.Log2Op: np.log2,
    math.PowFOp: np.power,
    math.RsqrtOp: flushing(rsqrt),
    math.SinOp: flushing(np.sin),
    math.SinhOp: np.sinh,
    math.SqrtOp: flushing(np.sqrt),
    math.TanOp: np.tan,
    math.TanhOp: np.tanh,
}
_EXACT: dict[type[Operation], Function] = {
    math.AbsFOp: np.abs,
    math.CeilOp: flushing(np.ceil),
    math.ClampFOp: lambda x, low, high: minimum(maximum(x, low), high),
    math.CopySignOp: np.copysign,
    math.FloorOp: flushing(np.floor),
    math.RoundOp: round_away,
    math.RoundEvenOp: np.rint,
    math.TruncOp: np.trunc,
}
_ON_INTEGERS: dict[type[Operation], Function] = {
    math.AbsIOp: np.abs,
    math.CountLeadingZerosOp: leading_zeros,
    math.CountTrailingZerosOp: trailing_zeros,
    math.CtPopOp: ones,
    math.IPowIOp: _integer_power,
}
_CLASSES: dict[type[Operation], Function] = {
    math.IsFiniteOp: np.isfinite,
    math.IsInfOp: np.isinf,
    math.IsNaNOp: np.isnan,
    math.IsNormalOp: lambda x: np.isfinite(x) & (el.flushed(x) != 0),
}

computes(tuple(_ROUNDED), Flow.ROUNDS)(lambda op: on_floats(op, _ROUNDED[type(op)]))
computes(tuple(_EXACT))(lambda op: on_floats(op, _EXACT[type(op)]))
computes(tuple(_ON_INTEGERS))(lambda op: on_integers(op, _ON_INTEGERS[type(op)]))
computes(tuple(_CLASSES))(lambda op: _CLASSES[type(op)])


@computes(math.FmaOp, Flow.ADDS)
def _(op: math.FmaOp) -> Run:
    mode = rounding_of(op)
    return lambda a, b, c: ieee.fma(a, b, c, mode)


@computes(math.FPowIOp, Flow.ROUNDS)
def _(op: math.FPowIOp) -> Run:
    return lambda x, n: el.rounded(widened(x).astype(F64) ** n, x.dtype)


@computes(math.SincosOp, Flow.ROUNDS)
def _(op: math.SincosOp) -> Run:
    sin, cos = on_floats(op, np.sin), on_floats(op, np.cos)
    return lambda x: (sin(x), cos(x))


@computes(ttng.PackedArithOp, Flow.ROUNDS)
def _(op: ttng.PackedArithOp) -> Run:
    kinds, dtype = ttng.PackedArithOpKind, dtype_of(op.result.type)
    function: Any = {
        kinds.ADD: np.add,
        kinds.SUB: np.subtract,
        kinds.MUL: np.multiply,
        kinds.FMA: el.fma,
        kinds.MIN: minnum,
        kinds.MAX: maxnum,
    }[kinds.of(op.op_kind)]
    read = [unpacking(operand.type, op.result.type) for operand in op.operands]

    def run(*operands: Array) -> Array:
        wide = (widened(get(x)).astype(F64) for get, x in zip(read, operands, strict=True))
        return el.rounded(function(*wide), dtype, saturates=dtype.itemsize == 1)

    return run
