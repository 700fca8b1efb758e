"""How long a trip of a loop takes, and how much of that is waiting for its loads.

A trip waits for memory and then works. With its loads `depth` trips ahead, that many share one
wait. Other CTAs on the multiprocessor hide the wait too, until its schedulers or memory are busy.
The constants were fitted to `benchmarks/library_speed.py` on an H200.
"""

from collections.abc import Iterable
from math import prod
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects import arith, tt, ttg
from ...ir import effects as fx
from ...ir.structure import is_elementwise
from ...ir.types import bit_width, element_of, is_float, shape_of
from ...layouts import NoLayout
from ..memory.dependences import is_load
from ..memory.value_layouts import layout_of
from .occupancy import SCHEDULERS, Multiprocessor
from .register_pressure import RegisterPressure, elements_held, registers_of

_CYCLES_OF_A_LONE_WARP = 2
MANY_TRIPS = 64
"""Where their number is not known."""
_SHUFFLE, EXCHANGE = 25, 100
"""The cycles until the result is there."""
_SLOW_OP = 6
_EXPOSED = 0.3
"""Of the shorter of waiting and working, at a depth of 1: ptxas puts loads late in the trip."""
_SLOW = (arith.DivfOp, arith.DivSIOp, arith.RemSIOp, arith.DivUIOp, arith.RemUIOp)


class Schedule(NamedTuple):
    """As the options of `prefetch-loads`."""

    depth: int = 0
    batch: int = 1

    @property
    def queue(self) -> int:
        """How many trips' values are held, beside those of the trip that is at work."""
        return (self.depth + 1) * self.batch - 1


class Trip(NamedTuple):
    warps: int
    loaded: int
    stored: int
    """The bytes of the CTA."""
    registers: int
    """That a thread's loads fill."""
    instructions: int
    """Of a thread."""
    stalls: int
    """The cycles for which a warp waits on shuffles and barriers."""

    def cycles(self, on: Multiprocessor, schedule: Schedule, ctas: int = 1) -> float:
        """In which each of so many CTAs makes a trip."""
        issuing = self.instructions * max(self.warps / SCHEDULERS, _CYCLES_OF_A_LONE_WARP)
        work, wait = issuing + self.stalls, on.latency + self.loaded / on.bandwidth
        if schedule.depth == 1:
            shorter, longer = sorted([work * schedule.batch, wait])
            alone = (longer + _EXPOSED * shorter) / schedule.batch
        else:
            alone = work + wait / max(schedule.depth * schedule.batch, 1)
        schedulers = ctas * self.instructions * self.warps / SCHEDULERS
        return max(alone, schedulers, ctas * (self.loaded + self.stored) / on.bandwidth)


def trip_of(ops: Iterable[Operation], warps: int, pressure: RegisterPressure) -> Trip:
    loaded = stored = registers = instructions = stalls = 0
    for op in ops:
        if is_load(op):
            loaded += bytes_of(op.results[0])
            registers += max(registers_of(op.results[0].type), 1)
            instructions += 2 + registers_of(op.results[0].type) // 2
        elif isinstance(op, tt.StoreOp):
            stored += bytes_of(op.value)
            instructions += 2 + registers_of(op.value.type) // 2
        elif isinstance(op, tt.ReduceOp | tt.ScanOp):
            steps = _lanes_along(op.srcs[0], op.axis.value.data)
            instructions += sum(map(_elements, op.srcs)) + 2 * steps * sum(
                map(_elements, op.results)
            )
            stalls += steps * _SHUFFLE
        elif isinstance(op, ttg.ConvertLayoutOp | ttg.LocalLoadOp):
            instructions += 2 + registers_of(op.result.type) // 4
        elif is_elementwise(op):
            result = op.results[0]
            count = (
                _elements(result) if is_float(element_of(result.type)) else pressure.weight(result)
            )
            is_slow = isinstance(op, _SLOW) or op.dialect_name() != arith.DIALECT.name
            instructions += max(count, 1) * (
                _SLOW_OP if is_slow and not isinstance(op, tt.AddPtrOp) else 1
            )
        stalls += sum(
            EXCHANGE if each.scope is fx.Scope.GROUP else _SHUFFLE
            for each in fx.of(op).sure(fx.Barrier)
        )
    return Trip(warps, loaded, stored, registers, instructions, stalls)


def bytes_of(value: SSAValue) -> int:
    return prod(shape_of(value.type)) * -(-bit_width(value.type) // 8)


def _elements(value: SSAValue) -> int:
    """Of a thread."""
    layout = layout_of(value)
    return 1 if isinstance(layout, NoLayout) else elements_held(layout)


def _lanes_along(value: SSAValue, axis: int) -> int:
    """As a power of two."""
    layout = layout_of(value)
    return 5 if isinstance(layout, NoLayout) else sum(bool(e[axis]) for e in layout.bases["lane"])
