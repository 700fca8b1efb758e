"""A guess at how often each op of a Triton kernel runs, and at how long a CTA takes."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import cache, cached_property

from xdsl.ir import Block, Operation, Region

from ...dialects import arith
from ...dialects.tt.context import is_inside, num_warps
from ...dialects.tt.reductions import CombiningOp
from ...ir.cfg import AnyLoop
from ...ir.interfaces import Choice, CountedLoop, Loop, Mma
from ...ir.program import Program
from ...ir.structure import ancestors, body_ops, enclosing_function
from ...ir.target import compute_capability
from ...syntax.locations import source_line_of
from ..scalars.axis_info import AxisInfo
from ..scalars.samples import Samples
from ..scalars.trip_counts import trip_count
from .bodies import Body, is_work
from .occupancy import SCHEDULERS, multiprocessor_of
from .register_pressure import RegisterPressure
from .resources import Compiled, estimate
from .tensor_cores import dot_cycles
from .trips import MANY_TRIPS, Trip, trip_of

_MOST_RUNS = 1e30


class Profile:
    """Of one kernel, with the functions that it calls."""

    def __init__(self, kernel: Operation, compiled: Compiled | None) -> None:
        self.kernel, self.compiled = kernel, compiled
        self.arch = compute_capability(kernel) or 0
        self.multiprocessor = multiprocessor_of(self.arch)
        self._program = Program()
        self._pressure = cache(RegisterPressure)
        self._calls: dict[Operation, list[Operation]] = {kernel: []}
        self.ops: list[Operation] = []
        for function in (functions := [kernel]):
            self.ops += (own := [op for op in body_ops(function) if not is_inside(op, CombiningOp)])
            for op in own:
                for callee in filter(None, self._program.callees(op)):
                    functions += [callee] * (callee not in self._calls)
                    self._calls.setdefault(callee, []).append(op)
        self._around_calls: dict[Operation, Sequence[AnyLoop]] = {}
        for function in functions[1:]:
            around = map(self.loops_around, self._calls[function])
            self._around_calls[function] = max(around, key=len)
        self.axis_info = AxisInfo(functions, self._program)
        self.samples = Samples(self.axis_info)
        self.other_samples = Samples(self.axis_info, other=True)
        self.resources = compiled.resources if compiled else estimate(kernel, self.ops, self.live)
        self._runs: dict[Block | None, float] = {}

    def live(self, op: Operation) -> RegisterPressure:
        return self._pressure(enclosing_function(op))

    def loops_around(self, op: Operation) -> Sequence[AnyLoop]:
        """Outermost first, with those around a call of its function."""
        return [*self._around_calls.get(enclosing_function(op), ()), *self._own_loops(op)]

    def _own_loops(self, op: Operation) -> Sequence[AnyLoop]:
        around = self._program.loops(op.parent) if op.parent else ()
        return [
            each for each in around if isinstance(each, Loop) or not isinstance(each, Operation)
        ]

    def partition_of(self, op: Operation) -> Region | None:
        regions = filter(None, (each.parent_region() for each in (op, *ancestors(op))))
        return next((each for each in regions if self._program.partition(each)), None)

    @cached_property
    def bodies(self) -> dict[AnyLoop, Body]:
        found: dict[AnyLoop, Body] = {}
        for op in self.ops:
            for loop in self.loops_around(op)[-1:]:
                found.setdefault(loop, Body(loop)).ops.append(op)
        return found

    @cached_property
    def leftovers(self) -> set[AnyLoop]:
        """The loops that prefetching leaves for the last trips, or for when its guard fails."""

        def identities(body: Body, loads: Iterable[Operation]) -> set[Hashable]:
            # With no locations, two loops that do the same kinds of work are taken for one.
            work = frozenset(op.name for op in body.ops if is_work(op))
            places = ((op, op.location if source_line_of(op.location) else work) for op in loads)
            return {(place, *self.axis_info.bases(op.operands[0])) for op, place in places}

        ahead = {
            loop: identities(body, set(body.loads).difference(body.late_loads))
            for loop, body in self.bodies.items()
        }
        anywhere = set[Hashable]().union(*ahead.values())
        return {
            loop
            for loop, body in self.bodies.items()
            if anywhere
            and not ahead[loop]
            and not anywhere.isdisjoint(identities(body, body.loads))
        }

    def runs(self, op: Operation) -> float:
        """In one CTA. A branch is taken, unless it tests for one trip of the loop around it."""
        if op.parent not in self._runs:
            self._runs[op.parent] = 1  # for a function that calls itself
            count = sum(map(self.runs, self._calls[enclosing_function(op)])) or 1
            for loop in self._own_loops(op):
                count *= self._trips(loop)
            for each in filter(_tests_equality, ancestors(op)):
                if each.regions[0].is_ancestor(op) and (around := self.loops_around(each)):
                    count /= max(self._trips(around[-1]), 1)
            self._runs[op.parent] = min(count, _MOST_RUNS)
        return self._runs[op.parent]

    def _trips(self, loop: AnyLoop) -> int:
        known = trip_count(loop) if isinstance(loop, CountedLoop) else None
        return 1 if loop in self.leftovers else MANY_TRIPS if known is None else known

    def trip(self, ops: Sequence[Operation]) -> Trip:
        return trip_of(ops, warps_at(ops[0]), self.live(ops[0]))

    @cached_property
    def limits(self) -> dict[str, int]:
        own = self.resources
        taken = own.warps, own.registers, own.shared_bytes, own.tensor_memory_columns
        return self.multiprocessor.limits(*taken)

    @cached_property
    def ctas(self) -> int:
        """That hide each other's waiting. A loop of unknown length may well have a small grid."""
        is_open = any(body.trips is None for body in self.bodies.values())
        has_dots = any(isinstance(op, Mma) for op in self.ops)
        return 1 if is_open and not has_dots else max(min(self.limits.values()), 1)

    def stall(self, cycles: float) -> float:
        """What is lost of a wait. CTAs hide less than their number says: they fall into step."""
        return cycles / math.sqrt(self.ctas)

    @cached_property
    def busy(self) -> float:
        """The cycles for which a CTA needs the schedulers, memory or the tensor cores, at best."""
        blocks: dict[Block | None, list[Operation]] = defaultdict(list)
        for op in self.ops:
            blocks[op.parent].append(op)
        on = self.multiprocessor
        total = self.stall(on.latency)
        for ops in blocks.values():
            trip, dots = self.trip(ops), [op for op in ops if isinstance(op, Mma)]
            total += self.runs(ops[0]) * max(
                trip.instructions * trip.warps / SCHEDULERS,
                (trip.loaded + trip.stored) / on.bandwidth,
                sum(dot_cycles(op, on) for op in dots),
            )
        return total


def warps_at(op: Operation) -> int:
    return num_warps(op) or 4


def _tests_equality(op: Operation) -> bool:
    test = op.selector.owner if isinstance(op, Choice) and op.selector else None
    return isinstance(test, arith.CmpiOp) and test.mnemonic == "eq"
