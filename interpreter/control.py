"""Control flow as jumps: loops, branches, calls and partitions."""

from collections.abc import Callable, Sequence
from functools import singledispatch
from time import monotonic
from typing import Any

import numpy as np
from xdsl.ir import Block, Operation, Region, SSAValue

from ..dialects import cf, nvws, scf, tt, ttg
from ..ir import effects as fx
from ..ir.target import integer_attribute
from .code import Code, Step
from .elements import Array, unsigned
from .faults import Kind, NoMeaning
from .ops.arith import poison
from .slices import callee_of
from .state import Agent, Blocked, LongRunning, Paused, Polling, Schedule, Spinning
from .values import data_of, parts, tainted, worst

_DEEPEST_CALL = 64


def emit(code: Code, op: Operation) -> bool:
    """Whether `op` is control flow, and has been emitted."""
    return _emit(op, code) is not NotImplemented


@singledispatch
def _emit(op: Operation, code: Code) -> object:
    return NotImplemented


def _move(code: Code, sources: Sequence[SSAValue], targets: Sequence[SSAValue]) -> Step:
    pairs = [
        (s, t) for s, t in zip(code.slots(sources), code.slots(targets), strict=True) if s != t
    ]
    froms, tos = [source for source, _ in pairs], [target for _, target in pairs]

    def step(agent: Agent) -> None:
        registers = agent.registers
        for target, value in zip(tos, [registers[source] for source in froms], strict=True):
            registers[target] = value

    return step


def _jump(code: Code, label: object) -> Step:
    def step(agent: Agent) -> None:
        agent.pc = code.labels[label]

    return step


def _unless(code: Code, op: Operation, condition: SSAValue, label: object) -> Step:
    slot = code.slot(condition)

    def step(agent: Agent) -> None:
        if not agent.uniform(op, agent.registers[slot]):
            agent.pc = code.labels[label]

    return step


def _repeat(code: Code, op: Operation, label: object, carried: Sequence[SSAValue] | None) -> Step:
    """The end of a trip. If `carried` is all that a trip hands on, a loop that polls is noticed."""
    here, slots = len(code.steps), None if carried is None else code.slots(carried)
    cost = len(set(code.ops[code.labels[label] :])) + 1

    def step(agent: Agent) -> None:
        batch = agent.batch
        if slots is not None and not agent.is_combining:
            changes = batch.run.version + batch.signals + batch.news
            state = changes, here, [agent.registers[s] for s in slots]
            if agent.polled and agent.polled[:2] == state[:2] and _same(agent.polled[2], state[2]):
                raise Polling("repeats a loop in which nothing changes")
            agent.polled = state
        batch.cost += cost
        if batch.run.on_trip is not None:
            batch.run.on_trip()
        batch.run.spent += cost
        if monotonic() > batch.run.deadline:
            raise agent.fault(Kind.BUDGET, op, "the time was up in this loop")
        if batch.cost > batch.run.budget:
            message = (
                f"the budget of {batch.run.budget:,} ops for one program was spent in this loop"
            )
            notes = ["if the kernel does end, raise --budget"]
            raise agent.fault(Kind.BUDGET, op, message, notes=notes)
        agent.pc = code.labels[label]
        if batch.cost > batch.run.patience and len(batch.programs) > 1 and not agent.is_combining:
            raise LongRunning
        if batch.is_bored and not agent.is_combining:
            batch.is_bored = False
            raise Spinning

    return step


def _same(before: list[Any], now: list[Any]) -> bool:
    def is_same(old: Any, new: Any) -> bool:
        old, new = data_of(old), data_of(new)
        if isinstance(old, np.ndarray) and isinstance(new, np.ndarray):
            return bool((unsigned(old) == unsigned(new)).all())  # pyright: ignore[reportUnknownArgumentType]
        return old == new

    return all(map(is_same, before, now))


def _body(code: Code, region: Region) -> None:
    if region.blocks:
        code.region(region)


