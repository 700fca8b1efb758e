"""Makes ops at one place, with one location. Numbers stand for constants of the right type."""

from collections.abc import Callable
from numbers import Integral
from typing import Any, TypeVar, cast

from xdsl import builder
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FloatAttr, LocationAttr, i1, i64
from xdsl.ir import Attribute, Block, Operation, SSAValue
from xdsl.rewriter import InsertPoint

from ..analysis.scalars.trip_counts import trip_count
from ..dialects import arith
from ..dialects.arith.constant import int_attr, wrap
from ..ir import types
from ..ir.interfaces import CountedLoop

Operand = SSAValue | int | float
_Binary = Callable[[SSAValue, SSAValue], Operation]
_Op = TypeVar("_Op", bound=Operation)


def _is_number(type_: Attribute) -> bool:
    return types.is_float(type_) or types.is_integer_or_index(type_)


def number_attr(number: int | float, type_: Attribute) -> Attribute | None:
    """The constant that is `number` throughout, if `type_` has one. Integers wrap, floats round."""
    element: Any = types.element_of(type_)
    if element is not type_ and not types.is_ranked_tensor(type_) and not types.is_vector(type_):
        return None
    if types.is_integer_or_index(element) and isinstance(number, Integral):
        return int_attr(wrap(int(number), types.bit_width(element)), type_)
    if not types.is_float(element):
        return None
    scalar = FloatAttr(float(number), element)
    if element is type_:
        return scalar
    if min(types.shape_of(type_), default=1) <= 0 or types.bit_width(element) > 64:
        return None
    return DenseIntOrFPElementsAttr.from_list(cast(Any, type_), [scalar.value.data])


