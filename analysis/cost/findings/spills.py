"""Registers that spill, and the values that are live where they do."""

from collections import Counter
from collections.abc import Iterator
from functools import partial

from xdsl.ir import Operation

from ....dialects import ttng
from ....ir.cfg import AnyLoop
from ....ir.structure import op_of
from ....ir.target import module_attribute
from ....syntax.words import counted
from ..occupancy import MOST_REGISTERS
from ..profile import Profile, warps_at
from ..register_budget import RegisterBudgets
from .finding import Explanation, Finding, Kind, named, tile_text

_SPILL = 4
"""The cycles of a warp's store to local memory, or of its load."""
_MOST_VALUES = 5


def spills(profile: Profile) -> Iterator[Finding]:
    if not (size := profile.resources.spill_store_bytes) or not profile.ops:
        return
    traffic = Counter[AnyLoop | None]()
    for op, mnemonic in profile.compiled.instructions if profile.compiled else ():
        if mnemonic in ("STL", "LDL"):
            around = profile.loops_around(op) if op else ()
            traffic[around[-1] if around else None] += round(profile.runs(op)) if op else 1
    worst = max(traffic, key=traffic.__getitem__, default=None)
    budgets = RegisterBudgets(profile.kernel)
    ops = profile.ops if worst is None else profile.bodies[worst].ops
    peak = max(ops, key=lambda op: profile.live(op).after(op) - budgets.available(op))
    count = traffic.total() or profile.runs(peak) * size / 2
    explain = partial(_explain, profile, peak, budgets.available(peak))
    yield Finding(Kind.SPILL, peak, count * warps_at(peak) * _SPILL, explain)


def _explain(profile: Profile, peak: Operation, available: int) -> Explanation:
    live, own = profile.live(peak), profile.resources
    values = live.live_after(peak)
    spilling = "ptxas spills" if profile.compiled else "it is likely to spill"
    message = (
        f"{spilling} {own.spill_store_bytes} bytes a thread: it has {available} registers here, "
        f"of which live tensors alone want {live.after(peak)}"
    )
    notes = [
        (
            op_of(e) or peak,
            f"{named(e, 'a tensor')} ({tile_text(e)}) is live, in "
            + counted(live.weight(e), "register"),
        )
        for e in values[:_MOST_VALUES]
    ]
    cures = ["make the blocks smaller"]
    if module_attribute(peak, "ttg.maxnreg") is not None:
        cures.insert(0, "raise maxnreg")
    elif available >= MOST_REGISTERS:
        cures.insert(0, f"launch with {2 * warps_at(peak)} warps")
    if any(isinstance(op, ttng.TMEMLoadOp) for op in profile.ops):
        cures.append("try narrow-tmem-messages, which reads tensor memory in pieces")
    cures.append("compute a large value again rather than hold it")
    return Explanation(message, "; or ".join(cures), notes)
