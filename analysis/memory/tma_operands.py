"""Finds all that must change together for MMAs to read a tile where TMA put it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects import tt, ttg, ttng
from ...dialects.encodings import (
    Encoding,
    NVMMASharedEncodingAttr,
    SharedLinearEncodingAttr,
    TensorMemoryEncodingAttr,
)
from ...ir.refusal import Refusal, demand, existing
from ...ir.structure import ancestors, is_structured_in, preceding, users
from ...ir.types import encoding_of
from ...layouts import LinearLayout
from ...layouts.core_matrices import contiguous_axis
from ...layouts.shared import SWIZZLE_WIDTHS
from .descriptors import Descriptor, written_layout
from .operand_paths import Mma, OperandPath, Reader, Refill, Staging, Store, path_of, staging_of
from .partitions import allocation_of, is_true, names_of, partition_of
from .tile_views import TileView


class Operand(NamedTuple):
    """An operand of an MMA as a view of the tile that `load` reads."""

    mma: Mma
    position: int
    load: ttg.LocalLoadOp
    placement: TileView
    store: Store | None


@dataclass
class Ring:
    """A buffer of one or more slots that only TMA writes and only `local_load` reads."""

    allocation: ttg.LocalAllocOp
    names: list[SSAValue] = field(default_factory=list[SSAValue])
    refills: list[Refill] = field(default_factory=list[Refill])
    loads: list[ttg.LocalLoadOp] = field(default_factory=list[ttg.LocalLoadOp])
    frees: list[Operation] = field(default_factory=list[Operation])
    operands: list[Operand] = field(default_factory=list[Operand])

    @property
    def is_staged_elsewhere(self) -> bool:
        """Whether its tiles go to an MMA in another partition than the one that loads them."""
        return any(partition_of(op.load) is not partition_of(op.mma) for op in self.operands)

    @property
    def encoding(self) -> NVMMASharedEncodingAttr:
        encoding = ttg.memdesc_of(self.allocation.result).encoding
        assert isinstance(encoding, NVMMASharedEncodingAttr)
        return encoding


class TmaOperands:
    """Rings that share descriptors, the paths of their tiles, and the MMAs at the end.

    Each load that is met is added to `seen`, even if the group is then refused.
    """

    def __init__(self, load: ttg.LocalLoadOp, seen: set[Operation]):
        self.descriptor = Descriptor()
        self.rings: dict[object, Ring] = {}
        self.paths: dict[ttg.LocalLoadOp, OperandPath] = {}
        self.stagings: dict[Operation, Staging] = {}
        self.operands: list[Operand] = []
        self._seen = seen
        self._add_ring(allocation_of(load.src), load)
        self.swizzle = self._choose_swizzle()
        if self.swizzle != self.rings[allocation_of(load.src)].encoding.swizzling_byte_width:
            self._add_other_rings()
            demand(
                self._choose_swizzle() == self.swizzle,
                "another load through the descriptor needs another layout",
            )
        self.descriptor.check_change(self.swizzle)

    def _add_other_rings(self) -> None:
        for user in self.descriptor.users:  # It grows on the way.
            if not isinstance(user, Refill):
                raise Refusal(f"'{user.name}' also uses the descriptor, in its old layout", user)
            if allocation_of(user.result) not in self.rings:
                try:
                    self._add_ring(allocation_of(user.result), user)
                except Refusal as refusal:
                    reason = f"another load through the descriptor needs its old layout: {refusal}"
                    raise Refusal(reason, refusal.culprit or user) from None

    def _add_ring(self, allocation: object, user: Operation) -> None:
        if not isinstance(allocation, ttg.LocalAllocOp):
            raise Refusal("the tile's buffer cannot be traced to its allocation", user)
        ring = self.rings[allocation] = _ring_of(allocation, self._seen)
        for refill in ring.refills:
            self.descriptor.include(refill.desc)
        paths = {load: path_of(load.result) for load in ring.loads}
        self.paths |= paths
        stores: dict[Operation, tuple[ttg.LocalLoadOp, Store]] = {}
        for load, path in paths.items():
            if path.obstacles:
                raise path.obstacles[0]
            demand(path.readers or path.stores, "a tile of the ring goes to no MMA", load)
            for reader in path.readers:
                self._add_operand(load, reader, None)
            for store in path.stores:
                is_beside = partition_of(store.op) is partition_of(load)
                demand(is_beside, "the tile is stored by another partition", store.op)
            stores |= {store.op: (load, store) for store in path.stores}
        for buffer in dict.fromkeys(store.buffer for _, store in stores.values()):
            staging = self.stagings[buffer] = staging_of(buffer)
            if staging.obstacles:
                raise staging.obstacles[0]
            for op in staging.stores:
                demand(op in stores, "the operand's allocation is rewritten with other data", op)
            demand(staging.readers, "the tile is also stored where no MMA reads it", buffer)
            holding = {outer for op in staging.stores for outer in ancestors(op)}
            for reader in staging.readers:
                load, store = stores[_latest_store(reader.mma, staging, holding)]
                self._add_operand(load, reader, store)
        for op in (*ring.refills, *ring.loads, *ring.frees, *(o.mma for o in ring.operands)):
            demand(is_structured_in(allocation.parent, op), "control flow is not structured", op)

    def _add_operand(self, load: ttg.LocalLoadOp, reader: Reader, store: Store | None) -> None:
        old = reader.mma.operands[reader.operand].type
        if isinstance(layout := encoding_of(old), Encoding) and (cga := layout.cga):
            is_own = isinstance(reader.mma, ttng.WarpGroupDotOp) and not any(map(any, cga))
            demand(is_own, "the operand is shared with other CTAs of the cluster", reader.mma)
        steps = reader.steps if store is None else store.steps + reader.steps
        placement = TileView.start(ttg.memdesc_of(load.src).get_shape()).through(steps)
        self.operands.append(Operand(reader.mma, reader.operand, load, placement, store))
        self.rings[allocation_of(load.src)].operands.append(self.operands[-1])

    def _choose_swizzle(self) -> int:
        """That of the layout which the operands already have, if they name one; otherwise none."""
        for swizzle in SWIZZLE_WIDTHS:
            if all(_keeps_layout(operand, swizzle) for operand in self.operands):
                return swizzle
        for operand in self.operands:
            _check_core_matrices(operand)
        return 0


def is_filled_by_tma(load: ttg.LocalLoadOp) -> bool:
    allocation = allocation_of(load.src)
    if not isinstance(allocation, ttg.LocalAllocOp):
        return True  # It may be, which is worth a remark.
    return any(isinstance(op, Refill) for name in names_of(allocation.result) for op in users(name))


def _ring_of(allocation: ttg.LocalAllocOp, seen: set[Operation]) -> Ring:
    ring = Ring(allocation, names_of(allocation.result))
    others: list[Operation] = []
    for name in ring.names:
        for op in users(name):
            if isinstance(op, Refill) and op.result is name:
                ring.refills.append(op)
            elif isinstance(op, ttg.LocalLoadOp):
                ring.loads.append(op)
            elif isinstance(op, ttg.LocalDeallocOp):
                ring.frees.append(op)
            elif not isinstance(op, ttg.MemDescIndexOp | ttg.WarpSpecializePartitionsOp):
                others.append(op)
    seen.update(ring.loads)
    for op in others:
        raise Refusal(f"'{op.name}' also uses the tile's buffer, in its old layout", op)
    demand(allocation.src is None, "the tile's buffer is not written by TMA alone", allocation)
    demand(ring.refills, "TMA does not write the tile", allocation)
    encoding = ttg.memdesc_of(allocation.result).encoding
    if not isinstance(encoding, NVMMASharedEncodingAttr):
        raise Refusal("the tile's buffer has no layout of TMA's", allocation)
    for op in (*ring.refills, *ring.loads):
        slot = op.result if isinstance(op, Refill) else op.src
        is_slot = ttg.memdesc_of(slot).get_num_dims() == encoding.rank
        demand(is_slot, "the tile is not one slot of its buffer", op)
    is_shared = any(map(any, encoding.cga)) or any(op.multicast for op in ring.refills)
    demand(not is_shared, "the tile is spread over a cluster")
    demand("allocation.offset" not in allocation.attributes, "shared memory is already allocated")
    return ring


def _latest_store(mma: Mma, staging: Staging, holding: set[Operation]) -> Operation:
    """The one store whose data `mma` reads. `holding` has the ops around the stores."""
    first = next(iter(staging.stores))
    if len(staging.stores) == 1 and partition_of(first) is not partition_of(mma):
        return first
    for inner in (mma, *ancestors(mma)):
        if inner in holding:
            break
        for op in preceding(inner):
            if op in holding:
                raise Refusal("the MMA may read one of several tiles", mma)
            if op in staging.stores:
                if isinstance(op, ttng.TMEMStoreOp) and not is_true(op.pred):
                    is_alike = not isinstance(mma, ttng.WarpGroupDotOp) and mma.pred is op.pred
                    demand(is_alike, "the MMA may run where the store does not", op)
                return op
    raise Refusal("the MMA may read one of several tiles", mma)


def _layout_in_place(operand: Operand, swizzle: int) -> LinearLayout:
    """The layout of the operand's whole matrix if TMA writes the tile with this swizzle."""
    tile = ttg.memdesc_of(operand.load.src)
    assert isinstance(tile.encoding, NVMMASharedEncodingAttr)
    stored = written_layout(tile.get_shape(), tile.encoding.replace(swizzling_byte_width=swizzle))
    return operand.placement.layout(existing(stored, "TMA cannot write the tile unswizzled"))


