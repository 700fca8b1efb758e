"""The `--mlir-print-ir-*` flags."""

import sys
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager, suppress

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass

from ...rewriting.pipeline import PipelineError, Registry, find_pass
from ...syntax import chunks
from ...syntax.diagnostics import DiagnosticError
from ...syntax.verifier import verify
from .arguments import Arguments


def resolve_names(arguments: Arguments, passes: Sequence[ModulePass], registry: Registry) -> None:
    """A name need not be in the pipeline, but must be that of a pass."""
    for when, names in arguments.printed.items():
        for index, name in enumerate(names):
            try:
                if all(name != each.name for each in passes):
                    names[index] = find_pass(name, registry).name
            except PipelineError as error:
                raise PipelineError(f"--mlir-print-ir-{when}: {error}") from None


class IRPrinter:
    """An observer of a pipeline. `text_of` takes a module, and whether it must be generic."""

    def __init__(self, arguments: Arguments, text_of: Callable[[ModuleOp, bool], str]) -> None:
        self._arguments = arguments
        self._text_of = text_of

    @contextmanager
    def __call__(self, module_pass: ModulePass, module: ModuleOp) -> Generator[None]:
        on_change = self._arguments.has("mlir-print-ir-after-change")
        on_failure = self._arguments.has("mlir-print-ir-after-failure")
        after = self._is_chosen("after", module_pass)
        after |= on_change and not self._arguments.printed["after"]
        if self._is_chosen("before", module_pass):
            _dump("Before {}", module_pass, self._text_of(module, False))
        old = self._text_of(module, False) if after and on_change else None
        try:
            yield
        except Exception:
            if after or on_failure:
                with suppress(Exception):  # The pass's fault matters more than a printer's.
                    text = self._text_of(module, not _verifies(module))
                    _dump("After {} Failed", module_pass, text)
            raise
        if after and not on_failure and (new := self._text_of(module, False)) != old:
            _dump("After {}", module_pass, new)

    def _is_chosen(self, when: str, module_pass: ModulePass) -> bool:
        is_named = module_pass.name in self._arguments.printed[when]
        return is_named or self._arguments.has(f"mlir-print-ir-{when}-all")


def _verifies(module: ModuleOp) -> bool:
    try:
        verify(module)
    except DiagnosticError:
        return False
    return True


def _dump(when: str, module_pass: ModulePass, text: str) -> None:
    title = f"IR Dump {when.format(type(module_pass).__name__)} ({module_pass.name})"
    print(chunks.dump_header(title), text, sep="\n", file=sys.stderr)
