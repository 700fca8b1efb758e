"""Asynchronous copies: `cp.async` and bulk copies of plain bytes."""

from collections.abc import Iterator

from xdsl.dialects.builtin import IntegerAttr, UnitAttr, i1, i16, i32, i64, i128
from xdsl.irdl import (
    operand_def,
    opt_operand_def,
    opt_prop_def,
    prop_def,
    result_def,
)

from ...ir import effects as fx
from .._definitions.checks import require
from .._definitions.constraints import integer_of, one_of
from .._definitions.formats import DeclaringOp, PureOp
from .._definitions.lazy import irdl_op_definition
from .._definitions.values import is_set
from ..llvm.addresses import MapsToPeer
from ..llvm.ptx_effects import bulk_load, bulk_store
from ..llvm.types import PointerType
from .attributes import (
    CacheEvictionPriorityAttr,
    ClusterLaunchControlQueryTypeAttr,
    LoadCacheModifierAttr,
    PrefetchCacheLevelAttr,
)
from .operands import (
    CLUSTER,
    GENERIC,
    GLOBAL,
    LOCAL_POINTER,
    PREDICATE,
    SEGMENTS,
    SHARED,
    SHARED_OR_CLUSTER,
)

MULTICAST = "(`multicast_mask` `=` $multicast_mask^)?"
CACHE_HINT = "(`l2_cache_hint` `=` $l2_cache_hint^)?"


@irdl_op_definition
class CpAsyncOp(DeclaringOp):
    name = "nvvm.cp.async.shared.global"

    dst = operand_def(SHARED)
    src = operand_def(GLOBAL)
    cp_size = opt_operand_def(i32)
    size = prop_def(integer_of(i32))
    modifier = prop_def(LoadCacheModifierAttr)

    FORMAT = (
        "$dst `,` $src `,` $size `,` `cache` `=` $modifier (`,` $cp_size^)?"
        " attr-dict `:` type(operands)"
    )

    def verify_(self) -> None:
        size, cache = self.size.value.data, self.modifier.data
        require(size in (4, 8, 16), "copies 4, 8 or 16 bytes")
        require(cache in ("ca", "cg"), "takes only the cache modifiers ca and cg")
        require(cache == "ca" or size == 16, "copies 16 bytes with the modifier cg")

    def effects(self) -> Iterator[fx.Effect]:
        size = self.size.value.data
        yield fx.Read(self.src, fx.Space.GLOBAL, until=fx.Queue.CP_ASYNC, size=size)
        yield fx.Write(self.dst, until=fx.Queue.CP_ASYNC, size=size)


@irdl_op_definition
class CpAsyncCommitGroupOp(DeclaringOp):
    name = "nvvm.cp.async.commit.group"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Commit(fx.Queue.CP_ASYNC)


@irdl_op_definition
class CpAsyncWaitGroupOp(DeclaringOp):
    name = "nvvm.cp.async.wait.group"

    n = prop_def(integer_of(i32))

    FORMAT = "$n attr-dict"

    def verify_(self) -> None:
        require(self.n.value.data >= 0, "cannot leave a negative number of groups pending")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Wait(fx.Queue.CP_ASYNC, self.n.value.data)


@irdl_op_definition
class CpAsyncBulkCommitGroupOp(DeclaringOp):
    name = "nvvm.cp.async.bulk.commit.group"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Commit(fx.Queue.TMA_STORE)


@irdl_op_definition
class CpAsyncBulkWaitGroupOp(DeclaringOp):
    name = "nvvm.cp.async.bulk.wait_group"

    group = prop_def(integer_of(i32))
    read = opt_prop_def(UnitAttr)

    FORMAT = "$group attr-dict"
    INHERENT_24 = "(`read` $read^)?"

    def verify_(self) -> None:
        require(self.group.value.data >= 0, "cannot leave a negative number of groups pending")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Wait(fx.Queue.TMA_STORE, self.group.value.data, reads_only=is_set(self.read))


@irdl_op_definition
class CpAsyncBulkGlobalToSharedClusterOp(DeclaringOp):
    name = "nvvm.cp.async.bulk.shared.cluster.global"

    dst_mem = operand_def(SHARED_OR_CLUSTER)
    src_mem = operand_def(GLOBAL)
    mbar = operand_def(SHARED)
    size = operand_def(i32)
    multicast_mask = opt_operand_def(i16)
    l2_cache_hint = opt_operand_def(i64)

    irdl_options = SEGMENTS

    FORMAT = (
        f"$dst_mem `,` $src_mem `,` $mbar `,` $size {MULTICAST} {CACHE_HINT}"
        " attr-dict `:` type($dst_mem) `,` type($src_mem)"
    )

    def verify_(self) -> None:
        require(
            self.multicast_mask is None or self.dst_mem.type == CLUSTER,
            "needs a cluster pointer to multicast",
        )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Read(self.src_mem, fx.Space.GLOBAL, proxy=fx.Proxy.ASYNC, size=self.size)
        multicast = self.multicast_mask is not None
        yield bulk_load(self.dst_mem, self.mbar, self.size, multicast=multicast)


