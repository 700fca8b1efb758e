"""LLVM's pointers and aggregates, and their sizes on a 64-bit NVIDIA target."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from xdsl.dialects.builtin import ArrayAttr, FixedBitwidthType, IndexType, VectorType
from xdsl.ir import Attribute, Data, SSAValue, TypeAttribute
from xdsl.parser import AttrParser
from xdsl.printer import Printer

from ...ir import effects as fx
from ...ir.types import AddressType, element_of
from .._definitions.attributes import parse_stripped
from .._definitions.lazy import irdl_attr_definition

_SPACES = {
    1: fx.Space.GLOBAL,
    3: fx.Space.SHARED,
    4: fx.Space.GLOBAL,
    5: fx.Space.PRIVATE,
    6: fx.Space.TENSOR,
    7: fx.Space.SHARED,
}
_GENERIC_SPACE = fx.Space.SHARED | fx.Space.GLOBAL | fx.Space.PRIVATE


class _Plain(Data[None], TypeAttribute):
    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> None:
        return None

    def print_parameter(self, printer: Printer) -> None:
        pass


@irdl_attr_definition
class VoidType(_Plain):
    name = "llvm.void"


@irdl_attr_definition
class TokenType(_Plain):
    name = "llvm.token"


@irdl_attr_definition
class PointerType(Data[int], TypeAttribute, AddressType):
    """`data` is the address space: 0 generic, 1 global, 3 shared, 6 tensor, 7 cluster."""

    name = "llvm.ptr"

    def __init__(self, data: int = 0):
        super().__init__(data)

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> int:
        if parser.parse_optional_punctuation("<") is None:
            return 0
        space = parser.parse_integer(allow_boolean=False, allow_negative=False)
        parser.parse_punctuation(">")
        return space

    def print_parameter(self, printer: Printer) -> None:
        if self.data:
            printer.print_string(f"<{self.data}>")


class _Array(NamedTuple):
    length: int
    element: Attribute


@irdl_attr_definition
class ArrayType(Data[_Array], TypeAttribute):
    name = "llvm.array"

    @classmethod
    def of(cls, length: int, element: Attribute) -> "ArrayType":
        return cls(_Array(length, element))

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> _Array:
        with parser.in_angle_brackets():
            length = parser.parse_integer(allow_boolean=False, allow_negative=False)
            parser.parse_shape_delimiter()
            return _Array(length, _parse_member(parser))

    def print_parameter(self, printer: Printer) -> None:
        with printer.in_angle_brackets():
            printer.print_string(f"{self.data.length} x ")
            _print_member(printer, self.data.element)


class _Struct(NamedTuple):
    fields: tuple[Attribute, ...] | None
    """`None` for an opaque struct."""
    identifier: str | None = None
    packed: bool = False


@irdl_attr_definition
class StructType(Data[_Struct], TypeAttribute):
    name = "llvm.struct"

    @classmethod
    def of(cls, fields: Sequence[Attribute]) -> "StructType":
        return cls(_Struct(tuple(fields)))

    @property
    def fields(self) -> tuple[Attribute, ...]:
        return self.data.fields or ()

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> _Struct:
        with parser.in_angle_brackets():
            identifier = parser.parse_optional_str_literal()
            if identifier is not None:
                parser.parse_punctuation(",")
                if parser.parse_optional_keyword("opaque"):
                    return _Struct(None, identifier)
            packed = parser.parse_optional_keyword("packed") is not None
            fields = parser.parse_comma_separated_list(
                parser.Delimiter.PAREN, lambda: _parse_member(parser)
            )
            return _Struct(tuple(fields), identifier, packed)

    def print_parameter(self, printer: Printer) -> None:
        fields, identifier, packed = self.data
        with printer.in_angle_brackets():
            if identifier is not None:
                printer.print_string_literal(identifier)
                printer.print_string(", ")
            if fields is None:
                printer.print_string("opaque")
                return
            printer.print_string("packed " if packed else "")
            with printer.in_parens():
                printer.print_list(fields, lambda field: _print_member(printer, field))


class Signature(NamedTuple):
    result: Attribute
    inputs: tuple[Attribute, ...]
    is_variadic: bool = False


@irdl_attr_definition
class FunctionType(Data[Signature], TypeAttribute):
    name = "llvm.func"

    @property
    def inputs(self) -> ArrayAttr[Attribute]:
        return ArrayAttr(self.data.inputs)

    @property
    def outputs(self) -> ArrayAttr[Attribute]:
        return ArrayAttr(() if isinstance(self.data.result, VoidType) else (self.data.result,))

    @classmethod
    def parse_parameter(cls, parser: AttrParser) -> Signature:
        def parse_input() -> Attribute | None:
            return None if parser.parse_optional_punctuation("...") else _parse_member(parser)

        with parser.in_angle_brackets():
            result = _parse_member(parser)
            inputs = parser.parse_comma_separated_list(parser.Delimiter.PAREN, parse_input)
            if None in inputs[:-1]:
                parser.raise_error("'...' must be the last parameter")
        return Signature(result, tuple(t for t in inputs if t is not None), None in inputs)

    def print_parameter(self, printer: Printer) -> None:
        result, inputs, is_variadic = self.data
        with printer.in_angle_brackets():
            _print_member(printer, result)
            printer.print_string(" (")
            printer.print_list(inputs, lambda each: _print_member(printer, each))
            if is_variadic:
                printer.print_string(", ..." if inputs else "...")
            printer.print_string(")")


def _parse_member(parser: AttrParser) -> Attribute:
    """Inside an LLVM type, the others go without their `!llvm.`."""
    match parser.parse_optional_keyword_in(("ptr", "array", "struct", "func", "void", "token")):
        case "ptr":
            return PointerType(PointerType.parse_parameter(parser))
        case "array":
            return parse_stripped(parser, ArrayType)
        case "struct":
            return parse_stripped(parser, StructType)
        case "func":
            return parse_stripped(parser, FunctionType)
        case "void":
            return VoidType(None)
        case "token":
            return TokenType(None)
        case _:
            return parser.parse_type()


def _print_member(printer: Printer, member: Attribute) -> None:
    if isinstance(member, PointerType | ArrayType | StructType | FunctionType | _Plain):
        printer.print_string(member.name.removeprefix("llvm."))
        member.print_parameter(printer)
    else:
        printer.print_attribute(member)


def member_at(aggregate: Attribute, position: Sequence[int]) -> Attribute | None:
    """The type at this path into nested structs and arrays, if there is one."""
    for index in position:
        if isinstance(aggregate, StructType) and 0 <= index < len(aggregate.fields):
            aggregate = aggregate.fields[index]
        elif isinstance(aggregate, ArrayType) and 0 <= index < aggregate.data.length:
            aggregate = aggregate.data.element
        else:
            return None
    return aggregate


def space_of_address(address_space: int) -> fx.Space:
    return _SPACES.get(address_space, _GENERIC_SPACE)


def address_space(pointer: SSAValue) -> int:
    pointer_type = element_of(pointer.type)
    return pointer_type.data if isinstance(pointer_type, PointerType) else 0


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def _size_and_alignment(of_type: Attribute) -> tuple[int, int] | None:
    match of_type:
        case PointerType() | IndexType():
            return 8, 8
        case ArrayType(data=(length, element)):
            inner = _size_and_alignment(element)
            return inner and (inner[0] * length, inner[1])
        case StructType():
            laid_out = _lay_out(of_type)
            return laid_out and (_round_up(laid_out[0][-1], laid_out[1]), laid_out[1])
        case _:
            count = of_type.element_count() if isinstance(of_type, VectorType) else 1
            element = element_of(cast(Attribute, of_type))
            if not isinstance(element, FixedBitwidthType):
                return None
            size = 1 << (max(1, -(-element.bitwidth * count // 8)) - 1).bit_length()
            return size, size


def _lay_out(struct: StructType) -> tuple[list[int], int] | None:
    """Where each field starts and then where the last one ends; and the alignment."""
    starts: list[int] = []
    end, widest = 0, 1
    for field in struct.fields:
        if (measured := _size_and_alignment(field)) is None:
            return None
        alignment = 1 if struct.data.packed else measured[1]
        starts.append(_round_up(end, alignment))
        end, widest = starts[-1] + measured[0], max(widest, alignment)
    return [*starts, end], widest


def size_of(of_type: Attribute) -> int | None:
    """The bytes from one value of this type to the next in memory."""
    measured = _size_and_alignment(of_type)
    return None if measured is None else measured[0]


def offset_of_field(struct: StructType, index: int) -> int | None:
    laid_out = _lay_out(struct)
    return None if laid_out is None else laid_out[0][index]
