"""The memory that an op and everything in its regions may touch, coarsely.

Two footprints conflict if one writes a place that the other reads or writes. A place is one
allocation, or any memory of one kind.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ..dialects import effects as fx
from ..dialects.memref.spaces import space_of
from .control import is_choice
from .program import is_function

_SPACES = (fx.Space.SHARED, fx.Space.TENSOR, fx.Space.GLOBAL, fx.Space.PRIVATE)
_HARMLESS = (fx.Allocate, fx.View, fx.Forward, fx.Varies)


class Touch(NamedTuple):
    writes: bool
    space: fx.Space
    allocation: Hashable = None
    """`None` if it may be any in the space."""


class Footprint(NamedTuple):
    touches: list[Touch]
    uses_shared_memory: bool
    synchronizes: bool
    """It has a barrier, or may have: even pure ops on tensors in shared memory rely on those."""

    @property
    def writes(self) -> bool:
        return self.synchronizes or any(touch.writes for touch in self.touches)

    def may_read(self, spaces: fx.Space) -> bool:
        return any(touch.space & spaces for touch in self.touches if not touch.writes)


class Footprints:
    """Finds footprints. It remembers the buffer behind each view."""

    def __init__(self) -> None:
        self._roots: dict[SSAValue, SSAValue] = {}

    def of(self, op: Operation) -> Footprint:
        touches: list[Touch] = []
        named, synchronizes = fx.Space.NONE, False
        for inner in op.walk():
            declared = fx.effects_of(inner)
            for effect in (fx.Unknown(),) if declared is None else declared:
                if isinstance(effect, fx.Access) and effect.until is None:
                    space, allocation = self._place_of(effect)
                    named |= space
                    # A memref with no memory space may be a generic pointer to any memory.
                    space = fx.Space.ANY if space not in _SPACES else space
                    touches += _touches(isinstance(effect, fx.Write), space, allocation)
                elif not isinstance(effect, _HARMLESS):
                    touches += _touches(True, fx.Space.ANY, None)
                    synchronizes |= not isinstance(effect, fx.SideEffect | fx.Free)
        return Footprint(touches, bool(named & fx.Space.SHARED), synchronizes)

    def written_before(self, root: Operation) -> Iterator[tuple[Block, fx.Space]]:
        """Each block in `root`, and the memory that its function may write before entering it.

        A block may be rearranged before the next is asked for.
        """
        pending = list(self._entered(root, fx.Space.NONE))
        while pending:
            block, written = pending.pop()
            yield block, written
            ops = list(block.ops)
            while ops and not ops[-1].regions:
                ops.pop()
            nested: list[tuple[Block, fx.Space]] = []
            for op in ops:
                nested += self._entered(op, written)
                written |= self._written_by(op)
            pending += reversed(nested)

    def _written_by(self, op: Operation) -> fx.Space:
        touches = () if is_function(op) else self.of(op).touches
        written = fx.Space.NONE
        for touch in touches:
            written |= touch.space if touch.writes else fx.Space.NONE
        return written

    def _entered(self, op: Operation, written: fx.Space) -> Iterator[tuple[Block, fx.Space]]:
        for region in op.regions:
            inside = fx.Space.NONE if is_function(op) else written
            runs_once = is_function(op) or is_choice(op) or isinstance(op, ModuleOp)
            if not runs_once or region.first_block is not region.last_block:
                for inner in (o for each in op.regions for b in each.blocks for o in b.ops):
                    inside |= self._written_by(inner)
            yield from ((block, inside) for block in region.blocks)

    def _place_of(self, access: fx.Access) -> tuple[fx.Space, SSAValue | None]:
        if not isinstance(access.buffer, SSAValue):
            return access.space, None
        root = self._root_of(access.buffer)
        origin = _origin(root)
        is_own = isinstance(origin, fx.Allocate) and (origin.symbol, origin.offset) == (None, None)
        return access.space | space_of(root.type), root if is_own else None

    def _root_of(self, buffer: SSAValue) -> SSAValue:
        views: dict[SSAValue, None] = {}
        while buffer not in self._roots:
            views[buffer] = None
            origin = _origin(buffer)
            if isinstance(origin, fx.View) and origin.source not in views:
                buffer = origin.source
            else:
                self._roots[buffer] = buffer
        self._roots.update(dict.fromkeys(views, self._roots[buffer]))
        return self._roots[buffer]


def _origin(buffer: SSAValue) -> fx.Effect | None:
    declared = fx.effects_of(buffer.op) if isinstance(buffer, OpResult) else None
    origins = (e for e in declared or () if isinstance(e, fx.View | fx.Allocate))
    return next((effect for effect in origins if effect.result is buffer), None)


def _touches(writes: bool, spaces: fx.Space, allocation: Hashable) -> Iterator[Touch]:
    return (Touch(writes, space, allocation) for space in _SPACES if space & spaces)


class Timeline:
    """Touches, each at some time, and the latest of them that conflicts with a new one."""

    _ALL = "any allocation"

    def __init__(self) -> None:
        self._latest: dict[tuple[bool, fx.Space, Hashable], int] = {}

    def record(self, touches: list[Touch], time: int) -> None:
        for writes, space, allocation in touches:
            for key in ((writes, space, allocation), (writes, space, self._ALL)):
                self._latest[key] = max(time, self._latest.get(key, time))

    def latest_conflict(self, touches: list[Touch]) -> int | None:
        times = (
            self._latest.get((other_writes, space, other))
            for writes, space, allocation in touches
            for other_writes in ((True, False) if writes else (True,))
            for other in ((self._ALL,) if allocation is None else (allocation, None))
        )
        return max((time for time in times if time is not None), default=None)
