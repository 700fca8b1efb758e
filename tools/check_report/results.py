"""The checker's reports as plain data, so that the IR of a whole cache is never held at once."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...analysis.checker import Event, Finding, Report
from ...analysis.checker.findings import Signature
from ...analysis.checker.known import Identity, Reported, Silence, Silencer
from ...dialects.tt import Release
from ...passes.check_sync import diagnostic_for
from ...syntax.diagnostics import Diagnostic
from ...syntax.locations import source_line_of
from ...syntax.source import Position, position_of
from ...syntax.words import counted


class Moment(NamedTuple):
    lane: str
    category: str
    text: str
    op: str
    position: Position | None


class FindingResult(NamedTuple):
    kind: str
    op: str
    diagnostic: Diagnostic
    witness: str
    cure: str
    timeline: list[Moment]
    marked: list[int]
    releases: tuple[Release, ...] = ()
    variants: Sequence[FindingResult] = ()
    identity: Identity | None = None
    silence: Silence | None = None


class KernelResult(NamedTuple):
    name: str
    stage: str
    runs: int
    findings: list[FindingResult]
    timeline: list[Moment]
    signature: Signature
    silenced: Sequence[FindingResult] = ()

    def judged(self, silencer: Silencer) -> KernelResult:
        """With the known reports moved from `findings` to `silenced`."""
        groups = [(finding, *finding.variants) for finding in self.findings]
        reported = [[Reported(f.kind, f.op, f.diagnostic) for f in group] for group in groups]
        verdicts = zip(groups, silencer.judge(self.name, reported), strict=True)
        shown = [
            group[variant]._replace(diagnostic=diagnostic, identity=identity, silence=silence)
            for group, (variant, diagnostic, identity, silence) in verdicts
        ]
        return self._replace(
            findings=[finding for finding in shown if finding.silence is None],
            silenced=[finding for finding in shown if finding.silence is not None],
        )


@dataclass
class FileResult:
    name: str
    kernels: list[KernelResult] = field(default_factory=lambda: [])
    failures: list[Diagnostic] = field(default_factory=lambda: [])
    """Why the file, or a part of it, could not be checked."""

    def add(self, report: Report, *, with_timelines: bool) -> None:
        def moments(events: Sequence[Event]) -> list[Moment]:
            shown = events if with_timelines else ()
            return [Moment(e.lane, e.category, e.text, e.op.name, position_of(e.op)) for e in shown]

        def plain(f: Finding, variants: Sequence[Finding] = ()) -> FindingResult:
            told = diagnostic_for(f), f.witness, f.cure, moments(f.timeline), f.marked
            return FindingResult(f.kind, f.op.name, *told, f.releases, list(map(plain, variants)))

        findings = [plain(finding, finding.variants) for finding in report.findings]
        facts = report.name, report.stage, report.runs
        self.kernels.append(
            KernelResult(*facts, findings, moments(report.timeline), report.signature)
        )

    def diagnostics(self) -> Iterator[Diagnostic]:
        yield from self.failures
        for kernel in self.kernels:
            yield from (finding.diagnostic for finding in kernel.findings)

    def count(self, severity: str) -> int:
        return sum(f.diagnostic.severity == severity for k in self.kernels for f in k.findings)

    @property
    def silenced(self) -> int:
        return sum(len(kernel.silenced) for kernel in self.kernels)

    @property
    def verdict(self) -> str:
        if self.failures:
            return "could not be read"
        if not self.kernels:
            return "no kernel"
        counts = [(self.count(severity), severity) for severity in ("error", "warning")]
        parts = [counted(*pair) for pair in counts if pair[0]]
        parts += [f"{self.silenced} silenced"] if self.silenced else []
        stages = ", ".join(sorted({kernel.stage for kernel in self.kernels}))
        return f"{', '.join(parts) or 'clean'} (stage {stages})"


def _totals(results: Sequence[FileResult]) -> dict[str, int]:
    kernels = [kernel for result in results for kernel in result.kernels]
    return {
        "files": len(results),
        "kernels": len(kernels),
        "clean": sum(not kernel.findings and not kernel.silenced for kernel in kernels),
        "errors": sum(result.count("error") for result in results),
        "warnings": sum(result.count("warning") for result in results),
        "silenced": sum(result.silenced for result in results),
        "unreadable": sum(bool(result.failures) for result in results),
    }


def summary_of(results: Sequence[FileResult]) -> str:
    totals = _totals(results)
    text = (
        f"checked {counted(totals['kernels'], 'kernel')} in {counted(totals['files'], 'file')}: "
        f"{totals['clean']} clean, {counted(totals['errors'], 'error')}, "
        f"{counted(totals['warnings'], 'warning')}"
    )
    if totals["silenced"]:
        text += f", {totals['silenced']} silenced"
    if totals["unreadable"]:
        text += f"; {counted(totals['unreadable'], 'file')} could not be read"
    return text


def _placed(diagnostic: Diagnostic) -> dict[str, object]:
    position, source = diagnostic.position, source_line_of(diagnostic.location)
    return {
        "message": diagnostic.message,
        "line": position and position.line,
        "column": position and position.column,
        "source": source and source._asdict(),
    }


def _finding(finding: FindingResult) -> dict[str, object]:
    diagnostic = finding.diagnostic
    return {
        "severity": diagnostic.severity,
        "kind": finding.kind,
        **_placed(diagnostic),
        "notes": [_placed(note) for note in diagnostic.notes if note.location is not None],
        "witness": finding.witness or None,
        "cure": finding.cure or None,
        "releases": [str(release) for release in finding.releases] or None,
        **({"silenced": finding.silence._asdict()} if finding.silence else {}),
    }


def to_json(results: Sequence[FileResult]) -> str:
    files = [
        {
            "path": result.name,
            "failures": [_placed(failure) for failure in result.failures],
            "kernels": [
                {
                    "name": kernel.name,
                    "stage": kernel.stage,
                    "runs": kernel.runs,
                    "findings": [_finding(finding) for finding in kernel.findings],
                    "silenced": [_finding(finding) for finding in kernel.silenced],
                }
                for kernel in result.kernels
            ],
        }
        for result in results
    ]
    return json.dumps({"version": 1, "summary": _totals(results), "files": files}, indent=2) + "\n"
