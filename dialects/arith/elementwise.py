"""The syntax and checks of ops that work on scalars, and element by element on containers.

These are most of the ops in a kernel, so they parse and verify without xDSL's constraint solver.
"""

from collections.abc import Sequence
from typing import ClassVar, Self

from xdsl.dialects.builtin import IntegerAttr, TensorType, VectorType, i1, i32
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import (
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ...ir import interfaces, types
from .._definitions.constraints import Kind
from .._definitions.op import Op
from .._definitions.syntax import print_attr_dict, print_types, print_values, with_attr_dict
from .flags import FASTMATH, NO_FASTMATH, ROUNDING, ROUNDING_MODES, FastMathFlagsAttr, Modifier

INTEGERS = Kind("signless integers or indices", types.is_integer_or_index)
FIXED_INTEGERS = Kind("signless integers", types.is_integer)
FLOATS = Kind("floats", types.is_float)

Signature = tuple[Sequence[Attribute], Sequence[Attribute]]


def require_kind(type_: Attribute, kind: Kind) -> None:
    is_buffer = types.is_memref(type_) or isinstance(type_, types.TileType)
    if is_buffer or not kind.test(types.element_of(type_)):
        raise VerifyException(
            f"expected {kind.description}, or a tensor or vector of them, not {type_}"
        )


def require_same(left: Attribute, right: Attribute) -> None:
    if left is not right and left != right:
        raise VerifyException(f"expected the same type twice, but got {left} and {right}")


def require_same_container(left: Attribute, right: Attribute) -> None:
    """The two types differ at most in their element type."""
    if isinstance(left, TensorType) and isinstance(right, TensorType):
        same = (left.shape, left.encoding) == (right.shape, right.encoding)
    elif isinstance(left, VectorType) and isinstance(right, VectorType):
        same = (left.shape, left.scalable_dims) == (right.shape, right.scalable_dims)
    else:
        same = types.with_element(left, i1) == types.with_element(right, i1)  # pyright: ignore[reportUnknownArgumentType]
    if not same:
        raise VerifyException(f"{left} and {right} must have the same shape and encoding")


def require_mask_of(mask: Attribute, type_: Attribute) -> None:
    if types.element_of(mask) != i1:
        raise VerifyException(f"expected i1, or a tensor or vector of it, not {mask}")
    require_same_container(mask, type_)


class Elementwise(Op, interfaces.Elementwise):
    """`%a, %b modifiers {attributes} : T`, where every operand and result has the type `T`."""

    ARITY: ClassVar[int]
    KIND: ClassVar[Kind]
    MODIFIERS: ClassVar[tuple[Modifier, ...]] = ()

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        properties: dict[str, Attribute] = {}
        operands = cls.parse_operands(parser, properties)
        for modifier in cls.MODIFIERS:
            if (value := modifier.parse(parser)) is not None:
                properties[modifier.property_name] = value
        attributes = parser.parse_optional_attr_dict()
        parser.parse_punctuation(":")
        operand_types, result_types = cls.parse_signature(parser)
        values = list(map(parser.resolve_operand, operands, operand_types))
        op = cls.create(operands=values, result_types=result_types, properties=properties)
        return with_attr_dict(op, attributes)

    @classmethod
    def parse_operands(
        cls, parser: Parser, properties: dict[str, Attribute]
    ) -> list[UnresolvedOperand]:
        operands = [parser.parse_unresolved_operand()]
        while len(operands) < cls.ARITY:
            parser.parse_punctuation(",")
            operands.append(parser.parse_unresolved_operand())
        return operands

    @classmethod
    def parse_signature(cls, parser: Parser) -> Signature:
        type_ = parser.parse_type()
        return (type_,) * cls.ARITY, (type_,) * len(cls.get_irdl_definition().results)

    def print(self, printer: Printer) -> None:
        self.print_operands(printer)
        for modifier in self.MODIFIERS:
            if (value := self.properties.get(modifier.property_name)) is not None:
                modifier.print(printer, value)
        print_attr_dict(printer, self)
        self.print_signature(printer)

    def print_operands(self, printer: Printer) -> None:
        print_values(printer, self.operands, " ")

    def print_signature(self, printer: Printer) -> None:
        print_types(printer, (self.operands[0].type,), " : ")

    def verify_(self) -> None:
        mode = self.properties.get("roundingmode")
        if isinstance(mode, IntegerAttr) and not 0 <= mode.value.data < len(ROUNDING_MODES):
            raise VerifyException(f"unknown rounding mode {mode.value.data}")
        self.verify_types()

    def verify_types(self) -> None:
        type_ = self.operands[0].type
        require_kind(type_, self.KIND)
        for value in (*self.operands, *self.results):
            require_same(type_, value.type)


class Unary(Elementwise):
    ARITY: ClassVar = 1
    operand = operand_def()
    result = result_def()
    traits = traits_def(Pure())

    def __init__(self, operand: SSAValue | Operation):
        super().__init__(operands=[operand], result_types=[SSAValue.get(operand).type])


class Binary(Elementwise):
    ARITY: ClassVar = 2
    lhs = operand_def()
    rhs = operand_def()
    result = result_def()

    def __init__(self, lhs: SSAValue | Operation, rhs: SSAValue | Operation):
        super().__init__(operands=[lhs, rhs], result_types=[SSAValue.get(lhs).type])


class OnFloats(Elementwise):
    KIND: ClassVar = FLOATS
    MODIFIERS: ClassVar = (FASTMATH,)
    fastmath = prop_def(FastMathFlagsAttr, default_value=NO_FASTMATH)


class Rounded(OnFloats):
    MODIFIERS: ClassVar = (ROUNDING, FASTMATH)
    roundingmode = opt_prop_def(IntegerAttr.constr(i32))
