"""Whether two buffers may name the same memory."""

from xdsl.ir import Operation, SSAValue

from ...ir import effects as fx
from ...ir.program import Program
from ...ir.structure import enclosing_function, op_of
from ...ir.types import space_of
from .frame import Frame
from .places import may_overlap


class Aliases:
    """Answers for the function around `anchor`. They hold until the IR changes."""

    def __init__(self, anchor: Operation):
        self._buffers = Frame(Program(), enclosing_function(anchor)).buffers

    def may_alias(self, first: SSAValue, second: SSAValue) -> bool:
        """Whether the two may share a byte, as they are at one point of the program."""
        if not space_of(first.type) & space_of(second.type):
            return False
        theirs = self._buffers.of(second)
        return any(may_overlap(ours, other) for ours in self._buffers.of(first) for other in theirs)

    def may_reach(self, access: fx.Access, buffer: SSAValue) -> bool:
        """Whether a declared access may touch a byte of `buffer`."""
        if not access.space & space_of(buffer.type):
            return False
        touched = self._buffers.accessed(access)
        return any(may_overlap(a, b) for a in touched for b in self._buffers.of(buffer))

    def allocations(self, value: SSAValue) -> tuple[SSAValue, ...] | None:
        """The allocations and function arguments that `value` may point into; `None`: any."""
        origins: list[SSAValue] = []
        for place in self._buffers.allocations(value):
            if place.buffer is None or place.buffer.origin is None:
                return None
            origins.append(place.buffer.origin)
        return tuple(origins)


def may_alias(first: SSAValue, second: SSAValue) -> bool:
    """Whether two buffers of one function may share a byte.

    It sees through views, block arguments, selects, ring slots and allocation offsets. For many
    questions about one function, make one `Aliases`.
    """
    return (anchor := op_of(first)) is None or Aliases(anchor).may_alias(first, second)
