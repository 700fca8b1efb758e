"""Tells ptxas how many registers a thread has.

Left to itself, ptxas aims at many CTAs on a multiprocessor, and to save registers it issues each
load just before its use. A limit takes the place of that aim, so it may well use more.
"""

from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import IntegerAttr, ModuleOp, i32
from xdsl.passes import ModulePass

from ..analysis.cost.occupancy import MOST_REGISTERS, most_registers
from ..dialects import ttg, ttng
from ..dialects.tt.context import num_warps
from ..ir.refusal import demand
from ..ir.structure import contains
from ..ir.target import require_final_ttgir
from ..rewriting import explained
from ..syntax.diagnostics import remark

_FEWEST = 24


@dataclass(frozen=True)
class LimitRegisters(ModulePass):
    """Set the registers of a thread, as Triton's option maxnreg does."""

    name = "limit-registers"

    registers: int = field(
        default=MOST_REGISTERS, metadata={"help": "or fewer, if one CTA would not fit"}
    )

    def __post_init__(self) -> None:
        if not _FEWEST <= self.registers <= MOST_REGISTERS:
            raise ValueError(f"registers must be from {_FEWEST} to {MOST_REGISTERS}")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        with explained(op, "registers not limited"):
            require_final_ttgir(op)
            demand("ttg.maxnreg" not in op.attributes, "the kernel has a limit of its own")
            demand(not contains(op, ttg.WarpSpecializeOp), "its partitions share them out")
            demand(
                not contains(op, ttng.TMEMAllocOp),
                "the limit would change its tensor-memory messages",
            )
            registers = min(self.registers, most_registers(num_warps(op) or 1))
            op.attributes["ttg.maxnreg"] = IntegerAttr(registers, i32)
            remark(op, f"limited to {registers} registers")
