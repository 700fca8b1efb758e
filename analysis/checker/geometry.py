"""Which units of memory a buffer's type covers, as the bits of an int.

A unit of shared memory is a byte. A unit of tensor memory is half a column: the first or the
second 16 of each warp's 32 lanes, since two buffers of 64 rows can interleave that way.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import Any, cast

from xdsl.dialects.builtin import MemRefType, TensorType, VectorType
from xdsl.ir import Attribute

from ...dialects import encodings, ttg
from ...ir.types import bit_width
from ...layouts import LinearLayout, NoLayout
from ...layouts.gf2 import Span, powers_below

LARGEST = 1 << 24
"""No memory on a chip has more units. Bigger extents are not turned into bits."""


def bits_of(element: Attribute) -> int:
    if isinstance(element, VectorType):
        vector = cast(VectorType[Attribute], element)
        return math.prod(vector.get_shape()) * bits_of(vector.element_type)
    return bit_width(element)


def run_of(units: int) -> int:
    return (1 << units) - 1


def byte_strides(memref: MemRefType[Attribute]) -> list[int] | None:
    try:
        strides = memref.get_strides()
    except NotImplementedError:
        return None
    bits = bits_of(memref.element_type)
    if strides is None or bits % 8 or any(s is None or s < 0 for s in strides):
        return None
    return [cast(int, stride) * bits // 8 for stride in strides]


@lru_cache(maxsize=256)
def memref_units(memref: MemRefType[Attribute]) -> int | None:
    strides, shape = byte_strides(memref), memref.get_shape()
    if strides is None or any(size <= 0 for size in shape):
        return None
    return strided_units(tuple(shape), tuple(strides), bits_of(memref.element_type) // 8)


@lru_cache(maxsize=256)
def strided_units(shape: tuple[int, ...], strides: tuple[int, ...], element: int) -> int | None:
    if sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True)) > LARGEST:
        return None
    units = run_of(element)
    for size, stride in zip(shape, strides, strict=True):
        filled = 1
        while filled < size:
            more = min(filled, size - filled)
            units |= units << more * stride
            filled += more
    return units


def _layout(shape: Sequence[int], encoding: Attribute) -> LinearLayout | None:
    if not isinstance(encoding, encodings.Encoding) or len(shape) < encoding.rank:
        return None
    layout = encodings.to_linear_layout(shape[len(shape) - encoding.rank :], encoding)
    return None if isinstance(layout, NoLayout) else layout


@lru_cache(maxsize=256)
def span_of(frame: ttg.MemDescType) -> int:
    """The units from the start of the allocation that `frame` describes to its end."""
    whole = frame.view(frame.get_alloc_shape())
    return 2 * (whole.columns or 1) if frame.in_tensor_memory else ttg.allocation_size(whole)


@lru_cache(maxsize=1024)
def box_units(
    frame: ttg.MemDescType, origin: tuple[int, ...], shape: tuple[int, ...]
) -> int | None:
    """The units of a box of `frame`'s allocation. `None` if its layout is not linear."""
    whole, span = tuple(frame.get_alloc_shape()), span_of(frame)
    if span > LARGEST or len(shape) != len(whole):
        return None
    if shape == whole and not frame.in_tensor_memory:
        return run_of(span)
    if (layout := _layout(whole, frame.encoding)) is None:
        return None
    leading = len(whole) - len(layout.shape)
    slot = _slot_units(frame, layout, origin[leading:], shape[leading:])
    stride = span // math.prod(whole[:leading])
    units = 0
    for indices in product(*(range(origin[d], origin[d] + shape[d]) for d in range(leading))):
        position = 0
        for index, size in zip(indices, whole, strict=False):
            position = position * size + index
        units |= slot << position * stride
    return units


def _slot_units(
    frame: ttg.MemDescType, layout: LinearLayout, origin: Sequence[int], shape: Sequence[int]
) -> int:
    bits = bits_of(frame.element_type)
    places = [(name, 1 << i) for name, bases in layout.bases.items() for i in range(len(bases))]
    span = Span(_pack(basis, layout.shape) for bases in layout.bases.values() for basis in bases)

    def unit(axis: int, coordinate: int) -> int:
        """Linear over GF(2), like the layout."""
        selection = span.solve(coordinate * math.prod(layout.shape[:axis])) or 0
        total = 0
        for position, (name, value) in enumerate(places):
            if selection >> position & 1:
                halves = {"col": value * bits // 32 * 2, "row": value >> 4 & 1}
                total ^= value * bits // 8 if name == "offset" else halves.get(name, 0)
        return total

    if frame.in_tensor_memory:
        inside = [2 * step for step in powers_below(max(bits // 32, 1))]
    else:
        inside = powers_below(1 << (max(bits // 8, 1) - 1).bit_length())
    units = 0
    for blocks in product(*map(_aligned_blocks, origin, shape)):
        corner, directions = 0, list(inside)
        for axis, (start, size) in enumerate(blocks):
            corner ^= unit(axis, start)
            directions += [unit(axis, step) for step in powers_below(size)]
        units |= _coset(corner, directions)
    return units


def _pack(point: Sequence[int], shape: Sequence[int]) -> int:
    return sum(coordinate * math.prod(shape[:axis]) for axis, coordinate in enumerate(point))


def _aligned_blocks(start: int, size: int) -> Iterator[tuple[int, int]]:
    while size > 0:
        block = 1 << size.bit_length() - 1
        block = min(block, start & -start or block)
        yield start, block
        start, size = start + block, size - block


def _echelon(vectors: Sequence[int]) -> list[int]:
    """The reduced basis of their span, in rising order. Equal spans give equal lists."""
    basis: list[int] = []
    for vector in vectors:
        if vector := _reduced(vector, basis):
            basis = [min(other, other ^ vector) for other in basis] + [vector]
    return sorted(basis)


def _reduced(vector: int, basis: Sequence[int]) -> int:
    for other in basis:
        vector = min(vector, vector ^ other)
    return vector


def _coset(corner: int, directions: Sequence[int]) -> int:
    basis = _echelon(directions)
    starts, length = [_reduced(corner, basis)], 1
    for vector in basis:
        if vector == length:
            length *= 2
        else:
            starts += [start ^ vector for start in starts]
    units = 0
    for start in starts:
        units |= run_of(length) << start
    return units


@lru_cache(maxsize=256)
def holders(tensor: Attribute, by_warp: bool) -> Hashable | None:
    """Equal for two tensors whose elements each belong to the same one thread, or warp."""
    if not isinstance(tensor, TensorType):
        return None
    shape = cast(TensorType[Any], tensor).get_shape()
    if (layout := _layout(shape, tensor.encoding)) is None:
        return None
    own = ("register", "lane") if by_warp else ("register",)
    packed = {name: [_pack(b, shape) for b in bases] for name, bases in layout.bases.items()}
    within = _echelon([vector for name in own for vector in packed.get(name, ())])
    across = [
        _reduced(vector, within)
        for name in ("lane", "warp")
        if name not in own
        for vector in packed.get(name, ())
    ]
    if not by_warp and Span(across).dependent:
        return None
    return shape, tuple(within), tuple(across)
