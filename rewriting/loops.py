"""Transformations of counted loops. Each takes bounds that are known only at run time."""

import operator
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import cast

from xdsl.dialects.builtin import IntegerAttr, i1, i32
from xdsl.ir import Attribute, Block, BlockArgument, Operation, Region, SSAValue, SSAValues
from xdsl.rewriter import Rewriter

from ..analysis.scalars.trip_counts import trip_count
from ..dialects import arith, scf, ub
from ..ir import types
from ..ir.interfaces import Carried, Loop, Predicable, exits
from ..ir.refusal import demand
from ..ir.structure import ancestors, children, enclosing_function, is_triton, op_of
from .builder import Builder
from .editing import append_results, append_yielded, clone_slice, move, replace, replace_values
from .ordering import keeping_order
from .queries import (
    dominates,
    is_invariant,
    is_pure,
    is_speculatable,
    may_stop,
    used_values,
)

# Between two of Triton's passes, each op of such a loop must carry its stage or its partition.
_ANNOTATED = ("tt.scheduled_max_stage", "ttg.partition.stages", "ttg.partition")
STAGES = "tt.num_stages"
MOST_OPS = 100_000


def loops_in(root: Operation, *, innermost: bool = False) -> list[scf.ForOp]:
    """Each `scf.for`, inner ones first. With `innermost`, only those that hold no other loop."""
    loops = [op for op in root.walk(region_first=True) if isinstance(op, Loop)]
    outer = {around for loop in loops for around in ancestors(loop)} if innermost else ()
    return [loop for loop in loops if isinstance(loop, scf.ForOp) and loop not in outer]


def require_counted(loop: Operation) -> None:
    demand(isinstance(loop, scf.ForOp), "it is no scf.for")
    if loop.parent is None:
        raise ValueError("the loop has been replaced: go on with the one that was returned")


def require_available(values: Iterable[SSAValue], op: Operation) -> None:
    for value in values:
        demand(dominates(value, op), "a value is not yet computed where it is needed", op_of(value))


def require_unscheduled(loop: Operation) -> None:
    require_counted(loop)
    is_annotated = any(
        name in op.attributes for op in (loop, *ancestors(loop)) for name in _ANNOTATED
    )
    demand(not is_annotated, "Triton has begun to pipeline or to partition it")


def set_stages(loop: scf.ForOp, stages: int) -> None:
    """For Triton's pipeliner, which leaves a loop of one stage alone."""
    loop.attributes[STAGES] = IntegerAttr(stages, i32)


@contextmanager
def holding(builder: Builder, values: Sequence[SSAValue]) -> Generator[Operation]:
    """An op that uses `values` during the block, so that its operands follow any replacement."""
    holder = builder.insert(scf.YieldOp(*values))
    try:
        yield holder
    finally:
        Rewriter.erase_op(holder)


def add_carried(
    loop: scf.ForOp,
    initial: Sequence[SSAValue],
    advance: Callable[[Sequence[SSAValue]], Sequence[SSAValue]],
) -> list[SSAValue]:
    """Makes `loop` carry more values, and gives their last ones.

    `advance` gets their arguments, and gives their values for the next trip. If it raises, the loop
    carries what it did before.
    """
    require_counted(loop)
    body, first = loop.body.block, len(loop.results)
    loop.operands = [*loop.operands, *initial]
    arguments = [body.insert_arg(value.type, len(body.args)) for value in initial]
    results = append_results(loop, initial)
    append_yielded(body, arguments)
    end = exits(loop.body)[0]
    try:
        later = list(advance(arguments))
        if [value.type for value in later] != [value.type for value in initial]:
            raise ValueError("'advance' must give one value of the same type for each initial one")
    except Exception:
        for each in loop.carried()[first:]:
            replace_values((each.argument, each.result), (each.initial, each.initial))
            body.erase_arg(cast(BlockArgument, each.argument))
        loop.operands, end.operands = loop.operands[: 3 + first], end.operands[:first]
        loop.results = SSAValues(loop.results[:first])
        raise
    for position, value in enumerate(later, first):
        end.operands[position] = value
    return results


