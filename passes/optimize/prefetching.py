"""How far ahead the loads of each loop should run.

More registers may mean fewer CTAs on a multiprocessor, which only a large grid feels. Where the
grid is not known, a schedule must gain with one CTA, and must not lose with as many as fit. One
that leaves room for fewer must gain there too, unless the grid is likely to be small.
"""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cache, partial
from typing import NamedTuple

from xdsl.ir import Operation

from ...analysis.cost.assembly import Assembly
from ...analysis.cost.occupancy import MOST_REGISTERS, most_registers
from ...analysis.cost.register_pressure import SPARE_REGISTERS, RegisterPressure
from ...analysis.cost.trips import MANY_TRIPS, Schedule, Trip, trip_of
from ...analysis.memory.dependences import loops_that_load
from ...dialects.tt.context import num_warps
from ...interpreter.comparison.roundings import trips_for
from ...ir.interfaces import CountedLoop, Mma
from ...ir.refusal import Refusal, demand
from ...ir.structure import contains, enclosing_function
from ...ir.target import module_attribute
from ...rewriting import explained, trip_count
from ...syntax.diagnostics import Diagnostic, about, collect
from ..merge_conversions import MergeConversions
from ..prefetch_loads import PrefetchLoads
from ..spread_loads import SpreadLoads
from .trials import Trial, Trials, is_persistent

_STOCK = Schedule()
_SCHEDULES = [Schedule(1), Schedule(1, 2), Schedule(1, 4), Schedule(1, 8), Schedule(2, 8)]
_MOST_ATTEMPTS = 4
_FEW_TRIPS = 4
"""Where their number is not known: a large grid mostly comes with short loops."""
_MOST_INSTRUCTIONS = 1500
"""Of an unrolled body. A longer one misses the instruction cache."""
_WORTHWHILE, _AS_GOOD, _NO_LOSS = 1.1, 1.05, 0.97


class _Loop(NamedTuple):
    number: int
    original: Operation
    trip: Trip
    trips: int | None
    is_persistent: bool
    room: int
    """The registers that a queue may take."""

    def cycles(self, trials: Trials, schedule: Schedule, ctas: int = 1, is_short: bool = False):
        """Of all its trips, with so many CTAs at a time.

        The first trip waits for its loads, and so do those that fill no batch.
        """
        is_short &= trials.ctas is not None or not self.is_persistent
        trips = self.trips or (_FEW_TRIPS if is_short else MANY_TRIPS)
        plain = 1 + trips % schedule.batch if trips >= 2 * schedule.batch else trips
        before, after = (
            self.trip.cycles(trials.multiprocessor, s, ctas) for s in (_STOCK, schedule)
        )
        return plain * before + (trips - plain) * after


_Plan = dict[_Loop, Schedule]


def prefetch(trials: Trials) -> None:
    start = trials.current
    if not loops_that_load(start.module):
        return
    spread = trials.tried([SpreadLoads()], start)
    for base in (spread, start) if spread.passes != start.passes else (start,):
        loops, limit = _loops(trials, base), math.inf
        with nullcontext() if base is start else collect():
            able = [loop for loop in loops if _is_able(trials, base, loop)]
        for _ in range(_MOST_ATTEMPTS):
            plan = {loop: found for loop in able if (found := _schedule(trials, loop, limit))}
            if not plan:
                break
            # A guarded loop is there twice afterwards, which would renumber those behind it.
            passes = [PrefetchLoads(**plan[e]._asdict(), loops=(e.number,)) for e in reversed(plan)]
            trial = trials.tried(passes, base)
            is_whole = trial.passes == base.passes + passes  # A store may forbid a deeper queue.
            trial = trial if base is start else trials.tried([MergeConversions()], trial)
            trips = trips_for(max(each.depth * each.batch for each in plan.values()))
            if is_whole and trials.accept(trial, partial(_judge, trials, loops, plan), trips):
                return
            limit = max(loop.trip.registers * each.queue for loop, each in plan.items()) // 2


def _loops(trials: Trials, base: Trial) -> list[_Loop]:
    found: list[_Loop] = []
    pressure = cache(RegisterPressure)
    for number, loop in enumerate(loops_that_load(base.module), 1):
        warps, live = num_warps(loop) or 4, pressure(enclosing_function(loop))
        most = min(most_registers(warps), module_attribute(loop, "ttg.maxnreg") or MOST_REGISTERS)
        room = most - SPARE_REGISTERS - max(map(live.after, loop.walk()))
        is_counted = isinstance(loop, CountedLoop)
        trip, trips = trip_of(loop.walk(), warps, live), trip_count(loop) if is_counted else None
        found.append(_Loop(number, trials.original(loop), trip, trips, is_persistent(loop), room))
    return found


