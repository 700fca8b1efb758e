"""Barriers between threads, and fences inside one."""

from collections.abc import Iterator
from typing import Self

from xdsl.dialects.builtin import BoolAttr, UnitAttr, i32
from xdsl.ir import SSAValue
from xdsl.irdl import (
    operand_def,
    opt_operand_def,
    opt_prop_def,
    opt_result_def,
    prop_def,
    result_def,
)
from xdsl.parser import Parser
from xdsl.printer import Printer

from ...ir import effects as fx
from .._definitions.attributes import next_is, parse_stripped
from .._definitions.checks import require
from .._definitions.formats import DeclaringOp
from .._definitions.lazy import irdl_op_definition
from .._definitions.llvm_releases import reads_llvm24
from .._definitions.segments import Segmented
from .._definitions.syntax import print_inherent_dict, split_inherent
from ..llvm.constants import constant_int
from ..llvm.ptx_effects import memory_fence, proxy_fence
from .attributes import (
    BarrierReductionAttr,
    MemOrderKindAttr,
    MemScopeKindAttr,
    ProxyKindAttr,
    SharedSpaceAttr,
)
from .operands import GENERIC

_ALIGNED = BoolAttr.from_bool(True)


@irdl_op_definition
class Barrier0Op(DeclaringOp):
    name = "nvvm.barrier0"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Barrier()


@irdl_op_definition
class BarrierOp(Segmented):
    """LLVM 24 has moved the reduction to `nvvm.barrier.reduction`."""

    name = "nvvm.barrier"

    res = opt_result_def(i32)
    reduction_op = opt_prop_def(BarrierReductionAttr, prop_name="reductionOp")
    aligned = opt_prop_def(BoolAttr, _ALIGNED)

    def _segment(self, index: int) -> SSAValue | None:
        return next(iter(self.segments(index)), None)

    @property
    def barrier_id(self) -> SSAValue | None:
        return self._segment(0)

    @property
    def number_of_threads(self) -> SSAValue | None:
        return self._segment(1)

    @property
    def reduction_predicate(self) -> SSAValue | None:
        return self._segment(2)

    def verify_(self) -> None:
        self.verify_segments(2, 3)
        require(all(operand.type == i32 for operand in self.operands), "takes i32 operands")
        parts = (self.reduction_op, self.reduction_predicate, self.res)
        require(
            len({part is None for part in parts}) == 1,
            "needs a reduction, a predicate and a result together",
        )

    @classmethod
    def parse(cls, parser: Parser) -> Self:
        def parse_value() -> SSAValue:
            return parser.resolve_operand(parser.parse_unresolved_operand(), i32)

        def parse_clause(keyword: str) -> SSAValue | None:
            if parser.parse_optional_keyword(keyword) is None:
                return None
            parser.parse_punctuation("=")
            return parse_value()

        identifier, threads = parse_clause("id"), parse_clause("number_of_threads")
        aligned = None
        if parser.parse_optional_keyword("aligned"):
            parser.parse_punctuation("=")
            aligned = BoolAttr.from_bool(parser.parse_boolean())
        reduction = parse_stripped(parser, BarrierReductionAttr) if next_is(parser, "#") else None
        values = (identifier, threads, reduction and parse_value())
        result = parser.parse_type() if parser.parse_optional_punctuation("->") else None
        properties, attributes = split_inherent(cls, parser.parse_optional_attr_dict())
        segments = [() if value is None else (value,) for value in values]
        if reduction is None and reads_llvm24(parser):
            segments.pop()
        return cls.from_segments(
            segments,
            result,
            {"aligned": aligned, **properties, "reductionOp": reduction},
            attributes,
        )

    def print(self, printer: Printer) -> None:
        for keyword, value in (
            ("id", self.barrier_id),
            ("number_of_threads", self.number_of_threads),
        ):
            if value is not None:
                printer.print_string(f" {keyword} = ")
                printer.print_ssa_value(value)
        if self.reduction_predicate is not None and self.res is not None:
            printer.print_string(f" {self.reduction_op} ")
            printer.print_ssa_value(self.reduction_predicate)
            printer.print_string(f" -> {self.res.type}")
        printer.print_string("" if self.aligned in (None, _ALIGNED) else " aligned = false")
        print_inherent_dict(printer, self, ("aligned", "reductionOp", "operandSegmentSizes"))

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Barrier(
            name=self.barrier_id, threads=self.number_of_threads, hidden=self.res is not None
        )


@irdl_op_definition
class BarrierReductionOp(DeclaringOp):
    name = "nvvm.barrier.reduction"

    barrier_id = opt_operand_def(i32)
    reduction_predicate = operand_def(i32)
    res = result_def(i32)
    reduction_op = prop_def(BarrierReductionAttr, prop_name="reductionOp")
    aligned = opt_prop_def(BoolAttr, _ALIGNED)

    FORMAT = (
        "(`id` `=` $barrier_id^)? qualified($reductionOp) $reduction_predicate"
        " `->` type($res) attr-dict"
    )
    INHERENT_24 = "(`aligned` `=` $aligned^)?"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Barrier(name=self.barrier_id, hidden=True)


@irdl_op_definition
class BarrierArriveOp(DeclaringOp):
    name = "nvvm.barrier.arrive"

    barrier_id = opt_operand_def(i32)
    number_of_threads = operand_def(i32)
    aligned = opt_prop_def(BoolAttr, _ALIGNED)

    FORMAT = "(`id` `=` $barrier_id^)? `number_of_threads` `=` $number_of_threads attr-dict"
    INHERENT_24 = "(`aligned` `=` $aligned^)?"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Barrier(name=self.barrier_id or 0, threads=self.number_of_threads, waits=False)


