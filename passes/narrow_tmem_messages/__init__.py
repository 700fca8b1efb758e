from collections.abc import Callable
from dataclasses import dataclass, field

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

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
        names = {each.name for each in op.walk()}
        if any(name.startswith("ttng.tmem_") for name in names):
            self._narrow_ttgir(op)
        if any(name.startswith("nvvm.tcgen05.") for name in names):
            from .nvvm_messages import narrow_nvvm

            if self.tune:
                warning(op, "tune compiles with Triton: nvvm messages follow the default rule")
            narrow_nvvm(op, self.max_registers)

    def _narrow_ttgir(self, module: ModuleOp) -> None:
        from .ttgir import Policy, narrow_ttgir
        from .tuning import best_policy

        policy = Policy(self.max_registers)
        if self.tune:
            if self.count_spills is None:
                raise PassFailedException("tune needs a function that counts spills")
            if "ttg.shared" in module.attributes:
                raise PassFailedException("tune needs TTGIR whose memory is not yet allocated")
            policy = best_policy(module, self.max_registers, self.count_spills)
        narrow_ttgir(module, policy)
