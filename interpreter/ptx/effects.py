"""The instructions that reach global memory, order accesses, or only take time."""

import re
from collections.abc import Callable

import numpy as np

from ...dialects.tt import RMWOp
from .. import accesses
from ..accesses import Combine, Site
from ..faults import Kind, NoMeaning
from ..ops.arith import maxnum, minnum, on_narrow
from ..ops.pointers import COMBINATIONS
from ..ops.program import wait_for_previous_grid
from ..values import Tile, first, parts, tainted, worst
from .lanes import Lanes, Reader, reader, writer
from .opcodes import U64, Opcode, Type, Unknown, resized
from .syntax import Statement, members_of, number_in

Step = Callable[[Lanes], None]

_SCOPES = ("cta", "cluster", "gpu", "sys")
_CACHING = re.compile(r"ca|cg|cs|lu|cv|wb|wt|nc|weak|noftz|L[12]::\w+")
_COMBINATIONS: dict[str, Combine] = {
    **{name: COMBINATIONS[RMWOp[name.upper()]] for name in ("and", "or", "xor", "add", "exch")},
    "min": np.minimum,
    "max": np.maximum,
    "inc": lambda old, limit: np.where(old >= limit, 0, old + 1),
    "dec": lambda old, limit: np.where((old == 0) | (old > limit), limit, old - 1),
    "cas": lambda old, expected, new: np.where(old == expected, new, old),
}
_ON_FLOATS: dict[str, Combine] = {
    "add": COMBINATIONS[RMWOp.FADD],
    "exch": COMBINATIONS[RMWOp.EXCH],
    "min": on_narrow(minnum),
    "max": on_narrow(maxnum),
}


class _Access:
    """What `ld`, `st`, `atom` and `red` have in common. A vector is one access for each member."""

    def __init__(self, opcode: Opcode, statement: Statement, address: int, count: int) -> None:
        """`count` is the number of operands, and `address` the position of that one."""
        count += "L2::cache_hint" in opcode.modifiers
        opcode.modifiers = [word for word in opcode.modifiers if not _CACHING.fullmatch(word)]
        opcode.take("global")
        opcode.take(*_SCOPES)
        self.order = opcode.take("relaxed", "acquire", "release", "acq_rel", "volatile")
        self.type, self.length = opcode.type, int(opcode.take("v2", "v4", "v8")[1:] or 1)
        self._statement = statement
        if len(statement.operands) != count or self.type.width < 8:
            raise Unknown
        match = re.fullmatch(r"\[\s*([\w$%]+)\s*(?:\+(.*)|(-.*))?\]", statement.operands[address])
        offset = number_in((match[2] or match[3] or "0").strip()) if match else None
        if match is None or not isinstance(offset, int):
            raise NoMeaning(f"the address '{statement.operands[address]}' is not known")
        self._base, self._offset = reader(match[1], U64, statement.scope), np.int64(offset)

    def members(self, position: int) -> list[str]:
        if len(found := members_of(self._statement.operands[position])) != self.length:
            raise Unknown
        return found

    def readers(self, position: int) -> list[Reader]:
        return [reader(text, self.type, self._statement.scope) for text in self.members(position)]

    def pointers(self, lanes: Lanes) -> list[list[Tile]]:
        """For each member, those of its elements."""
        base, taint = parts(self._base(lanes))
        start = lanes.agent.run.memory.adopted(resized(base, np.dtype("i8")) + self._offset)
        size, elements = self.type.width // 8, self.type.elements
        wrong = start % (whole := size * elements * self.length) != 0
        wrong = wrong & (True if lanes.active is None else parts(lanes.active)[0])
        if wrong.any() and taint is None:
            message = f"misaligned access: '{self._statement.opcode}' needs a multiple of {whole}"
            raise lanes.agent.fault(Kind.MISALIGNED, lanes.place.op, message, first(wrong))
        return [
            [tainted(start + (member * elements + i) * size, taint) for i in range(elements)]
            for member in range(self.length)
        ]

    def site(self, lanes: Lanes, **facts: bool) -> Site:
        op, shape, holders, _ = lanes.place
        return Site(op, self.type.dtype, shape, holders, **facts)


def _split(type: Type, tile: Tile) -> list[Tile]:
    data, taint = parts(tile)
    return [tainted(x, taint) for x in type.split(data)]


def _joined(type: Type, tiles: list[Tile]) -> Tile:
    datas, taints = zip(*map(parts, tiles), strict=True)
    return tainted(type.joined(datas), worst(taints))


def _load(opcode: Opcode, statement: Statement) -> Step:
    access = _Access(opcode, statement, 1, 2)
    type, order = access.type, access.order
    writers = [writer(text, type, statement.scope) for text in access.members(0)]

    def step(lanes: Lanes) -> None:
        is_atomic = order not in ("", "volatile")
        site = access.site(lanes, is_atomic=is_atomic, is_polling=order in ("acquire", "volatile"))
        for write, pointers in zip(writers, access.pointers(lanes), strict=True):
            found = [accesses.load(lanes.agent, site, each, lanes.active) for each in pointers]
            write(lanes, _joined(type, found))

    return step


