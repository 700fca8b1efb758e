"""The ops of IREE's `util` dialect that dispatches contain."""

from typing import Self

from xdsl.dialects.builtin import ArrayAttr
from xdsl.ir import Data
from xdsl.irdl import (
    AnyAttr,
    RangeOf,
    RangeVarConstraint,
    prop_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import AttrParser, Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import NoMemoryEffect

from ._definitions import syntax
from ._definitions.checks import require
from ._definitions.dialect import dialect_of
from ._definitions.lazy import irdl_attr_definition, irdl_op_definition
from ._definitions.op import Op

_SAME_TYPES = RangeVarConstraint("T", RangeOf(AnyAttr()))


@irdl_attr_definition
class IntAssumptionAttr(Data[tuple[tuple[str, int], ...]]):
    """Bounds and a divisor of an unsigned integer: `<umin = 0, umax = 64, udiv = 8>`."""

    name = "util.int.assumption"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[tuple[str, int], ...]:
        def fact() -> tuple[str, int]:
            name = parser.parse_keyword_in(("umin", "umax", "udiv"))
            parser.parse_punctuation("=")
            return name, parser.parse_integer()

        return tuple(parser.parse_comma_separated_list(parser.Delimiter.ANGLE, fact))

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{', '.join(f'{name} = {value}' for name, value in self.data)}>")


@irdl_op_definition
class AssumeIntOp(Op):
    """Its operands, each with what is known of it at every call site."""

    name = "util.assume.int"
    inputs = var_operand_def(_SAME_TYPES)
    outputs = var_result_def(_SAME_TYPES)
    assumptions = prop_def(ArrayAttr[ArrayAttr[IntAssumptionAttr]])
    traits = traits_def(NoMemoryEffect())

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def assumption() -> IntAssumptionAttr:
            return IntAssumptionAttr(IntAssumptionAttr.parse_parameter(parser))

        def entry() -> tuple[UnresolvedOperand, ArrayAttr]:
            operand = parser.parse_unresolved_operand()
            row = parser.parse_optional_comma_separated_list(parser.Delimiter.SQUARE, assumption)
            return operand, ArrayAttr([assumption()] if row is None else row)

        start = parser.pos
        entries = parser.parse_comma_separated_list(parser.Delimiter.NONE, entry)
        parser.parse_punctuation(":")
        types = syntax.parse_types(parser)
        return cls.create(
            operands=parser.resolve_operands([operand for operand, _ in entries], types, start),
            result_types=types,
            properties={"assumptions": ArrayAttr(row for _, row in entries)},
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        is_list = len(self.inputs) > 1
        for position, (value, row) in enumerate(zip(self.inputs, self.assumptions, strict=True)):
            printer.print_string(", " if position else " ")
            syntax.print_values(printer, (value,), "\n    " * is_list, "[" * (len(row) != 1))
            printer.print_list(row, lambda assumption: assumption.print_parameter(printer))
            printer.print_string("]" * (len(row) != 1))
        syntax.print_types(printer, self.operand_types, "\n  : " if is_list else " : ")
        syntax.print_attr_dict(printer, self)

    def verify_(self) -> None:
        require(len(self.assumptions) == len(self.inputs) > 0, "each operand needs assumptions")


@irdl_op_definition
class OptimizationBarrierOp(Op):
    """Its operands, of which no pass may assume anything."""

    name = "util.optimization_barrier"
    inputs = var_operand_def(_SAME_TYPES)
    outputs = var_result_def(_SAME_TYPES)
    assembly_format = "attr-dict ($inputs^ `:` type($inputs))?"


DIALECT = dialect_of("util", globals())
