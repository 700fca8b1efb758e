"""The enumerations, attributes and types of `ttng`, layouts aside."""

from collections.abc import Iterable, Sequence
from typing import ClassVar

from xdsl.dialects.builtin import I32, FloatAttr, IntegerAttr, NoneAttr
from xdsl.ir import Attribute, Data, ParametrizedAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ..define import irdl_attr_definition
from ..tt.attributes import parse_struct
from ..tt.base import require
from ..tt.directives import parse_case
from ..tt.enums import CacheModifier, Keyword
from ..tt.types import TensorDescriptor


class CacheEvictionPriority(Keyword):
    NONE = 0
    EVICT_NORMAL = 1
    EVICT_UNCHANGED = 2
    EVICT_FIRST = 3
    EVICT_LAST = 4
    NO_ALLOCATE = 5


class TMEMWaitKind(Keyword):
    LOAD = 0
    STORE = 1


class PackedArithOpKind(Keyword):
    ADD = 0
    SUB = 1
    MUL = 2
    FMA = 3
    MIN = 4
    MAX = 5


class KeywordAttr(Data[str]):
    KEYWORDS: ClassVar[tuple[str, ...]]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_identifier()

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")

    def verify(self) -> None:
        require(self.data in self.KEYWORDS, f"#{self.name} takes {' or '.join(self.KEYWORDS)}")


@irdl_attr_definition
class TMEMLoadReduceModifierAttr(KeywordAttr):
    """How a `ttng.tmem_load` reduces its rows: `#ttng.redOp<max>`."""

    name = "ttng.redOp"
    KEYWORDS: ClassVar[tuple[str, ...]] = ("min", "max")


@irdl_attr_definition
class BlockRepOrderAttr(KeywordAttr):
    """The order of the blocks of scale factors in tensor memory."""

    name = "ttng.blockRepOrder"
    KEYWORDS: ClassVar[tuple[str, ...]] = ("mnThenK", "kThenMn")


_POLICY_ENUMS: dict[str, type[Keyword]] = {
    "cache_modifier": CacheModifier,
    "l1": CacheEvictionPriority,
    "l2_primary": CacheEvictionPriority,
    "l2_secondary": CacheEvictionPriority,
}
_POLICY_NUMBERS = ("l2_fraction", "l2_prefetch_size")


@irdl_attr_definition
class CachePolicyAttr(ParametrizedAttribute):
    """NVIDIA's cache hints for a global access; since 3.9. Each field may be left out."""

    name = "ttng.cache_policy"

    cache_modifier: IntegerAttr[I32]
    l1: IntegerAttr[I32]
    l2_primary: IntegerAttr[I32]
    l2_secondary: IntegerAttr[I32]
    l2_fraction: FloatAttr | NoneAttr
    l2_prefetch_size: IntegerAttr | NoneAttr

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        cases = {
            name: lambda enum=enum: parse_case(parser, enum).attribute
            for name, enum in _POLICY_ENUMS.items()
        }
        found = parse_struct(parser, cases | dict.fromkeys(_POLICY_NUMBERS, parser.parse_attribute))
        return [
            *(found.get(name, enum["NONE"].attribute) for name, enum in _POLICY_ENUMS.items()),
            *(found.get(name, NoneAttr()) for name in _POLICY_NUMBERS),
        ]

    def print_parameters(self, printer: Printer) -> None:
        def is_given(name: str) -> bool:
            enum = _POLICY_ENUMS.get(name)
            return getattr(self, name) != (NoneAttr() if enum is None else enum["NONE"].attribute)

        def print_field(name: str) -> None:
            printer.print_string(f"{name} = ")
            if name in _POLICY_ENUMS:
                printer.print_string(_POLICY_ENUMS[name].of(getattr(self, name)).keyword)
            else:
                printer.print_attribute(getattr(self, name))

        with printer.in_angle_brackets():
            printer.print_list(filter(is_given, (*_POLICY_ENUMS, *_POLICY_NUMBERS)), print_field)


@irdl_attr_definition
class TensorDescIm2ColType(TensorDescriptor):
    """A descriptor for TMA copies that unfold an image into a matrix."""

    name = "ttng.tensordesc_im2col"

    def __init__(
        self,
        shape: Iterable[int],
        element_type: Attribute,
        shared_layout: Attribute | None = None,
        *,
        wraps_tensor: bool = False,
    ):
        super().__init__(shape, element_type, shared_layout, wraps_tensor=wraps_tensor)

    def verify(self) -> None:
        super().verify()
        rank = self.get_num_dims()
        require(rank == 2, f"an im2col descriptor's block must have rank 2, not {rank}")
