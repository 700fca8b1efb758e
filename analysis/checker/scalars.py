"""Turns ops that compute values into instructions."""

from __future__ import annotations

import operator
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial

from xdsl.dialects.builtin import IndexType, IntegerAttr, IntegerType
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.traits import ConstantLike

from ...dialects import effects as fx
from .buffers import Buffer, Memories
from .kernels import Kernel
from .runner import Instruction, Runner
from .search import Role
from .slicing import ON_CHIP, is_select
from .solver import Comparison, Domain, Wrapping
from .trace import WARP, Step, nest_of
from .values import (
    Function,
    Lanes,
    Taint,
    Term,
    Value,
    calculate,
    lanewise,
    number,
    on_plain_lanes,
    uniform,
)

_AXES = "xyz"
_LARGEST_GRID = (2**31 - 1, 65_535, 65_535)
_POSITIONS_IN_GRID = (
    "tt.get_program_id",
    "gpu.block_id",
    "nvvm.read.ptx.sreg.ctaid",
    "hal.interface.workgroup.id",
)
_SIZES_OF_GRID = (
    "tt.get_num_programs",
    "gpu.grid_dim",
    "nvvm.read.ptx.sreg.nctaid",
    "hal.interface.workgroup.count",
)
_SIZES_OF_BLOCK = ("gpu.block_dim", "nvvm.read.ptx.sreg.ntid")
_SIZES_OF_WARP = ("gpu.subgroup_size", "nvvm.read.ptx.sreg.warpsize")
_EXACT: dict[str, Function] = {"add": operator.add, "sub": operator.sub, "mul": operator.mul}
_UNDEFINED = ("ub.poison", "llvm.mlir.poison", "llvm.mlir.undef")


def width_of(kind: Attribute) -> int | None:
    """The bits of a scalar integer; `None` for any other type, or for the hardware's wide words."""
    if isinstance(kind, IndexType):
        return 64
    return kind.bitwidth if isinstance(kind, IntegerType) and kind.bitwidth <= 64 else None


def domain_of(kind: Attribute, step: int = 1) -> Domain:
    width = min(width_of(kind) or 1, 31)
    if width <= 1:
        return Domain(0, 1, 1, 0)
    return Domain(-(1 << width - 1), (1 << width - 1) - 1, step, 0)


