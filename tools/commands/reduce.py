"""Shrink a module while a command's outcome, a race, or a pass's fault stays the same.

    warploom reduce racy.ttgir --check
    warploom reduce kernel.ttgir -p my-pass --load my_pass.py
    warploom reduce kernel.mlir --test 'triton-opt --cse' --status SIGABRT --match 'out of range'

The output file always holds the best so far, so an interrupt loses nothing.
"""

import argparse
import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress

from xdsl.dialects.builtin import ModuleOp

from ...dialects.registry import new_context
from ...ir.release import has_triton_ops, possible_releases
from ...rewriting.reduction import Candidate, Reducer
from ...syntax.files import file_of, read_source
from ...syntax.source import Source
from ...syntax.text import parse
from ...syntax.words import counted
from ..options import add_load, add_triton_release, as_operand, assignment
from ..process import CommandError, is_stream, write_output
from ..progress import ProgressLine
from ..reducing import Criterion, raising_on
from ..reducing.command import SameOutcome, status_of, words_of
from ..toolchain import Toolchain

_OWN_OPTIONS = {
    "--test": ("status", "match"),
    "--check": ("stage", "line"),
    "-p": ("exact", "arg", "overlap", "launch", "kernel"),
}


class _Stopped(BaseException):
    def __init__(self, why: str, status: int) -> None:
        self.why, self.status = why, status


def _seconds(text: str) -> float:
    if not 0 < (seconds := float(text)) < 1e9:
        raise argparse.ArgumentTypeError(f"expected a number of seconds above 0, not '{text}'")
    return seconds


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="the IR, which is never changed, or - for standard input")
    add("-o", dest="output", metavar="FILE", help="by default NAME.reduced.EXT, in this folder")
    one = parser.add_argument_group("what stays the same").add_mutually_exclusive_group(
        required=True
    )
    one.add_argument("--test", metavar="COMMAND", help="its status; it gets a path, last or as {}")
    one.add_argument("--check", action="store_true", help="a finding of `warploom check`")
    one.add_argument("-p", dest="pipeline", help="its miscompile, crash, error or hang")
    add("--timeout", type=_seconds, default=60.0, metavar="SECONDS", help="for one test: 60")
    add("--budget", type=_seconds, metavar="SECONDS", help="when to stop with the best so far")
    add_load(parser)
    add_triton_release(parser)
    add(
        "--allow-unregistered-dialect", action="store_true", help="read unknown ops in generic form"
    )
    add = parser.add_argument_group("with --test").add_argument
    add("--status", help="the one that is interesting: 0 unless given, SIGABRT, timeout, ...")
    add("--match", metavar="TEXT", help="what the command must print, on either stream")
    add = parser.add_argument_group("with --check").add_argument
    add("--stage", choices=("auto", "ttgir", "synced"), help="as for `warploom check`")
    add("--line", type=int, help="keep the finding on this line, and not the first error")
    add = parser.add_argument_group("with -p, as for `warploom compare`").add_argument
    add("--exact", action="store_true", default=None, help="demand equal bits")
    add("--arg", type=assignment, action="append", metavar="NAME=NUMBER", help="fix an argument")
    add("--overlap", action="append", metavar="A=B[+N]", help="let A point into B's memory")
    add("--launch", metavar="FILE", help="take the grid and the sizes from a recorded launch")
    add("--kernel", metavar="NAME", help="the tt.func to compare; by default, each kernel")


def run(args: argparse.Namespace) -> int:
    mode = "--check" if args.check else "--test" if args.test is not None else "-p"
    for owner, names in _OWN_OPTIONS.items():
        for name in names if owner != mode else ():
            if getattr(args, name) is not None:
                raise CommandError(f"--{name} goes with {owner}")
    source = read_source(args.file)
    output = _output_path(args)
    toolchain = Toolchain(args.load)
    is_open = args.allow_unregistered_dialect
    context = new_context(toolchain.plugins.dialects, allow_unregistered=is_open)
    module = parse(source, context=context, triton_release=args.triton_release)
    with (
        tempfile.TemporaryDirectory(prefix="warploom-reduce-") as folder,
        raising_on(signal.SIGTERM, _Stopped("terminated", 128 + signal.SIGTERM)),
    ):
        try:
            criterion = _criterion(args, module, toolchain, folder)

            def read(text: str) -> ModuleOp:
                again = Source(f"{source.name} (reprinted)", text)
                return parse(again, context=context, triton_release=criterion.release)

            reducer = Reducer(module, read, criterion.pinned)
            criterion.begin(reducer.best)
            return _reduce(reducer, criterion, output, args.budget)
        except _Stopped as stop:
            return stop.status


