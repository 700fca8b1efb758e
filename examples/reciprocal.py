"""A rewrite in Python: one division for each row, not for each element. It changes rounding."""

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern, op_type_rewrite_pattern

from warploom.dialects import arith, tt


class DivideBeforeBroadcast(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: arith.DivfOp, rewriter):
        if not isinstance(broadcast := op.rhs.owner, tt.BroadcastOp):
            return
        one = arith.ConstantOp(DenseIntOrFPElementsAttr.from_list(broadcast.src.type, [1.0]))
        inverse = arith.DivfOp(one, broadcast.src)
        spread = tt.BroadcastOp(inverse, op.result.type.get_shape())
        rewriter.replace(op, [one, inverse, spread, arith.MulfOp(op.lhs, spread)])


class Reciprocal(ModulePass):
    """Turn x / broadcast(y) into x * broadcast(1 / y)."""

    name = "reciprocal"

    def apply(self, ctx, op):
        PatternRewriteWalker(DivideBeforeBroadcast()).rewrite_module(op)
