"""Ops that give another name to a buffer's memory, or ask about its shape."""

from collections.abc import Iterator
from typing import Self

from xdsl.dialects.builtin import AffineMapAttr, IntegerAttr, MemRefType, i32
from xdsl.ir.affine import AffineDimExpr
from xdsl.irdl import (
    SameVariadicResultSize,
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import AlwaysSpeculatable, NoMemoryEffect, Pure

from ...ir import effects as fx
from ...ir import interfaces, types
from ...ir.types import INDEX
from .._definitions import index_lists, slices, syntax
from .._definitions.checks import require, require_dynamic_sizes, require_rank
from .._definitions.constraints import I64_ARRAY, bound
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Op
from .spaces import ANY_MEMREF, space_of


class _View(Op):
    traits = traits_def(fx.Declared(), AlwaysSpeculatable())

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.results[0], self.operands[0])


class _Cast(_View):
    source = operand_def(ANY_MEMREF)
    dest = result_def(ANY_MEMREF)
    assembly_format = "$source attr-dict `:` type($source) `to` type($dest)"


@irdl_op_definition
class CastOp(_Cast):
    name = "memref.cast"


@irdl_op_definition
class MemorySpaceCastOp(_Cast):
    name = "memref.memory_space_cast"


@irdl_op_definition
class AssumeAlignmentOp(_View):
    name = "memref.assume_alignment"
    memref = operand_def(bound("M", MemRefType))
    result = result_def(bound("M", MemRefType))
    alignment = prop_def(IntegerAttr.constr(i32))
    assembly_format = "$memref `,` $alignment attr-dict `:` type($memref)"


@irdl_op_definition
class ViewOp(_View):
    """The bytes of `source` from `byte_shift` on, as another type."""

    name = "memref.view"
    source = operand_def(MemRefType)
    byte_shift = operand_def(INDEX)
    sizes = var_operand_def(INDEX)
    result = result_def(MemRefType)
    assembly_format = (
        "$source `[` $byte_shift `]` `` `[` $sizes `]` attr-dict"
        " `:` type($source) `to` type($result)"
    )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.source, byte_offset=self.byte_shift)

    def verify_(self) -> None:
        require_dynamic_sizes(self.result.type, len(self.sizes))


@irdl_op_definition
class SubviewOp(slices.SliceOp, _View):
    name = "memref.subview"
    source = operand_def(MemRefType)
    result = result_def(MemRefType)
    assembly_format = f"$source {slices.SLICE} attr-dict `:` type($source) `to` type($result)"

    def effects(self) -> Iterator[fx.Effect]:
        offsets, sizes, strides = self.box
        shape = types.shape_of(self.result.type)
        if set(strides) <= {1} and shape == sizes:
            yield fx.View(self.result, self.source, offsets=offsets)
        elif set(strides) <= {1} and not any(offsets[1:]) and self._is_one_slot(shape):
            yield fx.View(self.result, self.source, index=offsets[0])
        elif set(strides) <= {1}:
            yield fx.View(self.result, self.source, offsets=offsets)
        else:
            yield fx.View(self.result, self.source, somewhere=True)

    def _is_one_slot(self, shape: tuple[int, ...]) -> bool:
        return self.mixed_sizes == (1, *shape) and shape == types.shape_of(self.source.type)[1:]

    def verify_(self) -> None:
        self.verify_slice(self.source.type, self.result.type)


@irdl_op_definition
class ReinterpretCastOp(slices.SliceOp):
    """Not a view of `source`: its offset counts from the start of the whole allocation."""

    name = "memref.reinterpret_cast"
    source = operand_def(ANY_MEMREF)
    result = result_def(MemRefType)
    traits = traits_def(Pure())
    assembly_format = (
        "$source `to` `offset` `` `:` custom<Indices>($offsets, $static_offsets)"
        " `,` `sizes` `` `:` custom<Indices>($sizes, $static_sizes)"
        " `,` `strides` `` `:` custom<Indices>($strides, $static_strides)"
        " attr-dict `:` type($source) `to` type($result)"
    )

    def verify_(self) -> None:
        self.verify_lists()
        require_rank(self.result.type, len(self.static_sizes), "sizes")


