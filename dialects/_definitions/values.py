"""Plain Python values as the attributes of properties, and back."""

from collections.abc import Iterable
from typing import cast

from xdsl.dialects.builtin import (
    I32,
    BoolAttr,
    DenseArrayBase,
    IntegerAttr,
    IntegerType,
    UnitAttr,
    VectorType,
    i32,
    i64,
)
from xdsl.ir import Attribute

ZERO_I32 = IntegerAttr(0, i32)
ZERO_I64 = IntegerAttr(0, i64)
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


def integer_in(attribute: Attribute) -> int:
    return cast(IntegerAttr[IntegerType], attribute).value.data


def is_set(flag: Attribute | None) -> bool:
    """Whether a unit attribute is present, or a boolean one is true."""
    return flag is not None and (type(flag) is not IntegerAttr or integer_in(flag) != 0)


def vector_length(of_type: Attribute) -> int:
    """The number of elements of a vector type; 1 for a scalar."""
    return of_type.element_count() if isinstance(of_type, VectorType) else 1
