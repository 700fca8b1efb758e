"""Ops with a destination and no region."""

from collections.abc import Sequence

from xdsl.dialects.builtin import IntegerAttr, i64
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    var_operand_def,
    var_result_def,
)

from ...ir.types import INDEX
from .._definitions.constraints import I64_ARRAY, bound, updated
from .._definitions.destinations import DestinationOp
from .._definitions.index_lists import verify_indices
from .._definitions.lazy import irdl_op_definition
from .._definitions.slices import Indices

_TILING = (
    "(`outer_dims_perm` `=` $outer_dims_perm^)? `inner_dims_pos` `=` $inner_dims_pos"
    " `inner_tiles` `=` custom<Indices>($inner_tiles, $static_inner_tiles)"
    " `into` $dest attr-dict `:` type($source) `->` type($dest)"
)


class _Tiling(DestinationOp):
    inner_tiles = var_operand_def(INDEX)
    result = var_result_def(updated("D"))
    outer_dims_perm = opt_prop_def(I64_ARRAY)
    inner_dims_pos = prop_def(I64_ARRAY)
    static_inner_tiles = prop_def(I64_ARRAY)
    custom_directives = (Indices,)

    @property
    def destinations(self) -> Sequence[SSAValue]:
        return self.operands[1:2]

    def verify_(self) -> None:
        super().verify_()
        verify_indices(self.static_inner_tiles, self.inner_tiles, "tile sizes")


@irdl_op_definition
class PackOp(_Tiling):
    name = "linalg.pack"
    source = operand_def()
    dest = operand_def(bound("D"))
    padding_value = opt_operand_def()
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = (
        f"$source (`padding_value` `(` $padding_value^ `:` type($padding_value) `)`)? {_TILING}"
    )


@irdl_op_definition
class UnPackOp(_Tiling):
    name = "linalg.unpack"
    source = operand_def()
    dest = operand_def(bound("D"))
    assembly_format = f"$source {_TILING}"


@irdl_op_definition
class SoftmaxOp(DestinationOp):
    name = "linalg.softmax"
    input = operand_def()
    output = operand_def()
    result = var_result_def()
    dimension = prop_def(IntegerAttr.constr(i64))
    assembly_format = (
        "attr-dict `dimension` `(` $dimension `)` `ins` `(` $input `:` type($input) `)`"
        " `outs` `(` $output `:` type($output) `)` (`->` type($result)^)?"
    )

    @property
    def destinations(self) -> Sequence[SSAValue]:
        return (self.output,)
