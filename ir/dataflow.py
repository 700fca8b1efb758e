"""Which values are copies or views of which, by control flow and by what ops declare."""

from collections.abc import Iterator

from xdsl.dialects.builtin import UnrealizedConversionCastOp
from xdsl.ir import Block, Operation, SSAValue

from . import effects as fx
from .interfaces import ControlFlow, Edge, Select, exits
from .structure import op_of, users


def edges_of(op: Operation, effects: fx.Effects) -> Iterator[Edge]:
    """Each way in which `op`, which has these effects, passes values on unchanged."""
    if isinstance(op, ControlFlow):
        yield from op.edges()
    elif isinstance(op, Select):
        yield from (Edge(op, (side,), op.results) for side in op.operands[1:])
    elif isinstance(op, UnrealizedConversionCastOp) and len(op.operands) == len(op.results) == 1:
        yield Edge(op, op.operands, op.results)
    for effect in effects.sure((fx.Forward, fx.Concurrent)):
        if isinstance(effect, fx.Forward):
            yield Edge(op, (effect.source,), (effect.result,))
            continue
        for region, warps, arguments in (
            (p.region, p.warps, p.arguments) for p in effect.partitions
        ):
            yield Edge(region.parent or op, arguments, region.blocks[0].args)
            yield from (Edge(end, end.operands, op.results) for end in exits(region) if not warps)


def incoming(value: SSAValue) -> list[tuple[SSAValue, Operation]]:
    """The values of which `value` is always one, each with the op that hands it over.

    Empty if `value` is not only a copy.
    """
    owner, op = value.owner, op_of(value)
    passers = [] if op is None else [op]
    if isinstance(owner, Block) and owner.parent and owner is not owner.parent.first_block:
        passers = list(dict.fromkeys(use.operation for use in owner.uses))
        if not all(isinstance(branch, ControlFlow) for branch in passers):
            return []
    elif isinstance(owner, Block) and op is not None and not isinstance(op, ControlFlow):
        # The regions of partitions may belong to an op inside the one that declares them.
        passers += filter(None, [op.parent_op()])
    return [
        (source, edge.by)
        for passer in passers
        for edge in edges_of(passer, fx.of(passer))
        for source, target in zip(edge.sources, edge.targets, strict=False)
        if target is value
    ]


def alternatives(value: SSAValue) -> list[SSAValue]:
    return [source for source, _ in incoming(value)]


def copies_by(user: Operation, value: SSAValue) -> list[SSAValue]:
    """The values that `user` may make equal to `value`: by control flow, a select or a capture."""
    return [
        target
        for op in filter(None, (user, user.parent_op()))
        for edge in edges_of(op, fx.of(op))
        if edge.by is user
        for source, target in zip(edge.sources, edge.targets, strict=False)
        if source is value
    ]


def origin(value: SSAValue) -> fx.View | fx.Allocate | None:
    """The declaration that makes `value` a buffer."""
    op = op_of(value)
    declared = [] if op is None else fx.of(op).sure((fx.View, fx.Allocate))
    return next((effect for effect in declared if effect.result is value), None)


def views_behind(buffer: SSAValue) -> Iterator[fx.View]:
    """The view that `buffer` is, the view that its source is, and so on."""
    seen = {buffer}
    # An op with regions defines no view, and may be slow to ask.
    while isinstance(op := buffer.owner, Operation) and not op.regions:
        if not isinstance(view := origin(buffer), fx.View) or view.source in seen:
            return
        yield view
        seen.add(buffer := view.source)


def root_of(buffer: SSAValue) -> SSAValue:
    """The value of which `buffer` is a view, through any number of them."""
    for view in views_behind(buffer):
        buffer = view.source
    return buffer


def users_through_views(buffer: SSAValue) -> Iterator[Operation]:
    """Those of `buffer`, and of each value that is declared to be a view or a copy of it."""
    for op in users(buffer):
        yield op
        for effect in fx.of(op).sure((fx.View, fx.Forward)):
            if effect.source is buffer:
                yield from users_through_views(effect.result)
