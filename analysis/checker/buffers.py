"""Buffers and views as run-time values, and the memory that an access to one touches."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import cast

from xdsl.dialects.builtin import MemRefType
from xdsl.ir import Attribute, SSAValue

from ...dialects import ttg
from ...ir import effects as fx
from ...ir.types import AddressType
from . import geometry
from .geometry import LARGEST, run_of

MBARRIER_BYTES = 8
_PAGE = 64

Shares = tuple[tuple[int, int], ...]
"""For each thread of a strand: where its units start, and those units as bits from there on."""


class Footprint:
    """Some units of one memory. There is one object for each, so they compare by identity."""

    __slots__ = ("bits", "end", "exact", "memory", "overlaps", "shares", "start")

    def __init__(
        self,
        memory: Hashable,
        start: int,
        end: int,
        bits: int | None,
        exact: bool,
        shares: Shares | None,
    ) -> None:
        self.memory = memory
        self.start = start
        self.end = end
        self.bits = bits
        """Counted from `start`; `None` for all units up to `end`."""
        self.exact = exact
        """Otherwise the access is to some unknown part of it."""
        self.shares = shares
        self.overlaps: dict[Footprint, bool] = {}
        """Those that it meets, and whether it surely covers them."""

    def units(self, origin: int) -> int:
        return (self.bits or run_of(self.end - self.start)) << self.start - origin

    def meet(self, other: Footprint) -> None:
        if self.start >= other.end or other.start >= self.end:
            return
        if (self.bits is None and other.bits is None) or max(self.end, other.end) > LARGEST:
            covers = self.bits is None and self.start <= other.start and other.end <= self.end
            covered = other.bits is None and other.start <= self.start and self.end <= other.end
        else:
            origin = min(self.start, other.start)
            mine, theirs = self.units(origin), other.units(origin)
            if not (common := mine & theirs):
                return
            covers, covered = common == theirs, common == mine
        self.overlaps[other] = covers and self.exact
        other.overlaps[self] = covered and other.exact

    def meets_across_threads(self, other: Footprint) -> bool:
        """For two accesses by one strand: whether one thread touches what another did."""
        if self.shares is None or other.shares is None:
            return True
        origin = min(start for start, _ in (*self.shares, *other.shares))
        mine, theirs = (
            [bits << at - origin for at, bits in f] for f in (self.shares, other.shares)
        )
        touched = contested = 0
        for units in mine:
            contested |= touched & units
            touched |= units
        pairs = zip(mine, theirs, strict=True)
        return any(units & (contested | touched & ~own) for own, units in pairs)


@dataclass(eq=False)
class Buffer:
    space: fx.Space
    allocation: Footprint
    footprint: Footprint
    base: int | None
    """The address of its first element, or of its frame's. `None` if that is unknown."""
    frame: ttg.MemDescType | None = None
    """The type whose layout places the elements, and the view's first element in it."""
    origin: tuple[int, ...] = ()
    slot: int | None = None
    slots: int | None = None

    @property
    def is_outside(self) -> bool:
        return self.slot is not None and self.slots is not None and not 0 <= self.slot < self.slots


