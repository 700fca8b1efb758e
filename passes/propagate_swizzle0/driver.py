"""Runs the patterns in turn, each once."""

from collections.abc import Iterable, Sequence
from functools import cache

from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import Rewriter

from ...analysis.cost.shared_memory import SharedMemoryBudget
from ...analysis.memory.alias import Aliases
from ...analysis.ordering.placement import needless_fences
from ...dialects import ttg, ttng
from ...ir.structure import enclosing_function
from .hoist_alloc import HoistAllocAboveViews
from .in_flight import KeepDotInFlight
from .merge_dots import MergeSplitDots
from .read_ring import ReadRingDirectly


def propagate(ops: Sequence[Operation], deepen: bool, shared_limit: int) -> None:
    _apply(HoistAllocAboveViews(), ops)
    budget = SharedMemoryBudget(shared_limit)
    direct = ReadRingDirectly(budget, deepen)
    _apply(direct, (op for op in ops if isinstance(op, ttg.LocalLoadOp)))
    dots = (mma for mma in direct.mmas if isinstance(mma, ttng.WarpGroupDotOp))
    loops = dict.fromkeys(dot.parent_op() for dot in dots)
    _apply(MergeSplitDots(), loops)
    if deepen:
        # What changes in one loop leaves the answers about the others as they were.
        aliases = cache(Aliases)
        _apply(KeepDotInFlight(budget, lambda loop: aliases(enclosing_function(loop))), loops)
    _drop_needless(direct.fences)


def _apply(pattern: RewritePattern, ops: Iterable[Operation | None]) -> None:
    for op in ops:
        if op is not None and op.parent is not None:
            pattern.match_and_rewrite(op, PatternRewriter(op))


def _drop_needless(fences: Iterable[Operation]) -> None:
    """A fence that was there for a removed store may cover other accesses too."""
    by_function: dict[Operation, list[Operation]] = {}
    for fence in dict.fromkeys(fences):
        if isinstance(fence, ttng.FenceAsyncSharedOp) and not fence.b_cluster.value.data:
            by_function.setdefault(enclosing_function(fence), []).append(fence)
    for function, candidates in by_function.items():
        for fence in needless_fences(function, candidates):
            Rewriter.erase_op(fence)
