"""Follows a plan. A kernel is compiled with its winner, so that its launches cost nothing more."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import TYPE_CHECKING, Any, cast

from ...rewriting.pipeline import PipelineError
from ...syntax.files import read_source
from ..toolchain import Toolchain

if TYPE_CHECKING:
    from ..plans import Entry, Recipe

IDENTITY = "warploom_kernel"
"""In a kernel's metadata: its digest, and the warps that it asked for."""
_OPTIONS = ("arch", "num_warps", "num_ctas", "num_stages", "maxnreg", "enable_fp_fusion")

forced = ContextVar["Recipe | None"]("forced", default=None)


@contextmanager
def forcing(recipe: Recipe) -> Generator[None]:
    """What this thread compiles gets the recipe, whatever a plan says."""
    token = forced.set(recipe)
    try:
        yield
    finally:
        forced.reset(token)


def _digest(content: object) -> str:
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:32]


def identify(module: Any, metadata: dict[str, Any]) -> str:
    digest = _digest([module.str_nodebug(), *map(metadata.get, _OPTIONS)])
    metadata[IDENTITY] = digest, metadata["num_warps"]
    return digest


def hashable(options: Mapping[str, Any]) -> dict[str, Any]:
    """As Triton needs them, after they have been through JSON."""

    def frozen(value: Any) -> Any:
        return tuple(map(frozen, cast(list[Any], value))) if type(value) is list else value

    return {name: frozen(value) for name, value in options.items()}


def options_of(compiled: Any) -> dict[str, Any]:
    """Those with which to compile it again."""
    return compiled.metadata._asdict() | {"num_warps": getattr(compiled.metadata, IDENTITY)[1]}


class Followed:
    """The entries of a plan that hold for this Triton and these GPUs."""

    def __init__(self, toolchain: Toolchain, path: str | None, gpus: Sequence[str] | None) -> None:
        self.entries: dict[str, list[Entry]] = defaultdict(list)
        self.skipped: list[str] = []
        if path:
            self._read(toolchain, path, gpus)
        self.entries = dict(self.entries)
        self.names = {each.kernel for group in self.entries.values() for each in group}
        used = [(e.kernel, e.place, e.passes) for group in self.entries.values() for e in group]
        self.digest = path and _digest(used)

    def _read(self, toolchain: Toolchain, path: str, gpus: Sequence[str] | None) -> None:
        from ..plans import Recipe, entry_error, read_plan

        for number, entry in enumerate(read_plan(path)):
            if entry.triton != (release := import_module("triton").__version__):
                self._skip(entry, f"Triton {entry.triton}, not {release}")
            elif gpus is not None and entry.gpu not in gpus:
                self._skip(entry, f"another GPU, {entry.gpu}")
            else:
                try:
                    for pipeline in Recipe.parse(entry.passes):
                        toolchain.passes(pipeline)
                except PipelineError as error:
                    is_unknown = "unknown pass" in str(error)
                    message = f"{error}" + "\nA plug-in's pass needs --load." * is_unknown
                    raise entry_error(read_source(path), number, message) from None
                self.entries[entry.digest].append(entry)

    def _skip(self, entry: Entry, reason: str) -> None:
        if (line := _skipping(entry.kernel, reason)) not in self.skipped:
            self.skipped.append(line)

    def outdated(self, seen: Iterable[Sequence[str]]) -> list[str]:
        """From the name and the digest of each kernel that was compiled or loaded."""
        found: dict[str, bool] = defaultdict(bool)
        for name, digest in seen:
            found[name] |= digest in self.entries
        reason = "another source of the kernel, or other constants or options"
        return [_skipping(name, reason) for name, matched in found.items() if not matched]


def _skipping(kernel: str, reason: str) -> str:
    return f"the plan's entry for '{kernel}' is skipped: it was tuned for {reason}"
