"""Runs the arithmetic between two dependent dots while a wgmma is in flight.

`analysis.wgmma.overlap` shows the schedule, and why it is legal.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, f32, i32, i64
from xdsl.ir import Operation, SSAValue
from xdsl.passes import ModulePass
from xdsl.rewriter import Rewriter

from ..analysis.scalars.convergence import Convergence
from ..analysis.wgmma.overlap import Dot, Overlap, Wait, overlap_of
from ..dialects import arith, scf, tt, ttg, ttng
from ..dialects.encodings import SwizzledSharedEncodingAttr
from ..ir import effects as fx
from ..ir.interfaces import Mma
from ..ir.refusal import demand
from ..ir.release import Release, is_since
from ..ir.structure import ancestor_in, contains, enclosing_function, preceding, users
from ..ir.target import require_final_ttgir
from ..ir.types import element_of, shape_of
from ..rewriting import Builder, explained, loops_in, trip_count
from ..rewriting.editing import move
from ..rewriting.loops import require_unscheduled
from ..rewriting.ordering import keeping_order
from ..rewriting.rotation import rotate
from ..syntax.diagnostics import remark


@dataclass(frozen=True)
class OverlapMma(ModulePass):
    """Delay a trip's last wgmma, so that it runs beside the next trip's arithmetic."""

    name = "overlap-mma"

    x: str = ""

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in [each for each in loops_in(op, innermost=True) if contains(each, Mma)]:
            with explained(loop, "not overlapped"):
                require_final_ttgir(loop)
                require_unscheduled(loop)
                demand(trip_count(loop) not in (0, 1), "it makes fewer than two trips")
                overlap = overlap_of(loop)
                Convergence(enclosing_function(loop)).require([overlap.wait])
                with keeping_order(loop):
                    new = _overlap(loop, overlap, self.x)
                remark(new, f"overlapped: {len(overlap.beside)} ops run beside a dot in flight")


def _overlap(loop: scf.ForOp, overlap: Overlap, x: str) -> scf.ForOp:
    old, delayed, beside, packing, fence = overlap
    scaling = []
    if True:
        delayed = [op for op in delayed if op not in packing]
    if "r" in x:
        for dot in [op for op in delayed if isinstance(op, Dot)]:
            if (op := dot.c.owner).name == "arith.mulf":
                scaling = [op, op.operands[1].owner]
        delayed = [op for op in loop.body.block.ops if op in delayed or op in scaling]
        beside = [op for op in beside if op not in scaling]
    new, inside, after = rotate(loop, delayed, old)
    if fence is not None:
        move([fence], Builder.before(after[0]))
    if "s" in x:
        w = [op for op in preceding(inside[0]) if isinstance(op, ttng.WaitBarrierOp)][0]
        Builder.before(inside[0]).place(w.clone())
    dots = [op for op in inside if isinstance(op, Dot)]
    late = {dot.d for dot in dots}
    builder, early = Builder.before(old), [value for value in old.inputs if value not in late]
    # What follows writes nothing, but a read may rely on the barrier of the wait.
    is_local = is_since(Release.V3_9, old) and not any(fx.within(op).may(fx.Read) for op in beside)
    first = builder.place(Wait(early, len(dots), warp_group_local=is_local))
    passed = dict[SSAValue, SSAValue](zip(early, first.outputs, strict=True))
    for value, output in zip(old.inputs, old.outputs, strict=True):
        output.replace_all_uses_with(passed.get(value, value))
    beside = [op for op in beside if op.parent is not None]
    # ptxas would hoist the second wait above the arithmetic, but not above the loop of an mbarrier's.
    blocking = _last_blocking(beside)
    move([op for op in beside if op not in blocking], builder)
    pinned = _results_of(beside) if "p" in x else []
    if pinned and blocking and "t" in x:
        _wait_for(builder, [], pinned, len(dots), is_local)
        pinned = []
    move(blocking, builder)
    if "b" in x and not blocking:
        outer = Builder.before(new)
        plain = SwizzledSharedEncodingAttr(vec=1, per_phase=1, max_phase=1, order=[0])
        idle = outer.emit(ttg.LocalAllocOp(ttg.MemDescType([1], i64, plain, ttg.SharedMemorySpaceAttr(), mutable=True)))
        outer.place(ttng.InitBarrierOp(idle, 1))
        outer.place(ttg.barrier(new))
        builder.place(ttng.WaitBarrierOp(idle, outer.constant(1, i32)))
        outer = Builder.before(after[0])
        outer.place(ttg.barrier(new))
        outer.place(ttng.InvalBarrierOp(idle))
    _wait_for(builder, dots, pinned)
    Rewriter.erase_op(old)
    _wait_for(Builder.after(after[-1]), [op for op in after if isinstance(op, Dot)])
    return new


def _last_blocking(ops: Sequence[Operation]) -> list[Operation]:
    """The waits for mbarriers on which no read follows."""
    acting = [op for op in ops if not fx.within(op).only(fx.INERT)]
    return [*takewhile(lambda op: fx.of(op).may(fx.MBarrierWait), reversed(acting))][::-1]


def _results_of(ops: Sequence[Operation]) -> list[SSAValue]:
    """The tensors of floats that they leave for others, before any is broadcast."""
    found: dict[SSAValue, None] = {}
    for value in (value for op in ops for value in op.results):
        if any(user not in ops and not any(op.is_ancestor(user) for op in ops) for user in users(value)):
            while isinstance(value.owner, tt.BroadcastOp | tt.ExpandDimsOp):
                value = value.owner.src
            if value.owner in ops and shape_of(value.type) and element_of(value.type) == f32 and not isinstance(value.owner, arith.MulfOp):
                found[value] = None
    return list(found)


def _wait_for(builder: Builder, dots: Sequence[Dot], pinned: Sequence[SSAValue] = (), pendings: int = 0, is_local: bool = False) -> None:
    """It keeps their operands alive, and all later users of their results come behind it."""
    chained = {dot.c for dot in dots}
    results = [*(dot.d for dot in dots if dot.d not in chained), *pinned]
    operands = dict.fromkeys(v for dot in dots for v in (dot.a, dot.b) if isinstance(v.type, ttg.MemDescType))
    wait: Operation = builder.place(Wait([*results, *operands], pendings, warp_group_local=is_local))
    earlier = {wait, *preceding(wait)}
    for result, output in zip(results, wait.results, strict=False):
        result.replace_uses_with_if(output, lambda use: ancestor_in(wait.parent, use.operation) not in earlier)
