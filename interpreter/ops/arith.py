"""Constants, and arithmetic on integers and floats."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, FloatAttr, IntegerAttr
from xdsl.ir import Attribute, Operation

from ...dialects import arith, tt, ttg, ub
from ...ir.types import element_of, shape_of
from .. import elements as el
from .. import ieee
from ..elements import BOOL, I64, Array, Rounding, dtype_of, signed, truncated, unsigned, widened
from ..faults import NoMeaning
from ..onchip import Buffer
from ..semantics import Flow, Run, absorbs, computes, executes
from ..state import Agent, Task
from ..values import Taint, Tile, like, parts, tainted, undefined_only, worst

Function = Callable[..., Array]


def scalar(value: Any, type: Attribute) -> Array:
    """A number, everywhere in a value of `type`."""
    dtype, shape = dtype_of(type), (1,) * (len(shape_of(type)) + 1)
    if el.is_float(dtype):
        return el.rounded(np.full(shape, value, el.F64), dtype)
    return truncated(np.full(shape, value % 2**64, np.uint64), dtype)


@computes(arith.ConstantOp)
def _(op: arith.ConstantOp) -> Run:
    attribute, type = cast(Any, op.value), op.result.type
    if isinstance(op.value, IntegerAttr | FloatAttr):
        numbers = [attribute.value.data]
    elif isinstance(op.value, DenseIntOrFPElementsAttr):
        numbers = (
            [next(attribute.iter_values())] if attribute.is_splat() else attribute.get_values()
        )
    else:
        raise NoMeaning("its value is no number")
    with np.errstate(all="ignore"):
        value = np.concatenate([scalar(number, type) for number in numbers])
    value = value.reshape(1, *shape_of(type)) if len(value) > 1 else value
    return lambda: value


def poison(agent: Agent, op: Operation, type: Attribute, what: str) -> Any:
    if isinstance(type, ttg.MemDescType | ttg.AsyncTokenType):
        return Buffer(None, 0, is_inside=False)
    data = np.zeros((1, 1), I64) if isinstance(type, tt.TensorDescriptor) else scalar(0, type)
    cause = agent.undefined(op, what)
    return tainted(data, None if cause is None else np.full(data.shape, cause))


@executes(ub.PoisonOp)
def _(op: ub.PoisonOp) -> Run:
    return lambda agent: (
        [poison(agent, op, op.result.type, "a poison value")]
        * (not isinstance(op.result.type, ttg.AsyncTokenType))
    )


def on_integers(op: Operation, function: Function, *, is_signed: bool = True) -> Function:
    dtype, read = dtype_of(op.results[0].type), signed if is_signed else unsigned
    if is_signed and dtype != BOOL:
        return function
    return lambda *operands: truncated(function(*map(read, operands)), dtype)


def on_floats(op: Operation, function: Function) -> Function:
    """A narrow type is computed in `f32`, which has enough digits to round only once."""
    dtype = dtype_of(op.results[0].type)
    if dtype in (el.F32, el.F64):
        return function
    return lambda *operands: el.rounded(function(*map(widened, operands)), dtype)


def on_narrow(function: Function) -> Function:
    """As `on_floats`, for a result of the type of the first operand."""
    return lambda *operands: el.rounded(function(*map(widened, operands)), operands[0].dtype)


def flushing(function: Function) -> Function:
    """With subnormal `f32`s as zeros, in its operands and its result."""

    def flush(x: Array) -> Array:
        return el.flushed(x) if x.dtype == el.F32 else x

    return lambda *operands: flush(function(*map(flush, operands)))


def _integer(cls: type[Operation], function: Function, is_signed: bool, flow: Flow) -> None:
    computes(cls, flow)(lambda op: on_integers(op, function, is_signed=is_signed))


def _shift(function: Function) -> Function:
    """As in PTX, the amount has 32 bits, and one of the width or more moves all bits out."""
    return lambda x, amount: function(x, amount & 0xFFFFFFFF if amount.itemsize == 8 else amount)


_integer(arith.AddiOp, np.add, True, Flow.ADDRESS)
_integer(arith.SubiOp, np.subtract, True, Flow.ADDRESS)
_integer(arith.MuliOp, np.multiply, True, Flow.ADDRESS)
_integer(arith.ShLIOp, _shift(np.left_shift), True, Flow.ADDRESS)
_integer(arith.ShRSIOp, _shift(np.right_shift), True, Flow.ELEMENTWISE)
_integer(arith.ShRUIOp, _shift(np.right_shift), False, Flow.ELEMENTWISE)
_integer(arith.XOrIOp, np.bitwise_xor, True, Flow.ELEMENTWISE)
_integer(arith.MinSIOp, np.minimum, True, Flow.ELEMENTWISE)
_integer(arith.MaxSIOp, np.maximum, True, Flow.ELEMENTWISE)
_integer(arith.MinUIOp, np.minimum, False, Flow.ELEMENTWISE)
_integer(arith.MaxUIOp, np.maximum, False, Flow.ELEMENTWISE)
_integer(arith.AndIOp, np.bitwise_and, True, Flow.ELEMENTWISE)
_integer(arith.OrIOp, np.bitwise_or, True, Flow.ELEMENTWISE)
absorbs(arith.MuliOp, 0)
absorbs(arith.AndIOp, 0)
absorbs(arith.OrIOp, -1)


def quotient(x: Array, y: Array) -> Array:
    """Rounded towards zero."""
    return x // y if x.min() >= 0 < y.min() else (x - np.fmod(x, y)) // y


def _ceiling(x: Array, y: Array) -> Array:
    return x // y + (x % y != 0)


def _division(cls: type[Operation], function: Function, is_signed: bool) -> None:
    def factory(op: Operation) -> Run:
        divide = on_integers(op, function, is_signed=is_signed)

        def run(agent: Agent, lhs: Tile, rhs: Tile) -> Tile:
            (x, left), (y, right) = parts(lhs), parts(rhs)
            taints = [undefined_only(left), undefined_only(right)]
            if not y.all() and (cause := agent.undefined(op, "a division by zero")):
                taints.append((y == 0) * cause)
            return tainted(divide(x, y), worst(taints))

        return run

    executes(cls)(factory)


_division(arith.DivSIOp, quotient, True)
_division(arith.DivUIOp, np.floor_divide, False)
_division(arith.FloorDivSIOp, np.floor_divide, True)
_division(arith.CeilDivSIOp, _ceiling, True)
_division(arith.CeilDivUIOp, _ceiling, False)
_division(arith.RemSIOp, np.fmod, True)
_division(arith.RemUIOp, np.fmod, False)


def high_half(x: Array, y: Array, *, is_signed: bool) -> Array:
    """Of the product of two integers."""
    if x.itemsize < 8:
        a, b = (signed(v).astype(I64) if is_signed else unsigned(v).astype("u8") for v in (x, y))
        return truncated(a * b >> (1 if x.dtype == BOOL else 8 * x.itemsize), x.dtype)
    (a, b), (c, d) = (np.divmod(unsigned(v), 1 << 32) for v in (x, y))
    middle = a * d + (b * d >> 32)
    high = (a * c + (middle >> 32) + (b * c + (middle & 0xFFFFFFFF) >> 32)).view(x.dtype)
    return high - (x < 0) * y - (y < 0) * x if is_signed else high


@computes(tt.MulhiUIOp)
def _(op: tt.MulhiUIOp) -> Run:
    return lambda x, y: high_half(x, y, is_signed=False)


@computes((arith.MulSIExtendedOp, arith.MulUIExtendedOp))
def _(op: arith.MulSIExtendedOp | arith.MulUIExtendedOp) -> Run:
    return lambda x, y: (x * y, high_half(x, y, is_signed=isinstance(op, arith.MulSIExtendedOp)))


@computes(arith.AddUIExtendedOp)
def _(op: arith.AddUIExtendedOp) -> Run:
    add = on_integers(op, np.add)
    return lambda x, y: (add(x, y), unsigned(add(x, y)) < unsigned(x))


@computes(arith.SubUIExtendedOp)
def _(op: arith.SubUIExtendedOp) -> Run:
    subtract = on_integers(op, np.subtract)
    return lambda x, y: (subtract(x, y), unsigned(x) < unsigned(y))


RELATIONS: dict[str, Function] = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}


@computes(arith.CmpiOp)
def _(op: arith.CmpiOp) -> Run:
    relation, read = RELATIONS[op.mnemonic[-2:]], unsigned if op.mnemonic[0] == "u" else signed
    is_plain = read is signed and dtype_of(op.lhs.type) != BOOL
    return relation if is_plain else lambda x, y: relation(read(x), read(y))


def float_relation(mnemonic: str) -> Function:
    """As MLIR spells it: `olt` is false if there is a NaN, and `ult` true."""

    def unordered(x: Array, y: Array) -> Array:
        return np.isnan(x) | np.isnan(y)

    special: dict[str, Function] = {
        "false": lambda x, y: (x < y) & False,
        "true": lambda x, y: (x < y) | True,
        "ord": lambda x, y: ~unordered(x, y),
        "uno": unordered,
        "one": lambda x, y: (x < y) | (x > y),
    }
    if mnemonic in special:
        return special[mnemonic]
    relation = RELATIONS[mnemonic[1:]]
    return relation if mnemonic[0] == "o" else lambda x, y: relation(x, y) | unordered(x, y)


@computes(arith.CmpfOp)
def _(op: arith.CmpfOp) -> Run:
    relation = float_relation(op.mnemonic)
    return lambda x, y: relation(widened(x), widened(y))


@executes(arith.SelectOp)
def _(op: arith.SelectOp) -> Run:
    if isinstance(op.result.type, ttg.MemDescType | ttg.AsyncTokenType):
        return lambda agent, cond, lhs, rhs: lhs if agent.uniform(op, cond) else rhs

    def run(agent: Agent, cond: Tile, lhs: Tile | Task, rhs: Tile | Task) -> Tile | Task:
        if isinstance(lhs, Task) or isinstance(rhs, Task):
            return lhs if agent.uniform(op, cond) else rhs
        (choice, own), (x, left), (y, right) = parts(cond), parts(lhs), parts(rhs)
        if own is None and (choice.all() or not choice.any()):
            return lhs if choice.flat[0] else rhs
        choice, chosen = like(choice, x.ndim), cast(Taint, None)
        if left is not None or right is not None:
            chosen = np.where(choice, *(np.uint16(0) if t is None else t for t in (left, right)))
        own = None if own is None else like(own, x.ndim)
        return tainted(np.where(choice, x, y), worst([chosen, undefined_only(own)]))

    return run


def rounding_of(op: Operation) -> Rounding:
    mode = op.properties.get("roundingmode")
    modes: tuple[Rounding, ...] = ("rn", "rm", "rp", "rz")
    number = cast(IntegerAttr, mode).value.data if mode is not None else 0
    if number >= len(modes):
        raise NoMeaning("a GPU cannot round ties away from zero")
    return modes[number]


def _float(cls: type[Operation], function: Function, flow: Flow) -> None:
    def factory(op: Operation) -> Run:
        if rounding_of(op) != "rn":
            raise NoMeaning("only rounding to nearest is known for it")
        return on_floats(op, function)

    computes(cls, flow)(factory)


def extremum(function: Function, is_greatest: bool) -> Function:
    """NumPy does not say which of two zeros it takes. On a GPU, -0 is the less."""

    def run(x: Array, y: Array) -> Array:
        found = function(x, y)
        if found.all():
            return found
        bits = unsigned(x) & unsigned(y) if is_greatest else unsigned(x) | unsigned(y)
        return np.where(x == y, bits.view(found.dtype), found)

    return run


def fast_quotient(x: Array, y: Array) -> Array:
    """A product with the reciprocal, which for the largest divisors is flushed to zero."""
    return np.where(abs(y) > 2.0**126, x * np.copysign(0, y), x / y)


def _remainder(x: Array, y: Array) -> Array:
    """LLVM makes it of a rounded quotient, so it is C's `fmod` only while that is small."""
    return np.where(np.isinf(y), x, ieee.fma(-np.trunc(x / y), y, x))


