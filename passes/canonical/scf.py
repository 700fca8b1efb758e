"""Simplifies structured control flow whose conditions and bounds are constants."""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from ...dialects import scf
from ...dialects.arith.constant import constant_int
from ...rewriting import drop_carried, trip_count


def _replace_by_block(
    rewriter: PatternRewriter, op: Operation, block: Block, arguments: Sequence[SSAValue] = ()
) -> None:
    terminator = block.last_op
    assert terminator is not None
    rewriter.inline_block(block, InsertPoint.before(op), arguments)
    rewriter.replace(op, (), terminator.operands)
    rewriter.erase(terminator)


class TakeConstantBranch(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.IfOp, rewriter: PatternRewriter) -> None:
        if (condition := constant_int(op.cond)) is None:
            return
        block = (op.true_region if condition else op.false_region).first_block
        if block is None:
            rewriter.erase(op)
        else:
            _replace_by_block(rewriter, op, block)


class TakeConstantCase(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.IndexSwitchOp, rewriter: PatternRewriter) -> None:
        if (value := constant_int(op.arg)) is not None:
            regions = dict(zip(op.cases.get_values(), op.case_regions, strict=True))
            _replace_by_block(rewriter, op, regions.get(value, op.default_region).block)


class RemoveShortLoop(RewritePattern):
    """A loop that runs once, or not at all."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.ForOp, rewriter: PatternRewriter) -> None:
        if (trips := trip_count(op)) == 0:
            rewriter.replace(op, (), op.iter_args)
        elif trips == 1:
            _replace_by_block(rewriter, op, op.body.block, [op.lb, *op.iter_args])


class ForwardUnchangedValues(RewritePattern):
    """A loop-carried value that is the same in every iteration is its initial value."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.ForOp, rewriter: PatternRewriter) -> None:
        if unchanged := [c for c in op.carried() if c.yielded in (c.initial, c.argument)]:
            rewriter.notify_op_modified(drop_carried(op, unchanged))


class InlineOnlyBlock(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.ExecuteRegionOp, rewriter: PatternRewriter) -> None:
        block = op.region.first_block
        is_only_block = block is not None and block is op.region.last_block
        if block and is_only_block and not op.no_inline and isinstance(block.last_op, scf.YieldOp):
            _replace_by_block(rewriter, op, block)


PATTERNS = (
    TakeConstantBranch(),
    TakeConstantCase(),
    RemoveShortLoop(),
    ForwardUnchangedValues(),
    InlineOnlyBlock(),
)
