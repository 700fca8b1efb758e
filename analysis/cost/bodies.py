"""The body of a loop, and what a trip starts and then waits for."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from xdsl.ir import Operation, SSAValue

from ...dialects import tt
from ...ir import effects as fx
from ...ir.cfg import AnyLoop
from ...ir.dataflow import copies_by
from ...ir.interfaces import ControlFlow, CountedLoop, Mma
from ...ir.structure import is_elementwise, op_of, users
from ...ir.types import element_of, is_float, shape_of
from ..memory.dependences import is_load
from ..scalars.trip_counts import trip_count
from .trips import bytes_of


@dataclass
class Body:
    """Of an `scf` loop, or of a cycle of blocks."""

    loop: AnyLoop
    ops: list[Operation] = field(default_factory=lambda: [])
    """In the order of the text, without those of inner loops."""

    @property
    def trips(self) -> int | None:
        return trip_count(self.loop) if isinstance(self.loop, CountedLoop) else None

    @cached_property
    def loads(self) -> list[Operation]:
        """From global memory, into registers or by an asynchronous copy."""
        return [op for op in self.ops if is_load(op) or _copy_in(op)]

    @cached_property
    def late_loads(self) -> list[Operation]:
        """Those for which the trip that starts them waits."""
        return [op for op in self.loads if self._is_late(op)]

    def waits_at_once(
        self, first: Operation, until: fx.Queue | fx.Signal, fills: Callable[[Operation], bool]
    ) -> bool:
        """Whether the wait for what `first` starts comes before any op that `fills` the time."""
        for op in self.ops[self.ops.index(first) :]:
            if op is not first and fills(op):
                return False
            if isinstance(until, fx.Signal):
                waits = fx.of(op).sure(fx.MBarrierWait)
                if any(each.mbarrier.buffer is until.mbarrier.buffer for each in waits):
                    return True
            elif any(e.queue is until and not e.pending for e in fx.of(op).sure(fx.Wait)):
                return True
        return False

    def _is_late(self, load: Operation) -> bool:
        if (write := _copy_in(load)) and write.until is not None:
            return self.waits_at_once(load, write.until, is_work)
        return self.needs(load)

    def needs(self, op: Operation) -> bool:
        """Whether the trip that runs it does more with its results than to hand them on."""
        seen = set(pending := list[SSAValue](op.results))
        for value in pending:
            for user in users(value):
                is_handing_on = user.next_op is None or isinstance(user, ControlFlow)
                if not is_handing_on or not (copies := copies_by(user, value)):
                    return True
                # What goes round the back edge, or out of the loop, is for later.
                inside = (e for e in copies if self.loop not in (e.owner, op_of(e)))
                pending += (new := [each for each in inside if each not in seen])
                seen.update(new)
        return False


def is_work(op: Operation) -> bool:
    """Whether it is enough to hide a wait behind."""
    if is_elementwise(op):
        type = op.results[0].type
        return bool(shape_of(type)) and is_float(element_of(type))
    return isinstance(op, Mma | tt.ReduceOp | tt.ScanOp)


def bytes_loaded(load: Operation) -> int:
    write = _copy_in(load)
    return bytes_of(
        write.buffer if write and isinstance(write.buffer, SSAValue) else load.results[0]
    )


def _copy_in(op: Operation) -> fx.Write | None:
    effects = fx.of(op)
    is_read = any(each.space & fx.Space.GLOBAL for each in effects.sure(fx.Read))
    writes = (each for each in effects.sure(fx.Write) if isinstance(each.buffer, SSAValue))
    return next((each for each in writes if is_read and each.until is not None), None)
