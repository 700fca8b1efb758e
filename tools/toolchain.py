"""warploom together with a user's plug-ins and patterns, as the API and the hook run it."""

import os
import threading
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from xdsl.context import Context
from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ..dialects.registry import new_context
from ..rewriting.pipeline import (
    Observer,
    PassCrash,
    apply_pass,
    observed,
    parse_pipeline,
    run_pipeline,
)
from ..syntax.diagnostics import DiagnosticError
from ..syntax.files import read_source
from ..syntax.source import Source
from ..syntax.text import parse
from .assembling import with_compiler
from .plugins import load_plugins
from .triton_passes.registry import WithTriton

if TYPE_CHECKING:
    from .validation import Validator

Path = str | os.PathLike[str]
Paths = Path | Iterable[Path]


def _each(paths: Paths) -> list[str]:
    each = [paths] if isinstance(paths, str) or not isinstance(paths, Iterable) else paths
    return [os.fspath(path) for path in each]


class Toolchain:
    """Threads may share one."""

    def __init__(self, load: Paths = (), patterns: Paths = ()) -> None:
        self.plugins = load_plugins(_each(load))
        self.pattern_sources = [read_source(path) for path in _each(patterns)]
        self._per_thread = threading.local()

    def context(self) -> Context:
        """One for each thread, since a context changes as it loads dialects."""
        if not hasattr(self._per_thread, "context"):
            self._per_thread.context = new_context(self.plugins.dialects)
        return self._per_thread.context

    def parse(
        self, source: Source, *, verify: bool = True, triton_release: str | None = None
    ) -> ModuleOp:
        return parse(source, context=self.context(), verify=verify, triton_release=triton_release)

    def passes(self, pipeline: str) -> list[ModulePass]:
        return with_compiler(parse_pipeline(pipeline, WithTriton(self.plugins.passes)))

    def pattern_passes(self) -> list[ModulePass]:
        if not self.pattern_sources:
            return []
        from ..rewriting.pdl_patterns import read_patterns

        return [read_patterns(source, self.context()) for source in self.pattern_sources]

    def validator(self) -> "Validator":
        from .validation import Validator

        return Validator(self.context(), self.plugins)

    def run(
        self,
        passes: Sequence[ModulePass],
        module: ModuleOp,
        *,
        verify_own: bool = True,
        observers: Sequence[Observer] = (),
    ) -> None:
        """A fault in a plug-in becomes a DiagnosticError at its own line.

        Without `verify_own`, the IR is verified only after a plug-in's pass.
        """
        context = self.context()
        try:
            for each in passes:
                if verify_own or isinstance(each, self.plugins.passes):
                    run_pipeline([each], module, context, observers=observers)
                else:
                    with observed(observers, each, module):
                        apply_pass(each, module, context)
        except PassCrash as crash:
            if (fault := self.plugins.blame(crash)) is None:
                raise
            raise DiagnosticError(fault) from crash.__cause__
