"""What the ops around an op say about the hardware that runs it."""

from xdsl.ir import Operation, Region

from ...ir.interfaces import Interface
from ...ir.target import integer_attribute


class HoldsPartitions(Interface):
    """Each of its regions runs on warps of its own."""

    def warps_of(self, region: Region | None) -> int | None:
        raise NotImplementedError


def is_inside(op: Operation, kind: type[Operation]) -> bool:
    ancestor = op.parent_op()
    while ancestor is not None and not isinstance(ancestor, kind):
        ancestor = ancestor.parent_op()
    return ancestor is not None


def num_warps(op: Operation) -> int | None:
    """How many warps run `op`: those of its partition, or else its function's or its module's."""
    while (parent := op.parent_op()) is not None:
        count = parent.warps_of(op.parent_region()) if isinstance(parent, HoldsPartitions) else None
        if count is not None or (count := integer_attribute(op, "ttg.num-warps")) is not None:
            return count
        op = parent
    return integer_attribute(op, "ttg.num-warps")
