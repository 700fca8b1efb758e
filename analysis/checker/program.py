"""Executes the control flow of a kernel's slice, and so gives the trace of one run."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple, cast

from xdsl.ir import Block, Operation, Region, SSAValue

from ...dialects import effects as fx
from ...dialects import scf, ttg
from .buffers import Memories
from .findings import Undecided
from .graph import Graph
from .kernels import Kernel
from .recording import Recorder
from .runner import CutShort, Diverged, Instruction, Run, Runner
from .scalars import Scalars, domain_of, width_of
from .slicing import ASSUMPTION, ON_CHIP, Branching, Slice, is_tracked
from .solver import Comparison
from .trace import WARP, WARPGROUP, Group, Iteration, Join, Loop, Step, Strand
from .values import Lanes, Term, Value, calculate, lanewise

_LESS = Comparison(lambda left, right: int(left < right))
_EQUAL = Comparison(lambda left, right: int(left == right))
_DEEPEST_NEST = 60

_Body = Callable[[Runner], Operation | None]
"""Runs a region, and gives the terminator by which it was left."""


class _Edge(NamedTuple):
    target: Block | None
    copy: Instruction | None


class Program:
    def __init__(self, kernel: Kernel, code: Slice) -> None:
        self._kernel = kernel
        self._slice = code
        declared = list(code.declared())
        self._memories = Memories()
        is_concurrent = any(isinstance(effect, fx.Concurrent) for effect in declared)
        self._scalars = Scalars(kernel, self._memories, is_concurrent)
        has_buffers = any(isinstance(e, fx.Allocate) and e.space & ON_CHIP for e in declared)
        self._recorder = Recorder(self._scalars, self._memories, has_buffers)
        self._strand_size = self._largest_strand(declared)
        self._functions: dict[Operation, _Body | None] = {}
        self._depth = 0
        self._entry = [*self._arguments(), self._region(kernel.body)]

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
        self, size: int, start: Callable[[tuple[int, ...]], Runner], code: Sequence[_Body]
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
            strands.append(strand)
        return sorted(strands, key=lambda strand: strand.threads)

    def _arguments(self) -> list[Instruction]:
        declared = {
            effect.result: effect
            for effect in fx.effects_of(self._kernel.op) or ()
            if isinstance(effect, fx.Allocate | fx.Varies)
        }
        code: list[Instruction] = []
        for argument in self._kernel.body.blocks[0].args:
            effect = declared.get(argument)
            if argument not in self._slice.needed:
                continue
            if isinstance(argument.type, ttg.MemDescType):
                space = fx.Space.TENSOR if argument.type.in_tensor_memory else fx.Space.SHARED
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
        return code + [self._input(value) for value in self._slice.outside]

    def _input(self, value: SSAValue) -> Instruction:
        cell, width = self._scalars.cell(value), width_of(value.type)
        step = self._kernel.divisors.get(value, 1)
        domain = domain_of(value.type, step)
        default = -1 - cell if width is None else 0 if width == 1 else step

        def instruction(runner: Runner) -> None:
            runner.values[cell] = runner.run.search.input(value, value, domain, default)

        return instruction

    def _copy(self, targets: Sequence[SSAValue], sources: Sequence[SSAValue]) -> Instruction:
        pairs = [
            (target, source)
            for target, source in zip(targets, sources, strict=False)
            if self._slice.wants(target)
        ]
        into, out_of = (self._scalars.cells([pair[side] for pair in pairs]) for side in (0, 1))

        def copy(runner: Runner) -> None:
            values = runner.values
            for cell, value in zip(into, [values[cell] for cell in out_of], strict=False):
                values[cell] = value

        return copy

    def _yielding(self, region: Region, targets: Sequence[SSAValue]) -> Instruction:
        return self._with_results(self._region(region), region, targets)

    def _with_results(
        self, body: _Body, region: Region, targets: Sequence[SSAValue]
    ) -> Instruction:
        ends = [block.last_op for block in region.blocks if block.last_op is not None]
        copies = {end: self._copy(targets, end.operands) for end in ends if not end.successors}

        def instruction(runner: Runner) -> None:
            if (end := body(runner)) is not None:
                copies[end](runner)

        return instruction

    def _region(self, region: Region) -> _Body:
        if not region.blocks:
            return lambda _: None
        self._depth += 1
        graph = self._slice.graphs.get(region)
        body = self._block(region.blocks[0]) if graph is None else self._graph(graph)
        self._depth -= 1
        return body

    def _block(self, block: Block) -> _Body:
        code = [i for op in block.ops if op in self._slice.live for i in self._instructions(op)]
        cost, last = len(code) + 1, block.last_op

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
        if op.regions and self._depth > _DEEPEST_NEST:
            return [_give_up(op, "regions and calls are nested too deeply here")]
        if op.name == ASSUMPTION:
            return [self._assume(op)]
        if (structured := self._structured(op)) is not None:
            return [*code, structured]
        effects = self._slice.effects[op]
        defined: list[SSAValue | None] = []
        if effects is None:
            code.append(self._recorder.record(op, fx.Unknown()))
        for effect in effects or ():
            defined += [getattr(effect, name, None) for name in ("result", "token", "outcome")]
            if isinstance(effect, fx.Call | fx.Concurrent):
                defined += op.results
            if (instruction := self._effect(op, effect)) is not None:
                code.append(instruction)
        if effects is not None and self._hides_live_ops(op, effects):
            code.append(_give_up(op, f"cannot follow the regions of '{op.name}'"))
        for result in op.results:
            if self._slice.wants(result) and result not in defined:
                instruction = self._scalars.compute(op, result, effects)
                code += [] if instruction is None else [instruction]
        return code

    def _hides_live_ops(self, op: Operation, effects: Sequence[fx.Effect]) -> bool:
        if not op.regions or any(isinstance(effect, fx.Concurrent) for effect in effects):
            return False
        blocks = (block for region in op.regions for block in region.blocks)
        return any(inner in self._slice.live for block in blocks for inner in block.ops)

    def _effect(self, op: Operation, effect: fx.Effect) -> Instruction | None:
        match effect:
            case fx.Allocate():
                return self._recorder.allocate(effect)
            case fx.View():
                return self._recorder.view(op, effect)
            case fx.Varies():
                return self._scalars.vary(effect)
            case fx.Forward():
                return self._copy([effect.result], [effect.source])
            case fx.Call():
                return self._call(op, effect)
            case fx.Concurrent():
                return self._concurrent(op, effect)
            case _:
                return self._recorder.record(op, effect) if is_tracked(effect) else None

    def _assume(self, op: Operation) -> Instruction:
        cell = self._scalars.cell(op.operands[0])

        def instruction(runner: Runner) -> None:
            if not runner.holds(op, runner.values[cell], branch=False):
                runner.run.search.scenario.undefined = True
                raise CutShort

        return instruction

    def _structured(self, op: Operation) -> Instruction | None:
        if isinstance(op, scf.ForOp):
            return self._for(op)
        if isinstance(op, scf.WhileOp):
            return self._while(op)
        if isinstance(op, scf.ExecuteRegionOp):
            return self._yielding(op.region, op.results)
        if isinstance(op, scf.IfOp | scf.IndexSwitchOp):
            cases = op.cases.get_values() if isinstance(op, scf.IndexSwitchOp) else None
            choose = self._chooser(op, cases)
            sides = [self._yielding(region, op.results) for region in op.regions]
            return lambda runner: sides[choose(runner)](runner)
        return None

    def _chooser(self, op: Operation, cases: Sequence[int] | None) -> Callable[[Runner], int]:
        """Gives the position of the side taken: then or else, or the default and each case."""
        cell = self._scalars.cell(op.operands[0])
        if cases is None:
            return lambda runner: 0 if runner.holds(op, runner.values[cell]) else 1

        def choose(runner: Runner) -> int:
            for position, case in enumerate(cases, 1):
                if runner.holds(op, _apply(_EQUAL, runner.values[cell], case)):
                    return position
            return 0

        return choose

    def _for(self, op: scf.ForOp) -> Instruction:
        counter, *carried = op.body.block.args
        lower, upper, step, index = self._scalars.cells([op.lb, op.ub, op.step, counter])
        enter, leave = self._copy(carried, op.iter_args), self._copy(op.results, carried)
        body = self._yielding(op.body, carried)

        def instruction(runner: Runner) -> None:
            values, loop, trips = runner.values, Loop(op, runner.iteration), 0
            enter(runner)
            values[index] = values[lower]
            while runner.holds(op, test := _apply(_LESS, values[index], values[upper])):
                _enter_iteration(runner, loop, trips, test)
                body(runner)
                values[index] = _apply(operator.add, values[index], values[step])
                trips += 1
            _leave_loop(runner, loop, trips)
            leave(runner)

        return instruction

    def _while(self, op: scf.WhileOp) -> Instruction:
        first, second = op.before_region.block, op.after_region.block
        assert first.last_op is not None
        condition, *passed = first.last_op.operands
        cell = self._scalars.cell(condition)
        enter, before = self._copy(first.args, op.operands), self._region(op.before_region)
        go_on, leave = self._copy(second.args, passed), self._copy(op.results, passed)
        after = self._yielding(op.after_region, first.args)

        def instruction(runner: Runner) -> None:
            loop, trips = Loop(op, runner.iteration), 0
            enter(runner)
            while True:
                runner.iteration = Iteration(loop, trips)
                before(runner)
                if not runner.holds(op, runner.values[cell]):
                    break
                _enter_iteration(runner, loop, trips, runner.values[cell])
                go_on(runner)
                after(runner)
                trips += 1
            _leave_loop(runner, loop, trips)
            leave(runner)

        return instruction

    def _graph(self, graph: Graph) -> _Body:
        bodies = {block: self._block(block) for block in graph.blocks}
        exits = {block: self._exit(graph, block) for block in graph.blocks}

        def body(runner: Runner) -> Operation | None:
            block, headers = graph.blocks[0], list[Block]()
            while True:
                last = bodies[block](runner)
                edge = exits[block](runner)
                if edge.copy is not None:
                    edge.copy(runner)
                source, block = block, edge.target
                while headers and (block is None or headers[-1] not in graph.loops[block]):
                    headers.pop()
                    assert runner.iteration is not None
                    _leave_loop(runner, *runner.iteration)
                if block is None:
                    return None if last is None or last.successors else last
                if headers and runner.iteration is not None:
                    loop, number = runner.iteration
                    if last is not None and graph.can_leave(source, headers[-1]):
                        test = runner.values[self._scalars.cell(last.operands[0])]
                        _enter_iteration(runner, loop, number, test)
                    if block is headers[-1]:
                        runner.iteration = Iteration(loop, number + 1)
                        continue
                if block in graph.loops[block] and block.last_op is not None:
                    headers.append(block)
                    runner.iteration = Iteration(Loop(block.last_op, runner.iteration), 0)

        return body

    def _exit(self, graph: Graph, block: Block) -> Callable[[Runner], _Edge]:
        op = block.last_op
        if op is None or not op.successors or op not in self._slice.live:
            skip = _Edge(graph.meeting_point.get(block), None)
            return lambda _: skip
        cases = getattr(op, "cases", None)
        if not hasattr(op, "successor_operands") or (cases is None and len(op.successors) > 2):
            return _give_up(op, f"cannot follow the branches of '{op.name}'")
        edges = [
            _Edge(target, self._copy(target.args, cast(Branching, op).successor_operands(index)))
            for index, target in enumerate(op.successors)
        ]
        if len(edges) == 1:
            return lambda _: edges[0]
        choose = self._chooser(op, cases)
        return lambda runner: edges[choose(runner)]

    def _call(self, op: Operation, call: fx.Call) -> Instruction:
        callee = self._slice.callees[op]
        region = callee.regions[0]
        if callee not in self._functions and self._depth <= _DEEPEST_NEST:
            self._functions[callee] = None
            self._functions[callee] = self._region(region)
        if (compiled := self._functions.get(callee)) is None:
            return _give_up(op, "cannot follow a call that is recursive or nested this deeply")
        enter = self._copy(region.blocks[0].args, call.arguments)
        body = self._with_results(compiled, region, op.results)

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
        workers: list[tuple[Region, int, list[Instruction]]] = []
        for partition in effect.partitions:
            region = partition.region
            enter = self._copy(region.blocks[0].args, partition.arguments)
            if partition.warps is None:
                own += (enter, self._yielding(region, op.results))
            else:
                workers.append(
                    (region, partition.warps * WARP, [enter, self._yielding(region, ())])
                )

        def instruction(runner: Runner) -> None:
            if len(runner.threads) < runner.group_size:
                raise Undecided(op, "cannot follow partitions once threads have diverged")
            groups: list[Group] = []
            for position, (region, size, code) in enumerate(workers):

                def start(threads: tuple[int, ...], size: int = size) -> Runner:
                    place = runner.iteration, runner.frame
                    return Runner(runner.run, runner.values, threads, size, *place)

                strands = self._strands(size, start, code)
                groups.append(Group(f"partition{position}", region, size, strands))
            runner.steps.append(Step(op, effect, runner.iteration, workers=groups))
            for part in own:
                part(runner)
            runner.steps.append(Step(op, Join(), runner.iteration))

        return instruction


def _apply(function: Callable[[int, int], int | None], left: Value, right: Value) -> Value:
    if type(left) is int and type(right) is int:
        return function(left, right)
    return lanewise(lambda arguments: calculate(function, arguments), (left, right))


def _enter_iteration(runner: Runner, loop: Loop, number: int, test: Value) -> None:
    run = runner.run
    if number > run.longest_loop and not run.search.scenario.unbounded:
        if type(test[0] if type(test) is Lanes else test) is Term:
            run.long_loops.append(loop.op)
            raise CutShort
    runner.iteration = Iteration(loop, number)


def _leave_loop(runner: Runner, loop: Loop, trips: int) -> None:
    loop.trips, runner.iteration = trips, loop.outer
    if trips:
        runner.run.finished_loops.add(loop.op)


def _give_up(op: Operation, reason: str):
    def instruction(_: Runner):
        raise Undecided(op, reason)

    return instruction
