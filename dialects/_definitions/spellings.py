"""Ways to spell a property in a `FORMAT`, for an op's `SPELLINGS`."""

from collections.abc import Mapping

from xdsl.dialects.builtin import IntegerAttr, StringAttr, UnitAttr, i32
from xdsl.ir import Attribute
from xdsl.parser import Parser
from xdsl.printer import Printer

from .values import integer_in


class Flags:
    """An `i32` that is spelled as the words for its bits: `overflow<nsw, nuw>`, `nusw|nuw`."""

    def __init__(self, bits: Mapping[str, int], *, prefix: str | None = None):
        self.bits = bits
        self.prefix = prefix

    def parse_optional(self, parser: Parser) -> Attribute | None:
        words: list[str] = []
        if self.prefix is not None:
            if parser.parse_optional_keyword(self.prefix) is None:
                return None
            words = parser.parse_comma_separated_list(
                parser.Delimiter.ANGLE, lambda: parser.parse_keyword_in(self.bits)
            )
        elif first := parser.parse_optional_keyword_in(self.bits):
            words.append(first)
            while parser.parse_optional_punctuation("|"):
                words.append(parser.parse_keyword_in(self.bits))
        else:
            return None
        value = 0
        for word in words:
            value |= self.bits[word]
        return IntegerAttr(value, i32)

    def print(self, printer: Printer, attribute: Attribute) -> None:
        left = integer_in(attribute)
        words: list[str] = []
        for word, bits in self.bits.items():
            if bits and left & bits == bits:
                words.append(word)
                left &= ~bits
        words = words or ["none"]
        spelled = "|".join(words) if self.prefix is None else f"{self.prefix}<{', '.join(words)}>"
        printer.print_string(spelled)


class TypeSpelling:
    """A type, as against an attribute that happens to start like one."""

    def parse_optional(self, parser: Parser) -> Attribute | None:
        return parser.parse_optional_type()

    def print(self, printer: Printer, attribute: Attribute) -> None:
        printer.print_attribute(attribute)


class StringSpelling(TypeSpelling):
    """A string with no type: a `:` after it belongs to the op."""

    def parse_optional(self, parser: Parser) -> Attribute | None:
        text = parser.parse_optional_str_literal()
        return None if text is None else StringAttr(text)


class UnitSpelling:
    """A unit attribute that a keyword before it stands for, in a property of no fixed kind."""

    def parse_optional(self, parser: Parser) -> Attribute | None:
        return UnitAttr()

    def print(self, printer: Printer, attribute: Attribute) -> None:
        pass
