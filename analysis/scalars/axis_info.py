"""What Triton knows of the integers and pointers in a tensor, and so how wide it may access them.

Along each axis a tensor is cut into equal runs. For `16 * pid + arange(0, 8) // 2 * 2`, and for
`16 * pid + arange(0, 8)`:

    16 16 18 18 20 20 22 22     constancy 2, contiguity 1, divisibility 2
    16 17 18 19 20 21 22 23     constancy 1, contiguity 8, divisibility 16

This foresees another compiler's analysis, blind spots included. No rewrite may rest on it.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache, reduce
from math import gcd
from typing import Any, NamedTuple

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr
from xdsl.ir import Attribute, BlockArgument, Operation, SSAValue

from ...dialects import arith, tt, ttg
from ...ir import effects as fx
from ...ir.interfaces import CountedLoop, Function, IntegerFunction, Undefined
from ...ir.program import Program
from ...ir.structure import op_of
from ...ir.types import element_of, is_integer_or_index, shape_of

HINTS = ("tt.contiguity", "tt.divisibility", "tt.constancy")
ALIGNED = 16
"""Triton's launcher marks the integers and the addresses that are multiples of this."""
_ANY = 1 << 40
"""The divisibility of 0."""
_CASTS = (arith.ExtSIOp, arith.ExtUIOp, arith.TruncIOp, arith.IndexCastOp, ttg.ConvertLayoutOp)
_POINTER_CASTS = (tt.BitcastOp, tt.IntToPtrOp, tt.PtrToIntOp)
_EXTREMES = (arith.MinSIOp, arith.MaxSIOp, arith.MinUIOp, arith.MaxUIOp)


class Axis(NamedTuple):
    """Powers of two. A scalar has one axis."""

    contiguity: int = 1
    """The length of the runs in which it counts up by one element."""
    divisibility: int = 1
    """Of the first number of each such run; for pointers, in bytes."""
    constancy: int = 1
    """The length of the runs in which it stays the same."""

    def at_every(self, step: int, unit: int = 1) -> int:
        """The divisibility of each `step`th element, if neighbours are `unit` apart."""
        return self.divisibility if step >= self.contiguity else gcd(self.divisibility, step * unit)

    def either(self, other: "Axis", unit: int, longest: int = _ANY) -> "Axis":
        run = gcd(self.contiguity, other.contiguity, longest)
        first = gcd(self.at_every(run, unit), other.at_every(run, unit))
        return Axis(run, first, gcd(self.constancy, other.constancy, longest))


Axes = tuple[Axis, ...]


