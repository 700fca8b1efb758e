"""Replaces each value barrier on vectors by `gpu.barrier`."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..dialects import gpu
from ..dialects.iree_gpu import ValueBarrierOp
from ..rewriting import Builder, replace
from ..syntax.diagnostics import remark


@dataclass(frozen=True)
class LowerValueBarrierPass(ModulePass):
    """Replace each value barrier on vectors by gpu.barrier."""

    name = "lower-value-barrier"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for barrier in [inner for inner in op.walk() if isinstance(inner, ValueBarrierOp)]:
            if barrier.on_tensors:
                remark(barrier, "not lowered: a barrier on tensors is bufferization's to lower")
                continue
            remark(barrier, "lowered to gpu.barrier")
            Builder.before(barrier).place(gpu.BarrierOp([gpu.AddressSpaceAttr("workgroup")]))
            replace(barrier, *barrier.inputs)
