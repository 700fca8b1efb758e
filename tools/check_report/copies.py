"""Checks just one of the files that are equal but for the places that their locations name."""

import os
import re
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial

from xdsl.dialects.builtin import (
    UNKNOWN_LOC,
    CallSiteLoc,
    FileLineColLoc,
    FusedLoc,
    IntAttr,
    LocationAttr,
    NoneAttr,
    StringAttr,
)

from ...syntax.diagnostics import Diagnostic, DiagnosticError
from ...syntax.files import read_source
from ...syntax.locations import SourceLine, source_line_of, source_lines_of
from ...syntax.source import Position, Source
from ..batches import on_all_cores
from .results import FileResult, FindingResult, Moment

_PLACE = re.compile(r'"([^"\\\n]*+)":([1-9]\d{0,8}|0):([1-9]\d{0,8}|0)\b')

Check = Callable[[Source], FileResult]


def each_once(check: Check, paths: Sequence[str]) -> Iterator[FileResult]:
    """A result for each path, in their order, as if it had been checked itself."""
    firsts: dict[Hashable, str] = {}
    originals = [firsts.setdefault(_key_at(path) if paths[1:] else path, path) for path in paths]
    checked = on_all_cores(partial(_check_file, check), list(firsts.values()))
    results: dict[str, FileResult] = {}
    for path, original in zip(paths, originals, strict=True):
        if path == original:
            results[path] = next(checked)
        result = results[original]
        if path == original:
            yield FileResult(result.name, result.kernels, result.failures)
        elif not result.failures and not any(k.findings or k.timeline for k in result.kernels):
            yield FileResult(path, result.kernels)
        else:
            yield _check_file(partial(_copy, check, original, result), path)


def _check_file(check: Check, path: str) -> FileResult:
    try:
        return _Move().result(check(read_source(path)))
    except DiagnosticError as error:
        return FileResult(path, failures=list(error.diagnostics))


def _copy(check: Check, original: str, result: FileResult, source: Source) -> FileResult:
    before = read_source(original)
    if result.failures or _key(before) != _key(source):
        return check(source)
    return _Move(before, source).result(result)


def _key_at(path: str) -> Hashable:
    """A pipe can be read only once, so it is like no other."""
    try:
        return _key(read_source(path)) if path != "-" and os.path.isfile(path) else path
    except DiagnosticError:
        return path


def _key(source: Source) -> Hashable:
    """Which places are equal counts: by that, the copies of an unrolled statement are known."""
    import hashlib  # slow to load, and one file needs no key

    places: dict[str, str] = {}
    text = _PLACE.sub(lambda place: places.setdefault(place[0], f"\0{len(places)}\0"), source.text)
    return hashlib.sha256(text.encode(errors="surrogatepass")).digest(), source.triton_version


def _line_of(place: re.Match[str]) -> SourceLine:
    return SourceLine(place[1], int(place[2]), int(place[3]))


class _Move:
    """From one file to an equal one. A location keeps just its lines, so it can be pickled."""

    def __init__(self, *sources: Source) -> None:
        self._sources = sources
        pairs = list(zip(*(_PLACE.finditer(source.text) for source in sources), strict=True))
        self._lines = {_line_of(old): _line_of(new) for old, new in pairs}
        self._ends = [0, *(old.end() for old, _ in pairs)]
        self._shifts = [0, *(new.end() - old.end() for old, new in pairs)]

    def result(self, result: FileResult) -> FileResult:
        kernels = [
            kernel._replace(
                findings=list(map(self._finding, kernel.findings)),
                timeline=self._timeline(kernel.timeline),
            )
            for kernel in result.kernels
        ]
        name = self._sources[1].name if self._sources else result.name
        return FileResult(name, kernels, list(map(self._diagnostic, result.failures)))

    def _finding(self, finding: FindingResult) -> FindingResult:
        return finding._replace(
            diagnostic=self._diagnostic(finding.diagnostic),
            timeline=self._timeline(finding.timeline),
            variants=list(map(self._finding, finding.variants)),
        )

    def _timeline(self, moments: Sequence[Moment]) -> list[Moment]:
        return [moment._replace(position=self._position(moment.position)) for moment in moments]

    def _diagnostic(self, diagnostic: Diagnostic) -> Diagnostic:
        return diagnostic._replace(
            position=self._position(diagnostic.position),
            location=diagnostic.location and self._location(diagnostic.location),
            notes=tuple(map(self._diagnostic, diagnostic.notes)),
        )

    def _position(self, position: Position | None) -> Position | None:
        if position is None or not self._sources:
            return position
        old, new = self._sources
        offset = old.line_starts[position.line - old.first_line] + position.column - 1
        return Position(new, offset + self._shifts[bisect_right(self._ends, offset) - 1])

    def _location(self, location: LocationAttr) -> LocationAttr:
        def moved(line: SourceLine) -> FileLineColLoc:
            file, number, column = self._lines.get(line, line)
            return FileLineColLoc(StringAttr(file), IntAttr(number), IntAttr(column))

        if (outermost := source_line_of(location, outermost=True)) is None:
            return UNKNOWN_LOC
        lines = tuple(map(moved, source_lines_of(location)))
        return CallSiteLoc(FusedLoc(lines, NoneAttr()), moved(outermost))
