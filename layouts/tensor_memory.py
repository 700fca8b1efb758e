"""Tiles in Blackwell's tensor memory: layouts from `row`, `col` (in elements) and `block`.

A zero basis of row 32 or 64 means that each warp's 32 rows hold a copy. Any other zero basis of
a row or a column marks cells that are not used.
"""

from collections.abc import Sequence

from .gf2 import log2, powers_below
from .linear import Bases, LinearLayout, NoLayout
from .tiling import extent, fit, shape_per_cta


def _spread(
    rows: Sequence[tuple[int, int]],
    columns: Sequence[tuple[int, int]],
    order: Sequence[int],
    cga: Bases,
    shape: Sequence[int],
) -> LinearLayout:
    tile = LinearLayout({"col": columns, "row": rows}, extent([*rows, *columns], 2))
    return fit(tile, order, cga, shape).transpose_ins(("row", "col", "block"))


def matrix(
    block_m: int,
    block_n: int,
    col_stride: int,
    two_ctas: bool,
    fp4_padded: bool,
    cga: Bases,
    shape: Sequence[int],
) -> LinearLayout | NoLayout:
    """An accumulator or an A operand, in blocks that follow each other along M, then N."""
    height, width = shape_per_cta(shape, cga)
    if height < block_m:
        return NoLayout(f"each CTA needs at least blockM = {block_m} rows, but has {height}")
    block_n = min(block_n, width)
    columns = [(0, 0)] * log2(col_stride * (2 if fp4_padded else 1))
    columns += [(0, step) for step in powers_below(block_n)]
    rows = [(step, 0) for step in powers_below(block_m)]
    if block_m == 64 and two_ctas:
        # The lower 64 rows take the second half of the block's columns.
        if block_n == 1:
            return NoLayout("a block that two CTAs share needs at least two columns")
        rows.append(columns.pop())
    elif block_m == 64:
        # A block fills 16 of each warp's 32 rows; the next block, if any, fills the others.
        rows.insert(4, (64, 0) if height > 64 else (0, block_n) if width > block_n else (0, 0))
    return _spread(rows, columns, (0, 1), cga, shape)


def scales(k_first: bool, cga: Bases, shape: Sequence[int]) -> LinearLayout:
    """Scale factors: blocks of 32 rows, copied for each of the four warps."""
    rows = [(step, 0) for step in powers_below(32)] + [(0, 0), (0, 0)]
    columns = [(0, 1), (0, 2), (32, 0)]
    if k_first and shape_per_cta(shape, cga)[0] > 64:
        columns.append((64, 0))
    return _spread(rows, columns, (1, 0) if k_first else (0, 1), cga, shape)
