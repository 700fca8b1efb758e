"""The vocabulary in which an op says what it does to memory and to other threads.

An op carries the trait `Declared` and has a method `effects`, which yields what the op does in
the order in which it does it:

    class LocalLoadOp(IRDLOperation):
        traits = traits_def(effects.Declared())

        def effects(self):
            yield effects.Read(self.src, elements=self.result)

Fence insertion, barrier removal and the checker read these through `of`, and name no op.
An op that declares nothing may touch anything. `docs/effects.md` has an example of each kind.

A *group* is the set of warps that runs a region: the whole CTA, or one `Partition`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Enum, Flag, auto
from functools import cache, partial
from typing import TYPE_CHECKING, NoReturn, Protocol, TypeVar, cast

from xdsl.ir import Operation, Region, SSAValue
from xdsl.traits import (
    EffectInstance,
    IsTerminator,
    MemoryEffect,
    MemoryEffectKind,
    NoMemoryEffect,
    RecursiveMemoryEffect,
)

Scalar = SSAValue | int
"""An integer that the op has as an operand or as an attribute."""

if TYPE_CHECKING:
    from dataclasses import dataclass as _record
else:
    _record = partial(dataclass, eq=False, repr=False)


class _Record:
    """One pair of methods for all: `dataclass` would compile them anew for each, at every start."""

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"


class Space(Flag):
    """Kinds of memory. `SHARED | GLOBAL` on an access means that it may be either."""

    NONE = 0
    SHARED = auto()
    TENSOR = auto()
    GLOBAL = auto()
    PRIVATE = auto()
    ANY = SHARED | TENSOR | GLOBAL | PRIVATE


class Proxy(Enum):
    """The path by which an access reaches memory. Going from one to another takes a `Fence`."""

    GENERIC = auto()
    ASYNC = auto()
    TENSORMAP = auto()


class Threads(Enum):
    """Which of the threads that reach an op carry out an effect."""

    EACH = auto()
    LEADER = auto()
    """The first thread of the group: the same one for every op."""
    WARP_LEADERS = auto()
    """The first thread of the first warp, and perhaps of any other warp of the group."""


class Scope(Enum):
    WARP = auto()
    GROUP = auto()
    CLUSTER = auto()


class Queue(Enum):
    """A thread's own list of unfinished work of one kind."""

    CP_ASYNC = auto()
    TMA_STORE = auto()
    WGMMA = auto()
    TCGEN05 = auto()
    """MMAs and copies into tensor memory. An MMA stays ahead of later writes to its operands, and
    of MMAs of its `shape` on its accumulator; a copy stays ahead of later MMAs."""
    TMEM_LOAD = auto()
    TMEM_STORE = auto()


class Id(Enum):
    """What a value that differs between threads holds."""

    THREAD_X = auto()
    THREAD_Y = auto()
    THREAD_Z = auto()
    LANE = auto()
    WARP = auto()
    ELECTED = auto()
    """True in one thread of each warp."""
    OTHER = auto()


@_record
class Scratch(_Record):
    """Shared bytes that an op uses with no operand for them; `None` before allocation."""

    offset: int | None = None
    size: int | None = None


@_record
class MBarrier(_Record):
    """The mbarrier in `buffer`, or the one at `index` if the buffer holds several."""

    buffer: SSAValue
    index: SSAValue | None = None
    _: KW_ONLY
    shared_by: int = 0
    """CTAs whose ids differ only in these bits all use the mbarrier of the lowest of them."""


@_record
class Signal(_Record):
    """An access that, once complete, counts `size` bytes towards the phase of an mbarrier."""

    mbarrier: MBarrier
    size: int | None = None


class Effect(_Record):
    """One thing that an op does, or one fact about its results."""


