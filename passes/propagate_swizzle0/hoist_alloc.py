"""The pattern that pulls a buffer's `shared_linear` layout back to the load of its tile."""

from dataclasses import dataclass, field

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from ...analysis.memory.descriptors import Descriptor
from ...analysis.memory.linear_buffers import (
    Fill,
    Pullback,
    descriptor_behind,
    pull_back,
    pull_back_all,
    tile_of,
)
from ...analysis.memory.operand_paths import is_linear, staging_of
from ...dialects import tt, ttg
from ...ir.refusal import Refusal, demand
from ...rewriting.driver import explained
from ...rewriting.editing import erase_unused
from ...syntax.diagnostics import remark
from .descriptors import change_swizzle, retype


@dataclass
class HoistAllocAboveViews(RewritePattern):
    """`load -> (reshape | trans)* -> local_alloc` becomes `load -> local_alloc -> views`.

    The buffer's users keep its `shared_linear` layout. A descriptor takes the equivalent layout of
    TMA's, so that Triton later copies the tile straight into the allocation.
    """

    _done: set[Operation] = field(default_factory=set[Operation])
    _refused: dict[Operation, Refusal] = field(default_factory=dict[Operation, Refusal])
    """For each user of a descriptor that must keep its layout, why."""

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, Fill) or op.src is None or op in self._done:
            return
        tile, is_rearranged = tile_of(op.src)
        source = tile.owner
        if isinstance(source, ttg.LocalLoadOp):
            return
        is_operand = (
            is_rearranged and isinstance(op, ttg.LocalAllocOp) and bool(staging_of(op).readers)
        )
        outcome = "the tile stays in registers"
        with explained(op, outcome if is_rearranged else "the descriptor keeps its layout"):
            if isinstance(source, tt.DescriptorLoadOp):
                if is_operand or is_linear(op):
                    self._change_descriptor(source, rewriter)
            elif is_operand and is_linear(op) and not isinstance(source, tt.DescriptorGatherOp):
                _apply(pull_back(tile)[0], rewriter)
            elif is_linear(op) and (load := descriptor_behind(tile)) is not None:
                demand(load is not source, "the tile is gathered row by row", load)
                raise Refusal("the tile is split or passed on between its load and here", load)

    def _change_descriptor(self, load: tt.DescriptorLoadOp, rewriter: PatternRewriter) -> None:
        """Rewrites all the loads that the change affects."""
        plans = pull_back(load.result)
        swizzle = plans[0].swizzle_for(load)
        if load in self._refused:
            raise self._refused[load]
        descriptor = Descriptor()
        descriptor.include(load.desc)
        is_changed = not descriptor.has(swizzle)
        if is_changed:
            try:
                descriptor.check_change(swizzle)
                plans = pull_back_all(descriptor, swizzle)
            except Refusal as refusal:
                # The culprit's own reason is a different one: it is what the others object to.
                others = (op for op in descriptor.users if op is not refusal.culprit)
                self._refused |= dict.fromkeys(others, refusal)
                raise
            change_swizzle(descriptor, swizzle, rewriter)
        else:
            gains = plans[0].moves or plans[0].needs_spare_slot
            demand(gains, "TMA already writes the tile as this buffer holds it")
        for plan in plans:
            self._done.add(plan.store.op)
            if plan.moves:
                _apply(plan, rewriter)
            else:
                _store_as_loaded(plan, swizzle, rewriter)


def _store_as_loaded(plan: Pullback, swizzle: int, rewriter: PatternRewriter) -> None:
    """Triton wants the buffer filled with the load's own result, and spelled as the descriptor."""
    fill = plan.store.op
    remark(fill, f"with swizzle {swizzle}, TMA now writes the tile as this buffer holds it")
    fill.operands[0] = plan.tile
    erase_unused([step.op for step in plan.store.steps], rewriter)
    if not isinstance(fill, ttg.LocalAllocOp) or plan.buffer_type == fill.result.type:
        return
    old, uses = ttg.memdesc_of(fill.result), list(fill.result.uses)
    retype([fill.result], plan.buffer_type, rewriter)
    any_spelling = ttg.MemDescReshapeOp | ttg.LocalLoadOp
    if picky := [use for use in uses if not isinstance(use.operation, any_spelling)]:
        view = ttg.MemDescReshapeOp(fill.result, old.get_shape(), result_type=old)
        rewriter.insert(view, InsertPoint.after(fill)).location = fill.location
        for use in picky:
            use.operation.operands[use.index] = view.result


def _apply(plan: Pullback, rewriter: PatternRewriter) -> None:
    old = plan.store.op
    assert isinstance(old, ttg.LocalAllocOp)
    reader = "the MMA reads" if staging_of(old).readers else "its users read"
    remark(old, f"the tile is now stored as it is loaded, and {reader} views of it")
    operand = ttg.memdesc_of(old.result)
    allocation = ttg.LocalAllocOp(plan.buffer_type, plan.tile)
    allocation.properties, allocation.attributes = dict(old.properties), dict(old.attributes)
    allocation.location = old.location
    view = rewriter.insert(allocation, InsertPoint.before(old)).result
    moves = plan.moves
    for op in moves:
        # The last view is spelled as the operand was, so that its users need not change.
        type = operand if op is moves[-1] else None
        if isinstance(op, tt.TransOp):
            new = ttg.MemDescTransOp(view, op.order.get_values(), result_type=type)
        else:
            shape = tt.tensor_of(op.results[0]).get_shape()
            new = ttg.MemDescReshapeOp(view, shape, result_type=type)
        new.location = op.location
        view = rewriter.insert(new, InsertPoint.before(old)).result
    rewriter.replace(old, [], [view])
    erase_unused([step.op for step in plan.store.steps], rewriter)