maximum, minimum = extremum(np.maximum, True), extremum(np.minimum, False)
maxnum, minnum = extremum(np.fmax, True), extremum(np.fmin, False)

_float(arith.AddfOp, np.add, Flow.ADDS)
_float(arith.SubfOp, np.subtract, Flow.ADDS)
_float(arith.MulfOp, np.multiply, Flow.ROUNDS)
_float(arith.DivfOp, np.divide, Flow.ROUNDS)
_float(tt.PreciseDivFOp, np.divide, Flow.ROUNDS)
_float(tt.ApproxDivFOp, fast_quotient, Flow.ROUNDS)
_float(tt.PreciseSqrtOp, np.sqrt, Flow.ROUNDS)
_float(arith.RemfOp, _remainder, Flow.ELEMENTWISE)
_float(arith.NegfOp, np.negative, Flow.ELEMENTWISE)
_float(arith.MaximumfOp, maximum, Flow.ELEMENTWISE)
_float(arith.MinimumfOp, minimum, Flow.ELEMENTWISE)
_float(arith.MaxnumfOp, maxnum, Flow.ELEMENTWISE)
_float(arith.MinnumfOp, minnum, Flow.ELEMENTWISE)
_float(arith.MaximumnumfOp, maxnum, Flow.ELEMENTWISE)
_float(arith.MinimumnumfOp, minnum, Flow.ELEMENTWISE)


