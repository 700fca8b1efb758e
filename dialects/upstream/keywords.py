"""Attributes that hold one of a few keywords, such as `#vector.kind<add>`."""

from typing import ClassVar, cast

from xdsl.dialects.builtin import ArrayAttr, DictionaryAttr
from xdsl.ir import Attribute, Data
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer


class KeywordAttr(Data[str]):
    KEYWORDS: ClassVar[tuple[str, ...]]

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return parser.parse_keyword_in(cls.KEYWORDS)

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{self.data}>")


def parse_structure(parser: Parser, iterator: type[KeywordAttr]) -> dict[str, Attribute]:
    """`{indexing_maps = [...], iterator_types = ["parallel", ...]}`, its strings as `iterator`s."""
    start = parser.pos
    entries = parser.parse_attribute()
    if not isinstance(entries, DictionaryAttr):
        parser.raise_error("expected a dictionary of attributes", start)
    kinds = entries.data.get("iterator_types")
    if not isinstance(kinds, ArrayAttr):
        parser.raise_error("expected an array named 'iterator_types'", start)
    names = [getattr(kind, "data", None) for kind in cast(ArrayAttr, kinds)]
    if any(name not in iterator.KEYWORDS for name in names):
        parser.raise_error(f"expected iterator types among {', '.join(iterator.KEYWORDS)}", start)
    return {**entries.data, "iterator_types": ArrayAttr(iterator.new(name) for name in names)}
