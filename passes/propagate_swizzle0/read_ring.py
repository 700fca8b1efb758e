"""The pattern that lets MMAs read a tile where TMA put it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, RewritePattern
from xdsl.rewriter import InsertPoint

from ...dialects import ttg, ttng
from ...layouts import LinearLayout
from ...syntax.diagnostics import remark
from ..support.refusal import Refusal, demand, explained
from .descriptors import retype
from .feed import Feed, Operand, Ring, is_filled_by_tma
from .holds import Holds
from .relay import Relay
from .room import Claim, Room, Rooms
from .routes import Mma, feeds_mma, route_of
from .spare_slot import add_spare_slot, can_take_spare_slot
from .structure import (
    ancestor_in,
    drop_captures,
    erase_unused,
    following,
    preceding,
)
from .waits import respell_wait, wait_at_once


class _Plan(NamedTuple):
    ring: Ring
    holds: Holds
    claims: list[Claim]
    deepens: bool


@dataclass
class ReadRingDirectly(RewritePattern):
    """`local_load -> (reshape | trans)* -> store -> MMA` becomes `memdesc views -> MMA`.

    The ring and its descriptor lose their swizzle, and the staging buffer goes. The fences that its
    stores needed are left in place, and listed in `fences`; `mmas` lists those that were changed.
    """

    rooms: Rooms = field(default_factory=Rooms)
    deepen: bool = True
    fences: list[Operation] = field(default_factory=list[Operation])
    mmas: list[Mma] = field(default_factory=list[Mma])
    _seen: set[Operation] = field(default_factory=set[Operation])

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        if not isinstance(op, ttg.LocalLoadOp) or op in self._seen:
            return
        if not feeds_mma(route_of(op.result)) or not is_filled_by_tma(op):
            return
        with explained(op, "the tile stays in registers"):
            feed = Feed(op, self._seen)
            relays = [Relay(feed, ring) for ring in feed.rings.values() if ring.is_relayed]
            self._rewrite(feed, self._plan_all(feed), relays, rewriter)

    def _plan_all(self, feed: Feed) -> list[_Plan]:
        room = self.rooms.around(feed.operands[0].load)
        plans: list[_Plan] = []
        try:
            for ring in feed.rings.values():
                if not ring.is_relayed:
                    plans.append(self._plan(feed, ring, room))
        except Refusal:
            room.give_back([claim for plan in plans for claim in plan.claims])
            raise
        return plans

    def _plan(self, feed: Feed, ring: Ring, room: Room) -> _Plan:
        stagings = dict.fromkeys(op.store.buffer for op in ring.operands if op.store is not None)
        freed = [room.freed(buffer) for buffer in stagings]
        holds = Holds(feed, ring, spare=0)
        if (holds.waits or holds.late) and self.deepen and can_take_spare_slot(ring.allocation):
            deeper = Holds(feed, ring, spare=1)
            gains = not deeper.late and (holds.late or len(deeper.waits) < len(holds.waits))
            claims = [*freed, room.kept_until(ring.allocation, deeper.end)]
            claims.append(room.spare_slot(ring.allocation))
            if gains and room.take(claims):
                return _Plan(ring, deeper, claims, deepens=True)
        demand(
            not holds.late, "its slot may be refilled or released before the MMA starts", holds.late
        )
        claims = [*freed, room.kept_until(ring.allocation, holds.end)]
        demand(room.take(claims), "shared memory has no room to keep it until the MMA")
        return _Plan(ring, holds, claims, deepens=False)

    def _rewrite(
        self, feed: Feed, plans: list[_Plan], relays: list[Relay], rewriter: PatternRewriter
    ) -> None:
        _change_layout(feed, rewriter)
        tiles: dict[ttg.LocalLoadOp, tuple[SSAValue, Operation]] = {}
        for ring, holds, _, deepens in plans:
            _explain(ring, holds, deepens)
            self.fences += (fence for operand in ring.operands for fence in _fences_before(operand))
            self.mmas += (operand.mma for operand in ring.operands)
            if not ring.frees and holds.end is not ring.allocation:
                _free_after(holds.end, ring, rewriter)
            if deepens:
                add_spare_slot(ring.allocation, rewriter)
            tiles |= {load: (load.src, load) for load in ring.loads}
        for relay in relays:
            remark(
                relay.load, "the MMA's partition now waits for this tile and reads it in the ring"
            )
            self.fences += relay.fences
            tiles[relay.load] = relay.hand_over(rewriter)
        _feed_views(feed, tiles, rewriter)
        _remove_register_trip(feed, rewriter)
        for plan in plans:
            _protect_slots(plan.holds, rewriter)
        for relay in relays:
            relay.retire(rewriter)


def _fences_before(operand: Operand) -> Iterator[Operation]:
    end = ancestor_in(operand.load.parent, operand.mma)
    between = takewhile(lambda op: op is not end, following(operand.load))
    return (op for op in between if isinstance(op, ttng.FenceAsyncSharedOp))


def _protect_slots(holds: Holds, rewriter: PatternRewriter) -> None:
    for mma in holds.waits:
        wait_at_once(mma, rewriter)
    for dot, releases in holds.postponed.items():
        done = dot.next_op if isinstance(dot.next_op, ttng.WarpGroupDotWaitOp) else dot
        for release in reversed(releases):
            release.detach()
            rewriter.insert(release, InsertPoint.after(done))
    for op in holds.barriers:
        where = _after_last_wait(op)
        barrier = ttg.barrier(op)
        if where.insert_before is None or not barrier.is_structurally_equivalent(
            where.insert_before
        ):
            rewriter.insert(barrier, where)


def _explain(ring: Ring, holds: Holds, deepens: bool) -> None:
    how = ""
    if deepens:
        how = "; the ring gets one more slot, so that the MMA can stay in flight"
    elif holds.postponed:
        how = "; its slot is released only after the MMA"
    elif holds.waits:
        how = "; the MMA is waited for before the refill"
    remark(ring.loads[-1], f"the MMA now reads this tile where TMA puts it{how}")


def _after_last_wait(refill: Operation) -> InsertPoint:
    """A barrier there serves the refills of other rings too."""
    for op in preceding(refill):
        if isinstance(op, ttng.WarpGroupDotWaitOp):
            return InsertPoint.after(op)
        if op.regions or isinstance(op, Mma):
            break
    return InsertPoint.before(refill)


def _free_after(end: Operation, ring: Ring, rewriter: PatternRewriter) -> None:
    """Triton reuses a buffer's bytes after its last use, which must not be an MMA in flight."""
    where = InsertPoint.after(end) if end.next_op is not None else InsertPoint.before(end)
    rewriter.insert(ttg.LocalDeallocOp(ring.allocation.result), where)


