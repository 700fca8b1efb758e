"""Typical values of integers and pointers, for estimates that need real addresses.

An unknown size or stride is some thousands, and as aligned as its hint says. A loop is in its first
trip. What is read from memory is scattered, but for what the hints promise.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects import arith, tt
from ...ir.interfaces import CountedLoop, Function, IntegerFunction, LaunchQuery
from ...ir.structure import op_of
from ...ir.types import shape_of
from ...layouts.transactions import SECTOR
from .axis_info import ALIGNED, AxisInfo, unit_of

Point = tuple[int, ...]
Points = tuple[Point, ...]
_Question = tuple[SSAValue, Points]

_SIZE, _RANKS, _SPREAD = 257, 128, 1 << 16
_MIXER = 0x9E3779B97F4A7C15


class _Step(NamedTuple):
    needs: Sequence[_Question]
    compute: Callable[..., int | None]
    """One element from one of each."""


class Samples:
    def __init__(
        self,
        axis_info: AxisInfo,
        given: Mapping[SSAValue, int] | None = None,
        *,
        other: bool = False,
    ) -> None:
        """The `other` ones have other sizes, in the opposite order."""
        self._info, self._given, self._is_other = axis_info, given or {}, other
        self._known: dict[_Question, list[int]] = {}

    def at(self, value: SSAValue, points: Points) -> list[int]:
        """The elements at these indices."""
        pending: list[tuple[_Question, _Step | None]] = [((value, points), None)]
        while pending:
            question, step = pending.pop()
            if step is not None:
                columns = zip(*(self._known[each] for each in step.needs), strict=True)
                self._known[question] = [step.compute(*each) or 0 for each in columns]
            elif question not in self._known:
                # It stands in until the answer is there, which cuts a cycle short.
                self._known[question] = self._made_up(*question)
                if step := self._step(*question):
                    pending += [(question, step), *((each, None) for each in step.needs)]
        return self._known[value, points]

    def _step(self, value: SSAValue, points: Points) -> _Step | None:
        op, inputs = value.owner, self._info.inputs(value)
        if not inputs:
            return None
        if self._info.copies(value) or isinstance(op_of(value), CountedLoop):
            return _Step([(inputs[0], points)], int)
        assert isinstance(op, Operation)
        if len(inputs) < len(op.operands):
            return None
        if isinstance(op, IntegerFunction | tt.AddPtrOp):
            needs = [(e, points if shape_of(e.type) else ((),) * len(points)) for e in inputs]
            if isinstance(op, IntegerFunction):
                return _Step(needs, op.evaluate) if len(op.results) == 1 else None
            return _Step(needs, partial(_moved, unit_of(value.type)))
        if len(inputs) > 1 or len(op.results) > 1:
            return None
        return _Step([(inputs[0], tuple(_source_of(op, each) for each in points))], int)

    def _made_up(self, value: SSAValue, points: Points) -> list[int]:
        op, axes = value.owner, self._info.of(value)
        if (number := self._given.get(value, arith.constant_int(value))) is not None:
            return [number] * len(points)
        if isinstance(op, tt.MakeRangeOp):
            return [op.start.value.data + index for (index,) in points]
        if isinstance(op, LaunchQuery):
            return [1] * len(points)
        unit = unit_of(value.type)
        step = max(unit, *(axis.divisibility for axis in axes))
        if isinstance(op_of(value), Function) or not shape_of(value.type):
            # An odd multiple, so that products of a few do not wrap round to 0.
            rank = self._info.position(value) % _RANKS
            odd = _SIZE + 2 * (3 * _RANKS - rank if self._is_other else rank)
            return [odd * max(step, SECTOR) + step * (step < ALIGNED)] * len(points)
        found: list[int] = []
        for point in points:
            pairs = list(zip(point, axes, strict=True))
            run = hash((self._is_other, *(i // max(a.contiguity, a.constancy) for i, a in pairs)))
            within = sum(index % axis.contiguity for index, axis in pairs)
            found.append((run * _MIXER >> 32) % _SPREAD * step + within * unit)
        return found


def _moved(unit: int, pointer: int, offset: int) -> int:
    return pointer + unit * offset


def _source_of(op: Operation, point: Point) -> Point:
    """The index of the operand's element that an op puts at `point`."""
    old, new = shape_of(op.operands[0].type), shape_of(op.results[0].type)
    if isinstance(op, tt.TransOp):
        order = list(op.order.get_values())
        return tuple(point[order.index(axis)] for axis in range(len(old)))
    if isinstance(op, tt.BroadcastOp | tt.SplatOp):
        return tuple(index % size for index, size in zip(point, old, strict=False))
    flat, found = 0, list[int]()
    for index, size in zip(point, new, strict=True):
        flat = flat * size + index
    for size in reversed(old):
        flat, index = divmod(flat, size)
        found.append(index)
    return tuple(reversed(found))
