"""Blackwell's MMAs, which accumulate in tensor memory."""

from collections.abc import Iterator, Mapping
from typing import ClassVar, cast

from xdsl.dialects.builtin import UnitAttr, VectorType, i1, i32, i64
from xdsl.irdl import IRDLOperation, operand_def, opt_operand_def, opt_prop_def, prop_def
from xdsl.irdl.declarative_assembly_format import (
    CustomDirective,
    ParsingState,
    PrintingState,
    TypeDirective,
    irdl_custom_directive,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from ...ir import effects as fx
from .._definitions import syntax
from .._definitions.checks import require
from .._definitions.constraints import one_of
from .._definitions.formats import DeclaringOp, Spelling, Stripped
from .._definitions.lazy import irdl_op_definition
from .._definitions.llvm_releases import LlvmKeyword
from ..llvm.ptx_effects import matrix_read
from .attributes import (
    CTAGroupKindAttr,
    MMABlockScaleKindAttr,
    Tcgen05MMABlockScaleAttr,
    Tcgen05MMACollectorBBufferAttr,
    Tcgen05MMACollectorOpAttr,
    Tcgen05MMAKindAttr,
)
from .operands import SEGMENTS, TENSOR
from .tcgen05 import on_tensor_core, peers_of_group

_MATRIX_A = one_of("a tensor-memory pointer or an i64 descriptor", TENSOR, i64)
_MMA = "$matrix_d `,` $matrix_a `,` $matrix_b `,` $idesc `,` $enable_input_d"
_MMA_TYPES = "attr-dict `:` `(` type(operands) `)`"
_PLAIN_TYPES = "attr-dict `:` custom<OperandTypes>(type($matrix_a), type($disable_output_lane))"
_SCALE_AND_MASK = "(`scale` `=` $scale_input_d^)? (`mask` `=` $disable_output_lane^)?"
_KIND_24 = "`,` `kind` `=` $kind `,` `cta_group` `=` $ctaGroup"
_COLLECTOR_24 = "(`collector_a` `=` $collectorOp^)? (`collector_b` `=` $collectorOpB^)?"
_DISCARD = Tcgen05MMACollectorOpAttr("discard")


@irdl_custom_directive
class OperandTypes(CustomDirective):
    """`(type(operands))`, which xDSL refuses where two operands are optional."""

    matrix_a: TypeDirective
    mask: TypeDirective

    def parse(self, parser: Parser, state: ParsingState) -> None:
        types = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parser.parse_type)
        counts = [len(operands or ()) for operands in state.operands]
        if len(types) != sum(counts):
            parser.raise_error(f"expected {sum(counts)} types, got {len(types)}")
        remaining = iter(types)
        state.operand_types = [[next(remaining) for _ in range(count)] for count in counts]

    def print(self, printer: Printer, state: PrintingState, op: IRDLOperation) -> None:
        syntax.print_types(printer, op.operand_types, " (", ")")


class _MmaOp(DeclaringOp):
    """The operands of each kind start with D, A and B. Those in tensor memory are all read."""

    collector_op = prop_def(Tcgen05MMACollectorOpAttr, _DISCARD, prop_name="collectorOp")
    collector_op_b = opt_prop_def(Tcgen05MMACollectorOpAttr, _DISCARD, prop_name="collectorOpB")

    def effects(self) -> Iterator[fx.Effect]:
        group = cast(LlvmKeyword | None, self.properties.get("ctaGroup"))
        accumulator, *inputs = self.operands
        for descriptor in inputs[:2]:
            if descriptor.type == i64:
                yield matrix_read(descriptor, fx.Queue.TCGEN05, peers=peers_of_group(group))
        for address in inputs:
            if address.type == TENSOR:
                yield on_tensor_core(fx.Read, address, group)
        yield on_tensor_core(fx.Write, accumulator, group)


class _PlainMmaOp(_MmaOp):
    kind = prop_def(Tcgen05MMAKindAttr)
    cta_group = prop_def(CTAGroupKindAttr, prop_name="ctaGroup")
    a_shift = opt_prop_def(UnitAttr, prop_name="aShift")

    irdl_options = SEGMENTS
    custom_directives = (OperandTypes,)

    INHERENT_24 = f"{_KIND_24} {_COLLECTOR_24} (`a_shift` $aShift^)?"

    def verify_(self) -> None:
        require(
            self.a_shift is None or self.operands[1].type == TENSOR,
            "can only shift an A that is in tensor memory",
        )


