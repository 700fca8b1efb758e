"""Ops that build vectors and move their elements about."""

from collections.abc import Sequence
from math import prod
from typing import ClassVar

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, VectorType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    operand_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import Pure

from ...ir.types import INDEX, shape_of
from .._definitions.checks import require, require_every_element, require_rank, require_same_element
from .._definitions.constraints import I64_ARRAY, Derived, DerivedRange, bound, element
from .._definitions.index_lists import Index, IndexArray, split_indices, verify_indices
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Op
from .._definitions.respelled import Respelled, Style
from .._definitions.slices import Indices

_KEEPS_ELEMENT = "it must keep the element type"

_VECTOR = bound("V", VectorType)


class PureOp(Op):
    traits = traits_def(Pure())


class _Conversion(PureOp):
    source = operand_def()
    result = result_def(VectorType)
    assembly_format = "$source attr-dict `:` type($source) `to` type($result)"


@irdl_op_definition
class BitcastOp(_Conversion):
    name = "vector.bitcast"


@irdl_op_definition
class BroadcastOp(_Conversion):
    name = "vector.broadcast"

    def verify_(self) -> None:
        require_same_element(self.source.type, self.result.type, _KEEPS_ELEMENT)
        source, result = shape_of(self.source.type), shape_of(self.result.type)
        fits = all(a in (1, b) for a, b in zip(source[::-1], result[::-1], strict=False))
        require(fits and len(source) <= len(result), "the source does not broadcast to the result")


@irdl_op_definition
class ShapeCastOp(_Conversion):
    name = "vector.shape_cast"

    def verify_(self) -> None:
        require_same_element(self.source.type, self.result.type, _KEEPS_ELEMENT)
        same = prod(shape_of(self.source.type)) == prod(shape_of(self.result.type))
        require(same, "it must keep the number of elements")


@irdl_op_definition
class TransposeOp(PureOp):
    name = "vector.transpose"
    vector = operand_def(VectorType)
    result = result_def(VectorType)
    permutation = prop_def(I64_ARRAY)
    assembly_format = "$vector `,` $permutation attr-dict `:` type($vector) `to` type($result)"

    def verify_(self) -> None:
        shape, order = shape_of(self.vector.type), self.permutation.get_values()
        require(
            sorted(order) == list(range(len(shape))), "it needs a permutation of the dimensions"
        )
        permuted = tuple(shape[position] for position in order)
        require(shape_of(self.result.type) == permuted, "the result must have the permuted shape")


def _verify_part(whole: Attribute, part: Attribute, position: IndexArray) -> None:
    require_same_element(whole, part, _KEEPS_ELEMENT)
    shape = shape_of(whole)
    fits = len(position) <= len(shape) and shape[len(position) :] == shape_of(part)
    require(fits, "the position does not select a value of that type")


@irdl_op_definition
class ExtractOp(PureOp):
    name = "vector.extract"
    vector = operand_def(VectorType)
    dynamic_position = var_operand_def(INDEX)
    result = result_def()
    static_position = prop_def(I64_ARRAY)
    custom_directives = (Indices,)
    assembly_format = (
        "$vector `` custom<Indices>($dynamic_position, $static_position) attr-dict"
        " `:` type($result) `from` type($vector)"
    )

    def __init__(self, vector: SSAValue, position: Sequence[Index], result_type: Attribute):
        static, dynamic = split_indices(position)
        super().__init__(
            operands=[vector, dynamic],
            result_types=[result_type],
            properties={"static_position": static},
        )

    def verify_(self) -> None:
        verify_indices(self.static_position, self.dynamic_position, "positions")
        _verify_part(self.vector.type, self.result.type, self.static_position)


@irdl_op_definition
class InsertOp(PureOp):
    name = "vector.insert"
    source = operand_def()
    dest = operand_def(_VECTOR)
    dynamic_position = var_operand_def(INDEX)
    result = result_def(_VECTOR)
    static_position = prop_def(I64_ARRAY)
    custom_directives = (Indices,)
    assembly_format = (
        "$source `,` $dest custom<Indices>($dynamic_position, $static_position) attr-dict"
        " `:` type($source) `into` type($dest)"
    )

    def verify_(self) -> None:
        verify_indices(self.static_position, self.dynamic_position, "positions")
        _verify_part(self.dest.type, self.source.type, self.static_position)


