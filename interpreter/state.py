"""The state of a run: of the whole launch, of a batch of programs, and of each partition in it.

Programs run together, as rows of the same arrays, for as long as they take the same branches. Where
they part, the `Batch` is forked. So all state is plain data, which `forked` can copy row by row.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from enum import Enum
from math import inf
from typing import Any, cast

import numpy as np
from xdsl.ir import Operation

from ..ir import effects as fx
from .elements import Array, DType
from .faults import Fault, Kind, Program
from .memory import Argument, Memory
from .noise import Noise
from .onchip import Storage
from .races import Acquired, Clock, Races
from .values import UNDEFINED, Causes, Taint, Tainted, Tile, at, element, first, parts, worst

_SPINS = 8
"""How often a program reads the same before others get a turn."""


class Schedule(Enum):
    """Two opposite orders for all that is asynchronous. A correct kernel cannot tell them apart."""

    EAGER = "eager"
    """Copies land at once, MMAs and stores read as late as a wait allows, and a partition that a
    signal unblocks runs at once."""
    LAZY = "lazy"
    """Copies land as late as a wait allows, MMAs and stores read at once, and a partition runs
    until it is blocked."""


@dataclass
class Run:
    """What all programs of a launch share, under one schedule."""

    grid: Program
    memory: Memory
    schedule: Schedule
    checks: frozenset[Kind]
    budget: int
    races: Races | None = None
    print: Callable[[str], None] | None = None
    on_trip: Callable[[], None] | None = None
    noise: Noise | None = None
    """If given, each result that the hardware may round in another way is shaken."""
    on_access: Callable[[Operation, Argument, Array, DType, int, bool], None] | None = None
    """Told of the indices and type of each global access, its first program, and if it writes."""
    on_return: Callable[[Agent, Operation], None] | None = None
    """Told when the kernel is a function that returns values, which are in `Agent.returned`."""
    deadline: float = inf
    """On the monotonic clock."""
    spent: int = 0
    """The ops that all batches have run in loops."""
    tracks_releases: bool = False
    has_fences: bool = False
    """A fence can make an acquire of any atomic before it, so each is taken for one."""
    is_synced: bool = False
    """Triton has placed its barriers. Until then, those that it is sure to place are assumed."""
    warnings: list[Fault] = field(default_factory=list[Fault])
    causes: Causes = field(default_factory=Causes)
    scratch: dict[Operation, Argument] = field(default_factory=dict[Operation, Argument])
    waiting: Sequence[int] = ()
    """The programs that have not started."""
    patience: int = 50_000
    """After so many ops one program goes ahead alone, so that the budget ends a batch quickly."""
    version: int = 0
    """Rises with each write to global memory, so that a loop that polls can be put to sleep."""


class Forked:
    """State that belongs to one batch."""


def forked(state: Any, rows: Array, count: int, copies: dict[int, Any]) -> Any:
    """A copy of `state` for some `rows` of a batch of `count` programs."""
    if isinstance(state, np.ndarray):
        array = cast(Array, state)
        return array[rows] if len(array) == count else array
    if (key := id(cast(object, state))) in copies:
        return copies[key]
    if isinstance(state, Storage):
        copies[key] = state.forked(rows)
    elif isinstance(state, Forked):
        copies[key] = copy = object.__new__(type(state))
        vars(copy).update(forked(dict(vars(state)), rows, count, copies))
    elif type(state) is dict:
        items = cast(dict[Any, Any], state).items()
        return {name: forked(each, rows, count, copies) for name, each in items}
    elif type(state) in (list, tuple, deque, Tainted):
        members = [forked(each, rows, count, copies) for each in state]
        return Tainted(*members) if isinstance(state, Tainted) else type(state)(members)
    return copies.get(key, state)


class Diverged(Exception):
    """The programs of a batch differ in `values`. The step has changed nothing yet."""

    def __init__(self, values: Array) -> None:
        self.values = values


class Blocked(Exception):
    """The step has changed nothing, and is to be tried again once others have run."""

    def __init__(self, reason: str) -> None:
        self.reason = reason


class Paused(Exception):
    """The step is done, and it is another's turn."""


