"""Keeps accesses in order that the pieces hand to other threads, or move.

Two accesses by one thread to one address need no barrier, and a kernel may rely on that. Triton
adds none for global memory, nor before 3.8 for tensor memory. So where such an access changes
threads, a barrier goes between it and whatever may conflict with it on either side.
"""

from collections.abc import Iterator
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects import tt, ttng
from ...ir import effects as fx
from ...ir.interfaces import Function
from ...ir.refusal import demand
from ...ir.release import Release, is_since
from ...ir.structure import is_kernel
from ...ir.types import encoding_of, shape_of
from .epilogues import REACH
from .pieces import layout_in, moves, piece_shape
from .signals import surely_meets
from .split_plans import SplitPlan


class Displaced(NamedTuple):
    op: Operation
    access: fx.Access
    stays: bool
    """Its pieces stand where it does, not with those of the epilogue."""

    def is_exposed(self, where: Operation, plan: SplitPlan, *, forwards: bool) -> bool:
        """Whether an access on that side of `where` may conflict with ours, with no barrier."""
        ignored = {self.op} if self.stays else {self.op, *plan.epilogue.ops}
        return any(
            op is None or _conflicts(self.access, op)
            for op in _unordered_with(where, ignored, forwards)
        )


def displaced_by(plan: SplitPlan) -> list[Displaced]:
    """Raises Refusal if a barrier of one CTA would not be enough."""
    pieces = [(s.value.owner, s, s.how == "repeat in place") for s in plan.steps() if s.repeats]
    pieces += ((op, next(filter(None, steps)), False) for op, steps in plan.stores)
    found: list[Displaced] = []
    for op, step, stays in pieces:
        if isinstance(op, Operation) and (access := _unordered_access(op)) is not None:
            moved = _moved(step.value, step.axis, plan.width, step.encoding)
            demand("block" not in moved, "its accesses would pass to other CTAs", op)
            if moved or (isinstance(op, tt.LoadOp) and not stays):
                found.append(Displaced(op, access, stays))
    return found


def _unordered_access(op: Operation) -> fx.Access | None:
    if isinstance(op, tt.LoadOp):
        return fx.Read(None, fx.Space.GLOBAL)
    if isinstance(op, tt.StoreOp):
        return fx.Write(None, fx.Space.GLOBAL)
    if isinstance(op, ttng.TMEMLoadOp | ttng.TMEMStoreOp | ttng.TMEMAllocOp):
        kind = fx.Read if isinstance(op, ttng.TMEMLoadOp) else fx.Write
        return None if is_since(Release.V3_8, op) else kind(None, fx.Space.TENSOR)
    return None


def _moved(whole: SSAValue, axis: int | None, width: int, encoding: Attribute) -> set[str]:
    """Which of lane, warp and block may hold an element of a piece that they did not."""
    shape = shape_of(whole.type)
    before = layout_in(shape, encoding_of(whole.type))
    return {
        name for name, _, _ in moves(before, layout_in(piece_shape(shape, axis, width), encoding))
    }


def _conflicts(ours: fx.Access, op: Operation) -> bool:
    effects = fx.of(op)
    # One thread issues an async access for all, so it has needed a barrier anyway.
    return effects.is_opaque or any(
        isinstance(theirs, fx.Access)
        and theirs.proxy is fx.Proxy.GENERIC
        and theirs.space & ours.space
        and (isinstance(ours, fx.Write) or isinstance(theirs, fx.Write))
        for theirs in effects.sure()
    )


def _unordered_with(
    start: Operation, ignored: set[Operation], forwards: bool
) -> Iterator[Operation | None]:
    """The ops that may run after `start`, or before, with no barrier between. None: any at all."""
    op: Operation | None = start
    for _ in range(REACH):
        assert op is not None
        if (neighbour := op.next_op if forwards else op.prev_op) is not None:
            if _orders_everything(op := neighbour):
                return
            yield from (each for each in op.walk() if each not in ignored)
            continue
        region, op = op.parent_region(), op.parent_op()
        if region is None or op is None or len(region.blocks) > 1:
            break
        if isinstance(op, Function):
            if is_kernel(op):
                return
            break
        yield from op.walk()  # another trip of a loop
    yield None


def _orders_everything(op: Operation) -> bool:
    match fx.of(op).worst_case:
        case (fx.Barrier(orders=orders),):
            return fx.Space.GLOBAL | fx.Space.TENSOR in orders and surely_meets(op)
        case _:
            return False
