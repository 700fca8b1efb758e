"""The pieces of `ttg`'s syntax that xDSL's declarative formats lack."""

from typing import ClassVar, cast

from xdsl.dialects.builtin import I32, DenseArrayBase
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

from .._definitions.attributes import BareType
from .._definitions.lazy import irdl_custom_directive
from .._definitions.values import i32_array
from .types import MemDescType


@irdl_custom_directive
class BareMemDesc(BareType):
    TYPE: ClassVar[type[ParametrizedAttribute]] = MemDescType
    directive: TypeDirective


@irdl_custom_directive
class Offsets(CustomDirective):
    """An array of `i32` as `0, 64`."""

    variable: AttributeVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        values = parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_integer)
        self.variable.set(state, i32_array(values))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        state.print_whitespace(printer)
        values = cast(DenseArrayBase[I32], self.variable.get(op)).get_values()
        printer.print_string(", ".join(map(str, values)))
