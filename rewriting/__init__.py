"""The public toolkit that passes are made of. docs/toolkit.md describes it, and releases keep it.

A rewrite asks, then changes. Moving a load out of a loop is

    demand(not may_write(loop), "the loop may write memory")     # queries; raises Refusal
    hoist(loop, [load], guarded=True)                            # loops; all or nothing

and `driver` runs such a function on every op, turns each Refusal into a remark, and stops rewrites
that never end. A function that raises Refusal has changed nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..analysis.scalars.trip_counts import trip_count
    from ..ir.refusal import Refusal, demand
    from ..ir.structure import is_elementwise
    from ..ir.types import (
        bit_width,
        element_of,
        encoding_of,
        shape_of,
        with_element,
        with_encoding,
        with_shape,
    )
    from .builder import Builder
    from .driver import NoConvergence, apply_patterns, explained
    from .editing import clone_slice, clone_with, erase_unused, replace
    from .loops import (
        add_carried,
        drop_carried,
        hoist,
        hoist_invariants,
        loops_in,
        peel,
        split,
        unroll,
        version,
    )
    from .pipeliner import software_pipeline
    from .queries import (
        backward_slice,
        dominates,
        forward_slice,
        is_invariant,
        is_pure,
        is_speculatable,
        is_view,
        may_write,
    )
    from .recurrences import value_after

__all__ = [
    "Builder",
    "NoConvergence",
    "Refusal",
    "add_carried",
    "apply_patterns",
    "backward_slice",
    "bit_width",
    "clone_slice",
    "clone_with",
    "demand",
    "dominates",
    "drop_carried",
    "element_of",
    "encoding_of",
    "erase_unused",
    "explained",
    "forward_slice",
    "hoist",
    "hoist_invariants",
    "is_elementwise",
    "is_invariant",
    "is_pure",
    "is_speculatable",
    "is_view",
    "loops_in",
    "may_write",
    "peel",
    "replace",
    "shape_of",
    "software_pipeline",
    "split",
    "trip_count",
    "unroll",
    "value_after",
    "version",
    "with_element",
    "with_encoding",
    "with_shape",
]

_HOMES = (
    "..ir.refusal",
    "..ir.types",
    "..ir.structure",
    ".driver",
    ".queries",
    "..analysis.scalars.trip_counts",
    ".editing",
    ".builder",
    ".loops",
    ".recurrences",
    ".pipeliner",
)


def __getattr__(name: str) -> Any:
    """On first use, so that `pipeline`, which every command needs, loads no dialect."""
    for home in _HOMES if name in __all__ else ():
        module = import_module(home, __name__)
        if name in vars(module) and vars(module)[name].__module__ == module.__name__:
            return vars(module)[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
