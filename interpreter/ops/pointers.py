"""Pointers into global memory, and the loads, stores and atomics through them."""

from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects import tt, ttg
from ...dialects.tt import MemSemantic, RMWOp
from ...dialects.tt.memory import space_of
from ...dialects.tt.types import pointee_of
from ...ir import effects as fx
from ...ir.target import num_ctas
from ...ir.types import element_of, shape_of
from .. import accesses, sync
from .. import elements as el
from ..accesses import Combine, Site
from ..elements import I8, I64, Array, dtype_of, signed, unsigned
from ..faults import Kind, NoMeaning
from ..memory import ADDRESS, lazy_argument
from ..semantics import Flow, Run, computes, executes
from ..state import Agent, Polling
from ..threads import copies_matter, holders_of, idle_ctas
from ..values import Tile, like, parts, tainted, undefined_only
from .arith import scalar


def _pointee(pointer: SSAValue) -> Any:
    type = element_of(pointer.type)
    assert isinstance(type, tt.PointerType)
    return type.pointee_type


def site_of(op: Operation, pointer: SSAValue, **facts: bool) -> Site:
    if space_of(pointer) is not fx.Space.GLOBAL:
        raise NoMeaning("its pointer may lead into shared memory")
    type = pointee_of(pointer.type)
    holders = holders_of(type) if tt.num_warps(op) else None
    return Site(op, dtype_of(type), shape_of(type), holders, **facts)


@computes(tt.AddPtrOp, Flow.ADDRESS)
def _(op: tt.AddPtrOp) -> Run:
    size = np.int64(dtype_of(_pointee(op.ptr)).itemsize)
    return lambda ptr, offset: ptr + signed(offset) * size


@computes(tt.PtrToIntOp, Flow.ADDRESS)
def _(op: tt.PtrToIntOp) -> Run:
    return lambda src: src & ADDRESS


def _adopted(agent: Agent, addresses: Tile) -> Tile:
    data, taint = parts(addresses)
    return tainted(agent.run.memory.adopted(data), taint)


@executes(tt.IntToPtrOp)
def _(op: tt.IntToPtrOp) -> Run:
    return _adopted


def _row(scalars: list[Array]) -> Array:
    return np.stack(np.broadcast_arrays(*scalars), 1).astype(I64)


@computes(tt.MakeTensorPtrOp)
def _(op: tt.MakeTensorPtrOp) -> Run:
    """A block pointer is a row of its operands: the base, the shape, the strides, the offsets."""
    return lambda *operands: _row(list(operands))


@computes(tt.AdvanceOp)
def _(op: tt.AdvanceOp) -> Run:
    return lambda ptr, *offsets: (
        ptr + _row([I8.type(0)] * (ptr.shape[1] - len(offsets)) + list(offsets))
    )


def _block(op: tt.LoadOp | tt.StoreOp, site: Site, block: Tile) -> tuple[Tile, Array | None]:
    """The pointers and the mask that a block pointer stands for."""
    (row, taint), rank, mask = parts(block), len(site.shape), None
    pointers, *fields = (like(column, rank + 1) for column in row.T)
    checked = op.boundary_check.get_values()
    for axis, along in enumerate(np.indices(site.shape, sparse=True)):
        size, stride, index = fields[axis], fields[rank + axis], fields[2 * rank + axis] + along
        pointers = pointers + index * (stride * site.dtype.itemsize)
        if axis in checked:
            mask = (index >= 0) & (index < size) & (True if mask is None else mask)
    return tainted(pointers, None if taint is None else like(taint.max(1), rank + 1)), mask


@executes(tt.LoadOp)
def _(op: tt.LoadOp) -> Run:
    is_polling = bool(op.is_volatile and op.is_volatile.value.data)
    site = site_of(op, op.ptr, is_polling=is_polling)
    site.is_shared = site.holders is not None and copies_matter(op.result, tt.num_warps(op) or 1)
    site.idle_ctas = idle_ctas(op.result, num_ctas(op)) if site.holders else 0
    if shape_of(op.ptr.type) != site.shape:
        is_nan = op.padding is not None and tt.PaddingOption.of(op.padding) is tt.PaddingOption.NAN
        padding = None if op.padding is None else scalar(np.nan if is_nan else 0, op.result.type)
        return lambda agent, ptr, *_: accesses.load(agent, site, *_block(op, site, ptr), padding)
    if isinstance(_pointee(op.ptr), tt.PointerType):
        return lambda agent, *operands: _adopted(agent, accesses.load(agent, site, *operands))
    return lambda agent, *operands: accesses.load(agent, site, *operands)


@executes(tt.StoreOp)
def _(op: tt.StoreOp) -> Run:
    site, is_block = site_of(op, op.ptr), shape_of(op.ptr.type) != shape_of(op.value.type)
    site.is_per_cta = op.ignore_cta is not None
    stores_pointers = isinstance(_pointee(op.ptr), tt.PointerType)

    def run(agent: Agent, ptr: Tile, value: Tile, mask: Tile | None) -> None:
        if is_block:
            ptr, mask = _block(op, site, ptr)
        if stores_pointers:
            value = tainted(parts(value)[0] & ADDRESS, undefined_only(parts(value)[1]))
        accesses.store(agent, site, ptr, value, mask)

    return run


