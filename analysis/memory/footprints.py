"""The memory that an op and everything in its regions may touch, coarsely.

Two footprints conflict if one writes a place that the other reads or writes. A place is one
allocation, or any memory of one kind.
"""

from collections.abc import Container, Hashable, Iterable, Iterator
from functools import cache
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation, SSAValue

from ...dialects.memref.spaces import space_of
from ...ir import effects as fx
from ...ir.dataflow import origin, root_of
from ...ir.interfaces import Choice, Function
from ...ir.structure import body_ops, children

_SPACES = (fx.Space.SHARED, fx.Space.TENSOR, fx.Space.GLOBAL, fx.Space.PRIVATE)
_HARMLESS = (fx.Allocate, fx.View, fx.Forward, fx.Varies)


class Access(NamedTuple):
    writes: bool
    space: fx.Space
    allocation: Hashable = None
    """`None` if it may be any in the space."""


class Footprint(NamedTuple):
    accesses: list[Access]
    uses_shared_memory: bool
    synchronizes: bool
    """It has a barrier, or may have: even pure ops on tensors in shared memory rely on those."""

    @property
    def writes(self) -> bool:
        return self.synchronizes or any(access.writes for access in self.accesses)

    def may_read(self, spaces: fx.Space) -> bool:
        return any(access.space & spaces for access in self.accesses if not access.writes)


class Footprints:
    """Finds footprints. It remembers the buffer behind each view."""

    def __init__(self) -> None:
        self._root_of = cache(root_of)

    def of(self, op: Operation) -> Footprint:
        return self._of(effect for inner in op.walk() for effect in fx.of(inner).worst_case)

    def writes_around(self, function: Operation, called: Container[str | None]) -> list[Access]:
        """What may be written at any time before or after an op of `function`."""
        if isinstance(function, Function) and function.symbol in called:
            return list(_accesses(True, fx.Space.ANY, None))
        effects = (effect for op in body_ops(function) for effect in fx.of(op).worst_case)
        footprint = self._of(e for e in effects if not isinstance(e, fx.Barrier | fx.SideEffect))
        return [access for access in footprint.accesses if access.writes]

    def _of(self, effects: Iterable[fx.Effect]) -> Footprint:
        accesses: list[Access] = []
        named, synchronizes = fx.Space.NONE, False
        for effect in effects:
            if isinstance(effect, fx.Access) and effect.until is None:
                space, allocation = self._place_of(effect)
                named |= space
                # A memref with no memory space may be a generic pointer to any memory.
                space = fx.Space.ANY if space not in _SPACES else space
                accesses += _accesses(isinstance(effect, fx.Write), space, allocation)
            elif not isinstance(effect, _HARMLESS):
                accesses += _accesses(True, fx.Space.ANY, None)
                synchronizes |= not isinstance(effect, fx.SideEffect | fx.Free)
        return Footprint(accesses, bool(named & fx.Space.SHARED), synchronizes)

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
        accesses = () if isinstance(op, Function) else self.of(op).accesses
        written = fx.Space.NONE
        for access in accesses:
            written |= access.space if access.writes else fx.Space.NONE
        return written

    def _entered(self, op: Operation, written: fx.Space) -> Iterator[tuple[Block, fx.Space]]:
        for region in op.regions:
            inside = fx.Space.NONE if isinstance(op, Function) else written
            runs_once = isinstance(op, Function | Choice | ModuleOp)
            if not runs_once or region.first_block is not region.last_block:
                for inner in children(op):
                    inside |= self._written_by(inner)
            yield from ((block, inside) for block in region.blocks)

    def _place_of(self, access: fx.Access) -> tuple[fx.Space, SSAValue | None]:
        if not isinstance(access.buffer, SSAValue):
            return access.space, None
        root = self._root_of(access.buffer)
        made = origin(root)
        is_own = isinstance(made, fx.Allocate) and (made.symbol, made.offset) == (None, None)
        return access.space | space_of(root.type), root if is_own else None


def _accesses(writes: bool, spaces: fx.Space, allocation: Hashable) -> Iterator[Access]:
    return (Access(writes, space, allocation) for space in _SPACES if space & spaces)


class Timeline:
    """Accesses, each at some time, and the latest of them that conflicts with a new one."""

    _ALL = "any allocation"

    def __init__(self) -> None:
        self._latest: dict[tuple[bool, fx.Space, Hashable], int] = {}

    def record(self, accesses: list[Access], time: int) -> None:
        for writes, space, allocation in accesses:
            for key in ((writes, space, allocation), (writes, space, self._ALL)):
                self._latest[key] = max(time, self._latest.get(key, time))

    def latest_conflict(self, accesses: list[Access]) -> int | None:
        times = (
            self._latest.get((other_writes, space, other))
            for writes, space, allocation in accesses
            for other_writes in ((True, False) if writes else (True,))
            for other in ((self._ALL,) if allocation is None else (allocation, None))
        )
        return max((time for time in times if time is not None), default=None)
