"""Tries case after case, and gives the verdict."""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal, NamedTuple

from xdsl.ir import Operation

from ...dialects import tt, ttng
from ...ir import effects as fx
from ...ir.structure import name_of
from ...syntax.diagnostics import Diagnostic, Notes, about
from ..faults import Kind, WrongArguments
from ..inputs import Case
from ..launch import Kernel
from ..state import program_id
from .cases import Cases, Choices
from .differences import Difference, Pair, Tally, Unusable

BUDGET = 50.0
"""Seconds."""
_LONGEST = 1e9
_FEWEST, _USUAL, _MOST = 8, 32, 96
"""Cases: one for each extent; while they are cheap; while a store has not been reached."""
_RECORDED = 3
_WORK_IN_A_SECOND = 200_000_000
"""Roughly. Counting work, not time, gives the same cases on every machine."""
_MOST_REPAIRS, _MOST_SHRINKS, _MOST_OVERLAPS = 40, 24, 12
_WITH_OVERLAP = 1
"""The case whose loops make several trips."""

Verdict = Literal["same", "different", "unknown"]


class Budget(NamedTuple):
    seconds: float
    deadline: float
    share: float
    """Of the work that fits in those seconds, for one kernel of several."""


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    summary: str
    """What was covered."""
    diagnostic: Diagnostic | None = None
    """The error if they differ, and the warning if it cannot tell."""
    repeat: Choices | None = None
    """What gives the difference again."""
    kernel: str | None = None
    """Its name, if that had to be said."""
    has_gap: bool = False
    """They ran and agreed, and it cannot tell only because too little was compared."""
    is_of_values: bool = False
    """The difference is in an element, and is no fault or stray access."""


def cannot_tell(op: Operation, reason: str, notes: Notes = (), summary: str = "") -> Comparison:
    message = f"cannot tell whether the values are the same: {reason}"
    return Comparison(
        "unknown", summary or "nothing was compared", about(op, "warning", message, notes)
    )


