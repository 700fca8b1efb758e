"""Splits pipelined loops into a producer, and consumer warpgroups that share the rows.

Triton's warps all meet several times in a trip, so the tensor cores are idle while they all do
arithmetic. Consumers that wait only for their tiles fall out of step, and fill each other's gaps.

`analysis.memory.specialization` decides who does what. `budget` sizes the rings and the register
budgets, and `rewrite` builds the `partitions`, which talk through `channels`.
"""

from contextlib import suppress
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i32
from xdsl.passes import ModulePass

from ...analysis.memory.row_slices import WGMMA_ROWS, Sharing
from ...analysis.memory.specialization import Specialization
from ...analysis.memory.stretches import Stretch
from ...dialects import scf, ttg, ttng
from ...dialects.tt.context import num_warps
from ...ir.interfaces import Mma
from ...ir.refusal import Refusal, demand
from ...ir.structure import contains, enclosing_function, is_kernel
from ...ir.target import WARPGROUP_WARPS, num_ctas, require_final_ttgir
from ...ir.types import shape_of
from ...rewriting import explained, loops_in
from ...syntax.diagnostics import remark
from ...syntax.words import counted
from .budget import FEWEST_REGISTERS, budget, most_columns
from .rewrite import specialize

_MOST_WARPS = 32


@dataclass(frozen=True)
class SpecializeWarps(ModulePass):
    """Split loops with wgmmas into a producer, and consumer warpgroups that share the rows."""

    name = "specialize-warps"

    consumers: int | None = field(
        default=None, metadata={"help": "1, 2 or 4; by default 2, if each gets 64 rows"}
    )
    slots: int | None = field(
        default=None, metadata={"help": "of each ring; by default as many as fit, up to 4"}
    )
    registers: int | None = field(
        default=None, metadata={"help": "of a consumer's thread; the producer gets the rest"}
    )

    def __post_init__(self) -> None:
        if self.consumers not in (None, 1, 2, 4):
            raise ValueError("consumers must be 1, 2 or 4")
        if self.slots is not None and not 2 <= self.slots <= 16:
            raise ValueError("slots must be from 2 to 16")
        if self.registers is not None and self.registers not in range(FEWEST_REGISTERS, 257, 8):
            raise ValueError(f"registers must be a multiple of 8, from {FEWEST_REGISTERS} to 256")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        is_limited = contains(op, ttg.WarpSpecializeOp) or "ttg.maxnreg" in op.attributes
        splits: set[tuple[Sharing, int | None]] = set()
        for loop in [each for each in loops_in(op, innermost=True) if contains(each, Mma)]:
            if not op.is_ancestor(loop):  # It has joined an earlier one.
                continue
            with explained(loop, "not specialised"):
                require_final_ttgir(loop)
                demand(contains(loop, ttng.WarpGroupDotOp), "its dots are not Hopper's wgmmas")
                demand(not is_limited, "the kernel has partitions or a register limit of its own")
                demand(is_kernel(enclosing_function(loop)), "it is in a called function")
                demand(num_ctas(loop) == 1, "it runs on a cluster")
                plan = _plan(loop, self._sharing(loop))
                spent = budget(plan, self.slots, self.registers)
                split = plan.sharing, spent.at_launch
                demand(splits <= {split}, "an earlier loop shares out the registers otherwise")
                splits.add(split)
                new = specialize(plan, spent)
                if spent.at_launch:
                    op.attributes["ttg.maxnreg"] = IntegerAttr(spent.at_launch, i32)
                loops = counted(len(plan.stretch.loops), "loop")
                how = f"consumers={split[0].groups} slots={spent.slots} registers={spent.registers}"
                remark(new, f"specialised {loops}: {how}")

    def _sharing(self, loop: scf.ForOp) -> Sharing:
        dots = (op for op in loop.walk() if isinstance(op, ttng.WarpGroupDotOp))
        rows, own = min(shape_of(dot.d.type)[0] for dot in dots), num_warps(loop) or WARPGROUP_WARPS
        groups = self.consumers or (2 if rows >= 2 * WGMMA_ROWS else 1)
        warps = own if groups == 1 else WARPGROUP_WARPS
        demand(own + groups * warps <= _MOST_WARPS, f"it would take more than {_MOST_WARPS} warps")
        return Sharing(groups, warps, own, most_columns(own + groups * warps))


def _plan(loop: scf.ForOp, sharing: Sharing) -> Specialization:
    """If the consumers cannot make their own operands, as with rotated queries, they get them."""
    try:
        return Specialization(Stretch(loop), sharing)
    except Refusal:
        with suppress(Refusal):
            return Specialization(Stretch(loop, is_short=True), sharing)
        raise
