"""Jumps over the middle of a long loop, once it has settled into a pattern.

A *period* is some trips. If two periods in a row record the same steps and move each scalar by
the same stride, the scalars are moved on by many periods at once. That takes each operator that a
period evaluates to be affine along the strides of its operands, and the jump to end before any
comparison turns or any number wraps around. One more period must then fit the pattern, since what
is loaded need not, or the jump is taken back.
"""

from __future__ import annotations

import operator
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...ir import effects as fx
from ...ir.interfaces import Arithmetic
from .buffers import Buffer
from .operators import CASTS, REMAINDERS, Comparison, Operator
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
    evaluations: int


class _Jump(NamedTuple):
    origin: _Mark
    scenario: Scenario
    strides: list[_Stride]
    pattern: list[Hashable]


class Pace:
    """Follows one execution of a loop."""

    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._period = loop.next_look
        self._marks: list[_Mark] = []
        self._jump: _Jump | None = None

    def look(self, runner: Runner, trip: int) -> int:
        """At the start of trip `loop.next_look`. Gives the trip to go on with."""
        self._marks.append(_mark(runner, trip))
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
        repeats = None not in strides and (strides, pattern) == self._last_period(runner, back=1)
        if not repeats or (turns := self._turns(runner)) is None:
            self._period, self._marks = 2 * self._period, [here]
            return 0
        safe = min(turns, default=None)
        if safe is None or safe < _FEWEST_PERIODS + _MARGIN:
            self._marks = []
            return safe
        # Strands that signal each other must skip the same number of trips.
        choices = [n * self._period for n in range(safe - _MARGIN - 2, safe - _MARGIN + 3)]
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
        self._marks = [_mark(runner, here.trip + trips)]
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
            del runner.run.evaluations[jump.origin.evaluations :]
            self._period, self._marks = 2 * self._period, [jump.origin]
        self._jump = None

    def _turns(self, runner: Runner) -> list[int] | None:
        """In how many periods each operator may leave its pattern. `None` if one has none."""
        first, second, end = (mark.evaluations for mark in self._marks)
        earlier, later = runner.run.evaluations[first:second], runner.run.evaluations[second:end]
        if [function for function, *_ in earlier] != [function for function, *_ in later]:
            return None
        turns: list[int] = []
        for (function, *before), (_, *after) in zip(earlier, later, strict=True):
            strides = list(map(_stride, before, after))
            if None in strides:
                return None
            if not any(strides):
                continue
            lanes = max(len(_each(value, 1)) for value in after)
            for row in set(zip(*(_each(c, lanes) for c in (*after, *strides)), strict=True)):
                operands, steps = row[: len(after)], row[len(after) :]
                if any(steps) and all(map(_is_number, operands)):
                    numbers = list(map(number, operands))
                    if not _is_affine(function, numbers, steps):
                        return None
                    turns += _crossings(function, numbers, steps)
        return turns


def _mark(runner: Runner, trip: int) -> _Mark:
    return _Mark(trip, runner.values.copy(), len(runner.steps), len(runner.run.evaluations))


def _is_affine(function: Operator, operands: Sequence[int], strides: Sequence[int]) -> bool:
    """Along these strides, and up to the first of its crossings."""
    kind = function.kind
    if isinstance(function, Comparison) or kind in (Arithmetic.ADD, Arithmetic.SUBTRACT, *CASTS):
        return True
    if kind is None or all(strides):
        return False
    fixed, stride = (operands[1], strides[0]) if strides[0] else (operands[0], strides[1])
    match kind:
        case Arithmetic.MULTIPLY:
            return True
        case Arithmetic.AND | Arithmetic.XOR:
            return stride % (1 << fixed.bit_length()) == 0
        case Arithmetic.SHIFT_LEFT:
            return not strides[1]
        case _:
            is_division = kind is Arithmetic.DIVIDE or kind in REMAINDERS
            return is_division and not strides[1] and fixed > 0 and stride % fixed == 0


def _crossings(function: Operator, operands: Sequence[int], strides: Sequence[int]) -> list[int]:
    """In how many periods an operand meets zero or the other side, or the result a limit."""
    gaps = list(zip(operands, strides, strict=True))
    if isinstance(function, Comparison):
        gaps.append((operands[0] - operands[1], strides[0] - strides[1]))
    else:
        result = function(*operands) or 0
        stride = result - (function(*map(operator.sub, operands, strides)) or 0)
        gaps += ((result - limit, stride) for limit in (function.low, function.high))
    return [periods for gap, stride in gaps if stride and (periods := -gap // stride) >= 0]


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
