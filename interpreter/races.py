"""Finds races in global memory.

Each element remembers its last plain write, two of its atomic updates, and two reads each by one
warp and by several, as `program, thread, event`. An *event* is an op at one time of one partition's
clock, which ticks at each barrier. So within a program, an access is ordered before ours if our
clock is past its event or the same thread made both. Between the lanes of one warp, a warp barrier
is enough. So is a shuffle, but only after a read.

Between programs only atomics give order. Each release makes a `Release`, which points to those
that its program had acquired. That graph is searched only when two programs do touch one element,
so a kernel in which they never do pays nothing for it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from xdsl.ir import Operation

from .elements import I64, Array
from .memory import Space
from .threads import LANES

_EVENT_BITS, _THREAD_BITS = 24, 12
_QUIET = 1 << _EVENT_BITS - 1
"""On a write: it does not matter to a reader whether it has happened."""
_PROGRAM_SHIFT = _EVENT_BITS + _THREAD_BITS
ANY_THREAD = (1 << _THREAD_BITS) - 1
"""For TMA, and for a tensor with no layout: in order with all accesses of its own partition."""
MOST_PROGRAMS = 1 << 63 - _PROGRAM_SHIFT
_WRITES = ("write", "update", "other update")
_READS = ("read", "shared read", "other read", "other shared read")

Clock = dict[int, int]
"""For each partition of a program, the time before which its accesses are known of."""


class Event(NamedTuple):
    op: Operation
    partition: int
    time: int
    releases: int
    """How many releases the partition had made."""
    is_atomic: bool
    spare_lanes: int
    is_shared: bool
    """Several warps read each element, and it matters what they get."""
    warp_barriers: int
    shuffles: int
    """How often the lanes of each warp had met in these two ways."""


@dataclass(eq=False)
class Release:
    program: int
    partition: int
    clock: Clock
    number: int
    parents: tuple["Release", ...]


class Acquired:
    """What one program knows of the others."""

    def __init__(self) -> None:
        self.heads: list[Release] = []
        self._pending: list[Release] = []
        self._seen: set[Release] = set()
        self._times: dict[tuple[int, int], int] = {}
        self._numbers: dict[tuple[int, int], int] = {}

    def add(self, release: Release) -> None:
        if release not in self.heads:
            self.heads.append(release)
            self._pending.append(release)

    def covers(self, program: int, thread: int, event: Event) -> bool:
        """A release covers what a barrier put before it, and what its own thread did."""
        key, is_own = (program, event.partition), thread in (0, ANY_THREAD)
        while event.time >= self._times.get(key, 0):
            if is_own and event.releases < self._numbers.get(key, 0):
                break
            if not self._pending:
                return False
            self._learn(self._pending.pop())
        return True

    def _learn(self, release: Release) -> None:
        if release not in self._seen:
            self._seen.add(release)
            self._pending += release.parents
            for partition, time in release.clock.items():
                key = release.program, partition
                self._times[key] = max(time, self._times.get(key, 0))
            key = release.program, release.partition
            self._numbers[key] = max(release.number, self._numbers.get(key, 0))


class Access(NamedTuple):
    """The active elements of one op, in flat arrays."""

    space: Space
    indices: Array
    size: int
    programs: Array
    threads: Array
    event: Event
    clock: Clock
    acquired: Acquired


class Race(NamedTuple):
    position: int
    """In the access that found it."""
    other: Operation
    other_writes: bool
    program: int
    thread: int


class _Shadow:
    """A record for each `grain` bytes of a space. An array is made when it is first needed."""

    def __init__(self, grain: int) -> None:
        self.grain = grain
        self.records: dict[str, Array] = {}
        self.repeaters: set[int] = set()
        """The programs that have stored a value that another program has stored too."""

    def cells(self, access: Access) -> tuple[Array, int]:
        """The records that an access covers, and how many of them go to an element."""
        if access.size < self.grain:
            factor, self.grain = self.grain // access.size, access.size
            self.records = {name: np.repeat(old, factor) for name, old in self.records.items()}
        count = access.size // self.grain
        if count == 1:
            return access.indices, 1
        return (access.indices[:, None] * count + np.arange(count)).reshape(-1), count

    def get(self, name: str, space: Space) -> Array:
        size, old = space.data.size // self.grain, self.records.get(name)
        if old is None or old.size < size:
            self.records[name] = np.zeros(size, I64)
            if old is not None:
                self.records[name][: old.size] = old
        return self.records[name]

    def remember(self, name: str, space: Space, cells: Array, ours: Array) -> None:
        """Under `name`, and one that it displaces beside it: whoever comes next is not both."""
        records = self.get(name, space)
        earlier, records[cells] = records[cells], ours
        for other in (earlier, ours):
            kept = records[cells]
            if other.any() and (lost := (other != 0) & (other ^ kept >= 1 << _EVENT_BITS)).any():
                self.get(f"other {name}", space)[cells[lost]] = other[lost]

    def note_repeats(self, space: Space, cells: Array, ours: Array, theirs: Array) -> None:
        """Where two programs store one value, the record is quiet. Keeps one that was not."""
        if (apart := (theirs != 0) & (ours ^ theirs >= 1 << _PROGRAM_SHIFT)).any():
            both = np.concatenate([ours[apart], theirs[apart]])
            self.repeaters.update(np.unique(both >> _PROGRAM_SHIFT).tolist())
            if (loud := apart & (theirs & _QUIET == 0)).any():
                self.get("repeated", space)[cells[loud]] = theirs[loud]


class Races:
    """With `between_programs` false, each program is taken to run alone."""

    def __init__(self, between_programs: bool) -> None:
        self._between_programs = between_programs
        self._shadows: dict[Space, _Shadow] = {}
        self._numbers: dict[Event, int] = {}
        self._events: list[Event | None] = [None]
        self._releases: list[Release | None] = [None]

    def read(self, access: Access) -> Race | None:
        shadow, cells, count, ours = self._prepare(access)
        for name in [name for name in _WRITES if name in shadow.records]:
            writes = shadow.get(name, access.space)[cells]
            if race := self._race(writes * (writes & _QUIET == 0), ours, access, count, True):
                return race
        # Any one of several equal writes may be in order with a read, but not if it knows of none.
        if "repeated" in shadow.records and not access.acquired.heads:
            programs, rows = np.unique(ours >> _PROGRAM_SHIFT, return_inverse=True)
            is_stranger = np.array([each not in shadow.repeaters for each in programs.tolist()])
            writes = shadow.get("repeated", access.space)[cells] * is_stranger[rows]
            if race := self._race(writes, ours, access, count, True):
                return race
        # Kept apart, since a later read by one of those warps says nothing of the others.
        name = "shared read" if access.event.is_shared else "read"
        shadow.remember(name, access.space, cells, ours)
        return None

    def write(self, access: Access, old: Array, new: Array, final: Array) -> Race | None:
        """The bits of each element: before the op, as it is stored, and after the op."""
        shadow, cells, count, ours = self._prepare(access)
        changes = np.repeat(old != new, count) if count > 1 else old != new
        if access.event.is_atomic:
            changes = np.ones_like(changes)
        for name in [name for name in (*_WRITES, *_READS) if name in shadow.records]:
            theirs = shadow.get(name, access.space)[cells]
            if theirs.any() and (
                race := self._race(theirs * changes, ours, access, count, name in _WRITES)
            ):
                return race
        if access.event.is_atomic:
            shadow.remember("update", access.space, cells, ours)
            if "other update" in shadow.records and any(r.uses for r in access.event.op.results):
                # What it has read may tell it that the others are done with this element.
                shadow.get("other update", access.space)[cells] = 0
            return None
        writes = shadow.get("write", access.space)
        before = writes[cells]
        # Where nothing changes, a write of ours that did change something still counts.
        is_repeat = (before ^ ours < 1 << _EVENT_BITS) & (before != 0) & (before & _QUIET == 0)
        writes[cells] = ours = ours + ~(changes | is_repeat) * _QUIET
        winners = writes[cells]
        if before.any():
            shadow.note_repeats(access.space, cells, ours, before * ~changes)
        if (twice := winners ^ ours >= 1 << _EVENT_BITS).any():
            shadow.note_repeats(access.space, cells, ours, winners)
            writes[cells[twice]] |= _QUIET
            differs = twice & np.repeat(new != final, count)
            return self._race(winners * differs, ours, access, count, True)
        return None

    def acquire(self, access: Access) -> None:
        shadow, cells, _, _ = self._prepare(access)
        if "release" in shadow.records:
            for number in np.unique(shadow.get("release", access.space)[cells]):
                if (release := self._releases[number]) is not None:
                    access.acquired.add(release)

    def release(self, access: Access, *, continues: bool) -> None:
        """A read-modify-write `continues` the releases before it; a store ends them."""
        shadow, cells, _, _ = self._prepare(access)
        numbers, event = shadow.get("release", access.space), access.event
        program, heads = int(access.programs[0]), access.acquired.heads
        own = Release(program, event.partition, dict(access.clock), event.releases + 1, (*heads,))
        heads[:] = [own]
        earlier = (self._releases[number] for number in np.unique(numbers[cells]) if continues)
        numbers[cells] = len(self._releases)
        self._releases.append(Release(program, 0, {}, 0, (*filter(None, earlier), own)))

    def updated(self, space: Space) -> Array:
        """For each byte of `space.data`, whether an atomic has written it."""
        if (shadow := self._shadows.get(space)) is None or "update" not in shadow.records:
            return np.zeros(space.data.size, bool)
        return np.repeat(shadow.get("update", space) != 0, shadow.grain)

    def last_write(self, space: Space, offset: int) -> tuple[Operation, int] | None:
        """The op and the program that last wrote a byte of `space.data`."""
        if (shadow := self._shadows.get(space)) is None:
            return None
        cell = offset // shadow.grain
        record = int(shadow.get("update", space)[cell] or shadow.get("write", space)[cell])
        event = self._events[record & _QUIET - 1]
        return None if event is None else (event.op, record >> _PROGRAM_SHIFT)

    def _prepare(self, access: Access) -> tuple[_Shadow, Array, int, Array]:
        if (shadow := self._shadows.get(access.space)) is None:
            shadow = self._shadows[access.space] = _Shadow(access.size)
        if access.event not in self._numbers and len(self._events) < _QUIET:
            self._numbers[access.event] = len(self._events)
            self._events.append(access.event)
        cells, count = shadow.cells(access)
        ours = (access.programs << _THREAD_BITS | access.threads) << _EVENT_BITS
        ours |= self._numbers.get(access.event, 0)
        return shadow, cells, count, np.repeat(ours, count) if count > 1 else ours

    def _race(
        self, theirs: Array, ours: Array, access: Access, count: int, they_write: bool
    ) -> Race | None:
        numbers = theirs & _QUIET - 1
        newest = int(numbers.max(initial=0))
        is_single = newest == 0 or ((numbers == newest) | (numbers == 0)).all()
        for number in [newest] if is_single else np.unique(numbers):
            event = self._events[number]
            if event is None or (event.is_atomic and access.event.is_atomic):
                continue
            for cell in self._unordered(numbers == number, theirs, ours, event, access, they_write):
                program, thread = divmod(int(theirs[cell]) >> _EVENT_BITS, 1 << _THREAD_BITS)
                return Race(cell // count, event.op, they_write, program, thread)
        return None

    def _unordered(
        self, chosen: Array, theirs: Array, ours: Array, event: Event, access: Access, wrote: bool
    ) -> list[int]:
        """The first of the `chosen` cells whose record, of `event`, is not ordered before ours."""
        own, apart = access.event, (theirs ^ ours) >> _EVENT_BITS
        is_foreign = apart >> _THREAD_BITS != 0
        if event.time >= access.clock.get(event.partition, 0):
            racing = chosen & ~is_foreign
            if event.partition == own.partition:
                if not (event.is_shared or own.is_shared):
                    have_met = event.warp_barriers < own.warp_barriers or (
                        event.shuffles < own.shuffles and not wrote
                    )
                    lanes = LANES - 1 if have_met else event.spare_lanes | own.spare_lanes
                    racing &= apart & ~lanes != 0
                for records in (theirs, ours) if racing.any() else ():
                    racing &= records >> _EVENT_BITS & ANY_THREAD != ANY_THREAD
            if racing.any():
                return [int(np.argmax(racing))]
        if self._between_programs and (cells := np.flatnonzero(chosen & is_foreign)).size:
            # Of the threads, only the one that releases differs from the rest.
            who = theirs[cells] >> _EVENT_BITS
            thread = who & ANY_THREAD
            who = np.where((thread == 0) | (thread == ANY_THREAD), who, who - thread + LANES)
            for each, index in zip(*np.unique(who, return_index=True), strict=True):
                if not access.acquired.covers(*divmod(int(each), 1 << _THREAD_BITS), event):
                    return [int(cells[index])]
        return []
