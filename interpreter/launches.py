"""Recorded launches: the grid and the arguments' sizes, as JSON, without the floats in memory."""

import math
from collections.abc import Sequence
from math import prod
from typing import Any, cast

import numpy as np

from ..dialects import tt
from ..ir.types import shape_of
from .arguments import Descriptor, checked_grid, names_of
from .elements import Array
from .faults import Program, WrongArguments
from .inputs import Case, Tensor, sampled
from .launch import Kernel
from .memory import span_of
from .roles import Roles
from .slices import is_address

VERSION = 1
_MOST_VALUES = 1024
"""A larger tensor of integers is recorded by its range."""


def recorded(grid: Program, arguments: Sequence[Any]) -> dict[str, Any]:
    """`arguments` has one for each of the `tt.func`."""
    entries = list(map(_entry, arguments))
    bases = [each.base if isinstance(each, Descriptor) else each for each in arguments]
    tensors = [
        (entry, base)
        for entry, base in zip(entries, bases, strict=True)
        if isinstance(base, np.ndarray)
    ]
    spans = [span_of(base) for _, base in tensors]
    home = end = 0
    for number in sorted(range(len(spans)), key=lambda number: spans[number][0]):
        (start, stop), (entry, base) = spans[number], tensors[number]
        if start < end and start < stop:
            entry["within"] = [home, base.ctypes.data - tensors[home][1].ctypes.data]
        elif start < stop:
            home = number
        end = max(end, stop)
    return {"version": VERSION, "grid": list(grid), "args": entries}


def _entry(given: Any) -> Any:
    if isinstance(given, Descriptor):
        numbers = given.numbers()
        shape, strides = numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]
        return {"dtype": given.base.dtype.name, "shape": shape, "strides": strides}
    if not isinstance(given, np.ndarray):
        return str(given) if isinstance(given, float) and not math.isfinite(given) else given
    array = cast(Array, given)
    strides = [stride // array.itemsize for stride in array.strides]
    entry: dict[str, Any] = {
        "dtype": array.dtype.name,
        "shape": list(array.shape),
        "strides": strides,
    }
    if array.dtype.kind == "i" and array.itemsize >= 4 and array.size:
        is_whole = array.size <= _MOST_VALUES and array.flags.c_contiguous
        entry["values" if is_whole else "range"] = (
            array.reshape(-1).tolist() if is_whole else [int(array.min()), int(array.max())]
        )
    return entry


def case_of(kernel: Kernel, launch: Any, seed: int = 0) -> Case:
    """Its first, middle and last programs, on made-up data. Raises `WrongArguments`."""
    if not isinstance(launch, dict) or not {"grid", "args"} <= launch.keys():
        raise WrongArguments("a launch is an object with the keys 'grid' and 'args'")
    launch = cast(dict[str, Any], launch)
    if (version := launch.get("version", VERSION)) != VERSION:
        raise WrongArguments(f"this warploom reads launches of version {VERSION}, not {version!r}")
    values, roles, grid = (
        kernel.slices.arguments,
        Roles(kernel.slices),
        checked_grid(launch["grid"]),
    )
    if not isinstance(entries := launch["args"], list) or len(cast(list[Any], entries)) != len(
        values
    ):
        raise WrongArguments(f"the launch does not have the kernel's {len(values)} arguments")
    arguments: list[Any] = []
    for value, name, entry in zip(values, names_of(kernel.op), launch["args"], strict=True):
        try:
            if not is_address(value):
                arguments.append(float(entry) if isinstance(entry, str) else entry)
            elif not entry and isinstance(value.type, tt.PointerType):
                arguments.append(0)
            else:
                arguments.append(
                    _tensor(entry, Tensor(roles.of_memory(value)), len(shape_of(value.type)))
                )
        except (TypeError, ValueError, KeyError, OverflowError):
            raise WrongArguments(
                f"the launch's entry for '{name}' does not fit a {value.type}"
            ) from None
    homes = [each.within is None for each in arguments if isinstance(each, Tensor)]
    for each in arguments:
        if isinstance(each, Tensor) and each.within and not any(homes[each.within[0] :][:1]):
            raise WrongArguments("a tensor of the launch lies within one that has no memory")
    return Case(grid, sampled(prod(grid), kernel, seed), tuple(arguments), seed)


def _tensor(entry: Any, tensor: Tensor, rank: int) -> Tensor:
    def integers(key: str) -> tuple[int, ...]:
        return tuple(np.array(entry[key], np.int64).reshape(len(entry[key])).tolist())

    shape, strides = integers("shape"), integers("strides")
    low, high = integers("range") if "range" in entry else (0, 0)
    if (
        len(shape) != len(strides)
        or rank not in (0, len(shape))
        or min(*shape, *strides, high - low, 0) < 0
    ):
        raise ValueError
    values = integers("values") if "values" in entry else ()
    home, shift = integers("within") if "within" in entry else (0, 0)
    if home < 0 or abs(shift) >= 1 << 37:
        raise ValueError
    return Tensor(
        tensor.role,
        1,
        shape,
        strides,
        True,
        values,
        (low, high) if "range" in entry else None,
        (home, shift) if "within" in entry else None,
    )
