"""The wavefronts that it takes to move a tensor between registers and a buffer in shared memory."""

from collections.abc import Sequence
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects import encodings, tt, ttg
from ...dialects.encodings.views import linear_part
from ...ir import effects as fx
from ...ir.target import compute_capability
from ...layouts import LinearLayout, NoLayout
from ...layouts.gf2 import combine
from ...layouts.transactions import WIDEST, wavefronts
from ..memory.value_layouts import layout_of, tile_of


class SharedAccess(NamedTuple):
    """The counts are those of one warp."""

    buffer: SSAValue
    is_load: bool
    width: int
    """The bytes of a lane in one request; of a row, where `ldmatrix` or `stmatrix` transposes."""
    wavefronts: int
    fewest: int
    """With no conflict."""


class _Offsets(NamedTuple):
    """In elements, for each bit of a register's or a lane's number."""

    registers: list[int]
    lanes: list[int]
    warps: list[int]


def shared_access(op: Operation, *, most: int = WIDEST) -> SharedAccess | None:
    """Of an op in which each thread moves the elements that it holds, `most` at a time."""
    access = next((each for each in fx.of(op).sure(fx.Access) if each.elements is not None), None)
    if access is None or access.elements is None or access.space is not fx.Space.SHARED:
        return None
    buffer, layout = access.buffer, layout_of(access.elements)
    if not isinstance(buffer, SSAValue) or not isinstance(buffer.type, ttg.MemDescType):
        return None
    if isinstance(layout, NoLayout) or (offsets := _offsets(layout, buffer.type)) is None:
        return None
    is_load = isinstance(access, fx.Read)
    has_matrices = access.until is None and (is_load or (compute_capability(op) or 0) >= 90)
    counts = _count(offsets, buffer.type, most, is_load, has_matrices)
    return SharedAccess(buffer, is_load, *counts)


def run_in_buffer(layout: LinearLayout, buffer: ttg.MemDescType) -> int:
    """How many of a thread's elements lie side by side there."""
    offsets = _offsets(layout, buffer)
    return WIDEST if offsets is None else _vector(offsets, buffer)


def _offsets(layout: LinearLayout, buffer: ttg.MemDescType) -> _Offsets | None:
    tile = tile_of(buffer)
    stored = tile if isinstance(tile, NoLayout) else linear_part(tile.shape, tile.encoding)
    if isinstance(stored, NoLayout) or "offset" not in stored.bases or "lane" not in layout.bases:
        return None
    is_alike = stored.out_dims.keys() == layout.out_dims.keys()
    if not is_alike or isinstance(places := layout.invert_and_compose(stored), NoLayout):
        return None
    bases = places.sublayout(places.bases, ["offset"]).bases
    registers, lanes, warps = ([e for (e,) in bases[n]] for n in ("register", "lane", "warp"))
    return _Offsets(list(filter(None, registers)), lanes, warps)


def _is_tile(inner: Sequence[int], offsets: _Offsets) -> bool:
    """Whether these steps are 1, 2, 4, ..., and no other moves within them."""
    size = 1 << len(inner)
    inside = [step for steps in offsets for step in steps if step % size]
    return list(inner) == sorted(inside) == [1 << bit for bit in range(len(inner))]


def _vector(offsets: _Offsets, buffer: ttg.MemDescType) -> int:
    most = WIDEST * 8 // max(tt.bitwidth(buffer), 8)
    if isinstance(buffer.encoding, encodings.PaddedSharedEncodingAttr):
        most = min(most, *buffer.encoding.intervals)
    own = sorted(offsets.registers)[: most.bit_length() - 1]
    return max(1 << count for count in range(len(own) + 1) if _is_tile(own[:count], offsets))


def _count(
    offsets: _Offsets, buffer: ttg.MemDescType, most: int, is_load: bool, has_matrices: bool
) -> tuple[int, int, int]:
    size = max(tt.bitwidth(buffer) // 8, 1)
    elements, lanes = min(_vector(offsets, buffer), most), offsets.lanes
    requests = max((1 << len(offsets.registers)) // elements, 1)
    if has_matrices and size == 2 and offsets.registers and _is_tile(lanes[2:], offsets):
        # The instruction transposes. It takes eight rows of 16 bytes, two for each of four lanes.
        elements, lanes, requests = 8, [offsets.registers[0], *lanes[:2]], requests // 2
        is_load = False
    starts = [combine(lanes, lane) for lane in range(1 << len(lanes))]
    if isinstance(buffer.encoding, encodings.PaddedSharedEncodingAttr):
        starts = list(map(buffer.encoding.padded_offset, starts))
    phases = wavefronts([start * size for start in starts], elements * size, is_load=is_load)
    return elements * size, requests * sum(phases), requests * len(phases)
