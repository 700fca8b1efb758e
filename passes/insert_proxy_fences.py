"""Puts a proxy fence between each generic access to shared memory and a conflicting async one."""

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ..analysis.ordering.reading import is_plain_fence
from ..ir.program import Program
from ..ir.structure import enclosing_function, is_kernel, is_private
from ..rewriting.ordering.fences import insert_fences
from ..rewriting.ordering.remarks import in_order_of_text
from ..syntax.diagnostics import remark


@dataclass(frozen=True)
class InsertProxyFences(ModulePass):
    """Fence generic accesses to shared memory from later async ones that conflict."""

    name = "insert-proxy-fences"

    replace: bool = field(
        default=False, metadata={"help": "drop the existing fences first, and place all anew"}
    )

    @in_order_of_text()
    def apply(self, ctx: Context, op: ModuleOp) -> None:
        programs = Program.for_each_release(op)
        if self.replace:
            _drop_fences(op, programs[0])
        insert_fences(op, programs, explains_absence=True)


def _drop_fences(module: ModuleOp, program: Program) -> None:
    for op in list(module.walk()):
        effects = program.effects(op).sure()
        if len(effects) == 1 and not op.results and is_plain_fence(effects[0]):
            function = enclosing_function(op)
            if is_kernel(function) or is_private(function):
                Rewriter.erase_op(op)
            else:
                remark(op, "fence kept: a caller that is not in this module may rely on it")
