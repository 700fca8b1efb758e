"""The rings between the producer and the consumers, and their mbarriers.

Tiles are numbered as they go through a channel. Tile `n` takes slot `n % slots` in round
`n // slots`. The producer waits until the slot is `empty` of the round before, and its copy makes it
`full`; each consumer waits for that, and arrives on `empty` when it has read the tile.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import i1, i32, i64
from xdsl.ir import Operation, SSAValue

from ...analysis.memory.streams import Stream
from ...dialects import ttg, ttng
from ...dialects.encodings import SwizzledSharedEncodingAttr
from ...ir.release import Release, is_since
from ...rewriting import Builder


def share_channels(streams: Sequence[Stream]) -> list[list[Stream]]:
    """Loops that follow each other use the same rings, so that the producer runs on ahead."""
    channels: list[list[Stream]] = []
    for stream in streams:
        for channel in channels:
            is_alike = (channel[0].tile, channel[0].is_tma) == (stream.tile, stream.is_tma)
            if is_alike and channel[-1].loop is not stream.loop:
                channel.append(stream)
                break
        else:
            channels.append([stream])
    return channels


class Channel(NamedTuple):
    ring: SSAValue
    full: SSAValue
    empty: SSAValue

    @staticmethod
    def allocate(builder: Builder, tile: ttg.MemDescType, slots: int) -> "Channel":
        plain = SwizzledSharedEncodingAttr(vec=1, per_phase=1, max_phase=1, order=[0])
        barriers = ttg.MemDescType([slots, 1], i64, plain, tile.memory_space, mutable=True)
        types = tile.view([slots, *tile.get_shape()]), barriers, barriers
        channel = Channel(*(builder.emit(ttg.LocalAllocOp(each)) for each in types))
        for value, name in zip(channel, channel._fields, strict=True):
            value.name_hint = name
        return channel

    @property
    def slots(self) -> int:
        return ttg.memdesc_of(self.ring).get_shape()[0]

    def open(self, builder: Builder, fillers: int, readers: int) -> None:
        self._for_each(builder, self.full, lambda each: ttng.InitBarrierOp(each, fillers))
        self._for_each(builder, self.empty, lambda each: ttng.InitBarrierOp(each, readers))

    def close(self, builder: Builder) -> None:
        for barriers in (self.full, self.empty):
            self._for_each(builder, barriers, ttng.InvalBarrierOp)
        for buffer in self:
            builder.place(ttg.LocalDeallocOp(buffer))

    def _for_each(self, builder: Builder, of: SSAValue, make: Callable[[SSAValue], Operation]):
        for slot in range(self.slots):
            builder.place(make(builder.emit(ttg.MemDescIndexOp(of, builder.constant(slot, i32)))))

    def at(self, builder: Builder, of: SSAValue, tile: SSAValue) -> SSAValue:
        """The slot of the ring, or the mbarrier, for a tile."""
        return builder.emit(ttg.MemDescIndexOp(of, builder.rem(tile, self.slots, unsigned=True)))

    def _parity(self, builder: Builder, tile: SSAValue) -> SSAValue:
        return builder.and_(builder.div(tile, self.slots, unsigned=True), 1)

    def wait_until_full(self, builder: Builder, tile: SSAValue) -> None:
        builder.place(ttng.WaitBarrierOp(self.at(builder, self.full, tile), self._parity(builder, tile)))

    def wait_until_empty(self, builder: Builder, tile: SSAValue) -> None:
        """In the first round it passes at once."""
        parity = self._parity(builder, builder.add(tile, self.slots))
        builder.place(ttng.WaitBarrierOp(self.at(builder, self.empty, tile), parity))

    def expect(self, builder: Builder, tile: SSAValue, module: Operation) -> SSAValue:
        """Announces a TMA copy, and gives the mbarrier for it."""
        full, size = self.at(builder, self.full, tile), ttg.memdesc_of(self.ring).bytes_per_cta
        _meet(builder, module)
        builder.place(ttng.BarrierExpectOp(full, size // self.slots, builder.constant(1, i1)))
        return full

    def release(
        self, builder: Builder, tile: SSAValue, module: Operation, when: SSAValue | None = None
    ) -> None:
        _meet(builder, module)
        builder.place(ttng.ArriveBarrierOp(self.at(builder, self.empty, tile), 1, when))


def _meet(builder: Builder, module: Operation) -> None:
    """One thread arrives for its group. Since 3.8 the arrival brings its own barrier."""
    if not is_since(Release.V3_8, module):
        builder.place(ttg.barrier(module))
