"""What `tensor` and `memref` share: strided slices, and reshapes that group dimensions."""

from collections.abc import Sequence
from math import prod
from typing import cast

from xdsl.dialects.builtin import DYNAMIC_INDEX, ArrayAttr, IntegerAttr
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import AttrSizedOperandSegments, IRDLOperation, prop_def, var_operand_def
from xdsl.irdl.declarative_assembly_format import (
    AttributeVariable,
    CustomDirective,
    ParsingState,
    PrintingState,
    VariadicOperandVariable,
    irdl_custom_directive,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer

from ...ir.types import INDEX, shape_of
from . import index_lists
from .checks import require, require_rank, require_same_element, shapes_may_match
from .constraints import I64_ARRAY
from .index_lists import Index, IndexArray, join_indices, split_indices
from .op import Op


def parse_index_list(
    parser: Parser, delimiter: Parser.Delimiter, operands: list[UnresolvedOperand]
) -> IndexArray:
    """Appends the list's dynamic entries to `operands`."""

    def entry() -> int:
        if (operand := parser.parse_optional_unresolved_operand()) is None:
            return index_lists.parse_i64(parser)
        operands.append(operand)
        return DYNAMIC_INDEX

    return split_indices(parser.parse_comma_separated_list(delimiter, entry))[0]


@irdl_custom_directive
class Indices(CustomDirective):
    """`[0, %i]`, or in parentheses for a subclass."""

    dynamic: VariadicOperandVariable
    static: AttributeVariable

    def delimiter(self) -> Parser.Delimiter:
        return Parser.Delimiter.SQUARE

    def parse(self, parser: Parser, state: ParsingState) -> None:
        operands: list[UnresolvedOperand] = []
        self.static.set(state, parse_index_list(parser, self.delimiter(), operands))
        self.dynamic.set(state, operands)

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        state.print_whitespace(printer)
        indices = join_indices(cast(IndexArray, self.static.get(op)), self.dynamic.get(op))
        index_lists.print_indices(printer, indices, *cast(tuple[str, str], self.delimiter().value))


@irdl_custom_directive
class Basis(Indices):
    dynamic: VariadicOperandVariable
    static: AttributeVariable

    def delimiter(self) -> Parser.Delimiter:
        return Parser.Delimiter.PAREN


SLICE = (
    "`` custom<Indices>($offsets, $static_offsets) custom<Indices>($sizes, $static_sizes)"
    " custom<Indices>($strides, $static_strides)"
)


class SliceOp(Op):
    """An op whose last operands are the dynamic offsets, sizes and strides of a slice."""

    offsets = var_operand_def(INDEX)
    sizes = var_operand_def(INDEX)
    strides = var_operand_def(INDEX)
    static_offsets = prop_def(I64_ARRAY)
    static_sizes = prop_def(I64_ARRAY)
    static_strides = prop_def(I64_ARRAY)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    custom_directives = (Indices,)

    def init_slice(
        self,
        operands: Sequence[SSAValue],
        result_types: Sequence[Attribute],
        *lists: Sequence[Index],
    ) -> None:
        offsets, sizes, strides = map(split_indices, lists)
        super().__init__(
            operands=[*operands, offsets[1], sizes[1], strides[1]],
            result_types=result_types,
            properties={
                "static_offsets": offsets[0],
                "static_sizes": sizes[0],
                "static_strides": strides[0],
            },
        )

    @property
    def mixed_offsets(self) -> tuple[Index, ...]:
        return join_indices(self.static_offsets, self.offsets)

    @property
    def mixed_sizes(self) -> tuple[Index, ...]:
        return join_indices(self.static_sizes, self.sizes)

    @property
    def mixed_strides(self) -> tuple[Index, ...]:
        return join_indices(self.static_strides, self.strides)

    @property
    def box(self) -> tuple[tuple[Index, ...], tuple[Index, ...], tuple[Index, ...]]:
        return self.mixed_offsets, self.mixed_sizes, self.mixed_strides

    def verify_lists(self) -> None:
        index_lists.verify_indices(self.static_offsets, self.offsets, "offsets")
        index_lists.verify_indices(self.static_sizes, self.sizes, "sizes")
        index_lists.verify_indices(self.static_strides, self.strides, "strides")

    def verify_slice(self, whole: Attribute, part: Attribute) -> None:
        self.verify_lists()
        require_rank(whole, len(self.static_offsets), "offsets")
        require_rank(whole, len(self.static_sizes), "sizes")
        require_rank(whole, len(self.static_strides), "strides")
        require_same_element(whole, part, "a slice must keep the element type")
        if kept_dimensions(self.static_sizes.get_values(), shape_of(part)) is None:
            require(False, f"the sizes of the slice do not give {part}")


def kept_dimensions(sizes: Sequence[int], shape: Sequence[int]) -> list[int] | None:
    """The positions in `sizes` that remain if `shape` is `sizes` less some of its 1s."""
    kept: list[int] = []
    for position, size in enumerate(sizes):
        if len(kept) < len(shape) and size == shape[len(kept)]:
            kept.append(position)
        elif size != 1:
            return None
    return kept if len(kept) == len(shape) else None


class ReshapeOp(Op):
    """`reassociation` lists the dimensions of the higher rank that make each of the lower."""

    reassociation = prop_def(ArrayAttr[ArrayAttr[IntegerAttr]])
    custom_directives = (Indices,)

    @property
    def groups(self) -> list[list[int]]:
        return [[entry.value.data for entry in group] for group in self.reassociation]

    def verify_reshape(self, expanded: Attribute, collapsed: Attribute) -> None:
        high, groups = shape_of(expanded), self.groups
        require_rank(collapsed, len(groups), "groups of dimensions")
        require_same_element(expanded, collapsed, "it must keep the element type")
        if not groups:
            require(prod(high) == 1, "only a shape of 1s collapses to rank 0")
            return
        in_order = [position for group in groups for position in group] == list(range(len(high)))
        require(in_order, "its groups must list each dimension once, in order")
        sizes = ([high[position] for position in group] for group in groups)
        products = [DYNAMIC_INDEX if DYNAMIC_INDEX in group else prod(group) for group in sizes]
        if not shapes_may_match(products, shape_of(collapsed)):
            require(False, f"{expanded} does not collapse to {collapsed}")


COLLAPSE = "$src $reassociation attr-dict `:` type($src) `into` type($result)"
EXPAND = (
    "$src $reassociation `output_shape` custom<Indices>($output_shape, $static_output_shape)"
    " attr-dict `:` type($src) `into` type($result)"
)
