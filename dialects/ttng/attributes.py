"""The enumerations, attributes and types of `ttng`, layouts aside."""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import I32, FloatAttr, IntegerAttr, NoneAttr
from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from .._definitions.attributes import parse_fields, print_fields
from .._definitions.checks import require
from .._definitions.keywords import Case, Keyword, KeywordAttr
from .._definitions.lazy import irdl_attr_definition
from ..tt.enums import CacheModifier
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


@irdl_attr_definition
class TMEMLoadReduceModifierAttr(KeywordAttr):
    """How a `ttng.tmem_load` reduces its rows: `#ttng.redOp<max>`."""

    name = "ttng.redOp"
    KEYWORDS = "min max"


@irdl_attr_definition
class BlockRepOrderAttr(KeywordAttr):
    """The order of the blocks of scale factors in tensor memory."""

    name = "ttng.blockRepOrder"
    KEYWORDS = "mnThenK kThenMn"


_POLICY_ENUMS: dict[str, type[Keyword]] = {
    "cache_modifier": CacheModifier,
    "l1": CacheEvictionPriority,
    "l2_primary": CacheEvictionPriority,
    "l2_secondary": CacheEvictionPriority,
}
_POLICY_NUMBERS = ("l2_fraction", "l2_prefetch_size")
_POLICY_DEFAULTS: dict[str, Attribute] = {
    **{name: enum["NONE"].attribute for name, enum in _POLICY_ENUMS.items()},
    **dict.fromkeys(_POLICY_NUMBERS, NoneAttr()),
}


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
            name: lambda enum=enum: Case(enum).parse(parser) for name, enum in _POLICY_ENUMS.items()
        }
        numbers = dict.fromkeys(_POLICY_NUMBERS, parser.parse_attribute)
        return parse_fields(parser, cases | numbers, _POLICY_DEFAULTS)

    def print_parameters(self, printer: Printer) -> None:
        given = {
            name: Case(_POLICY_ENUMS[name]).word(value) if name in _POLICY_ENUMS else value
            for (name, default), value in zip(
                _POLICY_DEFAULTS.items(), self.parameters, strict=True
            )
            if value != default
        }
        print_fields(printer, **given)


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
