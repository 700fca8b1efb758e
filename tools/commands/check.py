"""Find races and deadlocks in IR files, or in all kernels of a Triton cache, with no GPU.

A folder is searched for *.ttgir and *.mlir files:

    warploom check ~/.triton/cache --html report.html

The exit status is 1 if there is an error, in a kernel or in reading one.
"""

import argparse
import sys

from ...analysis.checker import Stage
from ...dialects.registry import new_context
from ...passes.check_sync import reports_on
from ...syntax import chunks
from ...syntax.diagnostics import DiagnosticError
from ...syntax.files import read_source
from ...syntax.text import parse
from ..batches import files_in, guard_inputs
from ..check_report import FileResult, summary_of, to_html, to_json
from ..options import add_load, add_triton_release
from ..plugins import Plugins, load_plugins
from ..process import write_output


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
    add("--json", action="store_true", help="print the results as JSON")
    add("--html", metavar="FILE", help="write one page with a timeline for each finding")
    add_load(parser, "a plug-in that defines ops")
    add(
        "--allow-unregistered-dialect",
        action="store_true",
        help="read unknown ops in generic form, and warn that their effects are unknown",
    )


def run(args: argparse.Namespace) -> int:
    paths = files_in(args.paths)
    if args.html is not None:
        guard_inputs(args.html, paths, args.json)
    plugins = load_plugins(args.load)
    results: list[FileResult] = []
    for number, path in enumerate(paths, 1):
        results.append(result := _check_file(path, args, plugins))
        for diagnostic in result.diagnostics():
            print(diagnostic, file=sys.stderr)
        print(f"[{number}/{len(paths)}] {result.name}: {result.verdict}", file=sys.stderr)
    if args.json:
        write_output("-", to_json(results))
    if args.html is not None:
        write_output(args.html, to_html(results))
    is_stdout_taken = args.json or args.html == "-"
    print(summary_of(results), file=sys.stderr if is_stdout_taken else sys.stdout)
    return int(any(result.count("error") or result.failures for result in results))


def _check_file(path: str, args: argparse.Namespace, plugins: Plugins) -> FileResult:
    stage: Stage | None = None if args.stage == "auto" else args.stage
    result = FileResult(path)
    try:
        source = read_source(path)
    except DiagnosticError as error:
        result.failures += error.diagnostics
        return result
    result.name = source.name
    for chunk in chunks.split(source):
        context = new_context(plugins.dialects, allow_unregistered=args.allow_unregistered_dialect)
        try:
            module = parse(chunk.source, context=context, triton_release=args.triton_release)
            for report in reports_on(module, stage, timelines=args.html is not None):
                result.add(report, with_timelines=args.html is not None)
        except DiagnosticError as error:
            result.failures += error.diagnostics
        except Exception as error:
            if (blamed := plugins.blame(error)) is None:
                raise
            result.failures.append(blamed)
    return result
