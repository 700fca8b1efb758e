"""Canonical forms of `ttg` ops."""

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern

from ...dialects import tt, ttg
from ...dialects.tt.scratch import has_scratch
from ...ir.target import is_allocated
from .tt import absorb_uniform, compose_transposes, forward, rebuild


class SimplifyConversions(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        # Once memory is given out, other accesses may rely on a conversion's barrier, and a new
        # conversion would have no scratch.
        if not isinstance(op, ttg.ConvertLayoutOp) or is_allocated(op) or has_scratch(op):
            return
        if forward(op, [op.src], rewriter) or absorb_uniform(op, rewriter):
            return
        inner, encoding = op.src.owner, tt.tensor_of(op.result).encoding
        if isinstance(inner, tt.MakeRangeOp):
            start, end = inner.start.value.data, inner.end.value.data
            rebuild(op, tt.MakeRangeOp(start, end, tt.encoding_of(op.result.type)), rewriter)
        elif isinstance(inner, ttg.ConvertLayoutOp) and op.force_warp_shuffle is None:
            rebuild(op, ttg.ConvertLayoutOp(inner.src, encoding), rewriter)


class SimplifyViews(RewritePattern):
    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter) -> None:
        if isinstance(op, ttg.MemDescTransOp):
            compose_transposes(op, rewriter)
        elif isinstance(op, ttg.MemDescReshapeOp | ttg.MemDescReinterpretOp) or (
            isinstance(op, ttg.MemDescSubsliceOp) and not any(op.offsets.get_values())
        ):
            forward(op, [op.src], rewriter)


PATTERNS = (SimplifyConversions(), SimplifyViews())