def _write(opcode: Opcode, statement: Statement) -> Step:
    """A store that takes part in the memory model is an exchange."""
    has_result, combinations = (
        opcode.name == "atom",
        _ON_FLOATS if opcode.type.is_float else _COMBINATIONS,
    )
    kind = "exch" if opcode.name == "st" else opcode.need(*combinations)
    count = 2 + has_result + (kind == "cas")
    access = _Access(opcode, statement, int(has_result), count)
    type, order = access.type, access.order
    sources = [access.readers(position) for position in range(1 + has_result, count)]
    results = access.members(0) if has_result else ["_"] * access.length
    writers = [writer(text, type, statement.scope) for text in results]
    is_atomic = opcode.name != "st" or bool(order)
    orders = {
        "acquires": order in ("acquire", "acq_rel"),
        "releases": order in ("release", "acq_rel"),
    }

    def step(lanes: Lanes) -> None:
        agent, site, mask = lanes.agent, access.site(lanes, is_atomic=is_atomic), lanes.active
        if opcode.name != "st" and not lanes.place.is_whole and not lanes.place.shape:
            raise NoMeaning(f"each thread runs '{statement.opcode}', and their number is not known")
        for write, pointers, *readers in zip(
            writers, access.pointers(lanes), *sources, strict=True
        ):
            olds, given = list[Tile](), [_split(type, read(lanes)) for read in readers]
            for pointer, *values in zip(pointers, *given, strict=True):
                if is_atomic:
                    combine = combinations[kind]
                    olds.append(
                        accesses.update(agent, site, pointer, values, mask, combine, **orders)
                    )
                else:
                    accesses.store(agent, site, pointer, values[0], mask)
            if has_result:
                write(lanes, _joined(type, olds))

    return step


def _nothing(lanes: Lanes) -> None:
    pass


def _hint(opcode: Opcode, statement: Statement) -> Step:
    """No form of these changes a value."""
    opcode.modifiers.clear()
    return _nothing


def _policy(opcode: Opcode, statement: Statement) -> Step:
    opcode.modifiers.clear()
    write = writer(statement.operands[0] if statement.operands else "", U64, statement.scope)
    return lambda lanes: write(lanes, lanes.everywhere(np.zeros(1, U64.dtype)))


def _is_run(lanes: Lanes) -> bool:
    """Whether a program runs the instruction in any thread."""
    if lanes.active is None:
        return True
    data, taint = parts(lanes.active)
    lanes.agent.require_defined(lanes.place.op, taint, "decides a branch")
    return lanes.agent.uniform(lanes.place.op, np.asarray(data.reshape(len(data), -1).any(1)))


def _fence(opcode: Opcode, statement: Statement) -> Step:
    if "proxy" in opcode.modifiers:
        return _hint(opcode, statement)
    order, scope = opcode.take("sc", "acq_rel", "acquire", "release"), opcode.need(*_SCOPES, "gl")

    def step(lanes: Lanes) -> None:
        if _is_run(lanes):
            agent = lanes.agent
            agent.fence = dict(agent.clock), agent.releases
            agent.releases += 1

    return _nothing if order == "acquire" or scope in ("cta", "cluster") else step


def _barrier(opcode: Opcode, statement: Statement) -> Step:
    is_for_warp = opcode.take("warp")
    for word in ("cta", "aligned"):
        opcode.take(word)
    opcode.need("sync")
    if len(statement.operands) != 1:
        raise NoMeaning(f"'{statement.opcode}' is known only as a barrier of all threads")

    def step(lanes: Lanes) -> None:
        if lanes.agent.partition or lanes.agent.children:
            raise NoMeaning(f"'{statement.opcode}' waits for the threads of other partitions")
        if _is_run(lanes):
            lanes.agent.tick()

    def warp_step(lanes: Lanes) -> None:
        if _is_run(lanes):
            lanes.agent.meet_in_warps()

    return warp_step if is_for_warp else step


def _grid(opcode: Opcode, statement: Statement) -> Step:
    def wait(lanes: Lanes) -> None:
        if _is_run(lanes):
            wait_for_previous_grid(lanes.agent, lanes.place.op)

    return wait if opcode.need("wait", "launch_dependents") == "wait" else _nothing


def _trap(opcode: Opcode, statement: Statement) -> Step:
    def step(lanes: Lanes) -> None:
        if _is_run(lanes):
            raise lanes.agent.fault(Kind.ASSERTION, lanes.place.op, "inline PTX runs 'trap'")

    return step


STEPS: dict[str, Callable[[Opcode, Statement], Step]] = {
    "ld": _load,
    **dict.fromkeys(("st", "atom", "red"), _write),
    **dict.fromkeys(("fence", "membar"), _fence),
    **dict.fromkeys(("bar", "barrier"), _barrier),
    **dict.fromkeys(("nanosleep", "prefetch", "prefetchu", "applypriority"), _hint),
    "createpolicy": _policy,
    "griddepcontrol": _grid,
    "trap": _trap,
}
