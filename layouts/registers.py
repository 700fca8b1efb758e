"""Tensors in registers: layouts from `register`, `lane`, `warp` and `block`."""

from collections.abc import Sequence

from .linear import Bases, LinearLayout
from .tiling import fit, grid, row_major, unit

IN_DIMS = ("register", "lane", "warp", "block")


def blocked(
    size_per_thread: Sequence[int],
    threads_per_warp: Sequence[int],
    warps_per_cta: Sequence[int],
    order: Sequence[int],
    cga: Bases,
    shape: Sequence[int],
    broadcast: int | None = None,
) -> LinearLayout:
    """Each thread holds a box of elements. Threads and warps along `broadcast` hold copies."""
    tile = (
        grid("register", size_per_thread, order)
        * grid("lane", threads_per_warp, order, broadcast)
        * grid("warp", warps_per_cta, order, broadcast)
    )
    return fit(tile, order, cga, shape)


def mma_fragment(rank: int, along: int, across: int, run: int, size: Sequence[int]) -> LinearLayout:
    """A warp's share of an MMA matrix, `size` being its extent (across, along).

    Four lanes cover a line, `run` adjacent elements each, and the warp covers eight lines.
    """

    def steps(in_dim: str, axis: int, count: int) -> LinearLayout:
        return grid(in_dim, [count if a == axis else 1 for a in range(rank)], [axis])

    return (
        unit(IN_DIMS[:3], rank)
        * steps("register", along, run)
        * steps("lane", along, 4)
        * steps("lane", across, 8)
        * steps("register", across, size[0] // 8)
        * steps("register", along, size[1] // (4 * run))
    )


def _warp_order(version: int, rank: int) -> list[int]:
    """The four warps of a warpgroup (version 3) are stacked along M; older warps run along N."""
    order = row_major(rank)
    if version == 3:
        order[:2] = order[1], order[0]
    return order


def mma_accumulator(
    version: int,
    warps_per_cta: Sequence[int],
    instruction: Sequence[int],
    cga: Bases,
    shape: Sequence[int],
) -> LinearLayout:
    """The result of `mma.sync` or `wgmma`, whose M and N for one warp are `instruction`."""
    rank = len(shape)
    fragment = mma_fragment(rank, rank - 1, rank - 2, 2, instruction)
    warps = grid("warp", warps_per_cta, _warp_order(version, rank))
    return fit(fragment * warps, row_major(rank), cga, shape)


def mma_operand(
    version: int,
    warps_per_cta: Sequence[int],
    operand: int,
    k_width: int,
    rows: int,
    cga: Bases,
    shape: Sequence[int],
) -> LinearLayout:
    """Operand A (0) or B (1) of an MMA. Warps that differ only along the other's axis share it."""
    rank = len(shape)
    k, other = (rank - 1, rank - 2) if operand == 0 else (rank - 2, rank - 1)
    size = (rows if operand == 0 else 8, 8 * k_width if rows > 8 else 4 * k_width)
    warps = grid("warp", warps_per_cta, _warp_order(version, rank), broadcast=k)
    order = [k, other, *row_major(rank)[2:]]
    return fit(mma_fragment(rank, k, other, k_width, size) * warps, order, cga, shape)
