"""The phases of one mbarrier.

A run follows one schedule, but the verdict holds for all of them. That is because each use is
tied to a phase by what its threads *know*, and it is a fault if the mbarrier could have been in
another phase at that point.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from ...ir import effects as fx
from .agents import EXECUTED, KNOWN, Agent, Clock, Record, is_known, join


@dataclass(eq=False)
class Phase:
    number: int
    """A wait that sees this phase complete has seen `number` completions in all."""
    pending: int
    expected: int = 0
    landed: int = 0
    awaits_copy: bool | None = None
    """Stands in for the count of bytes, once a copy of unknown size has signalled it."""
    clock: Clock = field(default_factory=lambda: {})
    signals: list[Record] = field(default_factory=lambda: [])
    waits: list[Record] = field(default_factory=lambda: [])


class MBarrier:
    def __init__(self, init: Record, count: int, component: int, base: int) -> None:
        self.init = init
        self.count = count
        self.component = component
        self.base = base
        """The component's time at the init: it served other mbarriers before."""
        self.inval: Record | None = None
        self.before_last: Phase | None = None
        self.last = Phase(0, 0)
        self.open = Phase(1, count)

    def _is_known(
        self, phase: Phase, agent: Agent, alone: bool, queue: fx.Queue | None = None
    ) -> bool:
        clock = agent.leader if alone else agent.everyone
        return clock.get(self.component, 0) >= self.base + phase.number or all(
            agent.knows(alone, signal)
            or (queue is not None and signal.queue is queue and signal.agent is agent and alone)
            for signal in phase.signals
        )

    def may_be_early(self, signal: Record) -> bool:
        """Whether `signal` could come while the last phase is still open."""
        return not self._is_known(self.last, signal.agent, signal.alone, signal.queue)

    def add(self, signal: Record, clock: Clock) -> None:
        self.open.signals.append(signal)
        self.open.clock = join(self.open.clock, clock)

    def close_if_complete(self) -> list[Record]:
        """Returns the waits for the phase before that may be left behind."""
        phase = self.open
        lacks_bytes = phase.expected != phase.landed
        if phase.pending or (lacks_bytes if phase.awaits_copy is None else phase.awaits_copy):
            return []
        phase.clock = phase.clock | {self.component: self.base + phase.number}
        self.before_last, self.last = self.last, phase
        self.open = Phase(phase.number + 1, self.count)
        waits = self.before_last.waits
        return [w for w in waits if not any(is_known(phase.clock, w, n) for n in (KNOWN, EXECUTED))]

    def completions_known(self, agent: Agent, alone: bool) -> int:
        for phase in (self.last, self.before_last):
            if phase is not None and self._is_known(phase, agent, alone):
                return phase.number
        clock = agent.leader if alone else agent.everyone
        return max(clock.get(self.component, 0) - self.base, 0)


def awaited(known: int, parity: int) -> int:
    """The completions after which a wait first passes. Parity 1 passes on a fresh mbarrier."""
    return known if (known - 1) % 2 == parity else known + 1
