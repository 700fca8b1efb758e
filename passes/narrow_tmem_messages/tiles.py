"""Splits a tensor into pieces side by side along one axis, and joins them, in registers."""

from collections.abc import Sequence

from xdsl.builder import Builder
from xdsl.ir import Attribute, SSAValue

from ...analysis.memory.pieces import (
    layout_in,
    piece_shape,
)
from ...dialects import encodings, tt, ttg
from ...ir.types import encoding_of, shape_of
from ...layouts import LinearLayout
from ...layouts.gf2 import log2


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