def as_unsigned(combine: Combine) -> Combine:
    return lambda old, value: combine(unsigned(old), unsigned(value)).view(old.dtype)


COMBINATIONS: dict[RMWOp, Combine] = {
    RMWOp.AND: as_unsigned(np.bitwise_and),
    RMWOp.OR: as_unsigned(np.bitwise_or),
    RMWOp.XOR: as_unsigned(np.bitwise_xor),
    RMWOp.ADD: np.add,
    RMWOp.FADD: accesses.add_floats,
    RMWOp.MAX: np.fmax,
    RMWOp.MIN: np.fmin,
    RMWOp.UMAX: as_unsigned(np.maximum),
    RMWOp.UMIN: as_unsigned(np.minimum),
    RMWOp.EXCH: lambda old, value: value,
}


def _require_stores_done(agent: Agent, op: Operation) -> None:
    if Kind.UNFINISHED in agent.run.checks and (tasks := agent.queue(sync.STORED).tasks):
        message = f"in flight: '{op.name}' releases while a TMA store has not finished"
        cure = "first wait for the store, and not only for its reads"
        notes = [(tasks[0].op, "the store is here")]
        raise agent.fault(Kind.UNFINISHED, op, message, notes=notes, cure=cure)


def _atomic(op: tt.AtomicRMWOp | tt.AtomicCASOp | tt.AtomicStoreOp, combine: Combine) -> Run:
    site, order = site_of(op, op.ptr, is_atomic=True), MemSemantic.of(op.sem)
    acquires = order in (MemSemantic.ACQUIRE, MemSemantic.ACQ_REL)
    releases = order in (MemSemantic.RELEASE, MemSemantic.ACQ_REL)
    # An atomic whose result is wanted is a counter, and one on floats a sum. The rest are flags.
    is_flag = releases and not el.is_float(site.dtype) and not any(r.uses for r in op.results)

    def run(agent: Agent, ptr: Tile, *operands: Any) -> Tile:
        *values, mask = (*operands, None) if isinstance(op, tt.AtomicCASOp) else operands
        if is_flag and (mask is None or parts(mask)[0].any()):
            _require_stores_done(agent, op)
        return accesses.update(
            agent, site, ptr, values, mask, combine, acquires=acquires, releases=releases
        )

    return run


@executes(tt.AtomicRMWOp)
def _(op: tt.AtomicRMWOp) -> Run:
    return _atomic(op, COMBINATIONS[RMWOp.of(op.atomic_rmw_op)])


@executes(tt.AtomicCASOp)
def _(op: tt.AtomicCASOp) -> Run:
    return _atomic(op, lambda old, cmp, new: np.where(unsigned(old) == unsigned(cmp), new, old))


@executes(tt.AtomicStoreOp)
def _(op: tt.AtomicStoreOp) -> Run:
    return _atomic(op, COMBINATIONS[RMWOp.EXCH])


def _atomic_site(op: tt.AtomicLoadOp | tt.AtomicPollOp) -> Site:
    acquires = MemSemantic.of(op.sem) is not MemSemantic.RELAXED
    return site_of(op, op.ptr, is_atomic=True, is_polling=acquires)


@executes(tt.AtomicLoadOp)
def _(op: tt.AtomicLoadOp) -> Run:
    site = _atomic_site(op)
    return lambda agent, ptr, mask: accesses.load(agent, site, ptr, mask)


@executes(tt.AtomicPollOp)
def _(op: tt.AtomicPollOp) -> Run:
    site = _atomic_site(op)

    def run(agent: Agent, ptr: Tile, expected: Tile, timeout: Tile | None) -> Array:
        found = accesses.load(agent, site, ptr)
        matches = unsigned(parts(found)[0]) == unsigned(parts(expected)[0])
        if agent.uniform(op, matches.reshape(len(matches), -1).all(1)):
            return matches
        # A time limit passes only when nothing else can happen.
        if timeout is None or not agent.has_timed_out:
            agent.may_time_out = timeout is not None
            raise Polling("polls for a value that is never stored")
        agent.has_timed_out = False
        return matches

    return run


@executes(ttg.GlobalScratchAllocOp)
def _(op: ttg.GlobalScratchAllocOp) -> Run:
    alignment = max(op.alignment.value.data, 1)
    size = -(-op.nbytes.value.data // alignment) * alignment

    def run(agent: Agent) -> Array:
        memory, scratch, batch = agent.run.memory, agent.run.scratch, agent.batch
        if op not in scratch:
            scratch[op] = memory.add(lazy_argument("scratch", len(memory.arguments), I8))
            scratch[op].space.is_written = False  # it is nobody's output, and nobody else's
        cta = 0 if op.shared_cluster_state is not None else agent.cta
        return scratch[op].pointer + (batch.programs * batch.ctas + cta) * size

    return run
