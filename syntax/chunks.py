"""Splits a test file at its `// -----` lines, and a compiler's log into the modules in it."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from .diagnostics import Diagnostic, DiagnosticError
from .source import Position, Source

SEPARATOR = "// -----"
_HEADER = r"// (?:-----//|\*\*\*) (.*IR Dump .*)"
_STARTS_IR = r'^[ \t]*+(?:[#!%]\S+ =|module\b|"?\w+\.\w+(?:"\(| [@%]| \w+ @))'
_BOUNDARY = re.compile(rf"^[ \t]*+(?:// -----[ \t]*+$|{_HEADER})\n?", re.MULTILINE)
# What is neither IR nor a comment nearly always starts in the first column.
_IR_LINE = r"""[#!][\w$.-]++ ?=|[}%^]|module\b|//|\n|\Z|\{-\#|\#-\}|"?\w+\.[\w.]++[ "](?![.:])"""
_OTHER_LINE = re.compile(rf"\n(?![ \t]|{_IR_LINE})")
_OPENS_WITH_IR = re.compile(rf"\s*+(?:{_IR_LINE})")
_LONGEST_INDENTED_TAIL = 4096


class Chunk(NamedTuple):
    source: Source
    title: str | None = None
    """Of a dump in a log: `IR Dump After ...`."""
    is_from_log: bool = False


def dump_header(title: str) -> str:
    return f"{SEPARATOR}// {title} //----- //"


def split(source: Source) -> list[Chunk]:
    """Each part of a test file, or each module of a log, at its own lines and columns."""
    parts = list(_parts(source))
    chunks: list[Chunk] = []
    for part, following in zip(parts, [*parts[1:], None], strict=True):
        # A log may open with whatever else the compiler printed.
        is_preamble = part is parts[0] and following is not None and following.is_from_log
        if found := _modules_in(part._replace(is_from_log=part.is_from_log or is_preamble)):
            chunks += found
        elif not is_preamble or re.search(_STARTS_IR, part.source.text, re.MULTILINE):
            chunks.append(part)
    return chunks


def _parts(source: Source) -> Iterator[Chunk]:
    text = source.text
    start, line, title = 0, source.first_line, None
    for boundary in _BOUNDARY.finditer(text):
        yield Chunk(source.part(text[start : boundary.start()], line), title, bool(title))
        line += text.count("\n", start, boundary.end())
        start, title = boundary.end(), boundary[1] and boundary[1].rstrip("/-* ")
    yield Chunk(source.part(text[start:], line), title, bool(title))


def _is_all_ir(text: str) -> bool:
    """A glance, which spares a plain file all that `logs` does."""
    last_line = text[-_LONGEST_INDENTED_TAIL:].rstrip().rpartition("\n")[2]
    is_framed = _OPENS_WITH_IR.match(text) and _OPENS_WITH_IR.match(last_line)
    return bool(is_framed) and _OTHER_LINE.search(text) is None


def _modules_in(chunk: Chunk) -> list[Chunk]:
    if _is_all_ir(chunk.source.text):
        return []
    from .logs import modules_in

    return [Chunk(source, title, True) for source, title in modules_in(*chunk)]


def is_log(chunks: list[Chunk]) -> bool:
    return any(chunk.is_from_log for chunk in chunks)


def of_log(source: Source) -> list[Chunk]:
    """The modules of a log. Any other file is one chunk."""
    if _is_all_ir(source.text) and "IR Dump" not in source.text:
        return [Chunk(source)]
    return chunks if is_log(chunks := split(source)) else [Chunk(source)]


def has_other_text(source: Source, chunks: list[Chunk]) -> bool:
    """Whether `chunks` were picked out of a log that holds more than IR."""
    return is_log(chunks) and not all(_is_all_ir(part.source.text) for part in _parts(source))


def only_module(source: Source) -> Source:
    """Read as one file, a log's dumps would clash or, worse, be merged."""
    first, *others = of_log(source)
    if not others:
        return first.source
    second = others[0].source
    message = (
        f"this file is a log of {1 + len(others)} IR dumps: '{source.name}:{second.first_line}' "
        "names the one at this line, and `warploom-opt --split-input-file` reads them all"
    )
    raise DiagnosticError(Diagnostic("error", message, Position(second, 0)))


def around(source: Source, line: int) -> Source | None:
    """The chunk that has this line, or that a header on it announces."""
    for chunk in split(source):
        index = line - chunk.source.first_line
        lines = chunk.source.text.count("\n") if index >= 0 else 0
        if -bool(chunk.title) <= index < lines + (not chunk.source.text.endswith("\n")):
            return chunk.source
    return None


def has_separator(source: Source, before: int) -> bool:
    return any(not boundary[1] for boundary in _BOUNDARY.finditer(source.text, 0, before))
