"""Follows a buffer or a pointer back through views and control flow to the places it may name."""

from collections.abc import Sequence

from xdsl.dialects.builtin import MemRefType, NoneAttr
from xdsl.ir import Attribute, OpResult, SSAValue

from ...ir import effects as fx
from ...ir import types
from ..scalars.activation import Activation
from ..scalars.counters import Counters
from ..scalars.numbers import Number, constant
from .places import ANYWHERE, Argument, Buffer, Place, Step

_MAX_DEPTH = 32
_MAX_PLACES = 8
_BYTES = "bytes"


class Buffers:
    """The places of one frame."""

    def __init__(self, frame: Activation, counters: Counters, caller: "Buffers | None"):
        self._frame, self._number, self._caller = frame, counters.of, caller
        self._known: dict[SSAValue, tuple[Place, ...]] = {}
        self._whole: dict[SSAValue, tuple[Place, ...]] = {}
        self._open: set[SSAValue] = set()

    def of(self, value: SSAValue) -> tuple[Place, ...]:
        if value in self._known:
            return self._known[value]
        if value in self._open or len(self._open) >= _MAX_DEPTH:
            return self.allocations(value)
        self._open.add(value)
        found = self._known[value] = self._compute(value)
        self._open.remove(value)
        return found

    def accessed(self, access: fx.Access) -> tuple[Place, ...]:
        buffer = access.buffer
        if buffer is None:
            return (ANYWHERE,)
        if isinstance(buffer, fx.Scratch):
            if buffer.offset is None:
                return ()
            return (self._allocation(("scratch", buffer.offset, buffer.size), buffer),)
        if _shape(buffer.type) is None and isinstance(access.size, int | SSAValue):
            size = self._number(access.size).exactly
            return tuple(_bytes(place, constant(0), size) for place in self.of(buffer))
        shape = _shape(buffer.type)
        if access.indices and shape is not None and len(shape) == len(access.indices):
            starts = tuple(map(self._number, access.indices))
            if access.extents is not None:
                box = Step(buffer.type, starts, tuple(access.extents))
                return tuple(place.narrowed(box) for place in self.of(buffer))
            # A run of elements that may pass the end of its row goes on in the next ones.
            if access.count == 1 or starts[-1].high + access.count <= shape[-1]:
                sizes = (*(1 for _ in starts[1:]), access.count)
                return tuple(p.narrowed(Step(buffer.type, starts, sizes)) for p in self.of(buffer))
        return self.of(buffer)

    def mbarrier(self, mbarrier: fx.MBarrier) -> tuple[Place, ...]:
        places = self.of(mbarrier.buffer)
        if mbarrier.index is not None:
            slot = Step("mbarriers", (self._number(mbarrier.index),), (1,), True)
            return tuple(place.narrowed(slot) for place in places)
        if places and _is_pointer(places[0]):
            return tuple(_bytes(place, constant(0), 8) for place in places)
        return places

    def allocations(self, value: SSAValue) -> tuple[Place, ...]:
        """Somewhere in each buffer that `value` may point into."""
        if value not in self._whole:
            found: list[Place] = []
            for origin in self._origins(value, through_views=True):
                if origin in self._whole:
                    found += self._whole[origin]
                else:
                    found += (place.somewhere() for place in self._origin(origin))
            self._whole[value] = _few(found)
        return self._whole[value]

    def _compute(self, value: SSAValue) -> tuple[Place, ...]:
        if (view := self._view(value)) is not None:
            return tuple(self._apply(view, place) for place in self.of(view.source))
        origins = self._origins(value, through_views=False)
        if origins == [value]:
            return self._origin(value)
        if len(origins) == 1:
            return self.of(origins[0])
        # Which trip of a loop an alternative comes from is not known, so neither is its slot.
        return _few([place.without_symbols() for origin in origins for place in self.of(origin)])

    def _origins(self, value: SSAValue, through_views: bool) -> list[SSAValue]:
        """The values that `value` may be a copy of, stopping at those already worked out."""
        done = self._whole if through_views else self._known
        origins: list[SSAValue] = []
        visited, stack = {value}, [value]
        while stack:
            current = stack.pop()
            sources = [] if current in done else self._frame.program.alternatives(current)
            if through_views and current not in done and (view := self._view(current)):
                sources = [view.source]
            if not sources:
                origins.append(current)
            for source in sources:
                if source not in visited:
                    visited.add(source)
                    stack.append(source)
        return origins

    def _view(self, value: SSAValue) -> fx.View | None:
        made = self._frame.program.origin(value)
        return made if isinstance(made, fx.View) else None

    def _origin(self, value: SSAValue) -> tuple[Place, ...]:
        if isinstance(made := self._frame.program.origin(value), fx.Allocate):
            return (self._allocation(made.symbol or value, made),)
        if self._caller and (given := self._frame.argument(value)) is not None:
            return self._caller.of(given)
        if not isinstance(value, OpResult) and value.owner is self._frame.entry:
            return (Place(Buffer(Argument(value), is_local=False, origin=value)),)
        return (ANYWHERE,)

    def _allocation(self, name: object, declared: fx.Allocate | fx.Scratch) -> Place:
        offset = declared.offset
        is_buffer = isinstance(declared, fx.Allocate)
        if offset is not None and not (is_buffer and declared.space is fx.Space.TENSOR):
            if self._frame.base is None:
                return ANYWHERE
            offset += self._frame.base
        origin = declared.result if is_buffer else None
        return Place(Buffer(name, offset, declared.size, not isinstance(name, str), origin))

    def _apply(self, view: fx.View, place: Place) -> Place:
        number = self._number
        source, result = view.source.type, view.result.type
        if view.index is not None:
            return place.narrowed(Step(source, (number(view.index),), (1,), is_slot=True))
        if view.offsets is not None and (shape := _shape(result)) is not None:
            if len(shape) != len(view.offsets):
                return place.somewhere()
            sizes = tuple(size if size >= 0 else None for size in shape)
            return place.narrowed(Step(source, tuple(map(number, view.offsets)), sizes))
        if view.byte_offset is not None:
            return _bytes(place, number(view.byte_offset), _byte_size(result))
        if view.steps is not None:
            offset = constant(0)
            for index, stride in view.steps:
                offset = offset.plus(number(index).times(stride))
            return _bytes(place, offset, None)
        if view.order is not None:
            return place.narrowed(Step((source, tuple(view.order))))
        before, after = types.size_in_bits(source), types.size_in_bits(result)
        is_dense = all(s.is_slot or s.axes == _BYTES or not s.starts for s in place.steps)
        if view.somewhere or view.offsets is not None or not is_dense:
            return place.somewhere()
        if before is not None and after is not None and after <= before:
            return place.narrowed(Step((source, result)))
        if isinstance(result, types.AddressType):
            return _bytes(place, constant(0), None)
        # A descriptor has no extent of its own: it stands for its source.
        return place if _shape(result) is None else place.somewhere()


