"""Feeds tiles that are stored as core matrices from TMA straight to the MMA."""

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

SHARED_LIMIT = 227 * 1024
"""The bytes that one CTA may have, on each GPU that has `wgmma` or `tcgen05`."""


@dataclass(frozen=True)
class PropagateSwizzle0(ModulePass):
    """Let MMAs read tiles of core matrices where TMA puts them, with no trip through registers."""

    name = "propagate-swizzle0"

    deepen: bool = field(
        default=True,
        metadata={"help": "give rings one more slot, so that an MMA can stay in flight"},
    )
    shared_limit: int = field(
        default=SHARED_LIMIT,
        metadata={"help": "the bytes of shared memory up to which a kernel may grow"},
    )

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ops = list(op.walk())
        if any(nested.name in ("tt.reshape", "tt.trans") for nested in ops):
            # Most kernels have no such op, and need not pay for the imports.
            from .driver import propagate

            propagate(ops, self.deepen, self.shared_limit)
