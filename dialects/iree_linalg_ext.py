"""The ops of IREE's `iree_linalg_ext` dialect that GPU dispatches contain."""

from collections.abc import Sequence
from typing import ClassVar, cast

from xdsl.dialects.builtin import ArrayAttr, DenseArrayBase, IntegerAttr, i1, i64
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    IRDLOperation,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    region_def,
    traits_def,
    var_operand_def,
    var_result_def,
)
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
from xdsl.traits import IsTerminator, Pure

from ..ir.types import INDEX
from ._definitions.constraints import I64_ARRAY
from ._definitions.destinations import DestinationOp, DestinationTextOp
from ._definitions.dialect import dialect_of
from ._definitions.index_lists import IndexArray, join_indices, print_indices, verify_indices
from ._definitions.lazy import irdl_op_definition
from ._definitions.respelled import Respelled, Style
from ._definitions.slices import Indices, parse_index_list
from ._definitions.syntax import YieldLike

_NO_PADDING = DenseArrayBase.from_list(i64, ())


@irdl_op_definition
class YieldOp(YieldLike):
    name = "iree_linalg_ext.yield"
    arguments = var_operand_def()
    traits = traits_def(IsTerminator(), Pure())


class _IntoOutput(DestinationOp):
    output = operand_def()

    @property
    def destinations(self) -> Sequence[SSAValue]:
        return (self.output,)


@irdl_custom_directive
class IndexLists(CustomDirective):
    """`[[2], [%i, 4]]`"""

    dynamic: VariadicOperandVariable
    static: AttributeVariable

    def parse(self, parser: Parser, state: ParsingState) -> None:
        square = parser.Delimiter.SQUARE
        operands: list[UnresolvedOperand] = []
        lists = parser.parse_comma_separated_list(
            square, lambda: parse_index_list(parser, square, operands)
        )
        self.dynamic.set(state, operands)
        self.static.set(state, ArrayAttr(lists))

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        state.print_whitespace(printer)
        values = iter(self.dynamic.get(op))
        with printer.in_square_brackets():
            printer.print_list(
                cast(ArrayAttr[IndexArray], self.static.get(op)),
                lambda static: print_indices(printer, join_indices(static, values), "[", "]"),
            )


@irdl_custom_directive
class Padding(Indices):
    dynamic: VariadicOperandVariable
    static: AttributeVariable

    def is_anchorable(self) -> bool:
        return True

    def is_present(self, op: IRDLOperation) -> bool:
        return self.static.is_present(op)

    def set_empty(self, state: ParsingState) -> None:
        self.dynamic.set_empty(state)


def _padding(side: str) -> str:
    low, high = (
        f"`{side}_pad_{end}` `=` custom<Padding>(${side}_pad_{end}, $static_{side}_pad_{end})"
        for end in ("low", "high")
    )
    return f"({low} {high}^)?"


@irdl_op_definition
class Im2colOp(_IntoOutput):
    """Gathers the windows of a convolution into the rows of a matrix."""

    name = "iree_linalg_ext.im2col"
    input = operand_def()
    output = operand_def()
    kernel_size = var_operand_def(INDEX)
    offsets = var_operand_def(INDEX)
    output_sizes = var_operand_def(INDEX)
    input_pad_low = var_operand_def(INDEX)
    input_pad_high = var_operand_def(INDEX)
    output_pad_low = var_operand_def(INDEX)
    output_pad_high = var_operand_def(INDEX)
    pad_value = opt_operand_def()
    res = var_result_def()
    strides = prop_def(I64_ARRAY)
    dilations = prop_def(I64_ARRAY)
    static_kernel_size = prop_def(I64_ARRAY)
    static_offsets = prop_def(I64_ARRAY)
    static_output_sizes = prop_def(ArrayAttr[DenseArrayBase])
    batch_pos = prop_def(I64_ARRAY)
    m_pos = prop_def(I64_ARRAY)
    k_pos = prop_def(I64_ARRAY)
    input_k_perm = prop_def(I64_ARRAY)
    output_perm = prop_def(I64_ARRAY)
    static_input_pad_low = prop_def(I64_ARRAY, default_value=_NO_PADDING)
    static_input_pad_high = prop_def(I64_ARRAY, default_value=_NO_PADDING)
    static_output_pad_low = prop_def(I64_ARRAY, default_value=_NO_PADDING)
    static_output_pad_high = prop_def(I64_ARRAY, default_value=_NO_PADDING)
    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    custom_directives = (Indices, IndexLists, Padding)
    assembly_format = (
        "attr-dict `strides` `=` $strides `dilations` `=` $dilations"
        " `kernel_size` `=` custom<Indices>($kernel_size, $static_kernel_size)"
        " `offsets` `=` custom<Indices>($offsets, $static_offsets)"
        " `output_sizes` `=` custom<IndexLists>($output_sizes, $static_output_sizes)"
        " `batch_pos` `=` $batch_pos `m_pos` `=` $m_pos `k_pos` `=` $k_pos"
        " `input_k_perm` `=` $input_k_perm `output_perm` `=` $output_perm"
        f" {_padding('input')} {_padding('output')}"
        " (`pad_value` `(` $pad_value^ `:` type($pad_value) `)`)?"
        " `ins` `(` $input `:` type($input) `)` `outs` `(` $output `:` type($output) `)`"
        " (`->` type($res)^)?"
    )

    def verify_(self) -> None:
        lists = cast(ArrayAttr[IndexArray], self.static_output_sizes)
        sizes = (size for each in lists for size in each.get_values())
        verify_indices(
            DenseArrayBase.from_list(i64, list(sizes)), self.output_sizes, "output sizes"
        )
        verify_indices(self.static_kernel_size, self.kernel_size, "kernel sizes")
        verify_indices(self.static_offsets, self.offsets, "offsets")


