"""Chooses where barriers or fences go: propose more than enough, then drop each that can go.

The least wanted are tried first, so what remains is outside loops wherever that will do.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from xdsl.ir import Operation

from ...ir import effects as fx
from ...ir.program import Program
from .builder import build_graph
from .fences import FenceRules
from .flow import Flow, OutOfBudget, remove_from_all
from .graph import Act, Node
from .rules import Conflict, Rules


class Placement(NamedTuple):
    before: dict[Operation, Conflict | None]
    """The ops to put one in front of, each with a pair that needs it, if that was worked out."""
    unordered: list[Conflict]
    """The pairs that none of the proposed places separates."""


def depth(nodes: list[Node]) -> int:
    return max(len(node.loops) for node in nodes)


def place(rules: Rules, act: Act, proposals: Mapping[Operation, int]) -> Placement:
    """Picks among the ops in `proposals`. At one loop depth, a higher value is more welcome."""
    gaps = rules.graph.gaps
    flow = Flow(rules, {gap: act for op in proposals for gap in gaps[op]})
    chosen: dict[Operation, Conflict | None] = {}
    for op in sorted(
        proposals, key=lambda op: (-depth(gaps[op]), proposals[op], gaps[op][0].index)
    ):
        try:
            if conflict := flow.remove(gaps[op]):
                chosen[op] = conflict
        except OutOfBudget:
            chosen[op] = None
    in_order = sorted(chosen.items(), key=lambda item: gaps[item[0]][0].index)
    return Placement(dict(in_order), list(flow.conflicts()))


def needless_fences(function: Operation, candidates: Sequence[Operation]) -> list[Operation]:
    """Those of these proxy fences in `function` that can all go together.

    It is for fences that Triton placed, which are never meant for the init of an mbarrier,
    nor for the reused bytes that its late pass will fence.
    """
    graphs = [build_graph(function, program) for program in Program.for_each_release(function)]
    flows = [Flow(FenceRules(graph, cautious=True, trusts_triton=True)) for graph in graphs]
    needless: list[Operation] = []
    with suppress(OutOfBudget):
        for op in candidates:
            if op in graphs[0].fences and not may_order_cluster(graphs[0].fences[op]):
                trials = ((flow, flow.rules.graph.fences[op], None) for flow in flows)
                needless += [op] if remove_from_all(trials) is None else []
    return needless


def is_cluster_fence(node: Node) -> bool:
    return isinstance(node.act, fx.Fence) and node.act.scope is fx.Scope.CLUSTER


def may_order_cluster(fence: list[Node]) -> bool:
    """The access that such a fence orders may be on a path that only another CTA takes."""
    return any(is_cluster_fence(node) or node.group.kernel.accesses_peers for node in fence)
