"""Adds the proxy fences that the ordering analysis finds missing."""

from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ...analysis.ordering.builder import build_graph
from ...analysis.ordering.fences import FenceRules
from ...analysis.ordering.flow import Flow
from ...analysis.ordering.graph import Graph, Kernel, Node, Release
from ...analysis.ordering.placement import is_cluster_fence, place
from ...analysis.ordering.rules import Conflict
from ...ir import effects as fx
from ...ir.program import Program
from ...ir.target import compute_capability
from ...syntax.diagnostics import remark, remarks_wanted
from .remarks import pair, pair_notes
from .spelling import Speller

# How welcome a place is. Ahead of the barrier or signal that leads to the async op, every
# accessing thread fences for itself, which is the one order that the ISA vouches for.
_IN_SOME_THREADS, _ANYWHERE, _AHEAD_OF_BARRIER, _WIDENS_A_FENCE = range(4)


def insert_fences(root: Operation, programs: list[Program], *, explains_absence: bool) -> None:
    for program in reversed(programs):
        graph = build_graph(root, program)
        spans_ctas = any(kernel.spans_ctas for kernel in graph.kernels)
        if spans_ctas and _fence(root, graph, fx.Scope.CLUSTER, explains_absence=False):
            graph = build_graph(root, program)
        _fence(root, graph, fx.Scope.GROUP, explains_absence and program is programs[-1])


def _fence(root: Operation, graph: Graph, scope: fx.Scope, explains_absence: bool) -> bool:
    """Adds the fences of one scope, and says whether there were any."""
    is_used = any(kernel.has_async_proxy for kernel in graph.kernels)

    def has_proxy(kernel: Kernel) -> bool:
        """Whether an op of unknown effects might use it. Before sm_90 no fence would assemble."""
        return kernel.has_shared_memory and (
            is_used or (compute_capability(kernel.function) or 0) >= 90
        )

    rules = FenceRules(graph, cautious=False, scope=scope, has_async_proxy=has_proxy)
    sinks = [node for node in graph.nodes if any(map(rules.is_sink, node.accesses))]
    conflicts = list(Flow(rules).conflicts()) if sinks else []
    if explains_absence and remarks_wanted():
        racing = {conflict.node.op for conflict in conflicts}
        for op in dict.fromkeys(node.op for node in sinks if node.op not in racing):
            remark(
                op, "no fence added: no generic access that conflicts with it gets here unfenced"
            )
    if not conflicts:
        return False
    speller = Speller(root)
    proposals = _proposals(graph, conflicts, scope)
    kind = "cluster fence" if scope is fx.Scope.CLUSTER else "fence"
    for op, conflict in place(rules, fx.Fence(scope=scope), proposals).before.items():
        if conflict is not None:
            remark(op, f"{kind} added here, to order {pair(conflict)}", pair_notes(conflict))
        if proposals[op] == _WIDENS_A_FENCE:
            Rewriter.replace_op(op, speller.fence(op, scope))
        else:
            Rewriter.insert_op(speller.fence(op, scope), InsertPoint.before(op))
    return True


def _proposals(graph: Graph, conflicts: list[Conflict], scope: fx.Scope) -> dict[Operation, int]:
    kernels = {conflict.node.group.kernel for conflict in conflicts}
    leading = [n for n in graph.nodes if n.group.kernel in kernels and _leads_to_others(n)]
    proposals = {
        gap.op: _IN_SOME_THREADS if gap.is_divergent else _ANYWHERE
        for node in (*(conflict.node for conflict in conflicts), *leading)
        for gap in node.outer_gaps
    }
    proposals |= {node.op: _AHEAD_OF_BARRIER for node in leading}
    if scope is fx.Scope.CLUSTER:
        for op, nodes in graph.fences.items():
            if not is_cluster_fence(nodes[0]):
                proposals[op] = _WIDENS_A_FENCE
    return proposals


def _leads_to_others(node: Node) -> bool:
    if isinstance(node.act, Release):
        reaches_others = node.act.reaches_own_group or node.is_concurrent
        return reaches_others and not node.act.is_suspected
    return isinstance(node.act, fx.Barrier)
