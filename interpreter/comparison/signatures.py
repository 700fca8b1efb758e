"""Fits a case to the second kernel, whose descriptors Triton may have turned into pointers."""

from dataclasses import replace

from xdsl.ir import Attribute

from ...dialects import tt
from ...dialects.tt.types import pointee_of
from ...ir.types import bit_width, element_of, shape_of
from ..arguments import names_of
from ..faults import WrongArguments
from ..inputs import Case, Tensor
from ..launch import Kernel


def _kind(type: Attribute) -> tuple[object, ...]:
    """Layouts and tile sizes may differ, and a descriptor's integers may have a sign."""
    if isinstance(type, tt.TensorDescriptor):
        return "descriptor", len(shape_of(type)), bit_width(element_of(pointee_of(type)))
    element = element_of(type)
    is_pointer = isinstance(element, tt.PointerType)
    return shape_of(type), is_pointer, element_of(pointee_of(type)) if is_pointer else element


class Signatures:
    """Without TMA a descriptor becomes its base, its shape, its strides and some flags."""

    def __init__(self, before: Kernel, after: Kernel) -> None:
        old, new = ([value.type for value in kernel.slices.arguments] for kernel in (before, after))
        results = (list(map(_kind, each.op.function_type.outputs)) for each in (before, after))
        if next(results) != next(results):
            raise WrongArguments("the functions return values of different types")
        ranks = [len(shape_of(t)) if isinstance(t, tt.TensorDescriptor) else 0 for t in old]
        self._flags: int | None = None
        if any(ranks) and not any(isinstance(type, tt.TensorDescriptor) for type in new):
            self._flags = max(len(new) - len(old) - 2 * sum(ranks), 0) // sum(map(bool, ranks))
        position, problem = 0, ""
        for name, type, rank in zip(names_of(before.op), old, ranks, strict=True):
            is_lowered = rank and self._flags is not None
            if position >= len(new):
                problem = problem or f"the second has no '{name}'"
            elif not is_lowered and _kind(type) != _kind(new[position]):
                problem = (
                    problem
                    or f"'{name}' is a {type} in the first and a {new[position]} in the second"
                )
            position += 1 + (2 * rank + (self._flags or 0) if is_lowered else 0)
        if problem or position != len(new):
            problem = problem or f"the first has {len(old)} and the second {len(new)}"
            raise WrongArguments(f"the kernels take different arguments: {problem}")
        self._ranks = ranks

    def translated(self, case: Case) -> Case:
        if self._flags is None:
            return case
        arguments: list[int | float | Tensor] = []
        for given, rank in zip(case.arguments, self._ranks, strict=True):
            arguments.append(given)
            if rank and isinstance(given, Tensor):
                arguments += [*given.shape, *given.strides, *[0] * self._flags]
        return replace(case, arguments=tuple(arguments))
