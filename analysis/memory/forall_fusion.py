"""Whether a producer loop can run inside its consumer. Nothing here changes the IR."""

from collections.abc import Callable
from itertools import takewhile
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ...dialects import iree_codegen, iree_gpu, tensor
from ...dialects.iree_gpu.mapping import Worker, worker_of
from ...dialects.scf import ForallOp
from ...ir.interfaces import TensorView, ValueBarrier
from ...ir.refusal import Refusal
from ...ir.structure import ancestor_in
from ..scalars.worker_grids import Grid, Launch
from .footprints import Footprints
from .tensor_uses import find_writer

_PARALLEL_WRITES = (tensor.ParallelInsertSliceOp, iree_gpu.CoalescedGatherDMAOp)


class Fusion(NamedTuple):
    producer: Grid
    consumer: Grid
    empty: tensor.EmptyOp
    """What the producer writes into."""
    hint: iree_codegen.SwizzleHintOp | None
    views: list[Operation]
    """Slices and reshapes of its result that must follow it in, each after its source."""


def plan_fusion(
    loop: ForallOp,
    launch: Launch,
    footprints: Footprints,
    writer_before: Callable[[Operation], Operation | None],
) -> Fusion:
    """Raises `Refusal`. `writer_before` finds a write between `loop` and an op."""
    if len(loop.results) != 1:
        raise Refusal(f"it has {len(loop.results)} results, not one")
    if launch.caller is not None:
        raise Refusal("its function is called, perhaps not by a whole workgroup", launch.caller)
    outer = _consumer_of(loop)
    empty, hint = _destination(loop)
    producer = _producer_grid(loop)
    consumer = _consumer_grid(loop, outer, producer)
    producer.require_row_major("producer")
    consumer.require_row_major("consumer")
    _require_whole_workgroup(consumer, launch)
    _require_same_lanes(producer, consumer, launch)
    _require_plain_body(producer)
    footprint = footprints.of(loop)
    if footprint.writes:
        raise Refusal("it writes to memory, or has effects that are not declared")
    if footprint.accesses and (
        writer := writer_before(outer) or _writer_before_lanes(consumer, footprints)
    ):
        raise Refusal("it reads memory that may be written before the consumer", writer)
    if (writer := find_writer(loop.results[0])) is not None:
        raise Refusal("the consumer may write into the tensor that it would share", writer)
    views, _ = _trace(loop.results[0], consumer.loops[-1].body.block)
    return Fusion(producer, consumer, empty, hint, views)


def _writer_before_lanes(consumer: Grid, footprints: Footprints) -> Operation | None:
    """The producer goes into the loop over lanes, after all that the warps do ahead of that."""
    if len(consumer.loops) == 1:
        return None
    warps, lanes = consumer.loops
    ahead = takewhile(lambda op: op is not lanes, warps.body.block.ops)
    return next((op for op in ahead if footprints.of(op).writes), None)


def _trace(value: SSAValue, body: Block | None) -> tuple[list[Operation], list[Operation]]:
    """The views of `value` outside `body`, and the other ops that use it or those views."""
    views: list[Operation] = []
    users: list[Operation] = []
    values = [value]
    for source in values:
        for use in source.uses:
            user = use.operation
            is_live_view = isinstance(user, TensorView) and user.results[0].first_use is not None
            if is_live_view and (body is None or ancestor_in(body, user) is None):
                views.append(user)
                values.append(user.results[0])
            else:
                users.append(user)
    return views, users


def _sole_loop(block: Block | None, users: list[Operation]) -> ForallOp:
    """The `scf.forall` of `block` whose body holds all of `users`."""
    loop = ancestor_in(block, users[0])
    for user in users:
        if not isinstance(loop, ForallOp) or user is loop or ancestor_in(block, user) is not loop:
            raise Refusal("its result is not used within just one loop beside it", user)
    assert isinstance(loop, ForallOp)
    return loop


def _consumer_of(loop: ForallOp) -> ForallOp:
    _, users = _trace(loop.results[0], None)
    if not users:
        raise Refusal("its result is unused")
    return _sole_loop(loop.parent, users)


