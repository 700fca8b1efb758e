"""The rings between the producer and the consumers, and their mbarriers.

Tiles are numbered as they go through a channel. Tile `n` takes slot `n % slots` in round
`n // slots`. The producer waits until the slot is `empty` of the round before, and its copy makes
it `full`; each consumer waits for that, and arrives on `empty` when it has read the tile.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import Operation, SSAValue

from ...analysis.memory.streams import Stream
from ...dialects import ttg, ttng
from ...dialects.ttng.mbarriers import mbarrier_type
from ...ir.release import Release, is_since
from ...rewriting import Builder

Batch = tuple[Stream, ...]
"""Streams of one loop whose tiles arrive and are released together."""


def routes(streams: Sequence[Stream], *, is_batched: bool) -> list[list[Batch]]:
    """What goes through each channel. Later loops use the same, so that the producer runs ahead."""
    batches: dict[object, Batch] = {}
    for stream in streams:
        key = (stream.loop, stream.distance, stream.is_tma) if is_batched else stream
        batches[key] = (*batches.get(key, ()), stream)
    found: list[list[Batch]] = []
    for batch in batches.values():
        alike = (each for each in found if _kinds(each[0]) == _kinds(batch))
        if route := next((each for each in alike if each[-1][0].loop is not batch[0].loop), None):
            route.append(batch)
        else:
            found.append([batch])
    return found


def _kinds(batch: Batch) -> list[object]:
    return [(stream.tile, stream.is_tma) for stream in batch]


class Channel(NamedTuple):
    full: SSAValue
    empty: SSAValue
    rings: tuple[SSAValue, ...]
    """One for each stream of a batch."""

    @staticmethod
    def open(builder: Builder, batch: Batch, slots: int, threads: int, readers: int) -> "Channel":
        """`threads` are the producer's, which all arrive for a `cp.async`."""

        def mbarriers(name: str, count: int) -> SSAValue:
            found = builder.emit(ttg.LocalAllocOp(mbarrier_type(slots)))
            _for_each(builder, found, lambda each: ttng.InitBarrierOp(each, count))
            found.name_hint = name
            return found

        types = (each.tile.view([slots, *each.tile.get_shape()]) for each in batch)
        rings = tuple(builder.emit(ttg.LocalAllocOp(each)) for each in types)
        for ring, stream in zip(rings, batch, strict=True):
            ring.name_hint = stream.ring.name_hint
        full = mbarriers("full", 1 if batch[0].is_tma else threads)
        return Channel(full, mbarriers("empty", readers), rings)

    def close(self, builder: Builder) -> None:
        for mbarriers in (self.full, self.empty):
            _for_each(builder, mbarriers, ttng.InvalBarrierOp)
        for buffer in self.buffers:
            builder.place(ttg.LocalDeallocOp(buffer))

    @property
    def buffers(self) -> list[SSAValue]:
        return [*self.rings, self.full, self.empty]

    def renamed(self, name: Callable[[SSAValue], SSAValue]) -> "Channel":
        return Channel(name(self.full), name(self.empty), tuple(map(name, self.rings)))


def slot_for(builder: Builder, ring: SSAValue, tile: SSAValue) -> SSAValue:
    return builder.emit(ttg.MemDescIndexOp(ring, builder.rem(tile, _slots(ring), unsigned=True)))


def wait_for(builder: Builder, mbarriers: SSAValue, tile: SSAValue, *, earlier: bool = False):
    """For the tile's round, or the `earlier` one. Before the first, that passes at once."""
    round_ = builder.div(tile, _slots(mbarriers), unsigned=True)
    parity = builder.and_(builder.add(round_, 1) if earlier else round_, 1)
    builder.place(ttng.WaitBarrierOp(slot_for(builder, mbarriers, tile), parity))


def expect(builder: Builder, full: SSAValue, size: int, near: Operation) -> None:
    _meet(builder, near)
    builder.place(ttng.BarrierExpectOp(full, size, builder.constant(1, i1)))


def arrive(builder: Builder, empty: SSAValue, when: SSAValue | None, near: Operation) -> None:
    _meet(builder, near)
    builder.place(ttng.ArriveBarrierOp(empty, 1, when))


def _meet(builder: Builder, near: Operation) -> None:
    """One thread arrives for its group. Since 3.8 the arrival brings its own barrier."""
    if not is_since(Release.V3_8, near):
        builder.place(ttg.barrier(near))


def _slots(ring: SSAValue) -> int:
    return ttg.memdesc_of(ring).get_shape()[0]


def _for_each(builder: Builder, ring: SSAValue, make: Callable[[SSAValue], Operation]) -> None:
    for slot in range(_slots(ring)):
        builder.place(make(builder.emit(ttg.MemDescIndexOp(ring, builder.constant(slot, i32)))))
