"""Replaces an epilogue by its pieces, as a plan says."""

from collections.abc import Sequence
from typing import Any, cast

from xdsl.builder import Builder
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr, i32
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.rewriter import InsertPoint, Rewriter

from ...analysis.memory.displaced import displaced_by
from ...analysis.memory.pieces import piece_of_buffer
from ...analysis.memory.split_plans import COLUMNS, SplitPlan, Step
from ...dialects import arith, tt, ttg, ttng
from ...rewriting.editing import clone_with, erase_unused, move
from ...rewriting.queries import backward_slice
from .buffers import separate_store
from .tiles import convert, join, split

_AXIS_HINTS = ("tt.contiguity", "tt.divisibility", "tt.constancy")


def emit_pieces(plan: SplitPlan) -> None:
    epilogue = plan.epilogue
    before, after = _barriers_around(plan)
    stores = [_without_allocation(store, operands) for store, operands in plan.stores]
    renamed = dict(zip(epilogue.stores, (store for store, _ in stores), strict=True))
    old_ops = [renamed.get(op, op) for op in epilogue.ops]
    builder = Builder(InsertPoint.after(old_ops[-1]))
    for op in filter(None, before):
        Rewriter.insert_op(_barrier(op), InsertPoint.before(op))
    for op in filter(None, after):
        Rewriter.insert_op(_barrier(op), InsertPoint.after(op))
    if None in before:
        builder.insert(_barrier(old_ops[-1]))
    emitter = _Emitter(plan, builder, old_ops)
    for index in range(plan.count):
        for step in (plan.first, *plan.joins):
            emitter.piece(step, index)
        for store, operands in stores:
            emitter.repeat(store, operands, index, ())
        # Without a wait, ptxas starts later pieces early and spills what they load. Before 3.9,
        # each load has a wait of its own.
        if len(old_ops) > 1 and index < plan.count - 1 and plan.setting.release >= tt.Release.V3_9:
            builder.insert(ttng.TMEMWaitOp(ttng.TMEMWaitKind.LOAD))
    if None in after:
        builder.insert(_barrier(old_ops[-1]))
    move(epilogue.releases, builder)
    for step, whole in zip(plan.joins, plan.escaping, strict=True):
        pieces = [emitter.piece(step, index) for index in range(plan.count)]
        _replace_outside(whole, join(builder, pieces, COLUMNS, whole.type), old_ops)
    for old, new in emitter.final_tokens():
        _replace_outside(old, new, old_ops)
    repeated = {step.value.owner for step in plan.steps() if step.repeats}
    # The whole forms of what is now computed in pieces go too, unless others use them.
    wholes = backward_slice(
        *(value for op in old_ops for value in op.operands),
        through=lambda op: op in repeated or isinstance(op, ttg.ConvertLayoutOp),
    )
    for op in reversed(old_ops):
        Rewriter.erase_op(op)
    erase_unused(op for op in wholes if op not in old_ops)


def _barriers_around(plan: SplitPlan) -> tuple[set[Operation | None], set[Operation | None]]:
    """The ops that need a barrier before them, and those after. None stands for the pieces."""
    before, after = set[Operation | None](), set[Operation | None]()
    for access in displaced_by(plan):
        where = access.op if access.stays else plan.epilogue.ops[-1]
        for side in (before, after):
            if access.is_exposed(where, plan, forwards=side is after):
                side.add(access.op if access.stays else None)
    return before, after


def _barrier(near: Operation) -> Operation:
    return ttg.barrier(near, ttg.AddrSpace.ALL)


def _without_allocation(
    store: Operation, operands: list[Step | None]
) -> tuple[Operation, list[Step | None]]:
    if not isinstance(store, ttg.LocalAllocOp | ttng.TMEMAllocOp):
        return store, operands
    separate = separate_store(store)
    return separate, [operands[0] if v is separate.src else None for v in separate.operands]


def _replace_outside(old: SSAValue, new: SSAValue, epilogue: Sequence[Operation]) -> None:
    old.replace_uses_with_if(new, lambda use: use.operation not in epilogue)


