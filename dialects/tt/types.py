"""Pointers and tensor descriptors, and questions about the types that Triton's values have."""

from collections.abc import Iterable, Sequence
from typing import Self, cast

from xdsl.dialects.builtin import (
    IntAttr,
    IntegerType,
    NoneAttr,
    ShapedType,
    StringAttr,
    TensorType,
    i1,
)
from xdsl.ir import Attribute, Data, ParametrizedAttribute, SSAValue, TypeAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer
from xdsl.utils.exceptions import VerifyException

from ...ir.types import (
    AddressType,
    TileType,
    element_of,
    encoding_of,
    is_float,
    shape_of,
    with_element,
)
from ...layouts.linear import LinearLayout, NoLayout
from .._definitions.checks import element_bits
from .._definitions.lazy import irdl_attr_definition
from ..encodings import to_linear_layout
from .enums import AddressSpace

Tensor = TensorType[Attribute]


def as_tensor(type: Attribute) -> Tensor | None:
    return cast(Tensor, type) if type.__class__ is TensorType else None  # `isinstance` is slow


def tensor_of(value: SSAValue) -> Tensor:
    """The type of a value that is known to be a tensor."""
    return cast(Tensor, value.type)


def layout_of(type: Attribute) -> LinearLayout | NoLayout:
    """Which thread holds each element of a tensor."""
    encoding = encoding_of(type)
    if encoding is None:
        return NoLayout("the tensor has no layout")
    return to_linear_layout(shape_of(type), encoding)


def tensor(shape: Iterable[int], element: Attribute, encoding: Attribute | None = None) -> Tensor:
    return TensorType(element, shape, NoneAttr() if encoding is None else encoding)


def bitwidth(type: Attribute) -> int:
    """The size in bits of a scalar, or of an element of a tensor or buffer."""
    return element_bits(type, PointerType)


@irdl_attr_definition
class Shape(Data[tuple[int, ...]]):
    """The sizes in a type, as plain integers, which compare and hash fast."""

    name = "tt.shape"

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> tuple[int, ...]:
        with parser.in_angle_brackets():
            return tuple(parser.parse_dimension_list())

    def print_parameter(self, printer: Printer) -> None:
        printer.print_string(f"<{'x'.join(map(str, self.data))}>")


def dimensions(shape: Iterable[int]) -> Shape:
    return Shape(tuple(shape))


def print_shaped(printer: Printer, shape: Iterable[int], element: Attribute) -> None:
    printer.print_string("".join(f"{size}x" for size in shape))
    printer.print_attribute(element)


