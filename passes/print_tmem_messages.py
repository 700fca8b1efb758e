from dataclasses import dataclass

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..analysis.cost.register_budget import RegisterBudgets
from ..analysis.memory.tmem_accesses import describe, messages_between, tile_access
from ..layouts import NoLayout
from ..syntax.diagnostics import remark, warning


@dataclass(frozen=True)
class PrintTmemMessages(ModulePass):
    """Say which tcgen05 messages Triton will emit for each tensor-memory load and store."""

    name = "print-tmem-messages"

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        budgets = RegisterBudgets(op)
        for access in filter(None, map(tile_access, op.walk())):
            budget = budgets.for_messages(access.op)
            messages = messages_between(access.tile.type, access.buffer.type, budget)
            if isinstance(messages, NoLayout):
                warning(access.op, f"no message can move this tile: {messages.reason}")
                continue
            cells = ", ".join(_cell(message.offset) for message in messages)
            text = f"{describe(messages, access.is_load)}, at {cells}"
            if (second_half := messages[0].second_half) is not None:
                text += f"; upper lanes at +{_cell(second_half)}"
            remark(access.op, f"{text} (budget {budget})", always=True)


def _cell(address: int) -> str:
    row, column = divmod(address, 1 << 16)
    return f"{row}:{column}" if row else str(column)
