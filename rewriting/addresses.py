"""Makes the `cp.async` copies of a loop cheap in registers and in instructions.

    p = base + rows * stride + columns      offset = 0
    for ...:                          ==>   for ...:
        copy(p); p += step                      copy(base + offset + columns + rows * stride)
                                                offset += step

Offsets are added to a pointer in 64 bits, so their order is free. If `rows * stride` is computed in
64 bits too, LLVM sees that a thread's addresses lie evenly apart, and keeps only the first. That is
done in a version of the loop for which a guard finds that 32 bits do not wrap. The other computes
them anew for each copy, from a zero that LLVM cannot see through.
"""

from collections.abc import Callable, Sequence
from typing import cast

from xdsl.dialects.builtin import i32, i64
from xdsl.ir import Operation, SSAValue

from ..analysis.memory.value_layouts import layout_of
from ..analysis.scalars import terms
from ..analysis.scalars.polynomials import LoopPolynomials
from ..dialects import arith, scf, tt, ttg
from ..dialects.encodings import BlockedEncodingAttr
from ..ir.interfaces import Carried
from ..ir.structure import children, is_constant
from ..ir.types import element_of, encoding_of, shape_of, with_element
from ..layouts import NoLayout
from .builder import Builder
from .editing import Mapping, clone_slice, erase_unused, replace
from .guards import emit_guard
from .loops import add_carried, version
from .queries import backward_slice, is_invariant, is_pure, used_values
from .recurrences import drop_unused

Copy = ttg.AsyncCopyGlobalToLocalOp
_ALIGNED = 1 << 10
"""Triton takes the zero for a multiple of this, and so keeps the width of each access."""
_POLYNOMIAL = (
    *(arith.AddiOp, arith.SubiOp, arith.MuliOp),
    *(tt.MakeRangeOp, tt.SplatOp, tt.BroadcastOp, tt.ExpandDimsOp),
)


def simplify_addresses(loop: scf.ForOp) -> None:
    for row in [row for row in loop.carried() if _advances_alike(row)]:
        _carry_offset(loop, row)
    polynomials = LoopPolynomials(loop, None)
    held = [each for copy in _copies(loop) for each in _held_offsets(loop, copy)]
    exact = {each: polynomials.exactly(each) for each in held if _is_polynomial(each)}
    if held and all(each in exact and _is_understood(polynomials, each) for each in held):
        fits = terms.all_of(need for each in exact.values() for need in each.needs)
        fast, loop = version(loop, emit_guard(loop, fits))
        _reassociate(fast, lambda builder, offset, _: _evenly(builder, offset))
    _reassociate(loop, lambda builder, offset, number: _hidden(builder, offset, loop, number))


def _copies(loop: scf.ForOp) -> list[Copy]:
    found = (op for op in loop.walk() if isinstance(op, Copy))
    return [
        op for op in found if not shape_of(_terms(op.src)[0].type) and _slow_axis(op) is not None
    ]


def _slow_axis(copy: Copy) -> int | None:
    layout = encoding_of(copy.src.type)
    return layout.order[-1] if isinstance(layout, BlockedEncodingAttr) else None


def _rows(copy: Copy, offset: SSAValue) -> int:
    return shape_of(offset.type)[_slow_axis(copy) or 0] if shape_of(offset.type) else 0


def _held_offsets(loop: scf.ForOp, copy: Copy) -> list[SSAValue]:
    """Those of which a thread has several, that are the same in every trip."""
    offsets = (each for each in _terms(copy.src)[1] if element_of(each.type) == i32)
    varying = (each for each in offsets if not is_constant(each.owner) and _rows(copy, each) > 1)
    return [each for each in varying if is_invariant(each, loop)]


def _reassociate(
    loop: scf.ForOp, remake: Callable[[Builder, SSAValue, int], list[SSAValue]]
) -> None:
    for number, copy in enumerate(_copies(loop)):
        builder, old, held = Builder.before(copy), copy.src, _held_offsets(loop, copy)
        pointers, offsets = _terms(old)
        parts = [remake(builder, each, number) if each in held else [each] for each in offsets]
        parts.sort(key=lambda each: _rows(copy, each[0]))
        for offset in (*(each[0] for each in parts), *(far for each in parts for far in each[1:])):
            if shape_of(offset.type):
                pointers = builder.splat(pointers, old)
                if shape_of(offset.type) != shape_of(old.type):
                    offset = builder.emit(tt.BroadcastOp(offset, shape_of(old.type)))
            pointers = builder.emit(tt.AddPtrOp(pointers, offset))
        copy.operands[0] = builder.splat(pointers, old)
        erase_unused(backward_slice(old, through=is_pure))
    drop_unused(loop)


def _terms(pointers: SSAValue) -> tuple[SSAValue, list[SSAValue]]:
    """A base and its offsets, each as it is before any splat or broadcast."""
    offsets: list[SSAValue] = []
    while shape_of((pointers := _narrow(pointers)).type):
        if not isinstance(op := pointers.owner, tt.AddPtrOp):
            break
        pointers, offsets = op.ptr, [_narrow(op.offset), *offsets]
    return pointers, offsets


