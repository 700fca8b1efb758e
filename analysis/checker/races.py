"""Remembers the accesses to each part of memory, and finds those that a new one races with."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from enum import Enum, auto
from typing import NamedTuple

from ...ir import effects as fx
from .agents import CLUSTER_FENCED, EXECUTED, FENCED, INIT_PUBLISHED, Mode, Record
from .buffers import Footprint


class Flaw(Enum):
    UNORDERED = auto()
    UNFENCED = auto()
    UNFENCED_IN_CLUSTER = auto()
    LIVE_MBARRIER = auto()
    NOT_PIPELINED = auto()
    ONE_WARP_WAITED = auto()
    """Ordered only if one warp's wait for a wgmma speaks for the other three of its warpgroup."""


class Race(NamedTuple):
    flaw: Flaw
    earlier: Record
    later: Record
    is_exact: bool


class Shadow:
    """The memories of one CTA."""

    def __init__(self, cta: int) -> None:
        self._cta = cta
        self.buckets: dict[Footprint, dict[Hashable, Record]] = {}
        self._crossings: dict[tuple[Footprint, Footprint], bool] = {}

    def records(self, within: Footprint | None = None) -> Iterator[Record]:
        for footprint in self.buckets if within is None else within.overlaps:
            yield from self.buckets.get(footprint, {}).values()

    def access(self, later: Record, footprint: Footprint) -> Race | None:
        """Add `later`. Of its races, returns one that is sure if there is one."""
        found: Race | None = None
        mode, records = later.mode, self.buckets
        writes = mode is Mode.WRITE
        for other, is_covered in footprint.overlaps.items():
            if (bucket := records.get(other)) is None:
                continue
            lingering: dict[Hashable, Record] = {}
            for likeness, earlier in bucket.items():
                if (writes or earlier.mode is not mode) and (
                    flaw := self._flaw(earlier, other, later, footprint)
                ):
                    race = Race(flaw, earlier, later, footprint.exact and other.exact)
                    if found is None or _rank(race) > _rank(found):
                        found = race
                    if is_late_arrival(earlier, later):
                        lingering[likeness] = earlier
            # Whatever is ordered after this write is then ordered after those.
            if writes and is_covered:
                del records[other]
                if lingering:
                    records[other] = lingering
        records.setdefault(footprint, {})[likeness_of(later)] = later
        return found

    def _flaw(
        self, earlier: Record, before: Footprint, later: Record, footprint: Footprint
    ) -> Flaw | None:
        agent = later.agent
        if earlier.step.op is later.step.op and earlier.step.iteration is later.step.iteration:
            return None
        is_init = isinstance(earlier.step.effect, fx.MBarrierInit)
        if is_init and isinstance(later.step.effect, fx.Access) and later.mode is not Mode.SIGNAL:
            return Flaw.LIVE_MBARRIER
        if agent.knows(later.alone, earlier):
            if earlier.queue is fx.Queue.WGMMA and not agent.knows_all_waited(later.alone, earlier):
                return Flaw.ONE_WARP_WAITED
            return self._missing_fence(earlier, later)
        if is_init and agent.knows(later.alone, earlier, INIT_PUBLISHED):
            return None
        is_wait = isinstance(earlier.step.effect, fx.MBarrierWait)
        if is_wait and agent.knows(later.alone, earlier, EXECUTED):
            return None
        if earlier.agent is agent:
            if earlier.queue is later.queue is fx.Queue.TCGEN05:
                is_pipelined = _is_pipelined(earlier, before, later, footprint)
                return None if is_pipelined else Flaw.NOT_PIPELINED
            if self._keep_to_their_own(earlier, before, later, footprint):
                return None
        return None if earlier.step.is_same_visit(later.step) else Flaw.UNORDERED

    def _keep_to_their_own(
        self, earlier: Record, before: Footprint, later: Record, footprint: Footprint
    ) -> bool:
        """Each thread, in program order, touches only what no other thread touched."""
        if is_asynchronous(earlier) and earlier.finished_by is None:
            return False
        if fx.Proxy.ASYNC in (earlier.proxy, later.proxy) or earlier.agent.cta != self._cta:
            return False
        if earlier.step.holders is not None:
            return earlier.step.holders == later.step.holders
        if (crosses := self._crossings.get((before, footprint))) is None:
            crosses = self._crossings[before, footprint] = before.meets_across_threads(footprint)
        return not crosses

    def _missing_fence(self, earlier: Record, later: Record) -> Flaw | None:
        if later.proxy is not fx.Proxy.ASYNC or earlier.proxy is not fx.Proxy.GENERIC:
            return None
        agent = later.agent
        if not agent.knows(later.alone, earlier, FENCED):
            return Flaw.UNFENCED
        if agent.cta != self._cta and not agent.knows(later.alone, earlier, CLUSTER_FENCED):
            return Flaw.UNFENCED_IN_CLUSTER
        return None


def is_asynchronous(record: Record) -> bool:
    until = effect.until if isinstance(effect := record.step.effect, fx.Access) else None
    return record.queue is not None or isinstance(until, fx.Signal)


def likeness_of(record: Record) -> Hashable:
    """Of two like accesses by the same threads, the later also completes later."""
    step = record.step
    manner = (type(step.effect), record.alone, record.proxy, record.queue, step.holders)
    return record.agent, step.mbarrier, manner


def _is_pipelined(earlier: Record, before: Footprint, later: Record, footprint: Footprint) -> bool:
    """For two tcgen05 ops of one thread: see "Pipelined tcgen05 Instructions" in the PTX ISA."""
    if earlier.mode is not Mode.WRITE or not (before.exact and footprint.exact):
        return True
    effects = earlier.step.effect, later.step.effect
    first, second = (e.shape if isinstance(e, fx.Access) else None for e in effects)
    if first is not None:
        # An op is a row of instructions, each on N columns. A unit is half a column.
        return first == second and (before.start - footprint.start) % (2 * first[1]) == 0
    # A copy comes before any later MMA, and so before a copy that follows the MMA.
    has_mma_between = earlier.agent.backlog(fx.Queue.TCGEN05).accumulated > earlier.done[0][1]
    return later.mode is Mode.READ or second is not None or has_mma_between


def is_late_arrival(earlier: Record, later: Record) -> bool:
    """A commit may arrive after its mbarrier's inval, as in Triton's own partitions until 3.8."""
    is_commit = earlier.mode is Mode.SIGNAL and earlier.queue is fx.Queue.TCGEN05
    return is_commit and isinstance(later.step.effect, fx.MBarrierInval)


def _rank(race: Race) -> tuple[bool, bool, int]:
    is_sure = race.is_exact and race.flaw is not Flaw.ONE_WARP_WAITED
    is_sure &= not is_late_arrival(race.earlier, race.later)
    return is_sure, race.flaw is not Flaw.UNFENCED, race.earlier.time
