"""How often a ring may be refilled while an MMA still needs a tile of it.

The question is put to the IR as it is before the rewrite. A tile is *held* from its `local_load`
until each MMA that reads it is known to be complete. A ring allows no refill in that time, or one
if it has a spare slot. Where there would be more, the MMA has to be waited for at once.

If another partition refills the ring, any op that may signal counts as any number of refills.

A `wgmma` completes at a wait that counts it. For `tcgen05` the kernel's own correctness is the
proof: where it overwrites or frees the staging buffer, it has waited for the MMAs that read that.
"""

from collections.abc import Sequence
from itertools import chain, takewhile
from typing import NamedTuple

from xdsl.ir import Operation

from ...analysis.control import is_choice
from ...analysis.signals import is_signal, may_block, may_signal, surely_meets
from ...dialects import arith, ttg, ttng
from ...dialects import effects as fx
from ..support.refusal import demand
from .feed import Feed, Operand, Ring
from .routes import Mma
from .structure import (
    ancestor_in,
    following,
    is_true,
    last_holder,
    partition_of,
    users,
)

_TOO_MANY = 2
_MOST_COMMITS = 8
_DEEPEST = 6


class _Hold(NamedTuple):
    """`by` is a load, an MMA in flight, or None for a `wgmma` that only its own warps saw end."""

    by: Operation | None
    refills: int
    commits: int = 0
    is_overtaken: bool = False
    """Other ops ran before the `wgmma`'s wait, so Triton may take an earlier barrier for enough."""


_Holds = frozenset[_Hold]


