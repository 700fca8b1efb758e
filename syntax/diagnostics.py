"""Errors, warnings and remarks about ops.

A pass reports with `error`, `warning` or `remark`, and whoever runs it collects them:

    with collect(remarks=True) as diagnostics:
        run_pipeline(passes, module)
    for diagnostic in diagnostics:
        print(diagnostic)
"""

from __future__ import annotations

from collections.abc import Generator, Iterable
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal, NamedTuple

from xdsl.dialects.builtin import LocationAttr
from xdsl.ir import Operation
from xdsl.utils.exceptions import DiagnosticException

from .render import render
from .source import Position, position_of

Severity = Literal["error", "warning", "remark", "note"]
Notes = Iterable[tuple[Operation, str] | str]
"""Each is about another op, or is plain text."""


class Diagnostic(NamedTuple):
    """`str()` gives `file:line:col: severity: message`, the line with a caret, and the notes."""

    severity: Severity
    message: str
    position: Position | None = None
    """Where in the IR's text."""
    location: LocationAttr | None = None
    """Where in the kernel's source."""
    notes: tuple[Diagnostic, ...] = ()

    def __str__(self) -> str:
        own = render(self.severity, self.message, self.position, self.location)
        return "\n".join((own, *map(str, self.notes)))

    def from_program(self, program: str) -> str:
        """As a command prints it: under the command's name, if it has no place of its own."""
        is_placed = self.position is not None or self.location is not None
        return str(self) if is_placed else f"{program}: {self}"


class DiagnosticError(DiagnosticException):
    """The input was refused, or a pass reported errors."""

    def __init__(self, *diagnostics: Diagnostic) -> None:
        super().__init__(*diagnostics)
        self.diagnostics = diagnostics

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))


class _Collector(NamedTuple):
    diagnostics: list[Diagnostic]
    remarks: bool


_collector: ContextVar[_Collector | None] = ContextVar("diagnostics", default=None)


@contextmanager
def collect(*, remarks: bool = True) -> Generator[list[Diagnostic]]:
    """Gather what this thread reports inside the `with` block."""
    collector = _Collector([], remarks)
    token = _collector.set(collector)
    try:
        yield collector.diagnostics
    finally:
        _collector.reset(token)


def remarks_wanted() -> bool:
    """Whether anyone listens, for a remark that is costly to put into words."""
    collector = _collector.get()
    return collector is not None and collector.remarks


def report(diagnostic: Diagnostic) -> None:
    """Hand `diagnostic` to the collector. With none, an error is raised and the rest is dropped."""
    if (collector := _collector.get()) is not None:
        collector.diagnostics.append(diagnostic)
    elif diagnostic.severity == "error":
        raise DiagnosticError(diagnostic)


def about(op: Operation, severity: Severity, message: str, notes: Notes = ()) -> Diagnostic:
    attached = tuple(
        Diagnostic("note", note) if isinstance(note, str) else about(note[0], "note", note[1])
        for note in notes
    )
    return Diagnostic(severity, message, position_of(op), op.location, attached)


def error(op: Operation, message: str, notes: Notes = ()) -> None:
    """The pass may go on and report more; the pipeline fails when it returns."""
    report(about(op, "error", message, notes))


def warning(op: Operation, message: str, notes: Notes = ()) -> None:
    report(about(op, "warning", message, notes))


def remark(op: Operation, message: str, notes: Notes = (), *, always: bool = False) -> None:
    """Say why a rewrite fired at `op`, or did not. `always` is for a pass whose output this is."""
    if always or remarks_wanted():
        report(about(op, "remark", message, notes))
