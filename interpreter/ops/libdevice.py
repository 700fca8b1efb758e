"""The functions of NVIDIA's libdevice, which `tt.extern_elementwise` calls by name.

Where libdevice approximates, these give about the nearest number. Triton links it with subnormal
`f32`s flushed to zero, and only a few functions take care to keep them.
"""

import re
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from ...dialects import tt
from .. import bits, ieee
from .. import elements as el
from ..elements import F32, F64, I32, I64, Array, DType, Rounding, dtype_of, unsigned
from ..faults import NoMeaning
from ..noise import shaken
from ..semantics import Run, executes
from ..state import Agent
from ..values import Tile, data_of, parts, tainted, undefined_only, worst
from .arith import Function, fast_quotient, flushing, high_half, maxnum, minnum
from .math import round_away, rsqrt, special


def _in_f64(function: Function) -> Function:
    """For a function of several steps, each of which would round."""
    return lambda *operands: function(*(x.astype(F64) for x in operands))


def _norm(*operands: Array, is_inverse: bool = False) -> Array:
    """Large operands are scaled, so that no step overflows."""
    scale = np.where(reduce(np.fmax, map(np.abs, operands)) > 2.0**100, 0.25, 1)
    scaled = reduce(np.hypot, (x * scale for x in operands))
    return scale / scaled if is_inverse else scaled / scale


def _next_after(x: Array, y: Array) -> Array:
    """In `f32`, the number after zero is the least normal one."""
    leaves_zero = (x.dtype == F32) & (x == 0) & (abs(y) > 0)
    return np.where(leaves_zero, np.copysign(2.0**-126, y), np.nextafter(x, y))


def _sinpi(x: Array) -> Array:
    part = _remainder(x, np.full(1, 2.0))
    sine = np.sin(np.pi * np.where(abs(part) > 0.5, np.copysign(1, part) - part, part))
    return np.where(sine == 0, np.copysign(0, x), sine)


def _cospi(x: Array) -> Array:
    return np.sin(np.pi * (0.5 - abs(_remainder(x, np.full(1, 2.0)))))


def _remainder(x: Array, y: Array) -> Array:
    """Of the quotient rounded to nearest even."""
    size = abs(y)
    rest = np.fmod(abs(x), 2 * size)
    is_odd = rest >= size
    rest = np.where(is_odd, rest - size, rest)
    is_past = (rest > size - rest) | ((rest == size - rest) & is_odd)
    return np.where(is_past, rest - size, rest) * np.copysign(1, x)


def _integer_power(x: Array, n: Array) -> Array:
    """By squaring, whose errors add up. A negative power is the reciprocal of the positive one."""
    multiply, power, rest = flushing(np.multiply), np.ones_like(x), abs(n.astype(I64))
    while rest.any():
        power, x, rest = np.where(rest & 1, multiply(power, x), power), multiply(x, x), rest >> 1
    return np.where(n < 0, 1 / power, power)


def _logb(x: Array) -> Array:
    return np.where(np.isfinite(x) & (x != 0), np.frexp(x)[1] - 1, np.log2(abs(x)))


def _ilogb(x: Array) -> Array:
    return np.where(np.isnan(x), -(2**31), el.to_integer(_logb(x), I32, is_signed=True))


def _bessel(name: str, order: int | None = None) -> Function:
    """SciPy's `jv` and `yv` keep their digits for a large argument, its `y0` for a small one."""

    def run(*operands: Array) -> Array:
        n, x = operands if order is None else (np.array(order), *operands)
        vanishes = np.isinf(x) if name == "jv" else x == np.inf
        found = np.where(n < 0, np.nan, np.where(vanishes, 0, special(name)(n, x.astype(F64))))
        if order is None:
            return found
        return np.where(abs(x) < 1, special(f"{name[0]}{order}")(x.astype(F64)), found)

    return run


def _modified_bessel(name: str, at_infinity: Function) -> Function:
    return lambda x: np.where(np.isinf(x), at_infinity(x), special(name)(x))


def saturated(x: Array) -> Array:
    """Clamped to [0, 1], where a NaN gives 0."""
    return np.where(x > 0, np.minimum(x, x.dtype.type(1)), x.dtype.type(0))


def _low_24(x: Array) -> Array:
    return x << 8 >> 8


def _on_unsigned(function: Function) -> Function:
    return lambda *operands: function(*map(unsigned, operands))


