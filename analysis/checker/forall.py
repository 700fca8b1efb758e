"""Shares the points of an `scf.forall` out among the workers that its mapping names.

As in IREE's lowering, worker `w` of `n` takes the points `w`, `w + n`, and so on, and no barrier
follows the loop.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from itertools import count, product

from ...dialects import scf
from ...dialects.workers import Position, Worker, positions_of, worker_of
from .findings import Undecided
from .kernels import Kernel
from .runner import Instruction, Runner, give_up
from .scalars import Scalars
from .search import Role
from .solver import Comparison, Domain
from .trace import WARPGROUP
from .values import Value, calculate, uniform

_LESS = Comparison(operator.lt)
_MOST_POINTS = 1 << 20


def compile_forall(
    op: scf.ForallOp, body: Instruction, scalars: Scalars, kernel: Kernel
) -> Instruction:
    worker, positions = worker_of(op), positions_of(op)
    if worker is None or len(positions) != op.rank:
        return give_up(op, "cannot tell which threads run the iterations of this 'scf.forall'")
    targets = scalars.cells(op.coordinates)
    ranges = [
        scalars.cells(r) for r in zip(op.lower_bounds, op.upper_bounds, op.steps, strict=True)
    ]

    def in_one_workgroup(runner: Runner) -> None:
        """Which one is an input, as a program id is."""
        for value, target, cells in zip(op.coordinates, targets, ranges, strict=True):
            lower, upper, step = bounds = [runner.values[cell] for cell in cells]
            most = len(range(*bounds)) if _is_static(bounds) else _MOST_POINTS
            turn = runner.run.search.input(value, value, Domain(0, most - 1, 1, 0), 0)
            point = calculate(operator.add, (lower, calculate(operator.mul, (turn, step))))
            if not runner.holds(op, calculate(_LESS, (point, upper)), Role.PREDICATE):
                return
            runner.values[target] = point
        body(runner)

    shares: dict[tuple[int, ...], list[list[tuple[int, ...]]]] = {}

    def among_threads(runner: Runner) -> None:
        bounds = [[runner.number(op, runner.values[cell]) for cell in cells] for cells in ranges]
        if not all(map(_is_static, bounds)) or math.prod(map(_length, bounds)) > _MOST_POINTS:
            raise Undecided(op, "cannot follow an 'scf.forall' with these bounds")
        if (sizes := tuple(map(_length, bounds))) not in shares:
            threads = range(kernel.threads)
            shares[sizes] = [_share(t, sizes, worker, positions, kernel) for t in threads]
        mine = [shares[sizes][thread] for thread in runner.threads]
        for turn in count():
            if not runner.holds(op, uniform([int(turn < len(s)) for s in mine]), Role.PREDICATE):
                return
            for axis, (target, (lower, _, step)) in enumerate(zip(targets, bounds, strict=True)):
                runner.values[target] = uniform([lower + s[turn][axis] * step for s in mine])
            body(runner)

    return in_one_workgroup if worker is Worker.WORKGROUP else among_threads


def _is_static(bounds: Sequence[Value]) -> bool:
    return all(type(bound) is int for bound in bounds) and bounds[2] > 0


def _length(bounds: Sequence[int]) -> int:
    lower, upper, step = bounds
    return max(-((lower - upper) // step), 0)


def _share(
    thread: int, sizes: Sequence[int], worker: Worker, positions: Sequence[Position], kernel: Kernel
) -> list[tuple[int, ...]]:
    """The points that `thread` takes part in."""
    width = {Worker.WARP: kernel.lanes, Worker.WARPGROUP: WARPGROUP}.get(worker, 1)
    if worker is Worker.LANE or all(position.is_linear for position in positions):
        first, workers = thread // width, -(-kernel.threads // width)
        if worker is Worker.LANE:
            first, workers = thread % kernel.lanes, kernel.lanes
        strides = [
            math.prod(n for n, p in zip(sizes, positions, strict=True) if p.axis < position.axis)
            for position in positions
        ]
        return [
            tuple(flat // stride % size for stride, size in zip(strides, sizes, strict=True))
            for flat in range(first, math.prod(sizes), workers)
        ]
    x, y, z = kernel.block
    ids, extents = (thread % x // width, thread // x % y, thread // (x * y)), (-(-x // width), y, z)
    axes = [min(position.axis, 2) for position in positions]
    if any(ids[axis] for axis in range(3) if axis not in axes):
        return []
    return list(product(*(range(ids[a], n, extents[a]) for a, n in zip(axes, sizes, strict=True))))
