"""Plays a trace in which some branches take all their sides in turn.

Each side starts from the state in front of its branch. Where they meet, the threads know only what
they know after every side, and memory remembers the accesses of all. So if no fault shows, no mix
of the sides has one. A fault that does show may be of a mix that no inputs give.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any, NamedTuple

from xdsl.ir import Operation

from ...ir import effects as fx
from .agents import FENCED, KNOWN, Agent, Backlog, Clock, Record, Stamp
from .buffers import Footprint
from .explain import Fault
from .findings import Kind
from .machine import Machine
from .races import Flaw, Race, Shadow, likeness_of
from .trace import Group, NextSide, OutOfRange, Sides, SidesMeet, Skip, Step, UseRegisters
from .world import World

_OWN_BUSINESS = (
    *(fx.Commit, fx.Wait, fx.InFlight, fx.Free, fx.MBarrierAction),
    *(UseRegisters, OutOfRange, Skip),
)
_TENSOR_CORES = (fx.Queue.WGMMA, fx.Queue.TCGEN05)
"""Their order rests on more than their groups."""

_Buckets = dict[Any, dict[Hashable, Record]]
_Clocks = tuple[Clock, Clock, Clock]


class _Queue(NamedTuple):
    """A backlog as it was."""

    issued: int = 0
    committed: int = 0
    records: Sequence[tuple[Record, list[Stamp]]] = ()

    @staticmethod
    def of(backlog: Backlog) -> _Queue:
        records = [(record, list(record.done)) for record in backlog.records]
        return _Queue(backlog.issued, backlog.committed, records)


@dataclass(eq=False)
class _Branch:
    op: Operation
    start: int
    clocks: _Clocks
    queues: dict[fx.Queue, _Queue]
    reusable: _Buckets
    """What `Reuse` had in front of the branch."""
    side_start: int
    end: int = 0
    before: _Buckets = field(default_factory=lambda: {})
    """The same for the shadow, as far as the sides have touched it."""
    left: list[tuple[_Buckets, Any, Hashable, Record]] = field(default_factory=lambda: [])
    """The accesses that outlast their side: where each is kept, and under which keys."""
    unfinished: list[Record] = field(default_factory=lambda: [])
    outcomes: list[_Clocks] = field(default_factory=lambda: [])


class _Journal(Shadow):
    """A shadow that can be put back."""

    def __init__(self, branches: list[_Branch]) -> None:
        super().__init__(0)
        self._branches = branches
        self.earliest: dict[int, int] = {}
        """By the time of an access: that of the first one that it races with."""

    def access(self, later: Record, footprint: Footprint) -> Race | None:
        for branch in self._branches[-1:]:
            for other in {*footprint.overlaps, footprint}.difference(branch.before):
                branch.before[other] = dict(self.buckets.get(other, {}))
        return super().access(later, footprint)

    def _flaw(
        self, earlier: Record, before: Footprint, later: Record, footprint: Footprint
    ) -> Flaw | None:
        if flaw := super()._flaw(earlier, before, later, footprint):
            self.earliest[later.time] = min(earlier.time, self.earliest.get(later.time, later.time))
        return flaw


class MergingMachine(Machine):
    """For one CTA."""

    def __init__(self, world: World, plays_phases: bool) -> None:
        super().__init__(world, plays_phases)
        self.unmerged: set[Operation] = set()
        """The branches with a side that cannot be put back."""
        self._open: list[_Branch] = []
        self._all: list[_Branch] = []
        self._live: dict[Footprint, _Branch] = {}
        """The mbarriers that a side has made."""
        self._first_leak = 0
        """The start of the first branch to leave an access that not all threads know of."""
        self._shadow = world.shadows[0] = _Journal(self._open)
        self._reusable: _Buckets = world.reuse.buckets if world.reuse else {}
        self._left: set[Record] = set()
        self._seen = 0
        self._handlers |= {
            Sides: self._split,
            NextSide: self._end_side,
            SidesMeet: self._meet_again,
        }

    def play(self, group: Group) -> None:
        super().play(group)
        self.unmerged.update(branch.op for branch in self._open)

    @property
    def played(self) -> Iterator[Operation]:
        return (branch.op for branch in self._all)

    def suspects(self) -> Iterator[Operation]:
        """The branches that may bear on one of the faults."""
        spans = set(map(self._span, self.world.faults))
        for branch in self._all:
            if any(first <= branch.end and branch.start <= last for first, last in spans):
                yield branch.op

    def _span(self, fault: Fault) -> tuple[int, int]:
        """The times between which a branch may bring it about, or mend it."""
        if fault.kind is Kind.OUT_OF_RANGE:
            return fault.time, fault.time
        if not fault.is_race or fault.time <= fault.other_time:  # as of work unfinished at the end
            return 0, self.world.now
        if fault.kind is not Kind.MISSING_BARRIER:
            return 0, fault.time
        first = self._shadow.earliest.get(fault.time, 0)
        # An access that a side has left stands for like ones in earlier branches.
        between = self.world.log[first : fault.time] if 0 < self._first_leak < first else ()
        is_left = any(type(step.effect) is SidesMeet for _, step in between)
        return self._first_leak if is_left else first, fault.time

    def _split(self, agent: Agent, step: Step, effect: Sides) -> None:
        self._review(agent)
        now, reusable = self.world.now, {key: dict(each) for key, each in self._reusable.items()}
        clocks = agent.leader, agent.everyone, agent.own
        queues = {queue: _Queue.of(backlog) for queue, backlog in agent.backlogs.items()}
        self._open.append(_Branch(step.op, now, clocks, queues, reusable, now))
        self._all.append(self._open[-1])

    def _review(self, agent: Agent) -> None:
        """Of the steps since the last border, which belong to the innermost open side."""
        seen, self._seen = self._seen, self.world.now
        for other, step in self.world.log[seen:-1] if self._open else ():
            branch, effect = self._open[-1], step.effect
            if step.mbarrier is not None and isinstance(effect, fx.MBarrierInit):
                self._live[step.mbarrier] = branch
            owner = branch if step.mbarrier is None else self._live.get(step.mbarrier)
            if step.mbarrier is not None and isinstance(effect, fx.MBarrierInval):
                self._live.pop(step.mbarrier, None)
            is_whole = other is agent and len(agent.threads) == agent.group.size
            if not is_whole or not _is_private(effect):
                owner = None
            for each in reversed(self._open):
                if each is owner:
                    break
                self.unmerged.add(each.op)

    def _end_side(self, agent: Agent, step: Step, effect: fx.Effect) -> None:
        self._review(agent)
        branch = self._open[-1]
        for queue, backlog in agent.backlogs.items():
            self._put_back(queue, backlog, branch)
        if branch in self._live.values():
            self.unmerged.add(branch.op)
        for buckets, before, keys in (
            (self._shadow.buckets, branch.before, list(branch.before)),
            (self._reusable, branch.reusable, [*(self._reusable | branch.reusable)]),
        ):
            for key in keys:
                for likeness, record in buckets.pop(key, {}).items():
                    if record.time > branch.side_start:
                        state = self._settle(agent, record, branch), _awaited_as(record)
                        plain = likeness[0] if type(likeness) is _Left else likeness
                        branch.left.append((buckets, key, _Left((plain, state)), record))
                if before.get(key):
                    buckets[key] = dict(before[key])
        branch.outcomes.append((agent.leader, agent.everyone, agent.own))
        agent.leader, agent.everyone, agent.own = branch.clocks
        branch.side_start = self.world.now

    def _put_back(self, queue: fx.Queue, backlog: Backlog, branch: _Branch) -> None:
        """What a side leaves unfinished stays as many groups old as it is."""
        was = branch.queues.get(queue, _Queue())
        if queue in _TENSOR_CORES:
            is_touched = (backlog.issued, backlog.committed) != was[:2]
            is_touched |= len(backlog.records) != len(was.records)
            if is_touched and (backlog.records or was.records):
                self.unmerged.add(branch.op)
            return
        for record in backlog.records:
            if record.time > branch.side_start:
                record.group -= backlog.committed - was.committed
                branch.unfinished.append(record)
        for record, done in was.records:
            record.done, record.finished_by = list(done), None
        backlog.committed, backlog.records = was.committed, deque(r for r, _ in was.records)

    def _settle(self, agent: Agent, record: Record, branch: _Branch) -> int | None:
        """What all threads know of an access at the end of its side, they go on knowing."""
        levels = [level for level in (KNOWN, FENCED) if agent.knows(False, record, level)]
        if record.queue is fx.Queue.WGMMA:
            levels *= agent.knows_all_waited(False, record)
            record.queue = None if levels else record.queue
        if KNOWN not in levels:
            self._first_leak = self._first_leak or branch.start
            return None
        stamp = (self._component(agent, levels[-1]), self.world.now)
        record.done = [*(each for each in record.done if each[0] != stamp[0]), stamp]
        return levels[-1]

    def _component(self, agent: Agent, level: int) -> int:
        return self.world.components.of(agent.all, "settled", level)

    def _meet_again(self, agent: Agent, step: Step, effect: SidesMeet) -> None:
        self._end_side(agent, step, effect)
        branch = self._open.pop()
        branch.end = now = self.world.now
        for buckets, key, likeness, record in branch.left:
            buckets.setdefault(key, {})[likeness] = record
        for record in branch.unfinished:
            assert record.queue is not None
            backlog = agent.backlog(record.queue)
            # Else a row of branches would pile up records that the shadow has long replaced.
            kept = (each for each in backlog.records if not _replaces(record, each, self._left))
            backlog.records = deque(sorted([*kept, record], key=lambda each: each.group))
            self._left.add(record)
        for outer in self._open[-1:]:
            for key, records in branch.before.items():
                outer.before.setdefault(key, records)
        known, fenced = self._component(agent, KNOWN), self._component(agent, FENCED)
        settled = {known: now, fenced: now, fenced + FENCED: now}
        leader, everyone, own = (
            reduce(_common, each) for each in zip(*branch.outcomes, strict=True)
        )
        agent.leader, agent.everyone, agent.own = leader | settled, everyone | settled, own


class _Left(tuple[Hashable, Hashable]):
    """The likeness of an access from a side, and what is known of it. It replaces no other kind."""


def _awaited_as(record: Record) -> int | None:
    return record.group if record.queue is not None and record.finished_by is None else None


def _replaces(new: Record, old: Record, left: set[Record]) -> bool:
    is_alike = old.step.footprint is new.step.footprint and likeness_of(old) == likeness_of(new)
    return old in left and old.group == new.group and is_alike


def _common(first: Clock, second: Clock) -> Clock:
    return {key: min(time, second[key]) for key, time in first.items() if key in second}


def _is_private(effect: fx.Effect) -> bool:
    """Whether all that it changes can be put back."""
    match effect:
        case fx.Access():
            is_read = isinstance(effect, fx.Read)
            return not effect.peers and (is_read or effect.space is not fx.Space.GLOBAL)
        case fx.Barrier():
            is_plain = effect.name is None and effect.threads is None
            return is_plain and effect.arrives and effect.waits
        case fx.Fence():
            return effect.proxy is not fx.Proxy.TENSORMAP
        case _:
            return isinstance(effect, _OWN_BUSINESS)
