"""What it takes to compute some values of a Triton kernel, or an equal share of their rows.

A share of a dot's rows needs the same rows of its left operand and all of its right one; a share
of `max(s, axis=1)` needs those rows of `s`. So each value is wanted whole, or cut along an axis,
or both. An op that mixes the rows, as a sum over them does, cannot be shared out.
"""

from collections.abc import Collection, Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import Attribute, Block, Operation, SSAValue

from ...dialects import scf, tt, ttg, ttng, ub
from ...dialects.arith.constant import constant_number
from ...dialects.encodings import (
    BlockedEncodingAttr,
    DotOperandEncodingAttr,
    NvidiaMmaEncodingAttr,
    SliceEncodingAttr,
)
from ...dialects.tt.reductions import CombiningOp
from ...ir.dataflow import alternatives, root_of
from ...ir.interfaces import Elementwise
from ...ir.refusal import Refusal, demand
from ...ir.structure import ancestors, is_constant, op_of
from ...ir.types import encoding_of, is_ranked_tensor, shape_of, with_encoding, with_shape
from ...layouts import NoLayout
from .value_layouts import layout_of

WGMMA_ROWS = 64
_BY_ELEMENT = (
    *(Elementwise, tt.ElementwiseInlineAsmOp, tt.MapElementwiseOp, tt.LoadOp, tt.SplatOp),
    *(tt.MakeRangeOp, tt.UnsplatOp, ttg.ConvertLayoutOp, ttg.LocalLoadOp, ttg.LocalAllocOp),
)


class Part(NamedTuple):
    value: SSAValue
    axis: int | None = None
    """Along which it is cut; None for all of it."""