@_emit.register
def _(op: scf.ForOp, code: Code) -> None:
    counter, *carried = op.body.block.args
    slot, bound, stride = code.slots((counter, op.ub, op.step))
    read: Callable[[Array], Array] = unsigned if op.unsigned_cmp else lambda x: x

    def test(agent: Agent) -> None:
        (index, ours), (limit, theirs) = parts(agent.registers[slot]), parts(agent.registers[bound])
        if not agent.uniform(op, tainted(read(index) < read(limit), worst([ours, theirs]))):
            agent.pc = code.labels[op, "end"]

    def advance(agent: Agent) -> None:
        (index, ours), (by, theirs) = parts(agent.registers[slot]), parts(agent.registers[stride])
        agent.registers[slot] = tainted(index + by, worst([ours, theirs]))

    code.emit(op, _move(code, (op.lb, *op.iter_args), (counter, *carried)))
    code.label((op, "test"))
    code.emit(op, test)
    code.region(op.body)
    code.emit(op, advance)
    code.emit(op, _repeat(code, op, (op, "test"), None))
    code.label((op, "end"))
    code.emit(op, _move(code, carried, op.results))


@_emit.register
def _(op: scf.WhileOp, code: Code) -> None:
    carried = op.before_region.block.args
    code.emit(op, _move(code, op.arguments, carried))
    code.region(op.before_region)
    code.region(op.after_region)
    code.emit(op, _repeat(code, op, op.before_region.block, carried))
    code.label((op, "end"))
    code.emit(op, _move(code, op.after_region.block.args, op.results))


@_emit.register
def _(op: scf.ConditionOp, code: Code) -> None:
    loop = op.parent_op()
    assert isinstance(loop, scf.WhileOp)
    code.emit(op, _move(code, op.args, loop.after_region.block.args))
    code.emit(op, _unless(code, op, op.condition, (loop, "end")))


@_emit.register
def _(op: scf.IfOp, code: Code) -> None:
    code.emit(op, _unless(code, op, op.cond, (op, "else")))
    code.region(op.true_region)
    code.label((op, "else"))
    _body(code, op.false_region)
    code.label((op, "end"))


@_emit.register
def _(op: ttg.MaskOp, code: Code) -> None:
    """Triton computes the pure ops of a stage whatever its predicate; here they are undefined."""
    skipped = [(code.slot(result), result.type) for result in op.results]

    def skip(agent: Agent) -> None:
        for slot, type in skipped:
            agent.registers[slot] = poison(agent, op, type, "a value of a stage that is masked off")

    code.emit(op, _unless(code, op, op.pred, (op, "else")))
    code.region(op.region)
    code.label((op, "else"))
    code.emit(op, skip)
    code.label((op, "end"))


@_emit.register
def _(op: scf.ExecuteRegionOp, code: Code) -> None:
    code.region(op.region)
    code.label((op, "end"))


def _switch(code: Code, op: Operation, flag: SSAValue, labels: dict[int, object]) -> Step:
    """Goes on with the next step if no case matches."""
    slot = code.slot(flag)

    def step(agent: Agent) -> None:
        if (case := int(agent.uniform(op, agent.registers[slot]))) in labels:
            agent.pc = code.labels[labels[case]]

    return step


@_emit.register
def _(op: scf.IndexSwitchOp, code: Code) -> None:
    cases = zip(op.cases.get_values(), op.case_regions, strict=True)
    code.emit(op, _switch(code, op, op.arg, {case: region.block for case, region in cases}))
    for region in (op.default_region, *op.case_regions):
        code.region(region)
    code.label((op, "end"))


@_emit.register
def _(op: scf.YieldOp | ttg.MaskReturnOp | ttg.WarpYieldOp, code: Code) -> None:
    parent = op.parent_op()
    assert parent is not None
    if isinstance(parent, scf.ForOp):
        code.emit(op, _move(code, op.operands, parent.body.block.args[1:]))
    elif isinstance(parent, scf.WhileOp):
        code.emit(op, _move(code, op.operands, parent.before_region.block.args))
    else:
        code.emit(op, _move(code, op.operands, parent.results), _jump(code, (parent, "end")))


@_emit.register
def _(op: cf.BranchLike, code: Code) -> None:
    if isinstance(op, cf.ConditionalBranchOp):
        code.emit(op, _unless(code, op, op.cond, (op, 1)))
    elif isinstance(op, cf.SwitchOp):
        cases = {case: (op, index) for index, case in enumerate(op.case_numbers, 1)}
        code.emit(op, _switch(code, op, op.flag, dict(cases)))
    for index, target in enumerate(op.successors):
        code.label((op, index))
        code.emit(op, _move(code, op.successor_operands(index), target.args))
        if target in code.labels:
            code.emit(op, _repeat(code, op, target, _arguments_around(target)))
        else:
            code.emit(op, _jump(code, target))


