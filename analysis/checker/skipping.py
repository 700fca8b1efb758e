"""Jumps over the middle of a long loop, once it has settled into a pattern.

A *period* is some trips. If two periods in a row record the same steps and move each scalar by
the same stride, the scalars are moved on by many periods at once, but never past the point where
the two sides of a comparison cross. One more period must then fit the pattern, or the jump is
taken back.
"""

from __future__ import annotations

import operator
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...ir import effects as fx
from .buffers import Buffer
from .runner import Runner
from .search import Scenario
from .trace import NEVER, Group, Iteration, Loop, Skip, Step, Strand
from .values import Lanes, Term, Value, calculate, number

_LONGEST_PERIOD = 512
_FEWEST_PERIODS = 8
_MARGIN = 4
"""Periods that are run before a crossing. A partner whose loop is a little shorter uses two."""

_Stride = int | list[int] | None
"""`None`: the two values are unrelated."""


class _Mark(NamedTuple):
    """The state at the start of a trip."""

    trip: int
    values: list[Value]
    steps: int


class _Jump(NamedTuple):
    origin: _Mark
    scenario: Scenario
    strides: list[_Stride]
    pattern: list[Hashable]


class Pace:
    """Follows one execution of a loop. `comparisons` are pairs of cells."""

    def __init__(self, loop: Loop, comparisons: Sequence[tuple[int, int]]) -> None:
        self._loop = loop
        self._comparisons = comparisons
        self._period = loop.next_look
        self._marks: list[_Mark] = []
        self._jump: _Jump | None = None

    def look(self, runner: Runner, trip: int) -> int:
        """At the start of trip `loop.next_look`. Gives the trip to go on with."""
        self._marks.append(_Mark(trip, runner.values.copy(), len(runner.steps)))
        pause = 0
        if self._jump is not None:
            self._confirm(runner, self._jump)
        elif len(self._marks) == 3:
            pause = self._try(runner)
        trip = self._marks[-1].trip if self._marks else trip
        is_over = pause is None or self._period > _LONGEST_PERIOD
        self._loop.next_look = NEVER if is_over else trip + self._period * (1 + (pause or 0))
        return trip

    def _last_period(self, runner: Runner, back: int = 0) -> tuple[list[_Stride], list[Hashable]]:
        start, end = self._marks[-2 - back], self._marks[-1 - back]
        pattern = map(_signature, runner.steps[start.steps : end.steps])
        return list(map(_stride, start.values, end.values)), list(pattern)

    def _try(self, runner: Runner) -> int | None:
        """Returns for how many periods there is no use in looking again."""
        (strides, pattern), here = self._last_period(runner), self._marks[-1]
        if None in strides or (strides, pattern) != self._last_period(runner, back=1):
            self._period, self._marks = 2 * self._period, [here]
            return 0
        room = min(self._crossings(here.values, strides), default=None)
        if room is None or room < _FEWEST_PERIODS + _MARGIN:
            self._marks = []
            return room
        # Strands that signal each other must skip the same number of trips.
        choices = [n * self._period for n in range(room - _MARGIN - 2, room - _MARGIN + 3)]
        trips = next((n for n in runner.run.skips if n in choices), choices[2])
        runner.run.skips.append(trips)
        runner.run.unconfirmed += 1
        self._jump = _Jump(here, replace(runner.run.search.scenario), strides, pattern)
        skip = Skip(trips, runner.steps[self._marks[-2].steps :])
        runner.steps.append(Step(self._loop.op, skip, Iteration(self._loop, here.trip)))
        periods = trips // self._period
        runner.values[:] = (
            _moved(*pair, periods) for pair in zip(here.values, strides, strict=True)
        )
        self._marks = [_Mark(here.trip + trips, runner.values.copy(), len(runner.steps))]
        return 0

    def _confirm(self, runner: Runner, jump: _Jump) -> None:
        runner.run.unconfirmed -= 1
        if self._last_period(runner) == (jump.strides, jump.pattern):
            self._marks = self._marks[-1:]
        else:
            scenario = runner.run.search.scenario
            scenario.undefined, scenario.guess = jump.scenario.undefined, jump.scenario.guess
            runner.values[:] = jump.origin.values
            del runner.steps[jump.origin.steps :]
            self._period, self._marks = 2 * self._period, [jump.origin]
        self._jump = None

    def _crossings(self, values: Sequence[Value], strides: Sequence[_Stride]) -> Iterator[int]:
        """In how many periods the sides of each comparison meet."""
        for cells in self._comparisons:
            if any(strides[cell] for cell in cells):
                columns = [*(values[cell] for cell in cells), *(strides[cell] for cell in cells)]
                lanes = max(len(_each(column, 1)) for column in columns)
                for left, right, up, down in zip(*(_each(c, lanes) for c in columns), strict=True):
                    if _is_number(left) and _is_number(right) and up != down:
                        periods = (number(right) - number(left)) // (up - down)
                        yield from (periods,) if periods >= 0 else ()


