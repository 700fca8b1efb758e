"""Enumerations: as an attribute of its own, `#vector.kind<add>`, or as an integer with keywords."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cache
from typing import Any, ClassVar, Self, cast

from xdsl.dialects.builtin import I32, ArrayAttr, DictionaryAttr, IntegerAttr, i32, i64
from xdsl.ir import Attribute, Data
from xdsl.irdl import AttrConstraint, IRDLOperation, VerificationContext
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from .constraints import I32_ATTR
from .lazy import irdl_custom_directive
from .values import integer_in


class KeywordAttr(Data[str]):
    KEYWORDS: ClassVar[str]
    """The cases, with spaces between them."""

    def verify(self) -> None:
        if self.data not in self.KEYWORDS.split():
            raise VerifyException(f"{self._expectation()}, got '{self.data}'")

    @classmethod
    def _expectation(cls) -> str:
        return f"expected one of [{cls.KEYWORDS.replace(' ', ', ')}] for #{cls.name}"

    @classmethod
    def parse_keyword(cls, parser: AttrParser) -> str:
        keyword = parser.parse_optional_keyword_in(cls.KEYWORDS.split())
        return keyword or parser.raise_error(cls._expectation())

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        with parser.in_angle_brackets():
            return cls.parse_keyword(parser)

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
    keywords = iterator.KEYWORDS.split()
    names = [getattr(kind, "data", None) for kind in cast(ArrayAttr, kinds)]
    if any(name not in keywords for name in names):
        parser.raise_error(f"expected iterator types among {', '.join(keywords)}", start)
    return {**entries.data, "iterator_types": ArrayAttr(iterator.new(name) for name in names)}


class Keyword(IntEnum):
    """A case's keyword is its name in lower case."""

    @classmethod
    def of(cls, attribute: IntegerAttr[I32]) -> Self:
        return cls(attribute.value.data)

    @classmethod
    def named(cls, keyword: str) -> Self | None:
        return next((case for case in cls if case.keyword == keyword), None)

    @property
    def keyword(self) -> str:
        return self.name.lower()

    @property
    def attribute(self) -> IntegerAttr[I32]:
        return IntegerAttr(self.value, i32)


@dataclass(frozen=True)
class Case(AttrConstraint[IntegerAttr[Any]]):
    """An integer property that an op spells as a keyword: its constraint, and its `Spelling`."""

    cases: type[Keyword] | str
    """Triton's `i32`, or LLVM's `i64` by the position of its word. `-` is a value with none."""
    quoted: bool = False

    @property
    def numbers(self) -> Mapping[str, int]:
        return _numbers(self.cases)

    @property
    def description(self) -> str:
        return f"one of {', '.join(self.numbers)}"

    def verify(self, attr: Attribute, constraint_context: VerificationContext) -> None:
        numbers = self.numbers.values()
        if isinstance(self.cases, str):
            is_case = type(attr) is IntegerAttr and integer_in(attr) in (0, *numbers)
        else:
            is_case = I32_ATTR.verifies(attr) and integer_in(attr) in numbers
        if not is_case:
            raise VerifyException(f"expected the number of {self.description}, but got {attr}")

    def mapping_type_vars(self, type_var_mapping: Mapping[Any, Any]) -> Self:
        return self

    def word(self, attribute: Attribute) -> str:
        return {number: word for word, number in self.numbers.items()}[integer_in(attribute)]

    def _attribute(self, parser: AttrParser, word: str | None, start: int) -> IntegerAttr[Any]:
        if word is None or word not in self.numbers:
            parser.raise_error(f"expected {self.description}", start)
        return IntegerAttr(self.numbers[word], i64 if isinstance(self.cases, str) else i32)

    def parse(self, parser: AttrParser) -> IntegerAttr[Any]:
        start = parser.pos
        word = parser.parse_optional_identifier() or parser.parse_optional_str_literal()
        return self._attribute(parser, word, start)

    def parse_optional(self, parser: Parser) -> Attribute | None:
        start = parser.pos
        if self.quoted:
            word = parser.parse_optional_str_literal()
        else:
            word = parser.parse_optional_keyword_in(self.numbers)
        return None if word is None else self._attribute(parser, word, start)

    def print(self, printer: Printer, attribute: Attribute) -> None:
        word = self.word(attribute)
        printer.print_string(f'"{word}"' if self.quoted else word)


@cache
def _numbers(cases: type[Keyword] | str) -> Mapping[str, int]:
    if isinstance(cases, str):
        return {word: number for number, word in enumerate(cases.split()) if word != "-"}
    return {case.keyword: case.value for case in cases}


@irdl_custom_directive
class Enum(CustomDirective):
    """A property constrained by `Case`, as its keyword."""

    variable: AttributeVariable

    def _case(self, op_type: type[IRDLOperation]) -> Case:
        return cast(Case, op_type.get_irdl_definition().properties[self.variable.name].constr)

    def parse(self, parser: Parser, state: ParsingState) -> None:
        self.variable.set(state, self._case(state.op_type).parse(parser))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        state.print_whitespace(printer)
        self._case(type(op)).print(printer, cast(Attribute, self.variable.get(op)))

    def is_anchorable(self) -> bool:
        return self.variable.is_anchorable()

    def is_present(self, op: IRDLOperation) -> bool:
        return self.variable.is_present(op)
