"""Takes off what CI, pytest, torchrun or a logger has put in front of each line.

There is no list of such prefixes. Whatever stands before the opening of a module or a function is
one, with any other digits, if it also stands before a `}`. A number in it that repeats, such as a
rank or a process id, tells one writer's lines from another's.
"""

import re
from collections import defaultdict
from typing import NamedTuple

OPENING = (
    r'(?:(?:builtin\.)?module(?: @(?:"[^"]*+"|\S+))?(?: attributes)? ?\{|"builtin\.module"\('
    r'|\w+\.func (?:\w+ )?@|"\w+\.func"\()'
)
LONGEST_PREFIX = 400
_ANCHOR = re.compile(rf'(?<![\w.%#!@"]){OPENING}')
_TIME = r"\d++(?:[-:./T]\d++)++(?:,\d++)?+|\d{10,}+"
_PIECE = re.compile(rf"(?P<time>{_TIME})|(?P<number>\d++)|(?P<space>\s++)|.")
_MOST_SHAPES = 16
_MOST_WRITERS = 1024


class Line(NamedTuple):
    row: int
    margin: int
    """The length of the prefix."""
    text: str


def _shape_of(prefix: str) -> str:
    """A pattern for prefixes like this one, with a group for each number that is no time."""
    patterns = {"time": f"(?:{_TIME})", "number": r"\s*+(\d++)", "space": r"\s*+"}
    pieces = _PIECE.finditer(prefix.strip())
    shape = "".join(patterns.get(piece.lastgroup or "") or re.escape(piece[0]) for piece in pieces)
    return rf"\s*+{shape}(?!\B\w)"


def _shapes_in(lines: list[str]) -> list[re.Pattern[str]]:
    """The longest first, since one prefix may start with another."""
    candidates: dict[str, None] = {}
    for line in lines:
        if "module" in line or ".func" in line:
            anchor = _ANCHOR.search(line, 0, LONGEST_PREFIX)
            prefix = line[: anchor.start()] if anchor else ""
            is_ir = "//" in prefix or "{" in prefix or "}" in prefix
            if prefix.strip() and not is_ir and len(candidates) < _MOST_SHAPES:
                candidates[_shape_of(prefix)] = None
    closers = [line for line in lines if "}" in line] if candidates else []
    return [
        re.compile(shape)
        for shape in sorted(candidates, key=len, reverse=True)
        if any(map(re.compile(shape + r"\s*+\}").match, closers))
    ]


def streams_of(text: str) -> list[list[Line]]:
    """Each writer's lines, but for the empty ones. Those with no prefix come first."""
    lines = text.split("\n")
    shapes = _shapes_in(lines)
    streams: list[list[Line]] = [[]]
    found: dict[re.Pattern[str], list[tuple[Line, tuple[str, ...]]]] = defaultdict(list)
    for index, line in enumerate(lines):
        if not line:
            continue
        if prefix := next(filter(None, (shape.match(line) for shape in shapes)), None):
            margin = prefix.end()
            found[prefix.re].append((Line(index, margin, line[margin:]), prefix.groups()))
        else:
            streams[0].append(Line(index, 0, line))
    for own in found.values():
        columns = zip(*(numbers for _, numbers in own), strict=True)
        most = min(len(own) // 2, _MOST_WRITERS)
        names = [at for at, column in enumerate(columns) if len(set(column)) <= most]
        writers: dict[tuple[str, ...], list[Line]] = defaultdict(list)
        for line, numbers in own:
            writers[tuple(numbers[at] for at in names)].append(line)
        is_plausible = len(writers) <= _MOST_WRITERS
        streams += writers.values() if is_plausible else [[line for line, _ in own]]
    return streams
