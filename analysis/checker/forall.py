"""Shares the points of an `scf.forall` out among the workers that its mapping names.

As in IREE's lowering, worker `w` of `n` takes the points `w`, `w + n`, and so on. Only in
IREE's `TileAndFuse` pipeline has the loop a barrier on each side.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence
from itertools import count, product, starmap

from ...dialects import scf
from ...dialects.iree_gpu.mapping import (
    Position,
    Worker,
    barrier_around,
    positions_of,
    worker_of,
)
from .findings import Undecided
from .kernels import Kernel
from .operators import LESS, Operator
from .runner import Instruction, Runner, give_up
from .scalars import Scalars
from .search import Role
from .solver import Domain
from .trace import WARPGROUP, Step
from .values import Term, Value, calculate, uniform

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
            most = _length(*bounds) if _is_static(bounds) else _MOST_POINTS
            turn = runner.run.search.input(value, value, Domain(0, most - 1, 1, 0), 0)
            point = calculate(operator.add, (lower, calculate(operator.mul, (turn, step))))
            if not runner.holds(op, calculate(LESS, (point, upper)), Role.PREDICATE):
                return
            runner.values[target] = point
        body(runner)

    shares: dict[tuple[int, ...], list[list[tuple[int, ...]]]] = {}

    def ask_for_more(runner: Runner, sizes: tuple[int, ...]) -> bool:
        """Each size that rests on inputs doubles, up to the number of workers and once beyond."""
        is_chosen = False
        for axis, (size, cells) in enumerate(zip(sizes, ranges, strict=True)):
            lower, upper, step = (runner.common(runner.values[cell]) for cell in cells)
            others = max(math.prod(sizes[:axis] + sizes[axis + 1 :]), 1)
            if _is_linear(worker, positions):
                full = -(-_count(worker, kernel) // others)
            else:
                full = _extents(worker, kernel)[min(positions[axis].axis, 2)]
            wanted = min(2 * size or 1, full) if size < full else 2 * size
            last = calculate(operator.add, (lower, calculate(operator.mul, (wanted - 1, step))))
            if isinstance(is_reached := calculate(LESS, (last, upper)), Term):
                is_chosen = True
                if size <= full:
                    key = (op, *sizes[:axis], wanted, *sizes[axis + 1 :])
                    runner.run.search.wish(key, is_reached)
        return is_chosen

    def among_threads(runner: Runner) -> None:
        bounds = [[runner.number(op, runner.values[cell]) for cell in cells] for cells in ranges]
        if not all(map(_is_static, bounds)) or math.prod(starmap(_length, bounds)) > _MOST_POINTS:
            raise Undecided(op, "cannot follow an 'scf.forall' with these bounds")
        if (sizes := tuple(starmap(_length, bounds))) not in shares:
            threads = range(kernel.threads)
            shares[sizes] = [_share(t, sizes, worker, positions, kernel) for t in threads]
        mine = [shares[sizes][thread] for thread in runner.threads]
        outside = runner.has_chosen_size
        runner.has_chosen_size |= ask_for_more(runner, sizes)
        for turn in count():
            if not runner.holds(op, uniform([int(turn < len(s)) for s in mine]), Role.PREDICATE):
                break
            for axis, (target, (lower, _, step)) in enumerate(zip(targets, bounds, strict=True)):
                runner.values[target] = uniform([lower + s[turn][axis] * step for s in mine])
            body(runner)
        runner.has_chosen_size = outside

    implied = list(filter(None, [barrier_around(op)]))

    def instruction(runner: Runner) -> None:
        # A loop around it cannot be skipped through while the bounds move.
        runner.run.evaluations += ((_LENGTH, *(runner.values[c] for c in r)) for r in ranges)
        runner.steps += (Step(op, barrier, runner.iteration) for barrier in implied)
        (in_one_workgroup if worker is Worker.WORKGROUP else among_threads)(runner)
        runner.steps += (Step(op, barrier, runner.iteration) for barrier in implied)

    return instruction


def _is_static(bounds: Sequence[Value]) -> bool:
    return all(type(bound) is int for bound in bounds) and bounds[2] > 0


def _length(lower: int, upper: int, step: int) -> int:
    return max(-((lower - upper) // step), 0)


_LENGTH = Operator(_length, width=64)


def _is_linear(worker: Worker, positions: Sequence[Position]) -> bool:
    return worker is Worker.LANE or all(position.is_linear for position in positions)


def _width(worker: Worker, kernel: Kernel) -> int:
    return {Worker.WARP: kernel.lanes, Worker.WARPGROUP: WARPGROUP}.get(worker, 1)


def _count(worker: Worker, kernel: Kernel) -> int:
    return kernel.lanes if worker is Worker.LANE else -(-kernel.threads // _width(worker, kernel))


def _extents(worker: Worker, kernel: Kernel) -> tuple[int, int, int]:
    x, y, z = kernel.block
    return -(-x // _width(worker, kernel)), y, z


def _share(
    thread: int, sizes: Sequence[int], worker: Worker, positions: Sequence[Position], kernel: Kernel
) -> list[tuple[int, ...]]:
    """The points that `thread` takes part in."""
    width = _width(worker, kernel)
    if _is_linear(worker, positions):
        workers = _count(worker, kernel)
        first = thread // width % workers
        strides = [
            math.prod(n for n, p in zip(sizes, positions, strict=True) if p.axis < position.axis)
            for position in positions
        ]
        return [
            tuple(flat // stride % size for stride, size in zip(strides, sizes, strict=True))
            for flat in range(first, math.prod(sizes), workers)
        ]
    (x, y, _), extents = kernel.block, _extents(worker, kernel)
    ids = (thread % x // width, thread // x % y, thread // (x * y))
    axes = [min(position.axis, 2) for position in positions]
    if any(ids[axis] for axis in range(3) if axis not in axes):
        return []
    return list(product(*(range(ids[a], n, extents[a]) for a, n in zip(axes, sizes, strict=True))))