class _Emitter:
    """Emits steps at one place, each at most once for a piece."""

    def __init__(self, plan: SplitPlan, builder: Builder, accesses: Sequence[Operation]) -> None:
        self._plan = plan
        self._builder = builder
        self._made: dict[tuple[Step, int], SSAValue] = {}
        self._in_place: dict[Step, _Emitter] = {}
        # Accesses that a token links form one chain, through all of their pieces.
        self._chain_of: dict[Operation, Operation] = {}
        self._newest: dict[Operation, SSAValue] = {}
        for op in accesses:
            if isinstance(op, ttng.TMEMLoadOp | ttng.TMEMStoreOp) and op.token is not None:
                earlier = None if op.dep is None else op.dep.owner
                self._chain_of[op] = self._chain_of.get(cast(Operation, earlier), op)

    def final_tokens(self) -> list[tuple[SSAValue, SSAValue]]:
        return [(op.results[-1], self._newest[chain]) for op, chain in self._chain_of.items()]

    def piece(self, step: Step, index: int) -> SSAValue:
        key = step, index if _differs_between_pieces(step) else 0
        if key not in self._made:
            self._made[key] = self._make(*key)
        return self._made[key]

    def _make(self, step: Step, index: int) -> SSAValue:
        width, op = self._plan.width, step.value.owner
        if step.how == "keep":
            return convert(self._builder, step.value, step.encoding)
        if step.how == "split":
            assert step.axis is not None
            pieces = split(self._builder, step.value, step.axis, width, step.encoding)
            self._made |= {(step, number): piece for number, piece in enumerate(pieces)}
            return pieces[index]
        assert isinstance(op, Operation)
        if isinstance(op, ttg.ConvertLayoutOp) and (source := step.operands[0]) is not None:
            return convert(self._builder, self.piece(source, index), step.encoding)
        emitter = self
        if step.how == "repeat in place":
            if step not in self._in_place:
                self._in_place[step] = _Emitter(self._plan, Builder(InsertPoint.before(op)), ())
            emitter = self._in_place[step]
        type = self._plan.type_of(step)
        copy = emitter.repeat(op, step.operands, index, (type,))
        if step.axis is not None:
            _narrow_attributes(copy, step.axis, index * width, width)
        return copy.results[0]

    def repeat(
        self, op: Operation, steps: Sequence[Step | None], index: int, types: Sequence[Attribute]
    ) -> Operation:
        """A copy of `op` for one piece, whose first results have `types`."""
        operands = [
            self._operand(op, operand, steps[position] if steps else None, index)
            for position, operand in enumerate(op.operands)
        ]
        copy = self._builder.insert(clone_with(op, operands, types))
        if op in self._chain_of:
            self._newest[self._chain_of[op]] = copy.results[-1]
        return copy

    def _operand(self, op: Operation, operand: SSAValue, step: Step | None, index: int) -> SSAValue:
        if step is not None:
            return self.piece(step, index)
        if isinstance(operand.type, ttg.MemDescType):
            width = self._plan.width
            view = piece_of_buffer(operand, index * width, width)
            return self._builder.insert(view).result
        if isinstance(operand.type, ttg.AsyncTokenType) and op in self._chain_of:
            return self._newest.get(self._chain_of[op], operand)
        return operand


def _differs_between_pieces(step: Step) -> bool:
    op = step.value.owner
    if step.how == "repeat" and isinstance(op, tt.BroadcastOp):
        return any(source and source.axis is not None for source in step.operands)
    is_uniform = step.how == "repeat" and isinstance(op, arith.ConstantOp | tt.SplatOp)
    return step.axis is not None and not is_uniform


def _narrow_attributes(op: Operation, axis: int, start: int, width: int) -> None:
    if isinstance(op, tt.MakeRangeOp):
        first = op.start.value.data + start
        op.start, op.end = IntegerAttr(first, i32), IntegerAttr(first + width, i32)
    # A promise about runs of elements holds for a piece only up to the piece's own width.
    for name in _AXIS_HINTS:
        hint = cast(Any, op.attributes.pop(name, None))
        if isinstance(hint, DenseIntOrFPElementsAttr):
            hint = cast(Any, hint)
            values = [min(v, width) if i == axis else v for i, v in enumerate(hint.get_values())]
            op.attributes[name] = DenseIntOrFPElementsAttr.from_list(hint.type, values)