class Polling(Blocked):
    """A trip of a loop has changed nothing, so the next will not until memory changes."""


class Spinning(Exception):
    """A loop keeps hearing the same from memory. It may yet end by itself, but others go first."""


class LongRunning(Exception):
    """The batch has run for so long that one of its programs should go ahead alone."""


class Task(Forked):
    """Asynchronous work: a function and its arguments, since a closure could not be forked."""

    def __init__(self, op: Operation, work: Callable[..., Any], *arguments: Any) -> None:
        self.op = op
        self._work: Callable[..., Any] | None = work
        self._arguments = arguments
        self.group = 0
        self.result: Any = None

    @property
    def is_done(self) -> bool:
        return self._work is None

    def run(self) -> Any:
        if (work := self._work) is not None:
            arguments, self._work, self._arguments = self._arguments, None, ()
            self.result = work(*arguments)
        return self.result


class Queue(Forked):
    """Work that completes in order, in groups that a commit closes."""

    def __init__(self) -> None:
        self.tasks: deque[Task] = deque()
        self.commits = 0

    def add(self, task: Task) -> None:
        task.group = self.commits
        self.tasks.append(task)

    def wait(self, pending: int) -> None:
        while self.tasks and self.tasks[0].group < self.commits - pending:
            self.tasks.popleft().run()

    def finish(self, last: Task | None = None) -> None:
        while self.tasks and not (last and last.is_done):
            self.tasks.popleft().run()


class MBarrier(Forked):
    def __init__(self, count: int) -> None:
        self.count = self.arrivals_left = count
        self.bytes_left = 0
        self.phase = 0
        self.deferred: list[tuple[Queue | None, Task]] = []
        """What will signal it, each with the queue that must get that far first."""
        self.open_clock: Clock = {}
        self.clock: Clock = {}


class Batch(Forked):
    """Programs that have taken the same branches so far."""

    def __init__(self, run: Run, programs: Array, ctas: int) -> None:
        self.run = run
        self.programs = programs
        """Their numbers in the grid, x fastest."""
        self.ctas = ctas
        self.agents: list[Agent] = []
        self.storages: dict[Hashable, Storage] = {}
        self.mbarriers: dict[Hashable, MBarrier] = {}
        self.queues: dict[tuple[int, fx.Queue | str], Queue] = {}
        self.meetings: dict[Hashable, dict[int, Any]] = {}
        """What each CTA has brought to a cluster barrier or an exchange."""
        self.turns: dict[Hashable, dict[int | str, int]] = {}
        """How many slots of each aref its producer, and each consumer, has taken."""
        self.acquired = Acquired()
        self.early: dict[Operation, None] | None = {} if Kind.EARLY in run.checks else None
        """The ops that have touched global memory, until a wait for the previous grid."""
        self.cost = 0
        """The ops that each program has run in loops."""
        self.signals = 0
        """Rises whenever a blocked partition may have been unblocked."""
        self.news = 0
        """Added to `signals`, it rises only with what may end a loop that polls."""
        self.heard: dict[Operation, tuple[bytes, int]] = {}
        """What each atomic or volatile load last read, and how often in a row."""
        self.is_bored = False
        self.extra_turns = 0
        """How often it may yet spin before others go first."""

    def hear(self, op: Operation, pointers: Array, values: Array) -> None:
        now, (before, count) = pointers.tobytes() + values.tobytes(), self.heard.get(op, (b"", 0))
        count = count + 1 if now == before else 1
        self.heard[op] = now, count
        self.is_bored |= bool(now) and count % _SPINS == 0

    def program(self, row: int) -> Program:
        return program_id(int(self.programs[min(row, len(self.programs) - 1)]), self.run.grid)


def program_number(program: Program, grid: Program) -> int:
    return program[0] + grid[0] * (program[1] + grid[1] * program[2])


def program_id(number: int, grid: Program) -> Program:
    return number % grid[0], number // grid[0] % grid[1], number // (grid[0] * grid[1])


