"""Registers that are touched before a wait has covered their wgmma. No fence makes that right."""

import heapq
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from xdsl.ir import Operation

from .expansion import issues_wgmma
from .steps import BasicBlock, Commit, Kept, Mma, Pin, Register, Step, Use, Wait

# Several times what a thread has. It keeps the time linear for a kernel that never waits.
_MOST_IN_FLIGHT = 1024


class Hazard(NamedTuple):
    access: Operation
    mma: Operation
    is_committed: bool


class _Flight(NamedTuple):
    mma: Operation
    commits: int
    """The fewest commits since the wgmma, over all paths."""


_State = dict[Register, _Flight]


def find_hazards(blocks: Sequence[BasicBlock]) -> list[Hazard]:
    """The first access, in the order of the blocks, to the registers of each wgmma in flight."""
    hazards: dict[Operation, Hazard] = {}

    def report(access: Operation, flight: _Flight) -> None:
        hazards.setdefault(flight.mma, Hazard(access, flight.mma, flight.commits > 0))

    for block, entering in _entering(blocks).items():
        _run(block, entering, report)
    return list(hazards.values())


class Flights:
    """The registers that may be in flight."""

    def __init__(self, blocks: Sequence[BasicBlock]):
        self._states = _entering(blocks)

    def entering(self, block: BasicBlock) -> Container[Register]:
        return self._states[block]

    def ahead_of_steps(self) -> Iterator[tuple[Step, Container[Register]]]:
        for block, state in self._states.items():
            for step in block.steps:
                yield step, state
                state = _after(step, state, _ignore)


def _ignore(access: Operation, flight: _Flight) -> None:
    pass


def _entering(blocks: Sequence[BasicBlock]) -> dict[BasicBlock, _State]:
    ranks = {block: rank for rank, block in enumerate(blocks)}
    entering: dict[BasicBlock, _State] = {block: {} for block in blocks}
    pending = list(range(len(blocks)))
    queued = set(pending)
    while pending:
        queued.remove(rank := heapq.heappop(pending))
        state = _run(blocks[rank], entering[blocks[rank]], _ignore)
        for target, sources, merges in blocks[rank].edges:
            stale = {*merges, *sources} if target.heads_loop else set(merges)
            moved = {m: state[s] for s, m in zip(sources, merges, strict=True) if s in state}
            kept = {register: flight for register, flight in state.items() if register not in stale}
            if _join(entering[target], kept | moved) and ranks[target] not in queued:
                queued.add(ranks[target])
                heapq.heappush(pending, ranks[target])
    return entering


def _join(known: _State, arriving: _State) -> bool:
    changed = False
    for register, flight in arriving.items():
        old = known.get(register)
        if flight.commits < old.commits if old else len(known) < _MOST_IN_FLIGHT:
            known[register], changed = flight, True
    return changed


def _run(
    block: BasicBlock, entering: _State, report: Callable[[Operation, _Flight], None]
) -> _State:
    state = dict(entering)
    for step in block.steps:
        if state or isinstance(step, Mma):
            state = _after(step, state, report)
    return state


def _after(step: Step, state: _State, report: Callable[[Operation, _Flight], None]) -> _State:
    match step:
        case Commit(is_certain=True):
            return {
                register: _Flight(mma, commits + 1) for register, (mma, commits) in state.items()
            }
        case Wait(pending=int(pending)):
            return {r: flight for r, flight in state.items() if flight.commits <= pending}
        case Use():
            for register in step.reads:
                if flight := state.get(register):
                    report(step.op, flight)
        case Pin() | Kept():
            for source, result in zip(step.sources, step.results, strict=True):
                state.pop(result, None)
                if source in state:
                    state[result] = state[source]
        case Mma():
            for register in step.fragment:
                if flight := state.get(register):
                    report(step.op, flight)
            flights = [state.get(register) for register in step.accumulator]
            if flight := next(filter(None, flights), None):
                # The rest of an accumulator in flight can only be replaced by writing into it.
                for register, known in zip(step.accumulator, flights, strict=True):
                    if known is None and register.writer and not issues_wgmma(register.writer):
                        report(register.writer, flight)
            for register in step.accumulator:
                state.pop(register, None)
            state.update(dict.fromkeys(step.results, _Flight(step.op, 0)))
            if len(state) > _MOST_IN_FLIGHT:
                return dict(islice(state.items(), len(state) - _MOST_IN_FLIGHT // 2, None))
        case _:
            pass
    return state
