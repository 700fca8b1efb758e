"""Line numbers that lead from a compiler's output back to the ops."""

from xdsl.dialects.builtin import FileLineColLoc, IntAttr, ModuleOp, StringAttr
from xdsl.ir import Operation

from .source import clone_with_aliases

FILE = "ops"


def numbered(module: ModuleOp) -> ModuleOp:
    """A copy in which each op's line is its place in `walk`, from 1."""
    copy = clone_with_aliases(module)
    for number, op in enumerate(copy.walk(), 1):
        op.location = FileLineColLoc(StringAttr(FILE), IntAttr(number), IntAttr(1))
    return copy


def line_of(op: Operation) -> int:
    """In a `numbered` module; 0 for an op that a pass has given no location."""
    return op.location.line.data if isinstance(op.location, FileLineColLoc) else 0
