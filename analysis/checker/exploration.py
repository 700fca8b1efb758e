"""Runs one reading of a kernel on enough inputs, within a budget."""

from __future__ import annotations

import math
from collections.abc import Hashable, Set
from typing import TYPE_CHECKING, NamedTuple

from xdsl.ir import Operation

from ...ir import effects as fx
from ...ir.interfaces import IntegerFunction
from ...ir.structure import integer_constant
from ...ir.types import shape_of
from . import witness
from .buffers import MBARRIER_BYTES
from .findings import Finding, Report
from .forcing import is_local
from .kernels import Kernel
from .machine import Machine
from .operators import REMAINDERS
from .releases import Reading
from .runner import Run
from .search import Scenario, Search
from .skipping import are_skips_even, cut_at_skips
from .slicing import ON_CHIP, Slice
from .trace import NEVER, Group
from .tracing import Tracer
from .world import World

if TYPE_CHECKING:
    from .premises import Premises

NO_VALID_RUN = "every run of this breaks an assumption, divides by zero or uses poison"
_DEEPEST_RING = 16
_MOST_VARIANTS = 16
_FUEL_FOR_A_RUN = 200_000
"""Instructions, apart from some for each op."""
_FUEL_FOR_A_KERNEL = 600_000


class Request(NamedTuple):
    timelines: bool
    premises: Premises | None = None


