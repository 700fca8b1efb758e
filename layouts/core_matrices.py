"""Operands that tensor cores read without swizzling.

A *core matrix* is 8 rows of 16 bytes, stored as 128 contiguous bytes. A matrix descriptor has one
stride for each axis, so an unswizzled operand must be a regular grid of them.
"""

import math

from .gf2 import log2
from .linear import LinearLayout, NoLayout
from .shared import swizzle_atom


def contiguous_axis(layout: LinearLayout, bits: int) -> int | NoLayout:
    """The axis along which the 16-byte rows of a matrix's core matrices run.

    `layout` maps `offset` to the matrix, and must be a regular grid of core matrices.
    """
    matrix = layout.sublayout(["offset"])
    core = swizzle_atom(0, bits)
    for axis, tile in ((1, core), (0, core.transpose((1, 0)))):
        grid = matrix.divide_left(tile)
        if isinstance(grid, NoLayout):
            continue
        moved = [0 if image[0] else 1 for image in grid.bases["offset"]]
        regular = LinearLayout.empty()
        for step in dict.fromkeys(moved):
            regular *= LinearLayout.identity(grid.shape[step], "offset", f"dim{step}")
        if not grid.is_equivalent(regular):
            return NoLayout("its core matrices are not evenly spaced")
        return axis
    return NoLayout("it is not made of core matrices (8 rows of 16 bytes in 128 contiguous bytes)")


def as_transpose(layout: LinearLayout) -> tuple[list[int], list[int]]:
    """The smallest shape and order that turn a flat array into the tensor of `layout`.

    `layout` permutes the bits of `offset`. Reshaping the array to the shape, transposing that by
    the order and reshaping again gives the tensor.
    """
    places = [log2(image[0]) for image in layout.reshape([math.prod(layout.shape)]).bases["offset"]]
    runs: list[list[int]] = []
    for place in reversed(places):
        if runs and runs[-1][-1] == place + 1:
            runs[-1].append(place)
        else:
            runs.append([place])
    order = sorted(range(len(runs)), key=lambda run: -runs[run][0])
    return [1 << len(run) for run in runs], order
