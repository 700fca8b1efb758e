"""The mapping onto lanes, and ops that the lanes of a subgroup carry out together."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import ArrayAttr, IntegerAttr, TensorType, UnitAttr, i32
from xdsl.ir import Data, SSAValue
from xdsl.irdl import (
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
)
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.traits import Pure

from ...ir import effects as fx
from ...ir.types import INDEX
from .._definitions.constraints import bound
from .._definitions.destinations import DestinationOp, WritesSharedOutput
from .._definitions.lazy import irdl_attr_definition, irdl_op_definition
from .._definitions.op import Op


@irdl_attr_definition
class LaneIdAttr(Data[int]):
    """Maps a dimension of `scf.forall` onto lanes. Dimension 0 varies fastest."""

    name = "iree_gpu.lane_id"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> int:
        with parser.in_angle_brackets():
            return parser.parse_integer(allow_boolean=False)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


@irdl_op_definition
class CoalescedGatherDMAOp(DestinationOp):
    """A subgroup's copy of `source` into `init`. In `scf.forall.in_parallel` it has no result."""

    name = "iree_gpu.coalesced_gather_dma"
    source = operand_def()
    indices = var_operand_def()
    init = operand_def()
    lane = operand_def(INDEX)
    result = opt_result_def(TensorType)
    in_bounds = opt_prop_def(ArrayAttr)
    traits = traits_def(WritesSharedOutput())
    assembly_format = (
        "$source (`[` $indices^ `]`)? `into` $init `lane` `(` $lane `)` (`in_bounds` $in_bounds^)?"
        " attr-dict `:` type(operands) (`->` type($result)^)?"
    )

    @property
    def destinations(self) -> Sequence[SSAValue]:
        return (self.init,)

    def verify_(self) -> None:
        if self.result is not None:
            super().verify_()


@irdl_op_definition
class BufferResourceCastOp(Op):
    name = "iree_gpu.buffer_resource_cast"
    input = operand_def(bound("T", TensorType))
    cache_swizzle_stride = opt_operand_def(INDEX)
    result = result_def(bound("T", TensorType))
    traits = traits_def(Pure())
    assembly_format = (
        "$input (`cacheSwizzleStride` `(` $cache_swizzle_stride^ `)`)? attr-dict `:` type($input)"
    )


@irdl_op_definition
class GlobalSubgroupBarrierOp(Op):
    name = "iree_gpu.global_subgroup_barrier"
    assembly_format = "attr-dict"


@irdl_op_definition
class SubgroupScanOp(Op):
    """Combines `value` over the earlier lanes of each cluster, and over all of them."""

    name = "iree_gpu.subgroup_scan"
    value = operand_def(bound("T"))
    identity = opt_operand_def()
    result = result_def(bound("T"))
    total = result_def(bound("T"))
    inclusive = opt_prop_def(UnitAttr)
    cluster_size = opt_prop_def(IntegerAttr.constr(i32))
    cluster_stride = opt_prop_def(IntegerAttr.constr(i32), default_value=IntegerAttr(1, i32))
    combiner = region_def("single_block")
    traits = traits_def(fx.Declared())
    assembly_format = (
        "(`inclusive` $inclusive^)? `(` $value (`,` `identity` `=` $identity^ `:` type($identity))?"
        " `)` (`cluster` `(` `size` `=` $cluster_size^ (`,` `stride` `=` $cluster_stride^)? `)`)?"
        " $combiner attr-dict `:` type($value)"
    )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.SideEffect()
        yield from map(fx.Varies, self.results)
