"""Reductions, scans, maps and histograms.

A GPU combines elements in an order that depends on the layout. Here it is always the same balanced
tree, so that a change of layout changes no bit.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...dialects import tt
from ...ir.types import shape_of
from ..combiner import Combiner
from ..elements import Array, dtype_of
from ..semantics import Run, executes, executes_region
from ..state import Agent
from ..values import Tile, each, full, parts, tainted, undefined_only, worst


def _along(tiles: Sequence[Tile], axis: int, index: Any) -> list[Tile]:
    where = (slice(None),) * axis + (index,)
    return [each(tile, lambda x: x[where]) for tile in tiles]


def _stretched(tiles: Sequence[Tile], axis: int, size: int) -> list[Tile]:
    return [
        each(tile, lambda x: x if x.shape[axis] == size else x.repeat(size, axis)) for tile in tiles
    ]


def _joined(pieces: Sequence[Tile], join: Any, axis: int) -> Tile:
    """`join` is NumPy's `concatenate` or `stack`. Axes of size 1 are stretched to fit."""
    arrays = [x for piece in pieces for x in parts(piece) if x is not None]
    shape = np.max([x.shape for x in arrays], 0)
    datas, taints = list[Array](), list[Array]()
    for data, taint in map(parts, pieces):
        own = [
            data.shape[a] if a == axis and join is not np.stack else n for a, n in enumerate(shape)
        ]
        datas.append(np.broadcast_to(data, own))
        taints.append(np.broadcast_to(np.uint16(0) if taint is None else taint, own))
    return tainted(join(datas, axis), join(taints, axis) if len(arrays) > len(pieces) else None)


@executes_region(tt.ReduceOp)
def _(op: tt.ReduceOp, combine: Combiner) -> Run:
    axis = op.axis.value.data + 1
    size = shape_of(op.srcs[0].type)[axis - 1]

    def run(agent: Agent, srcs: list[Tile]) -> list[Tile]:
        tiles, count = _stretched(srcs, axis, size), size
        while count > 1:
            half, odd = divmod(count, 2)
            rest = _along(tiles, axis, slice(2 * half, count)) if odd else []
            halves = (_along(tiles, axis, slice(start, start + half)) for start in (0, half))
            tiles = _stretched(
                combine(agent, [tile for part in halves for tile in part]), axis, half
            )
            if odd:
                tiles = [
                    _joined(pair, np.concatenate, axis) for pair in zip(tiles, rest, strict=True)
                ]
            count = half + odd
        return _along(tiles, axis, 0)

    return run


@executes_region(tt.ScanOp)
def _(op: tt.ScanOp, combine: Combiner) -> Run:
    axis = op.axis.value.data + 1
    size = shape_of(op.srcs[0].type)[axis - 1]
    direction = slice(None, None, -1 if op.reverse.value.data else 1)

    def run(agent: Agent, srcs: list[Tile]) -> list[Tile]:
        tiles, reach = _along(_stretched(srcs, axis, size), axis, direction), 1
        while reach < size:
            earlier, later = (_along(tiles, axis, s) for s in (slice(-reach), slice(reach, None)))
            combined = _stretched(combine(agent, earlier + later), axis, size - reach)
            pairs = zip(_along(tiles, axis, slice(reach)), combined, strict=True)
            tiles, reach = [_joined(pair, np.concatenate, axis) for pair in pairs], 2 * reach
        return _along(tiles, axis, direction)

    return run


@executes_region(tt.MapElementwiseOp)
def _(op: tt.MapElementwiseOp, combine: Combiner) -> Run:
    pack, shape = op.pack.value.data, shape_of(op.srcs[0].type)

    def run(agent: Agent, srcs: list[Tile]) -> list[Tile]:
        packs = [each(tile, lambda x: full(x, shape).reshape(len(x), -1, pack)) for tile in srcs]
        found = combine(agent, [_along([tile], 2, i)[0] for tile in packs for i in range(pack)])
        joined = (_joined(found[i : i + pack], np.stack, 2) for i in range(0, len(found), pack))
        return [each(tile, lambda x: x.reshape(len(x), *shape)) for tile in joined]

    return run


@executes(tt.HistogramOp)
def _(op: tt.HistogramOp) -> Run:
    shape, [bins] = shape_of(op.src.type), shape_of(op.result.type)

    def run(agent: Agent, src: Tile, mask: Tile | None) -> Tile:
        (data, taint), (active, own) = (
            parts(src),
            parts(np.ones((1, 1), bool) if mask is None else mask),
        )
        data, is_counted = np.broadcast_arrays(
            full(data, shape), active & (data >= 0) & (data < bins)
        )
        cells = data + np.arange(len(data))[:, None] * bins
        counts = np.bincount(cells[is_counted], minlength=len(data) * bins).reshape(-1, bins)
        taint = undefined_only(worst([None if taint is None else taint * active, own]))
        taint = None if taint is None else taint.max(1, keepdims=True)
        return tainted(counts.astype(dtype_of(op.result.type)), taint)

    return run
