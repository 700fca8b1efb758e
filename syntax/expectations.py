"""Compares diagnostics with a test's `// expected-error @+1 {{text}}` comments, as MLIR does."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .diagnostics import Diagnostic, DiagnosticError
from .source import Position, Source

_EXPECTATION = re.compile(
    r"expected-(?P<severity>error|warning|remark|note)(?P<regex>-re)? *"
    r"(?:@(?P<where>[+-]\d{1,9}|above|below|unknown))? *(?:\{\{(?P<text>.*)\}\}[ \t]*$)?"
)


class Expectation(NamedTuple):
    severity: str
    line: int | None
    """None matches anywhere."""
    text: str
    pattern: re.Pattern[str]
    position: Position


def find_expectations(source: Source) -> list[Expectation]:
    lines = source.text.split("\n")
    matches = [_EXPECTATION.search(line, max(line.find("//"), 0)) for line in lines]
    expectations: list[Expectation] = []
    offset = 0
    for index, match in enumerate(matches):
        if match is not None and (match["text"] is not None or match["where"]):
            position = Position(source, offset + match.start())
            if match["text"] is None:
                message = "an expectation needs its {{text}} at the end of the line"
                raise DiagnosticError(Diagnostic("error", message, position))
            where = match["where"] or "+0"
            target = index
            if where in ("above", "below"):
                while 0 <= target < len(lines) and matches[target] is not None:
                    target += 1 if where == "below" else -1
            elif where != "unknown":
                target += int(where)
            line = None if where == "unknown" else source.first_line + target
            pattern = _pattern(match["text"], bool(match["regex"]), position)
            expectations.append(
                Expectation(match["severity"], line, match["text"], pattern, position)
            )
        offset += len(lines[index]) + 1
    return expectations


def _pattern(text: str, has_regexes: bool, position: Position) -> re.Pattern[str]:
    parts = re.split(r"\{\{(.*?)\}\}", text) if has_regexes else [text]
    try:
        return re.compile(
            "".join(f"(?:{p})" if i % 2 else re.escape(p) for i, p in enumerate(parts))
        )
    except (re.error, OverflowError) as error:
        raise DiagnosticError(Diagnostic("error", f"invalid regex: {error}", position)) from None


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
