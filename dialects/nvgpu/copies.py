"""Asynchronous copies between global and shared memory: `cp.async` and TMA."""

from collections.abc import Iterator, Sequence
from typing import cast

from xdsl.dialects.builtin import (
    MemRefType,
    UnitAttr,
    UnrankedMemRefType,
    i1,
    i16,
    i32,
)
from xdsl.ir import Attribute, SSAValue
from xdsl.irdl import (
    AttrSizedOperandSegments,
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
    var_operand_def,
)

from ...ir import effects as fx
from ...ir.types import element_of, shape_of
from .. import memref
from .._definitions.checks import element_bits, require, require_rank
from .._definitions.constraints import integer_of
from .._definitions.formats import DeclaringOp
from .._definitions.lazy import irdl_op_definition
from .._definitions.values import is_set
from ..llvm.addresses import bytes_of
from ..llvm.ptx_effects import bulk_store, tensor_map_read
from ..llvm.types import size_of
from .mbarriers import INDEX, PREDICATE
from .types import DeviceAsyncTokenType, MBarrierGroupType, TensorMapDescriptorType

_SEGMENTS = (AttrSizedOperandSegments(as_property=True),)
_SWIZZLE_BYTES = {"swizzle_32b": 32, "swizzle_64b": 64, "swizzle_128b": 128}
_LARGEST_BOX = 256


def require_shared(of_type: Attribute, what: str) -> None:
    require(memref.space_of(of_type) == fx.Space.SHARED, f"needs {what} in shared memory")


def verify_tensor_map(tensor_map: SSAValue, buffer: SSAValue | None = None) -> None:
    """The box must be one that TMA can copy, and `buffer` must have its shape."""
    described = cast(TensorMapDescriptorType, tensor_map.type).data
    box, shape = described.tensor, described.tensor.get_shape()
    require(described.interleave == "none", "does not support an interleaved tensor map")
    require_shared(box, "the box of its tensor map")
    require(
        all(1 <= size <= _LARGEST_BOX for size in shape),
        f"needs a box with static sizes from 1 to {_LARGEST_BOX}",
    )
    if len(shape) > 1 and (span := _SWIZZLE_BYTES.get(described.swizzle)):
        row = shape[-1] * (size_of(box.element_type) or 0)
        require(row == span, f"needs rows of {span} bytes for {described.swizzle}, got {row}")
    if buffer is not None:
        require_shared(buffer.type, "its buffer")
        require(
            (shape_of(buffer.type), element_of(buffer.type)) == (shape, box.element_type),
            f"needs a buffer like the box of its tensor map, {box}",
        )


def _verify_copy(tensor_map: SSAValue, buffer: SSAValue, coordinates: Sequence[SSAValue]) -> None:
    verify_tensor_map(tensor_map, buffer)
    require(len(coordinates) <= 5, "takes at most 5 coordinates")
    require_rank(buffer.type, len(coordinates), "coordinates")


@irdl_op_definition
class DeviceAsyncCopyOp(DeclaringOp):
    name = "nvgpu.device_async_copy"

    dst = operand_def(MemRefType)
    dst_indices = var_operand_def(INDEX)
    src = operand_def(MemRefType)
    src_indices = var_operand_def(INDEX)
    src_elements = opt_operand_def(INDEX)
    async_token = result_def(DeviceAsyncTokenType())
    dst_elements = prop_def(integer_of(INDEX), prop_name="dstElements")
    bypass_l1 = opt_prop_def(UnitAttr, prop_name="bypassL1")

    irdl_options = _SEGMENTS

    FORMAT = (
        "$src `[` $src_indices `]` `,` $dst `[` $dst_indices `]` `,` $dstElements"
        " (`,` $src_elements^)? attr-dict `:` type($src) `to` type($dst)"
    )
    INHERENT_24 = "(`bypassL1` $bypassL1^)?"

    def verify_(self) -> None:
        require_shared(self.dst.type, "its destination")
        require(element_of(self.dst.type) == element_of(self.src.type), "cannot convert elements")
        require_rank(self.src.type, len(self.src_indices), "source indices")
        require_rank(self.dst.type, len(self.dst_indices), "destination indices")
        bits = self.dst_elements.value.data * element_bits(self.dst.type)
        require(bits in (32, 64, 128), "copies 4, 8 or 16 bytes")
        require(bits == 128 or not is_set(self.bypass_l1), "copies 16 bytes when it bypasses L1")

    def effects(self) -> Iterator[fx.Effect]:
        count, queue = self.dst_elements.value.data, fx.Queue.CP_ASYNC
        yield fx.Read(self.src, fx.Space.GLOBAL, until=queue, indices=self.src_indices, count=count)
        yield fx.Write(self.dst, until=queue, indices=self.dst_indices, count=count)


