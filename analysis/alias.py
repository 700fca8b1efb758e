"""Whether two buffers may name the same memory."""

from xdsl.ir import Block, Operation, SSAValue

from ..dialects import effects as fx
from .frame import Frame
from .places import may_overlap
from .program import Program, enclosing_function


class Aliases:
    """Answers for the function around `anchor`. They hold until the IR changes."""

    def __init__(self, anchor: Operation):
        self._buffers = Frame(Program(), enclosing_function(anchor)).buffers

    def may_alias(self, first: SSAValue, second: SSAValue) -> bool:
        """Whether the two may share a byte, as they are at one point of the program."""
        spaces = [getattr(value.type, "in_tensor_memory", None) for value in (first, second)]
        if None not in spaces and spaces[0] != spaces[1]:
            return False
        theirs = self._buffers.of(second)
        return any(may_overlap(ours, other) for ours in self._buffers.of(first) for other in theirs)

    def may_reach(self, access: fx.Access, buffer: SSAValue) -> bool:
        """Whether a declared access may touch a byte of `buffer`."""
        in_tensor_memory = getattr(buffer.type, "in_tensor_memory", None)
        space = {None: fx.Space.ANY, True: fx.Space.TENSOR, False: fx.Space.SHARED}
        if not access.space & space[in_tensor_memory]:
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
    owner = first.owner
    anchor = owner.parent_op() if isinstance(owner, Block) else owner
    return anchor is None or Aliases(anchor).may_alias(first, second)
