"""In which layout a tile must be stored as it is loaded, for a `shared_linear` buffer to be a view
of it, and whether TMA can write that layout."""

from typing import NamedTuple

from xdsl.ir import Operation, OpResult, SSAValue

from ...dialects import tt, ttg, ttng
from ...dialects.encodings import NVMMASharedEncodingAttr, SharedLinearEncodingAttr
from ...ir.dataflow import alternatives, copies_by, users_through_views
from ...ir.interfaces import Loop
from ...ir.refusal import Refusal, demand, existing
from ...ir.structure import ancestors
from ...layouts import LinearLayout
from ...layouts.shared import SWIZZLE_WIDTHS
from .descriptors import Descriptor, tma_encoding, with_swizzle, written_layout
from .operand_paths import Mma, OperandPath, Store, filled_type, is_linear, path_of

Fill = ttg.LocalAllocOp | ttg.LocalStoreOp
_MOVES = (tt.ReshapeOp, tt.TransOp)
_HOLDERS = Mma | ttng.WarpGroupDotWaitOp
_RACE = "Triton would refill its slot too early, since"


class Pullback(NamedTuple):
    tile: SSAValue
    store: Store
    layout: LinearLayout
    """Of the tile, such that its views have the buffer's layout."""
    equivalent: NVMMASharedEncodingAttr | None

    @property
    def moves(self) -> list[Operation]:
        return [step.op for step in self.store.steps if isinstance(step.op, _MOVES)]

    @property
    def buffer_type(self) -> ttg.MemDescType:
        """For the tile as it is loaded: in TMA's own spelling, unless that is less aligned."""
        old = filled_type(self.store.op)
        assert old is not None and isinstance(old.encoding, SharedLinearEncodingAttr)
        if self.equivalent is not None and self.equivalent.alignment >= old.encoding.alignment:
            return old.view(self.layout.shape, self.equivalent)
        return old.view(self.layout.shape, old.encoding.replace(**self.layout.bases))

    def swizzle_for(self, load: tt.DescriptorLoadOp) -> int:
        """The one with which the load's descriptor, whose block may have more dimensions than the
        tile, writes this layout."""
        if self.equivalent is not None:
            type, swizzle = tt.descriptor_of(load.desc), self.equivalent.swizzling_byte_width
            block = type.get_shape()
            if written_layout(block, with_swizzle(type, swizzle)) == self.layout.reshape(block):
                is_deep = not self.needs_spare_slot or self.buffer_type.encoding == self.equivalent
                demand(is_deep, f"{_RACE} the buffer is more aligned than TMA's")
                return swizzle
        raise Refusal("TMA cannot write the layout that the operand needs of the tile")

    @property
    def _users(self) -> list[Operation]:
        """Those of the buffer, if Triton may put the one that the load fills in its place."""
        return [user for buffer in self.store.op.results for user in users_through_views(buffer)]

    @property
    def _loop(self) -> Operation | None:
        """The innermost round the fill. With one, the buffer may become a slot of a ring."""
        return next((op for op in ancestors(self.store.op) if isinstance(op, Loop)), None)

    @property
    def needs_spare_slot(self) -> bool:
        return self._loop is not None and any(isinstance(user, Mma) for user in self._users)

    def check_sharing(self) -> None:
        """Triton shares the load's buffer in more cases than those in which it deepens the ring,
        or in which it passes on the type of that buffer, which is mutable."""
        for user in self._users:
            is_freed = isinstance(user, ttg.LocalDeallocOp)
            demand(not is_freed, "a view could not be deallocated", user)
            if isinstance(user, tt.CallOp | tt.ReturnOp) or (
                not isinstance(user, _HOLDERS) and any(copies_by(user, v) for v in user.operands)
            ):
                demand(self._loop is None, f"{_RACE} it is passed on", user)
                is_capture = isinstance(user, ttg.WarpSpecializePartitionsOp)
                demand(is_capture, "Triton cannot share a buffer that is passed on", user)
        loop, load = self._loop, self.tile.owner
        if loop and isinstance(load, tt.DescriptorLoadOp) and not loop.is_ancestor(load):
            # On Blackwell the pipeliner hands an MMA's operands on to the next trip.
            for user in self._users:
                is_passed_on = isinstance(user, Mma) and not isinstance(user, ttng.WarpGroupDotOp)
                demand(not is_passed_on, "Triton cannot share a buffer that is passed on", user)
        if self.needs_spare_slot:
            values = (self.tile, *self.store.steps)
            demand(all(v.has_one_use() for v in values), f"{_RACE} the tile has other users")