class Agent(Forked):
    """The warps of one partition of one CTA, in each program of a batch: a coroutine."""

    def __init__(
        self, batch: Batch, registers: list[Any], pc: int, warps: int, cta: int, partition: int = 0
    ) -> None:
        self.batch = batch
        self.registers = registers
        self.pc = pc
        self.warps = warps
        self.cta = cta
        self.partition = partition
        self.number = partition * batch.ctas + cta
        self.calls: list[tuple[int, int]] = []
        """Where to return to, and the caller's `frame`."""
        self.frame = 0
        """Where the offsets of shared memory count from."""
        self.clock: Clock = {self.number: 0}
        self.buffer_uses: dict[Hashable, tuple[int, bool]] = {}
        """When each buffer was last used, and whether it was written."""
        self.releases = self.warp_barriers = self.shuffles = 0
        self.fence: tuple[Clock, int] | None = None
        """At the last fence, which makes a release of each later atomic."""
        self.time = 0
        """What its clocks last read."""
        self.suspended: Any = None
        """The state of inline PTX that has had to stop halfway."""
        self.meetings = 0
        self.children: list[Agent] = []
        self.polled: tuple[int, int, list[Any]] | None = None
        self.control: Taint = None
        """In a combine region: the elements whose way through it was decided by a tainted one."""
        self.returned: list[Any] = []
        self.signals_seen = 0
        self.is_polling = False
        self.may_time_out = self.has_timed_out = False
        self.is_combining = False
        self.is_done = False
        self.blocked_by = ""

    @property
    def run(self) -> Run:
        return self.batch.run

    def queue(self, kind: fx.Queue | str) -> Queue:
        return self.batch.queues.setdefault((self.number, kind), Queue())

    def tick(self) -> None:
        """All warps of the partition have met."""
        self.clock[self.number] += 1

    def meet_in_warps(self) -> None:
        self.warp_barriers += 1

    def shuffle(self) -> None:
        self.shuffles += 1

    def use_buffer(self, buffer: Hashable, *, writes: bool) -> None:
        """Triton puts a barrier between two uses that conflict. It orders global memory too."""
        time, wrote = self.buffer_uses.get(buffer, (-1, False))
        if time == self.clock[self.number] and (writes or wrote) and not self.run.is_synced:
            self.tick()
        self.buffer_uses[buffer] = self.clock[self.number], writes

    def learn(self, clock: Clock) -> None:
        join(self.clock, clock)

    def is_late(self, *, is_copy: bool) -> bool:
        """Whether a copy lands, or else an MMA or a store reads, as late as it can."""
        return is_copy == (self.run.schedule is Schedule.LAZY)

    def uniform(self, op: Operation, tile: Tile, what: str = "decides a branch") -> Any:
        """The one value of a scalar in all programs. If there is none, the batch is forked."""
        data, taint = parts(tile)
        if len(data) > 1 and (data != data[0]).any():
            raise Diverged(data)
        if self.is_combining:
            self.control = worst([self.control, taint])
        elif taint is not None:
            self.require_defined(op, taint, what)
        return data[0].item()

    def require_defined(
        self, op: Operation, taint: Taint, what: str, active: Array | None = None
    ) -> None:
        if taint is not None and Kind.UNDEFINED in self.run.checks:
            wrong = taint >= UNDEFINED if active is None else (taint >= UNDEFINED) & active
            if wrong.any():
                position = first(wrong)
                cause = self.run.causes[at(taint, position)]
                message = f"undefined value: {cause.what} {what}"
                raise self.fault(
                    Kind.UNDEFINED, op, message, position, [(cause.op, "it is from here")]
                )

    def undefined(self, op: Operation, what: str) -> np.uint16 | None:
        """The taint for such a value, unless nobody is checking."""
        is_checked = Kind.UNDEFINED in self.run.checks
        return self.run.causes.number(Kind.UNDEFINED, op, what) if is_checked else None

    def fault(
        self,
        kind: Kind,
        op: Operation,
        message: str,
        position: Sequence[int] = (0,),
        notes: Sequence[tuple[Operation, str] | str] = (),
        cure: str = "",
    ) -> Fault:
        """`position` is the row of the program, and then the element."""
        program = self.batch.program(position[0])
        return Fault(kind, op, message + element(position), program, notes, cure)


def join(clock: Clock, other: Clock) -> None:
    for partition, time in other.items():
        if time > clock.get(partition, -1):
            clock[partition] = time