def _is_pointer(place: Place) -> bool:
    return bool(place.steps) and place.steps[-1].axes == _BYTES and None in place.steps[-1].sizes


def _bytes(place: Place, offset: Number, size: int | None) -> Place:
    """`size` bytes, `offset` bytes after the start of `place`. They may lie beyond its end."""
    if place.buffer is None:
        return place
    for step in place.steps:
        if step.axes == _BYTES:
            offset = offset.plus(step.starts[0])
        elif step.starts:
            return Place(place.buffer, (Step(_BYTES, (Number(),), (size,)),))
    return Place(place.buffer, (Step(_BYTES, (offset,), (size,)),))


def _few(places: Sequence[Place]) -> tuple[Place, ...]:
    found = tuple(dict.fromkeys(places))
    if len(found) > _MAX_PLACES:
        found = tuple(dict.fromkeys(place.somewhere() for place in found))
    return found if 0 < len(found) <= _MAX_PLACES else (ANYWHERE,)


def _shape(type_: Attribute) -> Sequence[int] | None:
    return types.shape_of(type_) if types.is_shaped(type_) else None


def _byte_size(type_: Attribute) -> int | None:
    """The extent of a dense memref of whole bytes."""
    bits, element = types.size_in_bits(type_), types.size_in_bits(types.element_of(type_))
    is_dense = isinstance(type_, MemRefType) and isinstance(type_.layout, NoneAttr)
    return bits // 8 if bits is not None and is_dense and element in (8, 16, 32, 64) else None
