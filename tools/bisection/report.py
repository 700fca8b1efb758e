"""Bisects one kernel, keeps the IR around the guilty pass, and says what was found."""

import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import count

from xdsl.dialects.builtin import ModuleOp

from ...interpreter.arguments import names_of
from ...interpreter.comparison.cases import Choices
from ...interpreter.comparison.search import BUDGET, Comparison, Verdict
from ...interpreter.faults import WrongArguments
from ...interpreter.launch import kernel_in
from ...syntax.diagnostics import Diagnostic, DiagnosticError
from ...syntax.source import Source
from ...syntax.text import parse
from ..comparing import compare, with_command
from ..process import CommandError, write_output
from ..progress import ProgressLine
from ..triton_passes.child import Failure
from ..triton_passes.registry import installed
from .history import History, Pass
from .search import Finding, search

_LONGEST_STEM = 100


@dataclass(frozen=True)
class Settings:
    exact: bool
    budget: float | None
    folder: str | None
    """In which to make one for the IR."""


class Bisection:
    def __init__(self, name: str, history: History, settings: Settings) -> None:
        self._name, self._history, self._settings = name, history, settings
        self._versions = history.versions
        self._release = ".".join(installed().version.split(".")[:2])
        self._modules: dict[int, ModuleOp] = {}

    def verdict(self, launches: Sequence[Choices]) -> Verdict:
        """If it is "different", the last line that was printed names the pass."""
        verdict: Verdict = "same"
        for choices in launches:
            if (found := self._on_launch(choices)) == "different":
                return found
            verdict = found if found == "unknown" else verdict
        if self._history.failure is not None:
            self._report_failure(*self._history.failure)
            return "different"
        return verdict

    def renamed(self, choices: Choices, source: Source) -> Choices:
        """Triton keeps only the names that are in locations, and numbers the other arguments."""
        names: dict[str, str] = {}
        with suppress(DiagnosticError, WrongArguments):
            old, new = (names_of(kernel_in(each)) for each in (parse(source), self._module(0)))
            names = dict(zip(old, new, strict=False))
        arguments = {names.get(name, name): n for name, n in choices.arguments.items()}
        overlaps = [(names.get(a, a), names.get(b, b), n) for a, b, n in choices.overlaps]
        return replace(choices, arguments=arguments, overlaps=overlaps)

    def check(self, choices: Choices) -> None:
        """Raises WrongArguments if what the user has fixed does not fit the kernel."""
        with suppress(DiagnosticError):
            compare(self._module(0), self._module(0), None, replace(choices, number=0), budget=1e-3)

    def _on_launch(self, choices: Choices) -> Verdict:
        known: dict[tuple[int, int], Comparison] = {}
        last = len(self._versions) - 1
        with ProgressLine(f"bisecting '{self._name}'") as progress:

            def compared(first: int, second: int) -> Comparison:
                if (first, second) not in known:
                    progress(min(len(known) / (last.bit_length() + 2), 0.99))
                    known[first, second] = self._compare(first, second, choices)
                return known[first, second]

            started = time.monotonic()
            whole = compared(0, last)
            # If the kernel is too slow for the budget, so are its other versions.
            is_late = time.monotonic() - started >= (self._settings.budget or BUDGET)
            found = Finding("unknown", 0, 0)
            if not is_late or _differ(whole) is not None:
                found = search(last + 1, lambda first, second: _differ(compared(first, second)))
        if found.verdict == "unknown":
            self._warn(f"cannot tell whether any pass changes '{self._name}'", whole)
            return "unknown"
        if found.start:
            self._warn_of_range(0, found.start, whole)
        if found.bad is not None:
            if found.bad > found.good + 1:
                self._warn_of_range(found.good, found.bad, compared(found.start, found.good + 1))
            self._report_difference(found, found.bad, choices)
            return "different"
        if found.good < last:
            self._warn_of_range(found.good, last, compared(found.start, last))
        whole = compared(found.start, found.good)
        if whole.diagnostic is not None:
            _say(whole.diagnostic)
        is_sure = whole.verdict == "same" and (found.start, found.good) == (0, last)
        passes = f"{last} of {self._history.passes_run} passes change the text"
        write_output("-", f"{'same' if is_sure else 'covered'}: {whole.summary}; {passes}\n")
        return "same" if is_sure else "unknown"

    def _module(self, index: int, path: str | None = None) -> ModuleOp:
        if path is not None or index not in self._modules:
            text, made_by = self._versions[index]
            name = f"{self._name} ({f'after {made_by.point}' if made_by else 'source'})"
            self._modules[index] = parse(Source(path or name, text, 1, installed().version))
        return self._modules[index]

    def _compare(self, first: int, second: int, choices: Choices) -> Comparison:
        exact, budget = self._settings.exact, self._settings.budget
        try:
            before, after = self._module(first), self._module(second)
            return compare(before, after, None, choices, exact=exact, budget=budget)
        except DiagnosticError as error:
            reason = error.diagnostics[0]
            reason = reason._replace(message=f"this cannot be read: {reason.message}")
        except WrongArguments as error:
            reason = Diagnostic("note", str(error))
        return Comparison("unknown", "", reason)

    def _passes(self, first: int, second: int) -> list[Pass]:
        return [each.made_by for each in self._versions[first + 1 : second + 1] if each.made_by]

    def _warn(self, message: str, why: Comparison) -> None:
        notes = [why.diagnostic._replace(severity="note")] if why.diagnostic else []
        _say(Diagnostic("warning", message, notes=tuple(notes)))

    def _warn_of_range(self, first: int, second: int, why: Comparison) -> None:
        points = ", ".join(each.point for each in self._passes(first, second))
        self._warn(f"cannot tell whether these passes change '{self._name}': {points}", why)

    def _report_difference(self, found: Finding, bad: int, choices: Choices) -> None:
        folder, flags = self._new_folder(), [f"--triton-release={self._release}"]
        paths = [self._keep(folder, "before", found.good), self._keep(folder, "after", bad)]
        kept = f"the IR is kept in {paths[0]} and {paths[1]}"
        if choices.launch is not None:
            write_output(path := os.path.join(folder, "launch.json"), json.dumps(choices.launch))
            flags.append(f"--launch={path}")
        shown = self._compare(found.good, bad, choices)
        if shown.verdict != "different":  # The inputs are made up from the IR, and so are others.
            paths[0] = self._keep(folder, "start", found.start)
            shown = self._compare(found.start, bad, choices)
        shown = with_command(shown, paths, ["--exact"] * self._settings.exact + flags)
        if shown.diagnostic is not None:
            _say(shown.diagnostic)
        passes = self._passes(found.good, bad)
        options = "".join(f"\n  {each}" for each in passes)
        what = "this pass changes" if len(passes) == 1 else "one of these passes changes"
        lines = [f"in Triton {self._release}, {what} what '{self._name}' computes:{options}", kept]
        write_output("-", "\n".join([*lines, ",".join(each.name for each in passes), ""]))

    def _report_failure(self, guilty: Pass, failure: Failure) -> None:
        last = len(self._versions) - 1
        path, module = self._keep(self._new_folder(), "before", last), None
        with suppress(DiagnosticError):
            module = self._module(last)
        _say(failure.diagnostic(f"Triton's pass '{guilty.name}'", module))
        lines = [f"in Triton {self._release}, this pass fails on '{self._name}':"]
        lines += [f"  {guilty}", f"the IR is kept in {path}"]
        write_output("-", "\n".join([*lines, guilty.name, ""]))

    def _keep(self, folder: str, when: str, index: int) -> str:
        """Diagnostics about this version then name the file."""
        write_output(path := os.path.join(folder, f"{when}.mlir"), self._versions[index].text)
        with suppress(DiagnosticError):
            self._module(index, path)
        return path

    def _new_folder(self) -> str:
        parent = self._settings.folder
        stem = re.sub(r"\W", "_", self._name, flags=re.ASCII)[:_LONGEST_STEM]
        try:
            if parent is None:
                return tempfile.mkdtemp(prefix=f"warploom-{stem}-")
            for number in count(1):
                with suppress(FileExistsError):
                    os.makedirs(path := os.path.join(parent, f"{stem}.{number}"))
                    return path
        except OSError as error:
            raise CommandError(
                f"cannot keep the IR in '{error.filename}': {error.strerror}"
            ) from None
        raise AssertionError


def _differ(comparison: Comparison) -> bool | None:
    """A store that no input reaches is in every version, and must not stop the search."""
    if comparison.verdict == "unknown" and not comparison.has_gap:
        return None
    return comparison.verdict == "different"


def _say(diagnostic: Diagnostic) -> None:
    print(diagnostic.from_program("warploom bisect"), file=sys.stderr, flush=True)
