"""Arithmetic and comparisons. On integers they mean what arith's ops do."""

import operator
from collections.abc import Mapping
from typing import ClassVar

from xdsl.dialects.builtin import UnitAttr, i1, i32
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AnyAttr,
    VarConstraint,
    operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    traits_def,
)
from xdsl.traits import NoMemoryEffect

from ...ir import interfaces
from ...ir.types import bit_width, element_of, is_float, is_integer, with_element
from .. import arith
from .._definitions.checks import require
from .._definitions.constraints import inferred, integer_of, satisfying
from .._definitions.formats import FormattedOp, PureOp, Spelling
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.spellings import Flags
from .._definitions.values import ZERO_I32
from ..arith.constant import signed, unsigned, wrap
from ..arith.integers import IntegerBinaryOp
from .attributes import FASTMATH_24, NO_FASTMATH, FastmathFlagsAttr
from .types import PointerType

INTEGERS = satisfying("an integer or a vector of them", lambda t: is_integer(element_of(t)))
FLOATS = satisfying("a float or a vector of them", lambda t: is_float(element_of(t)))
POINTERS = satisfying(
    "a pointer or a vector of them", lambda t: isinstance(element_of(t), PointerType)
)
OVERFLOW: Mapping[str, Spelling] = {
    "overflowFlags": Flags({"none": 0, "nsw": 1, "nuw": 2}, prefix="overflow")
}
_BINARY = "$lhs `,` $rhs attr-dict `:` type($res)"


class _IntegerOp(FormattedOp, interfaces.IntegerFunction):
    T: ClassVar = VarConstraint("T", INTEGERS)
    LIKE: ClassVar[type[IntegerBinaryOp]]

    lhs = operand_def(T)
    rhs = operand_def(T)
    res = result_def(T)

    traits = traits_def(NoMemoryEffect())

    FORMAT = _BINARY

    def __init_subclass__(cls) -> None:
        if "LIKE" in vars(cls):
            cls.ARITHMETIC = cls.LIKE.ARITHMETIC
        super().__init_subclass__()

    def __init__(self, lhs: SSAValue, rhs: SSAValue):
        super().__init__(operands=[lhs, rhs], result_types=[lhs.type])

    def evaluate(self, lhs: int, rhs: int) -> int | None:
        like, width = self.LIKE.__new__(self.LIKE), bit_width(self.res.type)
        read = unsigned if like.UNSIGNED else signed
        lhs, rhs = read(lhs, width), read(rhs, width)
        return wrap(like.compute(lhs, rhs), width) if like.is_defined(lhs, rhs, width) else None


class _OverflowingOp(_IntegerOp):
    overflow_flags = prop_def(integer_of(i32), ZERO_I32, prop_name="overflowFlags")

    FORMAT = "$lhs `,` $rhs $overflowFlags attr-dict `:` type($res)"
    SPELLINGS: ClassVar = OVERFLOW


class _ExactOp(_IntegerOp):
    is_exact = opt_prop_def(UnitAttr, prop_name="isExact")

    FORMAT = f"(`exact` $isExact^)? {_BINARY}"


@irdl_op_definition
class AddOp(_OverflowingOp):
    name = "llvm.add"
    LIKE = arith.AddiOp


@irdl_op_definition
class SubOp(_OverflowingOp):
    name = "llvm.sub"
    LIKE = arith.SubiOp


@irdl_op_definition
class MulOp(_OverflowingOp):
    name = "llvm.mul"
    LIKE = arith.MuliOp


@irdl_op_definition
class ShlOp(_OverflowingOp):
    name = "llvm.shl"
    LIKE = arith.ShLIOp


@irdl_op_definition
class UDivOp(_ExactOp):
    name = "llvm.udiv"
    LIKE = arith.DivUIOp


@irdl_op_definition
class SDivOp(_ExactOp):
    name = "llvm.sdiv"
    LIKE = arith.DivSIOp


@irdl_op_definition
class LShrOp(_ExactOp):
    name = "llvm.lshr"
    LIKE = arith.ShRUIOp


@irdl_op_definition
class AShrOp(_ExactOp):
    name = "llvm.ashr"
    LIKE = arith.ShRSIOp


@irdl_op_definition
class URemOp(_IntegerOp):
    name = "llvm.urem"
    LIKE = arith.RemUIOp


@irdl_op_definition
class SRemOp(_IntegerOp):
    name = "llvm.srem"
    LIKE = arith.RemSIOp


