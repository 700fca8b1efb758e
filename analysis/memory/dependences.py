"""Whether a store of a Triton loop can write what a load reads some trips later.

The distance from a stored to a loaded address is a polynomial. In

    for row in range(n):
        tl.store(dx + row * dx_stride + col, tl.load(dy + row * dy_stride + col), col < width)

it is `dy - dx + (dy_stride - dx_stride)·TRIP + dy_stride·LATER + col - col'`, in elements. They are
apart if its interval does not hold 0: as for two tensors, and as for one, written in place, whose
stride is at least `width`. A stride of 0, or a `dx` one row after `dy`, makes the answer false.
"""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects import arith, scf, tt, ttg
from ...dialects.tt.memory import space_of
from ...ir import effects as fx
from ...ir.interfaces import Assumption, CountedLoop, Loop
from ...ir.refusal import Refusal, demand
from ...ir.structure import ancestors
from ...ir.types import bit_width, shape_of
from ..scalars import terms
from ..scalars.polynomials import LoopPolynomials, Meaning, Polynomial, Unknown, size_behind
from ..scalars.terms import Expr, Interval

_MOST_CONJUNCTS = 64
_FARTHEST = 1 << 62


def is_load(op: Operation) -> bool:
    """Whether it reads global memory into registers, and does nothing else."""
    if isinstance(op, tt.LoadOp):
        return space_of(op.ptr) is fx.Space.GLOBAL and fx.of(op).only(fx.Read)
    return isinstance(op, tt.DescriptorLoadOp | tt.DescriptorGatherOp)


def loops_that_load(root: Operation) -> list[scf.ForOp | scf.WhileOp]:
    """The innermost ones, in the order of the text."""
    loops = [op for op in root.walk() if isinstance(op, Loop)]
    outer = {each for op in loops for each in ancestors(op)}
    inner = (op for op in loops if isinstance(op, scf.ForOp | scf.WhileOp) and op not in outer)
    return [loop for loop in inner if any(map(is_load, loop.walk()))]


def stores_in(loop: Operation) -> list[Operation]:
    """Those to global memory. Refuses a loop in which other threads' writes may become visible,
    or which may end before its last trip: no load may pass such an op."""
    found: list[Operation] = []
    for op in loop.walk():
        effects = fx.of(op)
        if not isinstance(op, Assumption):
            for effect in effects.worst_case:
                what = _obstacle(op, effect)
                demand(what is None, f"no load may pass {what}", op)
        if any(write.space & fx.Space.GLOBAL for write in effects.sure(fx.Write)):
            found.append(op)
    return found


def _obstacle(op: Operation, effect: fx.Effect) -> str | None:
    match effect:
        case fx.Update():
            return "an atomic"
        case fx.SideEffect():
            return "a volatile load" if isinstance(op, tt.LoadOp) else "an op with side effects"
        case fx.Barrier(hidden=False) | fx.MBarrierAction() | fx.Concurrent():
            return "a barrier"
        case fx.Barrier(scope=fx.Scope.CLUSTER):
            return "an exchange between CTAs"
        case fx.Wait(queue=fx.Queue.TMA_STORE):
            return "a wait for a store"
        case fx.Fence() if effect.space & fx.Space.GLOBAL:
            return "a fence"
        case fx.Unknown() | fx.Call():
            return "an op that may do anything"
        case _:
            return None


class _Access(NamedTuple):
    address: Polynomial
    size: int
    highs: dict[Unknown, Expr]
    """What its mask leaves of the unknowns' intervals."""
    mask_needs: list[Expr]


