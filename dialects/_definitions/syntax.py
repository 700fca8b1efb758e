"""Pieces of MLIR's custom op syntax, for ops that parse and print themselves."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TypeVar

from xdsl.dialects.builtin import FunctionType
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import IsTerminator

from ...ir.notes import without_notes
from .op import Op

OpT = TypeVar("OpT", bound=IRDLOperation)


def split_inherent(
    cls: type[IRDLOperation], entries: Mapping[str, Attribute]
) -> tuple[dict[str, Attribute], dict[str, Attribute]]:
    """The properties and the other attributes in an op's `{...}`."""
    inherent = cls.get_irdl_definition().properties
    return (
        {name: value for name, value in entries.items() if name in inherent},
        {name: value for name, value in entries.items() if name not in inherent},
    )


def with_attr_dict(op: OpT, entries: Mapping[str, Attribute]) -> OpT:
    if entries:
        properties, attributes = split_inherent(type(op), entries)
        op.properties |= properties
        op.attributes |= attributes
    return op


def print_attr_dict(
    printer: Printer,
    op: Operation,
    inherent: Iterable[str] = (),
    *,
    elided: Collection[str] = (),
    keyword: bool = False,
) -> bool:
    """Prints the discardable attributes and the `inherent` ones that `op` has, if any."""
    entries = {name: op.properties[name] for name in inherent if name in op.properties}
    if not (entries or op.attributes):
        return False
    entries = dict(sorted((without_notes(op.attributes) | entries).items()))
    return printer.print_op_attributes(entries, reserved_attr_names=elided, print_keyword=keyword)


def print_inherent_dict(
    printer: Printer, op: IRDLOperation, elided: Collection[str], *, keyword: bool = False
) -> None:
    """As `print_attr_dict`, with every property that does not have its default."""
    declared = op.get_irdl_definition().properties
    defaults = {name: field.default_value for name, field in declared.items()}
    shown = [name for name, value in op.properties.items() if defaults.get(name) != value]
    print_attr_dict(printer, op, shown, elided=elided, keyword=keyword)


def parse_keyword_attr_dict(parser: Parser) -> dict[str, Attribute]:
    entries = parser.parse_optional_attr_dict_with_keyword()
    return {} if entries is None else dict(entries.data)


def parse_operands(parser: Parser) -> list[UnresolvedOperand]:
    """Zero or more operands with commas between them."""
    operands = parser.parse_optional_undelimited_comma_separated_list(
        parser.parse_optional_unresolved_operand, parser.parse_unresolved_operand
    )
    return operands or []


def parse_operands_in(
    parser: Parser, delimiter: Parser.Delimiter, type_: Attribute
) -> list[SSAValue]:
    return parser.parse_comma_separated_list(delimiter, lambda: parser.parse_operand(type_))


def parse_types(parser: Parser) -> list[Attribute]:
    return parser.parse_comma_separated_list(parser.Delimiter.NONE, parser.parse_type)


def parse_typed_operands(parser: Parser) -> Sequence[SSAValue]:
    """`%a, %b : A, B`, or nothing."""
    start = parser.pos
    operands = parse_operands(parser)
    if not operands:
        return ()
    parser.parse_punctuation(":")
    return parser.resolve_operands(operands, parse_types(parser), start)


def print_values(printer: Printer, values: Iterable[SSAValue], before: str = "", after: str = ""):
    printer.print_string(before)
    printer.print_list(values, printer.print_ssa_value)
    printer.print_string(after)


def print_types(printer: Printer, types: Iterable[Attribute], before: str = "", after: str = ""):
    printer.print_string(before)
    printer.print_list(types, printer.print_attribute)
    printer.print_string(after)


def print_typed_values(
    printer: Printer, values: Sequence[SSAValue], before: str = "", after: str = ""
) -> None:
    """`%a, %b : A, B` between `before` and `after`, or nothing at all."""
    if values:
        print_values(printer, values, before)
        print_types(printer, (value.type for value in values), " : ", after)


def parse_arrow_types(parser: Parser) -> list[Attribute]:
    """`-> A`, `-> (A, B)`, or nothing."""
    if parser.parse_optional_punctuation("->") is None:
        return []
    types: list[Attribute] | None = parser.parse_optional_comma_separated_list(
        parser.Delimiter.PAREN, parser.parse_type
    )
    return [parser.parse_type()] if types is None else types


def print_arrow_types(printer: Printer, types: Sequence[Attribute]) -> None:
    if len(types) == 1 and not isinstance(types[0], FunctionType):
        print_types(printer, types, " -> ")
    elif types:
        print_types(printer, types, " -> (", ")")


Assignment = tuple[Parser.UnresolvedArgument, UnresolvedOperand]


def parse_assignments(parser: Parser) -> list[Assignment]:
    """`(%argument = %value, ...)`"""

    def assignment() -> Assignment:
        argument = parser.parse_argument(expect_type=False)
        parser.parse_punctuation("=")
        return argument, parser.parse_unresolved_operand()

    return parser.parse_comma_separated_list(parser.Delimiter.PAREN, assignment)


def resolve_assignments(
    parser: Parser, assignments: Sequence[Assignment], types: Sequence[Attribute]
) -> tuple[list[Parser.Argument], Sequence[SSAValue]]:
    values = parser.resolve_operands([value for _, value in assignments], types, parser.pos)
    arguments = [name.resolve(type_) for (name, _), type_ in zip(assignments, types, strict=True)]
    return arguments, values


def print_assignments(
    printer: Printer, before: str, arguments: Sequence[SSAValue], values: Sequence[SSAValue]
) -> None:
    printer.print_string(f"{before}(")
    for position, (argument, value) in enumerate(zip(arguments, values, strict=False)):
        print_values(printer, (argument,), ", " if position else "", " = ")
        printer.print_ssa_value(value)
    printer.print_string(")")


def ensure_terminator(region: Region, kind: type[Operation]) -> Region:
    """Ends `region` with the empty terminator that the custom form leaves out."""
    block = region.last_block
    if block is None:
        region.add_block(block := Block())
    last = block.last_op
    if last is None or not last.has_trait(IsTerminator, value_if_unregistered=False):
        block.add_op(kind.create())
    return region


def print_body(printer: Printer, region: Region, *, arguments: bool = False) -> None:
    """Prints a region of one block, less a terminator that says nothing."""
    last = region.last_block.last_op if region.last_block else None
    spelled_out = last is None or bool(
        last.operands
        or without_notes(last.attributes)
        or any(b.ops for r in last.regions for b in r.blocks)
    )
    printer.print_string(" ")
    printer.print_region(region, arguments, False, spelled_out)


class YieldLike(Op):
    """A terminator that is written `{attributes} %a, %b : A, B`."""

    def __init__(self, *values: SSAValue | Operation):
        super().__init__(operands=[values])

    @classmethod
    def parse(cls, parser: Parser):
        attributes = parser.parse_optional_attr_dict()
        return cls.create(operands=parse_typed_operands(parser), attributes=attributes)

    def print(self, printer: Printer) -> None:
        print_attr_dict(printer, self)
        print_typed_values(printer, self.operands, " ")
