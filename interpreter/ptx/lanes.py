"""The registers of all the threads that run one piece of PTX, and the operands that name them.

A *lane* is one run of the code, by one thread. A register is a tile with an element for each lane,
of whatever type last wrote it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from .. import elements as el
from ..elements import Array
from ..faults import NoMeaning
from ..state import Agent
from ..threads import LANES, Holders
from ..values import Tile, like, parts, tainted, undefined_only, worst
from .opcodes import U64, Type, resized, vector
from .syntax import Scope, Statement, members_of, number_in

MULTIPROCESSORS = 132
"""As an H100 has. The CTAs are dealt out to them in turn."""
TICK = 1000
"""What a clock gains between two readings."""


class Place(NamedTuple):
    """Where the code runs."""

    op: Operation
    shape: tuple[int, ...]
    holders: Holders | None
    is_whole: bool
    """There is a lane for each thread, and so for each copy of an element."""


@dataclass
class Lanes:
    place: Place
    agent: Agent
    registers: dict[str, Tile]
    active: Tile | None = None
    """Those that run the instruction in hand, or None for all."""

    def everywhere(self, x: Array) -> Array:
        return like(x, len(self.place.shape) + 1)

    def undefined(self, what: str) -> Tile:
        zero, cause = (
            self.everywhere(np.zeros(1, np.uint16)),
            self.agent.undefined(self.place.op, what),
        )
        return tainted(zero, None if cause is None else zero + cause)

    def get(self, name: str) -> Tile:
        if name in self.registers:
            return self.registers[name]
        return self.undefined(f"the unwritten register {name.split()[0]} of inline PTX")

    def set(self, name: str, tile: Tile) -> None:
        self.registers[name] = (
            tile if self.active is None else chosen(self.active, tile, self.get(name))
        )


def chosen(condition: Tile, yes: Tile, no: Tile) -> Tile:
    (choice, own), (x, left), (y, right) = parts(condition), parts(yes), parts(no)
    if x.dtype != y.dtype:
        x, y = resized(x, U64.dtype), resized(y, U64.dtype)
    taint = None
    if left is not None or right is not None:
        taint = np.where(choice, *(np.uint16(0) if t is None else t for t in (left, right)))
    return tainted(np.where(choice, x, y), worst([taint, undefined_only(own)]))


Reader = Callable[[Lanes], Tile]
Writer = Callable[[Lanes, Tile], None]


def reader(text: str, type: Type, scope: Scope) -> Reader:
    if len(members := members_of(text)) > 1:
        whole = _vector(type, len(members))
        readers = [reader(member, whole._replace(elements=1), scope) for member in members]

        def gather(lanes: Lanes) -> Tile:
            datas, taints = zip(*(parts(read(lanes)) for read in readers), strict=True)
            return tainted(whole.joined([resized(x, whole.dtype) for x in datas]), worst(taints))

        return gather
    [text] = members
    if text.startswith("!"):
        plain = reader(text[1:].strip(), type, scope)
        return lambda lanes: mapped(plain(lanes), lambda x: ~resized(x, el.BOOL))
    if (name := scope.register(text)) is not None:
        return lambda lanes: lanes.get(name)
    if text in _SPECIAL:
        return lambda lanes: lanes.everywhere(np.atleast_1d(_SPECIAL[text](lanes)).astype(el.I64))
    if (number := number_in(text)) is None:
        raise NoMeaning(f"the operand '{text}' is not known")
    if isinstance(number, int) and not type.is_float:
        value = np.array([number % 2**64], U64.dtype)
    elif type.bits in (32, 64) and type.elements == 1:
        with np.errstate(all="ignore"):
            value = np.array([number]).astype(f"f{type.bits // 8}")
    else:
        raise NoMeaning(f"'{text}' is no constant of the type .{type.name}")
    return lambda lanes: lanes.everywhere(value)


def readers_of(statement: Statement, types: Sequence[Type]) -> list[Reader]:
    if len(statement.operands) != 1 + len(types):
        raise NoMeaning(f"'{statement.opcode}' takes {1 + len(types)} operands")
    sources = zip(statement.operands[1:], types, strict=True)
    return [reader(text, type, statement.scope) for text, type in sources]


def writer(text: str, type: Type, scope: Scope) -> Writer:
    if len(members := members_of(text)) > 1:
        whole = _vector(type, len(members))
        writers = [writer(member, type, scope) for member in members]

        def scatter(lanes: Lanes, tile: Tile) -> None:
            data, taint = parts(tile)
            for write, x in zip(writers, whole.split(data), strict=True):
                write(lanes, tainted(x, taint))

        return scatter
    if members == ["_"]:
        return lambda lanes, tile: None
    if (name := scope.register(members[0])) is None:
        raise NoMeaning(f"'{members[0]}' is no register that this PTX declares")
    return lambda lanes, tile: lanes.set(name, tile)


def mapped(tile: Tile, function: Callable[[Array], Array]) -> Tile:
    data, taint = parts(tile)
    return tainted(function(data), taint)


def _vector(type: Type, count: int) -> Type:
    if count not in (2, 4) or type.bits // count < 8:
        raise NoMeaning(f"a .{type.name} cannot have {count} parts")
    return vector(type.bits // count, count)


def thread_of(lanes: Lanes) -> Array:
    if not lanes.place.is_whole or lanes.place.holders is None:
        raise NoMeaning("it depends on its thread, which is known only once there are layouts")
    return lanes.place.holders.thread


def _in_cta(lanes: Lanes) -> Lanes:
    if lanes.agent.partition or lanes.agent.children:
        raise NoMeaning("the threads of a partition have no known numbers in their CTA")
    return lanes


def _time(lanes: Lanes) -> int:
    lanes.agent.time += TICK
    lanes.agent.run.version += 1  # a loop that waits for a time is not stuck
    return lanes.agent.time


def _cta(lanes: Lanes) -> Array:
    return lanes.agent.batch.programs * lanes.agent.batch.ctas + lanes.agent.cta


def _ctas(lanes: Lanes) -> tuple[int, int, int]:
    x, y, z = lanes.agent.run.grid
    return x * lanes.agent.batch.ctas, y, z


def _along(axis: int) -> dict[str, Callable[[Lanes], Array | int]]:
    name = "xyz"[axis]
    return {
        f"%ctaid.{name}": lambda at: _cta(at) // prod(_ctas(at)[:axis]) % _ctas(at)[axis],
        f"%nctaid.{name}": lambda at: _ctas(at)[axis],
        f"%tid.{name}": lambda at: 0 if axis else thread_of(_in_cta(at)),
        f"%ntid.{name}": lambda at: 1 if axis else int(thread_of(_in_cta(at)).max()) + 1,
    }


_SPECIAL: dict[str, Callable[[Lanes], Array | int]] = {
    **{name: value for axis in range(3) for name, value in _along(axis).items()},
    **dict.fromkeys(("%clock", "%clock64", "%globaltimer", "%globaltimer_lo"), _time),
    "%laneid": lambda lanes: thread_of(lanes) % LANES,
    "%smid": lambda lanes: _cta(lanes) % MULTIPROCESSORS,
    "%nsmid": lambda lanes: MULTIPROCESSORS,
    "%cluster_ctarank": lambda lanes: lanes.agent.cta,
    "%cluster_nctarank": lambda lanes: lanes.agent.batch.ctas,
    "WARP_SZ": lambda lanes: LANES,
}
OF_THREAD = ("%tid.x", "%ntid.x", "%laneid")
"""The special registers that need a lane for each thread."""
