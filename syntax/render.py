"""A diagnostic as the user sees it."""

import os
from itertools import islice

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
        lines += _kernel_excerpt(kernel, "")
    elif kernel is not None and kernel.file != position.source.name:
        folder = os.path.dirname(position.source.name)
        lines += [f"{kernel}: note: in the kernel's source", *_kernel_excerpt(kernel, folder)]
        lines += _caller(location, folder)
    return "\n".join(lines)


def render_in_source(severity: str, message: str, location: LocationAttr | None) -> str:
    """With no word of the IR."""
    return "\n".join([render(severity, message, None, location), *_caller(location, "")])


def _caller(location: LocationAttr | None, folder: str) -> list[str]:
    if (caller := source_line_of(location, outermost=True)) == source_line_of(location):
        return []
    return [f"{caller}: note: called from here", *_kernel_excerpt(caller, folder)]


def _kernel_excerpt(place: SourceLine | None, folder: str) -> list[str]:
    """A relative path is tried from the working directory, then from the IR's `folder`."""
    if place is not None:
        for path in (place.file, os.path.join(folder, place.file)):
            if (text := _read_line(path, place.line)) is not None:
                return _excerpt(text, place.column)
    return []


def _excerpt(line: str, column: int) -> list[str]:
    caret = min(max(column - 1, 0), len(line))
    if caret > _WIDTH - 20:
        line, caret = "..." + line[caret - _WIDTH // 2 :], _WIDTH // 2 + 3
    if len(line) > _WIDTH:
        line = line[:_WIDTH] + "..."
    line = "".join(c if c.isprintable() or c == "\t" else "?" for c in line)
    return [line, "".join(c if c == "\t" else " " for c in line[:caret]) + "^"]


def _read_line(path: str, number: int) -> str | None:
    try:
        # A location is input too: it may name a pipe, a device or nothing at all.
        if number < 1 or not os.path.isfile(path) or os.path.getsize(path) > _LARGEST_KERNEL_SOURCE:
            return None
        with open(path, encoding="utf-8-sig", errors="replace") as file:
            line = next(islice(file, number - 1, None), None)
    except (OSError, ValueError):
        return None
    return None if line is None else line.rstrip("\n")
