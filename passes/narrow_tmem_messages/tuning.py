"""Finds the policy under which ptxas spills least, by trying them."""

from collections.abc import Callable
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.utils.exceptions import PassFailedException

from ...analysis.cost.register_budget import RegisterBudgets
from ...analysis.memory.tmem_accesses import messages_between, tile_access
from ...syntax.diagnostics import collect, remark
from ...syntax.text import to_text
from .ttgir import Policy, narrow_ttgir

_CAPS = (64, 32, 16, 8)


class _Candidate(NamedTuple):
    messages: int
    """Fewer are wider."""
    policy: Policy


def best_policy(module: ModuleOp, cap: int | None, count_spills: Callable[[str], int]) -> Policy:
    """Of the policies that spill least, the one with the fewest messages."""
    caps = [cap, *(each for each in _CAPS if cap is None or each < cap)]
    candidates: dict[str, _Candidate] = {}
    for policy in (Policy(each, estimates) for each in caps for estimates in (False, True)):
        trial = module.clone()
        with collect(remarks=False):
            narrow_ttgir(trial, policy)
        candidates.setdefault(to_text(trial, locations=False), _Candidate(_count(trial), policy))
    results: list[tuple[int, _Candidate]] = []
    for text, candidate in sorted(candidates.items(), key=lambda entry: entry[1].messages):
        try:
            results.append((count_spills(text), candidate))
        except PassFailedException:
            if not results:
                raise
        if results[-1][0] == 0:
            break
    spills, best = min(results, key=lambda result: result[0])
    tried = [f"{candidate.messages} messages spill {count} bytes" for count, candidate in results]
    remark(module, f"tuned to {best.messages} messages, which spill {spills} bytes", tried)
    return best.policy


def _count(module: ModuleOp) -> int:
    budgets = RegisterBudgets(module)
    plans = (
        messages_between(tile.type, buffer.type, budgets.for_messages(op))
        for op, buffer, tile, _ in filter(None, map(tile_access, module.walk()))
    )
    return sum(len(plan) for plan in plans if isinstance(plan, list))
