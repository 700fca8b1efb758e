"""Looks for races in global memory within one program, of a kernel that comes with no launch.

Whether two addresses meet can depend on the inputs, and made-up ones prove nothing about real ones.
So a race counts only if it is there under each of several, whose strides and sizes all differ, and
if no address in it comes from a tensor of loaded indices.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from xdsl.dialects.builtin import UnknownLoc
from xdsl.ir import Operation, SSAValue

from ..dialects import tt
from ..ir.types import shape_of
from .faults import Fault, Kind, NoMeaning, WrongArguments
from .inputs import Case, Extent, Inputs
from .launch import Kernel
from .races import Races
from .state import Run, Schedule

_CHECKS = frozenset([Kind.RACE, Kind.UNFINISHED, Kind.EARLY])
_EXTENTS = (Extent.WHOLE, Extent.RAGGED, Extent.WHOLE)
_BUDGET = 5_000


Mend = Callable[[dict[SSAValue, int]], Mapping[SSAValue, int]]
"""Gives other numbers for some arguments, so that they fit what is known of them."""


def probe(function: tt.FuncOp, *, is_synced: bool, mend: Mend | None = None) -> Iterator[Fault]:
    """The errors, and the warnings, which are of `Kind.EARLY`."""
    kernel = Kernel(function, function.symbol)
    warnings: dict[Operation, Fault] = {}
    counts: Counter[tuple[object, ...]] = Counter()
    inputs = Inputs(kernel)
    for number, extent in enumerate(_EXTENTS, 1):
        fault = None
        try:
            case = inputs.case(3 * number, [extent])
            case = _mended(case, kernel, mend) if mend else case
            binding = case.bind(kernel)
        except (NoMeaning, WrongArguments):
            break
        for program in case.programs[:2]:
            run = Run(case.grid, binding.memory, Schedule.LAZY, _CHECKS, _BUDGET, waiting=[program])
            run.races, run.is_synced = Races(between_programs=False), is_synced
            try:
                kernel.execute(run, binding.values(run))
            except Fault as found:
                fault = (
                    found if found.kind in _CHECKS and not _is_by_chance(kernel, found) else None
                )
            warnings |= {warning.op: warning for warning in run.warnings}
            if fault is not None:
                break
        if fault is None:
            break
        # Copies in an unrolled loop also meet by too short a stride, but then in other threads.
        other = fault.notes[0][0]
        counts[key := (fault.op, other, _is_copy(other, fault.op) and fault.threads)] += 1
        if counts[key] == len(_EXTENTS) or fault.kind is Kind.UNFINISHED:
            yield fault
            break
    yield from warnings.values()


def _mended(case: Case, kernel: Kernel, mend: Mend) -> Case:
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
