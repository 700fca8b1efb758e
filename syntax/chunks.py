"""Splits a test file at its `// -----` lines, and a compiler's log at its `IR Dump` headers."""

import re

from .source import Source

SEPARATOR = "// -----"
DUMP_HEADER = re.compile(r"^[ \t]*// -----// IR Dump .*\n?", re.MULTILINE)
_BOUNDARY = re.compile(r"^[ \t]*// -----(?:[ \t]*$|// IR Dump .*)\n?", re.MULTILINE)


def split(source: Source) -> list[Source]:
    text = source.text
    chunks: list[Source] = []
    start, line = 0, source.first_line
    for boundary in _BOUNDARY.finditer(text):
        # What comes before a log's first header is not a dump.
        if start or not DUMP_HEADER.match(boundary[0]):
            chunks.append(Source(source.name, text[start : boundary.start()], line))
        line += text.count("\n", start, boundary.end())
        start = boundary.end()
    return [*chunks, Source(source.name, text[start:], line)]
