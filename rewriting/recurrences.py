"""What a value of a loop will be some trips later."""

import operator
from collections.abc import Callable, Iterable

from xdsl.ir import Operation, SSAValue

from ..dialects import scf
from ..ir.interfaces import Carried
from ..ir.refusal import Refusal, demand
from ..ir.structure import block_of, children
from .builder import Builder
from .editing import clone_slice, erase_unused
from .loops import MOST_OPS, drop_carried, require_available, require_counted
from .queries import Filter, backward_slice, is_invariant, is_pure, is_speculatable, used_values


def recurrence(
    loop: scf.ForOp, *values: SSAValue, through: Filter = lambda _: True
) -> list[Operation]:
    """The ops of the body that `values` depend on, in this trip or in earlier ones, in order."""
    yielded = {carried.argument: carried.yielded for carried in loop.carried()}
    found: set[Operation] = set()
    pending = list(values)
    for value in pending:
        if value in yielded:
            pending.append(yielded.pop(value))
        ops = backward_slice(
            value, through=lambda op: op.parent_op() is loop and op not in found and through(op)
        )
        found.update(ops)
        pending += (used for op in ops for used in used_values(op) if used in yielded)
    return [op for op in children(loop) if op in found]


def carried_among(loop: scf.ForOp, values: Iterable[SSAValue]) -> list[Carried]:
    """Those whose arguments are among `values`, or are handed on to one of them as they are."""
    left, pending = {each.argument: each for each in loop.carried()}, list(values)
    for value in pending:
        pending += [left.pop(value).yielded] if value in left else []
    return [each for each in loop.carried() if each.argument not in left]


def drop_unused(
    loop: scf.ForOp, is_dispensable: Callable[[Operation], bool] = is_pure
) -> scf.ForOp:
    """Gives a new loop without the ops and carried values that serve only each other."""
    *body, _ = children(loop)
    kept = [op for op in body if not is_dispensable(op)]
    needed = [value for op in kept for value in used_values(op)]
    needed += (each.argument for each in loop.carried() if each.result.first_use)
    live = {*kept, *recurrence(loop, *needed)}
    needed += (value for op in live for value in used_values(op))
    used = carried_among(loop, needed)
    unused = [each for each in loop.carried() if each not in used]
    new = drop_carried(loop, unused)
    erase_unused(op for op in body if op not in live)
    erase_unused(backward_slice(*(each.initial for each in unused), through=is_pure))
    return new


def value_after(builder: Builder, loop: scf.ForOp, value: SSAValue, trips: int) -> SSAValue:
    """Computes `value` as it is `trips` trips after the current one, whether that is made or not.

    With `builder` in front of the loop, the current trip is the first. Refuses a value that depends
    on an op which is not speculatable, such as a load.
    """
    require_counted(loop)
    if (trips := operator.index(trips)) < 0:
        raise ValueError("an earlier trip cannot be computed from a later one")
    is_visible = is_invariant(value, loop) or block_of(value) is loop.body.block
    demand(is_visible, "it is not computed in every trip")
    ops = recurrence(loop, value)
    for op in ops:
        demand(is_speculatable(op), f"it depends on '{op.name}', which cannot run early", op)
    size = 1 + sum(1 for op in ops for _ in op.walk())
    demand(trips * size <= MOST_OPS, f"it would pass {MOST_OPS} ops")
    is_inside = loop.is_ancestor(builder.insertion_point.block)
    carried, counter = loop.carried(), loop.counter if is_inside else loop.lb
    state = {each.argument: each.argument if is_inside else each.initial for each in carried}
    made: list[Operation] = []
    recording = Builder(builder.insertion_point, builder.location)
    recording.operation_insertion_handler = [made.append]
    mapping: dict[SSAValue, SSAValue] = {}
    for _ in range(trips + 1):
        mapping = clone_slice(recording, ops, {**state, loop.counter: counter})
        state = {each.argument: mapping.get(each.yielded, each.yielded) for each in carried}
        counter = recording.add(counter, loop.step)
    found = mapping.get(value, value)
    erase_unused(op for op in made if op is not found.owner)
    kept = [op for op in made if op.parent is not None]
    own = set(kept)
    try:
        for op in kept:
            require_available((v for v in used_values(op) if v.owner not in own), op)
    except Refusal:
        erase_unused(kept)
        raise
    return found
