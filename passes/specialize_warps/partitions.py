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


class _Partition(SliceCopier):
    def __init__(
        self, plan: Specialization, slice_: RowSlice, channels: Channels, zero: SSAValue, group: int
    ) -> None:
        super().__init__(slice_, group)
        self.plan, self.channels = plan, channels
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
        streams = ((batch, each) for batch in self.channels for each in batch)
        if isinstance(op, Copy) and (
            found := next((e for e in streams if op in e[1].copies), None)
        ):
            self._push(builder, *found, op)
        elif isinstance(op, ttg.AsyncWaitOp):
            builder.place(ttg.AsyncWaitOp(op.num.value.data))
        elif isinstance(op, ttg.AsyncCommitGroupOp):
            builder.place(ttg.AsyncCommitGroupOp())
        else:
            super().copy(builder, op)

    def _push(self, builder: Builder, batch: Batch, stream: Stream, copy: Copy) -> None:
        channel, ahead, loop = self.channels[batch], stream.copies.index(copy), stream.loop
        tile = self.tiles[channel]
        if batch not in self._ends:
            lb, ub, step = (self.copies[Part(value)] for value in loop.operands[:3])
            trips = builder.trip_count(cast(scf.ForOp, _Bounds(lb, ub, step, loop.unsigned_cmp)))
            self._ends[batch] = builder.add(tile, builder.cast(trips, i32, unsigned=True))
        tile = builder.add(tile, ahead) if ahead else tile
        earlier = len(set(preceding(copy)).intersection(each.copies[ahead] for each in batch))

        def fill(inner: Builder) -> Sequence[SSAValue]:
            full = slot_for(inner, channel.full, tile)
            if not earlier:
                wait_for(inner, channel.empty, tile, earlier=True)
            if not earlier and stream.is_tma:
                expect(inner, full, sum(each.tile.bytes_per_cta for each in batch), copy)
            slot = slot_for(inner, channel.rings[batch.index(stream)], tile)
            inner.place(self._redirected(inner, copy, slot, full))
            if earlier == len(batch) - 1 and not stream.is_tma:
                inner.place(ttng.AsyncCopyMbarrierArriveOp(full, no_increment=True))
            return ()

        branch(builder, builder.compare("ult", tile, self._ends[batch]), fill, lambda _: ())

    def _redirected(self, builder: Builder, old: Copy, slot: SSAValue, full: SSAValue) -> Copy:
        sources, new = [self.copies[Part(v)] for v in self.plan.sources(old)], old.clone()
        if isinstance(old, TmaCopy):
            new.operands = [*sources, full, slot, builder.constant(1, i1)]
        else:
            new.operands = [sources[0], slot, *sources[1:]]
            sizes = 1, 1, int(len(sources) > 1), int(len(sources) > 2)
            new.properties["operandSegmentSizes"] = i32_array(sizes)
        return new


class Consumer(_Partition):
    def __init__(self, plan: Specialization, channels: Channels, zero: SSAValue, group: int):
        super().__init__(plan, plan.consumer, channels, zero, group)
        self.homes: Mapping[Operation, SSAValue] = {}
        """The buffers that some allocations become a share of."""
        self._first_reads = {(b, each): each.reading()[0] for b in channels for each in b}
        self._completions = {batch: completion(batch) for batch in channels}
        self._awaited: list[Batch] = []
        self._unfenced: list[Stream] = []

    def start_trip(self, builder: Builder, old: scf.ForOp, new: scf.ForOp) -> None:
        super().start_trip(builder, old, new)
        for batch, channel in self.channels.items():
            if batch[0].loop is old:
                self._awaited.append(batch)
                for stream, ring in zip(batch, channel.rings, strict=True):
                    slot = slot_for(builder, ring, self.tiles[channel])
                    self.copies |= dict.fromkeys(map(Part, stream.slots), slot)
        self._acquire(builder, [b for b in self._awaited if any(each.is_loaded for each in b)])

    def copy(self, builder: Builder, op: Operation) -> None:
        needed = [pair for pair, first in self._first_reads.items() if op is first]
        self._acquire(builder, [batch for batch, _ in needed])
        if any(stream in self._unfenced for _, stream in needed):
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

    def _acquire(self, builder: Builder, batches: Sequence[Batch]) -> None:
        for batch in [each for each in self._awaited if each in batches]:
            wait_for(builder, self.channels[batch].full, self.tiles[self.channels[batch]])
            self._awaited.remove(batch)
            self._unfenced += (each for each in batch if each.is_operand and not each.is_tma)

    def _release(self, builder: Builder, batch: Batch, is_late: bool) -> None:
        channel = self.channels[batch]
        tile, when = self.tiles[channel], None
        if is_late:
            tile, when = builder.sub(tile, 1), builder.compare("ne", tile, self.firsts[channel])
        if any(stream.is_tma and stream.is_loaded for stream in batch):
            builder.place(ttng.FenceAsyncSharedOp(False))
        arrive(builder, slot_for(builder, channel.empty, tile), when, self.plan.end)
