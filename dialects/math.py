"""MLIR's `math` dialect."""

from typing import ClassVar

from xdsl.dialects.builtin import i1
from xdsl.ir import Attribute, Operation, SSAValue
from xdsl.irdl import operand_def, result_def, traits_def
from xdsl.parser import Parser, UnresolvedOperand
from xdsl.printer import Printer
from xdsl.traits import Pure

from ..ir import types
from ._definitions.dialect import dialect_of
from ._definitions.lazy import irdl_op_definition
from ._definitions.syntax import parse_types, print_types, print_values
from .arith import elementwise
from .arith.elementwise import INTEGERS, Binary, OnFloats, Rounded, Signature, Unary
from .arith.floats import FloatBinaryOp


class _OfFloat(Unary, OnFloats):
    pass


class _OfInteger(Unary):
    KIND: ClassVar = INTEGERS


class _Classification(_OfFloat):
    def __init__(self, operand: SSAValue | Operation):
        mask = types.with_element(SSAValue.get(operand).type, i1)
        OnFloats.__init__(self, operands=[operand], result_types=[mask])

    @classmethod
    def parse_signature(cls, parser: Parser) -> Signature:
        type_ = parser.parse_type()
        return (type_,), (types.with_element(type_, i1),)

    def verify_types(self) -> None:
        elementwise.require_kind(self.operand.type, self.KIND)
        elementwise.require_mask_of(self.result.type, self.operand.type)


@irdl_op_definition
class AbsFOp(_OfFloat):
    name = "math.absf"


@irdl_op_definition
class AcosOp(_OfFloat):
    name = "math.acos"


@irdl_op_definition
class AcoshOp(_OfFloat):
    name = "math.acosh"


@irdl_op_definition
class AsinOp(_OfFloat):
    name = "math.asin"


@irdl_op_definition
class AsinhOp(_OfFloat):
    name = "math.asinh"


@irdl_op_definition
class AtanOp(_OfFloat):
    name = "math.atan"


@irdl_op_definition
class AtanhOp(_OfFloat):
    name = "math.atanh"


@irdl_op_definition
class CbrtOp(_OfFloat):
    name = "math.cbrt"


@irdl_op_definition
class CeilOp(_OfFloat):
    name = "math.ceil"


@irdl_op_definition
class CosOp(_OfFloat):
    name = "math.cos"


@irdl_op_definition
class CoshOp(_OfFloat):
    name = "math.cosh"


@irdl_op_definition
class ErfOp(_OfFloat):
    name = "math.erf"


@irdl_op_definition
class ErfcOp(_OfFloat):
    name = "math.erfc"


@irdl_op_definition
class ExpOp(_OfFloat):
    name = "math.exp"


@irdl_op_definition
class Exp2Op(_OfFloat):
    name = "math.exp2"


@irdl_op_definition
class ExpM1Op(_OfFloat):
    name = "math.expm1"


@irdl_op_definition
class FloorOp(_OfFloat):
    name = "math.floor"


@irdl_op_definition
class LogOp(_OfFloat):
    name = "math.log"


@irdl_op_definition
class Log10Op(_OfFloat):
    name = "math.log10"


@irdl_op_definition
class Log1pOp(_OfFloat):
    name = "math.log1p"


@irdl_op_definition
class Log2Op(_OfFloat):
    name = "math.log2"


@irdl_op_definition
class RoundOp(_OfFloat):
    name = "math.round"


@irdl_op_definition
class RoundEvenOp(_OfFloat):
    name = "math.roundeven"


@irdl_op_definition
class RsqrtOp(_OfFloat):
    name = "math.rsqrt"


@irdl_op_definition
class SinOp(_OfFloat):
    name = "math.sin"


@irdl_op_definition
class SinhOp(_OfFloat):
    name = "math.sinh"


@irdl_op_definition
class SqrtOp(_OfFloat):
    name = "math.sqrt"


