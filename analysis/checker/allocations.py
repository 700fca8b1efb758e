"""What Triton's allocator knows: which buffers a value may name, and when each lives."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cached_property
from typing import NamedTuple

from xdsl.ir import Block, Operation, SSAValue

from ...ir import effects as fx
from ...ir.interfaces import Loop
from ...ir.structure import enclosing_function
from .geometry import LARGEST
from .slicing import ON_CHIP, Slice

Root = SSAValue | Operation
"""A buffer, or the op that owns some scratch. It is the `memory` of footprints with no address."""


class _Lifetime(NamedTuple):
    function: Operation | None
    first: int
    last: int


class Allocations:
    def __init__(self, code: Slice) -> None:
        self._code = code
        self.views: dict[SSAValue, fx.View] = {}
        self.spaces: dict[Root, fx.Space] = {}
        """For each that the kernel makes itself, and that has no address yet."""
        self.uncertain: set[Root] = set()
        """The ops that may turn out to need no scratch."""
        self._ranges: dict[Root, tuple[fx.Space, range]] = {}
        self._roots: dict[SSAValue, list[Root]] = {}
        for op, effects in code.effects.items():
            for effect in effects.sure():
                if isinstance(effect, fx.View):
                    self.views[effect.result] = effect
                elif isinstance(effect, fx.Allocate) and effect.space & ON_CHIP:
                    self._add(effect.result, op, effect.space, effect)
                elif isinstance(effect, fx.Write) and isinstance(effect.buffer, fx.Scratch):
                    self._add(op, op, fx.Space.SHARED, effect.buffer)
                    if not any(map(_meets_other_warps, effects.sure())):
                        self.uncertain.add(op)

    def _add(self, root: Root, op: Operation, space: fx.Space, at: fx.Allocate | fx.Scratch):
        if at.offset is None:
            self.spaces[root] = space
        elif enclosing_function(op) in self._code.callees.values():
            self._ranges[root] = (space, range(LARGEST))
        else:
            self._ranges[root] = (space, range(at.offset, at.offset + (at.size or 1)))

    def roots(self, value: SSAValue) -> list[Root]:
        if value not in self._roots:
            self._roots[value] = [v for v in self._ancestors(value) if not self._sources(v)]
        return self._roots[value]

    def _sources(self, value: SSAValue) -> list[SSAValue]:
        view = self.views.get(value)
        return self._code.sources_of(value) if view is None else [view.source]

    def _ancestors(self, value: SSAValue) -> list[SSAValue]:
        found, seen = [value], {value}
        for each in found:
            found += (new := [source for source in self._sources(each) if source not in seen])
            seen.update(new)
        return found

    def bank(self, root: Root) -> Hashable:
        """Equal for two that may overlap."""
        return self._ranges[root][0] if root in self._ranges else root

    def overlap(self, first: Root, second: Root) -> bool:
        """For two of one bank."""
        if first is second:
            return True
        mine, theirs = self._ranges[first][1], self._ranges[second][1]
        return mine.start < theirs.stop and theirs.start < mine.stop

    def may_be_overlaid(self, first: Root, second: Root) -> bool:
        """Whether two with no address are never alive together, so that they may get the same."""
        if self.spaces[first] is not self.spaces[second]:
            return False
        mine, theirs = self._lifetimes[first], self._lifetimes[second]
        are_apart = mine.last < theirs.first or theirs.last < mine.first
        return are_apart and mine.function is theirs.function

    @cached_property
    def _lifetimes(self) -> dict[Root, _Lifetime]:
        """Each is one span of the text, from the first of its names to the last use of any."""
        code, ranks = self._code, defaultdict[Root, list[int]](list)
        owners = {r: r if isinstance(r, Operation) else _definer(r) for r in self.spaces}
        functions = {root: enclosing_function(op) for root, op in owners.items()}
        for root, op in owners.items():
            ranks[root] += (code.rank(op), code.rank(_last_in(op)))
        for value in (*self.spaces, *self.views, *code.copied()):
            if isinstance(value, SSAValue):
                for root in self.roots(value):
                    if root in functions and functions[root] is enclosing_function(_definer(value)):
                        ranks[root] += map(code.rank, self._keepers(value))
        return {root: _Lifetime(functions[root], min(r), max(r)) for root, r in ranks.items()}

    def _keepers(self, value: SSAValue) -> Iterator[Operation]:
        """Ops at which `value` is alive: a use keeps it to the end of a loop that it enters."""
        code, definer = self._code, _definer(value)
        if isinstance(value.owner, Block) or not definer.regions:
            yield definer
        home = definer.parent
        for use in value.uses:
            op = use.operation
            if op not in code.effects:
                continue
            yield op
            while True:
                is_concurrent = code.effects.get(op, fx.NOTHING).sure(fx.Concurrent)
                if is_concurrent or (op is not use.operation and isinstance(op, Loop)):
                    yield _last_in(op)
                if (block := op.parent) is None or block.parent is None:
                    break
                if (graph := code.graphs.get(block.parent)) is not None:
                    headers = {*graph.headers[block]} - {*graph.headers.get(home or block, ())}
                    inside = (b for b in graph.order if headers.intersection(graph.headers[b]))
                    yield from (b.last_op for b in inside if b.last_op is not None)
                if block.parent is (home and home.parent) or (op := block.parent.parent) is None:
                    break


def _meets_other_warps(effect: fx.Effect) -> bool:
    is_barrier = isinstance(effect, fx.Barrier) and effect.scope is not fx.Scope.WARP
    return is_barrier or isinstance(effect, fx.Concurrent)


def _definer(value: SSAValue) -> Operation:
    op = value.owner if isinstance(value.owner, Operation) else value.owner.first_op
    assert op is not None
    return op


def _last_in(op: Operation) -> Operation:
    while ends := [b.last_op for r in op.regions for b in r.blocks if b.last_op is not None]:
        op = ends[-1]
    return op
