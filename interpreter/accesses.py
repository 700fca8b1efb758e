"""Loads, stores and atomics on global memory, and the faults that they can have."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from xdsl.ir import Operation

from ..ir.interfaces import Function
from .elements import F32, Array, DType, flushed, rounded, unsigned, widened
from .faults import Fault, Kind
from .memory import ADDRESS, ADDRESS_BITS, Argument
from .noise import Noise, shaken
from .races import ANY_THREAD, Access, Event, Race
from .state import Agent, program_id
from .threads import LANES, Holders, vector_starts
from .values import UNDEFINED, Tile, at, first, like, parts, tainted


@dataclass
class Site:
    """What is known of an access before it runs."""

    op: Operation
    dtype: DType
    shape: tuple[int, ...]
    holders: Holders | None = None
    """None if no thread can be named for an element."""
    is_atomic: bool = False
    is_polling: bool = False
    """A volatile load: it is meant to race, and acquires what it sees."""
    is_shared: bool = False
    """Several warps load each element, and it matters what each gets."""
    idle_ctas: int = 0
    """It does not matter what a CTA gets whose number has one of these bits."""
    is_per_cta: bool = False
    """Each CTA that holds an element writes it, not only the first."""


class Reach:
    """The active elements of one access, sorted by the argument that they lie in."""

    def __init__(
        self, agent: Agent, site: Site, pointers: Tile, mask: Tile | None, *, writes: bool
    ) -> None:
        self.agent, self.site, self._writes = agent, site, writes
        addresses, taint = parts(pointers)
        self.active = self._active(mask)
        if taint is not None:
            self._check_taint(addresses, taint)
        is_raced = agent.run.races is not None and self._may_be_written(addresses)
        shapes = [addresses.shape, *([] if self.active is None else [self.active.shape])]
        if writes or is_raced:
            shapes.append((len(agent.batch.programs), *site.shape))
        self.shape = np.broadcast_shapes(*shapes)
        if self.active is not None:
            self.active = np.broadcast_to(self.active, self.shape)
        self.pointers = self.picked(addresses)
        if agent.batch.early is not None and self.pointers.size:
            agent.batch.early[site.op] = None

    def _active(self, mask: Tile | None) -> Array | None:
        agent, holders, active = self.agent, self.site.holders, None
        if agent.batch.ctas > 1 and holders is not None:
            active = holders.in_cta(agent.cta, copies=self.site.is_per_cta or not self._writes)
        if mask is not None:
            data, taint = parts(mask)
            agent.require_defined(self.site.op, taint, "is in the mask", active)
            active = data if active is None else data & active
        return None if active is None or active.all() else like(active, len(self.site.shape) + 1)

    def _may_be_written(self, addresses: Array) -> bool:
        memory = self.agent.run.memory
        argument = memory.argument(addresses.flat[0])
        is_alone = (addresses.min() ^ addresses.max()) >> ADDRESS_BITS == 0
        return argument is None or argument.space.is_written or not is_alone

    def picked(self, x: Array) -> Array:
        """The active elements of a tile, flat."""
        x = x if x.shape == self.shape else np.broadcast_to(like(x, len(self.shape)), self.shape)
        return x.reshape(-1) if self.active is None else x[self.active]

    def spread(self, flat: Array, other: Array | None = None) -> Array:
        """The inverse of `picked`. Elements that are not active come from `other`, or are 0."""
        if self.active is None:
            return flat.reshape(self.shape)
        tile = np.zeros(self.shape, flat.dtype)
        tile[self.active] = flat
        return (
            tile
            if other is None or not unsigned(other).any()
            else np.where(self.active, tile, other)
        )

    def position(self, index: int) -> tuple[int, ...]:
        index = index if self.active is None else int(np.flatnonzero(self.active)[index])
        return tuple(map(int, np.unravel_index(index, self.shape)))

    def fault(self, kind: Kind, message: str, index: int, *notes: Any, cure: str = "") -> Fault:
        verb = "writes" if self._writes else "reads"
        text = message.replace("{access}", f"'{self.site.op.name}' {verb}")
        return self.agent.fault(kind, self.site.op, text, self.position(index), notes, cure)

    def _check_taint(self, addresses: Array, taint: Array) -> None:
        agent, site = self.agent, self.site
        agent.require_defined(site.op, taint, "is used as an address", self.active)
        taint = taint * (taint < UNDEFINED) * (True if self.active is None else self.active)
        for number in np.unique(taint[taint != 0]):
            cause, wrong = agent.run.causes[number], taint == number
            message = f"32-bit overflow: the address of '{site.op.name}' is made from {cause.what}"
            if cause.kind is Kind.MISALIGNED:
                message = (
                    f"misaligned access: the address of '{site.op.name}' is made from {cause.what}"
                )
                if not isinstance(cause.op, Function):  # a wrong hint harms only a vector
                    starts, size = vector_starts(site.shape, site.holders, site.dtype.itemsize)
                    wrong = wrong & starts & (addresses % size != 0)
            if wrong.any():
                raise agent.fault(cause.kind, site.op, message, first(wrong), [(cause.op, "here")])

    def parts(self) -> Iterator[tuple[Argument, Array | slice, Array]]:
        """Each argument, which of the active elements lie in it, and their indices in its space."""
        pointers, size = self.pointers, self.site.dtype.itemsize
        if not pointers.size:
            return
        low, high = int(pointers.min()), int(pointers.max())
        if size > 1 and np.bitwise_or.reduce(pointers) & size - 1:
            message = f"misaligned access: {{access}} at an address that is no multiple of {size}"
            raise self.fault(Kind.MISALIGNED, message, int(np.argmax(pointers & size - 1 != 0)))
        if low >> ADDRESS_BITS == high >> ADDRESS_BITS:
            yield self._located(slice(None), low, high)
            return
        tags = pointers >> ADDRESS_BITS
        for chosen in (np.flatnonzero(tags == tag) for tag in np.unique(tags)):
            yield self._located(chosen, int(pointers[chosen].min()), int(pointers[chosen].max()))

    def _located(
        self, chosen: Array | slice, low: int, high: int
    ) -> tuple[Argument, Array | slice, Array]:
        pointers, size = self.pointers[chosen], self.site.dtype.itemsize
        argument = self.agent.run.memory.argument(low)
        if argument is None:
            where = f"address {low & ADDRESS:#x}, which is in no argument"
            raise self._outside(f"out of bounds: {{access}} {where}", chosen, pointers == low)
        start, last = argument.tag + argument.start, argument.tag + argument.stop - size
        if low < start or high > last:
            outside = (pointers < start) | (pointers > last)
            index, ends = argument.index(pointers[np.argmax(outside)]), (start, last)
            extent = (
                " to ".join(str(argument.index(end)) for end in ends) if last >= start else "none"
            )
            where = f"element {index} of '{argument.name}', whose elements are {extent}"
            raise self._outside(f"out of bounds: {{access}} {where}", chosen, outside)
        if argument.gaps and Kind.OUT_OF_BOUNDS in self.agent.run.checks:
            outside = argument.is_in_gap(pointers) | argument.is_in_gap(pointers + (size - 1))
            if outside.any():
                index = argument.index(pointers[np.argmax(outside)])
                where = f"offset {index} of '{argument.name}', which its strides skip"
                raise self._outside(f"out of bounds: {{access}} {where}", chosen, outside)
        if self._writes and argument.is_read_only:
            message = f"out of bounds: {{access}} '{argument.name}', which is read-only"
            raise self._outside(message, chosen, pointers == low)
        return argument, chosen, argument.space.locate(pointers, argument.tag, size)

    def _outside(self, message: str, chosen: Array | slice, which: Array) -> Fault:
        index = int(np.arange(self.pointers.size)[chosen][np.argmax(which)])
        return self.fault(Kind.OUT_OF_BOUNDS, message, index)

    def tell(self, argument: Argument, indices: Array) -> None:
        if (listener := self.agent.run.on_access) is not None:
            program = int(self.agent.batch.programs[0])
            listener(self.site.op, argument, indices, self.site.dtype, program, self._writes)

    def programs(self) -> Array:
        return self.picked(self.agent.batch.programs)

    def access(self, argument: Argument, chosen: Array | slice, indices: Array) -> Access | None:
        """What the search for races needs, if it looks at this argument."""
        agent, site, holders = self.agent, self.site, self.site.holders
        if agent.run.races is None or not argument.space.is_written:
            return None
        threads = np.array([ANY_THREAD]) if holders is None else holders.thread
        spare_lanes = 0 if holders is None or self._writes else holders.spare_threads & LANES - 1
        time = agent.clock[agent.number]
        event = Event(
            site.op,
            agent.number,
            time,
            agent.releases,
            site.is_atomic,
            spare_lanes,
            site.is_shared,
            agent.warp_barriers,
            agent.shuffles,
        )
        who = self.programs()[chosen], self.picked(threads)[chosen]
        size = site.dtype.itemsize
        return Access(argument.space, indices, size, *who, event, agent.clock, agent.batch.acquired)

    def report(self, race: Race | None, argument: Argument, chosen: Array | slice) -> None:
        if race is None:
            return
        index = int(np.arange(self.pointers.size)[chosen][race.position])
        position, holders = self.position(index), self.site.holders
        other = program_id(race.program, self.agent.run.grid)
        verb = "writes" if race.other_writes else "reads"
        what = f"element {argument.index(self.pointers[index])} of '{argument.name}'"
        if other != self.agent.batch.program(position[0]):
            message = f"race between programs: {{access}} {what}, which program {other} {verb}"
            cure = "give the programs different elements, or order them by atomics"
        else:
            ours = "" if holders is None else f" in thread {at(holders.thread, position)}"
            theirs = f"thread {race.thread}" if race.thread != ANY_THREAD else "another partition"
            is_copy = holders is not None and race.thread == at(holders.thread, position)
            theirs = "another warp" if is_copy else theirs
            message = f"missing barrier: {{access}} {what}{ours}, which {theirs} {verb}"
            cure = "put a barrier between the two, such as tl.debug_barrier()"
        note = race.other, f"'{race.other.name}' {verb} it here"
        fault = self.fault(Kind.RACE, f"{message} in no fixed order", index, note, cure=cure)
        fault.threads = None if holders is None else (at(holders.thread, position), race.thread)
        raise fault


def load(
    agent: Agent, site: Site, pointers: Tile, mask: Tile | None = None, other: Tile | None = None
) -> Tile:
    """With no `other`, the elements that are masked off are undefined."""
    reach, run = Reach(agent, site, pointers, mask, writes=False), agent.run
    values = np.empty(0, site.dtype)
    for argument, chosen, indices in reach.parts():
        found = argument.space.data.view(site.dtype).take(indices)
        if isinstance(chosen, slice):
            values = found
        else:
            values = values if values.size else np.empty(reach.pointers.size, site.dtype)
            values[chosen] = found
        reach.tell(argument, indices)
        if run.races is not None and (access := reach.access(argument, chosen, indices)):
            if site.is_polling or (site.is_atomic and run.has_fences):
                run.races.acquire(access)
            if (site.is_atomic or not site.is_polling) and not agent.cta & site.idle_ctas:
                reach.report(run.races.read(access), argument, chosen)
    if site.is_polling or site.is_atomic:
        agent.batch.hear(site.op, reach.pointers, values)
    if reach.active is None:
        return reach.spread(values)
    if other is None:
        cause = agent.undefined(site.op, "a masked lane that has no `other`")
        return tainted(reach.spread(values), None if cause is None else ~reach.active * cause)
    data, taint = parts(other)
    return tainted(reach.spread(values, data), None if taint is None else ~reach.active * taint)


Recorded = list[tuple[Reach, Argument, Array | slice, Array, tuple[Array, Array, Array]]]


def store(agent: Agent, site: Site, pointers: Tile, tile: Tile, mask: Tile | None = None) -> None:
    record(write(agent, site, pointers, tile, mask))


def write(agent: Agent, site: Site, pointers: Tile, tile: Tile, mask: Tile | None) -> Recorded:
    """Changes memory, and gives what `record` is to tell the search for races."""
    reach, (data, taint) = Reach(agent, site, pointers, mask, writes=True), parts(tile)
    agent.require_defined(site.op, taint, "is stored to global memory", reach.active)
    values, recorded = reach.picked(unsigned(data)), Recorded()
    for argument, chosen, indices in reach.parts():
        memory, new = argument.space.data.view(values.dtype), values[chosen]
        old = memory.take(indices) if agent.run.races is not None else None
        memory[indices] = new
        if old is not None:
            recorded.append((reach, argument, chosen, indices, (old, new, memory.take(indices))))
        agent.run.version += 1
        reach.tell(argument, indices)
    return recorded


def record(recorded: Recorded) -> None:
    for reach, argument, chosen, indices, values in recorded:
        races, access = reach.agent.run.races, reach.access(argument, chosen, indices)
        if races is not None and access is not None:
            reach.report(races.write(access, *values), argument, chosen)


Combine = Callable[..., Array]
"""From the old elements and the operands' to the new."""


