"""Say why Triton kernels are slow, or what a rewrite changed, with no GPU.

For each kernel it gives registers, spills, memory and occupancy, and then findings with their
source lines and cures, the dearest first. A folder is searched for *.ttgir and *.mlir files:

    warploom report ~/.triton/cache --html report.html
    warploom report kernel.ttgir -p prefetch-loads
    warploom report before.ttgir after.ttgir --diff

The figures are those of Triton and its ptxas, or estimates if Triton is not installed.
Findings leave the exit status at 0.
"""

import argparse
import sys
from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

from xdsl.passes import ModulePass

from ...syntax import chunks
from ...syntax.diagnostics import DiagnosticError, collect
from ...syntax.files import metadata_beside, read_source
from ...syntax.source import Position, Source
from ...syntax.text import to_text as ir_text
from ..assembling import options_in_force
from ..batches import files_in, guard_inputs, on_all_cores
from ..options import add_load, add_pipeline, add_triton_release
from ..process import CommandError, write_output
from ..reporting.changes import Change, paired
from ..reporting.compiling import is_synced
from ..reporting.document import to_json
from ..reporting.page import to_html
from ..reporting.results import KernelReport, Settings, reports_on, why_no_report
from ..reporting.text import change_to_text, title_of, to_text
from ..toolchain import Toolchain


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file, a folder, or - for standard input")
    add("--diff", action="store_true", help="compare two paths: before and after")
    add_pipeline(parser, "compare each kernel with what these passes make of it")
    add("--all", action="store_true", help="show every buffer and mnemonic, and small findings")
    add("--estimate", action="store_true", help="do not compile: quick, with estimated figures")
    add("--json", action="store_true", help="print the reports as JSON")
    add("--html", metavar="FILE", help="write one page with the source, the IR and a chart")
    add_triton_release(parser)
    add_load(parser, "a plug-in with passes or dialects")


class _Outcome(NamedTuple):
    reports: list[KernelReport]
    changes: list[Change]
    warnings: list[str]
    failures: list[str]
    skipped: list[tuple[str, str]]
    """Where, and why."""


def run(args: argparse.Namespace) -> int:
    if args.diff and (len(args.paths) != 2 or args.pass_pipeline or args.paths == ["-", "-"]):
        raise CommandError("--diff takes two paths, BEFORE and AFTER, and no pipeline")
    sides = [files_in([path]) for path in args.paths] if args.diff else [files_in(args.paths)]
    paths = [path for side in sides for path in side]
    if args.html is not None:
        guard_inputs(args.html, paths, args.json)
    toolchain = Toolchain(args.load)
    passes = toolchain.passes(",".join(args.pass_pipeline)) if args.pass_pipeline else None
    is_shown = not args.json and args.html != "-"
    outcomes: list[_Outcome] = []
    for outcome in on_all_cores(partial(_examine, args, toolchain, passes), paths):
        outcomes.append(outcome)
        sys.stderr.write("".join(f"{each}\n" for each in (*outcome.warnings, *outcome.failures)))
        if is_shown and not args.diff:
            _show(outcome.reports, outcome.changes, args)
    failures = [each for outcome in outcomes for each in outcome.failures]
    parts = [outcomes[: len(sides[0])], outcomes[len(sides[0]) :]][: len(sides)]
    failures += (each for part in parts for each in _skipped(part))
    reports, *after = ([each for outcome in part for each in outcome.reports] for part in parts)
    changes = [each for outcome in outcomes for each in outcome.changes]
    if args.diff:
        changes, reports = paired(reports, after[0])
        for each in () if failures else reports:
            print(f"warploom report: warning: {title_of(each)} has no twin", file=sys.stderr)
        if is_shown:
            _show(reports, changes, args)
    if args.json:
        write_output("-", to_json(reports, changes, failures))
    if args.html is not None and (reports or changes):
        write_output(args.html, to_html(reports, changes, failures))
    return int(bool(failures))


def _show(
    reports: Sequence[KernelReport], changes: Sequence[Change], args: argparse.Namespace
) -> None:
    texts = [change_to_text(each, everything=args.all) for each in changes]
    write_output("-", "".join([*texts, *(to_text(each, everything=args.all) for each in reports)]))


def _skipped(outcomes: Sequence[_Outcome]) -> Iterator[str]:
    """They are failures only if nothing else is there: folders hold TTIR beside TTGIR."""
    skipped = [each for outcome in outcomes for each in outcome.skipped]
    is_all = not any(outcome.reports or outcome.changes for outcome in outcomes)
    for reason in dict.fromkeys(reason for _, reason in skipped):
        first, *others = (place for place, why in skipped if why == reason)
        more = f" (and {len(others)} more like it)" if others else ""
        message = f"{first}: {'error' if is_all else 'warning'}: no report{more}: {reason}"
        print(message, file=sys.stderr)
        yield from [message] * is_all


def _examine(
    args: argparse.Namespace, toolchain: Toolchain, passes: Sequence[ModulePass] | None, path: str
) -> _Outcome:
    outcome = _Outcome([], [], [], [], [])
    compares = args.diff or passes is not None
    settings = Settings(args.estimate, args.all, args.html is not None, compares)
    options = metadata_beside(path)

    def examine(source: Source) -> None:
        module = toolchain.parse(source, triton_release=args.triton_release)
        if (reason := why_no_report(module)) is not None:
            return outcome.skipped.append((str(Position(source, 0)), reason))
        synced = is_synced(module)
        before = reports_on(module, settings, options, synced=synced)
        if passes is None:
            return outcome.reports.extend(before)
        with options_in_force(options):
            toolchain.run(passes, module)
        # It is read again, so that findings name the lines of the new text.
        text = Source(f"{source.name} (rewritten)", ir_text(module))
        module = toolchain.parse(text, triton_release=args.triton_release)
        if (reason := why_no_report(module)) is not None:
            return outcome.skipped.append((str(Position(text, 0)), reason))
        after = reports_on(module, settings, options, synced=synced or is_synced(module))
        changes, alone = paired(before, after)
        outcome.changes.extend(changes)
        outcome.reports.extend(alone)

    with collect(remarks=False) as warnings:
        try:
            parts = chunks.split(read_source(path))
        except DiagnosticError as error:
            parts = []
            outcome.failures.extend(e.from_program("warploom report") for e in error.diagnostics)
        for part in parts:
            try:
                with toolchain.plugins.blamed():
                    examine(part.source)
            except DiagnosticError as error:
                outcome.failures.extend(map(str, error.diagnostics))
    outcome.warnings.extend(map(str, warnings))
    return outcome
