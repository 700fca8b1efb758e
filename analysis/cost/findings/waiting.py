"""Loops that wait for their loads with nothing else in flight."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import prod

from xdsl.ir import Operation, SSAValue

from ....dialects import tt
from ....ir import effects as fx
from ....ir.interfaces import Mma
from ....ir.refusal import Refusal
from ....ir.structure import is_elementwise
from ....ir.types import bit_width, element_of, is_float, shape_of
from ....syntax.words import counted
from ...memory.dependences import is_load, stores_in
from ..profile import Body, Profile
from ..trips import Schedule
from .finding import Explanation, Finding, Kind
from .global_memory import subject

_FAR_AHEAD = Schedule(2, 8)
_ON_A_FULL_GPU = 0.1
"""What is left of the cost: where the length of a loop is known, the grid is seldom small."""
_MOST_NOTES = 3


def exposed_loads(profile: Profile) -> Iterator[Finding]:
    on = profile.multiprocessor
    for loop, body in profile.bodies.items():
        copies = [op for op in body.ops if _copy_in(op)]
        loads = [op for op in body.ops if is_load(op)]
        late = [op for op in loads if body.waits_for(op)]
        late += (op for op in copies if _is_awaited_at_once(op, body))
        if len(late) < len(loads) + len(copies):  # A scalar's wait hides behind the others.
            late = [op for op in late if _bytes(op) > 8]
        if late and loop not in profile.leftovers and (body.trips or 2) > 1:
            trip = profile.trip(body.ops)
            lost = trip.cycles(on, Schedule()) - trip.cycles(on, _FAR_AHEAD)
            late.sort(key=lambda op: (-profile.runs(op), -_bytes(op)))
            cycles = profile.runs(late[0]) * profile.stall(lost)
            cycles *= _ON_A_FULL_GPU if _is_hidden(profile, body) else 1
            is_all = len(late) == len(loads) + len(copies)
            explain = partial(_explain, profile, body, late, is_all)
            yield Finding(Kind.EXPOSED_LOAD, late[0], cycles, explain)


def _is_hidden(profile: Profile, body: Body) -> bool:
    enough = profile.multiprocessor.enough_ctas(profile.resources.warps)
    return body.trips is not None and profile.ctas >= enough


def is_work(op: Operation) -> bool:
    """Whether it is enough to hide a wait behind."""
    if is_elementwise(op):
        type = op.results[0].type
        return bool(shape_of(type)) and is_float(element_of(type))
    return isinstance(op, Mma | tt.ReduceOp | tt.ScanOp)


def _copy_in(op: Operation) -> fx.Write | None:
    """The write of an asynchronous copy from global memory."""
    effects = fx.of(op)
    is_read = any(each.space & fx.Space.GLOBAL for each in effects.sure(fx.Read))
    writes = (each for each in effects.sure(fx.Write) if isinstance(each.buffer, SSAValue))
    return next((each for each in writes if is_read and each.until is not None), None)


def _bytes(op: Operation) -> int:
    write = _copy_in(op)
    type = (write.buffer if write and isinstance(write.buffer, SSAValue) else op.results[0]).type
    return prod(shape_of(type)) * -(-bit_width(type) // 8)


def _is_awaited_at_once(copy: Operation, body: Body) -> bool:
    write = _copy_in(copy)
    until = write and write.until
    for op in body.ops[body.ops.index(copy) + 1 :]:
        effects = fx.of(op)
        if isinstance(until, fx.Signal):
            waits = effects.sure(fx.MBarrierWait)
            if any(each.mbarrier.buffer is until.mbarrier.buffer for each in waits):
                return True
        elif any(each.queue is until and not each.pending for each in effects.sure(fx.Wait)):
            return True
        if is_work(op):
            break
    return False


def _explain(profile: Profile, body: Body, late: Sequence[Operation], is_all: bool) -> Explanation:
    first, *others = late
    flight = "nothing" if is_all else "nothing of its own"
    message = (
        f"{subject(profile, first)} has {flight} in flight while the loop works: each trip asks "
        f"for {sum(map(_bytes, late))} bytes, and waits about {profile.multiprocessor.latency} "
        "cycles for them"
    )
    if _is_hidden(profile, body):
        message += f"; a grid with {counted(profile.ctas, 'CTA')} on each multiprocessor hides that"
    notes = [(op, "this load is waited for too") for op in others[:_MOST_NOTES]]
    notes += [(body.place, "the loop")] if isinstance(body.loop, Operation) else []
    by_hand = "load the next trip's values before working on this trip's"
    if any(isinstance(op, Mma) for op in body.ops):
        cure = (
            "launch with num_stages of 2 or more; Triton pipelines a load that feeds no dot only "
            "in tl.range(..., num_stages=3), and none of less than 4 aligned bytes a thread"
        )
    elif not all(map(is_load, late)):
        cure = "start each copy a trip ahead, into another buffer: tl.range(..., num_stages=3)"
    elif _is_hidden(profile, body):
        cure = "if the grid is small, warploom tune, which tries prefetch-loads"
    elif (obstacle := _obstacle(body)) is not None:
        cure = f"{by_hand}, if that is safe: prefetch-loads declines, since {obstacle}"
    else:
        cure = f"warploom tune or warploom run -O, which apply prefetch-loads; or {by_hand}"
    return Explanation(message, cure, notes)


def _obstacle(body: Body) -> Refusal | None:
    try:
        if isinstance(body.loop, Operation):
            stores_in(body.loop)
    except Refusal as refusal:
        return refusal
    return None
