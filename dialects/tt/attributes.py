"""Cache hints."""

from collections.abc import Callable, Mapping, Sequence

from xdsl.dialects.builtin import I32, IntegerAttr
from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ..define import irdl_attr_definition
from .directives import parse_case
from .enums import CacheModifier, EvictionPolicy


def parse_struct(
    parser: AttrParser, fields: Mapping[str, Callable[[], Attribute]]
) -> dict[str, Attribute]:
    """`<name = value, ...>`, with each of `fields` at most once and in any order."""
    found: dict[str, Attribute] = {}

    def parse_field() -> None:
        start = parser.pos
        name = parser.parse_identifier()
        if name not in fields or name in found:
            parser.raise_error(f"'{name}' is repeated, or not one of {', '.join(fields)}", start)
        parser.parse_punctuation("=")
        found[name] = fields[name]()

    parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_field)
    return found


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
            "cache_modifier": lambda: parse_case(parser, CacheModifier).attribute,
            "eviction_policy": lambda: parse_case(parser, EvictionPolicy).attribute,
        }
        found = parse_struct(parser, fields)
        if len(found) != len(fields):
            parser.raise_error("a cache policy needs both cache_modifier and eviction_policy")
        return [found[name] for name in fields]

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string(
            f"<cache_modifier = {CacheModifier.of(self.cache_modifier).keyword}, "
            f"eviction_policy = {EvictionPolicy.of(self.eviction_policy).keyword}>"
        )