@_record(kw_only=True)
class Action(Effect):
    """An effect that some threads carry out, if the `i1` value or values in `when` are true."""

    by: Threads = Threads.EACH
    when: SSAValue | Sequence[SSAValue | None] | None = None
    idle_ctas: int = 0
    """A CTA whose id has one of these bits set does nothing, as the second of an MMA pair."""

    @property
    def conditions(self) -> tuple[SSAValue, ...]:
        when = self.when if isinstance(self.when, Sequence) else (self.when,)
        return tuple(value for value in when if value is not None)


@_record
class Access(Action):
    """A `Read`, `Write` or `Update` of `buffer`. With no buffer: of any place in `space`."""

    buffer: SSAValue | Scratch | None
    space: Space = Space.SHARED
    _: KW_ONLY
    proxy: Proxy = Proxy.GENERIC
    until: Queue | Signal | None = None
    """How the access completes, if it outlasts the op."""
    elements: SSAValue | None = None
    """A tensor of the buffer's shape: each thread touches just the elements that it holds."""
    indices: Sequence[Scalar] | None = None
    """Each thread touches just `count` consecutive elements, starting at these indices."""
    count: int = 1
    extents: Sequence[int] | None = None
    """In place of `count`: a box of these sizes, as far as it lies inside the buffer."""
    masked: bool = False
    """It may leave out any of those elements."""
    size: Scalar | None = None
    """The bytes that each thread touches, where `buffer` is a pointer and so has no extent."""
    peers: int = 0
    """It also reaches the CTAs whose ids differ from ours only in these bits; -1 for any CTA."""
    shape: tuple[int, int, int] | None = None
    """For the accumulator of an MMA in `Queue.TCGEN05`: the M, N and K of each instruction."""


class Read(Access):
    pass


class Write(Access):
    pass


class Update(Write):
    """An atomic read and write. Two of these do not conflict."""


@_record
class Barrier(Effect):
    """The threads of `scope` meet, and their accesses to `orders` are ordered across it."""

    scope: Scope = Scope.GROUP
    orders: Space = Space.ANY
    _: KW_ONLY
    hidden: bool = False
    """It is part of how the op is lowered. Otherwise the barrier is the op's purpose."""
    arrives: bool = True
    waits: bool = True
    """A split barrier is one op that only arrives and one that only waits."""
    name: Scalar | None = None
    threads: Scalar | None = None
    """A named barrier opens when this many threads have arrived, not the whole scope."""


@_record
class Fence(Action):
    """Orders the generic accesses that a thread knows of before later ones through `proxy`."""

    proxy: Proxy = Proxy.ASYNC
    scope: Scope = Scope.GROUP
    _: KW_ONLY
    space: Space = Space.SHARED
    buffer: SSAValue | None = None
    """The one tensor map that the fence acquires."""


@_record
class Commit(Action):
    """Closes a group of the work in `queue`. The group may be empty."""

    queue: Queue


@_record
class Wait(Action):
    """Waits for all but the newest `pending` groups of the thread's own `queue`.

    Work that was never committed is not waited for, except in the tensor-memory queues,
    which have no groups.
    """

    queue: Queue
    pending: int = 0
    _: KW_ONLY
    reads_only: bool = False


@_record
class MBarrierAction(Action):
    """Something done to an mbarrier. It needs no `Access` beside it."""

    mbarrier: MBarrier


@_record
class MBarrierInit(MBarrierAction):
    count: Scalar


@_record
class MBarrierInval(MBarrierAction):
    pass


@_record
class MBarrierArrive(MBarrierAction):
    """Each thread in `by` announces `expect` bytes, then arrives `count` times (perhaps 0)."""

    count: Scalar = 1
    _: KW_ONLY
    expect: Scalar = 0
    after: Queue | None = None
    """The arrival comes later, when all of the thread's work in this queue is complete."""
    holds_phase: bool = False
    """With `after`: the op first adds `count` to the arrivals that the phase needs."""
    token: SSAValue | None = None
    """The result that stands for the phase arrived in."""
    peers: int = 0
    """It arrives in each CTA whose id differs from ours only in these bits; -1 if unknown."""


