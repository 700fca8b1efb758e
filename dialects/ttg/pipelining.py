"""Ops that exist only while Triton pipelines a loop."""

from collections.abc import Sequence
from typing import ClassVar

from xdsl.dialects.builtin import IndexType, IntegerType, i1
from xdsl.ir import Attribute, Region
from xdsl.irdl import (
    VarConstraint,
    lazy_traits_def,
    operand_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_result_def,
)
from xdsl.traits import HasParent, Pure

from .._definitions.constraints import I32_ATTR, Kind
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .._definitions.values import i32_attr
from ..tt.base import TritonOp
from ..tt.reductions import RegionReturnOp

_COUNTER = Kind("an integer or an index", lambda type: isinstance(type, IntegerType | IndexType))


@irdl_op_definition
class PredicateStageOp(TritonOp):
    """Whether stage `stage` of a pipelined loop has work in iteration `iv`."""

    name = "ttg.predicate_stage"

    T: ClassVar = VarConstraint("T", _COUNTER)
    iv = operand_def(T)
    ub = operand_def(T)
    step = operand_def(T)
    max_stage = prop_def(I32_ATTR, prop_name="maxStage")
    stage = prop_def(I32_ATTR)
    result = result_def(i1)

    traits = traits_def(Pure())

    def __init__(self, iv: Value, ub: Value, step: Value, max_stage: int, stage: int):
        super().__init__(
            operands=[iv, ub, step],
            result_types=[i1],
            properties={"maxStage": i32_attr(max_stage), "stage": i32_attr(stage)},
        )

    assembly_format = (
        "$iv `,` $ub `,` $step `maxStage` $maxStage `stage` $stage"
        " attr-dict `:` type($iv) `->` type($result)"
    )


@irdl_op_definition
class MaskOp(TritonOp):
    """Holds ops that are still to be predicated on `pred`."""

    name = "ttg.mask"

    pred = operand_def(i1)
    result = var_result_def()
    region = region_def("single_block")

    def __init__(self, pred: Value, result_types: Sequence[Attribute], region: Region):
        super().__init__(operands=[pred], result_types=[result_types], regions=[region])


@irdl_op_definition
class MaskReturnOp(RegionReturnOp):
    """Gives the results of a `ttg.mask`."""

    name = "ttg.mask.return"

    traits = lazy_traits_def(lambda: (HasParent(MaskOp),))

    assembly_format = "$result attr-dict `:` type($result)"
