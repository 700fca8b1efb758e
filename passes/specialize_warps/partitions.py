"""Builds the producer and the consumers from their slices."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import Operation, SSAValue

from ...analysis.memory.row_slices import Part, RowSlice
from ...analysis.memory.specialization import Specialization
from ...analysis.memory.streams import Copy, Stream, TmaCopy, completion
from ...dialects import scf, ttg, ttng
from ...dialects._definitions.values import i32_array
from ...ir.structure import preceding
from ...rewriting import Builder, add_carried
from ...rewriting.loops import branch
from ...rewriting.row_slices import SliceCopier
from .channels import Batch, Channel, arrive, expect, slot_for, wait_for

Channels = Mapping[Batch, Channel]


class _Lane(NamedTuple):
    batch: Batch
    channel: Channel
    ring: SSAValue
    full: SSAValue


class _Partition(SliceCopier):
    def __init__(
        self, plan: Specialization, slice_: RowSlice, channels: Channels, zero: SSAValue, group: int
    ) -> None:
        super().__init__(slice_, group)
        self.plan, self.channels = plan, channels
        self.lanes = {
            stream: _Lane(batch, channel, ring, full)
            for batch, channel in channels.items()
            for stream, ring, full in zip(batch, channel.rings, channel.full, strict=True)
        }
        self.tiles = dict.fromkeys(channels.values(), zero)
        """For each channel, the number of the tile of the current or the next trip."""
        self.firsts = dict(self.tiles)
        """That of the first trip of the current or the last loop."""

    def start_trip(self, builder: Builder, old: scf.ForOp, new: scf.ForOp) -> None:
        own = [channel for batch, channel in self.channels.items() if batch[0].loop is old]
        self.firsts |= {channel: self.tiles[channel] for channel in own}
        firsts = list(dict.fromkeys(self.tiles[channel] for channel in own))
        add_carried(new, firsts, lambda tiles: [builder.add(tile, 1) for tile in tiles])
        counters = {row.initial: row.argument for row in new.carried()}
        self.tiles |= {channel: counters[self.tiles[channel]] for channel in own}

    def loop(self, builder: Builder, old: scf.ForOp) -> scf.ForOp:
        new = super().loop(builder, old)
        results = {row.argument: row.result for row in new.carried()}
        self.tiles = {channel: results.get(tile, tile) for channel, tile in self.tiles.items()}
        return new


class _Bounds(NamedTuple):
    lb: SSAValue
    ub: SSAValue
    step: SSAValue
    unsigned_cmp: object


class Producer(_Partition):
    def __init__(self, plan: Specialization, channels: Channels, zero: SSAValue) -> None:
        super().__init__(plan, plan.producer, channels, zero, 0)
        self.copies |= {part: part.value for part in plan.producer.given}
        self._ends: dict[Batch, SSAValue] = {}
        """The number behind that of its last tile."""

    def copy(self, builder: Builder, op: Operation) -> None:
        stream = next((each for each in self.lanes if op in each.copies), None)
        if stream is not None and isinstance(op, Copy):
            self._push(builder, stream, op)
        elif isinstance(op, ttg.AsyncWaitOp):
            builder.place(ttg.AsyncWaitOp(op.num.value.data))
        elif isinstance(op, ttg.AsyncCommitGroupOp):
            builder.place(ttg.AsyncCommitGroupOp())
        else:
            super().copy(builder, op)

    def _push(self, builder: Builder, stream: Stream, copy: Copy) -> None:
        lane, ahead, loop = self.lanes[stream], stream.copies.index(copy), stream.loop
        tile = self.tiles[lane.channel]
        if lane.batch not in self._ends:
            lb, ub, step = (self.copies[Part(value)] for value in loop.operands[:3])
            trips = builder.trip_count(cast(scf.ForOp, _Bounds(lb, ub, step, loop.unsigned_cmp)))
            self._ends[lane.batch] = builder.add(tile, builder.cast(trips, i32, unsigned=True))
        tile = builder.add(tile, ahead) if ahead else tile

        def fill(inner: Builder) -> Sequence[SSAValue]:
            if set(preceding(copy)).isdisjoint(each.copies[ahead] for each in lane.batch):
                wait_for(inner, lane.channel.empty, tile, earlier=True)
            self._fill(inner, copy, *(slot_for(inner, of, tile) for of in (lane.ring, lane.full)))
            return ()

        branch(builder, builder.compare("ult", tile, self._ends[lane.batch]), fill, lambda _: ())

    def _fill(self, builder: Builder, old: Copy, slot: SSAValue, full: SSAValue) -> None:
        sources, new = [self.copies[Part(v)] for v in self.plan.sources(old)], old.clone()
        if isinstance(old, TmaCopy):
            expect(builder, full, ttg.memdesc_of(slot).bytes_per_cta, old)
            new.operands = [*sources, full, slot, builder.constant(1, i1)]
            builder.place(new)
        else:
            new.operands = [sources[0], slot, *sources[1:]]
            sizes = 1, 1, int(len(sources) > 1), int(len(sources) > 2)
            new.properties["operandSegmentSizes"] = i32_array(sizes)
            builder.place(new)
            builder.place(ttng.AsyncCopyMbarrierArriveOp(full, no_increment=True))


class Consumer(_Partition):
    def __init__(self, plan: Specialization, channels: Channels, zero: SSAValue, group: int):
        super().__init__(plan, plan.consumer, channels, zero, group)
        self.homes: Mapping[Operation, SSAValue] = {}
        """The buffers that some allocations become a share of."""
        self._first_reads = {stream: stream.reading()[0] for stream in self.lanes}
        self._completions = {batch: completion(batch) for batch in channels}
        self._awaited: list[Stream] = []
        self._unfenced: list[Stream] = []

    def start_trip(self, builder: Builder, old: scf.ForOp, new: scf.ForOp) -> None:
        super().start_trip(builder, old, new)
        for stream, lane in self.lanes.items():
            if stream.loop is old:
                slot = slot_for(builder, lane.ring, self.tiles[lane.channel])
                self.copies |= dict.fromkeys(map(Part, stream.slots), slot)
                self._awaited.append(stream)
        self._acquire(builder, [stream for stream in self._awaited if stream.is_loaded])

    def copy(self, builder: Builder, op: Operation) -> None:
        needed = [stream for stream, first in self._first_reads.items() if op is first]
        self._acquire(builder, needed)
        if any(each in self._unfenced for each in needed):
            builder.place(ttng.FenceAsyncSharedOp(False))
            self._unfenced.clear()
        super().copy(builder, op)
        for batch, (last, is_late) in self._completions.items():
            if op is last or (is_late and op is self.plan.last_wait(batch[0].loop)):
                # A trip waits for all its tiles first, so that `overlap-mma` can put off releases.
                self._acquire(builder, self._awaited)
                self._release(builder, batch, is_late)

    def plain(self, builder: Builder, op: Operation, axis: int | None) -> Sequence[SSAValue]:
        if not isinstance(op, ttg.LocalAllocOp) or op.src is None:
            return super().plain(builder, op, axis)
        if op in self.homes:
            results = [self.cut(builder, self.homes[op], Part(op.result, axis))]
            builder.place(ttg.LocalStoreOp(self.copies[Part(op.src, axis)], results[0]))
        else:
            results = super().plain(builder, op, axis)
        builder.place(ttng.FenceAsyncSharedOp(False))
        return results

    def _acquire(self, builder: Builder, streams: Sequence[Stream]) -> None:
        for stream in [each for each in self._awaited if each in streams]:
            lane = self.lanes[stream]
            wait_for(builder, lane.full, self.tiles[lane.channel])
            self._awaited.remove(stream)
            if stream.is_operand and not stream.is_tma:
                self._unfenced.append(stream)

    def _release(self, builder: Builder, batch: Batch, is_late: bool) -> None:
        channel = self.channels[batch]
        tile, when = self.tiles[channel], None
        if is_late:
            tile, when = builder.sub(tile, 1), builder.compare("ne", tile, self.firsts[channel])
        if any(stream.is_tma and stream.is_loaded for stream in batch):
            builder.place(ttng.FenceAsyncSharedOp(False))
        arrive(builder, slot_for(builder, channel.empty, tile), when, self.plan.end)
