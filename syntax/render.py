"""A diagnostic as the user sees it."""

import os
from contextlib import suppress

from xdsl.dialects.builtin import LocationAttr

from .locations import SourceLine, source_line_of
from .source import Position

_WIDTH = 200
"""A longer line is cut down to the part around the caret."""
_LONGEST_MESSAGE = 4000
_LARGEST_KERNEL_SOURCE = 16 << 20


def render(
    severity: str, message: str, position: Position | None, location: LocationAttr | None
) -> str:
    kernel = source_line_of(location)
    where = position or kernel
    if len(message) > _LONGEST_MESSAGE:
        message = f"{message[: _LONGEST_MESSAGE // 2]} ... {message[-_LONGEST_MESSAGE // 2 :]}"
    lines = [f"{f'{where}: ' if where else ''}{severity}: {message}"]
    if position is not None and position.source.text:
        lines += _excerpt(position.line_text, position.column)
    if position is None:
        lines += kernel_excerpt(kernel)
    elif kernel is not None and kernel.file != position.source.name:
        folder = os.path.dirname(position.source.name)
        lines += [f"{kernel}: note: in the kernel's source", *kernel_excerpt(kernel, folder)]
        lines += _caller(location, folder)
    return "\n".join(lines)


def render_in_source(severity: str, message: str, location: LocationAttr | None) -> str:
    """With no word of the IR."""
    return "\n".join([render(severity, message, None, location), *_caller(location, "")])


def _caller(location: LocationAttr | None, folder: str) -> list[str]:
    if (caller := source_line_of(location, outermost=True)) == source_line_of(location):
        return []
    return [f"{caller}: note: called from here", *kernel_excerpt(caller, folder)]


def kernel_excerpt(place: SourceLine | None, folder: str = "") -> list[str]:
    lines = kernel_lines(place.file, folder) if place else []
    is_there = place is not None and 0 < place.line <= len(lines)
    return _excerpt(lines[place.line - 1], place.column) if place and is_there else []


def printable(line: str) -> str:
    return "".join(c if c.isprintable() or c == "\t" else "?" for c in line)


def _excerpt(line: str, column: int) -> list[str]:
    caret = min(max(column - 1, 0), len(line))
    if caret > _WIDTH - 20:
        line, caret = "..." + line[caret - _WIDTH // 2 :], _WIDTH // 2 + 3
    if len(line) > _WIDTH:
        line = line[:_WIDTH] + "..."
    return [printable(line), "".join(c if c == "\t" else " " for c in line[:caret]) + "^"]


def kernel_lines(file: str, folder: str) -> list[str]:
    """A relative path is tried from the working directory, then from the IR's `folder`."""
    for path in (file, os.path.join(folder, file)):
        # A location is input too: it may name a pipe, a device or nothing at all.
        with suppress(OSError, ValueError):
            if os.path.isfile(path) and os.path.getsize(path) <= _LARGEST_KERNEL_SOURCE:
                with open(path, encoding="utf-8-sig", errors="replace") as source:
                    return [line.rstrip("\n") for line in source]
    return []
