"""Checks each kernel of a module: under each release, and in each block that it may have."""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Set
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from xdsl.ir import Operation

from ...dialects.tt import Release, assume_release
from ...ir import effects as fx
from ...ir.program import Program
from ...syntax.words import listed
from .exploration import NO_VALID_RUN, Exploration, Request
from .findings import Finding, Kind, Report, Stage
from .kernels import Kernel, kernels_of
from .releases import Reading, merged, readings_of
from .slicing import Slice
from .tracing import Tracer

if TYPE_CHECKING:
    from .facts import Fact

MANY_BRANCHES = 8
"""With fewer, to run each side costs less than to find those that need no run."""
_OTHER_BLOCKS = (256, 384, 512, 32, 64)
_MISCOUNTS = (Kind.DEADLOCK, Kind.MBARRIER_PHASE)


def check(
    module: Operation,
    stage: Stage | None = None,
    *,
    timelines: bool = False,
    facts: Sequence[Fact] = (),
) -> list[Report]:
    """One report for each kernel. With `timelines`, it and each of its findings get one.

    Each kernel is held to the `facts` that fit it. If they cannot all be true, that is its error.
    """
    program = Program()
    return [
        _check_under(facts, kernel, program, stage, timelines)
        if facts
        else _check_kernel(kernel, program, stage, Request(timelines))
        for kernel in kernels_of(module, program)
    ]


def _check_under(
    facts: Sequence[Fact], kernel: Kernel, program: Program, stage: Stage | None, timelines: bool
) -> Report:
    from .facts import FactError
    from .premises import Premises, signature_of

    signature, plainly = signature_of(kernel), partial(_check_kernel, kernel, program, stage)
    fitting = [fact for fact in facts if fact.fits(signature)]
    try:
        premises = Premises(kernel, fitting) if fitting else None
    except FactError as error:
        report = plainly(Request(timelines))
        report.findings.insert(0, Finding(Kind.ASSUMPTION, kernel.op, str(error)))
        return replace(report, signature=signature)
    report = replace(plainly(Request(timelines, premises)), signature=signature)
    if premises is not None:
        report.mend, stated = premises.near, listed(fact.text for fact in fitting)
        if not all(finding.is_certain for finding in report.findings):
            report.findings = list(_sifted(report, plainly(Request(False)), stated))
        for finding in report.findings:
            for each in (finding, *finding.variants) if finding.witness else ():
                each.witness += f"; given {stated}"
    return report


def _sifted(report: Report, without_facts: Report, stated: str) -> Iterator[Finding]:
    """Large sizes may spend the budget or hide a side, but no fact makes a clean kernel unsure."""
    ops = {finding.op for finding in without_facts.findings}
    for finding in report.findings:
        if finding.op is report.op and NO_VALID_RUN in finding.message and finding.op not in ops:
            yield Finding(Kind.ASSUMPTION, report.op, f"given {stated}, {NO_VALID_RUN}")
        elif finding.is_certain or finding.op in ops or (ops and finding.kind is Kind.UNDECIDED):
            yield finding


def _check_kernel(
    kernel: Kernel, program: Program, stage: Stage | None, request: Request
) -> Report:
    if not kernel.is_triton:
        return _check_launches(kernel, Slice(kernel.body, program), request)
    reports: list[tuple[Report, list[Release]]] = []
    for reading, releases in (readings := readings_of(kernel, program, stage)):
        with assume_release(releases[0]):
            reports.append((_explore(kernel, reading, request), releases))
    report = merged(reports)
    report.findings.sort(key=lambda finding: readings[0][0].code.rank(finding.op))
    if stage is None and report.stage == "synced":
        for finding in report.findings:
            if finding.kind is Kind.MISSING_BARRIER:
                finding.cure += "; if Triton has yet to add its barriers, check with stage=ttgir"
    return report


def _check_launches(kernel: Kernel, code: Slice, request: Request) -> Report:
    launches = (kernel, *kernel.other_launches)
    reports = [_check_threads(launch, code, request) for launch in launches]
    for launch, report in zip(launches, reports, strict=True):
        for finding in report.findings:
            if kernel.other_launches and launch.is_block_known and finding.witness:
                finding.witness += f"; in a block of {' x '.join(map(str, launch.block))}"
    report = merged([(report, []) for report in reports])
    report.findings.sort(key=lambda finding: code.rank(finding.op))
    return report


def _check_threads(kernel: Kernel, code: Slice, request: Request) -> Report:
    reading = Reading(code, "synced")
    report = _explore(kernel, reading, request)
    if not kernel.is_block_known and _miscounts(report):
        # The counts of the mbarriers and named barriers tell which block the kernel is meant for.
        for threads in _OTHER_BLOCKS:
            other = replace(kernel, block=(threads, 1, 1))
            if not _miscounts(retry := _explore(other, reading, request)):
                return retry if _counts_threads(code) else report
    return report


def _explore(kernel: Kernel, reading: Reading, request: Request) -> Report:
    tracer = Tracer(kernel, reading.code, request.premises)
    cleared: Set[Operation] = frozenset()
    if len(tracer.mergeable) >= MANY_BRANCHES:
        from .screening import harmless_branches

        cleared = harmless_branches(kernel, reading, request, tracer)
    return Exploration(kernel, reading, request, tracer, cleared).complete()


def _miscounts(report: Report) -> bool:
    return any(finding.kind in _MISCOUNTS for finding in report.findings)


def _counts_threads(code: Slice) -> bool:
    return any(
        isinstance(effect, fx.MBarrierArrive)
        or (isinstance(effect, fx.Barrier) and effect.threads is not None)
        for effect in code.declared()
    )
