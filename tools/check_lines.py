"""Turns printed IR into FileCheck lines that capture its value and alias names."""

import re
from typing import NamedTuple

FUNCTION = re.compile(r"""\s*[\w.]*func (?:\w+ )*(?P<name>@(?:"[^"]*"|[\w$.-]+))\(""")
_STRING = r'"(?:[^"\\]|\\.)*"'
_TOKEN = re.compile(
    rf"(?P<string>{_STRING})|(?P<comment>\s*//.*)|(?P<location> loc\()|(?P<name>[%#!][\w$.-]+)"
)
_BRACKET = re.compile(rf"{_STRING}|->|[][(){{}}<>,]")
_ALIAS_DEFINITION = re.compile(r"[#!][\w$.-]+ = ")
_DEFINES = re.compile(r"(?::\d+)?(?:, %[\w$.-]+(?::\d+)?)* = |: ")
_ANYTHING = "{{.*}}"


class Section(NamedTuple):
    """The checks for one function, or for what precedes the first (`function` is None)."""

    function: str | None
    lines: list[str]


def check_sections(output: str, prefix: str) -> list[Section]:
    sections = [Section(None, [])]
    captures = _Captures()
    is_next = False
    for line in output.splitlines():
        if not line.strip() or re.match(r"\s*//|#[\w$.-]+ = loc\(", line):
            is_next = False
            continue
        if header := FUNCTION.match(line):
            captures.forget_values()
            sections.append(Section(header["name"], []))
            checks = [("-LABEL", _escape(header[0]))]
            pieces = map(captures.pattern, _split_arguments(line[header.end() :]))
            checks += (("-SAME", _indent(line) + "    " + piece) for piece in pieces if piece)
        else:
            checks = [("-NEXT" if is_next else "", _indent(line) + captures.pattern(line.strip()))]
        sections[-1].lines.extend(f"// {prefix}{kind + ':':<7} {text}" for kind, text in checks)
        is_next = True
    return sections


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


def _split_arguments(text: str) -> list[str]:
    """What follows a function's `(`: each argument, then the rest of the line."""
    pieces: list[str] = []
    start = depth = 0
    for bracket in _BRACKET.finditer(text):
        if depth == 0 and bracket[0] in (",", ")"):
            pieces.append(text[start : bracket.start()].strip())
            start = bracket.end()
            if bracket[0] == ")":
                return [*pieces, text[bracket.start() :]]
        depth += (bracket[0] in "([{<") - (bracket[0] in ")]}>")
    return [text]


def _end_of_location(text: str, start: int) -> int:
    depth = 1
    for bracket in _BRACKET.finditer(text, start):
        depth += (bracket[0] == "(") - (bracket[0] == ")")
        if depth == 0:
            return bracket.end()
    return len(text)


def _escape(text: str) -> str:
    """`[[` and `{{` mean something to FileCheck."""

    def as_regex(run: re.Match[str]) -> str:
        is_special = "[[" in run[0] or "{{" in run[0]
        return "{{" + "".join(f"\\{c}" for c in run[0]) + "}}" if is_special else run[0]

    return re.sub(r"[\[{]{2,}", as_regex, text)


class _Captures:
    """The FileCheck variable for each `%value`, `#alias` and `!alias` seen so far."""

    def __init__(self) -> None:
        self._variables: dict[str, str] = {}
        self._taken: set[str] = set()

    def forget_values(self) -> None:
        self._variables = {name: v for name, v in self._variables.items() if name[0] != "%"}
        self._taken = set(self._variables.values())

    def pattern(self, line: str) -> str:
        parts: list[str] = []
        position = 0
        while token := _TOKEN.search(line, position):
            parts.append(_escape(line[position : token.start()]))
            position = token.end()
            if token["location"]:
                position = _end_of_location(line, position)
                parts.append(_ANYTHING)
            elif token["name"]:
                parts.append(self._capture(token))
            elif token["string"]:
                parts.append(_escape(token[0]))
        return "".join([*parts, _escape(line[position:])]).removesuffix(_ANYTHING)

    def _capture(self, token: re.Match[str]) -> str:
        name, line = token[0], token.string
        if name[0] == "%":
            # Sibling regions reuse names, so a known one may be defined anew.
            defines = name not in self._variables or _DEFINES.match(line, token.end())
        else:
            defines = token.start() == 0 and _ALIAS_DEFINITION.match(line)
        if not defines:
            return f"{name[0]}[[{self._variables[name]}]]" if name in self._variables else name
        if name not in self._variables:
            variable = re.sub(r"\W", "_", name[1:], flags=re.ASCII).upper()
            variable = variable if variable[0].isalpha() else f"V{variable}"
            while variable in self._taken:
                variable += "_"
            self._variables[name] = variable
            self._taken.add(variable)
        return f"{name[0]}[[{self._variables[name]}:[^ :,]+]]"
