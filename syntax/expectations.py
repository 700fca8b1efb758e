"""Compares diagnostics with a test's `// expected-error @+1 {{text}}` comments, as MLIR does."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .diagnostics import Diagnostic
from .source import Position, Source

_EXPECTATION = re.compile(
    r"expected-(?P<severity>error|warning|remark|note)(?P<regex>-re)? *"
    r"(?:@(?P<where>[+-]\d{1,9}|above|below|unknown))? *"
    r"(?:\{\{(?P<text>.*)\}\}[ \t]*$|(?P<open>\{))?"
)


class Expectation(NamedTuple):
    severity: str
    line: int | None
    """None matches anywhere."""
    text: str
    pattern: re.Pattern[str]
    position: Position


def find_expectations(source: Source) -> tuple[list[Expectation], list[Diagnostic]]:
    """The expectations, and an error for each that is malformed."""
    lines = source.text.split("\n")
    matches = [_EXPECTATION.search(line, max(line.find("//"), 0)) for line in lines]
    matches = [
        m if m and (m["text"] is not None or m["where"] or m["open"]) else None for m in matches
    ]
    expectations: list[Expectation] = []
    errors: list[Diagnostic] = []
    for index, match in enumerate(matches):
        if match is None:
            continue
        position = Position(source, source.line_starts[index] + match.start())
        where = match["where"] or "+0"
        target = index
        if where in ("above", "below"):
            while 0 <= target < len(lines) and matches[target] is not None:
                target += 1 if where == "below" else -1
        elif where != "unknown":
            target += int(where)
        line = None if where == "unknown" else source.first_line + target
        try:
            pattern = _pattern(match["text"], bool(match["regex"]))
        except (re.error, ValueError, OverflowError, RecursionError) as error:
            errors.append(Diagnostic("error", f"malformed expectation: {error}", position))
        else:
            severity, text = match["severity"], match["text"]
            expectations.append(Expectation(severity, line, text, pattern, position))
    return expectations, errors


def _pattern(text: str | None, has_regexes: bool) -> re.Pattern[str]:
    if text is None:
        raise ValueError("it must end with {{text}}")
    parts = re.split(r"\{\{(.*?)\}\}", text) if has_regexes else [text]
    return re.compile("".join(f"(?:{p})" if i % 2 else re.escape(p) for i, p in enumerate(parts)))


def _with_placed_notes(diagnostics: Iterable[Diagnostic]) -> Iterator[tuple[Diagnostic, bool]]:
    """Each with whether it must be expected. A note without a place of its own need not be."""
    for diagnostic in diagnostics:
        yield diagnostic, True
        for note in diagnostic.notes:
            yield note._replace(position=note.position or diagnostic.position), bool(note.position)


def mismatches(
    expectations: list[Expectation], diagnostics: Iterable[Diagnostic]
) -> list[Diagnostic]:
    """An error for each diagnostic that was not expected, and each expectation that was not met."""
    errors: list[Diagnostic] = []
    met: set[Expectation] = set()
    for diagnostic, must_be_expected in _with_placed_notes(diagnostics):
        line = diagnostic.position.line if diagnostic.position else None
        matching = [
            expectation
            for expectation in expectations
            if expectation.severity == diagnostic.severity
            and expectation.line in (None, line)
            and expectation.pattern.search(diagnostic.message)
        ]
        if matching:
            met.add(next((e for e in matching if e not in met), matching[0]))
        elif must_be_expected:
            message = f"unexpected {diagnostic.severity}: {diagnostic.message}"
            errors.append(Diagnostic("error", message, diagnostic.position))
    return errors + [
        Diagnostic("error", f'expected {e.severity} "{e.text}" was not produced', e.position)
        for e in expectations
        if e not in met
    ]
