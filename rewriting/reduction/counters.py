"""Finds what makes loops end. Zero in its place gives an endless loop, which is slow to test."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ...ir.cfg import ControlFlowGraph
from ...ir.interfaces import (
    Branch,
    CountedLoop,
    Edge,
    IntegerComparison,
    IntegerFunction,
    WhileLoop,
)
from ...ir.structure import block_of


class Counters(NamedTuple):
    values: set[SSAValue]
    """The integers in a loop that its test of whether to go on is computed from."""
    steps: set[SSAValue]
    """The values from outside by which those advance."""


class _Loop(NamedTuple):
    condition: SSAValue
    blocks: Sequence[Block]
    edges: Sequence[Edge]


def _loops(op: Operation) -> Iterator[_Loop]:
    if isinstance(op, WhileLoop):
        yield _Loop(op.condition.operands[0], list(op.walk_blocks()), list(op.edges()))
    for region in op.regions:
        if region.first_block is not region.last_block:
            graph = ControlFlowGraph(region)
            for header, blocks in graph.bodies.items():
                ends = [end for block in blocks if isinstance(end := block.last_op, Branch)]
                edges = [edge for end in ends for edge in end.edges()]
                for end in ends:
                    if end.parent is not None and graph.can_leave(end.parent, header):
                        yield _Loop(end.operands[0], blocks, edges)


def counters_in(ops: Iterable[Operation]) -> Counters:
    found = Counters(set(), set())
    for op in ops:
        if isinstance(op, CountedLoop):
            found.steps.add(op.step)
        for loop in _loops(op) if op.regions else ():
            _follow(loop, found)
    return found


def _follow(loop: _Loop, found: Counters) -> None:
    sources: dict[SSAValue, list[SSAValue]] = defaultdict(list)
    for edge in loop.edges:
        for source, target in zip(edge.sources, edge.targets, strict=False):
            sources[target].append(source)
    inside, pending = set(loop.blocks), [loop.condition]
    while pending:
        owner = (value := pending.pop()).owner
        if value in found.values or block_of(value) not in inside:
            continue
        if isinstance(owner, Block):
            found.values.add(value)
            pending += sources[value]
        elif isinstance(owner, IntegerFunction):
            found.values.add(value)
            pending += owner.operands
            if not isinstance(owner, IntegerComparison):
                found.steps.update(v for v in owner.operands if block_of(v) not in inside)
