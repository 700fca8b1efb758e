"""Arefs and tokens, as the mbarriers that Triton makes of them: a full and an empty one a slot."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from xdsl.ir import Operation, SSAValue

from ...dialects import nvws, ttg
from ...ir import effects as fx
from ...ir.structure import integer_constant
from .. import sync
from ..elements import unsigned
from ..faults import Kind, NoMeaning
from ..marks import owners_of
from ..onchip import Buffer, slot_bytes
from ..semantics import Run, executes
from ..state import Agent, Blocked, MBarrier
from ..values import Tile, data_of

_QUEUES = {
    "tc5mma": fx.Queue.TCGEN05,
    "tmem_copy": fx.Queue.TCGEN05,
    "cp_async": fx.Queue.CP_ASYNC,
    "wgmma": fx.Queue.WGMMA,
}


class Channel(NamedTuple):
    """The value of an aref, or of a tensor of tokens."""

    key: Hashable
    depth: int
    rings: tuple[Buffer, ...] = ()


def _opened(agent: Agent, op: Operation, depth: int, consumers: int) -> Channel:
    key = op, agent.number
    for slot in range(depth):
        agent.batch.mbarriers[key, slot, True] = MBarrier(1)
        agent.batch.mbarriers[key, slot, False] = MBarrier(consumers)
    agent.batch.turns[key] = {}
    return Channel(key, depth)


def _mbarrier(agent: Agent, op: Operation, channel: Any, slot: int, *, full: bool) -> MBarrier:
    if not isinstance(channel, Channel):
        raise NoMeaning("its handshake was never created")
    if not 0 <= slot < channel.depth:
        message = f"out of bounds: '{op.name}' uses slot {slot} of {channel.depth}"
        raise agent.fault(Kind.OUT_OF_BOUNDS, op, message)
    return agent.batch.mbarriers[channel.key, slot, full]


@executes(nvws.CreateTokenOp)
def _(op: nvws.CreateTokenOp) -> Run:
    return lambda agent: _opened(agent, op, op.num_buffers.value.data, 1)


@executes((nvws.ProducerAcquireOp, nvws.ConsumerWaitOp))
def _(op: nvws.ProducerAcquireOp | nvws.ConsumerWaitOp) -> Run:
    full = isinstance(op, nvws.ConsumerWaitOp)

    def run(agent: Agent, token: Channel, idx: Tile, phase: Tile) -> None:
        mbarrier = _mbarrier(agent, op, token, agent.uniform(op, idx), full=full)
        sync.wait_for(agent, mbarrier, int(agent.uniform(op, phase)) ^ (not full))

    return run


@executes((nvws.ProducerCommitOp, nvws.ConsumerReleaseOp))
def _(op: nvws.ProducerCommitOp | nvws.ConsumerReleaseOp) -> Run:
    full = isinstance(op, nvws.ProducerCommitOp)

    def run(agent: Agent, token: Channel, idx: Tile) -> None:
        sync.arrive(agent, _mbarrier(agent, op, token, agent.uniform(op, idx), full=full), 1)

    return run


@executes(nvws.ArefCreateOp)
def _(op: nvws.ArefCreateOp) -> Run:
    users = [use.operation for use in op.result.uses]
    kinds = nvws.ArefEnterOp | nvws.ArefExitOp | nvws.ArefBufferOp
    if not all(isinstance(user, kinds) for user in users):
        raise NoMeaning("the aref is handed on, so its consumers cannot be counted")
    releases = (user for user in users if isinstance(user, nvws.ArefGetExitOp))
    consumers = {owner for release in releases for owner in owners_of(release)}
    depth = op.result.type.depth

    def run(agent: Agent, buffers: list[Buffer]) -> Channel:
        return _opened(agent, op, depth, len(consumers) or 1)._replace(rings=tuple(buffers))

    return run


def _slots(results: Sequence[SSAValue], aref: Channel, slot: int) -> list[Buffer]:
    strides = (slot_bytes(ttg.memdesc_of(result)) for result in results)
    return [
        ring._replace(base=ring.base + slot * stride)
        for ring, stride in zip(aref.rings, strides, strict=True)
    ]


def _is_given(scalars: Sequence[SSAValue | None]) -> bool:
    """Triton fills in zeros until it assigns the stages."""
    return any(each is not None and integer_constant(each) != 0 for each in scalars)


@executes((nvws.ArefPutEnterOp, nvws.ArefGetEnterOp))
def _(op: nvws.ArefEnterOp) -> Run:
    """Each consumer takes the slots in turn. A get that no partition owns is a turn of them all."""
    full, is_given = isinstance(op, nvws.ArefGetEnterOp), _is_given((op.stage, op.phase))
    takers = (owners_of(op) or ("all",)) if full else ("producer",)

    def next_slot(agent: Agent, aref: Channel) -> int:
        turns = agent.batch.turns[aref.key]
        own = [n for taker, n in turns.items() if isinstance(taker, int)]
        count = max(own, default=0) if takers == ("all",) else turns.get(takers[0], 0)
        lap, slot = divmod(count + turns.get("all", 0) * full, aref.depth)
        mbarrier = _mbarrier(agent, op, aref, slot, full=full)
        if mbarrier.phase < lap + full:
            raise Blocked(f"waits for slot {slot} of an aref to be {'full' if full else 'empty'}")
        if mbarrier.phase > lap + full:
            raise NoMeaning("the two sides of the aref do not take its slots in turn")
        agent.learn(mbarrier.clock)
        turns.update((taker, turns.get(taker, 0) + 1) for taker in takers)
        return slot

    def run(agent: Agent, aref: Channel, stage: Tile | None, phase: Tile | None) -> list[Any]:
        _mbarrier(agent, op, aref, 0, full=full)
        if is_given and stage is not None and phase is not None:
            slot, parity = agent.uniform(op, stage), agent.uniform(op, phase) & 1
            sync.wait_for(agent, _mbarrier(agent, op, aref, slot, full=full), parity)
        else:
            slot = next_slot(agent, aref)
        return [*_slots(op.buffers, aref, slot), slot]

    return run


def _slot_of(
    agent: Agent, op: nvws.ArefExitOp | nvws.ArefBufferOp, token: Any, stage: Tile | None
) -> int:
    if stage is not None and _is_given([op.stage]):
        return agent.uniform(op, stage)
    if not isinstance(token, int):
        raise NoMeaning("its token does not come from entering the aref")
    return token


@executes(nvws.ArefBufferOp)
def _(op: nvws.ArefBufferOp) -> Run:
    def run(agent: Agent, aref: Channel, token: Any, stage: Tile | None) -> list[Buffer]:
        slot = _slot_of(agent, op, token, stage)
        _mbarrier(agent, op, aref, slot, full=True)
        return _slots(op.buffers, aref, slot)

    return run


@executes((nvws.ArefPutExitOp, nvws.ArefGetExitOp))
def _(op: nvws.ArefExitOp) -> Run:
    full = isinstance(op, nvws.ArefPutExitOp)
    queues = [_QUEUES[kind.data] for kind in op.async_ops if kind.data in _QUEUES]
    arrivals = 1 if full else len(owners_of(op)) or 1

    def run(agent: Agent, aref: Channel, token: Any, stage: Tile | None) -> None:
        mbarrier = _mbarrier(agent, op, aref, _slot_of(agent, op, token, stage), full=full)
        for queue in queues:
            agent.queue(queue).finish()
        sync.arrive(agent, mbarrier, arrivals)

    return run


@executes(nvws.ArefPhiOp)
def _(op: nvws.ArefPhiOp) -> Run:
    def run(agent: Agent, local: Tile, remote: Tile) -> Tile:
        if (unsigned(data_of(local)) != unsigned(data_of(remote))).any():
            raise NoMeaning("its value differs between partitions, which are still one loop")
        return local

    return run
