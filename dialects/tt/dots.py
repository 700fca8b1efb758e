"""Matrix products on tensors."""

from math import prod
from typing import ClassVar

from xdsl.dialects.builtin import BoolAttr
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    VarConstraint,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import Pure

from ...ir import interfaces
from ...ir.release import Release, rules_of
from ...ir.types import encoding_of, shape_of
from .._definitions.checks import require
from .._definitions.constraints import I32_ATTR
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value, type_of
from .._definitions.values import TRUE, i32_attr, is_set
from ..encodings import DotOperandEncodingAttr, Encoding
from .base import TritonOp
from .constraints import FLOAT_OR_BYTE_TENSOR, FLOAT_TENSOR, NUMBER_TENSOR
from .enums import InputPrecision, ScaleDotElemType
from .types import bitwidth


def verify_product(a: tuple[int, ...], b: tuple[int, ...], d: tuple[int, ...]) -> None:
    """The shapes are [M, K], [K, N] and [M, N], perhaps after one batch dimension."""
    require(len(a) == len(b) == len(d) and len(d) in (2, 3), "all operands must be 2D, or all 3D")
    require(a[:-2] == b[:-2] == d[:-2], "all operands must have the same batch size")
    require(a[-1] == b[-2], f"A and B must agree on K, but have {a[-1]} and {b[-2]}")
    require((a[-2], b[-1]) == d[-2:], f"the accumulator must be {a[-2]}x{b[-1]}")


def unpacked(operand: SSAValue, format: ScaleDotElemType, axis: int) -> tuple[int, ...]:
    """The shape of a matrix, counted in elements even if it has two in each byte along `axis`."""
    shape = list(shape_of(operand.type))
    if format is ScaleDotElemType.E2M1 and len(shape) >= 2:
        shape[axis] *= 2
    return tuple(shape)


class PrecisionOp(TritonOp, interfaces.Mma):
    """A product whose `f32` operands and 8-bit sums may trade accuracy for speed."""

    input_precision = opt_prop_def(
        Case(InputPrecision), InputPrecision.IEEE.attribute, prop_name="inputPrecision"
    )
    max_num_imprecise_acc = opt_prop_def(I32_ATTR, i32_attr(0), prop_name="maxNumImpreciseAcc")


@irdl_op_definition
class DotOp(PrecisionOp):
    """`a @ b + c`."""

    name = "tt.dot"

    T: ClassVar = VarConstraint("T", NUMBER_TENSOR)
    a = operand_def(NUMBER_TENSOR)
    b = operand_def(NUMBER_TENSOR)
    c = operand_def(T)
    d = result_def(T)

    traits = traits_def(Pure())

    def __init__(
        self,
        a: Value,
        b: Value,
        c: Value,
        input_precision: InputPrecision = InputPrecision.IEEE,
        max_num_imprecise_acc: int = 0,
    ):
        super().__init__(
            operands=[a, b, c],
            result_types=[type_of(c)],
            properties={
                "inputPrecision": input_precision.attribute,
                "maxNumImpreciseAcc": i32_attr(max_num_imprecise_acc),
            },
        )

    assembly_format = (
        "$a `,` $b `,` $c (`,` `inputPrecision` `=` custom<Enum>($inputPrecision)^)?"
        " attr-dict `:` type($a) `*` type($b) `->` type($d)"
    )

    def verify_(self) -> None:
        verify_product(shape_of(self.a.type), shape_of(self.b.type), shape_of(self.c.type))
        require(bitwidth(self.a.type) == bitwidth(self.b.type), "A and B must be equally wide")
        a, b, c = map(encoding_of, self.operand_types)
        require((a is None) == (b is None), "A and B must both have a layout, or neither")
        require(a is None or c is not None, "the accumulator needs a layout if A and B have one")
        if isinstance(a, DotOperandEncodingAttr) and isinstance(b, DotOperandEncodingAttr):
            require((a.op_idx, b.op_idx) == (0, 1), "the layouts of A and B need opIdx 0 and 1")
            require(
                a.parent == b.parent == c, "the accumulator's layout must be A's and B's parent"
            )
            require(a.k_width == b.k_width, "the layouts of A and B must have the same kWidth")
        else:
            require(not isinstance(a, Encoding), "A and B need dot-operand layouts")


@irdl_op_definition
class DotScaledOp(TritonOp, interfaces.Mma):
    """`a @ b + c`, where blocks of `a` and `b` along K each have a scale factor."""

    name = "tt.dot_scaled"

    T: ClassVar = VarConstraint("T", FLOAT_TENSOR)
    a = operand_def(FLOAT_OR_BYTE_TENSOR)
    b = operand_def(FLOAT_OR_BYTE_TENSOR)
    c = operand_def(T)
    a_scale = opt_operand_def(FLOAT_OR_BYTE_TENSOR)
    b_scale = opt_operand_def(FLOAT_OR_BYTE_TENSOR)
    a_elem_type = prop_def(Case(ScaleDotElemType))
    b_elem_type = prop_def(Case(ScaleDotElemType))
    fast_math = prop_def(BoolAttr, prop_name="fastMath")
    lhs_k_pack = opt_prop_def(BoolAttr, TRUE)
    rhs_k_pack = opt_prop_def(BoolAttr, TRUE)
    d = result_def(T)

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(Pure())

    def __init__(
        self,
        a: Value,
        b: Value,
        c: Value,
        a_scale: Value | None,
        b_scale: Value | None,
        a_elem_type: ScaleDotElemType,
        b_elem_type: ScaleDotElemType,
        *,
        fast_math: bool = False,
    ):
        super().__init__(
            operands=[a, b, c, a_scale, b_scale],
            result_types=[type_of(c)],
            properties={
                "a_elem_type": a_elem_type.attribute,
                "b_elem_type": b_elem_type.attribute,
                "fastMath": BoolAttr.from_bool(fast_math),
            },
        )

    assembly_format = (
        "$a (`scale` $a_scale^)? `,` $b (`scale` $b_scale^)? `,` $c"
        " `lhs` `=` custom<Enum>($a_elem_type) `rhs` `=` custom<Enum>($b_elem_type) attr-dict"
        " `:` type($a) (`,` type($a_scale)^)? `*` type($b) (`,` type($b_scale)^)? `->` type($d)"
    )

    def verify_(self) -> None:
        a_format, b_format = map(ScaleDotElemType.of, (self.a_elem_type, self.b_elem_type))
        a = unpacked(self.a, a_format, -1 if is_set(self.lhs_k_pack) else -2)
        b = unpacked(self.b, b_format, -2 if is_set(self.rhs_k_pack) else -1)
        verify_product(a, b, shape_of(self.c.type))
        with rules_of(Release.V3_9, self):
            for scale, rows in ((self.a_scale, a[-2]), (self.b_scale, b[-1])):
                if scale is not None and prod(shape := shape_of(scale.type)) > 1:
                    block = a[-1] // shape[-1]
                    require(block in (16, 32), f"a scale must serve 16 or 32 elements, not {block}")
                    require(shape[-2:-1] == (rows,), f"the scales must have {rows} rows")
