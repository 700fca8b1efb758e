"""Matrix products on tensors."""

from typing import ClassVar

from xdsl.dialects.builtin import BoolAttr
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

from ..define import irdl_op_definition
from .base import TritonOp, Value, type_of
from .constraints import FLOAT_TENSOR, I32_ATTR, NUMBER_TENSOR, TRUE, Case, i32_attr
from .enums import InputPrecision, ScaleDotElemType


class PrecisionOp(TritonOp):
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


@irdl_op_definition
class DotScaledOp(TritonOp):
    """`a @ b + c`, where blocks of `a` and `b` along K each have a scale factor."""

    name = "tt.dot_scaled"

    T: ClassVar = VarConstraint("T", FLOAT_TENSOR)
    a = operand_def(NUMBER_TENSOR)
    b = operand_def(NUMBER_TENSOR)
    c = operand_def(T)
    a_scale = opt_operand_def(NUMBER_TENSOR)
    b_scale = opt_operand_def(NUMBER_TENSOR)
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
