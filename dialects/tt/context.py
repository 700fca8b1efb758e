"""What the ops around an op say about the hardware that runs it."""

from typing import cast

from xdsl.dialects.builtin import I32, DenseArrayBase
from xdsl.ir import Operation

from ...ir.target import integer_attribute


def is_inside(op: Operation, name: str) -> bool:
    ancestor = op.parent_op()
    while ancestor is not None and ancestor.name != name:
        ancestor = ancestor.parent_op()
    return ancestor is not None


def num_warps(op: Operation) -> int | None:
    """How many warps run `op`: those of its partition, or else its function's or its module's."""
    while (parent := op.parent_op()) is not None:
        if parent.name == "ttg.warp_specialize.partitions" and (owner := parent.parent_op()):
            counts = owner.properties.get("partitionNumWarps")
            if isinstance(counts, DenseArrayBase):
                warps = cast(DenseArrayBase[I32], counts).get_values()
                for region, count in zip(parent.regions, warps, strict=False):
                    if region is op.parent_region():
                        return count
        if (count := integer_attribute(op, "ttg.num-warps")) is not None:
            return count
        op = parent
    return integer_attribute(op, "ttg.num-warps")
