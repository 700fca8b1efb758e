"""Floating-point literals, bit for bit, and spelled as MLIR spells them."""

import math
import struct

from xdsl.dialects.builtin import AnyFloat, ReducedPrecisionFloatType

_MANTISSA_BITS = {"f16": 10, "bf16": 7, "f32": 23, "f64": 52}
_DOUBLE_NAN = 0x7FF << 52


def _mantissa_bits(type: AnyFloat) -> int:
    if isinstance(type, ReducedPrecisionFloatType):
        return type.SEMANTICS.mantissa_bits
    return _MANTISSA_BITS[type.name]


def _decode(bits: int, type: AnyFloat) -> float:
    return type.unpack(bits.to_bytes(type.compile_time_size, "little"), 1)[0]


def from_bits(bits: int, type: AnyFloat) -> float:
    """A NaN keeps its sign and payload, which xDSL's conversions lose."""
    value = _decode(bits, type)
    if not math.isnan(value):
        return value
    width = _mantissa_bits(type)
    payload = (bits & ((1 << width) - 1)) << (52 - width) or 1
    double = bits >> (type.bitwidth - 1) << 63 | _DOUBLE_NAN | payload
    return struct.unpack("<d", double.to_bytes(8, "little"))[0]


def to_bits(value: float, type: AnyFloat) -> int:
    if math.isnan(value):
        double = int.from_bytes(struct.pack("<d", value), "little")
        width, sign = _mantissa_bits(type), type.bitwidth - 1
        exponent = (1 << sign) - (1 << width)
        bits = double >> 63 << sign | exponent | (double & ((1 << 52) - 1)) >> (52 - width)
        if math.isnan(_decode(bits, type)):
            return bits
    return int.from_bytes(type.pack((type.round(value),)), "little")


def spell(value: float, type: AnyFloat) -> str:
    """Six digits if they give the same bits back, else as many as `type` needs, else in hex."""
    bits = to_bits(value, type)
    if math.isfinite(value):
        sign = "-" if math.copysign(1, value) < 0 else ""
        digits, exponent = _decimal(abs(value), 6)
        short = f"{sign}{digits[0]}.{digits[1:]:0<6}e{exponent + len(digits) - 1:+03}"
        if to_bits(float(short), type) == bits:
            return short
        precision = 2 + (_mantissa_bits(type) + 1) * 59 // 196
        if "." in (long := _long_form(*_decimal(abs(value), precision), precision)):
            return sign + long
    return f"0x{bits:X}"


def _decimal(magnitude: float, precision: int) -> tuple[str, int]:
    """At most `precision` digits, and the power of ten that scales them.

    LLVM first cuts the exact decimal expansion down by an estimate of its excess digits, and only
    then rounds. That is why 0.7 as f32 is spelled 0.699999988, and why `format` will not do.
    """
    if magnitude == 0:
        return "0", 0
    numerator, denominator = magnitude.as_integer_ratio()
    exponent = 1 - denominator.bit_length()
    exact = numerator * 5**-exponent
    excess = max(exact.bit_length() - (precision * 196 + 58) // 59, 0) * 59 // 196
    kept = exact // 10**excess
    dropped = max(len(str(kept)) - precision, 0)
    rounded = str((kept + 10**dropped // 2) // 10**dropped)
    digits = rounded.rstrip("0")
    return digits, exponent + excess + dropped + len(rounded) - len(digits)


def _long_form(digits: str, exponent: int, precision: int) -> str:
    point = len(digits) + exponent
    if exponent > 3 or point > precision or point < -2:
        return f"{digits[0]}.{digits[1:] or 0}E{point - 1:+}"
    if exponent >= 0:
        return digits + "0" * exponent
    return f"{digits[:point]}.{digits[point:]}" if point > 0 else f"0.{'0' * -point}{digits}"
