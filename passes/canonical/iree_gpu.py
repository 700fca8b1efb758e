"""Drops the operands and results of barriers that order nothing.

An operand whose result is unused stays: the barrier still says that every worker has computed it,
perhaps from memory that is overwritten next. A region's unused result goes if the body computes
it, because nothing else can then see that computation.
"""

from collections.abc import Callable, Sequence

from xdsl.ir import Block, Region, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern, op_type_rewrite_pattern

from ...dialects.iree_gpu import BarrierRegionOp, ValueBarrierOp, YieldOp
from ...ir.structure import is_constant
from ...ir.types import is_memref
from ...rewriting.editing import take_body


def _needed(
    values: Sequence[SSAValue], copies: Sequence[SSAValue], is_idle: Callable[[SSAValue], bool]
) -> list[SSAValue]:
    """`values` once each, less the idle ones whose copies are unused; but never none of them."""
    pairs = zip(values, copies, strict=True)
    kept = [value for value, copy in pairs if copy.first_use is not None or not is_idle(value)]
    return list(dict.fromkeys(kept or values[:1]))


class TrimValueBarrier(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: ValueBarrierOp, rewriter: PatternRewriter) -> None:
        inputs = _needed(op.inputs, op.results, lambda value: is_constant(value.owner))
        if len(inputs) < len(op.inputs):
            trimmed = ValueBarrierOp(inputs)
            trimmed.attributes, trimmed.location = dict(op.attributes), op.location
            synchronized = dict(zip(inputs, trimmed.results, strict=True))
            rewriter.replace(op, trimmed, [synchronized.get(value) for value in op.inputs])


class TrimBarrierRegion(RewritePattern):
    @op_type_rewrite_pattern
    def match_and_rewrite(self, op: BarrierRegionOp, rewriter: PatternRewriter) -> None:
        def is_idle_yield(value: SSAValue) -> bool:
            is_local = op.body.is_ancestor(value.owner) and not is_memref(value.type)
            return is_local or is_constant(value.owner)

        old = op.body.block
        inputs = _needed(op.inputs, old.args, lambda value: is_constant(value.owner))
        yields = _needed(op.terminator.operands, op.results, is_idle_yield)
        if (len(inputs), len(yields)) == (len(op.inputs), len(op.results)):
            return
        position = {value: index for index, value in enumerate(yields)}
        new_index = [position.get(value) for value in op.terminator.operands]
        body = Block([terminator := YieldOp(*yields)], arg_types=[value.type for value in inputs])
        argument = dict(zip(inputs, body.args, strict=True))
        ops = take_body(old, [argument.get(value, value) for value in op.inputs])
        body.insert_ops_before(ops, terminator)
        trimmed = BarrierRegionOp(inputs, Region(body))
        trimmed.attributes, trimmed.location = dict(op.attributes), op.location
        results = [None if index is None else trimmed.results[index] for index in new_index]
        rewriter.replace(op, trimmed, results)


PATTERNS = (TrimValueBarrier(), TrimBarrierRegion())
