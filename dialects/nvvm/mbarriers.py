"""Operations on one mbarrier, given its address."""

from collections.abc import Iterator

from xdsl.dialects.builtin import BoolAttr, IntegerAttr, i1, i32, i64
from xdsl.ir import SSAValue
from xdsl.irdl import operand_def, opt_operand_def, opt_result_def, prop_def, result_def

from ...ir import effects as fx
from .._definitions.checks import require
from .._definitions.constraints import one_of
from .._definitions.formats import DeclaringOp, carries
from .._definitions.lazy import irdl_op_definition
from .._definitions.values import FALSE, is_set
from ..llvm.addresses import arrival_at
from .attributes import MemScopeKindAttr
from .operands import ANY_SHARED_POINTER, CLUSTER, LOCAL_POINTER, PREDICATE, SHARED_OR_CLUSTER

_TYPES = "attr-dict `:` type(operands)"
_STATE = "(`->` type($res)^)?"


class _ScopedOp(DeclaringOp):
    scope = prop_def(MemScopeKindAttr, MemScopeKindAttr("cta"))

    INHERENT_24 = "(`scope` `=` $scope^)?"

    def verify_(self) -> None:
        require(self.scope.data in ("cta", "cluster"), "must have the scope cta or cluster")


class _OrderingOp(_ScopedOp):
    relaxed = prop_def(BoolAttr, FALSE)

    INHERENT_24 = "(`scope` `=` $scope^)? (`relaxed` `=` $relaxed^)?"

    def unless_relaxed(self, effect: fx.Effect) -> fx.Effect:
        """A relaxed arrival or wait moves the phase on but orders nothing: no effect says so."""
        return fx.Unknown() if is_set(self.relaxed) else effect


def _verify_remote(addr: SSAValue, state: SSAValue | None) -> None:
    require(addr.type != CLUSTER or state is None, "gives no result for a cluster pointer")


@irdl_op_definition
@carries(layout=IntegerAttr(0, i32))
class MBarrierInitOp(DeclaringOp):
    name = "nvvm.mbarrier.init"

    addr = operand_def(LOCAL_POINTER)
    count = operand_def(i32)
    predicate = opt_operand_def(i1)

    FORMAT = f"$addr `,` $count {PREDICATE} {_TYPES}"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.MBarrierInit(fx.MBarrier(self.addr), self.count, when=self.predicate)


@irdl_op_definition
class MBarrierInvalOp(DeclaringOp):
    name = "nvvm.mbarrier.inval"

    addr = operand_def(LOCAL_POINTER)

    FORMAT = f"$addr {_TYPES}"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.MBarrierInval(fx.MBarrier(self.addr))


class _ArriveOp(_OrderingOp):
    addr = operand_def(ANY_SHARED_POINTER)
    count = opt_operand_def(i32)
    res = opt_result_def(i64)

    FORMAT = f"$addr (`,` $count^)? attr-dict `:` type($addr) {_STATE}"

    def verify_(self) -> None:
        super().verify_()
        _verify_remote(self.addr, self.res)


@irdl_op_definition
class MBarrierArriveOp(_ArriveOp):
    name = "nvvm.mbarrier.arrive"

    def effects(self) -> Iterator[fx.Effect]:
        yield self.unless_relaxed(arrival_at(self.addr, self.count or 1, token=self.res))


@irdl_op_definition
class MBarrierArriveDropOp(_ArriveOp):
    name = "nvvm.mbarrier.arrive_drop"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Unknown()


class _NocompleteOp(DeclaringOp):
    addr = operand_def(LOCAL_POINTER)
    count = operand_def(i32)
    res = result_def(i64)

    FORMAT = f"$addr `,` $count {_TYPES} `->` type($res)"


@irdl_op_definition
class MBarrierArriveNocompleteOp(_NocompleteOp):
    name = "nvvm.mbarrier.arrive.nocomplete"

    def effects(self) -> Iterator[fx.Effect]:
        yield arrival_at(self.addr, self.count, token=self.res)


@irdl_op_definition
class MBarrierArriveDropNocompleteOp(_NocompleteOp):
    name = "nvvm.mbarrier.arrive_drop.nocomplete"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Unknown()


