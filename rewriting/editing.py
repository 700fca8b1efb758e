"""Copies, moves, replaces and erases ops."""

from collections.abc import Callable, Iterable, Sequence
from math import prod
from typing import Any, cast

from xdsl.builder import Builder
from xdsl.dialects.builtin import BytesAttr, DenseIntOrFPElementsAttr
from xdsl.ir import Attribute, Block, Operation, OpResult, SSAValue, SSAValues
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import Rewriter

from ..ir.structure import is_constant
from ..ir.types import element_of, shape_of

Mapping = dict[SSAValue, SSAValue]


def replace_values(old: Iterable[SSAValue], new: Iterable[SSAValue]) -> None:
    for value, replacement in zip(old, new, strict=True):
        value.replace_all_uses_with(replacement)


def replace(op: Operation, *values: SSAValue) -> None:
    """Erases `op`, with `values` in place of its results."""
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
    return copy


def clone_slice(
    builder: Builder,
    ops: Iterable[Operation],
    mapping: Mapping | None = None,
    retype: Callable[[SSAValue], Attribute] | None = None,
) -> Mapping:
    """Inserts copies of `ops`, which use the values of `mapping` in place of its keys.

    Gives `mapping` with the copy of each result added. `retype` gives the type for the copy of a
    result; a constant whose elements are all equal follows a new shape or encoding.
    """
    mapping = dict(mapping or {})
    for op in list(ops):
        copy = op.clone(mapping)
        for old, new in zip(op.results, copy.results, strict=True) if retype else ():
            if retype is not None and (type_ := retype(old)) != old.type:
                mapping[old] = Rewriter.replace_value_with_new_type(new, type_)
                refit_constant(copy)
        builder.insert(copy)
    return mapping


def refit_constant(op: Operation) -> None:
    """Gives a dense constant the shape and encoding of its result, by its bytes, so that a NaN or
    an 8-bit float stays exactly what it was."""
    dense: Any = op.properties.get("value")
    if is_constant(op) and isinstance(dense, DenseIntOrFPElementsAttr):
        dense, type_ = cast(Any, dense), cast(Any, op.results[0].type)
        before, after = prod(shape_of(dense.type)), prod(shape_of(type_))
        if element_of(type_) != element_of(dense.type) or (
            before != after and not dense.is_splat()
        ):
            raise ValueError(f"a constant of {dense.type} cannot become one of {type_}")
        data = dense.data.data
        data = data if before == after else data[: len(data) // before] * after
        op.properties["value"] = DenseIntOrFPElementsAttr(type_, BytesAttr(data))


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
