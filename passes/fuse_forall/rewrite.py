"""Moves a producer loop into its consumer, once `plan_fusion` has allowed it."""

from collections.abc import Sequence
from math import prod

from xdsl.dialects.builtin import UnitAttr
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.ir.affine import AffineBinaryOpExpr, AffineBinaryOpKind, AffineExpr, AffineMap
from xdsl.rewriter import InsertPoint

from ...analysis.memory.forall_fusion import Fusion
from ...analysis.scalars.worker_grids import Grid
from ...dialects import affine, bufferization, gpu, iree_codegen, iree_gpu, scf, tensor
from ...dialects._definitions.index_lists import Index
from ...ir.types import INDEX
from ...rewriting import Builder
from ...rewriting.editing import erase_unused, move, replace_values, take_body


def fuse(fusion: Fusion) -> None:
    loop = fusion.producer.loops[0]
    shared = _allocate(fusion)
    body = Block(arg_types=[shared.type])
    body.add_op(iree_gpu.YieldOp(_share_out(body, fusion.producer, fusion.consumer)))
    region = iree_gpu.BarrierRegionOp([shared], Region(body))
    region.location = loop.location
    replace_values(loop.results, region.results)
    start = Builder(InsertPoint.at_start(fusion.consumer.loops[-1].body.block))
    start.insert(region)
    move(fusion.views, start)
    erase_unused(filter(None, (fusion.empty, fusion.hint, loop)))


def _allocate(fusion: Fusion) -> SSAValue:
    """Workgroup memory, at the `tensor.empty` unless that is outside the workgroup."""
    empty = fusion.empty
    anchor: Operation = fusion.producer.loops[0]
    while anchor.parent is not empty.parent:
        parent = anchor.parent_op()
        if not isinstance(parent, scf.ForOp | scf.IfOp | scf.WhileOp):
            break
        anchor = parent
    else:
        anchor = empty
    allocation = bufferization.AllocTensorOp(
        empty.tensor.type, empty.dynamic_sizes, gpu.AddressSpaceAttr("workgroup")
    )
    allocation.spell_for(24)
    builder = Builder(InsertPoint.before(anchor), empty.location)
    shared, hint = builder.emit(allocation), fusion.hint
    return builder.emit(iree_codegen.SwizzleHintOp(shared, hint.swizzle)) if hint else shared


def _weighted_sum(builder: Builder, values: Sequence[SSAValue], weights: Sequence[int]) -> SSAValue:
    terms = [AffineExpr.dimension(position) for position in range(len(values))]
    terms = [
        term if weight == 1 else term * weight for term, weight in zip(terms, weights, strict=True)
    ]
    total = sum(terms[1:], terms[0])
    return builder.emit(affine.ApplyOp(values, AffineMap(len(values), 0, (total,))))


def _product(builder: Builder, sizes: Sequence[Index]) -> SSAValue:
    static = prod(size for size in sizes if isinstance(size, int))
    dynamic = [size for size in sizes if not isinstance(size, int)]
    if not dynamic:
        return builder.constant(static, INDEX)
    total = AffineExpr.symbol(0)
    for position in range(1, len(dynamic)):
        total = AffineBinaryOpExpr(AffineBinaryOpKind.Mul, total, AffineExpr.symbol(position))
    if static != 1:
        total = AffineBinaryOpExpr(AffineBinaryOpKind.Mul, total, AffineExpr.constant(static))
    return builder.emit(affine.ApplyOp(dynamic, AffineMap(0, len(dynamic), (total,))))


def _share_out(block: Block, producer: Grid, consumer: Grid) -> SSAValue:
    """Appends a loop in which worker `w` of `n` runs the iterations `w`, `w + n`, ..."""
    sizes = [size for size in consumer.sizes if isinstance(size, int)]
    workers = prod(sizes)
    coordinates = [coordinate for loop in consumer.loops for coordinate in loop.coordinates]
    strides = [prod(sizes[position + 1 :]) for position in range(len(sizes))]
    body = Block(arg_types=[INDEX, block.args[0].type])
    counter, shared = body.args
    builder, inner = Builder(InsertPoint.at_end(block)), Builder(InsertPoint.at_end(body))
    if producer.volume is not None and producer.volume % workers == 0:
        # Constant bounds let IREE unroll the loop.
        start = builder.constant(0, INDEX)
        iteration = _weighted_sum(inner, [counter, *coordinates], [1, *strides])
    else:
        start, iteration = _weighted_sum(builder, coordinates, strides), counter
    body.add_op(point := affine.DelinearizeIndexOp(iteration, producer.sizes))
    for value in point.results:
        value.name_hint = "point"
    shared.name_hint = "shared"
    body.add_op(scf.YieldOp(_run_iteration(inner, producer.loops, point.results, shared)))
    stop, step = _product(builder, producer.sizes), builder.constant(workers, INDEX)
    loop = scf.ForOp(start, stop, step, block.args, body)
    loop.attributes["unroll_loop"] = UnitAttr()
    loop.location = producer.loops[0].location
    return builder.emit(loop)


def _run_iteration(
    builder: Builder, loops: Sequence[scf.ForallOp], point: Sequence[SSAValue], shared: SSAValue
) -> SSAValue:
    """Appends the iteration of the nest at `point`, and gives `shared` with its writes."""
    loop, *inner = loops
    for op in take_body(loop.body.block, [*point[: loop.rank], shared]):
        if op in inner:
            result = _run_iteration(builder, inner, point[loop.rank :], inner[0].outputs[0])
            replace_values(op.results, [result])
            op.erase()
        else:
            builder.insert(op)
    for write in loop.terminator.region.block.ops:
        shared = builder.emit(_as_update(write, shared))
    return shared


def _as_update(write: Operation, shared: SSAValue) -> Operation:
    """A write of `scf.forall.in_parallel` as an op that gives the updated tensor."""
    if isinstance(write, tensor.ParallelInsertSliceOp):
        update = tensor.InsertSliceOp(write.source, shared, *write.box)
    else:
        assert isinstance(write, iree_gpu.CoalescedGatherDMAOp)
        update = iree_gpu.CoalescedGatherDMAOp.build(
            operands=[write.source, write.indices, shared, write.lane],
            result_types=[shared.type],
            properties=write.properties,
        )
    update.attributes, update.location = dict(write.attributes), write.location
    return update
