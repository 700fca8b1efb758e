"""Works out how one piece of an epilogue is computed, without changing the IR.

The steps run backwards from the stores. An operand from outside, such as a bias or a pointer, is
computed anew for each piece where that is possible, and split in registers otherwise.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, Operation, SSAValue

from ...dialects import arith, encodings, tt, ttg, ttng
from ...ir.refusal import Refusal
from ...ir.structure import is_elementwise
from ...ir.types import encoding_of, shape_of
from ...layouts import NoLayout
from ...layouts.tmem_messages import Message
from .epilogues import Epilogue, is_pure
from .pieces import (
    fits_in_registers,
    piece_encoding,
    piece_shape,
    piece_type,
    piece_type_of,
    same_threads,
)
from .tmem_accesses import TileAccess, messages_between, tile_access

COLUMNS = 1
SOURCES = (ttng.TMEMLoadOp, tt.LoadOp, ttg.ConvertLayoutOp)
"""The ops that take a piece out of some memory."""
_MOST_STEPS = 100


@dataclass(eq=False)
class Step:
    """A piece of `value` in `encoding`. With no `axis`, all pieces share the whole of it."""

    value: SSAValue
    axis: int | None
    encoding: Attribute
    how: Literal["keep", "split", "repeat", "repeat in place"]
    operands: list[Step | None] = field(default_factory=list["Step | None"])
    """For the operands of the op that is repeated; `None` where one is not a tensor."""

    @property
    def repeats(self) -> bool:
        return self.how.startswith("repeat")


@dataclass(frozen=True)
class Setting:
    """What a plan depends on besides the epilogue."""

    release: tt.Release
    """The oldest that the module may be from."""
    budget: int
    allocated: bool
    """Memory and waits have been placed, so nothing may move and no register be shuffled."""


class SplitPlan:
    """Raises Refusal if `epilogue` cannot run in pieces of `width` columns.

    With `one_layout`, the epilogue's conversions are dropped, and all is computed in the layout in
    which the tile leaves tensor memory. That needs no scratch, but suits only stores to buffers.
    """

    def __init__(self, epilogue: Epilogue, width: int, setting: Setting, one_layout: bool) -> None:
        self.epilogue = epilogue
        self.width = width
        self.setting = setting
        self.one_layout = one_layout
        self._members = set(epilogue.ops)
        self._steps: dict[tuple[SSAValue, int | None, Attribute], Step | Refusal] = {}
        self._tried = 0
        accesses = list(filter(None, map(tile_access, epilogue.ops)))
        self._tmem_encodings = {encoding_of(access.tile.type) for access in accesses}
        self._first_encoding = self._own_encoding(accesses[0].tile, COLUMNS)
        self.count = shape_of(accesses[0].tile.type)[COLUMNS] // width
        self.messages, *_ = map(self._messages, accesses)
        """Those of one piece of the first access."""
        self.stores = [(store, self._store_operands(store)) for store in epilogue.stores]
        self.escaping = epilogue.escaping()
        self.joins = [self._joined(value) for value in self.escaping]
        self.first = self._step(accesses[0].tile, COLUMNS, self._first_encoding)

    def steps(self) -> list[Step]:
        """Each step that the outcome needs, once."""
        roots = [self.first, *self.joins, *(s for _, steps in self.stores for s in steps)]
        return _below(roots)

    def type_of(self, step: Step) -> Attribute:
        return piece_type(step.value.type, step.axis, self.width, step.encoding)

    def _own_encoding(self, value: SSAValue, axis: int | None) -> Attribute:
        encoding = encoding_of(value.type)
        if encoding is None:
            raise Refusal("a tensor has no layout")
        if axis is None:
            return encoding
        by_rows = encoding not in self._tmem_encodings
        return piece_encoding(value.type, axis, self.width, by_rows=by_rows)

    def _messages(self, access: TileAccess) -> list[Message]:
        encoding = self._own_encoding(access.tile, COLUMNS)
        tile = piece_type(access.tile.type, COLUMNS, self.width, encoding)
        buffer = piece_type_of(access.buffer, self.width, self.setting.release)
        messages = messages_between(tile, buffer, self.setting.budget)
        if isinstance(messages, NoLayout):
            raise Refusal(messages.reason)
        return messages

    def _store_operands(self, store: Operation) -> list[Step | None]:
        tensor = next(operand for operand in store.operands if _is_tensor(operand))
        encoding = self._own_encoding(tensor, COLUMNS)
        if isinstance(store, ttg.LocalStoreOp | ttg.LocalAllocOp):
            buffer = store.dst if isinstance(store, ttg.LocalStoreOp) else store.result
            piece_type_of(buffer, self.width, self.setting.release)
            encoding = self._first_encoding if self.one_layout else encoding
        return self._operands(store, COLUMNS, encoding)

    def _joined(self, value: SSAValue) -> Step:
        encoding = self._own_encoding(value, COLUMNS)
        self._require_in_registers(value, COLUMNS, encoding)
        return self._step(value, COLUMNS, encoding)

    def _require_in_registers(self, value: SSAValue, axis: int, encoding: Attribute) -> None:
        shuffles = not self.setting.allocated
        if not fits_in_registers(value.type, encoding, axis, self.width, shuffles=shuffles):
            raise Refusal("its pieces would have to pass between threads through shared memory")

    def _operands(self, op: Operation, axis: int | None, encoding: Attribute) -> list[Step | None]:
        return [self._step(v, axis, encoding) if _is_tensor(v) else None for v in op.operands]

    def _step(self, value: SSAValue, axis: int | None, encoding: Attribute) -> Step:
        key = value, axis, encoding
        if key not in self._steps:
            try:
                self._steps[key] = self._new_step(*key)
            except Refusal as refusal:
                self._steps[key] = refusal
        if isinstance(step := self._steps[key], Refusal):
            raise step
        return step

    def _new_step(self, value: SSAValue, axis: int | None, encoding: Attribute) -> Step:
        self._tried += 1
        if value.owner in self._members:
            return self._repeated(value, axis, encoding)
        if axis is None:
            if same_threads(shape_of(value.type), self._own_encoding(value, None), encoding):
                return Step(value, None, encoding, "keep")
            return self._repeated(value, axis, encoding)
        attempts = [self._repeated, self._split]
        if self._is_costly_to_repeat(value):
            attempts.reverse()
        try:
            return attempts[0](value, axis, encoding)
        except Refusal:
            return attempts[1](value, axis, encoding)

    def _is_costly_to_repeat(self, value: SSAValue) -> bool:
        """Whether the whole would be computed anyway, by more than index arithmetic."""
        op = value.owner
        if not isinstance(op, Operation) or _is_index_arithmetic(op):
            return False
        users = {use.operation for use in value.uses}
        return len(users) > 1 and not all(
            user in self._members or (is_elementwise(user) and user.results[0].has_one_use())
            for user in users
        )

    def _split(self, value: SSAValue, axis: int, encoding: Attribute) -> Step:
        self._require_in_registers(value, axis, encoding)
        return Step(value, axis, encoding, "split")

    def _repeated(self, value: SSAValue, axis: int | None, encoding: Attribute) -> Step:
        op = value.owner
        if op not in self._members and (self._tried > _MOST_STEPS or self.setting.allocated):
            raise Refusal("an operand takes too many steps to compute")
        step = Step(value, axis, encoding, "repeat")
        match op:
            case ttg.ConvertLayoutOp():
                return self._converted(op, step)
            case ttng.TMEMLoadOp():
                self._check_tmem_load(op, step)
            case tt.LoadOp() if shape_of(op.ptr.type) and not op.is_volatile.value.data:
                step.how = "repeat" if self.epilogue.can_take(op) else "repeat in place"
                step.operands = self._operands(op, axis, encoding)
                if step.how == "repeat in place" and any(map(_moves_memory, _below(step.operands))):
                    raise Refusal("a load that must stay depends on one that moves")
            case tt.BroadcastOp():
                varies = axis is not None and shape_of(op.src.type)[axis] > 1
                step.operands = [self._step(op.src, axis if varies else None, encoding)]
            case tt.ExpandDimsOp():
                added = op.axis.value.data
                inner = None if axis is None else axis - (added < axis)
                sliced = encodings.SliceEncodingAttr(dim=added, parent=encoding)
                step.operands = [self._step(op.src, inner, sliced)]
            case arith.ConstantOp(value=DenseIntOrFPElementsAttr() as dense) if dense.is_splat():
                pass
            case Operation() if isinstance(op, tt.SplatOp | tt.MakeRangeOp) or (
                is_elementwise(op) and is_pure(op)
            ):
                step.operands = self._operands(op, axis, encoding)
            case _:
                raise Refusal("an operand can be neither computed nor split in pieces")
        return step

    def _converted(self, op: ttg.ConvertLayoutOp, step: Step) -> Step:
        if self.one_layout or _is_index_arithmetic(op.src.owner):
            return self._step(op.src, step.axis, step.encoding)
        source = self._step(op.src, step.axis, self._own_encoding(op.src, step.axis))
        shape = piece_shape(shape_of(op.src.type), step.axis, self.width)
        is_free = same_threads(shape, source.encoding, step.encoding)
        if not is_free and not self.epilogue.can_take_scratch(op):
            raise Refusal("a conversion's scratch would add to the shared memory in use")
        step.operands = [source]
        return step

    def _check_tmem_load(self, op: ttng.TMEMLoadOp, step: Step) -> None:
        if op not in self._members:
            if any(result.uses for result in op.results[1:]) or op.red is not None:
                raise Refusal("another load has more results than its tile")
            if step.axis != COLUMNS or not self.epilogue.can_take(op):
                raise Refusal("another load cannot move")
            self._messages(TileAccess(op, op.src, op.result, is_load=True))
        if step.encoding != self._own_encoding(op.result, COLUMNS):
            raise Refusal("the tile is wanted in a layout in which it cannot be loaded")


def plans_for(
    epilogue: Epilogue, width: int, setting: Setting, check: Callable[[SplitPlan], object]
) -> list[SplitPlan]:
    """Those that `check` does not refuse, the better one first. Raises Refusal if there is none."""
    # A conversion in the epilogue is there to suit global memory: keep it if that is possible.
    converts = any(isinstance(op, ttg.ConvertLayoutOp) for op in epilogue.ops)
    plans: list[SplitPlan] = []
    refusals: list[Refusal] = []
    for one_layout in (not converts, converts):
        try:
            check(plan := SplitPlan(epilogue, width, setting, one_layout))
            plans.append(plan)
        except Refusal as refusal:
            refusals.append(refusal)
    if not plans:
        raise refusals[0]
    return plans


def _below(roots: list[Step | None]) -> list[Step]:
    found = dict.fromkeys(filter(None, roots))
    pending = list(found)
    while pending:
        fresh = dict.fromkeys(s for s in pending.pop().operands if s and s not in found)
        found |= fresh
        pending += fresh
    return list(found)


def _moves_memory(step: Step) -> bool:
    return step.how == "repeat" and isinstance(step.value.owner, SOURCES)


def _is_tensor(value: SSAValue) -> bool:
    return encoding_of(value.type) is not None and not isinstance(value.type, ttg.MemDescType)


def _is_index_arithmetic(op: object) -> bool:
    shapes = (arith.ConstantOp, tt.SplatOp, tt.MakeRangeOp, tt.BroadcastOp, tt.ExpandDimsOp)
    return isinstance(op, (*shapes, tt.AddPtrOp))
