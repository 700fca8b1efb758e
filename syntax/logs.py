"""Finds the modules in what people paste: a compiler's output, a CI log, a bug report.

A module is its aliases, an op down to its closing brace, its locations and its `{-# ... #-}`. All
that lies between modules is skipped, but only in a text that shows itself to be a log. In any
other, such a line is a mistake that the parser must report.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from .prefixes import LONGEST_PREFIX, OPENING, Line, streams_of
from .source import Source

_FENCE = r"```|~~~"
_ENDS_MODULE = re.compile(rf"{_FENCE}|Traceback \(most recent call last\)")
_SIGN_OF_LOG = re.compile(
    rf"{_ENDS_MODULE.pattern}|LLVM ERROR|[\w.]*(?:Error|Warning): |(?:error|warning|remark): "
    r'|(?!.*// )(?:[^"]|"(?:[^"\\]|\\.)*+")*?(?::\d+|\)): (?:error|warning|remark|\w*Warning): '
    r"|mlir_reproducer:"
)
_HEADER = re.compile(r"// (?:-----//|\*\*\*) (.{0,80}?IR Dump .*)")
_ALIAS = re.compile(r"([#!][\w$.-]++) ?= ?(loc\(|#llvm\.di_)?")
# Any op with a symbol, and what was meant to open a function.
_OPENING = re.compile(rf"{OPENING}|[a-z_]++\.[a-z_]++ (?:\S++ )?@\S|[\w. ]++@[\w$.]++\(.*\{{$")
_REST_OF_HEAD = re.compile(r"\{|attributes\b|->")
_ANY_OP = re.compile(r'%\S+ = |"?\w+\.[\w.]++(?:"\(| [@%{]| \w+ @| attributes )')
# With no line end before it, as after the dots of pytest or in a logger's first line.
_LATE_START = re.compile(r"#\w++ = (?:#\w+\.\w|loc\()|(?<![\w.])module (?:attributes \{.*|\{$)")
_STRAY = re.compile(r"[}^]|%[\w$.-]+(?::\d+)? ?[=,]")
_CARET = re.compile(r"\s*+\^~*+\s*+$")
_NO_CODE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|//.*')


@dataclass
class _Module:
    title: str | None
    lines: list[Line] = field(default_factory=list[Line])
    aliases: set[str] = field(default_factory=set[str])
    depth: int = 0
    has_op: bool = False
    is_wrapped: bool = False
    """Its first op is a `module`, so no other follows that needs aliases of its own."""
    has_locations: bool = False
    is_quoted: bool = False
    """It is the op that a diagnostic is about, and most likely does not verify."""

    def add_code(self, line: Line) -> None:
        code = _NO_CODE.sub("", line.text) if '"' in line.text or "//" in line.text else line.text
        opened = code.count("{") + code.count("(") - code.count("}") - code.count(")")
        self.depth = max(0, self.depth + opened)
        self.has_locations |= "loc(#" in code
        self.lines.append(line)

    def goes_on_with(self, text: str) -> bool:
        """Whether a line after a closing brace belongs. A stray op is kept, to be reported."""
        if alias := _ALIAS.match(text):
            is_location = self.has_locations and bool(alias[2])
            return (is_location or not (self.is_wrapped or self.is_quoted)) and alias[
                1
            ] not in self.aliases
        if (
            _REST_OF_HEAD.match(text)
            and "}" not in self.lines[-1].text
            and "@" in self.lines[-1].text
        ):
            return True
        is_op = _OPENING.match(text) or _ANY_OP.match(text) or _STRAY.match(text)
        return text.startswith("{-#") or (bool(is_op) and "module" not in text.partition(" ")[0])

    def source_in(self, log: Source) -> Source:
        """Blanks take the place of all else, so that each token stays at its line and column."""
        first = self.lines[0].row
        rows = [""] * (self.lines[-1].row + 1 - first)
        indent = None  # Of `{-#`: what follows is printed back as it is.
        for index, margin, text in self.lines:
            if indent is None and text.lstrip().startswith("{-#"):
                indent = text.partition("{")[0]
            row = " " * margin + text if indent is None else text.removeprefix(indent)
            rows[index - first] = row
        return log.part("\n".join(rows) + "\n", log.first_line + first)


def _modules_of(lines: list[Line], title: str | None) -> Iterator[_Module]:
    module, previous = _Module(title), ""
    for at, line in enumerate(lines):
        text = line.text.strip()
        header = _HEADER.search(text) if "IR Dump" in text else None
        if module.depth and not header and not _ENDS_MODULE.match(text):
            module.add_code(line)
            continue
        if not header and (not text or text.startswith("//")):
            continue
        is_excerpt = at + 1 < len(lines) and bool(_CARET.match(lines[at + 1].text))
        if module.has_op and (header or is_excerpt or not module.goes_on_with(text)):
            yield module
            module = _Module(None)
        alias, is_op = _ALIAS.match(text), bool(_OPENING.match(text))
        is_op |= module.has_op or (module.title is not None and bool(_ANY_OP.match(text)))
        is_other = not (alias or is_op or header or "see current operation" in text)
        if is_other and (late := _LATE_START.search(text, 0, LONGEST_PREFIX)):
            start = line.text.index(text) + late.start()
            line = Line(line.row, line.margin + start, line.text[start:])
            alias = _ALIAS.match(line.text)
            is_op = not alias
        if header:
            module = _Module(header[1].rstrip("/-* "))
        elif is_excerpt or not (alias or is_op):
            module = _Module(module.title)
        elif alias:
            module.aliases.add(alias[1])
            module.add_code(line)
        else:
            is_note = previous.endswith("see current operation:")
            module.is_quoted |= is_note and not module.has_op
            module.is_wrapped |= not module.has_op and "module" in line.text.split()[0]
            module.has_op = True
            module.add_code(line)
        previous = text
    if module.has_op:
        yield module


def modules_in(log: Source, title: str | None, is_log: bool) -> list[tuple[Source, str | None]]:
    """Each with the title of its dump. `title` is that of the first, and `is_log` spares the proof.

    A module that is only repeated, as by each rank of a job, is given once.
    """
    unprefixed, *others = streams_of(log.text)
    starts = (line.text[:LONGEST_PREFIX].lstrip() for s in (unprefixed, *others) for line in s)
    modules = list(_modules_of(unprefixed, title))
    # Beside plain IR, a prefix alone proves nothing: it may be a `#` that was meant as a comment.
    if not (is_log or (others and not modules) or any(map(_SIGN_OF_LOG.match, starts))):
        return []
    modules += (module for stream in others for module in _modules_of(stream, None))
    distinct: dict[object, _Module] = {}
    for module in sorted(modules, key=lambda module: module.lines[0].row):
        if not module.is_quoted:
            text = "".join(line.text.strip() for line in module.lines)
            distinct.setdefault(id(module) if module.title else text, module)
    return [(module.source_in(log), module.title) for module in distinct.values()]
