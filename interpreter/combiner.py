"""The regions that combine elements."""

from collections.abc import Callable, Sequence

import numpy as np
from xdsl.ir import Operation, Region

from ..dialects import tt
from .code import Code
from .elements import Array
from .faults import NoMeaning
from .semantics import Flow, meaning_of
from .state import Agent, Diverged, Paused, forked
from .values import Tainted, Tile, data_of, each, parts, tainted, worst


class Combiner:
    """Runs the region of a reduction, a scan or a map on many elements at once.

    The elements take the place of a batch's programs, so the region may branch too.
    """

    def __init__(self, code: Code, op: Operation) -> None:
        self._code, [self._region] = code, op.regions
        code.pending.append((self._region, self._region))
        self._arguments = code.slots(self._region.blocks[0].args)
        used = (value for nested in self._region.walk() for value in nested.operands)
        outer = [value for value in used if not self._region.is_ancestor(value.owner)]
        if any(tt.as_tensor(value.type) is not None for value in outer):
            raise NoMeaning("its region uses a tensor from outside")
        self._captured = code.slots(outer)
        self._function = _single_function(self._region)

    def __call__(self, agent: Agent, tiles: Sequence[Tile]) -> list[Tile]:
        """The tiles have one shape, apart from axes of size 1. So have the results."""
        if self._function and not agent.run.noise and Tainted not in map(type, tiles):
            return [self._function(*map(data_of, tiles))]
        captured = [agent.registers[slot] for slot in self._captured]
        arrays = [x for tile in tiles for x in parts(tile) if x is not None]
        programs = max(len(data_of(tile)) for tile in (*tiles, *captured))
        shape = np.broadcast_shapes(
            *(x.shape for x in arrays), (programs, *[1] * (arrays[0].ndim - 1))
        )
        count = int(np.prod(shape))
        inner = Agent(agent.batch, self._code.registers(), self._code.labels[self._region], 1, 0)
        inner.is_combining = True
        for slot, tile in zip(self._arguments, tiles, strict=True):
            inner.registers[slot] = each(tile, lambda x: np.broadcast_to(x, shape).reshape(-1))
        for slot, tile in zip(self._captured, captured, strict=True):
            inner.registers[slot] = each(
                tile, lambda x: x.repeat(count // len(x)) if x[1:].size else x
            )
        return [each(tile, lambda x: x.reshape(shape)) for tile in self._run(inner, count)]

    def _run(self, agent: Agent, count: int) -> list[Tile]:
        steps = self._code.steps
        try:
            while True:
                agent.pc += 1
                steps[agent.pc - 1](agent)
        except Paused:
            results = (parts(tile) for tile in agent.returned)
            whole = (tainted(data, worst([taint, agent.control])) for data, taint in results)
            return [each(tile, lambda x: np.broadcast_to(x, count)) for tile in whole]
        except Diverged as diverged:
            agent.pc -= 1
            values = diverged.values
        groups = [np.flatnonzero(values == value) for value in np.unique(values)]
        shared = {id(agent.batch): agent.batch}
        ends = [self._run(forked(agent, rows, count, dict(shared)), len(rows)) for rows in groups]
        order = np.argsort(np.concatenate(groups))
        return [_joined(pieces, order) for pieces in zip(*ends, strict=True)]


def _joined(pieces: Sequence[Tile], order: Array) -> Tile:
    split = [parts(piece) for piece in pieces]
    taints = [np.zeros(len(data), np.uint16) if taint is None else taint for data, taint in split]
    return tainted(
        np.concatenate([data for data, _ in split])[order], np.concatenate(taints)[order]
    )


def _single_function(region: Region) -> Callable[[Array, Array], Array] | None:
    """If the region is one elementwise op on its two arguments, as most are."""
    block = region.blocks[0]
    if len(block.ops) == 2 and len(block.args) == 2:
        op, end = block.ops
        meaning = meaning_of(op)
        is_plain = tuple(op.operands) == block.args and tuple(end.operands) == tuple(op.results)
        if is_plain and meaning is not None and meaning.flow not in (Flow.OWN, Flow.TILES):
            return meaning.factory(op)
    return None
