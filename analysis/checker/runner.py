"""The state of one strand while its control flow and scalars are executed."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Sequence
from dataclasses import dataclass, field
from typing import NoReturn

from xdsl.ir import Operation

from .findings import Undecided
from .operators import Operator
from .search import History, Role, Search
from .trace import Iteration, NextSide, Sides, SidesMeet, Step
from .values import Lanes, Term, Value, number

Evaluation = tuple[Operator, *tuple[Value, ...]]
"""With its operands."""


class Diverged(Exception):
    """The strand must be split: `threads` go one way, and the others another."""

    def __init__(self, threads: Sequence[int]) -> None:
        self.threads = frozenset(threads)


class CutShort(Exception):
    """The strand stops here. Its steps so far are still those of a real execution."""


@dataclass
class Run:
    """What all strands of one run share."""

    search: Search
    fuel: int
    longest_loop: int
    period: int
    """The fewest trips after which a loop may repeat itself; `NEVER` if none are to be skipped."""
    evaluations: list[Evaluation] = field(default_factory=lambda: [])
    skips: list[int] = field(default_factory=lambda: [])
    unconfirmed: int = 0
    """Skips that have not yet been seen to fit."""
    long_loops: list[Operation] = field(default_factory=lambda: [])
    """The loops that were left for being longer than that."""
    finished_loops: set[Operation] = field(default_factory=lambda: set())
    """Those that ran at least once, and to their end."""
    undecided: list[Undecided] = field(default_factory=lambda: [])
    merged: Container[Operation] = ()
    """The branches of which it takes all sides, where inputs decide."""
    unfinished: set[Operation] = field(default_factory=lambda: set())
    """Those of them with a side that made no sense on its inputs."""
    conditions: dict[Operation, int] = field(default_factory=lambda: {})
    """For each of them that it met, the inputs of its condition, as bits."""
    relied: int = 0
    """The inputs of its slots, counts and other conditions. Loops count only inside a side."""


class Runner:
    def __init__(
        self,
        run: Run,
        values: list[Value],
        threads: tuple[int, ...],
        group_size: int,
        iteration: Iteration | None = None,
        frame: int = 0,
        partition: Hashable = None,
    ) -> None:
        self.run = run
        self.values = values
        self.threads = threads
        self.group_size = group_size
        self.iteration = iteration
        self.frame = frame
        """Where the running function's shared memory starts."""
        self.has_chosen_size = False
        """It is in an `scf.forall` whose size the search chose."""
        self.steps: list[Step] = []
        self.history = History(partition)
        self.visits: dict[Hashable, int] = {}
        self.merging: list[tuple[Operation, bool]] = []
        """The branches whose sides it is taking, and whether the run was undefined before each."""

    def starts_sides(self, op: Operation, condition: Value) -> bool:
        """Whether all sides of `op` are to be taken. Each must then be followed by `end_side`."""
        if op not in self.run.merged or type(condition) is not Term:
            return False
        self.run.conditions[op] = self.run.conditions.get(op, 0) | condition.inputs
        self.merging.append((op, self.run.search.scenario.undefined))
        self.steps.append(Step(op, Sides(), self.iteration))
        return True

    def end_side(self, is_last: bool) -> None:
        op, was_undefined = self.merging.pop() if is_last else self.merging[-1]
        if self.run.search.scenario.undefined and not was_undefined:
            self.run.unfinished.add(op)
        self.steps.append(Step(op, SidesMeet() if is_last else NextSide(), self.iteration))

    def holds(
        self, op: Operation, condition: Value, role: Role, guards: Sequence[int] | None = None
    ) -> bool:
        """If the condition is steady, `guards` are the cells of those that lead here."""
        if type(condition) is int:
            self.run.search.saw(op, bool(condition))
            return bool(condition)
        if type(condition) is Term:
            if self.merging or role in (Role.PREDICATE, Role.BRANCH):
                self.run.relied |= condition.inputs
            loop = self.iteration and self.iteration.loop
            known = None if guards is None else [self.values[cell] for cell in guards]
            return self.run.search.decide(op, condition, self.history, role, loop, known)
        if type(condition) is not Lanes:
            raise Undecided(op, "cannot tell the value of this op's condition")
        outcome = self.holds(op, condition[0], role)
        self._require_agreement([bool(number(lane)) for lane in condition])
        return outcome

    def common(self, value: Value) -> Value:
        """`value`, once the threads that disagree on it have been split off."""
        if type(value) is not Lanes:
            return value
        self._require_agreement([number(lane) for lane in value])
        return value[0]

    def _require_agreement(self, lanes: Sequence[Value]) -> None:
        agreeing = [t for t, lane in zip(self.threads, lanes, strict=True) if lane == lanes[0]]
        if len(agreeing) < len(lanes):
            self.run.search.scenario.path += (-1, *agreeing)
            raise Diverged(agreeing)

    def number(self, op: Operation, value: Value) -> int:
        if type(value) is int:
            return value
        if type(value := self.common(value)) is Term:
            self.run.relied |= value.inputs
            return self.run.search.settle(op, value, self.history)
        if type(value) is not int:
            raise Undecided(op, "cannot tell the value of one of this op's operands")
        return value


Instruction = Callable[[Runner], None]


def give_up(op: Operation, reason: str) -> Callable[[Runner], NoReturn]:
    def instruction(_: Runner) -> NoReturn:
        raise Undecided(op, reason)

    return instruction
