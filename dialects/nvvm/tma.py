"""Bulk copies of a box of a tensor, which a tensor map describes."""

from collections.abc import Iterator, Sequence

from xdsl.dialects.builtin import BoolAttr, i1, i16, i32, i64
from xdsl.ir import SSAValue
from xdsl.irdl import (
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    var_operand_def,
)

from ...ir import effects as fx
from .._definitions.checks import require
from .._definitions.formats import DeclaringOp
from .._definitions.lazy import irdl_op_definition
from .._definitions.llvm_releases import LlvmKeyword
from .._definitions.values import FALSE, is_set
from ..llvm.ptx_effects import tensor_load, tensor_store
from ..llvm.types import PointerType
from .attributes import (
    CTAGroupKindAttr,
    TMALoadModeAttr,
    TMAReduxKindAttr,
    TMAStoreModeAttr,
)
from .copies import CACHE_HINT, MULTICAST
from .operands import CLUSTER, GENERIC, PREDICATE, SEGMENTS, SHARED, SHARED_OR_CLUSTER

_BOX = "`box` `[` $coordinates `]`"
_IM2COL = "(`im2col` `[` $im2col_offsets^ `]`)?"
_MODE = "(`mode` `=` $mode^)?"


def _verify_box(coordinates: Sequence[SSAValue], mode: LlvmKeyword) -> None:
    rank = len(coordinates)
    require(1 <= rank <= 5, f"expects 1 to 5 coordinates, got {rank}")
    if mode.data.startswith("im2col"):
        require(rank >= 3, "needs at least 3 coordinates in im2col mode")
    elif mode.data.endswith("4"):
        require(rank == 5, f"expects 5 coordinates in {mode.data} mode")


def _verify_offsets(offsets: Sequence[SSAValue], rank: int, mode: LlvmKeyword) -> None:
    expected = {"im2col": rank - 2, "im2col_w": 2, "im2col_w_128": 2}.get(mode.data, 0)
    require(len(offsets) == expected, f"expects {expected} im2col offsets, got {len(offsets)}")


_TENSOR_LOAD = (
    f"$dst_mem `,` $tma_descriptor `,` $mbar `,` {_BOX} {_IM2COL} {MULTICAST} {CACHE_HINT}"
)


@irdl_op_definition
class CpAsyncBulkTensorGlobalToSharedClusterOp(DeclaringOp):
    name = "nvvm.cp.async.bulk.tensor.shared.cluster.global"

    dst_mem = operand_def(SHARED_OR_CLUSTER)
    tma_descriptor = operand_def(GENERIC)
    coordinates = var_operand_def(i32)
    mbar = operand_def(SHARED)
    im2col_offsets = var_operand_def(i16)
    multicast_mask = opt_operand_def(i16)
    l2_cache_hint = opt_operand_def(i64)
    predicate = opt_operand_def(i1)
    mode = prop_def(TMALoadModeAttr, TMALoadModeAttr("tile"))
    is_cta_only = prop_def(BoolAttr, FALSE, prop_name="isCTAOnly")
    group = opt_prop_def(CTAGroupKindAttr)

    irdl_options = SEGMENTS

    FORMAT = (
        f"{_TENSOR_LOAD} (`predicate` `=` $predicate^)?"
        " attr-dict `:` type($dst_mem) `,` type($tma_descriptor)"
    )
    INHERENT_24 = f"{_MODE} (`cta_only` `=` $isCTAOnly^)? (`group` `=` $group^)?"

    def verify_(self) -> None:
        _verify_box(self.coordinates, self.mode)
        _verify_offsets(self.im2col_offsets, len(self.coordinates), self.mode)
        if is_set(self.is_cta_only):
            require(self.dst_mem.type == SHARED, "needs a shared pointer in CTA-only mode")
            require(not (self.multicast_mask or self.group), "reaches no peer in CTA-only mode")
        elif self.predicate is None:
            require(self.dst_mem.type == CLUSTER, "needs a cluster pointer unless it is CTA-only")

    def effects(self) -> Iterator[fx.Effect]:
        yield from tensor_load(
            self.dst_mem,
            self.tma_descriptor,
            self.mbar,
            multicast=self.multicast_mask is not None,
            when=self.predicate,
        )


@irdl_op_definition
class CpAsyncBulkTensorPrefetchOp(DeclaringOp):
    name = "nvvm.cp.async.bulk.tensor.prefetch"

    tma_descriptor = operand_def(GENERIC)
    coordinates = var_operand_def(i32)
    im2col_offsets = var_operand_def(i16)
    l2_cache_hint = opt_operand_def(i64)
    mode = prop_def(TMALoadModeAttr, TMALoadModeAttr("tile"))

    irdl_options = SEGMENTS

    FORMAT = (
        f"$tma_descriptor `,` {_BOX} {_IM2COL} {CACHE_HINT} attr-dict `:` type($tma_descriptor)"
    )
    INHERENT_24 = _MODE

    def verify_(self) -> None:
        _verify_box(self.coordinates, self.mode)
        _verify_offsets(self.im2col_offsets, len(self.coordinates), self.mode)


_TENSOR_STORE = f"$tma_descriptor `,` $src_mem `,` {_BOX} {CACHE_HINT}"
_TENSOR_STORE_TYPES = "attr-dict `:` type($tma_descriptor) `,` type($src_mem)"


@irdl_op_definition
class CpAsyncBulkTensorSharedCTAToGlobalOp(DeclaringOp):
    name = "nvvm.cp.async.bulk.tensor.global.shared.cta"

    tma_descriptor = operand_def(GENERIC)
    src_mem = operand_def(SHARED)
    coordinates = var_operand_def(i32)
    l2_cache_hint = opt_operand_def(i64)
    predicate = opt_operand_def(i1)
    mode = prop_def(TMAStoreModeAttr, TMAStoreModeAttr("tile"))

    irdl_options = SEGMENTS

    FORMAT = f"{_TENSOR_STORE} {PREDICATE} {_TENSOR_STORE_TYPES}"
    FORMAT_24 = f"{_TENSOR_STORE} (`predicate` `=` $predicate^)? {_MODE} {_TENSOR_STORE_TYPES}"

    def verify_(self) -> None:
        _verify_box(self.coordinates, self.mode)

    def effects(self) -> Iterator[fx.Effect]:
        yield from tensor_store(self.src_mem, self.tma_descriptor, when=self.predicate)


@irdl_op_definition
class CpAsyncBulkTensorReduceOp(DeclaringOp):
    name = "nvvm.cp.async.bulk.tensor.reduce"

    tma_descriptor = operand_def(PointerType)
    src_mem = operand_def(SHARED)
    coordinates = var_operand_def(i32)
    l2_cache_hint = opt_operand_def(i64)
    red_kind = prop_def(TMAReduxKindAttr, prop_name="redKind")
    mode = prop_def(TMAStoreModeAttr, TMAStoreModeAttr("tile"))

    irdl_options = SEGMENTS

    FORMAT = f"{_TENSOR_STORE} {_TENSOR_STORE_TYPES}"
    INHERENT_24 = f"`,` `reduction` `=` $redKind {_MODE}"

    def verify_(self) -> None:
        _verify_box(self.coordinates, self.mode)

    def effects(self) -> Iterator[fx.Effect]:
        yield from tensor_store(self.src_mem, self.tma_descriptor)
