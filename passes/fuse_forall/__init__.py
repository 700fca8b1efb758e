"""Fuses a parallel loop into the one that reads its result, through workgroup memory."""

from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Block, Operation
from xdsl.passes import ModulePass

from ...analysis.memory.footprints import Footprints
from ...analysis.memory.forall_fusion import plan_fusion
from ...analysis.scalars.worker_grids import Launch, launch_of
from ...dialects import scf
from ...dialects._definitions.functions import FunctionLike
from ...dialects.iree_gpu.mapping import Worker, worker_of
from ...ir.interfaces import ControlFlow
from ...ir.structure import symbol_users
from ...rewriting.driver import explained
from ...syntax.diagnostics import remark
from .rewrite import fuse


@dataclass(frozen=True)
class FuseForallPass(ModulePass):
    """Fuse each scf.forall over threads or warps into the one that reads its result."""

    name = "fuse-forall"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        footprints, users = Footprints(), symbol_users(op)
        for function in [inner for inner in op.walk() if isinstance(inner, FunctionLike)]:
            launch = launch_of(function, users)
            blocks = list(function.body.blocks)
            for block in blocks:
                if any(worker_of(inner) in (Worker.THREAD, Worker.WARP) for inner in block.ops):
                    _fuse_block(block, launch, footprints)
                for inner in filter(_runs_on_whole_workgroups, block.ops):
                    blocks += (nested for region in inner.regions for nested in region.blocks)


def _runs_on_whole_workgroups(op: Operation) -> bool:
    """Elsewhere, such as within one warp, a barrier and workgroup memory would be wrong."""
    return (op.dialect_name() == "scf" and isinstance(op, ControlFlow)) or worker_of(
        op
    ) is Worker.WORKGROUP


def _fuse_block(block: Block, launch: Launch, footprints: Footprints) -> None:
    ops = list(block.ops)
    position = {op: index for index, op in enumerate(ops)}
    next_writer: Operation | None = None

    def writer_before(consumer: Operation) -> Operation | None:
        is_between = next_writer is not None and position[next_writer] < position[consumer]
        return next_writer if is_between else None

    # From the last to the first, so that a chain of producers ends up in its last consumer.
    for op in reversed(ops):
        if op.parent is not block:
            continue
        if isinstance(op, scf.ForallOp) and worker_of(op) in (Worker.THREAD, Worker.WARP):
            with explained(op, "not fused"):
                fusion = plan_fusion(op, launch, footprints, writer_before)
                remark(op, "fused into its consumer", [(fusion.consumer.loops[0], "the consumer")])
                fuse(fusion)
                continue
        if footprints.of(op).writes:
            next_writer = op
