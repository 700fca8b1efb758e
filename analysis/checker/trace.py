"""What one run of a kernel does: for each set of threads, its steps in program order."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation

from ...ir import effects as fx
from ...ir.target import WARPGROUP_WARPS
from .buffers import Footprint

WARP = 32
WARPGROUP = WARPGROUP_WARPS * WARP
NEVER = -1


@dataclass(eq=False, slots=True)
class Loop:
    """One execution of a loop, or of a call."""

    op: Operation
    outer: Iteration | None
    is_call: bool = False
    trips: int | None = None
    """`None` if the run was cut short inside it."""
    next_look: int = NEVER
    """The trip at which to see whether some can be skipped."""


class Iteration(NamedTuple):
    loop: Loop
    number: int


def nest_of(iteration: Iteration | None) -> Iterator[Iteration]:
    """From the innermost loop outwards."""
    while iteration is not None:
        yield iteration
        iteration = iteration.loop.outer


@dataclass
class UseRegisters(fx.Effect):
    """The op looks at the result of the step `source`."""


@dataclass
class OutOfRange(fx.Effect):
    """The op uses slot `slot` of a ring of `count`."""


@dataclass
class Unlocated(fx.Effect):
    """The op touches memory that the checker cannot place. It orders nothing."""


@dataclass
class Skip(fx.Effect):
    """The run leaves out so many `trips`, which would repeat the steps of `period`."""

    trips: int
    period: list[Step]


@dataclass
class Join(fx.Effect):
    """The end of an op's concurrent regions."""


@dataclass
class Sides(fx.Effect):
    """The run takes all sides of the op in turn, and the first starts here."""


@dataclass
class NextSide(fx.Effect):
    """It starts from the same state as the first."""


@dataclass
class SidesMeet(fx.Effect):
    """From here on, only what holds after each of the sides is known."""


@dataclass(eq=False, slots=True)
class Step:
    op: Operation
    effect: fx.Effect
    iteration: Iteration | None
    footprint: Footprint | None = None
    slot: int | None = None
    holders: Hashable | None = None
    """Equal for two accesses in which each element is touched by the same thread."""
    mbarrier: Footprint | None = None
    count: int | None = None
    """Arrivals, a parity, or the threads of a named barrier."""
    size: int | None = None
    """Expected bytes, or the name of a barrier."""
    source: Step | None = None
    """The step that made the token or the registers which this one uses."""
    workers: list[Group] | None = None

    def place(self, rank: Callable[[Operation], int]) -> list[tuple[int, int]]:
        """Sorts in program order, given the order of the ops in the text."""
        loops = [(rank(i.loop.op), i.number) for i in nest_of(self.iteration)]
        return [*reversed(loops), (rank(self.op), 0)]

    def is_same_visit(self, other: Step) -> bool:
        """Whether both belong to one execution of one op, in whichever strands."""
        mine, theirs = (
            [(i.loop.op, i.number) for i in nest_of(s.iteration)] for s in (self, other)
        )
        return self.op is other.op and mine == theirs


@dataclass(eq=False)
class Strand:
    """Threads of a group that take the same path."""

    threads: tuple[int, ...]
    steps: list[Step] = field(default_factory=lambda: [])
    is_cut_short: bool = False


@dataclass(eq=False)
class Group:
    name: str
    key: Hashable
    size: int
    strands: list[Strand]
