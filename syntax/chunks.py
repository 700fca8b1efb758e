"""Splits a test file at its `// -----` lines, and a compiler's log at its `IR Dump` headers."""

import re
from typing import NamedTuple

from .diagnostics import Diagnostic, DiagnosticError
from .source import Position, Source

SEPARATOR = "// -----"
_BOUNDARY = re.compile(
    r"^[ \t]*+(?:// -----[ \t]*+$|// (?:-----//|\*\*\*) (.*IR Dump .*))\n?", re.MULTILINE
)
_STARTS_IR = r'^[ \t]*+(?:[#!%]\S+ =|module\b|"?\w+\.\w+(?:"\(| [@%]| \w+ @))'


class Chunk(NamedTuple):
    source: Source
    title: str | None = None
    """Of a dump in a log: `IR Dump After ...`."""


def dump_header(title: str) -> str:
    return f"{SEPARATOR}// {title} //----- //"


def split(source: Source) -> list[Chunk]:
    text = source.text
    chunks: list[Chunk] = []
    start, line, title = 0, source.first_line, None
    for boundary in _BOUNDARY.finditer(text):
        before = text[start : boundary.start()]
        # A log may open with whatever else the compiler printed.
        if start or not boundary[1] or re.search(_STARTS_IR, before, re.MULTILINE):
            chunks.append(Chunk(source.part(before, line), title))
        line += text.count("\n", start, boundary.end())
        start, title = boundary.end(), boundary[1] and boundary[1].rstrip("/-* ")
    return [*chunks, Chunk(source.part(text[start:], line), title)]


def refuse_log(source: Source) -> None:
    """Read as one file, a log's dumps would clash or, worse, be merged."""
    if "IR Dump" not in source.text:
        return
    headers = [boundary for boundary in _BOUNDARY.finditer(source.text) if boundary[1]]
    if len(headers) > 1:
        message = (
            f"this file is a log of {len(headers)} IR dumps: "
            "`warploom-opt --split-input-file` reads them one by one"
        )
        raise DiagnosticError(Diagnostic("error", message, Position(source, headers[1].start())))


def has_separator(source: Source, before: int) -> bool:
    return any(not boundary[1] for boundary in _BOUNDARY.finditer(source.text, 0, before))
