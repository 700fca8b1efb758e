"""Questions about builtin types, and checks that raise what a verifier raises."""

from collections.abc import Sequence
from math import prod
from typing import cast

from xdsl.dialects.builtin import (
    DYNAMIC_INDEX,
    AnyFloat,
    IndexType,
    IntegerType,
    MemRefType,
    Signedness,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
)
from xdsl.ir import Attribute, Block, Operation
from xdsl.utils.exceptions import VerifyException

INDEX = IndexType()
Ranked = TensorType | VectorType | MemRefType
_CONTAINERS = (TensorType, VectorType, MemRefType, UnrankedTensorType, UnrankedMemRefType)
_FLOATS: frozenset[type] = frozenset(AnyFloat.__args__)


def element_of(type_: Attribute) -> Attribute:
    """The element type of a tensor, vector or memref. Any other type is its own."""
    if type(type_) in _CONTAINERS:
        return cast(TensorType, type_).element_type
    return type_


def shape_of(type_: Attribute) -> tuple[int, ...]:
    """The shape of a ranked type, with `DYNAMIC_INDEX` for `?`. Empty for any other type."""
    if type(type_) in (TensorType, VectorType, MemRefType):
        return cast(Ranked, type_).get_shape()
    return ()


def with_element(type_: Attribute, element: Attribute) -> Attribute:
    """`type_` with another element type, and the same shape, encoding and layout."""
    match type_:
        case TensorType():
            return TensorType(element, type_.shape, type_.encoding)
        case VectorType():
            return VectorType(element, type_.shape, type_.scalable_dims)
        case MemRefType():
            return MemRefType(element, type_.shape, type_.layout, type_.memory_space)
        case UnrankedTensorType():
            return UnrankedTensorType(element)
        case _:
            return element


def is_tensor(type_: Attribute) -> bool:
    return type(type_) in (TensorType, UnrankedTensorType)


def is_ranked_tensor(type_: Attribute) -> bool:
    return type(type_) is TensorType


def is_memref(type_: Attribute) -> bool:
    return type(type_) in (MemRefType, UnrankedMemRefType)


def is_vector(type_: Attribute) -> bool:
    return type(type_) is VectorType


def is_float(type_: Attribute) -> bool:
    return type(type_) in _FLOATS


def is_integer(type_: Attribute) -> bool:
    """A signless integer, such as `i32`."""
    return type(type_) is IntegerType and type_.signedness.data is Signedness.SIGNLESS


def is_integer_or_index(type_: Attribute) -> bool:
    return type(type_) is IndexType or is_integer(type_)


def bit_width(type_: Attribute) -> int:
    """The width of a scalar number or of a container's elements. `index` counts as 64."""
    element = element_of(type_)
    return 64 if type(element) is IndexType else cast(IntegerType, element).bitwidth


def shapes_may_match(left: Sequence[int], right: Sequence[int]) -> bool:
    return len(left) == len(right) and all(
        a == b or DYNAMIC_INDEX in (a, b) for a, b in zip(left, right, strict=True)
    )


def require(condition: object, message: str) -> None:
    if not condition:
        raise VerifyException(message)


def require_types(found: Sequence[Attribute], expected: Sequence[Attribute], what: str) -> None:
    if tuple(found) != tuple(expected):
        raise VerifyException(
            f"{what} must have types ({', '.join(map(str, expected))}), "
            f"not ({', '.join(map(str, found))})"
        )


def require_elements(found: Sequence[Attribute], container: Attribute) -> None:
    for type_ in found:
        if type_ != element_of(container):
            raise VerifyException(f"expected an element of {container}, not {type_}")


def require_every_element(found: Sequence[Attribute], container: Attribute) -> None:
    require(len(found) == prod(shape_of(container)), "it needs one operand for each element")
    require_elements(found, container)


def require_rank(type_: Attribute, count: int, what: str) -> None:
    rank = len(shape_of(type_))
    if count != rank:
        raise VerifyException(f"expected {rank} {what} for {type_}, but got {count}")


def require_dynamic_sizes(type_: Attribute, count: int) -> None:
    wanted = shape_of(type_).count(DYNAMIC_INDEX)
    if count != wanted:
        raise VerifyException(f"expected {wanted} dynamic sizes for {type_}, but got {count}")


def terminator_of(block: Block, kind: type[Operation]) -> Operation:
    last = block.last_op
    if not isinstance(last, kind):
        raise VerifyException(f"its region must end with '{kind.name}'")
    return last