@irdl_attr_definition
class PointerType(ParametrizedAttribute, TypeAttribute, AddressType):
    """A pointer: `!tt.ptr<f32>`. Until 3.7 it may point to a tensor, as a block pointer.

    An address space other than global is a string since 3.9, and was a number before.
    """

    name = "tt.ptr"

    pointee_type: Attribute
    space: IntAttr | StringAttr | NoneAttr

    def __init__(self, pointee_type: Attribute, space: int | str | None = None):
        if space is None or space in (AddressSpace.GLOBAL, "global"):
            super().__init__(pointee_type, NoneAttr())
        else:
            spelled = StringAttr(space) if isinstance(space, str) else IntAttr(space)
            super().__init__(pointee_type, spelled)

    @property
    def address_space(self) -> int:
        if isinstance(self.space, StringAttr):
            return AddressSpace[self.space.data.upper()]
        return self.space.data if isinstance(self.space, IntAttr) else AddressSpace.GLOBAL

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            pointee = parser.parse_type()
            space: int | str | None = None
            if parser.parse_optional_punctuation(","):
                space = parser.parse_optional_str_literal()
                if space is None:
                    space = parser.parse_integer(allow_boolean=False, allow_negative=False)
        return cls(pointee, space).parameters

    def print_parameters(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_attribute(self.pointee_type)
            if isinstance(self.space, IntAttr):
                printer.print_string(f", {self.space.data}")
            elif isinstance(self.space, StringAttr):
                printer.print_string(f', "{self.space.data}"')

    def verify(self) -> None:
        if isinstance(self.space, StringAttr) and AddressSpace.named(self.space.data) is None:
            raise VerifyException(f"'{self.space.data}' is not an address space")


def pointee_of(type: Attribute) -> Attribute:
    """What loading through a pointer, or a tensor of pointers, gives."""
    pointer = element_of(type)
    if not isinstance(pointer, PointerType):
        return type
    return with_element(type, pointer.pointee_type)


def mask_of(type: Attribute) -> Attribute:
    """The type of a mask for values of `type`, or for what it points to."""
    return with_element(pointee_of(type), i1)


class TensorDescriptor(ParametrizedAttribute, TypeAttribute, ShapedType, TileType):
    """What the tiled and the im2col descriptor types share: a block and its shared layout.

    `wraps_tensor` is the spelling of 3.6 and 3.7, `<tensor<64x64xf16, #shared>>`.
    """

    shape: Shape
    element_type: Attribute
    encoding: Attribute
    wraps_tensor: IntAttr

    def __init__(
        self,
        shape: Iterable[int],
        element_type: Attribute,
        shared_layout: Attribute | None = None,
        *,
        wraps_tensor: bool = False,
    ):
        layout = NoneAttr() if shared_layout is None else shared_layout
        super().__init__(dimensions(shape), element_type, layout, IntAttr(int(wraps_tensor)))

    def get_shape(self) -> tuple[int, ...]:
        return self.shape.data

    def get_num_dims(self) -> int:
        return len(self.shape.data)

    @property
    def shared_layout(self) -> Attribute | None:
        return encoding_of(self)

    @property
    def signless_element_type(self) -> Attribute:
        """The element type of the tiles: only the descriptor knows an integer's sign."""
        element = self.element_type
        return IntegerType(element.bitwidth) if isinstance(element, IntegerType) else element

    def rebuilt(self, shape: tuple[int, ...], element: Attribute, encoding: Attribute) -> Self:
        return self.new((dimensions(shape), element, encoding, self.wraps_tensor))

    def with_layout(self, shared_layout: Attribute) -> Self:
        return self.new((self.shape, self.element_type, shared_layout, self.wraps_tensor))

    @classmethod
    def parse_parameters(cls, parser: AttrParser) -> Sequence[Attribute]:
        with parser.in_angle_brackets():
            shape, element = parser.parse_ranked_shape()
            if not shape and (block := as_tensor(element)) is not None:
                return dimensions(block.get_shape()), block.element_type, block.encoding, IntAttr(1)
            has_layout = parser.parse_optional_punctuation(",")
            layout = parser.parse_attribute() if has_layout else NoneAttr()
        return dimensions(shape), element, layout, IntAttr(0)

    def print_parameters(self, printer: Printer) -> None:
        printer.print_string("<tensor<" if self.wraps_tensor.data else "<")
        print_shaped(printer, self.get_shape(), self.element_type)
        if self.shared_layout is not None:
            printer.print_string(", ")
            printer.print_attribute(self.encoding)
        printer.print_string(">>" if self.wraps_tensor.data else ">")

    def verify(self) -> None:
        if any(size <= 0 for size in self.get_shape()):
            raise VerifyException("a descriptor's block must have a static, non-empty shape")
        if not (isinstance(self.element_type, IntegerType) or is_float(self.element_type)):
            raise VerifyException("a descriptor's block must hold integers or floats")


@irdl_attr_definition
class TensorDescType(TensorDescriptor):
    """A descriptor for tiled TMA copies: `!tt.tensordesc<64x64xf16, #shared>`."""

    name = "tt.tensordesc"

    def __init__(
        self,
        shape: Iterable[int],
        element_type: Attribute,
        shared_layout: Attribute | None = None,
        *,
        wraps_tensor: bool = False,
    ):
        super().__init__(shape, element_type, shared_layout, wraps_tensor=wraps_tensor)


def descriptor_of(value: SSAValue) -> TensorDescriptor:
    """The type of a value that is known to be a tensor descriptor."""
    return cast(TensorDescriptor, value.type)
