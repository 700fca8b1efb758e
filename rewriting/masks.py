"""Computes where a loop's clear trips start and end, and takes masks out of them."""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue

from ..analysis.scalars.masks import Mask, Rebuilt
from ..analysis.scalars.terms import Expr
from ..dialects import scf
from ..dialects._definitions.values import i32_array
from ..ir.interfaces import Select
from .builder import Builder
from .editing import clone_with, erase_unused, replace
from .guards import _Guard  # pyright: ignore[reportPrivateUsage]
from .loops import holding
from .queries import backward_slice, is_pure
from .speculation import remove_poison


class _Cuts(_Guard):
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
            op.operands[mask.index] = _emit(Builder.before(op), mask.rest)
        elif not isinstance(op, Select):
            _drop_from(op, mask.index)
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