class Memories:
    """Makes the footprints and the buffers of one kernel."""

    def __init__(self) -> None:
        self._footprints: dict[Hashable, Footprint] = {}
        self._pages: dict[Hashable, dict[int | None, list[Footprint]]] = {}
        """For each memory: small footprints by where they start, and the others under `None`."""

    def footprint(
        self,
        memory: Hashable,
        start: int,
        end: int,
        bits: int | None = None,
        *,
        exact: bool = True,
        shares: Shares | None = None,
    ) -> Footprint:
        key = (memory, start, max(end, start + 1), bits, exact, shares)
        if (footprint := self._footprints.get(key)) is None:
            footprint = self._footprints[key] = Footprint(*key)
            for other in self._neighbours(footprint):
                footprint.meet(other)
        return footprint

    def _neighbours(self, new: Footprint) -> list[Footprint]:
        """Files `new`, and gives those that it may meet. Loops can make thousands of small ones."""
        pages = self._pages.setdefault(new.memory, {})
        page = new.start // _PAGE if new.end - new.start <= _PAGE else None
        pages.setdefault(page, []).append(new)
        near = pages if page is None else (None, page - 1, page, page + 1)
        return [other for number in near for other in pages.get(number, ())]

    def _of_units(
        self,
        memory: Hashable,
        base: int,
        units: int,
        shares: Shares | None = None,
        exact: bool = True,
    ) -> Footprint:
        skipped = max((units & -units).bit_length() - 1, 0)
        bits, start = units >> skipped, base + skipped
        holes = bits if bits & bits + 1 else None
        return self.footprint(
            memory, start, start + bits.bit_length(), holes, exact=exact, shares=shares
        )

    def somewhere_in(self, footprint: Footprint) -> Footprint:
        return self.footprint(
            footprint.memory, footprint.start, footprint.end, footprint.bits, exact=False
        )

    def scratch(self, owner: Hashable, scratch: fx.Scratch, frame: int) -> Footprint:
        if scratch.offset is None:
            return self.footprint(owner, 0, 1)
        start = frame + scratch.offset
        return self.footprint(fx.Space.SHARED, start, start + (scratch.size or 1))

    def allocate(self, effect: fx.Allocate, frame: int) -> Buffer:
        in_tensor_memory = effect.space is fx.Space.TENSOR
        scale = 2 if in_tensor_memory else 1
        if effect.offset is None:
            memory, base = effect.symbol or effect.result, 0
        elif in_tensor_memory:
            memory, base = effect.space, 2 * effect.offset + (effect.first_lane >> 4 & 1)
        else:
            memory, base = effect.space, frame + effect.offset
        whole = self.footprint(memory, base, base + scale * (effect.size or LARGEST))
        buffer = Buffer(effect.space, whole, whole, base)
        if isinstance(effect.result.type, ttg.MemDescType):
            return self._retyped(buffer, effect.result.type, base)
        return buffer

    def any_tensor_memory(self) -> Buffer:
        whole = self.footprint(fx.Space.TENSOR, 0, LARGEST, exact=False)
        return Buffer(fx.Space.TENSOR, whole, whole, None)

    def lose_track(self, source: Buffer) -> Buffer:
        """What is left of a buffer whose address went through arithmetic."""
        return Buffer(source.space, source.allocation, self.somewhere_in(source.allocation), None)

    def view(self, effect: fx.View, source: Buffer, numbers: Sequence[int] | None) -> Buffer:
        """`numbers` are the values of `view_scalars`, if known."""
        kind = effect.result.type
        if numbers is None and (effect.byte_offset is not None or effect.steps is not None):
            return self.lose_track(source)
        if numbers is None or effect.somewhere or source.base is None:
            return replace(source, footprint=self.somewhere_in(source.footprint), base=None)
        if source.frame is not None and isinstance(kind, ttg.MemDescType):
            return self._memdesc_view(effect, source, kind, numbers)
        if effect.steps is not None:
            strides = [stride for _, stride in effect.steps]
        elif effect.byte_offset is not None:
            strides = [1]
        else:
            strides = _byte_strides(effect.source.type) if numbers else ()
        if strides is None:
            return self.view(effect, source, None)
        moved = sum(number * stride for number, stride in zip(numbers, strides, strict=False))
        return self._retyped(source, kind, source.base + moved)

    def _memdesc_view(
        self, effect: fx.View, source: Buffer, kind: ttg.MemDescType, numbers: Sequence[int]
    ) -> Buffer:
        frame, base, origin = source.frame, source.base, source.origin
        assert frame is not None and base is not None
        if effect.index is not None:
            slots = cast(ttg.MemDescType, effect.source.type).get_shape()[0]
            source = replace(source, slot=numbers[0], slots=slots)
            if source.is_outside:
                return replace(source, base=None)
            # Until Triton 3.5, a slot's type kept the shape of its ring.
            if len(whole := kind.get_alloc_shape()) > (rank := kind.get_num_dims()):
                kind = kind.view(kind.get_shape(), None, whole[-rank:])
            base += (origin[0] + numbers[0]) * geometry.span_of(kind)
            frame, origin = kind, origin[len(origin) - len(kind.get_shape()) :]
        elif effect.offsets is not None:
            origin = tuple(a + b for a, b in zip(origin, numbers, strict=False))
        elif effect.order is not None:
            return replace(source, frame=kind, origin=tuple(origin[d] for d in effect.order))
        elif source.footprint.bits is not None and source.space is not fx.Space.TENSOR:
            return replace(source, base=None)
        else:
            return self._retyped(source, kind, source.footprint.start)
        return self._box(source, frame, base, origin, kind)

    def _box(
        self,
        source: Buffer,
        frame: ttg.MemDescType,
        base: int,
        origin: tuple[int, ...],
        kind: ttg.MemDescType,
    ) -> Buffer:
        units = geometry.box_units(frame, origin, tuple(kind.get_shape()))
        if units is None:
            return replace(source, footprint=self.somewhere_in(source.footprint), base=None)
        footprint = self._of_units(source.footprint.memory, base, units)
        return replace(source, footprint=footprint, base=base, frame=frame, origin=origin)

    def _retyped(self, source: Buffer, kind: Attribute, base: int) -> Buffer:
        if isinstance(kind, ttg.MemDescType):
            return self._box(source, kind, base, (0,) * len(kind.get_shape()), kind)
        if isinstance(kind, MemRefType):
            units = geometry.memref_units(cast(MemRefType[Attribute], kind))
            if units is not None:
                footprint = self._of_units(source.footprint.memory, base, units)
                return replace(source, footprint=footprint, base=base)
        elif base == source.base and not isinstance(kind, AddressType):
            return source
        return replace(source, footprint=self.somewhere_in(source.allocation), base=base)

    def first_byte(self, buffer: Buffer) -> Footprint:
        return self.footprint(buffer.footprint.memory, buffer.base or 0, 0)

    def mbarrier(self, buffer: Buffer, index: int) -> Footprint | None:
        if buffer.base is None:
            return None
        start = buffer.base if buffer.frame is None else buffer.footprint.start
        start += index * MBARRIER_BYTES
        return self.footprint(buffer.footprint.memory, start, start + MBARRIER_BYTES)

    def touched(
        self, access: fx.Access, threads: Sequence[tuple[Buffer, Sequence[int] | None]]
    ) -> Footprint | None:
        """For each thread's buffer, and its values of `access_scalars` if they are known."""
        spans = [_span(access, buffer, numbers) for buffer, numbers in threads]
        first = threads[0][0]
        if None in spans:
            if any(buffer is not first for buffer, _ in threads):
                return self.somewhere_in(first.allocation)
            return self.somewhere_in(first.footprint)
        shares = cast(list[tuple[int, int]], spans)
        low, units = min(shares)[0], 0
        if max(start + bits.bit_length() for start, bits in shares) - low > LARGEST:
            return self.somewhere_in(first.allocation)
        for start, bits in shares:
            units |= bits << start - low
        if not units:
            return None
        each = tuple(shares) if len(shares) > 1 else None
        return self._of_units(first.footprint.memory, low, units, each, not access.masked)


