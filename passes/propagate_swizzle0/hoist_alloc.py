"""The pattern that moves an operand's allocation above the views of its tile."""

from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from ...analysis.memory.descriptors import Descriptor, tma_encoding, written_layout
from ...analysis.memory.operand_paths import Store, path_of, staging_of
from ...dialects import tt, ttg
from ...dialects.encodings import NVMMASharedEncodingAttr, SharedLinearEncodingAttr
from ...ir.refusal import Refusal, demand, existing
from ...layouts import LinearLayout
from ...layouts.shared import SWIZZLE_WIDTHS
from ...rewriting.driver import explained
from ...rewriting.editing import erase_unused
from ...syntax.diagnostics import remark
from .descriptors import change_swizzle


class _Hoist(NamedTuple):
    tile: SSAValue
    store: Store
    layout: LinearLayout
    """Of the tile, such that its views have the operand's layout."""
    equivalent: NVMMASharedEncodingAttr | None


@dataclass
class HoistAllocAboveViews(RewritePattern):
    """`load -> (reshape | trans)* -> local_alloc -> MMA` becomes `load -> local_alloc -> views`.

    The operand keeps its `shared_linear` layout. A descriptor takes the equivalent layout of TMA's,
    so that Triton later copies the tile straight into the allocation.
    """

    _seen: set[Operation] = field(default_factory=set[Operation])

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, ttg.LocalAllocOp) or op.src is None or op in self._seen:
            return
        tile, is_rearranged = _tile_of(op.src)
        source = tile.owner
        if not is_rearranged or isinstance(source, ttg.LocalLoadOp):
            return
        is_explicit = isinstance(ttg.memdesc_of(op.result).encoding, SharedLinearEncodingAttr)
        is_wanted = is_explicit or isinstance(source, tt.DescriptorLoadOp)
        if not is_wanted or not staging_of(op).readers:
            return
        with explained(op, "the tile stays in registers"):
            hoists = [_plan(tile)]
            if isinstance(source, tt.DescriptorLoadOp):
                hoists = self._change_descriptor(source, hoists[0], rewriter)
            for hoist in hoists:
                _apply(hoist, rewriter)

    def _change_descriptor(
        self, load: tt.DescriptorLoadOp, hoist: _Hoist, rewriter: PatternRewriter
    ) -> list[_Hoist]:
        """Gives the plans for all the loads that the change affects."""
        if hoist.equivalent is None:
            raise Refusal("TMA cannot write the layout that the operand needs of the tile")
        swizzle = hoist.equivalent.swizzling_byte_width
        descriptor = Descriptor()
        descriptor.include(load.desc)
        descriptor.check_change(swizzle)
        if descriptor.has(swizzle):
            return [hoist]
        hoists: list[_Hoist] = []
        for user in descriptor.users:
            reason = f"'{user.name}' also uses the descriptor, in its old layout"
            if not isinstance(user, tt.DescriptorLoadOp):
                raise Refusal(reason, user)
            try:
                hoists.append(_plan(user.result))
            except Refusal:
                raise Refusal(reason, user) from None
            self._seen.add(hoists[-1].store.op)
            demand(hoists[-1].equivalent == hoist.equivalent, reason, user)
        change_swizzle(descriptor, swizzle, rewriter)
        return hoists


def _tile_of(value: SSAValue) -> tuple[SSAValue, bool]:
    is_rearranged = False
    while isinstance(op := value.owner, tt.ReshapeOp | tt.TransOp | ttg.ConvertLayoutOp):
        is_rearranged |= not isinstance(op, ttg.ConvertLayoutOp)
        value = op.src
    return value, is_rearranged


def _plan(tile: SSAValue) -> _Hoist:
    path = path_of(tile)
    if path.obstacles:
        raise path.obstacles[0]
    is_only_use = len(path.stores) == 1 and not path.readers and not path.waits
    demand(is_only_use, "the tile has other users")
    store = path.stores[0]
    demand(isinstance(store.op, ttg.LocalAllocOp), "the tile is not allocated", store.op)
    demand(len(store.steps) == len(path.steps), "the tile has other users")
    staging = staging_of(store.op)
    if staging.obstacles:
        raise staging.obstacles[0]
    operand = ttg.memdesc_of(store.op.results[0])
    is_explicit = isinstance(operand.encoding, SharedLinearEncodingAttr)
    demand(is_explicit, "the operand keeps its swizzled layout until its load is lowered to TMA")
    layout = existing(operand.layout, "the operand has no layout")
    for step in reversed(store.steps):
        layout = _pulled_back(layout, step)
    demand(not layout.bases["block"], "the tile is spread over a cluster")
    bits, shape = tt.bitwidth(operand), layout.shape
    encodings = (tma_encoding(swizzle, bits, len(shape)) for swizzle in SWIZZLE_WIDTHS)
    equivalent = next((e for e in encodings if written_layout(shape, e) == layout), None)
    return _Hoist(tile, store, layout, equivalent)


def _pulled_back(layout: LinearLayout, step: OpResult) -> LinearLayout:
    op = step.op
    if isinstance(op, tt.TransOp):
        order = op.order.get_values()
        return layout.transpose([order.index(axis) for axis in range(len(order))])
    demand(not isinstance(op, tt.SplitOp), "the tile is split", op)
    return layout.reshape(tt.tensor_of(op.operands[0]).get_shape())


def _apply(hoist: _Hoist, rewriter: PatternRewriter) -> None:
    old = hoist.store.op
    assert isinstance(old, ttg.LocalAllocOp)
    remark(old, "the tile is now stored as it is loaded, and the MMA reads views of it")
    operand = ttg.memdesc_of(old.result)
    assert isinstance(operand.encoding, SharedLinearEncodingAttr)
    encoding: Attribute = operand.encoding.replace(**hoist.layout.bases)
    if hoist.equivalent is not None and hoist.equivalent.alignment >= operand.encoding.alignment:
        encoding = hoist.equivalent
    allocation = ttg.LocalAllocOp(operand.view(hoist.layout.shape, encoding), hoist.tile)
    allocation.properties, allocation.attributes = dict(old.properties), dict(old.attributes)
    allocation.location = old.location
    view = rewriter.insert(allocation, InsertPoint.before(old)).result
    steps = [step.op for step in hoist.store.steps]
    moves = [op for op in steps if not isinstance(op, ttg.ConvertLayoutOp)]
    for op in moves:
        # The last view is spelled as the operand was, so that its users need not change.
        type = operand if op is moves[-1] else None
        if isinstance(op, tt.TransOp):
            new = ttg.MemDescTransOp(view, op.order.get_values(), result_type=type)
        else:
            shape = tt.tensor_of(op.results[0]).get_shape()
            new = ttg.MemDescReshapeOp(view, shape, result_type=type)
        new.location = op.location
        view = rewriter.insert(new, InsertPoint.before(old)).result
    rewriter.replace(old, [], [view])
    erase_unused(steps, rewriter)