def add_floats(old: Array, value: Array) -> Array:
    """In `f32`, the hardware's atomic flushes subnormal numbers."""
    if old.dtype == F32:
        return flushed(flushed(old) + flushed(value))
    return rounded(widened(old) + widened(value), old.dtype)


def _with_noise(combine: Combine, noise: Noise | None) -> Combine:
    if noise is None or combine is not add_floats:
        return combine
    return lambda old, value: shaken(add_floats(old, value), noise, value)


def update(
    agent: Agent,
    site: Site,
    pointers: Tile,
    operands: list[Tile],
    mask: Tile | None,
    combine: Combine,
    *,
    acquires: bool = False,
    releases: bool = False,
) -> Tile:
    """An atomic read-modify-write, element after element. Gives the old values."""
    reach, run = Reach(agent, site, pointers, mask, writes=True), agent.run
    for _, taint in map(parts, operands):
        agent.require_defined(site.op, taint, "is stored to global memory", reach.active)
    given = [reach.picked(parts(operand)[0]) for operand in operands]
    olds, combine = np.empty(reach.pointers.size, site.dtype), _with_noise(combine, run.noise)
    for argument, chosen, indices in reach.parts():
        memory = argument.space.data.view(site.dtype)
        before = unsigned(memory.take(indices))
        olds[chosen] = combined(memory, indices, [each[chosen] for each in given], combine)
        after = unsigned(memory.take(indices))
        run.version += bool((before != after).any())
        reach.tell(argument, indices)
        if run.races is not None and (access := reach.access(argument, chosen, indices)):
            if (acquires or run.has_fences) and run.tracks_releases:
                run.races.acquire(access)
            reach.report(run.races.write(access, before, after, after), argument, chosen)
            if run.tracks_releases and (releases or agent.fence is not None):
                clock, number = (
                    (agent.clock, agent.releases) if releases else agent.fence or ({}, 0)
                )
                event = access.event._replace(releases=number)
                run.races.release(access._replace(clock=clock, event=event), continues=True)
    agent.releases += releases
    if any(result.uses for result in site.op.results):
        agent.batch.hear(site.op, reach.pointers, olds)
    cause = agent.undefined(site.op, "the result of a masked atomic")
    is_whole = cause is None or reach.active is None
    return tainted(reach.spread(olds), None if is_whole else ~reach.active * cause)  # pyright: ignore[reportOptionalOperand]


