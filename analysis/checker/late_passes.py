"""The barriers, fences and waits that a release of Triton adds after the stage `ttgir`.

They become effects of the ops that they stand before, so that a kernel at that stage is judged
like any other. The rules were read off each release's PTX; `test_checker_late_passes.py`
compares them with it. What is added only because two buffers come to share bytes is not known
yet: `reuse` asks for that.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects.tt import Release
from ...ir import effects as fx
from ...ir.structure import integer_constant
from ...ir.types import shape_of
from .allocations import Allocations, Root
from .placement import Paths, Reach, Transfer
from .slicing import Slice, is_on_chip

_BARRIER = fx.Barrier(hidden=True)
_CLUSTER_BARRIER = fx.Barrier(fx.Scope.CLUSTER, hidden=True)
_PUBLISH_INITS = (
    fx.MBarrierInitFence(by=fx.Threads.LEADER),
    fx.Barrier(fx.Scope.CLUSTER, fx.Space.NONE, hidden=True),
)
_FOLLOWED_BY_A_BARRIER = (fx.Queue.CP_ASYNC, fx.Queue.TMA_STORE)
_TRANSFERS = (fx.Queue.TMEM_LOAD, fx.Queue.TMEM_STORE)


class _Role(Enum):
    GENERIC = auto()
    ASYNC = auto()
    SET_UP = auto()
    """An init, an inval or an expect, which all run in one thread."""
    LANDING = auto()
    """A copy's use of its mbarrier."""
    WAIT = auto()
    SIGNAL = auto()


class _Part(NamedTuple):
    """A box with constant bounds in `source`."""

    source: SSAValue
    spans: tuple[range, ...]

    def is_apart_from(self, other: _Part) -> bool:
        pairs = zip(self.spans, other.spans, strict=False)
        return self.source is other.source and any(
            a.stop <= b.start or b.stop <= a.start for a, b in pairs
        )


class _Access(NamedTuple):
    root: Root | None
    """`None`: all of shared memory."""
    part: _Part | None
    role: _Role
    writes: bool = True
    reaches_peers: bool = False


class Unordered:
    """For each op, the buffers whose earlier accesses a late pass would still order before it."""

    def __init__(self) -> None:
        self.pending: dict[Operation, int] = {}
        self.bits: dict[Hashable, int] = defaultdict(int)

    def has(self, op: Operation, root: Hashable) -> bool:
        return bool(self.pending.get(op, 0) & (self.bits.get(root, 0) | self.bits.get(None, 0)))

    def buffers(self) -> dict[Operation, set[Hashable]]:
        states = {state for state in self.pending.values() if state}
        roots = {s: {root for root, bits in self.bits.items() if s & bits} for s in states}
        return {op: roots[state] for op, state in self.pending.items() if roots.get(state)}


class _Pass(NamedTuple):
    adds: fx.Barrier | fx.Fence
    accesses: Callable[[Operation, fx.Effect], Iterator[_Access]]
    conflict: Callable[[_Access, _Access], bool]
    reach: Reach = Reach()


