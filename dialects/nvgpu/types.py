"""The types of the nvgpu dialect, and the enumerations inside them."""

from collections.abc import Callable
from typing import NamedTuple

from xdsl.dialects.builtin import MemRefType, VectorType
from xdsl.ir import Attribute, Data, ParametrizedAttribute, TypeAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from .._definitions.attributes import parse_fields, parse_stripped, print_fields
from .._definitions.lazy import irdl_attr_definition
from .._definitions.llvm_releases import LlvmKeyword


@irdl_attr_definition
class RcpRoundingModeAttr(LlvmKeyword):
    name = "nvgpu.rcp_rounding_mode"
    KEYWORDS = "approx rn rz rm rp"
    BARE_SINCE = 22


@irdl_attr_definition
class TensorMapSwizzleAttr(LlvmKeyword):
    name = "nvgpu.swizzle"
    KEYWORDS = "none swizzle_32b swizzle_64b swizzle_128b"
    BARE_SINCE = 22


@irdl_attr_definition
class TensorMapL2PromoAttr(LlvmKeyword):
    name = "nvgpu.l2promo"
    KEYWORDS = "none l2promo_64b l2promo_128b l2promo_256b"
    BARE_SINCE = 22


@irdl_attr_definition
class TensorMapOOBAttr(LlvmKeyword):
    name = "nvgpu.oob"
    KEYWORDS = "zero nan"
    BARE_SINCE = 22


@irdl_attr_definition
class TensorMapInterleaveAttr(LlvmKeyword):
    name = "nvgpu.interleave"
    KEYWORDS = "none interleave_16b interleave_32b"
    BARE_SINCE = 22


@irdl_attr_definition
class DeviceAsyncTokenType(ParametrizedAttribute, TypeAttribute):
    name = "nvgpu.device.async.token"


@irdl_attr_definition
class MBarrierTokenType(ParametrizedAttribute, TypeAttribute):
    name = "nvgpu.mbarrier.token"


class _Group(NamedTuple):
    memory_space: Attribute
    num_barriers: int = 1


@irdl_attr_definition
class MBarrierGroupType(Data[_Group], TypeAttribute):
    name = "nvgpu.mbarrier.group"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> _Group:
        fields = {
            "memorySpace": parser.parse_attribute,
            "num_barriers": lambda: parser.parse_integer(allow_negative=False),
        }
        return _Group(*parse_fields(parser, fields, {"num_barriers": 1}))

    def print_parameter(self, printer: Printer) -> None:
        space, count = self.data
        print_fields(printer, memorySpace=space, **({} if count == 1 else {"num_barriers": count}))


def _parse_memref(parser: AttrParser) -> MemRefType:
    return parse_stripped(parser, MemRefType)


class _TensorMap(NamedTuple):
    tensor: MemRefType
    swizzle: str = "none"
    l2promo: str = "none"
    oob: str = "zero"
    interleave: str = "none"


@irdl_attr_definition
class TensorMapDescriptorType(Data[_TensorMap], TypeAttribute):
    """`data.tensor` is the box in shared memory that one copy fills."""

    name = "nvgpu.tensormap.descriptor"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> _TensorMap:
        def keyword(kind: type[LlvmKeyword]) -> Callable[[], str]:
            return lambda: kind.parse_keyword(parser)

        fields = {
            "tensor": lambda: _parse_memref(parser),
            "swizzle": keyword(TensorMapSwizzleAttr),
            "l2promo": keyword(TensorMapL2PromoAttr),
            "oob": keyword(TensorMapOOBAttr),
            "interleave": keyword(TensorMapInterleaveAttr),
        }
        return _TensorMap(*parse_fields(parser, fields, _TensorMap._field_defaults))

    def print_parameter(self, printer: Printer) -> None:
        print_fields(printer, **self.data._asdict())


@irdl_attr_definition
class WarpgroupMatrixDescriptorType(Data[MemRefType], TypeAttribute):
    name = "nvgpu.warpgroup.descriptor"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> MemRefType:
        return parse_fields(parser, {"tensor": lambda: _parse_memref(parser)})[0]

    def print_parameter(self, printer: Printer) -> None:
        print_fields(printer, tensor=self.data)


@irdl_attr_definition
class WarpgroupAccumulatorType(Data[VectorType], TypeAttribute):
    name = "nvgpu.warpgroup.accumulator"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> VectorType:
        def parse_vector() -> Attribute:
            return parse_stripped(parser, VectorType)

        return parse_fields(parser, {"fragmented": parse_vector})[0]

    def print_parameter(self, printer: Printer) -> None:
        print_fields(printer, fragmented=self.data)