class Scalars:
    """Each SSA value and each literal has one cell in a runner's `values`."""

    def __init__(self, kernel: Kernel, memories: Memories, is_concurrent: bool) -> None:
        self.initial: list[Value] = []
        self._kernel = kernel
        self._memories = memories
        self._is_concurrent = is_concurrent
        self.comparisons: list[tuple[int, int]] = []
        """The cells of the two sides of each."""
        self._cells: dict[fx.Scalar, int] = {}
        self._functions: dict[Hashable, Function] = {}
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

    def compute(
        self, op: Operation, result: SSAValue, effects: Sequence[fx.Effect] | None
    ) -> Instruction | None:
        """`None` if the result is a constant."""
        is_integer = width_of(result.type) is not None
        if is_integer and (constant := self._constant(op, result)) is not None:
            self.initial[self.cell(result)] = constant
            return None
        if is_select(op):
            return self._select(op, result, is_integer)
        if op.name.startswith((*_POSITIONS_IN_GRID, *_SIZES_OF_GRID)):
            return self._of_grid(op, result)
        opaque = self._opaque(op, result, effects)
        can_evaluate = hasattr(op, "evaluate") or hasattr(op, "evaluate_all")
        if is_integer and can_evaluate and all(map(width_of, op.operand_types)):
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
        if op.has_trait(ConstantLike) or op.name.endswith(".constant"):
            value = op.properties.get("value")
            if isinstance(value, IntegerAttr):
                return value.value.data & 1 if width_of(result.type) == 1 else value.value.data
        if op.name.startswith(_SIZES_OF_BLOCK):
            return self._kernel.block[_axis_of(op)]
        if op.name == "gpu.num_subgroups":
            return -(-self._kernel.threads // WARP)
        return WARP if op.name in _SIZES_OF_WARP else None

    def _of_grid(self, op: Operation, result: SSAValue) -> Instruction:
        target, axis, is_size = self.cell(result), _axis_of(op), op.name.startswith(_SIZES_OF_GRID)
        size = _LARGEST_GRID[axis]
        if isinstance(bound := op.properties.get("upper_bound"), IntegerAttr):
            size = min(size, max(bound.value.data, 1))

        def instruction(runner: Runner) -> None:
            runner.values[target] = runner.run.search.of_grid(axis, is_size, size, result)

        return instruction

    def _signature(self, op: Operation) -> Hashable:
        """Equal for ops that compute the same function."""
        return op if op.regions else (op.name, *op.properties.values(), *op.result_types)

    def _arithmetic(
        self, op: Operation, result: SSAValue, opaque: Callable[[Runner, Sequence[Value]], Value]
    ) -> Instruction:
        position = op.results.index(result)  # pyright: ignore
        key = (self._signature(op), position, *op.operand_types)
        if (function := self._functions.get(key)) is None:
            function = self._functions[key] = _function_of(op, position)
        plain = getattr(function, "function", function)

        def on_numbers(runner: Runner, arguments: Sequence[Value]) -> Value:
            for argument in arguments:
                if type(argument) is not int and type(argument) is not Term:
                    return opaque(runner, arguments)
            return calculate(function, arguments)

        target, sources = self.cell(result), self.cells(op.operands)
        with_terms = self.assign(result, op.operands, lambda runner: partial(on_numbers, runner))

        def general(runner: Runner) -> None:
            values = runner.values
            if (lanes := on_plain_lanes(plain, *[values[cell] for cell in sources])) is None:
                with_terms(runner)
            else:
                values[target] = lanes

        if len(op.operands) != 2:
            return general
        left, right = sources
        if type(function) is Comparison:
            self.comparisons.append((left, right))

        def binary(runner: Runner) -> None:
            values = runner.values
            a, b = values[left], values[right]
            if type(a) is int and type(b) is int and (value := plain(a, b)) is not None:
                values[target] = value
            elif type(a) in (int, Term) and type(b) in (int, Term):
                values[target] = calculate(function, (a, b))
            else:
                general(runner)

        return binary

    def _select(self, op: Operation, result: SSAValue, is_integer: bool) -> Instruction:
        def choose(runner: Runner, arguments: Sequence[Value]) -> Value:
            condition, first, second = arguments
            if (
                is_integer
                and type(condition) is Term
                and {type(first), type(second)} <= {int, Term}
            ):
                term = calculate(_select, arguments)
                assert isinstance(term, Term)
                term.taint = condition.taint | _taint(first if condition.value else second)
                return term
            return (
                first if first is second or runner.holds(op, condition, Role.PREDICATE) else second
            )

        general = self.assign(result, op.operands, lambda runner: partial(choose, runner))
        target, (test, first, second) = self.cell(result), self.cells(op.operands)

        def select(runner: Runner) -> None:
            values = runner.values
            if type(condition := values[test]) is int:
                values[target] = values[first if condition else second]
            else:
                general(runner)

        return select

    def _opaque(
        self, op: Operation, result: SSAValue, effects: Sequence[fx.Effect] | None
    ) -> Callable[[Runner, Sequence[Value]], Value]:
        """The result becomes an input, named by the op and its operands' values.

        So two partitions that load one address, or compare the same floats, get the same answer.
        """
        is_pure = effects is not None and not any(isinstance(e, fx.Action) for e in effects)
        width = width_of(result.type)
        names: list[int] = []
        default = 0 if width == 1 else 1
        domain = domain_of(result.type)
        taint = 0
        if op.name in _UNDEFINED:
            taint = Taint.UNDEFINED.value
        elif is_pure and width and all(map(width_of, op.operand_types)):
            taint = Taint.GUESSED.value
        elif self._is_concurrent and _loads_kernel_data(result, effects or ()):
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
            fx.Id.LANE: lambda thread: thread % WARP,
            fx.Id.WARP: lambda thread: thread // WARP,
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


def _function_of(op: Operation, position: int) -> Function:
    if (evaluate_all := getattr(op, "evaluate_all", None)) is not None:
        return cache(lambda *operands: (found := evaluate_all(*operands)) and found[position])
    function = cache(getattr(op, "evaluate"))  # noqa: B009
    if "predicate" in op.properties and len(op.operands) == 2:
        return Comparison(function)
    operation = op.name.partition(".")[2].removesuffix("i")
    exact = _shifted if operation == "shl" else _EXACT.get(operation)
    return (
        function
        if exact is None or width_of(op.result_types[0]) == 1
        else Wrapping(function, exact)
    )


def _shifted(value: int, bits: int) -> int:
    return value << bits % 64


def _axis_of(op: Operation) -> int:
    axis = op.properties.get("axis") or op.properties.get("dimension") or op.name
    if isinstance(axis, IntegerAttr):
        return axis.value.data % len(_AXES)
    return max(_AXES.find(str(axis).rstrip(">")[-1]), 0)


def _loads_kernel_data(result: SSAValue, effects: Sequence[fx.Effect]) -> bool:
    is_response = width_of(result.type) is None and isinstance(result.type, IntegerType)
    return not is_response and any(isinstance(e, fx.Read) and e.space & ON_CHIP for e in effects)


def _select(condition: int, first: int, second: int) -> int:
    return first if condition else second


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
