"""Takes control flow apart: regions, partitions, calls and branches."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, cast

from xdsl.dialects.builtin import DenseArrayBase
from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects import cf
from ...ir import effects as fx
from ...ir.cfg import ControlFlowGraph, successors
from ...ir.interfaces import Branch, Choice, CountedLoop, Function
from ...ir.program import Program
from .draft import Draft, Edit, Filler, is_terminator, substitute
from .flows import links_of


def _regions_run_by(op: Operation) -> Sequence[Region]:
    if isinstance(op, Function) or is_terminator(op):
        return ()
    for concurrent in fx.of(op).sure(fx.Concurrent):
        return [partition.region for partition in concurrent.partitions]
    return op.regions


def inlined_regions(draft: Draft) -> Iterator[Edit]:
    """One run of a region, or of a function with one caller, takes the place of the op."""
    program = Program()
    for op in draft.ops:
        for region in _regions_run_by(op) if op.regions else ():
            if len(region.blocks) == 1:
                yield partial(_inline, draft, op, region.block)
        for call in fx.of(op).sure(fx.Call):
            callee = program.callee(op, call)
            if callee and len(callee.regions[0].blocks) == 1 and draft.referrers(callee) == [op]:
                yield partial(_inline, draft, op, callee.regions[0].block)


def _inline(draft: Draft, op: Operation, block: Block) -> None:
    owner = block.parent_op()
    if not (draft.holds(op) and draft.holds(block)) or owner is None or block.is_ancestor(op):
        return
    end = block.last_op if block.last_op and is_terminator(block.last_op) else None
    slots = {
        target: slot
        for slot, target in reversed(links_of(op, Program()))
        if isinstance(slot, tuple) and (slot[0] is end or target not in op.results)
    }
    first: list[SSAValue | None] = []
    for argument in block.args:
        by, index = slots.get(argument, (None, 0))
        if by is not None and (by is op or by is owner):
            first.append(by.operands[index])
        elif isinstance(op, CountedLoop) and argument is op.counter:
            first.append(op.lb)
        else:
            zero = draft.stand_in(argument.type, op, Filler.ZERO)
            first.append(zero or draft.stand_in(argument.type, op, Filler.ARGUMENT))
    for argument, value in zip(block.args, first, strict=True):
        substitute(argument, cast(SSAValue, value))
    last: list[SSAValue | None] = [None] * len(op.results)
    for position, result in enumerate(op.results) if end is not None else ():
        index = slots[result][1] if result in slots else position
        yielded = end.operands[index : index + 1] if end is not None else ()
        last[position] = next((value for value in yielded if value.type == result.type), None)
    for inner in list(block.ops):
        if inner is not end:
            inner.detach()
            cast(Block, op.parent).insert_op_before(inner, op)
    is_called = not op.is_ancestor(block)
    if not draft.replace(op, last, Filler.ZERO):
        draft.replace(op, last, Filler.ARGUMENT)
    if is_called:
        draft.replace(owner, (), Filler.ZERO)


def dropped_regions(draft: Draft) -> Iterator[Edit]:
    """A partition, a case or an `else`."""
    for op in draft.ops:
        if isinstance(op, Choice) or (op.regions and fx.of(op).sure(fx.Concurrent)):
            for region in _regions_run_by(op)[1:]:
                if region.first_block and not any(map(draft.must_keep, region.walk())):
                    yield partial(_drop_region, op, region)


def _drop_region(op: Operation, region: Region) -> None:
    if (holder := region.parent) is None:
        return
    if isinstance(op, Choice) and op.case_numbers is None:
        _erase_blocks(list(region.blocks))
        return
    # Arrays with an entry for each such region may have one more in front, for the default.
    count = len(holder.regions) - (holder is op)
    from_end = holder.get_region_index(region) - len(holder.regions)
    for name, array in op.properties.items():
        if isinstance(array, DenseArrayBase):
            array = cast(Any, array)
            if len(entries := list(array.get_values())) in (count, count + 1):
                del entries[from_end]
                op.properties[name] = DenseArrayBase.from_list(array.elt_type, entries)
    holder.detach_region(region).drop_all_references()


def taken_branches(draft: Draft) -> Iterator[Edit]:
    """A branch always goes one way. A loop that it would no longer leave makes one trip."""
    for op in draft.ops:
        if isinstance(op, Branch) and len(op.successors) > 1:
            yield from (partial(_take, draft, op, way) for way in range(len(op.successors)))


def _take(draft: Draft, branch: Branch, way: int) -> None:
    if not draft.holds(branch) or (block := branch.parent) is None or block.parent is None:
        return
    graph = ControlFlowGraph(block.parent)
    if block not in graph.rank:
        return
    inside = graph.bodies.get(block, ())
    ways_out = [index for index, to in enumerate(branch.successors) if to not in inside]
    if branch.successors[way] in inside and ways_out:
        for latch in graph.predecessors[block]:
            if latch in inside and len(successors(latch)) == 1 and latch.last_op is not None:
                _jump(latch.last_op, branch, ways_out[0], block.args)
    _jump(branch, branch, way)
    reached = ControlFlowGraph(block.parent).rank
    _erase_blocks([other for other in block.parent.blocks if other not in reached])


def _jump(old: Operation, like: Branch, way: int, arguments: Sequence[SSAValue] = ()) -> None:
    """`old` goes where `like` does. What it passed stands for `arguments`."""
    passed = dict(zip(arguments, old.operands, strict=False))
    values = (passed.get(value, value) for value in like.successor_operands(way))
    new = cf.BranchOp(like.successors[way], *values)
    new.location = old.location
    block = cast(Block, old.parent)
    block.erase_op(old)
    block.add_op(new)


def _erase_blocks(blocks: list[Block]) -> None:
    for block in blocks:
        cast(Region, block.parent).detach_block(block).drop_all_references()


def merged_blocks(draft: Draft) -> Iterator[Edit]:
    """A block joins the only one that leads to it, and one that nothing reaches goes."""
    for op in draft.ops:
        for region in op.regions:
            if len(region.blocks) > 1:
                yield from (partial(_merge, block) for block in list(region.blocks)[1:])


def _merge(block: Block) -> None:
    if block.parent is None:
        return
    graph = ControlFlowGraph(block.parent)
    if block not in graph.rank:
        _erase_blocks([other for other in block.parent.blocks if other not in graph.rank])
        return
    (before, *others) = graph.predecessors[block]
    branch = before.last_op
    if others or not isinstance(branch, Branch) or len(branch.successors) > 1:
        return
    for argument, value in zip(block.args, branch.successor_operands(0), strict=True):
        substitute(argument, value)
    before.erase_op(branch)
    for op in list(block.ops):
        op.detach()
        before.add_op(op)
    _erase_blocks([block])
