"""Finds the conditions whose outcomes are known wherever an op runs."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from xdsl.ir import Block, Operation, Region, SSAValue

from ...ir import effects as fx
from ...ir.interfaces import Assumption, Branch, Choice
from .slicing import Slice

_MOST_GUARDS = 256


class Guards:
    def __init__(self, body: Region, code: Slice) -> None:
        self._graphs = code.graphs
        self._assumed: dict[Block | None, list[SSAValue]] = {}
        self.steady: set[SSAValue] = {*body.blocks[0].args, *code.outside}
        """The values that no trip count and no path goes into.

        A run sees a counter as a plain number, so what it shows of any other value may be untrue
        in a later trip.
        """
        for op in (*code.prologue(), *filter(code.live.__contains__, code.effects)):
            if isinstance(op, Assumption):
                self._assumed.setdefault(op.parent, []).append(op.operands[0])
            elif op.regions:
                for effect in code.effects[op].sure(fx.Concurrent):
                    for part in effect.partitions:
                        pairs = zip(part.region.blocks[0].args, part.arguments, strict=False)
                        self.steady.update(own for own, given in pairs if given in self.steady)
            elif op not in code.callees and self.steady.issuperset(op.operands):
                self.steady.update(op.results)

    def of(self, op: Operation) -> list[SSAValue]:
        """The steady ones, from the innermost."""
        around = islice(self._around(op), _MOST_GUARDS)
        return [condition for condition in around if condition in self.steady]

    def _around(self, op: Operation) -> Iterator[SSAValue]:
        while (block := op.parent) is not None and (region := block.parent) is not None:
            yield from self._assumed.get(block, ())
            graph = self._graphs.get(region)
            while graph is not None and block is not graph.order[0]:
                sources, block = graph.predecessors[block], graph.dominators[block]
                yield from self._assumed.get(block, ())
                last = block.last_op
                is_branch = isinstance(last, Branch) and last.case_numbers is None
                if last and is_branch and len(sources) == 1 and len(set(last.successors)) == 2:
                    yield last.operands[0]
            if region.parent is None:
                return
            op = region.parent
            if isinstance(op, Choice) and op.selector is not None and op.case_numbers is None:
                yield op.selector
