"""The shared memory and the barriers that an op's lowering uses without showing them."""

from collections.abc import Iterator, Sequence

from xdsl.ir import Attribute, Operation

from ...ir import effects as fx
from ...ir.release import Release, is_since, is_until, possible_releases
from ...ir.target import integer_attribute, is_allocated, num_ctas
from ...ir.types import encoding_of
from ...layouts.linear import NoLayout
from .types import as_tensor, layout_of


def has_scratch(op: Operation) -> bool:
    return "allocation.offset" in op.attributes


def scratch_of(op: Operation) -> fx.Scratch | None:
    """The scratch that the op has or may get. `None` if the allocation gave it none."""
    if not has_scratch(op) and is_allocated(op):
        return None
    offset, size = (integer_attribute(op, f"allocation.{key}") for key in ("offset", "size"))
    return fx.Scratch(offset, size)


def hidden_barrier(
    op: Operation, since: Release, scope: fx.Scope = fx.Scope.GROUP
) -> Iterator[fx.Effect]:
    """A barrier that the op's lowering has had since that release."""
    if is_since(since, op):
        yield fx.Barrier(scope, hidden=True)


def exchange(op: Operation, scope: fx.Scope | None) -> Iterator[fx.Effect]:
    """Threads write to scratch, meet at a barrier of `scope` if there surely is one, and read."""
    if (scratch := scratch_of(op)) is not None:
        yield fx.Write(scratch)
        if scope is not None:
            yield fx.Barrier(scope, hidden=True)
        yield fx.Read(scratch, peers=-1 if scope is fx.Scope.CLUSTER else 0)


def possible_exchange(op: Operation) -> Iterator[fx.Effect]:
    """An exchange between warps, of which only the allocation tells whether it takes place."""
    return exchange(op, fx.Scope.GROUP if has_scratch(op) else None)


def exchange_in_cluster(op: Operation, since: Release) -> Iterator[fx.Effect]:
    """An exchange between the CTAs since that release, and within each CTA before."""
    if (scratch := scratch_of(op)) is not None:
        yield fx.Write(scratch)
        yield fx.Barrier(fx.Scope.CLUSTER if is_since(since, op) else fx.Scope.GROUP, hidden=True)
        yield fx.Read(scratch, peers=-1 if max(possible_releases(op)) >= since else 0)


def hand_over(op: Operation, result: Attribute) -> Iterator[fx.Effect]:
    """One of the threads that hold an element of `result` does an atomic, and tells the others."""
    if as_tensor(result) is None:
        has_copies = num_ctas(op) > 1
    else:
        has_copies = not all(map(any, cta_steps(result)))
    if has_copies:
        return exchange_in_cluster(op, since=Release.V3_8)
    return possible_exchange(op) if as_tensor(result) is not None else exchange(op, fx.Scope.GROUP)


def cta_steps(type: Attribute) -> Sequence[Sequence[int]]:
    """For each bit of a CTA's id, how far its part of the tensor lies from that of CTA 0."""
    if encoding_of(type) is None or isinstance(layout := layout_of(type), NoLayout):
        return ()
    return layout.bases["block"]


def exchange_along(op: Operation, type: Attribute, axis: int) -> Iterator[fx.Effect]:
    """What it takes to combine the elements of a tensor along `axis`."""
    if encoding_of(type) is None:
        return
    layout = layout_of(type)
    if isinstance(layout, NoLayout):
        yield from exchange(op, None)
    elif any(step[axis] for step in layout.bases["block"]) and not is_until(Release.V3_7, op):
        yield from exchange(op, fx.Scope.CLUSTER)
    elif any(step[axis] for step in layout.bases["warp"]):
        yield from exchange(op, fx.Scope.GROUP)
    elif has_scratch(op):
        yield from exchange(op, None)
