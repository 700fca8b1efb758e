"""The pieces of Triton's syntax that xDSL's declarative formats lack."""

from typing import ClassVar, cast

from xdsl.dialects.builtin import I32, IntegerAttr
from xdsl.ir import Attribute, ParametrizedAttribute
from xdsl.irdl import IRDLOperation
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
    TypeDirective,
    irdl_custom_directive,
)
from xdsl.parser import AttrParser, Parser
from xdsl.printer import Printer

from ...ir.types import element_of
from .constraints import Case
from .enums import CacheModifier, EvictionPolicy, Keyword
from .types import PointerType, TensorDescType


def parse_case(parser: AttrParser, enum: type[Keyword]) -> Keyword:
    start = parser.pos
    word = parser.parse_optional_identifier() or parser.parse_optional_str_literal()
    case = enum.named(word or "")
    if case is None:
        parser.raise_error(f"expected {Case(enum).description}", start)
    return case


@irdl_custom_directive
class Enum(CustomDirective):
    """A property constrained by `Case`, as its keyword."""

    variable: AttributeVariable

    def _enum(self, op_type: type[IRDLOperation]) -> type[Keyword]:
        return cast(Case, op_type.get_irdl_definition().properties[self.variable.name].constr).enum

    def parse(self, parser: Parser, state: ParsingState) -> None:
        self.variable.set(state, parse_case(parser, self._enum(state.op_type)).attribute)

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        state.print_whitespace(printer)
        attribute = cast(IntegerAttr[I32], self.variable.get(op))
        printer.print_string(self._enum(type(op)).of(attribute).keyword)

    def is_anchorable(self) -> bool:
        return self.variable.is_anchorable()

    def is_present(self, op: IRDLOperation) -> bool:
        return self.variable.is_present(op)


@irdl_custom_directive
class CacheHints(CustomDirective):
    """`cacheModifier = ca evictionPolicy = evict_last`: each optional, in any order; until 3.8."""

    cache: AttributeVariable
    evict: AttributeVariable

    def _clauses(self) -> dict[str, tuple[AttributeVariable, type[Keyword]]]:
        return {
            "cacheModifier": (self.cache, CacheModifier),
            "evictionPolicy": (self.evict, EvictionPolicy),
        }

    def parse(self, parser: Parser, state: ParsingState) -> None:
        clauses = self._clauses()
        while word := parser.parse_optional_keyword_in(clauses.keys()):
            variable, enum = clauses.pop(word)
            parser.parse_punctuation("=")
            variable.set(state, parse_case(parser, enum).attribute)

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        for word, (variable, enum) in self._clauses().items():
            if variable.is_present(op):
                state.print_whitespace(printer)
                case = enum.of(cast(IntegerAttr[I32], variable.get(op)))
                printer.print_string(f"{word} = {case.keyword}")


class BareType(CustomDirective):
    """A type of a known class, printed without its name: `<f32>` for `!tt.ptr<f32>`."""

    TYPE: ClassVar[type[ParametrizedAttribute]]
    directive: TypeDirective

    def parse_type(self, parser: Parser) -> Attribute:
        type = parser.parse_optional_type()
        return self.TYPE.new(self.TYPE.parse_parameters(parser)) if type is None else type

    def parse(self, parser: Parser, state: ParsingState) -> None:
        self.directive.set(state, (self.parse_type(parser),))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        state.print_whitespace(printer)
        (type,) = self.directive.get(op)
        if isinstance(type, self.TYPE):
            type.print_parameters(printer)
        else:
            printer.print_attribute(type)


@irdl_custom_directive
class BarePointer(BareType):
    TYPE: ClassVar[type[ParametrizedAttribute]] = PointerType
    directive: TypeDirective


@irdl_custom_directive
class BareDescriptor(BareType):
    TYPE: ClassVar[type[ParametrizedAttribute]] = TensorDescType
    directive: TypeDirective


@irdl_custom_directive
class BlockPointer(BareType):
    """The type of a block pointer, which also gives that of the plain pointer it is made from."""

    TYPE: ClassVar[type[ParametrizedAttribute]] = PointerType
    directive: TypeDirective
    plain: TypeDirective

    def parse(self, parser: Parser, state: ParsingState) -> None:
        block = self.parse_type(parser)
        if not isinstance(block, PointerType):
            parser.raise_error("expected a pointer to a tensor")
        self.directive.set(state, (block,))
        self.plain.set(state, (PointerType.new((element_of(block.pointee_type), block.space)),))
