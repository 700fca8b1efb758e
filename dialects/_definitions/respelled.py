"""Ops whose inherent attributes MLIR 22 writes in `{...}` and LLVM 24 writes before it.

    memref.alloc() {alignment = 16 : i64} : ...      // MLIR 22
    memref.alloc() alignment = 16 : ...              // LLVM 24, as in IREE

Neither reads the other's spelling, so an op prints the one in which it was read. One that was not
read in either prints in generic form, which both accept.
"""

from dataclasses import dataclass
from enum import Enum, auto
from functools import cache
from typing import ClassVar, Self

from xdsl.dialects.builtin import IntegerAttr, UnitAttr, i1, i64
from xdsl.ir import Attribute
from xdsl.irdl import IRDLOperation, ParsePropInAttrDict
from xdsl.irdl.declarative_assembly_format import (
    AttrDictDirective,
    FormatDirective,
    FormatProgram,
    ParsingState,
    PrintingState,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from ...ir.assembly import PartialCustomForm
from .index_lists import parse_i64
from .llvm_releases import LlvmSpelled
from .syntax import print_attr_dict


class Style(Enum):
    """How LLVM 24 writes the attributes."""

    SPACED = auto()  # a = 1 b = true
    COMMAS = auto()  # a = 1, b = true
    CALLS = auto()  # a(1) b(true)
    ANGLES = auto()  # <a = [], b>
    DICTIONARY = auto()  # <{a = 1 : i64}>


class Respelled(LlvmSpelled, PartialCustomForm):
    """An op with a declarative `FORMAT`, whose `attr-dict` also stands for those in `MOVED`."""

    FORMAT: ClassVar[str]
    MOVED: ClassVar[tuple[str, ...]]
    STYLE: ClassVar[Style] = Style.SPACED
    irdl_options = (ParsePropInAttrDict(),)

    def needs_generic_form(self) -> bool:
        return self.release is None and any(name in self.properties for name in self.MOVED)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = _program(cls).parse(parser, cls)
        older = [name for name in cls.MOVED if name in op.attributes]
        if older or any(name in op.properties for name in cls.MOVED):
            op.spell_for(22 if older else 24)
        for name in older:
            op.properties[name] = op.attributes.pop(name)
        return op

    def print(self, printer: Printer) -> None:
        _program(type(self)).print(printer, self)


@cache
def _program(op_type: type[Respelled]) -> FormatProgram:
    program = FormatProgram.from_str(op_type.FORMAT, op_type.get_irdl_definition())
    moved = _MovedAttributes(op_type.MOVED, op_type.STYLE)
    steps = (moved if isinstance(step, AttrDictDirective) else step for step in program.stmts)
    return FormatProgram(tuple(steps))


def _parse_value(parser: Parser) -> Attribute:
    # A bare integer: what follows may be the `:` before the op's own type.
    if (truth := parser.parse_optional_boolean()) is not None:
        return IntegerAttr(truth, i1)
    if parser.lexer.input.content[parser.pos : parser.pos + 1] in "-0123456789":
        return IntegerAttr(parse_i64(parser), i64)
    return parser.parse_attribute()


def _print_value(printer: Printer, value: Attribute) -> None:
    if isinstance(value, IntegerAttr):
        value.print_without_type(printer)
    else:
        printer.print_attribute(value)


@dataclass(frozen=True)
class _MovedAttributes(FormatDirective):
    names: tuple[str, ...]
    style: Style

    def parse(self, parser: Parser, state: ParsingState) -> None:
        if self.style is Style.DICTIONARY:
            state.properties |= parser.parse_optional_properties_dict()
        elif self.style is not Style.ANGLES:
            self._parse_entries(parser, state)
        elif parser.parse_optional_punctuation("<"):
            self._parse_entries(parser, state)
            parser.parse_punctuation(">")
        state.attributes |= parser.parse_optional_attr_dict()

    def _parse_entries(self, parser: Parser, state: ParsingState) -> None:
        while name := parser.parse_optional_keyword_in(self.names):
            if self.style is Style.CALLS:
                with parser.in_parens():
                    state.properties[name] = _parse_value(parser)
            else:
                has_value = parser.parse_optional_punctuation("=")
                state.properties[name] = _parse_value(parser) if has_value else UnitAttr()
            parser.parse_optional_punctuation(",")

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        assert isinstance(op, Respelled)
        entries = {name: op.properties[name] for name in self.names if name in op.properties}
        if entries and op.release != 22:
            self._print_entries(printer, entries)
        if print_attr_dict(printer, op, self.names if op.release == 22 else ()) or entries:
            state.should_emit_space, state.last_was_punctuation = True, False

    def _print_entries(self, printer: Printer, entries: dict[str, Attribute]) -> None:
        def entry(name: str) -> None:
            printer.print_string(name)
            if self.style is Style.CALLS:
                with printer.in_parens():
                    _print_value(printer, entries[name])
            elif not isinstance(entries[name], UnitAttr):
                printer.print_string(" = ")
                _print_value(printer, entries[name])

        printer.print_string(" ")
        if self.style is Style.DICTIONARY:
            with printer.in_angle_brackets():
                printer.print_attr_dict(entries)
        elif self.style is Style.ANGLES:
            with printer.in_angle_brackets():
                printer.print_list(entries, entry)
        else:
            printer.print_list(entries, entry, ", " if self.style is Style.COMMAS else " ")
