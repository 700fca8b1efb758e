"""One run of `warploom-opt`."""

import gc
import os
import re
import sys
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager, suppress

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...dialects.registry import new_context
from ...rewriting.pipeline import Observer, PipelineError, make_pass, parse_pipeline, run_pipeline
from ...syntax import chunks
from ...syntax.diagnostics import Diagnostic, DiagnosticError, collect, report
from ...syntax.files import file_of, read_source
from ...syntax.foreign import origins_shown
from ...syntax.garbage import collector_paused
from ...syntax.source import Position, Source, surroundings_of
from ...syntax.text import parse, to_text
from ..plugins import Plugins, load_plugins
from ..process import CommandError, exit_at_once, report_internal_error, version, write_output
from ..triton_passes.registry import WithTriton
from .arguments import FLAGS, Arguments, Step
from .printing import IRPrinter, resolve_names

PROGRAM = "warploom-opt"
# A whole compiler's log passes through dialects that warploom has no part in, or only some ops of.
_OTHER_DIALECT = r"unknown \w+ '[#!]?(?!(?:tt|ttg|ttng|arith|math|scf|cf|func)\.)\w+\."


def run(argv: Sequence[str], *, owns_process: bool = False) -> int:
    arguments = Arguments(argv)
    if arguments.has("version"):
        write_output("-", f"{PROGRAM} {version()}\n")
        return 0
    try:
        plugins = load_plugins(arguments.plugins)
        with origins_shown(lambda warning: _show([warning])):
            status = _Run(arguments, plugins, owns_process).status()
        if owns_process and not plugins.modules:  # A plug-in may have left a file open.
            exit_at_once(status)
        return status
    except DiagnosticError as error:
        _show(error.diagnostics)
    except PipelineError as error:
        raise CommandError(error) from None
    return 1


def _show(diagnostics: Iterable[Diagnostic]) -> None:
    for diagnostic in diagnostics:
        print(diagnostic.from_program(PROGRAM), file=sys.stderr)


def _refuse_to_replace(log: str, output: str) -> None:
    with suppress(OSError):
        if os.path.isfile(output) and os.path.samefile(0 if log == "-" else log, output):
            raise CommandError(f"-o names the input, '{output}', of which only a part is read")


def _notice_missing_ops(module: ModuleOp, source: Source) -> None:
    """MLIR reads such a file as an empty module. Outside a test, it has been cut off."""
    surroundings = surroundings_of(module)
    if module.ops or surroundings is None or not surroundings.implicit_module:
        return
    end = Position(source, len(source.text.rstrip()))
    if surroundings.aliases:
        message = "the input ends too early: it has aliases but no ops"
        raise DiagnosticError(Diagnostic("error", message, end))
    report(Diagnostic("warning", "the input has no ops", end))


class _Stopwatch:
    def __init__(self) -> None:
        self._seconds: dict[str, float] = {}
        self._last = 0.0

    def lap(self, name: str) -> None:
        """Put the CPU time since the last lap down to `name`."""
        now = time.process_time()
        self._seconds[name] = self._seconds.get(name, 0) + now - self._last
        self._last = now

    @contextmanager
    def timing(self, module_pass: ModulePass, _: ModuleOp) -> Generator[None]:
        yield
        self.lap(module_pass.name)

    @contextmanager
    def validating(self, *_: object) -> Generator[None]:
        yield
        self.lap("Validation")

    def __str__(self) -> str:
        rows = [*self._seconds.items(), ("Total", self._last)]
        lines = (f"{seconds:10.4f} ({seconds / self._last:6.1%})  {name}" for name, seconds in rows)
        return "\n".join(
            ("===--- Execution time report ---===", "   CPU (s)           Name", *lines)
        )


