"""Questions about source locations, and locations for the ops that rewrites make."""

from typing import NamedTuple

from xdsl.dialects.builtin import UNKNOWN_LOC, CallSiteLoc, FileLineColLoc, FusedLoc, NameLoc
from xdsl.ir import Attribute, Operation, OpResult

from .source import origin_of


class SourceLine(NamedTuple):
    file: str
    line: int
    column: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}"


def source_line_of(location: Attribute | None) -> SourceLine | None:
    """The first file and line in `location`. Of a call site, that is the callee's."""
    pending = [location]
    seen: set[int] = set()
    while pending:
        location = pending.pop()
        if id(location) in seen:
            continue
        seen.add(id(location))
        match location:
            case FileLineColLoc():
                return SourceLine(location.filename.data, location.line.data, location.column.data)
            case NameLoc():
                pending.append(location.location)
            case CallSiteLoc():
                pending += (location.caller, location.callee)
            case FusedLoc():
                pending += reversed(location.locations.data)
            case _:
                pass
    return None


def replaced_result(result: OpResult) -> OpResult | None:
    """The result that stood in the input where a user now has `result`, if it has been erased."""
    for use in result.uses:
        origin = origin_of(use.operation)
        if origin is not None and len(origin.operands) == len(use.operation.operands):
            old = origin.operands[use.index]
            if isinstance(old, OpResult) and old.op.parent is None:
                return old
    return None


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
                        old = next(filter(None, map(replaced_result, op.results)), None)
                        op.location = location if old is None else old.op.location
                    location = op.location
                    if op.regions:
                        pending.append(op)
                    op = op.prev_op
