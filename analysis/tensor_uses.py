"""What becomes of a tensor's buffer, if bufferization keeps every op in place."""

from xdsl.ir import Operation, SSAValue, Use

from ..dialects import arith, func, iree_codegen, iree_gpu, iree_vector_ext, tensor, vector
from ..dialects.upstream.destinations import DestinationOp

VIEWS = (tensor.ExtractSliceOp, tensor.ExpandShapeOp, tensor.CollapseShapeOp, tensor.CastOp)
"""Pure ops whose result is the buffer of their first operand, or a part of it."""

_ALIASES = (
    *VIEWS,
    iree_codegen.SwizzleHintOp,
    iree_codegen.FusionBarrierOp,
    iree_vector_ext.ToLayoutOp,
)
_READERS = (
    arith.Elementwise,
    iree_codegen.StoreToBufferOp,
    func.ReturnOp,
    tensor.ConcatOp,
    tensor.DimOp,
    tensor.ExtractOp,
    tensor.PadOp,
    vector.GatherOp,
    vector.TransferReadOp,
)


def find_writer(value: SSAValue) -> Operation | None:
    """An op that may write into the buffer of the tensor `value`, if there is one."""
    pending = [value]
    while pending:
        for use in pending.pop().uses:
            user = use.operation
            if isinstance(user, _ALIASES):
                pending.append(user.results[0])
            elif isinstance(user, iree_gpu.ValueBarrierOp):
                pending.append(user.results[use.index])
            elif isinstance(user, iree_gpu.BarrierRegionOp):
                pending.append(user.body.block.args[use.index])
            elif isinstance(user, iree_gpu.YieldOp) and (region := user.parent_op()) is not None:
                pending.append(region.results[use.index])
            elif not _only_reads(use):
                return user
    return None


def _only_reads(use: Use) -> bool:
    user = use.operation
    if isinstance(user, DestinationOp):
        return user.operands[use.index] not in user.destinations
    if isinstance(user, tensor.InsertSliceOp | tensor.ParallelInsertSliceOp):
        return use.index == 0
    return isinstance(user, _READERS) and not isinstance(user, arith.SelectOp)
