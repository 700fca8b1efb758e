"""Reductions and products of vectors."""

from collections.abc import Sequence
from typing import ClassVar, Self, cast

from xdsl.dialects.builtin import ArrayAttr, BoolAttr, IntegerAttr, StringAttr, VectorType
from xdsl.ir import Attribute
from xdsl.irdl import operand_def, opt_operand_def, opt_prop_def, prop_def, result_def
from xdsl.parser import Parser
from xdsl.printer import Printer

from ...ir.types import element_of, shape_of
from .._definitions import syntax
from .._definitions.checks import require
from .._definitions.constraints import I64_ARRAY, bound, element
from .._definitions.keywords import KeywordAttr, parse_structure
from .._definitions.lazy import irdl_attr_definition, irdl_op_definition
from .._definitions.respelled import Respelled, Style
from ..arith.flags import NO_FASTMATH, FastMathFlagsAttr
from .shapes import PureOp

_VECTOR = bound("V", VectorType)
_ACCUMULATOR = bound("A", Attribute)


@irdl_attr_definition
class CombiningKindAttr(KeywordAttr):
    name = "vector.kind"
    KEYWORDS = "add mul minui minsi minnumf maxui maxsi maxnumf and or xor maximumf minimumf"


@irdl_attr_definition
class IteratorTypeAttr(KeywordAttr):
    name = "vector.iterator_type"
    KEYWORDS = "parallel reduction"


_ADD = CombiningKindAttr("add")


@irdl_op_definition
class FMAOp(PureOp):
    name = "vector.fma"
    lhs = operand_def(_VECTOR)
    rhs = operand_def(_VECTOR)
    acc = operand_def(_VECTOR)
    res = result_def(_VECTOR)
    assembly_format = "$lhs `,` $rhs `,` $acc attr-dict `:` type($lhs)"


@irdl_op_definition
class ReductionOp(PureOp):
    name = "vector.reduction"
    vector = operand_def(_VECTOR)
    acc = opt_operand_def(element("V"))
    dest = result_def(element("V"))
    kind = prop_def(CombiningKindAttr)
    fastmath = prop_def(FastMathFlagsAttr, default_value=NO_FASTMATH)
    assembly_format = (
        "$kind `,` $vector (`,` $acc^)? (`fastmath` `` $fastmath^)? attr-dict"
        " `:` type($vector) `into` type($dest)"
    )


@irdl_op_definition
class MultiDimReductionOp(PureOp):
    name = "vector.multi_reduction"
    source = operand_def(VectorType)
    acc = operand_def(_ACCUMULATOR)
    dest = result_def(_ACCUMULATOR)
    kind = prop_def(CombiningKindAttr)
    reduction_dims = prop_def(I64_ARRAY)
    fastmath = opt_prop_def(FastMathFlagsAttr, default_value=NO_FASTMATH)
    assembly_format = (
        "$kind `,` $source `,` $acc (`fastmath` `` $fastmath^)? attr-dict $reduction_dims"
        " `:` type($source) `to` type($dest)"
    )

    def verify_(self) -> None:
        reduced = self.reduction_dims.get_values()
        kept = tuple(n for i, n in enumerate(shape_of(self.source.type)) if i not in reduced)
        require(kept == shape_of(self.dest.type), "the result must lack the reduced dimensions")


@irdl_op_definition
class ScanOp(Respelled, PureOp):
    name = "vector.scan"
    source = operand_def(_VECTOR)
    initial_value = operand_def(_ACCUMULATOR)
    dest = result_def(_VECTOR)
    accumulated_value = result_def(_ACCUMULATOR)
    kind = prop_def(CombiningKindAttr)
    reduction_dim = prop_def(IntegerAttr)
    inclusive = prop_def(BoolAttr)
    MOVED: ClassVar = ("reduction_dim", "inclusive")
    STYLE: ClassVar = Style.COMMAS
    FORMAT: ClassVar = (
        "$kind `,` $source `,` $initial_value attr-dict `:` type($source) `,` type($initial_value)"
    )


@irdl_op_definition
class OuterProductOp(PureOp):
    name = "vector.outerproduct"
    lhs = operand_def(VectorType)
    rhs = operand_def()
    acc = opt_operand_def(_VECTOR)
    result = result_def(_VECTOR)
    kind = prop_def(CombiningKindAttr, default_value=_ADD)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        operands = syntax.parse_operands(parser)
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        factors = syntax.parse_types(parser)
        result = _outer_product_of(factors)
        values = parser.resolve_operands(operands, [*factors, result][: len(operands)], start)
        return syntax.with_attr_dict(cls.create(operands=values, result_types=[result]), attributes)

    def print(self, printer: Printer) -> None:
        syntax.print_values(printer, self.operands, " ")
        syntax.print_attr_dict(printer, self, ("kind",) if self.acc else ())
        syntax.print_types(printer, self.operand_types[:2], " : ")

    def verify_(self) -> None:
        product = _outer_product_of(self.operand_types[:2])
        require(self.result.type == product, f"its result must be {product}")


def _outer_product_of(factors: Sequence[Attribute]) -> VectorType:
    vectors = [cast(VectorType, type_) for type_ in factors if isinstance(type_, VectorType)]
    return VectorType(
        element_of(factors[0]),
        [size for vector in vectors for size in vector.shape],
        ArrayAttr(flag for vector in vectors for flag in vector.scalable_dims),
    )


@irdl_op_definition
class ContractionOp(PureOp):
    name = "vector.contract"
    lhs = operand_def(VectorType)
    rhs = operand_def(VectorType)
    acc = operand_def(_ACCUMULATOR)
    result = result_def(_ACCUMULATOR)
    indexing_maps = prop_def(ArrayAttr)
    iterator_types = prop_def(ArrayAttr[IteratorTypeAttr])
    kind = prop_def(CombiningKindAttr, default_value=_ADD)
    fastmath = opt_prop_def(FastMathFlagsAttr)

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        entries = parse_structure(parser, IteratorTypeAttr)
        operands = syntax.parse_operands(parser)
        entries |= parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        factors = syntax.parse_types(parser)
        parser.parse_keyword("into")
        result = parser.parse_type()
        values = parser.resolve_operands(operands, [*factors, result], start)
        return syntax.with_attr_dict(cls.create(operands=values, result_types=[result]), entries)

    def print(self, printer: Printer) -> None:
        entries = {k: v for k, v in sorted(self.properties.items()) if v != NO_FASTMATH}
        entries["iterator_types"] = ArrayAttr(StringAttr(kind.data) for kind in self.iterator_types)
        printer.print_op_attributes(entries)
        syntax.print_values(printer, self.operands, " ")
        syntax.print_attr_dict(printer, self)
        syntax.print_types(printer, self.operand_types[:2], " : ", " into ")
        printer.print_attribute(self.result.type)

    def verify_(self) -> None:
        require(len(self.indexing_maps) == 3, "it needs an indexing map for each operand")
