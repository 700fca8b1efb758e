"""Plays the strands of a trace against each other, and collects what goes wrong."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ...ir import effects as fx
from . import explain
from .agents import (
    CLUSTER_FENCED,
    FENCED,
    INIT_PUBLISHED,
    Agent,
    Clock,
    Meeting,
    Mode,
    Record,
    is_known,
    join,
)
from .buffers import Footprint
from .explain import Fault
from .mbarriers import MBarrier
from .races import is_asynchronous
from .signals import Signals
from .slicing import is_on_chip
from .trace import WARP, Group, Join, OutOfRange, Skip, Step, Unlocated, UseRegisters
from .world import Halt, World

_UNGROUPED = (fx.Queue.TMEM_LOAD, fx.Queue.TMEM_STORE, fx.Queue.TCGEN05)


class Machine:
    def __init__(self, world: World, plays_phases: bool = True) -> None:
        """Unless it `plays_phases`, no wait on an mbarrier blocks, and copies land at once."""
        self.world = world
        self._plays_phases = plays_phases
        self._signals = Signals(self.world)
        self._arrivals = 0
        self._agents: dict[Hashable, Agent] = {}
        self._running: list[Agent] = []
        self._meetings: dict[Hashable, Meeting] = {}
        self._tensor_maps: dict[tuple[int, Footprint | None], Record] = {}
        self._handlers: dict[type, Callable[[Agent, Step, Any], bool | None]] = {
            fx.Read: self._access,
            fx.Write: self._access,
            fx.Update: self._access,
            fx.Barrier: self._barrier,
            fx.Fence: self._fence,
            fx.Commit: self._commit,
            fx.Wait: self._wait,
            fx.InFlight: self._start_registers,
            UseRegisters: self._use_registers,
            fx.MBarrierInit: self._signals.init,
            fx.MBarrierInval: self._signals.inval,
            fx.MBarrierArrive: self._signals.arrive,
            fx.MBarrierWait: self._signals.wait_for_phase,
            fx.MBarrierInitFence: self._publish_inits,
            fx.Free: self._free,
            fx.Concurrent: self._fork,
            Join: self._join,
            Skip: self._skip,
            Unlocated: self._unlocated,
            OutOfRange: self._out_of_range,
        }
        if not plays_phases:
            self._handlers |= dict.fromkeys((fx.MBarrierArrive, fx.MBarrierWait), self._skip)

    def play(self, group: Group) -> None:
        for cta in range(self.world.ctas):
            self._start(cta, group)
        try:
            progress = -1
            while progress < self.world.now + self._arrivals:
                progress = self.world.now + self._arrivals
                for agent in list(self._running):
                    self._advance(agent)
            self._conclude()
        except Halt:
            return
        self.world.faults = [fault for fault in self.world.faults if not _is_dead_work(fault)]

    def _start(self, cta: int, group: Group) -> list[Agent]:
        agents: list[Agent] = []
        for strand in group.strands:
            key = (cta, group.key, strand.threads)
            if key not in self._agents:
                self._agents[key] = Agent(self.world.components, cta, group, strand)
            self._agents[key].resume(group, strand)
            agents.append(self._agents[key])
        self._running += agents
        return agents

    def _advance(self, agent: Agent) -> None:
        steps, log = agent.steps, self.world.log
        while agent.position < len(steps):
            step = steps[agent.position]
            effect = step.effect
            if not (agent.cta and isinstance(effect, fx.Action) and agent.cta & effect.idle_ctas):
                log.append((agent, step))
                handler = self._handlers.get(type(effect), self._unknown)
                if handler(agent, step, effect) is False:
                    log.pop()
                    return
            agent.position += 1

    def _conclude(self) -> None:
        if any(agent.is_cut_short for agent in self._agents.values()):
            return
        blocked = [agent for agent in self._running if not agent.is_finished]
        if blocked:
            self._explain_deadlock(blocked)
            return
        now = self.world.now + 1
        ctas_meet = self.world.late is not None and self.world.late.meet_at_exit
        for cta, shadow in enumerate(self.world.shadows):
            clock: Clock = {}
            for agent in self._running:
                if agent.cta == cta or ctas_meet:
                    clock = join(clock, agent.release(False, now))
            for record in shadow.records():
                matters = record.proxy is fx.Proxy.ASYNC or record.agent.cta != cta
                matters |= record.queue in _UNGROUPED
                is_data = record.mode is not Mode.SIGNAL
                if matters and is_data and not is_known(clock, record):
                    self.world.faults.append(explain.outlives_cta(record, cta, now))

    def _explain_deadlock(self, blocked: Sequence[Agent]) -> None:
        stuck: list[tuple[Agent, Step, MBarrier | Meeting | None]] = []
        for agent in blocked:
            step = agent.steps[agent.position]
            if isinstance(step.effect, fx.MBarrierWait):
                stuck.append((agent, step, self._signals.mbarrier(agent, step, agent.cta)))
            elif not isinstance(step.effect, Join):
                stuck.append((agent, step, next(iter(agent.meetings.values()), None)))
        start = self.world.now + 1
        self.world.log += [(agent, step) for agent, step, _ in stuck]
        self.world.faults.append(explain.deadlock(stuck, start))

    def _unknown(self, agent: Agent, step: Step, effect: fx.Effect) -> None:
        self.world.unknowns.append(self.world.now)

    def _skip(self, agent: Agent, step: Step, effect: fx.Effect) -> None:
        """What is left out would change nothing that is judged."""

    def _unlocated(self, agent: Agent, step: Step, effect: Unlocated) -> None:
        self.world.unlocated[step.op] = None

    def _out_of_range(self, agent: Agent, step: Step, effect: OutOfRange) -> None:
        self.world.faults.append(explain.out_of_range(step, self.world.now))

    def _access(self, agent: Agent, step: Step, access: fx.Access) -> None:
        mode = _MODES[type(access)]
        record = self.world.record(agent, step, access.by, mode)
        if access.space is fx.Space.GLOBAL:
            self._use_tensor_map(record)
            return
        # Only shared memory has proxies.
        record.proxy = None if access.space is fx.Space.TENSOR else access.proxy
        until, ctas = access.until, self.world.reach(agent, access.peers)
        if access.peers and (self.world.ctas == 1 or (access.peers < 0 and until is not None)):
            self.world.unknowns.append(record.time)
        if isinstance(until, fx.Signal):
            for cta in (agent.cta,) if access.peers < 0 else ctas:
                part = self.world.record(agent, step, access.by, mode)
                part.proxy = record.proxy
                if self._plays_phases:
                    self._signals.land(part, cta, until)
                else:
                    self.world.access(part, cta, step.footprint)
            return
        if until is not None:
            self._enqueue(record, until)
            if access.shape is not None:
                agent.backlog(until).accumulated = agent.backlog(until).issued
        for cta in ctas:
            self.world.access(record, cta, step.footprint)

    def _enqueue(self, record: Record, queue: fx.Queue) -> None:
        agent = record.agent
        backlog = agent.backlog(queue)
        backlog.issued += 1
        record.queue, record.group = queue, backlog.committed + 1
        record.done = [(backlog.engine, backlog.issued)]
        if queue is fx.Queue.WGMMA and agent.warpgroup is not None:
            record.done = [(agent.warpgroup, record.group)]
        backlog.records.append(record)

    def _commit(self, agent: Agent, step: Step, effect: fx.Commit) -> None:
        agent.backlog(effect.queue).committed += 1

    def _wait(self, agent: Agent, step: Step, effect: fx.Wait) -> None:
        backlog, now = agent.backlog(effect.queue), self.world.now
        alone = agent.is_alone_in(effect.by)
        newest = backlog.committed + (1 if effect.queue in _UNGROUPED else -max(effect.pending, 0))
        backlog.last_wait = (step, now, backlog.committed)
        records = backlog.records
        while records and records[0].group <= newest and (records[0].alone or not alone):
            record = records.popleft()
            record.finished_by = step
            record.done.append(agent.stamp(record.alone, now))
        if effect.queue is fx.Queue.WGMMA and agent.warpgroup is not None:
            agent.acquire(alone, {agent.warpgroup: newest})
        elif effect.queue is fx.Queue.TCGEN05:
            agent.acquire(True, {backlog.engine: backlog.issued})

    def _start_registers(self, agent: Agent, step: Step, effect: fx.InFlight) -> None:
        record = agent.registers[step] = self.world.record(agent, step, fx.Threads.EACH, Mode.WRITE)
        self._enqueue(record, effect.queue)

    def _use_registers(self, agent: Agent, step: Step, effect: UseRegisters) -> None:
        source = None if step.source is None else agent.registers.get(step.source)
        if source is not None and source.queue is not None and source.finished_by is None:
            self.world.faults.append(explain.registers_in_flight(source, step, self.world.now))

    def _free(self, agent: Agent, step: Step, effect: fx.Free) -> None:
        clock = agent.release(False, self.world.now)
        for record in self.world.shadows[agent.cta].records(step.footprint):
            is_data = record.mode is not Mode.SIGNAL
            if is_data and is_asynchronous(record) and not is_known(clock, record):
                self.world.faults.append(
                    explain.freed_in_flight(record, agent, step, self.world.now)
                )

    def _fence(self, agent: Agent, step: Step, effect: fx.Fence) -> None:
        alone, now = agent.is_alone_in(effect.by), self.world.now
        if effect.proxy is fx.Proxy.ASYNC and effect.space & fx.Space.SHARED:
            levels = (FENCED, CLUSTER_FENCED) if effect.scope is fx.Scope.CLUSTER else (FENCED,)
            agent.fence(alone, levels if self.world.ctas > 1 else (FENCED,), now)
        elif effect.proxy is fx.Proxy.TENSORMAP:
            made = self._tensor_maps.get((agent.cta, step.footprint))
            if made is not None:
                made.done.append(agent.stamp(alone, now))

    def _use_tensor_map(self, record: Record) -> None:
        """A map that the kernel wrote is `done` once it has been acquired."""
        key = (record.agent.cta, record.step.footprint)
        if record.mode is not Mode.READ:
            record.done = []
            self._tensor_maps[key] = record
        elif (made := self._tensor_maps.get(key)) and not record.agent.knows(record.alone, made):
            self.world.faults.append(explain.tensor_map_not_acquired(made, record))

    def _publish_inits(self, agent: Agent, step: Step, effect: fx.MBarrierInitFence) -> None:
        component, now = agent.stamp(agent.is_alone_in(effect.by), self.world.now)
        agent.own = agent.own | {c + INIT_PUBLISHED: now for c in (component, agent.first)}

    def _barrier(self, agent: Agent, step: Step, effect: fx.Barrier) -> bool:
        group, scope = agent.group, effect.scope
        if scope is fx.Scope.WARP and group.size > WARP and not agent.in_one_warp:
            return True
        needed = step.count or group.size
        key: Hashable = (agent.cta, group.key, step.size or 0)
        if scope is fx.Scope.CLUSTER:
            key, needed = group.key, group.size * self.world.ctas
        elif scope is fx.Scope.WARP:
            warp = agent.threads[0] // WARP
            key, needed = (agent.cta, group.key, "warp", warp), min(WARP, group.size - warp * WARP)
        has_arrived = key in agent.meetings and (effect.waits or not effect.arrives)
        if effect.arrives and not has_arrived:
            clock = agent.release(False, self.world.now)
            if not is_on_chip(effect.orders):
                clock = agent.release_relaxed(self.world.now)
            elif effect.waits and needed == len(agent.threads):
                agent.leader = agent.everyone = clock
                return True
            self._meet(agent, step, key, needed, clock)
            if effect.threads is not None and not effect.waits:
                del agent.meetings[key]
        if effect.waits and (meeting := agent.meetings.get(key)) is not None:
            if meeting.needed > 0:
                return False
            agent.acquire(False, agent.meetings.pop(key).clock)
        return True

    def _meet(self, agent: Agent, step: Step, key: Hashable, needed: int, clock: Clock) -> None:
        meeting = agent.meetings[key] = self._meetings.setdefault(key, Meeting(needed))
        if step.count is None and meeting.arrivals:
            other, first = meeting.arrivals[0]
            shares_a_warp = {t // WARP for t in other.threads} & {t // WARP for t in agent.threads}
            is_aligned = (
                isinstance(step.effect, fx.Barrier) and step.effect.scope is not fx.Scope.WARP
            )
            if first.op is not step.op and other.cta == agent.cta and shares_a_warp and is_aligned:
                raise self.world.halt(
                    explain.divergent_barrier(other, first, agent, step, self.world.now)
                )
        meeting.arrivals.append((agent, step))
        meeting.clock = join(meeting.clock, clock)
        meeting.needed -= len(agent.threads)
        if meeting.needed <= 0:
            del self._meetings[key]
        self._arrivals += 1

    def _fork(self, agent: Agent, step: Step, effect: fx.Concurrent) -> None:
        agent.workers = [w for group in step.workers or () for w in self._start(agent.cta, group)]
        clock = agent.release(False, self.world.now)
        for member in (agent, *agent.workers):
            member.leader = member.everyone = clock
            member.epoch = self.world.now

    def _join(self, agent: Agent, step: Step, effect: Join) -> bool:
        if not all(worker.is_finished and not worker.is_cut_short for worker in agent.workers):
            return False
        for member in (agent, *agent.workers):
            agent.acquire(False, member.release(False, self.world.now))
            member.epoch = 0
        self._running = [other for other in self._running if other not in agent.workers]
        return True


_MODES: dict[type, Mode] = {fx.Read: Mode.READ, fx.Write: Mode.WRITE, fx.Update: Mode.UPDATE}


def _is_dead_work(fault: Fault) -> bool:
    """Nothing ever waits for the op, so any use of what it computes is a fault of its own.

    Triton's pipeliner leaves such copies of scales ahead of a loop that runs zero times.
    """
    work = fault.work
    if work is None or work.queue is not fx.Queue.TCGEN05:
        return False
    if work.mode is not Mode.READ and fault.time != work.time:
        return False
    backlog = work.agent.backlog(work.queue)
    return work.finished_by is None and not any(backlog.signals(m, work) for m in backlog.signalled)