@computes(arith.FlushDenormalsOp)
def _(op: arith.FlushDenormalsOp) -> Run:
    return el.flushed


@computes(tt.ClampFOp)
def _(op: tt.ClampFOp) -> Run:
    keeps_nan = tt.PropagateNan.of(op.propagate_nan) is tt.PropagateNan.ALL
    at_least, at_most = (maximum, minimum) if keeps_nan else (maxnum, minnum)
    return on_floats(op, lambda x, low, high: at_most(at_least(x, low), high))


@computes((arith.ExtSIOp, arith.IndexCastOp), Flow.ADDRESS)
def _(op: arith.ExtSIOp | arith.IndexCastOp) -> Run:
    dtype = dtype_of(op.result.type)
    return lambda x: truncated(signed(x), dtype)


@computes((arith.ExtUIOp, arith.IndexCastUIOp, arith.TruncIOp))
def _(op: arith.ExtUIOp | arith.IndexCastUIOp | arith.TruncIOp) -> Run:
    dtype = dtype_of(op.result.type)
    return lambda x: truncated(unsigned(x), dtype)


@computes((arith.BitcastOp, tt.BitcastOp), Flow.ADDRESS)
def _(op: arith.BitcastOp | tt.BitcastOp) -> Run:
    dtype = dtype_of(op.result.type)
    return lambda x: x.view(dtype)


