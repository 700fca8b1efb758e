"""Reads the index arithmetic of the `affine` dialect as `Number`s."""

from collections.abc import Callable, Sequence
from math import inf, prod

from xdsl.ir import OpResult
from xdsl.ir.affine import (
    AffineBinaryOpExpr,
    AffineBinaryOpKind,
    AffineConstantExpr,
    AffineDimExpr,
    AffineExpr,
    AffineSymExpr,
)

from ...dialects import affine
from ...ir import effects as fx
from .numbers import UNKNOWN, Number, constant

_DEEPEST = 32


def number_of(value: OpResult, of: Callable[[fx.Scalar], Number]) -> Number:
    """`of` gives the numbers of the operands."""
    match op := value.op:
        case affine.ApplyOp():
            operands, split = list(map(of, op.operands)), op.map.data.num_dims
            return _evaluate(op.map.data.results[0], operands[:split], operands[split:], _DEEPEST)
        case affine.DelinearizeIndexOp():
            inner = op.inner_sizes(len(op.results), op.dynamic_basis)
            sizes = [of(size).exactly or 0 for size in inner]
            if any(size <= 0 for size in sizes):
                return UNKNOWN
            quotient = _floor_divided(of(op.linear_index), prod(sizes[value.index :]))
            return _remainder(quotient, sizes[value.index - 1]) if value.index else quotient
        case affine.LinearizeIndexOp():
            total, *others = map(of, op.multi_index)
            inner = op.inner_sizes(len(op.multi_index), op.dynamic_basis)
            for index, size in zip(others, inner, strict=True):
                if (factor := of(size).exactly) is None:
                    return UNKNOWN
                total = total.times(factor).plus(index)
            return total
        case _:
            return UNKNOWN


def _evaluate(
    expression: AffineExpr, dimensions: Sequence[Number], symbols: Sequence[Number], depth: int
) -> Number:
    if isinstance(expression, AffineConstantExpr):
        return constant(expression.value)
    if isinstance(expression, AffineDimExpr | AffineSymExpr):
        return (dimensions if isinstance(expression, AffineDimExpr) else symbols)[
            expression.position
        ]
    if not isinstance(expression, AffineBinaryOpExpr) or not depth:
        return UNKNOWN
    left, right = (
        _evaluate(side, dimensions, symbols, depth - 1) for side in (expression.lhs, expression.rhs)
    )
    kind = expression.kind
    if kind is AffineBinaryOpKind.Add:
        return left.plus(right)
    if kind is AffineBinaryOpKind.Mul and left.exactly is not None:
        left, right = right, left
    if (known := right.exactly) is None:
        return UNKNOWN
    if kind is AffineBinaryOpKind.Mul:
        return left.times(known)
    if known <= 0:
        return UNKNOWN
    if kind is AffineBinaryOpKind.Mod:
        return _remainder(left, known)
    rounding = known - 1 if kind is AffineBinaryOpKind.CeilDiv else 0
    return _floor_divided(left.plus(constant(rounding)), known)


def _floor_divided(number: Number, divisor: int) -> Number:
    if divisor == 1:
        return number
    low, high = (end if abs(end) == inf else end // divisor for end in (number.low, number.high))
    return UNKNOWN.within(low, high)


def _remainder(number: Number, divisor: int) -> Number:
    if (turns := _floor_divided(number, divisor).exactly) is not None:
        return number.minus(constant(turns * divisor))
    return number.modulo(divisor, 0, divisor - 1)
