"""MLIR's `tensor` dialect."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import IntegerAttr, TensorType, UnitAttr, UnrankedTensorType, i64
from xdsl.ir import Attribute, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.traits import IsTerminator, NoMemoryEffect, Pure, RecursiveMemoryEffect

from ..ir import effects as fx
from ..ir import interfaces, types
from ..ir.types import INDEX
from ._definitions import slices
from ._definitions.checks import (
    require,
    require_dynamic_sizes,
    require_elements,
    require_every_element,
    require_rank,
    require_types,
    terminator_of,
)
from ._definitions.constraints import I64_ARRAY, bound, element
from ._definitions.destinations import WritesSharedOutput
from ._definitions.dialect import dialect_of
from ._definitions.index_lists import Index, verify_indices
from ._definitions.lazy import irdl_op_definition
from ._definitions.op import Op
from .scf import InParallelOp

_TENSOR = bound("T", TensorType)
_ANY_TENSOR = TensorType | UnrankedTensorType


class _PureOp(Op):
    traits = traits_def(Pure())


@irdl_op_definition
class EmptyOp(_PureOp):
    """A tensor of which only the shape is defined."""

    name = "tensor.empty"
    dynamic_sizes = var_operand_def(INDEX)
    tensor = result_def(TensorType)
    assembly_format = "`(` $dynamic_sizes `)` attr-dict `:` type($tensor)"

    def __init__(self, dynamic_sizes: Sequence[SSAValue], tensor_type: Attribute):
        super().__init__(operands=[dynamic_sizes], result_types=[tensor_type])

    def verify_(self) -> None:
        require_dynamic_sizes(self.tensor.type, len(self.dynamic_sizes))


class _Cast(_PureOp):
    source = operand_def(_ANY_TENSOR)
    dest = result_def(_ANY_TENSOR)
    assembly_format = "$source attr-dict `:` type($source) `to` type($dest)"


@irdl_op_definition
class CastOp(_Cast, interfaces.TensorView):
    name = "tensor.cast"


@irdl_op_definition
class BitcastOp(_Cast):
    name = "tensor.bitcast"


@irdl_op_definition
class DimOp(Op):
    name = "tensor.dim"
    source = operand_def(_ANY_TENSOR)
    index = operand_def(INDEX)
    result = result_def(INDEX)
    traits = traits_def(NoMemoryEffect())
    assembly_format = "attr-dict $source `,` $index `:` type($source)"


@irdl_op_definition
class RankOp(_PureOp):
    name = "tensor.rank"
    tensor = operand_def(_ANY_TENSOR)
    result = result_def(INDEX)
    assembly_format = "$tensor attr-dict `:` type($tensor)"


@irdl_op_definition
class ExtractOp(_PureOp):
    name = "tensor.extract"
    tensor = operand_def(_TENSOR)
    indices = var_operand_def(INDEX)
    result = result_def(element("T"))
    assembly_format = "$tensor `[` $indices `]` attr-dict `:` type($tensor)"

    def verify_(self) -> None:
        require_rank(self.tensor.type, len(self.indices), "indices")


@irdl_op_definition
class InsertOp(_PureOp):
    name = "tensor.insert"
    scalar = operand_def(element("T"))
    dest = operand_def(_TENSOR)
    indices = var_operand_def(INDEX)
    result = result_def(_TENSOR)
    assembly_format = "$scalar `into` $dest `[` $indices `]` attr-dict `:` type($dest)"

    def verify_(self) -> None:
        require_rank(self.dest.type, len(self.indices), "indices")
        require_elements([self.scalar.type], self.dest.type)


@irdl_op_definition
class ExtractSliceOp(slices.SliceOp, _PureOp, interfaces.TensorView):
    name = "tensor.extract_slice"
    source = operand_def(TensorType)
    result = result_def(TensorType)
    assembly_format = f"$source {slices.SLICE} attr-dict `:` type($source) `to` type($result)"

    def __init__(self, source: SSAValue, result_type: Attribute, *box: Sequence[Index]):
        """`box` is the offsets, the sizes and the strides."""
        self.init_slice([source], [result_type], *box)

    def verify_(self) -> None:
        self.verify_slice(self.source.type, self.result.type)


class _Insertion(slices.SliceOp):
    source = operand_def(TensorType)
    dest = operand_def(_TENSOR)
    assembly_format = (
        f"$source `into` $dest {slices.SLICE} attr-dict `:` type($source) `into` type($dest)"
    )

    def verify_(self) -> None:
        self.verify_slice(self.dest.type, self.source.type)


@irdl_op_definition
class InsertSliceOp(_Insertion, _PureOp):
    name = "tensor.insert_slice"
    result = result_def(_TENSOR)

    def __init__(self, source: SSAValue, dest: SSAValue, *box: Sequence[Index]):
        self.init_slice([source, dest], [dest.type], *box)


@irdl_op_definition
class ParallelInsertSliceOp(_Insertion):
    """A worker's part of a shared output of `scf.forall`."""

    name = "tensor.parallel_insert_slice"
    traits = traits_def(fx.Declared(), WritesSharedOutput())

    def __init__(self, source: SSAValue, dest: SSAValue, *box: Sequence[Index]):
        self.init_slice([source, dest], [], *box)

    def effects(self) -> Iterator[fx.Effect]:
        return iter(())

    def verify_(self) -> None:
        super().verify_()
        parent = self.parent_op()
        in_place = parent is None or isinstance(parent, InParallelOp)
        require(in_place, "expects parent op 'scf.forall.in_parallel'")


