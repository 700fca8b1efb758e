"""A diagnostic as the user sees it."""

import os
from itertools import islice

from .diagnostics import Diagnostic
from .locations import source_line_of

_WIDTH = 200
"""A longer line is cut down to the part around the caret."""
_LONGEST_MESSAGE = 4000
_LARGEST_KERNEL_SOURCE = 16 << 20


def render(diagnostic: Diagnostic) -> str:
    position = diagnostic.position
    kernel = source_line_of(diagnostic.location)
    where = position or kernel
    message = diagnostic.message
    if len(message) > _LONGEST_MESSAGE:
        message = f"{message[: _LONGEST_MESSAGE // 2]} ... {message[-_LONGEST_MESSAGE // 2 :]}"
    lines = [f"{f'{where}: ' if where else ''}{diagnostic.severity}: {message}"]
    if position is not None and position.source.text:
        lines += _excerpt(position.line_text, position.column)
    if kernel is not None and (position is None or kernel.file != position.source.name):
        if position is not None:
            lines.append(f"{kernel}: note: in the kernel's source")
        if (text := _read_line(kernel.file, kernel.line)) is not None:
            lines += _excerpt(text, kernel.column)
    return "\n".join(lines + [render(note) for note in diagnostic.notes])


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
