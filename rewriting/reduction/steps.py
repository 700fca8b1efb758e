"""The kinds of edit, in the order in which they are tried: those that gain the most come first."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from xdsl.dialects.builtin import UNKNOWN_LOC, ModuleOp
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import IRDLOperation, VariadicDef

from ...ir import effects as fx
from ...ir.interfaces import ControlFlow, Function
from ...ir.notes import without_notes
from ...ir.structure import is_constant, preceding
from ...ir.types import is_tensor, is_vector
from ...syntax.alias_parser import LOCATION_CLASSES
from ...syntax.source import surroundings_of
from ..queries import dominates, is_pure
from . import control, flows
from .draft import Draft, Edit, Filler, is_terminator


class Step(NamedTuple):
    name: str
    edits: Callable[[Draft], Iterable[Edit]]
    sweeps: bool = False
    """Pure ops go with their last user. That is quick, but one of them may be what matters."""
    is_joint: bool = True
    """Whether its edits are worth making several at a time."""
    most_chunks: int = sys.maxsize
    """A first, coarse step leaves finer work to a later one."""


def _without_locations(draft: Draft) -> Iterator[Edit]:
    if draft.has_locations:
        yield partial(setattr, draft, "has_locations", False)


def _single_locations(draft: Draft) -> Iterator[Edit]:
    for op in (draft.module, *draft.ops) if draft.has_locations else ():
        arguments = (a for region in op.regions for block in region.blocks for a in block.args)
        for located in (op, *arguments):
            if located.location is not UNKNOWN_LOC:
                yield partial(setattr, located, "location", UNKNOWN_LOC)


def _unused_text(draft: Draft) -> Iterator[Edit]:
    """The printer keeps aliases that the input never used, and those of all locations."""
    if (around := surroundings_of(draft.module)) is not None:
        aliases = [alias for alias in around.aliases if type(alias.value) not in LOCATION_CLASSES]
        yield partial(setattr, around, "aliases", aliases)
        yield partial(setattr, around, "used_aliases", {alias.name for alias in around.aliases})
        yield partial(setattr, around, "metadata", [])


def _erasable(draft: Draft, filler: Filler = Filler.ZERO) -> list[Operation]:
    values, steps = draft.counters
    needed = values if filler is Filler.ONE else values | steps
    ops = (op for op in draft.ops if needed.isdisjoint(op.results))
    return [op for op in ops if not (is_terminator(op) or draft.must_keep(op))]


def _erase(draft: Draft, op: Operation, filler: Filler) -> None:
    if draft.holds(op) and all(map(op.is_ancestor, draft.referrers(op))):
        draft.replace(op, [None] * len(op.results), filler)


def _functions(draft: Draft) -> Iterator[Edit]:
    for op in _erasable(draft):
        if isinstance(op, Function) and not draft.referrers(op):
            yield partial(_erase, draft, op, Filler.ZERO)


def _ops(draft: Draft, filler: Filler) -> Iterator[Edit]:
    for op in _erasable(draft, filler):
        is_used = any(result.first_use for result in op.results)
        if not (is_used and is_constant(op)) and (is_used or filler is Filler.ZERO):
            yield partial(_erase, draft, op, filler)


def _computes_tile(op: Operation) -> bool:
    """Most ops do, and most faults are in control flow and memory."""
    is_tile = any(is_tensor(type_) or is_vector(type_) for type_ in op.result_types)
    return is_tile and not is_constant(op) and is_pure(op)


def _is_plain_access(op: Operation) -> bool:
    """Nothing counts on it, as a wait does on a signal: to delete it makes no new race."""
    effects = fx.of(op)
    accesses = effects.sure(fx.Access)
    signals = effects.may(fx.MBarrierAction) or any(type(a.until) is fx.Signal for a in accesses)
    return bool(accesses) and not signals


def _has_effects(op: Operation) -> bool:
    return not (op.regions or is_pure(op))


def _chosen_ops(draft: Draft, is_chosen: Callable[[Operation], bool]) -> Iterator[Edit]:
    for op in _erasable(draft):
        if is_chosen(op):
            yield partial(_erase, draft, op, Filler.ZERO)


def _operands(op: Operation) -> Iterable[SSAValue]:
    return dict.fromkeys(op.operands)


def _earlier(op: Operation) -> Iterator[SSAValue]:
    """Values in front of `op`, the nearest first, that are not its operands."""
    inner: Operation | None = op
    while inner is not None and (block := inner.parent) is not None:
        blocks = [block]
        while (before := blocks[-1].prev_block) is not None:
            blocks.append(before)
        for each in blocks:
            ops = preceding(inner) if each is block else reversed(each.ops)
            values = (*(result for other in ops for result in other.results), *each.args)
            yield from (value for value in values if value not in op.operands)
        inner = None if isinstance(inner.parent_op(), Function) else inner.parent_op()


def _bypassed_ops(
    draft: Draft, choices: Callable[[Operation], Iterable[SSAValue]], rank: int
) -> Iterator[Edit]:
    """A result gives way to that one of the `choices` which is the `rank`th with its type."""

    def choice(op: Operation, result: SSAValue) -> SSAValue | None:
        alike = (v for v in choices(op) if v.type == result.type and dominates(v, op))
        return next(islice(alike, rank, None), None) if result.first_use else None

    def bypass(op: Operation) -> None:
        if draft.holds(op):
            draft.replace(op, [choice(op, result) for result in op.results], Filler.ZERO)

    for op in _erasable(draft):
        if any(choice(op, result) for result in op.results):
            yield partial(bypass, op)


def _optional_operands(draft: Draft) -> Iterator[Edit]:
    for op in draft.ops:
        if not isinstance(op, IRDLOperation) or isinstance(op, ControlFlow) or is_terminator(op):
            continue
        fields = op.get_irdl_definition().operands
        lists: list[Any] = [getattr(op, n) for n, kind in fields if isinstance(kind, VariadicDef)]
        optional = set[SSAValue]()
        for each in filter(None, lists):
            optional.update(each if hasattr(each, "__iter__") else [each])
        for index, value in enumerate(op.operands):
            if value in optional:
                yield partial(draft.drop_operand, (op, index))


def _attributes(draft: Draft) -> Iterator[Edit]:
    """A module's own say what hardware it is for, and one that bears on effects is no mere hint."""

    def drop(op: Operation, name: str) -> None:
        before, kept = fx.of(op), dict[str, Attribute](op.attributes)
        del op.attributes[name]
        if fx.of(op) != before:
            op.attributes = kept

    for op in draft.ops:
        if isinstance(op, IRDLOperation) and not isinstance(op, ModuleOp):
            declared = op.get_irdl_definition().attributes
            names = (name for name in without_notes(op.attributes) if name not in declared)
            yield from (partial(drop, op, name) for name in names)
        if isinstance(op, Function) and "arg_attrs" in op.properties:
            yield partial(op.properties.pop, "arg_attrs")