class Builder(builder.Builder):
    """xDSL's builder, with arithmetic. Integers count as signed unless `unsigned` is given."""

    def __init__(self, where: InsertPoint, location: LocationAttr | None = None):
        super().__init__(where)
        self.location = location

    @staticmethod
    def before(op: Operation) -> "Builder":
        return Builder(InsertPoint.before(op), op.location)

    @staticmethod
    def after(op: Operation) -> "Builder":
        return Builder(InsertPoint.after(op), op.location)

    def at_end(self, block: Block) -> "Builder":
        """One with the same location."""
        return Builder(InsertPoint.at_end(block), self.location)

    def place(self, op: _Op) -> _Op:
        """Inserts `op` and gives it the location, where `insert` leaves it its own."""
        if self.location is not None:
            op.location = self.location
        return self.insert(op)

    def emit(self, op: Operation) -> SSAValue:
        """Places `op`, and gives its first result."""
        return self.place(op).results[0]

    def constant(self, number: int | float, like: SSAValue | Attribute) -> SSAValue:
        """`number` in each element of a value of that type. Raises ValueError if there is none."""
        type_ = like.type if isinstance(like, SSAValue) else like
        if (value := number_attr(number, type_)) is None:
            raise ValueError(f"{type_} has no constant {number}")
        return self.emit(arith.ConstantOp(value))

    def splat(self, scalar: SSAValue, like: SSAValue | Attribute) -> SSAValue:
        """`scalar` in each element of a vector or a Triton tensor like that, if it is one."""
        type_ = like.type if isinstance(like, SSAValue) else like
        if types.shape_of(scalar.type) or not types.shape_of(type_):
            return scalar
        if types.is_vector(type_):
            from ..dialects import vector

            result = types.with_element(type_, scalar.type)
            return self.emit(vector.BroadcastOp.create(operands=[scalar], result_types=[result]))
        from ..dialects import tt

        return self.emit(tt.SplatOp(scalar, types.shape_of(type_), types.encoding_of(type_)))

    def _alike(self, lhs: Operand, rhs: Operand) -> tuple[SSAValue, SSAValue]:
        values = [each for each in (lhs, rhs) if isinstance(each, SSAValue)]
        if not values:
            raise ValueError("one of the operands must be a value")
        like = max(values, key=lambda value: len(types.shape_of(value.type)))
        if any(each.type not in (like.type, types.element_of(like.type)) for each in values):
            raise ValueError(f"the operands differ in type: {values[0].type} and {values[1].type}")
        first, second = (
            self.splat(each, like) if isinstance(each, SSAValue) else self.constant(each, like)
            for each in (lhs, rhs)
        )
        return first, second

    def _binary(self, lhs: Operand, rhs: Operand, integers: _Binary, floats: _Binary | None = None):
        lhs, rhs = self._alike(lhs, rhs)
        is_float = types.is_float(types.element_of(lhs.type))
        kind = floats if is_float else integers
        if kind is None or not _is_number(types.element_of(lhs.type)):
            raise ValueError(f"there is no such op on {lhs.type}")
        return self.emit(kind(lhs, rhs))

    def add(self, lhs: Operand, rhs: Operand) -> SSAValue:
        return self._binary(lhs, rhs, arith.AddiOp, arith.AddfOp)

    def sub(self, lhs: Operand, rhs: Operand) -> SSAValue:
        return self._binary(lhs, rhs, arith.SubiOp, arith.SubfOp)

    def mul(self, lhs: Operand, rhs: Operand) -> SSAValue:
        return self._binary(lhs, rhs, arith.MuliOp, arith.MulfOp)

    def div(self, lhs: Operand, rhs: Operand, *, unsigned: bool = False) -> SSAValue:
        return self._binary(lhs, rhs, arith.DivUIOp if unsigned else arith.DivSIOp, arith.DivfOp)

    def rem(self, lhs: Operand, rhs: Operand, *, unsigned: bool = False) -> SSAValue:
        return self._binary(lhs, rhs, arith.RemUIOp if unsigned else arith.RemSIOp, arith.RemfOp)

    def min(self, lhs: Operand, rhs: Operand, *, unsigned: bool = False) -> SSAValue:
        return self._binary(lhs, rhs, arith.MinUIOp if unsigned else arith.MinSIOp, arith.MinnumfOp)

    def max(self, lhs: Operand, rhs: Operand, *, unsigned: bool = False) -> SSAValue:
        return self._binary(lhs, rhs, arith.MaxUIOp if unsigned else arith.MaxSIOp, arith.MaxnumfOp)

    def and_(self, lhs: Operand, rhs: Operand) -> SSAValue:
        return self._binary(lhs, rhs, arith.AndIOp)

    def or_(self, lhs: Operand, rhs: Operand) -> SSAValue:
        return self._binary(lhs, rhs, arith.OrIOp)

    def compare(self, predicate: str, lhs: Operand, rhs: Operand) -> SSAValue:
        """`predicate` is one of `arith.cmpi`, such as `slt`, or of `arith.cmpf`, such as `olt`."""
        return self._binary(
            lhs,
            rhs,
            lambda a, b: arith.CmpiOp(a, b, predicate),
            lambda a, b: arith.CmpfOp(a, b, predicate),
        )

    def select(self, condition: SSAValue, if_true: Operand, if_false: Operand) -> SSAValue:
        sides = (self.splat(side, condition) for side in self._alike(if_true, if_false))
        return self.emit(arith.SelectOp(condition, *sides))

    def cast(self, value: SSAValue, element: Attribute, *, unsigned: bool = False) -> SSAValue:
        """Converts the elements of `value` to another integer or float type."""
        source = types.element_of(value.type)
        growth = types.bit_width(element) - types.bit_width(source)
        unsigned |= source == i1
        if source == element:
            return value
        if not _is_number(source) or not _is_number(element):
            raise ValueError(f"no one op converts {source} to {element}")
        if types.INDEX in (source, element) and any(map(types.is_float, (source, element))):
            return self.cast(self.cast(value, i64, unsigned=unsigned), element, unsigned=unsigned)
        if types.is_float(source) and types.is_float(element):
            if not growth:
                raise ValueError(f"no one op converts {source} to {element}")
            kind = arith.ExtFOp if growth > 0 else arith.TruncFOp
        elif types.is_float(source):
            kind = arith.FPToUIOp if unsigned else arith.FPToSIOp
        elif types.is_float(element):
            kind = arith.UIToFPOp if unsigned else arith.SIToFPOp
        elif types.INDEX in (source, element):
            kind = arith.IndexCastUIOp if unsigned else arith.IndexCastOp
        else:
            kind = arith.TruncIOp if growth < 0 else arith.ExtUIOp if unsigned else arith.ExtSIOp
        return self.emit(kind(value, types.with_element(value.type, element)))

    def runs(self, loop: CountedLoop, counter: SSAValue | None = None) -> SSAValue:
        """Whether `loop` makes a trip for `counter`; by default, its first."""
        return self.compare("ult" if loop.unsigned_cmp else "slt", counter or loop.lb, loop.ub)

    def trip_count(self, loop: CountedLoop) -> SSAValue:
        """As an unsigned number of the counter's type, which no bounds make overflow."""
        if (count := trip_count(loop)) is not None:
            return self.constant(count, loop.lb)
        count, step = self.sub(loop.ub, loop.lb), arith.constant_int(loop.step)
        if step != 1:
            # A loop that makes no trip may have any step.
            divisor = loop.step if step else self.max(loop.step, 1, unsigned=True)
            count = self.add(self.div(self.sub(count, 1), divisor, unsigned=True), 1)
        return self.select(self.runs(loop), count, 0)

    def counter_after(self, loop: CountedLoop, trips: SSAValue | int) -> SSAValue:
        """The counter of `loop` once it has made that many trips."""
        start, step = arith.constant_int(loop.lb), arith.constant_int(loop.step)
        if isinstance(trips, int) and step is not None:
            if start is not None:
                return self.constant(start + trips * step, loop.lb)
            return self.add(loop.lb, trips * step) if trips else loop.lb
        distance = trips if step == 1 else self.mul(loop.step, trips)
        return self.add(loop.lb, distance) if start != 0 or isinstance(distance, int) else distance
