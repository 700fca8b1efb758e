"""The tiles that a pipelined loop reads, one in each trip.

Triton copies the first tiles ahead of the loop, and one more in each trip, into a ring:

    copy tile 0; copy tile 1            The stream's *distance* is 2.
    for t in ...:
        read ring[t % 3]
        copy tile t + 2 into ring[(t + 2) % 3], if that trip exists

If the slots are proved to go round like this, trip `t` reads tile `t`, whatever ring holds it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects import arith, scf, tt, ttg, ttng
from ...ir import effects as fx
from ...ir.dataflow import root_of
from ...ir.interfaces import IntegerComparison
from ...ir.program import Program
from ...ir.refusal import Refusal, demand
from ...ir.structure import ancestor_in, children, enclosing_function, following, ops_between, users
from ..scalars.activation import Activation
from ..scalars.counters import Counters
from ..scalars.numbers import Number, constant

TmaCopy = ttng.AsyncTMACopyGlobalToLocalOp
Copy = ttg.AsyncCopyGlobalToLocalOp | TmaCopy


class Completion(NamedTuple):
    """The op of the body behind which a tile is no longer read, in its own trip or the next."""

    op: Operation
    is_in_next_trip: bool


@dataclass(eq=False)
class Stream:
    loop: scf.ForOp
    ring: SSAValue
    copies: list[Copy]
    """Those ahead of the loop, and then the one in it."""
    slots: list[SSAValue]
    """The views through which a trip reads its tile."""
    readers: list[Operation]
    """The dots and loads that do so."""
    masks: dict[Copy, SSAValue | None]
    """Of each `cp.async`, less the test that the trip exists."""

    @property
    def distance(self) -> int:
        return len(self.copies) - 1

    @property
    def is_tma(self) -> bool:
        return isinstance(self.copies[0], TmaCopy)

    @property
    def is_operand(self) -> bool:
        return any(isinstance(op, ttng.WarpGroupDotOp) for op in self.readers)

    @property
    def is_loaded(self) -> bool:
        return any(isinstance(op, ttg.LocalLoadOp) for op in self.readers)

    @property
    def tile(self) -> ttg.MemDescType:
        return ttg.memdesc_of(self.slots[0])

    def reading(self) -> list[Operation]:
        """The ops of the body that are or hold its readers, in order."""
        found = {ancestor_in(self.loop.body.block, each) for each in self.readers}
        return [op for op in children(self.loop) if op in found]


def completion(streams: Sequence[Stream]) -> Completion:
    """For the tiles of one trip. Raises Refusal."""
    body = children(streams[0].loop)
    dots = [op for each in streams for op in each.readers if isinstance(op, ttng.WarpGroupDotOp)]
    last = max(body.index(each.reading()[-1]) for each in streams)
    later: int | None = None  # How many dots have surely started since the last of ours in flight.
    for position, op in enumerate(2 * body):
        if position <= last and any(map(op.is_ancestor, dots)):
            later = -1 if op in dots else 0
        for effect in fx.of(op).sure((fx.Commit, fx.Wait)):
            if later is not None and effect.queue is fx.Queue.WGMMA:
                is_over = isinstance(effect, fx.Wait) and effect.pending <= later
                later = None if is_over else later + isinstance(effect, fx.Commit)
        if later is None and position >= last:
            return Completion(op, position >= len(body))
    raise Refusal("a dot may still read a tile two trips later", body[last])


def streams_of(loop: scf.ForOp) -> tuple[list[Stream], dict[SSAValue, Refusal]]:
    """And for each other buffer that `cp.async` fills in the loop, why it holds none.

    Raises Refusal for such a buffer of TMA.
    """
    numbers = Counters(Activation(Program(), enclosing_function(loop)), None)
    streams: list[Stream] = []
    others: dict[SSAValue, Refusal] = {}
    for copy in (op for op in loop.walk() if isinstance(op, Copy)):
        try:
            streams.append(_stream(loop, copy, numbers))
        except Refusal as refusal:
            if isinstance(copy, TmaCopy):
                raise
            others[root_of(copy.result)] = refusal
    return streams, others


def _stream(loop: scf.ForOp, refill: Copy, numbers: Counters) -> Stream:
    ring = root_of(refill.result)
    is_own = isinstance(ring.owner, ttg.LocalAllocOp) and ring.owner.parent is loop.parent
    demand(is_own and refill.parent_op() is loop, "a copy is not pipelined over a ring", refill)
    copies: dict[Operation, None] = {}
    slots: list[SSAValue] = []
    readers: list[Operation] = []
    for view in users(ring):
        if isinstance(view, ttg.LocalDeallocOp):
            continue
        demand(isinstance(view, ttg.MemDescIndexOp), "a ring is used as a whole", view)
        slot = view.results[0]
        copies |= dict.fromkeys(op for op in users(slot) if isinstance(op, Copy))
        if found := _readers_of(slot):
            demand(view.parent_op() is loop, "a ring is also read outside the loop", found[0])
            slots.append(slot)
            readers += found
    demand(readers and refill in copies, "the loop does not read what it copies", refill)
    assert isinstance(ring.owner, Operation)
    ahead = [op for op in ops_between(ring.owner, loop) if isinstance(op, Copy) and op in copies]
    is_plain = len(ahead) == len(copies) - 1 and all(type(op) is type(refill) for op in ahead)
    demand(is_plain, "a ring is also filled elsewhere", refill)
    stream = Stream(loop, ring, [*ahead, refill], slots, readers, {})
    _require_rotation(stream, numbers)
    for tile, copy in enumerate(stream.copies):
        counter = loop.counter if copy is refill else loop.lb
        left = numbers.of(loop.ub).minus(
            numbers.of(counter).plus(numbers.of(loop.step).times(tile))
        )
        if isinstance(copy, TmaCopy):
            demand(_holds(copy.pred, left, numbers), "a trip's tile may not be copied", copy)
        else:
            stream.masks[copy] = _without_test(copy.mask, left, numbers)
    return stream


def _readers_of(view: SSAValue) -> list[Operation]:
    found: list[Operation] = []
    for op in users(view):
        passed = [e.result for e in fx.of(op).sure((fx.View, fx.Forward)) if e.source is view]
        if isinstance(op, ttng.WarpGroupDotOp | ttg.LocalLoadOp):
            found.append(op)
        elif passed:
            found += (reader for each in passed for reader in _readers_of(each))
        else:
            is_slot = isinstance(view.owner, ttg.MemDescIndexOp)
            is_known = isinstance(op, ttng.WaitBarrierOp) or (is_slot and isinstance(op, Copy))
            demand(is_known, "a tile is used by more than dots and loads", op)
    return found


def _require_rotation(stream: Stream, numbers: Counters) -> None:
    size, (*ahead, refill) = ttg.memdesc_of(stream.ring).get_shape()[0], stream.copies

    def index(slot: SSAValue) -> Number:
        assert isinstance(slot.owner, ttg.MemDescIndexOp)
        found = numbers.of(slot.owner.index)
        is_inside = size == 1 or 0 <= found.low <= found.high < size
        demand(is_inside, "a slot's number may leave its ring", slot.owner)
        return found

    def agree(first: Number, second: Number) -> bool:
        gap = first.minus(second).without_symbols()
        return gap.modulus % size == 0 and gap.constant % size == 0

    trip = numbers.trip_of(stream.loop)
    tiles = [*map(constant, range(len(ahead))), trip.plus(constant(len(ahead)))]
    start = index(stream.copies[0].result).minus(tiles[0]).without_symbols()
    pairs = [(copy.result, tile) for copy, tile in zip(stream.copies, tiles, strict=True)]
    pairs += ((slot, trip) for slot in stream.slots)
    goes_round = all(agree(index(slot), start.plus(tile)) for slot, tile in pairs)
    # The refill comes after the reads of a trip, unless it has a slot of its own.
    is_last = refill in following(stream.reading()[-1])
    is_kept = 0 < stream.distance < size + is_last
    demand(goes_round and is_kept, "which tile a trip reads cannot be told", refill)


def _holds(test: SSAValue, left: Number, numbers: Counters) -> bool:
    """Whether `test` is true if a trip exists, whose counter is `left` short of the bound."""
    if arith.constant_int(test) is not None:
        return bool(arith.constant_int(test)) or left.high <= 0
    op = test.owner
    if not isinstance(op, IntegerComparison) or op.mnemonic not in ("slt", "sgt"):
        return False
    low, high = map(numbers.of, op.operands[:: 1 if op.mnemonic == "slt" else -1])
    spare = high.minus(low).minus(left).exactly
    return spare is not None and spare >= 0


def _without_test(mask: SSAValue | None, left: Number, numbers: Counters) -> SSAValue | None:
    def is_test(part: SSAValue) -> bool:
        return isinstance(part.owner, tt.SplatOp) and _holds(part.owner.src, left, numbers)

    if mask is None or is_test(mask):
        return None
    if isinstance(op := mask.owner, arith.AndIOp) and any(map(is_test, op.operands)):
        return op.operands[1 if is_test(op.operands[0]) else 0]
    return mask