class _MappedCopy(_IntoOutput):
    """A copy whose region maps the indices of one side to those of the other."""

    input = operand_def()
    output = operand_def()
    res = var_result_def()
    transformation = region_def("single_block")
    assembly_format = (
        "attr-dict $input `into` $output $transformation"
        " `:` type($input) `into` type($output) (`->` type($res)^)?"
    )


@irdl_op_definition
class MapStoreOp(_MappedCopy):
    name = "iree_linalg_ext.map_store"


@irdl_op_definition
class MapLoadOp(_MappedCopy):
    name = "iree_linalg_ext.map_load"


_OPERANDS = "`ins` `(` $inputs `:` type($inputs) `)` `outs` `(` $output `:` type($output) `)`"


class _Indexed(_IntoOutput):
    """The inputs are the data, the indices and perhaps a mask."""

    inputs = var_operand_def()
    output = operand_def()
    res = var_result_def()
    dimension_map = prop_def(I64_ARRAY)


@irdl_op_definition
class GatherOp(_Indexed):
    name = "iree_linalg_ext.gather"
    assembly_format = (
        f"attr-dict `dimension_map` `=` $dimension_map {_OPERANDS} (`->` type($res)^)?"
    )


@irdl_op_definition
class ScatterOp(_Indexed):
    name = "iree_linalg_ext.scatter"
    unique_indices = prop_def(IntegerAttr.constr(i1))
    combiner = region_def("single_block")
    assembly_format = (
        "attr-dict `dimension_map` `=` $dimension_map `unique_indices` `(` $unique_indices `)`"
        f" {_OPERANDS} $combiner (`->` type($res)^)?"
    )


@irdl_op_definition
class ScanOp(DestinationOp):
    name = "iree_linalg_ext.scan"
    input = operand_def()
    outputs = var_operand_def()
    res = var_result_def()
    dimension = prop_def(IntegerAttr.constr(i64))
    inclusive = prop_def(IntegerAttr.constr(i1))
    combiner = region_def("single_block")
    assembly_format = (
        "attr-dict `dimension` `(` $dimension `)` `inclusive` `(` $inclusive `)`"
        " `ins` `(` $input `:` type($input) `)` `outs` `(` $outputs `:` type($outputs) `)`"
        " $combiner (`->` type($res)^)?"
    )

    @property
    def destinations(self) -> Sequence[SSAValue]:
        return self.outputs


@irdl_op_definition
class AttentionOp(Respelled, _IntoOutput):
    """The inputs are the queries, keys, values, scale and perhaps a mask."""

    name = "iree_linalg_ext.attention"
    inputs = var_operand_def()
    output = operand_def()
    res = var_result_def()
    indexing_maps = prop_def(ArrayAttr)
    decomposition_config = opt_prop_def(Attribute)
    score_modifier = region_def("single_block")
    MOVED: ClassVar = ("indexing_maps", "decomposition_config")
    STYLE: ClassVar = Style.ANGLES
    FORMAT: ClassVar = f"attr-dict {_OPERANDS} $score_modifier (`->` type($res)^)?"


class _Other(DestinationTextOp):
    MNEMONICS: ClassVar = (
        *("online_attention", "sort", "topk", "arg_compare", "exp_reduction", "fft", "winograd."),
    )


TEXT_OPS = (_Other,)
DIALECT = dialect_of("iree_linalg_ext", globals())
