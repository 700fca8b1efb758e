"""The parts of an opcode such as `cvt.rn.relu.f16x2.f32`: a name, modifiers and types."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

import ml_dtypes
import numpy as np

from .. import elements as el
from ..elements import Array, DType, Rounding, unsigned


class Type(NamedTuple):
    """How an instruction reads the bits of a register."""

    name: str
    dtype: DType
    width: int
    """The bits of one element."""
    elements: int = 1

    @property
    def bits(self) -> int:
        return self.width * self.elements

    @property
    def is_float(self) -> bool:
        return el.is_float(self.dtype)

    def split(self, register: Array) -> list[Array]:
        """The elements, the lowest first."""
        if self.elements == 1:
            return [resized(register, self.dtype)]
        whole, mask = resized(register, U64.dtype), (1 << self.width) - 1
        return [resized(whole >> self.width * i & mask, self.dtype) for i in range(self.elements)]

    def joined(self, elements: Sequence[Array]) -> Array:
        """The inverse of `split`."""
        if self.elements == 1:
            return elements[0].astype(self.dtype, copy=False)
        whole = np.zeros(1, U64.dtype)
        for index, x in enumerate(elements):
            whole = whole | unsigned(x).astype(U64.dtype) << self.width * index
        return whole


def resized(register: Array, dtype: DType) -> Array:
    """The low bits of a register. A signed integer has filled the high ones with its sign."""
    if register.dtype == dtype:
        return register
    if dtype == el.BOOL:
        return unsigned(register) & 1 != 0
    bits = register if register.dtype.kind == "i" else unsigned(register)
    return bits.astype(f"u{dtype.itemsize}", copy=False).view(dtype)


def vector(width: int, elements: int) -> Type:
    return Type(f"b{width * elements}", np.dtype(f"u{width // 8}"), width, elements)


_FLOATS = {"f16": el.F16, "bf16": el.BF16, "f32": el.F32, "f64": el.F64, "tf32": el.F32}
_SIX = {name: np.dtype(getattr(ml_dtypes, f"float6_{name}fn")) for name in ("e2m3", "e3m2")}
_SMALL = {"e4m3": el.E4M3, "e5m2": el.E5M2, "ue8m0": el.E8M0, **_SIX}
_SINGLE = [
    *(
        Type(f"{letter}{8 * size}", np.dtype(f"{kind}{size}"), 8 * size)
        for letter, kind in ("bu", "uu", "si")
        for size in (1, 2, 4, 8)
    ),
    *(Type(name, dtype, 8 * dtype.itemsize) for name, dtype in _FLOATS.items()),
]
_PAIRED = [
    *(each for each in _SINGLE if each.name in ("f16", "bf16", "f32", "s16", "u16")),
    *(Type(name, dtype, 8) for name, dtype in _SMALL.items()),
    Type("e2m1", el.E2M1, 4),
]
TYPES = {
    **{each.name: each for each in (*_SINGLE, Type("pred", el.BOOL, 1))},
    **{f"{each.name}x2": each._replace(elements=2) for each in _PAIRED},
}
PRED, U32, U64, F32 = (TYPES[name] for name in ("pred", "u32", "u64", "f32"))


class Unknown(Exception):
    """This form of an instruction has no meaning here."""


class Opcode:
    """A modifier must be taken to be understood. One that is left makes the opcode unknown."""

    def __init__(self, text: str) -> None:
        self.name, *words = text.split(".")
        self.types = [TYPES[word] for word in words if word in TYPES]
        self.modifiers = [word for word in words if word not in TYPES]

    @property
    def type(self) -> Type:
        if len(self.types) != 1:
            raise Unknown
        return self.types[0]

    @property
    def two_types(self) -> tuple[Type, Type]:
        if len(self.types) != 2:
            raise Unknown
        return self.types[0], self.types[1]

    def take(self, *choices: str) -> str:
        """The one of `choices` that it has, or ""."""
        found = next((word for word in self.modifiers if word in choices), "")
        if found:
            self.modifiers.remove(found)
        return found

    def need(self, *choices: str) -> str:
        if not (found := self.take(*choices)):
            raise Unknown
        return found

    def rounding(self, suffix: str = "") -> Rounding | None:
        found = self.take(*(mode + suffix for mode in ("rn", "rz", "rm", "rp")))
        return cast(Rounding, found[:2]) if found else None


class Computation(NamedTuple):
    """An instruction whose first operand is a function of the others."""

    result: Type
    sources: Sequence[Type]
    function: Callable[..., Array]
    """From one element of each source, to one of the result."""
    rounds: bool = False


Builder = Callable[[Opcode, int], Computation]
"""It is told how many sources the instruction has."""