# These two tables hold a function under its name for `f64`. With an `f` added, it takes `f32`.
_ROUNDED: dict[str, Function] = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "cbrt")},
    **{name: getattr(np, name) for name in ("exp", "expm1", "log", "log2", "log10", "log1p")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sin", "cos", "tan", "tan2")},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ("sinh", "cosh", "tanh")},
    **{name: special(name) for name in ("erf", "erfc", "erfcx", "erfinv", "erfcinv")},
    **dict.fromkeys(("hypot", "norm3d", "norm4d"), _norm),
    **dict.fromkeys(("rhypot", "rnorm3d", "rnorm4d"), partial(_norm, is_inverse=True)),
    **{f"{kind}{n}": _bessel(f"{kind}v", n) for kind in "jy" for n in (0, 1)},
    "jn": _bessel("jv"),
    "yn": _bessel("yv"),
    "cyl_bessel_i0": _modified_bessel("i0", np.abs),
    "cyl_bessel_i1": _modified_bessel("i1", np.positive),
    "normcdf": special("ndtr"),
    "normcdfinv": special("ndtri"),
    "lgamma": lambda x: np.where(np.isinf(x), np.inf, special("gammaln")(x)),
    "tgamma": special("gamma"),
    "exp2": np.exp2,
    "exp10": _in_f64(lambda x: 10**x),
    "pow": np.power,
    "powi": _integer_power,
    "sqrt": np.sqrt,
    "rsqrt": rsqrt,
    "rcbrt": _in_f64(lambda x: 1 / np.cbrt(x)),
    "sinpi": _in_f64(_sinpi),
    "cospi": _in_f64(_cospi),
    "fdim": lambda x, y: np.where(x <= y, 0, x - y),
}
_EXACT: dict[str, Function] = {
    "fabs": np.abs,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "rint": np.rint,
    "nearbyint": np.rint,
    "round": round_away,
    "llrint": lambda x: el.to_integer(np.rint(x), I64, is_signed=True),
    "llround": lambda x: el.to_integer(round_away(x), I64, is_signed=True),
    "fmax": maxnum,
    "fmin": minnum,
    "saturate": saturated,
    "copysign": np.copysign,
    "nextafter": _next_after,
    "ldexp": np.ldexp,
    "scalbn": np.ldexp,
    "fmod": np.fmod,
    "remainder": _remainder,
    "logb": _logb,
    "ilogb": _ilogb,
}
_FAST: dict[str, Function] = {
    **{name: _ROUNDED[name] for name in ("sin", "cos", "tan", "tanh", "exp", "exp10")},
    **{name: _ROUNDED[name] for name in ("log", "log2", "log10")},
    "pow": _in_f64(lambda x, y: np.exp2(y * np.log2(x))),
    "fdivide": fast_quotient,
}
_CLASSES: dict[str, Function] = {
    "isnan": np.isnan,
    "isinf": np.isinf,
    "signbit": np.signbit,
    "isfinite": np.isfinite,
    "finite": np.isfinite,
}
_SIGNED_OR_NOT: dict[str, Function] = {
    "min": np.minimum,
    "max": np.maximum,
    "mulhi": lambda x, y: high_half(x, y, is_signed=x.dtype.kind == "i"),
    "mul64hi": lambda x, y: high_half(x, y, is_signed=x.dtype.kind == "i"),
    "mul24": lambda x, y: _low_24(x) * _low_24(y),
    "sad": lambda x, y, z: np.maximum(x, y) - np.minimum(x, y) + z,
    "hadd": lambda x, y: (x & y) + ((x ^ y) >> 1),
    "rhadd": lambda x, y: (x | y) - ((x ^ y) >> 1),
}
_ON_BITS: dict[str, Function] = {
    "clz": bits.leading_zeros,
    "popc": bits.ones,
    "brev": bits.reversed_bits,
    "ffs": lambda x: (bits.trailing_zeros(x) + 1) * (x != 0),
}
_OTHERS: dict[str, Function] = {
    **{name + width: each for name, each in _ON_BITS.items() for width in ("", "ll")},
    **{name + width: each for name, each in _CLASSES.items() for width in "fd"},
    **_SIGNED_OR_NOT,
    **{f"u{name}": _on_unsigned(each) for name, each in _SIGNED_OR_NOT.items()},
    "abs": np.abs,
    "llabs": np.abs,
    "byte_perm": lambda x, y, selector: bits.permuted(x, y, selector & 0x7777),
    "hiloint2double": lambda high, low: bits.joined(high, low).view(F64),
    "double2loint": lambda x: x.view(I64),
    "double2hiint": lambda x: x.view(I64) >> 32,
}
_DIRECTED: dict[str, ieee.Operator] = {
    "add": ieee.add,
    "sub": ieee.subtract,
    "mul": ieee.multiply,
    "div": ieee.divide,
    "rcp": ieee.reciprocal,
    "sqrt": ieee.sqrt,
    "fma": ieee.fma,
}
_MODES: dict[str, Rounding] = {"rn": "rn", "rz": "rz", "rd": "rm", "ru": "rp"}
_TYPE = "(float|double|u?int|u?ll|longlong)"


