"""Chooses the inputs to run a kernel with.

Each run records the decisions that depended on inputs. The opposite of each is a goal, named by
its place, its outcome, and how many times in a row the other outcome came first. For the test of
a loop those goals are its trip counts; for a branch, its two sides at each early iteration.
"""

from __future__ import annotations

import operator
from collections import Counter, deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from .solver import Comparison, Domain, flip, inputs_of
from .values import Taint, Term, calculate

_TRIES_FOR_A_GOAL = 4
_VARIED_STREAKS = 3
"""Trip counts up to this are reached through each input in turn: two tiles, or two steps of one."""
_BRANCHES_REMEMBERED = 3
_MOST_COMBINATIONS = 48
_BACKLOG = 24
"""With more goals than this waiting, one run pursues several."""
_DIFFERS = Comparison(operator.ne)


@dataclass(eq=False)
class Scenario:
    """The inputs of one run, and what the run turned out to rest on."""

    numbers: dict[int, int]
    forced: Operation | None = None
    """A branch that is sent the other way once, since no inputs were found that do so."""
    unbounded: bool = False
    """Loops run to their ends, however long."""
    used: int = 0
    """The inputs that decided something, as bits."""
    guess: Operation | None = None
    """The first op that acted on a value which the kernel may never have."""
    undefined: bool = False
    path: list[int] = field(default_factory=lambda: [])
    """The outcomes of its decisions, and the numbers that it settled on."""
    is_repeat: bool = False
    """An earlier run took the same path."""


@dataclass
class History:
    """The decisions of one strand so far."""

    streaks: dict[Operation, tuple[bool, int, int]] = field(default_factory=lambda: {})
    """For each place: its last outcome, how often in a row, and how often the outcome changed."""
    recent: dict[Operation, tuple[int, bool, bool]] = field(default_factory=lambda: {})


class _Goal(NamedTuple):
    key: Hashable
    term: Term
    parent: Scenario
    only: int | None = None
    """The one input to change."""