STEPS = (
    Step("dropping locations", _without_locations),
    Step("deleting functions", _functions),
    Step("zeroing tiles", partial(_chosen_ops, is_chosen=_computes_tile), True, most_chunks=2),
    Step(
        "deleting accesses", partial(_chosen_ops, is_chosen=_is_plain_access), True, most_chunks=8
    ),
    Step("deleting effects", partial(_chosen_ops, is_chosen=_has_effects), True, most_chunks=16),
    Step("dropping carried values", partial(flows.passed_values, filler=None), True, most_chunks=4),
    Step("deleting ops", partial(_ops, filler=Filler.ZERO), sweeps=True),
    Step("dropping partitions and cases", control.dropped_regions),
    Step("dropping carried values", partial(flows.passed_values, filler=None), sweeps=True),
    Step("inlining regions", control.inlined_regions, is_joint=False),
    Step("deciding branches", control.taken_branches, is_joint=False),
    Step("merging blocks", control.merged_blocks),
    Step("bypassing ops", partial(_bypassed_ops, choices=_operands, rank=0), sweeps=True),
    Step("dropping operands", _optional_operands, sweeps=True),
    Step("replacing ops by ones", partial(_ops, filler=Filler.ONE), sweeps=True),
    Step("replacing ops by arguments", partial(_ops, filler=Filler.ARGUMENT), sweeps=True),
    Step("bypassing ops", partial(_bypassed_ops, choices=_operands, rank=1), sweeps=True),
    Step("reusing values", partial(_bypassed_ops, choices=_earlier, rank=0), sweeps=True),
    Step("zeroing constants", partial(_chosen_ops, is_chosen=is_constant)),
    Step("zeroing carried values", partial(flows.passed_values, filler=Filler.ZERO)),
    Step("deleting ops", partial(_ops, filler=Filler.ZERO), is_joint=False),
    Step("replacing ops by arguments", partial(_ops, filler=Filler.ARGUMENT), is_joint=False),
    Step("dropping carried values", partial(flows.passed_values, filler=None), is_joint=False),
    Step("dropping attributes", _attributes),
    Step("dropping locations", _single_locations),
    Step("dropping aliases", _unused_text),
)
