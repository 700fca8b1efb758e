"""The `tcgen05.ld` and `tcgen05.st` messages that move a tile between registers and tensor memory.

Tensor memory is 128 rows of 32-bit cells. One message has a *shape*, which fixes the cell that
each lane's register goes to, and a *repeat*, which copies that pattern along the columns:

    32x32b.x4      column 0  1  2  3        16x128b.x1     column 0   1   2   3
    row 0, lane 0      r0 r1 r2 r3          row 0, r0    lane 0   1   2   3
    row 1, lane 1      r0 r1 r2 r3          row 1, r0    lane 4   5   6   7
    ...                                     row 8, r1    lane 0   1   2   3

A tile's two layouts say which cell each register belongs in. Planning finds the shape that agrees
with them, then the largest repeat that the layouts and the register limit allow.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal, NamedTuple

from .gf2 import combine, powers_below
from .linear import LinearLayout, NoLayout

WIDEST_MESSAGE = 128
"""The registers of the widest message that the instructions have."""
UNCAPPED_BUDGET = 256

Packing = Literal["whole", "packed", "unpacked", "padded"]
"""How elements lie in a register and its cell: one of 32 bits; several that share the cell; two of
16 bits that have a cell each (`.pack::16b`); or fewer than fill the register."""


def address(row: int, column: int) -> int:
    """A cell as the instructions address it."""
    return row << 16 | column


_COLUMN = address(0, 0xFFFF)
_WARP_ROWS = [address(32, 0), address(64, 0)]


class Shape(NamedTuple):
    """The cells of one repeat, as the address that each bit of the lane and register adds."""

    name: str
    lanes: tuple[int, ...]
    """Without a fifth, the upper 16 lanes go to an offset that the message states."""
    registers: tuple[int, ...]
    columns: int

    @property
    def width(self) -> int:
        """The registers of one repeat."""
        return 1 << len(self.registers)


def _rows(count: int) -> tuple[int, ...]:
    return tuple(address(row, 0) for row in powers_below(count))


SHAPES = {
    shape.name: shape
    for shape in (
        Shape("32x32b", _rows(32), (), 1),
        Shape("16x256b", (2, 4, *_rows(8)), (1, address(8, 0)), 8),
        Shape("16x64b", (address(8, 0), 1, *_rows(8)), (), 2),
        Shape("16x128b", (1, 2, *_rows(8)), (address(8, 0),), 4),
        Shape("16x32bx2", _rows(16), (), 1),
    )
}
"""In the order in which they are tried: the last agrees with whatever the first does."""


class Message(NamedTuple):
    shape: Shape
    repeat: int
    offset: int
    """The address of the first cell, from that of the warp's share of the tile."""
    packing: Packing
    second_half: int | None
    """For `16x32bx2`, how far the upper 16 lanes' cells are from the others'."""
    sources: tuple[int, ...]
    """For each register of the message, the layout's register that has its first element."""

    @property
    def registers(self) -> int:
        return self.repeat * self.shape.width


def half_budget_limit(budget: int, tile_registers: int) -> int:
    """The registers that Triton allows one message, of a thread that has `budget` in all."""
    limit = min(budget, UNCAPPED_BUDGET) // 2
    return limit // 2 if budget >= UNCAPPED_BUDGET and tile_registers > limit else limit


def plan_messages(
    registers: LinearLayout, memory: LinearLayout, element_bits: int, budget: int
) -> list[Message] | NoLayout:
    """The messages of one thread. `memory` is the layout of the whole allocation."""
    cells = _locate(registers, memory)
    words = cells if isinstance(cells, NoLayout) else _pack(cells, element_bits)
    if isinstance(words, NoLayout):
        return words
    limit = half_budget_limit(budget, 1 << len(words.registers))
    for shape in SHAPES.values():
        if messages := _cover(words, shape, limit):
            return messages
    return NoLayout(f"no message of at most {limit} registers agrees with the register layout")