def space_of(kind: Attribute) -> fx.Space:
    """The memory on the chip that a value of this type is a buffer in, if any."""
    if isinstance(kind, ttg.MemDescType):
        return kind.space
    if isinstance(kind, MemRefType):
        from ...dialects import memref  # Triton's IR never needs it

        return memref.space_of(cast(MemRefType[Attribute], kind)) & fx.Space.SHARED
    return fx.Space.NONE


def view_scalars(view: fx.View) -> list[fx.Scalar]:
    scalars = [view.index, view.byte_offset, *(view.offsets or ())]
    return [s for s in scalars if s is not None] + [index for index, _ in view.steps or ()]


def access_scalars(access: fx.Access) -> list[fx.Scalar]:
    return list(access.indices or ()) if access.size is None else [access.size]


def _byte_strides(kind: Attribute) -> list[int] | None:
    if isinstance(kind, MemRefType):
        return geometry.byte_strides(cast(MemRefType[Attribute], kind))
    return None


def _span(
    access: fx.Access, buffer: Buffer, numbers: Sequence[int] | None
) -> tuple[int, int] | None:
    if numbers is None or buffer.base is None:
        return None
    if access.size is not None:
        return (buffer.base, run_of(max(numbers[0], 0))) if numbers[0] <= LARGEST else None
    if access.indices is None:
        whole = buffer.footprint
        is_known = whole.exact and whole.end - whole.start <= LARGEST
        return (whole.start, whole.units(whole.start)) if is_known else None
    kind = access.buffer.type if isinstance(access.buffer, SSAValue) else None
    if kind is None or (strides := _byte_strides(kind)) is None:
        return None
    start = buffer.base + sum(n * stride for n, stride in zip(numbers, strides, strict=False))
    memref = cast(MemRefType[Attribute], kind)
    element = geometry.bits_of(memref.element_type) // 8
    if access.extents is None:
        return (start, run_of(access.count * element)) if access.count <= LARGEST else None
    box = zip(access.extents, memref.get_shape(), numbers, strict=True)
    sizes = tuple(extent if size < 0 else min(extent, size - at) for extent, size, at in box)
    if any(size <= 0 for size in sizes):
        return buffer.base, 0
    units = geometry.strided_units(sizes, tuple(strides), element)
    return None if units is None else (start, units)
