"""Puts `wgmma.fence` wherever the PTX ISA or ptxas wants one, and nowhere else."""

from dataclasses import dataclass, field
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass


@dataclass(frozen=True)
class InsertWgmmaFences(ModulePass):
    """Fence register accesses from the nvvm wgmmas that follow them."""

    name = "insert-wgmma-fences"

    policy: Literal["needed", "always"] = field(
        default="needed",
        metadata={"help": "'needed', or 'always' to also fence each sequence after a commit"},
    )

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        # Most IR has none of these dialects, and should not pay for importing them.
        if any(each.dialect_name() in ("nvvm", "nvgpu", "llvm") for each in op.walk()):
            from .rewrite import fence_module

            fence_module(op, each_sequence=self.policy == "always")
