"""Runs both kernels on one case, and finds the first thing that tells them apart."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from xdsl.dialects.builtin import AnyFloat, IntegerType
from xdsl.ir import Operation

from ...dialects import tt
from ...ir.types import element_of
from ..elements import F64, Array, DType, is_float, widened
from ..faults import Fault, Kind
from ..inputs import Case
from ..launch import CHECKS, Kernel
from ..memory import PAGE
from ..noise import Noise
from ..state import Schedule, program_number
from .outcomes import Footprint, Outcome, writer_of
from .signatures import Signatures

_MOST_NOISY_RUNS = 16
_MARGIN = 3
"""An element may differ by so many times the farthest that a noisy run moved it."""
_INCONCLUSIVE = (Kind.BUDGET, Kind.NO_MEANING)


class Unusable(Exception):
    """The case proves nothing: the first kernel faults on it, or either cannot be run."""

    def __init__(self, fault: Fault, *, is_after: bool = False) -> None:
        self.fault, self.is_after = fault, is_after


class Difference(NamedTuple):
    case: Case
    op: Operation
    message: str
    notes: list[tuple[Operation, str] | str]
    program: int | None
    is_of_values: bool = False


@dataclass
class Tally:
    """What has been compared, over all cases."""

    cases: int = 0
    programs: int = 0
    elements: int = 0
    rounded: int = 0
    """The elements whose bits differ by what rounding explains."""
    work: int = 0
    reached: set[Operation] = field(default_factory=set[Operation])
    """The stores that wrote, and the loads of the programs that did."""
    numbers: dict[str, bool] = field(default_factory=dict[str, bool])
    """For each argument that was written, whether with anything but NaN."""


class _Suspects:
    """Elements of one type in one space whose bits differ, and how far noise has moved each."""

    def __init__(self, number: int, offsets: Array, before: Array, after: Array) -> None:
        self.number, self.offsets, self.before, self.after = number, offsets, before, after
        self.spread = np.zeros(len(offsets))

    def widen(self, noisy: Outcome) -> None:
        moved = noisy.footprints[self.number].elements(self.offsets, self.before.dtype)
        self.spread = np.maximum(self.spread, _distance(self.before, moved))

    def unexplained(self) -> Array:
        return np.flatnonzero(_distance(self.before, self.after) > _MARGIN * self.spread)


@np.errstate(all="ignore")
def _distance(x: Array, y: Array) -> Array:
    """Infinite between a number and a NaN."""
    if not is_float(x.dtype):
        return np.maximum(abs(x.astype(F64) - y.astype(F64)), x != y)
    x, y = widened(x).astype(F64), widened(y).astype(F64)
    is_same = (x == y) | (np.isnan(x) & np.isnan(y))
    return np.where(is_same, 0, np.nan_to_num(abs(x - y), nan=np.inf, posinf=np.inf))


class Pair:
    def __init__(
        self, before: Kernel, after: Kernel, *, exact: bool, deadline: float, patience: float
    ) -> None:
        """`patience` is the work that may go into noisy runs that explain little."""
        self._patience = patience
        self.before, self.after, self._exact, self.deadline = before, after, exact, deadline
        self._signatures = Signatures(before, after)
        # With no layouts the first has no threads, so a race between them may be its own.
        self._checks = CHECKS - {Kind.RACE} if not tt.num_warps(before.op) else CHECKS
        self.budget = 0
        """The ops that a program of the first may run in loops."""

    def _run_before(self, case: Case, **options: Any) -> Outcome:
        checks = frozenset[Kind]() if "noise" in options else self._checks
        return Outcome(self.before, case, checks, self.budget, self.deadline, **options)

    def _run_after(
        self, case: Case, schedule: Schedule, spot: tuple[int, int] | None = None
    ) -> Outcome:
        # An offset that wraps and comes right again is no fault. A wrong one shows as an address.
        checks, case = self._checks - {Kind.OVERFLOW}, self._signatures.translated(case)
        budget = (
            16 * self.budget * max(len(self.after.slices.ops) // len(self.before.slices.ops), 1)
        )
        return Outcome(self.after, case, checks, budget, self.deadline, schedule, spot=spot)

    def difference(
        self, case: Case, tally: Tally, noisy_runs: int = _MOST_NOISY_RUNS
    ) -> Difference | None:
        """Raises `Unusable`."""
        first = self._run_before(case)
        tally.work += first.work
        if first.fault is not None:
            raise Unusable(first.fault)
        rounded, reached = 0, {*first.writers, *first.telling_loads()}
        for schedule in Schedule if self.after.is_asynchronous else [Schedule.EAGER]:
            second = self._run_after(case, schedule)
            tally.work += second.work
            found, count = self._between(case, first, second, noisy_runs, tally)
            if found is not None:
                self._require_one_result(case, first)
                return found
            rounded = max(rounded, count)
            reached |= {*second.writers, *second.telling_loads()}
        _count(tally, first)
        tally.cases, tally.programs = tally.cases + 1, tally.programs + len(case.programs)
        tally.rounded, tally.reached = tally.rounded + rounded, tally.reached | reached
        return None

    def _require_one_result(self, case: Case, eager: Outcome) -> None:
        if self.before.is_asynchronous:
            lazy = self._run_before(case, schedule=Schedule.LAZY)
            if lazy.fault is not None:
                raise Unusable(lazy.fault)
            if next(_suspects(eager, lazy), None) is not None:
                message = "the result depends on the schedule"
                raise Unusable(Fault(Kind.SCHEDULES, self.before.op, message))

    def _between(
        self, case: Case, first: Outcome, second: Outcome, noisy_runs: int, tally: Tally
    ) -> tuple[Difference | None, int]:
        """With the number of elements that differ only by rounding."""
        if (fault := second.fault) is not None and fault.kind not in _INCONCLUSIVE:
            message = f"only the second kernel has this fault: {fault.message}"
            program = None if fault.program is None else program_number(fault.program, case.grid)
            return Difference(case, fault.op, message, fault.notes, program), 0
        suspects = [] if fault is not None else list(_suspects(first, second))
        unequal = sum(len(each.offsets) for each in suspects)
        if not self._exact:  # zeros of two signs need no noise
            suspects = [each for each in suspects if each.unexplained().size]
        count = sum(len(each.offsets) for each in suspects)
        for number, offsets in _strays(first, second):
            # An argmax or a threshold that rounding tips leads to other addresses.
            for noisy in self._noisy(case, noisy_runs * self._is_steered_by_floats, tally):
                footprint = noisy.footprints[number]
                indices = footprint.indices(offsets, 1)
                if not (offsets := offsets[footprint.marks[indices] == 0]).size:
                    break
            if offsets.size:
                return self._stray(case, second, (number, int(offsets[0]))), 0
        if fault is not None:
            raise Unusable(fault, is_after=True)
        for number, noisy in enumerate(self._noisy(case, noisy_runs * bool(count), tally), 1):
            for each in suspects:
                each.widen(noisy)
            left = sum(len(each.unexplained()) for each in suspects)
            # Rounding that tips a few elements takes many runs to show. Most show it at once.
            is_costly = number * first.work > self._patience
            if not left or (number >= 4 and 2 * left >= count and (left >= 64 or is_costly)):
                break
        for each in suspects:
            wrong = np.arange(len(each.offsets)) if self._exact else each.unexplained()
            if wrong.size:
                return self._wrong_value(case, second, each, wrong), 0
        return None, unequal

    def _noisy(self, case: Case, count: int, tally: Tally) -> Iterator[Outcome]:
        for number in range(0 if self._exact else count):
            noisy = self._run_before(case, noise=Noise(number))
            tally.work += noisy.work
            if noisy.fault is None:
                yield noisy
            elif noisy.fault.kind in _INCONCLUSIVE:
                raise Unusable(noisy.fault)

    @cached_property
    def _is_steered_by_floats(self) -> bool:
        """Whether an integer or a condition is made from a float, and so may be an address."""
        return any(
            any(isinstance(element_of(value.type), AnyFloat) for value in op.operands)
            and any(isinstance(element_of(value.type), IntegerType) for value in op.results)
            and not op.regions
            for op in self.before.slices.ops
        )

    def _stray(self, case: Case, second: Outcome, spot: tuple[int, int]) -> Difference:
        visits = self._run_after(case, second.schedule, spot).visits
        writes, (op, program) = max(
            visits.items(), default=(False, (self.after.op, None)), key=lambda v: v[0]
        )
        element = second.footprints[spot[0]].named(spot[1])
        verb = "writes" if writes else "reads"
        message = f"the second kernel {verb} {element}, which the first never touches"
        return Difference(case, op, message, [], program)

    def _wrong_value(
        self, case: Case, second: Outcome, each: _Suspects, wrong: Array
    ) -> Difference:
        index = wrong[0]
        spot = each.number, int(each.offsets[index])
        old = self._run_before(case, spot=spot).visits.get(True)
        new = self._run_after(case, second.schedule, spot).visits.get(True)
        before, after = _spelled(each.before[index], each.after[index])
        before, after = (
            text if visit else f"left as it was ({text})"
            for text, visit in ((before, old), (after, new))
        )
        element = second.footprints[each.number].named(spot[1])
        message = f"{element} is {before} in the first kernel and {after} in the second"
        notes: list[tuple[Operation, str] | str] = []
        if old and new:
            notes.append((old[0], "the first kernel stores it here"))
        if each.spread[index]:
            notes.append(f"rounding accounts for at most {_MARGIN * each.spread[index]:.2g}")
        if wrong.size > 1:
            notes.append(f"{wrong.size:,} of its elements differ")
        if second.schedule is Schedule.LAZY:
            notes.append("it shows if copies land late, and MMAs and stores read early")
        op, program = new or old or (self.after.op, None)
        return Difference(case, op, message, notes, program, is_of_values=True)


def _spelled(x: Any, y: Any) -> tuple[str, str]:
    texts = str(x), str(y)
    return texts if texts[0] != texts[1] else (repr(float(x)), repr(float(y)))


def _aligned(first: Footprint, second: Footprint) -> tuple[Array, Array, Array, Array, Array]:
    """The pages that either has, and their bytes and marks in each."""
    pages = np.union1d(first.space.pages, second.space.pages)
    return pages, *first.pages(pages), *second.pages(pages)


def _offsets(pages: Array, positions: Array) -> Array:
    return pages[positions // PAGE] * PAGE + positions % PAGE


def _strays(first: Outcome, second: Outcome) -> Iterator[tuple[int, Array]]:
    """The footprints with bytes that only `second` has touched, and those bytes."""
    for number, pair in enumerate(zip(first.footprints, second.footprints, strict=True)):
        if pair[1].space.pages.size:
            pages, _, ours, _, theirs = _aligned(*pair)
            if (positions := np.flatnonzero((theirs != 0) & (ours == 0))).size:
                yield number, _offsets(pages, positions)


def _suspects(first: Outcome, second: Outcome) -> Iterator[_Suspects]:
    """An element has the type of the store that wrote it. Any NaN equals any other."""
    for number, pair in enumerate(zip(first.footprints, second.footprints, strict=True)):
        if not any(each.space.pages.size and each.space.is_written for each in pair):
            continue
        pages, old, ours, new, theirs = _aligned(*pair)
        positions = np.flatnonzero(old != new)
        mine, others = writer_of(ours[positions]), writer_of(theirs[positions])
        by_type: dict[DType, Array] = {}
        for outcome, writers in ((first, mine), (second, others * (mine == 0))):
            for writer, dtype in outcome.dtypes.items() if positions.size else ():
                by_type[dtype] = by_type.get(dtype, False) | (writers == writer)
        for dtype, chosen in by_type.items():
            starts = np.unique(positions[chosen] // dtype.itemsize)
            before, after = old.view(dtype)[starts], new.view(dtype)[starts]
            kept = ~(_is_nan(before) & _is_nan(after))
            if kept.any():
                offsets = _offsets(pages, starts[kept] * dtype.itemsize)
                yield _Suspects(number, offsets, before[kept], after[kept])


def _is_nan(x: Array) -> Array:
    return np.isnan(widened(x)) if is_float(x.dtype) else np.zeros(x.shape, bool)


def _count(tally: Tally, outcome: Outcome) -> None:
    for footprint in outcome.footprints:
        writers = writer_of(footprint.marks)
        for writer, dtype in outcome.dtypes.items() if writers.any() else ():
            values = footprint.space.data.view(dtype)[writers[:: dtype.itemsize] == writer]
            if values.size:
                name = footprint.arguments[0].name
                tally.elements += values.size
                tally.numbers[name] = tally.numbers.get(name) or not _is_nan(values).all()