@irdl_op_definition
class CollapseShapeOp(slices.ReshapeOp, _PureOp, interfaces.TensorView):
    name = "tensor.collapse_shape"
    src = operand_def(TensorType)
    result = result_def(TensorType)
    assembly_format = slices.COLLAPSE

    def verify_(self) -> None:
        self.verify_reshape(self.src.type, self.result.type)


@irdl_op_definition
class ExpandShapeOp(slices.ReshapeOp, _PureOp, interfaces.TensorView):
    name = "tensor.expand_shape"
    src = operand_def(TensorType)
    output_shape = var_operand_def(INDEX)
    result = result_def(TensorType)
    static_output_shape = prop_def(I64_ARRAY)
    assembly_format = slices.EXPAND

    def verify_(self) -> None:
        verify_indices(self.static_output_shape, self.output_shape, "sizes")
        self.verify_reshape(self.result.type, self.src.type)


@irdl_op_definition
class ReshapeOp(_PureOp):
    name = "tensor.reshape"
    source = operand_def(_ANY_TENSOR)
    shape = operand_def(TensorType)
    result = result_def(_ANY_TENSOR)
    assembly_format = "$source `(` $shape `)` attr-dict `:` functional-type(operands, results)"


@irdl_op_definition
class ConcatOp(_PureOp):
    name = "tensor.concat"
    inputs = var_operand_def(TensorType)
    result = result_def(TensorType)
    dim = prop_def(IntegerAttr.constr(i64))
    assembly_format = "`dim` `(` $dim `)` $inputs attr-dict `:` functional-type(operands, results)"


@irdl_op_definition
class FromElementsOp(_PureOp):
    name = "tensor.from_elements"
    elements = var_operand_def(element("T"))
    result = result_def(_TENSOR)
    assembly_format = "$elements attr-dict `:` type($result)"

    def verify_(self) -> None:
        require_every_element(self.operand_types, self.result.type)


@irdl_op_definition
class SplatOp(_PureOp):
    name = "tensor.splat"
    input = operand_def(element("T"))
    dynamic_sizes = var_operand_def(INDEX)
    result = result_def(_TENSOR)
    assembly_format = "$input (`[` $dynamic_sizes^ `]`)? attr-dict `:` type($result)"

    def verify_(self) -> None:
        require_dynamic_sizes(self.result.type, len(self.dynamic_sizes))
        require_elements([self.input.type], self.result.type)


@irdl_op_definition
class YieldOp(_PureOp):
    name = "tensor.yield"
    value = operand_def()
    traits = traits_def(IsTerminator())
    assembly_format = "$value attr-dict `:` type($value)"


def _verify_generator(region: Region, result: Attribute) -> None:
    indices = [INDEX] * len(types.shape_of(result))
    require_types(region.block.arg_types, indices, "the block arguments")
    yielded = terminator_of(region.block, YieldOp).operand_types
    require_types(yielded, [types.element_of(result)], "the yielded value")


@irdl_op_definition
class GenerateOp(Op):
    name = "tensor.generate"
    dynamic_extents = var_operand_def(INDEX)
    result = result_def(TensorType)
    body = region_def("single_block")
    traits = traits_def(RecursiveMemoryEffect())
    assembly_format = "$dynamic_extents $body attr-dict `:` type($result)"

    def verify_(self) -> None:
        require_dynamic_sizes(self.result.type, len(self.dynamic_extents))
        _verify_generator(self.body, self.result.type)


@irdl_op_definition
class PadOp(Op):
    name = "tensor.pad"
    source = operand_def(TensorType)
    low = var_operand_def(INDEX)
    high = var_operand_def(INDEX)
    result = result_def(TensorType)
    static_low = prop_def(I64_ARRAY)
    static_high = prop_def(I64_ARRAY)
    nofold = opt_prop_def(UnitAttr)
    region = region_def("single_block")
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(RecursiveMemoryEffect())
    custom_directives = (slices.Indices,)
    assembly_format = (
        "$source (`nofold` $nofold^)? `low` `` custom<Indices>($low, $static_low)"
        " `high` `` custom<Indices>($high, $static_high) $region attr-dict"
        " `:` type($source) `to` type($result)"
    )

    def verify_(self) -> None:
        for static, dynamic in ((self.static_low, self.low), (self.static_high, self.high)):
            verify_indices(static, dynamic, "paddings")
            require_rank(self.source.type, len(static), "paddings")
        _verify_generator(self.region, self.result.type)


DIALECT = dialect_of("tensor", globals())
