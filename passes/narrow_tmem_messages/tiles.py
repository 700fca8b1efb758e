"""Pieces of a tensor, side by side along one axis: their layouts, and splitting and joining them.

A piece keeps each element in the thread that has it in the whole, if the pieces differ only in
register numbers. If lanes or warps tell them apart, as when two warpgroups each hold half of the
columns, all threads get a share of every piece instead.
"""

from collections.abc import Sequence

from xdsl.builder import Builder
from xdsl.ir import Attribute, SSAValue

from ...dialects import encodings, tt, ttg
from ...dialects.tt.types import element_of, encoding_of, shape_of, tensor
from ...layouts import LinearLayout
from ...layouts.gf2 import log2
from ...layouts.linear import Basis
from ...layouts.tiling import clip
from ..support.refusal import Refusal, existing


def layout_in(shape: Sequence[int], encoding: Attribute | None) -> LinearLayout:
    if not isinstance(encoding, encodings.DistributedEncoding):
        raise Refusal("a tensor has no register layout")
    layout = existing(encodings.to_linear_layout(shape, encoding), "a tensor has no layout")
    if not layout.is_permutation():
        raise Refusal("a register layout is swizzled")
    return layout.without_broadcast("register")


def piece_shape(shape: Sequence[int], axis: int | None, width: int) -> tuple[int, ...]:
    return tuple(width if index == axis else size for index, size in enumerate(shape))


def piece_encoding(type: Attribute, axis: int, width: int, *, by_rows: bool) -> Attribute:
    """The layout of a piece. Threads that would be left with copies take registers' elements:

    those along `axis`, as tensor memory needs, or with `by_rows` the others, which keeps the
    accesses to global memory as wide as they were.
    """
    encoding, shape = encoding_of(type), piece_shape(shape_of(type), axis, width)
    whole = layout_in(shape_of(type), encoding)
    if any(image[axis] >= width for image in whole.bases["block"]):
        raise Refusal("the pieces would belong to different CTAs")
    registers = [image for image in whole.bases["register"] if image[axis] < width]
    spare = sorted(image for image in registers if bool(image[axis]) != by_rows)
    threads: dict[str, list[Basis]] = {name: list(whole.bases[name]) for name in ("lane", "warp")}
    for images in reversed(threads.values()):
        for bit in reversed(range(len(images))):
            if images[bit][axis] >= width and spare:
                images[bit] = spare.pop()
                registers.remove(images[bit])
    layout = clip(whole.with_bases(register=registers, **threads), shape)
    assert encoding is not None
    if layout == encodings.to_linear_layout(shape, encoding):
        return encoding
    return encodings.LinearEncodingAttr(**layout.bases)


def same_threads(shape: Sequence[int], first: Attribute, second: Attribute) -> bool:
    """Whether a conversion between two layouts only renames registers."""
    return first == second or not moves(layout_in(shape, first), layout_in(shape, second))


def fits_in_registers(
    whole: Attribute, piece: Attribute, axis: int, width: int, *, shuffles: bool = True
) -> bool:
    """Whether a tensor and its pieces in the encoding `piece` convert with no shared memory.

    Triton shuffles only if at most one bit of the lane changes places with a register's.
    """
    shape = shape_of(whole)
    pieces = layout_in(piece_shape(shape, axis, width), piece)
    moved = moves(layout_in(shape, encoding_of(whole)), pieces)
    if not moved:
        return True
    name, old, new = moved[0]
    return shuffles and len(moved) == 1 and name == "lane" and old[axis] >= width and any(new)


def moves(first: LinearLayout, second: LinearLayout) -> list[tuple[str, Basis, Basis]]:
    names = ("lane", "warp", "block")
    if any(first.in_size(name) != second.in_size(name) for name in names):
        raise Refusal("two layouts are for different numbers of threads")
    pairs = (
        (n, *pair) for n in names for pair in zip(first.bases[n], second.bases[n], strict=True)
    )
    return [(name, old, new) for name, old, new in pairs if old != new]


def convert(builder: Builder, value: SSAValue, encoding: Attribute) -> SSAValue:
    if encoding_of(value.type) == encoding:
        return value
    return builder.insert(ttg.ConvertLayoutOp(value, encoding)).result


def join(builder: Builder, pieces: Sequence[SSAValue], axis: int, whole: Attribute) -> SSAValue:
    rank = len(shape_of(whole))
    while len(pieces) > 1:
        # Far pieces pair first, so that the new axes come out most significant first.
        half = len(pieces) // 2
        pairs = zip(pieces[:half], pieces[half:], strict=True)
        pieces = [builder.insert(tt.JoinOp(low, high)).result for low, high in pairs]
    joined = len(shape_of(pieces[0].type))
    order = [*range(axis), *range(rank, joined), *range(axis, rank)]
    value = builder.insert(tt.TransOp(pieces[0], order)).result
    value = builder.insert(tt.ReshapeOp(value, shape_of(whole))).result
    encoding = encoding_of(whole)
    assert encoding is not None
    return convert(builder, value, encoding)


def split(
    builder: Builder, value: SSAValue, axis: int, width: int, encoding: Attribute
) -> list[SSAValue]:
    shape = shape_of(value.type)
    bits = log2(shape[axis] // width)
    steps = [
        tuple(width << bit if i == axis else 0 for i in range(len(shape))) for bit in range(bits)
    ]
    piece = layout_in(piece_shape(shape, axis, width), encoding)
    stacked = LinearLayout({**piece.bases, "register": [*piece.bases["register"], *steps]}, shape)
    if layout_in(shape, encoding_of(value.type)) != stacked:
        value = convert(builder, value, encodings.LinearEncodingAttr(**stacked.bases))
    unfolded = [*shape[:axis], *[2] * bits, width, *shape[axis + 1 :]]
    value = builder.insert(tt.ReshapeOp(value, unfolded)).result
    order = [*range(axis), *range(axis + bits, len(unfolded)), *range(axis, axis + bits)]
    pieces: list[SSAValue] = [builder.insert(tt.TransOp(value, order)).result]
    for _ in range(bits):
        halves = [builder.insert(tt.SplitOp(each)) for each in pieces]
        pieces = [*(op.out_lhs for op in halves), *(op.out_rhs for op in halves)]
    return [convert(builder, each, encoding) for each in pieces]


def piece_type(whole: Attribute, axis: int | None, width: int, encoding: Attribute) -> Attribute:
    return tensor(piece_shape(shape_of(whole), axis, width), element_of(whole), encoding)
