"""Runs chosen loads of a loop some trips ahead, together with what computes their addresses.

That memory allows it is for the caller to know.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import takewhile
from typing import cast

from xdsl.ir import Operation, OpResult, SSAValue

from ..dialects import scf, tt, ttg
from ..ir.refusal import demand
from ..ir.structure import ancestors, children
from .builder import Builder, number_attr
from .editing import replace
from .loops import add_carried, predicated
from .pipeliner import software_pipeline
from .queries import backward_slice, is_invariant, is_pure, used_values
from .recurrences import carried_among, drop_unused, recurrence


def ops_around(op: Operation, loop: Operation) -> list[Operation]:
    """Those inside `loop`, outermost first."""
    return list(takewhile(lambda outer: outer is not loop, ancestors(op)))[::-1]


def inputs_of(loop: scf.ForOp, op: Operation) -> list[SSAValue]:
    """Its operands, and the conditions of the branches around it. Refuses any other op there."""
    for outer in (around := ops_around(op, loop)):
        demand(isinstance(outer, scf.IfOp), f"it depends on the inside of '{outer.name}'", op)
    return [*used_values(op), *(outer.operands[0] for outer in around)]


def prerequisites(loop: scf.ForOp, values: Iterable[SSAValue]) -> list[Operation]:
    """The ops of the loop, at any depth, that `values` depend on, in this trip or earlier ones."""
    yielded = {carried.argument: carried.yielded for carried in loop.carried()}
    found: dict[Operation, None] = {}
    pending = list(values)
    for value in pending:
        if value in yielded:
            pending.append(yielded.pop(value))
        elif isinstance(value, OpResult) and not is_invariant(value, loop):
            pending += () if value.op in found else inputs_of(loop, value.op)
            found |= dict.fromkeys(value.op.walk())
    return list(found)


def lift(loop: scf.ForOp, op: Operation) -> Sequence[SSAValue]:
    """Takes `op` out of the branches around it, with what it needs from them, and gives its new
    results. Each op still runs only if it would have, unless it is speculatable."""
    if not (branches := ops_around(op, loop)):
        return op.results
    builder, results = Builder.before(top := branches[0]), op.results
    moving = {op, *backward_slice(*inputs_of(loop, op), through=top.is_ancestor)}
    for each in [inner for inner in top.walk() if inner in moving]:
        results = predicated(builder, each.clone(), partial(_is_reached, builder, loop, each))
        replace(each, *results)
    return results


def _is_reached(builder: Builder, loop: scf.ForOp, op: Operation) -> SSAValue:
    conditions = [
        outer.operands[0]
        if outer.regions[0].is_ancestor(op)
        else builder.compare("eq", outer.operands[0], 0)
        for outer in ops_around(op, loop)
    ]
    return reduce(builder.and_, conditions)


def define_masked_lanes(ops: Iterable[Operation]) -> None:
    """So that nothing is computed from what a mask has left undefined."""
    for op in ops:
        if isinstance(op, tt.LoadOp) and op.other is None and op.mask_type is not None:
            builder = Builder.before(op)
            if number_attr(0, op.result.type) is not None:
                mask = op.mask or builder.constant(1, op.mask_type)
                op.set_mask(mask, builder.constant(0, op.result))


def lift_all(loop: scf.ForOp, loads: Collection[Operation]) -> dict[Operation, Operation]:
    """Gives the op of the body that now stands for each."""
    needed = {each for load in loads for each in prerequisites(loop, inputs_of(loop, load))}
    define_masked_lanes(load for load in loads if load in needed)
    ordered = [op for op in loop.walk() if op in loads]
    return {load: cast(OpResult, lift(loop, load)[0]).op for load in ordered}


def run_ahead(loop: scf.ForOp, leads: Mapping[Operation, int]) -> scf.ForOp:
    """Replaces `loop` by one in which each of these loads runs that many trips early. A load's
    lead must exceed those of the loads that need it, and no other access may be among them."""
    loads = {op: leads[load] for load, op in lift_all(loop, leads).items()}
    early: dict[Operation, int] = {}
    for lead in sorted(set(loads.values()), reverse=True):
        group = [op for op in loads if loads[op] == lead]
        early |= dict.fromkeys(_own_recurrence(loop, group, loads), lead)
    loop = drop_unused(loop, only_computes)
    last, (*body, _) = max(loads.values()), children(loop)
    rest = [op for op in body if op not in early and op not in loads]
    order = [*(op for op in body if op in early), *loads, *rest]
    stages = {op: last - (early.get(op) or loads.get(op, 0)) for op in order}
    return drop_unused(software_pipeline(loop, stages))


def only_computes(op: Operation) -> bool:
    return is_pure(op) or isinstance(op, ttg.ConvertLayoutOp)


def _own_recurrence(
    loop: scf.ForOp, group: Sequence[Operation], loads: Collection[Operation]
) -> list[Operation]:
    """Gives the loads of `group` a copy of what they need, up to other `loads`. What the rest of
    the body shared with them would otherwise wait in registers too."""
    operands = [value for load in group for value in used_values(load)]
    ops = recurrence(loop, *operands, through=lambda op: op not in loads)
    carried = carried_among(loop, [*operands, *(value for op in ops for value in used_values(op))])
    copies: list[Operation] = []

    def advance(arguments: Sequence[SSAValue]) -> list[SSAValue]:
        mapping = {each.argument: new for each, new in zip(carried, arguments, strict=True)}
        for op in ops:
            copies.append(Builder.after(op).insert(op.clone(mapping)))
        for user in (inner for load in group for inner in load.walk()):
            user.operands = [mapping.get(value, value) for value in user.operands]
        return [mapping.get(each.yielded, each.yielded) for each in carried]

    add_carried(loop, [each.initial for each in carried], advance)
    return copies
