"""Proves that each byte which some accesses touch is touched by one thread only.

IREE's threads fill a tile in turns, at indices such as `delinearize(trip * 256 + thread)`, which no
interval tells apart. Where an address rests only on the thread and on the trips of short loops,
all of its values can be listed instead.
"""

from collections.abc import Hashable, Iterator, Sequence
from functools import reduce
from itertools import count
from math import prod
from typing import cast

from xdsl.dialects.builtin import MemRefType, NoneAttr, StridedLayoutAttr
from xdsl.ir import Attribute, Operation, OpResult, SSAValue

from ...dialects.iree_gpu.mapping import (
    Worker,
    positions_of,
    subgroup_size,
    worker_of,
    workers_in,
    workgroup_size,
)
from ...dialects.scf import ForallOp
from ...ir import effects as fx
from ...ir import types
from ...ir.interfaces import CountedLoop, IntegerFunction
from ...ir.structure import ancestors, integer_constant, op_of
from .frame import Frame

_MOST_THREADS = 1024
_MOST_TRIPS = 256
_MOST_BYTES = 1 << 18
_MOST_PARTITIONS = 8
_LONGEST_CHAIN = 64

Column = Sequence[int | None]
"""A number for each thread. None for one that does not get here in this trip."""
Trips = dict[Operation, int]
Claims = list[int]
"""For each thread, its bytes as bits."""


class _Unlisted(Exception):
    """The addresses rest on something else, or there are too many."""


def ownership_in(frame: Frame) -> "Ownership | None":
    size = workgroup_size(frame.function)
    return (
        Ownership(frame, size) if size and min(size) > 0 and prod(size) <= _MOST_THREADS else None
    )