class Holds:
    """What the ring needs if it gets `spare` more slots, 0 or 1."""

    def __init__(self, feed: Feed, ring: Ring, spare: int):
        self.late: Operation | None = None
        """An MMA that starts only after its tile may have gone. No wait can mend that."""
        self.waits: dict[Mma, None] = {}
        """The MMAs to wait for at once."""
        self.barriers: dict[Operation, None] = {}
        """The ops that need a barrier first, so that all warps' dots are complete."""
        self.postponed: dict[Operation, list[Operation]] = {}
        """For a dot, the arrivals before it that must move behind its wait."""
        self.end: Operation = ring.allocation
        """The op of the allocation's block until which the ring must live."""
        self._ring, self._spare = ring, spare
        self._loads: set[Operation] = set(ring.loads)
        self._writes: dict[Operation, int] = dict.fromkeys(ring.refills, 1)
        self._writes |= dict.fromkeys(ring.frees, _TOO_MANY)
        self._reads: dict[Operation, list[Operation]] = {}
        self._fillers = set(map(partition_of, ring.refills))
        self._moved: set[Operation] = set()
        self._staging_stores = {operand.store.op for operand in feed.operands if operand.store}
        self._mmas: dict[Operation, list[Operation]] = {}
        self._completes: dict[Operation, list[set[Operation]]] = {}
        for operand in ring.operands:
            self._reads.setdefault(operand.mma, []).append(operand.load)
            self._mmas.setdefault(operand.load, []).append(operand.mma)
        self._last_reader = {load: last_holder(load, own) for load, own in self._mmas.items()}
        self._find_completions(feed, ring.operands)
        self._find_early_releases()
        for block in dict.fromkeys(map(partition_of, ring.loads)):
            self._is_shared = not self._fillers <= {block}
            is_beside = block is None or block is partition_of(ring.allocation)
            start = ring.allocation if block is None or is_beside else block.first_op
            assert start is not None
            known = -1
            while known != len(self.waits):
                known = len(self.waits)
                self._follow(start)

    def _find_completions(self, feed: Feed, operands: Sequence[Operand]) -> None:
        """The ops by which the kernel shows that it has waited for a `tcgen05` MMA."""
        for buffer in dict.fromkeys(o.store.buffer for o in operands if o.store is not None):
            staging = feed.stagings[buffer]
            mmas: set[Operation] = {
                r.mma for r in staging.readers if not isinstance(r.mma, ttng.WarpGroupDotOp)
            }
            ends = [op for op in staging.stores if is_true(getattr(op, "pred", None))]
            last = last_holder(buffer, (*staging.stores, *staging.holders, *mmas))
            within = [
                op for op in (*staging.holders, *mmas) if ancestor_in(last.parent, op) is last
            ]
            if within and mmas.isdisjoint(within):
                ends.append(last)
            for op in ends:
                self._completes.setdefault(op, []).append(mmas)

    def _find_early_releases(self) -> None:
        """An arrival can wait for the dot if nothing else on the way can block."""
        for load, dot in self._last_reader.items():
            if not isinstance(dot, ttng.WarpGroupDotOp) or self._fillers <= {partition_of(load)}:
                continue
            releases: list[Operation] = []
            for op in takewhile(lambda op, dot=dot: op is not dot, following(load)):
                if isinstance(op, ttng.ArriveBarrierOp):
                    releases.append(op)
                elif releases and op not in self._staging_stores and _holds_back_arrival(op):
                    break
            else:
                if releases:
                    self.postponed[dot] = list(
                        dict.fromkeys([*self.postponed.get(dot, ()), *releases])
                    )
                    self._moved.update(releases)
                    self.waits[dot] = None

    def _follow(self, start: Operation) -> None:
        last = last_holder(start, (*self._loads, *self._writes, *self._reads))
        holds: _Holds = frozenset()
        is_past = False
        op = start
        for op in chain([start], following(start)):
            holds = self._step(op, holds, 0)
            is_past |= op is last
            if is_past and not any(hold.by in self._reads for hold in holds):
                break
        self._overwrite(op, frozenset(hold for hold in holds if hold.by), _TOO_MANY)
        if start is self._ring.allocation:
            is_waited = isinstance(op.next_op, ttng.WarpGroupDotWaitOp | ttng.WaitBarrierOp)
            self.end = op.next_op if isinstance(op, Mma) and is_waited and op.next_op else op
            if any(hold.by is None and hold.is_overtaken for hold in holds):
                self.barriers[self.end.next_op or self.end] = None

    def _step(self, op: Operation, holds: _Holds, depth: int) -> _Holds:
        if not isinstance(op, ttng.WarpGroupDotWaitOp):
            holds = frozenset(h._replace(is_overtaken=True) if _is_dot(h) else h for h in holds)
        if op.regions:
            holds = self._through_regions(op, holds, depth + 1)
        for mmas in self._completes.get(op, ()):
            holds = frozenset(hold for hold in holds if hold.by not in mmas)
        if op in self._loads:
            return frozenset(hold for hold in holds if hold.by is not op) | {_Hold(op, 0)}
        if op in self._writes:
            return self._overwrite(op, holds, self._writes[op])
        if holds and op not in self._moved and op not in self._staging_stores:
            holds = self._apply(op, holds)
        for release in self.postponed.get(op, ()):
            holds = self._apply(release, holds)
        return holds

    def _through_regions(self, op: Operation, holds: _Holds, depth: int) -> _Holds:
        """Any region may be skipped, and those of a loop may run again and again."""
        demand(depth <= _DEEPEST, "control flow is nested too deeply", op)
        while True:
            before = holds
            for region in op.regions:
                for block in region.blocks:
                    inner = before if is_choice(op) and len(region.blocks) == 1 else holds
                    for nested in block.ops:
                        inner = self._step(nested, inner, depth)
                    holds |= inner
            if holds == before or is_choice(op):
                return holds

    def _apply(self, op: Operation, holds: _Holds) -> _Holds:
        if isinstance(op, Mma) and op in self._reads:
            holds = self._issue(op, holds)
        effects = fx.effects_of(op)
        for effect in (fx.Unknown(),) if effects is None else effects:
            if isinstance(effect, fx.Commit) and effect.queue is fx.Queue.WGMMA:
                holds = frozenset(
                    hold._replace(commits=min(hold.commits + 1, _MOST_COMMITS))
                    if _is_dot(hold)
                    else hold
                    for hold in holds
                )
            elif isinstance(effect, fx.Wait) and effect.queue is fx.Queue.WGMMA:
                holds = _waited(holds, effect.pending)
            elif isinstance(effect, fx.Barrier) and surely_meets(op):
                holds = frozenset(hold for hold in holds if hold.by)
            if self._is_shared and is_signal(effect):
                # The MMAs' own commit signals only once they are complete.
                is_own = isinstance(effect, fx.MBarrierArrive) and effect.after is fx.Queue.TCGEN05
                kept = frozenset(hold for hold in holds if is_own and hold.by in self._reads)
                holds = self._overwrite(op, holds - kept, _TOO_MANY) | kept
        if isinstance(op, ttng.WarpGroupDotOp) and op in self.waits:
            holds = _waited(holds, 0)
        return holds

    def _issue(self, mma: Mma, holds: _Holds) -> _Holds:
        tiles = [hold for hold in holds if hold.by in self._reads[mma]]
        refills = max((hold.refills for hold in tiles), default=0)
        if refills > self._spare:
            self.late = mma
        holds -= {hold for hold in tiles if hold.by and self._last_reader[hold.by] is mma}
        is_awaited = not isinstance(mma, ttng.WarpGroupDotOp) and (
            mma in self.waits or _is_awaited(mma)
        )
        return holds if is_awaited else holds | {_Hold(mma, refills)}

    def _overwrite(self, op: Operation, holds: _Holds, count: int) -> _Holds:
        after = {hold._replace(refills=min(hold.refills + count, _TOO_MANY)) for hold in holds}
        for hold in [hold for hold in after if hold.refills > self._spare]:
            if isinstance(hold.by, Mma):
                self.waits[hold.by] = None
                after.remove(hold)
            elif hold.by is None:
                after.remove(hold)
                if op not in self._ring.frees or hold.is_overtaken:
                    self.barriers[op] = None
        return frozenset(after)


def _holds_back_arrival(op: Operation) -> bool:
    """Whether an arrival must stay above `op`, which may wait for the answer or signal in turn."""
    return any(may_block(each) or may_signal(each) for each in op.walk())


def _is_dot(hold: _Hold) -> bool:
    return isinstance(hold.by, ttng.WarpGroupDotOp)


def _waited(holds: _Holds, pending: int) -> _Holds:
    return frozenset(
        hold._replace(by=None, commits=0) if _is_dot(hold) and hold.commits > pending else hold
        for hold in holds
    )


def _is_awaited(mma: ttng.TCGen5MMAOp | ttng.TCGen5MMAScaledOp) -> bool:
    """Whether the next op waits on an mbarrier made for this MMA alone."""
    wait = mma.next_op
    if not isinstance(wait, ttng.WaitBarrierOp) or arith.constant_int(wait.phase) != 0:
        return False
    barrier = wait.alloc
    signals = dict(zip(mma.barriers, mma.barrier_preds, strict=True))
    if barrier not in signals or not is_true(signals[barrier]):
        return False
    others = (ttng.InitBarrierOp, ttng.InvalBarrierOp, ttg.LocalDeallocOp)
    return (
        (is_true(wait.pred) or wait.pred is mma.pred)
        and isinstance(barrier.owner, ttg.LocalAllocOp)
        and barrier.owner.parent is mma.parent
        and all(op in (mma, wait) or isinstance(op, others) for op in users(barrier))
    )
