"""Takes the middle partition out of a warp-specialised pipeline.

Triton gives the register trip a partition of its own, the *relay*, between the one that issues TMA
and the one that issues the MMA:

    relay:     wait(filled); load; arrive(drained); wait(free); store; arrive(ready)
    consumer:  wait(ready); MMA; signal(free)

Where both loops provably handle the same tile in each trip, the consumer takes the relay's place
at the ring: it waits on `filled` instead of `ready`, and signals `drained` instead of `free`.
"""

from __future__ import annotations

from collections.abc import Iterator

from xdsl.ir import BlockArgument, Operation, OpResult, SSAValue
from xdsl.pattern_rewriter import PatternRewriter
from xdsl.rewriter import InsertPoint

from ...analysis.accesses import accesses_of
from ...dialects import arith, scf, ttg, ttng
from ...dialects import effects as fx
from .feed import Feed
from .refusal import Refusal, demand
from .routes import allocation_of
from .structure import (
    ancestors,
    append_results,
    append_yielded,
    captures_of,
    erase_unused,
    is_true,
    partition_of,
    uncaptured,
    users,
)

_LONGEST_SLICE = 64


class Relay:
    """A relay that can be bypassed. Anything else is refused."""

    def __init__(self, feed: Feed):
        demand(len(feed.routes) == 1, "the relaying partition loads in several places")
        [(self.load, route)], [ring] = feed.routes.items(), feed.rings.values()
        demand(len(route.stores) == 1 and not route.readers, "the tile is relayed more than once")
        store = route.stores[0].op
        mmas = [operand.mma for operand in feed.operands]
        self._loops, self._twins = _loops_around(self.load), _loops_around(mmas[0])
        for op in ring.refills:
            demand(
                _run_alike(_loops_around(op), self._loops), "the ring is filled in other trips", op
            )
        demand(len(ring.refills) == 1, "the ring is filled in several places")
        demand(_run_alike(self._twins, self._loops), "the partitions' loops may differ", mmas[0])
        self._filled, self._drained, self._free, self._ready = _handshakes(self.load, store)
        self._awaited = _other_end(self._ready.alloc, self._ready)
        self._signal = _other_end(self._free.alloc, self._free)
        self._check_consumer(mmas)
        _check_copyable([self.load.src, *self._filled.operands, self._drained.alloc], self._loops)
        self.fences: list[Operation] = [
            op
            for block in (partition_of(self.load), partition_of(mmas[0]))
            for op in (block.walk() if block else ())
            if isinstance(op, ttng.FenceAsyncSharedOp)
        ]
        self._copies: dict[SSAValue, SSAValue] = {}

    def _check_consumer(self, mmas: list[Operation]) -> None:
        """Store n must be the one that MMA n reads."""
        awaited, signal = self._awaited, self._signal
        order = {op: position for position, op in enumerate(self._twins[0].body.ops)}
        is_bracketed = all(
            order.get(awaited, len(order)) < order.get(mma, -1) <= order.get(signal, -1)
            for mma in mmas
        )
        reason = "the MMA is not known to read each relayed tile once"
        demand(is_bracketed, reason, mmas[0])
        if not isinstance(awaited, ttng.WaitBarrierOp) or not is_true(awaited.pred):
            raise Refusal(reason, awaited)
        arrivals = [
            effect
            for effect in fx.effects_of(signal) or ()
            if isinstance(effect, fx.MBarrierArrive)
            and allocation_of(effect.mbarrier.buffer) is allocation_of(self._free.alloc)
        ]
        demand(len(arrivals) == 1 and arrivals[0].count == 1, reason, signal)
        demand(all(map(is_true, arrivals[0].conditions)), reason, signal)
        demand(_first_parity(awaited.phase, self._twins) == 0, reason, awaited)
        demand(_first_parity(self._free.phase, self._loops) == 1, reason, self._free)

    def hand_over(self, rewriter: PatternRewriter) -> tuple[SSAValue, Operation]:
        """Put the consumer in the relay's place. Gives its slot, and the op to view that before."""
        slot, barrier, phase, drained = (
            self._copy(value, rewriter)
            for value in (
                self.load.src,
                self._filled.alloc,
                self._filled.phase,
                self._drained.alloc,
            )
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
        """Erase the relay's side of the handshakes, and its loops if nothing else is in them."""
        for op in (self._filled, self._drained, self._free, self._ready):
            rewriter.erase(op)
        body = self._loops[0].body
        erase_unused((op for op in body.ops if isinstance(op, ttg.MemDescIndexOp)), rewriter)

    def _copy(self, value: SSAValue, rewriter: PatternRewriter) -> SSAValue:
        """What `value` is in the relay, computed in the same trip of the consumer."""
        if value not in self._copies:
            owner = value.owner
            loop = owner.parent_op() if isinstance(value, BlockArgument) else owner
            if isinstance(loop, scf.ForOp) and loop in self._loops:
                self._copy_carried(value, loop, rewriter)
            elif _is_shared(value):
                self._copies[value] = self._capture(uncaptured(value))
            else:
                assert isinstance(value, OpResult)
                mapping = {operand: self._copy(operand, rewriter) for operand in value.op.operands}
                if value not in self._copies:  # A counter's update is copied with the counter.
                    copy = rewriter.insert(value.op.clone(mapping), self._place_for(value.op))
                    self._copies[value] = copy.results[value.index]
        return self._copies[value]

    def _copy_carried(self, value: SSAValue, loop: scf.ForOp, rewriter: PatternRewriter) -> None:
        twin = self._twins[self._loops.index(loop)]
        if value is loop.body.block.args[0]:
            self._copies[value] = twin.body.block.args[0]
            return
        first, argument, later, result = _carried(value, loop)
        start = self._copy(first, rewriter)
        if value in self._copies:
            return
        twin.operands = [*twin.operands, start]
        body = twin.body.block
        self._copies[argument] = body.insert_arg(argument.type, len(body.args))
        [self._copies[result]] = append_results(twin, [start])
        append_yielded(body, [start])
        position = len(twin.res) - 1
        assert body.last_op is not None
        body.last_op.operands[position] = self._copy(later, rewriter)

    def _place_for(self, op: Operation) -> InsertPoint:
        parent = op.parent_op()
        if isinstance(op, arith.ConstantOp) or parent not in self._loops:
            return InsertPoint.before(self._twins[-1])
        level = self._loops.index(parent)
        return InsertPoint.before(self._twins[level - 1] if level else self._awaited)

    def _capture(self, value: SSAValue) -> SSAValue:
        block = partition_of(self._awaited)
        assert block is not None
        captor = block.parent_op()
        if not isinstance(captor, ttg.WarpSpecializePartitionsOp):
            return value
        if value not in captor.operands:
            captor.operands = [*captor.operands, value]
            for region in captor.regions:
                region.block.insert_arg(value.type, len(region.block.args))
        return block.args[list(captor.operands).index(value)]


def _loops_around(op: Operation) -> list[scf.ForOp]:
    """The loops between `op` and its partition, innermost first."""
    loops: list[scf.ForOp] = []
    for outer in ancestors(op):
        if isinstance(outer, ttg.WarpSpecializeOp | ttg.WarpSpecializePartitionsOp) and loops:
            return loops
        if not isinstance(outer, scf.ForOp):
            break
        loops.append(outer)
    raise Refusal("the tile goes to another partition, but not from loop to loop", op)


def _specialization(op: Operation) -> Operation | None:
    return next((outer for outer in ancestors(op) if isinstance(outer, ttg.WarpSpecializeOp)), None)


def _run_alike(first: list[scf.ForOp], second: list[scf.ForOp]) -> bool:
    """Whether two nests, in partitions of one op, make the same trips."""
    if len(first) != len(second) or _specialization(first[0]) is not _specialization(second[0]):
        return False
    pairs = list(zip(first, second, strict=True))
    counters = {a.body.block.args[0]: b.body.block.args[0] for a, b in pairs}

    def same(a: SSAValue, b: SSAValue, depth: int = 0) -> bool:
        a, b = uncaptured(a), uncaptured(b)
        if a is b or counters.get(a) is b:
            return True
        if not isinstance(a, OpResult) or not isinstance(b, OpResult) or depth > 6:
            return False
        return (
            _is_arithmetic(a.op)
            and (a.op.name, a.op.properties, a.type) == (b.op.name, b.op.properties, b.type)
            and all(
                same(x, y, depth + 1) for x, y in zip(a.op.operands, b.op.operands, strict=True)
            )
        )

    return all(
        a.properties == b.properties and all(map(same, a.operands[:3], b.operands[:3]))
        for a, b in pairs
    )


def _is_arithmetic(op: Operation) -> bool:
    return isinstance(op, arith.ConstantOp | arith.Elementwise) and len(op.results) == 1


def _handshakes(
    load: ttg.LocalLoadOp, store: Operation
) -> tuple[ttng.WaitBarrierOp, ttng.ArriveBarrierOp, ttng.WaitBarrierOp, ttng.ArriveBarrierOp]:
    """The relay's two waits and two arrivals. It must do nothing else that another could see."""
    block = partition_of(load)
    assert block is not None
    visible = [op for op in block.walk() if not op.regions and _is_visible(op)]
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
            and all(is_true(getattr(op, "pred", None)) for op in visible)
            and drained.count.value.data == ready.count.value.data == 1
        ):
            return filled, drained, free, ready
        case _:
            raise Refusal("the partition that loads the tile does more than relay it")


