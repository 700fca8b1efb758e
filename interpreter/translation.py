"""Turns the ops of a kernel into steps."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, cast

import numpy as np
from xdsl.ir import Block, Operation, Region, SSAValue
from xdsl.irdl import IRDLOperation, VariadicDef

from ..dialects import arith, nvws, tt, ttg
from ..ir import effects as fx
from . import control, suspicion, sync
from . import ops as ops
from .code import Code, Step
from .combiner import Combiner
from .elements import Array, signed
from .faults import Kind, NoMeaning
from .noise import shaken
from .semantics import Flow, Meaning, meaning_of
from .slices import Slices
from .state import Agent, Task
from .threads import shuffles
from .values import Tile, data_of, parts, tainted, undefined_only, worst
from .whole_tiles import on_whole_tiles

Watch = Callable[[Agent, SSAValue, Any], None]


class Translation(Code):
    """`watch` is told each time that one of the `watched` values is computed."""

    def __init__(
        self,
        kernel: tt.FuncOp,
        slices: Slices,
        checks: frozenset[Kind],
        watched: Iterable[SSAValue] = (),
        watch: Watch | None = None,
    ) -> None:
        super().__init__(kernel)
        self._checks = checks
        self._watched, self._watch = set(watched), watch
        self._offsets = slices.offsets()
        self._is_concurrent = self.ctas > 1 or any(
            isinstance(op, ttg.WarpSpecializeOp | nvws.WarpGroupOp) for op in slices.ops
        )
        for label, region in self.pending:
            if label not in self.labels:
                self.label(label)
                self.region(region)

    def region(self, region: Region) -> None:
        for block in region.blocks:
            self.label(block)
            self._block(block)

    def _block(self, block: Block) -> None:
        dying = _last_uses(block)
        if block.first_op is not None:
            self._after(block.first_op, block.args)
        for op in block.ops:
            try:
                if not control.emit(self, op):
                    self._op(op)
            except NoMeaning as error:
                # An op that is never reached needs no meaning.
                self.emit(op, _failing(error))
            self._after(op, op.results)
            if op.next_op is not None and (dead := self.slots(dying.get(op, ()))):
                self.emit(op, _clearing(dead))

    def _after(self, op: Operation, values: Sequence[SSAValue]) -> None:
        for value in values:
            if value in self._watched and self._watch is not None:
                self.emit(op, _watching(self._watch, value, self.slot(value)))

    def _op(self, op: Operation) -> None:
        meaning, effects = meaning_of(op), fx.of(op).sure()
        carried = [sync.steps_for(op, effect, self.slot, self.ctas) for effect in effects]
        if meaning is None:
            forwarded = {e.result: e.source for e in effects if isinstance(e, fx.Forward)}
            is_plain = all(r in forwarded or _is_token(r) for r in op.results) and not op.regions
            if not effects or None in carried or not is_plain:
                raise NoMeaning("the interpreter has no meaning for it")
            self.emit(op, *(step for steps in carried for step in steps or ()))
            if forwarded:
                self.emit(op, _forwarding(self.slots(forwarded.values()), self.slots(forwarded)))
        else:
            main = carried.index(None) if None in carried else 0
            self.emit(op, *(step for steps in carried[:main] for step in steps or ()))
            self._compute(op, meaning, effects)
            self.emit(op, *(step for steps in carried[main:] for step in steps or ()))
        signals = (e for e in effects if isinstance(e, fx.MBarrierArrive | fx.Access))
        if self._is_concurrent and (
            isinstance(op, nvws.HandshakeOp) or any(map(_may_unblock, signals))
        ):
            self.emit(op, control.give_way)

    def _compute(self, op: Operation, meaning: Meaning, effects: Sequence[fx.Effect]) -> None:
        scratch = [
            e for e in effects if isinstance(e, fx.Access) and isinstance(e.buffer, fx.Scratch)
        ]
        is_atomic = any(isinstance(effect, fx.Update) for effect in effects)
        crosses = self.ctas > 1 and any(access.peers for access in scratch)
        for operand in op.operands if crosses and not is_atomic else ():
            self.emit(op, *sync.exchange(operand, self.slot(operand)))
        results = self.slots(result for result in op.results if not _is_token(result))
        if meaning.flow is not Flow.OWN and not results and op.results:
            return
        if op.regions:
            function = cast(Any, meaning.factory)(op, Combiner(self, op))
        else:
            function = meaning.factory(op)
        if meaning.flow is Flow.OWN:
            self.emit(op, _stateful(op, function, self._fields(op), results))
        elif meaning.flow is Flow.TILES:
            operands = list[int | list[int] | None](self.slots(op.operands))
            self.emit(op, _stateful(op, on_whole_tiles(op, function), operands, results))
        else:
            self.emit(op, _pure(op, function, meaning, self.slots(op.operands), results))
        for result in op.results:
            if self.ctas > 1 and is_atomic and result.uses:
                self.emit(op, *sync.exchange(result, self.slot(result)))
            if result in self._offsets:
                self.emit(op, *suspicion.steps_for(result, self.slot, self._checks))
        if Kind.UNDEFINED in self._checks:
            self.emit(op, *suspicion.swapping(op, self.slot))
        if Kind.RACE in self._checks and shuffles(op):
            self.emit(op, Agent.shuffle)
        if scratch and isinstance(bytes := scratch[0].buffer, fx.Scratch):
            self.emit(op, *suspicion.spoiling(op, bytes))

    def _fields(self, op: Operation) -> list[int | list[int] | None]:
        if not isinstance(op, IRDLOperation):
            return list(self.slots(op.operands))
        fields: list[int | list[int] | None] = []
        for name, definition in op.get_irdl_definition().operands:
            given = getattr(op, name)
            if given is None or isinstance(given, SSAValue):
                fields.append(None if given is None else self.slot(cast(SSAValue, given)))
            elif isinstance(definition, VariadicDef):
                fields.append(self.slots(given))
        return fields


def _may_unblock(effect: fx.Effect) -> bool:
    return not isinstance(effect, fx.Access) or isinstance(effect.until, fx.Signal)


def _is_token(value: SSAValue) -> bool:
    """One that holds nothing. That of an aref holds its slot."""
    is_slot = isinstance(value.owner, nvws.ArefEnterOp)
    return isinstance(value.type, ttg.AsyncTokenType) and not is_slot


def _last_uses(block: Block) -> dict[Operation, list[SSAValue]]:
    """The tensors that each op of `block` is the last to need. Freed early, they stay in cache."""
    order = {op: position for position, op in enumerate(block.ops)}
    dying: dict[Operation, list[SSAValue]] = {}
    for value in (*block.args, *(result for op in order for result in op.results)):
        users = [block.find_ancestor_op_in_block(use.operation) for use in value.uses]
        if users and None not in users and tt.as_tensor(value.type) is not None:
            last = max(cast(list[Operation], users), key=order.__getitem__)
            dying.setdefault(last, []).append(value)
    return dying


def _failing(error: NoMeaning) -> Step:
    def step(agent: Agent) -> None:
        raise NoMeaning(*error.args)

    return step


def _watching(watch: Watch, value: SSAValue, slot: int) -> Step:
    return lambda agent: watch(agent, value, agent.registers[slot])


def _clearing(slots: list[int]) -> Step:
    def step(agent: Agent) -> None:
        for slot in slots:
            agent.registers[slot] = None

    return step


def _forwarding(sources: list[int], results: list[int]) -> Step:
    def step(agent: Agent) -> None:
        for source, result in zip(sources, results, strict=True):
            value = agent.registers[source]
            is_ready = isinstance(value, Task) and value.is_done
            agent.registers[result] = value.result if is_ready else value

    return step


def _landed(agent: Agent, op: Operation, value: Any) -> Any:
    """The registers of a dot are a `Task` until its wait."""
    if not isinstance(value, Task):
        return value
    if not value.is_done and Kind.IN_FLIGHT in agent.run.checks:
        message = f"used before its wait: '{op.name}' reads the result of a dot that is in flight"
        raise agent.fault(Kind.IN_FLIGHT, op, message, notes=[(value.op, "the dot is here")])
    return value.run()


def _stateful(
    op: Operation, run: Callable[..., Any], fields: list[int | list[int] | None], results: list[int]
) -> Step:
    # Triton's pipeliner resets an accumulator by a select, which becomes a branch.
    is_choice = isinstance(op, arith.SelectOp) and tt.as_tensor(op.cond.type) is None
    takes_tasks = is_choice or bool(fx.of(op).sure(fx.InFlight))

    def step(agent: Agent) -> None:
        registers = agent.registers
        arguments = [
            None if f is None else registers[f] if isinstance(f, int) else [registers[s] for s in f]
            for f in fields
        ]
        for position, argument in enumerate(arguments):
            if type(argument) is list:
                arguments[position] = [
                    _landed(agent, op, each) for each in cast(list[Any], argument)
                ]
            elif type(argument) is Task and not takes_tasks:
                arguments[position] = _landed(agent, op, argument)
        found = run(agent, *arguments)
        if len(results) == 1 and type(found) is not list:
            registers[results[0]] = found
        elif results:
            for slot, value in zip(results, found, strict=True):
                registers[slot] = value

    return step


def _pure(
    op: Operation,
    run: Callable[..., Any],
    meaning: Meaning,
    operands: list[int],
    results: list[int],
) -> Step:
    flow, absorbing = meaning.flow, meaning.absorbing
    rounds = flow in (Flow.ROUNDS, Flow.ADDS)

    def carefully(agent: Agent) -> None:
        tiles: list[Tile] = [_landed(agent, op, agent.registers[slot]) for slot in operands]
        found = run(*map(data_of, tiles))
        values: Sequence[Array] = found if len(results) > 1 else [found]
        taints = [parts(tile)[1] for tile in tiles]
        if flow is Flow.MOVES and any(taint is not None for taint in taints):
            zeros = (np.zeros((1,) * data_of(tile).ndim, np.uint16) for tile in tiles)
            moved = run(*(z if t is None else t for t, z in zip(taints, zeros, strict=True)))
            reached = list(moved) if len(results) > 1 else [moved]
        else:
            taint = worst(taints) if flow is Flow.ADDRESS else undefined_only(worst(taints))
            for data, own in map(parts, tiles if absorbing is not None else ()):
                if taint is not None:
                    taint = taint * ((signed(data) != absorbing) | (own is not None and own != 0))
            reached = [taint] * len(results)
        for slot, value, taint in zip(results, values, reached, strict=True):
            if rounds and agent.run.noise is not None:
                term = data_of(tiles[-1]) if flow is Flow.ADDS else None
                value = shaken(value, agent.run.noise, term)
            agent.registers[slot] = tainted(value, taint)

    if len(results) != 1 or len(operands) not in (1, 2):
        return carefully
    [result], left, right = results, operands[0], operands[-1]
    array = np.ndarray

    # Most steps are one of these two, so they are kept short.
    def unary(agent: Agent) -> None:
        x = agent.registers[left]
        if type(x) is not array or (rounds and agent.batch.run.noise):
            return carefully(agent)
        agent.registers[result] = run(x)

    def binary(agent: Agent) -> None:
        registers = agent.registers
        x, y = registers[left], registers[right]
        if type(x) is not array or type(y) is not array or (rounds and agent.batch.run.noise):
            return carefully(agent)
        registers[result] = run(x, y)

    return unary if len(operands) == 1 else binary
