"""When a generic access to shared memory and a later async one need a proxy fence between them.

A fence covers what its thread has done, and what it has learned of through a barrier or an
mbarrier. So an access that is signalled unfenced is unfenced again after every wait that may
receive that signal, whatever fences lie between.
"""

from collections.abc import Callable, Iterable

from ...ir import effects as fx
from ...ir import release as releases
from ...ir.structure import is_triton
from ..memory.places import may_overlap
from .graph import Access, Acquire, Act, Graph, Kernel, Mode, Node, Release
from .rules import Fact, Rules, Stage, Verdict, overlap

_UNFENCED = (Stage.UNFENCED, Stage.KNOWN_TO_GROUP, Stage.KNOWN_TO_ALL)
_LATE = (Stage.LOST_FENCE, Stage.FENCE_OVERDUE, Stage.FENCED_LATE)


class FenceRules(Rules):
    """With `Scope.CLUSTER`, only pairs that reach other CTAs count, and only cluster fences."""

    def __init__(
        self,
        graph: Graph,
        cautious: bool,
        scope: fx.Scope = fx.Scope.GROUP,
        has_async_proxy: Callable[[Kernel], bool] = lambda kernel: True,
        trusts_triton: bool = False,
    ):
        super().__init__(graph, cautious)
        self._is_cluster = scope is fx.Scope.CLUSTER
        self._has_async_proxy = has_async_proxy
        # Whether a copy signals its mbarrier through the async proxy is not settled.
        self._signals_are_async = cautious and not trusts_triton
        self._leaves_reuse_to_triton = trusts_triton or not cautious

    def _counts(self, access: Access) -> bool:
        traits = access.traits
        return traits.space is fx.Space.SHARED and (self.cautious or not traits.is_suspected)

    def is_sink(self, access: Access) -> bool:
        traits = access.traits
        if not self._counts(access):
            return False
        if traits.mode is Mode.UNKNOWN:
            return self._has_async_proxy(traits.group.kernel)
        return traits.is_async or (self._signals_are_async and traits.mode is Mode.COMPLETE)

    def issued(self, access: Access) -> Iterable[Fact]:
        traits = access.traits
        if traits.mode is Mode.BORROW or (self._counts(access) and traits.is_generic_shared):
            yield Fact(access, Stage.UNFENCED)
            if traits.outlasts:
                yield Fact(access, Stage.IN_FLIGHT)

    def completed(self, access: Access) -> Iterable[Fact]:
        return (Fact(access, Stage.UNFENCED),)

    def after(self, act: Act, node: Node, fact: Fact) -> Iterable[Fact]:
        if isinstance(act, Release):
            return self._send(act, node, fact)
        if isinstance(act, Acquire):
            stage = self._receive(node, fact)
        elif isinstance(act, fx.Barrier) and fx.Space.SHARED in act.orders:
            stage = self._after_barrier(act, node, fact.stage)
        elif isinstance(act, fx.Fence) and self._is_wide_enough(act):
            stage = _AFTER_FENCE.get(fact.stage)
        else:
            return (fact,)
        return () if stage is None else (Fact(fact.access, stage, fact.commits),)

    def _is_wide_enough(self, fence: fx.Fence) -> bool:
        return not self._is_cluster or fence.scope is fx.Scope.CLUSTER

    def _after_barrier(self, barrier: fx.Barrier, node: Node, stage: Stage) -> Stage | None:
        if stage in _LATE:
            return None if stage is Stage.FENCED_LATE else Stage.FENCE_OVERDUE
        if stage not in _UNFENCED:
            return stage
        if self._is_cluster:
            reaches_all = barrier.scope is fx.Scope.CLUSTER
        else:
            reaches_all = not node.is_concurrent
        return Stage.KNOWN_TO_ALL if reaches_all else max(stage, Stage.KNOWN_TO_GROUP)

    def _send(self, release: Release, node: Node, fact: Fact) -> Iterable[Fact]:
        access, stage = fact.access, fact.stage
        if access.traits.group is not node.group or (release.is_suspected and not self.cautious):
            return ()
        if stage is Stage.KNOWN_TO_ALL or (stage is Stage.IN_FLIGHT and not release.is_deferred):
            return ()
        is_news = stage is Stage.IN_FLIGHT or self._is_cluster
        is_news |= release.reaches_own_group and stage in (Stage.UNFENCED, Stage.LOST_FENCE)
        if not is_news and not node.is_concurrent:
            return ()
        sent = (
            Stage.SENT_OVERDUE if stage in _LATE else Stage.SENT if is_news else Stage.SENT_ABROAD
        )
        # The receiver may be in any trip of its loops.
        return (Fact(self.graph.access(access.traits, access.place.without_symbols()), sent),)

    def _receive(self, node: Node, fact: Fact) -> Stage | None:
        if fact.stage is Stage.SENT_OVERDUE:
            return Stage.FENCE_OVERDUE
        is_news = fact.stage is Stage.SENT or fact.access.traits.group is not node.group
        return Stage.KNOWN_TO_GROUP if is_news else None

    def without(self, act: Act, fact: Fact) -> Fact | None:
        if fact.stage in _UNFENCED:
            return Fact(fact.access, Stage.LOST_FENCE) if self.cautious else fact
        return fact if fact.stage in (Stage.LOST_FENCE, Stage.FENCE_OVERDUE) else None

    def verdict(self, fact: Fact, access: Access) -> Verdict:
        first, second = fact.access.traits, access.traits
        if fact.stage is Stage.IN_FLIGHT:
            return Verdict.UNRELATED
        if self._is_cluster and not (first.reaches_peers or second.reaches_peers):
            return Verdict.UNRELATED
        # An address that cannot be traced is no reason to think that it is an mbarrier's.
        is_untraced = fact.access.place.buffer is not None and access.place.buffer is None
        if first.mode is Mode.SET_UP and is_untraced and not self.cautious:
            return Verdict.UNRELATED
        # What an async op reads was written first, and that write had to be ordered too.
        if second.mode is Mode.WRITE and self.may_reuse(fact.access, access):
            is_left = self._leaves_reuse_to_triton and self._triton_fences_reuse(
                fact.access, access
            )
            return Verdict.UNRELATED if is_left else Verdict.CONFLICT
        if first.mode is Mode.BORROW and self._leaves_reuse_to_triton:
            return Verdict.UNRELATED
        found = overlap(fact.access, access)
        if found is Verdict.APART and not self.cautious and _triton_will_fence(fact.access, access):
            found = Verdict.CONFLICT
        is_harmless = first.mode is second.mode is Mode.READ
        return Verdict.READS if found is Verdict.CONFLICT and is_harmless else found

    def _triton_fences_reuse(self, earlier: Access, later: Access) -> bool:
        """Whether Triton's late pass sees both: it misses callees, and until 3.8 partitions."""
        groups = earlier.traits.group, later.traits.group
        kernel = groups[0].kernel
        if kernel.has_calls:
            return False
        sees_partitions = releases.is_since(releases.Release.V3_9, kernel.function)
        return sees_partitions or not any(group.is_partition for group in groups)


def _triton_will_fence(first: Access, second: Access) -> bool:
    """Whether two places are apart only by slots that Triton's own late pass cannot tell apart.

    It would add the needless fence anyway, and perhaps in a worse place.
    """
    buffer = second.place.buffer
    if (
        buffer is None
        or buffer.offset is None
        or not is_triton(second.traits.group.kernel.function)
    ):
        return False
    return may_overlap(first.place.with_fixed_slots_only(), second.place.with_fixed_slots_only())


_AFTER_FENCE = {
    Stage.IN_FLIGHT: Stage.IN_FLIGHT,
    Stage.FENCE_OVERDUE: Stage.FENCED_LATE,
    Stage.FENCED_LATE: Stage.FENCED_LATE,
}
