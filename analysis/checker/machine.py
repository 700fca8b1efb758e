"""Plays the strands of a trace against each other, and collects what goes wrong."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any

from ...dialects import effects as fx
from . import explain
from .agents import (
    CLUSTER_FENCED,
    FENCED,
    INIT_PUBLISHED,
    Agent,
    Clock,
    Components,
    Meeting,
    Mode,
    Record,
    is_known,
    join,
)
from .buffers import Footprint
from .explain import Fault
from .mbarriers import MBarrier, awaited
from .races import Shadow, is_asynchronous
from .slicing import ON_CHIP, is_on_tensor_map
from .trace import WARP, Group, Join, OutOfRange, Step, UseRegisters

_UNGROUPED = (fx.Queue.TMEM_LOAD, fx.Queue.TMEM_STORE, fx.Queue.TCGEN05)
_LATE_CLUSTER_BARRIER = fx.Barrier(fx.Scope.CLUSTER, hidden=True)


class _Halt(Exception):
    """After this fault, the rest of the run would mean nothing."""


class Machine:
    def __init__(self, ctas: int, lockstep: bool) -> None:
        self.faults: list[Fault] = []
        self.log: list[tuple[Agent, Step]] = []
        """The steps in the order played. The time of each is its position, counted from 1."""
        self.unknowns: list[int] = []
        """The times of steps whose effects are not known."""
        self._arrivals = 0
        self._ctas = ctas
        self._lockstep = lockstep
        self._components = Components()
        self._agents: dict[Hashable, Agent] = {}
        self._running: list[Agent] = []
        self._shadows = [Shadow(cta, lockstep) for cta in range(ctas)]
        self._mbarriers: dict[tuple[int, Footprint | None], MBarrier] = {}
        self._retired: list[MBarrier] = []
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
            fx.MBarrierInit: self._init,
            fx.MBarrierInval: self._inval,
            fx.MBarrierArrive: self._arrive,
            fx.MBarrierWait: self._wait_for_phase,
            fx.MBarrierInitFence: self._publish_inits,
            fx.Free: self._free,
            fx.Concurrent: self._fork,
            Join: self._join,
            OutOfRange: self._out_of_range,
        }

    def play(self, group: Group) -> None:
        if self._lockstep and self._ctas > 1:
            for strand in group.strands:
                strand.steps = _with_cluster_barriers(strand.steps)
        for cta in range(self._ctas):
            self._start(cta, group)
        try:
            progress = None
            while progress != (progress := len(self.log) + self._arrivals):
                for agent in list(self._running):
                    self._advance(agent)
            self._conclude()
        except _Halt:
            return
        self.faults = [fault for fault in self.faults if not _is_dead_read(fault.work)]

    def _start(self, cta: int, group: Group) -> list[Agent]:
        agents: list[Agent] = []
        for strand in group.strands:
            key = (cta, group.key, strand.threads)
            if key not in self._agents:
                self._agents[key] = Agent(self._components, cta, group, strand, self._lockstep)
            self._agents[key].resume(group, strand)
            agents.append(self._agents[key])
        self._running += agents
        return agents

    def _advance(self, agent: Agent) -> None:
        steps, log = agent.steps, self.log
        while agent.position < len(steps):
            step = steps[agent.position]
            if not (agent.cta and agent.cta & getattr(step.effect, "idle_ctas", 0)):
                log.append((agent, step))
                handler = self._handlers.get(type(step.effect), self._unknown)
                if handler(agent, step, step.effect) is False:
                    log.pop()
                    return
            agent.position += 1

    def _halt(self, fault: Fault) -> _Halt:
        self.faults.append(fault)
        return _Halt()

    def _conclude(self) -> None:
        if any(agent.is_cut_short for agent in self._agents.values()):
            return
        blocked = [agent for agent in self._running if not agent.is_finished]
        if blocked:
            self._explain_deadlock(blocked)
            return
        now = len(self.log) + 1
        for cta, shadow in enumerate(self._shadows):
            clock: Clock = {}
            for agent in self._running:
                if agent.cta == cta or self._lockstep:
                    clock = join(clock, agent.release(False, now))
            for record in shadow.records():
                matters = record.proxy is fx.Proxy.ASYNC or record.agent.cta != cta
                is_data = record.mode is not Mode.SIGNAL
                if matters and is_data and not is_known(clock, record):
                    self.faults.append(explain.outlives_cta(record, cta, now))

    def _explain_deadlock(self, blocked: Sequence[Agent]) -> None:
        stuck: list[tuple[Agent, Step, MBarrier | Meeting | None]] = []
        for agent in blocked:
            step = agent.steps[agent.position]
            if isinstance(step.effect, fx.MBarrierWait):
                stuck.append((agent, step, self._mbarrier(agent, step, agent.cta)))
            elif not isinstance(step.effect, Join):
                stuck.append((agent, step, next(iter(agent.meetings.values()), None)))
        start = len(self.log) + 1
        self.log += [(agent, step) for agent, step, _ in stuck]
        self.faults.append(explain.deadlock(stuck, start))

    def _unknown(self, agent: Agent, step: Step, effect: fx.Effect) -> None:
        self.unknowns.append(len(self.log))

    def _out_of_range(self, agent: Agent, step: Step, effect: OutOfRange) -> None:
        self.faults.append(explain.out_of_range(step, len(self.log)))

    def _reach(self, agent: Agent, peers: int) -> Sequence[int]:
        if not peers:
            return (agent.cta,)
        return [cta for cta in range(self._ctas) if (cta ^ agent.cta) & ~peers == 0]

    def _record(self, agent: Agent, step: Step, by: fx.Threads, mode: Mode) -> Record:
        now, alone = len(self.log), agent.is_alone_in(by)
        return Record(agent, step, now, mode, alone, [agent.stamp(alone, now)], epoch=agent.epoch)

    def _touch(self, record: Record, cta: int, footprint: Footprint | None) -> None:
        assert footprint is not None
        if (race := self._shadows[cta].access(record, footprint)) is not None:
            self.faults.append(explain.race(race))

    def _access(self, agent: Agent, step: Step, access: fx.Access) -> None:
        mode = _MODES[type(access)]
        record = self._record(agent, step, access.by, mode)
        if is_on_tensor_map(access):
            self._use_tensor_map(record)
            return
        # Only shared memory has proxies.
        record.proxy = None if access.space is fx.Space.TENSOR else access.proxy
        until, ctas = access.until, self._reach(agent, access.peers)
        if isinstance(until, fx.Signal):
            for cta in (agent.cta,) if access.peers < 0 else ctas:
                part = self._record(agent, step, access.by, mode)
                part.proxy = record.proxy
                self._land(part, cta, until)
            return
        if until is not None:
            self._enqueue(record, until)
        for cta in ctas:
            self._touch(record, cta, step.footprint)

    def _enqueue(self, record: Record, queue: fx.Queue) -> None:
        agent = record.agent
        if self._lockstep and queue in (fx.Queue.TMEM_LOAD, fx.Queue.TMEM_STORE):
            return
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
        backlog, now = agent.backlog(effect.queue), len(self.log)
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
        record = agent.registers[step] = self._record(agent, step, fx.Threads.EACH, Mode.WRITE)
        self._enqueue(record, effect.queue)

    def _use_registers(self, agent: Agent, step: Step, effect: UseRegisters) -> None:
        source = None if step.source is None else agent.registers.get(step.source)
        if source is not None and source.queue is not None and source.finished_by is None:
            self.faults.append(explain.registers_in_flight(source, step, len(self.log)))

    def _free(self, agent: Agent, step: Step, effect: fx.Free) -> None:
        clock = agent.release(False, len(self.log))
        for record in self._shadows[agent.cta].records(step.footprint):
            is_data = record.mode is not Mode.SIGNAL
            if is_data and is_asynchronous(record) and not is_known(clock, record):
                self.faults.append(explain.freed_in_flight(record, agent, step, len(self.log)))

    def _fence(self, agent: Agent, step: Step, effect: fx.Fence) -> None:
        alone, now = agent.is_alone_in(effect.by), len(self.log)
        if effect.proxy is fx.Proxy.ASYNC and effect.space & fx.Space.SHARED:
            levels = (FENCED, CLUSTER_FENCED) if effect.scope is fx.Scope.CLUSTER else (FENCED,)
            agent.fence(alone, levels if self._ctas > 1 else (FENCED,), now)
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
            self.faults.append(explain.tensor_map_not_acquired(made, record))

    def _publish_inits(self, agent: Agent, step: Step, effect: fx.MBarrierInitFence) -> None:
        component, now = agent.stamp(agent.is_alone_in(effect.by), len(self.log))
        agent.own = agent.own | {c + INIT_PUBLISHED: now for c in (component, agent.first)}

    def _barrier(self, agent: Agent, step: Step, effect: fx.Barrier) -> bool:
        group, scope = agent.group, effect.scope
        if scope is fx.Scope.WARP and group.size > WARP and not agent.in_one_warp:
            return True
        needed = step.count or group.size
        key: Hashable = (agent.cta, group.key, step.size or 0)
        if scope is fx.Scope.CLUSTER:
            key, needed = group.key, group.size * self._ctas
        elif scope is fx.Scope.WARP:
            warp = agent.threads[0] // WARP
            key, needed = (agent.cta, group.key, "warp", warp), min(WARP, group.size - warp * WARP)
        has_arrived = key in agent.meetings and (effect.waits or not effect.arrives)
        if effect.arrives and not has_arrived:
            clock = agent.release(False, len(self.log))
            if not effect.orders & ON_CHIP:
                clock = agent.release_relaxed(len(self.log))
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
            is_aligned = getattr(step.effect, "scope", None) is not fx.Scope.WARP
            if first.op is not step.op and other.cta == agent.cta and shares_a_warp and is_aligned:
                raise self._halt(
                    explain.divergent_barrier(other, first, agent, step, len(self.log))
                )
        meeting.arrivals.append((agent, step))
        meeting.clock = join(meeting.clock, clock)
        meeting.needed -= len(agent.threads)
        if meeting.needed <= 0:
            del self._meetings[key]
        self._arrivals += 1

    def _fork(self, agent: Agent, step: Step, effect: fx.Concurrent) -> None:
        agent.workers = [w for group in step.workers or () for w in self._start(agent.cta, group)]
        clock = agent.release(False, len(self.log))
        for member in (agent, *agent.workers):
            member.leader = member.everyone = clock
            member.epoch = len(self.log)

    def _join(self, agent: Agent, step: Step, effect: Join) -> bool:
        if not all(worker.is_finished and not worker.is_cut_short for worker in agent.workers):
            return False
        for member in (agent, *agent.workers):
            agent.acquire(False, member.release(False, len(self.log)))
            member.epoch = 0
        self._running = [other for other in self._running if other not in agent.workers]
        return True

    def _mbarrier(self, agent: Agent, step: Step, cta: int) -> MBarrier:
        mbarrier = self._mbarriers.get((_owner(step, cta), step.mbarrier))
        if mbarrier is None or mbarrier.inval is not None:
            raise self._halt(explain.dead_mbarrier(mbarrier, agent, step, len(self.log)))
        return mbarrier

    def _init(self, agent: Agent, step: Step, effect: fx.MBarrierInit) -> None:
        shared_by = effect.mbarrier.shared_by & self._ctas - 1
        if agent.cta & shared_by:
            return
        record = self._record(agent, step, effect.by, Mode.WRITE)
        record.proxy = fx.Proxy.GENERIC
        old = self._mbarriers.get((agent.cta, step.mbarrier))
        if old is not None and old.inval is None and not old.init.step.is_same_visit(step):
            raise self._halt(explain.second_init(old, record))
        self._touch(record, agent.cta, step.mbarrier)
        component, base = self._components.of(record), 0
        if self._retired:
            spare = self._retired.pop()
            component, base = spare.component, spare.base + spare.open.number
        count = (step.count or 0) << shared_by.bit_count()
        self._mbarriers[agent.cta, step.mbarrier] = MBarrier(record, count, component, base)

    def _inval(self, agent: Agent, step: Step, effect: fx.MBarrierInval) -> None:
        if agent.cta & effect.mbarrier.shared_by:
            return
        record = self._record(agent, step, effect.by, Mode.WRITE)
        record.proxy = fx.Proxy.GENERIC
        old = self._mbarriers.get((agent.cta, step.mbarrier))
        if old is None or old.inval is None or not old.inval.step.is_same_visit(step):
            mbarrier = self._mbarrier(agent, step, agent.cta)
            mbarrier.inval = record
            self._retired.append(mbarrier)
        self._touch(record, agent.cta, step.mbarrier)

    def _land(self, record: Record, cta: int, signal: fx.Signal) -> None:
        agent, step = record.agent, record.step
        mbarrier = self._mbarrier(agent, step, cta)
        record.done = [(mbarrier.component, mbarrier.base + mbarrier.open.number)]
        self._touch(record, cta, step.footprint)
        use = Record(agent, step, record.time, Mode.SIGNAL, record.alone, record.done)
        if signal.size is None:
            self.unknowns.append(record.time)
        assert step.footprint is not None
        mbarrier.open.landed += signal.size or step.footprint.end - step.footprint.start
        self._signal(mbarrier, use, cta, agent.release(True, record.time))

    def _arrive(self, agent: Agent, step: Step, effect: fx.MBarrierArrive) -> None:
        now, threads = len(self.log), agent.headcount(effect.by)
        if effect.peers < 0:
            self.unknowns.append(now)
        clock = agent.release(agent.is_alone_in(effect.by), now)
        completion = None
        if effect.after is not None:
            backlog = agent.backlog(effect.after)
            backlog.issued = backlog.signalled[step.mbarrier] = backlog.issued + 1
            completion = (backlog.engine, backlog.issued)
            clock = clock | dict([completion])
        for cta in self._reach(agent, max(effect.peers, 0)):
            mbarrier = self._mbarrier(agent, step, cta)
            use, phase = self._record(agent, step, effect.by, Mode.SIGNAL), mbarrier.open
            if completion is not None:
                use.queue, use.done = effect.after, [completion]
            phase.pending -= 0 if effect.holds_phase else threads * (step.count or 0)
            phase.expected += threads * (step.size or 0)
            if effect.token is not None:
                agent.tokens[step] = phase.number
            self._signal(mbarrier, use, cta, clock)

    def _signal(self, mbarrier: MBarrier, use: Record, cta: int, clock: Clock) -> None:
        self._touch(use, _owner(use.step, cta), use.step.mbarrier)
        if mbarrier.may_be_early(use):
            raise self._halt(explain.early_signal(mbarrier, use))
        if mbarrier.open.pending < 0:
            raise self._halt(explain.too_many_arrivals(mbarrier, use))
        mbarrier.add(use, clock)
        if (wait := mbarrier.close_if_complete()) is not None:
            raise self._halt(explain.overrun(mbarrier, wait))

    def _wait_for_phase(self, agent: Agent, step: Step, effect: fx.MBarrierWait) -> bool:
        mbarrier = self._mbarrier(agent, step, agent.cta)
        use = self._record(agent, step, effect.by, Mode.SIGNAL)
        known = mbarrier.completions_known(agent, use.alone)
        number = awaited(known, step.count or 0)
        if step.source is not None:
            number = agent.tokens.get(step.source, number)
        if number > mbarrier.last.number:
            return False
        self._touch(use, _owner(step, agent.cta), step.mbarrier)
        if number < mbarrier.last.number:
            raise self._halt(explain.overrun(mbarrier, use, is_stale=number == known))
        if number == known:
            agent.stale_wait = (step, use.time)
        mbarrier.last.waits.append(use)
        agent.acquire(use.alone, mbarrier.last.clock)
        return True


_MODES: dict[type, Mode] = {fx.Read: Mode.READ, fx.Write: Mode.WRITE, fx.Update: Mode.UPDATE}


def _is_dead_read(work: Record | None) -> bool:
    """Nothing ever waits for the op, so any use of what it computes is a fault of its own.

    Triton's pipeliner leaves such copies of scales ahead of a loop that runs zero times.
    """
    if work is None or work.queue is not fx.Queue.TCGEN05 or work.mode is not Mode.READ:
        return False
    backlog = work.agent.backlog(work.queue)
    return work.finished_by is None and not any(backlog.signals(m, work) for m in backlog.signalled)


def _owner(step: Step, cta: int) -> int:
    """The CTA whose memory holds the mbarrier that `step` uses on behalf of `cta`."""
    if not cta:
        return 0
    effect: Any = step.effect
    holder = effect.until if isinstance(effect, fx.Access) else effect
    return cta & ~holder.mbarrier.shared_by  # pyright: ignore


def _with_cluster_barriers(steps: Sequence[Step]) -> list[Step]:
    """Triton adds one after the inits of mbarriers that other CTAs use."""
    padded: list[Step] = []
    for step in steps:
        padded.append(step)
        if isinstance(step.effect, fx.MBarrierInit):
            padded.append(Step(step.op, _LATE_CLUSTER_BARRIER, step.iteration))
    return padded
