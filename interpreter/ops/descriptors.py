"""Tensor descriptors, and the copies that TMA makes through them.

A descriptor's value is a row of `FIELDS` integers for each program. A tensor map in memory has the
same 128 bytes. One that is taken from memory holds only the map's address, and is read at each use.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ...dialects import nvws, tt, ttng
from ...dialects.tt import DescriptorReduceKind as Reduce
from ...dialects.tt import RMWOp
from ...dialects.tt.types import descriptor_of, pointee_of
from ...ir import effects as fx
from ...ir.types import shape_of
from .. import accesses, sync
from .. import elements as el
from ..accesses import Combine, Site
from ..elements import I64, Array, dtype_of
from ..faults import Kind, NoMeaning
from ..onchip import Buffer
from ..semantics import Run, computes, executes
from ..state import Agent, Task
from ..threads import holders_of
from ..values import Tile, data_of, first, full, like, parts, worst
from .buffers import owned, read, write
from .pointers import COMBINATIONS, as_unsigned

FIELDS, _MOST_DIMENSIONS, _ALIGNMENT = 16, 5, 16
_BASE, _SHAPE, _STRIDES, _PADS_WITH_NAN, _ROUNDS_TO_TF32, _IS_ADDRESS = 0, 1, 6, 11, 12, 15
_TF32, _PADDED_FP4 = 11, 14
"""Of a tensor map's element types."""


def descriptor(
    base: Any,
    shape: Sequence[Any],
    strides: Sequence[Any],
    pads_with_nan: bool,
    is_tf32: bool = False,
) -> Array:
    """The strides are in bytes."""
    unused = [0] * (_MOST_DIMENSIONS - len(shape))
    fields = [base, *shape, *unused, *strides, *unused, pads_with_nan, is_tf32]
    fields += [0] * (FIELDS - len(fields))
    return np.stack(np.broadcast_arrays(*(np.atleast_1d(x).astype(I64) for x in fields)), 1)


@computes(tt.MakeTensorDescOp)
def _(op: tt.MakeTensorDescOp) -> Run:
    rank, size = len(op.shape), dtype_of(op.result.type).itemsize
    is_nan = tt.PaddingOption.of(op.padding) is tt.PaddingOption.NAN

    def run(base: Array, *numbers: Array) -> Array:
        strides = [stride * size for stride in numbers[rank:-1]]
        return descriptor(base, numbers[:rank], [*strides, size], is_nan)

    return run


def _map_site(op: Operation) -> tuple[Site, Array]:
    return Site(op, I64, (FIELDS,), is_per_cta=True), np.arange(FIELDS) * I64.itemsize


@executes(ttng.TensormapCreateOp)
def _(op: ttng.TensormapCreateOp) -> Run:
    """Its dimensions begin with the innermost, whose stride is that of an element."""
    (site, offsets), kind = _map_site(op), op.elem_type.value.data
    size = dtype_of(pointee_of(op.global_address.type)).itemsize
    if op.interleave_layout.value.data:
        raise NoMeaning("interleaved tensor maps are not known")

    def run(agent: Agent, at: Tile, base: Tile, *lists: list[Tile]) -> None:
        _, sizes, strides, _ = ([data_of(tile) for tile in tiles[::-1]] for tiles in lists)
        sizes[-1] = sizes[-1] // 2 if kind == _PADDED_FP4 else sizes[-1]
        row = descriptor(
            data_of(base), sizes, [*strides, size], bool(op.fill_mode.value.data), kind == _TF32
        )
        accesses.store(agent, site, data_of(at)[:, None] + offsets, row)

    return run


@computes(ttng.ReinterpretTensorDescOp)
def _(op: ttng.ReinterpretTensorDescOp) -> Run:
    columns = np.arange(FIELDS)
    return lambda raw: raw[:, None] * (columns == _BASE) + (columns == _IS_ADDRESS)


