"""Keeps LLVM from fusing, after a rewrite, a product that it rounds in the kernel as it is.

`analysis.cost.contraction` says why it might. Such a product becomes `mul.rn`, which gives the same
value and is never fused.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache

from xdsl.dialects.builtin import (
    ModuleOp,
    bf16,
    f16,
    f32,
    f64,
    i1,
)
from xdsl.ir import Attribute, Operation, Use

from ..analysis.cost.contraction import Contractions
from ..analysis.cost.selects import computed_by, path_to
from ..analysis.memory.dependences import loops_that_load
from ..analysis.memory.value_layouts import layout_of
from ..dialects import arith, scf, tt
from ..dialects import math as functions
from ..dialects.arith.constant import constant_number
from ..dialects.encodings import NvidiaMmaEncodingAttr, SliceEncodingAttr
from ..dialects.tt.context import is_inside
from ..dialects.tt.reductions import CombiningOp
from ..ir.refusal import demand
from ..ir.structure import children, ops_between
from ..ir.target import compute_capability, has_layouts
from ..ir.types import element_of, encoding_of, shape_of, with_element
from ..layouts import NoLayout
from .builder import Builder
from .editing import clone_with, erase_unused, move
from .queries import is_pure

_ROUNDED = "mul.rn.{} $0, $1, $2;"
_LIBRARY_CALLS = (functions.LogOp, functions.Log2Op, tt.ExternElementwiseOp)
_PTX: dict[Attribute, tuple[str, str]] = {
    f16: ("f16", "h"),
    bf16: ("bf16", "h"),
    f32: ("f32", "f"),
    f64: ("f64", "d"),
}


def is_product(op: Operation) -> bool:
    if isinstance(op, tt.ElementwiseInlineAsmOp):
        return op.asm_string.data in {_ROUNDED.format(suffix) for suffix, _ in _PTX.values()}
    return isinstance(op, arith.MulfOp)


def _path_to_product(user: Operation, index: int) -> list[Operation]:
    """From the product to that operand; empty if it is none that `user` could take in."""
    path = path_to(user.operands[index])
    is_near = path and isinstance(path[0], arith.MulfOp) and path[0].parent is user.parent
    return path if is_near else []


def _products_in(op: Operation) -> list[Operation]:
    """Those that a sum could take in. The steps of reductions do not count as sums."""
    if not isinstance(op, arith.AddfOp | arith.SubfOp) or is_inside(op, CombiningOp):
        return []
    paths = filter(None, (_path_to_product(op, index) for index in range(2)))
    return list(dict.fromkeys(path[0] for path in paths))


def keep_rounding(module: ModuleOp, stock: Callable[[], Contractions]) -> list[Operation]:
    """`stock` is that of the `numbered` module, and is called only where LLVM has a choice.
    Gives the new ops."""
    lines, stock = {op: number for number, op in enumerate(module.walk(), 1)}, cache(stock)
    uses: list[tuple[Operation, int]] = []
    for op in list(lines):
        if len(products := _products_in(op)) == 2:
            places, is_difference = [lines[each] for each in products], type(op) is arith.SubfOp
            if (index := stock().rounded(lines[op], places, is_difference)) is not None:
                uses.append((op, index))
            elif not is_difference and (choices := stock().rounded_by_register(lines[op], places)):
                uses += _sum_by_register(op, choices)
        elif products and _may_be_cut_off(products[0], op) and stock().is_fused(lines[op]):
            move(products, Builder.before(op))
    # Once a loop is unrolled, the next trip could take in a product that is handed on to it.
    for end in (loop.regions[-1].block.last_op for loop in loops_that_load(module)):
        if isinstance(end, scf.YieldOp):
            uses += ((end, index) for index in range(len(end.operands)))
    return [
        round_for([Use(op, index)])
        for op, index in uses
        if _path_to_product(op, index) and can_round(Use(op, index))
    ]


def _may_be_cut_off(product: Operation, total: Operation) -> bool:
    """LLVM fuses nothing across a branch, and does not always remove those of a library call."""
    is_own = [use.operation for use in product.results[0].uses] == [total]
    return is_own and any(isinstance(op, _LIBRARY_CALLS) for op in ops_between(product, total))


def sums_with_a_choice(module: ModuleOp) -> list[Operation]:
    return [op for op in module.walk() if len(_products_in(op)) == 2]


def _sum_by_register(op: Operation, choices: Sequence[int]) -> list[tuple[Operation, int]]:
    """Makes two sums of it, of which a select that LLVM folds picks one for each register.

    Gives the operand to round in each.
    """
    result, layout = op.results[0], layout_of(op.results[0])
    encoding, shape = encoding_of(result.type), shape_of(result.type)
    if not isinstance(encoding, NvidiaMmaEncodingAttr) or isinstance(layout, NoLayout):
        return []
    steps = layout.bases["register"]
    if len(choices) != 1 << len(steps) or len(shape) != 2 or not can_round(Use(op, 0)):
        return []
    builder, place = Builder.after(op), None
    for axis, size in enumerate(shape):
        along = SliceEncodingAttr(dim=1 - axis, parent=encoding)
        own = builder.and_(
            builder.emit(tt.MakeRangeOp(0, size, along)), sum(s[axis] for s in steps)
        )
        own = builder.emit(tt.BroadcastOp(builder.emit(tt.ExpandDimsOp(own, 1 - axis)), shape))
        place = own if place is None else builder.add(builder.mul(place, size), own)
    assert place is not None
    rare = min((0, 1), key=choices.count)
    flat = [row * shape[1] + column for row, column in steps]
    is_rare = builder.constant(0, with_element(place.type, i1))
    for register in (each for each, choice in enumerate(choices) if choice == rare):
        held = sum(step for bit, step in enumerate(flat) if register >> bit & 1)
        is_rare = builder.or_(is_rare, builder.compare("eq", place, held))
    twin = builder.place(op.clone())
    picked = builder.select(is_rare, twin.results[0], result)
    result.replace_uses_with_if(picked, lambda use: use.operation is not picked.owner)
    return [(twin, rare), (op, 1 - rare)]


def round_entering_products(loop: scf.ForOp) -> None:
    """For those from before the loop, which a peeled first trip could take into its sums."""
    uses = [Use(loop, index) for index in range(3, len(loop.operands))]
    sums = (op for op in loop.walk() if isinstance(op, arith.AddfOp | arith.SubfOp))
    uses += (Use(op, index) for op in sums for index in range(2))
    for use in uses:
        source = computed_by(use.operation.operands[use.index])
        is_outer = isinstance(source, arith.MulfOp) and not loop.is_ancestor(source)
        if is_outer and can_round(use):
            round_for([use])


def require_no_folded_product(loop: scf.ForOp) -> None:
    """In a peeled first trip, LLVM rounds a product of constants that the loop would fuse."""
    starts = {loop.counter: loop.lb} | {row.argument: row.initial for row in loop.carried()}
    known = {each for each, first in starts.items() if constant_number(first) is not None}
    for op in filter(is_pure, children(loop)):
        if known.intersection(op.operands) and all(
            each in known or constant_number(each) is not None for each in op.operands
        ):
            known.update(op.results)
    for product in (each for op in children(loop) for each in _products_in(op)):
        factors = (constant_number(starts.get(each, each)) for each in product.operands)
        is_exact = any(
            abs(math.frexp(f)[0]) in (0, 0.5, math.inf) for f in factors if f is not None
        )
        is_folded = product.results[0] in known and not is_exact
        demand(
            not is_folded, "LLVM would round this product of constants in the first trip", product
        )


def can_round(use: Use) -> bool:
    """Whether PTX has the product. TTIR, which names no target, is taken to be for NVIDIA."""
    op, capability = use.operation, compute_capability(use.operation)
    element = element_of(op.operands[use.index].type)
    is_missing = element == bf16 and (capability or 0) < 90
    return element in _PTX and not is_missing and bool(capability or not has_layouts(op))


def round_for(uses: Sequence[Use]) -> Operation:
    """Gives these uses of one value, a product that may be rearranged, a rounded copy of it."""
    old = uses[0].operation.operands[uses[0].index]
    product, *views = path = path_to(old)
    if not isinstance(product, arith.MulfOp):  # It is rounded already.
        return product
    suffix, register = _PTX[element_of(old.type)]
    constraints = f"={register},{register},{register}"
    rounded = tt.ElementwiseInlineAsmOp(
        _ROUNDED.format(suffix), constraints, product.operands, product.result_types, pure=True
    )
    value = Builder.before(product).emit(rounded)
    for view in views:
        value = Builder.before(view).insert(clone_with(view, [value])).results[0]
    for use in uses:
        use.operation.operands[use.index] = value
    erase_unused(path)
    return rounded
