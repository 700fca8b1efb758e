"""Looks for races in global memory within one program, of a kernel that comes with no launch.

Whether two addresses meet can depend on the inputs, and made-up ones prove nothing about real ones.
So a race counts only if it is there under each of several, whose strides and sizes all differ, and
if no address in it comes from a tensor of loaded indices.
"""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from xdsl.dialects.builtin import UnknownLoc
from xdsl.ir import Operation, SSAValue

from ..dialects import arith, tt
from ..ir.types import shape_of
from .elements import Array
from .faults import Fault, Kind, NoMeaning, WrongArguments
from .inputs import Case, Extent, Inputs
from .launch import Kernel
from .races import Access, Event, Races
from .roles import DIVISIONS
from .state import Run, Schedule

_CHECKS = frozenset([Kind.RACE, Kind.UNFINISHED, Kind.EARLY])
_EXTENTS = (Extent.WHOLE, Extent.RAGGED, Extent.WHOLE)
_BUDGET = 5_000
_MOST_ERRORS = 16
_QUOTIENTS = (*DIVISIONS, arith.ShRSIOp, arith.ShRUIOp)
_GROWTH = (1 << 15) + 1
"""Odd, or a quotient would vanish in every remainder and mask."""


Mend = Callable[[dict[SSAValue, int]], Mapping[SSAValue, int]]
"""Gives other numbers for some arguments, so that they fit what is known of them."""
_Pair = tuple[object, ...]
_Watched = Callable[[_Pair], bool]
_Runner = Callable[[_Watched, Case], tuple[Fault | None, set[Operation]]]


class _WatchedRaces(Races):
    """Reports only the races of the watched pairs of statements, so a run goes on past others."""

    def __init__(self, is_watched: _Watched) -> None:
        super().__init__(between_programs=False)
        self._is_watched = is_watched

    def _unordered(
        self, chosen: Array, theirs: Array, ours: Array, event: Event, access: Access, wrote: bool
    ) -> list[int]:
        cells = super()._unordered(chosen, theirs, ours, event, access, wrote)
        return cells if cells and self._is_watched(_pair(access.event.op, event.op)) else []


def _pair(*ops: object) -> _Pair:
    """The copies of an unrolled statement are one."""
    return tuple(
        op.location if isinstance(op, Operation) and _is_copy(op, op) else op for op in ops
    )


def probe(
    function: tt.FuncOp, *, is_synced: bool, mend: Mend | None = None
) -> Iterator[list[Fault]]:
    """The first error with those that lie behind it, and each warning, which is of `Kind.EARLY`."""
    kernel = Kernel(function, function.symbol)
    warnings: dict[Operation, Fault] = {}
    errors: list[Fault] = []
    known: set[_Pair] = set()
    run = partial(_run, kernel, is_synced, warnings)
    for _ in range(_MOST_ERRORS):
        if (found := _first_error(kernel, run, known, mend)) is None:
            break
        case, fault = found
        if fault.kind is Kind.UNFINISHED:
            errors.append(fault)
            break
        known.add(_pair(fault.op, fault.notes[0][0]))
        if not _is_outgrown(kernel, case, fault, run, mend):
            errors.append(fault)
    yield from filter(None, [errors, *([each] for each in warnings.values())])


def _first_error(
    kernel: Kernel, run: _Runner, known: Container[_Pair], mend: Mend | None
) -> tuple[Case, Fault] | None:
    counts: Counter[tuple[object, ...]] = Counter()
    inputs = Inputs(kernel)
    for number, extent in enumerate(_EXTENTS, 1):
        try:
            case = _mended(inputs.case(3 * number, [extent]), kernel, mend)
            fault, _ = run(lambda pair: pair not in known, case)
        except (NoMeaning, WrongArguments):
            break
        if fault is None or fault.kind is Kind.UNFINISHED:
            return fault and (case, fault)
        # Copies in an unrolled loop also meet by too short a stride, but then in other threads.
        other = fault.notes[0][0]
        counts[key := (fault.op, other, _is_copy(other, fault.op) and fault.threads)] += 1
        if counts[key] == len(_EXTENTS):
            return case, fault
    return None


def _run(
    kernel: Kernel,
    is_synced: bool,
    warnings: dict[Operation, Fault],
    is_watched: _Watched,
    case: Case,
) -> tuple[Fault | None, set[Operation]]:
    """The first fault, and the ops that got to memory."""
    binding, reached = case.bind(kernel), set[Operation]()
    for program in case.programs[:2]:
        run = Run(case.grid, binding.memory, Schedule.LAZY, _CHECKS, _BUDGET, waiting=[program])
        run.races, run.is_synced = _WatchedRaces(is_watched), is_synced
        run.on_access = lambda op, *_: reached.add(op)
        try:
            kernel.execute(run, binding.values(run))
        except Fault as found:
            if found.kind in _CHECKS and not _is_by_chance(kernel, found):
                return found, reached
        finally:
            warnings |= {warning.op: warning for warning in run.warnings}
    return None, reached


def _is_outgrown(kernel: Kernel, case: Case, fault: Fault, run: _Runner, mend: Mend | None) -> bool:
    """A stride such as `cdiv(rows, 128)` is too short in all small cases, not in a large one.

    That excuses only two stores: a load at such a distance may well be meant to meet the store.
    """
    pair = [op for op in (fault.op, fault.notes[0][0]) if isinstance(op, tt.StoreOp)]
    if len(pair) < 2:
        return False
    owners = (value.owner for value in kernel.slices.behind(op.operands[0] for op in pair))
    divided = kernel.slices.behind(op.operands[0] for op in owners if isinstance(op, _QUOTIENTS))
    grown = tuple(
        each * _GROWTH if value in divided and isinstance(each, int) and each < _GROWTH else each
        for value, each in zip(kernel.slices.arguments, case.arguments, strict=True)
    )
    if grown == case.arguments:
        return False
    with suppress(NoMeaning, WrongArguments):
        large = _mended(replace(case, arguments=grown), kernel, mend)
        again, reached = run(lambda each: each in (_pair(*pair), _pair(*pair[::-1])), large)
        return again is None and reached.issuperset(pair)
    return False


def _mended(case: Case, kernel: Kernel, mend: Mend | None) -> Case:
    if mend is None:
        return case
    given = dict(zip(kernel.slices.arguments, case.arguments, strict=True))
    numbers = mend({value: each for value, each in given.items() if isinstance(each, int)})
    return replace(case, arguments=tuple(numbers.get(value, given[value]) for value in given))


def _is_copy(other: object, op: Operation) -> bool:
    is_placed = not isinstance(op.location, UnknownLoc)
    return is_placed and isinstance(other, type(op)) and other.location == op.location


def _is_by_chance(kernel: Kernel, fault: Fault) -> bool:
    other, slices = fault.notes[0][0], kernel.slices
    if fault.kind is not Kind.RACE or not isinstance(other, Operation):
        return False
    sources = slices.behind([fault.op.operands[0], other.operands[0]])
    return other is fault.op or any(v in sources and shape_of(v.type) for v, _ in slices.loads)
