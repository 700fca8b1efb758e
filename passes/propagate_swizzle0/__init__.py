"""Lets MMAs read tiles that are stored as core matrices where TMA puts them.

    TMA -> ring -> local_load -> reshape, trans -> local_alloc -> MMA
    TMA -> ring (swizzle 0) -> memdesc_reshape, memdesc_trans -> MMA

`hoist_alloc` does this before Triton has pipelined the loop, and `read_ring` after. The MMA then
needs its slot for longer, so `spare_slot` deepens the ring, and `in_flight` puts the wait off.
"""

from contextlib import nullcontext
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ...dialects import tt, ttg
from ...dialects.encodings import SharedLinearEncodingAttr
from ...ir.types import encoding_of
from ...layouts.shared import SHARED_LIMIT
from ...syntax.diagnostics import collect, remarks_wanted


def _may_matter(op: Operation) -> bool:
    if isinstance(op, ttg.LocalAllocOp | ttg.LocalStoreOp):
        buffer = (*op.operands, *op.results)[-1]
        return isinstance(encoding_of(buffer.type), SharedLinearEncodingAttr)
    return isinstance(op, tt.ReshapeOp | tt.TransOp)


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
        if any(map(_may_matter, ops)):
            # Most kernels have no such op, and need not pay for the imports.
            from .driver import propagate

            # The hook mends the launcher itself, so there the remark about it must be asked for.
            is_quiet = self.in_hook and not remarks_wanted()
            with collect() if is_quiet else nullcontext():
                propagate(ops, self.deepen, self.shared_limit)
