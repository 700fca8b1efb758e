"""Reads scalar arithmetic and loop counters as `Number`s."""

from math import inf
from typing import cast

from xdsl.dialects.builtin import IndexType, IntegerType
from xdsl.ir import Block, Operation, OpResult, SSAValue

from ...ir import effects as fx
from ...ir.cfg import AnyLoop
from ...ir.dataflow import incoming
from ...ir.interfaces import (
    Arithmetic,
    CountedLoop,
    IntegerComparison,
    IntegerFunction,
    Select,
    WhileLoop,
)
from ...ir.structure import block_of, integer_constant, is_constant
from ...ir.types import bit_width
from .activation import Activation
from .numbers import UNKNOWN, Number, Symbol, constant, symbolic

# Index arithmetic is shallow. What lies deeper than this is an unknown.
_MAX_DEPTH = 24
CASTS = (Arithmetic.SIGNED_CAST, Arithmetic.UNSIGNED_CAST)


def operation_of(value: SSAValue) -> Arithmetic | None:
    return value.owner.ARITHMETIC if isinstance(value.owner, IntegerFunction) else None


def comparison(value: SSAValue) -> tuple[str, SSAValue, SSAValue] | None:
    op = value.owner
    return (
        (op.mnemonic, op.operands[0], op.operands[1]) if isinstance(op, IntegerComparison) else None
    )


def _bits(value: SSAValue) -> int:
    is_scalar = type(value.type) in (IntegerType, IndexType)
    return bit_width(value.type) if is_scalar else 0


