"""Runs one kernel on one case, and keeps what it did to global memory."""

from math import inf, prod
from time import monotonic
from typing import cast

import numpy as np
from xdsl.ir import Attribute, Operation

from ...dialects import tt, ttg
from ...ir.types import shape_of
from ..accesses import Site, store
from ..elements import Array, DType, dtype_of
from ..faults import Fault, Kind, WrongArguments
from ..inputs import Case
from ..launch import Kernel
from ..memory import PAGE, Argument, Lazy, lazy_argument
from ..noise import Noise
from ..races import Races
from ..state import Agent, Run, Schedule, Task

_READ, _MOST_WRITERS = 1, 127
"""A byte's mark has `_READ` set, and above that the number of the op that last wrote it."""


class Footprint:
    """The bytes of one space, and a mark on each that was touched."""

    def __init__(self, arguments: list[Argument]) -> None:
        self.arguments, self.space = arguments, cast(Lazy, arguments[0].space)
        self._marks = np.zeros(0, np.uint8)

    @property
    def marks(self) -> Array:
        if (lacking := self.space.data.size - self._marks.size) > 0:
            self._marks = np.concatenate([self._marks, np.zeros(lacking, np.uint8)])
        return self._marks

    def indices(self, offsets: Array, size: int) -> Array:
        """Of the elements that lie so many bytes from the space's origin."""
        return self.space.locate(offsets + self.space.origin, 0, size)

    def pages(self, numbers: Array) -> tuple[Array, Array]:
        """Their bytes and their marks, flat."""
        rows = self.indices(numbers * PAGE, PAGE)
        data, marks = (x.reshape(-1, PAGE)[rows].reshape(-1) for x in (self.space.data, self.marks))
        return data, marks

    def elements(self, offsets: Array, dtype: DType) -> Array:
        indices = self.indices(offsets, dtype.itemsize)
        return self.space.data.view(dtype)[indices]

    def named(self, offset: int) -> str:
        """By the nearest argument that starts at or before it."""
        address = self.space.origin + offset
        owner = min(self.arguments, key=lambda each: (address < each.base, address - each.base))
        return f"element {owner.index(owner.tag + address)} of '{owner.name}'"


class Outcome:
    """Programs run one after another, so that both kernels keep the same order."""

    def __init__(
        self,
        kernel: Kernel,
        case: Case,
        checks: frozenset[Kind],
        budget: int,
        deadline: float,
        schedule: Schedule = Schedule.EAGER,
        noise: Noise | None = None,
        spot: tuple[int, int] | None = None,
    ) -> None:
        """`spot` is the number of a footprint and an offset, whose last access is to be noted."""
        self.schedule = schedule
        self.fault: Fault | None = None
        self.footprints: list[Footprint] = []
        self.writers: dict[Operation, int] = {}
        self.dtypes: dict[int, DType] = {}
        """What each numbered op stores."""
        self.visits: dict[bool, tuple[Operation, int]] = {}
        """The last op and program that read the spot, and that wrote it."""
        self._loads: dict[int, set[Operation]] = {}
        self._writing: set[int] = set()
        self.work = 0
        # A run that looks for a spot repeats one that has ended, and must end the same way.
        deadline = deadline if spot is None else inf
        try:
            binding = case.bind(kernel)
        except WrongArguments as error:
            self.fault = Fault(Kind.ASSUMPTION, kernel.op, str(error))
            return
        arguments = binding.memory.arguments
        self._results = [
            binding.memory.add(lazy_argument(f"result {index}", len(arguments), dtype_of(type)))
            if _is_data(type)
            else None
            for index, type in enumerate(kernel.op.function_type.outputs)
        ]
        self._of = {
            space: Footprint([each for each in arguments if each.space is space])
            for space in binding.memory.spaces()
        }
        self.footprints, self._spot = list(self._of.values()), spot
        run = Run(case.grid, binding.memory, schedule, checks, budget, waiting=case.programs)
        run.races = Races(between_programs=False) if Kind.RACE in checks else None
        run.noise, run.on_access, run.deadline = noise, self._note, deadline
        run.on_return = self._store_results
        try:
            if monotonic() > deadline:  # only loops look at the clock
                raise Fault(Kind.BUDGET, kernel.op, "the time is up")
            kernel.execute(run, binding.values(run), in_turn=True)
        except Fault as fault:
            self.fault = fault
        self.work = (run.spent + len(kernel.slices.ops) * len(case.programs)) * kernel.weight

    def telling_loads(self) -> set[Operation]:
        """Those of the programs that have written something. What the others load is lost."""
        return set[Operation]().union(*(self._loads.get(each, ()) for each in self._writing))

    def _store_results(self, agent: Agent, op: Operation) -> None:
        """What a function returns is compared as if it were stored, by each program in turn."""
        for result, value, held in zip(self._results, op.operands, agent.returned, strict=True):
            if result is not None and not agent.cta:
                shape, dtype = shape_of(value.type), result.dtype
                indices = agent.batch.programs[0] * prod(shape) + np.arange(prod(shape))
                pointers = result.pointer + indices.reshape(1, *shape) * dtype.itemsize
                tile = held.run() if isinstance(held, Task) else held
                store(agent, Site(op, dtype, shape), pointers, tile)

    def _note(
        self,
        op: Operation,
        argument: Argument,
        indices: Array,
        stored: DType,
        program: int,
        writes: bool,
    ) -> None:
        if (footprint := self._of.get(argument.space)) is None:
            return  # scratch
        size = stored.itemsize
        marks, ones = footprint.marks.view(f"u{size}"), int.from_bytes(b"\1" * size)
        if writes:
            number = self.writers.setdefault(op, len(self.writers) % _MOST_WRITERS + 1)
            # Where so many stores share the numbers, those of two types are compared as bytes.
            is_clear = self.dtypes.get(number, stored) == stored
            self.dtypes[number] = stored if is_clear else np.dtype(np.uint8)
            marks[indices] = ones * (number << 1)
            self._writing.add(program)
        else:
            self._loads.setdefault(program, set()).add(op)
            marks[indices] |= ones * _READ
        if self._spot is not None and footprint is self.footprints[self._spot[0]]:
            [index] = footprint.indices(np.array([self._spot[1]]), size)
            if index in indices:
                self.visits[writes] = op, program


def _is_data(type: Attribute) -> bool:
    return not isinstance(type, ttg.MemDescType | ttg.AsyncTokenType | tt.TensorDescriptor)


def writer_of(marks: Array) -> Array:
    return marks >> 1
