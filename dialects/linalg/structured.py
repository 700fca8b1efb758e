"""Ops with `ins` and `outs` whose region computes one element."""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, IntegerAttr, StringAttr, i64
from xdsl.ir import Attribute, Block, Operation, Region, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    SameVariadicOperandSize,
    operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import IsTerminator, NoMemoryEffect, Pure

from ...ir import interfaces, types
from .._definitions import syntax
from .._definitions.checks import require, require_types, terminator_of
from .._definitions.constraints import I64_ARRAY
from .._definitions.destinations import DestinationOp
from .._definitions.index_lists import parse_i64
from .._definitions.keywords import KeywordAttr, parse_structure
from .._definitions.lazy import irdl_attr_definition, irdl_op_definition
from .._definitions.op import Op


@irdl_attr_definition
class IteratorTypeAttr(KeywordAttr):
    name = "linalg.iterator_type"
    KEYWORDS = "parallel reduction"


@irdl_op_definition
class YieldOp(Op):
    name = "linalg.yield"
    arguments = var_operand_def()
    traits = traits_def(IsTerminator(), Pure())
    assembly_format = "$arguments attr-dict (`:` type($arguments)^)?"

    def __init__(self, *values: SSAValue):
        super().__init__(operands=[values])


@irdl_op_definition
class IndexOp(Op, interfaces.PlaceDependent):
    """The current index of one loop of the enclosing op."""

    name = "linalg.index"
    result = result_def(types.INDEX)
    dim = prop_def(IntegerAttr.constr(i64))
    traits = traits_def(NoMemoryEffect())
    assembly_format = "$dim attr-dict `:` type($result)"


def parse_clause(parser: Parser, keyword: str) -> Sequence[SSAValue]:
    """`ins(%a, %b : A, B)`, or nothing."""
    if parser.parse_optional_keyword(keyword) is None:
        return ()
    with parser.in_parens():
        return syntax.parse_typed_operands(parser)


def _scalar_types(operands: Sequence[SSAValue]) -> list[Attribute]:
    return [v.type if types.is_vector(v.type) else types.element_of(v.type) for v in operands]


def scalar_block(operands: Sequence[SSAValue]) -> Block:
    """An empty block with an argument for an element of each operand."""
    return Block(arg_types=_scalar_types(operands))


class StructuredOp(DestinationOp):
    res = var_result_def()
    body = region_def("single_block")

    @property
    def sources(self) -> Sequence[SSAValue]:
        return self.operands[: len(self.operands) - len(self.destinations)]

    def print_operands(self, printer: Printer) -> None:
        syntax.print_typed_values(printer, self.sources, " ins(", ")")
        syntax.print_typed_values(printer, self.destinations, " outs(", ")")

    def verify_(self) -> None:
        super().verify_()
        block = self.body.block
        require_types(block.arg_types, _scalar_types(self.operands), "the block arguments")
        yielded = terminator_of(block, YieldOp).operand_types
        require_types(yielded, _scalar_types(self.destinations), "the yielded values")


class SegmentedOp(StructuredOp):
    inputs = var_operand_def()
    outputs = var_operand_def()
    irdl_options = (AttrSizedOperandSegments(as_property=True),)

    @property
    def destinations(self) -> Sequence[SSAValue]:
        return self.outputs


