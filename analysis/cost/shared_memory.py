"""An upper bound on the shared memory that a kernel holds at each of its ops."""

import math
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from xdsl.dialects.builtin import TensorType
from xdsl.ir import Operation, SSAValue

from ...dialects import tt, ttg
from ...ir import effects as fx
from ...ir.interfaces import Reduction
from ...ir.structure import ancestor_in, body_ops, enclosing_function, is_kernel, spans, users
from ...layouts.shared import SHARED_LIMIT
from ..memory.partitions import specialization_of

_PADDING = 1024
_TENSOR_MAP = 128
"""The largest scratch of an op on scalars."""


class Interval(NamedTuple):
    """Bytes held, or if negative given back, from one position in a function to another."""

    first: int
    last: int
    size: int


class SharedMemory:
    """Made before a function changes. It knows only the ops that were there then."""

    def __init__(self, function: Operation, limit: int):
        ops = body_ops(function)
        self._first, self._last = spans(ops)
        self._lives: dict[Operation, Interval] = {
            op: self._life(op) for op in ops if isinstance(op, ttg.LocalAllocOp)
        }
        buffers = _profile(list(self._lives.values()), len(ops))
        scratch = [interval for op in ops for interval in self._scratch(op)]
        self._held = _profile([*self._lives.values(), *scratch], len(ops))
        # What the callers of a function hold beside it is not known.
        self._ceiling = max(limit - _PADDING if is_kernel(function) else 0, *buffers)

    @property
    def peak(self) -> int:
        return max(self._held)

    def life(self, allocation: Operation) -> Interval:
        """What a buffer holds; nothing, if it is not in shared memory."""
        return self._lives.get(allocation, Interval(0, -1, 0))

    def freed(self, allocation: Operation) -> Interval:
        life = self.life(allocation)
        return life._replace(size=-life.size)

    def spare_slot(self, ring: Operation) -> Interval:
        slots = ttg.memdesc_of(ring.results[0]).get_shape()[0]
        return self.life(ring)._replace(size=self.life(ring).size // slots)

    def kept_until(self, allocation: Operation, end: Operation) -> Interval:
        life = self.life(allocation)
        return Interval(life.last + 1, self._last.get(end, life.last), life.size)

    def during(self, op: Operation, size: int) -> Interval:
        """An op in one partition may run at any time while the others do."""
        op = specialization_of(op) or op
        return Interval(self._first[op], self._last[op], size)

    def take(self, intervals: Sequence[Interval]) -> bool:
        """Grant these if the kernel then stays within the limit, or within what it held before."""
        changes = _changes(intervals)
        if any(more > 0 and self._held[at] + more > self._ceiling for at, more in changes.items()):
            return False
        for position, change in changes.items():
            self._held[position] += change
        return True

    def give_back(self, intervals: Sequence[Interval]) -> None:
        for position, change in _changes(intervals).items():
            self._held[position] -= change

    def _life(self, allocation: Operation) -> Interval:
        """Triton keeps a buffer until the last use of any view of it."""
        last = self._first[allocation]
        pending, seen = [allocation], {allocation}
        while pending:
            views = (r for r in pending.pop().results if isinstance(r.type, ttg.MemDescType))
            for user in (user for view in views for user in users(view)):
                holder = ancestor_in(allocation.parent, user)
                last = len(self._first) - 1 if holder is None else max(last, self._last[holder])
                if holder is not None and holder not in seen:
                    seen.add(holder)
                    pending.append(holder)
        size = ttg.allocation_size(ttg.memdesc_of(allocation.results[0]))
        if (during := specialization_of(allocation)) is not None:
            return Interval(self._first[during], max(last, self._last[during]), size)
        return Interval(self._first[allocation], last, size)

    def _scratch(self, op: Operation) -> Iterator[Interval]:
        if (size := scratch_size(op)) is not None:
            yield self.during(op, max(size, _PADDING))


def scratch_size(op: Operation) -> int | None:
    """At most, but for padding. None if it has no scratch."""
    effects = fx.of(op)
    if effects.sure(fx.Call):
        return SHARED_LIMIT
    if not effects.is_unknown and not any(map(fx.is_unallocated_scratch, effects.sure())):
        return None
    if isinstance(op, Reduction):  # It exchanges one partial result for each warp.
        partial = _bytes(op.results) or sum(tt.bitwidth(e.type) for e in op.results) // 8 or 1
        return partial * (tt.num_warps(op) or 32) * tt.num_ctas(op)
    return max(_bytes(op.operands), _bytes(op.results)) or _TENSOR_MAP


def _bytes(values: Sequence[SSAValue]) -> int:
    tensors = (tt.tensor_of(value) for value in values if isinstance(value.type, TensorType))
    return sum(math.prod(each.get_shape()) * max(8, tt.bitwidth(each)) // 8 for each in tensors)


def _profile(intervals: Sequence[Interval], length: int) -> list[int]:
    steps = [0] * (length + 1)
    for first, last, size in intervals:
        steps[first] += size
        steps[last + 1] -= size
    return list(accumulate(steps))


def _changes(intervals: Sequence[Interval]) -> dict[int, int]:
    changes: dict[int, int] = {}
    for first, last, size in intervals:
        for position in range(first, last + 1):
            changes[position] = changes.get(position, 0) + size
    return changes


class SharedMemoryBudget:
    """The `SharedMemory` of each function, shared by the patterns of one run."""

    def __init__(self, limit: int = SHARED_LIMIT):
        self._limit = limit
        self._by_function: dict[Operation, SharedMemory] = {}

    def around(self, op: Operation) -> SharedMemory:
        function = enclosing_function(op)
        if function not in self._by_function:
            self._by_function[function] = SharedMemory(function, self._limit)
        return self._by_function[function]
