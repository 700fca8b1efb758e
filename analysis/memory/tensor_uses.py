"""What becomes of a tensor's buffer, if bufferization keeps every op in place."""

from typing import NamedTuple, cast

from xdsl.ir import Operation, OpResult, SSAValue, Use

from ...dialects import arith, func, iree_codegen, iree_gpu, iree_vector_ext, scf, tensor, vector
from ...dialects._definitions.destinations import DestinationOp
from ...ir.dataflow import incoming
from ...ir.interfaces import Function, TensorView, exits
from ...ir.structure import op_of
from ...ir.types import is_tensor

_ALIASES = (
    TensorView,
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
_NO_ACCESS = (
    *_ALIASES,
    *(arith.SelectOp, tensor.DimOp, scf.ForOp, scf.ForallOp, scf.YieldOp),
    *(iree_gpu.BarrierRegionOp, iree_gpu.ValueBarrierOp, iree_gpu.YieldOp),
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


class TensorAccess(NamedTuple):
    writes: bool
    buffer: SSAValue


class TensorBuffers:
    """Names each buffer by the value that first has it. Answers hold until the IR changes."""

    def __init__(self) -> None:
        self._known: dict[SSAValue, frozenset[SSAValue]] = {}

    def of(self, value: SSAValue) -> frozenset[SSAValue]:
        """The buffers that the tensor `value` may be in."""
        found: set[SSAValue] = set()
        seen, pending = {value}, [value]
        while pending:
            if (current := pending.pop()) in self._known:
                found |= self._known[current]
            elif sources := _sources(current):
                pending += (source for source in sources if source not in seen)
                seen.update(sources)
            else:
                found.add(current)
        self._known[value] = frozenset(found)
        return self._known[value]

    def accesses(self, op: Operation) -> set[TensorAccess]:
        """What `op` and the ops in it do to the elements of tensors."""
        return {
            TensorAccess(not _only_reads(Use(inner, index)), buffer)
            for inner in op.walk()
            if not isinstance(inner, _NO_ACCESS)
            for index, value in enumerate(inner.operands)
            if is_tensor(value.type)
            for buffer in self.of(value)
        }


def _sources(value: SSAValue) -> list[SSAValue]:
    """The tensors whose buffer `value` may have. An op that is not known may pass on any."""
    if merged := incoming(value):
        return [source for source, _ in merged]
    op = op_of(value)
    if op is None or isinstance(op, Function):
        return []
    if isinstance(op, iree_gpu.ValueBarrierOp | iree_gpu.BarrierRegionOp):
        is_yielded = isinstance(op, iree_gpu.BarrierRegionOp) and value.owner is op
        passed = op.regions[0].block.last_op if is_yielded else op
        return [cast(Operation, passed).operands[cast(OpResult, value).index]]
    yields = (end for region in op.regions for end in exits(region))
    return [
        operand
        for user in (op, *yields)
        for index, operand in enumerate(user.operands)
        if is_tensor(operand.type) and not _only_reads(Use(user, index))
    ]


def _only_reads(use: Use) -> bool:
    user = use.operation
    if isinstance(user, DestinationOp):
        return user.operands[use.index] not in user.destinations
    if isinstance(user, tensor.InsertSliceOp | tensor.ParallelInsertSliceOp):
        return use.index == 0
    return isinstance(user, _READERS) and not isinstance(user, arith.SelectOp)
