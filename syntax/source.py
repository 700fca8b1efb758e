"""Input text, and where in it each op was read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from xdsl.ir import Operation, SSAValue


@dataclass(frozen=True, eq=False)
class Source:
    """A file, or one chunk of it that starts at line `first_line`."""

    name: str
    text: str
    first_line: int = 1


class Position(NamedTuple):
    source: Source
    offset: int

    @property
    def line(self) -> int:
        return self.source.first_line + self.source.text.count("\n", 0, self.offset)

    @property
    def column(self) -> int:
        return self.offset - self.source.text.rfind("\n", 0, self.offset)

    @property
    def line_text(self) -> str:
        text = self.source.text
        end = text.find("\n", self.offset)
        return text[self.offset - self.column + 1 : len(text) if end < 0 else end]

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


class Origin(NamedTuple):
    """What the parser notes on an op: where its name stands, and the operands that it had."""

    source: Source
    offset: int
    operands: tuple[SSAValue, ...]


ORIGIN = "_warploom_origin"


def origin_of(op: Operation) -> Origin | None:
    """None for an op that a rewrite made."""
    return getattr(op, ORIGIN, None)


def position_of(op: Operation) -> Position | None:
    """Where `op` stands in the input or, if a rewrite made it, where its nearest neighbour does."""
    outer: Operation | None = op
    while outer is not None:
        after: Operation | None = outer
        while after is not None:
            if (origin := origin_of(after)) is not None:
                return Position(origin.source, origin.offset)
            after = after.next_op
        outer = outer.parent_op()
    return None