def _keeps_layout(operand: Operand, swizzle: int) -> bool:
    type = operand.mma.operands[operand.position].type
    if not isinstance(type, ttg.MemDescType):
        return False
    try:
        is_explicit = isinstance(type.encoding, SharedLinearEncodingAttr)
        return is_explicit and _layout_in_place(operand, swizzle) == type.layout
    except Refusal:
        return False


def _check_core_matrices(operand: Operand) -> None:
    mma, bits = operand.mma, tt.bitwidth(operand.load.src.type)
    demand(bits in (8, 16, 32), f"no MMA reads {bits}-bit elements from shared memory")
    demand(len(operand.placement.shape) == 2, "the operand is not a matrix", mma)
    old = encoding_of(mma.operands[operand.position].type)
    is_padded = (
        isinstance(old, NVMMASharedEncodingAttr | TensorMemoryEncodingAttr) and old.fp4_padded
    )
    demand(not is_padded, "the operand needs the padded layout of mixed-precision fp4", mma)
    axis = contiguous_axis(_layout_in_place(operand, 0), bits)
    if (
        existing(axis, "the views do not give the MMA a layout that it can read")
        == 1 - operand.position
    ):
        return
    if isinstance(mma, ttng.TCGen5MMAScaledOp):
        kind = tt.ScaleDotElemType.of((mma.a_type, mma.b_type)[operand.position])
        bits = 4 if kind is tt.ScaleDotElemType.E2M1 else bits
    widths = (16,) if isinstance(mma, ttng.WarpGroupDotOp) else (8, 16)
    demand(bits in widths, f"this MMA reads unswizzled {bits}-bit operands only K-major", mma)
