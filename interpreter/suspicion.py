"""Taints what is wrong only if used: an offset that overflows or breaks a hint, and scratch."""

from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np
from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr
from xdsl.ir import Operation, OpResult, SSAValue

from ..dialects import arith, tt, ttg
from ..ir import effects as fx
from ..ir.types import element_of, shape_of
from .code import Slots, Step
from .elements import I32, I64, Array, dtype_of
from .faults import Kind
from .state import Agent
from .values import data_of, full, parts, tainted, worst

_EXACT: dict[type[Operation], Callable[[Any, Any], Any]] = {
    arith.AddiOp: lambda x, y: x + y,
    arith.SubiOp: lambda x, y: x - y,
    arith.MuliOp: lambda x, y: x * y,
    arith.ShLIOp: lambda x, y: x << (y & 31),
}
_LOWEST = -(2**31)
_SPREADS = (tt.BroadcastOp, tt.ExpandDimsOp, tt.ReshapeOp)


def steps_for(result: OpResult, slot: Slots, checks: frozenset[Kind]) -> Iterator[Step]:
    op = result.op
    if Kind.OVERFLOW in checks and type(op) in _EXACT and dtype_of(result.type) == I32:
        yield _overflow(op, *map(slot, (*op.operands, result)))
    if Kind.MISALIGNED in checks and (hint := op.attributes.get("tt.divisibility")) is not None:
        if isinstance(hint, IntegerAttr):
            yield _divisibility(result, slot(result), [cast(IntegerAttr, hint).value.data])
        elif isinstance(hint, DenseIntOrFPElementsAttr):
            yield _divisibility(result, slot(result), list(cast(Any, hint).get_values()))


def _overflow(op: Operation, left: int, right: int, result: int) -> Step:
    exact = _EXACT[type(op)]

    def step(agent: Agent) -> None:
        x, y = data_of(agent.registers[left]), data_of(agent.registers[right])
        corners = [exact(a, b) for a in _ends(x) for b in _ends(y)]
        if min(corners) < _LOWEST or max(corners) >= -_LOWEST:
            data, taint = parts(agent.registers[result])
            cause = agent.run.causes.number(Kind.OVERFLOW, op, f"an '{op.name}' that wraps around")
            wraps = exact(x.astype(I64), y.astype(I64)) != data
            agent.registers[result] = tainted(data, worst([taint, wraps * cause]))

    return step


def _ends(x: Array) -> tuple[int, ...]:
    return (x.item(),) if x.size == 1 else (int(x.min()), int(x.max()))


def _divisibility(result: OpResult, slot: int, divisors: list[int]) -> Step:
    """The hint speaks of the first element of each run of consecutive ones."""
    shape, pointer = shape_of(result.type), element_of(result.type)
    stride = dtype_of(pointer.pointee_type).itemsize if isinstance(pointer, tt.PointerType) else 1

    def step(agent: Agent) -> None:
        data, taint = parts(agent.registers[slot])
        x = full(data, shape)
        for axis, divisor in enumerate(divisors[: max(len(shape), 1)], 1):
            wrong = x % divisor != 0
            if shape and wrong.any():
                follows = np.diff(x, axis=axis, prepend=x.take([0], axis)) == stride
                wrong = wrong & ~follows & (len(shape) == 1 or follows.any())
            if wrong.any():
                what = f"a value that is said to be a multiple of {divisor}, and is not"
                cause = agent.run.causes.number(Kind.MISALIGNED, result.op, what)
                taint = worst([taint, wrong * cause])
        agent.registers[slot] = tainted(data, taint)

    return step


def swapping(op: Operation, slot: Slots) -> Iterator[Step]:
    """`x ^ xor_sum(x)` over pairs is how `tl.flip` swaps them: each is only as bad as the other."""
    for source, total in (op.operands, op.operands[::-1]) if isinstance(op, arith.XOrIOp) else ():
        reduce, shape = _unmoved(total, _SPREADS).owner, shape_of(source.type)
        if (
            isinstance(reduce, tt.ReduceOp)
            and [type(each) for each in reduce.regions[0].block.ops][:-1] == [arith.XOrIOp]
            and _unmoved(reduce.srcs[0]) is _unmoved(source)
            and shape[reduce.axis.value.data] == 2
        ):
            yield _swap(slot(source), slot(op.results[0]), reduce.axis.value.data + 1)


def _unmoved(value: SSAValue, kinds: tuple[type[Operation], ...] = ()) -> SSAValue:
    while isinstance(value.owner, (ttg.ConvertLayoutOp, *kinds)):
        value = value.owner.operands[0]
    return value


def _swap(source: int, result: int, axis: int) -> Step:
    def step(agent: Agent) -> None:
        (x, taint), found = parts(agent.registers[source]), data_of(agent.registers[result])
        if taint is not None and (np.flip(x, axis) == found).all():
            agent.registers[result] = tainted(found, np.flip(taint, axis))

    return step


def spoiling(op: Operation, scratch: fx.Scratch) -> Iterator[Step]:
    """Scratch that has an address overwrites whatever else was given it."""
    offset, size = scratch.offset, scratch.size

    def step(agent: Agent) -> None:
        if (storage := agent.batch.storages.get(fx.Space.SHARED)) is not None:
            cause = agent.undefined(op, "shared memory that an op has used as its scratch")
            storage.spoil(agent.cta, agent.frame + (offset or 0), size or 0, cause)

    if offset is not None and size is not None:
        yield step
