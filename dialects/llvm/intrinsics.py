"""The `llvm.intr` ops that GPU kernels use."""

from typing import ClassVar, cast

from xdsl.dialects.builtin import BoolAttr, DenseArrayBase, i1, i32
from xdsl.irdl import operand_def, prop_def, result_def, traits_def, var_operand_def
from xdsl.traits import Pure

from ...ir import interfaces
from .._definitions.checks import require_types
from .._definitions.formats import DeclaringOp, PureOp, carries
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Op
from .arithmetic import INTEGERS, FastmathOp

_CALL = "`(` operands `)` attr-dict `:` functional-type(operands, results)"


@irdl_op_definition
@carries("op_bundle_tags")
class AssumeOp(DeclaringOp, interfaces.Assumption):
    name = "llvm.intr.assume"

    cond = operand_def(i1)
    op_bundle_sizes = prop_def(DenseArrayBase, DenseArrayBase.from_list(i32, []))

    FORMAT = "$cond `:` type($cond) attr-dict"


@irdl_op_definition
class TrapOp(DeclaringOp):
    name = "llvm.intr.trap"


class _ElementwiseOp(PureOp):
    ARITY: ClassVar[int] = 1

    args = var_operand_def()
    res = result_def()

    FORMAT = _CALL

    def verify_(self) -> None:
        require_types(self.operand_types, [self.res.type] * self.ARITY, "its operands")


class _FloatOp(_ElementwiseOp, FastmathOp):
    pass


def _intrinsic(class_name: str, base: type[_ElementwiseOp], arity: int) -> type[_ElementwiseOp]:
    name = f"llvm.intr.{class_name.lower()}"
    fields = {"__module__": __name__, "name": name, "ARITY": arity}
    cls = cast(type[_ElementwiseOp], type(f"{class_name}Op", (base,), fields))
    return irdl_op_definition(cls)


_FAMILIES = (
    (_FloatOp, 1, "FAbs Sqrt Exp Exp2 Log Log2 Log10 Sin Cos Floor Ceil Rint Round RoundEven"),
    (_FloatOp, 2, "MaxNum MinNum Maximum Minimum CopySign Pow"),
    (_FloatOp, 3, "FMA FMulAdd"),
    (_ElementwiseOp, 1, "CtPop BitReverse BSwap"),
    (_ElementwiseOp, 2, "SMax SMin UMax UMin"),
    (_ElementwiseOp, 3, "FShl FShr"),
)
globals().update(
    (f"{name}Op", _intrinsic(name, base, arity))
    for base, arity, names in _FAMILIES
    for name in names.split()
)


class _GenericOp(Op):
    """MLIR has no custom form for these."""

    operand = operand_def(INTEGERS)
    res = result_def(INTEGERS)

    traits = traits_def(Pure())


@irdl_op_definition
class AbsOp(_GenericOp):
    name = "llvm.intr.abs"

    is_int_min_poison = prop_def(BoolAttr)


@irdl_op_definition
class CountLeadingZerosOp(_GenericOp):
    name = "llvm.intr.ctlz"

    is_zero_poison = prop_def(BoolAttr)


@irdl_op_definition
class CountTrailingZerosOp(_GenericOp):
    name = "llvm.intr.cttz"

    is_zero_poison = prop_def(BoolAttr)
