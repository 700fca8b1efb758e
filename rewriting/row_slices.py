"""Builds the ops of a `RowSlice` for one of the groups that share the rows."""

from collections.abc import Iterable, Sequence
from typing import cast

from xdsl.ir import Block, Operation, SSAValue

from ..analysis.memory.row_slices import Part, RowSlice
from ..dialects import scf, tt, ttg, ttng
from ..ir.interfaces import exits
from ..ir.structure import children
from ..ir.types import encoding_of
from .builder import Builder
from .editing import clone_slice
from .loops import branch


class SliceCopier:
    """`copies` must have what the slice is given or supplied with. A subclass may add to it."""

    def __init__(self, slice_: RowSlice, group: int = 0) -> None:
        self.slice, self.group = slice_, group
        self.copies: dict[Part, SSAValue] = {}

    def get(self, builder: Builder, part: Part) -> SSAValue:
        if self.slice.is_cut_from_whole(part):
            return self.cut(builder, self.copies[Part(part.value)], part)
        return self.copies[part]

    def cut(self, builder: Builder, buffer: SSAValue, part: Part) -> SSAValue:
        """This group's share of a buffer of the shape of `part`."""
        if part.axis is None:
            return buffer
        shape = self.slice.sharing.shape(part)
        offsets = [self.group * size * (axis == part.axis) for axis, size in enumerate(shape)]
        return builder.emit(ttg.MemDescSubsliceOp(buffer, offsets, shape))

    def emit(self, builder: Builder, ops: Iterable[Operation]) -> None:
        for op in ops:
            if op in self.slice.ops:
                self.copy(Builder(builder.insertion_point, op.location), op)

    def copy(self, builder: Builder, op: Operation) -> None:
        if isinstance(op, scf.ForOp):
            self.loop(builder, op)
        elif isinstance(op, scf.IfOp):
            self._choice(builder, op)
        elif isinstance(op, ttng.WarpGroupDotWaitOp):
            self._wait(builder, op)
        else:
            for axis in self.slice.axes_of(op):
                results = self.plain(builder, op, axis)
                for old, new in zip(op.results, results, strict=True):
                    self._name(Part(old, axis), new)

    def plain(self, builder: Builder, op: Operation, axis: int | None) -> Sequence[SSAValue]:
        parts, sharing = self.slice.operands(op, axis), self.slice.sharing
        operands = [self.get(builder, part) for part in parts]
        types = [sharing.type(Part(result, axis)) for result in op.results]
        if isinstance(op, tt.MakeRangeOp) and axis is not None:
            (size,) = sharing.shape(Part(op.result, axis))
            start = op.start.value.data + self.group * size
            return [builder.emit(tt.MakeRangeOp(start, start + size, encoding_of(types[0])))]
        if isinstance(op, ttg.MemDescTransOp):
            return [builder.emit(ttg.MemDescTransOp(operands[0], op.order.get_values()))]
        if isinstance(op, ttg.LocalLoadOp):
            return [builder.emit(ttg.LocalLoadOp(operands[0], types[0]))]
        mapping = {part.value: new for part, new in zip(parts, operands, strict=True)}
        mapping = clone_slice(builder, [op], mapping, lambda v: sharing.type(Part(v, axis)))
        results = [mapping[result] for result in op.results]
        if isinstance(op, ttng.WarpGroupDotOp):  # A buffer may be both operands, cut for one.
            cast(Operation, results[0].owner).operands = operands
        return results

    def start_trip(self, builder: Builder, old: scf.ForOp, new: scf.ForOp) -> None:
        """Called at the start of the new body."""

    def loop(self, builder: Builder, old: scf.ForOp) -> scf.ForOp:
        rows = old.carried()
        kept = self._wanted([row.argument for row in rows])
        initial = [self.copies[Part(rows[index].initial, part.axis)] for index, part in kept]
        body = Block(arg_types=[value.type for value in (old.counter, *initial)])
        end = builder.at_end(body).place(scf.YieldOp(*body.args[1:]))
        lb, ub, step = (self.copies[Part(value)] for value in old.operands[:3])
        new = builder.place(scf.ForOp(lb, ub, step, initial, body))
        new.properties, new.attributes = dict(old.properties), dict(old.attributes)
        self._name(Part(old.counter), new.counter)
        for (index, part), row in zip(kept, new.carried(), strict=True):
            self._name(part, row.argument)
            self._name(Part(rows[index].result, part.axis), row.result)
        self.start_trip(inner := Builder.before(end), old, new)
        self.emit(inner, children(old))
        for position, (index, part) in enumerate(kept):
            end.operands[position] = self.copies[Part(rows[index].yielded, part.axis)]
        return new

    def _choice(self, builder: Builder, old: scf.IfOp) -> None:
        kept = self._wanted(old.results)

        def side(index: int, inner: Builder) -> list[SSAValue]:
            region = old.regions[index]
            self.emit(inner, (op for block in region.blocks for op in block.ops))
            return [self.copies[Part(exits(region)[0].operands[at], p.axis)] for at, p in kept]

        condition = self.copies[Part(old.cond)]
        new = branch(builder, condition, lambda b: side(0, b), lambda b: side(1, b))
        for (_, part), result in zip(kept, new.results, strict=True):
            self._name(part, result)

    def _wait(self, builder: Builder, old: ttng.WarpGroupDotWaitOp) -> None:
        """It holds on to whatever of its operands this group has."""
        kept = self._wanted(old.inputs)
        values = [self.copies[part] for _, part in kept]
        new = builder.place(ttng.WarpGroupDotWaitOp(values, old.pendings.value.data))
        for (index, part), result in zip(kept, new.outputs, strict=True):
            self._name(Part(old.outputs[index], part.axis), result)

    def _wanted(self, values: Sequence[SSAValue]) -> list[tuple[int, Part]]:
        axes = self.slice.axes
        parts = ((i, Part(v, axis)) for i, v in enumerate(values) for axis in axes.get(v, ()))
        return [(index, part) for index, part in parts if not self.slice.is_cut_from_whole(part)]

    def _name(self, part: Part, copy: SSAValue) -> None:
        self.copies[part], copy.name_hint = copy, part.value.name_hint
