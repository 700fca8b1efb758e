"""The shared memory and the barriers that an op's lowering uses without showing them."""

from collections.abc import Iterator

from xdsl.ir import Attribute, Operation

from ...layouts.linear import NoLayout
from .. import effects as fx
from .context import integer_attribute, module_attribute
from .types import encoding_of, layout_of


def scratch_of(op: Operation) -> fx.Scratch | None:
    """The op's scratch. `None` if shared memory has been allocated and the op got none."""
    offset = integer_attribute(op, "allocation.offset")
    if offset is None and module_attribute(op, "ttg.shared") is not None:
        return None
    return fx.Scratch(offset, integer_attribute(op, "allocation.size"))


def exchange(op: Operation, scope: fx.Scope | None) -> Iterator[fx.Effect]:
    """Threads write to scratch, meet at a barrier of `scope` if there is one, and read."""
    if (scratch := scratch_of(op)) is not None:
        yield fx.Write(scratch)
        if scope is not None:
            yield fx.Barrier(scope, hidden=True)
        yield fx.Read(scratch)


def exchange_along(op: Operation, type: Attribute, axis: int) -> Iterator[fx.Effect]:
    """What it takes to combine the elements of a tensor along `axis`."""
    if encoding_of(type) is None:
        return
    layout = layout_of(type)
    if isinstance(layout, NoLayout):
        yield from exchange(op, None)
    elif any(step[axis] for step in (*layout.bases["warp"], *layout.bases["block"])):
        yield from exchange(op, fx.Scope.GROUP)
    elif "allocation.offset" in op.attributes:
        yield from exchange(op, None)
