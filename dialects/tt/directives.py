"""The pieces of Triton's syntax that xDSL's declarative formats lack."""

from typing import ClassVar, cast

from xdsl.dialects.builtin import I32, IntegerAttr
from xdsl.ir import ParametrizedAttribute
from xdsl.irdl import IRDLOperation
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
    TypeDirective,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from ...ir.types import element_of
from .._definitions.attributes import BareType
from .._definitions.keywords import Case, Keyword
from .._definitions.lazy import irdl_custom_directive
from .enums import CacheModifier, EvictionPolicy
from .types import PointerType, TensorDescType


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
            variable.set(state, Case(enum).parse(parser))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        for word, (variable, enum) in self._clauses().items():
            if variable.is_present(op):
                state.print_whitespace(printer)
                case = enum.of(cast(IntegerAttr[I32], variable.get(op)))
                printer.print_string(f"{word} = {case.keyword}")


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
