"""Computes where a loop's clear trips start and end, and takes masks out of them."""

from collections.abc import Sequence

from xdsl.ir import Block, Operation, SSAValue

from ..analysis.scalars.masks import SPREADING, Mask, Rebuilt
from ..analysis.scalars.terms import Expr
from ..dialects import scf, tt, ttg
from ..dialects._definitions.values import i32_array
from ..ir.interfaces import Select
from ..ir.structure import children, is_constant, is_elementwise
from ..ir.types import element_of, is_integer_or_index, shape_of
from .builder import Builder
from .editing import clone_slice, clone_with, erase_unused, replace
from .guards import Guard
from .loops import holding
from .queries import backward_slice, is_invariant, is_pure, is_speculatable
from .speculation import remove_poison


class _Cuts(Guard):
    def emit_all(self, need: Expr, cuts: Sequence[Expr], has_tail: bool) -> list[SSAValue]:
        builder, counter = self._builder, self._loop.lb.type
        wide = [self._operand(self._number(cut)) for cut in cuts]
        with holding(Builder.before(self._loop), wide):
            holds = self.emit(need)
        # A loop that makes no trip may have poison in its masks.
        holds = builder.select(builder.runs(self._loop), holds, 0)
        rest = builder.constant(0, counter) if has_tail else builder.trip_count(self._loop)
        found = [builder.select(holds, builder.cast(each, counter), rest) for each in wide]
        remove_poison(op for op in list(self._made) if op.parent is not None)
        return found


def emit_cuts(
    loop: scf.ForOp, need: Expr, start: Expr | None, end: Expr | None
) -> Sequence[SSAValue | int]:
    """Those of `start` and `end` that are given, such that no trip is clear unless `need` holds."""
    cuts = [each for each in (start, end) if each is not None]
    if need is True and all(isinstance(each, int) for each in cuts):
        return [each for each in cuts if isinstance(each, int)]
    return _Cuts(loop, ()).emit_all(need, cuts, end is not None)


def unmask(masks: Sequence[Mask]) -> None:
    """Leaves of each what its `rest` says. What only they have used goes too."""
    used = backward_slice(*(v for mask in masks for v in mask.user.operands), through=is_pure)
    for mask in masks:
        op = mask.user
        if mask.rest is not None:
            op.operands[mask.position] = _emit(Builder.before(op), mask.rest)
        elif isinstance(op, scf.IfOp):
            op.operands[0] = Builder.before(op).constant(1, op.operands[0])
        elif not isinstance(op, Select):
            _drop_from(op, mask.position)
    # Last, since a select may be part of another mask.
    for mask in masks:
        if mask.rest is None and isinstance(mask.user, Select):
            replace(mask.user, mask.user.operands[mask.side])
    erase_unused(op for op in used if op.parent is not None)


def _emit(builder: Builder, rest: SSAValue | Rebuilt) -> SSAValue:
    if isinstance(rest, SSAValue):
        return rest
    operands = [_emit(builder, each) for each in rest.operands]
    return builder.insert(clone_with(rest.op, operands)).results[0]


def _drop_from(access: Operation, index: int) -> None:
    """After a mask comes at most the value for the elements that it leaves out."""
    access.operands = access.operands[:index]
    if "operandSegmentSizes" in access.properties:
        access.properties["operandSegmentSizes"] = i32_array([1] * index + [0, 0])


def recompute_offsets(loop: scf.ForOp) -> None:
    """Gives `loop` its own copy of offsets such as `first + arange(0, 128)`.

    Shared with another loop, they would hold dozens of registers throughout those in between.
    """
    inside = [op for child in children(loop) for op in child.walk()]
    used = (each for op in inside for each in op.operands if is_invariant(each, loop))
    offsets: dict[Operation | Block, Operation] = {}
    for op in backward_slice(*used, through=_is_offset):
        # One that starts from a loaded tensor would only keep that alive too.
        inputs = (each.owner for each in op.operands if shape_of(each.type))
        if all(each in offsets or is_constant(each) for each in inputs):
            offsets[op] = op
    copies = clone_slice(Builder.before(inside[0]), offsets.values())
    for op in inside:
        op.operands = [copies.get(each, each) for each in op.operands]
    erase_unused([*offsets.values(), *backward_slice(*copies.values(), through=loop.is_ancestor)])


def _is_offset(op: Operation) -> bool:
    if not (is_elementwise(op) or isinstance(op, (tt.MakeRangeOp, *SPREADING))):
        return False
    kind = op.results[0].type
    is_cheap = is_speculatable(op) and not isinstance(op, ttg.ConvertLayoutOp)
    return is_cheap and bool(shape_of(kind)) and is_integer_or_index(element_of(kind))
