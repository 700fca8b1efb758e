"""A pipeline goes wrong on each candidate as on the input: other values, a crash or a hang."""

import io
import re
import shlex
import traceback
from collections.abc import Hashable, Sequence
from contextlib import redirect_stderr, redirect_stdout, suppress
from typing import Any, NamedTuple

from xdsl.ir import Operation

from ...interpreter.comparison.cases import Choices
from ...interpreter.comparison.search import Comparison
from ...interpreter.faults import WrongArguments
from ...rewriting.pipeline import PassCrash
from ...rewriting.reduction import Candidate
from ...syntax.diagnostics import DiagnosticError, collect
from ...syntax.source import clone_as_read
from ...syntax.text import to_text
from ..comparing import compare, flags_to_repeat
from ..process import CommandError
from ..toolchain import Toolchain
from . import Criterion, TimedOut, time_limit

_PARTICULARS = re.compile(r"[%^@#!][\w$.#-]+|<.*>|\[.*\]|-?\d[\d.,]*")
"""Names, types and numbers, which change as the module shrinks."""


class _Outcome(NamedTuple):
    words: str
    key: Hashable = None
    """Equal for the same fault. None if nothing went wrong."""
    difference: Comparison | None = None


def _gist(message: str) -> tuple[str, ...]:
    """Its first line, and the first error that it quotes."""
    first, _, rest = message.partition("\n")
    lines = first, *re.findall(r"error: (.*)", rest)[:1]
    return tuple(_PARTICULARS.sub("", line) for line in lines)


def _failure(error: BaseException) -> _Outcome:
    message = error.diagnostics[0].message if isinstance(error, DiagnosticError) else str(error)
    if isinstance(error, SystemExit):
        message = f"a pass raised {error!r}"
    words = "the pipeline fails: " + message.partition("\n")[0].rstrip(":")
    if (cause := error.__cause__) is not None and cause.__traceback__ is not None:
        frame = traceback.extract_tb(cause.__traceback__)[-1]
        return _Outcome(words, (message.partition(":")[0], frame.filename, frame.lineno))
    return _Outcome(words, _gist(message))


class SameFault(Criterion):
    def __init__(
        self,
        toolchain: Toolchain,
        pipeline: str,
        kernel: str | None,
        choices: Choices,
        exact: bool,
        flags: tuple[Sequence[str], Sequence[str]],
        seconds: float,
    ) -> None:
        """`flags` are those for every command, and those for `warploom compare` alone."""
        if not toolchain.passes(pipeline):
            raise CommandError("-p names no pass")
        self._toolchain, self._pipeline = toolchain, pipeline
        self._kernel, self._choices, self._exact = kernel, choices, exact
        self._flags, self._seconds = flags, seconds
        self._wanted = _Outcome("")
        self._is_wide = False

    def _outcome(self, candidate: Candidate) -> _Outcome:
        """Raises WrongArguments."""
        after, passes = clone_as_read(candidate.module), self._toolchain.passes(self._pipeline)
        try:
            with (
                collect(remarks=False),
                redirect_stdout(io.StringIO()) as ignored,
                redirect_stderr(ignored),
                time_limit(self._seconds),
            ):
                self._toolchain.run(passes, after)
        except (PassCrash, DiagnosticError, SystemExit) as error:
            return _failure(error)
        except TimedOut:
            return _Outcome(f"the pipeline runs for more than {self._seconds:g} s", TimedOut)
        if self._wanted.key is not None and self._wanted.difference is None:
            return _Outcome("the pipeline succeeds")
        if to_text(after) == to_text(candidate.module):
            return _Outcome("the pipeline changes nothing")
        with self._toolchain.plugins.blamed():
            found = self._compare(candidate.module, after)
        if found.diagnostic is None:
            return _Outcome(f"the pipeline keeps the values of {found.summary}")
        message = found.diagnostic.message
        if found.verdict != "different":
            return _Outcome(message)
        # Wrong numbers must not turn into a fault or a stray access, which is another bug.
        key = "values" if found.is_of_values else _gist(re.sub(r"\S+\[.*?\]", "", message))
        return _Outcome(f"the pipeline changes what the kernel computes: {message}", key, found)

    def _compare(self, before: Operation, after: Operation) -> Comparison:
        """The one input that showed the difference last is many times quicker than a search."""
        options: dict[str, Any] = {"exact": self._exact, "budget": self._seconds}
        last = self._wanted.difference
        if last is not None and last.repeat is not None and not self._is_wide:
            with suppress(WrongArguments):
                return compare(before, after, last.kernel, last.repeat, **options)
        return compare(before, after, self._kernel, self._choices, **options)

    def widen(self) -> bool:
        was_wide, self._is_wide = self._is_wide, True
        return self._wanted.difference is not None and not was_wide

    def begin(self, original: Candidate) -> None:
        try:
            self._wanted = self._outcome(original)
        except WrongArguments as error:
            raise CommandError(error) from None
        if self._wanted.key is None:
            raise CommandError(f"the input is not interesting: {self._wanted.words}")
        self.kept = self._wanted.words

    def holds(self, candidate: Candidate) -> bool:
        try:
            outcome = self._outcome(candidate)
        except WrongArguments:  # It has lost an argument or a kernel that an option names.
            return False
        if is_same := outcome.key == self._wanted.key:
            self._wanted = outcome
        return is_same

    def repetition(self, path: str) -> str:
        common, comparison = self._flags
        common = [*common, *(["--triton-release", self.release] if self.release else [])]
        run = shlex.join(["warploom-opt", path, "-p", self._pipeline, *common])
        if self._wanted.difference is None:
            return run
        words = [path, "-", *common, *comparison, *flags_to_repeat(self._wanted.difference)]
        return f"{run} | warploom compare {shlex.join(words)}"
