"""Input text, and what the parser notes about it on the IR for diagnostics and for the printer."""

from __future__ import annotations

from bisect import bisect_right
from copy import copy
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple, TypeVar

from xdsl.ir import Attribute, Block, BlockArgument, Operation, OpResult, SSAValue


class Source:
    """A file, or one chunk of it that starts at line `first_line`."""

    def __init__(
        self, name: str, text: str, first_line: int = 1, triton_version: str | None = None
    ) -> None:
        self.name = name
        self.text = text
        self.first_line = first_line
        self.triton_version = triton_version
        """Of the Triton that wrote the file, if its cache has a record of that."""

    def part(self, text: str, first_line: int) -> Source:
        return Source(self.name, text, first_line, self.triton_version)

    @cached_property
    def line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.text.split("\n"))]


class Position(NamedTuple):
    source: Source
    offset: int

    @property
    def _index(self) -> int:
        starts = self.source.line_starts
        return bisect_right(starts, self.offset, hi=len(starts) - 1) - 1

    @property
    def line(self) -> int:
        return self.source.first_line + self._index

    @property
    def column(self) -> int:
        return self.offset - self.source.line_starts[self._index] + 1

    @property
    def line_text(self) -> str:
        start, end = self.source.line_starts[self._index : self._index + 2]
        return self.source.text[start : end - 1]

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


ResultNames = tuple[tuple[str, int], ...]
"""`%a, %b:2` is `(("%a", 1), ("%b", 2))`."""


class Origin(NamedTuple):
    """How an op stood in the input."""

    source: Source
    offset: int
    """Of its name."""
    results: ResultNames
    operands: tuple[SSAValue, ...]


class Alias(NamedTuple):
    name: str
    """With its `#` or `!`."""
    value: Attribute
    """An object of its own, so that a use prints the alias that it was read as."""
    trailing: bool
    """It is a location defined after the ops, which MLIR accepts only as a whole `loc(#name)`."""


class Surroundings:
    """What a file holds beside its ops."""

    def __init__(self) -> None:
        self.aliases: list[Alias] = []
        self.used_aliases: set[str] = set()
        self.inline: dict[int, Attribute] = {}
        """By `id`, the attributes that were spelled out in place."""
        self.metadata: list[str] = []
        """The `{-# ... #-}` sections."""
        self.has_locations = False
        self.implicit_module = False


# The notes are instance attributes, so that they move with an op and a clone starts without.
ORIGIN = "_warploom_origin"
SPELLING = "_warploom_spelling"
SURROUNDINGS = "_warploom_surroundings"


def origin_of(op: Operation) -> Origin | None:
    """None for an op that a rewrite made."""
    return getattr(op, ORIGIN, None)


def spelling_of(named: Block | BlockArgument) -> str | None:
    return getattr(named, SPELLING, None)


def surroundings_of(module: Operation) -> Surroundings | None:
    return getattr(module, SURROUNDINGS, None)


_Op = TypeVar("_Op", bound=Operation)


def clone_with_aliases(op: _Op) -> _Op:
    """An opaque attribute may name one in its text."""
    clone = op.clone()
    if (surroundings := surroundings_of(op)) is not None:
        setattr(clone, SURROUNDINGS, copy(surroundings))
    return clone


def clone_as_read(op: _Op) -> _Op:
    """A clone with the notes too, so that it has the same positions, names and aliases."""
    clone = clone_with_aliases(op)
    ops = zip(op.walk(), clone.walk(), strict=True)
    notes: list[tuple[object, object, str]] = [(old, new, ORIGIN) for old, new in ops]
    for old, new in zip(op.walk_blocks(), clone.walk_blocks(), strict=True):
        notes += (
            (*pair, SPELLING) for pair in zip((old, *old.args), (new, *new.args), strict=True)
        )
    for old, new, name in notes:
        if (note := getattr(old, name, None)) is not None:
            setattr(new, name, note)
    return clone


_FARTHEST_NEIGHBOUR = 100


def position_of(op: Operation) -> Position | None:
    """Where `op` stands in the input or, if a rewrite made it, where its nearest neighbour does."""
    outer: Operation | None = op
    while outer is not None:
        after: Operation | None = outer
        for _ in range(_FARTHEST_NEIGHBOUR):
            if after is None:
                break
            if (origin := origin_of(after)) is not None:
                return Position(origin.source, origin.offset)
            after = after.next_op
        outer = outer.parent_op()
    return None


def replaced_value(value: SSAValue) -> SSAValue | None:
    """What a user of `value` had in its place in the input, if a rewrite has since removed that."""
    for use in value.uses:
        origin = origin_of(use.operation)
        if origin is None or len(origin.operands) != len(use.operation.operands):
            continue
        old = origin.operands[use.index]
        if isinstance(old, OpResult) and old.op.parent is None:
            return old
        if isinstance(old, BlockArgument) and old.first_use is None:
            block = old.block
            if block.parent_op() is None or block.args[old.index : old.index + 1] != (old,):
                return old
    return None


def replaced_op(op: Operation) -> Operation | None:
    olds = (replaced_value(result) for result in op.results)
    return next((old.op for old in olds if isinstance(old, OpResult)), None)
