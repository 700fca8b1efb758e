"""Loops whose ops are marked for partitions, but which Triton has not split yet.

They are run in the order of the text. That is one of the orders in which the partitions may run,
unless it comes to a wait for something later: then the loop has no meaning here.
"""

from collections.abc import Iterable

from xdsl.ir import Operation

from ..dialects import nvws, ttg
from ..dialects.tt.context import is_inside


def marks_of(op: Operation) -> tuple[int, ...]:
    """The partitions for which `op` is run at once. An op may keep its marks after the split."""
    marks = nvws.partitions_of(op)
    is_split = marks and (is_inside(op, nvws.WarpGroupOp) or is_inside(op, ttg.WarpSpecializeOp))
    return () if is_split else marks


def owners_of(op: Operation) -> tuple[int, ...]:
    """The partitions that run `op`, by its marks or by the region of a warp group that it is in."""
    inner = op
    while (outer := inner.parent_op()) is not None:
        if isinstance(outer, nvws.WarpGroupOp):
            return (list(outer.regions).index(inner.parent_region() or outer.regions[0]),)
        inner = outer
    return marks_of(op)


def has_unsplit_loop(ops: Iterable[Operation]) -> bool:
    return any(op.regions and marks_of(op) for op in ops)
