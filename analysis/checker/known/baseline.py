"""The file that lists known reports. It names no line number and no folder."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

from ....syntax.diagnostics import Diagnostic, DiagnosticError
from ....syntax.files import json_in, read_source
from ....syntax.source import Position

_FORMAT, _VERSION = "warploom-baseline", 1


class Identity(NamedTuple):
    """What stays of a report when its kernel moves, or is compiled with other constants."""

    kernel: str
    file: str
    """The last part of the source's path."""
    severity: str
    kind: str
    op: str
    code: str
    """The op's line of source, and those of the calls that lead to it."""
    other: str
    """The same for the op that it conflicts with."""


@dataclass
class Baseline:
    counts: Mapping[Identity, int]
    """At how many places of one kernel each is known."""

    @staticmethod
    def read(path: str | os.PathLike[str]) -> Baseline:
        """Raises DiagnosticError."""
        source = read_source(path)

        def refusal(message: str) -> DiagnosticError:
            return DiagnosticError(Diagnostic("error", message, Position(source, 0)))

        document = json_in(source)
        fields = cast(dict[str, Any], document) if isinstance(document, dict) else {}
        if fields.get("format") != _FORMAT:
            raise refusal("this is no baseline: `warploom check --write-baseline` makes one")
        if (version := fields.get("version")) != _VERSION:
            raise refusal(f"this baseline has version {version}, but warploom reads {_VERSION}")
        if not isinstance(fields.get("reports"), list):
            raise refusal("this baseline has no list of 'reports'")
        counts: dict[Identity, int] = {}
        for number, report in enumerate(fields["reports"], 1):
            entry = cast(dict[str, Any], report) if isinstance(report, dict) else {}
            for name, kind in (dict.fromkeys(Identity._fields, str) | {"count": int}).items():
                if type(entry.get(name)) is not kind:
                    what = "a string" if kind is str else "an integer"
                    raise refusal(f"report {number} of this baseline needs {what} as '{name}'")
            identity = Identity(*(entry[name] for name in Identity._fields))
            counts[identity] = max(entry["count"], counts.get(identity, 0))
        return Baseline(counts)

    def to_text(self) -> str:
        reports = [{**each._asdict(), "count": self.counts[each]} for each in sorted(self.counts)]
        document = {"format": _FORMAT, "version": _VERSION, "reports": reports}
        return json.dumps(document, indent=2) + "\n"