@irdl_op_definition
class GenericOp(SegmentedOp):
    name = "linalg.generic"
    indexing_maps = prop_def(ArrayAttr)
    iterator_types = prop_def(ArrayAttr[IteratorTypeAttr])
    doc = opt_prop_def(StringAttr)
    library_call = opt_prop_def(StringAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        entries = parse_structure(parser, IteratorTypeAttr)
        operands = [parse_clause(parser, "ins"), parse_clause(parser, "outs")]
        if parser.parse_optional_keyword("attrs"):
            parser.parse_punctuation("=")
            entries |= parser.parse_optional_attr_dict()
        body = parser.parse_region()
        result_types = syntax.parse_arrow_types(parser)
        op = cls.build(operands=operands, result_types=[result_types], regions=[body])
        return syntax.with_attr_dict(op, entries)

    def print(self, printer: Printer) -> None:
        entries = {k: v for k, v in sorted(self.properties.items()) if k != "operandSegmentSizes"}
        entries["iterator_types"] = ArrayAttr(StringAttr(kind.data) for kind in self.iterator_types)
        printer.print_op_attributes(entries)
        self.print_operands(printer)
        if self.attributes:
            printer.print_string(" attrs = ")
            syntax.print_attr_dict(printer, self)
        printer.print_string(" ")
        printer.print_region(self.body)
        syntax.print_arrow_types(printer, self.result_types)

    def verify_(self) -> None:
        super().verify_()
        has_maps = len(self.indexing_maps) == len(self.operands)
        require(has_maps, "it needs an indexing map for each operand")


class _Compact(StructuredOp):
    """`ins(...) outs(...) LIST = [0, 1]`, with no result types."""

    LIST: ClassVar[str | None]

    @classmethod
    def parse_compact(cls, parser: Parser) -> Self:
        inputs, outputs = parse_clause(parser, "ins"), parse_clause(parser, "outs")
        properties: dict[str, Attribute] = {}
        if cls.LIST is not None:
            parser.parse_keyword(cls.LIST)
            parser.parse_punctuation("=")
            entries = parser.parse_comma_separated_list(
                parser.Delimiter.SQUARE, lambda: parse_i64(parser)
            )
            properties[cls.LIST] = DenseArrayBase.from_list(i64, entries)
        if not outputs:
            parser.raise_error("expected 'outs'")
        return cls.create(
            operands=[*inputs, *outputs],
            result_types=[value.type for value in outputs if types.is_tensor(value.type)],
            properties=properties,
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        self.print_operands(printer)
        if self.LIST is not None:
            printer.print_string(f" {self.LIST} = {list(getattr(self, self.LIST).get_values())} ")
        syntax.print_attr_dict(printer, self)


class _Rearrangement(_Compact):
    input = operand_def()
    init = operand_def()

    @property
    def destinations(self) -> Sequence[SSAValue]:
        return (self.init,)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        op = cls.parse_compact(parser)
        block = scalar_block(op.operands)
        block.add_op(YieldOp(block.args[0]))
        op.add_region(Region(block))
        return op


@irdl_op_definition
class TransposeOp(_Rearrangement):
    name = "linalg.transpose"
    LIST: ClassVar = "permutation"
    permutation = prop_def(I64_ARRAY)

    def verify_(self) -> None:
        super().verify_()
        rank = len(types.shape_of(self.input.type))
        is_permutation = sorted(self.permutation.get_values()) == list(range(rank))
        require(is_permutation, "it needs a permutation of the dimensions")


@irdl_op_definition
class BroadcastOp(_Rearrangement):
    name = "linalg.broadcast"
    LIST: ClassVar = "dimensions"
    dimensions = prop_def(I64_ARRAY)


class _WithPayload(_Compact):
    """The region is written out, or as `{ arith.addf }` if it is just that op."""

    @staticmethod
    def payload_operands(arguments: Sequence[SSAValue]) -> tuple[SSAValue, ...]:
        raise NotImplementedError

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        payload: type[Operation] | None = None
        entries: dict[str, Attribute] = {}
        if parser.parse_optional_punctuation("{"):
            start = parser.pos
            payload = parser.ctx.get_optional_op(parser.parse_identifier())
            if payload is None or not issubclass(payload, IRDLOperation):
                parser.raise_error("expected the name of an op", start)
            entries = parser.parse_optional_attr_dict()
            parser.parse_punctuation("}")
        op = cls.parse_compact(parser)
        if payload is None:
            named = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: _parse_argument(parser)
            )
            op.add_region(parser.parse_region(named))
            return op
        block = scalar_block(op.operands)
        operands = cls.payload_operands(block.args)
        scalar = payload.create(operands=operands, result_types=block.arg_types[-1:])
        block.add_ops([syntax.with_attr_dict(scalar, entries), YieldOp(*scalar.results)])
        op.add_region(Region(block))
        return op

    def _short_form(self) -> Operation | None:
        block = self.body.block
        scalar, *rest = block.ops
        if len(rest) != 1 or scalar.regions or not isinstance(scalar, IRDLOperation):
            return None
        is_plain = (
            tuple(scalar.operands) == self.payload_operands(block.args)
            and tuple(rest[0].operands) == tuple(scalar.results)
            and len(scalar.results) == 1
            and bool(self.sources)
        )
        return scalar if is_plain else None

    def print(self, printer: Printer) -> None:
        scalar = self._short_form()
        if isinstance(scalar, IRDLOperation):
            printer.print_string(f" {{ {scalar.name}")
            definitions = scalar.get_irdl_definition().properties
            chosen = [k for k, v in scalar.properties.items() if v != definitions[k].default_value]
            syntax.print_attr_dict(printer, scalar, chosen)
            printer.print_string(" }")
        super().print(printer)
        if scalar is None:
            with printer.indented():
                printer.print_string("\n(")
                printer.print_list(self.body.block.args, printer.print_block_argument)
                printer.print_string(") ")
                printer.print_region(self.body, print_entry_block_args=False)


def _parse_argument(parser: Parser) -> Parser.Argument:
    argument = parser.parse_argument()
    argument.location = parser.parse_optional_location()
    return argument


@irdl_op_definition
class MapOp(_WithPayload):
    name = "linalg.map"
    LIST: ClassVar = None
    inputs = var_operand_def()
    init = operand_def()

    @property
    def destinations(self) -> Sequence[SSAValue]:
        return (self.init,)

    @staticmethod
    def payload_operands(arguments: Sequence[SSAValue]) -> tuple[SSAValue, ...]:
        return tuple(arguments[:-1])


@irdl_op_definition
class ReduceOp(_WithPayload):
    name = "linalg.reduce"
    LIST: ClassVar = "dimensions"
    inputs = var_operand_def()
    inits = var_operand_def()
    dimensions = prop_def(I64_ARRAY)
    irdl_options = (SameVariadicOperandSize(),)

    @property
    def destinations(self) -> Sequence[SSAValue]:
        return self.inits

    @staticmethod
    def payload_operands(arguments: Sequence[SSAValue]) -> tuple[SSAValue, ...]:
        return (*arguments[-1:], *arguments[:-1])
