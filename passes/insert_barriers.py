"""Puts a barrier between each two accesses by different threads that conflict."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ..analysis.ordering.barriers import BarrierRules
from ..analysis.ordering.builder import build_graph
from ..analysis.ordering.graph import Mode
from ..analysis.ordering.rules import Conflict
from ..ir.program import Program
from ..rewriting.ordering.barriers import insert_barriers
from ..rewriting.ordering.remarks import pair, pair_notes
from ..syntax.diagnostics import remark, warning


@dataclass(frozen=True)
class InsertBarriers(ModulePass):
    """Place the CTA barriers that shared memory, tensor memory and mbarriers need."""

    name = "insert-barriers"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        # The oldest release hides the fewest barriers, so what it needs mostly serves all.
        unordered: dict[Operation, Conflict] = {}
        programs = reversed(Program.for_each_release(op))
        had_conflicts = [
            insert_barriers(op, BarrierRules(build_graph(op, program), cautious=False), unordered)
            for program in programs
        ]
        if not any(had_conflicts):
            remark(op, "no barrier added: no two accesses by different threads are left unordered")
        for conflict in unordered.values():
            _report_unordered(conflict)


def _report_unordered(conflict: Conflict) -> None:
    message = (
        f"no barrier can order {pair(conflict)}, should they meet in memory: "
        "not all threads are sure to reach any point between them"
    )
    # Threads that share out a loop, or wait for themselves in a branch, seldom race there.
    modes = conflict.fact.access.traits.mode, conflict.access.traits.mode
    is_usual = conflict.source is conflict.node.op or {Mode.LONE_WAIT, Mode.LONE_FENCE} & {*modes}
    (remark if is_usual else warning)(conflict.node.op, message, pair_notes(conflict))
