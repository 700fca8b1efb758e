"""Arithmetic on two or four elements in one register."""

from collections.abc import Sequence
from math import prod

from xdsl.ir import Attribute
from xdsl.irdl import prop_def, result_def, traits_def, var_operand_def
from xdsl.traits import Pure

from ...ir.types import element_of, is_float, shape_of
from .._definitions.checks import require
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from ..tt.base import TritonOp
from ..tt.constraints import FLOAT_OR_BYTE_TENSOR, FLOAT_TENSOR
from ..tt.types import bitwidth
from .attributes import PackedArithOpKind


@irdl_op_definition
class PackedArithOp(TritonOp):
    """Elementwise arithmetic by a packed instruction. An `i8` operand holds 4-bit floats."""

    name = "ttng.packed_arith"

    args = var_operand_def(FLOAT_OR_BYTE_TENSOR)
    op_kind = prop_def(Case(PackedArithOpKind))
    result = result_def(FLOAT_TENSOR)

    traits = traits_def(Pure())

    def __init__(self, kind: PackedArithOpKind, args: Sequence[Value], result_type: Attribute):
        super().__init__(
            operands=[args], result_types=[result_type], properties={"op_kind": kind.attribute}
        )

    assembly_format = "custom<Enum>($op_kind) $args attr-dict `:` functional-type($args, $result)"

    def verify_(self) -> None:
        kind = PackedArithOpKind.of(self.op_kind)
        count = 3 if kind is PackedArithOpKind.FMA else 2
        require(len(self.args) == count, f"{kind.keyword} takes {count} operands")
        shape = shape_of(self.result.type)
        for index, type in enumerate(self.operand_types):
            if is_float(element_of(type)):
                require(shape_of(type) == shape, f"operand {index} must have the result's shape")
            else:
                require(2 * prod(shape_of(type)) == prod(shape), f"operand {index} must hold pairs")
        require(
            max(map(bitwidth, (*self.operand_types, self.result.type))) <= 32, "f64 has no pack"
        )