class Search:
    def __init__(
        self, before: Kernel, after: Kernel, choices: Choices, exact: bool, budget: Budget
    ) -> None:
        seconds, deadline, share = budget
        self._allowance = min(seconds * share, _LONGEST) * _WORK_IN_A_SECOND
        self._pair = Pair(
            before, after, exact=exact, deadline=deadline, patience=self._allowance / 10
        )
        self._cases, self._choices, self._seconds = Cases(before, after, choices), choices, seconds
        self._tally = Tally()
        self._longest = 0.0
        self._dropped: list[Unusable] = []
        # A made-up size may make a loop run for ever, and a recorded one is meant as it is.
        share = 1 / 40 if choices.launch is None and choices.number is None else 8
        self._pair.budget = int(self._allowance * share) // before.weight + 1
        ops = (*before.slices.ops, *after.slices.ops)
        self._stores = [op for op in ops if _is_global(op, fx.Write)]
        self._loads = {op for op in ops if _is_global(op, fx.Read)} - {*self._stores}

    def result(self) -> Comparison:
        first = self._choices.number or 0
        for number in range(first, first + _MOST):
            start = time.monotonic()
            try:
                if (found := self._try(self._cases.numbered(number))) is not None:
                    return self._different(self._shrunk(found))
            except Unusable as unusable:
                self._dropped.append(unusable)
                if self._is_late() or unusable.fault.kind is Kind.NO_MEANING:
                    return self._unknown(unusable)
                if unusable.fault.kind is Kind.BUDGET and not self._tally.cases and number % 2:
                    self._pair.budget *= 4
            self._longest = max(self._longest, time.monotonic() - start)
            if self._has_enough(number + 1 - first):
                break
        return self._behind_guards() or self._same()

    def _behind_guards(self) -> Comparison | None:
        """A rewrite that compares addresses has stores which only overlapping tensors reach."""
        before, after, choices = self._pair.before, self._pair.after, self._choices
        old, new = (sum(type(op) is tt.PtrToIntOp for op in k.slices.ops) for k in (before, after))
        if new <= old or choices.overlaps or choices.number is not None:
            return None
        for store in self._unreached():
            for overlap in islice(self._cases.overlaps_for(after, store), _MOST_OVERLAPS):
                if store in self._tally.reached or self._is_late():
                    break
                with suppress(Unusable, WrongArguments):
                    cases = Cases(before, after, replace(choices, overlaps=[overlap]))
                    if (found := self._try(cases.numbered(_WITH_OVERLAP))) is not None:
                        self._cases = cases
                        return self._different(self._shrunk(found))
        return None

    def _is_late(self) -> bool:
        return time.monotonic() > self._pair.deadline

    def _has_enough(self, tried: int) -> bool:
        tally = self._tally
        if self._choices.number is not None:
            return True
        if self._gap() is not None:
            most = _MOST if self._choices.launch is None else _FEWEST
            return (
                tried >= most
                or self._is_late()
                or (tried >= _FEWEST and tally.work > self._allowance / 2)
            )
        # On a slow machine, the next case must not run into the deadline.
        is_hurried = self._pair.deadline - time.monotonic() < 3 * self._longest
        if self._choices.launch is not None:
            return tried >= _RECORDED or is_hurried or tally.work > self._allowance / 20
        if tally.cases < _FEWEST:
            return tally.cases >= 2 and (is_hurried or tally.work > self._allowance / 5)
        effort = 1 if self._loads <= tally.reached else 2
        is_spent = tally.work > self._allowance / 14 * effort
        return tally.cases >= _USUAL * effort or is_hurried or is_spent

    def _try(self, case: Case) -> Difference | None:
        """Where the first kernel assumes what does not hold, the case is mended."""
        repairs, broken, attempts = iter(list[Case]()), set[Operation](), _MOST_REPAIRS
        while True:
            try:
                return self._pair.difference(case, self._tally)
            except Unusable as unusable:
                if not unusable.is_after and unusable.fault.op not in broken:
                    broken.add(unusable.fault.op)
                    repairs = self._cases.repairs(case, unusable.fault)
                attempts -= 1
                if not attempts or self._is_late() or (mended := next(repairs, None)) is None:
                    raise
                case = mended

    def _shrunk(self, found: Difference) -> Difference:
        """Each try has few noisy runs, so the smallest is judged again in full."""
        if self._choices.number is not None:
            return found
        best, tally = found, Tally()

        def differs(case: Case, **options: int) -> Difference | None:
            with suppress(Unusable):
                return self._pair.difference(case, tally, **options)

        if found.program is not None and len(found.case.programs) > 1:
            best = differs(replace(found.case, programs=(found.program,)), noisy_runs=2) or best
        tried = {best.case.arguments}
        while len(tried) < _MOST_SHRINKS and tally.work < self._allowance / 8:
            untried = (c for c in self._cases.smaller(best.case) if c.arguments not in tried)
            if (case := next(untried, None)) is None:
                break
            tried.add(case.arguments)
            best = differs(case, noisy_runs=2) or best
        return found if best is found else differs(best.case) or found

    def _different(self, found: Difference) -> Comparison:
        case = found.case
        where = (
            "" if found.program is None else f", in program {program_id(found.program, case.grid)}"
        )
        numbers = [f"{name} = {number}" for name, number in self._cases.numbers(case).items()]
        smallest = f"the smallest input found: {', '.join([f'grid {case.grid}', *numbers])}"
        diagnostic = about(found.op, "error", found.message + where, [*found.notes, smallest])
        summary = f"they differ, after {_counted(self._tally.cases, 'input')} on which they agreed"
        repeat = self._cases.repeating(case)
        return Comparison("different", summary, diagnostic, repeat, is_of_values=found.is_of_values)

    def _summary(self) -> str:
        tally, reached = self._tally, len(self._stores) - len(self._unreached())
        bits = f"{tally.rounded:,} within rounding" if tally.rounded else "all bit for bit"
        stores = f"{reached} of {_counted(len(self._stores), 'store')} reached, "
        dropped = f"; {_counted(len(self._dropped), 'input')} dropped" if self._dropped else ""
        return (
            f"{_counted(tally.cases, 'input')}, {_counted(tally.programs, 'program')}, "
            f"{stores if self._stores else ''}"
            f"{_counted(tally.elements, 'element')} compared, {bits}{dropped}"
        )

    def _unknown(self, unusable: Unusable) -> Comparison:
        fault = unusable.fault
        if fault.kind is Kind.NO_MEANING:
            reason = fault.message
        elif self._is_late():
            reason = f"the budget of {self._seconds:g} seconds ran out"
        elif fault.kind is Kind.BUDGET and not unusable.is_after:
            reason = "the first runs too long for the budget"
        elif unusable.is_after:
            reason = "the second runs far longer than the first, and may never end"
        else:
            reason = f"no input was usable, since the first has a fault: {fault.message}"
        return cannot_tell(
            fault.op, reason, fault.notes if not self._is_late() else (), self._summary()
        )

    def _unreached(self) -> list[Operation]:
        """An atomic maximum of floats is two ops on one pointer, and signs decide which writes."""
        reached = {
            (op.parent, op.operands[0])
            for op in self._tally.reached
            if isinstance(op, tt.AtomicRMWOp)
        }
        unseen = (op for op in self._stores if op not in self._tally.reached)
        return [op for op in unseen if (op.parent, op.operands[0]) not in reached]

    def _gap(self) -> tuple[Operation, str] | None:
        """Why what has been compared is not enough."""
        tally, kernel = self._tally, self._pair.before.op
        for op in self._unreached():
            return op, f"no input made this '{name_of(op)}' write"
        for name, has_numbers in tally.numbers.items():
            if not has_numbers:
                return kernel, f"only NaNs were compared in '{name}'"
        return None if tally.elements else (kernel, "they write nothing")

    def _same(self) -> Comparison:
        endless = [each for each in self._dropped if each.is_after]
        if endless or (self._dropped and not self._tally.elements):
            return self._unknown([*endless, *self._dropped][0])
        if (gap := self._gap()) is not None:
            return replace(cannot_tell(*gap, summary=self._summary()), has_gap=True)
        return Comparison("same", self._summary())


def _is_global(op: Operation, kind: type[fx.Access]) -> bool:
    is_map = isinstance(op, ttng.TensormapCreateOp)
    return not is_map and any(each.space is fx.Space.GLOBAL for each in fx.of(op).sure(kind))


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
