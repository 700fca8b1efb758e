"""Feeds tiles that are stored as core matrices from TMA straight to the MMA."""

from contextlib import nullcontext
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...syntax.diagnostics import collect, remarks_wanted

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
    in_hook: bool = field(default=False, metadata={"supplied": True})

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        ops = list(op.walk())
        if any(nested.name in ("tt.reshape", "tt.trans") for nested in ops):
            # Most kernels have no such op, and need not pay for the imports.
            from .driver import propagate

            # The hook mends the launcher itself, so there the remark about it must be asked for.
            is_quiet = self.in_hook and not remarks_wanted()
            with collect() if is_quiet else nullcontext():
                propagate(ops, self.deepen, self.shared_limit)
