"""Global memory: the arguments of a launch, and the pointers into them.

A pointer is an `int64`. Its low 48 bits are an address, and those above number the `Argument` that
it came from. So provenance costs nothing, and survives any select, loop or rearrangement.
"""

import ctypes
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from .elements import I64, Array, DType

ADDRESS_BITS = 48
ADDRESS = (1 << ADDRESS_BITS) - 1
_PAGE_BITS = 8
PAGE = 1 << _PAGE_BITS
_PAGES_AT_ONCE = 1024
"""Making up content takes many times its size."""


class Space(ABC):
    """Bytes that one or more arguments point into."""

    data: Array
    """Its size is a multiple of 16."""
    used: slice = slice(0, None)
    """The part of `data` that is its own."""
    is_written = True
    """False if the kernel is known never to write here."""

    @abstractmethod
    def locate(self, pointers: Array, tag: int, size: int) -> Array:
        """The index in `data`, counted in elements of `size` bytes, for each pointer."""

    @abstractmethod
    def address(self, offsets: Any) -> Any:
        """Of these bytes of `data`."""

    @abstractmethod
    def saved(self) -> Callable[[], None]:
        """A function that undoes all later writes."""


class Real(Space):
    """Memory of the caller's own."""

    def __init__(self, start: int, stop: int) -> None:
        self._start, self.used = start & -16, slice(start & 15, (start & 15) + stop - start)
        size = (stop - self._start + 15) & -16
        self.data = np.ctypeslib.as_array((ctypes.c_uint8 * size).from_address(self._start))

    def locate(self, pointers: Array, tag: int, size: int) -> Array:
        offsets = pointers - (tag + self._start)
        offsets >>= size.bit_length() - 1
        return offsets

    def address(self, offsets: Any) -> Any:
        return self._start + offsets

    def saved(self) -> Callable[[], None]:
        copy = self.data[self.used].copy()
        return lambda: np.copyto(self.data[self.used], copy)


Content = Callable[[Array], Array]
"""From byte offsets of whole pages, a row for each, to their bytes."""