def _ring_depths(kernel: Kernel, code: Slice) -> list[int]:
    """How many iterations can pass between two uses of one slot, as far as can be seen."""
    depths = [2]
    for effect in code.declared():
        if isinstance(effect, fx.View) and effect.index is not None:
            depths += shape_of(effect.source.type)[:1]
        elif isinstance(effect, fx.Wait):
            depths.append(effect.pending + 1)
        elif isinstance(effect, fx.Allocate) and not kernel.is_triton and _holds_mbarriers(effect):
            depths.append((effect.size or 0) // MBARRIER_BYTES)
    for op in code.live:
        if isinstance(op, IntegerFunction) and op.ARITHMETIC in REMAINDERS:
            divisor = integer_constant(op.operands[1]) or 0
            depths.append(divisor if divisor <= _DEEPEST_RING else 0)
    return [min(depth, _DEEPEST_RING) for depth in depths if depth > 0]


def _holds_mbarriers(buffer: fx.Allocate) -> bool:
    from ...dialects.nvgpu.types import MBarrierGroupType  # Triton's IR never needs it

    return isinstance(buffer.result.type, MBarrierGroupType)


class Exploration:
    def __init__(
        self,
        kernel: Kernel,
        reading: Reading,
        request: Request,
        tracer: Tracer,
        cleared: Set[Operation] = frozenset(),
    ) -> None:
        """The `cleared` branches are known to bear on no fault, so either side will do."""
        code, stage, self._late = reading
        self._kernel = kernel
        self._code = code
        self._timelines = request.timelines
        self._report = Report(kernel.name, kernel.op, stage)
        self._found: dict[Hashable, Finding] = {}
        self._variants: dict[Operation, dict[Hashable, Finding]] = {}
        self._tracer = tracer
        depths = _ring_depths(kernel, code)
        self._longest_streak = 2 * max(depths) + 1
        self._longest_loop = 3 * self._longest_streak
        self._has_facts = request.premises is not None
        self._period = 2 * math.lcm(*depths)
        self._search = Search(self._longest_streak, cleared)
        self._fuel = _FUEL_FOR_A_KERNEL + 400 * len(code.live)
        self._long_loops: dict[Operation, Scenario] = {}
        self._finished_loops: set[Operation] = set()
        self._undefined_loops: set[Operation] = set()
        self._valid_runs = 0

    def complete(self) -> Report:
        for op, effects in self._code.effects.items():
            if effects.is_unknown:
                self._add(witness.unknown_effects(op, has_declarations=False))
        if any(map(_bears_on_races, self._code.declared())):
            self._explore()
        for op, variants in self._variants.items():
            self._found[op].stand_for(variants.values())
        self._report.findings = sorted(self._found.values(), key=lambda f: self._code.rank(f.op))
        return self._report

    def _explore(self) -> None:
        kernel = self._kernel
        if self._has_facts:
            self._longest_loop += self._fewest_trips()
        for scenario in self._search.scenarios():
            if self._fuel < 0:
                reason = f"the budget was spent after {self._report.runs} runs of this kernel"
                self._add(witness.undecided(kernel.op, reason))
                return
            self._run(scenario)
        for scenario in self._search.combinations():
            if self._fuel < 0:
                break
            self._run(scenario)
        for loop, scenario in list(self._long_loops.items()):
            if loop not in self._finished_loops and self._fuel >= 0:
                self._run(Scenario(scenario.numbers, unbounded=True))
            if loop not in self._finished_loops:
                self._add(witness.undecided(loop, "found no inputs for which this loop ends"))
        unchecked = self._undefined_loops - self._finished_loops
        for op in sorted(unchecked, key=self._code.rank) if self._valid_runs else [kernel.op]:
            self._add(witness.undecided(op, NO_VALID_RUN))

    def _fewest_trips(self) -> int:
        """Of the longest loop, on the least arguments that the facts allow. 0 if it is endless."""
        search = Search(0)
        search.start(Scenario({}, unbounded=True))
        run = Run(search, _FUEL_FOR_A_RUN // 4, 0, NEVER)
        self._tracer.trace(run)
        return max(search.fewest_trips.values(), default=0)

    def _run(self, scenario: Scenario, may_skip: bool = True) -> None:
        search, report = self._search, self._report
        search.start(scenario)
        fuel = _FUEL_FOR_A_RUN + 50 * len(self._code.live)
        run = Run(search, fuel, self._longest_loop, self._period if may_skip else NEVER)
        trace = self._trace(run)
        self._fuel -= fuel - run.fuel + 100
        if run.skips and (run.unconfirmed or not are_skips_even(trace)):
            # A full run may spend its budget in one partition, so the beginning is judged first.
            if not scenario.undefined:
                self._judge(cut_at_skips(trace))
            again = Scenario(scenario.numbers, scenario.forced, scenario.grown, scenario.unbounded)
            again.aims, again.repairs = scenario.aims, scenario.repairs
            return self._run(again, may_skip=False)
        report.runs += 1
        scenario.is_cut_short = bool(run.long_loops)
        search.finish()
        if scenario.undefined and scenario.forced is None:
            self._undefined_loops |= run.finished_loops
        if scenario.undefined and self._fuel >= 0 and (repaired := search.repaired()):
            return self._run(repaired)
        if scenario.undefined or scenario.is_repeat:
            return
        self._valid_runs += 1
        self._finished_loops |= run.finished_loops
        for loop in run.long_loops if scenario.forced is None else ():
            self._long_loops.setdefault(loop, scenario)
        for stop in run.undecided:
            self._add(witness.undecided(stop.op, stop.reason))
        self._judge(trace)

    def _trace(self, run: Run) -> Group:
        return self._tracer.trace(run)

    def _judge(self, trace: Group) -> None:
        search, report = self._search, self._report
        world = World(self._kernel.ctas, self._late, self._code.rank)
        is_in_step = search.scenario.forced is None or search.scenario.forced.is_in_step
        Machine(world, is_in_step).play(trace)
        for op in (*world.unlocated, *(world.log[time - 1][1].op for time in world.unknowns)):
            self._add(witness.unknown_effects(op, not self._code.effects[op].is_unknown))
        tried: set[Hashable] = set()
        for fault in world.faults:
            if not is_in_step and not is_local(fault, world.log):
                continue
            op, key = fault.step.op, (fault.kind, fault.notes[0][0].op if fault.notes else None)
            variants = self._variants.setdefault(op, {})
            known = variants.get(key)
            if (op, key) in tried or (known and known.is_certain):
                continue
            if len(variants) >= _MOST_VARIANTS and self._found[op].is_certain:
                continue
            if not fault.doubt:
                tried.add((op, key))
            finding = witness.finding_for(fault, world, search, self._kernel)
            if known is None or finding.is_certain:
                variants[key] = finding
                if not (first := self._found.get(op)) or finding.is_certain > first.is_certain:
                    self._found[op] = finding
                if self._timelines:
                    times = [t for t in (fault.time, fault.other_time) if 0 < t <= world.now]
                    finding.timeline, finding.marked = witness.timeline(world.log, times)
        if self._timelines and report.runs <= 4 and len(world.log) > len(report.timeline):
            report.timeline, _ = witness.timeline(world.log)

    def _add(self, finding: Finding) -> None:
        self._found.setdefault((finding.op, finding.kind), finding)


def _bears_on_races(effect: fx.Effect) -> bool:
    if isinstance(effect, fx.Access):
        return bool(effect.space & ON_CHIP)
    return isinstance(effect, fx.Barrier | fx.MBarrierAction | fx.InFlight)
