"""Chooses the inputs to run a kernel with.

Each run records the decisions that depended on inputs. The opposite of each is a goal, named by
its place, its outcome, and how many times in a row the other outcome came first. For the test of
a loop those goals are its trip counts; for a branch, its two sides at each early iteration.
"""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import reduce
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from .forcing import Forcing
from .operators import DIFFERS, EQUAL, next_count
from .proofs import is_constant
from .solver import Domain, flip, inputs_of, leap, overflows, sample, satisfy
from .values import Taint, Term, Value, calculate, connected, guarded, is_same, parts_of

_TRIES_FOR_A_GOAL = 4
_BRANCHES_REMEMBERED = 3
_OUTCOMES_REMEMBERED = 3
_MOST_COMBINATIONS = 32
_BACKLOG = 24
"""With more goals than this waiting, one run pursues several."""
_HUGE = 1 << 16
_MOST_NUMBERS = 8
"""For one op's index, parity or count: as many as a deep ring has slots."""
_MOST_REPAIRS = 16
_NEAREST_GUARDS = 3


class Role(Enum):
    """What a condition decides."""

    PREDICATE = auto()
    BRANCH = auto()
    LEAVES_IF_FALSE = auto()
    LEAVES_IF_TRUE = auto()


@dataclass(eq=False)
class Scenario:
    """The inputs of one run, and what the run turned out to rest on."""

    numbers: dict[int, int]
    forced: Forcing | None = None
    grown: tuple[Operation, int] | None = None
    """A loop that it makes longer than its parent did, and the one input by which."""
    unbounded: bool = False
    """Loops run to their ends, however long."""
    used: int = 0
    """The inputs that decided something, as bits."""
    guess: Operation | None = None
    """The first op that acted on a value which the kernel may never have."""
    overflow: Operation | None = None
    """The first op that acted on a number which a huge input made wrap around."""
    undefined: bool = False
    is_cut_short: bool = False
    """It left a loop for being too long."""
    path: list[int] = field(default_factory=lambda: [])
    """The outcomes of its decisions, and the numbers that it settled on."""
    is_repeat: bool = False
    """An earlier run took the same path."""
    aims: Sequence[Term] = ()
    """The conditions that it was made to turn."""
    assumed: list[Term] = field(default_factory=lambda: [])
    """The assumptions that it met, of which the last may be broken."""
    repairs: int = 0


@dataclass(slots=True)
class _Streak:
    """How often in a row one place has had its last outcome."""

    last: bool
    loop: object
    length: int = 0
    changes: int = 0
    is_repeat: bool = False
    """A streak with this outcome has ended before: this is a second tile, say."""

    def advance(self, outcome: bool) -> None:
        if outcome == self.last or not self.length:
            self.length += 1
        else:
            self.length, self.changes = 1, self.changes + 1
        self.last, self.is_repeat = outcome, self.changes > 1


@dataclass
class History:
    """The decisions of one strand so far."""

    partition: Hashable
    streaks: dict[Operation, _Streak] = field(default_factory=lambda: {})
    tests: set[Hashable] = field(default_factory=lambda: set())
    """Asking one of these again decides nothing new."""
    numbers: dict[Operation, int] = field(default_factory=lambda: {})
    """The first that each op has settled on."""
    recent: dict[int, tuple[Operation | bool, ...]] = field(default_factory=lambda: {})
    """For the last few sets of inputs: where they first decided something, and the outcomes."""


class _Goal(NamedTuple):
    key: Hashable
    term: Term
    parent: Scenario
    grown: tuple[Operation, int] | None = None
    guards: Sequence[Term] = ()
    """The conditions that lead to it, as far as they share its inputs."""

    def guarded(self) -> Term:
        return guarded(self.term, self.guards)


@dataclass
class _Side:
    """An outcome of one op's condition that no run has had."""

    is_branch: bool
    goals: list[_Goal] = field(default_factory=lambda: [])
    unseen: _Goal | None = None
    """The last trip that runs show, if those after it may well differ."""


