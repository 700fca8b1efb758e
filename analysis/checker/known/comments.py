"""Finds the `warploom: ignore` comments that apply to an op."""

import io
import os
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from ....syntax.diagnostics import Diagnostic
from ....syntax.locations import SourceLine, source_lines_of
from ....syntax.render import kernel_lines
from ....syntax.source import Position

_COMMENT = re.compile(r"(?:#|//)\s*warploom:\s*ignore(?![\w-])(?:\s*([\[(])([^\])]*)[\])]?)?(.*)")
_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"')
_LAYOUT = (tokenize.NL, tokenize.INDENT, tokenize.DEDENT)


class Comment(NamedTuple):
    kinds: tuple[str, ...] | None
    """`None` for all."""
    reason: str


def _comment_in(text: str, stands_alone: bool = False) -> Iterator[Comment]:
    """On a line of its own it must come first, or it may be that of code which is commented out."""
    if found := _COMMENT.match(text.lstrip()) if stands_alone else _COMMENT.search(text):
        kinds = tuple(found[2].replace(",", " ").split()) if found[1] else None
        yield Comment(kinds, found[3].strip(" \t:-"))


class Sources:
    """Reads each file of the kernels' source once."""

    def __init__(self) -> None:
        self._lines: dict[tuple[str, str], list[str]] = {}
        self._comments: dict[tuple[str, str], dict[int, list[Comment]]] = {}

    def code_at(self, place: SourceLine, about: Diagnostic) -> str | None:
        """With no comment, and no spaces that a formatter may change."""
        lines = self._read(_key(place, about))
        if not 0 < place.line <= len(lines):
            return None
        return " ".join(lines[place.line - 1].partition("#")[0].split())

    def comments_on(self, diagnostic: Diagnostic) -> Iterator[Comment]:
        """At the op's statement, at each call that leads to it, and at the op in the IR."""
        for place in dict.fromkeys(source_lines_of(diagnostic.location)):
            if (key := _key(place, diagnostic)) not in self._comments:
                self._comments[key] = _by_line("\n".join(self._read(key)))
            yield from self._comments[key].get(place.line, ())
        if (position := diagnostic.position) is not None:
            yield from _comment_in(_STRING.sub("", position.line_text))
            while (end := position.offset - position.column) >= 0:
                position = Position(position.source, end)
                if not position.line_text.lstrip().startswith("//"):
                    break
                yield from _comment_in(position.line_text, stands_alone=True)

    def _read(self, key: tuple[str, str]) -> list[str]:
        if key not in self._lines:
            self._lines[key] = kernel_lines(*key)
        return self._lines[key]


def _key(place: SourceLine, about: Diagnostic) -> tuple[str, str]:
    is_relative = about.position is not None and not os.path.isabs(place.file)
    folder = os.path.dirname(about.position.source.name) if about.position and is_relative else ""
    return place.file, folder


def _by_line(text: str) -> dict[int, list[Comment]]:
    """A comment holds for all lines of its statement, or of the next if it stands alone."""
    found: dict[int, list[Comment]] = defaultdict(list)
    comments: list[Comment] = []
    first = 0
    with suppress(tokenize.TokenError, SyntaxError):
        for token in (
            tokenize.generate_tokens(io.StringIO(text).readline) if "ignore" in text else ()
        ):
            if token.type == tokenize.NEWLINE:
                for line in range(first, token.start[0] + 1):
                    found[line] += comments
                comments, first = [], 0
            elif token.type == tokenize.COMMENT:
                comments += _comment_in(token.string, token.line.strip() == token.string.strip())
            elif token.type not in _LAYOUT:
                first = first or token.start[0]
    return found