def unit_of(type: Attribute) -> int:
    """The bytes that a pointer points to; 1 for a number."""
    element = element_of(type)
    return (
        max(tt.bitwidth(element.pointee_type) // 8, 1) if isinstance(element, tt.PointerType) else 1
    )


def is_pointer(value: SSAValue) -> bool:
    return isinstance(element_of(value.type), tt.PointerType)


def is_tracked(value: SSAValue) -> bool:
    return is_pointer(value) or is_integer_or_index(element_of(value.type))


def hints_of(value: SSAValue) -> dict[str, Sequence[int]]:
    """Of `tl.multiple_of` and its kin, or of the launcher: a number for each axis, or for all."""
    op = op_of(value)
    given: Mapping[str, Attribute] = op.attributes if op and op is value.owner else {}
    if isinstance(op, Function) and isinstance(value, BlockArgument):
        entries: Any = op.properties.get("arg_attrs") or ()
        if value.block is op.regions[0].first_block and value.index < len(entries):
            given = entries.data[value.index].data
    found: dict[str, Sequence[int]] = {}
    for name in HINTS:
        if isinstance(hint := given.get(name), IntegerAttr):
            found[name] = [hint.value.data]
        elif isinstance(hint, DenseIntOrFPElementsAttr) and len(hint):  # pyright: ignore
            found[name] = [int(each) for each in hint.get_values()]  # pyright: ignore
    return found


class AxisInfo:
    """For some functions, as long as they do not change."""

    def __init__(self, functions: Iterable[Operation], program: Program) -> None:
        self._program = program
        self._passed: dict[SSAValue, list[SSAValue]] = {}
        self._order: dict[SSAValue, int] = {}
        for op in (op for function in functions for op in function.walk()):
            blocks = (block for region in op.regions for block in region.blocks)
            for value in (*(each for block in blocks for each in block.args), *op.results):
                self._order[value] = len(self._order)
            for call in program.effects(op).sure(fx.Call) if program.callees(op) else ():
                callee = program.callee(op, call)
                parameters = callee.regions[0].blocks[0].args if callee else ()
                for parameter, argument in zip(parameters, call.arguments, strict=False):
                    self._passed.setdefault(parameter, []).append(argument)
        self._hints = cache(hints_of)
        self._known = self._solve([value for value in self._order if is_tracked(value)], ())

    def of(self, value: SSAValue) -> Axes:
        return self._known.get(value) or _plain(value)

    def position(self, value: SSAValue) -> int:
        """In the order of the text."""
        return self._order[value]

    def supposing(self, aligned: Collection[SSAValue], values: Sequence[SSAValue]) -> list[Axes]:
        """Those of `values`, if Triton knew that these are multiples of 16."""
        known = self._solve(self.behind(values), aligned)
        return [known.get(value) or _plain(value) for value in values]

    def copies(self, value: SSAValue) -> Sequence[SSAValue]:
        """Those of which it is always one, by control flow or a call."""
        if isinstance(value.owner, Operation) and not value.owner.regions:
            return ()
        return self._passed.get(value) or self._program.alternatives(value)

    def inputs(self, value: SSAValue) -> Sequence[SSAValue]:
        """What it is computed from. None for an argument, or for what is read from memory."""
        if isinstance(op := op_of(value), CountedLoop) and value is op.counter:
            return op.lb, op.step
        if copies := self.copies(value):
            return copies
        is_computed = op is value.owner and op and not op.regions and fx.of(op).is_empty
        is_computed = is_computed or isinstance(value.owner, ttg.ConvertLayoutOp)
        return [each for each in op.operands if is_tracked(each)] if op and is_computed else ()

    def behind(self, values: Iterable[SSAValue], *, through_loads: bool = True) -> list[SSAValue]:
        """With all that they are computed from, in the order of the text."""
        seen = set(found := list(dict.fromkeys(values)))
        for value in found:
            found += (
                new := set(self._needs(value) if through_loads else self.inputs(value)) - seen
            )
            seen |= new
        return sorted(found, key=self._order.__getitem__)

    def bases(self, pointers: SSAValue) -> list[SSAValue]:
        """The pointers, or the descriptor, that it starts from."""
        behind = self.behind([pointers], through_loads=False)
        roots = (each for each in behind if not self.inputs(each))
        return [each for each in roots if is_pointer(each) or each is pointers]

    def _needs(self, value: SSAValue) -> Sequence[SSAValue]:
        op = value.owner
        return op.operands[:2] if isinstance(op, tt.LoadOp) else self.inputs(value)

    def _solve(
        self, values: Sequence[SSAValue], aligned: Collection[SSAValue]
    ) -> dict[SSAValue, Axes]:
        """A value that is missing has not been reached yet, or is poison."""
        known: dict[SSAValue, Axes] = {}
        pending = set(values)
        users: dict[SSAValue, list[SSAValue]] = {}
        for value in values:
            for each in self._needs(value):
                users.setdefault(each, []).append(value)
        while pending:
            batch, pending = sorted(pending, key=self._order.__getitem__), set[SSAValue]()
            waiting = set(batch)
            for value in batch:
                waiting.remove(value)
                if (axes := self._derive(value, known)) is None:
                    continue
                axes = self._hinted(value, axes, value in aligned)
                axes = _either([known[value], axes], value) if value in known else axes
                if known.get(value) != axes:
                    known[value] = axes
                    pending |= set(users.get(value, ())) - waiting
        return known

    def _derive(self, value: SSAValue, known: dict[SSAValue, Axes]) -> Axes | None:
        op, inputs = value.owner, self._needs(value)
        if self.copies(value):
            reached = [known[each] for each in inputs if each in known]
            return _either(reached, value) if reached else None
        if isinstance(op, Undefined):
            return None
        if isinstance(op, arith.SelectOp) and len(sides := known.keys() & op.operands[1:]) == 1:
            return known[sides.pop()]
        if not all(each in known for each in inputs):
            return None
        operands = [known[each] for each in inputs]
        if not isinstance(op, Operation):
            return (Axis(1, gcd(*(e[0].divisibility for e in operands)) or 1),) * len(_plain(value))
        if isinstance(op, tt.LoadOp) and shape_of(op.ptr.type):
            columns = zip(*operands, strict=True)
            return tuple(Axis(constancy=gcd(*(e.constancy for e in each))) for each in columns)
        return _result_of(op, value, operands) if len(inputs) == len(op.operands) else _plain(value)

    def _hinted(self, value: SSAValue, axes: Axes, is_aligned: bool) -> Axes:
        for name, numbers in self._hints(value).items():
            field = name.removeprefix("tt.")
            pairs = zip(axes, list(numbers) * len(axes), strict=False)
            axes = tuple(axis._replace(**{field: gcd(n, _ANY) if n else 1}) for axis, n in pairs)
        if is_aligned:
            axes = tuple(e._replace(divisibility=max(e.divisibility, ALIGNED)) for e in axes)
        return axes


def _sizes(value: SSAValue) -> tuple[int, ...]:
    return shape_of(value.type) or (1,)


def _plain(value: SSAValue) -> Axes:
    return (Axis(),) * len(_sizes(value))


def _either(options: Sequence[Axes], value: SSAValue) -> Axes:
    unit = unit_of(value.type)
    columns = zip(*options, strict=False)
    return tuple(reduce(lambda a, b: a.either(b, unit), column) for column in columns)


def _throughout(axes: Axes, unit: int) -> int:
    return max(axis.at_every(1, unit) for axis in axes)


def _result_of(op: Operation, value: SSAValue, operands: Sequence[Axes]) -> Axes:
    sizes, unit = _sizes(value), unit_of(value.type)
    if (number := arith.constant_int(value)) is not None:
        return tuple(Axis(1, gcd(number, _ANY), size) for size in sizes)
    match op:
        case tt.MakeRangeOp():
            return (Axis(sizes[0], gcd(op.start.value.data, _ANY)),)
        case tt.SplatOp():
            return tuple(Axis(1, operands[0][0].divisibility, size) for size in sizes)
        case tt.ExpandDimsOp():
            at, (axes,) = op.axis.value.data, operands
            return (*axes[:at], Axis(1, _throughout(axes, unit)), *axes[at:])[: len(sizes)]
        case tt.BroadcastOp():
            rows = zip(operands[0], _sizes(op.src), sizes, strict=True)
            return tuple(a if old > 1 else Axis(1, a.divisibility, new) for a, old, new in rows)
        case tt.TransOp():
            return tuple(operands[0][axis] for axis in op.order.get_values()) or _plain(value)
        case tt.ReshapeOp() if op.allow_reorder is None:
            return _reshaped(operands[0], _sizes(op.src), sizes, unit)
        case _ if isinstance(op, _CASTS + _POINTER_CASTS):
            return operands[0]
        case arith.SelectOp():
            condition, first, second = operands
            runs = [e.constancy for e in condition] if shape_of(op.cond.type) else sizes
            return tuple(a.either(b, unit, n) for a, b, n in zip(first, second, runs, strict=True))
        case _ if isinstance(op, _EXTREMES):
            return _either(operands, value)
        case _ if isinstance(op, IntegerFunction | tt.AddPtrOp) and len(operands) == 2:
            rows = zip(*operands, strict=True)
            return tuple(_combined(op, first, second, unit) for first, second in rows)
        case _:
            return _plain(value)


def _reshaped(axes: Axes, old: Sequence[int], new: Sequence[int], unit: int) -> Axes:
    """An axis keeps what is known of the old one whose elements lay as far apart."""
    by_stride: dict[int, Axis] = {}
    stride = 1
    for axis, size in reversed(list(zip(axes, old, strict=True))):
        by_stride[stride], stride = axis, stride * size
    found: list[Axis] = []
    stride = 1
    for size in reversed(new):
        axis = by_stride.get(stride, Axis(1, _throughout(axes, unit)))
        found.append(axis.either(axis, unit, size))
        stride *= size
    return tuple(reversed(found))


def _combined(op: Operation, a: Axis, b: Axis, unit: int) -> Axis:
    left, right = map(arith.constant_int, op.operands)
    constancy = gcd(a.constancy, b.constancy)
    # A run that starts at a multiple of its length never straddles a multiple of `b`.
    unbroken = gcd(a.contiguity, a.divisibility, b.constancy, b.at_every(1))
    match op:
        case arith.AddiOp() | arith.SubiOp() | tt.AddPtrOp():
            run = gcd(a.contiguity, b.constancy)
            if not isinstance(op, arith.SubiOp):
                run = max(run, gcd(a.constancy, b.contiguity))
            return Axis(run, gcd(a.at_every(run, unit), b.at_every(run) * unit), constancy)
        case arith.MuliOp() if 1 in (left, right):
            return a if right == 1 else b
        case arith.MuliOp():
            return Axis(1, min(a.at_every(1) * b.at_every(1), _ANY), constancy)
        case arith.DivSIOp() | arith.DivUIOp() if right == 1:
            return a
        case arith.DivSIOp() | arith.DivUIOp():
            is_exact = right and a.at_every(1) % right == 0
            first = a.at_every(1) // abs(right) if right and is_exact else 1
            return Axis(1, first, max(constancy, unbroken))
        case arith.RemSIOp() | arith.RemUIOp():
            return Axis(unbroken, gcd(a.at_every(unbroken), b.at_every(1)), constancy)
        case arith.ShLIOp() if right is not None and 0 <= right < 64:
            return Axis(1, min(a.at_every(1) << right, _ANY), constancy)
        case arith.ShRSIOp() | arith.ShRUIOp() if right is not None and 0 <= right < 64:
            return Axis(1, max(a.at_every(1) >> right, 1), constancy)
        case arith.CmpiOp() if op.mnemonic[1:] in ("lt", "ge"):
            return Axis(constancy=max(constancy, unbroken))
        case arith.CmpiOp() if op.mnemonic[1:] in ("gt", "le"):
            mirrored = gcd(b.contiguity, b.divisibility, a.constancy, a.at_every(1))
            return Axis(constancy=max(constancy, mirrored))
        case _:
            return Axis(constancy=constancy)
