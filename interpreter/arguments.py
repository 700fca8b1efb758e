"""Fits the arguments that a caller gives to those that a kernel takes."""

import operator
import sys
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import prod
from numbers import Real
from typing import Any, cast

import numpy as np
from xdsl.dialects.builtin import IntegerAttr
from xdsl.ir import BlockArgument, SSAValue

from ..dialects import tt
from ..dialects.tt.types import pointee_of
from ..ir.types import bit_width, shape_of
from ..syntax.source import spelling_of
from .elements import I64, Array, DType, dtype_of, is_float
from .faults import Kind, NoMeaning, Program, WrongArguments
from .memory import Argument, Memory, real_arguments
from .ops.arith import scalar
from .ops.descriptors import descriptor
from .races import MOST_PROGRAMS
from .state import Run
from .values import Tainted


@dataclass
class Descriptor:
    """A tensor descriptor from the host. By default it has the shape and strides of `base`."""

    base: Array
    shape: Sequence[int] | None = None
    strides: Sequence[int] | None = None
    """In elements."""
    padding: str = "zero"
    round_f32_to_tf32: bool = False

    def numbers(self) -> list[int]:
        own = [stride // self.base.itemsize for stride in self.base.strides]
        return [*(self.shape or self.base.shape), *(self.strides or own)]


def names_of(kernel: tt.FuncOp) -> list[str]:
    """As in the IR, where Triton names them after the kernel's source."""
    values = kernel.body.blocks[0].args
    return [
        (spelling_of(v) or "%").removeprefix("%") or v.name_hint or f"arg{v.index}" for v in values
    ]


def divisor_of(kernel: tt.FuncOp, index: int) -> int:
    """What the kernel takes an argument to be a multiple of."""
    attributes = kernel.arg_attrs.data[index].data if kernel.arg_attrs else {}
    hint = attributes.get("tt.divisibility")
    return max(cast(IntegerAttr, hint).value.data, 1) if isinstance(hint, IntegerAttr) else 1


def sizes_after(value: BlockArgument) -> Sequence[BlockArgument]:
    """The arguments in which Triton passes the shape and the strides of a descriptor."""
    rank = len(shape_of(value.type)) if isinstance(value.type, tt.TensorDescriptor) else 0
    found = value.block.args[value.index + 1 : value.index + 1 + 2 * rank]
    return found if [str(each.type) for each in found] == ["i32"] * rank + ["i64"] * rank else ()


def element_dtype(value: SSAValue) -> DType:
    """Of the memory that a pointer or a descriptor leads to."""
    return dtype_of(pointee_of(value.type))


def _coordinates(given: int | Sequence[int]) -> list[int]:
    """Empty unless they are one to three integers, none negative."""
    try:
        found = [operator.index(n) for n in (given if isinstance(given, Iterable) else [given])]
    except TypeError:
        return []
    return found if len(found) <= 3 and min(found, default=0) >= 0 else []


def checked_program(program: int | Sequence[int], grid: Program) -> Program:
    if not (indices := _coordinates(program)):
        raise WrongArguments(f"a program is one to three indices, none negative, not {program!r}")
    chosen = cast(Program, (*indices, 0, 0)[:3])
    if any(map(operator.ge, chosen, grid)):
        raise WrongArguments(f"the grid {grid} has no program {chosen}")
    return chosen


def checked_grid(grid: int | Sequence[int]) -> Program:
    if not (sizes := _coordinates(grid)):
        raise WrongArguments(f"a grid is one to three sizes, none negative, not {grid!r}")
    if prod(sizes) >= MOST_PROGRAMS:
        raise WrongArguments(
            f"a grid may have fewer than {MOST_PROGRAMS:,} programs, not {prod(sizes):,}"
        )
    return cast(Program, (*sizes, 1, 1)[:3])


@dataclass
class Binding:
    """The arguments of one launch."""

    kernel: tt.FuncOp
    memory: Memory
    owners: dict[SSAValue, Argument]
    """The memory behind each pointer and descriptor."""
    given: list[Array]

    def values(self, run: Run) -> list[Any]:
        """A pointer that breaks its promise is a fault where it is used."""
        found: list[Any] = list(self.given)
        for value, argument in self.owners.items() if Kind.MISALIGNED in run.checks else ():
            divisor = divisor_of(self.kernel, index := cast(BlockArgument, value).index)
            if argument.base % divisor and isinstance(value.type, tt.PointerType):
                what = (
                    f"'{argument.name}', which is said to be aligned to {divisor} bytes, and is not"
                )
                cause = run.causes.number(Kind.MISALIGNED, self.kernel, what)
                found[index] = Tainted(found[index], np.array([cause]))
        return found


def bind(
    kernel: tt.FuncOp, arguments: Sequence[Any] | Mapping[str, Any], reachable: Iterable[Array] = ()
) -> Binding:
    names, values = names_of(kernel), kernel.body.blocks[0].args
    given = _in_order(values, names, arguments)
    arrays = {
        value: (name, _array(value, name, each.base if isinstance(each, Descriptor) else each))
        for value, name, each in zip(values, names, given, strict=True)
        if isinstance(value.type, tt.TensorDescriptor)
        or (isinstance(value.type, tt.PointerType) and not isinstance(each, int | None))
    }
    others = [(f"the tensor at {array.ctypes.data:#x}", array) for array in reachable]
    memory = Memory(real_arguments([*arrays.values(), *others]))
    owners: dict[SSAValue, Argument] = dict(zip(arrays, memory.arguments, strict=False))
    tiles: list[Array] = []
    for value, name, each in zip(values, names, given, strict=True):
        if isinstance(value.type, tt.TensorDescriptor):
            tiles.append(descriptor_value(value, owners[value], each))
        elif isinstance(value.type, tt.PointerType):
            if value not in owners and not 0 <= (each or 0) < 1 << 63:
                raise WrongArguments(f"'{name}' is a {value.type}, and {each} is no address")
            address = np.array([owners[value].pointer if value in owners else each or 0], I64)
            tiles.append(address if value in owners else memory.adopted(address))
        else:
            tiles.append(number_value(kernel, value, name, each))
    return Binding(kernel, memory, owners, tiles)


def _in_order(
    values: Sequence[BlockArgument], names: list[str], arguments: Sequence[Any] | Mapping[str, Any]
) -> list[Any]:
    """The sizes of a descriptor may be left out."""
    implied = {size.index for value in values for size in sizes_after(value)}
    wanted = [index for index in range(len(values)) if index not in implied]
    listing = ", ".join(f"{names[index]}: {values[index].type}" for index in wanted)
    if isinstance(arguments, Mapping):
        if unknown := [name for name in arguments if name not in names]:
            raise WrongArguments(f"the kernel has no argument {unknown[0]!r}: it takes {listing}")
        given = {names.index(name): each for name, each in arguments.items()}
        if missing := [names[index] for index in wanted if index not in given]:
            raise WrongArguments(
                f"no value is given for '{missing[0]}': the kernel takes {listing}"
            )
    elif isinstance(arguments, list | tuple) and len(arguments) in (len(values), len(wanted)):
        indices = wanted if len(arguments) == len(wanted) else range(len(values))
        given = dict(zip(indices, arguments, strict=True))
    else:
        got = (
            len(arguments)
            if isinstance(arguments, list | tuple)
            else f"a {type(arguments).__name__}"
        )
        raise WrongArguments(f"the kernel takes {len(wanted)} arguments, not {got}: {listing}")
    for value in values:
        if isinstance(value.type, tt.TensorDescriptor):
            each, rank = given[value.index], len(shape_of(value.type))
            each = each if isinstance(each, Descriptor) else Descriptor(cast(Array, each))
            given[value.index] = each
            _array(value, names[value.index], each.base)
            if len(numbers := each.numbers()) != 2 * rank or numbers[-1] != 1:
                problem = f"needs a tensor of {rank} dimensions, the last of stride 1"
                raise WrongArguments(f"'{names[value.index]}' {problem}")
            given = (
                dict(zip((size.index for size in sizes_after(value)), numbers, strict=False))
                | given
            )
    return [given[index] for index in range(len(values))]


def _array(value: SSAValue, name: str, given: Any) -> Array:
    """Integers are signless. A type that NumPy lacks may also come as its bits, as in a `.npy`."""
    try:
        wanted = element_dtype(value)
    except NoMeaning as error:
        raise WrongArguments(f"'{name}': {error}") from None
    if not isinstance(given, np.ndarray):
        raise WrongArguments(f"'{name}' is a {value.type}, and needs an array, not {_brief(given)}")
    array, own = cast(Array, given), cast(Array, given).dtype
    is_bits = (
        own.kind in "iub"
        if wanted.kind in "ib"
        else wanted.type.__module__ != "numpy" and own.type in (np.void, np.uint8, np.uint16)
    )
    if own != wanted and not (is_bits and own.itemsize == wanted.itemsize and own.isnative):
        raise WrongArguments(
            f"'{name}' is a {value.type}, and needs an array of {wanted}, not of {own}"
        )
    return array if own.kind in "iub" and wanted.kind in "ib" else array.view(wanted)


def descriptor_value(value: SSAValue, argument: Argument, given: Descriptor) -> Array:
    numbers, rank = given.numbers(), len(shape_of(value.type))
    strides = [stride * element_dtype(value).itemsize for stride in numbers[rank:]]
    is_nan = given.padding == "nan"
    return descriptor(argument.pointer, numbers[:rank], strides, is_nan, given.round_f32_to_tf32)


def number_value(kernel: tt.FuncOp, value: BlockArgument, name: str, given: Any) -> Array:
    try:
        dtype = dtype_of(value.type)
        if shape_of(value.type):
            raise NoMeaning(f"a launch cannot pass a {value.type}")
    except NoMeaning as error:
        raise WrongArguments(f"'{name}': {error}") from None
    given = given.item() if isinstance(given, np.generic) else given
    if not isinstance(given, Real if is_float(dtype) else int):
        kind = "a number" if is_float(dtype) else "an integer"
        raise WrongArguments(f"'{name}' is an {value.type}, and needs {kind}, not {_brief(given)}")
    if isinstance(given, int) and not is_float(dtype):
        bits, divisor = bit_width(value.type), divisor_of(kernel, value.index)
        if not -(1 << bits - 1) <= given < 1 << bits:
            raise WrongArguments(f"'{name}' is an {value.type}, which cannot hold {given}")
        if given % divisor:
            problem = f"the kernel was compiled for a multiple of {divisor}"
            raise WrongArguments(f"'{name}' is {given}, but {problem}")
    if isinstance(given, int) and abs(given) > sys.float_info.max:
        raise WrongArguments(f"'{name}' is an {value.type}, which cannot hold so large an integer")
    with np.errstate(all="ignore"):
        return scalar(float(given) if is_float(dtype) else given, value.type)


def _brief(given: Any) -> str:
    return repr(given) if isinstance(given, Real | None) else f"a {type(given).__name__}"
