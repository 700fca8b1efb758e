"""Gives a tensor descriptor another shared-memory layout, wherever its value goes."""

from __future__ import annotations

from collections.abc import Iterable

from xdsl.dialects.builtin import FunctionType, IntegerAttr, i32
from xdsl.ir import Attribute, BlockArgument, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from ...analysis.memory.descriptors import Descriptor, with_swizzle
from ...dialects import arith, tt
from ...layouts import NoLayout
from ...layouts.shared import SWIZZLE_WIDTHS, tma_box
from ...syntax.diagnostics import remark


def change_swizzle(descriptor: Descriptor, swizzle: int, rewriter: PatternRewriter) -> None:
    if descriptor.has(swizzle):
        return
    old = tt.descriptor_of(next(iter(descriptor.values)))
    shape, bits = old.get_shape(), tt.bitwidth(old.element_type)
    layout = with_swizzle(old, swizzle)
    retype(descriptor.values, old.with_layout(layout), rewriter)
    for argument in descriptor.arguments:
        _update_signature(argument, swizzle)
    box = tma_box(layout.shape_per_cta(shape), swizzle, bits, False, False)
    assert not isinstance(box, NoLayout)
    for op in descriptor.tensor_maps:
        width = arith.ConstantOp.from_int_and_width(box[-1], i32)
        rewriter.insert(width, InsertPoint.before(op))
        op.operands[2] = width.result
        op.properties["swizzle_mode"] = IntegerAttr(SWIZZLE_WIDTHS.index(swizzle), i32)


def retype(values: Iterable[SSAValue], type: Attribute, rewriter: PatternRewriter) -> None:
    for value in values:
        rewriter.replace_value_with_new_type(value, type)


def _update_signature(argument: BlockArgument, swizzle: int) -> None:
    function = argument.block.parent_op()
    assert isinstance(function, tt.FuncOp)
    outputs = function.function_type.outputs.data
    function.function_type = FunctionType.from_lists(argument.block.arg_types, outputs)
    remark(
        function,
        f"the descriptor in argument {argument.index} changes type: its launcher must encode it "
        f"with swizzle {swizzle}, as the Triton hook does",
        always=True,  # the old launcher would now give wrong numbers
    )