@irdl_op_definition
class TanOp(_OfFloat):
    name = "math.tan"


@irdl_op_definition
class TanhOp(_OfFloat):
    name = "math.tanh"


@irdl_op_definition
class TruncOp(_OfFloat):
    name = "math.trunc"


@irdl_op_definition
class AbsIOp(_OfInteger):
    name = "math.absi"


@irdl_op_definition
class CountLeadingZerosOp(_OfInteger):
    name = "math.ctlz"


@irdl_op_definition
class CountTrailingZerosOp(_OfInteger):
    name = "math.cttz"


@irdl_op_definition
class CtPopOp(_OfInteger):
    name = "math.ctpop"


@irdl_op_definition
class IsFiniteOp(_Classification):
    name = "math.isfinite"


@irdl_op_definition
class IsInfOp(_Classification):
    name = "math.isinf"


@irdl_op_definition
class IsNaNOp(_Classification):
    name = "math.isnan"


@irdl_op_definition
class IsNormalOp(_Classification):
    name = "math.isnormal"


@irdl_op_definition
class Atan2Op(FloatBinaryOp):
    name = "math.atan2"


@irdl_op_definition
class CopySignOp(FloatBinaryOp):
    name = "math.copysign"


@irdl_op_definition
class PowFOp(FloatBinaryOp):
    name = "math.powf"


@irdl_op_definition
class IPowIOp(Binary):
    name = "math.ipowi"
    KIND: ClassVar = INTEGERS
    traits = traits_def(Pure())


@irdl_op_definition
class FPowIOp(FloatBinaryOp):
    name = "math.fpowi"

    @classmethod
    def parse_signature(cls, parser: Parser) -> Signature:
        start = parser.pos
        operand_types = parse_types(parser)
        if len(operand_types) != 2:
            parser.raise_error("expected the types of the base and of the exponent", start)
        return operand_types, operand_types[:1]

    def print_signature(self, printer: Printer) -> None:
        print_types(printer, self.operand_types, " : ")

    def verify_types(self) -> None:
        elementwise.require_kind(self.lhs.type, self.KIND)
        elementwise.require_kind(self.rhs.type, INTEGERS)
        elementwise.require_same_container(self.lhs.type, self.rhs.type)
        elementwise.require_same(self.lhs.type, self.result.type)


class _Ternary(OnFloats):
    ARITY: ClassVar = 3
    result = result_def()
    traits = traits_def(Pure())

    def __init__(self, *operands: SSAValue | Operation):
        super().__init__(operands=operands, result_types=[SSAValue.get(operands[0]).type])


@irdl_op_definition
class FmaOp(_Ternary, Rounded):
    name = "math.fma"
    a = operand_def()
    b = operand_def()
    c = operand_def()


@irdl_op_definition
class ClampFOp(_Ternary):
    name = "math.clampf"
    value = operand_def()
    min = operand_def()
    max = operand_def()

    @classmethod
    def parse_operands(
        cls, parser: Parser, properties: dict[str, Attribute]
    ) -> list[UnresolvedOperand]:
        value = parser.parse_unresolved_operand()
        parser.parse_keyword("to")
        with parser.in_square_brackets():
            low = parser.parse_unresolved_operand()
            parser.parse_punctuation(",")
            return [value, low, parser.parse_unresolved_operand()]

    def print_operands(self, printer: Printer) -> None:
        print_values(printer, (self.value,), " ")
        print_values(printer, (self.min, self.max), " to [", "]")


@irdl_op_definition
class SincosOp(OnFloats):
    name = "math.sincos"
    ARITY: ClassVar = 1
    operand = operand_def()
    sin = result_def()
    cos = result_def()
    traits = traits_def(Pure())

    def __init__(self, operand: SSAValue | Operation):
        super().__init__(operands=[operand], result_types=[SSAValue.get(operand).type] * 2)


DIALECT = dialect_of("math", globals())
