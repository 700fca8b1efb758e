"""What one `rewriting` block does to a kernel's text. Nothing here touches Triton."""

import sys
from collections.abc import Sequence
from typing import Literal, NamedTuple

from xdsl.passes import ModulePass

from ...passes.pipeline import PassCrash
from ...syntax.diagnostics import Diagnostic, DiagnosticError, collect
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
        self.toolchain = toolchain
        self.check = check
        self.remarks = remarks
        self.passes: dict[Stage, list[ModulePass]] = {
            "ttgir": toolchain.pattern_passes() + toolchain.passes(pipeline),
            "synced": toolchain.passes(synced),
        }
        self._checks = {
            stage: toolchain.passes(f"check-sync{{stage={stage}}}")
            for stage in self.passes
            if check
        }
        self.key = fingerprint(toolchain, [pipeline, synced, str(check), str(remarks)])

    def rewrite(self, name: str, stage: Stage, text: str) -> str:
        after = self._run(name, stage, text, self.passes[stage])
        self.kernels.append(Kernel(name, stage, text, after))
        return after

    def check_sync(self, name: str, stage: Stage, text: str) -> None:
        self._run(name, stage, text, self._checks[stage])

    def failure(self, name: str, step: str, details: str) -> HookError:
        message = f"kernel '{name}' failed {step}:\n{details}"
        self.failures.append(message)
        return HookError(message)

    def _run(self, name: str, stage: Stage, text: str, passes: Sequence[ModulePass]) -> str:
        step = f"while its {stage} IR was read"
        with collect(remarks=self.remarks) as diagnostics:
            try:
                module = self.toolchain.parse(Source(f"{name}.{stage}", text))
                for module_pass in passes:
                    step = f"in pass '{module_pass.name}'"
                    self.toolchain.run([module_pass], module)
                return to_text(module, locations=True)
            except (DiagnosticError, PassCrash) as error:
                raise self.failure(name, step, str(error)) from error.__cause__
            finally:
                _show(diagnostics)


def _show(diagnostics: Sequence[Diagnostic]) -> None:
    # One write, so that the reports on kernels compiled side by side do not interleave.
    sys.stderr.write("".join(f"{diagnostic}\n" for diagnostic in diagnostics))