class Search:
    def __init__(self, longest_streak: int) -> None:
        self.longest_streak = longest_streak
        self.sources: list[SSAValue] = []
        """For each input, the value that it stands for."""
        self.scenario = Scenario({})
        self._defaults: list[int] = []
        self._domains: list[Domain] = []
        self._index_of: dict[Hashable, int] = {}
        self._terms: dict[int, Term] = {}
        self._reached: set[Hashable] = set()
        self._tries: Counter[Hashable] = Counter()
        self._goals: deque[_Goal] = deque()
        self._combinations: deque[_Goal] = deque()
        self._other_side: dict[tuple[Operation, bool], tuple[_Goal, bool]] = {}
        self._first_numbers: dict[Operation, int] = {}
        self._paths: set[Hashable] = set()
        self._already_run: set[frozenset[tuple[int, int]]] = {frozenset()}

    def start(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._terms = {}

    def finish(self) -> None:
        scenario = self.scenario
        path = (scenario.guess, scenario.undefined, scenario.unbounded, *scenario.path)
        scenario.is_repeat = path in self._paths
        self._paths.add(path)

    def input(
        self, key: Hashable, source: SSAValue, domain: Domain, default: int, taint: int = 0
    ) -> Term:
        """The input named `key`: the same in every strand, and in every run."""
        index = self._index_of.setdefault(key, len(self.sources))
        if index == len(self.sources):
            self.sources.append(source)
            self._domains.append(domain)
            self._defaults.append(default)
        if (term := self._terms.get(index)) is None:
            term = Term(self.number_of(index, self.scenario), 1 << index, taint)
            self._terms[index] = term
        return term

    def number_of(self, index: int, scenario: Scenario) -> int:
        return scenario.numbers.get(index, self._defaults[index])

    def decide(self, op: Operation, term: Term, history: History, *, branch: bool) -> bool:
        """The outcome of the condition `term` at `op`."""
        scenario = self.scenario
        if scenario.forced is op and scenario.guess is None:
            scenario.guess = op
            term.value = int(not term.value)
        outcome = bool(term.value)
        self.saw(op, outcome)
        scenario.path.append(outcome)
        if term.decided:
            return outcome
        term.decided = True
        self._rest_on(op, term)
        last, streak, changes = history.streaks.get(op, (outcome, 0, 0))
        same = last == outcome
        history.streaks[op] = (outcome, streak + 1, changes) if same else (outcome, 1, changes + 1)
        longest = self.longest_streak if changes < 2 else self.longest_streak // 2 + 1
        if streak > longest or scenario.forced is not None:
            return outcome
        context = (last, streak, changes > 1) if streak else ()
        self._reached.add((op, outcome, context))
        goal = _Goal((op, not outcome, context), term, scenario)
        if goal.key not in self._reached:
            self._goals.append(goal)
            self._other_side.setdefault((op, not outcome), (goal, branch))
        if branch and streak < _VARIED_STREAKS and not changes and term.inputs.bit_count() > 1:
            for index in inputs_of(term):
                if (key := (goal.key, index)) not in self._tries:
                    self._tries[key] = _TRIES_FOR_A_GOAL - 1
                    self._goals.append(_Goal(key, term, scenario, index))
        if streak < 2 and changes < 2:
            self._combine(op, term, history)
        history.recent.pop(op, None)
        history.recent[op] = (term.inputs, outcome, same)
        if len(history.recent) > _BRANCHES_REMEMBERED:
            del history.recent[next(iter(history.recent))]
        return outcome

    def saw(self, op: Operation, outcome: bool) -> None:
        self._reached.add((op, outcome))

    def settle(self, op: Operation, term: Term) -> int:
        """The number in `term`, which `op` uses as an index, a parity or a count."""
        self.scenario.path.append(term.value)
        if not term.decided:
            term.decided = True
            self._rest_on(op, term)
            if op not in self._first_numbers:
                self._first_numbers[op] = term.value
                differs = calculate(_DIFFERS, (term, term.value))
                assert isinstance(differs, Term)
                self._goals.append(_Goal((op, "varies"), differs, self.scenario))
            elif self._first_numbers[op] != term.value:
                self._reached.add((op, "varies"))
        return term.value

    def _rest_on(self, op: Operation, term: Term) -> None:
        scenario = self.scenario
        scenario.used |= term.inputs
        if term.taint:
            scenario.undefined |= bool(term.taint & Taint.UNDEFINED)
            if term.taint & Taint.GUESSED:
                scenario.guess = scenario.guess or op

    def _combine(self, op: Operation, term: Term, history: History) -> None:
        """Ask for both outcomes after each mix of the last few unrelated decisions."""
        before = tuple(
            (other, outcome, same)
            for other, (inputs, outcome, same) in history.recent.items()
            if not inputs & term.inputs
        )
        if before:
            self._reached.add((before, op, bool(term.value)))
            key = (before, op, not term.value)
            if key not in self._reached:
                self._combinations.append(_Goal(key, term, self.scenario))

    def scenarios(self) -> Iterator[Scenario]:
        """Each must have been run before the next is asked for."""
        yield self.scenario
        while True:
            while self._goals:
                if (scenario := self._pursue(self._goals.popleft())) is not None:
                    yield scenario
            if not self._other_side:
                return
            side = next(iter(self._other_side))
            goal, branch = self._other_side.pop(side)
            if side in self._reached or side in self._tries:
                continue
            self._tries[side] += 1
            changes = flip(goal.term, self._domains, unusual=True)
            if changes is not None and (scenario := self._new(goal.parent, changes)) is not None:
                yield scenario
            if branch and side not in self._reached and not goal.term.taint & Taint.UNDEFINED:
                yield Scenario(goal.parent.numbers, forced=side[0])

    def combinations(self) -> Iterator[Scenario]:
        """Further runs, which mix the outcomes of neighbouring branches."""
        left = _MOST_COMBINATIONS
        while left and (goals := self._goals or self._combinations):
            if (scenario := self._pursue(goals.popleft())) is not None:
                left -= 1
                yield scenario

    def _pursue(self, goal: _Goal) -> Scenario | None:
        if (changes := self._solve(goal)) is None:
            return None
        taken = goal.term.inputs
        while len(self._goals) > _BACKLOG and self._goals[0].parent is goal.parent:
            if self._goals[0].term.inputs & taken:
                break
            other = self._goals.popleft()
            taken |= other.term.inputs
            changes |= self._solve(other) or {}
        return self._new(goal.parent, changes)

    def _solve(self, goal: _Goal) -> dict[int, int] | None:
        if goal.key in self._reached or self._tries[goal.key] >= _TRIES_FOR_A_GOAL:
            return None
        if goal.parent.is_repeat:
            return None
        changes = flip(goal.term, self._domains, only=goal.only)
        self._tries[goal.key] += _TRIES_FOR_A_GOAL if changes is None else 1
        return changes

    def _new(self, parent: Scenario, changes: dict[int, int]) -> Scenario | None:
        numbers = {i: n for i, n in (parent.numbers | changes).items() if n != self._defaults[i]}
        key = frozenset(numbers.items())
        if key in self._already_run:
            return None
        self._already_run.add(key)
        return Scenario(numbers)
