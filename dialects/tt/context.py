"""What the ops around an op say about the hardware that runs it."""

from typing import cast

from xdsl.dialects.builtin import I32, DenseArrayBase, IntegerAttr, ModuleOp, StringAttr
from xdsl.ir import Operation


def integer_attribute(op: Operation, name: str) -> int | None:
    """The value of a discardable integer attribute, such as `allocation.offset`."""
    attribute = op.attributes.get(name)
    return attribute.value.data if isinstance(attribute, IntegerAttr) else None


def enclosing_module(op: Operation) -> ModuleOp | None:
    ancestor: Operation | None = op
    while ancestor is not None and not isinstance(ancestor, ModuleOp):
        ancestor = ancestor.parent_op()
    return ancestor


def is_inside(op: Operation, name: str) -> bool:
    ancestor = op.parent_op()
    while ancestor is not None and ancestor.name != name:
        ancestor = ancestor.parent_op()
    return ancestor is not None


def module_attribute(op: Operation, name: str) -> int | None:
    module = enclosing_module(op)
    return None if module is None else integer_attribute(module, name)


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


def num_ctas(op: Operation) -> int:
    return module_attribute(op, "ttg.num-ctas") or 1


def threads_per_warp(op: Operation) -> int:
    return module_attribute(op, "ttg.threads-per-warp") or 32


def compute_capability(op: Operation) -> int | None:
    """90 for a module whose target is `cuda:90`; `None` if it names no NVIDIA target."""
    module = enclosing_module(op)
    target = None if module is None else module.attributes.get("ttg.target")
    if not isinstance(target, StringAttr):
        return None
    vendor, _, version = target.data.partition(":")
    return int(version) if vendor == "cuda" and version.isdecimal() else None