def _narrow(value: SSAValue) -> SSAValue:
    while isinstance(value.owner, tt.BroadcastOp | tt.SplatOp):
        value = value.owner.src
    return value


def _tensor_ops(value: SSAValue) -> list[Operation]:
    return backward_slice(
        value, through=lambda op: is_pure(op) and bool(shape_of(op.results[0].type))
    )


def _is_polynomial(offset: SSAValue) -> bool:
    ops = _tensor_ops(offset)
    tensors = (v for v in (offset, *(v for op in ops for v in used_values(op))) if shape_of(v.type))
    is_based = not any(isinstance(op, tt.MakeRangeOp) and op.start.value.data for op in ops)
    return is_based and all(
        value.owner in ops
        and (isinstance(value.owner, _POLYNOMIAL) or arith.constant_int(value) is not None)
        for value in tensors
    )


def _is_understood(polynomials: LoopPolynomials, offset: SSAValue) -> bool:
    """Whether it is linear in an element's place, and not so long that a part stands for itself."""
    parts = (polynomials.of(op.results[0]) for op in _tensor_ops(offset))
    monomials = [each for part in parts for each in part.coefficients]
    is_linear = all(sum(bool(each.axes) for each in monomial) <= 1 for monomial in monomials)
    return is_linear and not any(polynomials.is_measured(u) for each in monomials for u in each)


def _with_ranges(builder: Builder, offset: SSAValue, change: Callable[[SSAValue], SSAValue]):
    mapping = Mapping()
    for op in _tensor_ops(offset):
        mapping = clone_slice(builder, [op], mapping)
        if isinstance(op, tt.MakeRangeOp):
            mapping[op.result] = change(mapping[op.result])
    return mapping.get(offset, offset)


def _evenly(builder: Builder, offset: SSAValue) -> list[SSAValue]:
    """A thread's first offset, and how far from that its others are."""

    def near(places: SSAValue) -> SSAValue:
        return builder.rem(places, _period(places), unsigned=True)

    def far(places: SSAValue) -> SSAValue:
        return builder.mul(builder.div(places, _period(places), unsigned=True), _period(places))

    def wide(change: Callable[[SSAValue], SSAValue]) -> SSAValue:
        mapping = Mapping()
        for op in _tensor_ops(offset):
            if isinstance(op, tt.MakeRangeOp):
                mapping[op.result] = builder.cast(change(op.result), i64)
                continue
            if isinstance(op, tt.SplatOp):
                mapping[op.src] = builder.cast(op.src, i64)
            mapping = clone_slice(builder, [op], mapping, lambda v: with_element(v.type, i64))
        return mapping[offset]

    apart = builder.sub(wide(far), wide(lambda places: builder.constant(0, places)))
    return [_with_ranges(builder, offset, near), apart]


def _period(places: SSAValue) -> int:
    """How many elements the threads hold between them, before each has its next."""
    layout = layout_of(places)
    steps = () if isinstance(layout, NoLayout) else (*layout.bases["lane"], *layout.bases["warp"])
    return 2 * max((step[0] for step in steps), default=0) or shape_of(places.type)[0]


def _hidden(builder: Builder, offset: SSAValue, loop: scf.ForOp, number: int) -> list[SSAValue]:
    key = builder.add(builder.cast(loop.counter, i32), number)
    opaque = tt.ElementwiseInlineAsmOp("and.b32 $0, $1, 0;", "=r,r", [key], [i32], pure=True)
    zero = builder.mul(builder.emit(opaque), _ALIGNED)
    return [_with_ranges(builder, offset, lambda places: builder.add(places, zero))]


def _advances_alike(row: Carried) -> bool:
    op = row.yielded.owner
    if not isinstance(op, tt.AddPtrOp) or op.ptr is not row.argument or not shape_of(op.ptr.type):
        return False
    return isinstance(op.offset.owner, tt.SplatOp) or arith.constant_int(op.offset) is not None


def _carry_offset(loop: scf.ForOp, row: Carried) -> None:
    advance = cast(tt.AddPtrOp, row.yielded.owner)
    builder, step = Builder.before(advance), advance.offset.owner

    def pointers(builder: Builder, offset: SSAValue) -> SSAValue:
        return builder.emit(tt.AddPtrOp(row.initial, builder.splat(offset, row.initial)))

    def advanced(offsets: Sequence[SSAValue]) -> list[SSAValue]:
        row.argument.replace_all_uses_with(pointers(Builder.before(children(loop)[0]), offsets[0]))
        if isinstance(step, tt.SplatOp):
            return [builder.add(offsets[0], builder.cast(step.src, i64))]
        return [builder.add(offsets[0], arith.constant_int(advance.offset) or 0)]

    (last,) = add_carried(loop, [Builder.before(loop).constant(0, i64)], advanced)
    if row.result.first_use:
        row.result.replace_all_uses_with(pointers(Builder.after(loop), last))
    replace(advance, pointers(builder, loop.carried()[-1].yielded))
