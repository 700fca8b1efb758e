"""Guesses what each argument of a kernel is for, from where its value goes."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from functools import cached_property
from math import prod
from typing import Any, cast

from xdsl.dialects.builtin import DenseIntOrFPElementsAttr, IntegerAttr
from xdsl.ir import Operation, SSAValue

from ..dialects import arith, math, tt, ttng
from ..dialects.arith.constant import constant_number
from ..dialects.tt.atomics import AtomicOp
from ..dialects.tt.types import pointee_of
from ..ir.interfaces import Branch, CountedLoop, WhileLoop
from ..ir.structure import integer_constant
from ..ir.types import element_of, shape_of
from .slices import Slices, is_address

_USUAL_TILE, _LARGEST_TILE = 16, 1 << 16
DIVISIONS = (arith.DivSIOp, arith.DivUIOp, arith.CeilDivSIOp, arith.FloorDivSIOp)
_THRESHOLDS = (
    *(arith.CmpfOp, arith.MaximumfOp, arith.MinimumfOp, arith.MaxnumfOp, arith.MinnumfOp),
    *(math.ClampFOp, tt.ClampFOp),
)


class Role(Enum):
    """Of an integer, or of those in the memory behind a pointer."""

    DATA = auto()
    LENGTH = auto()
    """It decides how long a loop runs."""
    SIZE = auto()
    """It is compared, or divided by."""
    INDEX = auto()
    """It is added to an address."""
    STRIDE = auto()
    LOCK = auto()
    ADDRESS = auto()
    SCALE = auto()
    """The exponent of a block of a scaled dot."""


class Roles:
    def __init__(self, slices: Slices) -> None:
        self._slices = slices
        seeds: dict[Role, list[SSAValue]] = {role: [] for role in Role}
        self._tiles: dict[SSAValue, int] = {}
        self._marks: dict[SSAValue, set[int]] = {}
        offsets = slices.offsets()
        for op in slices.ops:
            for role, value in _uses(op, offsets):
                seeds[role].append(value)
            self._note_tile(op)
            self._note_mark(op)
        self._behind = {role: slices.behind(values) for role, values in seeds.items()}

    def _note_tile(self, op: Operation) -> None:
        if isinstance(op, CountedLoop):
            values, tile = [op.ub], self._constant(op.step)
        elif isinstance(op, DIVISIONS):
            values, tile = [op.lhs], self._constant(op.rhs)
        elif isinstance(op, arith.CmpiOp) and shape_of(op.lhs.type):
            ranges = (
                v for v in self._slices.behind(op.operands) if isinstance(v.owner, tt.MakeRangeOp)
            )
            values, tile = op.operands, max((prod(shape_of(v.type)) for v in ranges), default=None)
        else:
            if isinstance(op, tt.MakeTensorDescOp | tt.MakeTensorPtrOp):
                for size, tile in zip(op.shape, shape_of(pointee_of(op.result.type)), strict=False):
                    self._set_tile([size], tile)
            elif isinstance(op, ttng.TensormapCreateOp):
                for size, box in zip(op.global_dim, op.box_dim, strict=False):
                    self._set_tile([size], integer_constant(box))
            return
        self._set_tile(values, tile)

    def _constant(self, value: SSAValue) -> int | None:
        """The front end hands a constant on through casts and calls."""
        chain = self._slices.behind([value])
        numbers = {integer_constant(each) for each in chain} - {None}
        is_fixed = len(numbers) == 1 and chain.isdisjoint(self._slices.arguments)
        return numbers.pop() if is_fixed else None

    def _set_tile(self, values: Sequence[SSAValue], tile: int | None) -> None:
        """What is multiplied on the way counts tiles, not elements."""
        if not tile or not 0 < tile <= _LARGEST_TILE:
            return
        direct = self._slices.behind(
            [v for v in values if not _factor(v)], lambda v: not _factor(v)
        )
        for value in self._slices.behind(values):
            self._tiles[value] = max(self._tiles.get(value, 0), tile if value in direct else 1)

    def _note_mark(self, op: Operation) -> None:
        for pair in (op.operands, op.operands[::-1]) if isinstance(op, arith.CmpiOp) else ():
            if (mark := integer_constant(pair[1])) and abs(mark) <= _LARGEST_TILE:
                for value in self._slices.behind(pair[:1]):
                    self._marks.setdefault(value, set()).add(mark)

    def is_loaded(self, argument: SSAValue) -> bool:
        return not is_address(argument) or bool(self._loaded_from(argument))

    def marks(self, value: SSAValue) -> list[int]:
        """The constants that it, or what is made of it, is compared with."""
        return sorted(self._marks.get(value, ()))

    def sentinels(self, argument: SSAValue) -> list[int | SSAValue]:
        """The constants and the kernel's numbers that the integers in memory are compared with."""
        loaded, found = self._loaded_from(argument), dict[int | SSAValue, None]()
        for op in (op for op in self._slices.ops if loaded and isinstance(op, arith.CmpiOp)):
            for ours, other in (op.operands, op.operands[::-1]):
                while isinstance(other.owner, tt.SplatOp | arith.ExtSIOp):
                    other = other.owner.operands[0]
                number = constant_number(other)
                is_known = number is not None or other in self._slices.arguments
                if is_known and loaded & self._slices.behind([ours]):
                    found[other if number is None else int(number)] = None
        return list(found)

    def alignment(self, argument: SSAValue) -> int:
        """The most that anything made of the integers in memory is said to be a multiple of."""
        loaded = self._loaded_from(argument)
        hinted = (op for op in self._slices.ops if loaded and _divisor(op) > 1)
        return max(
            (_divisor(op) for op in hinted if loaded & self._slices.behind(op.results)), default=1
        )

    @cached_property
    def threshold(self) -> float:
        """The largest moderate constant that floats are compared with or clamped to."""
        bounds = (v for op in self._slices.ops if isinstance(op, _THRESHOLDS) for v in op.operands)
        sizes = (abs(constant_number(value) or 0) for value in bounds)
        return max((size for size in sizes if size <= _LARGEST_TILE), default=0)

    def of_number(self, value: SSAValue) -> Role:
        order = (Role.ADDRESS, Role.LENGTH, Role.SIZE, Role.STRIDE, Role.INDEX)
        return next((role for role in order if value in self._behind[role]), Role.DATA)

    def of_memory(self, argument: SSAValue) -> Role:
        if argument in self._behind[Role.LOCK]:
            return Role.LOCK
        order = (Role.ADDRESS, Role.SCALE, Role.LENGTH, Role.INDEX)
        loaded = self._loaded_from(argument)
        return next((role for role in order if loaded & self._behind[role]), Role.DATA)

    def tile(self, value: SSAValue) -> int:
        """The step in which the kernel goes through a size, or one that `value` points to."""
        values = self._loaded_from(value) if is_address(value) else [value]
        return max((self._tiles[v] for v in values if v in self._tiles), default=_USUAL_TILE)

    @cached_property
    def _chains(self) -> list[tuple[SSAValue, set[SSAValue]]]:
        """Each loaded value, and the pointers that its address is made from."""
        return [(value, self._slices.behind([at], is_address)) for value, at in self._slices.loads]

    def _loaded_from(self, argument: SSAValue) -> set[SSAValue]:
        return {value for value, chain in self._chains if argument in chain}


