"""Integer arithmetic. `evaluate` gives an op's result for constant operands."""

from typing import ClassVar

from xdsl.dialects.builtin import UnitAttr, i1
from xdsl.ir import Operation, SSAValue
from xdsl.irdl import operand_def, opt_prop_def, prop_def, result_def, traits_def
from xdsl.parser import Parser
from xdsl.printer import Printer
from xdsl.traits import Commutative, NoMemoryEffect, Pure

from ...ir import interfaces, types
from .._definitions.folding import Folded, Folds, MaybeSpeculatable
from .._definitions.lazy import irdl_op_definition
from .._definitions.syntax import print_types
from .constant import constant_int, fold_to_int, signed, unsigned, wrap
from .elementwise import (
    INTEGERS,
    Binary,
    Elementwise,
    Signature,
    require_kind,
    require_mask_of,
    require_same,
)
from .flags import EXACT, NO_OVERFLOW, OVERFLOW, IntegerOverflowAttr


class IntegerBinaryOp(Binary, interfaces.IntegerFunction):
    KIND: ClassVar = INTEGERS
    UNSIGNED: ClassVar[bool] = False
    RIGHT_UNIT: ClassVar[int | None] = None
    """`x op RIGHT_UNIT` is `x`."""
    RIGHT_ZERO: ClassVar[int | None] = None
    """`x op RIGHT_ZERO` is `RIGHT_ZERO`."""
    traits = traits_def(Folds())

    @staticmethod
    def compute(lhs: int, rhs: int, /) -> int:
        raise NotImplementedError

    def is_defined(self, lhs: int, rhs: int, width: int) -> bool:
        return True

    def evaluate(self, lhs: int, rhs: int) -> int | None:
        """The result as `wrap` gives it, or `None` where it is undefined or poison."""
        width = types.bit_width(self.result.type)
        read = unsigned if self.UNSIGNED else signed
        lhs, rhs = read(lhs, width), read(rhs, width)
        return wrap(self.compute(lhs, rhs), width) if self.is_defined(lhs, rhs, width) else None

    def fold(self) -> Folded:
        lhs, rhs = constant_int(self.lhs), constant_int(self.rhs)
        if lhs is not None and rhs is not None:
            return fold_to_int(self.evaluate(lhs, rhs), self.result.type)
        variable, fixed, number = self.lhs, self.rhs, rhs
        if lhs is not None and self.has_trait(Commutative):
            variable, fixed, number = self.rhs, self.lhs, lhs
        if number is not None:
            width = types.bit_width(self.result.type)
            if self.RIGHT_UNIT is not None and number == wrap(self.RIGHT_UNIT, width):
                return (variable,)
            if self.RIGHT_ZERO is not None and number == wrap(self.RIGHT_ZERO, width):
                return (fixed,)
        return self.fold_equal_operands() if self.lhs is self.rhs else None

    def fold_equal_operands(self) -> Folded:
        return None


class _Overflowing(IntegerBinaryOp):
    MODIFIERS: ClassVar = (OVERFLOW,)
    overflow_flags = prop_def(
        IntegerOverflowAttr, default_value=NO_OVERFLOW, prop_name="overflowFlags"
    )
    traits = traits_def(Pure())


class _Exact(IntegerBinaryOp):
    MODIFIERS: ClassVar = (EXACT,)
    is_exact = opt_prop_def(UnitAttr, prop_name="isExact")


class _Cancelling(IntegerBinaryOp):
    RIGHT_UNIT: ClassVar = 0

    def fold_equal_operands(self) -> Folded:
        return fold_to_int(0, self.result.type)


class _Idempotent(IntegerBinaryOp):
    traits = traits_def(Pure(), Commutative())

    def fold_equal_operands(self) -> Folded:
        return (self.lhs,)


class _Division(IntegerBinaryOp):
    traits = traits_def(NoMemoryEffect(), MaybeSpeculatable())

    def is_defined(self, lhs: int, rhs: int, width: int) -> bool:
        return rhs != 0 and (lhs, rhs) != (-(1 << width >> 1), -1)

    def is_speculatable(self) -> bool:
        divisor = constant_int(self.rhs)
        if not divisor:
            return False
        return self.UNSIGNED or signed(divisor, types.bit_width(self.rhs.type)) != -1


class _Shift(IntegerBinaryOp):
    RIGHT_UNIT: ClassVar = 0

    def is_defined(self, lhs: int, rhs: int, width: int) -> bool:
        return 0 <= rhs < width


def divide_towards_zero(lhs: int, rhs: int) -> int:
    return lhs // rhs if (lhs < 0) == (rhs < 0) else -(-lhs // rhs)


