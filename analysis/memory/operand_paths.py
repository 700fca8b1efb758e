"""Follows a tile from the registers that it is loaded into to the MMAs that read it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects import tt, ttg, ttng
from ...dialects.encodings import SharedLinearEncodingAttr
from ...ir.refusal import Refusal
from .partitions import allocation_of

Mma = ttng.WarpGroupDotOp | ttng.TCGen5MMAOp | ttng.TCGen5MMAScaledOp
Refill = ttng.AsyncTMACopyGlobalToLocalOp
Steps = tuple[OpResult, ...]

_TENSOR_STEPS = (tt.ReshapeOp, tt.TransOp, tt.SplitOp, ttg.ConvertLayoutOp)
_BUFFER_STEPS = (ttg.MemDescReshapeOp, ttg.MemDescTransOp, ttg.MemDescSubsliceOp)
_ALLOCATIONS = (ttg.LocalAllocOp, ttng.TMEMAllocOp)
_LONGEST_CHAIN = 32


class Reader(NamedTuple):
    """Operand A (0) or B (1) of an MMA, and the steps by which it is made."""

    mma: Mma
    operand: int
    steps: Steps


class Store(NamedTuple):
    """An op that puts the last of `steps` into a staging buffer."""

    op: Operation
    steps: Steps
    buffer: Operation


@dataclass
class OperandPath:
    """Where a tensor goes. `obstacles` lists the users that want more than an MMA operand."""

    steps: list[Operation] = field(default_factory=list[Operation])
    readers: list[Reader] = field(default_factory=list[Reader])
    stores: list[Store] = field(default_factory=list[Store])
    waits: list[Operation] = field(default_factory=list[Operation])
    obstacles: list[Refusal] = field(default_factory=list[Refusal])

    @property
    def rearranges(self) -> bool:
        return any(isinstance(op, tt.ReshapeOp | tt.TransOp) for op in self.steps)


@dataclass
class Staging:
    """A buffer in shared or tensor memory, and all that is done with it."""

    allocation: Operation
    names: list[SSAValue] = field(default_factory=list[SSAValue])
    views: list[Operation] = field(default_factory=list[Operation])
    stores: dict[Operation, None] = field(default_factory=dict[Operation, None])
    readers: list[Reader] = field(default_factory=list[Reader])
    holders: list[Operation] = field(default_factory=list[Operation])
    """Waits that keep it alive, and its deallocations."""
    captors: list[Operation] = field(default_factory=list[Operation])
    obstacles: list[Refusal] = field(default_factory=list[Refusal])


def _uses(
    pending: list[tuple[SSAValue, Steps]],
) -> Iterator[tuple[SSAValue, Steps, Operation, int]]:
    """The uses of the values in `pending`, to which the caller adds."""
    while pending:
        value, steps = pending.pop()
        for use in value.uses:
            yield value, steps, use.operation, use.index


def path_of(tile: SSAValue) -> OperandPath:
    path = OperandPath()
    pending: list[tuple[SSAValue, Steps]] = [(tile, ())]
    for value, steps, op, index in _uses(pending):
        if isinstance(op, _TENSOR_STEPS) and len(steps) < _LONGEST_CHAIN:
            path.steps.append(op)
            pending += ((result, (*steps, result)) for result in op.results)
            if isinstance(op, tt.ReshapeOp) and op.allow_reorder is not None:
                path.obstacles.append(Refusal("a reshape may reorder the elements", op))
        elif isinstance(op, ttng.WarpGroupDotOp) and index == 0:
            path.readers.append(Reader(op, 0, steps))
        elif isinstance(op, ttng.WarpGroupDotWaitOp) and op.results[index].first_use is None:
            path.waits.append(op)
        elif (buffer := _stored_into(op, value)) is not None:
            path.stores.append(Store(op, steps, buffer))
        else:
            path.obstacles.append(Refusal(f"'{op.name}' also needs the tile in registers", op))
    return path


def _stored_into(op: Operation, value: SSAValue) -> Operation | None:
    """The allocation that `op` fills with `value`."""
    if isinstance(op, _ALLOCATIONS):
        return op
    if not isinstance(op, ttg.LocalStoreOp | ttng.TMEMStoreOp) or op.src is not value:
        return None
    allocation = allocation_of(op.dst)
    return allocation if isinstance(allocation, _ALLOCATIONS) else None


def staging_of(allocation: Operation) -> Staging:
    staging = Staging(allocation)

    def obstruct(reason: str, op: Operation) -> None:
        staging.obstacles.append(Refusal(reason, op))

    def follow(value: SSAValue, steps: Steps) -> None:
        staging.names.append(value)
        pending.append((value, steps))

    pending: list[tuple[SSAValue, Steps]] = []
    buffer, *token = allocation.results
    follow(buffer, ())
    if allocation.operands:
        staging.stores[allocation] = None
        if ttg.memdesc_of(buffer).is_mutable:
            obstruct("the operand's allocation is mutable", allocation)
    if token:
        obstruct("the operand's allocation is tracked by a token", allocation)
    for value, steps, op, index in _uses(pending):
        if isinstance(op, _BUFFER_STEPS) and len(steps) < _LONGEST_CHAIN:
            staging.views.append(op)
            follow(op.result, (*steps, op.result))
        elif isinstance(op, ttg.MemDescIndexOp):
            staging.views.append(op)
            follow(op.result, steps)
            if steps or allocation.operands or ttg.memdesc_of(value).get_shape()[0] != 1:
                obstruct("the operand is one of several in its allocation", op)
        elif isinstance(op, Mma) and index < 2:
            staging.readers.append(Reader(op, index, steps))
        elif isinstance(op, ttg.LocalStoreOp | ttng.TMEMStoreOp) and not steps and not op.results:
            staging.stores[op] = None
        elif isinstance(op, ttng.WarpGroupDotWaitOp):
            staging.holders.append(op)
            follow(op.results[index], steps)
        elif isinstance(op, ttg.LocalDeallocOp) or (isinstance(op, ttng.WaitBarrierOp) and index):
            staging.holders.append(op)
        elif isinstance(op, ttg.WarpSpecializePartitionsOp):
            if op not in staging.captors:
                staging.captors.append(op)
            for region in op.regions:
                follow(region.blocks[0].args[index], steps)
        else:
            obstruct(f"'{op.name}' also uses the operand's allocation", op)
    return staging


def filled_type(op: Operation) -> ttg.MemDescType | None:
    """That of the shared memory into which `op` stores a tensor."""
    if isinstance(op, ttg.LocalAllocOp | ttg.LocalStoreOp):
        return ttg.memdesc_of(op.result if isinstance(op, ttg.LocalAllocOp) else op.dst)
    return None


def is_linear(op: Operation) -> bool:
    """Whether `op` fills a buffer that names its layout, as an unswizzled operand does."""
    type = filled_type(op)
    return type is not None and isinstance(type.encoding, SharedLinearEncodingAttr)


def is_detour(path: OperandPath) -> bool:
    """Whether the tile goes to a `shared_linear` buffer, or is rearranged on its way to an MMA."""
    return any(is_linear(store.op) for store in path.stores) or (
        path.rearranges
        and bool(path.readers or any(staging_of(store.buffer).readers for store in path.stores))
    )
