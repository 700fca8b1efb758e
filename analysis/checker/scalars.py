"""Turns ops that compute values into instructions."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Attribute, Operation, SSAValue

from ...ir import effects as fx
from ...ir.interfaces import (
    IntegerFunction,
    LaunchQuery,
    Quantity,
    Undefined,
)
from ...ir.structure import integer_constant, upper_bound
from .buffers import Buffer, Memories
from .kernels import Kernel
from .operators import Operator, operator_of
from .runner import Instruction, Runner
from .search import Role
from .slicing import ON_CHIP, is_select
from .solver import Domain
from .trace import WARP, Step, nest_of
from .values import (
    Lanes,
    Taint,
    Term,
    Value,
    calculate,
    lanewise,
    number,
    on_plain_lanes,
    select,
    uniform,
)

_LARGEST_GRID = (2**31 - 1, 65_535, 65_535)


def width_of(kind: Attribute) -> int | None:
    """The bits of a scalar integer; `None` for any other type, or for the hardware's wide words."""
    if isinstance(kind, IndexType):
        return 64
    return kind.bitwidth if isinstance(kind, IntegerType) and kind.bitwidth <= 64 else None


def domain_of(kind: Attribute, step: int = 1) -> Domain:
    width = min(width_of(kind) or 1, 31)
    if width <= 1:
        return Domain(0, 1, 1, 0)
    return Domain(-(1 << width - 1), (1 << width - 1) - 1, step, 0, width_of(kind))


