"""`arith.constant`, and integers as the ops that compute with them see them."""

from typing import Self, cast

from xdsl.dialects.builtin import (
    DenseIntOrFPElementsAttr,
    FloatAttr,
    IndexType,
    IntegerAttr,
    IntegerType,
    TensorType,
)
from xdsl.ir import Attribute, OpResult, SSAValue
from xdsl.irdl import prop_def, result_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import ConstantLike, Pure
from xdsl.utils.exceptions import VerifyException

from ...ir import types
from .._definitions.folding import Folded, Folds
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Op
from .._definitions.syntax import print_attr_dict
from .elementwise import require_same


def _type_of(value: Attribute) -> Attribute | None:
    type_ = getattr(value, "type", None)
    return type_ if isinstance(type_, Attribute) else None


@irdl_op_definition
class ConstantOp(Op):
    """A number, or a tensor or vector of numbers."""

    name = "arith.constant"
    result = result_def()
    value = prop_def(Attribute)
    traits = traits_def(Pure(), ConstantLike(), Folds())

    def __init__(self, value: Attribute, value_type: Attribute | None = None):
        super().__init__(result_types=[value_type or _type_of(value)], properties={"value": value})

    @classmethod
    def from_int_and_width(cls, value: int, value_type: int | IntegerType | IndexType) -> Self:
        return cls(IntegerAttr(value, value_type))

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        attributes = parser.parse_optional_attr_dict()
        start = parser.pos
        value = parser.parse_attribute()
        if (type_ := _type_of(value)) is None:
            parser.raise_error("expected a constant that has a type", start)
        return cls.create(result_types=[type_], properties={"value": value}, attributes=attributes)

    def print(self, printer: Printer) -> None:
        print_attr_dict(printer, self)
        printer.print_string(" ")
        printer.print_attribute(self.value)

    def verify_(self) -> None:
        type_ = _type_of(self.value)
        if type_ is None:
            raise VerifyException("expected a constant that has a type")
        require_same(type_, self.result.type)
        if type(type_) is IntegerType and not types.is_integer(type_):
            raise VerifyException("an integer constant must be signless")

    def fold(self) -> Folded:
        return (self.value,)


def signed(value: int, width: int) -> int:
    half = 1 << width >> 1
    return ((value + half) & ((1 << width) - 1)) - half


def unsigned(value: int, width: int) -> int:
    return value & ((1 << width) - 1)


def wrap(value: int, width: int) -> int:
    """`value` as an integer of `width` bits: signed, except that an `i1` is 0 or 1."""
    return value & 1 if width == 1 else signed(value, width)


def constant_number(value: SSAValue) -> int | float | None:
    """The number that `value` is, or that all of its elements are, if it is a constant."""
    if not isinstance(value, OpResult) or type(value.op) is not ConstantOp:
        return None
    attribute = value.op.value
    if isinstance(attribute, IntegerAttr | FloatAttr):
        return attribute.value.data
    if isinstance(attribute, DenseIntOrFPElementsAttr):
        dense = cast(DenseIntOrFPElementsAttr[IntegerType], attribute)
        data = dense.data.data
        element = dense.get_element_type()
        first = data[: element.compile_time_size]
        if first and data == first * (len(data) // len(first)):
            number = cast(object, element.unpack(first, 1)[0])
            return number if isinstance(number, int | float) else None
    return None


def constant_int(value: SSAValue) -> int | None:
    """The integer that `value` is, or that all of its elements are, as `wrap` gives it."""
    number = constant_number(value)
    return wrap(number, types.bit_width(value.type)) if isinstance(number, int) else None


def int_attr(value: int, type_: Attribute) -> Attribute | None:
    """The constant of `type_` that is `value` throughout, if that type can have one."""
    element = cast(IntegerType, types.element_of(type_))
    if element is type_:
        return IntegerAttr(value, element, truncate_bits=True)
    shape = types.shape_of(type_)
    if not shape or min(shape) <= 0 or types.bit_width(element) > 64:
        return None
    return DenseIntOrFPElementsAttr.from_list(cast(TensorType[IntegerType], type_), [value])


def fold_to_int(value: int | None, type_: Attribute) -> Folded:
    attribute = None if value is None else int_attr(value, type_)
    return None if attribute is None else (attribute,)