class Dependences:
    """Holds until the loop changes. `trips` is their number, if that is a constant."""

    def __init__(self, loop: CountedLoop, trips: int | None) -> None:
        self._polynomials = LoopPolynomials(loop, trips)
        self._access = cache(self._read_access)

    def apart(self, load: Operation, store: Operation, later: range | None) -> Expr:
        """Whether no trip loads a byte that was stored a number of trips before that is in `later`.

        With None, in any trip at all. Refuses if the addresses cannot be had.
        """
        known, read, written = self._polynomials, self._access(load), self._access(store)

        def own(unknown: Unknown) -> Unknown | Polynomial:
            if unknown == known.trip and later is not None:
                meaning = Meaning(Interval(later[0], later[-1]))
                return Polynomial.of(unknown) + Polynomial.of(known.unknown("later", meaning))
            return unknown if known.is_uniform(unknown) else unknown._replace(copy=1)

        distance = read.address.substituted(own) - written.address
        span, reach = known.interval(distance), distance.modulus // 2
        # Offsets that wrap move the distance by a multiple of the modulus, so a short one is safe.
        is_short = span.within(-reach + read.size, reach - written.size) is True
        if is_short and self._misses(distance, read.size, written.size, {}) is True:
            return True
        highs = written.highs | {u._replace(copy=1): high for u, high in read.highs.items()}
        misses = self._misses(distance, read.size, written.size, highs)
        needs = [*distance.needs, *read.mask_needs, *written.mask_needs]
        return terms.all_of([misses, span.within(-_FARTHEST, _FARTHEST), *needs])

    def _misses(
        self, distance: Polynomial, read: int, written: int, highs: dict[Unknown, Expr]
    ) -> Expr:
        known = self._polynomials
        low, high = known.interval(distance, highs)
        ways = [terms.at_most(high, -read), terms.at_most(written, low)]
        # Tiles that lie side by side have interleaved rows. They are apart modulo the row pitch.
        for row in (each for each in distance.unknowns if each.copy and len(each.axes) == 1):
            twin, pitch = row._replace(copy=0), distance.multiples_of(row)
            rest = distance - pitch * (Polynomial.of(row) - Polynomial.of(twin))
            if {row, twin} & {*rest.unknowns} or not any(each.axes for each in rest.unknowns):
                continue
            if all(map(known.is_uniform, pitch.unknowns)):
                size = known.interval(pitch).low
                size, columns = (
                    terms.maximum(size, terms.multiply(size, -1)),
                    known.interval(rest, highs),
                )
                ways.append(columns.within(written, terms.add(size, -read)))
                ways.append(columns.within(terms.add(terms.multiply(size, -1), written), -read))
        return terms.any_of(ways)

    def _read_access(self, op: Operation) -> _Access:
        if isinstance(op, tt.LoadOp | tt.StoreOp):
            tile = op.result if isinstance(op, tt.LoadOp) else op.value
            is_plain = shape_of(op.ptr.type) == shape_of(tile.type)
            demand(is_plain, "a block pointer's addresses are not known", op)
            demand(space_of(op.ptr) is fx.Space.GLOBAL, "its address space is not known", op)
            access = _Access(self._polynomials.of(op.ptr), size_behind(op.ptr), {}, [])
            if op.mask is not None:
                self._narrow(access, op.mask)
            return access
        if isinstance(op, tt.DescriptorLoadOp | tt.DescriptorStoreOp):
            block = tt.descriptor_of(op.desc).get_shape()
            places = (self._polynomials.place(axis, size) for axis, size in enumerate(block))
            starts = map(self._polynomials.exactly, op.indices)
            return self._described(op, list(map(Polynomial.__add__, starts, places)))
        if isinstance(op, tt.DescriptorGatherOp | tt.DescriptorScatterOp):
            rows, first = map(self._polynomials.exactly, (op.x_offsets, op.y_offset))
            columns = self._polynomials.place(1, tt.descriptor_of(op.desc).get_shape()[-1])
            return self._described(op, [rows, first + columns])
        raise Refusal(f"the addresses of '{op.name}' are not known", op)

    def _described(self, op: Operation, coordinates: list[Polynomial]) -> _Access:
        if not isinstance(maker := op.operands[0].owner, tt.MakeTensorDescOp):
            raise Refusal("the kernel cannot see where a descriptor from elsewhere points", op)
        address, size = self._polynomials.of(maker.base), size_behind(maker.base)
        for coordinate, stride in zip(coordinates, maker.strides, strict=True):
            address += coordinate * self._polynomials.of(stride) * size
        return _Access(address, size, {}, [])

    def _narrow(self, access: _Access, mask: SSAValue) -> None:
        """By each part of the mask that reads `place < bound`."""
        known = self._polynomials
        for comparison, axes in _conjuncts(mask):
            sides, mnemonic = (comparison.lhs, comparison.rhs), comparison.mnemonic
            if mnemonic not in ("slt", "sle", "sgt", "sge") or bit_width(sides[0].type) > 64:
                continue
            lesser, greater = map(known.exactly, sides if "l" in mnemonic else reversed(sides))
            slack = (greater - lesser - Polynomial.of(int("t" in mnemonic))).along(axes.__getitem__)
            varying = [each for each in slack.unknowns if not known.is_uniform(each)]
            if len(varying) == 1 and (place := varying[0]).axes:
                bound = slack + Polynomial.of(place)
                if place not in bound.unknowns and place in access.address.unknowns:
                    high = known.interval(bound).low
                    access.highs[place] = terms.minimum(high, access.highs.get(place, high))
                    access.mask_needs.extend(slack.needs)


def _conjuncts(mask: SSAValue) -> Iterator[tuple[arith.CmpiOp, tuple[int, ...]]]:
    """The comparisons that it implies, each with the mask's axis for each of its own."""
    pending = [(mask, tuple(range(len(shape_of(mask.type)))))]
    for _ in range(_MOST_CONJUNCTS):
        if not pending:
            return
        value, axes = pending.pop()
        match op := value.owner:
            case arith.CmpiOp():
                yield op, axes
            case arith.AndIOp() | tt.BroadcastOp() | ttg.ConvertLayoutOp():
                pending += ((each, axes) for each in op.operands)
            case tt.ExpandDimsOp():
                new = op.axis.value.data
                pending.append((op.src, axes[:new] + axes[new + 1 :]))
            case _:
                pass