def _change_layout(feed: Feed, rewriter: PatternRewriter) -> None:
    feed.descriptor.change(feed.swizzle, rewriter)
    for ring in feed.rings.values():
        encoding = ring.encoding.replace(swizzling_byte_width=feed.swizzle)
        for name in ring.names if encoding != ring.encoding else ():
            old = ttg.memdesc_of(name)
            retype([name], old.view(old.get_shape(), encoding, old.get_alloc_shape()), rewriter)


def _feed_views(
    feed: Feed, tiles: dict[ttg.LocalLoadOp, tuple[SSAValue, Operation]], rewriter: PatternRewriter
) -> None:
    """`tiles` gives each load's slot, and the op before which its views belong."""
    wholes: dict[tuple[Operation, LinearLayout], SSAValue] = {}
    for mma, index, load, placement, _ in feed.operands:
        view, anchor = tiles[load]
        if (load, placement.whole) not in wholes:
            for op in placement.whole_views(view):
                op.location = load.location
                view = rewriter.insert(op, InsertPoint.before(anchor)).result
                view.name_hint = "view"
            wholes[load, placement.whole] = view
        view = wholes[load, placement.whole]
        if placement.shape != placement.whole.shape:
            part = ttg.MemDescSubsliceOp(view, placement.offsets, placement.shape)
            view = rewriter.insert(part, InsertPoint.before(anchor)).result
        mma.operands[index] = view
        rewriter.notify_op_modified(mma)


def _remove_register_trip(feed: Feed, rewriter: PatternRewriter) -> None:
    routes, stagings = feed.routes.values(), feed.stagings.values()
    steps = [*feed.routes, *(op for route in routes for op in route.steps)]
    gone: set[SSAValue] = {result for op in steps for result in op.results}
    gone.update(name for staging in stagings for name in staging.names)
    holders = [op for staging in stagings for op in staging.holders]
    holders += (op for route in routes for op in route.waits)
    for op in dict.fromkeys(holders):
        if isinstance(op, ttg.LocalDeallocOp):
            rewriter.erase(op)
            continue
        # A dot's wait names its buffers, which is how Triton knows that they are still being read.
        dots = [
            value.owner for value in op.operands if isinstance(value.owner, ttng.WarpGroupDotOp)
        ]
        buffers = (v for dot in dots for v in (dot.a, dot.b) if isinstance(v.type, ttg.MemDescType))
        respell_wait(
            op, gone, [v for v in dict.fromkeys(buffers) if v not in op.operands], rewriter
        )
    unused = [op for own in stagings for op in (*own.stores, *own.views, own.allocation)]
    erase_unused(unused, rewriter)
    for captor in dict.fromkeys(op for staging in stagings for op in staging.captors):
        drop_captures(captor, gone)
    erase_unused((op for op in unused if op.parent is not None), rewriter)
    slots = [load.src.owner for load in feed.routes]
    erase_unused((*steps, *(op for op in slots if isinstance(op, ttg.MemDescIndexOp))), rewriter)
