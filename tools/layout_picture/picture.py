"""What a picture of a layout shows, whichever way it is drawn."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...analysis.memory.value_layouts import Tile
from ...dialects import encodings, tt
from ...dialects.encodings.views import linear_part
from ...layouts import LinearLayout, NoLayout
from ...layouts.transactions import bank_of

_CORE_ROWS, _CORE_ROW_BYTES = 8, 16


class Cell(NamedTuple):
    label: str
    colour: int
    """Cells of one thread, bank or lane have the same number."""


class Window(NamedTuple):
    """Rows and columns of the last two dimensions, at one index of each earlier dimension."""

    outer: tuple[int, ...]
    rows: range
    columns: range


class Picture:
    """Raises ValueError if the tile has no layout to draw."""

    def __init__(self, tile: Tile) -> None:
        layout = linear_part(tile.shape, tile.encoding)
        places = layout if isinstance(layout, NoLayout) else layout.pseudoinvert()
        if isinstance(places, NoLayout):
            raise ValueError(places.reason)
        assert isinstance(layout, LinearLayout)
        self.tile = tile
        self._layout, self._places = layout, places
        self._bits = max(8, tt.bitwidth(tile.element_type))
        self.height, self.width = (1, *tile.shape)[-2:]
        self.core_matrix: tuple[int, int] | None = None
        """The rows and columns of one, if the layout is made of them."""
        self.legend: list[str] = []
        self._cell = self._describe()
        if layout.in_size("block") > 1:
            self.legend.append(f"Bn is the CTA, one of {layout.in_size('block')}.")

    def cell(self, outer: Sequence[int], row: int, column: int) -> Cell:
        index = (*outer, row, column)[-len(self.tile.shape) :]
        coordinates = self._places.apply(**dict(zip(self._layout.out_dims, index, strict=True)))
        place = dict(zip(self._places.out_dims, coordinates, strict=True))
        cell = self._cell(place)
        if self._layout.in_size("block") > 1:
            return cell._replace(label=f"B{place['block']}.{cell.label}")
        return cell

    def _describe(self) -> Callable[[dict[str, int]], Cell]:
        if isinstance(self.tile.encoding, encodings.DistributedEncoding):
            self._describe_registers()
            return self._register_cell
        if isinstance(self.tile.encoding, encodings.SharedEncoding):
            self.legend.append("Each cell is BYTE OFFSET/BANK.")
            self._describe_shared_core_matrices()
            return self._shared_cell
        self.legend.append("Each cell is Lane:column, and .n the part of that 32-bit column.")
        return self._tensor_memory_cell

    def _register_cell(self, place: dict[str, int]) -> Cell:
        thread = place["warp"] * self._layout.in_size("lane") + place["lane"]
        return Cell(f"T{thread}:{place['register']}", thread)

    def _shared_cell(self, place: dict[str, int]) -> Cell:
        offset, encoding = place["offset"], self.tile.encoding
        if isinstance(encoding, encodings.PaddedSharedEncodingAttr):
            offset = encoding.padded_offset(offset)
        byte = offset * self._bits // 8
        bank = bank_of(byte)
        partition = f"P{place['partition']}." if "partition" in place else ""
        return Cell(f"{partition}{byte}/{bank}", bank)

    def _tensor_memory_cell(self, place: dict[str, int]) -> Cell:
        column, bit = divmod(place["col"] * self._bits, 32)
        part = f".{bit // self._bits}" if self._bits < 32 else ""
        return Cell(f"L{place['row']}:{column}{part}", place["row"])

    def _describe_registers(self) -> None:
        sizes, encoding = self._layout.in_dims, self.tile.encoding
        threads = sizes["warp"] * sizes["lane"]
        self.legend.append(
            f"Each cell is Thread:register. {threads} threads hold {sizes['register']} each."
        )
        if (copies := math.prod(sizes.values()) // math.prod(self.tile.shape)) > 1:
            self.legend.append(f"Each element is held {copies} times; the first is shown.")
        along = _CORE_ROW_BYTES * 8 // self._bits
        if isinstance(encoding, encodings.NvidiaMmaEncodingAttr):
            self.core_matrix = (_CORE_ROWS, _CORE_ROWS)
            self.legend.append("Lines mark the accumulator's 8x8 fragments.")
        elif isinstance(encoding, encodings.DotOperandEncodingAttr):
            self._mark_core_matrices(along, encoding.k_axis == encoding.rank - 1, "")

    def _describe_shared_core_matrices(self) -> None:
        """There are some if 16 bytes in a row of memory are always neighbours in the tile."""
        along = _CORE_ROW_BYTES * 8 // self._bits
        steps = [(0, *basis)[-2:] for basis in self._layout.bases["offset"]]
        row = [1 << bit for bit in range(along.bit_length() - 1)]
        for is_across, extent in ((True, self.height), (False, self.width)):
            oriented = steps if is_across else [step[::-1] for step in steps]
            inside, outside = oriented[: len(row)], oriented[len(row) :]
            if inside != [(0, step) for step in row] or extent < _CORE_ROWS:
                continue
            if any(step % along for _, step in outside):
                continue
            is_padded = isinstance(self.tile.encoding, encodings.PaddedSharedEncodingAttr)
            is_packed = outside[:3] == [(1, 0), (2, 0), (4, 0)] and not is_padded
            how = "each is 128 contiguous bytes" if is_packed else "their rows are not contiguous"
            self._mark_core_matrices(along, is_across, f"; {how}")
            return
        self.legend.append("It is not made of core matrices (8 rows of 16 contiguous bytes).")

    def _mark_core_matrices(self, along: int, is_across: bool, more: str) -> None:
        rows, columns = self.core_matrix = (_CORE_ROWS, along) if is_across else (along, _CORE_ROWS)
        self.legend.append(f"Lines mark the {rows}x{columns} core matrices{more}.")

    def corner(self, rows: int, columns: int) -> Window:
        outer = (0,) * (len(self.tile.shape) - 2)
        return Window(outer, range(min(rows, self.height)), range(min(columns, self.width)))

    def caption(self, window: Window) -> list[str]:
        """The legend, and which part is shown if it is not the whole."""
        if math.prod(self.tile.shape) == len(window.rows) * len(window.columns):
            return self.legend
        ranges = [f"{part.start}:{part.stop}" for part in (window.rows, window.columns)]
        shown = ",".join([*map(str, window.outer), *ranges][-len(self.tile.shape) :])
        return [*self.legend, f"Showing --window {shown} of {'x'.join(map(str, self.tile.shape))}."]

    def cells(self, window: Window) -> list[list[Cell]]:
        return [[self.cell(window.outer, r, c) for c in window.columns] for r in window.rows]

    def borders(self, window: Window) -> tuple[list[int], list[int]]:
        """The rows and the columns, inside `window`, at which a core matrix begins."""
        if self.core_matrix is None:
            return [], []
        height, width = self.core_matrix
        rows = [row for row in window.rows[1:] if row % height == 0]
        return rows, [column for column in window.columns[1:] if column % width == 0]
