"""The instructions with which the threads of a whole warp exchange values."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from ..elements import I64, Array
from ..faults import NoMeaning
from ..threads import LANES
from ..values import Tile, data_of, each, full, parts, tainted, undefined_only, worst
from .effects import Step
from .integers import LOGIC
from .lanes import Lanes, readers_of, thread_of, writer
from .opcodes import PRED, U32, Opcode, Type, Unknown, resized
from .syntax import Statement

Exchange = Callable[..., list[Tile]]
"""From sources to results. The axes are the program, the warp, the lane and the run of the code."""

_LANE = np.arange(LANES).reshape(1, 1, LANES, 1)
_REDUCTIONS = {**LOGIC, "add": np.add, "min": np.minimum, "max": np.maximum}


def _step(statement: Statement, results: list[Type], sources: list[Type], run: Exchange) -> Step:
    *readers, members = readers_of(statement, [*sources, U32])
    targets = zip(statement.operands[0].split("|"), results, strict=False)
    writers = [writer(text.strip(), type, statement.scope) for text, type in targets]

    def step(lanes: Lanes) -> None:
        warps, shape = (int(thread_of(lanes).max()) + 1) // LANES, lanes.place.shape
        is_whole = (resized(data_of(members(lanes)), U32.dtype) == 2**LANES - 1).all()
        if not is_whole or not (lanes.active is None or data_of(lanes.active).all()):
            raise NoMeaning(f"'{statement.opcode}' is known only if all threads take part")
        warps *= lanes.agent.batch.ctas
        grid = warps, LANES, shape[0] // (warps * LANES)
        given = [each(read(lanes), lambda x: full(x, shape).reshape(-1, *grid)) for read in readers]
        for write, tile in zip(writers, run(*given), strict=False):
            write(lanes, each(tile, lambda x: full(x, grid).reshape(-1, *shape)))

    return step


def _shuffle(opcode: Opcode, statement: Statement) -> Step:
    """`c` has the last lane of a segment in its low byte, and above that the segments' bits."""
    opcode.need("sync")
    mode = opcode.need("up", "down", "bfly", "idx")

    def run(a: Tile, b: Tile, c: Tile) -> list[Tile]:
        amount, limits = (resized(data_of(tile), U32.dtype).astype(I64) for tile in (b, c))
        amount, segment = amount & 31, limits >> 8 & 31
        end = _LANE & segment | limits & 31 & ~segment
        source = {
            "up": _LANE - amount,
            "down": _LANE + amount,
            "bfly": _LANE ^ amount,
            "idx": _LANE & segment | amount & ~segment,
        }[mode]
        is_inside = source >= end if mode == "up" else source <= end
        source = np.where(is_inside, source, _LANE)
        data, taint = parts(each(a, lambda x: np.take_along_axis(x, source, 2)))
        own = undefined_only(worst(parts(tile)[1] for tile in (b, c)))
        return [tainted(data, worst([taint, own])), tainted(is_inside, own)]

    return _step(statement, [opcode.type, PRED], [opcode.type, U32, U32], run)


def _reducing(type: Type, function: Callable[[Array], Array]) -> Exchange:
    def run(tile: Tile) -> list[Tile]:
        data, taint = parts(tile)
        taint = None if taint is None else undefined_only(taint.max(2, keepdims=True))
        return [tainted(np.expand_dims(function(resized(data, type.dtype)), 2), taint)]

    return run


def _redux(opcode: Opcode, statement: Statement) -> Step:
    opcode.need("sync")
    type, function = opcode.type, _REDUCTIONS[opcode.need(*_REDUCTIONS)]
    if type.is_float:
        raise Unknown
    run = _reducing(type, lambda x: reduce(function, np.moveaxis(x, 2, 0)))
    return _step(statement, [type], [type], run)


def _vote(opcode: Opcode, statement: Statement) -> Step:
    opcode.need("sync")
    votes: dict[str, Callable[[Array], Array]] = {
        "all": lambda x: np.asarray(x.all(2)),
        "any": lambda x: np.asarray(x.any(2)),
        "uni": lambda x: x.all(2) == x.any(2),
        "ballot": lambda x: (x << _LANE).sum(2),
    }
    return _step(statement, [opcode.type], [PRED], _reducing(PRED, votes[opcode.need(*votes)]))


STEPS: dict[str, Callable[[Opcode, Statement], Step]] = {
    "shfl": _shuffle,
    "redux": _redux,
    "vote": _vote,
}