class Scalars:
    """Each SSA value and each literal has one cell in a runner's `values`."""

    def __init__(self, kernel: Kernel, memories: Memories, is_concurrent: bool) -> None:
        self.initial: list[Value] = []
        self._kernel = kernel
        self._memories = memories
        self._is_concurrent = is_concurrent
        self._cells: dict[fx.Scalar, int] = {}
        self._functions: dict[Hashable, Operator] = {}
        self._names: dict[Hashable, int] = {}

    def cell(self, scalar: fx.Scalar) -> int:
        cell = self._cells.setdefault(scalar, len(self.initial))
        if cell == len(self.initial):
            self.initial.append(scalar if isinstance(scalar, int) else None)
        return cell

    def cells(self, scalars: Sequence[fx.Scalar]) -> list[int]:
        return [self.cell(scalar) for scalar in scalars]

    def spare_cells(self, count: int) -> range:
        self.initial += [None] * count
        return range(len(self.initial) - count, len(self.initial))

    def compute(self, op: Operation, result: SSAValue, effects: fx.Effects) -> Instruction | None:
        """`None` if the result is a constant."""
        is_integer = width_of(result.type) is not None
        if is_integer and (constant := self._constant(op, result)) is not None:
            self.initial[self.cell(result)] = constant
            return None
        if is_select(op):
            return self._select(op, result, is_integer)
        if isinstance(op, LaunchQuery) and op.QUANTITY in (Quantity.PROGRAM_ID, Quantity.GRID_SIZE):
            return self._of_grid(op, result)
        opaque = self._opaque(op, result, effects)
        if is_integer and isinstance(op, IntegerFunction) and all(map(width_of, op.operand_types)):
            return self._arithmetic(op, result, opaque)
        return self.assign(result, op.operands, lambda runner: partial(opaque, runner))

    def assign(
        self,
        result: SSAValue,
        operands: Sequence[fx.Scalar],
        function_for: Callable[[Runner], Callable[[Sequence[Value]], Value]],
    ) -> Instruction:
        target, sources = self.cell(result), self.cells(operands)

        def instruction(runner: Runner) -> None:
            values = runner.values
            values[target] = lanewise(function_for(runner), [values[cell] for cell in sources])

        return instruction

    def _constant(self, op: Operation, result: SSAValue) -> int | None:
        if (number := integer_constant(result)) is not None:
            return number & 1 if width_of(result.type) == 1 else number
        if not isinstance(op, LaunchQuery) or op.QUANTITY is None:
            return None
        return {
            Quantity.BLOCK_SIZE: self._kernel.block[op.grid_axis],
            Quantity.WARP_COUNT: -(-self._kernel.threads // self._kernel.lanes),
            Quantity.WARP_SIZE: self._kernel.lanes,
        }.get(op.QUANTITY)

    def _of_grid(self, op: LaunchQuery, result: SSAValue) -> Instruction:
        target, axis, is_size = self.cell(result), op.grid_axis, op.QUANTITY is Quantity.GRID_SIZE
        bound, size = upper_bound(op), _LARGEST_GRID[axis]
        size = size if bound is None else min(size, max(bound, 1))

        def instruction(runner: Runner) -> None:
            runner.values[target] = runner.run.search.of_grid(axis, is_size, size, result)

        return instruction

    def _signature(self, op: Operation) -> Hashable:
        """Equal for ops that compute the same function."""
        return op if op.regions else (op.name, *op.properties.values(), *op.result_types)

    def _arithmetic(
        self,
        op: IntegerFunction,
        result: SSAValue,
        opaque: Callable[[Runner, Sequence[Value]], Value],
    ) -> Instruction:
        position = op.results.index(result)  # pyright: ignore
        key = (self._signature(op), position, *op.operand_types)
        if (function := self._functions.get(key)) is None:
            function = self._functions[key] = operator_of(op, position)
        plain = function.function

        def on_numbers(runner: Runner, arguments: Sequence[Value]) -> Value:
            for argument in arguments:
                if type(argument) is not int and type(argument) is not Term:
                    return opaque(runner, arguments)
            return calculate(function, arguments)

        target, sources = self.cell(result), self.cells(op.operands)
        with_terms = self.assign(result, op.operands, lambda runner: partial(on_numbers, runner))

        def general(runner: Runner) -> None:
            values = runner.values
            operands = [values[cell] for cell in sources]
            runner.run.evaluations.append((function, *operands))
            if (lanes := on_plain_lanes(plain, *operands)) is None:
                with_terms(runner)
            else:
                values[target] = lanes

        if len(op.operands) != 2:
            return general
        left, right = sources

        def binary(runner: Runner) -> None:
            values = runner.values
            a, b = values[left], values[right]
            if type(a) is int and type(b) is int and (value := plain(a, b)) is not None:
                values[target] = value
            elif type(a) in (int, Term) and type(b) in (int, Term):
                values[target] = calculate(function, (a, b))
            else:
                return general(runner)
            runner.run.evaluations.append((function, a, b))

        return binary

    def _select(self, op: Operation, result: SSAValue, is_integer: bool) -> Instruction:
        def choose(runner: Runner, arguments: Sequence[Value]) -> Value:
            condition, first, second = arguments
            if (
                is_integer
                and type(condition) is Term
                and {type(first), type(second)} <= {int, Term}
            ):
                term = calculate(select, arguments)
                assert isinstance(term, Term)
                term.taint = condition.taint | _taint(first if condition.value else second)
                return term
            return (
                first if first is second or runner.holds(op, condition, Role.PREDICATE) else second
            )

        general = self.assign(result, op.operands, lambda runner: partial(choose, runner))
        target, (test, first, second) = self.cell(result), self.cells(op.operands)

        def instruction(runner: Runner) -> None:
            values = runner.values
            if type(condition := values[test]) is int:
                values[target] = values[first if condition else second]
            else:
                general(runner)

        return instruction

    def _opaque(
        self, op: Operation, result: SSAValue, effects: fx.Effects
    ) -> Callable[[Runner, Sequence[Value]], Value]:
        """The result becomes an input, named by the op and its operands' values.

        So two partitions that load one address, or compare the same floats, get the same answer.
        """
        is_pure = not effects.is_unknown and not effects.sure(fx.Action)
        width = width_of(result.type)
        names: list[int] = []
        default = 0 if width == 1 else 1
        domain = domain_of(result.type)
        taint = 0
        if isinstance(op, Undefined):
            taint = Taint.UNDEFINED.value
        elif is_pure and width and all(map(width_of, op.operand_types)):
            taint = Taint.GUESSED.value
        elif self._is_concurrent and _loads_kernel_data(result, effects):
            # Another partition may know the value as the one that it stored.
            taint = Taint.GUESSED.value

        def opaque(runner: Runner, arguments: Sequence[Value]) -> Value:
            if is_pure and width != 1:
                for argument in arguments:
                    if type(argument) is Buffer:
                        return self._memories.lose_track(argument)
            if not names:
                name = (self._signature(op), op.results.index(result))  # pyright: ignore
                names.append(self._names.setdefault(name, len(self._names)))
            key = (names[0], *map(_identity, arguments))
            if not is_pure:
                runner.visits[result, key] = visit = runner.visits.get((result, key), 0) + 1
                key = (visit, key)
            inherited = taint
            for argument in arguments:
                inherited |= _taint(argument)
            term = runner.run.search.input(key, result, domain, default, inherited)
            if width is None:
                term.value = term.inputs.bit_length()
            elif runner.iteration is None and self._kernel.is_triton:  # It has one value in a run.
                runner.run.search.carry_over(term)
            return term

        return opaque

    def test(self, op: Operation, outcome: SSAValue) -> Callable[[Runner], bool]:
        """A test of an mbarrier may fail at any time. If it passes, it was a wait."""
        target, domain = self.cell(outcome), domain_of(outcome.type)

        def passes(runner: Runner) -> bool:
            runner.visits[op] = visit = runner.visits.get(op, 0) + 1
            runner.values[target] = term = runner.run.search.input((op, visit), outcome, domain, 1)
            return runner.holds(op, term, Role.PREDICATE)

        return passes

    def vary(self, effect: fx.Varies) -> Instruction:
        target, (width, height, _) = self.cell(effect.result), self._kernel.block
        formulas: dict[fx.Id, Callable[[int], int]] = {
            fx.Id.THREAD_X: lambda thread: thread % width,
            fx.Id.THREAD_Y: lambda thread: thread // width % height,
            fx.Id.THREAD_Z: lambda thread: thread // (width * height),
            fx.Id.LANE: lambda thread: thread % self._kernel.lanes,
            fx.Id.WARP: lambda thread: thread // self._kernel.lanes,
            fx.Id.ELECTED: lambda thread: int(thread % WARP == 0),
        }
        formula, domain = formulas.get(effect.holds), domain_of(effect.result.type)

        def instruction(runner: Runner) -> None:
            if formula is not None:
                runner.values[target] = uniform([formula(thread) for thread in runner.threads])
                return
            new_input, guessed = runner.run.search.input, Taint.GUESSED.value
            runner.values[target] = Lanes(
                new_input((target, thread, "lane"), effect.result, domain, 0, guessed)
                for thread in runner.threads
            )

        return instruction


def _loads_kernel_data(result: SSAValue, effects: fx.Effects) -> bool:
    is_response = width_of(result.type) is None and isinstance(result.type, IntegerType)
    return not is_response and any(read.space & ON_CHIP for read in effects.sure(fx.Read))


def _taint(value: Value) -> int:
    return value.taint if type(value) is Term else 0


def _identity(value: Value) -> Hashable:
    if type(value) is Buffer:
        return value.footprint
    if type(value) is Step:
        return (value.op, *(iteration.number for iteration in nest_of(value.iteration)))
    if type(value) is Term and value.function is None:
        return (value.inputs.bit_length(), value.value)
    return number(value)
