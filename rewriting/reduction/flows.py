"""Drops a value that is passed on: loop-carried, yielded, captured, or an argument or result.

Such a value has several definitions and operands, which must all go together. They are the
connected parts of the graph whose edges the ops' interfaces and effects give.
"""

from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from xdsl.ir import Block, BlockArgument, Operation, SSAValue

from ...ir import effects as fx
from ...ir.interfaces import ControlFlow, Function, exits
from ...ir.program import Program
from ...ir.structure import is_constant, op_of
from ..queries import dominates
from .draft import Draft, Edit, Filler, Slot, signature_of, substitute

Node = Slot | SSAValue
Link = tuple[Node, Node]


@contextmanager
def _told_apart(ops: Sequence[Operation]) -> Generator[dict[SSAValue, Slot]]:
    """An edge names values, but one value may be in several slots. Meanwhile each has its own."""
    saved = [(op, tuple(op.operands)) for op in ops]
    slots: dict[SSAValue, Slot] = {}
    for op in ops:
        op.operands = Block(arg_types=op.operand_types).args
        slots |= {marker: (op, index) for index, marker in enumerate(op.operands)}
    try:
        yield slots
    finally:
        for op, operands in saved:
            op.operands = operands


def _slots(op: Operation) -> list[Slot]:
    return [(op, index) for index in range(len(op.operands))]


def links_of(op: Operation, program: Program) -> list[Link]:
    """Each slot whose value `op` hands on, with the argument or result that gets it."""
    found: list[Link] = []
    if isinstance(op, ControlFlow):
        with _told_apart([op, *(end for region in op.regions for end in exits(region))]) as slots:
            for _, sources, targets in op.edges():
                found += ((slots[s], t) for s, t in zip(sources, targets, strict=False))
        return found
    for effect in fx.of(op).sure((fx.Forward, fx.Concurrent, fx.Call)):
        if isinstance(effect, fx.Forward):
            pairs = zip(_slots(op), op.operands, op.results, strict=False)
            found += ((s, r) for s, v, r in pairs if v is effect.source and r is effect.result)
        elif isinstance(effect, fx.Concurrent):
            for partition in effect.partitions:
                holder, arguments = partition.region.parent or op, partition.region.blocks[0].args
                found += zip(_slots(holder), arguments, strict=False)
                for end in exits(partition.region):
                    found += zip(_slots(end), op.results, strict=False)
        elif (callee := program.callee(op, effect)) is not None:
            body = callee.regions[0]
            found += zip(_slots(op), body.blocks[0].args, strict=False)
            for end in exits(body):
                found += zip(_slots(end), op.results, strict=False)
    return found


def _signature_links(function: Function, draft: Draft) -> Iterator[Link]:
    signature, body = signature_of(function), function.regions[0]
    if signature is None or body.first_block is None:
        return
    if all(fx.of(other).sure(fx.Call) for other in draft.referrers(function)):
        yield from ((each, each) for each in body.first_block.args[: len(signature.inputs)])
        returns = [_slots(end) for end in exits(body) if end.operands]
        for slots in returns:
            yield from zip(returns[0], slots, strict=False)


def _parts(links: Sequence[Link]) -> list[list[Node]]:
    neighbours: dict[Node, list[Node]] = {}
    for first, second in links:
        neighbours.setdefault(first, []).append(second)
        neighbours.setdefault(second, []).append(first)
    parts: list[list[Node]] = []
    seen: set[Node] = set()
    for start in neighbours:
        if start not in seen:
            seen.add(start)
            parts.append(part := [start])
            for node in part:
                part += (new := [n for n in dict.fromkeys(neighbours[node]) if n not in seen])
                seen.update(new)
    return parts


def passed_values(draft: Draft, filler: Filler | None) -> Iterator[Edit]:
    """Their users get a stand-in or, with no `filler`, a value that was passed in."""
    program = Program()
    links: list[Link] = []
    for op in draft.ops:
        links += _signature_links(op, draft) if isinstance(op, Function) else links_of(op, program)
    parts = (part for part in _parts(links) if draft.counters.values.isdisjoint(part))
    return (partial(_drop, draft, part, filler) for part in parts)


def _drop(draft: Draft, part: list[Node], filler: Filler | None) -> None:
    slots = [node for node in part if not isinstance(node, SSAValue)]
    values = [node for node in part if isinstance(node, SSAValue)]
    sources = [op.operands[index] for op, index in slots if op.operands[index] not in values]
    replacements: list[tuple[SSAValue, SSAValue]] = []
    for value in values:
        users = [use.operation for use in value.uses if (use.operation, use.index) not in slots]
        if users and draft.is_needed(value):
            if filler is None:
                new = _passed_in(value, sources, users)
            else:
                new = draft.stand_in(value.type, _first_to_see(value), filler)
            if new is None:
                return
            replacements.append((value, new))
    for value, new in replacements:
        substitute(value, new)
    for slot in slots:
        draft.drop_operand(slot)
    for value in values:
        draft.drop_definition(value)


def _first_to_see(value: SSAValue) -> Operation:
    op = value.block.first_op if isinstance(value, BlockArgument) else op_of(value)
    assert op is not None
    return op


def _passed_in(value: SSAValue, sources: list[SSAValue], users: list[Operation]) -> SSAValue | None:
    for source in sources:
        if source.type == value.type and all(dominates(source, user) for user in users):
            return source
    for owner in (source.owner for source in sources if source.type == value.type):
        if isinstance(owner, Operation) and is_constant(owner) and isinstance(value, BlockArgument):
            value.block.insert_op_before(copy := owner.clone(), _first_to_see(value))
            return copy.results[0]
    return None
