"""Splits off the trips in which a mask may leave something out, so that the others need none.

for at in range(0, n, 128):            for at in range(0, n // 128 * 128, 128):
    f(where(at + cols < n, s, -inf))       f(s)
                                       for at in range(n // 128 * 128, n, 128):
                                           f(where(at + cols < n, s, -inf))
"""

from dataclasses import dataclass
from functools import reduce
from itertools import chain

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp, UnitAttr
from xdsl.ir import Use
from xdsl.passes import ModulePass

from ..analysis.cost.selects import crossing_product, may_hide_once_pipelined, products_behind
from ..analysis.scalars.convergence import Convergence
from ..analysis.scalars.masks import LoopMasks, Mask, Trips
from ..analysis.scalars.terms import values_in
from ..dialects import scf, tt
from ..ir.interfaces import Mma, Select
from ..ir.refusal import Refusal, demand
from ..ir.structure import contains, enclosing_function, is_triton
from ..ir.target import has_layouts, is_allocated
from ..rewriting import explained, loops_in, split, trip_count
from ..rewriting.loops import STAGES, require_unscheduled
from ..rewriting.masks import emit_cuts, recompute_offsets, unmask
from ..rewriting.rounding import can_round, round_for
from ..syntax.diagnostics import remark

_DONE = "warploom.masks_peeled"
_UNFORESEEN = "with constant bounds, what LLVM fuses cannot be foreseen"


@dataclass(frozen=True)
class PeelMasks(ModulePass):
    """Run with no mask the trips in which a bounds or causal mask is true throughout."""

    name = "peel-masks"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for loop in loops_in(op, innermost=True):
            with explained(loop, "no masks peeled"):
                _peel_masks(loop)


def _peel_masks(loop: scf.ForOp) -> None:
    require_unscheduled(loop)
    demand(is_triton(function := enclosing_function(loop)), "it is not in a Triton function")
    demand(not is_allocated(loop), "Triton has placed its buffers and barriers")
    demand(_DONE not in loop.attributes, "it has been split already")
    analysis = LoopMasks(loop, trip_count(loop))
    masks = list(analysis)
    if not masks and analysis.unknown:
        raise Refusal("its mask is not affine in the trip", analysis.unknown[0])
    demand(masks, "no mask has an edge that moves from trip to trip")
    for mask in masks:
        demand(not analysis.are_none(mask.clear), "a mask is needed in every trip", mask.user)
    rounded = ((mask, _to_round(loop, mask, analysis)) for mask in masks)
    products = {mask: found for mask, found in rounded if found is not None}
    demand(masks := list(products), "each of its masks must stay")
    clear = reduce(Trips.__and__, (mask.clear for mask in masks))
    demand(not analysis.are_none(clear), "each trip needs one of its masks")
    start, end = analysis.cuts(clear)
    cuts = [each for each in (start, end) if each is not None]
    if cuts and clear.are_constant and (product := crossing_product(loop)):
        raise Refusal(_UNFORESEEN, product)
    inputs = [value for each in (clear.need, *cuts) for value in values_in(each)]
    is_agreed = Convergence(function).agrees_on(loop, [*inputs, loop.lb, loop.ub, loop.step])
    demand(is_agreed, "threads may disagree on where to split it")

    parts = split(loop, emit_cuts(loop, clear.need, start, end), own=int(start is not None))
    for uses in chain.from_iterable(products.values()):
        round_for(uses)
    unmask(masks)
    for part in parts if cuts else ():
        part.attributes[_DONE] = UnitAttr()
        recompute_offsets(part)
    ends = [name for name, cut in (("first", start), ("last", end)) if cut is not None]
    where = f"all but the {' and '.join(ends)} trips" if ends else "every trip"
    count = sum(mask.clear.has_edge for mask in masks)
    remark(loop, f"took {count} mask{'s' * (count > 1)} out of {where}")


def _to_round(loop: scf.ForOp, mask: Mask, analysis: LoopMasks) -> list[list[Use]] | None:
    """The products to keep rounded if `mask` goes. None, with a remark, if it must stay."""
    if isinstance(load := mask.user, tt.LoadOp) and not has_layouts(loop):
        may_be_pipelined = STAGES in loop.attributes or contains(loop, tt.DotOp)
        is_unsure = may_be_pipelined and may_hide_once_pipelined(load)
        demand(not is_unsure, "once it is pipelined, this load's mask may hide a product", load)
    if not isinstance(mask.user, Select):
        return []
    products: list[list[Use]] | None = None
    with explained(mask.user, "this select stays"):
        found = products_behind(mask.user, mask.side, analysis.is_fixed)
        demand(all(can_round(uses[0]) for uses in found), "its product cannot be kept rounded")
        products = found
    # With constant bounds LLVM may drop a select itself: by their range, or once it has unrolled.
    is_long = contains(loop, Mma) and (mask.clear.starts or mask.clear.ends)
    is_sure = products == [] or not mask.clear.are_constant or (products and is_long)
    demand(is_sure, _UNFORESEEN, mask.user)
    return products