class LatePasses:
    """Making one adds to `code.effects`."""

    def __init__(self, code: Slice, release: Release, ctas: int, oldest: Release) -> None:
        self.leaves_copies_unfenced = oldest <= Release.V3_8
        """It may be from a release whose own loops feed MMAs by `cp.async` with no fence."""
        self.lets_warps_lag = release <= Release.V3_7
        """The release's own loops signal an mbarrier once just the first warp has seen a phase."""
        self._code = code
        self._release = release
        self._paths = Paths(code)
        self._ops = [
            op for op, effects in code.effects.items() if effects.sure() and op in code.live
        ]
        self.allocations = Allocations(code)
        self.has_partitions = code.declares(fx.Concurrent)
        self.meet_at_exit = ctas > 1 and (release >= Release.V3_9 or self._ends_in_a_barrier())
        """The CTAs of the cluster meet before the kernel ends."""
        self._add_after()
        self.unfenced = self._fence()
        self.unmet = {fx.Space.TENSOR: Unordered()}
        if release >= Release.V3_8:
            self.unmet[fx.Space.TENSOR] = self._run(_Pass(_BARRIER, self._tensor, _after_generic))
        if ctas > 1:
            reach = Reach(True, True, True)
            self._run(_Pass(_CLUSTER_BARRIER, self._scratch, _across_ctas, reach))
        self.unmet[fx.Space.SHARED] = self._run(_Pass(_BARRIER, self._shared, self._needs_barrier))

    @property
    def promises(self) -> object:
        """All that it tells apart from the effects, for comparing two releases."""
        kinds = (self.unfenced, *self.unmet.values())
        return self.meet_at_exit, self.lets_warps_lag, [kind.buffers() for kind in kinds]

    def _effects(self, op: Operation) -> list[fx.Effect]:
        return self._code.effects[op].sure()

    def _ends_in_a_barrier(self) -> bool:
        """Before 3.9, only for the ops that the release knows to reach into other CTAs."""
        for op in self._ops:
            for access in (e for e in self._effects(op) if isinstance(e, fx.Access) and e.peers):
                is_multicast = self._release is Release.V3_8 and access.proxy is fx.Proxy.ASYNC
                if (
                    access.until is fx.Queue.TCGEN05
                    or is_multicast
                    or any(self._scratch(op, access))
                ):
                    return True
        return False

    def _add_after(self) -> None:
        shared = set(self._mbarriers_of_the_cluster()) if self._release >= Release.V3_8 else ()
        for op in self._ops:
            effects: list[fx.Effect] = []
            for effect in self._effects(op):
                effects.append(effect)
                if isinstance(effect, fx.Wait) and effect.queue in _FOLLOWED_BY_A_BARRIER:
                    effects.append(_BARRIER)
                elif isinstance(effect, fx.Access) and isinstance(effect.until, fx.Queue):
                    if effect.until in _TRANSFERS and self._release >= Release.V3_9:
                        effects.append(fx.Wait(effect.until))
                elif isinstance(effect, fx.MBarrierInit) and any(
                    root in shared for root in self.allocations.roots(effect.mbarrier.buffer)
                ):
                    effects += _PUBLISH_INITS
            self._code.effects[op] = fx.Effects(tuple(effects))

    def _mbarriers_of_the_cluster(self) -> Iterator[Root]:
        for effect in self._code.declared():
            mbarrier = _mbarrier_of(effect)
            peers = isinstance(effect, fx.Access | fx.MBarrierArrive) and effect.peers
            if mbarrier is not None and (mbarrier.shared_by or peers):
                yield from self.allocations.roots(mbarrier.buffer)

    def _fence(self) -> Unordered:
        release = self._release
        reach = Reach(True, release >= Release.V3_7, release >= Release.V3_9)
        proxies = (e.proxy for e in self._code.declared() if isinstance(e, fx.Access | fx.Fence))
        if fx.Proxy.ASYNC not in proxies:
            return Unordered()
        if release >= Release.V3_9:
            wide = fx.Fence(scope=fx.Scope.CLUSTER)
            self._run(_Pass(wide, self._data, _into_async_proxy_of_peers, reach))
        conflict = _into_async_proxy if release >= Release.V3_7 else _into_async_write
        return self._run(_Pass(fx.Fence(), self._data, conflict, reach))

    def _run(self, late: _Pass) -> Unordered:
        bits: dict[_Access, int] = {}
        firsts: dict[Operation, list[_Access]] = {}
        transfers: dict[Operation, Transfer] = {}
        for op in self._ops:
            first, clears, adds = list[_Access](), False, 0
            for effect in self._effects(op):
                if _serves_as(effect, late.adds):
                    clears, adds = True, 0
                for access in late.accesses(op, effect):
                    first += () if clears else (access,)
                    adds |= bits.setdefault(access, 1 << len(bits))
            if clears or adds:
                firsts[op], transfers[op] = first, Transfer(0, clears, adds)
        found = Unordered()
        if not bits:
            return found
        conflicts = self._conflicts(bits, late.conflict)
        for op, first in firsts.items():
            mask = 0
            for access in first:
                mask |= conflicts[access]
            transfers[op] = transfers[op]._replace(conflicts=mask)
        chosen, found.pending = self._paths.place(transfers, late.reach)
        for op in chosen:
            # Fences are placed first, and each later pass puts its barrier next to the op.
            effects = self._effects(op)
            fences = next(i for i, e in enumerate(effects) if not isinstance(e, fx.Fence))
            self._code.effects[op] = fx.Effects((*effects[:fences], late.adds, *effects[fences:]))
        for access, bit in bits.items():
            if isinstance(late.adds, fx.Barrier) or access.role is _Role.GENERIC:
                found.bits[access.root] |= bit
        return found

    def _conflicts(
        self, bits: dict[_Access, int], conflict: Callable[[_Access, _Access], bool]
    ) -> dict[_Access, int]:
        """For each access, the earlier ones that it must be ordered after."""
        banks: dict[Hashable, list[_Access]] = defaultdict(list)
        for access in bits:
            banks[access.root and self.allocations.bank(access.root)].append(access)
        everywhere = banks.pop(None, [])
        masks = dict.fromkeys(everywhere, sum(bits.values()))
        for accesses in banks.values():
            for later in accesses:
                rivals = (t for t in accesses if self._overlap(t, later) and conflict(t, later))
                masks[later] = sum(bits[access] for access in (*rivals, *everywhere))
        return masks

    def _overlap(self, first: _Access, second: _Access) -> bool:
        assert first.root is not None and second.root is not None
        if not (first.writes or second.writes):
            return False
        if first.part and second.part and first.part.is_apart_from(second.part):
            return False
        return self.allocations.overlap(first.root, second.root)

    def _needs_barrier(self, earlier: _Access, later: _Access) -> bool:
        roles = (earlier.role, later.role)
        is_exempt = roles in ((_Role.SET_UP, _Role.SET_UP), (_Role.LANDING, _Role.WAIT))
        return not is_exempt or self._release is Release.V3_6

    def _accesses(
        self, buffer: SSAValue, role: _Role, writes: bool = True, peers: int = 0
    ) -> Iterator[_Access]:
        part = self._part(buffer)
        for root in self.allocations.roots(buffer):
            yield _Access(root, part, role, writes, bool(peers))

    def _part(self, buffer: SSAValue) -> _Part | None:
        """3.7 came to tell subslices apart, and 3.9 slots. Those picked at run time are one."""
        view = self.allocations.views.get(buffer)
        is_newest = self._release >= Release.V3_9
        while is_newest and view is not None and view.index is None and view.offsets is None:
            view = self.allocations.views.get(view.source)
        if view is None or self._release is Release.V3_6:
            return None
        if (
            view.index is not None
            and is_newest
            and (slot := integer_constant(view.index)) is not None
        ):
            return _Part(view.source, (range(slot, slot + 1),))
        starts = [start for start in view.offsets or () if isinstance(start, int)]
        sizes = shape_of(view.result.type)
        if not starts or len(starts) != len(sizes):
            return None
        return _Part(
            view.source, tuple(range(s, s + n) for s, n in zip(starts, sizes, strict=True))
        )

    def _accessed(self, op: Operation, effect: fx.Effect, space: fx.Space) -> Iterator[_Access]:
        if isinstance(effect, fx.Access) and effect.space is space:
            role = _Role.ASYNC if effect.proxy is fx.Proxy.ASYNC else _Role.GENERIC
            writes = isinstance(effect, fx.Write)
            if isinstance(effect.buffer, fx.Scratch):
                yield _Access(op, None, role, writes, bool(effect.peers))
            elif effect.buffer is not None:
                yield from self._accesses(effect.buffer, role, writes, effect.peers)

    def _data(self, op: Operation, effect: fx.Effect) -> Iterator[_Access]:
        return self._accessed(op, effect, fx.Space.SHARED)

    def _tensor(self, op: Operation, effect: fx.Effect) -> Iterator[_Access]:
        return self._accessed(op, effect, fx.Space.TENSOR)

    def _scratch(self, op: Operation, effect: fx.Effect) -> Iterator[_Access]:
        """Cluster barriers are not for the kernel's own buffers, nor for atomics before 3.9."""
        if isinstance(effect, fx.Access) and isinstance(effect.buffer, fx.Scratch):
            is_atomic = any(isinstance(other, fx.Update) for other in self._effects(op))
            if self._release >= Release.V3_9 or not is_atomic:
                yield from self._data(op, effect)

    def _shared(self, op: Operation, effect: fx.Effect) -> Iterator[_Access]:
        yield from self._data(op, effect)
        if (mbarrier := _mbarrier_of(effect)) is None:
            return
        role = _Role.LANDING if isinstance(effect, fx.Access) else _Role.SET_UP
        if isinstance(effect, fx.MBarrierWait):
            role = _Role.WAIT
        elif isinstance(effect, fx.MBarrierArrive) and not effect.expect:
            role = _Role.SIGNAL
            if self._release <= Release.V3_7 and effect.after is None:
                # It conflicts with everything, where later releases give it a barrier of its own.
                yield _Access(None, None, role)
            if self._release <= Release.V3_7 and any(map(_accumulates, self._effects(op))):
                return
        yield from self._accesses(mbarrier.buffer, role)


