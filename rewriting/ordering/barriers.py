"""Adds the barriers that the ordering analysis finds missing."""

from xdsl.ir import Operation
from xdsl.rewriter import InsertPoint, Rewriter

from ...analysis.ordering.barriers import BarrierRules
from ...analysis.ordering.deadlocks import Stretches
from ...analysis.ordering.flow import Flow
from ...analysis.ordering.graph import Graph
from ...analysis.ordering.placement import place
from ...analysis.ordering.rules import Conflict
from ...ir import effects as fx
from ...syntax.diagnostics import remark
from .remarks import pair, pair_notes
from .spelling import Speller


def insert_barriers(
    root: Operation, rules: BarrierRules, unordered: dict[Operation, Conflict]
) -> bool:
    """Says whether `rules` find a conflict. `unordered` gets those that no barrier can order."""
    conflicts = list(Flow(rules).conflicts())
    if not conflicts:
        return False
    placement = place(rules, fx.Barrier(), _proposals(rules.graph, conflicts))
    speller = Speller(root)
    for later, conflict in placement.before.items():
        if conflict is not None:
            remark(later, f"barrier added here, to order {pair(conflict)}", pair_notes(conflict))
        Rewriter.insert_op(speller.barrier(later), InsertPoint.before(later))
    unordered |= {conflict.node.op: conflict for conflict in placement.unordered}
    return True


def _proposals(graph: Graph, conflicts: list[Conflict]) -> dict[Operation, int]:
    """In front of each later access, and of what encloses it, wherever all threads pass."""
    stretches = Stretches(graph)
    later = (*(conflict.node for conflict in conflicts), *stretches.first_waits)
    ops = dict.fromkeys(gap.op for node in later for gap in node.outer_gaps)
    return {op: 0 for op in ops if all(map(stretches.admit_barrier, graph.gaps[op]))}
