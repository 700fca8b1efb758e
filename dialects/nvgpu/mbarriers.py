"""Groups of mbarriers."""

from collections.abc import Iterator

from xdsl.dialects.builtin import IndexType, i1, i32, i64
from xdsl.irdl import operand_def, opt_operand_def, result_def

from ...ir import effects as fx
from .._definitions.constraints import one_of
from .._definitions.formats import DeclaringOp
from .._definitions.lazy import irdl_op_definition
from .types import MBarrierGroupType, MBarrierTokenType

INDEX = IndexType()
PREDICATE = "(`,` `predicate` `=` $predicate^)?"
_ONE = "$barriers `[` $mbar_id `]`"
_TYPE = "attr-dict `:` type($barriers)"
_MBARRIER_BYTES = 8


@irdl_op_definition
class MBarrierCreateOp(DeclaringOp):
    name = "nvgpu.mbarrier.create"

    barriers = result_def(MBarrierGroupType)

    FORMAT = "attr-dict `->` type($barriers)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.Allocate(
            self.barriers, size=_MBARRIER_BYTES * self.barriers.type.data.num_barriers
        )


@irdl_op_definition
class MBarrierGetOp(DeclaringOp):
    name = "nvgpu.mbarrier.get"

    barriers = operand_def(MBarrierGroupType)
    mbar_id = operand_def(INDEX)
    mbarrier_pointer = result_def(one_of("i32 or i64", i32, i64))

    FORMAT = f"{_ONE} {_TYPE} `->` type($mbarrier_pointer)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.View(self.mbarrier_pointer, self.barriers, steps=[(self.mbar_id, _MBARRIER_BYTES)])


@irdl_op_definition
class MBarrierInitOp(DeclaringOp):
    name = "nvgpu.mbarrier.init"

    barriers = operand_def(MBarrierGroupType)
    count = operand_def(INDEX)
    mbar_id = operand_def(INDEX)
    predicate = opt_operand_def(i1)

    FORMAT = f"{_ONE} `,` $count {PREDICATE} {_TYPE}"

    def effects(self) -> Iterator[fx.Effect]:
        mbarrier = fx.MBarrier(self.barriers, self.mbar_id)
        yield fx.MBarrierInit(mbarrier, self.count, when=self.predicate)


@irdl_op_definition
class MBarrierArriveOp(DeclaringOp):
    name = "nvgpu.mbarrier.arrive"

    barriers = operand_def(MBarrierGroupType)
    mbar_id = operand_def(INDEX)
    token = result_def(MBarrierTokenType)

    FORMAT = f"{_ONE} {_TYPE} `->` type($token)"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.MBarrierArrive(fx.MBarrier(self.barriers, self.mbar_id), token=self.token)


@irdl_op_definition
class MBarrierArriveNoCompleteOp(DeclaringOp):
    name = "nvgpu.mbarrier.arrive.nocomplete"

    barriers = operand_def(MBarrierGroupType)
    mbar_id = operand_def(INDEX)
    count = operand_def(INDEX)
    token = result_def(MBarrierTokenType)

    FORMAT = f"{_ONE} `,` $count {_TYPE} `->` type($token)"

    def effects(self) -> Iterator[fx.Effect]:
        mbarrier = fx.MBarrier(self.barriers, self.mbar_id)
        yield fx.MBarrierArrive(mbarrier, self.count, token=self.token)


@irdl_op_definition
class MBarrierArriveExpectTxOp(DeclaringOp):
    name = "nvgpu.mbarrier.arrive.expect_tx"

    barriers = operand_def(MBarrierGroupType)
    txcount = operand_def(INDEX)
    mbar_id = operand_def(INDEX)
    predicate = opt_operand_def(i1)

    FORMAT = f"{_ONE} `,` $txcount {PREDICATE} {_TYPE}"

    def effects(self) -> Iterator[fx.Effect]:
        mbarrier = fx.MBarrier(self.barriers, self.mbar_id)
        yield fx.MBarrierArrive(mbarrier, expect=self.txcount, when=self.predicate)


@irdl_op_definition
class MBarrierTestWaitOp(DeclaringOp):
    name = "nvgpu.mbarrier.test.wait"

    barriers = operand_def(MBarrierGroupType)
    token = operand_def(MBarrierTokenType)
    mbar_id = operand_def(INDEX)
    wait_complete = result_def(i1)

    FORMAT = f"{_ONE} `,` $token {_TYPE} `,` type($token)"

    def effects(self) -> Iterator[fx.Effect]:
        mbarrier = fx.MBarrier(self.barriers, self.mbar_id)
        yield fx.MBarrierWait(mbarrier, token=self.token, outcome=self.wait_complete)


@irdl_op_definition
class MBarrierTryWaitParityOp(DeclaringOp):
    name = "nvgpu.mbarrier.try_wait.parity"

    barriers = operand_def(MBarrierGroupType)
    phase_parity = operand_def(i1)
    ticks = operand_def(INDEX)
    mbar_id = operand_def(INDEX)

    FORMAT = f"{_ONE} `,` $phase_parity `,` $ticks {_TYPE}"

    def effects(self) -> Iterator[fx.Effect]:
        yield fx.MBarrierWait(fx.MBarrier(self.barriers, self.mbar_id), self.phase_parity)
