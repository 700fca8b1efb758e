"""`cvt`, between any two types."""

import numpy as np

from .. import elements as el
from .. import ieee
from ..elements import E8M0, F32, F64, I32, Array, Rounding, widened
from ..ops.arith import Function
from ..ops.libdevice import saturated
from .floats import canonical, rectified
from .integers import clamped
from .opcodes import Computation, Opcode, Type, Unknown


def convert(opcode: Opcode, count: int) -> Computation:
    target, source = opcode.two_types
    if 1 in (target.width, source.width):
        raise Unknown
    if not source.is_float:
        function = _from_integer(opcode, target)
    elif target.is_float:
        function = _between_floats(opcode, target, source)
    else:
        function = _to_integer(opcode, target)
    if target.elements == source.elements:
        return Computation(target, [source], function)
    if source.elements > 1:
        raise Unknown
    whole = Type(target.name, np.dtype("u8"), 64)
    return Computation(
        whole, [source] * 2, lambda high, low: target.joined([function(low), function(high)])
    )


def _from_integer(opcode: Opcode, target: Type) -> Function:
    saturates = opcode.take("sat")
    if not target.is_float:
        return lambda x: (clamped(x, target) if saturates else x).astype(target.dtype)
    opcode.take("ftz")
    if (mode := opcode.rounding()) is None:
        raise Unknown
    finish = saturated if saturates else np.asarray
    return lambda x: finish(el.from_integer(x, target.dtype, mode))


def _flush(opcode: Opcode) -> Function:
    flushes = opcode.take("ftz")
    return lambda x: el.flushed(x) if flushes and x.dtype == F32 else x


def _to_integer(opcode: Opcode, target: Type) -> Function:
    flush, is_signed = _flush(opcode), target.name[0] == "s"
    opcode.take("sat")
    if (mode := opcode.rounding("i")) is None:
        raise Unknown
    dtype = np.dtype(f"i{target.width // 8}")

    def run(x: Array) -> Array:
        whole = ieee.WHOLE[mode](widened(flush(x)))
        return el.saturated_integer(whole, dtype, is_signed=is_signed).view(target.dtype)

    return run


def _between_floats(opcode: Opcode, target: Type, source: Type) -> Function:
    narrows = "ftz" in opcode.modifiers and (source.dtype, target.dtype) == (F64, F32)
    flush, limit, is_finite = _flush(opcode), opcode.take("sat", "relu"), opcode.take("satfinite")
    whole = opcode.rounding("i") if target == source else None
    mode = "rna" if target.name == "tf32" and opcode.take("rna") else opcode.rounding() or "rn"
    if target.dtype == E8M0 and mode not in ("rz", "rp"):
        raise Unknown

    def run(x: Array) -> Array:
        x = widened(flush(x))
        x = x if whole is None else ieee.WHOLE[whole](x)
        x = saturated(x) if limit == "sat" else rectified(x) if limit else x
        if target.name == "tf32" or mode == "rna":
            return _to_tf32(x, mode, is_finite=bool(is_finite))
        if target.dtype == E8M0:
            return _to_exponent(x, mode, is_finite=bool(is_finite))
        if target.name in ("e2m1", "e2m3", "e3m2"):  # which have no NaN
            return el.rounded(np.where(np.isnan(x), np.inf, x), target.dtype, mode, saturates=True)
        x = ieee.flushing(ieee.copy)(x, mode) if narrows else x
        return canonical(flush(el.rounded(x, target.dtype, mode, saturates=bool(is_finite))))

    return run


def _to_tf32(x: Array, mode: str, *, is_finite: bool) -> Array:
    bits = x.view(I32)
    carry = {"rna": 0x1000, "rn": 0xFFF + (bits >> 13 & 1)}.get(mode, 0)
    found = el.tf32(np.where(np.isnan(x), 0x7FFFFFFF, bits + carry))
    largest = el.tf32(np.full(1, el.limits(F32).max))
    return np.clip(found, -largest, largest) if is_finite else found


def _to_exponent(x: Array, mode: Rounding, *, is_finite: bool) -> Array:
    """The sign is dropped, and what is below the least power of two becomes that."""
    fraction, exponent = np.frexp(np.clip(abs(x).astype(F64), 2.0**-127, 2.0**128))
    biased = np.minimum(exponent + 126 + ((fraction > 0.5) & (mode == "rp")), 255 - is_finite)
    return np.where(np.isnan(x), 255, biased).astype(np.uint8).view(E8M0)