class Lazy(Space):
    """Unbounded memory whose content is a function of the address, kept page by page."""

    def __init__(self, origin: int, content: Content | None = None, limit: int = 1 << 28) -> None:
        self.origin = origin
        self._content = content
        self._limit = limit
        self.data = np.zeros(0, np.uint8)
        self.pages = np.zeros(0, I64)
        """The page that each part of `data` holds, counted from `origin`."""
        self._sorted = self._slots = self.pages

    def locate(self, pointers: Array, tag: int, size: int) -> Array:
        offsets = pointers - (tag + self.origin)
        pages = offsets >> _PAGE_BITS
        # Neighbours mostly share a page, so each run of them is looked up once.
        starts = np.flatnonzero(np.diff(pages, prepend=pages[:1] - 1))
        pages = pages[starts]
        found = np.searchsorted(self._sorted, pages)
        new = pages[self._sorted.take(found, mode="clip") != pages] if self.pages.size else pages
        if new.size:
            new = np.sort(new)
            self._add(new[np.diff(new, prepend=new[0] - 1) != 0])
            found = np.searchsorted(self._sorted, pages)
        offsets += np.repeat(
            self._slots[found] - pages << _PAGE_BITS, np.diff(starts, append=offsets.size)
        )
        return offsets >> size.bit_length() - 1

    def address(self, offsets: Any) -> Any:
        return self.origin + (self.pages[offsets >> _PAGE_BITS] << _PAGE_BITS | offsets & PAGE - 1)

    def _add(self, pages: Array) -> None:
        start, stop = self.pages.size * PAGE, (self.pages.size + pages.size) * PAGE
        if stop > self._limit:
            raise MemoryError(f"the kernel touches over {self._limit >> 20} MiB of one argument")
        if stop > self.data.size:
            self.data = np.concatenate([self.data[:start], np.zeros(stop * 2 - start, np.uint8)])
        self._fill(start, pages)
        places = np.searchsorted(self._sorted, pages)
        self._slots = np.insert(self._slots, places, np.arange(start // PAGE, stop // PAGE))
        self._sorted = np.insert(self._sorted, places, pages)
        self.pages = np.concatenate([self.pages, pages])

    def _fill(self, start: int, pages: Array) -> None:
        rows = self.data[start : start + pages.size * PAGE].reshape(-1, PAGE)
        for first in range(0, pages.size, _PAGES_AT_ONCE):
            part = slice(first, first + _PAGES_AT_ONCE)
            rows[part] = 0 if self._content is None else self._content(pages[part] * PAGE)

    def saved(self) -> Callable[[], None]:
        copy = self.data[: self.pages.size * PAGE].copy()

        def restore() -> None:
            self.data[: copy.size] = copy
            self._fill(copy.size, self.pages[copy.size // PAGE :])

        return restore


@dataclass(eq=False)
class Argument:
    """What a pointer may reach: the addresses from `start` up to `stop`."""

    name: str
    space: Space
    base: int
    """The address of its element 0."""
    start: int
    stop: int
    dtype: DType
    is_read_only: bool = False
    tag: int = 0
    gaps: tuple[tuple[int, int], ...] = ()
    """Of a strided view: in every so many bytes, how many are its own. The outermost come first."""

    def is_in_gap(self, pointers: Array) -> Array:
        offsets, found = pointers - (self.tag + self.start), np.zeros(pointers.shape, bool)
        for stride, own in self.gaps:
            offsets = offsets % stride
            found |= offsets >= own
        return found

    @property
    def pointer(self) -> int:
        return self.tag + self.base

    def index(self, pointer: Any) -> int:
        """How many elements `pointer` lies past the first."""
        return (int(pointer) - self.pointer) // self.dtype.itemsize


def span_of(array: Array) -> tuple[int, int]:
    """The first address of an array and the one past its last. An empty one is at null."""
    return np.lib.array_utils.byte_bounds(array) if array.size else (0, 0)


def _gaps_of(array: Array) -> tuple[tuple[int, int], ...]:
    """Where axes interleave, as those of sliding windows do, all that they span is taken as own."""
    found, own = list[tuple[int, int]](), array.itemsize
    for stride, size in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if size > 1 and stride:
            has_gap = stride > own or bool(found)
            found = [(stride, own), *found] if stride >= own and has_gap else []
            own += (size - 1) * stride
    return tuple(found)


def real_arguments(arrays: Sequence[tuple[str, Array]]) -> list[Argument]:
    """Arrays that overlap share a space, so that a race through both is seen."""
    spans = [span_of(array) for _, array in arrays]
    merged: list[list[int]] = []
    for start, stop in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], stop)
        else:
            merged.append([start, stop])
    spaces = [(start, stop, Real(start, stop)) for start, stop in merged]
    return [
        Argument(
            name,
            next(space for low, high, space in spaces if low <= start and stop <= high),
            array.ctypes.data if array.size else 0,
            start,
            stop,
            array.dtype,
            is_read_only=not array.flags.writeable,
            gaps=_gaps_of(array),
        )
        for (name, array), (start, stop) in zip(arrays, spans, strict=True)
    ]


_LAZY_SPAN = 1 << 40


def lazy_argument(name: str, number: int, dtype: DType, content: Content | None = None) -> Argument:
    """Each `number` has addresses of its own, far from any that the process has."""
    base = (1 << 47) + (2 * number + 1) * _LAZY_SPAN // 4
    reach = _LAZY_SPAN // 4
    return Argument(name, Lazy(base, content), base, base - reach, base + reach, dtype)


class Memory:
    """All that the pointers of one launch can reach."""

    def __init__(self, arguments: Sequence[Argument], elsewhere: Argument | None = None) -> None:
        """`elsewhere` takes the addresses that the kernel makes and that lie in no argument."""
        self.arguments: list[Argument] = []
        self._elsewhere = elsewhere
        for argument in (*arguments, *filter(None, [elsewhere])):
            self.add(argument)

    def add(self, argument: Argument) -> Argument:
        self.arguments.append(argument)
        argument.tag = len(self.arguments) << ADDRESS_BITS
        return argument

    def spaces(self) -> Iterator[Space]:
        return iter(dict.fromkeys(argument.space for argument in self.arguments))

    def argument(self, pointer: Any) -> Argument | None:
        number = int(pointer) >> ADDRESS_BITS
        return self.arguments[number - 1] if 0 < number <= len(self.arguments) else None

    def adopted(self, addresses: Array) -> Array:
        """Pointers for plain addresses, each into the widest argument that holds it."""
        tags = np.zeros(addresses.shape, I64)
        if self._elsewhere is not None:
            addresses, tags = addresses & ADDRESS, tags + self._elsewhere.tag
        named = [each for each in self.arguments if each is not self._elsewhere]
        # An address one past the end belongs to an argument only if no other starts there.
        for past in (1, 0):
            for each in sorted(named, key=lambda each: each.stop - each.start):
                tags[(addresses >= each.start) & (addresses < each.stop + past)] = each.tag
        return np.where(tags != 0, tags + addresses, addresses & ADDRESS)
