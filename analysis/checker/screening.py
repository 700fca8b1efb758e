"""Finds the branches that bear on no fault, so that the search need not run each of their sides.

That would take as many runs as there are branches, each as long as the kernel. Here the search
varies all else, while those branches take all their sides in every run. Nothing is reported from
here: a branch near a fault goes back to the search, which finds inputs for it or none.
"""

from __future__ import annotations

from xdsl.ir import Operation

from .exploration import Exploration, Request
from .findings import Kind
from .kernels import Kernel
from .merging import MergingMachine
from .releases import Reading
from .runner import Run
from .trace import Group
from .tracing import Tracer
from .world import World

_MOST_ATTEMPTS = 4


class _Unmerged(Exception):
    def __init__(self, branches: set[Operation]) -> None:
        self.branches = branches


def harmless_branches(
    kernel: Kernel, reading: Reading, request: Request, tracer: Tracer
) -> set[Operation]:
    merged = set(tracer.mergeable) if kernel.ctas == 1 else set[Operation]()
    for _ in range(_MOST_ATTEMPTS):
        if not merged:
            break
        try:
            return _Screening(kernel, reading, request, tracer).clear(merged)
        except _Unmerged as failure:
            merged -= failure.branches
    return set()


class _Screening(Exploration):
    _merged: set[Operation]
    _harmless: set[Operation]
    _suspects: set[Operation]

    def clear(self, merged: set[Operation]) -> set[Operation]:
        self._merged, self._harmless, self._suspects = merged, set(), set()
        self._explore()
        return self._harmless - self._suspects if self._fuel >= 0 else set()

    def _trace(self, run: Run) -> Group:
        run.merged = self._merged
        trace = super()._trace(run)
        # Only the search for a side of `if slot == 3` tries that slot.
        telling = {op for op, inputs in run.conditions.items() if inputs & run.relied}
        if run.unfinished or telling:
            raise _Unmerged(run.unfinished | telling)
        return trace

    def _judge(self, trace: Group) -> None:
        forced = self._search.scenario.forced
        world = World(1, self._late, self._code.rank)
        machine = MergingMachine(world, forced is None or forced.is_in_step)
        machine.play(trace)
        if machine.unmerged:
            raise _Unmerged(machine.unmerged)
        self._harmless.update(machine.played)
        is_stuck = world.has_halted or any(each.kind is Kind.DEADLOCK for each in world.faults)
        self._suspects.update(self._merged if is_stuck else machine.suspects())
