"""What one `rewriting` block does to a kernel's text. Nothing here touches Triton."""

import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Literal, NamedTuple

from xdsl.passes import ModulePass

from ...syntax.diagnostics import Diagnostic, DiagnosticError, collect
from ...syntax.garbage import collector_paused
from ...syntax.source import Source
from ...syntax.text import to_text
from ..toolchain import Toolchain
from .fingerprint import fingerprint

Stage = Literal["ttgir", "synced"]


class HookError(Exception):
    """A kernel could not be rewritten, or this Triton cannot do what was asked."""


class Kernel(NamedTuple):
    """A kernel's IR at one stage, before and after the passes."""

    name: str
    stage: Stage
    before: str
    after: str


class Hook:
    """`kernels` lists what has passed through. A kernel found in Triton's cache is not there."""

    def __init__(
        self, toolchain: Toolchain, pipeline: str, synced: str, *, check: bool, remarks: bool
    ) -> None:
        self.kernels: list[Kernel] = []
        self.failures: list[str] = []
        self._toolchain = toolchain
        self.check = check
        self.remarks = remarks
        self.passes: dict[Stage, list[ModulePass]] = {
            "ttgir": toolchain.pattern_passes() + _for_hook(toolchain.passes(pipeline)),
            "synced": _for_hook(toolchain.passes(synced)),
        }
        self._checks = {
            stage: toolchain.passes(f"check-sync{{stage={stage}}}")
            for stage in self.passes
            if check
        }
        self.key = fingerprint(toolchain, [pipeline, synced, str(check), str(remarks)])

    def rewrite(self, name: str, stage: Stage, text: str) -> str:
        after = self._run(name, stage, text, self.passes[stage]) if self.passes[stage] else text
        self.kernels.append(Kernel(name, stage, text, after))
        return after

    def check_sync(self, name: str, stage: Stage, text: str) -> None:
        self._run(name, stage, text, self._checks[stage])

    def failure(self, name: str, step: str, details: str, ir: str) -> HookError:
        """Keeps `ir` in a file, since the line numbers in `details` are its own."""
        message = f"kernel '{name}' failed {step}:\n{details}"
        with suppress(OSError):
            message += f"\nThe IR is kept in {temporary_file(ir)}"
        self.failures.append(message)
        return HookError(message)

    @collector_paused()  # the IR then dies young, in one cheap collection
    def _run(self, name: str, stage: Stage, text: str, passes: Sequence[ModulePass]) -> str:
        """Triton has just verified `text`, and will verify the result. So to save time, our own
        verifier runs only after a user's pass, where it can name the culprit."""
        step = f"while its {stage} IR was read"
        with collect(remarks=self.remarks) as diagnostics:
            try:
                module = self._toolchain.parse(Source(f"{name}.{stage}", text), verify=False)
                for module_pass in passes:
                    step = f"in pass '{module_pass.name}'"
                    self._toolchain.run([module_pass], module, verify_own=False)
                return to_text(module)
            except DiagnosticError as error:
                raise self.failure(name, step, str(error), text) from error.__cause__
            except Exception as error:
                details = f"internal error: {error}\nThis is a fault in warploom: please report it."
                raise self.failure(name, step, details, text) from error
            finally:
                _show(diagnostics)


def _for_hook(passes: Sequence[ModulePass]) -> list[ModulePass]:
    """Tells the passes that ask that their output goes straight to Triton."""
    return [replace(each, in_hook=True) if hasattr(each, "in_hook") else each for each in passes]


def temporary_file(ir: str) -> str:
    handle, path = tempfile.mkstemp(prefix="warploom-", suffix=".mlir")
    with open(handle, "w", encoding="utf-8") as file:
        file.write(ir)
    return path


def _show(diagnostics: Sequence[Diagnostic]) -> None:
    # One write, so that the reports on kernels compiled side by side do not interleave.
    if diagnostics:
        sys.stderr.write("".join(f"{diagnostic}\n" for diagnostic in diagnostics))
