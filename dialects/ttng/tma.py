"""Copies by the tensor memory accelerator, and the tensor maps that describe them."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import BoolAttr, UnitAttr, i1, i16, i32
from xdsl.ir import SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    operand_def,
    opt_prop_def,
    prop_def,
    traits_def,
    var_operand_def,
)

from ...ir import effects as fx
from ...ir.release import Release, is_since
from ...layouts.linear import NoLayout
from ...layouts.shared import tma_box
from .._definitions.constraints import I32_ATTR, Kind
from .._definitions.keywords import Case
from .._definitions.lazy import irdl_op_definition
from .._definitions.op import Value
from .._definitions.values import FALSE, i32_attr, unit
from ..encodings import NVMMASharedEncodingAttr
from ..tt.base import CachedAccessOp, TritonOp
from ..tt.constraints import has_width, tensor_kind
from ..tt.descriptors import verify_tile
from ..tt.enums import DescriptorReduceKind
from ..tt.types import TensorDescriptor, TensorDescType
from ..ttg.types import MemDescType, memdesc_of
from . import tma_rules as rules
from .mbarriers import mbarrier

_DESCRIPTOR = Kind("a tensor descriptor", lambda type: isinstance(type, TensorDescriptor))
_ROW_INDICES = tensor_kind("a tensor of i32", has_width(32))


def _issuers(buffer: SSAValue) -> fx.Threads:
    """A tile of several boxes is dealt out to the warps."""
    type = memdesc_of(buffer)
    tile, layout = type.shape_per_cta, type.encoding
    if isinstance(layout, NVMMASharedEncodingAttr):
        swizzle = layout.swizzling_byte_width, layout.element_bit_width
        box = tma_box(tile, *swizzle, layout.transposed, layout.fp4_padded)
        if not isinstance(box, NoLayout) and tuple(box) == tile and not layout.fp4_padded:
            return fx.Threads.LEADER
    return fx.Threads.WARP_LEADERS


def _load(
    op: "AsyncTMACopyGlobalToLocalOp | AsyncTMAGatherOp", issuers: fx.Threads
) -> Iterator[fx.Effect]:
    type = memdesc_of(op.result)
    peers = 0 if op.multicast is None else type.broadcast_ctas
    yield fx.Read(op.desc, fx.Space.GLOBAL, proxy=fx.Proxy.TENSORMAP, by=issuers, when=op.pred)
    yield fx.Write(
        op.result,
        proxy=fx.Proxy.ASYNC,
        by=issuers,
        when=op.pred,
        until=fx.Signal(mbarrier(op, op.barrier), type.bytes_per_cta),
        peers=peers,
        idle_ctas=peers,
    )


def _store(desc: SSAValue, buffer: SSAValue, issuers: fx.Threads) -> Iterator[fx.Effect]:
    queue = fx.Queue.TMA_STORE
    yield fx.Read(desc, fx.Space.GLOBAL, proxy=fx.Proxy.TENSORMAP, by=issuers)
    yield fx.Read(buffer, proxy=fx.Proxy.ASYNC, by=issuers, until=queue)
    yield fx.Write(None, fx.Space.GLOBAL, proxy=fx.Proxy.ASYNC, by=issuers, until=queue)
    yield fx.Commit(queue)


@irdl_op_definition
class AsyncTMACopyGlobalToLocalOp(CachedAccessOp):
    """Starts to copy the block at `coord` into `result`, and counts its bytes on `barrier`."""

    name = "ttng.async_tma_copy_global_to_local"

    desc = operand_def(_DESCRIPTOR)
    coord = var_operand_def(i32)
    offsets = var_operand_def(i16)
    barrier = operand_def(MemDescType)
    result = operand_def(MemDescType)
    pred = operand_def(i1)
    multicast = opt_prop_def(UnitAttr)
    is_volatile = opt_prop_def(BoolAttr, FALSE, prop_name="isVolatile")

    irdl_options = (AttrSizedOperandSegments(as_property=True),)
    traits = traits_def(fx.Declared())

    def __init__(
        self,
        desc: Value,
        coord: Sequence[Value],
        barrier: Value,
        result: Value,
        pred: Value,
        *,
        offsets: Sequence[Value] = (),
        multicast: bool = False,
    ):
        super().__init__(
            operands=[desc, coord, offsets, barrier, result, pred],
            properties={"multicast": unit(multicast)},
        )

    def implied_segments(self) -> dict[str, Sequence[int]]:
        return {"operandSegmentSizes": (1, len(self.operands) - 4, 0, 1, 1, 1)}

    assembly_format = (
        "$desc `[` $coord `]` (`offsets` `=` `[` $offsets^ `]`)? $result `,` $barrier `,` $pred"
        " custom<CacheHints>($cache, $evict)"
        " attr-dict `:` type($desc) `,` type($barrier) `->` type($result)"
    )

    def verify_(self) -> None:
        rules.verify_coordinates(self.desc, len(self.coord), len(self.offsets))
        verify_tile(self.desc, self.result.type)
        rules.verify_load(self, self.desc, self.result, self.barrier)

    def effects(self) -> Iterator[fx.Effect]:
        return _load(self, _issuers(self.result))


@irdl_op_definition
class AsyncTMAGatherOp(TritonOp):
    """Starts to copy the rows `x_offsets` into `result`, and counts their bytes on `barrier`."""

    name = "ttng.async_tma_gather"

    desc = operand_def(TensorDescType)
    x_offsets = operand_def(_ROW_INDICES)
    y_offset = operand_def(i32)
    barrier = operand_def(MemDescType)
    result = operand_def(MemDescType)
    pred = operand_def(i1)
    multicast = opt_prop_def(UnitAttr)
    cache_policy = opt_prop_def(prop_name="cachePolicy")

    traits = traits_def(fx.Declared())

    def __init__(
        self,
        desc: Value,
        x_offsets: Value,
        y_offset: Value,
        barrier: Value,
        result: Value,
        pred: Value,
        *,
        multicast: bool = False,
    ):
        super().__init__(
            operands=[desc, x_offsets, y_offset, barrier, result, pred],
            properties={"multicast": unit(multicast)},
        )

    assembly_format = (
        "$desc `[` $x_offsets `,` $y_offset `]` $result `,` $barrier `,` $pred"
        " attr-dict `:` type(operands)"
    )

    def verify_(self) -> None:
        rules.verify_load(self, self.desc, self.result, self.barrier)
        rules.verify_row_copy(self, self.desc, self.x_offsets, self.result)

    def effects(self) -> Iterator[fx.Effect]:
        return _load(self, fx.Threads.WARP_LEADERS)


@irdl_op_definition
class AsyncTMACopyLocalToGlobalOp(TritonOp):
    """Starts to copy `src` to the block at `coord`, as one commit group."""

    name = "ttng.async_tma_copy_local_to_global"

    desc = operand_def(TensorDescType)
    coord = var_operand_def(i32)
    src = operand_def(MemDescType)
    cache_policy = opt_prop_def(prop_name="cachePolicy")

    traits = traits_def(fx.Declared())

    def __init__(self, desc: Value, coord: Sequence[Value], src: Value):
        super().__init__(operands=[desc, coord, src])

    assembly_format = "$desc `[` $coord `]` $src attr-dict `:` type($desc) `,` type($src)"

    def verify_(self) -> None:
        rules.verify_coordinates(self.desc, len(self.coord))
        verify_tile(self.desc, self.src.type)
        rules.verify_layout(self, self.desc, self.src)

    def effects(self) -> Iterator[fx.Effect]:
        return _store(self.desc, self.src, _issuers(self.src))


@irdl_op_definition
class AsyncTMAReduceOp(TritonOp):
    """Starts to combine `src` atomically with the block at `coord`, as one commit group."""

    name = "ttng.async_tma_reduce"

    desc = operand_def(TensorDescType)
    coord = var_operand_def(i32)
    src = operand_def(MemDescType)
    kind = prop_def(Case(DescriptorReduceKind))

    traits = traits_def(fx.Declared())

    def __init__(self, kind: DescriptorReduceKind, desc: Value, coord: Sequence[Value], src: Value):
        super().__init__(operands=[desc, coord, src], properties={"kind": kind.attribute})

    assembly_format = (
        "custom<Enum>($kind) `,` $desc `[` $coord `]` $src attr-dict `:` type($desc) `,` type($src)"
    )

    def verify_(self) -> None:
        rules.verify_coordinates(self.desc, len(self.coord))
        verify_tile(self.desc, self.src.type)
        rules.verify_layout(self, self.desc, self.src)
        rules.verify_reduction(self, DescriptorReduceKind.of(self.kind), self.desc)

    def effects(self) -> Iterator[fx.Effect]:
        return _store(self.desc, self.src, _issuers(self.src))


@irdl_op_definition
class AsyncTMAScatterOp(TritonOp):
    """Starts to copy `src` to the rows `x_offsets`, as one commit group."""

    name = "ttng.async_tma_scatter"

    desc = operand_def(TensorDescType)
    x_offsets = operand_def(_ROW_INDICES)
    y_offset = operand_def(i32)
    src = operand_def(MemDescType)
    cache_policy = opt_prop_def(prop_name="cachePolicy")

    traits = traits_def(fx.Declared())

    def __init__(self, desc: Value, x_offsets: Value, y_offset: Value, src: Value):
        super().__init__(operands=[desc, x_offsets, y_offset, src])

    assembly_format = "$desc `[` $x_offsets `,` $y_offset `]` $src attr-dict `:` type(operands)"

    def verify_(self) -> None:
        rules.verify_layout(self, self.desc, self.src)
        rules.verify_row_copy(self, self.desc, self.x_offsets, self.src)

    def effects(self) -> Iterator[fx.Effect]:
        return _store(self.desc, self.src, fx.Threads.WARP_LEADERS)


@irdl_op_definition
class TMAStoreWaitOp(TritonOp):
    """Waits until at most `pendings` TMA stores are in flight, or with `read_only` still read."""

    name = "ttng.async_tma_store_wait"

    pendings = prop_def(I32_ATTR)
    read_only = opt_prop_def(UnitAttr)

    traits = traits_def(fx.Declared())

    def __init__(self, pendings: int, *, read_only: bool = False):
        super().__init__(properties={"pendings": i32_attr(pendings), "read_only": unit(read_only)})

    assembly_format = "attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        # Until 3.7 there was no other kind of wait.
        reads_only = self.read_only is not None or not is_since(Release.V3_8, self)
        yield fx.Wait(fx.Queue.TMA_STORE, self.pendings.value.data, reads_only=reads_only)
