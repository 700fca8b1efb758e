"""The index arithmetic of MLIR's `affine` dialect. Its loops and accesses are xDSL's."""

import re
from collections.abc import Sequence
from typing import Self, TypeVar, cast

from xdsl.dialects import affine as stock
from xdsl.dialects.builtin import AffineMapAttr, BoolAttr, MemRefType, UnitAttr
from xdsl.ir import SSAValue
from xdsl.ir.affine import AffineMap
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.hints import isa

from ..ir import interfaces
from ..ir.affine import spell
from ..ir.assembly import ReadsGenericForm
from ..ir.types import INDEX
from ._definitions import syntax
from ._definitions.checks import require
from ._definitions.constraints import I64_ARRAY
from ._definitions.dialect import completed_by, dialect_of
from ._definitions.index_lists import Index, join_indices, split_indices, verify_indices
from ._definitions.lazy import irdl_op_definition
from ._definitions.op import Op
from ._definitions.slices import Basis

_T = TypeVar("_T")


class _OfMap(Op, interfaces.IntegerFunction):
    """`#map(%dimensions)[%symbols]`"""

    map_operands = var_operand_def(INDEX)
    result = result_def(INDEX)
    map = prop_def(AffineMapAttr)
    traits = traits_def(Pure())

    def __init__(self, operands: Sequence[SSAValue], affine_map: AffineMap):
        super().__init__(
            operands=[operands], result_types=[INDEX], properties={"map": AffineMapAttr(affine_map)}
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        start = parser.pos
        attribute = parser.parse_attribute()
        dimensions = syntax.parse_operands_in(parser, parser.Delimiter.PAREN, INDEX)
        symbols = parser.parse_optional_comma_separated_list(
            parser.Delimiter.SQUARE, lambda: parser.parse_operand(INDEX)
        )
        if not isinstance(attribute, AffineMapAttr) or attribute.data.num_dims != len(dimensions):
            parser.raise_error("expected an affine map, and an operand for each dimension", start)
        return cls.create(
            operands=[*dimensions, *(symbols or ())],
            result_types=[INDEX],
            properties={"map": attribute},
            attributes=parser.parse_optional_attr_dict(),
        )

    def print(self, printer: Printer) -> None:
        dimensions = self.map.data.num_dims
        printer.print_string(" ")
        printer.print_attribute(self.map)
        syntax.print_values(printer, self.operands[:dimensions], "(", ")")
        if len(self.operands) > dimensions:
            syntax.print_values(printer, self.operands[dimensions:], "[", "]")
        syntax.print_attr_dict(printer, self)

    def evaluate(self, *operands: int) -> int | None:
        """The result for constant operands, or `None` if the map divides by zero."""
        split = self.map.data.num_dims
        try:
            results = self.map.data.eval(operands[:split], operands[split:])
        except ZeroDivisionError:
            return None
        return max(results) if isinstance(self, MaxOp) else min(results)

    def verify_(self) -> None:
        wanted = self.map.data.num_dims + self.map.data.num_symbols
        require(len(self.operands) == wanted, "it needs an operand for each input of its map")
        require(self.map.data.results, "its map must have a result")


@irdl_op_definition
class ApplyOp(_OfMap):
    name = "affine.apply"

    def verify_(self) -> None:
        super().verify_()
        require(len(self.map.data.results) == 1, "its map must have just one result")


@irdl_op_definition
class MinOp(_OfMap):
    name = "affine.min"


@irdl_op_definition
class MaxOp(_OfMap):
    name = "affine.max"


class _MixedRadix(Op, interfaces.IntegerFunction):
    """`basis` has the size of each index, outermost first. The outermost may be left out."""

    dynamic_basis = var_operand_def(INDEX)
    static_basis = prop_def(I64_ARRAY)
    traits = traits_def(Pure())
    custom_directives = (Basis,)

    @property
    def basis(self) -> tuple[Index, ...]:
        return join_indices(self.static_basis, self.dynamic_basis)

    def inner_sizes(self, indices: int, dynamic_basis: Sequence[_T]) -> list[int | _T]:
        """The size of each index but the first, given what stands for the dynamic ones."""
        dynamic = iter(dynamic_basis)
        sizes = [size if isinstance(size, int) else next(dynamic) for size in self.basis]
        return sizes[len(sizes) + 1 - indices :]

    def verify_basis(self, indices: int) -> None:
        verify_indices(self.static_basis, self.dynamic_basis, "sizes")
        fits = indices > 0 and indices - len(self.static_basis) in (0, 1)
        require(fits, "its basis needs a size for each index, or for each but the first")


@irdl_op_definition
class DelinearizeIndexOp(_MixedRadix):
    name = "affine.delinearize_index"
    linear_index = operand_def(INDEX)
    multi_index = var_result_def(INDEX)
    assembly_format = (
        "$linear_index `into` custom<Basis>($dynamic_basis, $static_basis) attr-dict"
        " `:` type($multi_index)"
    )

    def __init__(self, linear_index: SSAValue, basis: Sequence[Index]):
        static, dynamic = split_indices(basis)
        super().__init__(
            operands=[linear_index, dynamic],
            result_types=[[INDEX] * len(basis)],
            properties={"static_basis": static},
        )

    def evaluate_all(self, *operands: int) -> tuple[int, ...] | None:
        """The results for constant operands, or `None` if a size is not positive."""
        linear_index, *dynamic_basis = operands
        indices: list[int] = []
        for size in reversed(self.inner_sizes(len(self.multi_index), dynamic_basis)):
            if size <= 0:
                return None
            linear_index, index = divmod(linear_index, size)
            indices.append(index)
        return (linear_index, *reversed(indices))

    def verify_(self) -> None:
        self.verify_basis(len(self.multi_index))
        positive = all(size > 0 for size in self.basis if isinstance(size, int))
        require(positive, "the sizes in its basis must be positive")


@irdl_op_definition
class LinearizeIndexOp(_MixedRadix, ReadsGenericForm):
    name = "affine.linearize_index"
    multi_index = var_operand_def(INDEX)
    linear_index = result_def(INDEX)
    disjoint = opt_prop_def(UnitAttr)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    assembly_format = (
        "(`disjoint` $disjoint^)? ` ` `[` $multi_index `]`"
        " `by` custom<Basis>($dynamic_basis, $static_basis) attr-dict `:` type($linear_index)"
    )

    def after_generic_parse(self, parser: Parser) -> None:
        """MLIR prints the absent flag as `disjoint = false`."""
        if isa(flag := self.properties.get("disjoint"), BoolAttr):
            self.disjoint = UnitAttr() if flag.value.data else None

    def evaluate(self, *operands: int) -> int:
        count = len(self.multi_index)
        total, *others = operands[:count]
        for index, size in zip(others, self.inner_sizes(count, operands[count:]), strict=True):
            total = total * size + index
        return total

    def verify_(self) -> None:
        self.verify_basis(len(self.multi_index))


class _Access(IRDLOperation):
    """`%value, %memref[%i + symbol(%n)] : memref<...>, vector<...>`, or some of that."""

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        stored = [parser.parse_unresolved_operand()] if "store" in cls.name else []
        if stored:
            parser.parse_punctuation(",")
        memref = parser.parse_unresolved_operand()
        map, indices = parser.parse_affine_map_of_ssa_ids()
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        if not isa(type := parser.parse_type(), MemRefType):
            parser.raise_error("expected a memref type")
        moved = type.element_type
        if "vector" in cls.name:
            parser.parse_punctuation(",")
            moved = parser.parse_type()
        values = [parser.resolve_operand(value, moved) for value in stored]
        return cls.create(
            operands=[*values, parser.resolve_operand(memref, type), *indices],
            result_types=[] if stored else [moved],
            properties={"map": AffineMapAttr(map)},
            attributes=attributes,
        )

    def print(self, printer: Printer) -> None:
        map = cast(AffineMapAttr, self.properties["map"]).data
        first = len(self.operands) - map.num_dims - map.num_symbols
        *stored, memref = self.operands[:first]
        printer.print_string(" ")
        printer.print_list(self.operands[:first], printer.print_ssa_value)
        for piece in re.split(
            r"\b([ds]\d+)", f"[{', '.join(spell(result) for result in map.results)}]"
        ):
            if piece[0] not in "ds":
                printer.print_string(piece)
            elif piece[0] == "d":
                printer.print_ssa_value(self.operands[first + int(piece[1:])])
            else:
                symbol = self.operands[first + map.num_dims + int(piece[1:])]
                syntax.print_values(printer, [symbol], "symbol(", ")")
        vectors = (*stored, *self.results) if "vector" in self.name else ()
        syntax.print_attr_dict(printer, self)
        printer.print_string(" : ")
        printer.print_list([value.type for value in (memref, *vectors)], printer.print_attribute)


class LoadOp(_Access, stock.LoadOp):  # pyright: ignore[reportIncompatibleMethodOverride]
    name = "affine.load"


class StoreOp(_Access, stock.StoreOp):  # pyright: ignore[reportIncompatibleMethodOverride]
    name = "affine.store"


class VectorLoadOp(_Access, stock.VectorLoadOp):  # pyright: ignore[reportIncompatibleMethodOverride]
    name = "affine.vector_load"


class VectorStoreOp(_Access, stock.VectorStoreOp):  # pyright: ignore[reportIncompatibleMethodOverride]
    name = "affine.vector_store"


class ForOp(stock.ForOp, Op, interfaces.Loop):
    name = "affine.for"


class IfOp(stock.IfOp, Op, interfaces.Choice):
    name = "affine.if"


DIALECT = completed_by(dialect_of("affine", globals()), stock.Affine)
