"""What a chain of reshapes, transposes and slices does to the elements of a tile."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects import tt, ttg
from ...ir.refusal import demand
from ...ir.types import shape_of
from ...layouts import LinearLayout
from ...layouts.core_matrices import as_transpose


class TileView(NamedTuple):
    """A value as the box of `shape`, at `offsets`, of a tensor that holds the whole tile.

    `whole` maps each element's row-major `offset` in the tile to its place in that tensor.
    """

    whole: LinearLayout
    offsets: tuple[int, ...]
    shape: tuple[int, ...]

    @staticmethod
    def of(whole: LinearLayout) -> TileView:
        return TileView(whole, (0,) * len(whole.shape), whole.shape)

    @staticmethod
    def start(shape: Sequence[int]) -> TileView:
        flat = LinearLayout.identity(math.prod(shape), "offset", "dim0")
        return TileView.of(flat.reshape(shape))

    def through(self, steps: Sequence[OpResult]) -> TileView:
        """The placement of the last of `steps`, each a result computed from the one before."""
        placement = self
        for step in steps:
            placement = placement._after(step)
        return placement

    def _after(self, result: OpResult) -> TileView:
        op = result.op
        if isinstance(op, tt.TransOp | ttg.MemDescTransOp):
            order = op.order.get_values()
            offsets, shape = (tuple(own[axis] for axis in order) for own in self[1:])
            return TileView(self.whole.transpose(order), offsets, shape)
        if isinstance(op, tt.ReshapeOp | ttg.MemDescReshapeOp):
            demand(self.shape == self.whole.shape, "a part of the tile is reshaped", op)
            return TileView.of(self.whole.reshape(shape_of(result.type)))
        if isinstance(op, ttg.MemDescSubsliceOp):
            offsets = tuple(map(sum, zip(self.offsets, op.offsets.get_values(), strict=True)))
            return TileView(self.whole, offsets, shape_of(result.type))
        if isinstance(op, tt.SplitOp):
            return self._half(result.index, op)
        return self

    def _half(self, index: int, split: Operation) -> TileView:
        """Triton splits an operand in registers along K, by its highest bit first."""
        *rest, pair = self.whole.shape
        rank = len(rest)
        demand(rank >= 2 and pair == 2, "the tile is split in an unknown way", split)
        # The halves are laid side by side along K, inside the parts that earlier splits made.
        rows, size = rest[0], self.shape[1]
        apart = self.whole.reshape([rows, rest[1] // size, size, *rest[2:], 2])
        moved = apart.transpose([0, 1, rank + 1, *range(2, rank + 1)])
        offsets = (self.offsets[0], 2 * self.offsets[1] + index * size, *self.offsets[2:-1])
        return TileView(moved.reshape([rows, 2 * rest[1], *rest[2:]]), offsets, self.shape[:-1])

    def layout(self, stored: LinearLayout) -> LinearLayout:
        """The layout of the whole tensor, given that of the tile in shared memory."""
        flat = stored.reshape([math.prod(stored.shape)])
        return flat.compose(LinearLayout({"dim0": self.whole.bases["offset"]}, self.whole.shape))

    def whole_views(self, tile: SSAValue) -> Iterator[ttg.ViewOp]:
        """The fewest views that give the whole tensor, each of the one before."""
        split, order = as_transpose(self.whole)
        if len(order) > 1:
            if shape_of(tile.type) != tuple(split):
                yield (view := ttg.MemDescReshapeOp(tile, split))
                tile = view.result
            yield (view := ttg.MemDescTransOp(tile, order))
            tile = view.result
        if shape_of(tile.type) != self.whole.shape:
            yield ttg.MemDescReshapeOp(tile, self.whole.shape)