class _StridedSlice(Respelled, PureOp):
    offsets = prop_def(ArrayAttr[IntegerAttr])
    strides = prop_def(ArrayAttr[IntegerAttr])
    STYLE: ClassVar = Style.COMMAS


@irdl_op_definition
class ExtractStridedSliceOp(_StridedSlice):
    name = "vector.extract_strided_slice"
    source = operand_def(VectorType)
    result = result_def(VectorType)
    sizes = prop_def(ArrayAttr[IntegerAttr])
    MOVED: ClassVar = ("offsets", "sizes", "strides")
    FORMAT: ClassVar = "$source attr-dict `:` type($source) `to` type($result)"


@irdl_op_definition
class InsertStridedSliceOp(_StridedSlice):
    name = "vector.insert_strided_slice"
    source = operand_def(VectorType)
    dest = operand_def(_VECTOR)
    result = result_def(_VECTOR)
    MOVED: ClassVar = ("offsets", "strides")
    FORMAT: ClassVar = "$source `,` $dest attr-dict `:` type($source) `into` type($dest)"


def _shuffled(vector: VectorType, mask: IndexArray) -> Attribute:
    return VectorType(vector.element_type, [len(mask), *vector.get_shape()[1:]])


@irdl_op_definition
class ShuffleOp(PureOp):
    name = "vector.shuffle"
    v1 = operand_def(_VECTOR)
    v2 = operand_def(VectorType)
    result = result_def(Derived("V", _shuffled, "K"))
    mask = prop_def(bound("K", I64_ARRAY))
    assembly_format = "$v1 `,` $v2 $mask attr-dict `:` type($v1) `,` type($v2)"


@irdl_op_definition
class InterleaveOp(PureOp):
    name = "vector.interleave"
    lhs = operand_def(_VECTOR)
    rhs = operand_def(_VECTOR)
    result = result_def(VectorType)
    assembly_format = "$lhs `,` $rhs attr-dict `:` type($lhs) `->` type($result)"


@irdl_op_definition
class DeinterleaveOp(PureOp):
    name = "vector.deinterleave"
    source = operand_def(VectorType)
    even = result_def(_VECTOR)
    odd = result_def(_VECTOR)
    assembly_format = "$source attr-dict `:` type($source) `->` type($even)"


def _elements(vector: VectorType) -> Sequence[Attribute]:
    count = prod(vector.get_shape())
    require(count <= 1 << 20, "the vector has too many elements to list")
    return (vector.element_type,) * count


@irdl_op_definition
class FromElementsOp(PureOp):
    name = "vector.from_elements"
    elements = var_operand_def(element("V"))
    result = result_def(_VECTOR)
    assembly_format = "$elements attr-dict `:` type($result)"

    def verify_(self) -> None:
        require_every_element(self.operand_types, self.result.type)


@irdl_op_definition
class ToElementsOp(PureOp):
    name = "vector.to_elements"
    source = operand_def(_VECTOR)
    elements = var_result_def(DerivedRange("V", _elements))
    assembly_format = "$source attr-dict `:` type($source)"


@irdl_op_definition
class StepOp(PureOp):
    name = "vector.step"
    result = result_def(VectorType)
    assembly_format = "attr-dict `:` type($result)"


@irdl_op_definition
class VScaleOp(PureOp):
    name = "vector.vscale"
    result = result_def(INDEX)
    assembly_format = "attr-dict"


@irdl_op_definition
class CreateMaskOp(PureOp):
    name = "vector.create_mask"
    mask_dim_sizes = var_operand_def(INDEX)
    mask_vector = result_def(VectorType)
    assembly_format = "$mask_dim_sizes attr-dict `:` type($mask_vector)"

    def verify_(self) -> None:
        if shape_of(self.mask_vector.type):
            require_rank(self.mask_vector.type, len(self.mask_dim_sizes), "sizes")


@irdl_op_definition
class ConstantMaskOp(PureOp):
    name = "vector.constant_mask"
    mask_vector = result_def(VectorType)
    mask_dim_sizes = prop_def(I64_ARRAY)
    assembly_format = "$mask_dim_sizes attr-dict `:` type($mask_vector)"