def _rcp64h(x: Array) -> Array:
    """Reads the high half of `x`, and gives that of its reciprocal."""

    def high(x: Array) -> Array:
        return (el.flushed(x).view(I64) >> 32 << 32).view(F64)

    return np.where(np.isnan(x), x, high(1 / high(x)))


def _conversion(source: str, target: str, mode: Rounding, dtype: DType) -> Function:
    if source not in ("float", "double"):
        read: Function = unsigned if source[0] == "u" else el.signed
        return lambda x: el.from_integer(read(x), dtype, mode)
    if el.is_float(dtype):
        return lambda x: ieee.flushing(ieee.copy)(x, mode)
    return flushing(lambda x: el.to_integer(ieee.WHOLE[mode](x), dtype, is_signed=target[0] != "u"))


class Known(NamedTuple):
    function: Function
    rounds: bool


def _as_linked(name: str, function: Function, dtype: DType) -> Function:
    if name in ("exp", "exp10", "log", "log2", "log10", "copysign", "pow"):
        return function
    if name in ("fmod", "remainder", "tgamma", "nextafter", "ldexp", "scalbn"):
        return lambda *given: function(*(el.flushed(x) if x.dtype == F32 else x for x in given))
    return flushing(lambda *operands: function(*operands).astype(dtype, copy=False))


def _known(name: str, dtype: DType) -> Known | None:
    for table, prefix in ((_ROUNDED, ""), (_EXACT, ""), (_FAST, "fast_")):
        for stem in (name, name.removesuffix("f")):
            if stem.startswith(prefix) and (found := table.get(stem.removeprefix(prefix))):
                return Known(_as_linked(stem, found, dtype), table is not _EXACT)
    name = f"{name}_rn" if name in ("fma", "fmaf") else name
    if name in _OTHERS:
        return Known(_OTHERS[name], False)
    if name in ("rcp64h", "frsqrt_rn"):
        return Known(_rcp64h if name == "rcp64h" else flushing(_in_f64(rsqrt)), True)
    if re.fullmatch(f"{_TYPE}_as_{_TYPE}", name):
        return Known(lambda x: x.view(dtype), False)
    if match := re.fullmatch(f"{_TYPE}2{_TYPE}_(r[nzdu])", name):
        return Known(_conversion(match[1], match[2], _MODES[match[3]], dtype), False)
    if match := re.fullmatch(r"(?:[fd](add|sub|mul|div|rcp|sqrt)|(fma)f?)_(r[nzdu])", name):
        operator, mode = _DIRECTED[match[1] or match[2]], _MODES[match[3]]
        operator = ieee.flushing(operator) if dtype == F32 else operator
        return Known(lambda *operands: operator(*operands, mode), True)
    return None


def known(op: tt.ExternElementwiseOp) -> Known:
    symbol = op.symbol.data
    found = _known(symbol[5:], dtype_of(op.result.type)) if symbol.startswith("__nv_") else None
    if found is None:
        raise NoMeaning(f"the external function {symbol!r} is not known")
    return found


@executes(tt.ExternElementwiseOp)
def _(op: tt.ExternElementwiseOp) -> Run:
    (function, rounds), dtype = known(op), dtype_of(op.result.type)
    try:
        # They are read-only, since NumPy would take an operand too many as its output.
        trial = [np.broadcast_to(np.ones(2, dtype_of(src.type)), 2) for src in op.srcs]
        with np.errstate(all="ignore"):
            function(*trial).reshape(2)
    except (TypeError, ValueError):
        raise NoMeaning(f"{op.symbol.data!r} does not take these operands") from None

    def run(agent: Agent, srcs: list[Tile]) -> Tile:
        value = function(*map(data_of, srcs)).astype(dtype, copy=False)
        if rounds and agent.run.noise is not None:
            value = shaken(value, agent.run.noise)
        return tainted(value, undefined_only(worst(parts(tile)[1] for tile in srcs)))

    return run