def drop_carried(loop: scf.ForOp, dropped: Collection[Carried]) -> scf.ForOp:
    """Gives a new loop without these of `loop.carried()`, whose users get the initial value."""
    require_counted(loop)
    gone, rows = {each.argument for each in dropped}, loop.carried()
    kept = [each for each in rows if each.argument not in gone]
    exits(loop.body)[0].operands = [each.yielded for each in kept]
    for each, argument in zip(rows, loop.body.block.args[1:], strict=True):
        if argument in gone:
            argument.replace_all_uses_with(each.initial)
            loop.body.block.erase_arg(argument)
    new = scf.ForOp(loop.lb, loop.ub, loop.step, [c.initial for c in kept], loop.detach_region(0))
    new.properties, new.attributes = dict(loop.properties), dict(loop.attributes)
    results = iter(Builder.before(loop).place(new).results)
    replace(loop, *(each.initial if each.argument in gone else next(results) for each in rows))
    return new


def placeholder(builder: Builder, type_: Attribute) -> SSAValue:
    """A value for a path on which it is not needed. Poison would spread to masks made from it."""
    try:
        return builder.constant(0, type_)
    except ValueError:
        return builder.emit(ub.PoisonOp(type_))


def branch(
    builder: Builder, condition: SSAValue, *sides: Callable[[Builder], Sequence[SSAValue]]
) -> scf.IfOp:
    """An `scf.if` whose two sides these functions fill. Each gives the values that it yields."""
    blocks = [Block() for _ in sides]
    for side, block in zip(sides, blocks, strict=True):
        inner = builder.at_end(block)
        inner.place(scf.YieldOp(*side(inner)))
    result_types = exits(then := Region(blocks[0]))[0].operand_types
    is_empty = blocks[1].first_op is blocks[1].last_op and not result_types
    return builder.place(scf.IfOp(condition, result_types, then, None if is_empty else [blocks[1]]))


def predicated(
    builder: Builder, op: Operation, get_condition: Callable[[], SSAValue | None]
) -> Sequence[SSAValue]:
    """Inserts `op` so that it does nothing unless the condition holds, and gives its results."""
    if is_speculatable(op) or (condition := get_condition()) is None:
        return builder.insert(op).results
    here = Builder(builder.insertion_point, op.location)
    if isinstance(op, Predicable) and (mask_type := op.mask_type) is not None:
        condition = here.splat(condition, mask_type)
        op.set_mask(condition if op.mask is None else here.and_(op.mask, condition))
        return builder.insert(op).results
    return branch(
        here,
        condition,
        lambda inner: inner.insert(op).results,
        lambda inner: [placeholder(inner, type_) for type_ in op.result_types],
    ).results


def _only_if(
    loop: scf.ForOp, condition: SSAValue, otherwise: Callable[[Builder], Sequence[SSAValue]]
):
    """Moves `loop` into the first side of a branch."""
    uses = [(use, index) for index, result in enumerate(loop.results) for use in result.uses]
    builder = Builder.after(loop)

    def inside(inner: Builder) -> Sequence[SSAValue]:
        move([loop], inner)
        return loop.results

    results = branch(builder, condition, inside, otherwise).results
    for use, index in uses:
        use.operation.operands[use.index] = results[index]


def _skip_if_empty(loop: scf.ForOp) -> None:
    """From now on, whatever is put right before or after `loop` runs only if it makes a trip."""
    if not trip_count(loop):
        initial = list(loop.iter_args)
        _only_if(loop, Builder.before(loop).runs(loop), lambda _: initial)


