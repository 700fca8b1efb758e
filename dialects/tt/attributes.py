"""Cache hints."""

from collections.abc import Sequence

from xdsl.dialects.builtin import I32, IntegerAttr
from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from .._definitions.attributes import parse_fields, print_fields
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_attr_definition
from .enums import CacheModifier, EvictionPolicy


@irdl_attr_definition
class CachePolicyAttr(ParametrizedAttribute):
    """Cache hints for a global access, on any target; since 3.9."""

    name = "tt.cache_policy"

    cache_modifier: IntegerAttr[I32]
    eviction_policy: IntegerAttr[I32]

    def __init__(
        self,
        cache_modifier: CacheModifier = CacheModifier.NONE,
        eviction_policy: EvictionPolicy = EvictionPolicy.EVICT_NORMAL,
    ):
        super().__init__(cache_modifier.attribute, eviction_policy.attribute)

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        fields = {
            "cache_modifier": lambda: Case(CacheModifier).parse(parser),
            "eviction_policy": lambda: Case(EvictionPolicy).parse(parser),
        }
        return parse_fields(parser, fields)

    def print_parameters(self, printer: Printer) -> None:
        print_fields(
            printer,
            cache_modifier=CacheModifier.of(self.cache_modifier).keyword,
            eviction_policy=EvictionPolicy.of(self.eviction_policy).keyword,
        )
