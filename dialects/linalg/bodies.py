"""The regions that the custom form of a named op leaves out."""

from xdsl.dialects.builtin import f32, i1
from xdsl.ir import Attribute, Block, Operation, SSAValue

from ...ir.types import INDEX, bit_width, is_float, is_integer_or_index
from .. import arith

_ARITHMETIC = {
    # on floats, on i1, on signed integers, on unsigned integers
    "add": (arith.AddfOp, arith.OrIOp, arith.AddiOp, arith.AddiOp),
    "sub": (arith.SubfOp, arith.SubiOp, arith.SubiOp, arith.SubiOp),
    "mul": (arith.MulfOp, arith.AndIOp, arith.MuliOp, arith.MuliOp),
    "max": (arith.MaximumfOp, arith.MaxSIOp, arith.MaxSIOp, arith.MaxUIOp),
    "min": (arith.MinimumfOp, arith.MinSIOp, arith.MinSIOp, arith.MinUIOp),
}


class Body:
    """Appends arithmetic to a block, in the type of its last argument: the output's element."""

    def __init__(self, block: Block, is_unsigned: bool):
        self.block, self.is_unsigned = block, is_unsigned
        *self.inputs, self.output = block.args

    def _emit(self, op: Operation) -> SSAValue:
        self.block.add_op(op)
        return op.results[0]

    def convert(self, value: SSAValue) -> SSAValue:
        source, target = value.type, self.output.type
        if source == target:
            return value
        _require_number(source)
        _require_number(target)
        if is_float(source) and is_float(target) and bit_width(source) == bit_width(target):
            value, source = self._emit(arith.ExtFOp(value, f32)), f32
        return self._emit(self._cast(source, target)(value, target))

    def _cast(self, source: Attribute, target: Attribute) -> type[arith.CastOp]:
        widens = bit_width(target) > bit_width(source)
        if is_float(source) and is_float(target):
            return arith.ExtFOp if widens else arith.TruncFOp
        if is_float(source):
            return arith.FPToUIOp if self.is_unsigned else arith.FPToSIOp
        if is_float(target):
            return arith.UIToFPOp if self.is_unsigned else arith.SIToFPOp
        if INDEX in (source, target):
            return arith.IndexCastOp
        if widens:
            return arith.ExtUIOp if self.is_unsigned else arith.ExtSIOp
        return arith.TruncIOp

    def apply(self, operation: str, lhs: SSAValue, rhs: SSAValue) -> SSAValue:
        _require_number(lhs.type)
        column = 0 if is_float(lhs.type) else 1 if lhs.type == i1 else 2 + self.is_unsigned
        return self._emit(_ARITHMETIC[operation][column](lhs, rhs))


def _require_number(type_: Attribute) -> None:
    if not is_float(type_) and not is_integer_or_index(type_):
        raise ValueError(f"expected elements that are floats or signless integers, not {type_}")