def version(loop: scf.ForOp, condition: SSAValue) -> tuple[scf.ForOp, scf.ForOp]:
    """`if condition { loop } else { a copy }`. Gives the two, for the caller to change."""
    require_unscheduled(loop)
    if condition.type != i1:
        raise ValueError(f"the condition must be an i1, not {condition.type}")
    require_available([condition], loop)
    copy = loop.clone()
    _only_if(loop, condition, lambda inner: inner.insert(copy).results)
    return loop, copy


def hoist(loop: scf.ForOp, ops: Iterable[Operation], *, guarded: bool = False) -> None:
    """Moves `ops`, which stand right in the body, in front of `loop`.

    That their effects allow it is for the caller to know. With `guarded` they run only if the loop
    does; without, they must be speculatable unless it is sure to. What may be undefined stays
    behind an op that may end the program, such as the assertion that rules it out.
    """
    require_unscheduled(loop)
    ops = list(dict.fromkeys(ops))
    moved: set[Operation | Block] = set()
    reached = _reached(loop, set(ops))
    for op in ops:
        is_ready = all(is_invariant(v, loop) or v.owner in moved for v in used_values(op))
        demand(op.parent_op() is loop, "it does not run in every trip", op)
        demand(op.next_op is not None, "it ends the body", op)
        demand(is_ready, "an operand changes from trip to trip", op)
        if not is_speculatable(op):
            demand(guarded or trip_count(loop), "the loop may not run", op)
            demand(op in reached, "an op before it may end the program", op)
        moved.add(op)
    with keeping_order(*ops):
        if guarded and ops:
            _skip_if_empty(loop)
        move(ops, Builder.before(loop))


def _reached(loop: scf.ForOp, leaving: Collection[Operation] = ()) -> set[Operation]:
    """The ops that a trip is sure to get to, once `leaving` have left it."""
    return set(takewhile(lambda op: op in leaving or not may_stop(op), children(loop)))


def hoist_invariants(loop: scf.ForOp) -> list[Operation]:
    """Hoists each pure op whose operands are the same in every trip, and gives them."""
    require_unscheduled(loop)
    found: dict[Operation | Block, None] = {}
    sure = _reached(loop) if trip_count(loop) else ()
    for op in children(loop):
        can_move = is_pure if op in sure else is_speculatable
        if all(is_invariant(v, loop) or v.owner in found for v in used_values(op)) and can_move(op):
            found[op] = None
    ops = [op for op in children(loop) if op in found]
    hoist(loop, ops)
    return ops


def emit_trip(
    builder: Builder, loop: scf.ForOp, counter: SSAValue, carried: Iterable[SSAValue]
) -> list[SSAValue]:
    """Inserts a copy of the body, and gives what it yields."""
    *ops, end = children(loop)
    arguments = dict[SSAValue, SSAValue](
        zip(loop.body.block.args, (counter, *carried), strict=True)
    )
    mapping = clone_slice(builder, ops, arguments)
    return [mapping.get(value, value) for value in end.operands]


def peel(loop: scf.ForOp, *, last: bool = False) -> None:
    """Takes the first trip out of `loop`, or the last. Both run only if the loop would have."""
    require_unscheduled(loop)
    demand(trip_count(loop) != 0, "it makes no trip")
    with keeping_order(loop):
        peel_as_it_is(loop, last)


def peel_as_it_is(loop: scf.ForOp, last: bool) -> None:
    """With no checks, and no barriers or fences added."""
    _skip_if_empty(loop)
    before = Builder.before(loop)
    if not last:
        carried = emit_trip(before, loop, loop.lb, loop.iter_args)
        loop.operands = [before.counter_after(loop, 1), loop.ub, loop.step, *carried]
        return
    count = trip_count(loop)
    final = before.counter_after(
        loop, count - 1 if count else before.sub(before.trip_count(loop), 1)
    )
    loop.operands[1] = final
    uses = [(use, index) for index, result in enumerate(loop.results) for use in result.uses]
    results = emit_trip(Builder.after(loop), loop, final, loop.results)
    for use, index in uses:
        use.operation.operands[use.index] = results[index]


