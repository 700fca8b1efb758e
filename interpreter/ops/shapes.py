"""Ops that make tensors or rearrange their elements."""

from collections.abc import Callable
from math import prod

import numpy as np
from xdsl.ir import Attribute, Operation

from ...dialects import gluon, tt, ttg
from ...ir.types import shape_of
from ...layouts import NoLayout
from .. import elements as el
from ..elements import I32, Array, dtype_of
from ..semantics import Flow, Run, computes, executes
from ..state import Agent
from ..threads import places
from ..values import Tile, each, full, like, parts, tainted, undefined_only, worst


@computes(tt.MakeRangeOp)
def _(op: tt.MakeRangeOp) -> Run:
    numbers = np.arange(op.start.value.data, op.end.value.data, dtype=I32)[None]
    return lambda: numbers


@computes(tt.SplatOp, Flow.MOVES)
def _(op: tt.SplatOp) -> Run:
    rank = len(shape_of(op.result.type)) + 1
    return lambda src: like(src, rank)


@computes(tt.UnsplatOp, Flow.MOVES)
def _(op: tt.UnsplatOp) -> Run:
    return lambda src: src.reshape(-1)


@computes(tt.ExpandDimsOp, Flow.MOVES)
def _(op: tt.ExpandDimsOp) -> Run:
    index = (slice(None),) * (op.axis.value.data + 1) + (None,)
    return lambda src: src[index]


@computes((tt.BroadcastOp, ttg.ConvertLayoutOp, gluon.SetAutoLayoutOp), Flow.MOVES)
def _(op: Operation) -> Run:
    return lambda src: src


@computes(tt.TransOp, Flow.MOVES)
def _(op: tt.TransOp) -> Run:
    order = (0, *(axis + 1 for axis in op.order.get_values()))
    return lambda src: src.transpose(order)


def _registers(type: Attribute) -> Array | None:
    """For each register of each thread, the row-major number of the element in it."""
    if isinstance(layout := tt.layout_of(type), NoLayout):
        return None
    layout = layout.without_broadcast("register")
    found = places(layout, tuple(layout.in_dims.values()))
    return np.ravel_multi_index(found, layout.shape).reshape(layout.in_size("register"), -1)


@computes((tt.ReshapeOp, tt.CatOp), Flow.MOVES)
def _(op: tt.ReshapeOp | tt.CatOp) -> Run:
    """Where any order will do, Triton leaves each thread's registers as they are."""
    shapes, shape = [shape_of(type) for type in op.operand_types], shape_of(op.result.type)
    order = None
    if isinstance(op, tt.CatOp) or op.allow_reorder is not None:
        held, wanted = [_registers(type) for type in op.operand_types], _registers(op.result.type)
        given = [r + i * prod(shapes[0]) for i, r in enumerate(held) if r is not None]
        if wanted is not None and given and np.concatenate(given).shape == wanted.shape:
            order = np.zeros(prod(shape), np.intp)
            order[wanted[::-1, ::-1]] = np.concatenate(given)[::-1, ::-1]

    def run(*sources: Array) -> Array:
        if len(sources) == 1 and sources[0].size == len(sources[0]):
            return like(sources[0].reshape(-1), len(shape) + 1)
        rows = [full(x, own).reshape(len(x), -1) for x, own in zip(sources, shapes, strict=True)]
        flat = rows[0] if len(rows) == 1 else np.hstack(np.broadcast_arrays(*rows))
        return (flat if order is None else flat[:, order]).reshape(-1, *shape)

    return run


@computes(tt.JoinOp, Flow.MOVES)
def _(op: tt.JoinOp) -> Run:
    return lambda lhs, rhs: np.stack(np.broadcast_arrays(lhs, rhs), -1)


@computes(tt.SplitOp, Flow.MOVES)
def _(op: tt.SplitOp) -> Run:
    return lambda src: (src[..., 0], src[..., -1])


def within(agent: Agent, op: Operation, indices: Tile, size: int) -> Tile:
    """Indices that can be used. Those that were outside `size` are undefined."""
    data, taint = parts(indices)
    is_outside, taint = (data < 0) | (data >= size), undefined_only(taint)
    if not is_outside.any():
        return tainted(data, taint)
    cause = agent.undefined(op, "an index that is out of range")
    return tainted(
        data * ~is_outside, worst([taint, None if cause is None else is_outside * cause])
    )


def gathered(source: Tile, indices: Tile, axis: int) -> Tile:
    """Along an axis of the array, which counts the programs' too."""
    index, own = parts(indices)
    data, taint = parts(
        each(source, lambda x: np.take_along_axis(x, index, axis) if x.shape[axis] > 1 else x)
    )
    return tainted(data, worst([taint, own]))


@executes(tt.GatherOp)
def _(op: tt.GatherOp) -> Run:
    axis = op.axis.value.data
    size = shape_of(op.src.type)[axis]
    return lambda agent, src, indices: gathered(src, within(agent, op, indices, size), axis + 1)


def unpacking(packed: Attribute, whole: Attribute) -> Callable[[Array], Array]:
    """Takes 4-bit floats out of bytes along the axis on which the types differ, if there is one."""
    shape = shape_of(packed)
    axes = [axis for axis, size in enumerate(shape_of(whole)) if size != shape[axis]]
    return (lambda x: el.unpacked_fp4(full(x, shape), axes[0] + 1)) if axes else lambda x: x


@executes(ttg.Fp4ToFpOp)
def _(op: ttg.Fp4ToFpOp) -> Run:
    unpack, dtype = unpacking(op.src.type, op.result.type), dtype_of(op.result.type)
    shape, axis = shape_of(op.src.type), op.axis.value.data + 1

    def run(agent: Agent, src: Tile) -> Tile:
        data, taint = parts(src)
        taint = None if taint is None else full(taint, shape).repeat(2, axis)
        return tainted(el.rounded(unpack(data), dtype), taint)

    return run
