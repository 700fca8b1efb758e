"""Builds the producer and the consumers from their slices."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, cast

from xdsl.dialects.builtin import i1, i32
from xdsl.ir import Operation, SSAValue

from ...analysis.memory.row_slices import Part, RowSlice
from ...analysis.memory.specialization import Specialization
from ...analysis.memory.streams import Copy, Stream, TmaCopy
from ...dialects import scf, ttg, ttng
from ...dialects._definitions.values import i32_array
from ...rewriting import Builder, add_carried
from ...rewriting.loops import branch
from ...rewriting.row_slices import SliceCopier
from .channels import Channel


class _Partition(SliceCopier):
    def __init__(
        self,
        plan: Specialization,
        slice_: RowSlice,
        channels: Mapping[Stream, Channel],
        builder: Builder,
        group: int = 0,
    ) -> None:
        super().__init__(slice_, group)
        self.plan, self.channels = plan, channels
        self.tiles = dict.fromkeys(channels.values(), builder.constant(0, i32))
        """For each channel, the number of the tile of the current or the next trip."""
        self.firsts = dict(self.tiles)
        """That of the first trip of the current or the last loop."""

    def streams_in(self, loop: scf.ForOp) -> list[Stream]:
        return [stream for stream in self.plan.streams if stream.loop is loop]

    def start_trip(self, builder: Builder, old: scf.ForOp, new: scf.ForOp) -> None:
        own = [self.channels[stream] for stream in self.streams_in(old)]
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
    @cached_property
    def _ends(self) -> dict[Stream, SSAValue]:
        """The number behind that of each stream's last tile."""
        return {}

    def copy(self, builder: Builder, op: Operation) -> None:
        stream = next((each for each in self.plan.streams if op in each.copies), None)
        if stream is not None and isinstance(op, Copy):
            self._push(builder, stream, op)
        elif isinstance(op, ttg.AsyncWaitOp):
            builder.place(ttg.AsyncWaitOp(op.num.value.data))
        elif isinstance(op, ttg.AsyncCommitGroupOp):
            builder.place(ttg.AsyncCommitGroupOp())
        else:
            super().copy(builder, op)

    def _push(self, builder: Builder, stream: Stream, copy: Copy) -> None:
        channel, ahead, loop = self.channels[stream], stream.copies.index(copy), stream.loop
        if stream not in self._ends:
            lb, ub, step = (self.copies[Part(value)] for value in loop.operands[:3])
            trips = builder.trip_count(cast(scf.ForOp, _Bounds(lb, ub, step, loop.unsigned_cmp)))
            count = builder.cast(trips, i32, unsigned=True)
            self._ends[stream] = builder.add(self.tiles[channel], count)
        tile = builder.add(self.tiles[channel], ahead) if ahead else self.tiles[channel]

        def fill(inner: Builder) -> Sequence[SSAValue]:
            channel.wait_until_empty(inner, tile)
            self._fill(inner, copy, channel, tile)
            return ()

        branch(builder, builder.compare("ult", tile, self._ends[stream]), fill, lambda _: ())

    def _fill(self, builder: Builder, old: Copy, channel: Channel, tile: SSAValue) -> None:
        sources = [self.copies[Part(value)] for value in self.plan.sources(old)]
        slot, new = channel.at(builder, channel.ring, tile), old.clone()
        if isinstance(old, TmaCopy):
            full = channel.expect(builder, tile, self.plan.end)
            new.operands = [*sources, full, slot, builder.constant(1, i1)]
            builder.place(new)
            return
        new.operands = [sources[0], slot, *sources[1:]]
        sizes = 1, 1, int(len(sources) > 1), int(len(sources) > 2)
        new.properties["operandSegmentSizes"] = i32_array(sizes)
        builder.place(new)
        full = channel.at(builder, channel.full, tile)
        builder.place(ttng.AsyncCopyMbarrierArriveOp(full, no_increment=True))


class Consumer(_Partition):
    homes: Mapping[Operation, SSAValue] = {}
    """The buffers that some allocations become a share of."""
    _awaited: Sequence[Stream] = ()
    _unfenced: Sequence[Stream] = ()

    def start_trip(self, builder: Builder, old: scf.ForOp, new: scf.ForOp) -> None:
        super().start_trip(builder, old, new)
        for stream in self.streams_in(old):
            channel = self.channels[stream]
            slot = channel.at(builder, channel.ring, self.tiles[channel])
            self.copies |= {Part(old_slot): slot for old_slot in stream.slots}
        if streams := self.streams_in(old):
            self._awaited = streams
            self._acquire(builder, [stream for stream in streams if _is_loaded(stream)])

    def copy(self, builder: Builder, op: Operation) -> None:
        first = [stream for stream in self.plan.streams if op is stream.reading()[0]]
        self._acquire(builder, first)
        if any(each in self._unfenced for each in first):
            builder.place(ttng.FenceAsyncSharedOp(False))
            self._unfenced = ()
        super().copy(builder, op)
        for stream in self.plan.streams:
            last, is_late = stream.completion()
            if op is last or (is_late and op is self.plan.last_wait(stream.loop)):
                # A trip waits for all its tiles first, so that `overlap-mma` can put off releases.
                self._acquire(builder, self._awaited)
                self._release(builder, stream, is_late)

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
        for stream in (each for each in streams if each in self._awaited):
            channel = self.channels[stream]
            channel.wait_until_full(builder, self.tiles[channel])
            is_operand = any(isinstance(op, ttng.WarpGroupDotOp) for op in stream.readers)
            if is_operand and not stream.is_tma:
                self._unfenced = *self._unfenced, stream
        self._awaited = [each for each in self._awaited if each not in streams]

    def _release(self, builder: Builder, stream: Stream, is_late: bool) -> None:
        channel = self.channels[stream]
        tile, when = self.tiles[channel], None
        if is_late:
            tile, when = builder.sub(tile, 1), builder.compare("ne", tile, self.firsts[channel])
        if stream.is_tma and _is_loaded(stream):
            builder.place(ttng.FenceAsyncSharedOp(False))
        channel.release(builder, tile, self.plan.end, when)


def _is_loaded(stream: Stream) -> bool:
    return any(isinstance(op, ttg.LocalLoadOp) for op in stream.readers)
