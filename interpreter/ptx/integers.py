"""The instructions on integers, bits and predicates."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from .. import bits
from ..elements import I64, Array, unsigned
from ..ops.arith import RELATIONS, Function, high_half, quotient
from .opcodes import TYPES, U32, Builder, Computation, Opcode, Type, Unknown, resized, vector

LOGIC: dict[str, Function] = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor}


def _plain(function: Function, sources: str, result: str = "t") -> Builder:
    """Each letter is a type: `t` that of the opcode, and `u` a `u32`."""

    def build(opcode: Opcode, count: int) -> Computation:
        types = {"t": opcode.type, "u": U32}
        return Computation(types[result], [types[letter] for letter in sources], function)

    return build


def clamped(x: Array, type: Type) -> Array:
    own, limits = np.iinfo(x.dtype), np.iinfo(type.dtype)
    return np.clip(x, max(own.min, limits.min), min(own.max, limits.max))


def _sum(opcode: Opcode, count: int) -> Computation:
    type, function = opcode.type, np.add if opcode.name == "add" else np.subtract
    if type.name == "s32" and opcode.take("sat"):
        return Computation(type, [type] * 2, lambda x, y: clamped(function(x.astype(I64), y), type))
    return Computation(type, [type] * 2, function)


def _product(opcode: Opcode, count: int) -> Computation:
    type, part = opcode.type, opcode.need("lo", "hi", "wide")
    result = TYPES.get(f"{type.name[0]}{2 * type.width}") if part == "wide" else type
    if result is None:
        raise Unknown

    def multiply(x: Array, y: Array, *addend: Array) -> Array:
        if part == "hi":
            return sum(addend, high_half(x, y, is_signed=type.name[0] == "s"))
        return sum(addend, x.astype(result.dtype) * y)

    return Computation(result, [type, type, *[result] * (opcode.name == "mad")], multiply)


def _extremum(opcode: Opcode, count: int) -> Computation:
    type, function = opcode.type, np.minimum if opcode.name == "min" else np.maximum
    floor = 0 if opcode.take("relu") else np.iinfo(type.dtype).min
    return Computation(type, [type] * 2, lambda x, y: np.maximum(function(x, y), floor))


def _shift(function: Function) -> Function:
    return lambda x, amount: function(x, np.minimum(amount, 8 * x.itemsize).astype(x.dtype))


def _funnel(opcode: Opcode, count: int) -> Computation:
    is_left, wraps = opcode.need("l", "r") == "l", opcode.need("wrap", "clamp") == "wrap"

    def shift(low: Array, high: Array, amount: Array) -> Array:
        both, amount = bits.joined(high, low), amount & 31 if wraps else np.minimum(amount, 32)
        return both << amount >> 32 if is_left else both >> amount

    return Computation(U32, [U32] * 3, shift)


def _lop3(a: Array, b: Array, c: Array, table: Array) -> Array:
    rows = (
        (a if row & 4 else ~a)
        & (b if row & 2 else ~b)
        & (c if row & 1 else ~c)
        & -(table >> row & 1)
        for row in range(8)
    )
    return reduce(np.bitwise_or, rows)


def _low_bits(x: Array, count: Array) -> Array:
    """A mask of the type of `x`."""
    return ~_shift(np.left_shift)(np.invert(np.zeros_like(x)), count)


def _extract(x: Array, start: Array, length: Array) -> Array:
    start, length, down = start & 0xFF, length & 0xFF, _shift(np.right_shift)
    field, mask = down(x, start), _low_bits(x, length)
    if x.dtype.kind == "u":
        return field & mask
    sign = -(down(x, start + length - 1) & 1) * (length != 0)
    return field & mask | sign & ~mask


def _insert(field: Array, x: Array, start: Array, length: Array) -> Array:
    up = _shift(np.left_shift)
    mask = up(_low_bits(x, length & 0xFF), start & 0xFF)
    return x & ~mask | up(field, start & 0xFF) & mask


def _find(opcode: Opcode, count: int) -> Computation:
    type, gives_shift = opcode.type, opcode.take("shiftamt")

    def find(x: Array) -> Array:
        zeros = bits.leading_zeros(np.where(x < 0, ~x, x)).astype(I64)
        return np.where(zeros == type.width, -1, zeros if gives_shift else type.width - 1 - zeros)

    return Computation(U32, [type], find)


def _dot(opcode: Opcode, count: int) -> Computation:
    """Of four pairs of bytes."""
    kinds = [np.dtype(f"{type.dtype.kind}1") for type in opcode.two_types]

    def dot(a: Array, b: Array, total: Array) -> Array:
        left, right = (
            [resized(byte, kind).astype(I64) for byte in vector(8, 4).split(x)]
            for x, kind in zip((a, b), kinds, strict=True)
        )
        return sum(map(np.multiply, left, right), total)

    return Computation(U32, [U32] * 3, dot)


def relation(opcode: Opcode) -> Callable[[Array, Array], Array]:
    name = opcode.need(*RELATIONS, "lo", "ls", "hi", "hs")
    if name in RELATIONS:
        return RELATIONS[name]
    compare = RELATIONS[{"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}[name]]
    return lambda x, y: compare(unsigned(x), unsigned(y))


BUILDERS: dict[str, Builder] = {
    **{name: _plain(function, "tt") for name, function in LOGIC.items()},
    **dict.fromkeys(("add", "sub"), _sum),
    **dict.fromkeys(("mul", "mad"), _product),
    **dict.fromkeys(("min", "max"), _extremum),
    "div": _plain(quotient, "tt"),
    "rem": _plain(np.fmod, "tt"),
    "abs": _plain(np.abs, "t"),
    "neg": _plain(np.negative, "t"),
    "sad": _plain(lambda x, y, z: np.maximum(x, y) - np.minimum(x, y) + z, "ttt"),
    "dp4a": _dot,
    "not": _plain(np.invert, "t"),
    "cnot": _plain(lambda x: x == 0, "t"),
    "lop3": _plain(_lop3, "tttt"),
    "shl": _plain(_shift(np.left_shift), "tu"),
    "shr": _plain(_shift(np.right_shift), "tu"),
    "shf": _funnel,
    "prmt": _plain(bits.permuted, "uuu"),
    "bfe": _plain(_extract, "tuu"),
    "bfi": _plain(_insert, "ttuu"),
    "bfind": _find,
    "brev": _plain(bits.reversed_bits, "t"),
    "popc": _plain(bits.ones, "t", "u"),
    "clz": _plain(bits.leading_zeros, "t", "u"),
}