def split(loop: scf.ForOp, cuts: Sequence[SSAValue | int], own: int = 0) -> list[scf.ForOp]:
    """Gives loops in a row that share out the trips. Number `own` is `loop`, the rest are copies.

    `cuts` count the trips before each but the first. They must not fall, nor pass the trip count.
    """
    require_unscheduled(loop)
    values = [cut for cut in cuts if isinstance(cut, SSAValue)]
    if not 0 <= own <= len(cuts) or any(value.type != loop.lb.type for value in values):
        raise ValueError("a cut must have the counter's type, and `own` be one of the loops")
    require_available(values, loop)
    before, after = Builder.before(loop), Builder.after(loop)
    # As `lb + step * trips`, in which Triton sees what divides the counter.
    starts = [before.counter_after(loop, cut) for cut in cuts]
    # Were an end a plain multiple of the step, LLVM would widen the counter, and with it each
    # element of what is compared with it, to 64 bits: that spills.
    ends = [
        start
        if isinstance(cut, int)
        else before.select(before.compare("eq", cut, before.trip_count(loop)), loop.ub, start)
        for cut, start in zip(cuts, starts, strict=True)
    ]
    ranges = list(zip((loop.lb, *starts), (*ends, loop.ub), strict=True))
    with keeping_order(loop):
        parts = [before.insert(loop.clone()) for _ in cuts[:own]]
        parts += [loop, *(after.insert(loop.clone()) for _ in cuts[own:])]
        replace_values(loop.results, parts[-1].results)
        carried = list(loop.iter_args)
        for part, bounds in zip(parts, ranges, strict=True):
            part.operands, carried = [*bounds, part.step, *carried], part.results
    return parts


def unroll(loop: scf.ForOp, factor: int) -> scf.ForOp:
    """Gives a new loop that makes `factor` trips at a time. `loop` makes the rest, or is erased."""
    require_unscheduled(loop)
    factor = operator.index(factor)
    count, step = trip_count(loop), arith.constant_int(loop.step)
    demand(factor > 1, "the factor is below 2")
    demand(count is None or count >= factor, f"it makes fewer than {factor} trips")
    demand(factor * sum(1 for _ in loop.walk()) <= MOST_OPS, f"it would pass {MOST_OPS} ops")
    fits = 0 < factor * (step or 1) < 1 << types.bit_width(loop.step.type) - 1
    demand(fits, "its step would not be a positive number of its type")
    with keeping_order(loop):
        return _unroll(loop, factor, count, step)


def _unroll(loop: scf.ForOp, factor: int, count: int | None, step: int | None) -> scf.ForOp:
    before = Builder.before(loop)
    if count is None:
        trips = before.trip_count(loop)
        end = before.counter_after(
            loop, before.sub(trips, before.rem(trips, factor, unsigned=True))
        )
    else:
        end = before.counter_after(loop, count - count % factor)
    stride = before.constant(factor * step, loop.step) if step else before.mul(loop.step, factor)
    body = Block(arg_types=loop.body.block.arg_types)
    for new, old in zip(body.args, loop.body.block.args, strict=True):
        new.name_hint = old.name_hint
    inner = before.at_end(body)
    counter, *carried = cast(Sequence[SSAValue], body.args)
    for trip in range(factor):
        counter = inner.add(counter, loop.step) if trip and loop.counter.first_use else counter
        carried = emit_trip(inner, loop, counter, carried)
    inner.place(scf.YieldOp(*carried))
    unrolled = before.place(scf.ForOp(loop.lb, end, stride, loop.iter_args, body))
    unrolled.properties, unrolled.attributes = dict(loop.properties), dict(loop.attributes)
    if count is not None and count % factor == 0:
        replace(loop, *unrolled.results)
        return unrolled
    loop.operands = [end, loop.ub, loop.step, *unrolled.results]
    if is_triton(enclosing_function(loop)):
        # So few trips are not worth pipelining or warps of their own.
        loop.attributes = {}
        set_stages(loop, 1)
    return unrolled
