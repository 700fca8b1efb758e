"""Inputs that are made up from the IR, for a kernel that comes with no launch.

Each pointer leads into a space of its own that has no bounds, and whose content is a seeded
function of the address. So no size or stride is out of range, and only touched pages exist.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from math import prod
from typing import Any, Literal

import numpy as np
from xdsl.ir import BlockArgument, SSAValue

from ..dialects import tt, ttg
from ..ir.types import bit_width, shape_of
from . import elements as el
from .arguments import Binding, divisor_of, element_dtype, names_of, number_value, sizes_after
from .elements import I8, I64, Array, DType, dtype_of
from .faults import NoMeaning, Program
from .grids import Grids
from .launch import Kernel
from .memory import PAGE, Argument, Content, Memory, lazy_argument
from .ops.descriptors import descriptor
from .roles import Role, Roles
from .slices import is_address

Signs = Literal["both", "positive", "negative"]
_LARGE = 32.0
_ELSEWHERE = 255
"""The number of the space that addresses in memory lead into."""
_LOWEST_ADDRESS = 1 << 20


@dataclass(frozen=True)
class Tensor:
    """What a pointer or a descriptor leads to."""

    role: Role = Role.DATA
    unit: int = 1
    """Lengths in it grow by about this much from one to the next."""
    shape: tuple[int, ...] = ()
    strides: tuple[int, ...] = ()
    is_bounded: bool = False
    """Whether it ends where its shape does."""
    values: tuple[int, ...] = ()
    range: tuple[int, int] | None = None
    """The least and the greatest of its integers, if they were recorded."""
    within: tuple[int, int] | None = None
    """If it has no memory of its own: which of the case's tensors has, and how many bytes on."""
    is_loaded: bool = True
    """If not, it is never filled with zeros, on which a missing store would not show."""
    sentinels: tuple[int, ...] = ()
    """Integers that the kernel looks for in it, such as an index that stands for padding."""
    alignment: int = 1
    """What its lengths or indices are multiples of."""


