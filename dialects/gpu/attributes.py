"""The attributes and types of the gpu dialect."""

from typing import NamedTuple

from xdsl.ir import Attribute, Data, ParametrizedAttribute, TypeAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from .._definitions.attributes import Verbatim
from .._definitions.lazy import irdl_attr_definition
from .._definitions.llvm_releases import LlvmKeyword


@irdl_attr_definition
class AddressSpaceAttr(LlvmKeyword):
    name = "gpu.address_space"
    KEYWORDS = "global workgroup private constant"


@irdl_attr_definition
class AllReduceOperationAttr(LlvmKeyword):
    name = "gpu.all_reduce_op"
    KEYWORDS = "add mul minui minsi minnumf maxui maxsi maxnumf and or xor minimumf maximumf"
    BARE_SINCE = 22


@irdl_attr_definition
class BarrierScopeAttr(LlvmKeyword):
    name = "gpu.barrier_scope"
    KEYWORDS = "subgroup workgroup cluster"


@irdl_attr_definition
class BroadcastTypeAttr(LlvmKeyword):
    name = "gpu.broadcast"
    KEYWORDS = "first_active_lane specific_lane"
    BARE_SINCE = 22


@irdl_attr_definition
class DimensionAttr(LlvmKeyword):
    name = "gpu.dim"
    KEYWORDS = "x y z"
    BARE_SINCE = 22


@irdl_attr_definition
class MMAElementwiseOpAttr(LlvmKeyword):
    name = "gpu.mma_element_wise"
    KEYWORDS = "addf mulf subf maxf minf divf addi muli subi divs divu negatef negates extf truncf"
    BARE_SINCE = 22


@irdl_attr_definition
class MemorySpaceMappingAttr(LlvmKeyword):
    name = "gpu.memory_space"
    KEYWORDS = "global workgroup private"


@irdl_attr_definition
class ShuffleModeAttr(LlvmKeyword):
    name = "gpu.shuffle_mode"
    KEYWORDS = "xor up down idx"
    BARE_SINCE = 22


class MappingAttr(LlvmKeyword):
    """The hardware id that a dimension of an `scf.forall` is mapped to."""

    KEYWORDS = " ".join(["x", "y", "z", *(f"linear_dim_{i}" for i in range(10))])

    @property
    def is_linear(self) -> bool:
        return self.data.startswith("linear")

    @property
    def relative_index(self) -> int:
        """0 for `x` and for `linear_dim_0`, 1 for `y` and for `linear_dim_1`, and so on."""
        return int(self.data[-1]) if self.is_linear else "xyz".index(self.data)


@irdl_attr_definition
class BlockMappingAttr(MappingAttr):
    name = "gpu.block"


@irdl_attr_definition
class WarpgroupMappingAttr(MappingAttr):
    name = "gpu.warpgroup"


@irdl_attr_definition
class WarpMappingAttr(MappingAttr):
    name = "gpu.warp"


@irdl_attr_definition
class ThreadMappingAttr(MappingAttr):
    name = "gpu.thread"


@irdl_attr_definition
class LaneMappingAttr(MappingAttr):
    name = "gpu.lane"


@irdl_attr_definition
class MappingMaskAttr(Verbatim):
    name = "gpu.mask"


@irdl_attr_definition
class ParallelLoopDimMappingAttr(Verbatim):
    name = "gpu.loop_dim_map"


@irdl_attr_definition
class ObjectAttr(Verbatim):
    name = "gpu.object"


@irdl_attr_definition
class SelectObjectAttr(Verbatim):
    name = "gpu.select_object"


@irdl_attr_definition
class AsyncTokenType(ParametrizedAttribute, TypeAttribute):
    name = "gpu.async.token"


class _Matrix(NamedTuple):
    rows: int
    columns: int
    element: Attribute
    operand: str


@irdl_attr_definition
class MMAMatrixType(Data[_Matrix], TypeAttribute):
    name = "gpu.mma_matrix"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> _Matrix:
        with parser.in_angle_brackets():
            shape, element = parser.parse_ranked_shape()
            parser.parse_punctuation(",")
            operand = parser.parse_str_literal()
            if len(shape) != 2 or operand not in ("AOp", "BOp", "COp"):
                parser.raise_error('expected two dimensions, and "AOp", "BOp" or "COp"')
        return _Matrix(shape[0], shape[1], element, operand)

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string(f"{self.data.rows}x{self.data.columns}x")
            printer.print_attribute(self.data.element)
            printer.print_string(f', "{self.data.operand}"')
