"""Finds the races of a buffer with no address yet and the dead ones that it may be laid over.

Triton orders most such pairs itself, once it knows the addresses. It never waits for asynchronous
work, and it adds no barrier or fence where it sees one already, or sees no earlier access.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from typing import NamedTuple, cast

from ...ir import effects as fx
from .agents import FENCED, KNOWN, Agent, Mode, Record
from .allocations import Root
from .buffers import Footprint
from .late_passes import LatePasses
from .races import Flaw, Race, is_asynchronous, likeness_of


class Overlay(NamedTuple):
    race: Race
    is_certain: bool
    """Both ops are sure to use memory."""


class Reuse:
    """The accesses of one run that a later buffer may find in its way."""

    def __init__(self, late: LatePasses) -> None:
        self._late = late
        self.buckets: dict[tuple[int, Root], dict[Hashable, Record]] = defaultdict(dict)

    def access(self, later: Record, footprint: Footprint) -> Iterator[Overlay]:
        """For an access to data in the memory of its own CTA."""
        allocations, root = self._late.allocations, cast(Root, footprint.memory)
        if (space := allocations.spaces.get(root)) is None:
            return
        if later.mode is not Mode.READ:
            for (cta, dead), records in list(self.buckets.items()):
                if cta == later.agent.cta and allocations.may_be_overlaid(dead, root):
                    is_certain = allocations.uncertain.isdisjoint((dead, root))
                    for race in self._races(dead, records, later, space):
                        yield Overlay(race, is_certain)
                    if not records:
                        del self.buckets[cta, dead]
        # Any other access to shared memory is pending or ordered wherever Triton looks.
        if is_asynchronous(later) or space is fx.Space.TENSOR or self._late.has_partitions:
            self.buckets[later.agent.cta, root][footprint, likeness_of(later)] = later

    def _races(
        self, dead: Root, records: dict[Hashable, Record], later: Record, space: fx.Space
    ) -> Iterator[Race]:
        for key, earlier in list(records.items()):
            if (flaw := self._flaw(dead, earlier, later, space)) is not None:
                del records[key]
                yield Race(flaw, earlier, later, True)
            elif self._is_settled(earlier, later.agent):
                del records[key]

    def _is_settled(self, earlier: Record, agent: Agent) -> bool:
        """Whether all that follows is ordered after `earlier`."""
        needs_fence = earlier.proxy is fx.Proxy.GENERIC and self._late.unfenced.pending
        return not agent.epoch and agent.knows(False, earlier, FENCED if needs_fence else KNOWN)

    def _flaw(self, dead: Root, earlier: Record, later: Record, space: fx.Space) -> Flaw | None:
        agent, op = later.agent, later.step.op
        if earlier.epoch == agent.epoch > 0 and earlier.agent.group is not agent.group:
            return None
        if not agent.knows(later.alone, earlier):
            if earlier.agent is agent and earlier.queue is later.queue is fx.Queue.TCGEN05:
                return None
            if earlier.step.holders is later.step.holders is fx.Space.TENSOR:
                return None
            is_complete = not is_asynchronous(earlier) or earlier.finished_by is not None
            if not is_complete or not self._late.unmet[space].has(op, dead):
                return Flaw.UNORDERED
        if later.proxy is fx.Proxy.ASYNC and earlier.proxy is fx.Proxy.GENERIC:
            is_fenced = agent.knows(later.alone, earlier, FENCED)
            if not is_fenced and not self._late.unfenced.has(op, dead):
                return Flaw.UNFENCED
        return None
