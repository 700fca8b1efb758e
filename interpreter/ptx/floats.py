"""The instructions on floats. Those that approximate give about the nearest number."""

from collections.abc import Callable
from functools import reduce

import numpy as np

from .. import elements as el
from .. import ieee
from ..elements import F32, F64, Array, unsigned, widened
from ..ops.arith import (
    RELATIONS,
    Function,
    fast_quotient,
    float_relation,
    maximum,
    maxnum,
    minimum,
    minnum,
)
from ..ops.libdevice import saturated
from ..ops.math import rsqrt
from .opcodes import PRED, Builder, Computation, Opcode, Unknown

_OPERATORS: dict[str, tuple[ieee.Operator, int]] = {
    "add": (ieee.add, 2),
    "sub": (ieee.subtract, 2),
    "mul": (ieee.multiply, 2),
    "fma": (ieee.fma, 3),
    "mad": (ieee.fma, 3),
    "div": (ieee.divide, 2),
    "rcp": (ieee.reciprocal, 1),
    "sqrt": (ieee.sqrt, 1),
}
_APPROXIMATIONS: dict[str, Function] = {
    "ex2": np.exp2,
    "lg2": np.log2,
    "sin": np.sin,
    "cos": np.cos,
    "tanh": np.tanh,
    "rsqrt": rsqrt,
    "rcp": np.reciprocal,
    "sqrt": np.sqrt,
    "div": fast_quotient,
}
_TESTS: dict[str, Function] = {
    "finite": np.isfinite,
    "infinite": np.isinf,
    "number": lambda x: ~np.isnan(x),
    "notanumber": np.isnan,
    "normal": lambda x: np.isfinite(x) & (el.flushed(x) == x),
    "subnormal": lambda x: (x != 0) & (el.flushed(x) == 0),
}


def canonical(x: Array) -> Array:
    """Below 64 bits, the NaN that an instruction gives has all bits set but the sign."""
    if x.dtype == F64 or not (is_nan := np.isnan(x)).any():
        return x
    return np.where(is_nan, np.iinfo(f"i{x.itemsize}").max, unsigned(x)).view(x.dtype)


def rectified(x: Array) -> Array:
    return np.where(np.signbit(widened(x)) & ~np.isnan(x), x.dtype.type(0), x)


def _finished(opcode: Opcode, function: Function, count: int, *, rounds: bool) -> Computation:
    """With what `.ftz`, `.sat` and `.relu` do before and after."""
    type, flushes, limit = opcode.type, opcode.take("ftz"), opcode.take("sat", "relu")
    if type.width < 16 or type.name == "tf32":
        raise Unknown

    def run(*operands: Array) -> Array:
        x = el.rounded(function(*map(el.flushed, operands) if flushes else operands), type.dtype)
        x = el.flushed(x) if flushes else x
        return canonical(saturated(x) if limit == "sat" else rectified(x) if limit else x)

    return Computation(type, [type] * count, run, rounds)


def _arithmetic(opcode: Opcode, count: int) -> Computation:
    name = opcode.name
    if name in _APPROXIMATIONS and opcode.take("approx"):
        near = _APPROXIMATIONS[name]
        return _finished(
            opcode, lambda *x: near(*map(widened, x)), 1 + (name == "div"), rounds=True
        )
    mode = opcode.rounding()
    is_optional = name in ("add", "sub", "mul") or (name == "div" and opcode.take("full"))
    if name not in _OPERATORS or not (mode or is_optional):
        raise Unknown
    operator, count = _OPERATORS[name]
    if opcode.type.dtype in (el.F16, F32) and opcode.take("ftz"):
        operator = ieee.flushing(operator, opcode.type.dtype)
    return _finished(opcode, lambda *x: operator(*x, mode or "rn"), count, rounds=True)


def _extremum(opcode: Opcode, count: int) -> Computation:
    choices = (minimum, maximum) if opcode.take("NaN") else (minnum, maxnum)
    choose, is_xor, is_abs = (
        choices[opcode.name == "max"],
        opcode.take("xorsign"),
        opcode.take("abs"),
    )

    def run(*operands: Array) -> Array:
        wide = [widened(x) for x in operands]
        found = reduce(choose, map(np.abs, wide) if is_abs else wide)
        return (
            np.where(np.signbit(wide[0]) ^ np.signbit(wide[1]), -found, found) if is_xor else found
        )

    is_triple = count == 3 and opcode.type.dtype == F32
    return _finished(opcode, run, 2 + is_triple, rounds=False)


def _test(opcode: Opcode, count: int) -> Computation:
    return Computation(PRED, [opcode.type], _TESTS[opcode.need(*_TESTS)])


def relation(opcode: Opcode) -> Callable[[Array, Array], Array]:
    names = {name: f"o{name}" for name in RELATIONS} | {
        f"{name}u": f"u{name}" for name in RELATIONS
    }
    names |= {"num": "ord", "nan": "uno"}
    compare, flushes = float_relation(names[opcode.need(*names)]), opcode.take("ftz")
    return lambda *operands: compare(*(widened(el.flushed(x) if flushes else x) for x in operands))


BUILDERS: dict[str, Builder] = {
    **dict.fromkeys((*_OPERATORS, *_APPROXIMATIONS), _arithmetic),
    **dict.fromkeys(("min", "max"), _extremum),
    "abs": lambda opcode, _: _finished(opcode, np.abs, 1, rounds=False),
    "neg": lambda opcode, _: _finished(opcode, np.negative, 1, rounds=False),
    "copysign": lambda opcode, _: Computation(
        opcode.type, [opcode.type] * 2, lambda sign, x: np.copysign(x, sign)
    ),
    "testp": _test,
}
