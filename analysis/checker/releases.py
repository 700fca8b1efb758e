"""Reads a Triton kernel as each release that it may be from would, and joins the verdicts."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from ...dialects.tt import Release, assume_release, possible_releases
from ...ir.program import Program
from ...ir.release import spelled
from .findings import Finding, Kind, Report, Stage
from .kernels import Kernel, infer_stage
from .late_passes import LatePasses
from .slicing import Slice


class Reading(NamedTuple):
    code: Slice
    stage: Stage
    late: LatePasses | None = None

    def agrees_with(self, other: Reading) -> bool:
        if self.code.effects != other.code.effects:
            return False
        return self.late is None or other.late is None or self.late.promises == other.late.promises


def readings_of(
    kernel: Kernel, program: Program, stage: Stage | None
) -> list[tuple[Reading, list[Release]]]:
    """Each distinct one with its releases, the newest first."""
    groups: list[tuple[Reading, list[Release]]] = []
    possible = possible_releases(kernel.op)
    for release in sorted(possible, reverse=True):
        with assume_release(release):
            code = Slice(kernel.body, program)
        stage = stage or infer_stage(kernel, list(code.declared()))
        late = LatePasses(code, release, kernel.ctas, min(possible)) if stage == "ttgir" else None
        reading = Reading(code, stage, late)
        for known, releases in groups:
            if known.agrees_with(reading):
                releases.append(release)
                break
        else:
            groups.append((reading, [release]))
    return groups


def merged(reports: Sequence[tuple[Report, list[Release]]]) -> Report:
    """For each op, the gravest finding. It names its releases unless it has them all."""
    (first, _), *others = reports
    found: dict[Hashable, Finding] = {}
    for report, releases in reports:
        for finding in report.findings:
            key = (finding.op, finding.kind is Kind.UNDECIDED)
            known = found.setdefault(key, finding)
            alike = [known, *known.variants, finding, *finding.variants]
            if finding.is_certain and not known.is_certain:
                known = found[key] = finding
            known.stand_for(alike)
            if finding.is_certain == known.is_certain:
                known.releases = tuple(sorted({*known.releases, *releases}))
    every = {release for _, releases in reports for release in releases}
    for finding in found.values():
        if spared := every.difference(finding.releases):
            finding.message += f" (under Triton {spelled(finding.releases)})"
            unsure = f"the module may also be from {spelled(spared, 'or')}"
            finding.cure = "; ".join(
                filter(None, (finding.cure, f"{unsure}: --triton-release settles which it is"))
            )
        else:
            finding.releases = ()
    first.runs += sum(report.runs for report, _ in others)
    first.findings = list(found.values())
    return first
