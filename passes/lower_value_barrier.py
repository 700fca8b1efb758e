"""Replaces each value barrier on vectors by `gpu.barrier`."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ..dialects import gpu
from ..dialects.iree_gpu import ValueBarrierOp
from ..syntax.diagnostics import remark
from .support.replacing import insert_before, replace_values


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
            lowered = gpu.BarrierOp([gpu.AddressSpaceAttr("workgroup")])
            lowered.location = barrier.location
            insert_before(barrier, [lowered])
            replace_values(barrier.results, barrier.inputs)
            Rewriter.erase_op(barrier)
