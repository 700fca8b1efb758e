"""Plays the steps that use mbarriers."""

from __future__ import annotations

from typing import Any

from ...ir import effects as fx
from . import explain
from .agents import (
    Agent,
    Clock,
    Mode,
    Record,
)
from .buffers import Footprint
from .mbarriers import MBarrier, awaited
from .trace import Step
from .world import World


class Signals:
    def __init__(self, world: World) -> None:
        self._world = world
        self._mbarriers: dict[tuple[int, Footprint | None], MBarrier] = {}
        self._retired: list[MBarrier] = []
        """Their components are used again, which keeps the clocks short."""

    def mbarrier(self, agent: Agent, step: Step, cta: int) -> MBarrier:
        mbarrier = self._mbarriers.get((_owner(step, cta), step.mbarrier))
        if mbarrier is None or mbarrier.inval is not None:
            raise self._world.halt(explain.dead_mbarrier(mbarrier, agent, step, self._world.now))
        return mbarrier

    def init(self, agent: Agent, step: Step, effect: fx.MBarrierInit) -> None:
        shared_by = effect.mbarrier.shared_by & self._world.ctas - 1
        if agent.cta & shared_by:
            return
        record = self._world.record(agent, step, effect.by, Mode.WRITE)
        record.proxy = fx.Proxy.GENERIC
        old = self._mbarriers.get((agent.cta, step.mbarrier))
        if old is not None and old.inval is None and not old.init.step.is_same_visit(step):
            raise self._world.halt(explain.second_init(old, record))
        self._world.access(record, agent.cta, step.mbarrier)
        component, base = self._world.components.of(record), 0
        if self._retired:
            spare = self._retired.pop()
            component, base = spare.component, spare.base + spare.open.number
        count = (step.count or 0) << shared_by.bit_count()
        self._mbarriers[agent.cta, step.mbarrier] = MBarrier(record, count, component, base)

    def inval(self, agent: Agent, step: Step, effect: fx.MBarrierInval) -> None:
        if agent.cta & effect.mbarrier.shared_by:
            return
        record = self._world.record(agent, step, effect.by, Mode.WRITE)
        record.proxy = fx.Proxy.GENERIC
        old = self._mbarriers.get((agent.cta, step.mbarrier))
        if old is None or old.inval is None or not old.inval.step.is_same_visit(step):
            mbarrier = self.mbarrier(agent, step, agent.cta)
            mbarrier.inval = record
            self._retired.append(mbarrier)
        self._world.access(record, agent.cta, step.mbarrier)

    def land(self, record: Record, cta: int, signal: fx.Signal) -> None:
        agent, step = record.agent, record.step
        mbarrier = self.mbarrier(agent, step, cta)
        record.done = [(mbarrier.component, mbarrier.base + mbarrier.open.number)]
        self._world.access(record, cta, step.footprint)
        use = Record(agent, step, record.time, Mode.SIGNAL, record.alone, record.done)
        if signal.size is None:
            self._world.unknowns.append(record.time)
            mbarrier.open.awaits_copy = _is_followed_by_copy(agent, step)
        mbarrier.open.landed += signal.size or 0
        self._signal(mbarrier, use, cta, agent.release(True, record.time))

    def arrive(self, agent: Agent, step: Step, effect: fx.MBarrierArrive) -> None:
        now, threads = self._world.now, agent.headcount(effect.by)
        if effect.peers < 0:
            self._world.unknowns.append(now)
        clock = agent.release(agent.is_alone_in(effect.by), now)
        completion = None
        if effect.after is not None:
            backlog = agent.backlog(effect.after)
            backlog.issued = backlog.signalled[step.mbarrier] = backlog.issued + 1
            completion = (backlog.engine, backlog.issued)
            clock = clock | dict([completion])
        for cta in self._world.reach(agent, max(effect.peers, 0)):
            mbarrier = self.mbarrier(agent, step, cta)
            use, phase = self._world.record(agent, step, effect.by, Mode.SIGNAL), mbarrier.open
            if completion is not None:
                use.queue, use.done = effect.after, [completion]
            phase.pending -= 0 if effect.holds_phase else threads * (step.count or 0)
            phase.expected += threads * (step.size or 0)
            if effect.token is not None:
                agent.tokens[step] = phase.number
            self._signal(mbarrier, use, cta, clock)

    def _signal(self, mbarrier: MBarrier, use: Record, cta: int, clock: Clock) -> None:
        self._world.access(use, _owner(use.step, cta), use.step.mbarrier)
        if mbarrier.may_be_early(use):
            raise self._world.halt(explain.early_signal(mbarrier, use))
        if mbarrier.open.pending < 0:
            raise self._world.halt(explain.too_many_arrivals(mbarrier, use))
        mbarrier.add(use, clock)
        for wait in mbarrier.close_if_complete():
            leader_saw_it = mbarrier.last.clock.get(wait.agent.first, 0) >= wait.time
            is_stale = mbarrier.last.number == 1 and not leader_saw_it
            fault, late = explain.overrun(mbarrier, wait, is_stale=is_stale), self._world.late
            if not (leader_saw_it and late and late.lets_warps_lag):
                raise self._world.halt(fault)
            fault.doubt = "a warp must lag by a whole phase, as Triton's own loops allow until 3.7"
            self._world.faults.append(fault)

    def wait_for_phase(self, agent: Agent, step: Step, effect: fx.MBarrierWait) -> bool:
        mbarrier = self.mbarrier(agent, step, agent.cta)
        use = self._world.record(agent, step, effect.by, Mode.SIGNAL)
        known = mbarrier.completions_known(agent, use.alone)
        number = awaited(known, step.count or 0)
        if step.source is not None:
            number = agent.tokens.get(step.source, number)
        if number > mbarrier.last.number:
            return False
        self._world.access(use, _owner(step, agent.cta), step.mbarrier)
        if number < mbarrier.last.number:
            raise self._world.halt(explain.overrun(mbarrier, use, is_stale=number == known))
        if number == known:
            agent.stale_wait = (step, use.time)
        mbarrier.last.waits.append(use)
        agent.acquire(use.alone, mbarrier.last.clock)
        return True


def _is_followed_by_copy(agent: Agent, step: Step) -> bool:
    """Whether the agent's next use of the same mbarrier is one more copy."""
    later = (agent.steps[index] for index in range(agent.position + 1, len(agent.steps)))
    following = next((other for other in later if other.mbarrier is step.mbarrier), None)
    return following is not None and isinstance(following.effect, fx.Access)


def _owner(step: Step, cta: int) -> int:
    """The CTA whose memory holds the mbarrier that `step` uses on behalf of `cta`."""
    if not cta:
        return 0
    effect: Any = step.effect
    holder = effect.until if isinstance(effect, fx.Access) else effect
    return cta & ~holder.mbarrier.shared_by  # pyright: ignore
