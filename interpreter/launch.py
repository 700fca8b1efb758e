"""Runs a kernel on the caller's arrays."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property, partial
from math import prod
from numbers import Real
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ..dialects import nvws, tt, ttng
from ..dialects.tt.atomics import AtomicOp
from ..ir import effects as fx
from ..ir.structure import is_kernel
from ..ir.types import element_of, shape_of
from .arguments import Binding, bind, checked_grid
from .elements import Array, is_float, limits, widened
from .faults import Fault, Kind, Program, WrongArguments
from .machine import Progress, batch_size, run_programs
from .memory import Argument, Memory, Space
from .races import Races
from .slices import Slices, runs_ptx
from .state import Agent, Run, Schedule, program_id
from .translation import Translation
from .watching import shown

BUDGET = 2_000_000
"""The ops that one program may run in loops."""
CHECKS = frozenset(Kind) - {Kind.UNFINISHED, Kind.EARLY}
"""Those of a real launch."""
_COST_OF_AN_OP = 4096
"""In elements: what is spent on an op, whatever its size."""

Watcher = Callable[[SSAValue, Program, Callable[[], Any]], None]
"""Told of a value that a program has computed, with a function that gives it."""


def kernel_in(module: Operation, name: str | None = None) -> tt.FuncOp:
    functions = [op for op in module.walk() if isinstance(op, tt.FuncOp) and op.body.blocks]
    found = [f for f in functions if (is_kernel(f) if name is None else f.symbol == name)]
    if len(found) != 1:
        names = ", ".join(f"'{function.symbol}'" for function in functions)
        problem = f"name one of {names}" if functions else "there is no tt.func"
        raise WrongArguments(f"cannot tell which kernel to run: {problem}")
    return found[0]


class Kernel:
    """A `tt.func`, ready to be launched any number of times while its IR does not change."""

    def __init__(self, module: Operation, name: str | None = None) -> None:
        self.op = kernel_in(module, name)
        self.slices = Slices(self.op)
        self.written = self.slices.written()
        self._codes: dict[frozenset[Kind], Translation] = {}

    @cached_property
    def is_asynchronous(self) -> bool:
        """Whether the schedule can make a difference."""
        effects = [effect for op in self.slices.ops for effect in fx.of(op).sure()]
        return any(
            isinstance(each, fx.Concurrent | fx.MBarrierAction)
            or (isinstance(each, fx.Barrier) and each.scope is fx.Scope.CLUSTER)
            or (isinstance(each, fx.Access) and each.until is not None)
            for each in effects
        ) or any(
            isinstance(op, ttng.CLCTryCancelSyncOp | nvws.CLCTryCancelOp) for op in self.slices.ops
        )

    @cached_property
    def communicates(self) -> bool:
        """Whether a program can learn what another has done."""

        def listens(op: Operation) -> bool:
            if isinstance(op, tt.LoadOp):
                return fx.of(op).may(fx.SideEffect)
            if runs_ptx(op, "ld", "atom") and runs_ptx(op, "bra"):
                return True
            is_heard = isinstance(op, tt.AtomicPollOp) or any(result.uses for result in op.results)
            return is_heard and (isinstance(op, AtomicOp) or fx.of(op).is_unknown)

        return any(map(listens, self.slices.ops))

    @cached_property
    def makes_pointers(self) -> bool:
        """Whether it may reach memory that is in no argument."""
        return any(
            isinstance(op, tt.IntToPtrOp)
            or runs_ptx(op, "ld", "st", "atom", "red")
            or (
                isinstance(op, tt.LoadOp) and isinstance(element_of(op.result.type), tt.PointerType)
            )
            for op in self.slices.ops
        )

    @cached_property
    def _has_fences(self) -> bool:
        return any(runs_ptx(op, "fence", "membar") for op in self.slices.ops)

    @cached_property
    def weight(self) -> int:
        """What its average op costs, in a unit of time that does not depend on the machine."""
        sizes = (prod(shape_of(result.type)) for op in self.slices.ops for result in op.results)
        return _COST_OF_AN_OP + sum(sizes) // len(self.slices.ops)

    @cached_property
    def _batch_size(self) -> int:
        return batch_size(self.slices.ops)

    def execute(
        self,
        run: Run,
        values: Sequence[Any],
        progress: Progress | None = None,
        code: Translation | None = None,
        *,
        in_turn: bool = False,
    ) -> None:
        """Runs `run.waiting` under the one schedule of `run`; if `in_turn`, one at a time."""
        if code is None and (code := self._codes.get(run.checks)) is None:
            code = self._codes[run.checks] = Translation(self.op, self.slices, run.checks)
        # What a program has acquired is kept for its whole batch.
        run.tracks_releases = run.races is not None and self.communicates
        run.has_fences = self._has_fences
        with np.errstate(all="ignore"):
            size = 1 if in_turn or self.communicates else self._batch_size
            run_programs(code, run, values, size, progress)

    def launch(
        self,
        grid: int | Sequence[int],
        arguments: Sequence[Any] | Mapping[str, Any],
        *,
        reachable: Iterable[Array] = (),
        **options: Any,
    ) -> None:
        """Changes the arrays in place. Raises `Fault` or `WrongArguments`.

        `reachable` arrays are no arguments, but the kernel may make pointers from their addresses.
        """
        grid = checked_grid(grid)
        binding = bind(self.op, arguments, reachable if self.makes_pointers else ())
        self.mark_written(binding.memory, binding.owners)
        self.launch_bound(grid, range(prod(grid)), binding, **options)

    def launch_bound(
        self,
        grid: Program,
        programs: Sequence[int],
        binding: Binding,
        *,
        checks: bool = True,
        schedule: str | None = None,
        budget: int = BUDGET,
        print: Callable[[str], None] | None = None,
        progress: Callable[[float], None] | None = None,
        watched: Iterable[SSAValue] = (),
        watcher: Watcher | None = None,
    ) -> None:
        """With `checks` and no `schedule`, both are run. `progress` gets the share that is done."""
        if schedule not in (None, *(each.value for each in Schedule)):
            raise WrongArguments(f"the schedule is 'eager' or 'lazy', not {schedule!r}")
        if not (isinstance(budget, Real) and budget > 0):
            raise WrongArguments(f"the budget is a number of ops above 0, not {budget!r}")
        runs_twice = schedule is None and checks and self.is_asynchronous
        memory, kinds, done = binding.memory, CHECKS if checks else frozenset[Kind](), 0

        def advance(count: int) -> None:
            nonlocal done
            done += count
            if progress is not None:
                progress(done / len(programs) / (1 + runs_twice))

        def watch(agent: Agent, value: SSAValue, held: Any) -> None:
            if watcher is not None and not agent.cta:
                for row in range(len(agent.batch.programs)):
                    watcher(
                        value, agent.batch.program(row), partial(shown, agent, value, held, row)
                    )

        undo = {
            space: space.saved() for space in memory.spaces() if space.is_written and runs_twice
        }
        run = Run(grid, memory, Schedule(schedule or "eager"), kinds, budget, waiting=programs)
        run.races = races = Races(between_programs=True) if checks else None
        run.print = print
        code = Translation(self.op, self.slices, kinds, watched, watch) if watcher else None
        self.execute(run, binding.values(run), advance, code)
        if runs_twice and races is not None:
            firsts = {space: space.saved() for space in undo}
            for restore in undo.values():
                restore()
            run = Run(grid, memory, Schedule.LAZY, kinds, budget, waiting=programs)
            self.execute(run, binding.values(run), advance)
            for space, restore in firsts.items():
                second = space.data.copy()
                restore()
                if (differs := second != space.data).any():
                    differs &= ~_rounded_apart(memory, races, space, second)
                if (differs := differs[space.used]).any():
                    at = space.used.start + int(np.argmax(differs))
                    raise self._disagreement(run, races, space, at, second)

    def mark_written(self, memory: Memory, owners: Mapping[SSAValue, Argument]) -> None:
        for space in memory.spaces():
            space.is_written = self.makes_pointers
        for value in self.written.intersection(owners):
            owners[value].space.is_written = True

    def _disagreement(self, run: Run, races: Races, space: Space, at: int, lazy: Array) -> Fault:
        """Byte `at` of `space.data` is the first that differs in `lazy`."""
        address = space.address(at)
        owners = [each for each in run.memory.arguments if each.space is space]
        argument = min(owners, key=lambda each: not each.start <= address < each.stop)
        start = at - (address - argument.base) % argument.dtype.itemsize
        cell = slice(start, start + argument.dtype.itemsize)
        first, second = (data[cell].view(argument.dtype)[0] for data in (space.data, lazy))
        message = (
            f"the result depends on the schedule: element {argument.index(argument.tag + address)} "
            f"of '{argument.name}' is {first} if copies land early and MMAs and stores read late, "
            f"and {second} the other way round"
        )
        op, program = races.last_write(space, at) or (self.op, None)
        where = None if program is None else program_id(program, run.grid)
        notes = ["a wait or a barrier is missing before it, which `warploom check` may name"]
        return Fault(Kind.SCHEDULES, op, message, where, notes)


def _rounded_apart(memory: Memory, races: Races, space: Space, lazy: Array) -> Array:
    """The bytes of atomic sums that agree in half of their digits: their terms have no order."""
    dtypes = {each.dtype for each in memory.arguments if each.space is space}
    updated = races.updated(space)
    found = np.zeros_like(updated)
    for dtype in filter(is_float, dtypes) if updated.any() else ():
        sums = updated[:: dtype.itemsize]
        with np.errstate(all="ignore"):
            first, second = (np.where(sums, widened(x.view(dtype)), 0) for x in (space.data, lazy))
            largest = abs(first).max(where=np.isfinite(first), initial=0)
            is_near = abs(first - second) <= float(limits(dtype).eps) ** 0.5 * largest
        found |= np.repeat(sums & is_near, dtype.itemsize)
    return found
