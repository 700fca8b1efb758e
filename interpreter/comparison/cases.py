"""The cases of one comparison: made up or recorded, with what the user has fixed."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any

from xdsl.ir import BlockArgument, Operation

from ...ir import effects as fx
from ...ir.interfaces import Loop
from ...ir.structure import ancestors, integer_constant
from ...ir.types import bit_width
from ..arguments import checked_grid, divisor_of, element_dtype, names_of, number_value, sizes_after
from ..faults import Fault, Kind, WrongArguments
from ..inputs import Case, Inputs, Tensor, sampled
from ..launch import Kernel
from ..launches import case_of
from ..roles import Role
from ..slices import is_address


@dataclass(frozen=True)
class Choices:
    """What a user can fix. With a `number`, that case is the only one."""

    launch: Any = None
    arguments: Mapping[str, int | float] = field(default_factory=dict[str, int | float])
    overlaps: Sequence[tuple[str, str, int]] = ()
    """The first pointer leads so many elements past the second."""
    grid: Sequence[int] | None = None
    programs: Sequence[int] = ()
    number: int | None = None


class Cases:
    """Raises `WrongArguments` if the choices do not fit the first kernel."""

    def __init__(self, before: Kernel, after: Kernel, choices: Choices) -> None:
        self._kernel, self._choices = before, choices
        self._inputs = Inputs(before, after)
        self._values = dict(zip(names_of(before.op), before.slices.arguments, strict=True))
        self._implied = {size for value in self._values.values() for size in sizes_after(value)}
        """The arguments that repeat a descriptor's shape and strides."""
        self._fixed = {self._named(name, False): n for name, n in choices.arguments.items()}
        for value, name in zip(self._fixed, choices.arguments, strict=True):
            number_value(before.op, value, name, self._fixed[value])
        self.numbered(choices.number or 0).bind(before)

    def _named(self, name: str, is_pointer: bool) -> BlockArgument:
        fitting = {n: v for n, v in self._values.items() if is_address(v) == is_pointer}
        if name not in fitting:
            kind, names = "pointer" if is_pointer else "number", ", ".join(fitting) or "none"
            raise WrongArguments(f"'{name}' is no {kind} that the kernel takes: those are {names}")
        return fitting[name]

    def numbered(self, number: int) -> Case:
        choices = self._choices
        if choices.launch is None:
            case = self._inputs.numbered(number, has_one_stride=bool(choices.overlaps))
        else:
            case = case_of(self._kernel, choices.launch, number)
        for value, given in self._fixed.items():
            case = self.changed(case, value, given)
        for name, other, shift in choices.overlaps:
            case = self._overlapping(case, self._named(name, True), self._named(other, True), shift)
        if choices.grid is not None:
            grid = checked_grid(choices.grid)
            case = replace(case, grid=grid, programs=sampled(prod(grid), self._kernel, number))
        if any(not 0 <= program < prod(case.grid) for program in choices.programs):
            raise WrongArguments(f"the grid {case.grid} has {prod(case.grid)} programs")
        return replace(case, programs=tuple(choices.programs) or case.programs)

    def _overlapping(
        self, case: Case, value: BlockArgument, other: BlockArgument, shift: int
    ) -> Case:
        arguments = list(case.arguments)
        given, target = arguments[value.index], arguments[other.index]
        if not isinstance(given, Tensor) or not isinstance(target, Tensor):
            raise WrongArguments("a pointer that is null in the launch overlaps nothing")
        own, theirs = (
            sum(isinstance(a, Tensor) for a in arguments[: v.index]) for v in (value, other)
        )
        home, start = target.within or (theirs, 0)
        if home == own:
            raise WrongArguments("a pointer cannot be made to overlap itself")
        start += shift * element_dtype(other).itemsize
        for index, each in enumerate(arguments):
            if isinstance(each, Tensor) and each.within is not None and each.within[0] == own:
                arguments[index] = replace(each, within=(home, start + each.within[1]))
        arguments[value.index] = replace(given, within=(home, start))
        return replace(case, arguments=tuple(arguments))

    def overlaps_for(self, kernel: Kernel, store: Operation) -> Iterator[tuple[str, str, int]]:
        """Those by which a store of `kernel` may write what its loop is going to read."""
        names = dict(zip(kernel.slices.arguments, self._values, strict=False))
        loop = next((op for op in ancestors(store) if isinstance(op, Loop)), store)
        reads = [op.operands[0] for op in loop.walk() if op.operands and fx.of(op).sure(fx.Read)]
        written, read = (
            [names[v] for v in names if is_address(v) and v in kernel.slices.behind(pointers)]
            for pointers in (store.operands[:1], reads)
        )
        # A little way, for tiles that touch; by a row, for those that do not.
        strides = (n for n in self.numbers(self.numbered(1)).values() if type(n) is int and n > 16)
        for shift in dict.fromkeys([16, -16, *strides]):
            yield from ((name, other, shift) for name in written for other in read if name != other)

    def changed(self, case: Case, value: BlockArgument, number: int | float) -> Case:
        """A descriptor follows the arguments that repeat its shape and strides."""
        arguments = list(case.arguments)
        arguments[value.index] = number
        for owner in self._values.values():
            if value in (sizes := sizes_after(owner)) and isinstance(
                old := arguments[owner.index], Tensor
            ):
                numbers, rank = tuple(int(arguments[v.index]) for v in sizes), len(sizes) // 2  # pyright: ignore[reportArgumentType]
                arguments[owner.index] = replace(old, shape=numbers[:rank], strides=numbers[rank:])
        return replace(case, arguments=tuple(arguments))

    def _free(self, case: Case) -> Iterator[tuple[BlockArgument, int]]:
        """The integers that are ours to choose."""
        for value, given in zip(self._values.values(), case.arguments, strict=True):
            is_free = (
                value not in self._fixed and value not in self._implied and not is_address(value)
            )
            if is_free and isinstance(given, int) and self._choices.launch is None:
                yield value, given

    def _variants(self, case: Case, value: BlockArgument, numbers: Sequence[int]) -> Iterator[Case]:
        divisor, half = divisor_of(self._kernel.op, value.index), 1 << bit_width(value.type) - 1
        for number in dict.fromkeys(n + -n % divisor for n in numbers):
            if number != case.arguments[value.index] and -half <= number < max(half, 2):
                yield self.changed(case, value, number)

    def repairs(self, case: Case, fault: Fault) -> Iterator[Case]:
        """Cases that may keep what this one broke, from the numbers in the condition."""
        if fault.kind not in (Kind.ASSUMPTION, Kind.ASSERTION, Kind.MISALIGNED):
            return
        ops = [fault.op, *(note[0] for note in fault.notes if not isinstance(note, str))]
        behind = self._kernel.slices.behind(ops[-1].operands or ops[-1].results)
        free = [(value, given) for value, given in self._free(case) if value in behind]
        found = {integer_constant(value) for value in behind} | {given for _, given in free}
        bounds = sorted((n for n in found if n is not None), key=lambda n: (-abs(n), n))
        for value, given in free:
            size, divisor = abs(given) or 1, divisor_of(self._kernel.op, value.index)
            multiples = [size + -size % n for n in bounds if 1 < n <= 1 << 16]
            near = [n + step for n in bounds for step in (0, 1, -divisor)]
            yield from self._variants(case, value, [size, *multiples, *near, size + -size % 128])

    def smaller(self, case: Case) -> Iterator[Case]:
        for value, given in self._free(case):
            if self._inputs.roles.of_number(value) in (Role.SIZE, Role.LENGTH) and given > 0:
                tile = self._inputs.roles.tile(value)
                numbers = sorted([1, 2, tile, tile + 1, given // 2, given - tile])
                variants = self._variants(case, value, [n for n in numbers if n > 0])
                yield from (each for each in variants if each.arguments[value.index] < given)  # pyright: ignore[reportOperatorIssue]

    def numbers(self, case: Case) -> dict[str, int | float]:
        return {
            name: given
            for (name, value), given in zip(self._values.items(), case.arguments, strict=True)
            if not isinstance(given, Tensor)
            and not is_address(value)
            and value not in self._implied
        }

    def repeating(self, case: Case) -> Choices:
        """The choices that give exactly this case."""
        plain = self.numbers(self.numbered(case.seed))
        changed = {name: n for name, n in self.numbers(case).items() if n != plain[name]}
        arguments = {**self._choices.arguments, **changed}
        return replace(self._choices, arguments=arguments, programs=case.programs, number=case.seed)
