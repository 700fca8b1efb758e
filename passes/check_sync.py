"""Reports races and deadlocks, and changes nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ..analysis.checker import Finding, Kind, Report, Stage, check
from ..dialects import tt
from ..interpreter import faults
from ..interpreter.slices import Slices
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
        for report in reports_on(op, None if self.stage == "auto" else self.stage):
            for finding in report.findings:
                diagnostics.report(diagnostic_for(finding))
            diagnostics.remark(report.op, summary_of(report))


def reports_on(
    module: ModuleOp, stage: Stage | None, *, timelines: bool = False
) -> Iterator[Report]:
    """The checker judges on-chip memory. Global addresses take the interpreter to compute."""
    for report in check(module, stage, timelines=timelines):
        kernel = report.op
        if isinstance(kernel, tt.FuncOp) and Slices(kernel).orders_global_memory():
            from ..interpreter.probing import probe

            report.findings += map(_finding, probe(kernel, is_synced=report.stage == "synced"))
        yield report


def _finding(fault: faults.Fault) -> Finding:
    kind = Kind.IN_FLIGHT if fault.kind is faults.Kind.UNFINISHED else Kind.MISSING_BARRIER
    is_certain = fault.kind is not faults.Kind.EARLY
    notes = [note for note in fault.notes if not isinstance(note, str)]
    witness = "" if fault.program is None else f"program {fault.program}, on made-up inputs"
    return Finding(kind, fault.op, fault.message, notes, fault.cure, witness, is_certain)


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