class Ownership:
    """Of a kernel whose block has this `size`."""

    def __init__(self, frame: Frame, size: Sequence[int]) -> None:
        self._frame = frame
        self._size = (*size, 1, 1)[:3]
        self._threads = range(prod(size))
        self._lanes = subgroup_size(frame.function)
        self._loops: dict[SSAValue, frozenset[Operation]] = {}
        self._columns: dict[Hashable, Column] = {}
        self._partitions: dict[Hashable, list[Claims]] = {}

    def owner(self, op: Operation, access: fx.Access) -> Hashable:
        """Two accesses with the same answer, other than None, meet only within one thread."""
        try:
            buffer, claims = self._claims(op, access)
        except _Unlisted:
            return None
        if not _are_apart(claims):
            return None
        partitions = self._partitions.setdefault(buffer, [])
        for number, earlier in enumerate(partitions):
            if _are_apart(merged := list(map(int.__or__, earlier, claims))):
                partitions[number] = merged
                return self, buffer, number
        if len(partitions) == _MOST_PARTITIONS:
            return None
        partitions.append(claims)
        return self, buffer, len(partitions) - 1

    def _claims(self, op: Operation, access: fx.Access) -> tuple[Hashable, Claims]:
        if not isinstance(value := access.buffer, SSAValue):
            raise _Unlisted
        terms, window = _window(value.type, access)
        for _ in range(_LONGEST_CHAIN):
            value = self._original(value)
            if not isinstance(made := self._frame.program.origin(value), fx.View):
                break
            terms += _displacement(made)
            value = made.source
        made = self._frame.program.origin(value)
        if not isinstance(made, fx.Allocate) or made.offset is not None:
            raise _Unlisted
        loops = frozenset[Operation]().union(*(self._loops_behind(index) for index, _ in terms))
        claims = [0 for _ in self._threads]
        nest = [loop for loop in ancestors(op) if loop in loops]
        if len(nest) < len(loops):
            raise _Unlisted
        for trips in list(self._all_trips(nest, count())):
            columns = [self._column(index, trips) for index, _ in terms]
            for thread in self._threads:
                indices = [column[thread] for column in columns]
                if None in indices:
                    continue
                start = sum(
                    cast(int, i) * step for i, (_, step) in zip(indices, terms, strict=True)
                )
                if not 0 <= start < _MOST_BYTES:
                    raise _Unlisted
                claims[thread] |= window << start
        return made.symbol or value, claims

    def _original(self, value: SSAValue) -> SSAValue:
        """The one value of which `value` is a copy, as a buffer that a loop passes on is."""
        alternatives, copies = self._frame.program.alternatives, [value]
        for copy in copies:
            copies += (source for source in alternatives(copy) if source not in copies)
        originals = [copy for copy in copies if not alternatives(copy)]
        if len(originals) != 1:
            raise _Unlisted
        return originals[0]

    def _inputs(self, value: SSAValue) -> Sequence[fx.Scalar]:
        op, made = op_of(value), self._frame.program.origin(value)
        if integer_constant(value) is not None or value in self._frame.uniformity.ids:
            return ()
        if isinstance(made, fx.Forward):
            return (made.source,)
        if isinstance(op, CountedLoop) and value is op.counter and op.unsigned_cmp is None:
            return op.lb, op.ub, op.step
        if isinstance(op, ForallOp) and value in op.coordinates and op.is_normalized:
            return op.upper_bounds
        if isinstance(op, IntegerFunction) and not types.is_shaped(value.type):
            return op.operands
        raise _Unlisted

    def _loops_behind(self, value: fx.Scalar, depth: int = 0) -> frozenset[Operation]:
        if isinstance(value, int):
            return frozenset()
        if value not in self._loops:
            if depth > _LONGEST_CHAIN:
                raise _Unlisted
            inner = (self._loops_behind(each, depth + 1) for each in self._inputs(value))
            own = () if isinstance(value, OpResult) else filter(None, [op_of(value)])
            self._loops[value] = frozenset(own).union(*inner)
        return self._loops[value]

    def _all_trips(self, nest: Sequence[Operation], tried: Iterator[int]) -> Iterator[Trips]:
        """`nest` lists the loops from the inside out."""
        if not nest:
            yield {}
            return
        counter = nest[0].regions[0].block.args[0]
        for outer in self._all_trips(nest[1:], tried):
            for trip in count():
                if next(tried) > _MOST_TRIPS:
                    raise _Unlisted
                trips = {**outer, nest[0]: trip}
                if all(number is None for number in self._column(counter, trips)):
                    break
                yield trips

    def _column(self, value: fx.Scalar, trips: Trips) -> Column:
        if (number := integer_constant(value)) is not None or isinstance(value, int):
            return [number for _ in self._threads]
        key = value, *(trips[loop] for loop in self._loops_behind(value))
        if key not in self._columns:
            self._columns[key] = self._compute(value, trips)
        return self._columns[key]

    def _compute(self, value: SSAValue, trips: Trips) -> Column:
        op, made = op_of(value), self._frame.program.origin(value)
        if (id := self._frame.uniformity.ids.get(value)) is not None:
            return self._ids(id)
        if isinstance(op, ForallOp):
            return self._coordinates(op, op.coordinates.index(value), trips[op])
        columns = [self._column(each, trips) for each in self._inputs(value)]
        if isinstance(made, fx.Forward):
            return columns[0]
        rows = list(zip(*columns, strict=True)) or [() for _ in self._threads]
        distinct = {row for row in rows if None not in row}
        numbers = {row: _number(value, cast(tuple[int, ...], row), trips) for row in distinct}
        return [numbers.get(row) for row in rows]

    def _ids(self, id: fx.Id) -> list[int]:
        (x, y, z), lanes = self._size, self._lanes
        digits = {fx.Id.THREAD_X: (1, x), fx.Id.THREAD_Y: (x, y), fx.Id.THREAD_Z: (x * y, z)}
        if lanes:
            digits |= {fx.Id.LANE: (1, lanes), fx.Id.WARP: (lanes, x * y * z)}
        if id not in digits:
            raise _Unlisted
        stride, size = digits[id]
        return [thread // stride % size for thread in self._threads]

    def _coordinates(self, loop: ForallOp, axis: int, trip: int) -> Column:
        """Worker `w` of `n` takes the points `w`, `w + n`, and so on."""
        sizes = [size for size in loop.upper_bounds if isinstance(size, int)]
        ranks = [position.axis for position in positions_of(loop)]
        if not (workers := workers_in(loop)) or not len(sizes) == len(ranks) == loop.rank:
            raise _Unlisted
        kind = worker_of(loop)
        ids = {Worker.WARP: fx.Id.WARP, Worker.LANE: fx.Id.LANE}
        mine = self._ids(ids[kind]) if kind in ids else self._threads
        stride = prod(size for size, rank in zip(sizes, ranks, strict=True) if rank < ranks[axis])
        points = (worker + trip * workers for worker in mine)
        return [point // stride % sizes[axis] if point < prod(sizes) else None for point in points]


def _number(value: SSAValue, operands: tuple[int, ...], trips: Trips) -> int | None:
    op = op_of(value)
    if isinstance(op, CountedLoop):
        lower, upper, step = operands
        return counter if (counter := lower + trips[op] * step) < upper else None
    assert isinstance(op, IntegerFunction) and isinstance(value, OpResult)
    if (results := op.evaluate_all(*operands)) is None:
        raise _Unlisted
    return results[value.index]


def _union(bits: list[int]) -> int:
    return reduce(int.__or__, bits, 0)


def _are_apart(claims: Claims) -> bool:
    return sum(map(int.bit_count, claims)) == _union(claims).bit_count()


def _strides(memref: Attribute) -> tuple[list[int], int]:
    """In bytes, with the size of an element."""
    bits = types.size_in_bits(types.element_of(memref))
    if not isinstance(memref, MemRefType) or not bits or bits % 8:
        raise _Unlisted
    strides = (
        memref.get_strides() if isinstance(memref.layout, NoneAttr | StridedLayoutAttr) else None
    )
    if strides is None or any(stride is None or stride < 0 for stride in strides):
        raise _Unlisted
    return [cast(int, stride) * bits // 8 for stride in strides], bits // 8


def _displacement(view: fx.View) -> list[tuple[fx.Scalar, int]]:
    if view.somewhere:
        raise _Unlisted
    if view.byte_offset is not None:
        return [(view.byte_offset, 1)]
    if offsets := view.offsets if view.index is None else [view.index]:
        return list(zip(offsets, _strides(view.source.type)[0], strict=False))
    return list(view.steps or ())


def _window(buffer: Attribute, access: fx.Access) -> tuple[list[tuple[fx.Scalar, int]], int]:
    """The indices of a thread's first element with their strides, and its bytes from there on."""
    if isinstance(access.size, int):
        terms, spans, run = [], [], access.size
    else:
        strides, run = _strides(buffer)
        terms = list(zip(access.indices or (), strides, strict=False))
        if access.indices is not None and access.extents is None:
            spans = [(access.count, max([run, *strides[-1:]]))]
        else:
            spans = list(zip(access.extents or types.shape_of(buffer), strides, strict=True))
    if any(size < 0 for size, _ in spans) or run + sum(map(prod, spans)) > _MOST_BYTES:
        raise _Unlisted
    window = (1 << run) - 1
    for size, stride in spans:
        window = _union([window << index * stride for index in range(size)])
    return terms, window