@irdl_op_definition
class AndOp(_IntegerOp):
    name = "llvm.and"
    LIKE = arith.AndIOp


@irdl_op_definition
class XOrOp(_IntegerOp):
    name = "llvm.xor"
    LIKE = arith.XOrIOp


@irdl_op_definition
class OrOp(_IntegerOp):
    name = "llvm.or"
    LIKE = arith.OrIOp

    is_disjoint = opt_prop_def(UnitAttr, prop_name="isDisjoint")

    FORMAT = f"(`disjoint` $isDisjoint^)? {_BINARY}"


class FastmathOp(PureOp):
    fastmath_flags = prop_def(FastmathFlagsAttr, NO_FASTMATH, prop_name="fastmathFlags")

    INHERENT_24 = FASTMATH_24


class _FloatOp(FastmathOp):
    T: ClassVar = VarConstraint("T", FLOATS)

    lhs = operand_def(T)
    rhs = operand_def(T)
    res = result_def(T)

    FORMAT = _BINARY


@irdl_op_definition
class FAddOp(_FloatOp):
    name = "llvm.fadd"


@irdl_op_definition
class FSubOp(_FloatOp):
    name = "llvm.fsub"


@irdl_op_definition
class FMulOp(_FloatOp):
    name = "llvm.fmul"


@irdl_op_definition
class FDivOp(_FloatOp):
    name = "llvm.fdiv"


@irdl_op_definition
class FRemOp(_FloatOp):
    name = "llvm.frem"


@irdl_op_definition
class FNegOp(FastmathOp):
    name = "llvm.fneg"
    T: ClassVar = VarConstraint("T", FLOATS)

    operand = operand_def(T)
    res = result_def(T)

    FORMAT = "$operand attr-dict `:` type($res)"


class _ComparisonOp(PureOp):
    T: ClassVar = VarConstraint("T", AnyAttr())

    lhs = operand_def(T)
    rhs = operand_def(T)
    res = result_def(inferred)

    FORMAT = "$predicate $lhs `,` $rhs attr-dict `:` type($lhs)"

    @classmethod
    def infer_types(cls, types: dict[str, Attribute], properties: Mapping[str, Attribute]) -> None:
        types["res"] = with_element(types["lhs"], i1)

    def verify_(self) -> None:
        require(self.res.type == with_element(self.lhs.type, i1), "gives one i1 for each element")


_INTEGER_PREDICATES = Case("eq ne slt sle sgt sge ult ule ugt uge", quoted=True)
_FLOAT_PREDICATES = Case(
    "_false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno _true", quoted=True
)


@irdl_op_definition
class ICmpOp(_ComparisonOp, interfaces.IntegerComparison):
    name = "llvm.icmp"

    predicate = prop_def(_INTEGER_PREDICATES)

    SPELLINGS: ClassVar = {"predicate": _INTEGER_PREDICATES}

    @property
    def mnemonic(self) -> str:
        return _INTEGER_PREDICATES.word(self.predicate)

    def evaluate(self, lhs: int, rhs: int) -> int | None:
        if not is_integer(self.lhs.type):
            return None
        read, width = unsigned if self.mnemonic[0] == "u" else signed, bit_width(self.lhs.type)
        return int(getattr(operator, self.mnemonic[-2:])(read(lhs, width), read(rhs, width)))


@irdl_op_definition
class FCmpOp(_ComparisonOp, FastmathOp):
    name = "llvm.fcmp"

    predicate = prop_def(_FLOAT_PREDICATES)

    SPELLINGS: ClassVar = {"predicate": _FLOAT_PREDICATES}


@irdl_op_definition
class SelectOp(FastmathOp, interfaces.Select, interfaces.IntegerFunction):
    name = "llvm.select"
    T: ClassVar = VarConstraint("T", AnyAttr())

    condition = operand_def(satisfying("i1 or a vector of them", lambda t: element_of(t) == i1))
    true_value = operand_def(T)
    false_value = operand_def(T)
    res = result_def(T)

    FORMAT = "operands attr-dict `:` type($condition) `,` type($res)"

    def evaluate(self, condition: int, true_value: int, false_value: int) -> int:
        return true_value if condition else false_value


@irdl_op_definition
class FreezeOp(PureOp, interfaces.IntegerFunction):
    name = "llvm.freeze"
    T: ClassVar = VarConstraint("T", AnyAttr())

    val = operand_def(T)
    res = result_def(T)

    FORMAT = "$val attr-dict `:` type($val)"

    def evaluate(self, value: int) -> int:
        return value
