"""Fitting a hardware tile to a tensor: repeat it, clip it, and split the tensor over a cluster."""

from collections.abc import Iterable, Sequence

from .gf2 import powers_below
from .linear import Bases, LinearLayout, tensor_dims


def unit(in_dims: Iterable[str], rank: int) -> LinearLayout:
    """One place that holds one element. It fixes the order of dimensions in a product."""
    return LinearLayout(dict.fromkeys(in_dims, ()), (1,) * rank)


def grid(
    in_dim: str, counts: Sequence[int], order: Iterable[int], broadcast: int | None = None
) -> LinearLayout:
    """`counts[axis]` steps along each axis in `order`, fastest first; along `broadcast`, copies."""
    axes = range(len(counts))
    images = [
        [step if axis == moved != broadcast else 0 for axis in axes]
        for moved in order
        for step in powers_below(counts[moved])
    ]
    return LinearLayout({in_dim: images}, [1 if a == broadcast else counts[a] for a in axes])


def row_major(rank: int) -> list[int]:
    """The axes of a row-major tensor, fastest first."""
    return list(reversed(range(rank)))


def extent(bases: Iterable[Sequence[int]], rank: int) -> tuple[int, ...]:
    """The smallest shape that holds all of `bases`."""
    reach = [0] * rank
    for image in bases:
        reach = [seen | value for seen, value in zip(reach, image, strict=True)]
    return tuple(1 << seen.bit_length() for seen in reach)


def repeat(
    tile: LinearLayout, in_dim: str, shape: Sequence[int], order: Iterable[int]
) -> LinearLayout:
    """Extend `in_dim` with copies of `tile`, along the axes in `order`, until it covers `shape`."""
    counts = [max(1, size // covered) for size, covered in zip(shape, tile.shape, strict=True)]
    return tile * grid(in_dim, counts, order) if max(counts, default=1) > 1 else tile


def clip(layout: LinearLayout, shape: Sequence[int]) -> LinearLayout:
    """Wrap coordinates that fall outside `shape`: those places then hold copies."""
    sizes = tuple(min(pair) for pair in zip(layout.shape, shape, strict=True))
    if sizes == layout.shape:
        return layout
    bases = {
        name: [[value % size for value, size in zip(image, sizes, strict=True)] for image in own]
        for name, own in layout.bases.items()
    }
    return LinearLayout(bases, tensor_dims(sizes))


def shape_per_cta(shape: Sequence[int], cga: Bases) -> tuple[int, ...]:
    """The part of a tensor that each CTA holds, when `cga` maps the CTA's number to its part."""
    splits = extent(cga, len(shape))
    return tuple(size // min(size, split) for size, split in zip(shape, splits, strict=True))


def fit(tile: LinearLayout, order: Iterable[int], cga: Bases, shape: Sequence[int]) -> LinearLayout:
    """The layout of a whole tensor. The tile's first input numbers its repeats, in `order`."""
    part = shape_per_cta(shape, cga)
    within_cta = clip(repeat(tile, next(iter(tile.bases)), part, order), part)
    return within_cta * clip(LinearLayout({"block": cga}, extent(cga, len(shape))), shape)


def without_axis(bases: Bases, axis: int) -> Bases:
    return tuple(image[:axis] + image[axis + 1 :] for image in bases)


def axis_order(bases: Bases, rank: int) -> list[int]:
    """The axes in the order in which `bases` first move along them; the others follow row-major."""
    moved = [next(axis for axis, step in enumerate(image) if step) for image in bases if any(image)]
    return list(dict.fromkeys([*moved, *row_major(rank)]))


def block_steps(layout: LinearLayout) -> Bases:
    """The `block` bases of a layout, counted in the parts that CTAs hold instead of in elements."""
    blocks = layout.bases["block"]
    ranks = [sorted({0, *steps}) for steps in zip(*blocks, strict=True)]
    return tuple(
        tuple(1 << steps.index(step) >> 1 for step, steps in zip(image, ranks, strict=True))
        for image in blocks
    )
