"""Chooses how far to narrow each tensor-memory access of a Triton module, and does it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...analysis.cost.epilogues import peak_in_one_piece, peak_in_pieces
from ...analysis.cost.register_budget import RegisterBudgets
from ...analysis.cost.register_pressure import RegisterPressure
from ...analysis.memory.displaced import displaced_by
from ...analysis.memory.epilogues import Epilogue, epilogues_of
from ...analysis.memory.pieces import can_become_mutable
from ...analysis.memory.split_plans import COLUMNS, Setting, SplitPlan, plans_for
from ...analysis.memory.tmem_accesses import TileAccess, describe, messages_between, tile_access
from ...analysis.scalars.convergence import Convergence
from ...dialects import tt, ttng
from ...ir.refusal import Refusal
from ...ir.target import is_allocated
from ...ir.types import shape_of
from ...layouts import NoLayout
from ...layouts.gf2 import powers_below
from ...layouts.tmem_messages import Shape
from ...syntax.diagnostics import remark, warning
from ...syntax.words import counted
from .pieces import emit_pieces
from .warps import stack_warps

NARROWEST = 8
"""No estimate narrows a message below this many registers."""


class Policy(NamedTuple):
    cap: int | None = None
    """No message may have more registers."""
    estimates: bool = True
    """Narrow, and carry epilogues along, where the estimate passes the budget."""


def narrow_ttgir(module: ModuleOp, policy: Policy) -> None:
    budgets: RegisterBudgets | None = None
    for function in [op for op in module.walk() if isinstance(op, tt.FuncOp)]:
        if accesses := list(filter(None, map(tile_access, function.walk()))):
            budgets = budgets or RegisterBudgets(module)
            narrower = _Narrower(function, budgets, policy)
            # Loads first: a store that ends a load's epilogue goes along with it.
            for access in sorted(accesses, key=lambda access: not access.is_load):
                if access.op.parent is not None and (current := tile_access(access.op)):
                    narrower.narrow(current)


class _Narrower:
    def __init__(self, function: Operation, budgets: RegisterBudgets, policy: Policy) -> None:
        self._budgets = budgets
        self._policy = policy
        self._pressure = RegisterPressure(function)
        self._threads = Convergence(function)
        self._release = min(tt.possible_releases(function))
        self._allocated = is_allocated(function)

    def narrow(self, access: TileAccess) -> None:
        op, cap = access.op, self._policy.cap
        messages = messages_between(
            access.tile.type, access.buffer.type, self._budgets.for_messages(op)
        )
        if isinstance(messages, NoLayout):
            return remark(op, f"not narrowed: {messages.reason}")
        now = messages[0].registers
        try:
            if not self._policy.estimates:
                raise Refusal(f"its messages have {now} registers")
            plan, reason = self._estimated(access, min(now, cap or now))
        except Refusal as refusal:
            if cap is None or now <= cap:
                return remark(op, f"not narrowed: {refusal}")
            try:
                plan, reason = self._capped(access, messages[0].shape, cap), "max-registers"
            except Refusal as refusal:
                return warning(op, f"its messages keep {now} registers: {refusal}")
        text = f"narrowed to {describe(plan.messages * plan.count, access.is_load)}"
        if carried := len(plan.epilogue.ops) - 1:
            text += f", with {counted(carried, 'op')} of its epilogue"
        remark(op, f"{text}, for {reason}")
        emit_pieces(plan)

    def _estimated(self, access: TileAccess, widest: int) -> tuple[SplitPlan, str]:
        """The widest pieces that fit the budget, and what they gain."""
        budget, epilogues = self._budgets.available(access.op), self._epilogues(access)
        before = peak_in_one_piece(self._pressure, access, epilogues[0], widest)
        if before <= budget:
            raise Refusal(f"about {before} live registers fit the budget of {budget}")
        self._require_divisible(access)
        best, after = None, before
        refusals: list[Refusal] = []
        for plan in self._plans(access, epilogues, widest, refusals):
            if plan.messages[0].registers >= min(NARROWEST, widest):
                peak = peak_in_pieces(self._pressure, plan)
                if peak <= budget or peak < after - NARROWEST:
                    best, after = plan, peak
                if peak <= budget:
                    break
        # Short of a fit, ptxas follows the estimate only where the gain is large.
        if best is None or after - budget > (before - budget) // 2:
            why = refusals[0] if refusals else "pieces would free too few"
            raise Refusal(f"about {before} live registers pass the budget of {budget}, but {why}")
        return best, f"a budget of {budget}: about {after} live registers instead of {before}"

    def _capped(self, access: TileAccess, shape: Shape, cap: int) -> SplitPlan:
        """The widest pieces within the cap: of the access alone, if that is possible."""
        self._require_divisible(access)
        if shape.width > cap:
            raise Refusal(f"no {shape.name} message has as few as {cap}")
        refusals: list[Refusal] = []
        for plan in self._plans(access, [Epilogue([access.op], [])], cap, refusals):
            return plan
        if self._release >= tt.Release.V3_9 and (stacked := stack_warps(access)):
            access = stacked
        for plan in self._plans(access, self._epilogues(access)[::-1], cap, refusals):
            return plan
        raise refusals[0] if refusals else Refusal("a single column needs more")

    def _epilogues(self, access: TileAccess) -> list[Epilogue]:
        """The longest first."""
        if isinstance(access.op, ttng.TMEMLoadOp) and not self._allocated:
            return list(epilogues_of(access.op))
        return [Epilogue([access.op], [])]

    def _plans(
        self, access: TileAccess, epilogues: Sequence[Epilogue], cap: int, refusals: list[Refusal]
    ) -> Iterator[SplitPlan]:
        """For each epilogue, those whose messages are within `cap`, the widest first."""
        setting = Setting(self._release, self._budgets.for_messages(access.op), self._allocated)
        for epilogue in epilogues:
            for width in reversed(powers_below(shape_of(access.tile.type)[COLUMNS])):
                try:
                    plans = plans_for(epilogue, width, setting, displaced_by)
                except Refusal as refusal:
                    if epilogue is epilogues[0]:
                        refusals.append(refusal)
                    break
                registers = plans[0].messages[0].registers
                if registers <= cap:
                    yield from plans
                if registers <= min(cap, NARROWEST):
                    break

    def _require_divisible(self, access: TileAccess) -> None:
        if not isinstance(access.op, ttng.TMEMLoadOp | ttng.TMEMStoreOp | ttng.TMEMAllocOp):
            raise Refusal("only Triton's own loads and stores can be split")
        if isinstance(access.op, ttng.TMEMLoadOp) and access.op.red is not None:
            raise Refusal("the load also reduces its rows")
        if isinstance(access.op, ttng.TMEMAllocOp) and not can_become_mutable(access.buffer):
            raise Refusal("the buffer goes where its type cannot become mutable")
        self._threads.require([access.op])
