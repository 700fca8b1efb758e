"""Barriers in loops."""

from collections.abc import Iterator, Sequence
from functools import partial

from xdsl.ir import Operation

from ....dialects import tt
from ....dialects.tt.enums import MemSemantic
from ....ir import effects as fx
from ....ir.interfaces import CountedLoop
from ....ir.structure import is_elementwise, users
from ....syntax.words import counted, listed
from ..bodies import Body, is_work
from ..profile import Profile, warps_at
from ..trips import EXCHANGE
from .finding import Explanation, Finding, Kind

_MOST_NOTES = 4


def barriers_in_loops(profile: Profile) -> Iterator[Finding]:
    """Not those of conversions, which have their own finding, nor those that a dot brings along."""
    for body in profile.bodies.values():
        stops = [op for op in body.ops if _is_needless_stop(op)]
        if stops and not _spins(body):
            cycles = sum(map(profile.runs, stops)) * profile.stall(EXCHANGE)
            yield Finding(Kind.BARRIER_IN_LOOP, stops[0], cycles, partial(_barriers, stops))


def _spins(body: Body) -> bool:
    """It waits for a lock or a flag, and mostly runs once."""
    return not isinstance(body.loop, CountedLoop) and not any(map(is_work, body.ops))


def _is_needless_stop(op: Operation) -> bool:
    barriers = list(filter(stops_all, fx.of(op).sure(fx.Barrier)))
    is_exchange = isinstance(op, tt.ReduceOp | tt.ScanOp | tt.AtomicRMWOp | tt.AtomicCASOp)
    return warps_at(op) > 1 and any(is_exchange or not each.hidden for each in barriers)


def _barriers(stops: Sequence[Operation]) -> Explanation:
    causes = [_cause(op) for op in stops]
    totals = [counted(causes.count(each), each) for each in dict.fromkeys(causes)]
    cures: list[str] = []
    if "reduction" in causes or "scan" in causes:
        cures.append(
            "accumulate elementwise, and reduce once after the loop"
            if any(map(_is_only_accumulated, stops))
            else "take more rows in a trip or fewer warps, so that one warp holds a whole row"
        )
    if causes.count("reduction") > 1:
        cures.append("merge-reductions lets independent ones share their barriers")
    for op in stops:
        if isinstance(op, tt.AtomicRMWOp | tt.AtomicCASOp):
            cures.append(
                "do without the atomic's result, which one thread must hand to the others"
                if MemSemantic.of(op.sem) is MemSemantic.RELAXED
                else "give the atomic sem='relaxed', if it orders nothing"
            )
    if "explicit barrier" in causes:
        cures.append("drop a barrier that orders nothing; minimize-sync finds those")
    return Explanation(
        f"all {warps_at(stops[0])} warps meet at a barrier in each trip, for {listed(totals)}",
        "; ".join(dict.fromkeys(cures)),
        [(op, f"another {_cause(op)}") for op in stops[1 : _MOST_NOTES + 1]],
    )


def _is_only_accumulated(op: Operation) -> bool:
    steps = [user for result in op.results for user in users(result)]
    ends = (user for step in steps for result in step.results for user in users(result))
    is_summed = isinstance(op, tt.ReduceOp) and all(map(is_elementwise, steps))
    return is_summed and all(each.next_op is None for each in ends)


def _cause(op: Operation) -> str:
    if isinstance(op, tt.ReduceOp | tt.ScanOp):
        return "reduction" if isinstance(op, tt.ReduceOp) else "scan"
    return "atomic" if isinstance(op, tt.AtomicRMWOp | tt.AtomicCASOp) else "explicit barrier"


def stops_all(barrier: fx.Barrier) -> bool:
    return barrier.scope is not fx.Scope.WARP and barrier.waits
