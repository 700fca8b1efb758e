"""What a module's attributes say about the hardware that runs it."""

from xdsl.dialects.builtin import IntegerAttr, ModuleOp, StringAttr
from xdsl.ir import Operation

from .refusal import demand

WARPGROUP_WARPS = 4


def integer_attribute(op: Operation, name: str) -> int | None:
    """The value of a discardable integer attribute, such as `allocation.offset`."""
    attribute = op.attributes.get(name)
    return attribute.value.data if isinstance(attribute, IntegerAttr) else None


def enclosing_module(op: Operation) -> ModuleOp | None:
    ancestor: Operation | None = op
    while ancestor is not None and not isinstance(ancestor, ModuleOp):
        ancestor = ancestor.parent_op()
    return ancestor


def module_attribute(op: Operation, name: str) -> int | None:
    module = enclosing_module(op)
    return None if module is None else integer_attribute(module, name)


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


def has_layouts(op: Operation) -> bool:
    """Whether the module around `op` is TTGIR, and no longer TTIR."""
    return module_attribute(op, "ttg.num-warps") is not None


def require_final_ttgir(op: Operation) -> None:
    """With layouts, and with no addresses in shared memory yet. Raises Refusal."""
    demand(has_layouts(op) and not is_allocated(op), "this is not Triton's final TTGIR")


def is_allocated(op: Operation) -> bool:
    """Whether Triton has given out the shared memory of the module around `op`."""
    return module_attribute(op, "ttg.shared") is not None