def _each(value: Value, lanes: int) -> list[Value]:
    return value if type(value) in (list, Lanes) else [value] * lanes


def _signature(step: Step) -> Hashable:
    kind = step.effect.trips if isinstance(step.effect, Skip) else type(step.effect)
    inside = [tuple(map(_signature, s.steps)) for g in step.workers or () for s in g.strands]
    return step.op, kind, step.footprint, step.mbarrier, step.count, step.size, *inside


def _is_number(value: Value) -> bool:
    return type(value) is int or type(value) is Term


def _stride(before: Value, after: Value) -> _Stride:
    if before is after:
        return 0
    if _is_number(before) and _is_number(after):
        # What is loaded anew in each trip follows no pattern, and need not.
        is_input = type(after) is Term and after.function is None
        return 0 if is_input else number(after) - number(before)
    if type(before) is not type(after):
        return None
    if type(before) is Lanes:
        lanes = [_stride(*pair) for pair in zip(before, after, strict=True)]
        strides = [stride for stride in lanes if isinstance(stride, int)]
        return None if len(strides) < len(lanes) else strides if any(strides) else 0
    if type(before) is Buffer:
        return 0 if before.footprint is after.footprint else None
    return 0 if type(before) is Step and before.op is after.op else None


def _moved(value: Value, stride: _Stride, periods: int) -> Value:
    if isinstance(stride, list):
        return Lanes(_moved(*pair, periods) for pair in zip(value, stride, strict=True))
    return calculate(operator.add, (value, stride * periods)) if stride else value


def are_skips_even(trace: Group) -> bool:
    """Whether all strands that use one barrier or mbarrier in loops skipped as many trips."""
    skipped: dict[Hashable, Counter[Strand]] = defaultdict(Counter)
    manners: dict[Hashable, set[bool]] = defaultdict(set)
    groups = [trace]
    for group in groups:
        for strand in group.strands:
            for step in strand.steps:
                groups += step.workers or ()
                if isinstance(step.effect, Skip):
                    uses = {use for inner in step.effect.period for use in _uses(inner, group)}
                    for channel in {channel for channel, _ in uses}:
                        skipped[channel][strand] += step.effect.trips
                    for channel, waits in uses:
                        manners[channel].add(waits)
                elif step.iteration is not None:
                    for channel, _ in _uses(step, group):
                        skipped[channel][strand] += 0
    return all(len(set(skipped[c].values())) == 1 and len(manners[c]) == 2 for c in manners)


def cut_at_skips(trace: Group) -> Group:
    """Ends each strand at its first skip. What is left is the beginning of a real execution."""
    for strand in trace.strands:
        for position, step in enumerate(strand.steps):
            if isinstance(step.effect, Skip):
                strand.steps, strand.is_cut_short = strand.steps[:position], True
                break
            for group in step.workers or ():
                cut_at_skips(group)
    return trace


def _uses(step: Step, group: Group) -> Iterator[tuple[Hashable, bool]]:
    """What the step signals, and with `True` what it waits on."""
    effect = step.effect
    if isinstance(effect, fx.Barrier):
        halves = ((False, effect.arrives), (True, effect.waits))
        yield from (((group, step.size or 0), waits) for waits, does in halves if does)
    elif step.mbarrier is not None and not isinstance(effect, fx.MBarrierInit | fx.MBarrierInval):
        yield step.mbarrier, isinstance(effect, fx.MBarrierWait)
