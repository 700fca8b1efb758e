"""A piece of inline PTX, ready to run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..elements import BOOL, Array, unsigned
from ..faults import Kind, NoMeaning
from ..noise import shaken
from ..state import Diverged, Polling
from ..values import Tile, data_of, parts, tainted, undefined_only, worst
from . import conversions, effects, floats, integers, warps
from .effects import Step
from .lanes import OF_THREAD, Lanes, chosen, mapped, reader, readers_of, writer
from .opcodes import PRED, Computation, Opcode, Type, Unknown, resized
from .syntax import Statement, statements_in


def _computing(statement: Statement, computation: Computation) -> Step:
    result, sources, function, rounds = computation
    readers = readers_of(statement, sources)
    write = writer(statement.operands[0], result, statement.scope)
    divides = statement.opcode.startswith(("div", "rem")) and not result.is_float

    def step(lanes: Lanes) -> None:
        datas, taints = zip(*(parts(read(lanes)) for read in readers), strict=True)
        operands = [type.split(x) for type, x in zip(sources, datas, strict=True)]
        found = [function(*elements) for elements in zip(*operands, strict=True)]
        if rounds and (noise := lanes.agent.run.noise) is not None:
            found = [shaken(x, noise) for x in found]
        taint = undefined_only(worst(taints))
        if divides and (cause := lanes.agent.undefined(lanes.place.op, "a division by zero")):
            taint = worst([taint, (operands[1][0] == 0) * cause])
        write(lanes, tainted(result.joined(found), taint))

    return step


def _move(opcode: Opcode, statement: Statement) -> Step:
    """A generic address of global memory is the global one, so `cvta` only moves."""
    if opcode.name == "cvta":
        opcode.take("to")
        opcode.need("global")
    [read] = readers_of(statement, [opcode.type])
    write = writer(statement.operands[0], opcode.type, statement.scope)
    return lambda lanes: write(lanes, read(lanes))


def _select(opcode: Opcode, statement: Statement) -> Step:
    yes, no, condition = readers_of(statement, [opcode.type, opcode.type, PRED])
    write = writer(statement.operands[0], opcode.type, statement.scope)
    return lambda lanes: write(lanes, chosen(_truth(condition(lanes)), yes(lanes), no(lanes)))


def _truth(tile: Tile) -> Tile:
    return mapped(tile, lambda x: resized(x, BOOL))


def _compare(opcode: Opcode, statement: Statement) -> Step:
    """`setp` gives predicates: the second is the opposite, or else is that of the high halves."""
    result, type = opcode.two_types if opcode.name == "set" else (PRED, opcode.type)
    relation = (floats if type.is_float else integers).relation(opcode)
    logic = integers.LOGIC.get(opcode.take(*integers.LOGIC))
    readers = readers_of(statement, [type, type, *[PRED] * (logic is not None)])
    texts = statement.operands[0].split("|")
    writers = [writer(text.strip(), result, statement.scope) for text in texts]
    if result is not PRED and result.elements < type.elements:
        result = Type(result.name, np.dtype("u2"), 16, 2)
    true = np.array(1 if result.is_float else -1).astype(result.dtype)

    def step(lanes: Lanes) -> None:
        (x, y, *others), taints = zip(*(parts(read(lanes)) for read in readers), strict=True)
        found = list(map(relation, type.split(x), type.split(y)))
        found += [~found[0]] * (result is PRED and type.elements == 1)
        if logic is not None:
            found = [logic(each, resized(others[0], BOOL)) for each in found]
        if result is not PRED:
            found = [result.joined([np.where(each, true, np.zeros_like(true)) for each in found])]
        for write, value in zip(writers, found, strict=False):
            write(lanes, tainted(value, undefined_only(worst(taints))))

    return step


_STEPS: dict[str, Callable[[Opcode, Statement], Step]] = {
    **effects.STEPS,
    **warps.STEPS,
    **dict.fromkeys(("mov", "cvta"), _move),
    **dict.fromkeys(("set", "setp"), _compare),
    "selp": _select,
}


def _step(statement: Statement) -> Step | int:
    """For a branch, where it goes."""
    opcode = Opcode(statement.opcode)
    table = floats.BUILDERS if any(type.is_float for type in opcode.types) else integers.BUILDERS
    build = conversions.convert if opcode.name == "cvt" else table.get(opcode.name)
    try:
        if opcode.name == "bra" and len(statement.operands) == 1:
            opcode.take("uni")
            step = statement.scope.label(statement.operands[0])
        elif opcode.name in _STEPS:
            step = _STEPS[opcode.name](opcode, statement)
        elif build is not None:
            step = _computing(statement, build(opcode, len(statement.operands) - 1))
        else:
            raise Unknown
        if opcode.modifiers:
            raise Unknown
    except Unknown:
        text = statement.opcode or " ".join(statement.operands)
        raise NoMeaning(f"the PTX instruction '{text}' is not known") from None
    return step


class Routine:
    """Lanes that branch wait at their target, and the lowest statement that has lanes runs next."""

    def __init__(self, text: str) -> None:
        self._statements = statements = statements_in(text)
        self._steps = [_step(statement) for statement in statements]
        self._guards = [
            reader(each.guard, PRED, each.scope) if each.guard else None for each in statements
        ]
        names = {statement.opcode.split(".")[0] for statement in statements}
        operands = " ".join(text for statement in statements for text in statement.operands)
        self.has_effects = not names.isdisjoint(effects.STEPS)
        self.needs_threads = any(name in operands for name in OF_THREAD) or bool(
            names & {"atom", "red", *warps.STEPS}
        )
        """Whether it matters that the threads which hold copies of an element all run it."""

    def run(self, lanes: Lanes) -> None:
        """A step that must wait or fork leaves its state with the agent, and is taken up again."""
        agent = lanes.agent
        waiting: dict[int, Array | None] = {0: None}
        trip: list[Any] = []
        if agent.suspended is not None:
            (lanes.registers, waiting, trip), agent.suspended = agent.suspended, None
        try:
            while (here := min(waiting)) < len(self._steps):
                self._advance(lanes, here, waiting, trip)
        except (Polling, Diverged):
            agent.suspended = lanes.registers, waiting, trip
            raise
        lanes.active = None

    def _advance(
        self, lanes: Lanes, here: int, waiting: dict[int, Array | None], trip: list[Any]
    ) -> None:
        step, guard, present = self._steps[here], self._guards[here], waiting[here]
        lanes.active = present
        if guard:
            holds, taint = parts(_truth(guard(lanes)))
            if present is not None:
                holds, taint = holds & present, None if taint is None else taint * present
            lanes.active = tainted(holds, taint)
        onward = [(here + 1, present)]
        if not isinstance(step, int):
            try:
                step(lanes)
            except (TypeError, ValueError):  # NumPy has no such operation either
                raise NoMeaning(f"'{self._statements[here].opcode}' has the wrong types") from None
        elif lanes.active is None:
            onward = [(step, None)]
        else:
            taken, taint = parts(lanes.active)
            lanes.agent.require_defined(lanes.place.op, taint, "decides a branch")
            onward = [(step, taken), (here + 1, ~taken if present is None else present & ~taken)]
        onward = [(target, mask) for target, mask in onward if mask is None or mask.any()]
        if onward[0][0] <= here:
            self._repeat(lanes, here - onward[0][0] + 1, trip)
        del waiting[here]
        for target, mask in onward:
            if mask is not None and (others := waiting.get(target)) is not None:
                mask = mask | others
            waiting[target] = None if mask is None or mask.all() else mask

    def _repeat(self, lanes: Lanes, cost: int, trip: list[Any]) -> None:
        """`trip` has the state when a loop last went back."""
        agent, batch = lanes.agent, lanes.agent.batch
        now = {name: unsigned(data_of(tile)) for name, tile in lanes.registers.items()}
        version = agent.run.version + batch.signals, cost
        is_same = trip and trip[0] == version and trip[1].keys() == now.keys()
        if is_same and all((trip[1][name] == x).all() for name, x in now.items()):
            raise Polling("repeats a loop of inline PTX in which nothing changes")
        trip[:] = version, now
        batch.cost += cost
        if batch.cost > agent.run.budget:
            message = (
                f"the budget of {agent.run.budget:,} ops for one program was spent in this PTX"
            )
            raise agent.fault(Kind.BUDGET, lanes.place.op, message)
