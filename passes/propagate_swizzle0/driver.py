"""Runs the patterns in turn, each once."""

from collections.abc import Iterable, Sequence

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import Rewriter

from ...analysis.ordering.builder import build_graph
from ...analysis.ordering.fences import FenceRules
from ...analysis.ordering.flow import Flow, OutOfBudget
from ...dialects import effects as fx
from ...dialects import ttg, ttng
from .hoist_alloc import HoistAllocAboveViews
from .in_flight import KeepDotInFlight
from .read_ring import ReadRingDirectly
from .room import Rooms


def propagate(module: ModuleOp, ops: Sequence[Operation], deepen: bool, shared_limit: int) -> None:
    _apply(HoistAllocAboveViews(), (op for op in ops if isinstance(op, ttg.LocalAllocOp)))
    rooms = Rooms(shared_limit)
    direct = ReadRingDirectly(rooms, deepen)
    _apply(direct, (op for op in ops if isinstance(op, ttg.LocalLoadOp)))
    if deepen:
        dots = (mma for mma in direct.mmas if isinstance(mma, ttng.WarpGroupDotOp))
        _apply(KeepDotInFlight(rooms), dict.fromkeys(dot.parent_op() for dot in dots))
    if direct.fences:
        _drop_needless(module, dict.fromkeys(direct.fences))


def _apply(pattern: RewritePattern, ops: Iterable[Operation | None]) -> None:
    for op in ops:
        if op is not None and op.parent is not None:
            pattern.match_and_rewrite(op, PatternRewriter(op))


def _drop_needless(module: ModuleOp, fences: Iterable[Operation]) -> None:
    """A fence that was there for a removed store may cover other accesses too."""
    graph = build_graph(module)
    flow = Flow(FenceRules(graph, cautious=True))
    for fence in fences:
        nodes = graph.fences.get(fence)
        act = nodes[0].act if nodes else None
        if not nodes or not isinstance(act, fx.Fence) or act.scope is fx.Scope.CLUSTER:
            continue
        try:
            if flow.remove(nodes) is None:
                Rewriter.erase_op(fence)
        except OutOfBudget:
            return
