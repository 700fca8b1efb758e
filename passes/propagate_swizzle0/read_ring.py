"""The pattern that lets MMAs read a tile where TMA put it."""

from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from ...analysis.cost.shared_memory import Interval, SharedMemory, SharedMemoryBudget
from ...analysis.memory.operand_paths import Mma, is_detour, path_of
from ...analysis.memory.slot_reuse import SlotReuse
from ...analysis.memory.tma_operands import Operand, Ring, TmaOperands, is_filled_by_tma
from ...analysis.scalars.convergence import Convergence
from ...dialects import ttg, ttng
from ...ir.refusal import Refusal, demand
from ...ir.structure import ancestor_in, enclosing_function, ops_between, preceding
from ...layouts import LinearLayout
from ...rewriting.driver import explained
from ...rewriting.editing import erase_unused
from ...syntax.diagnostics import remark
from .descriptors import change_swizzle, retype
from .spare_slot import add_spare_slot, can_take_spare_slot
from .staging_partition import StagingPartition
from .waits import respell_wait, wait_at_once


class _Plan(NamedTuple):
    ring: Ring
    reuse: SlotReuse
    intervals: list[Interval]
    deepens: bool


@dataclass
class ReadRingDirectly(RewritePattern):
    """`local_load -> (reshape | trans)* -> store -> MMA` becomes `memdesc views -> MMA`.

    The ring and its descriptor lose their swizzle, and the staging buffer goes. The fences that its
    stores needed are left in place, and listed in `fences`; `mmas` lists those that were changed.
    """

    budget: SharedMemoryBudget = field(default_factory=SharedMemoryBudget)
    deepen: bool = True
    fences: list[Operation] = field(default_factory=list[Operation])
    mmas: list[Mma] = field(default_factory=list[Mma])
    _seen: set[Operation] = field(default_factory=set[Operation])
    _threads: Callable[[Operation], Convergence] = field(default_factory=lambda: cache(Convergence))

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, ttg.LocalLoadOp) or op in self._seen:
            return
        if not is_detour(path_of(op.result)) or not is_filled_by_tma(op):
            return
        with explained(op, "the tile stays in registers"):
            group = TmaOperands(op, self._seen)
            bypasses = [
                StagingPartition(group, ring)
                for ring in group.rings.values()
                if ring.is_staged_elsewhere
            ]
            self._rewrite(group, self._plan_all(group), bypasses, rewriter)

    def _plan_all(self, group: TmaOperands) -> list[_Plan]:
        memory = self.budget.around(group.operands[0].load)
        threads = self._threads(enclosing_function(group.operands[0].load))
        threads.require(each.mma for each in group.operands)
        plans: list[_Plan] = []
        try:
            for ring in group.rings.values():
                if not ring.is_staged_elsewhere:
                    plans.append(self._plan(group, ring, memory, threads))
                    threads.require(plans[-1].reuse.barriers)
        except Refusal:
            memory.give_back([interval for plan in plans for interval in plan.intervals])
            raise
        return plans

    def _plan(
        self, group: TmaOperands, ring: Ring, memory: SharedMemory, threads: Convergence
    ) -> _Plan:
        stagings = dict.fromkeys(op.store.buffer for op in ring.operands if op.store is not None)
        freed = [memory.freed(buffer) for buffer in stagings]
        reuse = SlotReuse(group, ring, spare=0)
        wants_spare = self.deepen and (reuse.waits or reuse.late)
        if wants_spare and can_take_spare_slot(ring.allocation, threads):
            deeper = SlotReuse(group, ring, spare=1)
            gains = not deeper.late and (reuse.late or len(deeper.waits) < len(reuse.waits))
            intervals = [*freed, memory.kept_until(ring.allocation, deeper.end)]
            intervals.append(memory.spare_slot(ring.allocation))
            if gains and memory.take(intervals):
                return _Plan(ring, deeper, intervals, deepens=True)
        demand(
            not reuse.late, "its slot may be refilled or released before the MMA starts", reuse.late
        )
        intervals = [*freed, memory.kept_until(ring.allocation, reuse.end)]
        demand(memory.take(intervals), "shared memory has no room to keep it until the MMA")
        return _Plan(ring, reuse, intervals, deepens=False)

    def _rewrite(
        self,
        group: TmaOperands,
        plans: list[_Plan],
        bypasses: list[StagingPartition],
        rewriter: PatternRewriter,
    ) -> None:
        _change_layout(group, rewriter)
        tiles: dict[ttg.LocalLoadOp, tuple[SSAValue, Operation]] = {}
        for ring, reuse, _, deepens in plans:
            _explain(ring, reuse, deepens)
            self.fences += (fence for operand in ring.operands for fence in _fences_before(operand))
            self.mmas += (operand.mma for operand in ring.operands)
            if not ring.frees and reuse.end is not ring.allocation:
                _free_after(reuse.end, ring, rewriter)
            if deepens:
                add_spare_slot(ring.allocation, rewriter)
            tiles |= {load: (load.src, load) for load in ring.loads}
        for bypass in bypasses:
            remark(
                bypass.load, "the MMA's partition now waits for this tile and reads it in the ring"
            )
            self.fences += bypass.fences
            tiles[bypass.load] = bypass.hand_over(rewriter)
        _use_views(group, tiles, rewriter)
        _remove_register_trip(group, rewriter)
        for plan in plans:
            _protect_slots(plan.reuse, rewriter)
        for bypass in bypasses:
            bypass.retire(rewriter)


