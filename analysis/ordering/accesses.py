"""Reads an op's declared effects as accesses: who does what to which place."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import repeat

from xdsl.ir import Block, Operation, SSAValue

from ...dialects import arith
from ...ir import effects as fx
from ...ir.interfaces import Arithmetic, Branch, WhileLoop
from ...ir.structure import block_of, block_size, is_kernel
from ...ir.types import bit_width
from ..memory.frame import Frame
from ..memory.places import ANYWHERE, Place
from ..scalars.counters import CASTS, comparison, operation_of
from .graph import Access, Graph, Group, Leader, Mode, Node, Traits

_SPACES = (fx.Space.SHARED, fx.Space.TENSOR, fx.Space.GLOBAL)


@dataclass(frozen=True)
class Scope:
    """Who runs a piece of code, and inside what."""

    frame: Frame
    group: Group
    hub: Node
    """Where signals go that any wait of the running groups may receive."""
    outer_gaps: tuple[Node, ...] = ()
    split_at: Block | None = None
    """The outermost block around it that only some threads may run."""
    is_concurrent: bool = False
    thread: int | None = None
    """The one thread that gets here."""

    @property
    def is_divergent(self) -> bool:
        return self.split_at is not None

    def inside(self, block: Block) -> "Scope":
        is_first = self.split_at is None and self.frame.uniformity.splits(block)
        return replace(self, split_at=block) if is_first else self

    def is_partial(self, action: fx.Action) -> bool:
        """Whether some threads of the group may carry out `action` and others not."""
        varies = self.frame.uniformity.varies
        return (
            self.is_divergent
            or action.by is not fx.Threads.EACH
            or any(map(varies, action.conditions))
        )


def only_thread(frame: Frame, condition: SSAValue, holds: bool = True) -> int | None:
    """The one thread in which `condition` can have the value `holds`."""
    pending = [condition]
    for value in pending:
        if holds and operation_of(value) is Arithmetic.AND and len(pending) < 16:
            pending += value.owner.operands if isinstance(value.owner, Operation) else ()
        elif (found := comparison(value)) and found[0] == ("eq" if holds else "ne"):
            _, left, right = found
            for thread, number in ((left, right), (right, left)):
                if _is_thread_number(frame, thread):
                    return frame.counters.of(number).exactly
    return None


def _all_poll(scope: Scope, outcome: SSAValue) -> bool:
    """Whether all threads enter a loop that they leave only once `outcome` is true."""
    block = block_of(outcome)
    if block is None or (end := block.last_op) is None or scope.split_at is not block:
        return False
    if not scope.frame.uniformity.splits_only_itself(block):
        return False
    if isinstance(loop := end.parent_op(), WhileLoop) and end is loop.condition:
        negation = end.operands[0].owner
        if operation_of(end.operands[0]) is not Arithmetic.XOR or not isinstance(
            negation, Operation
        ):
            return False
        return negation.operands[0] is outcome and bool(arith.constant_int(negation.operands[1]))
    is_branch = isinstance(end, Branch) and end.case_numbers is None and len(end.successors) == 2
    is_branch = is_branch and end.operands[0] is outcome
    return is_branch and end.successors[1] is block


def _is_thread_number(frame: Frame, value: fx.Scalar) -> bool:
    """Whether no two threads have the same `value`: it is their x in a block of one dimension."""
    if isinstance(value, int):
        return False
    if operation_of(value) in CASTS and isinstance(value.owner, Operation):
        value = value.owner.operands[0] if bit_width(value.type) >= 32 else value
    if frame.uniformity.ids.get(value) is not fx.Id.THREAD_X or frame.caller is not None:
        return False
    if (size := block_size(frame.function)) is not None:
        return all(extent == 1 for extent in size[1:])
    return is_kernel(frame.function) and not frame.uniformity.reads_y_or_z


class AccessMaker:
    """Makes the accesses of one op."""

    def __init__(
        self,
        graph: Graph,
        scope: Scope,
        effects: Sequence[fx.Effect] = (),
        op: Operation | None = None,
    ):
        self._op = op
        self._graph = graph
        self._scope = scope
        self._kernel = scope.group.kernel
        self.is_only_seen_outside = len(effects) == 1
        ends = (effect.until for effect in effects if isinstance(effect, fx.Access))
        self._until = next(filter(None, ends), None)

    def anywhere(self, mode: Mode, space: fx.Space, is_suspected: bool = True) -> Access:
        scope = self._scope
        traits = Traits(
            mode, space, scope.group, is_concurrent=scope.is_concurrent, is_suspected=is_suspected
        )
        return self._graph.access(traits, ANYWHERE)

    def everywhere(self, mode: Mode, is_suspected: bool = True) -> list[Access]:
        return [self.anywhere(mode, space, is_suspected) for space in _SPACES]

    def of_effect(self, effect: fx.Access) -> Iterator[Access]:
        mode = Mode.READ if isinstance(effect, fx.Read) else Mode.WRITE
        mode = Mode.UPDATE if isinstance(effect, fx.Update) else mode
        places = self._scope.frame.buffers.accessed(effect)
        self._kernel.spans_ctas |= bool(effect.peers or effect.idle_ctas)
        self._kernel.accesses_peers |= bool(effect.peers)
        for space in _SPACES:
            if space not in effect.space:
                continue
            # The global side of a copy lasts as long as its other side.
            until = effect.until or (self._until if space is fx.Space.GLOBAL else None)
            is_async = effect.proxy is not fx.Proxy.GENERIC
            traits = self._traits(mode, space, effect, "async" if is_async else "access")._replace(
                is_async=is_async,
                outlasts=until is not None,
                queue=until if isinstance(until, fx.Queue) else None,
                reaches_peers=bool(effect.peers),
                is_suspected=space is fx.Space.GLOBAL,
            )
            if space is fx.Space.SHARED:
                self._kernel.has_shared_memory = True
                self._kernel.has_async_proxy |= is_async
                if traits.owner is None:
                    traits = traits._replace(owner=self._owner_of_bytes(effect))
            for place in places:
                yield self._graph.access(traits, _global(place) if traits.is_suspected else place)
        if isinstance(effect.until, fx.Signal):
            yield from self._mbarrier(Mode.COMPLETE, effect.until.mbarrier, effect, effect.peers)

    def of_mbarrier_action(self, action: fx.MBarrierAction) -> Iterator[Access]:
        if isinstance(action, fx.MBarrierWait):
            if action.outcome is None:
                is_lone = self._scope.is_partial(action)
            else:
                is_lone = not _all_poll(self._scope, action.outcome)
            return self._mbarrier(Mode.LONE_WAIT if is_lone else Mode.WAIT, action.mbarrier, action)
        if isinstance(action, fx.MBarrierArrive):
            number = self._scope.frame.counters.of
            if action.holds_phase or number(action.count).exactly == 0:
                mode = Mode.HOLD
            elif action.after or (number(action.expect).low > 0 and number(action.count).low > 0):
                mode = Mode.ANNOUNCE
            else:
                mode = Mode.ARRIVE
            return self._mbarrier(mode, action.mbarrier, action, action.peers)
        return self._mbarrier(Mode.SET_UP, action.mbarrier, action)

    def _mbarrier(
        self, mode: Mode, mbarrier: fx.MBarrier, action: fx.Action, peers: int = 0
    ) -> Iterator[Access]:
        reaches_peers = bool(peers or mbarrier.shared_by)
        self._kernel.spans_ctas |= reaches_peers
        self._kernel.has_shared_memory = True
        is_async = mode is Mode.COMPLETE or (
            isinstance(action, fx.MBarrierArrive) and bool(action.after)
        )
        role = "async" if is_async else "set-up" if mode is Mode.SET_UP else "access"
        traits = self._traits(mode, fx.Space.SHARED, action, role)
        for place in self._scope.frame.buffers.mbarrier(mbarrier):
            yield self._graph.access(traits._replace(reaches_peers=reaches_peers), place)

    def _traits(self, mode: Mode, space: fx.Space, action: fx.Action, role: str) -> Traits:
        scope = self._scope
        owner: Hashable = scope.thread
        for condition in action.conditions:
            if owner is None and scope.frame.uniformity.varies(condition):
                owner = only_thread(scope.frame, condition)
        if action.by is fx.Threads.LEADER:
            # Some leaders are thread 0 and some are elected, and the ISA does not promise that
            # lane 0 wins an election. Only ops of one role are known to choose alike.
            owner = Leader(scope.group, role)
        is_partial = scope.is_partial(action)
        return Traits(
            mode, space, scope.group, owner, is_partial, is_concurrent=scope.is_concurrent
        )

    def _owner_of_bytes(self, effect: fx.Access) -> Hashable:
        ownership = self._kernel.ownership
        if ownership is None or self._op is None or self._scope.frame.caller is not None:
            return self._own_element(effect)
        return ownership.owner(self._op, effect) or self._own_element(effect)

    def _own_element(self, effect: fx.Access) -> Hashable:
        """An owner for `buffer[thread id]`, where each thread keeps to an element of its own."""
        frame, buffer = self._scope.frame, effect.buffer
        if not isinstance(buffer, SSAValue) or not effect.indices or effect.count != 1:
            return None
        spans = zip(effect.indices, effect.extents or repeat(1), strict=False)
        axes = [axis for axis, (i, n) in enumerate(spans) if n == 1 and _is_thread_number(frame, i)]
        places = frame.buffers.of(buffer)
        if not axes or len(places) != 1 or places[0].steps or places[0].buffer is None:
            return None
        return (buffer, axes[0]) if places[0].buffer.origin is buffer else None


def _global(place: Place) -> Place:
    """Only whole allocations of the kernel's own are told apart in global memory."""
    return Place(place.buffer) if place.buffer is not None and place.buffer.is_local else ANYWHERE
