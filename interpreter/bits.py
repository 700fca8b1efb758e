"""Operations on the bits of integers, which PTX and libdevice share."""

import numpy as np

from .elements import I32, Array, unsigned

_REVERSED = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)


def ones(x: Array) -> Array:
    return np.bitwise_count(unsigned(x)).astype(x.dtype)


def leading_zeros(x: Array) -> Array:
    bits = unsigned(x)
    for shift in (1, 2, 4, 8, 16, 32):
        bits = bits | bits >> shift
    return np.bitwise_count(~bits).astype(x.dtype)


def trailing_zeros(x: Array) -> Array:
    return ones(~x & x - 1)


def reversed_bits(x: Array) -> Array:
    return _REVERSED[np.ascontiguousarray(x).byteswap().view(np.uint8)].view(x.dtype)


def joined(high: Array, low: Array) -> Array:
    """Two halves of 32 bits, as one unsigned integer."""
    return unsigned(high).astype("u8") << 32 | unsigned(low)


def permuted(low: Array, high: Array, selector: Array) -> Array:
    """Each nibble of `selector` picks one of eight bytes, or with its top bit that byte's sign."""
    source, result = joined(high, low), np.zeros(1, "u8")
    for place in range(4):
        nibble = unsigned(selector) >> 4 * place
        byte = source >> 8 * (nibble & 7) & 0xFF
        result = result | np.where(nibble & 8, (byte >> 7) * 0xFF, byte) << 8 * place
    return result.astype(I32)
