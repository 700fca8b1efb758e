"""Keeps a worker, and turns what goes wrong in it into a diagnostic."""

import atexit
import json
import math
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from typing import Any, NamedTuple

from xdsl.dialects.builtin import LocationAttr, ModuleOp

from ...rewriting.pipeline import PipelineError
from ...syntax.diagnostics import Diagnostic
from ...syntax.locations import source_line_of
from ...syntax.source import Position, Source, position_of
from ..children import VARIABLE

TIMEOUT = "WARPLOOM_TRITON_TIMEOUT"
_SECONDS = 60.0
_START = f"import sys; sys.path[:] = sys.argv[1:]; import {__package__}.worker as w; w.main()"
_COMPLAINT = re.compile(
    r"(?m)^(?!\s)(?P<place>.*?:(?P<line>\d+):(?P<column>\d+))?\)?:? ?error: (?P<error>.*)"
    r"|(?P<fatal>(?:LLVM ERROR|Assertion [`']|terminate called|  what\(\)).*|.*\nUNREACHABLE.*)"
)
_SUMMARIES = ("Failures have been detected", "A signal was caught")
_MOST_NOTES = 5


class Failure(NamedTuple):
    how: str
    """What Triton did: `failed`, `aborted`, ..."""
    reason: str
    """What Python was told, if anything."""
    log: str
    source: Source | None

    def diagnostic(self, subject: str, module: ModuleOp | None = None) -> Diagnostic:
        """Without the reproducer that Triton prints, which is the whole module again."""
        complaints = {
            (match["error"] or " ".join(match[0].split())).strip(): match
            for match in _COMPLAINT.finditer(self.log)
        }
        said = [text for text in complaints if not text.startswith(_SUMMARIES)]
        first, *others = said or [self.reason]
        notes = tuple(Diagnostic("note", text) for text in others[:_MOST_NOTES])
        message = f"{subject} {self.how}: {first}".removesuffix(": ")
        position, location = self._place(complaints.get(first), module)
        return Diagnostic("error", message, position, location, notes)

    def _place(
        self, complaint: re.Match[str] | None, module: ModuleOp | None
    ) -> tuple[Position | None, LocationAttr | None]:
        """Triton names a line of the IR, or of the kernel if the op has a location."""
        ops = list(module.walk())[1:] if module else []
        if complaint is not None and complaint["place"]:
            line, column = int(complaint["line"]), int(complaint["column"])
            if self.source is not None and self.source.name in complaint["place"]:
                return _position(self.source, line, column), None
            there = [op for op in ops if (source_line_of(op.location) or ())[1:] == (line, column)]
            ops = [op for op in there if f"'{op.name}'" in complaint[0]] or there or ops
        if ops:
            return position_of(ops[0]), ops[0].location
        return self.source and Position(self.source, 0), None


def _position(source: Source, line: int, column: int) -> Position:
    start = source.line_starts[max(0, min(line - source.first_line, len(source.line_starts) - 2))]
    return Position(source, min(start + max(column - 1, 0), len(source.text)))


class Answer(NamedTuple):
    items: list[Any]
    """Those that came before any failure."""
    failure: Failure | None


def ask(method: str, *arguments: Any) -> Answer:
    """About Triton itself. Most of the time goes to importing it, which is no hang."""
    return _ask(method, arguments, max(_seconds(), _SECONDS))


def ask_about(source: Source, text: str, method: str, *arguments: Any) -> Answer:
    """About `text`, whose lines and locations are those of `source`. Triton reads only files."""
    with tempfile.NamedTemporaryFile(prefix="warploom-", suffix=".mlir") as file:
        file.write(text.encode(errors="surrogateescape"))
        file.flush()
        items, failure = _ask(method, (file.name, *arguments), _seconds())
    if failure is not None:
        failure = failure._replace(log=failure.log.replace(file.name, source.name), source=source)
    # An op with no location has got one in that file.
    name = "".join(f"\\{ord(c):02X}" if c in '"\\\n' else c for c in source.name)
    renamed = json.dumps(items).replace(json.dumps(file.name)[1:-1], json.dumps(name)[1:-1])
    return Answer(json.loads(renamed), failure)


def _seconds() -> float:
    with suppress(ValueError):
        if 0 < (seconds := float(os.environ.get(TIMEOUT) or _SECONDS)) < math.inf:
            return min(seconds, 1e6)
    raise PipelineError(f"{TIMEOUT} is a number of seconds above 0, not '{os.environ[TIMEOUT]}'")


class _Worker:
    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=os.environ | {VARIABLE: ""},
        )

    def ask(self, method: str, arguments: tuple[Any, ...], seconds: float) -> Answer:
        requests, replies = self._process.stdin, self._process.stdout
        assert requests is not None and replies is not None
        with suppress(BrokenPipeError):
            requests.write(f"{json.dumps([method, arguments, seconds])}\n".encode())
            requests.flush()
        items: list[Any] = []
        while (line := replies.readline()).endswith(b"\n"):
            kind, content = json.loads(line)
            if kind == "error":
                return Answer(items, Failure("failed", content, self._take_log(), None))
            if kind == "end":
                sys.stderr.write(self._take_log())
                return Answer(items, None)
            items.append(content)
        how = _ending(self._process.wait(), seconds)
        return Answer(items, Failure(how, "", self._take_log(), None))

    def stop(self) -> None:
        with suppress(BrokenPipeError), self._log, self._process:
            self._process.kill()

    def _take_log(self) -> str:
        self._log.seek(0)
        log = self._log.read()
        self._log.truncate(0)
        return log.decode(errors="replace")


def _ending(status: int, seconds: float) -> str:
    if status == -signal.SIGALRM:
        return f"did not end within {seconds:g} seconds ({TIMEOUT} sets that limit)"
    if status == -signal.SIGABRT or status >= 0:
        return "aborted"
    return f"crashed ({signal.strsignal(-status)})"


_worker: _Worker | None = None
_asking = threading.Lock()


def _ask(method: str, arguments: tuple[Any, ...], seconds: float) -> Answer:
    global _worker
    with _asking:
        _worker = _worker or _Worker()
        answer = None
        try:
            return (answer := _worker.ask(method, arguments, seconds))
        finally:
            if answer is None or answer.failure is not None:
                _stop()


@atexit.register
def _stop() -> None:
    global _worker
    if _worker is not None:
        _worker.stop()
        _worker = None


def _disown() -> None:
    global _worker, _asking
    _worker, _asking = None, threading.Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_disown)