@dataclass(frozen=True)
class Case:
    """A launch, as plain data. Only `programs` run."""

    grid: Program
    programs: tuple[int, ...]
    arguments: tuple[int | float | Tensor, ...]
    seed: int = 0
    threshold: float = 0
    """Some floats are to lie beyond it."""

    @property
    def signs(self) -> Signs:
        return ("both", "both", "positive", "both", "negative")[self.seed % 5]

    @property
    def scale(self) -> float:
        """Of the floats. Thresholds, epsilons and tests for zero need other data than the usual."""
        if self.seed % 12 == 9 and self.threshold > _LARGE / 2:
            return 2 * self.threshold
        return {3: _LARGE, 8: 1 / 64, 10: 0.0}.get(self.seed % 12, 1.0)

    @property
    def are_indices_small(self) -> bool:
        """Indices and flags in memory are 0 and 1. Otherwise no two indices are equal."""
        return self.seed % 3 == 2

    def bind(self, kernel: Kernel) -> Binding:
        """With memory that no run has touched."""
        values, names = kernel.slices.arguments, names_of(kernel.op)
        rest = lazy_argument("memory", _ELSEWHERE, I8, self._content(_ELSEWHERE, Tensor(), el.F16))
        if any(isinstance(each, Tensor) and each.is_bounded for each in self.arguments):
            rest.start = _LOWEST_ADDRESS  # a recorded launch may hold those of another process
        memory = Memory([], rest)
        owners: dict[SSAValue, Argument] = {}
        tiles: list[Array] = []
        triples = list(zip(values, names, self.arguments, strict=True))
        tensors = [(value, given) for value, _, given in triples if isinstance(given, Tensor)]
        homes = [
            lazy_argument("", number, I8, self._content(number, given, _held(value)))
            for number, (value, given) in enumerate(tensors)
        ]
        for value, name, given in triples:
            if not isinstance(given, Tensor):
                is_null = isinstance(value.type, tt.PointerType)
                tiles.append(
                    np.zeros(1, I64) if is_null else number_value(kernel.op, value, name, given)
                )
                continue
            dtype, shape = _held(value), shape_of(value.type)
            home, shift = given.within or (len(owners), 0)
            argument = replace(homes[home], name=name, dtype=dtype, base=homes[home].base + shift)
            if given.is_bounded:
                last = sum(
                    (n - 1) * step for n, step in zip(given.shape, given.strides, strict=True)
                )
                count = last + 1 if all(given.shape) else 0
                argument.start, argument.stop = (
                    argument.base,
                    argument.base + count * dtype.itemsize,
                )
            owners[value] = memory.add(argument)
            pointers = np.array([argument.pointer], I64)
            if isinstance(value.type, tt.TensorDescriptor):
                strides = [stride * dtype.itemsize for stride in given.strides]
                tiles.append(descriptor(pointers, given.shape, strides, False))
                continue
            # A function in a test may take tensors: of consecutive pointers, or of what is there.
            pointers = pointers + np.arange(prod(shape)) * dtype.itemsize
            if not is_address(value):
                indices = argument.space.locate(pointers, argument.tag, dtype.itemsize)
                pointers = argument.space.data.view(dtype)[indices]
            tiles.append(pointers.reshape(1, *shape))
        kernel.mark_written(memory, owners)
        return Binding(kernel.op, memory, owners, tiles)

    def _content(self, number: int, tensor: Tensor, dtype: DType) -> Content:
        def content(starts: Array) -> Array:
            index = (starts // dtype.itemsize)[:, None] + np.arange(PAGE // dtype.itemsize)
            noise = _hashed(index, self.seed * 1000 + number)
            if el.is_float(dtype):
                # Atomics mostly add to zeros, but then a plain store would do as well.
                is_cleared = tensor.role is Role.LOCK and self.seed % 3 != 2
                scale = 0 if is_cleared else self.scale if tensor.is_loaded else 1
                found = el.rounded(_floats(noise, self.signs, dtype) * scale, dtype, saturates=True)
            else:
                found = el.truncated(self._integers(number, tensor, index, noise, dtype), dtype)
            return np.ascontiguousarray(found).view(np.uint8)

        return content

    def _integers(
        self, number: int, tensor: Tensor, index: Array, noise: Array, dtype: DType
    ) -> Array:
        found = self._by_role(number, tensor, index, noise, dtype)
        is_length = tensor.role is Role.LENGTH
        found = found + -found % tensor.alignment if is_length else found * tensor.alignment
        if not tensor.sentinels:
            return found
        near = np.array(tensor.sentinels, I64)[:, None] + np.array([0, 0, -1, 1])
        return np.where(noise >> 4 & 1, near.take((noise >> 5) % near.size), found)

    def _by_role(
        self, number: int, tensor: Tensor, index: Array, noise: Array, dtype: DType
    ) -> Array:
        if tensor.values:
            return np.array(tensor.values, I64).take(index % len(tensor.values))
        low, high = tensor.range or (0, 0)
        if tensor.range and (tensor.role is not Role.ADDRESS or high < 1 << 32):
            return low + noise % min(high - low + 1, 1 << 31)
        match tensor.role:
            case Role.LOCK:
                return np.full(index.shape, self.are_indices_small and self.signs != "both", I64)
            case Role.ADDRESS:
                # No two tables lead to the same place, as no two arguments do.
                return lazy_argument("", _ELSEWHERE, I8).base + (
                    number % 16 * 64 + index % 64 << 28
                )
            case Role.SCALE:
                return 125 + noise % 5
            case Role.LENGTH:
                # They serve as lengths, and as the starts of sequences that follow each other.
                return index % 8 * tensor.unit + noise % max(tensor.unit // 2, 1) + (index % 8 > 0)
            case Role.INDEX if self.are_indices_small:
                return noise & 1
            case Role.INDEX:
                return (index & -64 | index * 37 + self.seed & 63) % (
                    1 << min(8 * dtype.itemsize - 1, 20)
                )
            case _ if dtype.itemsize == 1 and self.signs == "positive":
                return 116 + noise % 8  # finite as either kind of fp8, and mild as a scale
            case _ if self.seed % 4 == 3:  # every bit counts in packed numbers and in hashes
                return noise << 33 ^ _hashed(noise, 0) << 2 ^ noise & 3
            case _:
                numbers = (noise >> 8) % np.where(noise & 1, 5, 201) - np.where(noise & 1, 2, 100)
                return abs(numbers) if self.signs == "positive" else numbers


def _held(value: SSAValue) -> DType:
    if isinstance(value.type, ttg.MemDescType | ttg.AsyncTokenType):
        raise NoMeaning(f"no value can be made up for a {value.type}")
    return element_dtype(value) if is_address(value) else dtype_of(value.type)


def _hashed(index: Array, seed: int) -> Array:
    """31 well-mixed bits for each index."""
    bits = (index + (seed + 1) * 0x3C6EF372_00000000 % 2**62).view(np.uint64)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        bits *= np.uint64(multiplier)
        bits ^= bits >> 29
    return (bits >> 33).view(I64)


def _floats(noise: Array, signs: Signs, dtype: DType) -> Array:
    # The factor is no power of two, so that every digit is used and few sums are exact.
    numbers = (noise - (1 << 30)).astype(el.F64 if dtype == el.F64 else el.F32) * (0.999 * 2.0**-30)
    return (
        numbers
        if signs == "both"
        else (abs(numbers) + np.float32(1 / 64)) * (-1) ** (signs == "negative")
    )


class Extent(Enum):
    """How a size stands to its tile."""

    RAGGED = "ragged"
    LONG = "long"
    WHOLE = "whole"
    SHORT = "short"
    OVER = "over"
    """By as little as can be."""
    TINY = "tiny"
    ZERO = "zero"
    NEGATIVE = "negative"


class Inputs:
    """Makes up cases. They are long enough for the rings of all `kernels`, and fit the first."""

    def __init__(self, *kernels: Kernel, trips: int = 0) -> None:
        self._kernel, self.roles = kernels[0], Roles(kernels[0].slices)
        ops = [op for kernel in kernels for op in kernel.slices.ops]
        rings = (shape_of(op.src.type)[0] for op in ops if isinstance(op, ttg.MemDescIndexOp))
        self._trips = max(2 * min(max(rings, default=2), 8) + 1, trips)
        self._grids = Grids(self._kernel)

    def numbered(self, number: int, *, has_one_stride: bool = False) -> Case:
        """First one for each extent, and then mixtures. With one stride, rows that overlap meet."""
        extents = list(Extent)
        mixture = [Extent.RAGGED] * 4 + extents[:-2] * 3 + extents[-2:] * (number % 2)
        case = self.case(number, extents[number : number + 1] or mixture)
        values, arguments = self._kernel.slices.arguments, list(case.arguments)
        strides = [v.index for v in values if self.roles.of_number(v) is Role.STRIDE]
        strides = [index for index in strides if isinstance(arguments[index], int)]
        for index in strides if has_one_stride and number % 4 < 3 else ():
            arguments[index] = arguments[strides[0]]
        return replace(case, arguments=tuple(arguments))

    def case(self, seed: int, extents: Sequence[Extent]) -> Case:
        """Each size has one of `extents`."""
        chance, arguments = random.Random(seed), list[Any]()
        values = self._kernel.slices.arguments
        for value in values:
            if value.index < len(arguments):
                continue
            extent = chance.choice(extents)
            if not is_address(value) and not shape_of(value.type):
                arguments.append(self._number(value, extent, chance, len(extents) > 1))
                continue
            unit = max(self._size(self.roles.tile(value), extent, chance) * 3 // 4, 1)
            tensor = Tensor(self.roles.of_memory(value), unit)
            odds = 0.7 if self.roles.tile(value) == 1 else 0.15 * (len(extents) > 1)
            if tensor.role is Role.LENGTH and chance.random() < odds:
                tensor = replace(tensor, range=(0, 1))  # it may number tiles or sequences
            tensor = replace(tensor, is_loaded=self.roles.is_loaded(value))
            if isinstance(value.type, tt.TensorDescriptor):
                tensor = self._described(value, tensor, extent, chance)
            arguments += [tensor, *(tensor.shape + tensor.strides)[: len(sizes_after(value))]]
        grid = self._grids.numbered(seed, self._trips * (Extent.LONG in extents and seed % 2))
        programs = sampled(prod(grid), self._kernel, seed)
        for value in values:
            if isinstance(tensor := arguments[value.index], Tensor):
                arguments[value.index] = self._hinted(value, tensor, arguments, seed)
        return Case(grid, programs, tuple(arguments), seed, self.roles.threshold)

    def _hinted(self, value: SSAValue, tensor: Tensor, arguments: list[Any], seed: int) -> Tensor:
        """Only in some cases: a hint may hold without it, and ragged lengths are needed too."""
        if tensor.role in (Role.INDEX, Role.LENGTH) and seed % 4:
            tensor = replace(tensor, alignment=self.roles.alignment(value))
        if tensor.role in (Role.INDEX, Role.DATA) and seed % 6 == 5:
            found = (
                arguments[each.index] if isinstance(each, BlockArgument) else each
                for each in self.roles.sentinels(value)
            )
            tensor = replace(tensor, sentinels=tuple(n for n in found if isinstance(n, int)))
        return tensor

    def _size(self, tile: int, extent: Extent, chance: random.Random) -> int:
        part = chance.randint(tile // 8 + 1, tile - 1) if tile > 1 else chance.randint(1, 3)
        return {
            Extent.RAGGED: tile + part,
            Extent.LONG: tile * self._trips + part,
            Extent.WHOLE: 2 * tile,
            Extent.SHORT: part,
            Extent.OVER: tile * chance.randint(1, 3) + 1,
            Extent.TINY: chance.randint(1, 7),
            Extent.ZERO: 0,
            Extent.NEGATIVE: -tile - part,
        }[extent]

    def _number(
        self, value: BlockArgument, extent: Extent, chance: random.Random, is_mixed: bool
    ) -> int | float:
        if el.is_float(dtype_of(value.type)):
            return chance.randint(5, 23) / 16 * (-1 if extent is Extent.NEGATIVE else 1)
        divisor, bits = divisor_of(self._kernel.op, value.index), bit_width(value.type)
        match self.roles.of_number(value):
            case _ if bits == 1:
                return chance.randint(0, 1)
            case Role.ADDRESS:
                return lazy_argument("", _ELSEWHERE, I8).base - ((value.index + 1) << 28)
            case Role.LENGTH | Role.SIZE:
                number = self._size(self.roles.tile(value), extent, chance)
                if (marks := self.roles.marks(value)) and is_mixed and chance.random() < 0.4:
                    number = chance.choice(marks) + chance.choice((0, 0, 1, -1))
                is_rounded_up = 0 < number < divisor or extent is Extent.OVER
                number += -number % divisor if is_rounded_up else 0
            case Role.STRIDE:
                # Wider than any row, unlike every other stride, and one that TMA takes.
                number = 16 * (chance.randint(2048, 8192) | 1)
            case role:
                is_wide = role is Role.DATA and extent in (Extent.LONG, Extent.OVER)
                sign = {Extent.ZERO: 0, Extent.NEGATIVE: -1}.get(extent, 1)
                number = sign * chance.randint(1, 1 << 14 if is_wide else 7) * divisor
        return max(min(number, (1 << bits - 1) - 1), -(1 << bits - 1)) // divisor * divisor

    def _described(
        self, value: SSAValue, tensor: Tensor, extent: Extent, chance: random.Random
    ) -> Tensor:
        """It reaches beyond most sizes, so that more than padding is loaded."""
        extent = (
            extent
            if extent in (Extent.RAGGED, Extent.WHOLE) and chance.random() < 0.5
            else Extent.LONG
        )
        shape = [self._size(size, extent, chance) for size in shape_of(value.type)]
        shape[-1] += -shape[-1] % 16
        strides = [prod(n + 16 for n in shape[axis + 1 :]) for axis in range(len(shape))]
        return replace(tensor, shape=tuple(shape), strides=tuple(strides))


def sampled(count: int, kernel: Kernel, seed: int) -> tuple[int, ...]:
    """The first, a middle and the last program. Of a few, or of some that wait for others, all."""
    is_whole = count <= (64 if kernel.communicates else 4)
    if is_whole:
        return tuple(range(count))
    return 0, 1 + (count // 2 + seed * 0x9E37) % (count - 2), count - 1