class _Run:
    def __init__(self, arguments: Arguments, plugins: Plugins, owns_process: bool) -> None:
        self._owns_process = owns_process
        self._arguments = arguments
        self._plugins = plugins
        self._registry = WithTriton(self._plugins.passes)
        self._context = new_context(
            self._plugins.dialects, allow_unregistered=arguments.has("allow-unregistered-dialect")
        )
        self._stopwatch = _Stopwatch()
        self._failed = self._is_split = False

    def status(self) -> int:
        arguments = self._arguments
        if arguments.has("help"):
            from .usage import usage

            write_output("-", usage(self._registry))
            return 0
        passes = [each for step in arguments.steps for each in self._passes(step)]
        if passes:
            from ..assembling import with_compiler

            passes = with_compiler(passes)
        resolve_names(arguments, passes, self._registry)
        source = read_source(arguments.input)
        is_split = arguments.has("split-input-file")
        parts = chunks.split(source) if is_split else chunks.of_log(source)
        if file_of(arguments.input) != arguments.input or chunks.has_other_text(source, parts):
            _refuse_to_replace(file_of(arguments.input), arguments.output)
        self._is_split = is_split or len(parts) > 1
        self._stopwatch.lap("Start-up")
        outputs: list[str] = []
        for part in parts:
            try:
                output = self._process(
                    part.source, passes, is_in_log=bool(part.title and parts[1:])
                )
            except (MemoryError, BrokenPipeError):
                raise
            except Exception as error:
                return report_internal_error(PROGRAM, error, part.source.text)
            outputs.append(f"// {part.title}\n{output}" if part.title and parts[1:] else output)
        if self._failed and self._is_split and not is_split:
            message = f"this file is a log of {len(parts)} IR dumps, read as by --split-input-file"
            _show([Diagnostic("note", message)])
        if arguments.output == "-" or not self._failed:
            write_output(arguments.output, f"{chunks.SEPARATOR}\n".join(outputs))
        if arguments.has("mlir-timing"):
            print(self._stopwatch, file=sys.stderr)
        return int(self._failed)

    def _passes(self, step: Step) -> list[ModulePass]:
        if step.flag == "patterns":
            from ...rewriting.pdl_patterns import read_patterns

            return [read_patterns(read_source(step.value), self._context)]
        if step.flag in FLAGS:
            return parse_pipeline(step.value, self._registry)
        if self._registry.find(step.flag) is None:
            from difflib import get_close_matches

            close = get_close_matches(step.flag, [*self._registry.names(), *FLAGS], n=1)
            hint = f"did you mean --{close[0]}?" if close else "--help lists them"
            raise CommandError(f"no pass or option is named --{step.flag}: {hint}")
        options = step.value.strip()
        options = options[1:-1] if options[:1] + options[-1:] == "{}" else options
        return [make_pass(step.flag, options, self._registry)]

    def _process(self, source: Source, passes: list[ModulePass], is_in_log: bool) -> str:
        """The output for one chunk, which is empty after an error."""
        if not self._arguments.has("verify-diagnostics"):
            output, diagnostics = self._transform(source, passes, self._arguments.has("remarks"))
        else:
            from ...syntax.expectations import find_expectations, mismatches

            expected, malformed = find_expectations(source)
            remarks = self._arguments.has("remarks") or any(
                e.severity == "remark" for e in expected
            )
            output, diagnostics = self._transform(source, passes, remarks)
            diagnostics = malformed + mismatches(expected, diagnostics)
        if is_in_log and diagnostics and re.match(_OTHER_DIALECT, diagnostics[0].message):
            message = f"this dump is left as it is: {diagnostics[0].message}"
            output, diagnostics = (
                source.text,
                [Diagnostic("warning", message, diagnostics[0].position)],
            )
        _show(diagnostics)
        self._failed |= any(diagnostic.severity == "error" for diagnostic in diagnostics)
        return output

    def _transform(
        self, source: Source, passes: list[ModulePass], remarks: bool
    ) -> tuple[str, list[Diagnostic]]:
        output = ""
        with collect(remarks=remarks) as diagnostics:
            try:
                module = self._parse(source)
                run_pipeline(passes, module, self._context, observers=self._observers())
                output = self._print(module)
            except DiagnosticError as error:
                diagnostics += error.diagnostics
                if blame := error.__cause__ and self._plugins.blame(error):
                    note = blame._replace(severity="note", message="the plug-in raised it here")
                    diagnostics[-1] = diagnostics[-1]._replace(notes=(note,))
            except (Exception, SystemExit) as error:
                if (blame := self._plugins.blame(error)) is None:
                    raise
                diagnostics.append(blame)
        return output, diagnostics

    def _observers(self) -> list[Observer]:
        observers: list[Observer] = [IRPrinter(self._arguments, self._print)]
        if self._arguments.has("validate"):
            from ..validation import Validator

            observers += [self._stopwatch.validating, Validator(self._context, self._plugins)]
        return [*observers, self._stopwatch.timing]

    def _parse(self, source: Source) -> ModuleOp:
        with collector_paused():
            release = self._arguments.triton_release
            module = parse(source, context=self._context, triton_release=release)
            if self._owns_process and not self._is_split:
                gc.freeze()  # It lives to the end, so no collection need ever walk it.
        self._stopwatch.lap("Parser and verifier")
        if not self._is_split and not self._arguments.has("verify-diagnostics"):
            _notice_missing_ops(module, source)
        return module

    def _print(self, module: ModuleOp, generic: bool = False) -> str:
        text = to_text(
            module,
            generic=generic or self._arguments.has("mlir-print-op-generic"),
            locations=self._arguments.switches.get("mlir-print-debuginfo"),
            aliases=not self._arguments.has("mlir-print-local-scope"),
        )
        self._stopwatch.lap("Output")
        return text
