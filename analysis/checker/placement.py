"""The forward dataflow by which each of Triton's late passes places its barriers or its fences.

Accesses are *pending* from their op on, along every path, until the next barrier or fence. An op
that conflicts with a pending one gets a barrier or a fence before it.
"""

from __future__ import annotations

import heapq
from collections import defaultdict
from typing import NamedTuple

from xdsl.ir import Block, Operation

from ...ir import effects as fx
from ...ir.interfaces import Loop, exits
from .slicing import Slice


class Transfer(NamedTuple):
    """What one op does to the pending accesses, which are the bits of an int."""

    conflicts: int
    clears: bool
    adds: int


class Placement(NamedTuple):
    chosen: set[Operation]
    """The ops that get a barrier or a fence."""
    pending: dict[Operation, int]
    """What is pending just before each op."""


class Reach(NamedTuple):
    """Where pending accesses go at an op with partitions."""

    default: bool = False
    """Into the partition on the op's own warps, and out of it."""
    into_workers: bool = False
    out_of_workers: bool = False


_Edge = tuple[Operation, Operation]


class Paths:
    """Which op may follow which, among the live ops and the ends of blocks."""

    def __init__(self, code: Slice) -> None:
        self._code = code
        self._ops = [op for op in code.effects if op in code.live or op.next_op is None]
        self._ops.sort(key=code.rank)
        self._edges: list[_Edge] = []
        self._partitions: list[tuple[Operation, fx.Partition]] = []
        for op in self._ops:
            self._link(op)

    def _from(self, op: Operation | None) -> list[Operation]:
        while op is not None and op.next_op is not None and op not in self._code.live:
            op = op.next_op
        return [] if op is None else [op]

    def _entry(self, block: Block | None) -> list[Operation]:
        return self._from(block and block.first_op)

    def _link(self, op: Operation) -> None:
        if partitions := [
            p for e in self._code.effects[op].sure(fx.Concurrent) for p in e.partitions
        ]:
            self._partitions += ((op, partition) for partition in partitions)
            return
        regions, after = self._code.callees.get(op, op).regions, self._from(op.next_op)
        is_loop = isinstance(op, Loop)
        targets = [first for block in op.successors for first in self._entry(block)]
        if is_loop or not regions or not all(region.blocks for region in regions):
            targets += after
        for region in regions:
            targets += self._entry(region.first_block)
            self._edges += (
                (end, to) for end in exits(region) for to in ([op] if is_loop else after)
            )
        self._edges += ((op, target) for target in targets)

    def _following(self, reach: Reach) -> dict[Operation, list[Operation]]:
        following: dict[Operation, list[Operation]] = defaultdict(list)
        for source, target in self._edges:
            following[source].append(target)
        for op, partition in self._partitions:
            is_default = partition.warps is None
            if reach.default if is_default else reach.into_workers:
                following[op] += self._entry(partition.region.first_block)
            if reach.default if is_default else reach.out_of_workers:
                for end in exits(partition.region):
                    following[end] += self._from(op.next_op)
        return following

    def place(self, transfers: dict[Operation, Transfer], reach: Reach) -> Placement:
        """Ops are visited in the order of the text, and what has been placed stays."""
        following, ops = self._following(reach), self._ops
        positions = {op: position for position, op in enumerate(ops)}
        chosen, pending = set[Operation](), dict.fromkeys(ops, 0)
        queue, waiting = list(range(len(ops))), set(ops)
        while queue:
            waiting.remove(op := ops[heapq.heappop(queue)])
            state = pending[op]
            if (transfer := transfers.get(op)) is not None:
                if state & transfer.conflicts:
                    chosen.add(op)
                state = transfer.adds | (0 if transfer.clears or op in chosen else state)
            for target in following.get(op, ()) if state else ():
                if target in pending and state & ~pending[target]:
                    pending[target] |= state
                    if target not in waiting:
                        waiting.add(target)
                        heapq.heappush(queue, positions[target])
        return Placement(chosen, pending)
