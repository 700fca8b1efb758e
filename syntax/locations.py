"""Questions about source locations, and locations for the ops that rewrites make."""

from collections.abc import Iterator
from typing import NamedTuple, cast

from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    ArrayAttr,
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    NameLoc,
)
from xdsl.ir import Attribute, Operation

from .source import origin_of, replaced_op

RANGE = "range "
"""xDSL has no `"file":1:2 to 3:4`. It is held as `fused<"range :1:2 to 3:4">["file":1:2]`."""


class SourceLine(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


def source_line_of(location: Attribute | None, *, outermost: bool = False) -> SourceLine | None:
    """The first file and line in `location`: of a call site the callee's, unless `outermost`."""
    return next(source_lines_of(location, outermost=outermost), None)


def source_lines_of(location: Attribute | None, *, outermost: bool = False) -> Iterator[SourceLine]:
    pending = [location]
    seen: set[int] = set()
    while pending:
        location = pending.pop()
        if id(location) in seen:
            continue
        seen.add(id(location))
        match location:
            case FileLineColLoc():
                yield SourceLine(location.filename.data, location.line.data, location.column.data)
            case NameLoc():
                pending.append(location.location)
            case CallSiteLoc():
                sides = location.caller, location.callee
                pending += reversed(sides) if outermost else sides
            case FusedLoc():
                pending += reversed(cast(ArrayAttr[Attribute], location.locations).data)
            case _:
                pass


def locate_new_ops(root: Operation) -> None:
    """Give each op that a rewrite made without a location that of the op which it replaces.

    One that replaces nothing gets that of the next op in its block, else that of its parent.
    """
    pending = [root]
    while pending:
        parent = pending.pop()
        for region in parent.regions:
            for block in region.blocks:
                location = parent.location
                op = block.last_op
                while op is not None:
                    if op.location is UNKNOWN_LOC and origin_of(op) is None:
                        old = replaced_op(op)
                        op.location = location if old is None else old.location
                    location = op.location
                    if op.regions:
                        pending.append(op)
                    op = op.prev_op