class Counters:
    """The integers of one frame."""

    def __init__(self, frame: Activation, caller: "Counters | None"):
        self._frame, self._caller = frame, caller
        self._known: dict[SSAValue, Number] = {}
        self._trips: dict[AnyLoop, Number] = {}
        self._depth = 0
        self._probed: Block | None = None
        """While the step of a counter is sought: its block, whose arguments are then unknowns."""

    def of(self, value: fx.Scalar) -> Number:
        if isinstance(value, int):
            return constant(value)
        if value not in self._known:
            self._depth += 1
            found = self._compute(value) if self._depth <= _MAX_DEPTH else UNKNOWN
            self._depth -= 1
            self._known[value] = self._unknown(value, found) if found.modulus == 1 else found
        return self._known[value]

    def trip_of(self, loop: CountedLoop) -> Number:
        """The number of its current trip, from 0."""
        return self._trip(loop, loop.body.block)

    def _unknown(self, value: SSAValue, bounds: Number = UNKNOWN) -> Number:
        block = block_of(value)
        if block is None or self._frame.uniformity.varies(value):
            return bounds
        return symbolic(Symbol(self._frame.loops(block))).within(bounds.low, bounds.high)

    def _compute(self, value: SSAValue) -> Number:
        if self._caller and (given := self._frame.argument(value)) is not None:
            return self._caller.of(given)
        if is_constant(value.owner):
            known = integer_constant(value)
            return UNKNOWN if known is None or _bits(value) < 2 else constant(known)
        if _bits(value) < 32:
            return UNKNOWN
        if value in self._frame.uniformity.ids:
            count = self._frame.uniformity.count_of(value)
            return UNKNOWN if count is None else UNKNOWN.within(0, count - 1)
        if isinstance(value, OpResult):
            if isinstance(value.op, Select):
                return self._select(*value.op.operands)
            if operation := operation_of(value):
                return self._arithmetic(operation, value.op)
            if value.op.dialect_name() == "affine" and not value.op.regions:
                from .affine_numbers import number_of

                return number_of(value, self.of)
        sources = self._frame.program.alternatives(value)
        if len(sources) == 1 and not self._frame.uniformity.varies(value):
            return self.of(sources[0])
        return UNKNOWN if isinstance(value, OpResult) else self._counter(value)

    def _arithmetic(self, operation: Arithmetic, op: Operation) -> Number:
        left = self.of(op.operands[0])
        if operation in CASTS:
            before, after = _bits(op.operands[0]), _bits(op.results[0])
            if before < 32 or (operation == Arithmetic.UNSIGNED_CAST and left.low < 0):
                return UNKNOWN
            fits = left.low >= -(2**31) and left.high < 2**31
            return left if after >= before or fits else left.modulo(2**after, -inf, inf)
        right = self.of(op.operands[1])
        if (
            operation in (Arithmetic.MULTIPLY, Arithmetic.AND, Arithmetic.XOR)
            and left.exactly is not None
        ):
            left, right = right, left
        if operation == Arithmetic.ADD:
            return left.plus(right)
        if operation == Arithmetic.SUBTRACT:
            return left.minus(right)
        return UNKNOWN if right.exactly is None else _with_constant(operation, left, right.exactly)

    def _select(self, condition: SSAValue, if_true: SSAValue, if_false: SSAValue) -> Number:
        """Also knows the wrapping counter of a pipelined loop: `next >= size ? 0 : next`."""
        either = self.of(if_true).either(self.of(if_false))
        if (wrap := self._wrap(condition, if_true, if_false)) is None:
            return either
        predicate, counter, size = wrap
        number = self.of(counter)
        is_exact = predicate in ("eq", "ne")
        if not is_exact and (number.high > size or (predicate[0] == "u" and number.low < 0)):
            return either
        high = size - 1 if number.high <= size else number.high
        return number.modulo(size, min(0, number.low), high)

    def _wrap(
        self, condition: SSAValue, if_true: SSAValue, if_false: SSAValue
    ) -> tuple[str, SSAValue, int] | None:
        if (found := comparison(condition)) is None:
            return None
        predicate, counter, limit = found
        if predicate in ("ne", "slt", "ult"):
            if_true, if_false = if_false, if_true
        elif predicate not in ("eq", "sge", "uge"):
            return None
        if if_false is not counter or not (is_constant(if_true.owner) and is_constant(limit.owner)):
            return None
        size = self.of(limit).exactly
        if size is None or size <= 0 or self.of(if_true).exactly != 0:
            return None
        return predicate, counter, size

    def _counter(self, value: SSAValue) -> Number:
        """A loop's argument that grows by a constant is its first value plus so many a trip."""
        block = block_of(value)
        if block is None or block is self._probed or self._frame.uniformity.splits(block):
            return UNKNOWN
        loops = self._frame.program.loops(block)
        loop = loops[-1] if loops else None
        if isinstance(loop, CountedLoop) and value is loop.counter:
            return self._induction_variable(loop)
        is_header = loop is block or (
            isinstance(loop, CountedLoop | WhileLoop) and block.parent is loop.regions[0]
        )
        if loop is None or not is_header or not (sources := incoming(value)):
            return UNKNOWN
        inside = [
            (v, loop in self._frame.program.loops(cast(Block, by.parent))) for v, by in sources
        ]
        first = [source for source, is_inside in inside if not is_inside]
        later = [source for source, is_inside in inside if is_inside]
        if len(first) != 1 or len(later) != 1:
            return UNKNOWN
        start = self.of(first[0])
        # Guess a range, then check that a trip stays in it.
        for low, high in self._guess_ranges(start, later[0]):
            own = symbolic(Symbol(())).within(low, high)
            after = self._probe(block, value, own, later[0])
            step = after.minus(own).without_symbols()
            if low <= after.low and after.high <= high and step.modulus != 1:
                number = start.plus(self._trip(loop, block).times(step.constant))
                return number.modulo(step.modulus, low, high)
        return UNKNOWN

    def _guess_ranges(self, start: Number, later: SSAValue) -> list[tuple[float, float]]:
        low = min(start.low, 0)
        highs: list[float] = [inf]
        if isinstance(later, OpResult) and isinstance(later.op, Select):
            if wrap := self._wrap(*later.op.operands):
                highs.insert(0, wrap[2] - 1)
        elif operation_of(later) in (Arithmetic.XOR, Arithmetic.SUBTRACT):
            highs.insert(0, 1)
        return [*((low, high) for high in highs if low < high >= start.high), (-inf, inf)]

    def _probe(self, block: Block, value: SSAValue, assumed: Number, later: SSAValue) -> Number:
        """What `later` would be if `value` were `assumed`."""
        if self._probed is not None:
            return UNKNOWN
        probe = Counters(self._frame, self._caller)
        probe._probed, probe._depth, probe._known = block, self._depth, {value: assumed}
        return probe.of(later)

    def _induction_variable(self, loop: CountedLoop) -> Number:
        start, step = self.of(loop.lb), self.of(loop.step).exactly
        if step is None or step <= 0 or loop.unsigned_cmp is not None:
            return UNKNOWN
        number = start.plus(self._trip(loop, loop.body.block).times(step))
        return number.within(start.low, max(start.low, self.of(loop.ub).high - 1))

    def _trip(self, loop: AnyLoop, header: Block) -> Number:
        if loop not in self._trips:
            self._trips[loop] = symbolic(Symbol(self._frame.loops(header), counts_trips=True), 0)
        return self._trips[loop]


def _with_constant(operation: Arithmetic, number: Number, known: int) -> Number:
    if operation == Arithmetic.MULTIPLY:
        return number.times(known)
    if operation == Arithmetic.SHIFT_LEFT and 0 <= known < 31:
        return number.times(1 << known)
    if operation == Arithmetic.XOR and known == 1 and number.low >= 0 and number.high <= 1:
        return constant(1).minus(number)
    if operation == Arithmetic.AND and known >= 0:
        is_mask = not known & (known + 1)
        return number.modulo(known + 1, 0, known) if is_mask else UNKNOWN.within(0, known)
    if known <= 0:
        return UNKNOWN
    if operation == Arithmetic.DIVIDE and number.low >= 0:
        return UNKNOWN.within(
            number.low // known, inf if number.high == inf else number.high // known
        )
    if operation in (Arithmetic.SIGNED_REMAINDER, Arithmetic.UNSIGNED_REMAINDER):
        if number.low >= 0 and number.high < known:
            return number
        if number.low >= 0 and number.exactly is not None:
            return constant(number.exactly % known)
        if number.low >= 0 or (
            operation == Arithmetic.UNSIGNED_REMAINDER and not known & (known - 1)
        ):
            return number.modulo(known, 0, known - 1)
        if operation == Arithmetic.SIGNED_REMAINDER:
            return number.modulo(known, 1 - known, known - 1)
        return UNKNOWN.within(0, known - 1)
    return UNKNOWN
