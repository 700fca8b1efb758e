"""Loop-invariant code motion."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..rewriting import demand, explained, hoist_invariants, loops_in
from ..syntax.diagnostics import remark
from ..syntax.words import counted


@dataclass(frozen=True)
class LoopInvariantCodeMotion(ModulePass):
    """Move pure ops whose operands never change out of each scf.for."""

    name = "licm"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in loops_in(op):
            with explained(loop, "nothing hoisted"):
                count = len(hoist_invariants(loop))
                demand(count, "each op changes with the trip, has effects, or may be undefined")
                remark(loop, f"hoisted {counted(count, 'op')}")
