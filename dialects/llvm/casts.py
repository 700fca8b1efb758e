"""Conversions between integers, floats and pointers."""

from collections.abc import Iterator
from typing import ClassVar

from xdsl.dialects.builtin import UnitAttr, i32
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import AttrConstraint, operand_def, opt_prop_def, prop_def, result_def

from ...ir import effects as fx
from ...ir import interfaces
from ...ir.types import bit_width, shape_of
from .._definitions.checks import require
from .._definitions.constraints import integer_of
from .._definitions.formats import DeclaringOp, PureOp
from .._definitions.lazy import irdl_op_definition
from .._definitions.values import ZERO_I32
from ..arith.constant import signed, unsigned, wrap
from .arithmetic import FLOATS, INTEGERS, OVERFLOW, POINTERS
from .attributes import FASTMATH_24, NO_FASTMATH, FastmathFlagsAttr

_CAST = "attr-dict `:` type($arg) `to` type($res)"


class _CastOp(PureOp):
    FROM: ClassVar[AttrConstraint] = INTEGERS
    TO: ClassVar[AttrConstraint] = INTEGERS

    arg = operand_def()
    res = result_def()

    FORMAT = f"$arg {_CAST}"

    def __init__(self, arg: SSAValue, result_type: Attribute):
        super().__init__(operands=[arg], result_types=[result_type])

    def verify_(self) -> None:
        source, target = self.arg.type, self.res.type
        require(self.FROM.verifies(source), f"casts from {self.FROM}, not from {source}")
        require(self.TO.verifies(target), f"casts to {self.TO}, not to {target}")
        require(shape_of(source) == shape_of(target), "must keep the number of elements")


class _UnsignedCastOp(_CastOp):
    non_neg = opt_prop_def(UnitAttr, prop_name="nonNeg")

    FORMAT = f"(`nneg` $nonNeg^)? $arg {_CAST}"


class _FloatCastOp(_CastOp):
    FROM = TO = FLOATS

    fastmath_flags = opt_prop_def(FastmathFlagsAttr, NO_FASTMATH, prop_name="fastmathFlags")

    INHERENT_24 = FASTMATH_24


@irdl_op_definition
class TruncOp(_CastOp, interfaces.IntegerFunction):
    name = "llvm.trunc"
    ARITHMETIC = interfaces.Arithmetic.SIGNED_CAST

    overflow_flags = prop_def(integer_of(i32), ZERO_I32, prop_name="overflowFlags")

    FORMAT = f"$arg $overflowFlags {_CAST}"
    SPELLINGS: ClassVar = OVERFLOW

    def evaluate(self, value: int) -> int:
        return wrap(value, bit_width(self.res.type))


@irdl_op_definition
class ZExtOp(_UnsignedCastOp, interfaces.IntegerFunction):
    name = "llvm.zext"
    ARITHMETIC = interfaces.Arithmetic.UNSIGNED_CAST

    def evaluate(self, value: int) -> int:
        return unsigned(value, bit_width(self.arg.type))


@irdl_op_definition
class SExtOp(_CastOp, interfaces.IntegerFunction):
    name = "llvm.sext"
    ARITHMETIC = interfaces.Arithmetic.SIGNED_CAST

    def evaluate(self, value: int) -> int:
        return signed(value, bit_width(self.arg.type))


@irdl_op_definition
class FPExtOp(_FloatCastOp):
    name = "llvm.fpext"


@irdl_op_definition
class FPTruncOp(_FloatCastOp):
    name = "llvm.fptrunc"


@irdl_op_definition
class SIToFPOp(_CastOp):
    name = "llvm.sitofp"
    TO = FLOATS


@irdl_op_definition
class UIToFPOp(_UnsignedCastOp):
    name = "llvm.uitofp"
    TO = FLOATS


@irdl_op_definition
class FPToSIOp(_CastOp):
    name = "llvm.fptosi"
    FROM = FLOATS


@irdl_op_definition
class FPToUIOp(_CastOp):
    name = "llvm.fptoui"
    FROM = FLOATS


@irdl_op_definition
class PtrToIntOp(_CastOp, interfaces.AddressOf):
    name = "llvm.ptrtoint"
    FROM = POINTERS


@irdl_op_definition
class IntToPtrOp(_CastOp):
    name = "llvm.inttoptr"
    TO = POINTERS


@irdl_op_definition
class BitcastOp(PureOp):
    name = "llvm.bitcast"

    arg = operand_def()
    res = result_def()

    FORMAT = f"$arg {_CAST}"

    def __init__(self, arg: SSAValue, result_type: Attribute):
        super().__init__(operands=[arg], result_types=[result_type])

    def verify_(self) -> None:
        require(
            POINTERS.verifies(self.arg.type) == POINTERS.verifies(self.res.type),
            "can only cast pointers to and from pointers",
        )


@irdl_op_definition
class AddrSpaceCastOp(DeclaringOp):
    name = "llvm.addrspacecast"

    arg = operand_def(POINTERS)
    res = result_def(POINTERS)

    FORMAT = f"$arg {_CAST}"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.res, self.arg)
