"""What all agents of one run share: the memories, the time, and the faults found."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from xdsl.ir import Operation

from ...ir import effects as fx
from . import explain
from .agents import (
    Agent,
    Components,
    Mode,
    Record,
)
from .buffers import Footprint
from .explain import Fault
from .late_passes import LatePasses
from .races import Flaw, Race, Shadow, is_asynchronous
from .reuse import Reuse
from .trace import Step


class Halt(Exception):
    """After this fault, the rest of the run would mean nothing."""


class World:
    def __init__(
        self, ctas: int, late: LatePasses | None, rank: Callable[[Operation], int]
    ) -> None:
        self._rank = rank
        self.reuse = late and Reuse(late)
        self.ctas = ctas
        self.late = late
        self.components = Components()
        self.shadows = [Shadow(cta) for cta in range(ctas)]
        self.faults: list[Fault] = []
        self.has_halted = False
        self.log: list[tuple[Agent, Step]] = []
        """The steps in the order played. The time of each is its position, counted from 1."""
        self.unknowns: list[int] = []
        """The times of steps whose effects are not known."""
        self.unlocated: dict[Operation, None] = {}

    @property
    def now(self) -> int:
        return len(self.log)

    def halt(self, fault: Fault) -> Halt:
        self.faults.append(fault)
        self.has_halted = True
        return Halt()

    def reach(self, agent: Agent, peers: int) -> Sequence[int]:
        if not peers:
            return (agent.cta,)
        return [cta for cta in range(self.ctas) if (cta ^ agent.cta) & ~peers == 0]

    def record(self, agent: Agent, step: Step, by: fx.Threads, mode: Mode) -> Record:
        now, alone = self.now, agent.is_alone_in(by)
        return Record(agent, step, now, mode, alone, [agent.stamp(alone, now)], epoch=agent.epoch)

    def access(self, record: Record, cta: int, footprint: Footprint | None) -> None:
        assert footprint is not None
        if (race := self.shadows[cta].access(record, footprint)) is not None:
            if self._is_backwards(race):
                race = race._replace(earlier=race.later, later=race.earlier)
            self.faults.append(fault := explain.race(race))
            is_copy = race.earlier.queue is fx.Queue.CP_ASYNC and record.mode is Mode.READ
            if (
                is_copy
                and race.flaw is Flaw.UNFENCED
                and self.late
                and self.late.leaves_copies_unfenced
            ):
                fault.doubt = "PTX asks for the fence, but until 3.8 Triton's own loops go without"
        is_data = record.mode is not Mode.SIGNAL and isinstance(record.step.effect, fx.Access)
        if self.reuse is not None and is_data and cta == record.agent.cta:
            for race, is_certain in self.reuse.access(record, footprint):
                self.faults.append(explain.overlay(race, is_certain))

    def _is_backwards(self, race: Race) -> bool:
        """The strands of a group are played in turn, so one may get ahead in the program."""
        first, second = race.earlier, race.later
        if first.agent is second.agent or first.agent.group is not second.agent.group:
            return False
        if race.flaw is not Flaw.UNORDERED or is_asynchronous(first) or is_asynchronous(second):
            return False
        return first.step.place(self._rank) > second.step.place(self._rank)
