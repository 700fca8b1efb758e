"""Copies, moves, replaces and erases ops."""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any, cast

from xdsl.builder import Builder
from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr, i1
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue, SSAValues
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import Rewriter

from ..dialects.arith.constant import ConstantOp, constant_number
from ..ir.refusal import Refusal
from ..ir.types import element_of, shape_of
from .builder import number_attr

Mapping = dict[SSAValue, SSAValue]


def replace_values(old: Iterable[SSAValue], new: Iterable[SSAValue]) -> None:
    for value, replacement in zip(old, new, strict=True):
        value.replace_all_uses_with(replacement)


def replace(op: Operation, *values: SSAValue) -> None:
    """Erases `op`, with `values` in place of its results."""
    if len(values) != len(op.results):
        raise ValueError(f"'{op.name}' has {len(op.results)} results, not {len(values)}")
    replace_values(op.results, values)
    Rewriter.erase_op(op)


def take_body(block: Block, arguments: Sequence[SSAValue]) -> list[Operation]:
    """Detaches the ops of `block` but its terminator, with `arguments` in place of its own."""
    replace_values(block.args, arguments)
    ops = list(block.ops)[:-1]
    for op in ops:
        op.detach()
    return ops


def move(ops: Iterable[Operation], builder: Builder) -> None:
    for op in list(ops):
        op.detach()
        builder.insert(op)


def clone_with(
    op: Operation, operands: Sequence[SSAValue], types: Sequence[Attribute] = ()
) -> Operation:
    """A detached copy of `op` with these operands, whose first results have `types`."""
    copy = op.clone()
    copy.operands = operands
    for result, type_ in zip(copy.results, types, strict=False):
        Rewriter.replace_value_with_new_type(result, type_)
    _refit_constant(copy)
    return copy


def clone_slice(
    builder: Builder,
    ops: Iterable[Operation],
    mapping: Mapping | None = None,
    retype: Callable[[SSAValue], Attribute] | None = None,
) -> Mapping:
    """Inserts copies of `ops`, which use the values of `mapping` in place of its keys.

    Gives `mapping` with the copy of each result added. `retype` gives the type for the copy of a
    result. A constant follows its new type, and is refused if it has no value there.
    """
    mapping = dict(mapping or {})
    copies: list[Operation] = []
    try:
        for op in ops:
            copies.append(copy := op.clone(mapping))
            for old, new in zip(op.results, copy.results, strict=True):
                if retype is not None and (type_ := retype(old)) != old.type:
                    mapping[old] = Rewriter.replace_value_with_new_type(new, type_)
                    _refit_constant(copy)
    except Exception:
        for copy in reversed(copies):
            copy.erase()
        raise
    for copy in copies:
        builder.insert(copy)
    return mapping


def _refit_constant(op: Operation) -> None:
    """Gives a constant the type of its result. While the element type stays, it goes by the bytes,
    so that a NaN or an 8-bit float stays exactly what it was."""
    if not isinstance(op, ConstantOp):
        return
    old, type_ = cast(Any, op.value), cast(Any, op.result.type)
    if old.type == type_:
        return
    value, is_dense = None, isinstance(op.value, DenseIntOrFPElementsAttr)
    before, after = prod(shape_of(old.type)), prod(shape_of(type_))
    if is_dense and shape_of(type_) and element_of(type_) == element_of(old.type):
        first = old.data.data[: len(old.data.data) // max(before, 1)]
        if before == after:
            value = DenseIntOrFPElementsAttr(type_, old.data)
        elif first and old.data.data == first * before and min(shape_of(type_)) > 0:
            value = DenseIntOrFPElementsAttr(type_, BytesAttr(first * after))
    elif (number := constant_number(op.result)) is not None:
        is_flag = element_of(old.type) == i1
        value = number_attr(int(number) & 1 if is_flag else number, type_)
    if value is None:
        raise Refusal(f"a constant of {old.type} cannot become one of {type_}")
    op.value = value


def append_results(op: Operation, likes: Sequence[SSAValue]) -> list[SSAValue]:
    first = len(op.results)
    added = [OpResult(like.type, op, first + offset) for offset, like in enumerate(likes)]
    op.results = SSAValues((*op.results, *added))
    return list(added)


def append_yielded(block: Block, values: Sequence[SSAValue]) -> None:
    assert block.last_op is not None
    block.last_op.operands = [*block.last_op.operands, *values]


def erase_unused(ops: Iterable[Operation], rewriter: PatternRewriter | None = None) -> None:
    """Erases each of `ops` whose results nothing uses, or only others of `ops` that go too.

    It does not ask what else they do.
    """
    left = dict.fromkeys(ops)
    pending = list(left)
    while pending:
        op = pending.pop()
        if op in left and all(result.first_use is None for result in op.results):
            del left[op]
            used = (value for inner in op.walk() for value in inner.operands)
            pending += (value.op for value in used if isinstance(value, OpResult))
            (Rewriter.erase_op if rewriter is None else rewriter.erase)(op)
