"""The kinds of type that Triton's ops take and give."""

from collections.abc import Callable

from xdsl.dialects.builtin import (
    i8,
)
from xdsl.ir import Attribute

from ...ir import types
from ...ir.types import is_float
from .._definitions.constraints import Kind
from .types import PointerType, as_tensor


def tensor_kind(description: str, test: Callable[[Attribute], bool]) -> Kind:
    def is_tensor(type: Attribute) -> bool:
        tensor = as_tensor(type)
        return tensor is not None and test(tensor.element_type)

    return Kind(description, is_tensor)


def scalar_or_tensor_kind(description: str, test: Callable[[Attribute], bool]) -> Kind:
    def is_either(type: Attribute) -> bool:
        tensor = as_tensor(type)
        return test(type if tensor is None else tensor.element_type)

    return Kind(description, is_either)


def has_width(*widths: int) -> Callable[[Attribute], bool]:
    return lambda type: types.is_integer(type) and types.bit_width(type) in widths


is_integer = has_width(1, 4, 8, 16, 32, 64)


def _is_pointer(type: Attribute) -> bool:
    return isinstance(type, PointerType)


def _is_number(type: Attribute) -> bool:
    return is_float(type) or is_integer(type)


def _is_scalar(type: Attribute) -> bool:
    return _is_number(type) or _is_pointer(type)


VALUE = scalar_or_tensor_kind("a number, a pointer or a tensor of them", _is_scalar)
FLOATS = scalar_or_tensor_kind("a float or a tensor of floats", is_float)
INTEGERS = scalar_or_tensor_kind("an integer or a tensor of integers", is_integer)
BOOLEANS = scalar_or_tensor_kind("i1 or a tensor of i1", has_width(1))
ADDRESSES = scalar_or_tensor_kind("i64 or a tensor of i64", has_width(64))
POINTERS = scalar_or_tensor_kind("a pointer or a tensor of pointers", _is_pointer)
TENSOR = tensor_kind("a tensor", _is_scalar)
NUMBER_TENSOR = tensor_kind("a tensor of numbers", _is_number)
FLOAT_TENSOR = tensor_kind("a tensor of floats", is_float)
FLOAT_OR_BYTE_TENSOR = tensor_kind(
    "a tensor of floats or of i8", lambda type: is_float(type) or type == i8
)
INTEGER_TENSOR = tensor_kind("a tensor of integers", is_integer)
POINTER_TENSOR = tensor_kind("a tensor of pointers", _is_pointer)
