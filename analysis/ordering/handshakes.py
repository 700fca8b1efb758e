"""Finds the mbarriers that serve as a plain barrier: all threads arrive, then all wait for that.

The wait must be for the very phase of the arrivals. That is proved only for an mbarrier with one
arrival and one wait, run once with parity 0, or once in each trip of a loop with the trip's parity.
"""

from math import prod

from xdsl.ir import Operation, OpResult

from ...ir import effects as fx
from ...ir.interfaces import Arithmetic, CountedLoop
from ...ir.structure import block_size, integer_constant
from ...ir.types import bit_width
from ..memory.frame import Frame
from ..memory.places import Buffer, Step
from ..scalars.counters import comparison, operation_of
from ..scalars.numbers import UNKNOWN, Number, constant
from .graph import Access, Kernel, Mode, Node, Release

_HANDSHAKE = fx.Barrier(orders=fx.Space.SHARED | fx.Space.GLOBAL, hidden=True)
_WARP = 32
_USES = (Mode.SET_UP, Mode.WAIT, Mode.LONE_WAIT, Mode.ARRIVE, Mode.ANNOUNCE, Mode.HOLD)


def mark_handshakes(kernel: Kernel, nodes: list[Node]) -> None:
    """Makes each such wait among the `nodes` of a kernel act as a barrier."""
    uses: dict[Buffer | None, list[tuple[Node, Access]]] = {}
    for node in nodes:
        for access in node.accesses:
            if access.traits.mode is Mode.UNKNOWN or node.is_concurrent:
                return
            if access.traits.mode in _USES:
                uses.setdefault(access.place.buffer, []).append((node, access))
    if kernel.spans_ctas or None in uses:
        return
    for buffer, found in uses.items():
        if buffer is not None and buffer.offset is None:
            _mark_in_buffer(found)


def _mark_in_buffer(uses: list[tuple[Node, Access]]) -> None:
    inits = [node for node, access in uses if access.traits.mode is Mode.SET_UP]
    counts = {_count(node) for node in inits} - {0}
    users: dict[tuple[Step, ...], list[Node]] = {}
    for node, access in uses:
        if access.traits.mode is not Mode.SET_UP:
            steps = access.place.steps
            if any(start.exactly is None for step in steps for start in step.starts):
                return
            users.setdefault(steps, []).append(node)
    if len({tuple(step.axes for step in steps) for steps in users}) > 1:
        return
    set_up_in = {loop for node in inits for loop in node.loops}
    for pair in users.values():
        if len(pair) == 2 and len(counts) == 1 and set_up_in.isdisjoint(pair[0].loops):
            arrival, wait = pair
            if _counts_all(arrival, *counts) and _follows(arrival, wait) and _awaits_it(wait):
                wait.act = _HANDSHAKE


def _only_effect(node: Node) -> fx.Effect | None:
    effects = node.frame.program.effects(node.op).sure()
    found = [effect for effect in effects if not isinstance(effect, fx.SideEffect)]
    return found[0] if len(found) == 1 else None


def _count(node: Node) -> int | None:
    """The arrivals that an init asks for; 0 for an invalidation."""
    effect = _only_effect(node)
    if isinstance(effect, fx.MBarrierInit):
        return node.frame.counters.of(effect.count).exactly
    return 0 if isinstance(effect, fx.MBarrierInval) else None


def _is_by_all(node: Node, action: fx.Action) -> bool:
    return not node.is_divergent and action.by is fx.Threads.EACH and not action.conditions


def _counts_all(node: Node, needed: int | None) -> bool:
    """Whether the phase needs the arrival of each thread.

    With no declared block size, the count is taken for it: were there more threads, some would
    arrive in a phase before anyone had waited for the last, which the ISA forbids.
    """
    arrival = _only_effect(node)
    if not isinstance(arrival, fx.MBarrierArrive) or not _is_by_all(node, arrival):
        return False
    if needed is None or arrival.after or node.frame.counters.of(arrival.count).exactly != 1:
        return False
    size = block_size(node.group.kernel.function)
    return needed == prod(size) if size is not None else needed % _WARP == 0


def _follows(arrival: Node, wait: Node) -> bool:
    """Whether nothing that needs ordering lies between the two."""
    node = arrival
    while node is not wait:
        if node.op.parent is not wait.op.parent or node.frame is not wait.frame:
            return False
        if node is not arrival and (node.accesses or not isinstance(node.act, fx.Barrier | None)):
            return False
        following = [after for after in node.successors if not isinstance(after.act, Release)]
        if len(following) != 1 or following[0].index <= node.index:
            return False
        (node,) = following
    return True


def _awaits_it(node: Node) -> bool:
    wait = _only_effect(node)
    if not isinstance(wait, fx.MBarrierWait) or not _is_by_all(node, wait):
        return False
    if wait.parity is None or wait.outcome is not None:
        return False
    parity = _as_number(node.frame, wait.parity).modulo(2, 0, 1)
    if parity.modulus != 2 or parity.constant:
        return False
    if not node.loops:
        return not parity.terms
    in_every_trip = len(node.loops) == 1 and isinstance(node.op.parent_op(), CountedLoop)
    symbols = [symbol for symbol, _ in parity.terms]
    counts_trips = len(symbols) == 1 and symbols[0].counts_trips
    return in_every_trip and counts_trips and symbols[0].loops == node.loops


def _as_number(frame: Frame, parity: fx.Scalar) -> Number:
    """Also reads the `i1` that `nvgpu` takes."""
    if not isinstance(parity, OpResult) or bit_width(parity.type) != 1:
        return frame.counters.of(parity)
    op: Operation = parity.op
    if (known := integer_constant(parity)) is not None:
        return constant(known)
    if operation_of(parity) is Arithmetic.SIGNED_CAST:
        return frame.counters.of(op.operands[0])
    if (found := comparison(parity)) and found[0] in ("eq", "ne"):
        bit, other = frame.counters.of(found[1]), frame.counters.of(found[2]).exactly
        if bit.low >= 0 and bit.high <= 1 and other in (0, 1):
            return bit.plus(constant(other + (found[0] == "eq")))
    return UNKNOWN
