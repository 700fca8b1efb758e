"""The pieces of `ttng`'s syntax that xDSL's declarative formats lack."""

from itertools import islice

from xdsl.irdl import IRDLOperation
from xdsl.irdl.declarative_assembly_format import (
    CustomDirective,
    OptionalOperandVariable,
    ParsingState,
    PrintingState,
    TypeDirective,
    VariadicOperandVariable,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from .._definitions.lazy import irdl_custom_directive
from ..ttg.types import TOKEN


@irdl_custom_directive
class Token(CustomDirective):
    """`[%dep]` or `[]` after a buffer in tensor memory: the op then gives a token too."""

    dep: OptionalOperandVariable
    token: TypeDirective

    def parse(self, parser: Parser, state: ParsingState) -> None:
        if parser.parse_optional_punctuation("["):
            self.dep.parse(parser, state)
            parser.parse_punctuation("]")
            self.token.set(state, (TOKEN,))
        else:
            self.dep.set_empty(state)
            self.token.set_empty(state)

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        if self.token.get(op):
            with printer.in_square_brackets():
                if (dep := self.dep.get(op)) is not None:
                    printer.print_ssa_value(dep)


@irdl_custom_directive
class Signals(CustomDirective):
    """`, %barrier[%pred]` for each mbarrier that an MMA signals."""

    barriers: VariadicOperandVariable
    preds: VariadicOperandVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        barriers: list[UnresolvedOperand] = []
        preds: list[UnresolvedOperand] = []
        while parser.parse_optional_punctuation(","):
            barriers.append(parser.parse_unresolved_operand())
            with parser.in_square_brackets():
                preds.append(parser.parse_unresolved_operand())
        self.barriers.set(state, barriers)
        self.preds.set(state, preds)

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        for barrier, pred in zip(self.barriers.get(op), self.preds.get(op), strict=False):
            printer.print_string(", ")
            printer.print_ssa_value(barrier)
            with printer.in_square_brackets():
                printer.print_ssa_value(pred)


@irdl_custom_directive
class Signature(CustomDirective):
    """`(types) -> ()` for an op with several lists of operands, all of them read by now.

    The parameters are the operands whose types the format could not infer.
    """

    first: TypeDirective
    second: TypeDirective

    def parse(self, parser: Parser, state: ParsingState) -> None:
        start = parser.pos
        signature = parser.parse_function_type()
        counts = [len(group or ()) for group in state.operands]
        if len(signature.inputs) != sum(counts) or signature.outputs.data:
            parser.raise_error(f"expected {sum(counts)} operand types and no result", start)
        types = iter(signature.inputs.data)
        state.operand_types = [tuple(islice(types, count)) for count in counts]

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        state.print_whitespace(printer)
        printer.print_function_type(op.operand_types, ())
