"""Executes the control flow of a kernel's slice, and so gives the trace of one run."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects import scf
from ...ir import effects as fx
from ...ir.interfaces import Assumption, Repacking
from ...ir.structure import children
from .buffers import Memories, space_of
from .control import Body, Control
from .findings import Undecided
from .guards import Guards
from .kernels import Kernel
from .recording import Recorder
from .runner import CutShort, Diverged, Instruction, Run, Runner, give_up
from .scalars import Scalars, domain_of, width_of
from .search import Role
from .slicing import Slice, is_on_chip, is_tracked
from .trace import WARP, WARPGROUP, Group, Iteration, Join, Loop, Step, Strand
from .values import Lanes, Term

if TYPE_CHECKING:
    from .premises import Premises

_COST_OF_A_BLOCK = 4
_DEEPEST_NEST = 60


class Tracer:
    def __init__(self, kernel: Kernel, code: Slice, premises: Premises | None) -> None:
        self._premises = premises
        self._kernel = kernel
        self._slice = code
        declared = list(code.declared())
        self._memories = Memories()
        self._scalars = Scalars(kernel, self._memories, code.declares(fx.Concurrent))
        self._recorder = Recorder(self._scalars, self._memories, declared)
        self._strand_size = self._largest_strand(declared)
        self._functions: dict[Operation, Body | None] = {}
        self._control = Control(code, Guards(kernel.body, code), self._scalars, self._block)
        self._entry = [*self._arguments(), self._control.region(kernel.body)]
        self.mergeable = self._control.mergeable

    def trace(self, run: Run) -> Group:
        def start(threads: tuple[int, ...]) -> Runner:
            return Runner(run, self._scalars.initial.copy(), threads, self._kernel.threads)

        strands = self._strands(self._kernel.threads, start, self._entry)
        return Group("", self._kernel.op, self._kernel.threads, strands)

    def _largest_strand(self, declared: Sequence[fx.Effect]) -> int | None:
        """Where code names single threads, warps that can synchronise alone are kept apart."""
        if self._kernel.is_triton:
            return None
        if any(isinstance(e, fx.Barrier) and e.scope is fx.Scope.WARP for e in declared):
            return WARP
        if any(isinstance(e, fx.Wait) and e.queue is fx.Queue.WGMMA for e in declared):
            return WARPGROUP
        return None

    def _strands(
        self, size: int, start: Callable[[tuple[int, ...]], Runner], code: Sequence[Body]
    ) -> list[Strand]:
        width = self._strand_size or size
        pending = [tuple(range(low, min(low + width, size))) for low in range(0, size, width)]
        strands: list[Strand] = []
        for threads in pending:
            runner = start(threads)
            strand = Strand(threads, runner.steps)
            try:
                for instruction in code:
                    instruction(runner)
            except Diverged as split:
                pending.append(tuple(t for t in threads if t in split.threads))
                pending.append(tuple(t for t in threads if t not in split.threads))
                continue
            except Undecided as undecided:
                runner.run.undecided.append(undecided)
                strand.is_cut_short = True
            except CutShort:
                strand.is_cut_short = True
            runner.run.unfinished.update(op for op, _ in runner.merging)
            strands.append(strand)
        return sorted(strands, key=lambda strand: strand.threads)

    def _arguments(self) -> list[Instruction]:
        declared = {e.result: e for e in fx.of(self._kernel.op).sure((fx.Allocate, fx.Varies))}
        stated = self._premises.arguments if self._premises else ()
        code = [self._stated(self._premises)] if self._premises else []
        for argument in self._kernel.body.blocks[0].args:
            effect = declared.get(argument)
            if argument not in self._slice.needed or argument in stated:
                continue
            if effect is None and (space := space_of(argument.type)):
                effect = fx.Allocate(argument, space)
            if isinstance(effect, fx.Allocate):
                code.append(self._recorder.allocate(effect))
            elif isinstance(effect, fx.Varies):
                code.append(self._scalars.vary(effect))
            elif argument in self._kernel.constants:
                self._scalars.initial[self._scalars.cell(argument)] = self._kernel.constants[
                    argument
                ]
            else:
                code.append(self._input(argument))
        code += [self._input(value) for value in self._slice.outside]
        return code + [i for op in self._slice.prologue() for i in self._instructions(op)]

    def _stated(self, premises: Premises) -> Instruction:
        """An argument with one possible number is a constant, so that trips can be skipped."""
        cells = self._scalars.cells(premises.arguments)

        def instruction(runner: Runner) -> None:
            search, values = runner.run.search, dict[SSAValue, Term | int]()
            for cell, (argument, domain) in zip(cells, premises.domains.items(), strict=True):
                value = least = premises.least[argument]
                if domain.low < domain.high:
                    value = search.input(argument, argument, domain, least)
                runner.values[cell] = values[argument] = value
            if not search.take_for_granted(premises.conditions(values)):
                search.scenario.undefined = True
                raise CutShort

        return instruction

    def _input(self, value: SSAValue) -> Instruction:
        cell, width = self._scalars.cell(value), width_of(value.type)
        step = self._kernel.divisors.get(value, 1)
        domain = domain_of(value.type, step)
        default = -1 - cell if width is None else 0 if width == 1 else step

        def instruction(runner: Runner) -> None:
            runner.values[cell] = runner.run.search.input(value, value, domain, default)

        return instruction

    def _block(self, block: Block) -> Body:
        code = [i for op in block.ops if op in self._slice.live for i in self._instructions(op)]
        cost, last = len(code) + _COST_OF_A_BLOCK, block.last_op

        def body(runner: Runner) -> Operation | None:
            run = runner.run
            run.fuel -= cost * (len(runner.threads) // 8 + 1 if self._slice.varies else 1)
            if run.fuel < 0:
                loop = self._kernel.op if runner.iteration is None else runner.iteration.loop.op
                raise Undecided(loop, "the budget for one run was spent here")
            for instruction in code:
                instruction(runner)
            return last

        return body

    def _instructions(self, op: Operation) -> list[Instruction]:
        code = [self._recorder.use_registers(op, v) for v in self._slice.users.get(op, ())]
        if op.successors:
            return code
        if op.regions and self._control.depth > _DEEPEST_NEST:
            return [give_up(op, "regions and calls are nested too deeply here")]
        if isinstance(op, Assumption):
            return [self._assume(op)]
        if (structured := self._control.structured(op)) is not None:
            return [*code, structured]
        if isinstance(op, scf.ForallOp):
            from .forall import compile_forall  # Triton's IR never needs it

            body = self._control.yielding(op.body, ())
            return [*code, compile_forall(op, body, self._scalars, self._kernel)]
        effects = self._slice.effects[op]
        defined: list[SSAValue | None] = []
        if effects.is_unknown:
            code.append(self._recorder.record(op, fx.Unknown()))
        for effect in effects.sure():
            defined += _defined_by(op, effect)
            if (instruction := self._effect(op, effect)) is not None:
                code.append(instruction)
        if self._hides_live_ops(op, effects):
            code.append(give_up(op, f"cannot follow the regions of '{op.name}'"))
        for result in op.results:
            if isinstance(op, Repacking) and result not in self._slice.needed:
                code.append(self._recorder.repack(op))
            elif self._slice.wants(result) and result not in defined:
                instruction = self._scalars.compute(op, result, effects)
                code += [] if instruction is None else [instruction]
        return code

    def _hides_live_ops(self, op: Operation, effects: fx.Effects) -> bool:
        is_plain = not effects.is_unknown and not effects.sure(fx.Concurrent)
        return is_plain and any(inner in self._slice.live for inner in children(op))

    def _effect(self, op: Operation, effect: fx.Effect) -> Instruction | None:
        match effect:
            case fx.Allocate() if not is_on_chip(effect.space):
                return self._input(effect.result)
            case fx.Allocate():
                return self._recorder.allocate(effect)
            case fx.View():
                return self._recorder.view(op, effect)
            case fx.Varies():
                return self._scalars.vary(effect)
            case fx.Forward():
                return self._control.copy([effect.result], [effect.source])
            case fx.Call():
                return self._call(op, effect)
            case fx.Concurrent():
                return self._concurrent(op, effect)
            case _:
                return self._recorder.record(op, effect) if is_tracked(effect) else None

    def _assume(self, op: Operation) -> Instruction:
        cell = self._scalars.cell(op.operands[0])

        def instruction(runner: Runner) -> None:
            if type(condition := runner.values[cell]) is Term:
                runner.run.search.scenario.assumed.append(condition)
            if not runner.holds(op, condition, Role.PREDICATE):
                runner.run.search.scenario.undefined = True
                raise CutShort

        return instruction

    def _call(self, op: Operation, call: fx.Call) -> Instruction:
        callee = self._slice.callees[op]
        region = callee.regions[0]
        if callee not in self._functions and self._control.depth <= _DEEPEST_NEST:
            self._functions[callee] = None
            self._functions[callee] = self._control.region(region)
        if (compiled := self._functions.get(callee)) is None:
            return give_up(op, "cannot follow a call that is recursive or nested this deeply")
        enter = self._control.copy(region.blocks[0].args, call.arguments)
        body = self._control.with_results(compiled, region, op.results)

        def instruction(runner: Runner) -> None:
            iteration, frame = runner.iteration, runner.frame
            runner.iteration = Iteration(Loop(op, iteration, is_call=True), 0)
            runner.frame += call.frame or 0
            enter(runner)
            body(runner)
            runner.iteration, runner.frame = iteration, frame

        return instruction

    def _concurrent(self, op: Operation, effect: fx.Concurrent) -> Instruction:
        own: list[Instruction] = []
        captures = self._scalars.cells([a for part in effect.partitions for a in part.arguments])
        workers: list[tuple[Region, int, list[Instruction]]] = []
        for partition in effect.partitions:
            region = partition.region
            enter = self._control.copy(region.blocks[0].args, partition.arguments)
            if partition.warps is None:
                own += (enter, self._control.yielding(region, op.results))
            else:
                workers.append(
                    (region, partition.warps * WARP, [enter, self._control.yielding(region, ())])
                )

        def instruction(runner: Runner) -> None:
            varies = any(type(runner.values[cell]) is Lanes for cell in captures)
            if varies or len(runner.threads) < runner.group_size:
                raise Undecided(op, "cannot follow partitions once threads have diverged")
            groups: list[Group] = []
            for position, (region, size, code) in enumerate(workers):

                def start(threads: tuple[int, ...], size: int = size, key: Region = region):
                    place = runner.iteration, runner.frame, key
                    return Runner(runner.run, runner.values, threads, size, *place)

                strands = self._strands(size, start, code)
                groups.append(Group(f"partition{position}", region, size, strands))
            runner.steps.append(Step(op, effect, runner.iteration, workers=groups))
            for part in own:
                part(runner)
            runner.steps.append(Step(op, Join(), runner.iteration))

        return instruction


def _defined_by(op: Operation, effect: fx.Effect) -> Sequence[SSAValue | None]:
    """The results to which the effect's own instruction gives values."""
    match effect:
        case fx.Allocate() | fx.View() | fx.Forward() | fx.InFlight() | fx.Varies():
            return [effect.result]
        case fx.MBarrierArrive():
            return [effect.token]
        case fx.MBarrierWait():
            return [effect.outcome]
        case _:
            return op.results if isinstance(effect, fx.Call | fx.Concurrent) else ()