def _divide_upwards(lhs: int, rhs: int) -> int:
    return -(-lhs // rhs)


def _signed_remainder(lhs: int, rhs: int) -> int:
    return lhs - rhs * divide_towards_zero(lhs, rhs)


@irdl_op_definition
class AddiOp(_Overflowing):
    name = "arith.addi"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.ADD
    RIGHT_UNIT: ClassVar = 0
    traits = traits_def(Commutative())
    compute = staticmethod(int.__add__)


@irdl_op_definition
class SubiOp(_Overflowing, _Cancelling):
    name = "arith.subi"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.SUBTRACT
    compute = staticmethod(int.__sub__)


@irdl_op_definition
class MuliOp(_Overflowing):
    name = "arith.muli"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.MULTIPLY
    RIGHT_UNIT: ClassVar = 1
    RIGHT_ZERO: ClassVar = 0
    traits = traits_def(Commutative())
    compute = staticmethod(int.__mul__)


@irdl_op_definition
class DivSIOp(_Division, _Exact):
    name = "arith.divsi"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.DIVIDE
    RIGHT_UNIT: ClassVar = 1
    compute = staticmethod(divide_towards_zero)


@irdl_op_definition
class DivUIOp(_Division, _Exact):
    name = "arith.divui"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.DIVIDE
    UNSIGNED: ClassVar = True
    RIGHT_UNIT: ClassVar = 1
    compute = staticmethod(int.__floordiv__)


@irdl_op_definition
class FloorDivSIOp(_Division):
    name = "arith.floordivsi"
    RIGHT_UNIT: ClassVar = 1
    compute = staticmethod(int.__floordiv__)


@irdl_op_definition
class CeilDivSIOp(_Division):
    name = "arith.ceildivsi"
    RIGHT_UNIT: ClassVar = 1
    compute = staticmethod(_divide_upwards)


@irdl_op_definition
class CeilDivUIOp(_Division):
    name = "arith.ceildivui"
    UNSIGNED: ClassVar = True
    RIGHT_UNIT: ClassVar = 1
    compute = staticmethod(_divide_upwards)


@irdl_op_definition
class RemSIOp(_Division):
    name = "arith.remsi"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.SIGNED_REMAINDER
    compute = staticmethod(_signed_remainder)


@irdl_op_definition
class RemUIOp(_Division):
    name = "arith.remui"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.UNSIGNED_REMAINDER
    UNSIGNED: ClassVar = True
    compute = staticmethod(int.__mod__)


@irdl_op_definition
class MinSIOp(_Idempotent):
    name = "arith.minsi"
    compute = staticmethod(min)


@irdl_op_definition
class MaxSIOp(_Idempotent):
    name = "arith.maxsi"
    compute = staticmethod(max)


@irdl_op_definition
class MinUIOp(_Idempotent):
    name = "arith.minui"
    UNSIGNED: ClassVar = True
    RIGHT_UNIT: ClassVar = -1
    RIGHT_ZERO: ClassVar = 0
    compute = staticmethod(min)


@irdl_op_definition
class MaxUIOp(_Idempotent):
    name = "arith.maxui"
    UNSIGNED: ClassVar = True
    RIGHT_UNIT: ClassVar = 0
    RIGHT_ZERO: ClassVar = -1
    compute = staticmethod(max)


@irdl_op_definition
class AndIOp(_Idempotent):
    name = "arith.andi"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.AND
    RIGHT_UNIT: ClassVar = -1
    RIGHT_ZERO: ClassVar = 0
    compute = staticmethod(int.__and__)


@irdl_op_definition
class OrIOp(_Idempotent):
    name = "arith.ori"
    RIGHT_UNIT: ClassVar = 0
    RIGHT_ZERO: ClassVar = -1
    compute = staticmethod(int.__or__)


@irdl_op_definition
class XOrIOp(_Cancelling):
    name = "arith.xori"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.XOR
    traits = traits_def(Pure(), Commutative())
    compute = staticmethod(int.__xor__)


@irdl_op_definition
class ShLIOp(_Shift, _Overflowing):
    name = "arith.shli"
    ARITHMETIC: ClassVar = interfaces.Arithmetic.SHIFT_LEFT
    compute = staticmethod(int.__lshift__)


@irdl_op_definition
class ShRSIOp(_Shift, _Exact):
    name = "arith.shrsi"
    traits = traits_def(Pure())
    compute = staticmethod(int.__rshift__)


@irdl_op_definition
class ShRUIOp(_Shift, _Exact):
    name = "arith.shrui"
    UNSIGNED: ClassVar = True
    traits = traits_def(Pure())
    compute = staticmethod(int.__rshift__)


class _Extended(Elementwise):
    ARITY: ClassVar = 2
    KIND: ClassVar = INTEGERS
    lhs = operand_def()
    rhs = operand_def()
    traits = traits_def(Pure())


class _WideProduct(_Extended):
    low = result_def()
    high = result_def()
    traits = traits_def(Commutative())

    def __init__(self, lhs: SSAValue | Operation, rhs: SSAValue | Operation):
        super().__init__(operands=[lhs, rhs], result_types=[SSAValue.get(lhs).type] * 2)


@irdl_op_definition
class MulSIExtendedOp(_WideProduct):
    name = "arith.mulsi_extended"


@irdl_op_definition
class MulUIExtendedOp(_WideProduct):
    name = "arith.mului_extended"


class _WithCarry(_Extended):
    def __init__(self, lhs: SSAValue | Operation, rhs: SSAValue | Operation):
        type_ = SSAValue.get(lhs).type
        super().__init__(operands=[lhs, rhs], result_types=[type_, types.with_element(type_, i1)])

    @classmethod
    def parse_signature(cls, parser: Parser) -> Signature:
        type_ = parser.parse_type()
        parser.parse_punctuation(",")
        return (type_, type_), (type_, parser.parse_type())

    def print_signature(self, printer: Printer) -> None:
        print_types(printer, self.result_types, " : ")

    def verify_types(self) -> None:
        require_kind(self.lhs.type, self.KIND)
        require_same(self.lhs.type, self.rhs.type)
        require_same(self.lhs.type, self.results[0].type)
        require_mask_of(self.results[1].type, self.lhs.type)


@irdl_op_definition
class AddUIExtendedOp(_WithCarry):
    name = "arith.addui_extended"
    sum = result_def()
    overflow = result_def()


@irdl_op_definition
class SubUIExtendedOp(_WithCarry):
    name = "arith.subui_extended"
    diff = result_def()
    borrow = result_def()
