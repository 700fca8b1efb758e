"""Reports races and deadlocks, and changes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ..analysis.checker import Finding, Report, check
from ..syntax import diagnostics


@dataclass(frozen=True)
class CheckSyncPass(ModulePass):
    """Report races, missing barriers and fences, and mbarrier faults; change nothing."""

    name = "check-sync"

    stage: Literal["auto", "ttgir", "synced"] = field(
        default="auto",
        metadata={
            "help": "synced: every barrier is explicit; ttgir: Triton has yet to add its own"
        },
    )

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        for report in check(op, None if self.stage == "auto" else self.stage):
            for finding in report.findings:
                diagnostics.report(diagnostic_for(finding))
            diagnostics.remark(report.op, summary_of(report))


def diagnostic_for(finding: Finding) -> diagnostics.Diagnostic:
    return diagnostics.about(finding.op, finding.severity, finding.message, _notes(finding))


def _notes(finding: Finding) -> Iterator[tuple[Operation, str] | str]:
    yield from finding.notes
    if finding.witness:
        yield f"witness: {finding.witness}"
    if finding.cure:
        yield f"cure: {finding.cure}"


def summary_of(report: Report) -> str:
    runs = f"{report.runs} run{'' if report.runs == 1 else 's'}"
    return f"checked '{report.name}' at stage {report.stage}, in {runs}"
