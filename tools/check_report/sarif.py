"""The results as SARIF 2.1.0, from which a code host annotates a pull request."""

import hashlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from ...analysis.checker import Kind
from ...syntax.diagnostics import Diagnostic
from ...syntax.files import STDIN
from ...syntax.locations import SourceLine, source_lines_of
from ..process import version
from .results import FileResult, FindingResult

_SCHEMA = (
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
)
_ROOT = "%SRCROOT%"
_INSTALLED = {"site-packages", "dist-packages"}
_RULES = {
    Kind.MISSING_BARRIER: "Two threads touch the same memory in no fixed order",
    Kind.MISSING_FENCE: "An async access follows a generic one with no proxy fence",
    Kind.IN_FLIGHT: "A buffer or a result is used while an async op on it is unfinished",
    Kind.STALE_PARITY: "A wait passes before the phase that it is meant for",
    Kind.BYTE_COUNT: "The copies of an mbarrier's phase do not bring the bytes that it expects",
    Kind.MBARRIER_LIFETIME: "An mbarrier is used before its init or after its inval",
    Kind.MBARRIER_PHASE: "A signal or a wait can meet the wrong phase of an mbarrier",
    Kind.DEADLOCK: "A wait can never pass, or some threads miss a barrier",
    Kind.OUT_OF_RANGE: "An index leaves its ring",
    Kind.UNDECIDED: "The check of this kernel is incomplete",
    Kind.ASSUMPTION: "No arguments of this kernel satisfy the stated facts",
}

Json = dict[str, Any]


def to_sarif(results: Sequence[FileResult], complaints: Sequence[str] = ()) -> str:
    """`complaints` are errors of the run itself."""
    here = Path.cwd().resolve()
    root = next((each for each in (here, *here.parents) if (each / ".git").exists()), here)
    failures = [Diagnostic("error", text) for text in complaints]
    failures += (failure for result in results for failure in result.failures)
    notifications = [
        {"level": "error", "message": _message(each.message), "locations": _locations(each, root)}
        for each in failures
    ]
    run = {
        "tool": {
            "driver": {"name": "warploom", "version": version(), "rules": list(map(_rule, Kind))}
        },
        "invocations": [
            {"executionSuccessful": not failures, "toolExecutionNotifications": notifications}
        ],
        "originalUriBaseIds": {_ROOT: {"uri": root.as_uri().removesuffix("/") + "/"}},
        "columnKind": "unicodeCodePoints",
        "results": _results(results, root),
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(kind: Kind) -> Json:
    advice = f"If it is known to be harmless, write `# warploom: ignore[{kind}]` on its line."
    advice = "Mend the fact given to --assume." if kind is Kind.ASSUMPTION else advice
    return {
        "id": kind,
        "shortDescription": {"text": _RULES[kind]},
        "fullDescription": {"text": f"{_RULES[kind]}."},
        "help": {"text": f"{_RULES[kind]}. {advice}"},
        "defaultConfiguration": {"level": "warning" if kind is Kind.UNDECIDED else "error"},
    }


def _results(results: Sequence[FileResult], root: Path) -> list[Json]:
    """A statement is annotated once, however many kernels were compiled from it."""
    merged: dict[str, Json] = {}
    for kernel in (kernel for result in results for kernel in result.kernels):
        for finding in (*kernel.findings, *kernel.silenced):
            result = _result(finding, kernel.name, root)
            key = json.dumps([result["locations"], finding.identity, finding.silence])
            merged.setdefault(key, result)["occurrenceCount"] += 1
    return list(merged.values())


def _result(finding: FindingResult, kernel: str, root: Path) -> Json:
    diagnostic = finding.diagnostic
    related: list[Json] = []
    lines = [f"In kernel '{kernel}': {diagnostic.message}."]
    for note in diagnostic.notes:
        lines.append(f"{note.message}.")
        for location in _locations(note, root):
            related.append({"id": len(related) + 1, **location, "message": _message(note.message)})
    function = {"logicalLocations": [{"name": kernel, "kind": "function"}]}
    fingerprint = hashlib.sha256(json.dumps(finding.identity).encode()).hexdigest()[:32]
    return {
        "ruleId": finding.kind,
        "ruleIndex": list(Kind).index(Kind(finding.kind)),
        "level": diagnostic.severity,
        "message": _message("\n".join(lines)),
        "locations": [each | function for each in _locations(diagnostic, root) or [Json()]],
        "relatedLocations": related,
        "partialFingerprints": {"warploom/v1": fingerprint},
        "suppressions": list(_suppressions(finding)),
        "occurrenceCount": 0,
    }


def _suppressions(finding: FindingResult) -> Iterator[Json]:
    if (silence := finding.silence) is not None:
        reason = {"justification": silence.reason} if silence.reason else {}
        yield {"kind": "inSource" if silence.by == "comment" else "external", **reason}


def _message(text: str) -> Json:
    """Brackets would make a link, and braces a placeholder."""
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\[\]\\]", r"\\\g<0>", text))}


def _locations(diagnostic: Diagnostic, root: Path) -> list[Json]:
    """The best one, if any: of a library's function that a kernel calls, that is the call."""
    position = diagnostic.position
    folder = os.path.dirname(position.source.name) if position else ""
    lines = source_lines_of(diagnostic.location)
    places = [
        each._replace(file=_found(each.file, folder)) for each in lines if "\0" not in each.file
    ]
    # The IR may lie in a cache inside the checkout, so any source that exists is better.
    if (
        position
        and position.source.name != STDIN
        and not any(os.path.isfile(p.file) for p in places)
    ):
        places.append(SourceLine(position.source.name, position.line, position.column))
    if not places:
        return []
    file, line, column = max(places, key=lambda place: _merit(place.file, root))
    path = Path(os.path.realpath(file))
    artifact = {"uri": path.as_uri()}
    if path.is_relative_to(root):
        artifact = {
            "uri": quote(os.fsencode(path.relative_to(root).as_posix())),
            "uriBaseId": _ROOT,
        }
    region = {"startLine": max(line, 1), "startColumn": max(column, 1)}
    return [{"physicalLocation": {"artifactLocation": artifact, "region": region}}]


def _merit(file: str, root: Path) -> tuple[bool, bool]:
    path = Path(os.path.realpath(file))
    is_own = path.is_relative_to(root) and _INSTALLED.isdisjoint(path.relative_to(root).parts)
    return os.path.isfile(path), is_own


def _found(file: str, folder: str) -> str:
    """A relative path is tried from the working directory, then from the IR's `folder`."""
    return next(filter(os.path.isfile, (file, os.path.join(folder, file))), file)
