"""Threads as the happens-before relation sees them.

An agent is a strand in one CTA. It has two vector clocks: what its first thread knows to have
happened, and what each of its threads knows. Threads of one agent learn of each other only at
barriers, so an agent's own past is not in `everyone` until then.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum, auto

from ...ir import effects as fx
from .trace import WARP, WARPGROUP, Group, Step, Strand

Clock = dict[int, int]
"""From a component plus a level to the latest time known. Never changed in place."""

Stamp = tuple[int, int]
"""A component and a time."""

KNOWN, FENCED, CLUSTER_FENCED, INIT_PUBLISHED, EXECUTED = LEVELS = range(5)
"""What is known of a component's past. A barrier that orders no memory gives only the last two."""


def join(first: Clock, second: Clock) -> Clock:
    if first is second or not second:
        return first
    newer = {key: time for key, time in second.items() if first.get(key, 0) < time}
    return first | newer if newer else first


class Components:
    """Numbers the things that have a clock of their own: threads, engines and mbarriers."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}

    def of(self, *key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers) * len(LEVELS))


class Mode(Enum):
    READ = auto()
    WRITE = auto()
    UPDATE = auto()
    SIGNAL = auto()
    """A use of an mbarrier other than its init and its inval."""


@dataclass(eq=False, slots=True)
class Record:
    """One access that has been issued."""

    agent: Agent
    step: Step
    time: int
    mode: Mode
    alone: bool
    """Just the agent's first thread issued it."""
    done: list[Stamp]
    """Whoever knows one of these knows that it is complete."""
    proxy: fx.Proxy | None = None
    queue: fx.Queue | None = None
    group: int = 0
    """The number of its commit group in the queue."""
    finished_by: Step | None = None
    """The wait of its own threads that covered it."""
    epoch: int = 0


@dataclass(eq=False)
class Backlog:
    """An agent's unfinished work in one queue."""

    engine: int
    issued: int = 0
    committed: int = 0
    accumulated: int = 0
    """How much had been issued by the end of its latest MMA."""
    signalled: dict[Hashable, int] = field(default_factory=lambda: {})
    """For each mbarrier, how much of what was issued its latest arrival stands for."""
    records: deque[Record] = field(default_factory=lambda: deque())
    last_wait: tuple[Step, int, int] | None = None
    """The step, its time, and the number of groups committed by then."""

    def signals(self, mbarrier: Hashable, work: Record) -> bool:
        return self.signalled.get(mbarrier, 0) >= work.done[0][1]


class Agent:
    def __init__(self, components: Components, cta: int, group: Group, strand: Strand) -> None:
        threads = strand.threads
        self.cta = cta
        self.group = group
        self.threads = threads
        self.steps = strand.steps
        self.is_cut_short = strand.is_cut_short
        self.position = 0
        self.acts_as_one = len(threads) == 1
        self.in_one_warp = threads[0] // WARP == threads[-1] // WARP
        self.first = components.of(cta, group.key, threads[0])
        self.all = self.first if self.acts_as_one else components.of(cta, group.key, threads)
        self.leader: Clock = {}
        self.everyone: Clock = {}
        self.own: Clock = {}
        """What each thread has fenced of its own accesses. Others learn it at a barrier."""
        self.epoch = 0
        """Equal for agents that run side by side as partitions of one op; otherwise 0."""
        self.workers: list[Agent] = []
        self.meetings: dict[Hashable, Meeting] = {}
        self.registers: dict[Step, Record] = {}
        self.tokens: dict[Step, int] = {}
        self.stale_wait: tuple[Step, int] | None = None
        """The latest wait on an mbarrier that saw no new phase, and its time."""
        self._components = components
        self.backlogs: dict[fx.Queue, Backlog] = {}
        self.warpgroup = None
        """The engine of its wgmmas, if a wait by one of its threads speaks for all of them."""
        if threads[0] // WARPGROUP == threads[-1] // WARPGROUP:
            self.warpgroup = components.of(cta, group.key, "wgmma", threads[0] // WARPGROUP)

    @property
    def is_finished(self) -> bool:
        return self.position == len(self.steps)

    def resume(self, group: Group, strand: Strand) -> None:
        self.group, self.steps, self.is_cut_short = group, strand.steps, strand.is_cut_short
        self.position = 0

    def backlog(self, queue: fx.Queue) -> Backlog:
        if (backlog := self.backlogs.get(queue)) is None:
            backlog = self.backlogs[queue] = Backlog(self._components.of(self.all, queue))
        return backlog

    def is_alone_in(self, by: fx.Threads) -> bool:
        if self.acts_as_one or by is fx.Threads.LEADER:
            return True
        return by is fx.Threads.WARP_LEADERS and self.in_one_warp

    def headcount(self, by: fx.Threads) -> int:
        return len(self.threads) if by is fx.Threads.EACH else 1

    def stamp(self, alone: bool, now: int) -> Stamp:
        return (self.first if alone else self.all, now)

    def knows(self, alone: bool, record: Record, level: int = KNOWN) -> bool:
        clock = self.leader if alone else self.everyone
        for component, time in record.done:
            if clock.get(component + level, 0) >= time:
                return True
            if alone and component == self.first and level == KNOWN:
                return True
        return False

    def knows_all_waited(self, alone: bool, record: Record) -> bool:
        """Whether each thread that issued `record` is known to have waited for it itself."""
        if record.agent is self and self.acts_as_one:
            return True
        clock = self.leader if alone else self.everyone
        return any(clock.get(c, 0) >= time for c, time in record.done if c == record.agent.all)

    def release(self, alone: bool, now: int) -> Clock:
        """What a thread learns when it hears from the first thread, or from all of them."""
        if alone and not self.acts_as_one:
            return self.leader | {self.first: now}
        return join(self.leader, self.own) | {self.first: now, self.all: now}

    def release_relaxed(self, now: int) -> Clock:
        published = {k: time for k, time in self.own.items() if k % len(LEVELS) == INIT_PUBLISHED}
        return published | {self.all + EXECUTED: now, self.first + EXECUTED: now}

    def acquire(self, alone: bool, clock: Clock) -> None:
        together = self.everyone is self.leader
        self.leader = join(self.leader, clock)
        if self.acts_as_one or (together and not alone):
            self.everyone = self.leader
        elif not alone:
            self.everyone = join(self.everyone, clock)

    def fence(self, alone: bool, levels: tuple[int, ...], now: int) -> None:
        def fenced(clock: Clock) -> Clock:
            known = [(key, time) for key, time in clock.items() if key % len(LEVELS) == KNOWN]
            return clock | {key + level: time for key, time in known for level in levels}

        together = self.everyone is self.leader
        leader = fenced(self.leader)
        self.leader = leader | {self.first + level: now for level in levels}
        if self.acts_as_one:
            self.everyone = self.leader
        elif not alone:
            self.everyone = leader if together else fenced(self.everyone)
            self.own = self.own | {self.all + level: now for level in levels}


@dataclass(eq=False)
class Meeting:
    """One opening of a barrier."""

    needed: int
    clock: Clock = field(default_factory=lambda: {})
    arrivals: list[tuple[Agent, Step]] = field(default_factory=lambda: [])


def is_known(clock: Clock, record: Record, level: int = KNOWN) -> bool:
    return any(clock.get(component + level, 0) >= time for component, time in record.done)
