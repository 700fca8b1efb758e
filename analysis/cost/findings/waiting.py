"""Loops that wait for their loads with nothing else in flight."""

from collections.abc import Iterator, Sequence
from functools import partial
from math import prod

from xdsl.ir import Operation, SSAValue

from ....dialects import ttg
from ....ir.dataflow import root_of
from ....ir.interfaces import Mma
from ....ir.refusal import Refusal, demand
from ....ir.structure import is_elementwise, users
from ....ir.types import shape_of
from ....syntax.locations import source_line_of
from ....syntax.words import counted
from ...memory.dependences import is_load, loops_that_load, stores_in
from ..bodies import Body, bytes_loaded
from ..profile import Profile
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
        is_all = len(body.late_loads) == len(body.loads)
        # A scalar's wait hides behind the other loads.
        late = [op for op in body.late_loads if is_all or bytes_loaded(op) > 8]
        if late and loop not in profile.leftovers and (body.trips or 2) > 1:
            trip = profile.trip(body.ops)
            lost = trip.cycles(on, Schedule()) - trip.cycles(on, _FAR_AHEAD)
            late.sort(key=lambda op: (-profile.runs(op), -bytes_loaded(op)))
            cycles = profile.runs(late[0]) * profile.stall(lost)
            cycles *= _ON_A_FULL_GPU if _is_hidden(profile, body) else 1
            explain = partial(_explain, profile, body, late, is_all)
            yield Finding(Kind.EXPOSED_LOAD, late[0], cycles, explain)


def _is_hidden(profile: Profile, body: Body) -> bool:
    enough = profile.multiprocessor.enough_ctas(profile.resources.warps)
    return body.trips is not None and profile.ctas >= enough


def _explain(profile: Profile, body: Body, late: Sequence[Operation], is_all: bool) -> Explanation:
    first, *others = late
    flight = "nothing" if is_all else "nothing of its own"
    message = (
        f"{subject(profile, first)} has {flight} in flight while the loop works: each trip asks "
        f"for {sum(map(bytes_loaded, late))} bytes, and waits about "
        f"{profile.multiprocessor.latency} cycles for them"
    )
    if _is_hidden(profile, body):
        message += f"; a grid with {counted(profile.ctas, 'CTA')} on each multiprocessor hides that"
    own = source_line_of(first.location)
    apart = [op for op in others if not own or source_line_of(op.location) != own]
    notes = [(op, "this load is waited for too") for op in apart[:_MOST_NOTES]]
    notes += [(body.loop, "the loop")] if isinstance(body.loop, Operation) else []
    return Explanation(message, _cure(profile, body, first), notes)


def _cure(profile: Profile, body: Body, load: Operation) -> str:
    steps = users(load.results[0]) if is_load(load) else []
    if steps and all(
        is_elementwise(e) and len(e.operands) == 1 and not body.needs(e) for e in steps
    ):
        return "hand the loaded value to the next trip as it is, and cast it there"
    if not is_load(load) and any(map(_is_in_a_ring, load.operands)):
        return "fill the ring a trip ahead, and wait with that copy pending, as wait_group(1) does"
    if any(isinstance(op, Mma) for op in body.ops):
        return (
            "launch with num_stages of 2 or more; Triton pipelines a load that feeds no dot only "
            "in tl.range(..., num_stages=3), and none of less than 4 aligned bytes a thread"
        )
    if not is_load(load):
        return "copy a trip ahead into another buffer; in Triton, tl.range(..., num_stages=3) does"
    by_hand = "load the next trip's values before working on this trip's"
    if (obstacle := _obstacle(body)) is not None:
        return f"{by_hand}, if that is safe: prefetch-loads declines, since {obstacle}"
    if _is_hidden(profile, body):
        return "if the grid is small, warploom tune, which tries prefetch-loads"
    return f"warploom tune or warploom run -O, which apply prefetch-loads; or {by_hand}"


def _is_in_a_ring(value: SSAValue) -> bool:
    if not isinstance(value.type, ttg.MemDescType):
        return False
    return prod(shape_of(root_of(value).type)) > prod(shape_of(value.type)) > 1


def _obstacle(body: Body) -> Refusal | None:
    try:
        if isinstance(body.loop, Operation):
            stores_in(body.loop)
            demand(body.loop in loops_that_load(body.loop), "the loop holds another")
    except Refusal as refusal:
        return refusal
    return None
