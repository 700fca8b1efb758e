"""Which buffers Triton may lay over each other, once it allocates their memory.

It numbers the ops of a function in post-order, and lets two buffers share bytes unless the ranges
from their allocations to their last uses meet. The ranges here are never longer than Triton's.
"""

from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...ir import effects as fx
from ...ir.interfaces import Choice
from ...ir.program import Program
from ...ir.structure import block_of, enclosing_function

_Holder = SSAValue | Operation
"""An allocation, or an op for its scratch."""


class LiveRange(NamedTuple):
    function: Operation
    first: int
    last: int


class LiveRanges:
    def __init__(self, program: Program):
        self._program = program
        self._numbers: dict[Operation, int] = {}
        self._ranges: dict[_Holder, LiveRange] = {}

    def may_share(self, first: _Holder | None, second: _Holder | None) -> bool:
        """A buffer of unknown origin may lie anywhere."""
        if first is None or second is None:
            return True
        ours, theirs = self._range(first), self._range(second)
        is_apart = ours.last < theirs.first or theirs.last < ours.first
        return is_apart or ours.function is not theirs.function

    def _range(self, buffer: _Holder) -> LiveRange:
        if buffer not in self._ranges:
            op = buffer if isinstance(buffer, Operation) else buffer.owner
            assert isinstance(op, Operation)
            function = enclosing_function(op)
            if op not in self._numbers:
                self._numbers |= {o: n for n, o in enumerate(function.walk(region_first=True))}
            first = self._numbers[op]
            last = first if isinstance(buffer, Operation) else self._last_use(buffer, first)
            self._ranges[buffer] = LiveRange(function, first, last)
        return self._ranges[buffer]

    def _last_use(self, buffer: SSAValue, last: int) -> int:
        views = [buffer]
        for view in views:
            for use in view.uses:
                effects = self._program.effects(user := use.operation)
                if not effects.is_empty and effects.only(fx.View):
                    views += user.results
                elif not _may_be_erased(user, effects):
                    last = max(last, self._numbers.get(_last_op_around(user, view), last))
        return last


def _may_be_erased(op: Operation, effects: fx.Effects) -> bool:
    """An op that only passes the buffer on, or reads it for nobody."""
    if effects.is_unknown:
        return False
    if op.regions:
        return not any(arg.uses for region in op.regions for b in region.blocks for arg in b.args)
    only_reads = all(isinstance(e, fx.Read) and not e.until for e in effects.worst_case)
    return effects.is_empty or (
        only_reads and all(result.first_use is None for result in op.results)
    )


def _last_op_around(user: Operation, value: SSAValue) -> Operation:
    """A value that a loop or a partition uses, but does not define, is live to its end."""
    found, home = user, block_of(value)
    while user.parent is not home and (parent := user.parent_op()) is not None:
        user = parent
        if not isinstance(user, Choice):
            found = user
    return found
