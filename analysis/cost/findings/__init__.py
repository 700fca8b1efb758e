"""Why a Triton kernel is slow: findings, each with a cause, a cure and a guess at its cost.

    for finding in findings_of(profile := Profile(kernel, None)):
        print(finding.kind, finding.cycles / profile.busy, finding.explain().cure)

A cost is in the cycles that one CTA loses. Waiting is shared among the CTAs that hide it.
"""

from collections.abc import Hashable

from ....syntax.locations import source_line_of
from ..profile import Profile
from . import banks, barriers, conversions, dots, global_memory, spills, waiting
from .finding import Finding, Kind

__all__ = ["Finding", "Kind", "findings_of"]

_FINDERS = (
    global_memory.wasteful_accesses,
    waiting.exposed_loads,
    banks.bank_conflicts,
    conversions.shared_conversions,
    barriers.barriers_in_loops,
    dots.slow_dots,
    dots.waiting_wgmmas,
    spills.spills,
)


def findings_of(profile: Profile) -> list[Finding]:
    """The dearest first. Copies of an op, as pipelining and unrolling leave them, count as one."""
    found = [each for find in _FINDERS for each in find(profile) if each.cycles > 0]
    merged: dict[Hashable, Finding] = {}
    for each in sorted(found, key=lambda each: -each.cycles):
        location = each.op.location
        place = source_line_of(location), source_line_of(location, outermost=True)
        key = each.kind, place if place[0] else each.op
        first = merged.get(key)
        merged[key] = first._replace(cycles=first.cycles + each.cycles) if first else each
    return sorted(merged.values(), key=lambda each: -each.cycles)
