"""Canonical forms of `tt` ops."""

from collections.abc import Sequence
from math import isnan
from typing import cast

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerType, TensorType
from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from ...dialects import arith, tt
from ...dialects.arith.constant import constant_number

_Rearranging = tt.BroadcastOp | tt.ExpandDimsOp | tt.ReshapeOp | tt.TransOp


def forward(op: Operation, values: Sequence[SSAValue], rewriter: PatternRewriter) -> bool:
    """Replace the results of `op` by `values`, if those have the same types."""
    if [value.type for value in values] != list(op.result_types):
        return False
    rewriter.replace(op, [], values)
    return True


def rebuild(op: Operation, new: Operation, rewriter: PatternRewriter) -> None:
    """Replace `op`. Its discardable attributes, such as its stage or partition, carry over."""
    new.attributes = dict(op.attributes)
    rewriter.replace(op, new)


def absorb_uniform(op: Operation, rewriter: PatternRewriter) -> bool:
    """An op that only moves the elements of its operand changes nothing if they are all equal."""
    (source,), (result,) = op.operands, op.result_types
    number = constant_number(source)
    # A NaN's payload would not survive the trip through a Python float.
    if number is not None and not isnan(number):
        dense_type = cast(TensorType[IntegerType], result)
        value = DenseIntOrFPElementsAttr.from_list(dense_type, [cast(int, number)])
        rebuild(op, arith.ConstantOp(value), rewriter)
    elif isinstance(splat := source.owner, tt.SplatOp):
        rebuild(op, tt.SplatOp.create(operands=[splat.src], result_types=[result]), rewriter)
    else:
        return False
    return True


def compose_transposes(op: Operation, rewriter: PatternRewriter) -> None:
    """For `tt.trans` and `ttg.memdesc_trans` alike."""
    outer = cast(tt.TransOp, op)
    order, inner = outer.order.get_values(), outer.src.owner
    if list(order) == sorted(order):
        forward(op, [outer.src], rewriter)
    elif isinstance(inner, type(outer)):
        first = inner.order.get_values()
        both = [first[axis] for axis in order]
        rebuild(op, type(outer)(inner.src, both, result_type=outer.result.type), rewriter)


def _keeps_order(op: tt.ReshapeOp) -> bool:
    return op.allow_reorder is None and op.efficient_layout is None


class SimplifyShapes(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if isinstance(op, tt.SplatOp | _Rearranging) and absorb_uniform(op, rewriter):
            return
        match op:
            case tt.TransOp():
                compose_transposes(op, rewriter)
            case tt.BroadcastOp():
                forward(op, [op.src], rewriter)
            case tt.ReshapeOp() if _keeps_order(op) and not forward(op, [op.src], rewriter):
                if isinstance(inner := op.src.owner, tt.ReshapeOp) and _keeps_order(inner):
                    type = op.result.type
                    rebuild(op, tt.ReshapeOp(inner.src, (), result_type=type), rewriter)
            case tt.SplitOp() if isinstance(join := op.src.owner, tt.JoinOp):
                forward(op, [join.lhs, join.rhs], rewriter)
            case tt.JoinOp() if isinstance(split := op.lhs.owner, tt.SplitOp):
                if tuple(op.operands) == tuple(split.results):
                    forward(op, [split.src], rewriter)
            case tt.UnsplatOp() if isinstance(splat := op.src.owner, tt.SplatOp):
                forward(op, [splat.src], rewriter)
            case _:
                pass


class SimplifyElementwise(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        match op:
            case tt.AddPtrOp() if arith.constant_int(op.offset) == 0:
                forward(op, [op.ptr], rewriter)
            case tt.BitcastOp() if not forward(op, [op.src], rewriter):
                if isinstance(inner := op.src.owner, tt.BitcastOp):
                    rebuild(op, tt.BitcastOp(inner.src, op.result.type), rewriter)
            case _:
                pass


class DropTrueMask(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if not isinstance(op, tt.LoadOp | tt.StoreOp):
            return
        if op.mask is not None and arith.constant_int(op.mask) == 1:
            new = tt.LoadOp(op.ptr) if isinstance(op, tt.LoadOp) else tt.StoreOp(op.ptr, op.value)
            new.properties = op.properties | new.properties
            rebuild(op, new, rewriter)


PATTERNS = (SimplifyShapes(), SimplifyElementwise(), DropTrueMask())