def _serves_as(effect: fx.Effect, wanted: fx.Barrier | fx.Fence) -> bool:
    if isinstance(effect, fx.Barrier) and isinstance(wanted, fx.Barrier):
        is_whole = effect.waits and effect.threads is None and is_on_chip(effect.orders)
        return is_whole and effect.scope in (wanted.scope, fx.Scope.CLUSTER)
    if isinstance(effect, fx.Fence) and isinstance(wanted, fx.Fence):
        return effect.proxy is wanted.proxy and effect.scope in (wanted.scope, fx.Scope.CLUSTER)
    return False


def _after_generic(earlier: _Access, later: _Access) -> bool:
    return earlier.role is _Role.GENERIC


def _into_async_proxy(earlier: _Access, later: _Access) -> bool:
    return earlier.role is _Role.GENERIC and later.role is _Role.ASYNC


def _into_async_write(earlier: _Access, later: _Access) -> bool:
    return later.writes and _into_async_proxy(earlier, later)


def _into_async_proxy_of_peers(earlier: _Access, later: _Access) -> bool:
    return later.reaches_peers and _into_async_proxy(earlier, later)


def _across_ctas(earlier: _Access, later: _Access) -> bool:
    return earlier.reaches_peers or later.reaches_peers


def _accumulates(effect: fx.Effect) -> bool:
    return isinstance(effect, fx.Access) and effect.shape is not None


def _mbarrier_of(effect: fx.Effect) -> fx.MBarrier | None:
    if isinstance(effect, fx.Access) and isinstance(effect.until, fx.Signal):
        return effect.until.mbarrier
    return effect.mbarrier if isinstance(effect, fx.MBarrierAction) else None
