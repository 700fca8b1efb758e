"""Buffers in shared and tensor memory: their views, and copies to and from them."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects import tt, ttg, ttng
from ...dialects.tt.types import pointee_of
from ...dialects.ttg import memdesc_of
from ...ir import effects as fx
from ...ir.target import module_attribute
from ...ir.types import shape_of
from .. import accesses, sync
from ..elements import Array
from ..faults import Kind, NoMeaning
from ..onchip import COLUMN, Buffer, Storage, slot_bytes, view_of
from ..semantics import Run, executes
from ..state import Agent, Task
from ..threads import holders_of
from ..values import Tile, data_of, each, parts, tainted
from .arith import maximum, maxnum, minimum, minnum, scalar
from .pointers import COMBINATIONS, site_of
from .shapes import gathered, within

_TENSOR_MEMORY_COLUMNS = 512


def _locate(
    agent: Agent, op: Operation, value: SSAValue, buffer: Buffer, cta: int | None
) -> tuple[Storage, Array]:
    view, storage = view_of(memdesc_of(value)), agent.batch.storages.get(buffer.storage)
    reach = view.addresses(buffer.start).reach
    if storage is None or not buffer.is_inside or not 0 <= buffer.base <= storage.size - reach:
        message = f"out of bounds: '{op.name}' uses a view that lies outside its buffer"
        raise agent.fault(Kind.OUT_OF_BOUNDS, op, message)
    return storage, storage.indices(buffer, view, agent.cta if cta is None else cta)


def read(
    agent: Agent, op: Operation, value: SSAValue, buffer: Buffer, cta: int | None = None
) -> Tile:
    """All elements of `value`: from the copy that `cta` has, or else from a CTA that has one."""
    storage, indices = _locate(agent, op, value, buffer, cta)
    agent.use_buffer(buffer[:2], writes=False)
    return storage.read(indices, view_of(memdesc_of(value)).dtype)


def write(
    agent: Agent,
    op: Operation,
    value: SSAValue,
    buffer: Buffer,
    tile: Tile,
    where: Array | None = None,
    cta: int | None = None,
) -> None:
    """The elements that `where` picks. By default, those that lie in the memory of `cta`."""
    storage, indices = _locate(agent, op, value, buffer, cta)
    agent.use_buffer(buffer[:2], writes=True)
    agent.batch.news += 1
    storage.write(indices, tile, owned(agent, value, buffer, cta) if where is None else where)


def owned(agent: Agent, value: SSAValue, buffer: Buffer, cta: int | None = None) -> Array | None:
    """The elements of a buffer that a CTA has in its own memory. None for all."""
    if agent.batch.ctas == 1:
        return None
    _, ctas, spare, _ = view_of(memdesc_of(value)).addresses(buffer.start)
    return ctas == (agent.cta if cta is None else cta) & ~spare


def _held(agent: Agent, tensor: SSAValue) -> Array | None:
    holders = holders_of(tensor.type) if agent.batch.ctas > 1 else None
    return None if holders is None else holders.in_cta(agent.cta)[0]


def _storing(op: Operation, dst: SSAValue, src: SSAValue) -> Callable[[Agent, Buffer, Tile], None]:
    return lambda agent, buffer, tile: write(agent, op, dst, buffer, tile, _held(agent, src))


@executes((ttg.LocalAllocOp, ttng.TMEMAllocOp))
def _(op: ttg.LocalAllocOp | ttng.TMEMAllocOp) -> Run:
    """A buffer with an address lies in the one memory of its kind, and any other in its own."""
    [allocation], type = fx.of(op).sure(fx.Allocate), memdesc_of(op.result)
    base, size, name = allocation.offset or 0, slot_bytes(type), "shared"
    if type.in_tensor_memory:
        base, name = base * COLUMN + allocation.first_lane * 4, "tensor"
    if allocation.offset is not None and type.in_tensor_memory:
        size = (module_attribute(op, "ttg.tensor_memory_size") or _TENSOR_MEMORY_COLUMNS) * COLUMN
    elif allocation.offset is not None:
        size = module_attribute(op, "ttg.shared") or base + size
    store = None if op.src is None else _storing(op, op.result, op.src)

    def run(agent: Agent, src: Tile | None) -> Buffer:
        batch, key = agent.batch, (op, agent.partition) if allocation.offset is None else type.space
        if key not in batch.storages:
            cause = agent.undefined(op, f"{name} memory that was never written")
            batch.storages[key] = Storage(len(batch.programs), batch.ctas, size, cause)
        is_framed = allocation.offset is not None and not type.in_tensor_memory
        buffer = Buffer(key, base + agent.frame * is_framed)
        if store is not None and src is not None:
            store(agent, buffer, src)
        return buffer

    return run


@executes(ttg.LocalDeallocOp)
def _(op: ttg.LocalDeallocOp) -> Run:
    return lambda agent, src: None


@executes(ttg.MemDescIndexOp)
def _(op: ttg.MemDescIndexOp) -> Run:
    slots, stride = shape_of(op.src.type)[0], slot_bytes(memdesc_of(op.result))

    def run(agent: Agent, src: Buffer, index: Tile) -> Buffer:
        # The view of an op that is predicated off may be anything, so it is no fault yet.
        slot, (first, *start) = agent.uniform(op, data_of(index)), src.start or (0,)
        is_inside = src.is_inside and 0 <= slot < slots
        return Buffer(src.storage, src.base + (first + slot) * stride, tuple(start), is_inside)

    return run


def _moved(src: Buffer, offsets: Any) -> Buffer:
    start = src.start or (0,) * len(offsets)
    return src._replace(start=tuple(a + b for a, b in zip(start, offsets, strict=True)))


def _rebased(op: Any, src: Buffer) -> Buffer:
    """The view's first element becomes its base, from which another layout will count."""
    if not any(src.start):
        return src._replace(start=())
    view = view_of(memdesc_of(op.src))
    offset = int(view.addresses(src.start).offsets.flat[0]) * view.dtype.itemsize
    return src._replace(base=src.base + offset, start=())