class Sharing(NamedTuple):
    """Between `groups` of `warps` each, of what `before` warps have computed."""

    groups: int
    warps: int
    before: int
    columns: int = 256
    """The most that one wgmma may have."""

    def shape(self, part: Part) -> tuple[int, ...]:
        sizes = enumerate(shape_of(part.value.type))
        return tuple(size // self.groups if axis == part.axis else size for axis, size in sizes)

    def type(self, part: Part) -> Attribute:
        type_ = part.value.type
        if part.axis is not None:
            type_ = with_shape(type_, self.shape(part))
        if is_ranked_tensor(type_) and self != Sharing(1, self.before, self.before):
            type_ = with_encoding(type_, self._encoding(encoding_of(type_), op_of(part.value)))
        return type_

    def _encoding(self, old: Attribute | None, op: Operation | None) -> Attribute | None:
        if isinstance(old, SliceEncodingAttr | DotOperandEncodingAttr):
            return old.replace(parent=self._encoding(old.parent, op))
        if not isinstance(old, BlockedEncodingAttr | NvidiaMmaEncodingAttr):
            demand(self.warps == self.before, f"a layout cannot be had with {self.warps} warps", op)
            return old
        if isinstance(old, NvidiaMmaEncodingAttr) and old.version_major == 3:
            m, n, k = old.instr_shape
            old = old.replace(instr_shape=(m, min(n, self.columns), k))
        counts = list(old.warps_per_cta)
        for _ in range((self.before // self.warps).bit_length() - 1):
            counts[counts.index(max(counts))] //= 2
        return old.replace(warps_per_cta=counts)


class RowSlice:
    """Of `scope`, which are neighbours in a block, and of the `movable` ops round them.

    The values of `supplied` are for the caller to stand in for. Raises Refusal.
    """

    def __init__(
        self,
        scope: Collection[Operation],
        movable: Container[Operation],
        sharing: Sharing,
        supplied: Container[SSAValue],
    ) -> None:
        self.sharing = sharing
        self._scope, self._movable, self._supplied = scope, movable, supplied
        self.axes: dict[SSAValue, list[int | None]] = {}
        self.ops: set[Operation] = set()
        self.given: list[Part] = []
        """What it needs from outside."""

    def keep(self, op: Operation, parts: Iterable[Part] = ()) -> None:
        self.want([*parts, *self._enter(op)])

    def want(self, parts: Iterable[Part]) -> None:
        pending = list(parts)
        while pending:
            value, axis = part = pending.pop()
            if axis not in (axes := self.axes.setdefault(value, [])):
                axes.append(axis)
                pending += self._needs(part)

    def is_inside(self, value: SSAValue) -> bool:
        around = () if (op := op_of(value)) is None else (op, *ancestors(op))
        return any(each in self._scope or each in self._movable for each in around)

    def axes_of(self, op: Operation) -> list[int | None]:
        """One for each copy that it needs."""
        parts = (Part(value, axis) for value in op.results for axis in self.axes.get(value, ()))
        return [*dict.fromkeys(p.axis for p in parts if not self.is_cut_from_whole(p))] or [None]

    def is_cut_from_whole(self, part: Part) -> bool:
        """Whether it is a part of a buffer that all groups share."""
        if part.axis is None or not isinstance(part.value.type, ttg.MemDescType):
            return False
        root = root_of(part.value)
        return not (self.is_inside(root) and _is_filled(root.owner))

    def _enter(self, op: Operation) -> Iterator[Part]:
        """What decides whether `op` runs."""
        while op not in self.ops:
            self.ops.add(op)
            if isinstance(op, scf.ForOp | scf.IfOp):
                yield from map(Part, op.operands[:3])
            if op in self._scope or op in self._movable:
                return
            parent = op.parent_op()
            if not isinstance(parent, scf.ForOp | scf.IfOp):
                raise Refusal("it has control flow other than scf.for and scf.if", parent)
            op = parent

    def _needs(self, part: Part) -> Sequence[Part]:
        (value, axis), op = part, op_of(part.value)
        if axis is not None:
            demand(shape_of(value.type)[axis] >= self.sharing.groups, "it has too few rows", op)
        if self.is_cut_from_whole(part):
            return [Part(value)]
        self.sharing.type(part)
        if value in self._supplied:
            return []
        if op is None or not self.is_inside(value):
            self.given.append(part)
            return []
        if isinstance(op, scf.ForOp | scf.IfOp):
            demand(
                not isinstance(value.type, ttg.MemDescType), "a buffer is picked at run time", op
            )
            passed = alternatives(value)
            if isinstance(op, scf.ForOp):
                passed += (each.argument for each in op.carried() if each.result is value)
            return [*self._enter(op), *(Part(each, axis) for each in passed)]
        if isinstance(op, ttng.WarpGroupDotWaitOp):
            return [*self._enter(op), Part(op.inputs[op.outputs.index(value)], axis)]
        return [*self._enter(op), *self.operands(op, axis)]

    def operands(self, op: Operation, axis: int | None) -> list[Part]:
        """What `op` needs for its results to be cut along `axis`. Tokens are left out."""
        outer = (v for each in op.walk() for v in each.operands if not _is_within(v, op))
        values = [value for value in outer if not isinstance(value.type, ttg.AsyncTokenType)]
        if isinstance(op, ttng.WarpGroupDotOp):
            self._check_dot(op, axis)
            return [Part(v, axis if index in (0, 2) else None) for index, v in enumerate(values)]
        is_changed = axis is not None or self.sharing.warps != self.sharing.before
        inner = self._inner_axis(op, axis) if is_changed else None
        return [Part(value, inner if shape_of(value.type) else None) for value in values]

    def _check_dot(self, dot: ttng.WarpGroupDotOp, axis: int | None) -> None:
        if self.sharing.groups > 1:
            demand(axis == 0, "a dot's result is needed across its rows", dot)
            demand(self.sharing.shape(Part(dot.d, 0))[0] >= WGMMA_ROWS, "it has too few rows", dot)
            layout = encoding_of(dot.d.type)
            is_stacked = isinstance(layout, NvidiaMmaEncodingAttr) and layout.warps_per_cta[1] == 1
            demand(is_stacked, "the warps share a dot's columns", dot)

    def _inner_axis(self, op: Operation, axis: int | None) -> int | None:
        if is_constant(op):
            is_splat = constant_number(op.results[0]) is not None or isinstance(op, ub.PoisonOp)
            demand(axis is None or is_splat, "a constant differs from row to row", op)
        elif isinstance(op, CombiningOp):
            along = op.axis.value.data
            if axis is not None and isinstance(op, tt.ReduceOp):
                axis += axis >= along
            demand(axis != along, "a scan runs across the rows", op)
            old, new = op.srcs[0].type, self.sharing.type(Part(op.srcs[0], axis))
            demand(
                _order(old, along) == _order(new, along), "a reduction runs across the warps", op
            )
        elif isinstance(op, tt.ExpandDimsOp):
            return None if axis is None else axis - (axis > op.axis.value.data)
        elif isinstance(op, tt.BroadcastOp):
            return None if axis is None or shape_of(op.src.type)[axis] == 1 else axis
        elif isinstance(op, tt.TransOp | ttg.MemDescTransOp):
            return None if axis is None else op.order.get_values()[axis]
        elif any(is_ranked_tensor(v.type) for v in (*op.operands, *op.results)) or axis is not None:
            demand(isinstance(op, _BY_ELEMENT), "an op may mix the rows", op)
        return axis


def _is_filled(op: Operation | Block) -> bool:
    return isinstance(op, ttg.LocalAllocOp) and op.src is not None


def _is_within(value: SSAValue, op: Operation) -> bool:
    owner = op_of(value)
    return owner is not None and op.is_ancestor(owner)


def _order(type_: Attribute, axis: int) -> object:
    """How the elements along `axis` are dealt out, which fixes the order of a reduction."""
    if isinstance(layout := layout_of(type_), NoLayout):
        return layout
    return [[step[axis] for step in steps if step[axis]] for steps in layout.bases.values()]
