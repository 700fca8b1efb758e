"""Syntax that recurs in attributes and types: named fields, text kept as read, a name left out."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeVar, cast

from xdsl.ir import Attribute, BuiltinAttribute, Data, ParametrizedAttribute
from xdsl.irdl import IRDLOperation
from xdsl.irdl.declarative_assembly_format import (
    CustomDirective,
    ParsingState,
    PrintingState,
    TypeDirective,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer

_T = TypeVar("_T", bound=Attribute)


def next_is(parser: AttrParser, *starts: str) -> bool:
    """Whether the next token starts with one of these strings."""
    return parser.lexer.input.content.startswith(starts, parser.pos)


class Verbatim(Data[str]):
    """An attribute that no rewrite looks into, such as debug information: kept as it was read."""

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> str:
        if not next_is(parser, "<"):
            return ""
        return f"<{parser._parse_dialect_symbol_body()}>"  # pyright: ignore[reportPrivateUsage]

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(self.data)


def parse_stripped(parser: AttrParser, kind: type[_T]) -> _T:
    """An attribute or type of this kind, in full or as the `<...>` that follows its name."""
    start = parser.pos
    parsed: Attribute
    if not next_is(parser, "<") or issubclass(kind, BuiltinAttribute):
        parsed = parser.parse_attribute()
    elif issubclass(kind, ParametrizedAttribute):
        parsed = kind.new(kind.parse_parameters(parser))
    else:
        data = cast(type[Data[Any]], kind)
        parsed = data.new(data.parse_parameter(parser))
    if not isinstance(parsed, kind):
        parser.raise_error(f"expected {kind.name}, got {parsed}", start)
    return cast(_T, parsed)


def print_stripped(printer: Printer, attribute: Attribute) -> None:
    if isinstance(attribute, ParametrizedAttribute):
        attribute.print_parameters(printer)
    else:
        cast(Data[Any], attribute).print_parameter(printer)


class BareType(CustomDirective):
    """A type of a known class, printed without its name: `<f32>` for `!tt.ptr<f32>`."""

    TYPE: ClassVar[type[ParametrizedAttribute]]
    directive: TypeDirective

    def parse_type(self, parser: Parser) -> Attribute:
        return parse_stripped(parser, self.TYPE) if next_is(parser, "<") else parser.parse_type()

    def parse(self, parser: Parser, state: ParsingState) -> None:
        self.directive.set(state, (self.parse_type(parser),))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        state.print_whitespace(printer)
        (type,) = self.directive.get(op)
        if isinstance(type, self.TYPE):
            print_stripped(printer, type)
        else:
            printer.print_attribute(type)


def parse_fields(
    parser: AttrParser,
    parsers: Mapping[str, Callable[[], Any]],
    defaults: Mapping[str, Any] | None = None,
) -> list[Any]:
    """`<name = value, ...>` in any order. The values come back in the order of `parsers`."""
    found: dict[str, Any] = {}

    def parse_field() -> None:
        expected = [name for name in parsers if name not in found]
        name = parser.parse_optional_keyword_in(expected)
        if name is None:
            parser.raise_error(f"expected one of the fields [{', '.join(expected)}]")
        parser.parse_punctuation("=")
        found[name] = parsers[name]()

    start = parser.pos
    parser.parse_comma_separated_list(parser.Delimiter.ANGLE, parse_field)
    values = {**(defaults or {}), **found}
    for name in parsers:
        if name not in values:
            parser.raise_error(f"the field '{name}' is missing", start)
    return [values[name] for name in parsers]


def print_fields(printer: Printer, **fields: Attribute | str | int) -> None:
    def print_field(name: str) -> None:
        printer.print_string(f"{name} = ")
        if isinstance(value := fields[name], Attribute):
            printer.print_attribute(value)
        else:
            printer.print_string(str(value))

    with printer.in_angle_brackets():
        printer.print_list(fields, print_field)