@computes((arith.SIToFPOp, arith.UIToFPOp))
def _(op: arith.SIToFPOp | arith.UIToFPOp) -> Run:
    dtype, read = dtype_of(op.result.type), signed if isinstance(op, arith.SIToFPOp) else unsigned
    return lambda x: el.from_integer(read(x), dtype)


@computes((arith.FPToSIOp, arith.FPToUIOp))
def _(op: arith.FPToSIOp | arith.FPToUIOp) -> Run:
    dtype, is_signed = dtype_of(op.result.type), isinstance(op, arith.FPToSIOp)
    return lambda x: el.to_integer(x, dtype, is_signed=is_signed)


@computes((arith.ExtFOp, arith.TruncFOp, arith.ConvertFOp))
def _(op: arith.ExtFOp | arith.TruncFOp | arith.ConvertFOp) -> Run:
    dtype, mode = dtype_of(op.result.type), rounding_of(op)
    return lambda x: el.rounded(x, dtype, mode)


def _e5m2_to_bf16(x: Array) -> Array:
    """Triton moves the bits and scales them, so infinities and NaNs come out as numbers."""
    bits = unsigned(x).astype(np.uint32)
    return el.rounded((bits >> 7 << 31 | (bits & 0x7F) << 21).view(el.F32) * 2.0**112, el.BF16)


@computes(tt.FpToFpOp)
def _(op: tt.FpToFpOp) -> Run:
    """The hardware's conversions to 8 bits saturate."""
    dtype = dtype_of(element_of(op.result.type))
    if (dtype_of(op.src.type), dtype) == (el.E5M2, el.BF16):
        return _e5m2_to_bf16
    is_cut = op.rounding is not None and tt.RoundingMode.of(op.rounding) is tt.RoundingMode.RTZ
    return lambda x: el.rounded(x, dtype, "rz" if is_cut else "rn", saturates=dtype.itemsize == 1)


@computes(ttg.PredicateStageOp)
def _(op: ttg.PredicateStageOp) -> Run:
    ahead = op.max_stage.value.data - op.stage.value.data
    return lambda iv, ub, step: iv < ub - step * ahead
