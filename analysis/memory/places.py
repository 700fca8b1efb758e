"""A part of memory: an allocation, and the steps that narrow it. Two may overlap or be apart."""

from collections.abc import Callable, Hashable
from math import inf
from typing import NamedTuple

from xdsl.ir import SSAValue

from ..scalars.numbers import UNKNOWN, Number, are_apart


class Buffer(NamedTuple):
    """An allocation. Those with an `offset` share memory where their ranges meet."""

    name: Hashable
    offset: int | None = None
    size: int | None = None
    is_local: bool = True
    """Whether the function makes it itself, so that no argument can name it."""
    origin: SSAValue | None = None


class Argument(NamedTuple):
    """The name of memory that an unseen caller passes in."""

    value: SSAValue


class Step(NamedTuple):
    """A box inside what the steps before have named, in coordinates that `axes` stands for."""

    axes: Hashable
    starts: tuple[Number, ...] = ()
    sizes: tuple[int | None, ...] = ()
    is_slot: bool = False
    """Two slots on the same axes are either the same or apart."""


class Place(NamedTuple):
    buffer: Buffer | None
    """`None`: anywhere."""
    steps: tuple[Step, ...] = ()

    @property
    def is_symbolic(self) -> bool:
        return any(start.terms for step in self.steps for start in step.starts)

    def map(self, change: Callable[[Number], Number]) -> "Place":
        steps = (step._replace(starts=tuple(map(change, step.starts))) for step in self.steps)
        return Place(self.buffer, tuple(steps))

    def without_symbols(self) -> "Place":
        return self.map(Number.without_symbols) if self.is_symbolic else self

    def with_fixed_slots_only(self) -> "Place":
        return self.map(lambda start: UNKNOWN if start.exactly is None else start)

    def somewhere(self) -> "Place":
        """An unknown part of our buffer. No later step can tell two of these apart."""
        return Place(self.buffer).narrowed(Step("somewhere", (UNKNOWN,), (None,)))

    def narrowed(self, step: Step) -> "Place":
        return self if self.buffer is None else Place(self.buffer, (*self.steps, step))


ANYWHERE = Place(None)


def buffers_overlap(first: Buffer | None, second: Buffer | None) -> bool:
    if first is None or second is None or first.name == second.name:
        return True
    if first.offset is not None and second.offset is not None:
        return _end(first) > second.offset and _end(second) > first.offset
    if first.is_local or second.is_local:
        return False
    return isinstance(first.name, Argument) or isinstance(second.name, Argument)


def may_overlap(first: Place, second: Place) -> bool:
    if not buffers_overlap(first.buffer, second.buffer):
        return False
    if first.buffer is None or second.buffer is None or first.buffer[:2] != second.buffer[:2]:
        return True
    for ours, theirs in zip(first.steps, second.steps, strict=False):
        if ours.axes != theirs.axes:
            break
        spans = zip(ours.starts, ours.sizes, theirs.starts, theirs.sizes, strict=False)
        if any(m is not None and n is not None and are_apart(a, m, b, n) for a, m, b, n in spans):
            return False
        is_fixed = all(start.exactly is not None for start in ours.starts)
        if not ((ours.is_slot and theirs.is_slot) or (is_fixed and ours == theirs)):
            break
    return True


def _end(buffer: Buffer) -> float:
    return inf if buffer.size is None else (buffer.offset or 0) + buffer.size