def _is_able(trials: Trials, base: Trial, loop: _Loop) -> bool:
    with explained(loop.original, "not prefetched"):
        demand(not contains(loop.original, Mma), "Triton has scheduled it for its dots")
        trial = trials.tried([PrefetchLoads(depth=1, loops=(loop.number,))], base)
        demand(trial.passes != base.passes, trial.last_word.removeprefix("not prefetched: "))
        held = loop.trip.registers
        demand(
            held <= loop.room + 2 * SPARE_REGISTERS, f"there is no room for {held} more registers"
        )
        demand(_schedule(trials, loop, math.inf), "memory or arithmetic is busy as it is")
        if loop.trips:
            _require_few_warps(trials)
        return True
    return False


def _require_few_warps(trials: Trials) -> None:
    """Loops of known length are mostly those of generated kernels, whose grids fill the GPU. The
    model still sees some waiting there, but no such kernel has gained from a queue."""
    kernel = trials.assemble(trials.current.text)
    enough = trials.multiprocessor.enough_ctas(kernel.warps)
    held = trials.occupancy(kernel)
    if (ctas := min(held, trials.ctas or held)) >= enough:
        trials.ask_again(below=enough)
        raise Refusal(f"{ctas * kernel.warps} warps on a multiprocessor hide each other's waiting")


def _schedule(trials: Trials, loop: _Loop, limit: float) -> Schedule | None:
    """Of those that are about the fastest, the one with the fewest registers, up to `limit`."""

    def fits(schedule: Schedule) -> bool:
        held, copies = loop.trip.registers * schedule.queue, schedule.depth * schedule.batch
        has_room = held <= loop.room and copies * loop.trip.instructions <= _MOST_INSTRUCTIONS
        is_long = loop.trips is None or loop.trips >= 2 * copies
        return held <= limit and is_long and (has_room or copies == 1)

    times = {each: loop.cycles(trials, each) for each in _SCHEDULES if fits(each)}
    best, stock = min(times.values(), default=0), loop.cycles(trials, _STOCK)
    good = (each for each in times if times[each] <= min(_AS_GOOD * best, stock / _WORTHWHILE))
    return min(good, key=lambda each: each.queue, default=None)


def _judge(
    trials: Trials, loops: Sequence[_Loop], plan: _Plan, before: Assembly, after: Assembly
) -> list[Diagnostic]:
    old, new = max(trials.occupancy(before), 1), trials.occupancy(after)
    crowding = f"with {after.registers} registers a multiprocessor holds {new} CTAs, not {old}"
    demand(new >= old or not contains(trials.kernel, Mma), f"{crowding}, for its dots")
    is_large = trials.ctas is None or trials.ctas > old

    def cycles(schedules: _Plan, held: int) -> float:
        """For each CTA. A last wave that is not full takes as long as one that is."""
        ctas = trials.ctas or held
        total = sum(
            e.cycles(trials, schedules.get(e, _STOCK), min(held, ctas), is_large) for e in loops
        )
        return total * -(-ctas // held) / ctas

    gain = cycles({}, old) / cycles(plan, new)
    # Fewer CTAs are a sure loss where a loop stays as it is, or turns out to run once.
    expects_few = len(plan) == len(loops) and trials.expects_few([e.original for e in loops])
    is_crowded = new < min(old, trials.ctas or old) and not expects_few
    least = _AS_GOOD if is_crowded or all(loop.trips for loop in plan) else _NO_LOSS
    grid = "a large grid" if trials.ctas is None else "this grid"
    if gain < least:
        trials.ask_again(below=min(new + 1, old))
        raise Refusal(f"{crowding}, and " * (new < old) + f"{grid} would run at {gain:.2f}x")
    if new < old and any(e.is_persistent for e in plan):
        trials.ask_again(above=new)
    reasons: list[Diagnostic] = []
    for loop, schedule in plan.items():
        alone = loop.cycles(trials, _STOCK) / loop.cycles(trials, schedule)
        size, time = loop.trip.loaded, loop.trip.cycles(trials.multiprocessor, _STOCK)
        notes = [
            f"a trip takes about {time:.0f} cycles, and has no load in flight while it works; "
            f"it will have {size * schedule.depth * schedule.batch} bytes",
            f"registers: {before.registers} to {after.registers}; bytes of shared memory: "
            f"{before.shared} to {after.shared}; CTAs on a multiprocessor: {old} to {new}",
        ]
        expected = f"{alone:.1f}x with one CTA on a multiprocessor, and {gain:.1f}x on {grid}"
        reasons.append(about(loop.original, "remark", f"prefetching should give {expected}", notes))
    return reasons
