"""The control-flow graph of a module's kernels, with nothing in it but what needs ordering."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from xdsl.ir import Operation

from ...ir import effects as fx
from ...ir.program import Program
from ..memory.frame import Frame
from ..memory.live_ranges import LiveRanges
from ..memory.places import Place
from ..scalars.activation import LoopKey

if TYPE_CHECKING:
    from ..memory.ownership import Ownership


@dataclass(eq=False)
class Kernel:
    """A function that is launched, or whose callers are not all seen, with all that it calls."""

    function: Operation
    is_open: bool
    """Unknown code may run before and after it."""
    spans_ctas: bool = False
    accesses_peers: bool = False
    has_fences: bool = False
    has_calls: bool = False
    has_async_proxy: bool = False
    has_shared_memory: bool = False
    deepest_wait: dict[fx.Queue, int] = field(default_factory=dict[fx.Queue, int])
    ownership: "Ownership | None" = None


@dataclass(eq=False)
class Group:
    """The warps that run a region and meet at its barriers."""

    kernel: Kernel
    outer_loops: int = 0
    """How many loops lie around its region."""
    is_partition: bool = False


class Mode(Enum):
    """What an access does. The value is how a remark names it."""

    READ = "read"
    WRITE = "write"
    UPDATE = "atomic update"
    BORROW = "scratch"
    """Of bytes that are yet to be allocated."""
    SET_UP = "mbarrier set-up"
    """The init or the invalidation of an mbarrier."""
    WAIT = "mbarrier wait"
    LONE_WAIT = "mbarrier wait of some threads"
    """They may pass on what they have learned."""
    ARRIVE = "mbarrier arrival"
    ANNOUNCE = "deferred mbarrier arrival"
    """An arrival whose phase cannot end before some async work does."""
    HOLD = "hold on an mbarrier's phase"
    """It adds to what the phase waits for, which it must do before the last arrival."""
    COMPLETE = "mbarrier signal"
    LONE_FENCE = "proxy fence of some threads"
    MEET = "synchronisation"
    """With threads that a barrier of the group does not describe."""
    UNKNOWN = "unknown effects"
    EDGE = "start or end"


DATA_MODES = (Mode.READ, Mode.WRITE, Mode.UPDATE, Mode.SET_UP, Mode.UNKNOWN)
"""Those that are not an atomic operation on an mbarrier, or mere synchronisation."""


class Leader(NamedTuple):
    """The one thread of a group that carries out the ops of one role."""

    group: Group
    role: str


class Traits(NamedTuple):
    """All of an access but its place."""

    mode: Mode
    space: fx.Space
    group: Group
    owner: Hashable = None
    """Accesses with the same owner, other than `None`, meet only within one thread."""
    is_partial: bool = False
    """Some threads of the group may have no part in it."""
    is_async: bool = False
    outlasts: bool = False
    queue: fx.Queue | None = None
    """The queue whose waits complete it; else, if it outlasts its op, an mbarrier does."""
    reaches_peers: bool = False
    is_concurrent: bool = False
    """Other groups run meanwhile."""
    is_suspected: bool = False
    """It is reason enough to keep synchronisation, but not to add any."""

    @property
    def is_generic_shared(self) -> bool:
        return self.space is fx.Space.SHARED and not self.is_async and self.mode in DATA_MODES


class Access:
    """One access to one place. Equal accesses are one object, so that they hash quickly."""

    __slots__ = ("is_symbolic", "place", "traits")

    def __init__(self, traits: Traits, place: Place):
        self.traits = traits
        self.place = place
        self.is_symbolic = place.is_symbolic


@dataclass(frozen=True)
class NextTrip:
    loop: Hashable


@dataclass(frozen=True)
class Enter:
    """All warps have met, and `group` goes on to a partition; `is_new` unless it ran before."""

    group: Group
    is_new: bool


@dataclass(frozen=True)
class Leave:
    """A partition has ended, and all warps meet. `others` ran beside it."""

    group: Group
    is_new: bool
    others: tuple[Group, ...]


@dataclass(frozen=True)
class Release:
    """Leads from where threads signal to wherever others may wait for that."""

    reaches_own_group: bool
    is_deferred: bool
    """The signal is given when the copies in flight have landed."""
    is_suspected: bool = False


@dataclass(frozen=True)
class Acquire:
    pass


Act = fx.Barrier | fx.Fence | fx.Commit | fx.Wait | NextTrip | Enter | Leave | Release | Acquire


@dataclass(eq=False, slots=True)
class Node:
    """A step of one activation of `op`: some accesses or one act. A gap before `op` has neither."""

    index: int
    op: Operation
    frame: Frame
    group: Group
    loops: tuple[LoopKey, ...]
    is_divergent: bool
    """Some threads of the group may not get here."""
    is_concurrent: bool
    outer_gaps: "tuple[Node, ...]"
    """The gaps before the loops, calls and branches around it, outermost first, then its own."""
    act: Act | None = None
    accesses: tuple[Access, ...] = ()
    successors: "list[Node]" = field(default_factory=lambda: [])

    @property
    def own_loops(self) -> list[LoopKey]:
        """The loops around it in its own function and partition, outermost first."""
        own = self.loops[self.group.outer_loops :]
        return [loop for loop in own if loop[0] is self.frame]


class Graph:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.live_ranges = LiveRanges(program)
        self.kernels: list[Kernel] = []
        self.nodes: list[Node] = []
        self.gaps: dict[Operation, list[Node]] = {}
        """For an op, the gap before it in each activation of its function."""
        self.barriers: dict[Operation, list[Node]] = {}
        """The ops that are a barrier of their group and nothing else."""
        self.fences: dict[Operation, list[Node]] = {}
        """The ops that are a proxy fence for shared memory and nothing else."""
        self.after_loop: dict[Hashable, Operation] = {}
        """The op that runs just when a loop has ended, if there is one."""
        self._accesses: dict[tuple[Traits, Place], Access] = {}

    def access(self, traits: Traits, place: Place) -> Access:
        key = traits, place
        if (found := self._accesses.get(key)) is None:
            found = self._accesses[key] = Access(traits, place)
        return found