def tile_of(value: SSAValue) -> tuple[SSAValue, bool]:
    """What `value` is before its reshapes, transposes and conversions, and if those move it."""
    is_rearranged = False
    while isinstance(op := value.owner, (*_MOVES, ttg.ConvertLayoutOp)):
        is_rearranged |= isinstance(op, _MOVES)
        value = op.src
    return value, is_rearranged


def descriptor_behind(value: SSAValue) -> Operation | None:
    """A load through a descriptor of whose tile `value` may hold elements, unchanged."""
    pending, seen = [value], set[SSAValue]()
    while pending:
        value = tile_of(pending.pop())[0]
        if isinstance(op := value.owner, tt.DescriptorLoadOp | tt.DescriptorGatherOp):
            return op
        if value not in seen:
            seen.add(value)
            is_regrouped = isinstance(op, tt.SplitOp | tt.JoinOp | tt.ExpandDimsOp)
            pending += op.operands if is_regrouped else alternatives(value)
    return None


def pull_back(tile: SSAValue) -> list[Pullback]:
    """One for each buffer that `tile` is stored in. Only a tile that is not moved can have several,
    and other users."""
    path = path_of(tile)
    is_moved = any(isinstance(step.op, _MOVES) for store in path.stores for step in store.steps)
    if is_moved or not path.stores:
        _check_only_use(path)
    if not is_moved and len(path.stores) > 1:
        for store in path.stores:
            demand(is_linear(store.op), "the tile is also stored in another layout", store.op)
    plans = [_pull_back(tile, store) for store in path.stores]
    for plan in plans:
        is_alike = plan.layout == plans[0].layout
        demand(is_alike, "the tile is also stored in another layout", plan.store.op)
        plan.check_sharing()
    return plans


def pull_back_all(descriptor: Descriptor, swizzle: int) -> list[Pullback]:
    """Refuses unless each user of the descriptor is a load that wants this swizzle."""
    plans: list[Pullback] = []
    for user in descriptor.users:
        reason = f"'{user.name}' also uses the descriptor, in its old layout"
        if not isinstance(user, tt.DescriptorLoadOp):
            raise Refusal(reason, user)
        try:
            own = pull_back(user.result)
            wanted = own[0].swizzle_for(user)
        except Refusal:
            raise Refusal(reason, user) from None
        demand(wanted == swizzle, "another load through the descriptor needs another layout", user)
        plans += own
    return plans


def _check_only_use(path: OperandPath) -> None:
    if path.obstacles:
        raise path.obstacles[0]
    is_only_use = len(path.stores) == 1 and not path.readers and not path.waits
    demand(is_only_use and len(path.stores[0].steps) == len(path.steps), "the tile has other users")
    fill = path.stores[0].op
    demand(isinstance(fill, ttg.LocalAllocOp), "its buffer is allocated apart from it", fill)


def _pull_back(tile: SSAValue, store: Store) -> Pullback:
    buffer = filled_type(store.op)
    if buffer is None or not is_linear(store.op):
        raise Refusal("the operand keeps its swizzled layout until its load is lowered to TMA")
    # Triton lets such an allocation be TMA's own buffer, which others may read or refill.
    is_rewritable = buffer.is_mutable and isinstance(store.op, ttg.LocalAllocOp)
    demand(not is_rewritable, "the operand's allocation is mutable", store.op)
    layout = existing(buffer.layout, "the operand has no layout")
    is_whole = layout.shape == tuple(buffer.get_shape())
    demand(is_whole, "the tile fills only a part of its buffer", store.op)
    for step in reversed(store.steps):
        layout = _before(step, layout)
    demand(not layout.bases["block"], "the tile is spread over a cluster")
    bits, shape = tt.bitwidth(buffer), layout.shape
    encodings = (tma_encoding(swizzle, bits, len(shape)) for swizzle in SWIZZLE_WIDTHS)
    equivalent = next((e for e in encodings if written_layout(shape, e) == layout), None)
    return Pullback(tile, store, layout, equivalent)


def _before(step: OpResult, layout: LinearLayout) -> LinearLayout:
    op = step.op
    if isinstance(op, tt.TransOp):
        order = op.order.get_values()
        return layout.transpose([order.index(axis) for axis in range(len(order))])
    demand(not isinstance(op, tt.SplitOp), "the tile is split", op)
    return layout.reshape(tt.tensor_of(op.operands[0]).get_shape())
