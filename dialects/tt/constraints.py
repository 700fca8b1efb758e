"""The constraints that Triton's ops put on their operands, results and attributes."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self

from xdsl.dialects.builtin import (
    I32,
    BoolAttr,
    DenseArrayBase,
    IntegerAttr,
    UnitAttr,
    i8,
    i32,
)
from xdsl.ir import Attribute
from xdsl.irdl import AttrConstraint, VerificationContext
from xdsl.utils.exceptions import VerifyException

from ...ir import types
from ...ir.types import is_float
from ..upstream import constraints
from .enums import Keyword
from .types import PointerType, as_tensor


@dataclass(frozen=True, repr=False)
class Kind(AttrConstraint):
    """The types that pass a test, and the words for them in diagnostics and in the reference."""

    description: str
    test: Callable[[Attribute], bool]

    def verify(self, attr: Attribute, constraint_context: VerificationContext) -> None:
        if not self.test(attr):
            raise VerifyException(f"expected {self.description}, but got {attr}")

    def mapping_type_vars(self, type_var_mapping: Mapping[Any, Any]) -> Self:
        return self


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


def integer_of(*widths: int) -> Callable[[Attribute], bool]:
    return lambda type: types.is_integer(type) and types.bit_width(type) in widths


is_integer = integer_of(1, 4, 8, 16, 32, 64)


def _is_pointer(type: Attribute) -> bool:
    return isinstance(type, PointerType)


def _is_number(type: Attribute) -> bool:
    return is_float(type) or is_integer(type)


def _is_scalar(type: Attribute) -> bool:
    return _is_number(type) or _is_pointer(type)


VALUE = scalar_or_tensor_kind("a number, a pointer or a tensor of them", _is_scalar)
FLOATS = scalar_or_tensor_kind("a float or a tensor of floats", is_float)
INTEGERS = scalar_or_tensor_kind("an integer or a tensor of integers", is_integer)
BOOLEANS = scalar_or_tensor_kind("i1 or a tensor of i1", integer_of(1))
ADDRESSES = scalar_or_tensor_kind("i64 or a tensor of i64", integer_of(64))
POINTERS = scalar_or_tensor_kind("a pointer or a tensor of pointers", _is_pointer)
TENSOR = tensor_kind("a tensor", _is_scalar)
NUMBER_TENSOR = tensor_kind("a tensor of numbers", _is_number)
FLOAT_TENSOR = tensor_kind("a tensor of floats", is_float)
FLOAT_OR_BYTE_TENSOR = tensor_kind(
    "a tensor of floats or of i8", lambda type: is_float(type) or type == i8
)
INTEGER_TENSOR = tensor_kind("a tensor of integers", is_integer)
POINTER_TENSOR = tensor_kind("a tensor of pointers", _is_pointer)


class Derived(constraints.Derived):
    """A type that follows from that of the constraint variable `variable`, and the words for it."""

    def __init__(self, description: str, variable: str, derive: Callable[[Attribute], Attribute]):
        super().__init__(variable, derive)
        self.description = description

    def verify(self, attr: Attribute, constraint_context: VerificationContext) -> None:
        try:
            super().verify(attr, constraint_context)
        except VerifyException as error:
            raise VerifyException(f"needs {self.description}: {error}") from None


@dataclass(frozen=True)
class Case(AttrConstraint[IntegerAttr[I32]]):
    """An `i32` attribute that holds a case of `enum`."""

    enum: type[Keyword]

    @property
    def description(self) -> str:
        return "one of " + ", ".join(case.keyword for case in self.enum)

    def verify(self, attr: Attribute, constraint_context: VerificationContext) -> None:
        if not (I32_ATTR.verifies(attr) and attr.value.data in self.enum.__members__.values()):
            raise VerifyException(f"expected the number of {self.description}, but got {attr}")

    def mapping_type_vars(self, type_var_mapping: Mapping[Any, Any]) -> Self:
        return self


I32_ATTR = IntegerAttr.constr(type=i32)
I32_ARRAY = DenseArrayBase.constr(i32)
FALSE = BoolAttr.from_bool(False)
TRUE = BoolAttr.from_bool(True)


def i32_attr(value: int) -> IntegerAttr[I32]:
    return IntegerAttr(value, i32)


def optional_i32(value: int | None) -> IntegerAttr[I32] | None:
    return None if value is None else IntegerAttr(value, i32)


def i32_array(values: Iterable[int]) -> DenseArrayBase[I32]:
    return DenseArrayBase.from_list(i32, list(values))


def unit(present: bool) -> UnitAttr | None:
    return UnitAttr() if present else None


def true_or_absent(value: bool) -> BoolAttr | None:
    return TRUE if value else None


def is_set(flag: BoolAttr | None) -> bool:
    return flag is not None and bool(flag.value.data)
