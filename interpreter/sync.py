"""Barriers, queues and mbarriers, carried out as ops declare them, and the schedule of copies."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ..ir import effects as fx
from .code import Slots, Step
from .faults import Kind
from .marks import marks_of
from .onchip import Buffer
from .races import Clock
from .state import Agent, Blocked, MBarrier, Task, join
from .threads import LANES, holders_of
from .values import Tile, parts, tainted

STORED = "stored"
"""The queue in which a TMA store stays until its global write is known to be complete."""
_UNGROUPED = (fx.Queue.TCGEN05, fx.Queue.TMEM_LOAD, fx.Queue.TMEM_STORE)


def enqueue(agent: Agent, kind: fx.Queue, task: Task) -> None:
    agent.queue(kind).add(task)
    if not agent.is_late(is_copy=kind is fx.Queue.CP_ASYNC):
        task.run()


def ctas_of(agent: Agent, peers: int) -> list[int]:
    """The CTAs whose ids differ from the agent's only in the bits of `peers`."""
    return [cta for cta in range(agent.batch.ctas) if not (cta ^ agent.cta) & ~peers]


def _key(buffer: Buffer, cta: int) -> Hashable:
    return buffer.storage, buffer.base, tuple(filter(None, buffer.start)), cta


def _mbarrier(agent: Agent, op: Operation, buffer: Buffer, cta: int) -> MBarrier:
    if (found := agent.batch.mbarriers.get(_key(buffer, cta))) is None:
        raise agent.fault(Kind.UNDEFINED, op, "this mbarrier is not initialised")
    return found


def _signal(agent: Agent, mbarrier: MBarrier, arrivals: int, bytes: int, clock: Clock) -> None:
    mbarrier.arrivals_left -= arrivals
    mbarrier.bytes_left -= bytes
    join(mbarrier.open_clock, clock)
    # One thread's arrivals stand for several, so they may run over into the next phase.
    while mbarrier.arrivals_left <= 0 and not mbarrier.bytes_left:
        mbarrier.phase += 1
        mbarrier.arrivals_left += mbarrier.count
        join(mbarrier.clock, mbarrier.open_clock)
        agent.batch.signals += 1


def arrive(agent: Agent, mbarrier: MBarrier, count: int) -> None:
    agent.tick()
    _signal(agent, mbarrier, count, 0, agent.clock)


def wait_for(agent: Agent, mbarrier: MBarrier, parity: int) -> None:
    while mbarrier.phase & 1 == parity:
        if not mbarrier.deferred:
            missing = f"{mbarrier.arrivals_left} of {mbarrier.count} arrivals"
            missing += f" and {mbarrier.bytes_left} bytes" if mbarrier.bytes_left else ""
            raise Blocked(f"waits for phase {mbarrier.phase} of an mbarrier that lacks {missing}")
        _force(mbarrier)
    agent.learn(mbarrier.clock)


def signalled_write(op: Operation) -> tuple[fx.Write, fx.Signal]:
    [write] = fx.of(op).sure(fx.Write)
    assert isinstance(write.until, fx.Signal)
    return write, write.until


def land(
    agent: Agent, op: Operation, barrier: Buffer, shared_by: int, sizes: dict[int, int], copy: Task
) -> None:
    """A copy that counts its bytes on an mbarrier: so many for each CTA that it writes to."""
    targets = [(_mbarrier(agent, op, barrier, c & ~shared_by), size) for c, size in sizes.items()]
    task = Task(op, _land, agent, copy, targets)
    if agent.is_late(is_copy=True):
        for mbarrier, _ in targets:
            mbarrier.deferred.append((None, task))
        agent.batch.signals += 1
    else:
        task.run()


def _land(agent: Agent, copy: Task, targets: list[tuple[MBarrier, int]]) -> None:
    copy.run()
    for mbarrier, size in targets:
        _signal(agent, mbarrier, 0, size, {})


def steps_for(op: Operation, effect: fx.Effect, slot: Slots, ctas: int) -> list[Step] | None:
    """What carries out an effect. None if it is not one that the interpreter handles by itself."""
    match effect:
        case fx.Barrier(scope=fx.Scope.CLUSTER) if ctas > 1:
            return [arrive_in_cluster] * effect.arrives + [wait_in_cluster] * effect.waits
        case fx.Barrier():
            return [Agent.meet_in_warps if effect.scope is fx.Scope.WARP else Agent.tick]
        case fx.Commit():
            return [_guarded(op, effect, slot, lambda agent: _commit(agent, effect))]
        case fx.Wait():
            return [_guarded(op, effect, slot, lambda agent: _wait(agent, effect))]
        case fx.MBarrierAction():
            step = _guarded(op, effect, slot, _MBarrierStep(op, effect, slot))
            # Triton has the CTAs meet before one uses or retires an mbarrier that others reach.
            meeting: list[Step] = [arrive_in_cluster, wait_in_cluster] if ctas > 1 else []
            if isinstance(effect, fx.MBarrierInit):
                return [step, *meeting]
            return [*meeting, step] if isinstance(effect, fx.MBarrierInval) else [step]
        case fx.Fence() | fx.MBarrierInitFence() | fx.Forward():
            return []
        case _:
            return None


def _guarded(op: Operation, action: fx.Action, slot: Slots, step: Step) -> Step:
    conditions = [slot(value) for value in action.conditions]

    def run(agent: Agent) -> None:
        if not agent.cta & action.idle_ctas and all(
            agent.uniform(op, agent.registers[condition]) for condition in conditions
        ):
            step(agent)

    return run if conditions or action.idle_ctas else step


