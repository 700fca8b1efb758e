"""The checker reports one of its findings again, on the same ops.

Others may come and go. To forbid new ones makes the search ten times as long where mbarriers are
in play, since hardly any part of their protocol can go alone.
"""

import shlex
from collections.abc import Callable, Sequence
from typing import NamedTuple

from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation

from ...analysis.checker import Finding, Kind, Stage
from ...ir.release import has_triton_ops, possible_releases, release_of
from ...passes.check_sync import reports_on
from ...rewriting.reduction import Candidate, offset_of
from ...syntax.source import position_of
from ...syntax.text import name_release
from ..process import CommandError
from . import Criterion, TimedOut, time_limit


class _Identity(NamedTuple):
    """Of a finding, with each op as its offset in the input."""

    severity: str
    kind: Kind
    op: int | None
    others: frozenset[int | None]


def _identity(finding: Finding, offset: Callable[[Operation], int | None]) -> _Identity:
    others = frozenset(offset(op) for op, _ in finding.notes)
    return _Identity(finding.severity, finding.kind, offset(finding.op), others)


def _line_of(finding: Finding) -> int | None:
    return None if (position := position_of(finding.op)) is None else position.line


class SameReport(Criterion):
    """The stage and the release are those of the input, since a smaller module tells less."""

    def __init__(
        self,
        module: ModuleOp,
        stage: Stage | None,
        line: int | None,
        flags: Sequence[str],
        seconds: float,
    ) -> None:
        """It keeps the finding on that `line`, or else the first of the gravest."""
        self._flags, self._seconds = flags, seconds
        found: list[tuple[Finding, Stage]] = []
        for report in reports_on(module, stage):
            found.extend((each, report.stage) for each in report.findings)
        chosen = [pair for pair in found if line in (None, _line_of(pair[0]))]
        if not chosen:
            lines = ", ".join(dict.fromkeys(str(_line_of(each)) for each, _ in found))
            where = f" on line {line}, only on line {lines}" if found else ""
            raise CommandError(f"the input is not interesting: the checker reports nothing{where}")
        finding, stage = min(chosen, key=lambda pair: not pair[0].is_certain)
        self._stage: Stage = stage
        self._wanted = _identity(finding, offset_of)
        self.pinned = [finding.op, *(op for op, _ in finding.notes)]
        self.kept = f"the {finding.kind} {finding.severity} on line {_line_of(finding)}"
        if has_triton_ops(module):
            releases = finding.releases or possible_releases(finding.op)
            likeliest = release_of(finding.op)
            self.release = str(likeliest if likeliest in releases else max(releases))
            name_release(module, self.release)

    def _findings(self, candidate: Candidate) -> list[_Identity]:
        reports = reports_on(candidate.module, self._stage)
        return [_identity(f, candidate.offsets.get) for report in reports for f in report.findings]

    def begin(self, original: Candidate) -> None:
        found = self._findings(original)
        # Under one release, its notes may be others than under several.
        same = [each for each in found if each[:3] == self._wanted[:3]]
        if not same:
            raise CommandError(f"{self.kept} is gone under Triton {self.release} alone")
        self._wanted = same[0]

    def holds(self, candidate: Candidate) -> bool:
        try:
            with time_limit(self._seconds):
                return self._wanted in self._findings(candidate)
        except TimedOut:
            return False

    def repetition(self, path: str) -> str:
        release = ["--triton-release", self.release] if self.release else []
        return shlex.join(
            ["warploom", "check", path, "--stage", self._stage, *release, *self._flags]
        )
