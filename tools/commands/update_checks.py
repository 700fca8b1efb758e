"""Regenerate a lit test's CHECK lines from what its RUN lines print.

Like lit, this runs the commands in the file. Each RUN line of the form `COMMAND | FileCheck %s`
gets new checks for its prefix, in place of the old ones. One that also checks standard error
(`2>&1`) is left alone. Read the result: it records what the pass does, not what it should do.
"""

import argparse
import codecs
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from ...syntax.chunks import SEPARATOR
from ...syntax.diagnostics import Diagnostic, DiagnosticError
from ...syntax.files import file_of, read_source
from ...syntax.source import Position, Source
from ..check_lines import FUNCTION, Section, check_sections
from ..process import CommandError, is_stream, write_output

_RUN = re.compile(r"^[ \t]*//\s*RUN:((?:.*\\\n[ \t]*//\s*RUN:)*.*)", re.MULTILINE)
_CHECKED = re.compile(r"(?P<command>.*)\|\s*(?:FileCheck|filecheck)\b(?P<options>[^|]*)")
_PREFIX = re.compile(r"--?check-prefix(?:es)?[= ]([\w,-]+)")
_CODE = re.compile(r'(?:[^"/]++|"(?:[^"\\]++|\\.)*+"?|/(?!/))*+')
"""What precedes a line's comment."""
_VARIABLE = r"%/?([sSptT%]|basename_t|\{pathsep\})"
# As in lit, a crash is no mere failure.
_NOT = """not() {
  if [ "$1" = --crash ]; then "${@:2}"; (($? > 128)); else "$@"; ((0 < $? && $? < 126)); fi
}"""


class _Run(NamedTuple):
    position: Position
    command: str
    prefixes: list[str]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="a lit test, changed in place")


def run(args: argparse.Namespace) -> int:
    for path in args.files:
        if file_of(path) != path:
            raise CommandError(f"'{path}' names a part of a file: a test is updated whole")
        source = read_source(path)
        text = _updated(source)
        if text != source.text:
            write_output(path, _as_saved(text, path))
        write_output("-", f"{path}: {'unchanged' if text == source.text else 'updated'}\n")
    return 0


def _as_saved(text: str, path: str) -> str:
    """With the byte-order mark and the commoner line end of the file at `path`."""
    if path == "-" or is_stream(path):
        return text
    with open(path, "rb") as file:
        data = file.read()
    is_crlf = 2 * data.count(b"\r") > data.count(b"\n")
    mark = "\ufeff" * data.startswith(codecs.BOM_UTF8)
    return mark + (text.replace("\n", "\r\n") if is_crlf else text)


def _updated(source: Source) -> str:
    runs = list(_runs(source))
    kept = {prefix for run in runs if "2>&1" in run.command for prefix in run.prefixes}
    checks: dict[str, list[list[Section]]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for run in runs:
            if "2>&1" in run.command or kept.intersection(run.prefixes):
                continue
            if len(run.prefixes) > 1:
                _refuse(run.position, "checks can be written for only one prefix to a RUN line")
            if not run.prefixes and not re.search("%/?[tT]", run.command):
                continue
            output = _output(run, source.name, scratch)
            for prefix in run.prefixes:
                found = [check_sections("\n".join(c), prefix) for c in _chunks(output.split("\n"))]
                if not any(section.lines for sections in found for section in sections):
                    _refuse(run.position, "this command prints nothing to check")
                if checks.setdefault(prefix, found) != found:
                    message = f"an earlier RUN line with the prefix {prefix} prints something else"
                    _refuse(run.position, message)
    if not checks:
        _refuse(Position(source, 0), "expected a line '// RUN: warploom-opt %s ... | FileCheck %s'")
    lines = source.text.split("\n")
    for prefix in checks:
        lines = list(_without_checks(lines, prefix))
    for found in checks.values():
        lines = _with_checks(lines, found)
    return "\n".join(lines)


def _refuse(position: Position, message: str) -> NoReturn:
    raise DiagnosticError(Diagnostic("error", message, position))


def _runs(source: Source) -> Iterator[_Run]:
    for match in _RUN.finditer(source.text):
        line = re.sub(r"\\\n[ \t]*//\s*RUN:", " ", match[1])
        position = Position(source, match.start())
        if checked := _CHECKED.fullmatch(line):
            prefixes = ",".join(m[1] for m in _PREFIX.finditer(checked["options"])) or "CHECK"
            yield _Run(position, checked["command"], prefixes.split(","))
        else:
            yield _Run(position, line, [])


def _output(run: _Run, path: str, scratch: str) -> str:
    folder, name = os.path.split(path := os.path.abspath(path))
    paths = {"s": path, "S": folder, "p": folder, "t": os.path.join(scratch, f"{name}.tmp")}
    paths |= {"T": scratch, "basename_t": name, "{pathsep}": os.pathsep, "%": "%"}

    def substitute(found: re.Match[str]) -> str:
        if found["quoted"]:
            # lit pastes paths in as they are, so a test that expects spaces has quoted them itself.
            return re.sub(_VARIABLE, lambda inner: paths[inner[1]], found[0])
        return shlex.quote(paths[found[1]])

    command = re.sub(
        rf"""{_VARIABLE}|(?P<quoted>"(?:[^"\\]|\\.)*"|'[^']*')""", substitute, run.command
    )
    programs = os.pathsep.join([os.path.dirname(sys.executable), os.environ.get("PATH", "")])
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", f"{_NOT}; {command}"],
        env={**os.environ, "PATH": programs},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        message = f"this command failed with status {done.returncode}"
        raise DiagnosticError(
            Diagnostic("error", message, run.position),
            Diagnostic("note", f"it printed:\n{done.stderr.rstrip()}"),
        )
    return done.stdout


def _chunks(lines: list[str]) -> list[list[str]]:
    """Each but the first starts with its separator."""
    chunks: list[list[str]] = [[]]
    for line in lines:
        if line.strip() == SEPARATOR:
            chunks.append([])
        chunks[-1].append(line)
    return chunks


def _without_checks(lines: list[str], prefix: str) -> Iterator[str]:
    kinds = r"(?:-(?:LABEL|NEXT|SAME|NOT|DAG|EMPTY|COUNT-\d+))?(?:\{LITERAL\})?"
    check = re.compile(rf"//+\s*{re.escape(prefix)}{kinds}:")
    for line in lines:
        code = _CODE.match(line)
        found = code and check.search(line, code.end())
        if not found:
            yield line
        elif kept := line[: found.start()].rstrip():
            yield kept


def _with_checks(lines: list[str], output: list[list[Section]]) -> list[str]:
    chunks = _chunks(lines)
    if len(chunks) != len(output):  # it ran without --split-input-file
        chunks, output = [lines], [[section for sections in output for section in sections]]
    return [
        line
        for chunk, sections in zip(chunks, output, strict=True)
        for line in _place(chunk, sections)
    ]


def _place(lines: list[str], sections: list[Section]) -> Iterator[str]:
    """Puts each section above its function, or after the section before if that is further on."""
    code = [at for at, line in enumerate(lines) if line.strip() and not _is_comment(line)]
    headers = {header["name"]: at for at in code if (header := FUNCTION.match(lines[at]))}
    done = 0
    for section in sections:
        at = headers.get(section.function or "", code[0] if code else len(lines))
        # `expected-remark @+1` must stay next to its line.
        while at > 0 and _is_comment(lines[at - 1]) and "expected-" in lines[at - 1]:
            at -= 1
        yield from lines[done:at]
        yield from section.lines
        done = max(done, at)
    yield from lines[done:]


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("//")
