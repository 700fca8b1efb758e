"""What a program knows of its launch, and what it tells the user."""

from math import prod

import numpy as np
from xdsl.ir import Operation

from ...dialects import cf, llvm, nvws, tt, ttg, ttng
from ...ir.target import num_ctas
from ...ir.types import element_of, shape_of
from .. import sync
from ..elements import BOOL, I32, I64, Array, is_float, unsigned, widened
from ..faults import Fault, Kind, NoMeaning
from ..memory import ADDRESS
from ..onchip import Buffer
from ..semantics import Run, computes, executes
from ..state import Agent, Schedule, Task
from ..threads import holders_of
from ..values import Tile, data_of, each, first, full, parts
from .buffers import read, write


def _coordinate(agent: Agent, programs: Array, axis: int) -> Array:
    grid = agent.run.grid
    return (programs // prod(grid[:axis]) % grid[axis]).astype(I32)


@executes(tt.GetProgramIdOp)
def _(op: tt.GetProgramIdOp) -> Run:
    def run(agent: Agent) -> Array:
        found = _coordinate(agent, agent.batch.programs, op.grid_axis)
        return found[:1] if found.min() == found.max() else found

    return run


@executes(tt.GetNumProgramsOp)
def _(op: tt.GetNumProgramsOp) -> Run:
    return lambda agent: np.array([agent.run.grid[op.grid_axis]], I32)


@executes(ttg.WarpIdOp)
def _(op: ttg.WarpIdOp) -> Run:
    if (tt.num_warps(op) or 1) > 1:
        raise NoMeaning("a scalar that differs between the warps of a partition cannot be computed")
    return lambda agent: np.zeros(1, I32)


def wait_for_previous_grid(agent: Agent, op: Operation) -> None:
    early, agent.batch.early = agent.batch.early, None
    for access in early or ():
        message = f"'{access.name}' comes before the wait for the previous grid"
        cure = "move it below the wait, unless that grid leaves this memory alone"
        notes = [(op, "the wait is here")]
        agent.run.warnings.append(Fault(Kind.EARLY, access, message, notes=notes, cure=cure))


@executes(tt.GridDependencyWaitOp)
def _(op: tt.GridDependencyWaitOp) -> Run:
    return lambda agent: wait_for_previous_grid(agent, op)


@computes(tt.GridDependencyLaunchDependentsOp)
def _(op: tt.GridDependencyLaunchDependentsOp) -> Run:
    return lambda: ()


@executes((tt.AssertOp, cf.AssertOp, llvm.AssumeOp))
def _(op: tt.AssertOp | cf.AssertOp | llvm.AssumeOp) -> Run:
    kind, message = Kind.ASSUMPTION, "an assumption is false"
    if not isinstance(op, llvm.AssumeOp):
        text = op.message if isinstance(op, tt.AssertOp) else op.msg
        kind, message = Kind.ASSERTION, f"assertion failed: {text.data!r}"
    holders = holders_of(op.operands[0].type)

    def run(agent: Agent, condition: Tile, _bundles: object = None) -> None:
        holds, taint = parts(condition)
        ours = holders.in_cta(agent.cta) if holders and agent.batch.ctas > 1 else None
        wrong = ~holds & (True if ours is None else ours) & (True if taint is None else taint == 0)
        if wrong.any() and (kind is Kind.ASSERTION or kind in agent.run.checks):
            raise agent.fault(kind, op, message, first(wrong))

    return run


@executes(tt.PrintOp)
def _(op: tt.PrintOp) -> Run:
    """In the words that Triton's own lowering prints."""
    signs = op.is_signed.get_values()

    def text(x: Array, index: int) -> list[str]:
        if isinstance(element_of(op.args[index].type), tt.PointerType):
            return [hex(number & ADDRESS) for number in x.tolist()]
        if op.hex.value.data:
            return [f"0x{number:0{2 * x.itemsize}x}" for number in unsigned(x).tolist()]
        if is_float(x.dtype):
            return [f"{number:f}" for number in widened(x).tolist()]
        return list(map(str, (x if signs[index] and x.dtype != BOOL else unsigned(x)).tolist()))

    def run(agent: Agent, args: list[Tile]) -> None:
        for row in range(len(agent.batch.programs)) if agent.run.print else ():
            start, lines = f"pid {agent.batch.program(row)}", list[str]()
            if not args and not agent.cta:
                lines.append(f"{start}{op.prefix.data}")
            for index, tile in enumerate(args):
                shape, holders = shape_of(op.args[index].type), holders_of(op.args[index].type)
                values = full(data_of(tile), shape)
                label = op.prefix.data + f"(operand {index}) " * (len(args) > 1)
                for at, value in zip(
                    np.ndindex(shape),
                    text(values[row % len(values)].reshape(-1), index),
                    strict=True,
                ):
                    if holders is None or holders.cta[(0, *at)] == agent.cta:
                        place = ", ".join(
                            f"{i:{len(str(n))}}" for i, n in zip(at, shape, strict=True)
                        )
                        lines.append(f"{start} idx ({place}){label}{value}")
            if lines and agent.run.print:
                agent.run.print("\n".join(lines))

    return run


def _cancel(agent: Agent) -> Array:
    """The number of a program that has not started and now never will, or -1.

    The eager schedule gives a program all the work that is left, and the lazy one none.
    """
    run, count = agent.run, len(agent.batch.programs)
    taken = list(run.waiting[:count]) if run.schedule is Schedule.EAGER else []
    run.waiting, agent.batch.cost = run.waiting[len(taken) :], 0 if taken else agent.batch.cost
    return np.array(taken + [-1] * (count - len(taken)), I64)


@executes(ttng.CLCTryCancelSyncOp)
def _(op: ttng.CLCTryCancelSyncOp) -> Run:
    if num_ctas(op) > 1:
        raise NoMeaning("in a cluster it has a meaning only once Triton has split it")
    return _cancel


@executes(nvws.CLCTryCancelOp)
def _(op: nvws.CLCTryCancelOp) -> Run:
    if num_ctas(op) > 1:
        raise NoMeaning("in a cluster it has a meaning only once Triton has lowered it")
    return lambda agent, result: write(agent, op, op.result, result, _cancel(agent)[:, None])


@executes(ttng.CLCTryCancelOp)
def _(op: ttng.CLCTryCancelOp) -> Run:
    _, signal = sync.signalled_write(op)

    def answer(agent: Agent, result: Buffer, response: Array) -> None:
        for cta in range(agent.batch.ctas):
            write(agent, op, op.result, result, response[:, None], cta=cta)

    def run(agent: Agent, result: Buffer, barrier: Buffer) -> None:
        if not agent.cta:
            sizes = dict.fromkeys(range(agent.batch.ctas), signal.size or 0)
            task = Task(op, answer, agent, result, _cancel(agent))
            sync.land(agent, op, barrier, signal.mbarrier.shared_by, sizes, task)

    return run


@executes(ttng.CLCLoadResultOp)
def _(op: ttng.CLCLoadResultOp) -> Run:
    return lambda agent, src: each(read(agent, op, op.src, src), lambda x: x[:, 0])


@computes(ttng.CLCIsCanceledOp)
def _(op: ttng.CLCIsCanceledOp) -> Run:
    return lambda response: response >= 0


@executes(ttng.CLCGetProgramIdOp)
def _(op: ttng.CLCGetProgramIdOp) -> Run:
    return lambda agent, response: _coordinate(agent, data_of(response), op.dim.value.data)
