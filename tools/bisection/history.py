"""What Triton's passes make of one kernel, one after another."""

from typing import Any, NamedTuple

from ...syntax.diagnostics import DiagnosticError
from ...syntax.source import Source
from ..triton_passes.child import Failure, ask_about


class Pass(NamedTuple):
    name: str
    spelling: str
    """With its options."""
    point: str
    """As `warploom run --after` takes it."""

    def __str__(self) -> str:
        return self.point + self.spelling.removeprefix(self.name)


class Version(NamedTuple):
    text: str
    made_by: Pass | None
    """None for the source."""


class History(NamedTuple):
    versions: list[Version]
    """A pass that changes nothing has none."""
    passes_run: int
    failure: tuple[Pass, Failure] | None


def history_of(source: Source, arch: int, options: dict[str, Any], first: str) -> History:
    """`first` is the function of Triton's backend with which to start."""
    items, failure = ask_about(source, source.text, "trace", arch, options, first)
    if not items:
        assert failure is not None
        raise DiagnosticError(failure.diagnostic("Triton"))
    (listed, text), *results = items
    passes = [Pass(*each) for each in listed]
    changes = (Version(new, each) for each, new in zip(passes, results, strict=False) if new)
    failed = failure and (passes[min(len(results), len(passes) - 1)], failure)
    return History([Version(text, None), *changes], len(results), failed)
