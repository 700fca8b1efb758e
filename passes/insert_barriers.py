"""Puts a barrier between each two accesses by different threads that conflict."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass
from xdsl.rewriter import InsertPoint, Rewriter

from ..analysis.ordering.barriers import BarrierRules
from ..analysis.ordering.builder import build_graph
from ..analysis.ordering.deadlocks import Stretches
from ..analysis.ordering.flow import Flow
from ..analysis.ordering.graph import Graph, Mode
from ..analysis.ordering.placement import place
from ..analysis.ordering.rules import Conflict
from ..ir import effects as fx
from ..ir.program import Program
from ..syntax.diagnostics import remark, warning
from .support.ordering_ops import Speller
from .support.ordering_remarks import pair, pair_notes


@dataclass(frozen=True)
class InsertBarriers(ModulePass):
    """Place the CTA barriers that shared memory, tensor memory and mbarriers need."""

    name = "insert-barriers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        # The oldest release hides the fewest barriers, so what it needs mostly serves all.
        unordered: dict[Operation, Conflict] = {}
        programs = reversed(Program.for_each_release(op))
        had_conflicts = [_insert(op, build_graph(op, program), unordered) for program in programs]
        if not any(had_conflicts):
            remark(op, "no barrier added: no two accesses by different threads are left unordered")
        for conflict in unordered.values():
            _report_unordered(conflict)


def _insert(module: ModuleOp, graph: Graph, unordered: dict[Operation, Conflict]) -> bool:
    rules = BarrierRules(graph, cautious=False)
    conflicts = list(Flow(rules).conflicts())
    if not conflicts:
        return False
    placement = place(rules, fx.Barrier(), _proposals(graph, conflicts))
    speller = Speller(module)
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


def _report_unordered(conflict: Conflict) -> None:
    message = (
        f"no barrier can order {pair(conflict)}, should they meet in memory: "
        "not all threads are sure to reach any point between them"
    )
    # Threads that share out a loop, or wait for themselves in a branch, seldom race there.
    modes = conflict.fact.access.traits.mode, conflict.access.traits.mode
    is_usual = conflict.source is conflict.node.op or {Mode.LONE_WAIT, Mode.LONE_FENCE} & {*modes}
    (remark if is_usual else warning)(conflict.node.op, message, pair_notes(conflict))
