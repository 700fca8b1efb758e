"""The registers that are live at the peak of an epilogue, as it stands and in pieces."""

from ..memory.epilogues import Epilogue
from ..memory.split_plans import SOURCES, SplitPlan
from ..memory.tmem_accesses import TileAccess
from .register_pressure import RegisterPressure, registers_of

RESERVED = 24
"""The registers that addresses, loop counters and temporaries take beside the tensors."""


def peak_in_one_piece(
    pressure: RegisterPressure, access: TileAccess, epilogue: Epilogue, message: int
) -> int:
    op, tile = access.op, pressure.weight(access.tile)
    if not access.is_load:
        # Even a constant fills a message.
        return pressure.before(op) + max(0, message - tile) + RESERVED
    others, joined = _live_through(pressure, epilogue)
    members = set(epilogue.ops)
    operands = {v for member in members for v in member.operands if v.owner not in members}
    consumed = (v for v in operands if all(use.operation in members for use in v.uses))
    # ptxas puts off about half of the operands, such as a bias, until they are needed.
    early = sum(map(pressure.weight, consumed)) // 2
    return others + max(tile + early, joined) + RESERVED


def peak_in_pieces(pressure: RegisterPressure, plan: SplitPlan) -> int:
    others, joined = _live_through(pressure, plan.epilogue)
    held = piece = 0
    for step in plan.steps():
        registers = registers_of(plan.type_of(step))
        if step.how == "split":
            held += pressure.weight(step.value)
        elif step.how == "repeat in place":
            held += registers * plan.count
        elif step.how == "repeat" and isinstance(step.value.owner, SOURCES):
            piece += registers  # elementwise results replace their operands one by one
    piece = max(piece, sum(message.registers for message in plan.messages))
    return others + max(joined, held) + piece + RESERVED


def _live_through(pressure: RegisterPressure, epilogue: Epilogue) -> tuple[int, int]:
    """The registers that are live after the epilogue: those it has no part in, and its results."""
    joined = sum(map(pressure.weight, epilogue.escaping()))
    return max(0, pressure.after(epilogue.ops[-1]) - joined), joined
