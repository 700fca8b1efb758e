"""Find races and deadlocks in IR files, or in all kernels of a Triton cache, with no GPU.

A folder is searched for *.ttgir and *.mlir files:

    warploom check ~/.triton/cache --html report.html

A comment `# warploom: ignore[KIND]` in a kernel's source silences a report at that statement.
The exit status is 1 if there is an error: in a kernel, in reading one, or in a fact.
"""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from ...analysis.checker import Stage
from ...analysis.checker.known import Baseline, Silencer
from ...dialects.registry import new_context
from ...passes.check_sync import reports_on
from ...syntax import chunks
from ...syntax.diagnostics import DiagnosticError
from ...syntax.source import Source
from ...syntax.text import parse
from ...syntax.words import counted
from ..batches import files_in, guard_inputs, has_content
from ..check_report import FileResult, summary_of, to_html, to_json
from ..check_report.copies import each_once
from ..options import add_load, add_triton_release
from ..plugins import Plugins, load_plugins
from ..process import CommandError, write_output

if TYPE_CHECKING:
    from ...analysis.checker.facts import Fact


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a file, a folder, or - for standard input")
    add(
        "--stage",
        choices=("auto", "ttgir", "synced"),
        default="auto",
        help="synced: every barrier is explicit; ttgir: Triton has yet to add its own",
    )
    add_triton_release(parser)
    add(
        "--assume",
        action="append",
        default=[],
        metavar="[KERNEL:]FACT",
        help="a fact about integer arguments, such as 'n >= 1' or 'matmul: K %% 64 == 0'",
    )
    add("--baseline", metavar="FILE", help="silence the reports that this file lists")
    add("--write-baseline", metavar="FILE", help="list all of today's reports as known")
    add("--sarif", metavar="FILE", nargs="?", const="-", help="write the results as SARIF 2.1.0")
    add("--json", action="store_true", help="print the results as JSON")
    add("--html", metavar="FILE", help="write one page with a timeline for each finding")
    add_load(parser, "a plug-in that defines ops")
    add(
        "--allow-unregistered-dialect",
        action="store_true",
        help="read unknown ops in generic form, and warn that their effects are unknown",
    )


def run(args: argparse.Namespace) -> int:
    paths, facts = files_in(args.paths), _facts(args.assume)
    _guard_outputs(args, paths)
    baseline = None if args.baseline is None else Baseline.read(args.baseline)
    silencer = Silencer(baseline, accepts_all=args.write_baseline is not None)
    work = partial(_check_source, args, load_plugins(args.load), facts)
    results: list[FileResult] = []
    for number, result in enumerate(each_once(work, paths), 1):
        result.kernels = [kernel.judged(silencer) for kernel in result.kernels]
        results.append(result)
        for diagnostic in result.diagnostics():
            print(diagnostic, file=sys.stderr)
        print(f"[{number}/{len(paths)}] {result.name}: {result.verdict}", file=sys.stderr)
    complaints = _misfits(facts, results)
    is_partial = bool(complaints) or any(result.failures for result in results)
    has_failed = is_partial or any(result.count("error") for result in results)
    for complaint in complaints:
        print(f"warploom check: error: {complaint}", file=sys.stderr)
    if baseline and (stale := len(baseline.counts.keys() - silencer.seen.counts.keys())):
        unmet = f"{stale} of the {counted(len(baseline.counts), 'report')} in '{args.baseline}'"
        print(f"warploom check: note: {unmet} did not come up", file=sys.stderr)
    _write(args, results, complaints)
    if args.write_baseline is not None:
        if has_failed:
            raise CommandError(f"'{args.write_baseline}' is not written, for the errors above")
        write_output(args.write_baseline, silencer.seen.to_text())
    return int(has_failed)


def _facts(texts: Sequence[str]) -> list[Fact]:
    if not texts:
        return []
    from ...analysis.checker.facts import FactError, parse_facts

    try:
        return [fact for text in texts for fact in parse_facts(text)]
    except FactError as error:
        raise CommandError(f"--assume: {error}") from None


def _misfits(facts: Sequence[Fact], results: Sequence[FileResult]) -> list[str]:
    if not facts:
        return []
    from ...analysis.checker.facts import misfits

    return list(misfits(facts, (each.signature for result in results for each in result.kernels)))


def _guard_outputs(args: argparse.Namespace, paths: Sequence[str]) -> None:
    outputs = {"--html": args.html, "--sarif": args.sarif, "--write-baseline": args.write_baseline}
    taken = {} if args.baseline is None else {os.path.realpath(args.baseline): "--baseline"}
    for flag, path in outputs.items():
        if path is None:
            continue
        guard_inputs(path, paths, args.json, flag)
        other = taken.setdefault(os.path.realpath(path), flag)
        if other != flag and (other, flag) != ("--baseline", "--write-baseline"):
            raise CommandError(f"{other} and {flag} cannot both have '{path}'")
    if (path := args.write_baseline) and has_content(path):
        try:
            Baseline.read(path)
        except DiagnosticError as error:
            why = error.diagnostics[0].message.partition(":")[0]
            raise CommandError(f"--write-baseline will not replace '{path}': {why}") from None


def _write(args: argparse.Namespace, results: list[FileResult], complaints: list[str]) -> None:
    if args.json:
        write_output("-", to_json(results))
    if args.html is not None:
        write_output(args.html, to_html(results))
    if args.sarif is not None:
        from ..check_report.sarif import to_sarif

        write_output(args.sarif, to_sarif(results, complaints))
    if args.json or "-" in (args.html, args.sarif, args.write_baseline):
        print(summary_of(results), file=sys.stderr)
    else:
        write_output("-", f"{summary_of(results)}\n")


def _check_source(
    args: argparse.Namespace, plugins: Plugins, facts: Sequence[Fact], source: Source
) -> FileResult:
    stage: Stage | None = None if args.stage == "auto" else args.stage
    result = FileResult(source.name)
    for chunk in chunks.split(source):
        context = new_context(plugins.dialects, allow_unregistered=args.allow_unregistered_dialect)
        try:
            module = parse(chunk.source, context=context, triton_release=args.triton_release)
            for report in reports_on(module, stage, timelines=args.html is not None, facts=facts):
                result.add(report, with_timelines=args.html is not None)
        except DiagnosticError as error:
            result.failures += error.diagnostics
        except Exception as error:
            if (blamed := plugins.blame(error)) is None:
                raise
            result.failures.append(blamed)
    return result