def _divisor(op: Operation) -> int:
    hint = op.attributes.get("tt.divisibility")
    if isinstance(hint, IntegerAttr | DenseIntOrFPElementsAttr):
        found = cast(Any, hint)
        numbers = [found.value.data] if isinstance(hint, IntegerAttr) else found.get_values()
        return min(int(max(numbers, default=1)), _LARGEST_TILE)
    return 1


def _factor(value: SSAValue) -> bool:
    """Whether it is a product with a constant that is large enough to be a tile."""
    op = value.owner
    return isinstance(op, arith.MuliOp) and any(
        (integer_constant(v) or 0) >= _USUAL_TILE for v in op.operands
    )


def _uses(op: Operation, offsets: set[SSAValue]) -> Iterator[tuple[Role, SSAValue]]:
    role, values = Role.DATA, list[SSAValue]()
    match op:
        case CountedLoop():
            role, values = Role.LENGTH, [op.lb, op.ub]
        case WhileLoop():
            role, values = Role.LENGTH, [op.condition.operands[0]]
        case Branch():
            role, values = Role.SIZE, list(op.operands[: len(op.successors) > 1])
        case arith.CmpiOp() | arith.MinSIOp() | arith.MaxSIOp():
            role, values = Role.SIZE, list(op.operands)
        case arith.DivSIOp() | arith.DivUIOp() | arith.RemSIOp() | arith.RemUIOp():
            role, values = Role.SIZE, [op.rhs]
        case arith.MuliOp() if op.result in offsets:
            role, values = Role.STRIDE, list(op.operands)
        case tt.MakeTensorDescOp() | tt.MakeTensorPtrOp():
            yield from ((Role.SIZE, size) for size in op.shape)
            role, values = Role.STRIDE, list(op.strides)
        case ttng.TensormapCreateOp():
            yield from ((Role.SIZE, size) for size in op.global_dim)
            role, values = Role.STRIDE, list(op.global_stride)
        case tt.IntToPtrOp():
            role, values = Role.ADDRESS, [op.src]
        case tt.LoadOp() if is_address(op.result):
            role, values = Role.ADDRESS, [op.result]
        case tt.GatherOp():
            role, values = Role.INDEX, [op.indices]
        case AtomicOp():
            role, values = Role.LOCK, [op.operands[0]]
        case tt.DotScaledOp() | ttng.TCGen5MMAScaledOp():
            role, values = Role.SCALE, [v for v in (op.a_scale, op.b_scale) if v is not None]
        case _:
            pass
    yield from ((role, value) for value in values)
    if (
        op.operands
        and is_address(op.operands[0])
        and not isinstance(op, tt.LoadOp | tt.StoreOp | AtomicOp)
    ):
        indices = (
            v for v in op.operands[1:] if str(element_of(v.type)) in ("i8", "i16", "i32", "i64")
        )
        yield from (
            (Role.INDEX, v)
            for v in indices
            if isinstance(op, tt.AddPtrOp) or len(shape_of(v.type)) < 2
        )