class Search:
    def __init__(self, longest_streak: int, cleared: Container[Operation] = ()) -> None:
        """It makes no goals of the sides of the `cleared` branches."""
        self._cleared = cleared
        self.longest_streak = longest_streak
        self.sources: list[SSAValue] = []
        """For each input, the value that it stands for."""
        self.scenario = Scenario({})
        self._defaults: list[int] = []
        self._domains: list[Domain] = []
        self._index_of: dict[Hashable, int] = {}
        self._terms: dict[int, Term] = {}
        self._grid = 0
        """The inputs that are a program's id or the number of programs, as bits."""
        self._axes: dict[int, int] = {}
        """For each that is a number of programs, its axis."""
        self._huge = 0
        self._reached: set[Hashable] = set()
        self._wishes: set[Hashable] = set()
        self._tries: Counter[Hashable] = Counter()
        self._goals: deque[_Goal] = deque()
        self._combinations: deque[_Goal] = deque()
        self._other_side: dict[tuple[Operation, bool], _Side] = {}
        self._verdicts: dict[Hashable, list[tuple[Term, bool]]] = defaultdict(list)
        """Runs and partitions ask the same questions, and proofs are slow."""
        self._facts: list[Term] = []
        self.fewest_trips: dict[Operation, int] = {}
        """Of the loops that the facts bear on."""
        self._settled: dict[Operation, list[int]] = defaultdict(list)
        self._paths: set[Hashable] = set()
        self._already_run: set[frozenset[tuple[int, int]]] = {frozenset()}

    def start(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._terms = {}
        self._huge = sum(1 << index for index, n in scenario.numbers.items() if abs(n) >= _HUGE)

    def finish(self) -> None:
        scenario = self.scenario
        path = (
            scenario.guess,
            scenario.overflow,
            scenario.undefined,
            scenario.unbounded,
            *scenario.path,
        )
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

    def take_for_granted(self, conditions: Sequence[Term | int]) -> bool:
        """Whether the stated facts hold in this run."""
        self._facts = [each for each in conditions if isinstance(each, Term)]
        self.scenario.assumed += self._facts
        return all(each.value for each in self._facts)

    def repaired(self) -> Scenario | None:
        """Inputs near this run's that keep the assumptions which it broke, and meet its aims."""
        scenario = self.scenario
        broken = [each for each in scenario.assumed if not each.value]
        was_meant = any(is_same(aim, each) for aim in scenario.aims for each in broken)
        if not broken or was_meant or scenario.repairs == _MOST_REPAIRS:
            return None
        turned = [calculate(EQUAL, (aim, int(not aim.value))) for aim in scenario.aims]
        at_stake = Term(0, reduce(lambda inputs, each: inputs | each.inputs, broken, 0))
        conditions = connected(
            at_stake, [*(t for t in turned if type(t) is Term), *scenario.assumed]
        )
        start = {index: self.number_of(index, scenario) for index in range(len(self.sources))}
        if (found := satisfy(conditions, start, self._domains)) is None:
            return None
        if scenario.forced is not None:
            again = Scenario(found, scenario.forced) if found != start else None
        else:
            again = self._new(scenario, found, scenario.aims, scenario.grown)
        if again is not None:
            again.repairs, again.unbounded = scenario.repairs + 1, scenario.unbounded
        return again

    def carry_over(self, term: Term) -> None:
        """Give this input the number that was chosen for its source under other operands.

        Otherwise a change to an input would undo the choice of all that are computed from it.
        """
        numbers, index = self.scenario.numbers, term.inputs.bit_length() - 1
        source = self.sources[index]
        stale = [i for i in numbers if self.sources[i] is source and i not in self._terms]
        if stale and index not in numbers:
            term.value = numbers[index] = numbers.pop(stale[0])
            self._huge |= term.inputs if abs(term.value) >= _HUGE else 0

    def of_grid(self, axis: int, is_size: bool, largest: int, source: SSAValue) -> Term:
        """The number of programs along `axis`, or this one's id, which is always below that."""
        key, low = ("grid", axis, is_size), int(is_size)
        index = self._index_of.get(key, len(self.sources))
        self._grid |= 1 << index
        if is_size:
            self._axes[index] = axis
        return self.input(key, source, Domain(low, largest - 1 + low, 1, low), low)

    def number_of(self, index: int, scenario: Scenario) -> int:
        return self._legal(index, scenario.numbers)

    def _legal(self, index: int, numbers: dict[int, int]) -> int:
        number = numbers.get(index, self._defaults[index])
        if index in self._axes:
            position = self._index_of.get(("grid", self._axes[index], False), -1)
            return max(number, numbers.get(position, 0) + 1)
        return number

    def decide(
        self,
        op: Operation,
        term: Term,
        history: History,
        role: Role,
        loop: object,
        guards: Sequence[Value] | None,
    ) -> bool:
        """The outcome of the condition `term` at `op`, in the execution `loop` of a loop.

        Only a steady condition has `guards`.
        """
        scenario = self.scenario
        if scenario.forced is not None and scenario.forced.apply(term, history.partition):
            scenario.guess = scenario.guess or op
        outcome = bool(term.value)
        self.saw(op, outcome)
        scenario.path.append(outcome)
        if op in self._cleared:  # The same test may yet be a goal at another op.
            self._rest_on(op, term)
            return outcome
        is_loop_test = role is Role.LEAVES_IF_FALSE or role is Role.LEAVES_IF_TRUE
        test = (term.function, *term.arguments) if term.function else term
        if test in history.tests and not is_loop_test:
            return outcome
        history.tests.add(test)
        self._rest_on(op, term)
        if (streak := history.streaks.get(op)) is None:
            streak = history.streaks[op] = _Streak(outcome, loop)
        if is_loop_test:
            leaves = outcome is (role is Role.LEAVES_IF_TRUE)
            if leaves and not streak.is_repeat:
                self._grow(op, term, streak.length)
                self._lengthen(op, term, streak.length)
            self._aim(op, term, role, history, streak, guards)
            streak.is_repeat |= leaves
            streak.last, streak.length = outcome, 0 if leaves else streak.length + 1
        elif streak.loop is loop or (op, not outcome) not in self._reached:
            # The trip counts of its loop already vary what happens in later executions of that.
            if streak.loop is not loop:
                streak.loop, streak.length = loop, 0
            self._aim(op, term, role, history, streak, guards)
            streak.advance(outcome)
        return outcome

    def _aim(
        self,
        op: Operation,
        term: Term,
        role: Role,
        history: History,
        streak: _Streak,
        guards: Sequence[Value] | None,
    ) -> None:
        """Make a goal of the other outcome."""
        longest = self.longest_streak // 2 + 1 if streak.is_repeat else self.longest_streak
        if streak.length > longest or self.scenario.forced is not None:
            return
        outcome = bool(term.value)
        context = (streak.length and streak.last, streak.length, streak.is_repeat)
        self._reached.add((op, outcome, context))
        goal = _Goal((op, not outcome, context), term, self.scenario)
        if goal.key not in self._reached:
            self._goals.append(goal)
        if (op, not outcome) not in self._reached:
            side = self._other_side.setdefault((op, not outcome), _Side(role is not Role.PREDICATE))
            related = [g for g in guards or () if type(g) is Term and g.inputs & term.inputs]
            related += (f for f in connected(term, self._facts) if f.value)
            side.goals.append(goal._replace(guards=related))
            is_last = role is Role.BRANCH and guards is None and streak.length == longest
            if is_last and not any(part.function is next_count for part in parts_of(term)):
                side.unseen = goal
        if streak.length < 2 and not streak.is_repeat:
            self._combine(op, term, history, streak.length)
        earlier = history.recent.pop(term.inputs, (op,))
        history.recent[term.inputs] = (*earlier, outcome)[: _OUTCOMES_REMEMBERED + 1]
        if len(history.recent) > _BRANCHES_REMEMBERED:
            del history.recent[next(iter(history.recent))]

    def saw(self, op: Operation, outcome: bool) -> None:
        self._reached.add((op, outcome))

    def settle(self, op: Operation, term: Term, history: History) -> int:
        """The number in `term`, which `op` uses as an index, a parity or a count."""
        if (forced := self.scenario.forced) is not None and forced.apply(term, history.partition):
            self.scenario.guess = self.scenario.guess or op
        self.scenario.path.append(term.value)
        self._rest_on(op, term)
        numbers = self._settled[op]
        if history.numbers.setdefault(op, term.value) != term.value:
            # A loop varies it, and so do that loop's trip counts.
            self._reached.update((op, "varies", count) for count in range(_MOST_NUMBERS))
        elif term.value not in numbers and len(numbers) < _MOST_NUMBERS:
            self._reached.add((op, "varies", len(numbers)))
            numbers.append(term.value)
            *earlier, differs = (calculate(DIFFERS, (term, each)) for each in numbers)
            assert isinstance(differs, Term)
            if len(numbers) < _MOST_NUMBERS:
                guards = [each for each in earlier if type(each) is Term]
                key = op, "varies", len(numbers)
                self._goals.append(_Goal(key, guarded(differs, guards), self.scenario))
        return term.value

    def wish(self, key: Hashable, condition: Term) -> None:
        """Ask for a run in which `condition`, on which nothing branches, has the other outcome."""
        if key not in self._wishes and self.scenario.forced is None:
            self._wishes.add(key)
            self._goals.append(_Goal(key, condition, self.scenario))

    def _rest_on(self, op: Operation, term: Term) -> None:
        scenario = self.scenario
        scenario.used |= term.inputs
        if term.inputs & self._huge and not scenario.overflow and overflows(term, self._huge):
            scenario.overflow = op
        if term.taint:
            scenario.undefined |= bool(term.taint & Taint.UNDEFINED)
            if term.taint & Taint.GUESSED:
                scenario.guess = scenario.guess or op

    def _grow(self, op: Operation, term: Term, trips: int) -> None:
        """Lengthen a loop through each input in turn: more tiles, or more steps of one tile."""
        scenario = self.scenario
        if term.inputs.bit_count() < 2 or 2 * trips > self.longest_streak or scenario.forced:
            return
        if (op, "grown") not in self._reached:
            indices = inputs_of(term)
            self._reached.add((op, "grown"))
        elif scenario.grown is not None and scenario.grown[0] is op:
            indices = [scenario.grown[1]]
        else:
            return
        self._goals += (_Goal((op, i, scenario), term, scenario, (op, i)) for i in indices)

    def _lengthen(self, op: Operation, term: Term, trips: int) -> None:
        """Where facts leave a loop no short runs, its trip counts start at the fewest."""
        if self.scenario.forced is None and connected(term, self._facts):
            fewest = self.fewest_trips[op] = min(trips, self.fewest_trips.get(op, trips))
            if self.longest_streak < trips < fewest + self.longest_streak:
                self.wish((op, "longer", trips), term)

    def _combine(self, op: Operation, term: Term, history: History, streak: int) -> None:
        """Ask for both outcomes after each mix of the last few unrelated decisions."""
        before = tuple(past for inputs, past in history.recent.items() if not inputs & term.inputs)
        if before:
            self._reached.add((before, op, streak, bool(term.value)))
            key = (before, op, streak, not term.value)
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
            key = next(iter(self._other_side))
            side = self._other_side.pop(key)
            if key not in self._reached and key not in self._tries:
                self._tries[key] += 1
                yield from self._last_resorts(key, side)

    def _last_resorts(self, key: Hashable, side: _Side) -> Iterator[Scenario]:
        goal = side.goals[0]
        # Of a long row of tests, the last ones mostly settle it, and at a fraction of the cost.
        nearest = (g._replace(guards=g.guards[:_NEAREST_GUARDS]) for g in side.goals)
        if (
            len(goal.guards) > 2 * _NEAREST_GUARDS
            and not side.unseen
            and all(map(self._is_settled, nearest))
        ):
            return
        for unusual in (False, True) if goal.guards else (True,):
            changes = flip(goal.guarded(), self._domains, unusual=unusual)
            if changes is not None and (scenario := self._new(goal.parent, changes, [goal.term])):
                yield scenario
            if key in self._reached:
                return
        if not side.is_branch or goal.term.taint & Taint.UNDEFINED:
            return
        if (goal := next((g for g in side.goals if not self._is_settled(g)), side.unseen)) is None:
            return
        term = goal.guarded()
        if self._is_of_grid(term):
            changes = sample(term, self._domains, self._launchable)
        else:
            changes = leap(term, self._domains)
        if changes is not None and (scenario := self._new(goal.parent, changes, [goal.term])):
            yield scenario
            if key in self._reached and not scenario.is_cut_short:
                return
        yield Scenario(dict(goal.parent.numbers), Forcing(goal.term, goal.guards))

    def _is_of_grid(self, term: Term) -> bool:
        return not term.inputs & ~self._grid and not term.taint

    def _launchable(self, numbers: dict[int, int]) -> dict[int, int]:
        return {index: self._legal(index, numbers) for index in numbers}

    def _is_settled(self, goal: _Goal) -> bool:
        """Whether it is proved to be the same for all inputs that lead to it.

        Any grid may be launched, but no argument is taken to be so large that a sum overflows.
        """
        term, wraps = goal.guarded(), self._is_of_grid(goal.term)
        for earlier, verdict in (alike := self._verdicts[_outline(goal.term)]):
            if is_same(earlier, term):
                return verdict
        ids = {self._index_of.get(("grid", axis, False), -1): n for n, axis in self._axes.items()}
        verdict = is_constant(term, self._domains, ids, sums_wrap=wraps)
        alike.append((term, verdict))
        return verdict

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
        if len(self._goals) > _BACKLOG:
            changes |= self._solve_siblings(goal)
        return self._new(goal.parent, changes, [goal.term], goal.grown)

    def _solve_siblings(self, goal: _Goal) -> dict[int, int]:
        """Take on the waiting goals of the same run that rest on other inputs."""
        changes: dict[int, int] = {}
        taken, left = goal.term.inputs, list[_Goal]()
        while self._goals and self._goals[0].parent is goal.parent:
            other = self._goals.popleft()
            if other.term.inputs & taken:
                left.append(other)
            elif (more := self._solve(other)) is not None:
                taken |= other.term.inputs
                changes |= more
        self._goals.extendleft(reversed(left))
        return changes

    def _solve(self, goal: _Goal) -> dict[int, int] | None:
        if goal.key in self._reached or self._tries[goal.key] >= _TRIES_FOR_A_GOAL:
            return None
        if goal.parent.is_repeat:
            return None
        changes = flip(goal.term, self._domains, only=goal.grown and goal.grown[1])
        self._tries[goal.key] += _TRIES_FOR_A_GOAL if changes is None else 1
        return changes

    def _new(
        self,
        parent: Scenario,
        changes: dict[int, int],
        aims: Sequence[Term],
        grown: tuple[Operation, int] | None = None,
    ) -> Scenario | None:
        numbers = {i: n for i, n in (parent.numbers | changes).items() if n != self._defaults[i]}
        key = frozenset(numbers.items())
        if key in self._already_run:
            return None
        self._already_run.add(key)
        return Scenario(numbers, grown=grown, aims=aims)


def _outline(term: Term) -> Hashable:
    """Equal for terms that are the same."""
    return term.function, *(each if isinstance(each, int) else None for each in term.arguments)