class _ScaledMmaOp(_MmaOp):
    kind = prop_def(MMABlockScaleKindAttr | Tcgen05MMAKindAttr)
    cta_group = prop_def(CTAGroupKindAttr, prop_name="ctaGroup")
    block_scale = prop_def(
        Tcgen05MMABlockScaleAttr, Tcgen05MMABlockScaleAttr("default"), prop_name="blockScale"
    )

    INHERENT_24 = f"{_KIND_24} (`block_scale` `=` $blockScale^)? {_COLLECTOR_24}"
    SPELLINGS: ClassVar[Mapping[str, Spelling]] = {"kind": Stripped(Tcgen05MMAKindAttr, 24)}


class _StationaryMmaOp(_MmaOp):
    kind = prop_def(Tcgen05MMAKindAttr)
    collector_b_buffer = prop_def(
        Tcgen05MMACollectorBBufferAttr,
        Tcgen05MMACollectorBBufferAttr("b0"),
        prop_name="collectorBBuffer",
    )

    INHERENT_24 = (
        "`kind` `=` $kind (`collector_b_buffer` `=` $collectorBBuffer^)?"
        " (`collector_b` `=` $collectorOp^)?"
    )


@irdl_op_definition
class Tcgen05MMAOp(_PlainMmaOp):
    name = "nvvm.tcgen05.mma"

    matrix_d = operand_def(TENSOR)
    matrix_a = operand_def(_MATRIX_A)
    matrix_b = operand_def(i64)
    idesc = operand_def(i32)
    enable_input_d = operand_def(i1)
    scale_input_d = opt_operand_def(i64)
    disable_output_lane = opt_operand_def(VectorType)

    FORMAT = f"{_MMA} {_SCALE_AND_MASK} {_PLAIN_TYPES}"


@irdl_op_definition
class Tcgen05MMASparseOp(_PlainMmaOp):
    name = "nvvm.tcgen05.mma.sp"

    matrix_d = operand_def(TENSOR)
    matrix_a = operand_def(_MATRIX_A)
    matrix_b = operand_def(i64)
    idesc = operand_def(i32)
    enable_input_d = operand_def(i1)
    sparse_metadata = operand_def(TENSOR)
    scale_input_d = opt_operand_def(i64)
    disable_output_lane = opt_operand_def(VectorType)

    FORMAT = f"{_MMA} `,` $sparse_metadata {_SCALE_AND_MASK} {_PLAIN_TYPES}"


@irdl_op_definition
class Tcgen05MMABlockScaleOp(_ScaledMmaOp):
    name = "nvvm.tcgen05.mma.block_scale"

    matrix_d = operand_def(TENSOR)
    matrix_a = operand_def(_MATRIX_A)
    matrix_b = operand_def(i64)
    idesc = operand_def(i32)
    enable_input_d = operand_def(i1)
    scale_a = operand_def(TENSOR)
    scale_b = operand_def(TENSOR)

    FORMAT = f"{_MMA} `,` $scale_a `,` $scale_b {_MMA_TYPES}"


@irdl_op_definition
class Tcgen05MMASparseBlockScaleOp(_ScaledMmaOp):
    name = "nvvm.tcgen05.mma.sp.block_scale"

    matrix_d = operand_def(TENSOR)
    matrix_a = operand_def(_MATRIX_A)
    matrix_b = operand_def(i64)
    idesc = operand_def(i32)
    enable_input_d = operand_def(i1)
    sparse_metadata = operand_def(TENSOR)
    scale_a = operand_def(TENSOR)
    scale_b = operand_def(TENSOR)

    FORMAT = f"{_MMA} `,` $sparse_metadata `,` $scale_a `,` $scale_b {_MMA_TYPES}"


@irdl_op_definition
class Tcgen05MMAWsOp(_StationaryMmaOp):
    name = "nvvm.tcgen05.mma.ws"

    matrix_d = operand_def(TENSOR)
    matrix_a = operand_def(_MATRIX_A)
    matrix_b = operand_def(i64)
    idesc = operand_def(i32)
    enable_input_d = operand_def(i1)
    zero_col_mask = opt_operand_def(i64)

    FORMAT = f"{_MMA} (`,` $zero_col_mask^)? {_MMA_TYPES}"


@irdl_op_definition
class Tcgen05MMAWsSparseOp(_StationaryMmaOp):
    name = "nvvm.tcgen05.mma.ws.sp"

    matrix_d = operand_def(TENSOR)
    matrix_a = operand_def(_MATRIX_A)
    matrix_b = operand_def(i64)
    idesc = operand_def(i32)
    enable_input_d = operand_def(i1)
    sparse_metadata = operand_def(TENSOR)
    zero_col_mask = opt_operand_def(i64)

    FORMAT = f"{_MMA} `,` $sparse_metadata (`,` $zero_col_mask^)? {_MMA_TYPES}"
