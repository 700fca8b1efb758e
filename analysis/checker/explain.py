"""Puts each fault into words: what is wrong, which other op is involved, and the cure."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from xdsl.ir import BlockArgument

from ...ir import effects as fx
from ...syntax.words import counted
from .agents import Agent, Meeting, Mode, Record
from .findings import Kind
from .mbarriers import MBarrier, Phase
from .races import Flaw, Race, is_asynchronous, is_late_arrival
from .trace import Loop, Step, nest_of

WORK = {
    fx.Queue.CP_ASYNC: "cp.async",
    fx.Queue.TMA_STORE: "TMA store",
    fx.Queue.WGMMA: "wgmma",
    fx.Queue.TCGEN05: "tcgen05 op",
    fx.Queue.TMEM_LOAD: "tensor-memory load",
    fx.Queue.TMEM_STORE: "tensor-memory store",
}
_DEEPEN = ", or deepen the ring"
_VERBS = {Mode.READ: "reads", Mode.WRITE: "writes", Mode.UPDATE: "updates", Mode.SIGNAL: "uses"}


@dataclass
class Fault:
    kind: Kind
    step: Step
    time: int
    message: str
    cure: str
    notes: list[tuple[Step, str]] = field(default_factory=lambda: [])
    other_time: int = 0
    """Of the step in the first note. An op with unknown effects after it may mend the fault."""
    is_race: bool = False
    doubt: str = ""
    """Why it may do no harm."""
    work: Record | None = None
    """The unfinished access, if the fault is that nobody waited for it."""


def _between(kind: Kind, earlier: Record, later: Record, message: str, cure: str) -> Fault:
    where = _place_of(earlier.agent, later.agent)
    note = f"'{earlier.step.op.name}' {_verb(earlier)} it here{where}"
    notes = [(earlier.step, note)]
    return Fault(kind, later.step, later.time, message, cure, notes, earlier.time, is_race=True)


def _verb(record: Record) -> str:
    if isinstance(record.step.effect, fx.MBarrierInit):
        return "initialises"
    return (
        "invalidates" if isinstance(record.step.effect, fx.MBarrierInval) else _VERBS[record.mode]
    )


def _object(record: Record) -> str:
    effect = record.step.effect
    if record.mode is Mode.SIGNAL or not isinstance(effect, fx.Access):
        return "an mbarrier"
    if isinstance(effect.buffer, fx.Scratch):
        return "hidden scratch in shared memory"
    return "tensor memory" if effect.space is fx.Space.TENSOR else "shared memory"


def _place_of(agent: Agent, seen_from: Agent) -> str:
    if agent.cta != seen_from.cta:
        return f", in CTA {agent.cta}"
    if agent.group.key is not seen_from.group.key:
        return f", in {agent.group.name or 'the default partition'}"
    return "" if agent is seen_from else f", in {threads_text(agent.threads)}"


def threads_text(threads: Sequence[int]) -> str:
    if len(threads) == 1:
        return f"thread {threads[0]}"
    if threads[-1] - threads[0] == len(threads) - 1:
        return f"threads {threads[0]}-{threads[-1]}"
    return f"{len(threads)} threads from {threads[0]} to {threads[-1]}"


def _work(record: Record) -> str:
    if record.queue is not None:
        return WORK[record.queue]
    effect = record.step.effect
    return (
        "TMA load" if isinstance(effect, fx.Access) and effect.proxy is fx.Proxy.ASYNC else "copy"
    )


def _edge(earlier: Agent, later: Agent) -> str:
    """What can order two agents."""
    if earlier.cta != later.cta:
        return "a cluster barrier or an mbarrier"
    if earlier.group.key is not later.group.key and earlier.epoch and later.epoch:
        return "an mbarrier (a barrier covers just one partition)"
    return "a barrier"


def race(found: Race) -> Fault:
    flaw, earlier, later, is_exact = found
    act = f"'{later.step.op.name}' {_verb(later)} {_object(later)}"
    if flaw is Flaw.LIVE_MBARRIER:
        message = f"mbarrier not invalidated: {act} that still holds an mbarrier"
        cure = "invalidate the mbarrier before its bytes are reused"
        fault = _between(Kind.MBARRIER_LIFETIME, earlier, later, message, cure)
    elif flaw is Flaw.ONE_WARP_WAITED:
        message = f"missing barrier: {act} that another warp's wgmma may still be reading"
        fault = _between(
            Kind.MISSING_BARRIER, earlier, later, message, "put a barrier after the wait"
        )
        fault.doubt = "cannot tell whether one warp's wait speaks for its whole warpgroup"
    elif flaw is Flaw.NOT_PIPELINED:
        fault = _between(Kind.IN_FLIGHT, earlier, later, _too_soon(earlier, later, act), "")
        _blame_wait(fault, earlier, later.agent)
        rule = "only MMAs of one shape on one accumulator are sure to write in the order of issue"
        fault.notes.append((later.step, rule))
    elif flaw is not Flaw.UNORDERED:
        fault = _unfenced(earlier, later, act, flaw is Flaw.UNFENCED_IN_CLUSTER)
    elif not is_asynchronous(earlier):
        message = f"missing barrier: {act} that another thread {_verb(earlier)}, in no fixed order"
        cure = f"put {_edge(earlier.agent, later.agent)} between the two"
        fault = _between(Kind.MISSING_BARRIER, earlier, later, message, cure)
    elif earlier.finished_by is not None and earlier.agent.group.key is not later.agent.group.key:
        cure = "hand the buffer to the other partition through an mbarrier, after that wait"
        fault = _between(Kind.IN_FLIGHT, earlier, later, _too_soon(earlier, later, act), cure)
        fault.notes.append((earlier.finished_by, "it is complete only after this wait"))
    elif earlier.finished_by is not None:
        whose = "warpgroup" if earlier.queue is fx.Queue.WGMMA else "threads"
        message = (
            f"missing barrier: {act} that another warp's {_work(earlier)} may still be "
            f"{_progressive(earlier)}"
        )
        cure = f"put {_edge(earlier.agent, later.agent)} after the wait"
        fault = _between(Kind.MISSING_BARRIER, earlier, later, message, cure)
        fault.notes.append((earlier.finished_by, f"this wait covers only its own {whose}"))
    else:
        fault = _between(Kind.IN_FLIGHT, earlier, later, _too_soon(earlier, later, act), "")
        _blame_wait(fault, earlier, later.agent)
    if not is_exact:
        fault.doubt = "cannot tell exactly which bytes the two ops touch"
    elif is_late_arrival(earlier, later):
        fault.doubt = (
            "PTX leaves this undefined, but it corrupts nothing until the bytes are reused"
        )
    return fault


def overlay(found: Race, is_certain: bool) -> Fault:
    fault = race(found)
    fault.notes.append(
        (found.earlier.step, "its buffer is dead by then, so Triton may give both the same address")
    )
    if fault.kind is Kind.IN_FLIGHT:
        fault.cure += "; or keep its buffer alive until the wait"
    if not is_certain:
        fault.doubt = "cannot tell whether Triton gives each of the two ops memory"
    return fault


def _progressive(record: Record) -> str:
    return {Mode.READ: "reading", Mode.SIGNAL: "about to signal"}.get(record.mode, "writing")


def _too_soon(earlier: Record, later: Record, act: str) -> str:
    if earlier.mode is Mode.SIGNAL:
        title = "mbarrier still in use"
    elif later.mode is Mode.READ:
        title = "read before the data has landed"
    else:
        title = "overwritten while in use"
    return f"{title}: {act} that a {_work(earlier)} may still be {_progressive(earlier)}"


def _unfenced(earlier: Record, later: Record, act: str, in_cluster: bool) -> Fault:
    scope = " at cluster scope" if in_cluster else ""
    message = (
        f"missing proxy fence{scope}: {act} through the async proxy after a generic "
        f"{'read' if earlier.mode is Mode.READ else 'write'}"
    )
    cure = "put a proxy fence ('ttng.fence_async_shared', 'nvvm.fence.proxy')"
    if in_cluster:
        cure = "give the fence between the two cluster scope ('bCluster = true')"
    elif is_asynchronous(earlier):
        cure += " after the wait that sees the first op complete"
    else:
        cure += " after the first op, ahead of the barrier or the arrival that follows it"
    return _between(Kind.MISSING_FENCE, earlier, later, message, cure)


def _blame_wait(fault: Fault, work: Record, agent: Agent) -> None:
    """Say which wait should have covered `work`, and how to mend it."""
    fault.work, queue, name = work, work.queue, _work(work)
    if queue is None or queue is fx.Queue.TCGEN05:
        fault.cure = f"first wait for the phase of the {name}'s mbarrier"
        if queue is not None:
            fault.cure = f"commit the {name} to an mbarrier, and first wait for that phase"
        if agent.stale_wait is not None:
            wait, time = agent.stale_wait
            is_its_own = wait.mbarrier is work.step.mbarrier
            if queue is not None:
                is_its_own = work.agent.backlog(queue).signals(wait.mbarrier, work)
            if is_its_own and (time > work.time or agent is not work.agent):
                fault.kind, fault.message = Kind.STALE_PARITY, f"stale parity: {fault.message}"
                fault.notes.append((wait, f"with parity {wait.count}, this wait passes at once"))
                fault.cure = "wait with the other parity: 0 for the first phase, then 1, 0, ..."
        return
    backlog = work.agent.backlog(queue)
    fault.cure = f"first wait for the {name}"
    if queue in (fx.Queue.TMEM_LOAD, fx.Queue.TMEM_STORE):
        return
    if work.group > backlog.committed:
        fault.cure = f"commit the {name}, then wait for it"
    elif backlog.last_wait is not None and _has_ended(backlog.last_wait[0], fault.step):
        left = backlog.committed - work.group
        fault.cure += f" after the loop, leaving at most {counted(left, 'group')} pending"
    elif backlog.last_wait is not None and backlog.last_wait[2] >= work.group:
        wait, _, committed = backlog.last_wait
        pending = wait.effect.pending if isinstance(wait.effect, fx.Wait) else 0
        fault.notes.append(
            (wait, f"this wait leaves {counted(pending, 'group')} pending, that one included")
        )
        fault.cure = (
            f"leave at most {counted(committed - work.group, 'group')} pending at that wait"
        )
        fault.cure += _DEEPEN if work.step.slot is not None else ""
    else:
        fault.cure += (
            f", leaving at most {counted(backlog.committed - work.group, 'group')} pending"
        )


def _has_ended(wait: Step, step: Step) -> bool:
    """Whether `step` comes after the loop of `wait`: a stronger wait there would cost overlap."""
    loop = _loop_around(wait)
    return loop is not None and all(i.loop is not loop for i in nest_of(step.iteration))


def _unfinished(work: Record, agent: Agent, step: Step, now: int, message: str, note: str) -> Fault:
    fault = Fault(Kind.IN_FLIGHT, step, now, message, "", [(work.step, note)], work.time, True)
    _blame_wait(fault, work, agent)
    return fault


def registers_in_flight(work: Record, step: Step, now: int) -> Fault:
    message = f"result not ready: '{step.op.name}' uses registers that a {_work(work)} still writes"
    return _unfinished(work, work.agent, step, now, message, "the result is computed here")


def freed_in_flight(work: Record, agent: Agent, step: Step, now: int) -> Fault:
    message = f"freed while in use: a {_work(work)} may still be {_progressive(work)} this buffer"
    return _unfinished(work, agent, step, now, message, f"'{work.step.op.name}' starts here")


def outlives_cta(work: Record, cta: int, now: int) -> Fault:
    name = work.step.op.name
    message = (
        f"still in flight at exit: the kernel may end while '{name}' {_verb(work)} {_object(work)}"
    )
    fault = Fault(Kind.IN_FLIGHT, work.step, work.time, message, "", [], work.time, True)
    if work.agent.cta != cta:
        fault.message = f"a CTA may exit while '{name}' in CTA {work.agent.cta} uses its memory"
        fault.cure = "end the kernel with a cluster barrier, after the op has completed"
    elif _is_left_by_a_loop(work):
        assert work.queue is not None
        fault.work = work
        fault.cure = f"wait for all {WORK[work.queue]}s after the loop, before the kernel ends"
    else:
        _blame_wait(fault, work, work.agent)
        fault.cure = fault.cure.replace("first ", "before the kernel ends, ")
        fault.cure = fault.cure.removesuffix(_DEEPEN)
    return fault


def _is_left_by_a_loop(work: Record) -> bool:
    """Whether the last wait for `work` is in a loop, and so is meant to leave some pending."""
    if work.queue is None or (backlog := work.agent.backlog(work.queue)).last_wait is None:
        return False
    return work.group <= backlog.committed and _loop_around(backlog.last_wait[0]) is not None


def _loop_around(step: Step) -> Loop | None:
    return next((i.loop for i in nest_of(step.iteration) if not i.loop.is_call), None)


def tensor_map_not_acquired(made: Record, use: Record) -> Fault:
    message = f"missing tensor-map fence: '{use.step.op.name}' uses a map that was not acquired"
    cure = "acquire the map ('ttng.tensormap_fenceproxy_acquire') after it is made"
    return _between(Kind.MISSING_FENCE, made, use, message, cure)


def out_of_range(step: Step, now: int) -> Fault:
    message = f"slot out of range: '{step.op.name}' uses slot {step.slot} of a ring of {step.count}"
    return Fault(Kind.OUT_OF_RANGE, step, now, message, "wrap the index at the ring's depth")


def _about(kind: Kind, at: Record, message: str, cure: str, other: Record, note: str) -> Fault:
    return Fault(kind, at.step, at.time, message, cure, [(other.step, note)], other.time)


def dead_mbarrier(mbarrier: MBarrier | None, agent: Agent, step: Step, now: int) -> Fault:
    name = step.op.name
    if mbarrier is None or mbarrier.inval is None:
        message = f"mbarrier used before init: '{name}' may run before any init of its mbarrier"
        cure = "initialise it first, with a barrier between the init and other threads' uses"
        fault = Fault(Kind.MBARRIER_LIFETIME, step, now, message, cure)
        memory = step.mbarrier and step.mbarrier.memory
        if isinstance(memory, BlockArgument):
            fault.doubt = "cannot tell in what state the caller passes the mbarrier"
        return fault
    message = f"mbarrier used after inval: '{name}' may run once its mbarrier has been invalidated"
    notes = [
        (mbarrier.inval.step, f"it is invalidated here{_place_of(mbarrier.inval.agent, agent)}")
    ]
    cure = "invalidate it only after its last use, or initialise it again"
    return Fault(Kind.MBARRIER_LIFETIME, step, now, message, cure, notes, mbarrier.inval.time)


def second_init(old: MBarrier, init: Record) -> Fault:
    message = "mbarrier not invalidated: it is initialised a second time"
    cure = "invalidate the mbarrier before this init"
    return _about(Kind.MBARRIER_LIFETIME, init, message, cure, old.init, "the first init is here")


def _mismatch(phase: Phase, landed: int, step: Step, now: int) -> Fault:
    message = (
        f"expected bytes do not match: the mbarrier's phase expects {phase.expected} bytes, "
        f"but its copies bring {landed}"
    )
    announced = [signal for signal in phase.signals if signal.step.size]
    notes = [(s.step, f"{s.step.size} bytes are announced here") for s in announced[:2]]
    cure = "announce the total size of the copies that signal this phase"
    other_time = announced[0].time if announced else 0
    return Fault(Kind.BYTE_COUNT, step, now, message, cure, notes, other_time)


def early_signal(mbarrier: MBarrier, signal: Record) -> Fault:
    last = mbarrier.last
    is_first_copy = isinstance(signal.step.effect, fx.Access) and not mbarrier.open.signals
    if is_first_copy and any(s.step.iteration is signal.step.iteration for s in last.signals):
        return _mismatch(last, last.landed + mbarrier.open.landed, signal.step, signal.time)
    message = (
        f"signal in the wrong phase: '{signal.step.op.name}' may signal its mbarrier before the "
        "phase ahead of it has completed"
    )
    cure = "first wait for that phase, or check the arrival count of the init"
    note = "that phase needs this signal"
    return _about(Kind.MBARRIER_PHASE, signal, message, cure, last.signals[-1], note)


def too_many_arrivals(mbarrier: MBarrier, signal: Record) -> Fault:
    arrivals = mbarrier.count - mbarrier.open.pending
    message = f"too many arrivals: a phase that takes {mbarrier.count} gets {arrivals}"
    cure = "match the init's count to the arrivals of one phase, and wait between phases"
    return _about(
        Kind.MBARRIER_PHASE, signal, message, cure, mbarrier.init, "the count is set here"
    )


def overrun(mbarrier: MBarrier, wait: Record, *, is_stale: bool = False) -> Fault:
    signal = mbarrier.last.signals[-1]
    note = f"this completes the next phase{_place_of(signal.agent, wait.agent)}"
    parity = wait.step.count
    if is_stale and (signal.agent is wait.agent or mbarrier.last.number == 1):
        message = (
            f"stale parity: with parity {parity}, this wait passes before the phase completes, "
            "and blocks after"
        )
        cure = "wait with the other parity: 0 for the first phase, then 1, 0, ..."
        return _about(Kind.STALE_PARITY, wait, message, cure, signal, "this completes the phase")
    message = (
        "wait may never pass: the mbarrier can complete another phase before every thread has "
        "seen this one"
    )
    cure = "check the parity, and order the next signal after this wait with "
    cure += _edge(wait.agent, signal.agent)
    return _about(Kind.MBARRIER_PHASE, wait, message, cure, signal, note)


def divergent_barrier(other: Agent, first: Step, agent: Agent, step: Step, now: int) -> Fault:
    message = (
        f"divergent barrier: {threads_text(agent.threads)} come here, but not their whole warps"
    )
    notes = [(first, f"{threads_text(other.threads)} wait here")]
    return Fault(Kind.DEADLOCK, step, now, message, "move the barrier out of the branch", notes)


def deadlock(stuck: Sequence[tuple[Agent, Step, MBarrier | Meeting | None]], now: int) -> Fault:
    """`stuck` are the blocked agents, whose steps have the times from `now` on."""

    def suspicion(position: int) -> int:
        obstacle = stuck[position][2]
        if not isinstance(obstacle, MBarrier):
            return 0
        return 3 if not obstacle.open.pending else 2 if obstacle.open.signals else 1

    chosen = max(range(len(stuck)), key=suspicion)
    agent, step, obstacle = stuck[chosen]
    fault = _never_passes(step, obstacle, now + chosen)
    is_test = isinstance(step.effect, fx.MBarrierWait) and step.effect.outcome is not None
    if is_test and step.iteration is None:
        fault.doubt = "cannot tell whether the kernel relies on this test to pass"
    others = {id(s.op): (a, s) for a, s, _ in stuck if s.op is not step.op}
    fault.notes += [(s, f"this is blocked too{_place_of(a, agent)}") for a, s in others.values()]
    return fault


def _never_passes(step: Step, obstacle: MBarrier | Meeting | None, now: int) -> Fault:
    if not isinstance(obstacle, MBarrier):
        missing = "some" if obstacle is None else obstacle.needed
        message = f"deadlock: {missing} of the threads that this barrier waits for never reach it"
        return Fault(Kind.DEADLOCK, step, now, message, "let all threads take the same path to it")
    phase = obstacle.open
    if not phase.pending:
        return _mismatch(phase, phase.landed, step, now)
    message = (
        f"deadlock: this wait can never pass; the phase gets {obstacle.count - phase.pending} of "
        f"its {obstacle.count} arrivals"
    )
    cure = "check the parity, the init's count, and that an arrival comes on every path"
    notes = [(obstacle.init.step, "the mbarrier is initialised here")]
    return Fault(Kind.DEADLOCK, step, now, message, cure, notes, obstacle.init.time)
