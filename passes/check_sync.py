"""Reports races and deadlocks, and changes nothing."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.ir import Operation
from xdsl.passes import ModulePass

from ..analysis.checker import Finding, Kind, Report, Stage, check
from ..dialects import tt
from ..interpreter import faults
from ..interpreter.slices import Slices
from ..syntax import diagnostics
from ..syntax.words import counted

if TYPE_CHECKING:
    from ..analysis.checker.facts import Fact
    from ..analysis.checker.known import Silencer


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
    assume: str = field(
        default="", metadata={"help": "facts about arguments, such as 'n >= 1; mm: K % 64 == 0'"}
    )
    unused_facts: Literal["error", "warning", "ignore"] = field(
        default="error", metadata={"help": "what a fact draws that fits no kernel of the module"}
    )
    baseline: str = field(default="", metadata={"help": "a file of known reports to silence"})

    def __post_init__(self) -> None:
        self._facts()

    def apply(self, ctx: Context, op: ModuleOp) -> None:
        facts, silencer = self._facts(), self._silencer() if self.baseline else None
        reports = list(reports_on(op, None if self.stage == "auto" else self.stage, facts=facts))
        for report in reports:
            if report.findings:
                _tell(report, silencer := silencer or self._silencer())
            diagnostics.remark(report.op, summary_of(report))
        if facts and self.unused_facts != "ignore":
            from ..analysis.checker.facts import misfits

            for message in misfits(facts, [report.signature for report in reports]):
                diagnostics.report(diagnostics.about(op, self.unused_facts, message))

    def _facts(self) -> Sequence[Fact]:
        if not self.assume:
            return ()
        from ..analysis.checker.facts import parse_facts

        return parse_facts(self.assume)

    def _silencer(self) -> Silencer:
        from ..analysis.checker.known import Baseline, Silencer

        return Silencer(Baseline.read(self.baseline) if self.baseline else None)


def _tell(report: Report, silencer: Silencer) -> None:
    from ..analysis.checker.known import Reported

    findings = [
        [Reported(each.kind, each.op.name, diagnostic_for(each)) for each in (f, *f.variants)]
        for f in report.findings
    ]
    silenced = 0
    for _, diagnostic, _, silence in silencer.judge(report.name, findings):
        if silence is None:
            diagnostics.report(diagnostic)
        elif diagnostics.remarks_wanted():
            message = f"silenced by a {silence.by}: {diagnostic.message}"
            diagnostics.report(diagnostic._replace(severity="remark", message=message, notes=()))
        silenced += silence is not None
    if silenced:
        message = f"{counted(silenced, 'known report')} on '{report.name}' silenced"
        diagnostics.remark(report.op, message, always=True)


def reports_on(
    module: ModuleOp, stage: Stage | None, *, timelines: bool = False, facts: Sequence[Fact] = ()
) -> Iterator[Report]:
    """The checker judges on-chip memory. Global addresses take the interpreter to compute."""
    for report in check(module, stage, timelines=timelines, facts=facts):
        kernel = report.op
        if isinstance(kernel, tt.FuncOp) and Slices(kernel).orders_global_memory():
            from ..interpreter.probing import probe

            for found in probe(kernel, is_synced=report.stage == "synced", mend=report.mend):
                first, *behind = map(_finding, found)
                report.findings.append(replace(first, variants=behind))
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
    return f"checked '{report.name}' at stage {report.stage}, in {counted(report.runs, 'run')}"
