"""Runs the programs of a launch: batch after batch, and in each batch its partitions in turn."""

from collections.abc import Callable, Sequence
from functools import partial
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ..dialects import tt
from ..ir.structure import name_of
from ..ir.types import shape_of
from . import sync
from .code import Code
from .elements import I64
from .faults import Fault, Kind, NoMeaning
from .marks import has_unsplit_loop
from .state import (
    Agent,
    Batch,
    Blocked,
    Diverged,
    LongRunning,
    Paused,
    Polling,
    Run,
    Spinning,
    forked,
)

MOST_RESIDENT = 132 * 32
"""How many programs may wait for each other. An H100 has room for no more."""
Progress = Callable[[int], None]


class _Stuck(Exception):
    """No partition of a batch can go on."""


def run_programs(
    code: Code, run: Run, arguments: Sequence[Any], size: int, progress: Progress | None = None
) -> None:
    """Runs `run.waiting` in order, `size` at a time. One that polls lets later ones start."""
    run.on_trip = progress and partial(progress, 0)  # one batch may be all that there is
    ready: list[Batch] = []
    polling: list[tuple[Batch, int]] = []
    spinning: list[Batch] = []
    crowd = 0  # until one ends, sleepers wake as their number doubles: they may wait for all
    while ready or polling or spinning or run.waiting:
        has_room = bool(run.waiting) and len(polling) + len(spinning) < MOST_RESIDENT
        if not ready and has_room and len(polling) < crowd:
            ready = [_start(code, run, arguments, size)]
        elif not ready:
            crowd = 2 * len(polling)
            woken = [batch for batch, version in polling if version != run.version]
            polling = [(batch, version) for batch, version in polling if version == run.version]
            if not woken and not has_room:
                woken = _timed_out(polling) or _next_round(spinning)
                if not woken:
                    raise _deadlock(code, polling[0][0])
            ready = woken[::-1] or [_start(code, run, arguments, size)]
        batch = ready.pop()
        try:
            _advance(code, batch)
            run.patience, crowd = max(run.patience, 4 * batch.cost), 0
            if progress is not None:
                progress(len(batch.programs))
        except Diverged as diverged:
            _, firsts, groups = np.unique(diverged.values, return_index=True, return_inverse=True)
            ready += _fork(batch, [np.flatnonzero(groups == g) for g in np.argsort(-firsts)])
        except LongRunning:
            rows = np.arange(len(batch.programs))
            ready += _fork(batch, [rows[1:], rows[:1]])
        except Spinning:
            batch.agents.append(batch.agents.pop(0))
            batch.extra_turns -= 1
            (ready if batch.extra_turns >= 0 else spinning).append(batch)
        except _Stuck:
            if not any(agent.is_polling for agent in batch.agents):
                raise _deadlock(code, batch) from None
            polling.append((batch, run.version))


def _next_round(spinning: list[Batch]) -> list[Batch]:
    """Takes them all out. The first gets half of the time, so that the budget ends them quickly."""
    batches = sorted(spinning, key=lambda batch: -batch.programs[0])
    for first in batches[-1:]:
        first.extra_turns = len(batches) - 1
    spinning.clear()
    return batches


def _timed_out(polling: list[tuple[Batch, int]]) -> list[Batch]:
    """Takes out a batch whose poll has a time limit, if there is one."""
    for position, (batch, _) in enumerate(polling):
        for agent in batch.agents:
            if agent.is_polling and agent.may_time_out:
                agent.has_timed_out = True
                return [polling.pop(position)[0]]
    return []


def _fork(batch: Batch, groups: list[Any]) -> list[Batch]:
    return [forked(batch, rows, len(batch.programs), {}) for rows in groups]


def _start(code: Code, run: Run, arguments: Sequence[Any], size: int) -> Batch:
    programs, run.waiting = run.waiting[:size], run.waiting[size:]
    batch, kernel = Batch(run, np.array(programs, I64), code.ctas), code.kernel
    for cta in range(code.ctas):
        agent = Agent(batch, code.registers(), code.labels[kernel], tt.num_warps(kernel) or 1, cta)
        for slot, value in zip(code.slots(kernel.body.blocks[0].args), arguments, strict=True):
            agent.registers[slot] = value
        batch.agents.append(agent)
    return batch


def _advance(code: Code, batch: Batch) -> None:
    """To the end, unless it raises. An agent that has had its turn goes to the back."""
    last, idle = batch.agents[0], 0
    while batch.agents:
        last, before = batch.agents[0], (batch.signals, batch.run.version)
        has_moved = _turn(code, last) or before != (batch.signals, batch.run.version)
        batch.agents.remove(last)
        batch.agents += [] if last.is_done else [last]
        idle = 0 if has_moved else idle + 1
        if idle >= len(batch.agents) > 0:
            # A loop may be polling for what a store or an MMA has yet to do.
            if not _finish(code, last):
                raise _Stuck
            idle = 0
    _finish(code, last)


def _finish(code: Code, agent: Agent) -> bool:
    before = agent.batch.signals, agent.run.version
    for work in sync.unfinished(agent, at_exit=not agent.batch.agents):
        work()
    return before != (agent.batch.signals, agent.run.version)


def _turn(code: Code, agent: Agent) -> bool:
    """Whether the agent has moved."""
    steps, start = code.steps, (agent.pc, agent.batch.cost)
    agent.signals_seen, agent.is_polling, agent.may_time_out = agent.batch.signals, False, False
    try:
        while True:
            pc = agent.pc
            agent.pc = pc + 1
            steps[pc](agent)
    except Paused:
        return True
    except (Blocked, Diverged) as stop:
        agent.pc -= 1
        if isinstance(stop, Diverged):
            raise
        agent.blocked_by, agent.is_polling = stop.reason, isinstance(stop, Polling)
        return start != (agent.pc, agent.batch.cost)
    except NoMeaning as error:
        op = code.ops[agent.pc - 1]
        raise Fault(Kind.NO_MEANING, op, f"cannot run '{name_of(op)}': {error}") from None
    except MemoryError as error:
        raise agent.fault(Kind.BUDGET, code.ops[agent.pc - 1], f"out of memory: {error}") from None


def _deadlock(code: Code, batch: Batch) -> Fault:
    first, *others = sorted(batch.agents, key=lambda agent: bool(agent.children))

    if has_unsplit_loop(code.ops):
        op = code.ops[first.pc]
        reason = f"it {first.blocked_by}, in a loop that is not yet split into its partitions"
        return Fault(Kind.NO_MEANING, op, f"cannot run '{name_of(op)}': {reason}")

    def named(agent: Agent) -> str:
        who = f"partition {agent.partition - 1}" if agent.partition else "the kernel"
        return f"{who}{f' in CTA {agent.cta}' if batch.ctas > 1 else ''} {agent.blocked_by}"

    notes = [(code.ops[agent.pc], named(agent)) for agent in others]
    return first.fault(Kind.DEADLOCK, code.ops[first.pc], f"deadlock: {named(first)}", notes=notes)


def batch_size(ops: Sequence[Operation]) -> int:
    """Enough programs to hide the cost of a step, and few enough for a tile to stay in cache."""
    types = (result.type for op in ops for result in op.results)
    largest = max((prod(shape_of(type)) for type in types if tt.as_tensor(type)), default=1)
    return max(1, min(4096, (1 << 17) // largest))
