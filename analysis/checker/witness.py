"""Turns the faults of one run into findings: with the inputs, the iterations and a timeline."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence

from xdsl.ir import BlockArgument, Operation, SSAValue

from ...ir import effects as fx
from ...ir.structure import name_of
from .agents import Agent
from .explain import WORK, Fault, threads_text
from .findings import Event, Finding, Kind
from .kernels import Kernel
from .search import Search
from .trace import Join, Skip, Step, UseRegisters, nest_of
from .world import World

_MOST_INPUTS = 8
_LONGEST_TIMELINE = 400


def undecided(op: Operation, reason: str) -> Finding:
    return Finding(Kind.UNDECIDED, op, f"check is incomplete: {reason}", is_certain=False)


def unknown_effects(op: Operation, has_declarations: bool) -> Finding:
    if has_declarations:
        return undecided(op, f"cannot tell exactly which memory '{op.name}' touches")
    return undecided(op, f"the effects of '{name_of(op)}' are not declared")


def finding_for(fault: Fault, world: World, search: Search, kernel: Kernel) -> Finding:
    finding = Finding(fault.kind, fault.step.op, fault.message, cure=fault.cure)
    for step, text in fault.notes:
        moment = _moment(step)
        finding.notes.append((step.op, f"{text} ({moment})" if moment else text))
    facts = [_moment(fault.step), _inputs(search)]
    facts += [] if kernel.is_block_known else [f"assuming {kernel.threads} threads"]
    finding.witness = "; ".join(filter(None, facts)) or "every run"
    if (doubt := _doubt(fault, world, search)) is not None:
        finding.is_certain = False
        finding.message = f"possible {finding.message}"
        finding.notes.append(doubt)
    return finding


def _doubt(fault: Fault, world: World, search: Search) -> tuple[Operation, str] | None:
    if fault.doubt:
        return fault.step.op, fault.doubt
    if search.scenario.guess is not None:
        return search.scenario.guess, "cannot tell whether this op ever gets the value assumed here"
    if search.scenario.overflow is not None:
        return search.scenario.overflow, "it takes inputs so large that a number here overflows"
    position = bisect_right(world.unknowns, fault.other_time if fault.is_race else 0)
    if position < len(world.unknowns):
        time = world.unknowns[position]
        if time < fault.time or fault.time == fault.other_time:
            return world.log[time - 1][1].op, "cannot tell whether this op supplies what is missing"
    return None


def _moment(step: Step) -> str:
    parts = [
        f"iteration {number}" + ("" if loop.trips is None else f" of {loop.trips} trips")
        for loop, number in reversed(list(nest_of(step.iteration)))
        if not loop.is_call
    ]
    text = ", then ".join(parts).replace("of 1 trips", "of 1 trip")
    return text if step.slot is None else ", ".join(filter(None, [text, f"slot {step.slot}"]))


def _inputs(search: Search) -> str:
    scenario = search.scenario
    used = [i for i in range(scenario.used.bit_length()) if scenario.used >> i & 1]
    if len(used) > _MOST_INPUTS:
        used = [index for index in used if index in scenario.numbers][:_MOST_INPUTS]
    numbers: dict[str, list[str]] = {}
    for index in used:
        name = _value_name(search.sources[index])
        numbers.setdefault(name, []).append(str(search.number_of(index, scenario)))
    text = ", ".join(f"{name} = {' then '.join(values)}" for name, values in numbers.items())
    return f"with {text}" if text else ""


def _value_name(value: SSAValue) -> str:
    if value.name_hint:
        return f"%{value.name_hint}"
    if isinstance(value, BlockArgument):
        return f"argument {value.index}"
    return f"the result of '{name_of(value.owner)}'" if isinstance(value.owner, Operation) else "?"


def timeline(
    log: Sequence[tuple[Agent, Step]], times: Sequence[int] = ()
) -> tuple[list[Event], list[int]]:
    """The steps around `times`, and the positions of those among them."""
    kept: Sequence[int] = range(len(log))
    if len(log) > _LONGEST_TIMELINE:
        reach = _LONGEST_TIMELINE // 4
        centres = times or (reach, 3 * reach)
        kept = sorted({i for t in centres for i in kept[max(t - reach, 0) : t + reach]})
    has_peers = any(agent.cta for agent, _ in log)
    events = [_event(*log[index], has_peers) for index in kept]
    return events, [kept.index(time - 1) for time in times]


def _event(agent: Agent, step: Step, has_peers: bool) -> Event:
    lane = [f"CTA {agent.cta}"] if has_peers else []
    lane.append(agent.group.name or "default")
    if len(agent.threads) < agent.group.size:
        lane[-1] = f"{agent.group.name} {threads_text(agent.threads)}".strip()
    effect = step.effect
    category, text = "access", "unknown effects"
    match effect:
        case fx.Access():
            category = "access" if effect.until is None else "async"
            text = f"{type(effect).__name__.lower()} {_target(effect)}"
        case fx.Barrier():
            scope = "" if effect.scope is fx.Scope.GROUP else f"{effect.scope.name.lower()} "
            category, text = "barrier", f"{'hidden ' * effect.hidden}{scope}barrier"
        case fx.Concurrent() | Join():
            category, text = "barrier", f"partitions {'join' if type(effect) is Join else 'start'}"
        case fx.Fence() | fx.MBarrierInitFence():
            category, text = "fence", "fence"
        case fx.Commit():
            category, text = "signal", f"commit {WORK[effect.queue]}"
        case fx.Wait():
            category, text = "wait", f"wait for {WORK[effect.queue]}, {effect.pending} pending"
        case fx.MBarrierWait():
            parity = "" if step.count is None else f", parity {step.count}"
            category, text = "wait", f"wait on {_buffer_name(effect.mbarrier.buffer)}{parity}"
        case fx.MBarrierAction():
            verb = type(effect).__name__.removeprefix("MBarrier").lower()
            expects = f", expect {step.size} bytes" if step.size else ""
            category, text = "signal", f"{verb} {_buffer_name(effect.mbarrier.buffer)}{expects}"
        case fx.InFlight():
            category, text = "async", "write registers"
        case Skip():
            category, text = "wait", f"{effect.trips} more trips like the last ones"
        case UseRegisters():
            text = "read registers"
        case fx.Free():
            text = f"free {_buffer_name(effect.buffer)}"
        case _:
            pass
    moment = _moment(step)
    return Event(", ".join(lane), step.op, category, f"{text} ({moment})" if moment else text)


def _target(access: fx.Access) -> str:
    if isinstance(access.buffer, SSAValue):
        return _buffer_name(access.buffer)
    return "scratch"


def _buffer_name(buffer: SSAValue) -> str:
    """That of the allocation, as far as views lead to it."""
    while isinstance(owner := buffer.owner, Operation):
        views = fx.of(owner).sure((fx.View, fx.Forward))
        sources = [view.source for view in views if view.result is buffer]
        if not sources:
            break
        buffer = sources[0]
    return f"%{buffer.name_hint}" if buffer.name_hint else "a buffer"
