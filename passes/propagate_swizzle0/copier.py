"""Computes the values of one partition's loops in the matching loops of another."""

from collections.abc import Iterable, Sequence

from xdsl.ir import Operation, OpResult, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from ...analysis.memory.matching_loops import (
    Nest,
    carried_of,
    is_arithmetic,
    is_shared,
    loop_of,
    sources_of,
)
from ...analysis.memory.partitions import partition_of, uncaptured
from ...dialects import arith, scf, ttg
from ...ir.refusal import Refusal, demand
from ...rewriting import add_carried


class Copier:
    """Computes values of one nest in the same trip of its twin, ahead of the op `anchor`."""

    def __init__(self, values: Iterable[SSAValue], nest: Nest, twin: Nest, anchor: Operation):
        self._nest, self._twin, self._anchor = nest, twin, anchor
        self._copies: dict[SSAValue, SSAValue] = {}
        for value in sources_of(values, nest):
            if is_shared(value) or loop_of(value, nest):
                continue
            op = value.owner
            reason = "the MMA's partition cannot compute the ring's slot"
            if not isinstance(op, Operation):
                raise Refusal(reason)
            demand(is_arithmetic(op) or isinstance(op, ttg.MemDescIndexOp), reason, op)
            demand(not any(operand.owner in nest for operand in op.operands), reason, op)

    def copy(self, value: SSAValue, rewriter: PatternRewriter) -> SSAValue:
        """One of the values given at the start, or what has replaced it."""
        if value in self._copies:
            pass
        elif (loop := loop_of(value, self._nest)) is not None:
            self._copy_carried(value, loop, rewriter)
        elif is_shared(value):
            self._copies[value] = self._capture(uncaptured(value))
        else:
            assert isinstance(value, OpResult)
            mapping = {operand: self.copy(operand, rewriter) for operand in value.op.operands}
            if value not in self._copies:  # A counter's update is copied with the counter.
                copy = rewriter.insert(value.op.clone(mapping), self._place_for(value.op))
                self._copies[value] = copy.results[0]
        return self._copies[value]

    def _copy_carried(self, value: SSAValue, loop: scf.ForOp, rewriter: PatternRewriter) -> None:
        twin = self._twin[self._nest.index(loop)]
        if value is loop.counter:
            self._copies[value] = twin.counter
            return
        carried = carried_of(value, loop)
        start = self.copy(carried.initial, rewriter)
        if value in self._copies:
            return

        def advance(arguments: Sequence[SSAValue]) -> list[SSAValue]:
            self._copies |= {carried.argument: arguments[0], carried.result: twin.results[-1]}
            return [self.copy(carried.yielded, rewriter)]

        add_carried(twin, [start], advance)

    def _place_for(self, op: Operation) -> InsertPoint:
        level = next((i for i, loop in enumerate(self._nest) if loop is op.parent_op()), None)
        if level is None or isinstance(op, arith.ConstantOp):
            return InsertPoint.before(self._twin[-1])
        return InsertPoint.before(self._twin[level - 1] if level else self._anchor)

    def _capture(self, value: SSAValue) -> SSAValue:
        block = partition_of(self._anchor)
        assert block is not None
        captor = block.parent_op()
        if not isinstance(captor, ttg.WarpSpecializePartitionsOp):
            return value
        if value not in captor.operands:
            captor.operands = [*captor.operands, value]
            for region in captor.regions:
                region.block.insert_arg(value.type, len(region.block.args))
        return block.args[list(captor.operands).index(value)]