class _Block:
    """The elements of a tensor that one op copies, in the shape of the op's tile."""

    def __init__(self, op: Operation, tile: SSAValue, *, by_rows: bool = False) -> None:
        if isinstance(type := op.operands[0].type, ttng.TensorDescIm2ColType):
            raise NoMeaning("im2col copies are not known")
        self._op, self._by_rows, self._shape = op, by_rows, shape_of(tile.type)
        self._box = self._shape if by_rows else shape_of(type)
        self._along = np.indices((1, *self._box), sparse=True)[1:]
        self._holders = holders_of(tile.type) if tt.as_tensor(tile.type) else None
        self.site = Site(op, dtype_of(tile.type), self._shape, is_per_cta=True)

    def _row(self, agent: Agent, desc: Tile) -> Array:
        row, taint = parts(desc)
        agent.require_defined(self._op, taint, "is in a descriptor")
        if agent.uniform(self._op, row[:, -1]):
            site, offsets = _map_site(self._op)
            return data_of(accesses.load(agent, site, row[:, :1] + offsets))
        return row

    def locate(
        self, agent: Agent, desc: Tile, indices: Sequence[Tile], ours: Array | None = None
    ) -> tuple[Array, Array | None, Array]:
        """The pointers, which of them are in the tensor and `ours`, and the descriptor."""
        row, rank, op = self._row(agent, desc), len(self._box), self._op
        if self._holders is not None and agent.batch.ctas > 1:
            ours = self._holders.in_cta(agent.cta, copies=bool(op.results))[0]
        fields = row.reshape(-1, FIELDS, *[1] * rank)
        pointers, mask = fields[:, _BASE], None
        agent.require_defined(
            op,
            worst(like(t, 2) for _, t in map(parts, indices) if t is not None),
            "is used as an address",
        )
        self._require_aligned(agent, row, data_of(indices[-1]))
        for axis, (start, along) in enumerate(zip(indices, self._along, strict=True)):
            index = like(data_of(start), rank + 1) + along * (axis > 0 or not self._by_rows)
            pointers = pointers + index * fields[:, _STRIDES + axis]
            if not (is_inside := (index >= 0) & (index < fields[:, _SHAPE + axis])).all():
                mask = is_inside if mask is None else mask & is_inside
        mask = None if mask is None else self._fitted(mask)
        if ours is not None:
            mask = ours[None] if mask is None else mask & ours
        return self._fitted(pointers), mask, row

    def _fitted(self, x: Array) -> Array:
        return x if self._box == self._shape else full(x, self._box).reshape(-1, *self._shape)

    def _require_aligned(self, agent: Agent, row: Array, column: Array) -> None:
        strides = row[:, _STRIDES : _STRIDES + len(self._box)]
        numbers = {
            "the descriptor's address": row[:, _BASE],
            "a stride of the descriptor": np.bitwise_or.reduce(strides[:, :-1], 1),
            "the offset in the last dimension": column * strides[:, -1],
        }
        for what, number in numbers.items() if Kind.MISALIGNED in agent.run.checks else ():
            if (wrong := number % _ALIGNMENT != 0).any():
                message = f"misaligned access: {what} is no multiple of {_ALIGNMENT} bytes"
                raise agent.fault(Kind.MISALIGNED, self._op, message, first(wrong))

    def load(
        self, agent: Agent, desc: Tile, indices: Sequence[Tile], ours: Array | None = None
    ) -> Tile:
        pointers, mask, row = self.locate(agent, desc, indices, ours)
        dtype, rank = self.site.dtype, len(self._shape) + 1
        is_nan = row[:, _PADS_WITH_NAN] * el.is_float(dtype)
        padding = like(np.where(is_nan, np.nan, 0).astype(dtype), rank)
        tile = accesses.load(agent, self.site, pointers, mask, padding)
        return el.rounded_to_tf32(data_of(tile)) if row[0, _ROUNDS_TO_TF32] else tile


def _combination(op: tt.DescriptorReduceOp | ttng.AsyncTMAReduceOp) -> Combine:
    kind, element = Reduce.of(op.kind), descriptor_of(op.desc).element_type
    if kind is Reduce.INC:
        return as_unsigned(lambda old, limit: (old + 1) * (old < limit))
    if kind is Reduce.DEC:
        return as_unsigned(lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1))
    if kind is Reduce.ADD and el.is_float(dtype_of(element)):
        return COMBINATIONS[RMWOp.FADD]
    is_unsigned = kind in (Reduce.MIN, Reduce.MAX) and str(element).startswith("u")
    return COMBINATIONS[RMWOp["U" * is_unsigned + kind.name]]


@executes(tt.DescriptorLoadOp)
def _(op: tt.DescriptorLoadOp) -> Run:
    return _Block(op, op.result).load


@executes(tt.DescriptorGatherOp)
def _(op: tt.DescriptorGatherOp) -> Run:
    block = _Block(op, op.result, by_rows=True)
    return lambda agent, desc, *indices: block.load(agent, desc, indices)


