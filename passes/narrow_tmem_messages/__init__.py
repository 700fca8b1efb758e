"""Splits accesses to tensor memory into narrower messages.

    load 128 columns; convert; store    ==>    (load 32 columns; convert; store) four times

`ttgir` picks the widest plan whose estimate fits the registers, and `pieces` carries it out.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

from ...ir.target import is_allocated
from ...syntax.diagnostics import warning


@dataclass(frozen=True)
class NarrowTmemMessages(ModulePass):
    """Split tensor-memory loads and stores into narrower messages, to end register spills."""

    name = "narrow-tmem-messages"

    max_registers: int | None = field(
        default=None, metadata={"help": "let no message have more registers than this"}
    )
    tune: bool = field(
        default=False,
        metadata={"help": "compile the candidates with Triton, and keep the one that spills least"},
    )
    count_spills: Callable[[str], int] | None = field(default=None, metadata={"supplied": True})
    """From the text of a module to its bytes of spill stores."""

    def __post_init__(self) -> None:
        if self.max_registers is not None and self.max_registers < 1:
            raise ValueError("max-registers must be at least 1")

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        dialects = {each.dialect_name() for each in op.walk()}
        if "ttng" in dialects:
            self._narrow_ttgir(op)
        if "nvvm" in dialects:
            from .nvvm_messages import narrow_nvvm

            if narrow_nvvm(op, self.max_registers) and self.tune:
                warning(op, "tune compiles with Triton: nvvm messages follow the default rule")

    def _narrow_ttgir(self, module: ModuleOp) -> None:
        from ...analysis.memory.tmem_accesses import tile_access
        from .ttgir import Policy, narrow_ttgir
        from .tuning import best_policy

        if not any(map(tile_access, module.walk())):
            return
        policy = Policy(self.max_registers)
        if self.tune:
            if self.count_spills is None:
                raise PassFailedException("tune needs a function that counts spills")
            if is_allocated(module):
                raise PassFailedException("tune needs TTGIR whose memory is not yet allocated")
            policy = best_policy(module, self.max_registers, self.count_spills)
        narrow_ttgir(module, policy)