@irdl_op_definition
class MBarrierArriveExpectTxOp(_OrderingOp):
    name = "nvvm.mbarrier.arrive.expect_tx"

    addr = operand_def(ANY_SHARED_POINTER)
    txcount = operand_def(i32)
    predicate = opt_operand_def(i1)
    res = opt_result_def(i64)

    FORMAT = f"$addr `,` $txcount {PREDICATE} {_TYPES} {_STATE}"

    def verify_(self) -> None:
        super().verify_()
        _verify_remote(self.addr, self.res)
        require(not (self.predicate and self.res), "gives no result when it is predicated")

    def effects(self) -> Iterator[fx.Effect]:
        yield self.unless_relaxed(
            arrival_at(self.addr, expect=self.txcount, token=self.res, when=self.predicate)
        )


@irdl_op_definition
class MBarrierArriveDropExpectTxOp(_OrderingOp):
    name = "nvvm.mbarrier.arrive_drop.expect_tx"

    addr = operand_def(ANY_SHARED_POINTER)
    txcount = operand_def(i32)
    res = opt_result_def(i64)

    FORMAT = f"$addr `,` $txcount {_TYPES} {_STATE}"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Unknown()


class _TransactionOp(_ScopedOp):
    addr = operand_def(SHARED_OR_CLUSTER)
    txcount = operand_def(i32)

    FORMAT = f"$addr `,` $txcount {_TYPES}"


@irdl_op_definition
class MBarrierExpectTxOp(_TransactionOp):
    name = "nvvm.mbarrier.expect_tx"

    def effects(self) -> Iterator[fx.Effect]:
        yield arrival_at(self.addr, 0, expect=self.txcount)


@irdl_op_definition
class MBarrierCompleteTxOp(_TransactionOp):
    name = "nvvm.mbarrier.complete_tx"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Unknown()


_STATE_OR_PHASE = one_of("an i64 state or an i32 parity", i64, i32)


def _test(addr: SSAValue, state_or_phase: SSAValue, outcome: SSAValue) -> fx.Effect:
    if state_or_phase.type == i64:
        return fx.MBarrierWait(fx.MBarrier(addr), token=state_or_phase, outcome=outcome)
    return fx.MBarrierWait(fx.MBarrier(addr), state_or_phase, outcome=outcome)


@irdl_op_definition
class MBarrierTestWaitOp(_OrderingOp):
    name = "nvvm.mbarrier.test.wait"

    addr = operand_def(LOCAL_POINTER)
    state_or_phase = operand_def(_STATE_OR_PHASE)
    res = result_def(i1)

    FORMAT = f"$addr `,` $state_or_phase {_TYPES} `->` type($res)"

    def effects(self) -> Iterator[fx.Effect]:
        yield self.unless_relaxed(_test(self.addr, self.state_or_phase, self.res))


@irdl_op_definition
class MBarrierTryWaitOp(_OrderingOp):
    name = "nvvm.mbarrier.try_wait"

    addr = operand_def(LOCAL_POINTER)
    state_or_phase = operand_def(_STATE_OR_PHASE)
    ticks = opt_operand_def(i32)
    res = result_def(i1)

    FORMAT = f"$addr `,` $state_or_phase (`,` $ticks^)? {_TYPES} `->` type($res)"

    def effects(self) -> Iterator[fx.Effect]:
        yield self.unless_relaxed(_test(self.addr, self.state_or_phase, self.res))


@irdl_op_definition
class MBarrierTryWaitParityOp(DeclaringOp):
    """Despite its name it blocks: it lowers to a loop around the PTX instruction."""

    name = "nvvm.mbarrier.try_wait.parity"

    addr = operand_def(LOCAL_POINTER)
    phase = operand_def(i32)
    ticks = operand_def(i32)

    FORMAT = f"$addr `,` $phase `,` $ticks {_TYPES}"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.MBarrierWait(fx.MBarrier(self.addr), self.phase)


@irdl_op_definition
class CpAsyncMBarrierArriveOp(DeclaringOp):
    name = "nvvm.cp.async.mbarrier.arrive"

    addr = operand_def(LOCAL_POINTER)
    noinc = prop_def(BoolAttr, FALSE)

    FORMAT = f"$addr {_TYPES}"
    INHERENT_24 = "(`noinc` `=` $noinc^)?"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.MBarrierArrive(
            fx.MBarrier(self.addr), after=fx.Queue.CP_ASYNC, holds_phase=not is_set(self.noinc)
        )