@irdl_op_definition
class SyncWarpOp(DeclaringOp):
    name = "nvvm.bar.warp.sync"

    mask = operand_def(i32)

    FORMAT = "$mask attr-dict `:` type($mask)"

    def effects(self) -> Iterator[fx.Effect]:
        whole_warp = constant_int(self.mask) in (-1, 0xFFFFFFFF)
        yield fx.Barrier(fx.Scope.WARP) if whole_warp else fx.Unknown()


class _ClusterBarrierOp(DeclaringOp):
    aligned = opt_prop_def(UnitAttr)

    INHERENT_24 = "(`aligned` $aligned^)?"


@irdl_op_definition
class ClusterArriveOp(_ClusterBarrierOp):
    name = "nvvm.cluster.arrive"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Barrier(fx.Scope.CLUSTER, waits=False)


@irdl_op_definition
class ClusterArriveRelaxedOp(_ClusterBarrierOp):
    name = "nvvm.cluster.arrive.relaxed"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Barrier(fx.Scope.CLUSTER, fx.Space.NONE, waits=False)


@irdl_op_definition
class ClusterWaitOp(_ClusterBarrierOp):
    name = "nvvm.cluster.wait"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Barrier(fx.Scope.CLUSTER, arrives=False)


@irdl_op_definition
class MembarOp(DeclaringOp):
    name = "nvvm.memory.barrier"

    scope = prop_def(MemScopeKindAttr)

    FORMAT = "$scope attr-dict"
    FORMAT_24 = FORMAT

    def effects(self) -> Iterator[fx.Effect]:
        yield from memory_fence()


@irdl_op_definition
class FenceScClusterOp(DeclaringOp):
    name = "nvvm.fence.sc.cluster"

    def effects(self) -> Iterator[fx.Effect]:
        yield from memory_fence()
        yield fx.MBarrierInitFence()


@irdl_op_definition
class FenceMbarrierInitOp(DeclaringOp):
    name = "nvvm.fence.mbarrier.init"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.MBarrierInitFence()


@irdl_op_definition
class FenceProxyOp(DeclaringOp):
    name = "nvvm.fence.proxy"

    kind = prop_def(ProxyKindAttr)
    space = opt_prop_def(SharedSpaceAttr)

    INHERENT_24 = "$kind (`,` `space` `=` $space^)?"

    @classmethod
    def async_shared(cls, *, cluster: bool = False, llvm24: bool = False) -> Self:
        """`fence.proxy.async.shared::cta`, or `::cluster`."""
        space = SharedSpaceAttr("cluster" if cluster else "cta")
        op = cls(properties={"kind": ProxyKindAttr("async.shared"), "space": space})
        if llvm24:
            op.spell_for(24)
        return op

    def verify_(self) -> None:
        kind = self.kind.data
        require(kind not in ("tensormap", "generic"), f"cannot fence the {kind} proxy")
        require(
            (kind == "async.shared") == (self.space is not None),
            "takes a space if, and only if, its kind is async.shared",
        )

    def effects(self) -> Iterator[fx.Effect]:
        yield proxy_fence(self.kind.data + (f"::{self.space.data}" if self.space else ""))


class _OneWayFenceOp(DeclaringOp):
    scope = prop_def(MemScopeKindAttr)
    from_proxy = prop_def(ProxyKindAttr, ProxyKindAttr("generic"), prop_name="fromProxy")
    to_proxy = prop_def(ProxyKindAttr, ProxyKindAttr("tensormap"), prop_name="toProxy")

    def verify_(self) -> None:
        require(
            (self.from_proxy.data, self.to_proxy.data) == ("generic", "tensormap"),
            "only fences from the generic to the tensormap proxy",
        )


_PROXIES = "(`from_proxy` `=` $fromProxy^)? (`to_proxy` `=` $toProxy^)? attr-dict"


@irdl_op_definition
class FenceProxyAcquireOp(_OneWayFenceOp):
    name = "nvvm.fence.proxy.acquire"

    addr = operand_def(GENERIC)
    size = operand_def(i32)

    FORMAT = f"$scope $addr `,` $size {_PROXIES}"
    FORMAT_24 = FORMAT

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Fence(fx.Proxy.TENSORMAP, space=fx.Space.GLOBAL, buffer=self.addr)


@irdl_op_definition
class FenceProxyReleaseOp(_OneWayFenceOp):
    name = "nvvm.fence.proxy.release"

    FORMAT = f"$scope {_PROXIES}"
    FORMAT_24 = FORMAT

    def effects(self) -> Iterator[fx.Effect]:
        yield from memory_fence()


class _RestrictedFenceOp(DeclaringOp):
    order = prop_def(MemOrderKindAttr)

    INHERENT_24 = "$order"

    def verify_(self) -> None:
        require(self.order.data in ("acquire", "release"), "must either acquire or release")

    def effects(self) -> Iterator[fx.Effect]:
        # These lend their ordering to a relaxed operation nearby, which no effect describes.
        yield fx.Unknown()


@irdl_op_definition
class FenceSyncRestrictOp(_RestrictedFenceOp):
    name = "nvvm.fence.sync_restrict"


@irdl_op_definition
class FenceProxySyncRestrictOp(_RestrictedFenceOp):
    name = "nvvm.fence.proxy.sync_restrict"

    from_proxy = prop_def(ProxyKindAttr, ProxyKindAttr("generic"), prop_name="fromProxy")
    to_proxy = prop_def(ProxyKindAttr, ProxyKindAttr("async"), prop_name="toProxy")