@executes((nvws.DescriptorLoadOp, nvws.DescriptorGatherOp))
def _(op: nvws.DescriptorLoadOp | nvws.DescriptorGatherOp) -> Run:
    by_rows = isinstance(op, nvws.DescriptorGatherOp)
    block = _Block(op, op.result, by_rows=by_rows)

    def run(agent: Agent, desc: Tile, *operands: Any) -> None:
        *indices, result = operands
        ours = owned(agent, op.result, result)
        tile = block.load(agent, desc, indices if by_rows else indices[0], ours)
        write(agent, op, op.result, result, tile)

    return run


_Store = tt.DescriptorStoreOp | tt.DescriptorReduceOp | tt.DescriptorScatterOp
_AsyncStore = ttng.AsyncTMACopyLocalToGlobalOp | ttng.AsyncTMAReduceOp | ttng.AsyncTMAScatterOp


def _writer(op: _Store | _AsyncStore) -> tuple[_Block, Run]:
    """The function changes memory, and gives what is left to tell the search for races."""
    by_rows = isinstance(op, tt.DescriptorScatterOp | ttng.AsyncTMAScatterOp)
    block = _Block(op, op.src, by_rows=by_rows)
    if not isinstance(op, tt.DescriptorReduceOp | ttng.AsyncTMAReduceOp):
        return block, lambda agent, *operands: accesses.write(agent, block.site, *operands)
    combine, block.site.is_atomic = _combination(op), True

    def reduce(agent: Agent, pointers: Array, tile: Tile, mask: Array | None) -> accesses.Recorded:
        accesses.update(agent, block.site, pointers, [tile], mask, combine)
        return []

    return block, reduce


@executes((tt.DescriptorStoreOp, tt.DescriptorReduceOp, tt.DescriptorScatterOp))
def _(op: _Store) -> Run:
    block, put = _writer(op)

    def run(agent: Agent, desc: Tile, *operands: Any) -> None:
        src, indices = operands if len(operands) == 2 else (operands[-1], operands[:-1])
        pointers, mask, _ = block.locate(agent, desc, indices)
        accesses.record(put(agent, pointers, src, mask))

    return run


@executes((ttng.AsyncTMACopyLocalToGlobalOp, ttng.AsyncTMAReduceOp, ttng.AsyncTMAScatterOp))
def _(op: _AsyncStore) -> Run:
    """It reads its buffer, and is complete, at two different times."""
    block, put = _writer(op)

    def copy(agent: Agent, src: Buffer, pointers: Array, mask: Array | None) -> accesses.Recorded:
        return put(agent, pointers, read(agent, op, op.src, src), mask)

    def run(agent: Agent, desc: Tile, *operands: Any) -> None:
        *indices, src = operands
        indices = indices[0] if len(indices) == 1 else indices
        pointers, mask, _ = block.locate(agent, desc, indices, owned(agent, op.src, src))
        sync.enqueue(agent, fx.Queue.TMA_STORE, task := Task(op, copy, agent, src, pointers, mask))
        agent.queue(sync.STORED).add(Task(op, _complete, task))

    return run


def _complete(copy: Task) -> None:
    accesses.record(copy.run())


@executes((ttng.AsyncTMACopyGlobalToLocalOp, ttng.AsyncTMAGatherOp))
def _(op: ttng.AsyncTMACopyGlobalToLocalOp | ttng.AsyncTMAGatherOp) -> Run:
    by_rows = isinstance(op, ttng.AsyncTMAGatherOp)
    block, (effect, signal) = _Block(op, op.result, by_rows=by_rows), sync.signalled_write(op)

    def land(agent: Agent, result: Buffer, tile: Tile) -> None:
        for cta in sync.ctas_of(agent, effect.peers):
            write(agent, op, op.result, result, tile, cta=cta)

    def run(agent: Agent, desc: Tile, *operands: Any) -> None:
        *indices, barrier, result, pred = operands
        if agent.uniform(op, pred) and not agent.cta & effect.idle_ctas:
            ours = owned(agent, op.result, result)
            tile = block.load(agent, desc, indices if by_rows else indices[0], ours)
            sizes = dict.fromkeys(sync.ctas_of(agent, effect.peers), signal.size or 0)
            task = Task(op, land, agent, result, tile)
            sync.land(agent, op, barrier, signal.mbarrier.shared_by, sizes, task)

    return run
