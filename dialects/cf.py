"""MLIR's `cf` dialect: branches between the blocks of a region."""

from collections.abc import Iterator, Sequence
from typing import Self, cast

from xdsl.dialects.builtin import (
    DenseArrayBase,
    DenseIntOrFPElementsAttr,
    IntegerType,
    StringAttr,
    VectorType,
    i1,
    i32,
)
from xdsl.ir import Block, Operation, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    operand_def,
    opt_prop_def,
    prop_def,
    successor_def,
    traits_def,
    var_operand_def,
    var_successor_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, Pure

from ..ir import effects, interfaces
from ..ir.types import bit_width, is_integer
from ._definitions import syntax
from ._definitions.checks import require, require_types
from ._definitions.dialect import dialect_of
from ._definitions.lazy import irdl_op_definition
from ._definitions.op import Op
from .arith.constant import wrap

Values = Sequence[SSAValue | Operation]


@irdl_op_definition
class AssertOp(Op):
    name = "cf.assert"
    arg = operand_def(i1)
    msg = prop_def(StringAttr)
    traits = traits_def(effects.Declared())
    assembly_format = "$arg `,` $msg attr-dict"

    def __init__(self, arg: SSAValue | Operation, msg: str):
        super().__init__(operands=[arg], properties={"msg": StringAttr(msg)})

    def effects(self) -> Iterator[effects.Effect]:
        yield effects.SideEffect()


def _parse_edge(parser: Parser) -> tuple[Block, Sequence[SSAValue]]:
    block = parser.parse_successor()
    if parser.parse_optional_punctuation("(") is None:
        return block, ()
    values = syntax.parse_typed_operands(parser)
    parser.parse_punctuation(")")
    return block, values


class BranchLike(Op, interfaces.Branch):
    traits = traits_def(IsTerminator(), Pure())

    def print_edge(self, printer: Printer, before: str, index: int) -> None:
        printer.print_string(before)
        printer.print_block_name(self.successors[index])
        syntax.print_typed_values(printer, self.successor_operands(index), "(", ")")

    def verify_(self) -> None:
        for index, block in enumerate(self.successors):
            passed = [value.type for value in self.successor_operands(index)]
            require_types(passed, block.arg_types, f"the values passed to successor {index}")