@irdl_op_definition
class CollapseShapeOp(slices.ReshapeOp, _View):
    name = "memref.collapse_shape"
    src = operand_def(MemRefType)
    result = result_def(MemRefType)
    assembly_format = slices.COLLAPSE

    def verify_(self) -> None:
        self.verify_reshape(self.src.type, self.result.type)


@irdl_op_definition
class ExpandShapeOp(slices.ReshapeOp, _View):
    name = "memref.expand_shape"
    src = operand_def(MemRefType)
    output_shape = var_operand_def(INDEX)
    result = result_def(MemRefType)
    static_output_shape = prop_def(I64_ARRAY)
    assembly_format = slices.EXPAND

    def verify_(self) -> None:
        index_lists.verify_indices(self.static_output_shape, self.output_shape, "sizes")
        self.verify_reshape(self.result.type, self.src.type)


@irdl_op_definition
class ReshapeOp(Op):
    name = "memref.reshape"
    source = operand_def(ANY_MEMREF)
    shape = operand_def(MemRefType)
    result = result_def(ANY_MEMREF)
    traits = traits_def(fx.Declared())
    assembly_format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(self.shape, space_of(self.shape.type))
        yield fx.View(self.result, self.source)


@irdl_op_definition
class TransposeOp(_View):
    name = "memref.transpose"
    source = operand_def(MemRefType)
    result = result_def(MemRefType)
    permutation = prop_def(AffineMapAttr)

    @property
    def order(self) -> list[int]:
        return [e.position for e in self.permutation.data.results if isinstance(e, AffineDimExpr)]

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.result, self.source, order=self.order)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        source = parser.parse_unresolved_operand()
        permutation = AffineMapAttr(parser.parse_affine_map())
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operand = parser.resolve_operand(source, parser.parse_type())
        parser.parse_keyword("to")
        return cls.create(
            operands=[operand],
            result_types=[parser.parse_type()],
            properties={"permutation": permutation},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        syntax.print_values(printer, self.operands, " ", f" {self.permutation.data}")
        syntax.print_attr_dict(printer, self)
        syntax.print_types(printer, self.operand_types, " : ", " to ")
        printer.print_attribute(self.result.type)

    def verify_(self) -> None:
        rank = len(types.shape_of(self.source.type))
        require(sorted(self.order) == list(range(rank)), "its map must be a permutation")


@irdl_op_definition
class DimOp(Op):
    name = "memref.dim"
    source = operand_def(ANY_MEMREF)
    index = operand_def(INDEX)
    result = result_def(INDEX)
    traits = traits_def(NoMemoryEffect())
    assembly_format = "attr-dict $source `,` $index `:` type($source)"


@irdl_op_definition
class RankOp(Op):
    name = "memref.rank"
    source = operand_def(ANY_MEMREF)
    rank = result_def(INDEX)
    traits = traits_def(Pure())
    assembly_format = "$source attr-dict `:` type($source)"


@irdl_op_definition
class ExtractAlignedPointerAsIndexOp(Op, interfaces.AddressOf):
    name = "memref.extract_aligned_pointer_as_index"
    source = operand_def(ANY_MEMREF)
    aligned_pointer = result_def(INDEX)
    traits = traits_def(Pure())
    assembly_format = "$source `:` type($source) `->` type($aligned_pointer) attr-dict"


@irdl_op_definition
class ExtractStridedMetaDataOp(Op):
    name = "memref.extract_strided_metadata"
    source = operand_def(MemRefType)
    base_buffer = result_def(MemRefType)
    offset = result_def(INDEX)
    sizes = var_result_def(INDEX)
    strides = var_result_def(INDEX)
    irdl_options = (SameVariadicResultSize(),)
    traits = traits_def(Pure())
    assembly_format = "$source `:` type($source) `->` type(results) attr-dict"