def _arguments_around(block: Block) -> list[SSAValue]:
    """An outer loop may jump to the same block, so the arguments of all blocks are its state."""
    blocks = () if block.parent is None else block.parent.blocks
    return [argument for each in blocks for argument in each.args]


@_emit.register
def _(op: tt.CallOp, code: Code) -> None:
    if (callee := callee_of(op)) is None:
        raise NoMeaning(f"the function {op.callee} has no body here")
    code.pending.append((callee, callee.body))
    frame = integer_attribute(op, "allocation.offset") or 0
    results = code.slots(op.results)

    def call(agent: Agent) -> None:
        if len(agent.calls) > _DEEPEST_CALL:
            raise NoMeaning(f"calls nest more than {_DEEPEST_CALL} deep")
        agent.calls.append((agent.pc, agent.frame))
        agent.pc, agent.frame = code.labels[callee], agent.frame + frame

    def take_results(agent: Agent) -> None:
        for slot, value in zip(results, agent.returned, strict=True):
            agent.registers[slot] = value

    code.emit(op, _move(code, op.arguments, callee.body.blocks[0].args), call, take_results)


_Return = (
    tt.ReturnOp | tt.ReduceReturnOp | tt.ScanReturnOp | tt.MapElementwiseReturnOp | ttg.WarpReturnOp
)


@_emit.register
def _return(op: _Return, code: Code) -> None:
    slots = code.slots(op.operands)

    def step(agent: Agent) -> None:
        agent.returned = [agent.registers[slot] for slot in slots]
        if not agent.calls:
            if slots and not agent.is_combining and agent.run.on_return is not None:
                agent.run.on_return(agent, op)
            agent.is_done = True
            agent.batch.signals += not agent.is_combining
            raise Paused
        agent.pc, agent.frame = agent.calls.pop()

    code.emit(op, step)


@_emit.register
def _(op: nvws.WarpGroupYieldOp | nvws.WarpGroupReturnOp, code: Code) -> None:
    group = op.parent_op()
    assert group is not None
    if op.parent_region() is group.regions[0]:
        results = _move(code, op.operands[: len(group.results)], group.results)
        code.emit(op, results, _jump(code, (group, "end")))
    else:
        _return(op, code)


@_emit.register
def _(op: ttg.WarpSpecializeOp | nvws.WarpGroupOp, code: Code) -> None:
    [concurrent] = fx.of(op).sure(fx.Concurrent)
    if not concurrent.partitions:
        return
    own, *others = concurrent.partitions
    regions, warps = [each.region for each in others], [each.warps or 1 for each in others]
    moves = [_move(code, each.arguments, each.region.blocks[0].args) for each in others]
    code.pending += ((region, region) for region in regions)

    def start(agent: Agent) -> None:
        agent.tick()
        for index, (region, move) in enumerate(zip(regions, moves, strict=True)):
            pc, registers = code.labels[region], list(agent.registers)
            child = Agent(agent.batch, registers, pc, warps[index], agent.cta, index + 1)
            child.frame, child.meetings = agent.frame, agent.meetings << 16
            child.learn(agent.clock)
            child.tick()
            move(child)
            agent.children.append(child)
        agent.batch.agents += agent.children
        agent.batch.signals += 1

    def join(agent: Agent) -> None:
        if not all(child.is_done for child in agent.children):
            raise Blocked("waits for its partitions to end")
        for child in agent.children:
            child.tick()
            agent.learn(child.clock)
        agent.children = []
        agent.tick()

    code.emit(op, start, give_way)
    code.region(own.region)
    code.label((op, "end"))
    code.emit(op, join)


def give_way(agent: Agent) -> None:
    """After a signal, the eager schedule lets whoever waited for it run at once."""
    if agent.run.schedule is Schedule.EAGER and agent.batch.signals != agent.signals_seen:
        agent.signals_seen = agent.batch.signals
        raise Paused
