"""Tiles in shared memory: layouts from `offset`, in elements, and `block`."""

import math
from collections.abc import Sequence

from .gf2 import powers_below
from .linear import Bases, LinearLayout, NoLayout
from .tiling import fit, grid, repeat, row_major, shape_per_cta

TMA_BOX_LIMIT = 256
"""The most elements that one TMA message moves along an axis."""
SHARED_LIMIT = 227 * 1024
"""The bytes that one CTA may have, on each GPU that has `wgmma` or `tcgen05`."""
SWIZZLE_WIDTHS = (0, 32, 64, 128)


def swizzled(
    vec: int, per_phase: int, max_phase: int, order: Sequence[int], cga: Bases, shape: Sequence[int]
) -> LinearLayout:
    """Rows stored in turn, each with its groups of `vec` columns XORed by the row's phase."""
    part = shape_per_cta(shape, cga)
    images = [list(image) for image in grid("offset", part, order).bases["offset"]]
    if len(order) > 1:
        column, row = order[:2]
        for image in images:
            image[column] ^= vec * (image[row] // per_phase % max_phase) % part[column]
    return fit(LinearLayout({"offset": images}, part), order, cga, shape)


def swizzle_atom(swizzle: int, bits: int, fp4_padded: bool = False) -> LinearLayout:
    """The eight rows of `swizzle` bytes after which the hardware's swizzle repeats.

    Bits 7 and up of an address are XORed into the number of its 16-byte chunk. Without swizzling,
    this is a core matrix. Padded fp4 leaves the upper half of each chunk unused.
    """
    row_bytes = max(swizzle, 16)
    columns = row_bytes * 8 // bits

    def column(stored: int) -> int:
        return stored // 16 * 8 + stored % 8 if fp4_padded else stored

    images = [(0, column(step)) for step in powers_below(columns)]
    for row in powers_below(8):
        chunk = row * row_bytes // 128 % (row_bytes // 16)
        images.append((row, column(chunk * 128 // bits)))
    return LinearLayout({"offset": images}, (8, columns // 2 if fp4_padded else columns))


def tma_box(
    part: Sequence[int], swizzle: int, bits: int, transposed: bool, fp4_padded: bool
) -> list[int] | NoLayout:
    """The box that one TMA message writes of a CTA's tile `part`."""
    inner, packing = 0 if transposed else len(part) - 1, 2 if fp4_padded else 1
    box = [min(size, TMA_BOX_LIMIT) for size in part]
    box[inner] = min(part[inner] * packing, TMA_BOX_LIMIT)
    if swizzle:
        if box[inner] * bits < swizzle * 8:
            return NoLayout(
                f"a {swizzle}-byte swizzle needs at least {swizzle * 8 // bits // packing} "
                f"elements along dimension {inner}, but the tile has {part[inner]}"
            )
        box[inner] = swizzle * 8 // bits
    box[inner] //= packing
    return box


def nvmma(
    swizzle: int, bits: int, transposed: bool, fp4_padded: bool, cga: Bases, shape: Sequence[int]
) -> LinearLayout | NoLayout:
    """A tile as TMA writes it: box after box, each swizzled."""
    rank = len(shape)
    box = tma_box(shape_per_cta(shape, cga), swizzle, bits, transposed, fp4_padded)
    if isinstance(box, NoLayout):
        return box
    if transposed and rank > 2:
        return NoLayout("only a matrix can be stored transposed")
    stored = box[::-1] if transposed else box
    rows = math.prod(stored[:-1])
    if swizzle == 0:
        tile = grid("offset", stored, row_major(rank))
    elif rows < 8:
        return NoLayout(f"a {swizzle}-byte swizzle needs at least 8 rows, but the tile has {rows}")
    else:
        atom = swizzle_atom(swizzle, bits, fp4_padded)
        tile = repeat(atom, "offset", (rows, stored[-1]), (0, 1)).reshape(stored)
    if transposed:
        tile = tile.transpose(row_major(rank))
    return fit(tile, range(rank) if swizzle else row_major(rank), cga, shape)
