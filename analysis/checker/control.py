"""Turns loops and branches, structured or not, into instructions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.ir import Block, Operation, Region, SSAValue

from ...ir.cfg import ControlFlowGraph
from ...ir.interfaces import Branch, Choice, CountedLoop, WhileLoop, exits
from .guards import Guards
from .operators import EQUAL, LESS, Comparison, next_count
from .runner import CutShort, Instruction, Runner, give_up
from .scalars import Scalars, width_of
from .search import Role
from .skipping import Pace
from .slicing import Slice, is_followed
from .trace import NEVER, Iteration, Loop
from .values import Lanes, Term, Value, calculate, lanewise, on_plain_lanes


def _signed(count: int, half: int) -> int:
    return (count + half) % (2 * half) - half


_LOOP_TEST = Role.LEAVES_IF_FALSE

Body = Callable[[Runner], Operation | None]
"""Runs a region, and gives the terminator by which it was left."""


class _Edge(NamedTuple):
    target: Block | None
    copy: Instruction | None
    others: Sequence[_Edge] = ()
    """If all sides of the branch are taken in turn: those after this one."""


class Control:
    """`compile_block` gives the code for the ops of one block."""

    def __init__(
        self, code: Slice, guards: Guards, scalars: Scalars, compile_block: Callable[[Block], Body]
    ) -> None:
        self.depth = 0
        """Of the region being compiled."""
        self.mergeable: set[Operation] = set()
        """The branches from whose sides no value comes that the checker needs."""
        self._slice = code
        self._guards = guards
        self._scalars = scalars
        self._block = compile_block

    def copy(self, targets: Sequence[SSAValue], sources: Sequence[SSAValue]) -> Instruction:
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

    def yielding(self, region: Region, targets: Sequence[SSAValue]) -> Instruction:
        return self.with_results(self.region(region), region, targets)

    def with_results(self, body: Body, region: Region, targets: Sequence[SSAValue]) -> Instruction:
        copies = {end: self.copy(targets, end.operands) for end in exits(region)}

        def instruction(runner: Runner) -> None:
            if (end := body(runner)) is not None:
                copies[end](runner)

        return instruction

    def region(self, region: Region) -> Body:
        if not region.blocks:
            return lambda _: None
        self.depth += 1
        graph = self._slice.graphs.get(region)
        body = self._block(region.blocks[0]) if graph is None else self._graph(graph)
        self.depth -= 1
        return body

    def structured(self, op: Operation) -> Instruction | None:
        if isinstance(op, CountedLoop):
            return self._for(op)
        if isinstance(op, WhileLoop):
            return self._while(op)
        if not isinstance(op, Choice) or not is_followed(op):
            return None
        if op.selector is None:
            return self.yielding(op.regions[0], op.results)
        choose = self._chooser(op, op.case_numbers)
        sides = [self.yielding(region, op.results) for region in op.regions]
        cell = self._scalars.cell(op.selector)
        if not any(map(self._slice.wants, op.results)):
            self.mergeable.add(op)

        def instruction(runner: Runner) -> None:
            if not runner.starts_sides(op, runner.values[cell]):
                return sides[choose(runner)](runner)
            for number, side in enumerate(sides, 1):
                side(runner)
                runner.end_side(is_last=number == len(sides))

        return instruction

    def _chooser(
        self, op: Operation, cases: Sequence[int] | None, role: Role = Role.BRANCH
    ) -> Callable[[Runner], int]:
        """Gives the position of the side taken: then or else, or the default and each case."""
        cell = self._scalars.cell(op.operands[0])
        if cases is None:
            guards = self._guard_cells(op, op.operands[:1])
            return lambda runner: 0 if runner.holds(op, runner.values[cell], role, guards) else 1

        def choose(runner: Runner) -> int:
            for position, case in enumerate(cases, 1):
                if runner.holds(
                    op, _compare(runner, EQUAL, runner.values[cell], case), Role.BRANCH
                ):
                    return position
            return 0

        return choose

    def _guard_cells(self, op: Operation, tested: Sequence[SSAValue]) -> list[int] | None:
        is_steady = self._guards.steady.issuperset(tested)
        return self._scalars.cells(self._guards.of(op)) if is_steady else None

    def _start(self, runner: Runner, op: Operation) -> tuple[Loop, Pace]:
        loop = Loop(op, runner.iteration, next_look=runner.run.period)
        return loop, Pace(loop)

    def _for(self, op: CountedLoop) -> Instruction:
        counter, *carried = op.body.block.args
        lower, upper, step, index = self._scalars.cells([op.lb, op.ub, op.step, counter])
        enter, leave = self.copy(carried, op.operands[3:]), self.copy(op.results, carried)
        body = self.yielding(op.body, carried)
        # The count and its end have cells of their own, since they may be unsigned.
        count, end = self._scalars.spare_cells(2)
        half = 0 if op.unsigned_cmp is None else 1 << (width_of(counter.type) or 64) - 1
        guards = self._guard_cells(op, (op.lb, op.ub))

        def as_counted(value: Value) -> Value:
            return _apply(operator.mod, value, 2 * half) if half else value

        def instruction(runner: Runner) -> None:
            values, (loop, pace), trips = runner.values, self._start(runner, op), 0
            enter(runner)
            values[count], values[end] = as_counted(values[lower]), as_counted(values[upper])
            stride = as_counted(values[step])
            while runner.holds(
                op,
                test := _compare(runner, LESS, values[count], values[end]),
                _LOOP_TEST,
                None if trips else guards,
            ):
                _enter_iteration(runner, loop, trips, test)
                values[index] = values[count]
                if half:  # No jump may pass the point where the sign turns.
                    _compare(runner, LESS, values[count], half)
                    values[index] = _apply(_signed, values[count], half)
                body(runner)
                values[count] = _apply(next_count, values[count], stride)
                if (trips := trips + 1) == loop.next_look:
                    trips = pace.look(runner, trips)
            _leave_loop(runner, loop, trips)
            leave(runner)

        return instruction

    def _while(self, op: WhileLoop) -> Instruction:
        first, second = op.regions[0].block, op.regions[1].block
        condition, *passed = op.condition.operands
        cell = self._scalars.cell(condition)
        enter, before = self.copy(first.args, op.operands), self.region(op.regions[0])
        go_on, leave = self.copy(second.args, passed), self.copy(op.results, passed)
        after = self.yielding(op.regions[1], first.args)

        def instruction(runner: Runner) -> None:
            (loop, pace), trips = self._start(runner, op), 0
            enter(runner)
            while True:
                runner.iteration = Iteration(loop, trips)
                before(runner)
                if not runner.holds(op, runner.values[cell], _LOOP_TEST):
                    break
                _enter_iteration(runner, loop, trips, runner.values[cell])
                go_on(runner)
                after(runner)
                if (trips := trips + 1) == loop.next_look:
                    trips = pace.look(runner, trips)
            _leave_loop(runner, loop, trips)
            leave(runner)

        return instruction

    def _graph(self, graph: ControlFlowGraph) -> Body:
        bodies = {block: self._block(block) for block in graph.order}
        leaving = {block: self._exit(graph, block) for block in graph.order}

        def body(runner: Runner) -> Operation | None:
            block, headers = graph.order[0], list[Block]()
            paces: dict[Loop, Pace] = {}
            pending: list[tuple[Block | None, list[_Edge]]] = []
            while True:
                last = bodies[block](runner)
                edge = leaving[block](runner)
                if edge.copy is not None:
                    edge.copy(runner)
                source, block = block, edge.target
                if edge.others:
                    pending.append((graph.post_dominators.get(source), list(edge.others)))
                while headers and (block is None or headers[-1] not in graph.headers[block]):
                    headers.pop()
                    assert runner.iteration is not None
                    _leave_loop(runner, *runner.iteration)
                while pending and block is pending[-1][0]:
                    others = pending[-1][1]
                    runner.end_side(is_last=not others)
                    if not others:
                        pending.pop()
                        continue
                    block, copy, _ = others.pop()
                    if copy is not None:
                        copy(runner)
                if block is None:
                    return None if last is None or last.successors else last
                if headers and runner.iteration is not None:
                    loop, number = runner.iteration
                    if last is not None and graph.can_leave(source, headers[-1]):
                        test = runner.values[self._scalars.cell(last.operands[0])]
                        _enter_iteration(runner, loop, number, test)
                    if block is headers[-1]:
                        if (number := number + 1) == loop.next_look:
                            number = paces[loop].look(runner, number)
                        runner.iteration = Iteration(loop, number)
                        continue
                if block in graph.headers[block] and block.last_op is not None:
                    headers.append(block)
                    loop, paces[loop] = self._start(runner, block.last_op)
                    runner.iteration = Iteration(loop, 0)

        return body

    def _exit(self, graph: ControlFlowGraph, block: Block) -> Callable[[Runner], _Edge]:
        op = block.last_op
        if op is None or not op.successors or op not in self._slice.live:
            skip = _Edge(graph.post_dominators.get(block), None)
            return lambda _: skip
        if not isinstance(op, Branch):
            return give_up(op, f"cannot follow the branches of '{op.name}'")
        edges = [
            _Edge(target, self.copy(target.args, op.successor_operands(index)))
            for index, target in enumerate(op.successors)
        ]
        if len(edges) == 1:
            return lambda _: edges[0]
        role, headers = Role.BRANCH, set(graph.headers[block])
        if headers.difference(graph.headers[op.successors[1]]):
            role = Role.LEAVES_IF_FALSE
        elif headers.difference(graph.headers[op.successors[0]]):
            role = Role.LEAVES_IF_TRUE
        choose = self._chooser(op, op.case_numbers, role)
        if not self._sides_meet(graph, block):
            return lambda runner: edges[choose(runner)]
        self.mergeable.add(op)
        each, cell = edges[0]._replace(others=edges[1:]), self._scalars.cell(op.operands[0])
        return lambda runner: (
            each if runner.starts_sides(op, runner.values[cell]) else edges[choose(runner)]
        )

    def _sides_meet(self, graph: ControlFlowGraph, block: Block) -> bool:
        """In the same trip or at the end of the kernel, and with no value that is needed."""
        loops, join = graph.headers[block], graph.post_dominators.get(block)
        if join is None:
            return self.depth == 1 and not loops
        is_in_trip = graph.headers[join] == loops and not graph.is_back_edge(block, join)
        return is_in_trip and not any(map(self._slice.wants, join.args))


def _apply(function: Callable[[int, int], int | None], left: Value, right: Value) -> Value:
    """`None` where an operand is no number, which stops the run once a branch needs it."""
    if type(left) is int and type(right) is int:
        return function(left, right)

    def on_numbers(arguments: Sequence[Value]) -> Value:
        are_numbers = all(isinstance(argument, int | Term) for argument in arguments)
        return calculate(function, arguments) if are_numbers else None

    lanes = on_plain_lanes(function, left, right)
    return lanewise(on_numbers, (left, right)) if lanes is None else lanes


def _compare(runner: Runner, comparison: Comparison, left: Value, right: Value) -> Value:
    runner.run.evaluations.append((comparison, left, right))
    are_plain = type(left) is int and type(right) is int
    return comparison.function(left, right) if are_plain else _apply(comparison, left, right)


def _enter_iteration(runner: Runner, loop: Loop, number: int, test: Value) -> None:
    run = runner.run
    depends_on_inputs = type(test[0] if type(test) is Lanes else test) is Term
    if depends_on_inputs and not run.search.scenario.unbounded:
        loop.next_look = NEVER
        if number > run.longest_loop:
            run.long_loops.append(loop.op)
            raise CutShort
    runner.iteration = Iteration(loop, number)


def _leave_loop(runner: Runner, loop: Loop, trips: int) -> None:
    loop.trips, runner.iteration = trips, loop.outer
    if trips:
        runner.run.finished_loops.add(loop.op)
