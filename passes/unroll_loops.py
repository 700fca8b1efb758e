"""Makes several trips of a loop in one."""

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..rewriting import explained, loops_in, unroll
from ..syntax.diagnostics import remark


@dataclass(frozen=True)
class UnrollLoops(ModulePass):
    """Unroll each innermost scf.for, with a second loop for the trips left over."""

    name = "unroll-loops"

    factor: int = field(default=2, metadata={"help": "how many trips become one"})

    def __post_init__(self) -> None:
        if self.factor < 2:
            raise ValueError("factor must be at least 2")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in loops_in(op, innermost=True):
            with explained(loop, "not unrolled"):
                unroll(loop, self.factor)
                remark(loop, f"unrolled by {self.factor}")