def _is_visible(op: Operation) -> bool:
    return accesses_of(op) != ()


def _other_end(barrier: SSAValue, ours: Operation) -> Operation:
    """The one other op that waits or arrives on a lone mbarrier that counts one arrival."""
    allocation = allocation_of(barrier)
    reason = "the mbarriers between the partitions have other uses"
    if not isinstance(allocation, ttg.LocalAllocOp):
        raise Refusal(reason, ours)
    demand(max(ttg.memdesc_of(allocation.result).get_shape()) == 1, reason, allocation)
    others: list[Operation] = []
    for op in _uses_of_names(allocation.result):
        if isinstance(op, ttng.InitBarrierOp):
            demand(op.count.value.data == 1, reason, op)
            holder = _specialization(ours)
            demand(holder is not None and op.parent is holder.parent, reason, op)
        elif op is not ours and not isinstance(op, ttng.InvalBarrierOp | ttg.LocalDeallocOp):
            others.append(op)
    demand(len(others) == 1, reason, allocation)
    return others[0]


def _uses_of_names(buffer: SSAValue) -> Iterator[Operation]:
    names = [buffer]
    for name in names:
        for op in users(name):
            if isinstance(op, ttg.MemDescIndexOp):
                names.append(op.result)
            elif isinstance(op, ttg.WarpSpecializePartitionsOp):
                names += captures_of(name, op)
            else:
                yield op


