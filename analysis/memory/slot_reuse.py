"""How often a ring may be refilled while an MMA still needs a tile of it.

The question is put to the IR as it is before the rewrite. A tile is *live* from its `local_load`
until each MMA that reads it is known to be complete. A ring allows no refill in that time, or one
if it has a spare slot. Where there would be more, the MMA has to be waited for at once.

If another partition refills the ring, any op that may signal counts as any number of refills.

A `wgmma` completes at a wait that counts it. For `tcgen05` the kernel's own correctness is the
proof: where it overwrites or frees the staging buffer, it has waited for the MMAs that read that.
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from xdsl.ir import Operation

from ...dialects import arith, ttg, ttng
from ...ir import effects as fx
from ...ir.interfaces import Choice
from ...ir.refusal import demand
from ...ir.structure import ancestor_in, following, last_around, ops_between, users
from .operand_paths import Mma
from .partitions import always_runs, is_true, partition_of
from .signals import is_signal, may_block, may_signal, surely_meets
from .tma_operands import Operand, Ring, TmaOperands

_TOO_MANY = 2
_MOST_COMMITS = 8
_DEEPEST = 6


class _LiveTile(NamedTuple):
    """`by` is a load, an MMA in flight, or None for a `wgmma` that only its own warps saw end."""

    by: Operation | None
    refills: int
    commits: int = 0
    is_overtaken: bool = False
    """Other ops ran before the `wgmma`'s wait, so Triton may take an earlier barrier for enough."""


_LiveTiles = frozenset[_LiveTile]