class _Cells(NamedTuple):
    """The address that each bit of the register, lane and warp numbers adds."""

    registers: dict[int, int]
    """By the bit's value. Bits that only copy an element are left out."""
    lanes: list[int]
    more_warps: list[int]
    """The first two bits of the warp choose among the rows, and are left out."""
    packing: Packing = "whole"

    def addresses(self) -> list[int]:
        return [*self.registers.values(), *self.lanes, *self.more_warps]

    def in_wider_columns(self, factor: int) -> _Cells:
        def shrunk(cell: int) -> int:
            return cell & ~_COLUMN | (cell & _COLUMN) // factor

        registers = {bit: shrunk(cell) for bit, cell in self.registers.items()}
        lanes, warps = list(map(shrunk, self.lanes)), list(map(shrunk, self.more_warps))
        return _Cells(registers, lanes, warps, self.packing)


def _locate(registers: LinearLayout, memory: LinearLayout) -> _Cells | NoLayout:
    """Where the elements lie, with columns counted in elements."""
    if registers.bases["warp"][:2] != memory.bases["row"][5:]:
        return NoLayout("each of a group's four warps can reach only its own 32 rows")
    places = registers.invert_and_compose(memory)
    if isinstance(places, NoLayout):
        return places
    own = {name: places.bases[name] for name in ("register", "lane", "warp")}
    if any(block for images in own.values() for _, _, block in images) or any(
        place != (0, 0, 1 << bit) for bit, place in enumerate(places.bases["block"])
    ):
        return NoLayout("the registers and the memory are split over CTAs differently")
    cells = {name: [address(row, column) for row, column, _ in own[name]] for name in own}
    distinct = {1 << bit: cell for bit, cell in enumerate(cells["register"]) if cell}
    return _Cells(distinct, cells["lane"], cells["warp"][2:])


def _pack(cells: _Cells, element_bits: int) -> _Cells | NoLayout:
    """From elements to 32-bit registers and cells."""
    if element_bits == 32:
        return cells
    if element_bits not in (8, 16):
        return NoLayout(f"a cell cannot hold {element_bits}-bit elements")
    first_bit, first_cell = next(iter(cells.registers.items()), (0, 0))
    others = cells._replace(registers={b: c for b, c in cells.registers.items() if b != first_bit})
    per_cell = 32 // element_bits
    if first_cell == 1 and _steps_by(others, 2):
        return _pack(others.in_wider_columns(2)._replace(packing="packed"), element_bits * 2)
    if first_cell == 2 and element_bits == 16 and _steps_by(others, 4):
        return others.in_wider_columns(2)._replace(packing="unpacked")
    if _steps_by(cells, per_cell):
        return cells.in_wider_columns(per_cell)._replace(packing="padded")
    return NoLayout("the elements that share a cell are not in consecutive registers of a thread")


def _steps_by(cells: _Cells, columns: int) -> bool:
    return all((cell & _COLUMN) % columns == 0 for cell in cells.addresses())


def _cover(words: _Cells, shape: Shape, limit: int) -> list[Message]:
    """The widest messages of `shape` that move `words`, or none if the shape does not fit."""
    spread = 2 if words.packing == "unpacked" else 1
    lanes, inner = _spread(shape.lanes, spread), _spread(shape.registers, spread)
    bit_of = {cell: bit for bit, cell in words.registers.items()}
    if words.lanes[: len(lanes)] != lanes or not bit_of.keys() >= set(inner) or shape.width > limit:
        return []
    next_repeat = shape.columns * spread
    while next_repeat in bit_of and 2 << len(inner) <= limit:
        inner.append(next_repeat)
        next_repeat *= 2
    outer = [cell for cell in bit_of if cell not in inner]
    inside = combine(taken := [*lanes, *inner, *_WARP_ROWS], (1 << len(taken)) - 1)
    if any(cell & inside for cell in (*outer, *words.lanes[len(lanes) :], *words.more_warps)):
        return []
    sources = _all_sums([bit_of[cell] for cell in inner])
    second_half = words.lanes[4] if len(lanes) == 4 else None
    repeat = len(sources) // shape.width
    firsts = _all_sums([bit_of[cell] for cell in outer])
    return [
        Message(
            shape, repeat, offset, words.packing, second_half, tuple(first | s for s in sources)
        )
        for offset, first in zip(_all_sums(outer), firsts, strict=True)
    ]


def _spread(cells: Sequence[int], factor: int) -> list[int]:
    return [cell & ~_COLUMN | (cell & _COLUMN) * factor for cell in cells]


def _all_sums(vectors: Sequence[int]) -> list[int]:
    return [combine(vectors, selection) for selection in range(1 << len(vectors))]