def _fences_before(operand: Operand) -> Iterator[Operation]:
    end = ancestor_in(operand.load.parent, operand.mma)
    between = ops_between(operand.load, end)
    return (op for op in between if isinstance(op, ttng.FenceAsyncSharedOp))


def _protect_slots(reuse: SlotReuse, rewriter: PatternRewriter) -> None:
    for mma in reuse.waits:
        wait_at_once(mma, rewriter)
    for dot, releases in reuse.postponed.items():
        done = dot.next_op if isinstance(dot.next_op, ttng.WarpGroupDotWaitOp) else dot
        for release in reversed(releases):
            release.detach()
            rewriter.insert(release, InsertPoint.after(done))
    for op in reuse.barriers:
        where = _after_last_wait(op)
        barrier = ttg.barrier(op)
        if where.insert_before is None or not barrier.is_structurally_equivalent(
            where.insert_before
        ):
            rewriter.insert(barrier, where)


def _explain(ring: Ring, reuse: SlotReuse, deepens: bool) -> None:
    how = ""
    if deepens:
        how = "; the ring gets one more slot, so that the MMA can stay in flight"
    elif reuse.postponed:
        how = "; its slot is released only after the MMA"
    elif reuse.waits:
        how = "; the MMA is waited for before the refill"
    remark(ring.loads[-1], f"the MMA now reads this tile where TMA puts it{how}")


def _after_last_wait(refill: Operation) -> InsertPoint:
    """A barrier there serves the refills of other rings too."""
    for op in preceding(refill):
        if isinstance(op, ttng.WarpGroupDotWaitOp):
            return InsertPoint.after(op)
        if op.regions or isinstance(op, Mma):
            break
    return InsertPoint.before(refill)


def _free_after(end: Operation, ring: Ring, rewriter: PatternRewriter) -> None:
    """Triton reuses a buffer's bytes after its last use, which must not be an MMA in flight."""
    where = InsertPoint.after(end) if end.next_op is not None else InsertPoint.before(end)
    rewriter.insert(ttg.LocalDeallocOp(ring.allocation.result), where)


def _change_layout(group: TmaOperands, rewriter: PatternRewriter) -> None:
    change_swizzle(group.descriptor, group.swizzle, rewriter)
    for ring in group.rings.values():
        encoding = ring.encoding.replace(swizzling_byte_width=group.swizzle)
        for name in ring.names if encoding != ring.encoding else ():
            old = ttg.memdesc_of(name)
            retype([name], old.view(old.get_shape(), encoding, old.get_alloc_shape()), rewriter)


def _use_views(
    group: TmaOperands,
    tiles: dict[ttg.LocalLoadOp, tuple[SSAValue, Operation]],
    rewriter: PatternRewriter,
) -> None:
    """`tiles` gives each load's slot, and the op before which its views belong."""
    wholes: dict[tuple[Operation, LinearLayout], SSAValue] = {}
    for mma, index, load, placement, _ in group.operands:
        view, anchor = tiles[load]
        if (load, placement.whole) not in wholes:
            for op in placement.whole_views(view):
                op.location = load.location
                view = rewriter.insert(op, InsertPoint.before(anchor)).result
                view.name_hint = "view"
            wholes[load, placement.whole] = view
        view = wholes[load, placement.whole]
        if placement.shape != placement.whole.shape:
            part = ttg.MemDescSubsliceOp(view, placement.offsets, placement.shape)
            view = rewriter.insert(part, InsertPoint.before(anchor)).result
        mma.operands[index] = view
        rewriter.notify_op_modified(mma)


def _remove_register_trip(group: TmaOperands, rewriter: PatternRewriter) -> None:
    paths, stagings = group.paths.values(), group.stagings.values()
    steps = [*group.paths, *(op for path in paths for op in path.steps)]
    gone: set[SSAValue] = {result for op in steps for result in op.results}
    gone.update(name for staging in stagings for name in staging.names)
    holders = [op for staging in stagings for op in staging.holders]
    holders += (op for path in paths for op in path.waits)
    for op in dict.fromkeys(holders):
        if isinstance(op, ttg.LocalDeallocOp):
            rewriter.erase(op)
            continue
        # A dot's wait names its buffers, which is how Triton knows that they are still being read.
        dots = [
            value.owner for value in op.operands if isinstance(value.owner, ttng.WarpGroupDotOp)
        ]
        buffers = (v for dot in dots for v in (dot.a, dot.b) if isinstance(v.type, ttg.MemDescType))
        respell_wait(
            op, gone, [v for v in dict.fromkeys(buffers) if v not in op.operands], rewriter
        )
    unused = [op for own in stagings for op in (*own.stores, *own.views, own.allocation)]
    erase_unused(unused, rewriter)
    for captor in dict.fromkeys(op for staging in stagings for op in staging.captors):
        _drop_captures(captor, gone)
    erase_unused((op for op in unused if op.parent is not None), rewriter)
    slots = [load.src.owner for load in group.paths]
    erase_unused((*steps, *(op for op in slots if isinstance(op, ttg.MemDescIndexOp))), rewriter)


def _drop_captures(op: Operation, values: Container[SSAValue]) -> None:
    """Stop handing `values` to partitions that no longer use them."""
    for index in reversed(range(len(op.operands))):
        if op.operands[index] in values:
            for region in op.regions:
                region.blocks[0].erase_arg(region.blocks[0].args[index])
    op.operands = [value for value in op.operands if value not in values]