@executes(ttg.MemDescSubsliceOp)
def _(op: ttg.MemDescSubsliceOp) -> Run:
    offsets = op.offsets.get_values()
    return lambda agent, src: _moved(src, offsets)


@executes(ttng.TMEMSubSliceOp)
def _(op: ttng.TMEMSubSliceOp) -> Run:
    [view] = fx.of(op).sure(fx.View)
    return lambda agent, src: _rebased(op, _moved(src, view.offsets))


@executes(ttg.MemDescTransOp)
def _(op: ttg.MemDescTransOp) -> Run:
    order = op.order.get_values()
    return lambda agent, src: src._replace(start=src.start and tuple(src.start[i] for i in order))


@executes((ttg.MemDescReshapeOp, ttg.MemDescReinterpretOp))
def _(op: ttg.MemDescReshapeOp | ttg.MemDescReinterpretOp) -> Run:
    return lambda agent, src: _rebased(op, src)


@executes(ttg.LocalLoadOp)
def _(op: ttg.LocalLoadOp) -> Run:
    return lambda agent, src, token: read(agent, op, op.src, src)


@executes(ttg.LocalStoreOp)
def _(op: ttg.LocalStoreOp) -> Run:
    store = _storing(op, op.dst, op.src)
    return lambda agent, src, dst: store(agent, dst, src)


@executes(ttg.LocalGatherOp)
def _(op: ttg.LocalGatherOp) -> Run:
    axis = op.axis.value.data
    size = shape_of(op.src.type)[axis]

    def run(agent: Agent, src: Buffer, indices: Tile, token: None) -> Tile:
        return gathered(read(agent, op, op.src, src), within(agent, op, indices, size), axis + 1)

    return run


@executes((ttg.LocalScatterOp, ttg.LocalAtomicScatterRMWOp))
def _(op: ttg.LocalScatterOp | ttg.LocalAtomicScatterRMWOp) -> Run:
    is_atomic = isinstance(op, ttg.LocalAtomicScatterRMWOp)
    combine = COMBINATIONS[tt.RMWOp.of(op.atomic_rmw_op) if is_atomic else tt.RMWOp.EXCH]
    axis, shape, whole = op.axis.value.data, shape_of(op.values.type), shape_of(op.dst.type)

    def run(agent: Agent, dst: Buffer, values: Tile, indices: Tile, mask: Tile | None) -> Tile:
        everywhere = (len(agent.batch.programs), *shape)
        held, (index, wrong) = (
            _held(agent, op.values),
            parts(within(agent, op, indices, whole[axis])),
        )
        active = np.broadcast_to(
            data_of(mask) if is_atomic and mask is not None else True, everywhere
        )
        active = active if held is None else active & held
        agent.require_defined(op, wrong, "is used as an address", active)
        place = list(np.indices(everywhere, sparse=True))
        place[axis + 1] = index
        cells = np.ravel_multi_index(np.broadcast_arrays(*place), (len(active), *whole))[active]

        def scattered(old: Array | None, new: Array | None, how: accesses.Combine) -> Any:
            old, new = (np.uint16(0) if x is None else x for x in (old, new))  # pyright: ignore
            memory = np.broadcast_to(old, (len(active), *whole)).flatten()  # pyright: ignore
            found = np.zeros(everywhere, memory.dtype)
            given = np.broadcast_to(new, everywhere)[active]  # pyright: ignore
            found[active] = accesses.combined(memory, cells, [given], how)
            return memory.reshape(-1, *whole), found

        (old, old_taint), (new, new_taint) = parts(read(agent, op, op.dst, dst)), parts(values)
        data, olds = scattered(old, new, combine)
        taint, taints = scattered(old_taint, new_taint, np.maximum if is_atomic else combine)
        write(agent, op, op.dst, dst, tainted(data, taint), np.ones(whole, bool))
        return tainted(olds, taints)

    return run