@irdl_op_definition
class BranchOp(BranchLike):
    name = "cf.br"
    arguments = var_operand_def()
    successor = successor_def()

    def __init__(self, dest: Block, *arguments: SSAValue | Operation):
        super().__init__(operands=[arguments], successors=[dest])

    def successor_operands(self, index: int) -> Sequence[SSAValue]:
        return self.arguments

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        block, values = _parse_edge(parser)
        return syntax.with_attr_dict(cls(block, *values), parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        self.print_edge(printer, " ", 0)
        syntax.print_attr_dict(printer, self)


@irdl_op_definition
class ConditionalBranchOp(BranchLike):
    name = "cf.cond_br"
    cond = operand_def(i1)
    then_arguments = var_operand_def()
    else_arguments = var_operand_def()
    branch_weights = opt_prop_def(DenseArrayBase.constr(i32))
    then_block = successor_def()
    else_block = successor_def()
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        cond: SSAValue | Operation,
        then_block: Block,
        then_arguments: Values,
        else_block: Block,
        else_arguments: Values,
    ):
        super().__init__(
            operands=[cond, then_arguments, else_arguments], successors=[then_block, else_block]
        )

    def successor_operands(self, index: int) -> Sequence[SSAValue]:
        return self.else_arguments if index else self.then_arguments

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        cond = parser.parse_operand(i1)
        weights = None
        if parser.parse_optional_keyword("weights"):
            with parser.in_parens():
                weights = parser.parse_comma_separated_list(
                    parser.Delimiter.SQUARE, lambda: wrap(parser.parse_integer(), 32)
                )
        parser.parse_punctuation(",")
        then = _parse_edge(parser)
        parser.parse_punctuation(",")
        op = cls(cond, *then, *_parse_edge(parser))
        if weights is not None:
            op.properties["branch_weights"] = DenseArrayBase.from_list(i32, weights)
        return syntax.with_attr_dict(op, parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        syntax.print_values(printer, (self.cond,), " ")
        if self.branch_weights is not None:
            printer.print_string(f" weights({list(self.branch_weights.get_values())})")
        self.print_edge(printer, ", ", 0)
        self.print_edge(printer, ", ", 1)
        syntax.print_attr_dict(printer, self)


@irdl_op_definition
class SwitchOp(BranchLike):
    """Successor 0 is the default, and successor `i + 1` is taken if `flag` is `cases[i]`."""

    name = "cf.switch"
    flag = operand_def()
    default_operands = var_operand_def()
    case_operands = var_operand_def()
    case_values = opt_prop_def(DenseIntOrFPElementsAttr[IntegerType])
    case_operand_segments = prop_def(DenseArrayBase.constr(i32))
    default_block = successor_def()
    case_blocks = var_successor_def()
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    def __init__(
        self,
        flag: SSAValue,
        default_block: Block,
        default_operands: Values,
        cases: Sequence[tuple[int, Block, Sequence[SSAValue]]] = (),
    ):
        type_ = cast(IntegerType, flag.type)
        numbers = [wrap(number, type_.bitwidth) for number, _, _ in cases]
        values = DenseIntOrFPElementsAttr.from_list(VectorType(type_, [len(cases)]), numbers)
        sizes = DenseArrayBase.from_list(i32, [len(passed) for _, _, passed in cases])
        super().__init__(
            operands=[flag, default_operands, [v for _, _, passed in cases for v in passed]],
            properties={"case_values": values if cases else None, "case_operand_segments": sizes},
            successors=[default_block, [block for _, block, _ in cases]],
        )

    @property
    def cases(self) -> tuple[int, ...]:
        values = () if self.case_values is None else self.case_values.get_values()
        return tuple(wrap(value, bit_width(self.flag.type)) for value in values)

    @property
    def case_numbers(self) -> Sequence[int]:
        return self.cases

    def successor_operands(self, index: int) -> Sequence[SSAValue]:
        if index == 0:
            return self.default_operands
        sizes = self.case_operand_segments.get_values()
        return self.case_operands[sum(sizes[: index - 1]) : sum(sizes[:index])]

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        name = parser.parse_unresolved_operand()
        parser.parse_punctuation(":")
        flag = parser.resolve_operand(name, parser.parse_type())
        if not is_integer(flag.type):
            parser.raise_error("expected a signless integer", name.span)
        parser.parse_punctuation(",")
        cases: list[tuple[int, Block, Sequence[SSAValue]]] = []
        with parser.in_square_brackets():
            parser.parse_keyword("default")
            parser.parse_punctuation(":")
            default = _parse_edge(parser)
            while parser.parse_optional_punctuation(","):
                number = parser.parse_integer()
                parser.parse_punctuation(":")
                cases.append((number, *_parse_edge(parser)))
        return syntax.with_attr_dict(cls(flag, *default, cases), parser.parse_optional_attr_dict())

    def print(self, printer: Printer) -> None:
        syntax.print_typed_values(printer, (self.flag,), " ", ", [")
        with printer.indented():
            self.print_edge(printer, "\ndefault: ", 0)
            for index, number in enumerate(self.cases, 1):
                self.print_edge(printer, f",\n{number}: ", index)
        printer.print_string("\n]" if self.case_blocks else "]")
        syntax.print_attr_dict(printer, self)

    def verify_(self) -> None:
        require(is_integer(self.flag.type), "its flag must be a signless integer")
        sizes = self.case_operand_segments.get_values()
        require(
            len(self.cases) == len(sizes) == len(self.case_blocks),
            "it needs one value and one list of operands for each case",
        )
        require(sum(sizes) == len(self.case_operands), "its segments must cover the case operands")
        super().verify_()


DIALECT = dialect_of("cf", globals())
