"""What the rules for barriers and for fences share: facts, work in flight, and loops."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from enum import Enum, IntEnum, auto
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...ir import effects as fx
from ...ir.structure import is_triton
from ..memory.places import ANYWHERE, Buffer, buffers_overlap, may_overlap
from .graph import Access, Act, Enter, Graph, Leader, Leave, Mode, NextTrip, Node

# Commits are counted this far. A deeper wait may or may not complete what is older.
_MAX_COMMITS = 9
_UNGROUPED = (fx.Queue.TCGEN05, fx.Queue.TMEM_LOAD, fx.Queue.TMEM_STORE)


class Stage(IntEnum):
    """How far an access has come towards being ordered before whatever follows."""

    IN_FLIGHT = auto()

    # On the way to a barrier.
    EXPOSED = auto()
    """It is complete, and has met no barrier."""
    PASSED = auto()
    """It has met only barriers that do not name its memory."""
    OWED = auto()
    """It has lost a barrier that named its memory, so only another such will do."""
    FENCED = auto()
    """It has met a proxy fence, and no barrier since."""

    # On the way to a proxy fence.
    UNFENCED = auto()
    KNOWN_TO_GROUP = auto()
    KNOWN_TO_ALL = auto()
    SENT = auto()
    """It is between a signal and a wait."""
    SENT_ABROAD = auto()
    """Likewise, but only a wait of another group learns anything new."""
    LOST_FENCE = auto()
    """It has lost its fence. The next one must come before the last barrier, as that one did."""
    FENCE_OVERDUE = auto()
    FENCED_LATE = auto()
    SENT_OVERDUE = auto()


class Fact(NamedTuple):
    access: Access
    stage: Stage
    commits: int = 0
    """In flight: how many groups have been closed since it was issued."""


Facts = dict[Fact, Operation]
"""Each with an op that it may stem from."""


class Verdict(Enum):
    """Why a fact and a later access do or do not conflict."""

    CONFLICT = auto()
    UNRELATED = auto()
    READS = auto()
    ONE_THREAD = auto()
    APART = auto()
    MBARRIER = auto()


class Conflict(NamedTuple):
    fact: Fact
    source: Operation
    access: Access
    node: Node


class Rules(ABC):
    """`cautious` rules decide what may go, and so count whatever might need ordering."""

    def __init__(self, graph: Graph, cautious: bool):
        self.graph = graph
        self.cautious = cautious
        self._next_trip: dict[tuple[Access, Hashable], Access] = {}
        self._coarse: dict[Access, Access] = {}

    @abstractmethod
    def issued(self, access: Access) -> Iterable[Fact]:
        """The facts that an access starts."""

    @abstractmethod
    def completed(self, access: Access) -> Iterable[Fact]:
        """The facts that start when a wait has completed an access."""

    @abstractmethod
    def after(self, act: Act, node: Node, fact: Fact) -> Iterable[Fact]:
        """What a barrier, a fence, a signal or a wait for one makes of a fact."""

    @abstractmethod
    def without(self, act: Act, fact: Fact) -> Fact | None:
        """What gets through, that did not before, if the barrier or fence `act` is taken away."""

    @abstractmethod
    def is_sink(self, access: Access) -> bool:
        """Whether anything earlier can conflict with `access`."""

    @abstractmethod
    def verdict(self, fact: Fact, access: Access) -> Verdict: ...

    def conflict(self, node: Node, facts: Facts) -> Conflict | None:
        for access in node.accesses:
            if self.is_sink(access):
                # The newest facts make the most telling pair.
                for fact in reversed(facts):
                    if self.verdict(fact, access) is Verdict.CONFLICT:
                        return Conflict(fact, facts[fact], access, node)
        return None

    def step(self, act: Act | None, node: Node, facts: Facts) -> Facts:
        if act is None:
            if node.accesses and node.accesses[0].traits.mode is Mode.UNKNOWN:
                return _each(facts, lambda fact: {fact: None, _committed(fact, _MAX_COMMITS): None})
            return facts
        if isinstance(act, NextTrip):
            return _each(facts, lambda fact: (self._one_trip_later(fact, act.loop),))
        if isinstance(act, fx.Commit | fx.Wait):
            return _each(facts, lambda fact: self._in_queue(act, fact))
        if isinstance(act, Enter):
            return {f: op for f, op in facts.items() if not act.is_new or self.enters(f)}
        if isinstance(act, Leave):
            # Each partition accounts for its own accesses, and the first warps for all earlier.
            if act.is_new:
                return {f: op for f, op in facts.items() if f.access.traits.group is act.group}
            return {f: op for f, op in facts.items() if f.access.traits.group not in act.others}
        return _each(facts, lambda fact: self.after(act, node, fact))

    def may_reuse(self, earlier: Access, later: Access) -> bool:
        """Whether Triton may yet give the buffer of `later` the bytes of another, dead one."""
        first, second = earlier.place.buffer, later.place.buffer
        if first is None or second is None or first.name == second.name:
            return False
        if earlier.traits.space is not later.traits.space or later.traits.space is fx.Space.GLOBAL:
            return False
        if first.offset is not None or not is_triton(earlier.traits.group.kernel.function):
            return False
        return self.graph.live_ranges.may_share(_holder(first), _holder(second))

    def enters(self, fact: Fact) -> bool:
        """Whether `fact` matters to warps that have just been woken."""
        return fact.stage is not Stage.IN_FLIGHT

    def coarse(self, fact: Fact) -> Fact:
        """A fact that conflicts with whatever `fact` does. There are only a few such."""
        access = fact.access
        if access not in self._coarse:
            traits = access.traits
            owner = traits.owner if isinstance(traits.owner, Leader) else None
            self._coarse[access] = self.graph.access(traits._replace(owner=owner), ANYWHERE)
        return Fact(self._coarse[access], fact.stage, fact.commits)

    def _one_trip_later(self, fact: Fact, loop: Hashable) -> Fact:
        access = fact.access
        if not access.is_symbolic:
            return fact
        if (access, loop) not in self._next_trip:
            place = access.place.map(lambda number: number.next_trip(loop))
            self._next_trip[access, loop] = self.graph.access(access.traits, place)
        return Fact(self._next_trip[access, loop], fact.stage, fact.commits)

    def _in_queue(self, act: fx.Commit | fx.Wait, fact: Fact) -> Iterable[Fact]:
        traits = fact.access.traits
        if fact.stage is not Stage.IN_FLIGHT or traits.queue is not act.queue:
            return (fact,)
        skipped = (fact,) if act.conditions else ()
        if isinstance(act, fx.Commit):
            return (*skipped, _committed(fact, fact.commits + 1))
        if act.reads_only and traits.mode is not Mode.READ:
            return (fact,)
        if fact.commits > act.pending or act.queue in _UNGROUPED:
            return (*skipped, *self.completed(fact.access))
        return (fact, *self.completed(fact.access)) if fact.commits == _MAX_COMMITS else (fact,)


def overlap(first: Access, second: Access) -> Verdict:
    if first.traits.space is not second.traits.space:
        return Verdict.UNRELATED
    if not buffers_overlap(first.place.buffer, second.place.buffer):
        return Verdict.UNRELATED
    return Verdict.CONFLICT if may_overlap(first.place, second.place) else Verdict.APART


def _holder(buffer: Buffer) -> SSAValue | Operation | None:
    if isinstance(buffer.name, Operation):
        return buffer.name
    return buffer.origin if buffer.is_local else None


def _committed(fact: Fact, commits: int) -> Fact:
    traits = fact.access.traits
    if fact.stage is not Stage.IN_FLIGHT or traits.queue is None:
        return fact
    enough = traits.group.kernel.deepest_wait.get(traits.queue, 0) + 1
    return Fact(fact.access, fact.stage, min(commits, enough, _MAX_COMMITS))


def _each(facts: Facts, change: Callable[[Fact], Iterable[Fact]]) -> Facts:
    return {changed: op for fact, op in facts.items() for changed in change(fact)}
