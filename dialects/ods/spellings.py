"""Syntax for integer properties that an op spells in words, and for hand-written parsers."""

from collections.abc import Collection, Mapping
from typing import cast

from xdsl.dialects.builtin import IntegerAttr, StringAttr, UnitAttr, i32, i64
from xdsl.ir import Attribute
from xdsl.irdl import AttrConstraint, IRDLOperation
from xdsl.parser import Parser
from xdsl.printer import Printer

from .constraints import satisfying


def _value(attribute: Attribute) -> int:
    return cast(IntegerAttr, attribute).value.data


class IntegerKeywords:
    """An `i64` that is spelled as the word at that position. `-` marks a value with no word."""

    def __init__(self, words: str, *, quoted: bool = False):
        self.words = words.split()
        self.quoted = quoted

    def __call__(self, word: str) -> IntegerAttr:
        return IntegerAttr(self.words.index(word), i64)

    def word(self, attribute: Attribute) -> str:
        return self.words[_value(attribute)]

    @property
    def constraint(self) -> AttrConstraint[IntegerAttr]:
        def is_valid(attribute: Attribute) -> bool:
            if not isinstance(attribute, IntegerAttr):
                return False
            value = _value(cast(Attribute, attribute))
            return value == 0 or (0 < value < len(self.words) and self.words[value] != "-")

        described = ", ".join(word for word in self.words if word != "-")
        return cast(AttrConstraint[IntegerAttr], satisfying(f"one of [{described}]", is_valid))

    def parse_optional(self, parser: Parser) -> Attribute | None:
        start = parser.pos
        if not self.quoted:
            word = parser.parse_optional_keyword_in(self.words)
        elif (word := parser.parse_optional_str_literal()) not in (None, *self.words):
            parser.raise_error(f"expected one of [{', '.join(self.words)}]", start)
        return None if word is None else self(word)

    def print(self, printer: Printer, attribute: Attribute) -> None:
        word = self.word(attribute)
        printer.print_string(f'"{word}"' if self.quoted else word)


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
        left = _value(attribute)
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


def split_inherent(
    cls: type[IRDLOperation], dictionary: Mapping[str, Attribute]
) -> tuple[dict[str, Attribute], dict[str, Attribute]]:
    """The properties and the other attributes in an op's `{...}`."""
    inherent = cls.get_irdl_definition().properties
    return (
        {name: value for name, value in dictionary.items() if name in inherent},
        {name: value for name, value in dictionary.items() if name not in inherent},
    )


def print_inherent_dict(
    printer: Printer, op: IRDLOperation, elided: Collection[str], *, keyword: bool = False
) -> None:
    """Prints an op's attributes, and the properties that are neither defaults nor `elided`."""
    declared = op.get_irdl_definition().properties
    shown = {
        name: value
        for name, value in (op.properties | op.attributes).items()
        if name not in elided and (name not in declared or declared[name].default_value != value)
    }
    printer.print_op_attributes(shown, print_keyword=keyword)