def _file_name(args: argparse.Namespace) -> str:
    return "stdin.mlir" if args.file == "-" else os.path.basename(args.file)


def _inputs(args: argparse.Namespace) -> Iterator[str | int]:
    yield 0 if args.file == "-" else file_of(args.file)
    yield from (*args.load, *filter(None, [args.launch]))
    yield from words_of(args.test) if args.test is not None else ()


def _output_path(args: argparse.Namespace) -> str:
    if args.output is None:
        stem, suffix = os.path.splitext(_file_name(args))
        if os.path.lexists(path := f"{stem}.reduced{suffix}"):
            raise CommandError(f"'{path}' exists: name it with -o to replace it")
        return path
    for path in _inputs(args) if os.path.isfile(args.output) else ():
        with suppress(OSError):
            if os.path.samestat(os.stat(path), os.stat(args.output)):
                raise CommandError(f"-o names an input, '{args.output}', which is never replaced")
    if os.path.isdir(args.output):
        raise CommandError(f"cannot write '{args.output}': it is a folder")
    return args.output


def _criterion(
    args: argparse.Namespace, module: ModuleOp, toolchain: Toolchain, folder: str
) -> Criterion:
    flags = [f"--load={each}" for each in args.load]
    flags += ["--allow-unregistered-dialect"] * args.allow_unregistered_dialect
    if args.check:
        from ..reducing.report import SameReport

        stage = None if args.stage == "auto" else args.stage
        return SameReport(module, stage, args.line, flags, args.timeout)
    if args.test is not None:
        path, status = os.path.join(folder, _file_name(args)), status_of(args.status or "0")
        criterion = SameOutcome(words_of(args.test), status, args.match, path, args.timeout)
    else:
        criterion = _same_fault(args, toolchain, flags)
    if has_triton_ops(module) and len(releases := possible_releases(module)) == 1:
        criterion.release = str(*releases)
    return criterion


def _same_fault(args: argparse.Namespace, toolchain: Toolchain, flags: list[str]) -> Criterion:
    from ...interpreter.faults import WrongArguments
    from ..comparing import chosen_by
    from ..reducing.pipeline import SameFault

    try:
        choices = chosen_by(args, args.file)
    except WrongArguments as error:
        raise CommandError(error) from None
    exact = bool(args.exact)
    own = ["--exact"] * exact + ([f"--launch={args.launch}"] if args.launch else [])
    return SameFault(
        toolchain, args.pipeline, args.kernel, choices, exact, (flags, own), args.timeout
    )


def _reduce(reducer: Reducer, criterion: Criterion, output: str, budget: float | None) -> int:
    start, total = time.monotonic(), reducer.best.op_count
    written: Candidate | None = None
    is_file = output != "-" and not is_stream(output)

    def save() -> None:
        nonlocal written
        if reducer.best is not written:
            write_output(output, reducer.best.text)
            written = reducer.best

    def tried(step: str) -> None:
        if is_file:
            save()
        left = reducer.best.op_count
        progress(
            1 - left / max(total, 1), f", {counted(left, 'op')} left, {reducer.tests} tests; {step}"
        )
        if budget is not None and time.monotonic() - start > budget:
            raise _Stopped("the budget is spent", 0)

    stop = None
    try:
        with ProgressLine("reducing") as progress:
            if is_file:
                save()
            print(f"keeping this: {criterion.kept}", file=sys.stderr)
            reducer.run(criterion.holds, tried)
            while criterion.widen():
                reducer.run(criterion.holds, tried)
    except KeyboardInterrupt:
        stop = _Stopped("interrupted", 128 + signal.SIGINT)
    except _Stopped as stopped:
        stop = stopped
    finally:
        save()
    seconds = time.monotonic() - start
    sizes = f"{counted(total, 'op')} to {reducer.best.op_count}"
    counts = f"{sizes} in {seconds:.0f} s and {reducer.tests} tests"
    print(f"{stop.why}; so far reduced {counts}" if stop else f"reduced {counts}", file=sys.stderr)
    print(
        f"to see it: {criterion.repetition(as_operand(output) if is_file else 'FILE')}",
        file=sys.stderr,
    )
    return stop.status if stop else 0
