"""The transform scripts that drive IREE's barrier rewrites. They are read and printed, not run."""

from xdsl.dialects.builtin import ArrayAttr, BoolAttr, IntegerAttr
from xdsl.dialects.transform import Transform
from xdsl.irdl import (
    ParsePropInAttrDict,
    operand_def,
    opt_prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.traits import IsTerminator, NoTerminator

from ._definitions.dialect import completed_by, dialect_of
from ._definitions.functions import FunctionLike
from ._definitions.lazy import irdl_op_definition
from ._definitions.op import Op
from ._definitions.syntax import YieldLike


@irdl_op_definition
class NamedSequenceOp(FunctionLike):
    name = "transform.named_sequence"


@irdl_op_definition
class YieldOp(YieldLike):
    name = "transform.yield"
    arguments = var_operand_def()
    traits = traits_def(IsTerminator())


@irdl_op_definition
class MatchOp(Op):
    name = "transform.structured.match"
    target = operand_def()
    result = result_def()
    ops = opt_prop_def(ArrayAttr)
    assembly_format = (
        "(`ops` `{` $ops^ `}`)? `in` $target attr-dict `:` functional-type($target, $result)"
    )


@irdl_op_definition
class SplitHandleOp(Op):
    name = "transform.split_handle"
    handle = operand_def()
    parts = var_result_def()
    fail_on_payload_too_small = opt_prop_def(BoolAttr, default_value=BoolAttr.from_bool(True))
    pass_through_empty_handle = opt_prop_def(BoolAttr, default_value=BoolAttr.from_bool(True))
    irdl_options = (ParsePropInAttrDict(),)
    assembly_format = "$handle attr-dict `:` functional-type($handle, $parts)"


@irdl_op_definition
class ApplyPatternsOp(Op):
    name = "transform.apply_patterns"
    target = operand_def()
    max_iterations = opt_prop_def(IntegerAttr, default_value=IntegerAttr(-1, 64))
    max_num_rewrites = opt_prop_def(IntegerAttr, default_value=IntegerAttr(-1, 64))
    patterns = region_def()
    irdl_options = (ParsePropInAttrDict(),)
    traits = traits_def(NoTerminator())
    assembly_format = "`to` $target $patterns attr-dict `:` type($target)"


@irdl_op_definition
class LowerBarrierRegionPatternsOp(Op):
    name = "transform.apply_patterns.iree.lower_barrier_region"
    assembly_format = "attr-dict"


@irdl_op_definition
class LowerValueBarrierPatternsOp(Op):
    name = "transform.apply_patterns.iree.lower_value_barrier"
    assembly_format = "attr-dict"


@irdl_op_definition
class FuseForallOp(Op):
    name = "transform.iree.fuse_forall"
    producer = operand_def()
    consumer = operand_def()
    result = result_def()
    assembly_format = "$producer `into` $consumer attr-dict `:` functional-type(operands, results)"


DIALECT = completed_by(dialect_of("transform", globals()), Transform)
