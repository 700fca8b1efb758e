"""When two accesses need a barrier of their group between them.

An access that outlasts its op is ordered by a barrier only from the wait that completes it. If
that is a wait on an mbarrier which all threads perform, each has seen for itself, and no barrier
is needed at all.
"""

from collections.abc import Iterable

from ...ir import effects as fx
from .graph import DATA_MODES, Access, Acquire, Act, Mode, Node, Release, Traits
from .rules import Fact, Rules, Stage, Verdict, overlap

_OPAQUE = (Mode.UNKNOWN, Mode.MEET)
_SIGNALS = (Mode.ARRIVE, Mode.ANNOUNCE, Mode.HOLD, Mode.COMPLETE)
_WAITS = (Mode.WAIT, Mode.LONE_WAIT)
_PENDING = (Stage.EXPOSED, Stage.OWED, Stage.FENCED)


class BarrierRules(Rules):
    def is_sink(self, access: Access) -> bool:
        traits = access.traits
        if self.cautious:
            return True
        if traits.mode is Mode.UNKNOWN and not traits.group.kernel.has_shared_memory:
            return False
        return not traits.is_suspected and traits.space is not fx.Space.GLOBAL

    def issued(self, access: Access) -> Iterable[Fact]:
        traits = access.traits
        if not self.is_sink(access) or traits.mode in (Mode.LONE_FENCE, Mode.BORROW):
            return
        if not traits.outlasts:
            yield from self.completed(access)
            return
        if traits.queue in traits.group.kernel.deepest_wait:
            yield Fact(access, Stage.IN_FLIGHT)
        # Waits for tensor memory may still be to come, and MMAs run in the order of issue.
        if traits.space is fx.Space.TENSOR and (self.cautious or not traits.is_async):
            yield Fact(access, Stage.EXPOSED)
        # Triton counts on any barrier after a wgmma's issue, even one ahead of its wait.
        if traits.queue is fx.Queue.WGMMA and self.cautious:
            yield Fact(access, Stage.EXPOSED)

    def completed(self, access: Access) -> Iterable[Fact]:
        traits = access.traits
        yield Fact(access, Stage.EXPOSED)
        # The ISA vouches for "access, fence, barrier, async op" only in that order. A barrier
        # that keeps it so must stay, so the access is followed as far as its fence.
        if self.cautious and traits.group.kernel.has_fences and traits.is_generic_shared:
            yield Fact(access, Stage.UNFENCED)

    def enters(self, fact: Fact) -> bool:
        return False

    def after(self, act: Act, node: Node, fact: Fact) -> Iterable[Fact]:
        if isinstance(act, Release | Acquire):
            return ()
        if isinstance(act, fx.Fence) and fact.stage is Stage.UNFENCED:
            return (Fact(fact.access, Stage.FENCED),)
        if not isinstance(act, fx.Barrier) or fact.stage in (Stage.IN_FLIGHT, Stage.UNFENCED):
            return (fact,)
        if fact.access.traits.space in act.orders:
            return ()
        is_passing = self.cautious and fact.stage is Stage.EXPOSED
        return (Fact(fact.access, Stage.PASSED) if is_passing else fact,)

    def without(self, act: Act, fact: Fact) -> Fact | None:
        if not isinstance(act, fx.Barrier) or fact.stage in (Stage.IN_FLIGHT, Stage.UNFENCED):
            return None
        if fact.access.traits.space in act.orders:
            return fact if fact.stage is Stage.FENCED else Fact(fact.access, Stage.OWED)
        # The hardware's barrier orders all memory, and kernels have come to rely on that.
        return fact if fact.stage is Stage.EXPOSED else None

    def verdict(self, fact: Fact, access: Access) -> Verdict:
        if fact.stage not in _PENDING:
            return Verdict.UNRELATED
        if fact.stage is Stage.FENCED:
            found = self._after_fence(fact.access, access)
        else:
            found = self._between(fact.access, access)
        first, second = fact.access.traits, access.traits
        is_one_thread = first.owner is not None and first.owner == second.owner
        if found is Verdict.CONFLICT and is_one_thread and not _reach_peers(first, second):
            return Verdict.ONE_THREAD
        return found

    def _after_fence(self, earlier: Access, later: Access) -> Verdict:
        second = later.traits
        if second.mode in _OPAQUE or self._hands_over(earlier.traits, second):
            return Verdict.CONFLICT
        if not second.is_async and second.mode is not Mode.COMPLETE:
            return Verdict.UNRELATED
        if earlier.traits.mode is second.mode is Mode.READ:
            return Verdict.UNRELATED
        if second.mode is Mode.WRITE and self.may_reuse(earlier, later):
            return Verdict.CONFLICT
        return overlap(earlier, later)

    def _between(self, earlier: Access, later: Access) -> Verdict:
        first, second = earlier.traits, later.traits
        if first.mode in _OPAQUE or second.mode in _OPAQUE:
            return Verdict.CONFLICT
        if Mode.EDGE in (first.mode, second.mode):
            return Verdict.UNRELATED
        if self.cautious and self._is_exposed_to_reuse(earlier, later):
            return Verdict.CONFLICT
        if second.mode is Mode.BORROW:
            return Verdict.UNRELATED
        if second.mode is Mode.LONE_FENCE:
            # Such a fence covers the accesses of others only if a barrier has told of them.
            return Verdict.CONFLICT if first.is_generic_shared else Verdict.UNRELATED
        if self._learns(first) or self._hands_over(first, second):
            return Verdict.CONFLICT
        if (found := overlap(earlier, later)) is not Verdict.CONFLICT:
            is_landed = first.mode is Mode.WAIT and second.mode is Mode.READ
            return Verdict.MBARRIER if is_landed and second.space is first.space else found
        if first.mode is second.mode is Mode.READ:
            # A thread that has read a flag of another CTA may tell the others by a barrier.
            may_poll = first.space is fx.Space.GLOBAL and not first.outlasts
            return Verdict.CONFLICT if may_poll else Verdict.READS
        if first.mode is second.mode is Mode.UPDATE and not self.cautious:
            return Verdict.READS
        if first.mode in DATA_MODES or second.mode in DATA_MODES:
            return Verdict.CONFLICT
        return Verdict.CONFLICT if self._disturbs_phase(first, second) else Verdict.MBARRIER

    def _is_exposed_to_reuse(self, earlier: Access, later: Access) -> bool:
        """Whether `later` may get the bytes of `earlier`, with no barrier of Triton's between.

        Triton adds barriers for the shared memory that it reuses, but counts an access as done
        when it is issued. Not every release adds any for tensor memory.
        """
        first, second = earlier.traits, later.traits
        if first.queue is None and first.space is not fx.Space.TENSOR:
            return False
        if second.mode not in (Mode.WRITE, Mode.SET_UP, Mode.BORROW):
            return False
        is_untraced = earlier.place.buffer is None and second.mode is Mode.BORROW
        return (is_untraced and first.space is second.space) or self.may_reuse(earlier, later)

    def _learns(self, first: Traits) -> bool:
        """Whether some threads learn here of accesses that the others know nothing of."""
        if first.mode is Mode.UPDATE:
            return self.cautious and _has_neighbours(first)
        return first.mode is Mode.LONE_WAIT

    def _hands_over(self, first: Traits, second: Traits) -> bool:
        """Whether `second` tells another group that this one is done with `first`."""
        if not _has_neighbours(second) or first.mode in (Mode.ANNOUNCE, Mode.COMPLETE):
            return False
        if self.cautious:
            return second.mode in _SIGNALS or second.mode is Mode.UPDATE
        return second.mode in (Mode.ARRIVE, Mode.ANNOUNCE) and second.is_partial

    def _disturbs_phase(self, first: Traits, second: Traits) -> bool:
        """Whether the order of two atomic operations on one mbarrier matters.

        A copy may signal before its bytes are announced: the count of bytes may fall below zero,
        and the phase cannot end without the arrival that comes with the announcement.
        """
        if first.mode in _WAITS:
            # A slow thread would miss its phase if the next one ended meanwhile.
            return second.mode in _SIGNALS and (
                self.cautious or second.is_partial or second.mode is Mode.COMPLETE
            )
        if first.mode is Mode.HOLD and second.mode in (Mode.ARRIVE, Mode.ANNOUNCE):
            return self.cautious or second.is_partial
        if second.mode is Mode.WAIT and not _has_neighbours(second):
            # Each phase is waited for, and only another group could do that for this one.
            return False
        return self.cautious and Mode.ARRIVE in (first.mode, second.mode)


def _has_neighbours(traits: Traits) -> bool:
    return traits.is_concurrent or traits.group.kernel.spans_ctas


def _reach_peers(first: Traits, second: Traits) -> bool:
    return first.reaches_peers or second.reaches_peers
