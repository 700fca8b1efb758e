"""Takes the middle partition out of a warp-specialised pipeline.

Triton gives the trip through registers a partition of its own, between the one that issues TMA and
the one that issues the MMA:

    staging:   wait(filled); load; arrive(drained); wait(free); store; arrive(ready)
    consumer:  wait(ready); MMA; signal(free)

Where both loops provably handle the same tile in each trip, the consumer takes the staging
partition's place: it waits on `filled` instead of `ready`, and signals `drained` instead of `free`.
"""

from collections.abc import Sequence

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter

from ...analysis.memory.accesses import accesses_of
from ...analysis.memory.matching_loops import first_parity, make_same_trips, nest_around
from ...analysis.memory.partitions import (
    allocation_of,
    always_runs,
    is_true,
    names_of,
    partition_of,
    specialization_of,
)
from ...analysis.memory.tma_operands import Ring, TmaOperands
from ...dialects import ttg, ttng
from ...ir import effects as fx
from ...ir.refusal import Refusal, demand
from ...ir.structure import users
from ...rewriting.editing import erase_unused
from .copier import Copier


class StagingPartition:
    """One that can be bypassed. Anything else is refused."""

    def __init__(self, group: TmaOperands, ring: Ring):
        demand(len(ring.loads) == 1, "the staging partition loads in several places")
        [self.load] = ring.loads
        path = group.paths[self.load]
        demand(len(path.stores) == 1 and not path.readers, "the tile is staged more than once")
        store = path.stores[0].op
        mmas = [operand.mma for operand in ring.operands]
        self._loops, self._twins = nest_around(self.load), nest_around(mmas[0])
        for op in ring.refills:
            demand(
                make_same_trips(nest_around(op), self._loops),
                "the ring is filled in other trips",
                op,
            )
        demand(len(ring.refills) == 1, "the ring is filled in several places")
        demand(
            make_same_trips(self._twins, self._loops), "the partitions' loops may differ", mmas[0]
        )
        self._filled, self._drained, self._free, self._ready = _handshakes(self.load, store)
        self._awaited = _other_end(self._ready.alloc, self._ready)
        self._signal = _other_end(self._free.alloc, self._free)
        self._check_consumer(mmas)
        self._copier = Copier(self._ring_values(), self._loops, self._twins, self._awaited)
        self.fences: list[Operation] = [
            op
            for block in (partition_of(self.load), partition_of(mmas[0]))
            for op in (block.walk() if block else ())
            if isinstance(op, ttng.FenceAsyncSharedOp)
        ]

    def _ring_values(self) -> list[SSAValue]:
        return [self.load.src, self._filled.alloc, self._filled.phase, self._drained.alloc]

    def _check_consumer(self, mmas: Sequence[Operation]) -> None:
        """Store n must be the one that MMA n reads."""
        awaited, signal = self._awaited, self._signal
        order = {op: position for position, op in enumerate(self._twins[0].body.ops)}
        is_bracketed = all(
            order.get(awaited, len(order)) < order.get(mma, -1) <= order.get(signal, -1)
            for mma in mmas
        )
        reason = "the MMA is not known to read each staged tile once"
        demand(is_bracketed, reason, mmas[0])
        if not isinstance(awaited, ttng.WaitBarrierOp) or not is_true(awaited.pred):
            raise Refusal(reason, awaited)
        arrivals = [
            effect
            for effect in fx.of(signal).sure(fx.MBarrierArrive)
            if allocation_of(effect.mbarrier.buffer) is allocation_of(self._free.alloc)
        ]
        demand(len(arrivals) == 1 and arrivals[0].count == 1, reason, signal)
        demand(all(map(is_true, arrivals[0].conditions)), reason, signal)
        demand(first_parity(awaited.phase, self._twins) == 0, reason, awaited)
        demand(first_parity(self._free.phase, self._loops) == 1, reason, self._free)

    def hand_over(self, rewriter: PatternRewriter) -> tuple[SSAValue, Operation]:
        """Put the consumer in our place. Gives its slot, and the op to view that before."""
        slot, barrier, phase, drained = (
            self._copier.copy(v, rewriter) for v in self._ring_values()
        )
        old = [value.owner for op in (self._awaited, self._signal) for value in op.operands]
        wait = ttng.WaitBarrierOp(barrier, phase)
        rewriter.replace(self._awaited, wait)
        free = allocation_of(self._free.alloc)
        self._signal.operands = [
            drained if allocation_of(value) is free else value for value in self._signal.operands
        ]
        erase_unused((op for op in old if isinstance(op, ttg.MemDescIndexOp)), rewriter)
        assert wait.next_op is not None
        return slot, wait.next_op

    def retire(self, rewriter: PatternRewriter) -> None:
        """Erase our side of the handshakes."""
        for op in (self._filled, self._drained, self._free, self._ready):
            rewriter.erase(op)
        body = self._loops[0].body
        erase_unused((op for op in body.ops if isinstance(op, ttg.MemDescIndexOp)), rewriter)


def _handshakes(
    load: ttg.LocalLoadOp, store: Operation
) -> tuple[ttng.WaitBarrierOp, ttng.ArriveBarrierOp, ttng.WaitBarrierOp, ttng.ArriveBarrierOp]:
    """Its two waits and two arrivals. It must do nothing else that another could see."""
    block = partition_of(load)
    assert block is not None
    visible = [op for op in block.walk() if not op.regions and accesses_of(op) != []]
    match visible:
        case [
            ttng.WaitBarrierOp() as filled,
            loaded,
            ttng.ArriveBarrierOp() as drained,
            ttng.WaitBarrierOp() as free,
            stored,
            ttng.ArriveBarrierOp() as ready,
        ] if (
            (loaded, stored) == (load, store)
            and all(op.parent is load.parent for op in visible)
            and all(map(always_runs, visible))
            and drained.count.value.data == ready.count.value.data == 1
        ):
            return filled, drained, free, ready
        case _:
            raise Refusal("the partition that loads the tile does more than stage it")


def _other_end(barrier: SSAValue, ours: Operation) -> Operation:
    """The one other op that waits or arrives on a lone mbarrier that counts one arrival."""
    allocation = allocation_of(barrier)
    reason = "the mbarriers between the partitions have other uses"
    if not isinstance(allocation, ttg.LocalAllocOp):
        raise Refusal(reason, ours)
    demand(max(ttg.memdesc_of(allocation.result).get_shape()) == 1, reason, allocation)
    others: list[Operation] = []
    for op in (op for name in names_of(allocation.result) for op in users(name)):
        if isinstance(op, ttg.MemDescIndexOp | ttg.WarpSpecializePartitionsOp):
            continue
        if isinstance(op, ttng.InitBarrierOp):
            demand(op.count.value.data == 1, reason, op)
            holder = specialization_of(ours)
            demand(holder is not None and op.parent is holder.parent, reason, op)
        elif op is not ours and not isinstance(op, ttng.InvalBarrierOp | ttg.LocalDeallocOp):
            others.append(op)
    demand(len(others) == 1, reason, allocation)
    return others[0]