@irdl_op_definition
class DeviceAsyncCreateGroupOp(DeclaringOp):
    name = "nvgpu.device_async_create_group"

    input_tokens = var_operand_def(DeviceAsyncTokenType())
    async_token = result_def(DeviceAsyncTokenType())

    FORMAT = "$input_tokens attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Commit(fx.Queue.CP_ASYNC)


@irdl_op_definition
class DeviceAsyncWaitOp(DeclaringOp):
    """The hardware counts groups: the token has no say in what is waited for."""

    name = "nvgpu.device_async_wait"

    async_dependencies = operand_def(DeviceAsyncTokenType())
    num_groups = opt_prop_def(integer_of(i32), prop_name="numGroups")

    FORMAT = "$async_dependencies attr-dict"
    INHERENT_24 = "(`numGroups` `=` $numGroups^)?"

    def effects(self) -> Iterator[fx.Effect]:
        pending = 0 if self.num_groups is None else self.num_groups.value.data
        yield fx.Wait(fx.Queue.CP_ASYNC, pending) if pending >= 0 else fx.Unknown()


@irdl_op_definition
class TmaAsyncLoadOp(DeclaringOp):
    name = "nvgpu.tma.async.load"

    dst = operand_def(MemRefType)
    barriers = operand_def(MBarrierGroupType)
    tensor_map_descriptor = operand_def(TensorMapDescriptorType)
    coordinates = var_operand_def(INDEX)
    mbar_id = operand_def(INDEX)
    multicast_mask = opt_operand_def(i16)
    predicate = opt_operand_def(i1)

    irdl_options = _SEGMENTS

    FORMAT = (
        "$tensor_map_descriptor `[` $coordinates `]` `,` $barriers `[` $mbar_id `]` `to` $dst"
        f" (`multicast_mask` `=` $multicast_mask^)? {PREDICATE}"
        " attr-dict `:` type($tensor_map_descriptor) `,` type($barriers) `->` type($dst)"
    )

    def verify_(self) -> None:
        _verify_copy(self.tensor_map_descriptor, self.dst, self.coordinates)

    def effects(self) -> Iterator[fx.Effect]:
        yield tensor_map_read(self.tensor_map_descriptor, self.predicate)
        yield fx.Read(None, fx.Space.GLOBAL, proxy=fx.Proxy.ASYNC, when=self.predicate)
        yield fx.Write(
            self.dst,
            proxy=fx.Proxy.ASYNC,
            until=fx.Signal(fx.MBarrier(self.barriers, self.mbar_id), bytes_of(self.dst.type)),
            when=self.predicate,
            peers=0 if self.multicast_mask is None else -1,
        )


@irdl_op_definition
class TmaAsyncStoreOp(DeclaringOp):
    """It commits no group: `nvvm.cp.async.bulk.commit.group` must follow before a wait."""

    name = "nvgpu.tma.async.store"

    src = operand_def(MemRefType)
    tensor_map_descriptor = operand_def(TensorMapDescriptorType)
    coordinates = var_operand_def(INDEX)
    predicate = opt_operand_def(i1)

    irdl_options = _SEGMENTS

    FORMAT = (
        f"$src `to` $tensor_map_descriptor `[` $coordinates `]` {PREDICATE}"
        " attr-dict `:` type($src) `->` type($tensor_map_descriptor)"
    )

    def verify_(self) -> None:
        _verify_copy(self.tensor_map_descriptor, self.src, self.coordinates)

    def effects(self) -> Iterator[fx.Effect]:
        yield tensor_map_read(self.tensor_map_descriptor, self.predicate)
        yield from bulk_store(self.src, None, self.predicate)


@irdl_op_definition
class TmaCreateDescriptorOp(DeclaringOp):
    name = "nvgpu.tma.create.descriptor"

    tensor = operand_def(UnrankedMemRefType)
    box_dimensions = var_operand_def(INDEX)
    tensor_map = result_def(TensorMapDescriptorType)

    FORMAT = (
        "$tensor `box` `[` $box_dimensions `]` attr-dict `:` type($tensor) `->` type($tensor_map)"
    )

    def verify_(self) -> None:
        require(len(self.box_dimensions) <= 5, "takes at most 5 box dimensions")
        verify_tensor_map(self.tensor_map)


@irdl_op_definition
class TmaFenceOp(DeclaringOp):
    name = "nvgpu.tma.fence.descriptor"

    tensor_map_descriptor = operand_def(TensorMapDescriptorType)

    FORMAT = "$tensor_map_descriptor attr-dict `:` type($tensor_map_descriptor)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Fence(fx.Proxy.TENSORMAP, space=fx.Space.GLOBAL, buffer=self.tensor_map_descriptor)


@irdl_op_definition
class TmaPrefetchOp(DeclaringOp):
    name = "nvgpu.tma.prefetch.descriptor"

    tensor_map_descriptor = operand_def(TensorMapDescriptorType)
    predicate = opt_operand_def(i1)

    FORMAT = f"$tensor_map_descriptor {PREDICATE} attr-dict `:` type($tensor_map_descriptor)"