def _destination(loop: ForallOp) -> tuple[tensor.EmptyOp, iree_codegen.SwizzleHintOp | None]:
    origin, hint = loop.outputs[0].owner, None
    if isinstance(origin, iree_codegen.SwizzleHintOp):
        origin, hint = origin.operand.owner, origin
    if not isinstance(origin, tensor.EmptyOp):
        raise Refusal("it does not write into a tensor.empty, whose contents may be lost")
    return origin, hint


def _producer_grid(loop: ForallOp) -> Grid:
    """`loop`, with the loop over lanes inside it if that does all of its writing."""
    lanes = [op for op in loop.body.block.ops if worker_of(op) is Worker.LANE]
    if worker_of(loop) is not Worker.WARP or len(lanes) != 1:
        return Grid((loop,))
    (inner,) = lanes
    assert isinstance(inner, ForallOp)
    writes = list(loop.terminator.region.block.ops)
    if len(inner.results) == len(writes) == 1 and _fills_own_slice(inner, writes[0]):
        return Grid((loop, inner))
    return Grid((loop,))


def _fills_own_slice(lanes: ForallOp, write: Operation) -> bool:
    """The lanes update a slice of the warps' output, which then goes back to where it was."""
    part = lanes.outputs[0].owner
    return (
        isinstance(write, tensor.ParallelInsertSliceOp)
        and isinstance(part, tensor.ExtractSliceOp)
        and write.source is lanes.results[0]
        and write.source.has_one_use()
        and (part.source, part.box) == (write.dest, write.box)
    )


def _consumer_grid(loop: ForallOp, outer: ForallOp, producer: Grid) -> Grid:
    consumer = Grid((outer,))
    if (producer.worker, consumer.worker) == (Worker.THREAD, Worker.WARP):
        _, users = _trace(loop.results[0], None)
        try:
            inner = _sole_loop(outer.body.block, users)
        except Refusal as refusal:
            reason = "it runs on threads, and the warps use its result outside one loop over lanes"
            raise Refusal(reason, refusal.culprit) from None
        if worker_of(inner) is Worker.LANE:
            consumer = Grid((outer, inner))
    if producer.worker is not consumer.worker:
        raise Refusal("the consumer is mapped to another kind of worker", outer)
    return consumer


def _require_whole_workgroup(consumer: Grid, launch: Launch) -> None:
    """Every thread of the workgroup must reach the barriers, and just once."""
    count, loop = consumer.volume, consumer.loops[0]
    if count is None:
        raise Refusal("the consumer's number of workers is not a constant", loop)
    if consumer.lanes is not None and launch.lanes not in (None, consumer.lanes):
        raise Refusal(f"the consumer does not use a warp's {launch.lanes} lanes", loop)
    if launch.threads is None:
        return
    if consumer.worker is Worker.WARP:
        if launch.lanes is None:
            raise Refusal("the function gives a workgroup size but no subgroup size")
        count *= launch.lanes
    if count != launch.threads:
        reason = f"the consumer runs on {count} threads of a workgroup of {launch.threads}"
        raise Refusal(reason, loop)


def _require_same_lanes(producer: Grid, consumer: Grid, launch: Launch) -> None:
    """Lanes may work together, so those of one warp must still run side by side in one warp."""
    if len(producer.loops) == 2:
        lanes = consumer.lanes or launch.lanes
        if lanes is None or producer.lanes != lanes or (consumer.volume or 0) % lanes:
            raise Refusal("its lanes would not be those of one warp", producer.loops[1])


def _require_plain_body(producer: Grid) -> None:
    for op in producer.loops[0].walk():
        if isinstance(op, ValueBarrier):
            raise Refusal("it has a barrier, which not every worker would reach", op)
        is_other_loop = isinstance(op, ForallOp) and op not in producer.loops
        if is_other_loop and worker_of(op) is not None and producer.worker is Worker.THREAD:
            raise Refusal("it has another loop over workers inside it", op)
    for loop in producer.loops:
        for write in loop.terminator.region.block.ops:
            if not isinstance(write, _PARALLEL_WRITES) or _target(write) is not loop.shared_outs[0]:
                raise Refusal("it writes its result in a way that is not known", write)


def _target(write: tensor.ParallelInsertSliceOp | iree_gpu.CoalescedGatherDMAOp) -> SSAValue:
    return write.dest if isinstance(write, tensor.ParallelInsertSliceOp) else write.init