def _carried(value: SSAValue, loop: scf.ForOp) -> tuple[SSAValue, SSAValue, SSAValue, SSAValue]:
    """The first value, argument, next value and result of what the loop carries as `value`."""
    assert isinstance(value, BlockArgument | OpResult)
    index = value.index - isinstance(value, BlockArgument)
    body = loop.body.block
    assert body.last_op is not None
    return (
        loop.iter_args[index],
        body.args[index + 1],
        body.last_op.operands[index],
        loop.res[index],
    )


def _first_parity(phase: SSAValue, loops: list[scf.ForOp]) -> int | None:
    """The first value of a phase that flips with each trip of the innermost of `loops`."""
    flip = phase.owner
    if not isinstance(flip, arith.XOrIOp) or arith.constant_int(flip.rhs) != 1:
        return None
    value, later = flip.lhs, phase
    for loop in loops:
        if value not in loop.body.block.args[1:]:
            return None
        value, _, handed_on, result = _carried(value, loop)
        if handed_on is not later:
            return None
        later = result
    start = arith.constant_int(uncaptured(value))
    return None if start is None else start ^ 1


def _is_shared(value: SSAValue) -> bool:
    """Whether `value` comes from outside the partitions. Constants are copied instead."""
    owner = uncaptured(value).owner
    op = owner if isinstance(owner, Operation) else owner.first_op
    is_constant = isinstance(value.owner, arith.ConstantOp)
    return not is_constant and op is not None and partition_of(op) is None


def _check_copyable(values: list[SSAValue], loops: list[scf.ForOp]) -> None:
    """Refuse unless `values` can be computed in another partition, before the load's trip."""
    pending, seen = list(values), set[SSAValue]()
    while pending:
        value = pending.pop()
        if value in seen or _is_shared(value):
            continue
        seen.add(value)
        owner = value.owner
        op = owner if isinstance(owner, Operation) else owner.parent_op()
        reason = "the MMA's partition cannot compute the ring's slot"
        demand(len(seen) < _LONGEST_SLICE, reason)
        if isinstance(op, scf.ForOp) and op in loops:
            if value is not op.body.block.args[0]:
                first, _, later, _ = _carried(value, op)
                pending += (first, later)
        elif isinstance(owner, Operation) and (
            _is_arithmetic(owner) or isinstance(owner, ttg.MemDescIndexOp)
        ):
            demand(not any(operand.owner in loops for operand in owner.operands), reason, owner)
            pending += owner.operands
        else:
            raise Refusal(reason, op)
