"""What Blackwell's tensor cores can multiply."""

from collections.abc import Sequence

from xdsl.dialects.builtin import bf16, f16, f32, i8, i32
from xdsl.ir import Attribute, Operation, SSAValue

from ...ir.release import Release, rules_of
from ...ir.target import compute_capability
from ...ir.types import element_of, is_float, shape_of
from .._definitions.checks import require
from ..encodings import (
    NVMMASharedEncodingAttr,
    TensorMemoryEncodingAttr,
    TensorMemoryScalesEncodingAttr,
)
from ..tt.dots import unpacked, verify_product
from ..tt.enums import ScaleDotElemType
from ..tt.types import bitwidth
from ..ttg.types import memdesc_of
from .mbarriers import require_own_mbarriers, verify_mbarrier
from .wgmma import MMA_SHARED_LAYOUTS

Formats = tuple[ScaleDotElemType, ScaleDotElemType]
_FP4 = ScaleDotElemType.E2M1
_FP8 = (ScaleDotElemType.E4M3, ScaleDotElemType.E5M2)
_RUBIN = 107


def verify_completion(op: Operation, barrier: SSAValue) -> None:
    verify_mbarrier(op, barrier)
    require_own_mbarriers(op, barrier)


def verify_signals(op: Operation, barriers: Sequence[SSAValue], preds: Sequence[SSAValue]) -> None:
    require(len(barriers) == len(preds), "needs one predicate for each mbarrier")
    require(not barriers or "is_async" in op.properties, "a synchronous MMA takes no mbarrier")
    for barrier in barriers:
        verify_completion(op, barrier)


def _accumulators(operand: Attribute) -> tuple[Attribute, ...]:
    if operand == i8:
        return (i32,)
    if operand in (f32, bf16):
        return (f32,)
    return (f16, f32) if is_float(operand) and bitwidth(operand) <= 16 else ()


def _accumulator_layout(d: SSAValue) -> TensorMemoryEncodingAttr:
    layout = memdesc_of(d).encoding
    require(
        isinstance(layout, TensorMemoryEncodingAttr), "the accumulator must be in tensor memory"
    )
    assert isinstance(layout, TensorMemoryEncodingAttr)
    require(not layout.fp4_padded, "the accumulator cannot be fp4Padded")
    return layout


def verify_plain(op: Operation, a: SSAValue, b: SSAValue, d: SSAValue) -> None:
    left, right, total = (element_of(operand.type) for operand in (a, b, d))
    require(
        bitwidth(left) == bitwidth(right) and is_float(left) == is_float(right),
        "A and B must hold the same kind of number",
    )
    if total not in _accumulators(left) or total not in _accumulators(right):
        require(False, f"cannot accumulate products of {left} and {right} in {total}")
    layout = _accumulator_layout(d)
    with rules_of(Release.V3_9, op):
        verify_product(shape_of(a.type), shape_of(b.type), shape_of(d.type))
        source = memdesc_of(a).encoding
        if isinstance(source, TensorMemoryEncodingAttr):
            require(source.col_stride == 1 and not source.fp4_padded, "A must be packed densely")
        else:
            require(isinstance(source, MMA_SHARED_LAYOUTS), "A needs a layout that an MMA can read")
        is_readable = isinstance(memdesc_of(b).encoding, MMA_SHARED_LAYOUTS)
        require(is_readable, "B needs a layout that an MMA can read")
        stride = 32 // bitwidth(total)
        require(layout.col_stride == stride, f"the accumulator needs colStride {stride}")
        require(
            layout.two_ctas == ("two_ctas" in op.properties),
            "the op and the accumulator's layout must agree on using two CTAs",
        )


def _packed_axis(operand: SSAValue) -> int:
    """The axis along which two 4-bit elements share a byte."""
    layout = memdesc_of(operand).encoding
    return -2 if isinstance(layout, NVMMASharedEncodingAttr) and layout.transposed else -1


def verify_scaled(op: Operation, a: SSAValue, b: SSAValue, d: SSAValue, formats: Formats) -> None:
    layout, source = _accumulator_layout(d), memdesc_of(a).encoding
    with rules_of(Release.V3_9, op):
        require(bitwidth(a.type) == bitwidth(b.type), "A and B must hold the same kind of number")
        require(layout.block_m == 128, "the accumulator needs blockM = 128")
        if isinstance(source, TensorMemoryEncodingAttr):
            require(bitwidth(a.type) == 8, "A in tensor memory must be stored in bytes")
            if formats[0] is _FP4:
                require(element_of(a.type) == i8, "a 4-bit A must be stored as i8")
                require(
                    source.fp4_padded == (formats[1] in _FP8),
                    "a 4-bit A in tensor memory must be fp4Padded exactly if B has 8 bits",
                )
        is_described = isinstance(memdesc_of(b).encoding, NVMMASharedEncodingAttr)
        verify_product(
            unpacked(a, formats[0], _packed_axis(a)),
            unpacked(b, formats[1], _packed_axis(b) if is_described else -2),
            shape_of(d.type),
        )


def verify_scale_order(
    op: Operation, a_scale: SSAValue, b_scale: SSAValue, formats: Formats
) -> None:
    """Only Rubin's NVFP4 instructions take scale blocks in the other order, and only for A."""
    is_nvfp4 = formats == (_FP4, _FP4) and is_float(element_of(a_scale.type))
    may_swap = is_nvfp4 and compute_capability(op) == _RUBIN
    for name, scale, allowed in (("A", a_scale, may_swap), ("B", b_scale, False)):
        layout = memdesc_of(scale).encoding
        if isinstance(layout, TensorMemoryScalesEncodingAttr):
            require(
                allowed or layout.block_rep_order == "mnThenK",
                f"the scales of {name} need blockRepOrder = mnThenK",
            )