@irdl_op_definition
class CpAsyncBulkSharedCTAToGlobalOp(DeclaringOp):
    name = "nvvm.cp.async.bulk.global.shared.cta"

    dst_mem = operand_def(GLOBAL)
    src_mem = operand_def(SHARED)
    size = operand_def(i32)
    l2_cache_hint = opt_operand_def(i64)
    byte_mask = opt_operand_def(i16)

    irdl_options = SEGMENTS

    FORMAT = (
        f"$dst_mem `,` $src_mem `,` $size {CACHE_HINT} (`byte_mask` `=` $byte_mask^)?"
        " attr-dict `:` type($dst_mem) `,` type($src_mem)"
    )

    def effects(self) -> Iterator[fx.Effect]:
        yield from bulk_store(self.src_mem, self.size)


@irdl_op_definition
class CpAsyncBulkSharedCTAToSharedClusterOp(DeclaringOp):
    name = "nvvm.cp.async.bulk.shared.cluster.shared.cta"

    dst_mem = operand_def(CLUSTER)
    src_mem = operand_def(SHARED)
    mbar = operand_def(SHARED)
    size = operand_def(i32)

    FORMAT = (
        "$dst_mem `,` $src_mem `,` $mbar `,` $size attr-dict `:` type($dst_mem) `,` type($src_mem)"
    )

    def effects(self) -> Iterator[fx.Effect]:
        finished = fx.Signal(fx.MBarrier(self.mbar), 0)
        yield fx.Read(self.src_mem, proxy=fx.Proxy.ASYNC, until=finished, size=self.size)
        yield bulk_load(self.dst_mem, self.mbar, self.size)


@irdl_op_definition
class CpAsyncBulkPrefetchOp(DeclaringOp):
    name = "nvvm.cp.async.bulk.prefetch"

    src_mem = operand_def(GLOBAL)
    size = operand_def(i32)
    l2_cache_hint = opt_operand_def(i64)

    FORMAT = f"$src_mem `,` $size {CACHE_HINT} attr-dict `:` type($src_mem)"


@irdl_op_definition
class PrefetchOp(DeclaringOp):
    name = "nvvm.prefetch"

    addr = operand_def(PointerType)
    predicate = opt_operand_def(i1)
    cache_level = opt_prop_def(PrefetchCacheLevelAttr, prop_name="cacheLevel")
    evict_priority = opt_prop_def(CacheEvictionPriorityAttr, prop_name="evictPriority")
    tensormap = opt_prop_def(UnitAttr)
    uniform = opt_prop_def(UnitAttr)
    in_param_space = opt_prop_def(UnitAttr)

    FORMAT = (
        "(`level` `=` $cacheLevel^ (`uniform` $uniform^)? `,`)?"
        " (`tensormap` $tensormap^ (`in_param_space` $in_param_space^)? `,`)?"
        f" (`evict_priority` `=` $evictPriority^ `,`)? $addr {PREDICATE}"
        " attr-dict `:` type(operands)"
    )

    def verify_(self) -> None:
        require(
            (self.cache_level is None) != (self.tensormap is None),
            "takes either a cache level or 'tensormap'",
        )


_BULK_STORE = "$addr `,` `size` `=` $size (`,` `init` `=` $initVal^)? attr-dict `:` type($addr)"


@irdl_op_definition
class BulkStoreOp(DeclaringOp):
    name = "nvvm.st.bulk"

    addr = operand_def(LOCAL_POINTER)
    size = operand_def(i64)
    init_val = prop_def(integer_of(i64), IntegerAttr(0, i64), prop_name="initVal")

    FORMAT = _BULK_STORE
    FORMAT_24 = f"{_BULK_STORE} `,` type($size)"

    def verify_(self) -> None:
        require(self.init_val.value.data == 0, "can only store zeros")

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Write(self.addr, size=self.size)


@irdl_op_definition
class MapaOp(DeclaringOp, MapsToPeer):
    name = "nvvm.mapa"

    a = operand_def(LOCAL_POINTER)
    b = operand_def(i32)
    res = result_def(one_of("a generic or cluster pointer", GENERIC, CLUSTER))

    FORMAT = "$a `,` $b attr-dict `:` type($a) `->` type($res)"

    def verify_(self) -> None:
        require(
            (self.a.type == GENERIC) == (self.res.type == GENERIC),
            "maps a generic pointer to a generic one, and a shared pointer to a cluster one",
        )

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.res, self.a)


@irdl_op_definition
class ClusterLaunchControlTryCancelOp(DeclaringOp):
    name = "nvvm.clusterlaunchcontrol.try.cancel"

    smem_address = operand_def(SHARED)
    mbarrier = operand_def(SHARED)
    multicast = opt_prop_def(UnitAttr)

    FORMAT = "(`multicast` $multicast^ `,`)? $smem_address `,` $mbarrier attr-dict"

    def effects(self) -> Iterator[fx.Effect]:
        yield bulk_load(self.smem_address, self.mbarrier, 16, multicast=is_set(self.multicast))


@irdl_op_definition
class ClusterLaunchControlQueryCancelOp(PureOp):
    name = "nvvm.clusterlaunchcontrol.query.cancel"

    try_cancel_response = operand_def(i128)
    res = result_def(one_of("i1 or i32", i1, i32))
    query_type = prop_def(ClusterLaunchControlQueryTypeAttr)

    FORMAT = "`query` `=` $query_type `,` $try_cancel_response attr-dict `:` type($res)"

    def verify_(self) -> None:
        expected = i1 if self.query_type.data == "is_canceled" else i32
        require(self.res.type == expected, f"gives an {expected} for this query")
