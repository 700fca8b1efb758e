"""Divides a stretch of a kernel between a producer, which copies tiles, and their consumers.

The stretch holds one or more pipelined loops and what leads up to them. It writes nothing to global
memory, and all warps meet at its two ends, so that only its streams need ordering. The consumers
get all that depends on a tile or a dot, and the arithmetic on it that follows the loops. What the
rest of the kernel needs of that, they hand over through shared memory.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

from xdsl import traits
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from ...dialects import arith, scf, tt, ttg, ttng
from ...dialects.tt.elementwise import ForeignCodeOp
from ...ir import effects as fx
from ...ir.dataflow import alternatives, root_of
from ...ir.interfaces import Assumption, Loop, Reduction
from ...ir.refusal import Refusal, demand
from ...ir.structure import (
    ancestor_in,
    ancestors,
    contains,
    enclosing_function,
    following,
    is_constant,
    preceding,
    users,
)
from ...ir.types import element_of, is_ranked_tensor, shape_of
from ..scalars.convergence import Convergence
from .row_slices import Part, RowSlice, Sharing
from .streams import Copy, Stream, TmaCopy, streams_of

Dot, DotWait = ttng.WarpGroupDotOp, ttng.WarpGroupDotWaitOp
GROUPING = (ttg.AsyncCommitGroupOp, ttg.AsyncWaitOp)
_RETIRING = (ttg.LocalDeallocOp, ttng.InvalBarrierOp)
_ANYWHERE = (Dot, DotWait, *GROUPING, ttng.FenceAsyncSharedOp, Assumption)


def users_through_views(buffer: SSAValue) -> Iterator[Operation]:
    for op in users(buffer):
        yield op
        for effect in fx.of(op).sure((fx.View, fx.Forward)):
            if effect.source is buffer:
                yield from users_through_views(effect.result)


class Specialization:
    """Of `loop` and the loops after it that can join it. Raises Refusal."""

    def __init__(self, loop: scf.ForOp, sharing: Sharing) -> None:
        self.sharing, self.block = sharing, [*reversed([*preceding(loop)]), loop, *following(loop)]
        self.loops, self.streams = [loop], streams_of(loop)
        demand(self.streams, "Triton has not pipelined its loads")
        self.handshakes = _handshakes(self.streams)
        """The mbarriers by which TMA has told of the tiles, and all that touches them."""
        self._find_stretch()
        self._divide()
        threads = Convergence(enclosing_function(loop))
        threads.require(op for each in self.scope for op in each.walk() if isinstance(op, Dot))
        given = [part.value for part in self.consumer.given if not shape_of(part.value.type)]
        demand(threads.agrees_on(loop, given), "threads may disagree on one of its scalars")

    def _obstacle(self, op: Operation) -> Operation | None:
        """An op that no partition can run."""
        copies = {copy for stream in self.streams for copy in stream.copies}
        if isinstance(op, (*_RETIRING, ttng.WaitBarrierOp)):
            return None
        for inner in op.walk():
            if not (inner in copies or inner in self.handshakes or _is_harmless(inner)):
                return inner
        return None

    def _find_stretch(self) -> None:
        first = self.loops[0]
        culprit = self._obstacle(first)
        demand(culprit is None, "it does more than load and compute", culprit)
        for later in following(first):
            if isinstance(later, scf.ForOp) and contains(later, Dot) and not self._join(later):
                break
        last = end = self.loops[-1]
        for op in following(last):
            if isinstance(op, (*_RETIRING, DotWait, ttg.AsyncWaitOp)):
                end = op
            elif not _is_pure(op):
                break
        self.end = end
        """The partitions take its place."""
        rest = set(following(end))

        def fits(op: Operation) -> bool:
            is_filled = isinstance(op, ttg.LocalAllocOp) and op.src is not None
            later = users_through_views(op.results[0]) if is_filled else ()
            is_needed = any(ancestor_in(op.parent, user) in {None, *rest} for user in later)
            return self._obstacle(op) is None and not is_needed

        self.stretch = [*takewhile(fits, (end, *preceding(end)))][::-1]
        copies = (copy for stream in self.streams for copy in stream.copies[:-1])
        is_whole = all(op in self.stretch for op in (*copies, *self.loops))
        culprit = self.stretch[0].prev_op
        demand(is_whole, "more than loads and arithmetic stands between its first copies and it", culprit)

    def _join(self, later: scf.ForOp) -> bool:
        before = self.streams, self.handshakes
        with suppress(Refusal):
            self.streams = self.streams + (found := streams_of(later))
            self.handshakes = _handshakes(self.streams)
            between = takewhile(lambda op: op is not later, following(self.loops[-1]))
            if found and not any(map(self._obstacle, (*between, later))):
                self.loops.append(later)
                return True
        self.streams, self.handshakes = before
        return False

    def _divide(self) -> None:
        self.deferred = [op for op in self.stretch if isinstance(op, _RETIRING)]
        """They come after the partitions."""
        self.scope = dict.fromkeys(
            op
            for op in self.stretch
            if not (_is_pure(op) or op in self.deferred or _is_empty_buffer(op))
        )
        """The ops that the partitions replace."""
        self._later = {*self.stretch, *following(self.end)}
        regions = {each.parent_region() for each in (self.end, *ancestors(self.end))}
        ops = (op for op in enclosing_function(self.end).walk() if op.parent_region() in regions)
        self.movable = dict.fromkeys(filter(self._is_movable, ops))
        """Pure ops, which each partition that needs them repeats."""
        self._find_local_streams()
        self.outputs: list[Part] = []
        """What the consumers hand over."""
        self.passed: list[SSAValue] = []
        """What the producer yields."""
        self._find_results()
        self._fill_producer()
        self._fill_consumer()

    def _is_movable(self, op: Operation) -> bool:
        """A scalar from before the stretch is captured instead."""
        if op in self._later and op not in self.stretch:
            return _is_pure(op) and (traits.is_speculatable(op) or isinstance(op, Reduction))
        is_large = any(shape_of(value.type) for value in op.results)
        return (is_large or is_constant(op) or op in self._later) and _is_pure(op)

    def _slice(self, sharing: Sharing | None = None, parts: Iterable[Part] = ()) -> RowSlice:
        whole = Sharing(1, self.sharing.before, self.sharing.before)
        slots = {slot for stream in self.streams for slot in stream.slots}
        found = RowSlice(self.scope, self.movable, sharing or whole, slots)
        found.want(parts)
        for value, _ in found.given:
            is_early = value.owner not in self._later or _is_empty_buffer(value.owner)
            demand(is_early, "a value is not yet computed where it is needed")
        return found

    def sources(self, copy: Copy) -> list[SSAValue]:
        """What the producer needs for a copy."""
        if isinstance(copy, TmaCopy):
            return [copy.desc, *copy.coord, *copy.offsets]
        mask = next(each.masks[copy] for each in self.streams if copy in each.masks)
        return [copy.src, *filter(None, (mask, mask and copy.other))]

    def _find_local_streams(self) -> None:
        """Those from which the producer takes addresses stay as they are, in its partition."""
        copies = (copy for stream in self.streams for copy in stream.copies)
        needs = self._slice(parts=(Part(v) for copy in copies for v in self.sources(copy)))
        self.local = [s for s in self.streams if any(slot in needs.axes for slot in s.slots)]
        self.streams = [each for each in self.streams if each not in self.local]
        for stream in self.local:
            demand(not stream.is_tma, "an address comes from a tile of TMA", stream.copies[-1])
        demand(self.streams, "all that it copies is needed for addresses")

    def _needs_consumers(self, slice_: RowSlice) -> bool:
        slots = (slot for stream in self.streams for slot in stream.slots)
        return any(isinstance(op, Dot) for op in slice_.ops) or any(s in slice_.axes for s in slots)

    def _find_results(self) -> None:
        block, inside = self.end.parent, {*self.scope, *self.movable, *self.deferred}
        ops = [op for op in (*self.stretch, *following(self.end)) if op in inside]
        of_consumers: set[SSAValue] = set()
        for op in ops:
            if op in self.scope:
                own = (v for v in op.results if not isinstance(v.type, ttg.AsyncTokenType))
                own = (v for v in own if v.first_use)
                of_consumers |= {v for v in own if self._needs_consumers(self._slice(parts=[Part(v)]))}
            elif any(v in of_consumers for inner in op.walk() for v in inner.operands):
                of_consumers.update(op.results)
        needed: dict[SSAValue, list[Operation]] = {}
        for value in (value for op in ops for value in op.results):
            if found := [op for op in users(value) if ancestor_in(block, op) not in inside]:
                needed[value] = found
        for op in reversed(ops):
            for value in (value for value in op.results if value in needed):
                if op in self.scope and value not in of_consumers:
                    is_plain = not isinstance(value.type, ttg.MemDescType | ttg.AsyncTokenType)
                    demand(is_plain, "one of its buffers is used after it", needed[value][0])
                    self.passed.append(value)
                elif op in self.scope:
                    self.outputs.append(self._part(value))
                elif not (value in of_consumers and self._hand_over(value, needed[value])):
                    for used in (v for inner in op.walk() for v in inner.operands):
                        needed.setdefault(used, []).append(op)

    def _hand_over(self, value: SSAValue, takers: Sequence[Operation]) -> bool:
        """Not what is larger than its source, nor a product that a later sum would have taken in."""
        is_wider = isinstance(value.owner, tt.BroadcastOp | tt.ExpandDimsOp | arith.ExtFOp)
        is_fused = isinstance(value.owner, arith.MulfOp | arith.NegfOp) and any(
            isinstance(op, arith.AddfOp | arith.SubfOp) or op in self.movable for op in takers
        )
        with suppress(Refusal):
            demand(not is_wider and not is_fused, "")
            self.outputs.append(self._part(value))
            return True
        return False

    def _part(self, value: SSAValue) -> Part:
        """The first way to share it out that works."""
        element, op = element_of(value.type), value.owner
        assert isinstance(op, Operation)
        is_plain = element != i1 and not isinstance(element, tt.PointerType)
        demand(is_ranked_tensor(value.type) and is_plain, "a result cannot be handed over", op)
        refusals: list[Refusal] = []
        for axis in range(len(shape_of(value.type))) if self.sharing.groups > 1 else [None]:
            try:
                self._slice(self.sharing, [Part(value, axis)])
                return Part(value, axis)
            except Refusal as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def _fill_producer(self) -> None:
        self.producer = producer = self._slice(parts=map(Part, self.passed))
        moved = {copy for stream in self.streams for copy in stream.copies}
        for stream in self.streams:
            bounds = stream.loop.operands[:3]
            is_known = all(
                value.owner not in following(stream.copies[0]) for value in bounds
            )
            demand(is_known, "its bounds are computed after its first copies")
            for copy in stream.copies:
                producer.keep(copy, map(Part, self.sources(copy)))
        for copy in (copy for stream in self.local for copy in stream.copies):
            producer.keep(copy, map(Part, copy.operands))
        others = (op for op in enclosing_function(self.end).walk() if op not in moved)
        if any(isinstance(op, ttg.AsyncCopyGlobalToLocalOp) for op in others):
            for op in self._ops_in_scope(GROUPING):
                producer.keep(op)
        demand(not self._needs_consumers(producer), "what it copies depends on what it computes")
        rings = [stream.ring for stream in self.local]
        for value, _ in producer.given:
            is_foreign = isinstance(value.type, ttg.MemDescType) and value not in rings
            demand(not is_foreign, "an address comes from shared memory")

    def _ops_in_scope(self, kind: type | tuple[type, ...]) -> list[Operation]:
        return [op for each in self.scope for op in each.walk() if isinstance(op, kind)]

    def _fill_consumer(self) -> None:
        self.consumer = consumer = self._slice(self.sharing, self.outputs)
        axis = 0 if self.sharing.groups > 1 else None
        consumer.want(Part(dot.results[0], axis) for dot in self._ops_in_scope(Dot))
        for wait in self._ops_in_scope((DotWait, ttng.WaitBarrierOp)):
            if isinstance(wait, DotWait):
                consumer.keep(wait)
            elif wait not in self.handshakes:
                consumer.keep(wait, map(Part, wait.operands))
        for stream in self.streams:
            demand(all(op in consumer.ops for op in stream.readers), "a tile is read for nothing")
            if stream.completion().is_in_next_trip:
                self.last_wait(stream.loop)
        self._require_nothing_in_flight()
        for value, _ in consumer.given:
            if isinstance(value.type, ttg.MemDescType):
                is_plain = isinstance(root_of(value).owner, ttg.LocalAllocOp) and not any(
                    isinstance(op, ttg.AsyncCopyGlobalToLocalOp)
                    for op in users_through_views(root_of(value))
                )
                demand(is_plain, "it reads a buffer that only the producer waits for")
            elif is_ranked_tensor(value.type):
                element = element_of(value.type)
                is_plain = element != i1 and not isinstance(element, tt.PointerType)
                demand(is_plain, "an earlier mask or pointer cannot be handed over")
                demand(not _may_be_in_flight(value), "an earlier dot may be in flight")

    def last_wait(self, loop: scf.ForOp) -> Operation:
        """For the dots that `loop` leaves in flight."""
        for op in following(loop):
            if op not in self.stretch or contains(op, Dot):
                break
            if isinstance(op, DotWait) and not op.pendings.value.data:
                return op
        raise Refusal("its last dots are not waited for right after it", loop)

    def _require_nothing_in_flight(self) -> None:
        for part in self.outputs:
            demand(not _may_be_in_flight(part.value), "its last dots are not waited for after it")
        last = self.loops[-1]
        effects = fx.within(last).sure((fx.Commit, fx.Wait))
        final = [each for each in effects if each.queue is fx.Queue.WGMMA][-1]
        if not isinstance(final, fx.Wait) or final.pending:
            self.last_wait(last)


def _is_pure(op: Operation) -> bool:
    is_plain = bool(op.results) and fx.within(op).only(fx.View) and not contains(op, Loop)
    return is_plain and all(map(_is_harmless, op.walk()))


def _is_empty_buffer(op: object) -> bool:
    return isinstance(op, ttg.LocalAllocOp) and op.src is None


def _is_harmless(op: Operation) -> bool:
    """Whether any warps may run it, on their own and more than once."""
    if isinstance(op, ForeignCodeOp) and op.reads_special_registers:
        return False
    if isinstance(op, _ANYWHERE):
        return True
    if isinstance(op, ttg.LocalAllocOp):
        return True

    def is_own(effect: fx.Effect) -> bool:
        if isinstance(effect, fx.Access):
            is_read = isinstance(effect, fx.Read) and effect.proxy is fx.Proxy.GENERIC
            return isinstance(effect.buffer, fx.Scratch) or (is_read and effect.until is None)
        is_local = isinstance(effect, fx.Barrier) and effect.scope is not fx.Scope.CLUSTER
        return is_local or isinstance(effect, fx.View | fx.Forward)

    return all(map(is_own, fx.of(op).worst_case))


def _handshakes(streams: Sequence[Stream]) -> dict[Operation, None]:
    copies = [copy for stream in streams for copy in stream.copies if isinstance(copy, TmaCopy)]
    known = (ttng.InitBarrierOp, ttng.BarrierExpectOp, ttng.WaitBarrierOp, *_RETIRING)
    found: dict[Operation, None] = {}
    for barriers in dict.fromkeys(root_of(copy.barrier) for copy in copies):
        demand(isinstance(barriers.owner, ttg.LocalAllocOp), "an mbarrier is picked at run time")
        for op in users_through_views(barriers):
            is_own = isinstance(op, (*known, ttg.MemDescIndexOp)) or op in copies
            demand(is_own, "an mbarrier serves more than its tiles", op)
            found[op] = None
    return found


def _may_be_in_flight(value: SSAValue) -> bool:
    seen = set(pending := [value])
    for each in pending:
        if isinstance(op := each.owner, Dot) and not fx.of(op).may(fx.Wait):
            return True
        if not isinstance(op, DotWait) or op.pendings.value.data:
            pending += (new := set(alternatives(each)) - seen)
            seen |= new
    return False