class SlotReuse:
    """What the ring needs if it gets `spare` more slots, 0 or 1."""

    def __init__(self, group: TmaOperands, ring: Ring, spare: int):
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
        self._staging_stores = {operand.store.op for operand in group.operands if operand.store}
        self._mmas: dict[Operation, list[Operation]] = {}
        self._completes: dict[Operation, list[set[Operation]]] = {}
        for operand in ring.operands:
            self._reads.setdefault(operand.mma, []).append(operand.load)
            self._mmas.setdefault(operand.load, []).append(operand.mma)
        self._last_reader = {load: last_around(load, own) for load, own in self._mmas.items()}
        self._find_completions(group, ring.operands)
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

    def _find_completions(self, group: TmaOperands, operands: Sequence[Operand]) -> None:
        """The ops by which the kernel shows that it has waited for a `tcgen05` MMA."""
        for buffer in dict.fromkeys(o.store.buffer for o in operands if o.store is not None):
            staging = group.stagings[buffer]
            mmas: set[Operation] = {
                r.mma for r in staging.readers if not isinstance(r.mma, ttng.WarpGroupDotOp)
            }
            ends = [op for op in staging.stores if always_runs(op)]
            last = last_around(buffer, (*staging.stores, *staging.holders, *mmas))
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
            for op in ops_between(load, dot):
                if isinstance(op, ttng.ArriveBarrierOp):
                    releases.append(op)
                elif releases and op not in self._staging_stores and _delays_arrival(op):
                    break
            else:
                if releases:
                    self.postponed[dot] = list(
                        dict.fromkeys([*self.postponed.get(dot, ()), *releases])
                    )
                    self._moved.update(releases)
                    self.waits[dot] = None

    def _follow(self, start: Operation) -> None:
        last = last_around(start, (*self._loads, *self._writes, *self._reads))
        live: _LiveTiles = frozenset()
        is_past = False
        op = start
        for op in chain([start], following(start)):
            live = self._step(op, live, 0)
            is_past |= op is last
            if is_past and not any(tile.by in self._reads for tile in live):
                break
        self._overwrite(op, frozenset(tile for tile in live if tile.by), _TOO_MANY)
        if start is self._ring.allocation:
            is_waited = isinstance(op.next_op, ttng.WarpGroupDotWaitOp | ttng.WaitBarrierOp)
            self.end = op.next_op if isinstance(op, Mma) and is_waited and op.next_op else op
            if any(tile.by is None and tile.is_overtaken for tile in live):
                self.barriers[self.end.next_op or self.end] = None

    def _step(self, op: Operation, live: _LiveTiles, depth: int) -> _LiveTiles:
        if not isinstance(op, ttng.WarpGroupDotWaitOp):
            live = frozenset(h._replace(is_overtaken=True) if _is_dot(h) else h for h in live)
        if op.regions:
            live = self._through_regions(op, live, depth + 1)
        for mmas in self._completes.get(op, ()):
            live = frozenset(tile for tile in live if tile.by not in mmas)
        if op in self._loads:
            return frozenset(tile for tile in live if tile.by is not op) | {_LiveTile(op, 0)}
        if op in self._writes:
            return self._overwrite(op, live, self._writes[op])
        if live and op not in self._moved and op not in self._staging_stores:
            live = self._apply(op, live)
        for release in self.postponed.get(op, ()):
            live = self._apply(release, live)
        return live

    def _through_regions(self, op: Operation, live: _LiveTiles, depth: int) -> _LiveTiles:
        """Any region may be skipped, and those of a loop may run again and again."""
        demand(depth <= _DEEPEST, "control flow is nested too deeply", op)
        while True:
            before = live
            for region in op.regions:
                for block in region.blocks:
                    inner = before if isinstance(op, Choice) and len(region.blocks) == 1 else live
                    for nested in block.ops:
                        inner = self._step(nested, inner, depth)
                    live |= inner
            if live == before or isinstance(op, Choice):
                return live

    def _apply(self, op: Operation, live: _LiveTiles) -> _LiveTiles:
        if isinstance(op, Mma) and op in self._reads:
            live = self._issue(op, live)
        for effect in fx.of(op).worst_case:
            if isinstance(effect, fx.Commit) and effect.queue is fx.Queue.WGMMA:
                live = frozenset(
                    tile._replace(commits=min(tile.commits + 1, _MOST_COMMITS))
                    if _is_dot(tile)
                    else tile
                    for tile in live
                )
            elif isinstance(effect, fx.Wait) and effect.queue is fx.Queue.WGMMA:
                live = _waited(live, effect.pending)
            elif isinstance(effect, fx.Barrier) and surely_meets(op):
                live = frozenset(tile for tile in live if tile.by)
            if self._is_shared and is_signal(effect):
                # The MMAs' own commit signals only once they are complete.
                is_own = isinstance(effect, fx.MBarrierArrive) and effect.after is fx.Queue.TCGEN05
                kept = frozenset(tile for tile in live if is_own and tile.by in self._reads)
                live = self._overwrite(op, live - kept, _TOO_MANY) | kept
        if isinstance(op, ttng.WarpGroupDotOp) and op in self.waits:
            live = _waited(live, 0)
        return live

    def _issue(self, mma: Mma, live: _LiveTiles) -> _LiveTiles:
        tiles = [tile for tile in live if tile.by in self._reads[mma]]
        refills = max((tile.refills for tile in tiles), default=0)
        if refills > self._spare:
            self.late = mma
        live -= {tile for tile in tiles if tile.by and self._last_reader[tile.by] is mma}
        is_awaited = not isinstance(mma, ttng.WarpGroupDotOp) and (
            mma in self.waits or _is_awaited(mma)
        )
        return live if is_awaited else live | {_LiveTile(mma, refills)}

    def _overwrite(self, op: Operation, live: _LiveTiles, count: int) -> _LiveTiles:
        after = {tile._replace(refills=min(tile.refills + count, _TOO_MANY)) for tile in live}
        for tile in [tile for tile in after if tile.refills > self._spare]:
            if isinstance(tile.by, Mma):
                self.waits[tile.by] = None
                after.remove(tile)
            elif tile.by is None:
                after.remove(tile)
                if op not in self._ring.frees or tile.is_overtaken:
                    self.barriers[op] = None
        return frozenset(after)


def _delays_arrival(op: Operation) -> bool:
    """Whether an arrival must stay above `op`, which may wait for the answer or signal in turn."""
    return any(may_block(each) or may_signal(each) for each in op.walk())


def _is_dot(tile: _LiveTile) -> bool:
    return isinstance(tile.by, ttng.WarpGroupDotOp)


def _waited(live: _LiveTiles, pending: int) -> _LiveTiles:
    return frozenset(
        tile._replace(by=None, commits=0) if _is_dot(tile) and tile.commits > pending else tile
        for tile in live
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
