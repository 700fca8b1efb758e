"""Floating-point arithmetic."""

import math
from typing import ClassVar

from xdsl.irdl import traits_def
from xdsl.traits import Commutative, Pure

from .._definitions.folding import Folded, Folds
from .._definitions.lazy import irdl_op_definition
from .constant import constant_number
from .elementwise import Binary, OnFloats, Rounded, Unary


class FloatBinaryOp(Binary, OnFloats):
    traits = traits_def(Pure())


class _Arithmetic(FloatBinaryOp, Rounded):
    RIGHT_UNIT: ClassVar[float]
    """`x op RIGHT_UNIT` is `x` when rounding to nearest, for zeros of either sign too."""
    traits = traits_def(Folds())

    def fold(self) -> Folded:
        number = constant_number(self.rhs)
        if number is None or number != self.RIGHT_UNIT or self.roundingmode is not None:
            return None
        same_sign = math.copysign(1, number) == math.copysign(1, self.RIGHT_UNIT)
        return (self.lhs,) if same_sign else None


class _Extremum(FloatBinaryOp):
    traits = traits_def(Commutative())


@irdl_op_definition
class AddfOp(_Arithmetic):
    name = "arith.addf"
    RIGHT_UNIT: ClassVar = -0.0
    traits = traits_def(Commutative())


@irdl_op_definition
class SubfOp(_Arithmetic):
    name = "arith.subf"
    RIGHT_UNIT: ClassVar = 0.0


@irdl_op_definition
class MulfOp(_Arithmetic):
    name = "arith.mulf"
    RIGHT_UNIT: ClassVar = 1.0
    traits = traits_def(Commutative())


@irdl_op_definition
class DivfOp(_Arithmetic):
    name = "arith.divf"
    RIGHT_UNIT: ClassVar = 1.0


@irdl_op_definition
class RemfOp(FloatBinaryOp):
    name = "arith.remf"


@irdl_op_definition
class MaximumfOp(_Extremum):
    name = "arith.maximumf"


@irdl_op_definition
class MinimumfOp(_Extremum):
    name = "arith.minimumf"


@irdl_op_definition
class MaxnumfOp(_Extremum):
    name = "arith.maxnumf"


@irdl_op_definition
class MinnumfOp(_Extremum):
    name = "arith.minnumf"


@irdl_op_definition
class MaximumnumfOp(_Extremum):
    name = "arith.maximumnumf"


@irdl_op_definition
class MinimumnumfOp(_Extremum):
    name = "arith.minimumnumf"


@irdl_op_definition
class NegfOp(Unary, OnFloats):
    name = "arith.negf"


@irdl_op_definition
class FlushDenormalsOp(Unary, OnFloats):
    name = "arith.flush_denormals"
