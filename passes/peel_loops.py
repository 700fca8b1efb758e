"""Takes the first or the last trip out of a loop."""

from dataclasses import dataclass, field
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..rewriting import explained, loops_in, peel
from ..syntax.diagnostics import remark


@dataclass(frozen=True)
class PeelLoops(ModulePass):
    """Peel one trip off each innermost scf.for."""

    name = "peel-loops"

    trip: Literal["first", "last"] = field(default="first", metadata={"help": "first or last"})

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in loops_in(op, innermost=True):
            with explained(loop, "not peeled"):
                peel(loop, last=self.trip == "last")
                remark(loop, f"peeled its {self.trip} trip")
