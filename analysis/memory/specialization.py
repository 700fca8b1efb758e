"""Divides a `Stretch` between a producer, which copies tiles, and their consumers.

The consumers get all that depends on a tile or a dot, and the arithmetic on it that follows the
loops. What the rest of the kernel needs of that, they hand over through shared memory.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from xdsl import traits
from xdsl.dialects.builtin import i1
from xdsl.ir import Operation, SSAValue

from ...dialects import arith, scf, tt, ttg, ttng
from ...dialects.tt.reductions import CombiningOp
from ...ir import effects as fx
from ...ir.dataflow import alternatives, root_of, users_through_views
from ...ir.refusal import Refusal, demand
from ...ir.structure import (
    ancestor_in,
    ancestors,
    contains,
    enclosing_function,
    following,
    is_constant,
    op_of,
    users,
)
from ...ir.types import element_of, is_ranked_tensor, shape_of
from ..scalars.convergence import Convergence
from .row_slices import Part, RowSlice, Sharing
from .streams import Copy, TmaCopy, completion
from .stretches import GROUPING, RETIRING, Dot, DotWait, Stretch, is_repeatable


class Specialization:
    """Raises Refusal."""

    def __init__(self, stretch: Stretch, sharing: Sharing) -> None:
        self.sharing, self.stretch, self.streams = sharing, stretch, stretch.streams
        self.end = stretch.ops[-1]
        """The partitions go behind it."""
        self.deferred = [op for op in stretch.ops if isinstance(op, RETIRING)]
        """They come after the partitions."""
        staying = (op for op in stretch.ops if is_repeatable(op) or _is_empty_buffer(op))
        others = {*staying, *self.deferred}
        self.scope = dict.fromkeys(op for op in stretch.ops if op not in others)
        """The ops that the partitions replace."""
        self._rest = set(following(self.end))
        self._later = {*stretch.ops, *self._rest}
        regions = {each.parent_region() for each in (self.end, *ancestors(self.end))}
        ops = (op for op in enclosing_function(self.end).walk() if op.parent_region() in regions)
        self.movable = dict.fromkeys(filter(self._is_movable, ops))
        """Pure ops, which each partition that needs them repeats."""
        self.local = self._find_local_rings()
        """They stay as they are, in the producer, which takes addresses from them."""
        self.outputs: list[Part] = []
        """What the consumers hand over."""
        self.passed: list[SSAValue] = []
        """What the producer yields."""
        self._find_results()
        self.producer, self.consumer = self._find_producer(), self._find_consumer()
        self._require_inputs()
        self._require_nothing_in_flight()

    def sources(self, copy: Copy) -> list[SSAValue]:
        """What the producer needs for a copy."""
        if isinstance(copy, TmaCopy):
            return [copy.desc, *copy.coord, *copy.offsets]
        mask = next(each.masks[copy] for each in self.stretch.streams if copy in each.masks)
        return [copy.src, *filter(None, (mask, mask and copy.other))]

    def last_wait(self, loop: scf.ForOp) -> Operation:
        """For the dots that `loop` leaves in flight."""
        for op in following(loop):
            if op in self._rest or contains(op, Dot):
                break
            if isinstance(op, DotWait) and not op.pendings.value.data:
                return op
        raise Refusal("its last dots are not waited for right after it", loop)

    def fewest_slots(self) -> int:
        """A tile is released in the next trip, whose own tiles must not have to wait for that."""
        fewest = 2
        for loop in self.stretch.loops:
            streams = [each for each in self.streams if each.loop is loop]
            due: dict[Operation, int]
            due = {c: tile - s.distance for s in streams for tile, c in enumerate(s.copies[:-1])}
            order = [due[op] for op in self.stretch.ops if op in due]
            demand(order == sorted(order), "its first tiles are copied out of order")
            distances = [each.distance for each in streams] or [0]
            fewest = max(fewest, 2 + max(distances) - min(distances))
        return fewest

    def _is_movable(self, op: Operation) -> bool:
        """A scalar from before the stretch is captured instead."""
        if op in self._rest:
            is_safe = traits.is_speculatable(op) or isinstance(op, CombiningOp)
            return is_safe and is_repeatable(op)
        is_large = any(shape_of(value.type) for value in op.results)
        return (is_large or is_constant(op) or op in self._later) and is_repeatable(op)

    def _slice(self, parts: Iterable[Part], sharing: Sharing | None = None) -> RowSlice:
        whole = Sharing(1, self.sharing.before, self.sharing.before)
        slots = {slot for stream in self.streams for slot in stream.slots}
        found = RowSlice(self.scope, self.movable, sharing or whole, slots)
        found.want(parts)
        for value, _ in found.given:
            is_early = value.owner not in self._later or _is_empty_buffer(value.owner)
            demand(is_early, "a value is not yet computed where it is needed")
        return found

    def _in_scope(self) -> list[Operation]:
        return [op for each in self.scope for op in each.walk()]

    def _find_local_rings(self) -> list[SSAValue]:
        copies = (copy for stream in self.streams for copy in stream.copies)
        needs = self._slice(Part(value) for copy in copies for value in self.sources(copy))
        local = [each for each in self.streams if any(slot in needs.axes for slot in each.slots)]
        self.streams = [each for each in self.streams if each not in local]
        for stream in local:
            demand(not stream.is_tma, "an address comes from a tile of TMA", stream.copies[-1])
        demand(self.streams, "all that it copies is needed for addresses")
        return [*self.stretch.irregular, *(each.ring for each in local)]

    def _needs_consumers(self, slice_: RowSlice) -> bool:
        slots = (slot for stream in self.streams for slot in stream.slots)
        return any(isinstance(op, Dot) for op in slice_.ops) or any(s in slice_.axes for s in slots)

    def _find_results(self) -> None:
        """Backwards from what the rest needs, to the last values that the consumers can compute."""
        inside = {*self.scope, *self.movable, *self.deferred}
        ops = [op for op in (*self.stretch.ops, *following(self.end)) if op in inside]
        of_consumers: set[SSAValue] = set()
        takers: dict[SSAValue, list[Operation]] = {}
        results = [(op, value) for op in ops for value in op.results if value.first_use]
        for op, value in results:
            if op not in self.scope:
                is_theirs = any(v in of_consumers for each in op.walk() for v in each.operands)
            else:
                is_token = isinstance(value.type, ttg.AsyncTokenType)
                is_theirs = not is_token and self._needs_consumers(self._slice([Part(value)]))
            of_consumers |= {value} if is_theirs else set()
            takers[value] = [e for e in users(value) if ancestor_in(op.parent, e) not in inside]
        for op, value in reversed(results):
            if not takers.get(value):
                continue
            if op in self.scope and value in of_consumers:
                self.outputs.append(self._part(value))
            elif op in self.scope:
                is_plain = not isinstance(value.type, ttg.MemDescType | ttg.AsyncTokenType)
                demand(is_plain, "one of its buffers is used after it", takers[value][0])
                self.passed.append(value)
            elif not (value in of_consumers and self._hand_over(value, takers[value])):
                for used in (each for inner in op.walk() for each in inner.operands):
                    takers.setdefault(used, []).append(op)

    def _hand_over(self, value: SSAValue, takers: Sequence[Operation]) -> bool:
        """Not what is larger than its source, nor a product that a later sum may take in."""
        is_wider = isinstance(value.owner, tt.BroadcastOp | tt.ExpandDimsOp | arith.ExtFOp)
        is_fused = isinstance(value.owner, arith.MulfOp | arith.NegfOp) and any(
            isinstance(op, CombiningOp) or is_repeatable(op) for op in takers
        )
        if not is_wider and not is_fused:
            with suppress(Refusal):
                self.outputs.append(self._part(value))
                return True
        return False

    def _part(self, value: SSAValue) -> Part:
        """The first way to share it out that works."""
        demand(_can_be_stored(value), "a result cannot be handed over", op_of(value))
        refusals: list[Refusal] = []
        for axis in range(len(shape_of(value.type))) if self.sharing.groups > 1 else [None]:
            try:
                self._slice([Part(value, axis)], self.sharing)
                return Part(value, axis)
            except Refusal as refusal:
                refusals.append(refusal)
        raise refusals[0]

    def _find_producer(self) -> RowSlice:
        producer = self._slice(map(Part, self.passed))
        moved = {copy for stream in self.streams for copy in stream.copies}
        for stream in self.streams:
            bounds, later = stream.loop.operands[:3], set(following(stream.copies[0]))
            is_known = all(value.owner not in later for value in bounds)
            demand(is_known, "its bounds are computed after its first copies")
            for copy in stream.copies:
                producer.keep(copy, map(Part, self.sources(copy)))
        others = (op for op in enclosing_function(self.end).walk() if op not in moved)
        if any(isinstance(op, ttg.AsyncCopyGlobalToLocalOp) for op in others):
            for op in self._in_scope():
                if isinstance(op, ttg.AsyncCopyGlobalToLocalOp) and op not in moved:
                    producer.keep(op, map(Part, op.operands))
                elif isinstance(op, GROUPING) or _is_barrier(op):
                    producer.keep(op)
        demand(not self._needs_consumers(producer), "what it copies depends on what it computes")
        for value, _ in producer.given:
            is_foreign = isinstance(value.type, ttg.MemDescType) and value not in self.local
            demand(not is_foreign, "an address comes from shared memory")
        return producer

    def _find_consumer(self) -> RowSlice:
        axis = 0 if self.sharing.groups > 1 else None
        dots = [Part(op.d, axis) for op in self._in_scope() if isinstance(op, Dot)]
        consumer = self._slice([*self.outputs, *dots], self.sharing)
        for op in self._in_scope():
            if isinstance(op, DotWait):
                consumer.keep(op)
            elif isinstance(op, ttng.WaitBarrierOp) and op not in self.stretch.handshakes:
                consumer.keep(op, map(Part, op.operands))
        for op in (op for op in consumer.ops if isinstance(op, DotWait)):
            demand(any(v in consumer.axes for v in op.inputs), "a wait is for no dot of it", op)
        for stream in self.streams:
            demand(all(op in consumer.ops for op in stream.readers), "a tile is read for nothing")
        return consumer

    def _require_inputs(self) -> None:
        scalars: list[SSAValue] = []
        for value, _ in self.consumer.given:
            if isinstance(value.type, ttg.MemDescType):
                if (root := root_of(value)) in self.stretch.irregular:
                    raise self.stretch.irregular[root]
                writers = map(type, users_through_views(root))
                is_plain = ttg.AsyncCopyGlobalToLocalOp not in writers
                is_plain &= isinstance(root.owner, ttg.LocalAllocOp)
                demand(is_plain, "it reads a buffer that only the producer waits for")
            elif is_ranked_tensor(value.type):
                demand(_can_be_stored(value), "an earlier mask or pointer cannot be handed over")
                demand(not _may_be_in_flight(value), "an earlier dot may be in flight")
            else:
                scalars.append(value)
        threads = Convergence(enclosing_function(self.end))
        threads.require(op for op in self._in_scope() if isinstance(op, Dot))
        demand(threads.agrees_on(self.end, scalars), "threads may disagree on one of its scalars")

    def _require_nothing_in_flight(self) -> None:
        for stream in self.streams:
            if completion([stream]).is_in_next_trip:
                self.last_wait(stream.loop)
        last = self.stretch.loops[-1]
        effects = fx.within(last).sure((fx.Commit, fx.Wait))
        final = [each for each in effects if each.queue is fx.Queue.WGMMA][-1]
        if not isinstance(final, fx.Wait) or final.pending:
            self.last_wait(last)
        for value in (*(part.value for part in self.outputs), *self.passed):
            demand(not _may_be_in_flight(value), "its last dots are not waited for after it")


def _is_empty_buffer(op: object) -> bool:
    return isinstance(op, ttg.LocalAllocOp) and op.src is None


def _is_barrier(op: Operation) -> bool:
    return any(not each.hidden for each in fx.of(op).sure(fx.Barrier))


def _can_be_stored(value: SSAValue) -> bool:
    element = element_of(value.type)
    is_number = element != i1 and not isinstance(element, tt.PointerType)
    return is_ranked_tensor(value.type) and is_number


def _may_be_in_flight(value: SSAValue) -> bool:
    seen = set(pending := [value])
    for each in pending:
        if isinstance(op := each.owner, Dot) and not fx.of(op).may(fx.Wait):
            return True
        if not isinstance(op, DotWait) or op.pendings.value.data:
            pending += (new := set(alternatives(each)) - seen)
            seen |= new
    return False
