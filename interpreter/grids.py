"""Guesses a grid for a kernel, from what it does with its program ids."""

from math import prod
from typing import cast

from xdsl.ir import SSAValue

from ..dialects import arith, tt, ttng
from ..dialects.tt.program import GridQueryOp
from .faults import Program
from .launch import Kernel
from .roles import DIVISIONS

_LONGEST_PERIOD, _MOST_PROGRAMS = 512, 1 << 26


class Grids:
    """Only a few programs run, so a grid can be as large as it takes to reach every case."""

    def __init__(self, kernel: Kernel) -> None:
        ops = kernel.slices.ops
        self._axes = {op.grid_axis for op in ops if isinstance(op, GridQueryOp)}
        sharers = tt.GetNumProgramsOp | ttng.CLCTryCancelOp | ttng.CLCTryCancelSyncOp
        self._is_persistent = any(isinstance(op, sharers) for op in ops)
        self._is_small = self._is_persistent or kernel.communicates
        self._divisors: list[set[int]] = [set(), set(), set()]
        """For each axis, what its id is divided by, as when it counts heads and then sequences."""
        self._bounds: list[list[tuple[int, int]]] = [[], [], []]
        """For each axis, the constants that `id * pace + ...` is compared with, and that pace."""
        self._follow(kernel)

    def _follow(self, kernel: Kernel) -> None:
        constants: dict[SSAValue, int | None] = {}
        paces: dict[SSAValue, tuple[int, int]] = {}
        for op in (op for op in kernel.slices.ops if len(op.results) == 1 and not op.regions):
            [result], is_unary = op.results, len(op.operands) == 1 and not isinstance(op, tt.LoadOp)
            constants[result] = (
                constants.get(op.operands[0]) if is_unary else arith.constant_int(result)
            )
            number = next(filter(None, map(constants.get, op.operands)), 0)
            axis, pace = max(
                (paces.get(v, (0, 0)) for v in op.operands), key=lambda p: p[1], default=(0, 0)
            )
            if isinstance(op, tt.GetProgramIdOp):
                paces[result] = op.grid_axis, 1
            elif pace and (is_unary or isinstance(op, arith.AddiOp)):
                paces[result] = axis, pace
            elif pace and number > 0 and isinstance(op, arith.MuliOp):
                paces[result] = axis, pace * number
            elif pace and number > pace and isinstance(op, arith.CmpiOp):
                self._bounds[axis].append((number, pace))
            elif pace and number > 0 and isinstance(op, (*DIVISIONS, arith.RemSIOp, arith.RemUIOp)):
                self._divisors[axis].add(max(number // pace, 1))
                paces |= {result: (axis, 1)} if isinstance(op, DIVISIONS) and pace == 1 else {}

    def numbered(self, seed: int, trips: int) -> Program:
        """With `trips`, there is a program for each tile of a size that is so long."""
        sides = [self._side(axis, seed, trips) if axis in self._axes else 1 for axis in range(3)]
        while prod(sides) > _MOST_PROGRAMS:
            sides[sides.index(max(sides))] //= 2
        return cast(Program, tuple(sides))

    def _side(self, axis: int, seed: int, trips: int) -> int:
        side = trips + 1 if trips and not self._is_persistent else 2 + (len(self._axes) < 2)
        if self._is_small:
            return side
        if (bounds := self._bounds[axis]) and not trips and seed:
            # The last program holds the bound, or else the last element below it.
            bound, pace = bounds[seed // 4 % len(bounds)]
            return (bound - seed // 2 % 2) // pace + 1
        period = min(prod(self._divisors[axis]), _LONGEST_PERIOD)
        return max(side, 2 * period + 1) if trips else side