@executes(ttg.AsyncCopyGlobalToLocalOp)
def _(op: ttg.AsyncCopyGlobalToLocalOp) -> Run:
    """`cp.async` fills with zeros where the mask is false, whatever `other` is."""
    site, store = site_of(op, op.src), _storing(op, op.result, op.src)
    zeros = scalar(0, pointee_of(op.src.type))

    def run(agent: Agent, src: Tile, result: Buffer, mask: Tile | None, other: Tile | None) -> None:
        tile = accesses.load(agent, site, src, mask, zeros)
        sync.enqueue(agent, fx.Queue.CP_ASYNC, Task(op, store, agent, result, tile))

    return run


@executes(ttng.AsyncSharedStoreOp)
def _(op: ttng.AsyncSharedStoreOp) -> Run:
    (_, signal), view = sync.signalled_write(op), view_of(memdesc_of(op.dst))

    def run(agent: Agent, src: Tile, dst: Buffer, barrier: Buffer) -> None:
        held, (_, ctas, spare, _) = _held(agent, op.src), view.addresses(dst.start)
        counts = np.bincount((ctas | agent.cta & spare)[... if held is None else held].reshape(-1))
        sizes = {cta: int(n) * view.dtype.itemsize for cta, n in enumerate(counts) if n}
        task = Task(op, _storing(op, op.dst, op.src), agent, dst, src)
        sync.land(agent, op, barrier, signal.mbarrier.shared_by, sizes, task)

    return run


@executes(ttng.TMEMLoadOp)
def _(op: ttng.TMEMLoadOp) -> Run:
    if op.red_op is None:
        return lambda agent, src, dep: read(agent, op, op.src, src)
    keeps_nan, is_absolute = (bool(flag and flag.value.data) for flag in (op.nan, op.abs))
    least, greatest = (minimum, maximum) if keeps_nan else (minnum, maxnum)
    pick = least if op.red_op.data == "min" else greatest

    def run(agent: Agent, src: Buffer, dep: None) -> list[Tile]:
        data, taint = parts(tile := read(agent, op, op.src, src))
        rows = abs(data) if is_absolute else data
        while rows.shape[-1] > 1:
            rows = pick(*np.split(rows, 2, -1))
        return [tile, tainted(rows[..., 0], None if taint is None else taint.max(-1))]

    return run


@executes(ttng.TMEMStoreOp)
def _(op: ttng.TMEMStoreOp) -> Run:
    store = _storing(op, op.dst, op.src)

    def run(agent: Agent, dst: Buffer, dep: None, src: Tile, pred: Tile) -> None:
        if agent.uniform(op, pred):
            store(agent, dst, src)

    return run


def issue(agent: Agent, op: Operation, work: Callable[..., None], *operands: Any) -> None:
    """Hands `work(agent, cta, ...)` to the tensor cores. Of a pair, one CTA issues for both."""
    pair = next(access.idle_ctas for access in fx.of(op).sure(fx.Access))
    for cta in () if agent.cta & pair else sync.ctas_of(agent, pair):
        sync.enqueue(agent, fx.Queue.TCGEN05, Task(op, work, agent, cta, *operands))


@executes(ttng.TMEMCopyOp)
def _(op: ttng.TMEMCopyOp) -> Run:
    shape = shape_of(op.dst.type)
    if prod(shape_of(op.src.type)) != prod(shape):
        raise NoMeaning("its buffers differ in size")

    def copy(agent: Agent, cta: int, src: Buffer, dst: Buffer) -> None:
        tile = each(read(agent, op, op.src, src, cta), lambda x: x.reshape(-1, *shape))
        write(agent, op, op.dst, dst, tile, cta=cta)

    return lambda agent, src, dst, barrier: issue(agent, op, copy, src, dst)
