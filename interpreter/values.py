"""What a register holds.

A tile is an array whose first axis runs over the programs of a batch, and whose others are those
of its type. Any axis may have size 1 where all along it are equal, so a splat costs nothing:

    tensor<128x64xi32>     (8, 128, 64)    in general, for 8 programs
    a row of offsets       (1, 1, 64)      the same in all programs and rows
    a program id           (8,)

A tile with suspect elements is `Tainted`. That is no fault until such an element is used.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from xdsl.ir import Operation

from .elements import Array
from .faults import Kind

Taint = Array | None
"""For each element 0, or the number of its `Cause`. None if all are sound."""

UNDEFINED = 0x8000
"""Causes from this number on spoil a value. Those below spoil only an address made from it."""


class Tainted(NamedTuple):
    data: Array
    taint: Array


Tile = Array | Tainted


class Cause(NamedTuple):
    kind: Kind
    op: Operation
    what: str


class Causes:
    """Numbers the reasons for which the elements of one run are tainted."""

    def __init__(self) -> None:
        self._numbers: dict[Cause, np.uint16] = {}
        self._causes: dict[int, Cause] = {}

    def number(self, kind: Kind, op: Operation, what: str) -> np.uint16:
        cause = Cause(kind, op, what)
        if cause not in self._numbers:
            number = len(self._numbers) % (UNDEFINED - 1) + 1 + UNDEFINED * (kind is Kind.UNDEFINED)
            self._numbers[cause], self._causes[number] = np.uint16(number), cause
        return self._numbers[cause]

    def __getitem__(self, number: Any) -> Cause:
        return self._causes[int(number)]


def parts(tile: Tile) -> tuple[Array, Taint]:
    return tile if isinstance(tile, Tainted) else (tile, None)


def data_of(tile: Tile) -> Array:
    return tile.data if isinstance(tile, Tainted) else tile


def tainted(data: Array, taint: Taint) -> Tile:
    return Tainted(data, taint) if taint is not None and taint.any() else data


def worst(taints: Iterable[Taint]) -> Taint:
    present = [taint for taint in taints if taint is not None]
    return reduce(np.maximum, present) if present else None


def undefined_only(taint: Taint) -> Taint:
    return None if taint is None else taint * (taint >= UNDEFINED)


def each(tile: Tile, move: Callable[[Array], Array]) -> Tile:
    """Rearranges the elements of a tile, and their taints alike."""
    return tainted(move(tile.data), move(tile.taint)) if isinstance(tile, Tainted) else move(tile)


def full(x: Array, shape: Sequence[int]) -> Array:
    """With every axis but that of the programs at its size."""
    return x if x.shape[1:] == shape else np.broadcast_to(x, (x.shape[0], *shape))


def like(x: Array, rank: int) -> Array:
    """A scalar of each program, ready to meet an array of `rank` axes."""
    return x if x.ndim == rank else x.reshape(x.shape + (1,) * (rank - x.ndim))


def first(where: Array) -> tuple[int, ...]:
    """The position of the first true element."""
    return tuple(map(int, np.unravel_index(np.argmax(where), where.shape)))


def at(x: Array, position: Sequence[int]) -> Any:
    return x[tuple(min(index, size - 1) for index, size in zip(position, x.shape, strict=True))]


def element(position: Sequence[int]) -> str:
    """Such as " at element [3, 0]", for a position that starts with the program's."""
    return f" at element {list(position[1:])}" if position[1:] else ""
