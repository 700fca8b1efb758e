"""Conversions between element types."""

from typing import ClassVar

from xdsl.dialects.builtin import IntegerAttr, UnitAttr, i32
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import operand_def, opt_prop_def, prop_def, result_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Pure
from xdsl.utils.exceptions import VerifyException

from ...ir import interfaces, types
from .._definitions.checks import require
from .._definitions.constraints import Kind
from .._definitions.folding import Folded, Folds
from .._definitions.lazy import irdl_op_definition
from .._definitions.syntax import parse_types, print_types
from . import flags
from .constant import constant_int, fold_to_int, signed, unsigned, wrap
from .elementwise import (
    FIXED_INTEGERS,
    FLOATS,
    INTEGERS,
    Elementwise,
    Signature,
    require_kind,
    require_same_container,
)

_NUMBERS = Kind("signless integers or floats", lambda t: types.is_integer(t) or types.is_float(t))


class CastOp(Elementwise):
    """`%input : A to B`"""

    ARITY: ClassVar = 1
    RESULT_KIND: ClassVar[Kind]
    WIDTH: ClassVar[str | None] = None
    """How the result's width must compare with the input's: wider, narrower or as wide."""
    ON_MEMREFS: ClassVar[bool] = False
    input = operand_def()
    result = result_def()
    traits = traits_def(Pure())

    def __init__(self, value: SSAValue | Operation, target_type: Attribute):
        super().__init__(operands=[value], result_types=[target_type])

    @classmethod
    def parse_signature(cls, parser: Parser) -> Signature:
        start = parser.pos
        operand_types = parse_types(parser)
        if len(operand_types) != cls.ARITY:
            parser.raise_error("expected one type for each operand", start)
        parser.parse_keyword("to")
        return operand_types, (parser.parse_type(),)

    def print_signature(self, printer: Printer) -> None:
        print_types(printer, self.operand_types, " : ", " to ")
        printer.print_attribute(self.result.type)

    def verify_types(self) -> None:
        source, target = self.input.type, self.result.type
        require_same_container(source, target)
        if self.ON_MEMREFS:
            source, target = types.element_of(source), types.element_of(target)
        require_kind(source, self.KIND)
        require_kind(target, self.RESULT_KIND)
        growth = types.bit_width(target) - types.bit_width(source)
        found = "wider than" if growth > 0 else "narrower than" if growth < 0 else "as wide as"
        if self.WIDTH not in (None, found):
            raise VerifyException(f"the result {target} must be {self.WIDTH} the input {source}")


class IntegerCastOp(CastOp, interfaces.IntegerFunction):
    KIND: ClassVar = FIXED_INTEGERS
    RESULT_KIND: ClassVar = FIXED_INTEGERS
    UNSIGNED: ClassVar[bool] = False
    traits = traits_def(Folds())

    def evaluate(self, value: int) -> int:
        read = unsigned if self.UNSIGNED else signed
        value = read(value, types.bit_width(self.input.type))
        return wrap(value, types.bit_width(self.result.type))

    def fold(self) -> Folded:
        value = constant_int(self.input)
        return None if value is None else fold_to_int(self.evaluate(value), self.result.type)


class _FromUnsigned(CastOp):
    MODIFIERS: ClassVar = (flags.NON_NEGATIVE,)
    UNSIGNED: ClassVar[bool] = True
    non_neg = opt_prop_def(UnitAttr, prop_name="nonNeg")


@irdl_op_definition
class ExtSIOp(IntegerCastOp):
    name = "arith.extsi"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.SIGNED_CAST
    WIDTH: ClassVar = "wider than"


@irdl_op_definition
class ExtUIOp(_FromUnsigned, IntegerCastOp):
    name = "arith.extui"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.UNSIGNED_CAST
    WIDTH: ClassVar = "wider than"


@irdl_op_definition
class TruncIOp(IntegerCastOp):
    name = "arith.trunci"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.SIGNED_CAST
    WIDTH: ClassVar = "narrower than"
    MODIFIERS: ClassVar = (flags.OVERFLOW,)
    overflow_flags = prop_def(
        flags.IntegerOverflowAttr, default_value=flags.NO_OVERFLOW, prop_name="overflowFlags"
    )


class _IndexCast(IntegerCastOp):
    KIND: ClassVar = INTEGERS
    RESULT_KIND: ClassVar = INTEGERS
    ON_MEMREFS: ClassVar = True

    def verify_types(self) -> None:
        super().verify_types()
        elements = [types.element_of(value.type) for value in (self.input, self.result)]
        require(elements.count(types.INDEX) == 1, "exactly one side must be 'index'")


@irdl_op_definition
class IndexCastOp(_IndexCast):
    name = "arith.index_cast"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.SIGNED_CAST


@irdl_op_definition
class IndexCastUIOp(_FromUnsigned, _IndexCast):
    name = "arith.index_castui"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.UNSIGNED_CAST


@irdl_op_definition
class BitcastOp(CastOp):
    name = "arith.bitcast"
    KIND: ClassVar = _NUMBERS
    RESULT_KIND: ClassVar = _NUMBERS
    WIDTH: ClassVar = "as wide as"
    ON_MEMREFS: ClassVar = True


class _ToFloat(CastOp):
    KIND: ClassVar = FIXED_INTEGERS
    RESULT_KIND: ClassVar = FLOATS


@irdl_op_definition
class SIToFPOp(_ToFloat):
    name = "arith.sitofp"


@irdl_op_definition
class UIToFPOp(_FromUnsigned, _ToFloat):
    name = "arith.uitofp"


class _ToInteger(CastOp):
    KIND: ClassVar = FLOATS
    RESULT_KIND: ClassVar = FIXED_INTEGERS


@irdl_op_definition
class FPToSIOp(_ToInteger):
    name = "arith.fptosi"


@irdl_op_definition
class FPToUIOp(_ToInteger):
    name = "arith.fptoui"


class _FloatCast(CastOp):
    KIND: ClassVar = FLOATS
    RESULT_KIND: ClassVar = FLOATS
    MODIFIERS: ClassVar = (flags.OPTIONAL_FASTMATH,)
    fastmath = opt_prop_def(flags.FastMathFlagsAttr)


class _RoundingCast(_FloatCast):
    MODIFIERS: ClassVar = (flags.ROUNDING, flags.OPTIONAL_FASTMATH)
    roundingmode = opt_prop_def(IntegerAttr.constr(i32))


@irdl_op_definition
class ExtFOp(_FloatCast):
    name = "arith.extf"
    WIDTH: ClassVar = "wider than"


@irdl_op_definition
class TruncFOp(_RoundingCast):
    name = "arith.truncf"
    WIDTH: ClassVar = "narrower than"


@irdl_op_definition
class ConvertFOp(_RoundingCast):
    name = "arith.convertf"
    WIDTH: ClassVar = "as wide as"


class _Scaling(_FloatCast):
    ARITY: ClassVar = 2

    def __init__(self, value: SSAValue, scale: SSAValue, target_type: Attribute):
        Elementwise.__init__(self, operands=[value, scale], result_types=[target_type])


# xDSL lists a class's own operands before those that it inherits, so `input` is repeated.
@irdl_op_definition
class ScalingExtFOp(_Scaling):
    name = "arith.scaling_extf"
    WIDTH: ClassVar = "wider than"
    input = operand_def()
    scale = operand_def()


@irdl_op_definition
class ScalingTruncFOp(_Scaling, _RoundingCast):
    name = "arith.scaling_truncf"
    WIDTH: ClassVar = "narrower than"
    input = operand_def()
    scale = operand_def()
