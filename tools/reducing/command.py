"""A user's command ends the same way on each candidate."""

import mmap
import os
import shlex
import signal
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from typing import IO

from ...rewriting.reduction import Candidate
from ..process import CommandError
from . import Criterion, interrupts_put_off

TIMEOUT = "timeout"
_SHOWN_BYTES = 1000


def status_of(text: str) -> int | str:
    """A number as a shell gives it, so that 134 is `SIGABRT` too, or `timeout`."""
    if text == TIMEOUT:
        return text
    if text in signal.Signals.__members__:
        return 128 + signal.Signals[text]
    if not (text.isascii() and text.isdecimal() and len(text) < 4 and int(text) < 256):
        raise CommandError(f"--status takes 0 to 255, a name such as SIGABRT, or {TIMEOUT}")
    return int(text)


def words_of(command: str) -> list[str]:
    """A file's name is one word, whatever is in it."""
    try:
        words = [command] if os.path.isfile(command) else shlex.split(command)
    except ValueError as error:
        raise CommandError(f"--test: {str(error).lower()}") from None
    if not words:
        raise CommandError("--test names no command")
    return words


class SameOutcome(Criterion):
    def __init__(
        self, words: list[str], status: int | str, match: str | None, path: str, seconds: float
    ) -> None:
        """Each candidate is written to `path`."""
        self._words, self._status, self._match = words, status, match
        self._path, self._seconds = path, seconds
        self.kept = f"the command {self._ending(status)}"
        self.kept += "" if match is None else f" and prints '{match}'"

    def _ending(self, status: int | str) -> str:
        if status == TIMEOUT:
            return f"runs for more than {self._seconds:g} s"
        return f"exits with status {status}"

    def _line(self, path: str) -> list[str]:
        """The path is a word of its own, so it is not read as code even after `sh -c`."""
        program, *arguments = self._words
        if "{}" not in arguments:
            return [program, *arguments, path]
        return [program, *(path if word == "{}" else word for word in arguments)]

    def repetition(self, path: str) -> str:
        return shlex.join(self._line(path))

    def begin(self, original: Candidate) -> None:
        if (objection := self._objection(original.text)) is not None:
            raise CommandError(f"the input, as warploom prints it, is not interesting: {objection}")

    def holds(self, candidate: Candidate) -> bool:
        return self._objection(candidate.text) is None

    def _objection(self, text: str) -> str | None:
        with open(self._path, "wb") as file:
            file.write(text.encode("utf-8", "surrogateescape"))
        # Not a pipe, which a child of the command could hold open for ever.
        with tempfile.TemporaryFile() as output:
            status = self._run(output)
            if status != self._status:
                objection = f"the command {self._ending(status)} (--status {status} keeps that)"
            elif self._match and not _contains(output, os.fsencode(self._match)):
                objection = f"the command does not print '{self._match}'"
            else:
                return None
            output.seek(max(output.seek(0, os.SEEK_END) - _SHOWN_BYTES, 0))
            tail = output.read().decode(errors="replace").rstrip()
        return f"{objection}; its output ends in:\n{tail}" if tail else objection

    def _run(self, output: IO[bytes]) -> int | str:
        with ExitStack() as stack:
            with interrupts_put_off():
                process = _start(self._line(self._path), output)
                stack.callback(_end, process)
            try:
                status = process.wait(self._seconds)
            except subprocess.TimeoutExpired:
                return TIMEOUT
        return status if status >= 0 else 128 - status


def _start(line: list[str], output: IO[bytes]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            line, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
    except OSError as error:
        hint = f"; write ./{line[0]}" if os.path.isfile(line[0]) and "/" not in line[0] else ""
        raise CommandError(f"cannot run '{line[0]}': {error.strerror}{hint}") from None


def _end(process: subprocess.Popen[bytes]) -> None:
    """With all that it has started."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()


def _contains(file: IO[bytes], text: bytes) -> bool:
    if not os.fstat(file.fileno()).st_size:
        return False
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        return content.find(text) >= 0