def combined(memory: Array, indices: Array, operands: list[Array], combine: Combine) -> Array:
    """Updates `memory` in the order of `indices`, in as many rounds as one of them repeats."""
    olds = np.empty(indices.size, memory.dtype)
    order = np.argsort(indices, kind="stable")
    starts = np.flatnonzero(np.diff(indices[order], prepend=-1))
    stops = np.append(starts[1:], indices.size)
    # An element that most of them go to would take a round for each, but a sum can be guessed.
    for run in np.flatnonzero(stops - starts > 2 * starts.size + 8) if len(operands) == 1 else ():
        now = order[starts[run] : stops[run]]
        terms = np.concatenate([memory[indices[now[:1]]], operands[0][now]])
        sums = np.add.accumulate(terms, dtype=terms.dtype)
        if np.array_equal(unsigned(combine(sums[:-1], terms[1:])), unsigned(sums[1:])):
            olds[now], memory[indices[now[0]]], stops[run] = sums[:-1], sums[-1], 0
    starts, stops = starts[stops > 0], stops[stops > 0]
    while starts.size:
        now = order[starts]
        olds[now] = old = memory[indices[now]]
        memory[indices[now]] = combine(old, *(operand[now] for operand in operands))
        remains = starts + 1 < stops
        starts, stops = starts[remains] + 1, stops[remains]
    return olds