def _commit(agent: Agent, commit: fx.Commit) -> None:
    agent.queue(commit.queue).commits += 1
    if commit.queue is fx.Queue.TMA_STORE:
        agent.queue(STORED).commits += 1


def _wait(agent: Agent, wait: fx.Wait) -> None:
    if wait.queue in _UNGROUPED:
        return agent.queue(wait.queue).finish()
    agent.queue(wait.queue).wait(wait.pending)
    if wait.queue is fx.Queue.TMA_STORE and not wait.reads_only:
        agent.queue(STORED).wait(wait.pending)
    if wait.queue is not fx.Queue.WGMMA and not agent.run.is_synced:
        agent.tick()  # Triton follows a wait for copies with a barrier


class _MBarrierStep:
    def __init__(self, op: Operation, action: fx.MBarrierAction, slot: Slots) -> None:
        self._op, self._action, self._slot = op, action, slot
        self._buffer = slot(action.mbarrier.buffer)
        self._shared_by = action.mbarrier.shared_by
        self._copies = len(marks_of(op)) or 1

    def _number(self, agent: Agent, scalar: fx.Scalar | None) -> int:
        if isinstance(scalar, SSAValue):
            return agent.uniform(
                self._op, agent.registers[self._slot(scalar)], "goes to an mbarrier"
            )
        return scalar or 0

    def __call__(self, agent: Agent) -> None:
        action, buffer, batch = self._action, agent.registers[self._buffer], agent.batch
        cta = agent.cta & ~self._shared_by
        if isinstance(action, fx.MBarrierWait):
            parity = self._number(agent, action.parity) & 1
            wait_for(agent, _mbarrier(agent, self._op, buffer, cta), parity)
        elif isinstance(action, fx.MBarrierArrive):
            self._arrive(agent, action, buffer)
        elif cta != agent.cta:
            pass
        elif isinstance(action, fx.MBarrierInit):
            count = self._number(agent, action.count) * len(ctas_of(agent, self._shared_by))
            batch.mbarriers[_key(buffer, cta)] = MBarrier(max(count, 1))
        elif (old := batch.mbarriers.pop(_key(buffer, cta), None)) is not None:
            while old.deferred:
                _force(old)

    def _arrive(self, agent: Agent, action: fx.MBarrierArrive, buffer: Buffer) -> None:
        threads = agent.warps * LANES if action.by is fx.Threads.EACH else 1
        threads *= self._copies
        count, expect = (self._number(agent, n) * threads for n in (action.count, action.expect))
        agent.tick()
        for cta in ctas_of(agent, action.peers):
            mbarrier = _mbarrier(agent, self._op, buffer, cta & ~self._shared_by)
            mbarrier.arrivals_left += count if action.holds_phase else 0
            task = Task(self._op, _signal, agent, mbarrier, count, -expect, dict(agent.clock))
            if action.after is None or not agent.is_late(is_copy=action.after is fx.Queue.CP_ASYNC):
                task.run()
            else:
                (queue := agent.queue(action.after)).add(task)
                mbarrier.deferred.append((queue, task))
                agent.batch.signals += 1


def _force(mbarrier: MBarrier) -> None:
    queue, task = mbarrier.deferred.pop(0)
    if queue is not None:
        queue.finish(task)
    task.run()


def unfinished(agent: Agent, *, at_exit: bool) -> Iterator[Callable[[], object]]:
    """The work of a batch that nobody has waited for."""
    for mbarrier in list(agent.batch.mbarriers.values()):
        while mbarrier.deferred:
            yield lambda mbarrier=mbarrier: _force(mbarrier)
    queues = sorted(agent.batch.queues.items(), key=lambda entry: entry[0][1] is STORED)
    yield from (queue.finish for (_, kind), queue in queues if at_exit or kind is not STORED)


def _bring(agent: Agent, what: Any) -> None:
    agent.tick()
    agent.meetings += 1
    meeting = agent.batch.meetings.setdefault((agent.partition, agent.meetings), {})
    meeting[agent.cta] = dict(agent.clock), what
    agent.batch.signals += 1
    agent.batch.news -= 1  # the CTAs of a cluster meet in each trip of a loop that polls


def _brought(agent: Agent) -> dict[int, Any]:
    meetings = agent.batch.meetings
    meeting = meetings.get((agent.partition, agent.meetings), {})
    if len(meeting) < agent.batch.ctas:
        raise Blocked("waits for the other CTAs of its cluster")
    meetings.pop((agent.partition, agent.meetings - 1), None)
    for clock, _ in meeting.values():
        agent.learn(clock)
    return {cta: what for cta, (_, what) in meeting.items()}


def arrive_in_cluster(agent: Agent) -> None:
    _bring(agent, None)


def wait_in_cluster(agent: Agent) -> None:
    _brought(agent)


def exchange(value: SSAValue, slot: int) -> list[Step]:
    """Gives each CTA all the elements of a value, each from the first CTA that holds it."""
    if (holders := holders_of(value.type)) is None:
        return []

    def merge(agent: Agent) -> None:
        tiles: dict[int, Tile] = _brought(agent)
        data, taint = parts(tiles[0])
        for cta, tile in tiles.items():
            theirs, (own, own_taint) = holders.cta == cta, parts(tile)
            if cta and theirs.any():
                data = np.where(theirs, own, data)
                taints = (np.uint16(0) if each is None else each for each in (own_taint, taint))
                taint = np.where(theirs, *taints)
        agent.registers[slot] = tainted(data, taint)

    return [lambda agent: _bring(agent, agent.registers[slot]), merge]