@_record
class MBarrierWait(MBarrierAction):
    """Blocks until the phase with this `parity`, or that of this `token`, has completed."""

    parity: Scalar | None = None
    _: KW_ONLY
    token: SSAValue | None = None
    outcome: SSAValue | None = None
    """The op only tests, and gives its answer in this result."""


@_record
class MBarrierInitFence(Action):
    """Lets a relaxed cluster barrier publish the thread's earlier `MBarrierInit`s."""


@_record
class Allocate(Effect):
    """`result` is a new buffer. Sizes and offsets are bytes in one CTA, or tensor-memory columns.

    Buffers with an `offset` share memory where their ranges meet. The others are apart, except
    that all of those with one `symbol` are the same buffer.
    """

    result: SSAValue
    space: Space = Space.SHARED
    _: KW_ONLY
    size: int | None = None
    offset: int | None = None
    first_lane: int = 0
    symbol: str | None = None


@_record
class Free(Effect):
    buffer: SSAValue


@_record
class View(Effect):
    """`result` names memory of `source`: all of it, unless one of the keywords narrows it.

    The extent of a narrowed view is that of the result's type, which may lack dimensions of size 1.
    """

    result: SSAValue
    source: SSAValue
    _: KW_ONLY
    index: Scalar | None = None
    """One slot along the first dimension, which the result lacks."""
    offsets: Sequence[Scalar] | None = None
    """A box that starts at these indices, with unit strides."""
    order: Sequence[int] | None = None
    """Dimension `i` of the result is dimension `order[i]` of the source."""
    byte_offset: Scalar | None = None
    steps: Sequence[tuple[Scalar, int]] | None = None
    """A pointer, moved by the sum of each index times its stride in bytes."""
    somewhere: bool = False
    """A part that the other keywords cannot describe."""


@_record
class Forward(Effect):
    """`result` is the very value of `source`, which the op does not look at."""

    result: SSAValue
    source: SSAValue


@_record
class InFlight(Effect):
    """The registers of `result` may be used only after a `Wait` on `queue` covers this op.

    The op's own `accumulator` operand may still be in flight.
    """

    result: SSAValue
    queue: Queue
    accumulator: SSAValue | None = None


@_record
class Varies(Effect):
    """The scalar `result` may differ between threads even if the operands do not."""

    result: SSAValue
    holds: Id = Id.OTHER


@_record
class Partition(_Record):
    """A region, the values of its arguments, and its own warps (`None`: those of the op)."""

    region: Region
    warps: int | None = None
    arguments: Sequence[SSAValue] = ()


@_record
class Concurrent(Effect):
    """The partitions run side by side, between two barriers for all of their warps.

    The op's results are those that the partition on the op's own warps yields.
    """

    partitions: Sequence[Partition]


@_record
class Call(Effect):
    """Runs the function `callee`, whose shared-memory offsets count from `frame`."""

    callee: str
    arguments: Sequence[SSAValue]
    frame: int | None = None


@_record
class SideEffect(Effect):
    """The op must stay, as a print must, but touches no memory that a kernel shares."""


@_record
class Unknown(Effect):
    """The op may touch anything, as if it declared nothing."""


_E = TypeVar("_E", bound=Effect)


