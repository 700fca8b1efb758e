"""Simplifies branches whose destination is known."""

from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from ...dialects import cf
from ...dialects.arith import constant_int


def _always_take(rewriter: PatternRewriter, op: cf.BranchLike, index: int) -> None:
    rewriter.replace(op, cf.BranchOp(op.successors[index], *op.successor_operands(index)))


class RemoveTrueAssertion(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: cf.AssertOp, rewriter: PatternRewriter) -> None:
        if constant_int(op.arg) == 1:
            rewriter.erase(op)


class TakeKnownBranch(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: cf.ConditionalBranchOp, rewriter: PatternRewriter) -> None:
        same = (op.then_block, *op.then_arguments) == (op.else_block, *op.else_arguments)
        condition = 1 if same else constant_int(op.cond)
        if condition is not None:
            _always_take(rewriter, op, 0 if condition else 1)


class TakeKnownCase(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: cf.SwitchOp, rewriter: PatternRewriter) -> None:
        flag, cases = constant_int(op.flag), op.cases
        if flag is not None or not cases:
            _always_take(rewriter, op, cases.index(flag) + 1 if flag in cases else 0)


class MergeIntoOnlyPredecessor(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: cf.BranchOp, rewriter: PatternRewriter) -> None:
        block, successor, arguments = op.parent, op.successor, tuple(op.arguments)
        if block is not None and block is not successor and successor.has_one_use():
            rewriter.erase(op)
            rewriter.inline_block(successor, InsertPoint.at_end(block), arguments)


PATTERNS = (RemoveTrueAssertion(), TakeKnownBranch(), TakeKnownCase(), MergeIntoOnlyPredecessor())
