"""Merges the independent barriers of a block.

Each barrier gets a *level*: the length of the longest chain of barriers of its kind that must come
before it. Those of one level are independent, and become one op where the first of them stood.
That leaves the fewest barriers, and moves nothing but the barriers and what they need, upwards.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnregisteredOp
from xdsl.ir import Block, Operation, OpResult, Region
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ..analysis.memory.footprints import Access, Footprint, Footprints, Timeline
from ..analysis.memory.tensor_uses import TensorBuffers
from ..dialects.bufferization import AllocTensorOp
from ..dialects.iree_gpu import BarrierRegionOp, ValueBarrierOp, YieldOp
from ..ir import effects as fx
from ..rewriting import Builder
from ..rewriting.editing import move, replace_values, take_body
from ..rewriting.queries import used_values
from ..syntax.diagnostics import remark

_KINDS = ("regions", "tensors", "vectors")


def _kind(op: Operation) -> str | None:
    if isinstance(op, ValueBarrierOp):
        return "tensors" if op.on_tensors else "vectors"
    return "regions" if isinstance(op, BarrierRegionOp) else None


@dataclass(frozen=True)
class CombineBarrierRegionsPass(ModulePass):
    """Merge the independent barrier regions of each block, and likewise its value barriers."""

    name = "combine-barrier-regions"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        if not any(map(_kind, op.walk())):
            return
        footprints = Footprints()
        # Merging regions puts their bodies in one block, which comes afterwards.
        for block, written in footprints.written_before(op):
            kinds = [_kind(inner) for inner in block.ops]
            for kind in _KINDS:
                if kinds.count(kind) > 1 and _has_order(block):
                    _Schedule(block, kind, footprints, written).apply()


def _has_order(block: Block) -> bool:
    """Whether the block runs from top to bottom, unlike perhaps that of an unknown op."""
    return not isinstance(block.parent_op(), UnregisteredOp | None)


class _Schedule:
    """An op in *slot* `n` runs after the barriers of level `n - 1`, and before those of `n`."""

    def __init__(self, block: Block, kind: str, footprints: Footprints, written: fx.Space) -> None:
        self._levels: list[list[Operation]] = []
        self._needs: dict[Operation, list[Operation]] = {}
        self._slot: dict[Operation, int] = {}
        self._ready: dict[Operation, int] = {}
        """The first slot that could have the op's results."""
        self._memory = Timeline()
        self._written_outside = written
        self._buffers = TensorBuffers()
        self._tensor_reads = Timeline()
        self._wall = 0
        """The slot of the last op that synchronises, which nothing may pass."""
        for op in block.ops:
            definers = (value.op for value in used_values(op) if isinstance(value, OpResult))
            self._needs[op] = [other for other in definers if other.parent is block]
            ready = max((self._ready.get(other, 0) for other in self._needs[op]), default=0)
            if _kind(op) == kind:
                self._add_barrier(op, ready, footprints.of(op))
            else:
                self._add_other(op, ready, footprints.of(op))

    def _tensor_accesses(self, op: Operation) -> tuple[list[Access], list[Access]]:
        """Its reads, and its writes."""
        accesses = [Access(writes, fx.Space.NONE, to) for writes, to in self._buffers.accesses(op)]
        return [t for t in accesses if not t.writes], [t for t in accesses if t.writes]

    def _add_barrier(self, op: Operation, ready: int, footprint: Footprint) -> None:
        # A region that writes into a tensor relies on its first barrier to wait for the readers.
        reads, writes = self._tensor_accesses(op)
        accesses = [*footprint.accesses, *reads, *writes]
        conflicts = (
            self._memory.latest_conflict(accesses),
            self._tensor_reads.latest_conflict(writes),
        )
        after_memory = max(self._wall, *(slot or 0 for slot in conflicts))
        if footprint.synchronizes:
            after_memory = len(self._levels)
        level = max(ready, after_memory)
        if level == len(self._levels):
            if level:
                _explain(op, self._levels[-1][0], is_by_memory=after_memory == level)
            self._levels.append([])
        self._levels[level].append(op)
        self._slot[op], self._ready[op] = level, level + 1
        self._memory.record(accesses, level + 1)
        self._tensor_reads.record(reads, level + 1)
        if footprint.synchronizes:
            self._wall = level + 1

    def _add_other(self, op: Operation, ready: int, footprint: Footprint) -> None:
        here = len(self._levels)
        reads, writes = self._tensor_accesses(op)
        shared_writes = [access for access in writes if _is_shared(access.allocation)]
        is_pinned = (
            footprint.writes
            or footprint.uses_shared_memory
            or footprint.may_read(self._written_outside)
            or self._memory.latest_conflict(footprint.accesses) is not None
            or self._tensor_reads.latest_conflict(shared_writes) is not None
        )
        self._slot[op] = here
        self._ready[op] = here if is_pinned else max(ready, self._wall)
        self._memory.record(footprint.accesses, here)
        self._tensor_reads.record(reads, here)
        if footprint.synchronizes:
            self._wall = here

    def apply(self) -> None:
        if all(len(level) == 1 for level in self._levels):
            return
        wanted = dict(self._slot)
        for op in reversed(self._needs):
            for other in self._needs[op]:
                wanted[other] = min(wanted[other], wanted[op])
        for op, slot in wanted.items():
            if slot < self._slot[op]:
                move([op], Builder.before(self._levels[slot][0]))
        for level in self._levels:
            if len(level) > 1:
                _merge(level)


def _is_shared(buffer: Hashable) -> bool:
    """Whether a tensor was given a memory space, in which other workers may see it."""
    allocation = buffer.op if isinstance(buffer, OpResult) else None
    return isinstance(allocation, AllocTensorOp) and allocation.memory_space is not None


def _explain(op: Operation, earlier: Operation, is_by_memory: bool) -> None:
    reason = (
        "a memory effect would change places with one that conflicts with it"
        if is_by_memory
        else "it depends on an earlier barrier, or on a memory access that follows one"
    )
    remark(op, f"not combined: {reason}", notes=[(earlier, "the barrier before it")])


def _merge(barriers: Sequence[Operation]) -> None:
    first = barriers[0]
    remark(first, f"combined {len(barriers)} barriers into one")
    inputs = [value for barrier in barriers for value in barrier.operands]
    regions = [barrier for barrier in barriers if isinstance(barrier, BarrierRegionOp)]
    merged = BarrierRegionOp(inputs, _join_bodies(regions)) if regions else ValueBarrierOp(inputs)
    for barrier in reversed(barriers):
        merged.attributes |= barrier.attributes
    Builder.before(first).place(merged)
    replace_values([result for barrier in barriers for result in barrier.results], merged.results)
    for barrier in barriers:
        Rewriter.erase_op(barrier)


def _join_bodies(regions: Sequence[BarrierRegionOp]) -> Region:
    arguments = [argument for region in regions for argument in region.body.block.args]
    block = Block(arg_types=[argument.type for argument in arguments])
    for old, new in zip(arguments, block.args, strict=True):
        new.location = old.location
    unclaimed = iter(block.args)
    for region in regions:
        block.add_ops(take_body(region.body.block, [next(unclaimed) for _ in region.inputs]))
    block.add_op(YieldOp(*(value for region in regions for value in region.terminator.operands)))
    return Region(block)