@dataclass(frozen=True, slots=True)
class Effects:
    """What one op does. It cannot be iterated, so that unknown cannot pass for nothing.

    Each question says which way it errs: `may` is true of an unknown op, `only` false.
    """

    worst_case: tuple[Effect, ...]
    """In order. For an op that may do anything, just `Unknown`."""

    @property
    def is_unknown(self) -> bool:
        return self is UNKNOWN

    @property
    def is_opaque(self) -> bool:
        """Whether it is unknown or a call, and so may do what it does not list."""
        return any(isinstance(effect, Unknown | Call) for effect in self.worst_case)

    @property
    def is_empty(self) -> bool:
        return not self.worst_case

    def may(self, kind: type[Effect] | tuple[type[Effect], ...]) -> bool:
        return self.is_opaque or any(isinstance(effect, kind) for effect in self.worst_case)

    def only(self, kind: type[Effect] | tuple[type[Effect], ...]) -> bool:
        return all(isinstance(effect, kind) for effect in self.worst_case)

    def sure(self, kind: type[_E] | tuple[type[_E], ...] = Effect) -> list[_E]:
        """Those that it is sure to have. That there is none proves nothing."""
        return [] if self is UNKNOWN else [e for e in self.worst_case if isinstance(e, kind)]

    def __bool__(self) -> NoReturn:
        raise TypeError("effects have no truth value: ask is_empty or is_unknown")


NOTHING, UNKNOWN = Effects(()), Effects((Unknown(),))
INERT = (View, Forward, Varies)
"""Facts about results, which touch nothing."""


class _Declaring(Protocol):
    def effects(self) -> Iterable[Effect]: ...


class Declared(MemoryEffect):
    """The op has an `effects` method. xDSL's CSE and DCE see what follows from it."""

    @classmethod
    def get_effects(cls, op: Operation) -> set[EffectInstance] | None:
        effects, nested = of(op), RecursiveMemoryEffect.get_effects(op)
        if effects.is_opaque or nested is None:
            return None
        declared = effects.sure()
        # Until memory is allocated, scratch and the barriers inside it are the lowering's own
        # business. Afterwards other accesses may rely on those barriers.
        if any(is_unallocated_scratch(effect) for effect in declared):
            declared = [e for e in declared if not _is_lowering_detail(e)]
        return {*nested, *(i for effect in declared for i in _as_xdsl_effects(effect))}


@cache
def _by_traits(op_class: type[Operation]) -> Effects | None:
    if op_class.has_trait(Declared, value_if_unregistered=False):
        return None
    silent = (NoMemoryEffect, RecursiveMemoryEffect, IsTerminator)
    is_silent = any(op_class.has_trait(trait, value_if_unregistered=False) for trait in silent)
    return NOTHING if is_silent else UNKNOWN


def of(op: Operation) -> Effects:
    """What `op` itself does, its regions aside."""
    if (fixed := _by_traits(type(op))) is not None:
        return fixed
    declared = tuple(cast(_Declaring, op).effects())
    return UNKNOWN if any(isinstance(e, Unknown) for e in declared) else Effects(declared)


def within(op: Operation) -> Effects:
    """What `op` and the ops in its regions do, in the order of the text."""
    found = [of(inner) for inner in op.walk()]
    if any(effects.is_unknown for effects in found):
        return UNKNOWN
    return Effects(tuple(effect for effects in found for effect in effects.worst_case))


def is_unallocated_scratch(effect: Effect) -> bool:
    return (
        isinstance(effect, Access)
        and isinstance(effect.buffer, Scratch)
        and effect.buffer.offset is None
    )


def _is_lowering_detail(effect: Effect) -> bool:
    return is_unallocated_scratch(effect) or (isinstance(effect, Barrier) and effect.hidden)


def _as_xdsl_effects(effect: Effect) -> tuple[EffectInstance, ...]:
    match effect:
        case View() | Forward() | Varies() | InFlight():
            return ()
        case Allocate(symbol=None):
            return (EffectInstance(MemoryEffectKind.ALLOC, effect.result),)
        case Allocate():
            return ()
        case Free():
            return (EffectInstance(MemoryEffectKind.FREE, effect.buffer),)
        case Read(until=None):
            return (EffectInstance(MemoryEffectKind.READ),)
        case _:
            # As a write, synchronisation is never erased or merged, and no load moves across it.
            return (EffectInstance(MemoryEffectKind.READ), EffectInstance(MemoryEffectKind.WRITE))
