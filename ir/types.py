"""Questions about types, and the same type with one thing changed.

Each takes any type: a scalar is its own element, and has no shape and no encoding.
"""

from collections.abc import Iterable
from math import prod
from typing import TYPE_CHECKING, Self, cast

from xdsl.dialects.builtin import (
    AnyFloat,
    FixedBitwidthType,
    IndexType,
    IntegerType,
    MemRefType,
    NoneAttr,
    Signedness,
    TensorType,
    UnrankedMemRefType,
    UnrankedTensorType,
    VectorType,
)
from xdsl.ir import Attribute

from .effects import Space

INDEX = IndexType()
Ranked = TensorType | VectorType | MemRefType
_RANKED = (TensorType, VectorType, MemRefType)
_UNRANKED = (UnrankedTensorType, UnrankedMemRefType)
_FLOATS: frozenset[type] = frozenset(AnyFloat.__args__)


class TileType(Attribute if TYPE_CHECKING else object):
    """A dialect's own type with a shape, elements and an encoding."""

    if TYPE_CHECKING:
        element_type: Attribute
        encoding: Attribute

        def get_shape(self) -> tuple[int, ...]: ...

    def rebuilt(self, shape: tuple[int, ...], element: Attribute, encoding: Attribute) -> Self:
        raise NotImplementedError


class BufferType(TileType):
    """A view of memory of one kind."""

    @property
    def space(self) -> Space:
        raise NotImplementedError


class AddressType(Attribute if TYPE_CHECKING else object):
    """A pointer."""


def element_of(type_: Attribute) -> Attribute:
    if type(type_) in _RANKED or type(type_) in _UNRANKED or isinstance(type_, TileType):
        return cast(TensorType, type_).element_type
    return type_


def is_shaped(type_: Attribute) -> bool:
    return type(type_) in _RANKED or isinstance(type_, TileType)


def shape_of(type_: Attribute) -> tuple[int, ...]:
    """With `DYNAMIC_INDEX` for `?`."""
    return cast(Ranked, type_).get_shape() if is_shaped(type_) else ()


def encoding_of(type_: Attribute) -> Attribute | None:
    if type(type_) is not TensorType and not isinstance(type_, TileType):
        return None
    encoding = cast(TensorType, type_).encoding
    return None if isinstance(encoding, NoneAttr) else encoding


def space_of(type_: Attribute) -> Space:
    """Where a buffer of this type is. Any other value may point anywhere."""
    return type_.space if isinstance(type_, BufferType) else Space.ANY


def _rebuilt(
    type_: Attribute, shape: tuple[int, ...], element: Attribute, encoding: Attribute | None
) -> Attribute:
    encoding = NoneAttr() if encoding is None else encoding
    match type_:
        case TileType():
            return type_.rebuilt(shape, element, encoding)
        case VectorType() if shape:
            same_rank = len(shape) == len(type_.shape)
            return VectorType(element, shape, type_.scalable_dims if same_rank else None)
        case MemRefType():
            return MemRefType(element, shape, type_.layout, type_.memory_space)
        case _:
            return TensorType(element, shape, encoding) if shape else element


def with_element(type_: Attribute, element: Attribute) -> Attribute:
    """`type_` with another element type, and the same shape, encoding and layout."""
    match type_:
        case TensorType():
            return TensorType(element, type_.shape, type_.encoding)
        case VectorType():
            return VectorType(element, type_.shape, type_.scalable_dims)
        case UnrankedTensorType():
            return UnrankedTensorType(element)
        case UnrankedMemRefType():
            return UnrankedMemRefType.from_type(element, type_.memory_space)
        case _:
            return _rebuilt(type_, shape_of(type_), element, encoding_of(type_))


def with_shape(type_: Attribute, shape: Iterable[int]) -> Attribute:
    """A scalar becomes a tensor, and a tensor or vector with no dimension left its element."""
    return _rebuilt(type_, tuple(shape), element_of(type_), encoding_of(type_))


def with_encoding(type_: Attribute, encoding: Attribute | None) -> Attribute:
    """A type that can have no encoding stays as it is."""
    if type(type_) is TensorType:
        return TensorType(element_of(type_), shape_of(type_), encoding or NoneAttr())
    is_tile = isinstance(type_, TileType)
    return _rebuilt(type_, shape_of(type_), element_of(type_), encoding) if is_tile else type_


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
    """The width of a scalar or of a container's elements. `index` and pointers count as 64."""
    element = element_of(type_)
    return element.bitwidth if isinstance(element, FixedBitwidthType) else 64


def size_in_bits(type_: Attribute) -> int | None:
    """Of a number, or of all the numbers in a container of static shape."""
    if isinstance(type_, FixedBitwidthType):
        return type_.bitwidth
    if not is_shaped(type_) or any(size < 0 for size in shape_of(type_)):
        return None
    bits = size_in_bits(element_of(type_))
    return None if bits is None else bits * prod(shape_of(type_))
