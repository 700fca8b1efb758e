"""Simplifies structured control flow whose conditions and bounds are constants."""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern
from xdsl.rewriter import InsertPoint

from ...dialects import scf
from ...dialects.arith.constant import constant_int, signed, unsigned
from ...dialects.upstream.types import bit_width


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
        read, width = unsigned if op.unsigned_cmp else signed, bit_width(op.lb.type)
        constants = map(constant_int, (op.lb, op.ub, op.step))
        start, stop, step = (None if n is None else read(n, width) for n in constants)
        distance = 0 if op.lb is op.ub else None if start is None or stop is None else stop - start
        if distance is not None and distance <= 0:
            rewriter.replace(op, (), op.iter_args)
        elif distance is not None and step is not None and step >= distance:
            _replace_by_block(rewriter, op, op.body.block, [op.lb, *op.iter_args])


class ForwardUnchangedValues(RewritePattern):
    """A loop-carried value that is the same in every iteration is its initial value."""

    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: scf.ForOp, rewriter: PatternRewriter) -> None:
        body = op.body.block
        terminator = body.last_op
        assert terminator is not None
        rows = list(zip(op.iter_args, body.args[1:], terminator.operands, strict=True))
        changing = [yielded not in (init, argument) for init, argument, yielded in rows]
        if all(changing):
            return
        kept = [row for row, changes in zip(rows, changing, strict=True) if changes]
        terminator.operands = [yielded for _, _, yielded in kept]
        for (init, argument, _), changes in zip(rows, changing, strict=True):
            if not changes:
                rewriter.replace_all_uses_with(argument, init)
                body.erase_arg(argument)
        loop = scf.ForOp(op.lb, op.ub, op.step, [row[0] for row in kept], op.detach_region(0))
        loop.properties, loop.attributes = dict(op.properties), dict(op.attributes)
        results = iter(loop.results)
        pairs = zip(op.iter_args, changing, strict=True)
        rewriter.replace(op, loop, [next(results) if changes else init for init, changes in pairs])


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
