"""The memory that an op and everything in its regions may touch, coarsely.

Two footprints conflict if one writes a place that the other reads or writes. A place is one
allocation, or any memory of one kind.
"""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from xdsl.ir import Operation, OpResult, SSAValue

from ..dialects import effects as fx

_SPACES = (fx.Space.SHARED, fx.Space.TENSOR, fx.Space.GLOBAL, fx.Space.PRIVATE)
_HARMLESS = (fx.Allocate, fx.View, fx.Forward, fx.Varies)


class Touch(NamedTuple):
    writes: bool
    space: fx.Space
    allocation: Hashable = None
    """`None` if it may be any in the space."""


class Footprint(NamedTuple):
    touches: list[Touch]
    synchronizes: bool
    """It has a barrier, or may have: even pure ops on tensors in shared memory rely on those."""

    @property
    def writes(self) -> bool:
        return self.synchronizes or any(touch.writes for touch in self.touches)


class Footprints:
    """Finds footprints. It remembers the allocation behind each view."""

    def __init__(self) -> None:
        self._allocations: dict[SSAValue, SSAValue | None] = {}

    def of(self, op: Operation) -> Footprint:
        touches: list[Touch] = []
        synchronizes = False
        for inner in op.walk():
            declared = fx.effects_of(inner)
            for effect in (fx.Unknown(),) if declared is None else declared:
                if isinstance(effect, fx.Access) and effect.until is None:
                    buffer = effect.buffer if isinstance(effect.buffer, SSAValue) else None
                    allocation = buffer and self._allocation_of(buffer)
                    touches += _touches(isinstance(effect, fx.Write), effect.space, allocation)
                elif not isinstance(effect, _HARMLESS):
                    touches += _touches(True, fx.Space.ANY, None)
                    synchronizes |= not isinstance(effect, fx.SideEffect | fx.Free)
        return Footprint(touches, synchronizes)

    def _allocation_of(self, buffer: SSAValue) -> SSAValue | None:
        views: dict[SSAValue, None] = {}
        while buffer not in self._allocations:
            views[buffer] = None
            match _origin(buffer):
                case fx.View(source=source) if source not in views:
                    buffer = source
                case fx.Allocate(symbol=None, offset=None):
                    self._allocations[buffer] = buffer
                case _:
                    self._allocations[buffer] = None
        self._allocations.update(dict.fromkeys(views, self._allocations[buffer]))
        return self._allocations[buffer]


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
