"""Runs a function on plain tiles, so that a plug-in need not know of batches, layouts or taints."""

from collections.abc import Callable
from typing import Any

import numpy as np
from xdsl.ir import Operation, SSAValue

from ..dialects import ttg
from ..ir import effects as fx
from ..ir.types import shape_of
from .elements import Array, dtype_of
from .faults import NoMeaning
from .ops.buffers import read, write
from .slices import is_address
from .state import Agent
from .values import Tile, data_of, full, like, parts, tainted, undefined_only, worst


def on_whole_tiles(op: Operation, function: Callable[..., Any]) -> Callable[..., list[Tile]]:
    """What `Flow.TILES` describes. The function that it gives takes an agent and the operands."""
    accesses = fx.of(op).sure(fx.Access)
    if any(map(is_address, (*op.operands, *op.results))) or any(
        access.until is not None or not isinstance(access.buffer, SSAValue) for access in accesses
    ):
        raise NoMeaning("a function of tiles cannot use pointers, scratch or asynchronous accesses")
    written = [v for v in op.operands if any(w.buffer is v for w in fx.of(op).sure(fx.Write))]
    reads = fx.of(op).sure((fx.Read, fx.Update))
    unread = [v for v in written if not any(access.buffer is v for access in reads)]
    outputs = [*op.results, *written]

    def run(agent: Agent, *operands: Any) -> list[Tile]:
        held = dict(zip(op.operands, operands, strict=True))
        tiles = {
            value: read(agent, op, value, each) if isinstance(value.type, ttg.MemDescType) else each
            for value, each in held.items()
        }
        arrays = [full(data_of(tiles[value]), shape_of(value.type)) for value in op.operands]
        found = [
            _results(outputs, function(*(np.array(x[row % len(x)]) for x in arrays)))
            for row in range(max(map(len, arrays), default=1))
        ]
        taints = (undefined_only(parts(tile)[1]) for v, tile in tiles.items() if v not in unread)
        taint = worst(t.reshape(len(t), -1).max(1) for t in taints if t is not None)
        made = [
            tainted(x, None if taint is None else like(taint, x.ndim))
            for x in map(np.stack, zip(*found, strict=True))
        ]
        for value, tile in zip(written, made[len(op.results) :], strict=True):
            write(agent, op, value, held[value], tile)
        return made[: len(op.results)]

    return run


def _results(outputs: list[SSAValue], found: Any) -> list[Array]:
    found = [found] if len(outputs) == 1 else found or []
    try:
        return [
            np.broadcast_to(each, shape_of(value.type)).astype(dtype_of(value.type))
            for value, each in zip(outputs, found, strict=True)
        ]
    except (ValueError, TypeError):
        wanted = ", ".join(str(value.type) for value in outputs)
        raise NoMeaning(f"its function must return values for ({wanted})") from None
