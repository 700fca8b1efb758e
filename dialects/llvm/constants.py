"""Values that need no computing."""

from typing import cast

from xdsl.dialects.builtin import IntegerAttr, IntegerType
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import prop_def, result_def, traits_def
from xdsl.traits import ConstantLike

from ...ir import interfaces
from ...ir.types import bit_width
from .. import arith
from .._definitions.checks import require
from .._definitions.folding import Folded, Folds
from .._definitions.formats import PureOp
from .._definitions.lazy import irdl_op_definition
from ..arith.constant import wrap


@irdl_op_definition
class ConstantOp(PureOp):
    name = "llvm.mlir.constant"

    res = result_def()
    value = prop_def(Attribute)

    traits = traits_def(ConstantLike(), Folds())

    FORMAT = "`(` $value `)` attr-dict `:` type($res)"

    def __init__(self, value: Attribute, result_type: Attribute):
        super().__init__(result_types=[result_type], properties={"value": value})

    def verify_(self) -> None:
        if isinstance(self.value, IntegerAttr):
            require(isinstance(self.res.type, IntegerType), "needs an integer type for an integer")

    def fold(self) -> Folded:
        return (self.value,)


class _NullaryOp(PureOp):
    res = result_def()

    FORMAT = "attr-dict `:` type($res)"

    def __init__(self, result_type: Attribute):
        super().__init__(result_types=[result_type])


@irdl_op_definition
class UndefOp(_NullaryOp, interfaces.Undefined):
    name = "llvm.mlir.undef"


@irdl_op_definition
class PoisonOp(_NullaryOp, interfaces.Undefined):
    name = "llvm.mlir.poison"


@irdl_op_definition
class ZeroOp(_NullaryOp):
    name = "llvm.mlir.zero"


def constant_int(value: SSAValue) -> int | None:
    """The integer that `value` is, if it is a constant of llvm's or of arith's."""
    op = value.owner
    if isinstance(op, ConstantOp) and isinstance(op.value, IntegerAttr):
        return wrap(cast(IntegerAttr, op.value).value.data, bit_width(value.type))
    if isinstance(op, ZeroOp) and isinstance(value.type, IntegerType):
        return 0
    return arith.constant_int(value)
