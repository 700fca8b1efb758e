"""Shared and tensor memory: bytes, which a buffer reaches through its linear layout.

Tensor memory is kept column by column, 128 cells of 4 bytes in each, so that in both memories a
view is a base address and a layout.
"""

from collections.abc import Hashable
from functools import lru_cache
from math import prod
from typing import NamedTuple, Self

import numpy as np

from ..dialects import encodings, ttg
from .elements import Array, DType, dtype_of, unsigned
from .threads import inverse_of, places
from .values import Taint, Tile, full, parts, tainted

COLUMN = 128 * 4
"""The bytes of a column of tensor memory."""
_GARBAGE = 0xFF
"""A NaN in every float type."""


class Buffer(NamedTuple):
    """The value of a `!ttg.memdesc`, which is the same in all programs of a batch."""

    storage: Hashable
    base: int
    start: tuple[int, ...] = ()
    """Where a subslice begins in the slot at `base`."""
    is_inside: bool = True
    """False once a slot was taken that its ring does not have."""


def slot_bytes(type: ttg.MemDescType) -> int:
    """How far apart the slots of a ring of `type` lie."""
    whole = type.view(type.get_alloc_shape()[-type.get_num_dims() :])
    if type.in_tensor_memory:
        return (whole.columns or 0) * COLUMN
    if isinstance(type.encoding, encodings.PaddedSharedEncodingAttr):
        return type.encoding.padded_offset(prod(whole.shape_per_cta)) * dtype_of(type).itemsize
    return ttg.allocation_size(whole)


class Addresses(NamedTuple):
    """For each element of a view, the CTA that has it and its offset there, in elements."""

    offsets: Array
    ctas: Array
    spare_ctas: int
    reach: int
    """The bytes from the view's base to the end of its last element."""


class View:
    """The addresses of the buffers of one type."""

    def __init__(self, type: ttg.MemDescType) -> None:
        self.type = type
        self.shape = type.get_shape()
        self.dtype = dtype_of(type)
        self._known: dict[tuple[int, ...], Addresses] = {}

    def addresses(self, start: tuple[int, ...] = ()) -> Addresses:
        if start not in self._known:
            self._known[start] = self._locate(start or (0,) * len(self.shape))
        return self._known[start]

    def _locate(self, start: tuple[int, ...]) -> Addresses:
        type, size, encoding = self.type, self.dtype.itemsize, self.type.encoding
        is_padded = isinstance(encoding, encodings.PaddedSharedEncodingAttr)
        inverse = inverse_of(encoding.layout if is_padded else type.layout)
        rank = min(len(inverse.bases), len(self.shape))
        box = (1,) * (len(inverse.bases) - rank) + self.shape[-rank:]
        corner = (0,) * (len(inverse.bases) - rank) + start[-rank:]
        found = dict(zip(inverse.out_dims, places(inverse, box, corner), strict=True))
        if type.in_tensor_memory:
            cell, within = np.divmod(found["col"] * size, 4)
            offsets = (cell * COLUMN + found["row"] * 4 + within) // size
        else:
            offsets = found["offset"]
            offsets = encoding.padded_offset(offsets) if is_padded else offsets  # pyright: ignore[reportArgumentType]
        offsets, ctas = (np.reshape(x, self.shape[-rank:]) for x in (offsets, found["block"]))
        if outer := self.shape[:-rank]:
            slot = type.view(self.shape[-rank:], alloc_shape=type.get_alloc_shape()[-rank:])
            slots = np.arange(prod(outer)).reshape(*outer, *[1] * rank) + start[0] * prod(outer[1:])
            offsets = offsets + slots * (slot_bytes(slot) // size)
        ctas = np.broadcast_to(ctas, offsets.shape)
        return Addresses(offsets, ctas, type.broadcast_ctas, (int(offsets.max()) + 1) * size)


@lru_cache(maxsize=512)
def view_of(type: ttg.MemDescType) -> View:
    return View(type)


class Storage:
    """The bytes of one allocation, or of a whole memory, in each CTA of each program.

    Taints are kept for each `_grain` bytes, and for one program until two programs differ.
    """

    def __init__(self, programs: int, ctas: int, size: int, unwritten: np.uint16 | None) -> None:
        self.size = size + 15 & -16
        self._ctas = ctas
        self._data = np.full((programs, ctas * self.size), _GARBAGE, np.uint8)
        self._grain = 4
        self._taints = (
            None if unwritten is None else np.full((1, self._data.shape[1] // 4), unwritten)
        )

    def forked(self, rows: Array) -> Self:
        copy = object.__new__(type(self))
        vars(copy).update(vars(self), _data=self._data[rows])
        if self._taints is not None:
            copy._taints = self._taints[rows if len(self._taints) > 1 else [0]]
        return copy

    def indices(self, buffer: Buffer, view: View, cta: int) -> Array:
        """Where `cta` finds each element: in its own copy, if it has one."""
        offsets, ctas, spare, _ = view.addresses(buffer.start)
        size = view.dtype.itemsize
        if self._ctas > 1:
            offsets = offsets + (ctas | cta & spare) * (self.size // size)
        return offsets + buffer.base // size if buffer.base else offsets

    def read(self, indices: Array, dtype: DType) -> Tile:
        data = self._data.view(dtype).take(indices, axis=1)
        return tainted(data, self._taints_at(indices, dtype.itemsize))

    def write(self, indices: Array, tile: Tile, where: Array | None = None) -> None:
        """`where` picks elements, alike in all programs."""
        data, taint = parts(tile)
        data = full(data, indices.shape)
        taint = None if taint is None else full(taint, indices.shape)
        if where is not None:
            indices, data = indices[where], data[:, where]
            taint = None if taint is None else taint[:, where]
        target = self._data.view(f"u{data.itemsize}")
        if len(target) == 1:
            target[0][indices] = unsigned(data)[0]
        else:
            target[:, indices] = unsigned(data)
        self._set_taints(indices, data.itemsize, taint)

    def spoil(self, cta: int, start: int, size: int, cause: np.uint16 | None) -> None:
        """The bytes now hold nothing that a kernel may read."""
        start, stop = cta * self.size + start, cta * self.size + min(start + size, self.size)
        self._data[:, start:stop] = _GARBAGE
        if self._taints is not None and cause is not None:
            self._taints[:, -(-start // self._grain) : stop // self._grain] = cause

    def _cells(self, indices: Array, size: int) -> list[Array]:
        if size < self._grain and self._taints is not None:
            self._taints, self._grain = np.repeat(self._taints, self._grain // size, 1), size
        count = size // self._grain
        return [indices] if count == 1 else [indices * count + part for part in range(count)]

    def _taints_at(self, indices: Array, size: int) -> Taint:
        if self._taints is None:
            return None
        cells = self._cells(indices, size)
        return np.maximum.reduce([self._taints.take(each, axis=1) for each in cells])

    def _set_taints(self, indices: Array, size: int, taint: Taint) -> None:
        for cells in self._cells(indices, size) if self._taints is not None else ():
            assert self._taints is not None
            if taint is not None and len(taint) > len(self._taints):
                self._taints = np.repeat(self._taints, len(taint), 0)
            self._taints[:, cells] = 0 if taint is None else taint
