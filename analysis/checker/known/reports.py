"""Decides which reports on a kernel are silenced."""

from __future__ import annotations

import os
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Literal, NamedTuple

from ....syntax.diagnostics import Diagnostic
from ....syntax.locations import source_line_of, source_lines_of
from ..findings import Kind
from .baseline import Baseline, Identity
from .comments import Sources

_UNSTEADY = re.compile(r"(?: :| loc\(|//).*|(?<=%)\d+|(?<=\w)_\d+\b")
"""Of an op's line in the IR: its types, its location, and the numbers in the names of values."""


class Silence(NamedTuple):
    by: Literal["comment", "baseline"]
    reason: str = ""


class Reported(NamedTuple):
    """A finding, with no reference to the IR."""

    kind: str
    op: str
    diagnostic: Diagnostic


class Verdict(NamedTuple):
    variant: int
    """The one to show: the first that is not silenced, or else the first."""
    diagnostic: Diagnostic
    identity: Identity
    silence: Silence | None


class Silencer:
    def __init__(self, baseline: Baseline | None = None, *, accepts_all: bool = False) -> None:
        """With `accepts_all`, every report counts as known, and so gets into `seen`."""
        self._known = (baseline or Baseline({})).counts
        self._accepts_all = accepts_all
        self._sources = Sources()
        self._seen: dict[Identity, int] = {}

    @property
    def seen(self) -> Baseline:
        """The reports so far that no comment has silenced."""
        return Baseline(self._seen)

    def judge(self, kernel: str, findings: Sequence[Sequence[Reported]]) -> Iterator[Verdict]:
        """One for each finding on a kernel, which comes as its variants."""
        places: dict[Identity, dict[Hashable, int]] = {}
        for variants in findings:
            verdicts = [
                self._verdict(kernel, number, each, places) for number, each in enumerate(variants)
            ]
            yield next((each for each in verdicts if each.silence is None), verdicts[0])

    def _verdict(
        self,
        kernel: str,
        number: int,
        report: Reported,
        places: dict[Identity, dict[Hashable, int]],
    ) -> Verdict:
        diagnostic, identity = report.diagnostic, self._identity(kernel, report)
        if report.kind == Kind.ASSUMPTION:
            return Verdict(number, diagnostic, identity, None)
        for comment in self._sources.comments_on(diagnostic):
            if comment.kinds is None or report.kind in comment.kinds:
                return Verdict(number, diagnostic, identity, Silence("comment", comment.reason))
            names = ", ".join(comment.kinds) or "nothing"
            note = Diagnostic("note", f"a comment ignores {names} here, but this is {report.kind}")
            diagnostic = diagnostic._replace(notes=(*diagnostic.notes, note))
        # The copies of an unrolled statement are one place. A second, equal statement is news.
        met = places.setdefault(identity, {})
        place = tuple(source_lines_of(diagnostic.location)) or diagnostic.position
        rank = met.setdefault(place, len(met))
        self._seen[identity] = max(len(met), self._seen.get(identity, 0))
        is_known = self._accepts_all or rank < self._known.get(identity, 0)
        return Verdict(number, diagnostic, identity, Silence("baseline") if is_known else None)

    def _identity(self, kernel: str, report: Reported) -> Identity:
        diagnostic = report.diagnostic
        place = source_line_of(diagnostic.location, outermost=True)
        file = os.path.basename(place.file) if place else ""
        code = self._code(diagnostic)
        other = self._code(diagnostic.notes[0]) if diagnostic.notes else ""
        return Identity(kernel, file, diagnostic.severity, str(report.kind), report.op, code, other)

    def _code(self, diagnostic: Diagnostic) -> str:
        """The IR stands in where there is no source."""
        places = source_lines_of(diagnostic.location)
        lines = [self._sources.code_at(place, diagnostic) for place in places]
        if any(lines) or (position := diagnostic.position) is None:
            return " <- ".join(dict.fromkeys(filter(None, lines)))
        return " ".join(_UNSTEADY.sub("", position.line_text[position.column - 1 :]).split())
