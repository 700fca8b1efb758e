"""Compiles TTGIR with the installed Triton, for the passes that ask what becomes of it."""

import os
import re
from collections.abc import Iterable, Mapping
from contextvars import ContextVar
from dataclasses import replace
from functools import cached_property
from importlib import import_module
from typing import Any

from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException

kernel_options = ContextVar[Mapping[str, Any]]("kernel_options")
"""Those of the kernel that the hook is rewriting."""


def with_compiler(passes: Iterable[ModulePass]) -> list[ModulePass]:
    """Gives each pass the functions that it has a place for, unless it has its own."""
    supplies = {"count_spills": count_spills, "assemble": Assembled}
    wants = (
        (each, {k: v for k, v in supplies.items() if getattr(each, k, v) is None})
        for each in passes
    )
    return [replace(each, **wanted) if wanted else each for each, wanted in wants]


def count_spills(ttgir: str) -> int:
    return Assembled(ttgir).spills


class Assembled:
    """An `analysis.cost.assembly.Assembly`. `ptxas` runs only when its figures are asked for."""

    def __init__(self, ttgir: str) -> None:
        import tempfile

        try:
            self._compiler: Any = import_module("triton.backends.nvidia.compiler")
        except ImportError as error:
            raise PassFailedException(f"compiling the kernel needs Triton: {error}") from None
        target = re.search(r'ttg\.target = "cuda:(\d+)"', ttgir)
        if target is None:
            raise PassFailedException('compiling needs a module with ttg.target = "cuda:NN"')
        self._arch = int(target[1])
        with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".ttgir") as file:
            file.write(ttgir)
            file.flush()
            try:
                self._lower(file.name)
            except RuntimeError as error:
                raise PassFailedException(f"Triton cannot compile the kernel: {error}") from None

    def _lower(self, path: str) -> None:
        from .triton_passes import bindings, steps

        backend = steps.backend_for(self._arch)
        module = bindings.read_module(path, bindings.new_context())
        counts = {"num_warps": "ttg.num-warps", "num_ctas": "ttg.num-ctas"}
        given = {option: module.get_int_attr(name) or 1 for option, name in counts.items()}
        self._options = backend.parse_options({**kernel_options.get({}), **given})
        metadata: dict[str, Any] = {}
        self.llvm_ir = steps.with_line_info(backend)(module, metadata, self._options, self._arch)
        self.ptx: str = backend.make_ptx(self.llvm_ir, metadata, self._options, self._arch)
        self.shared: int = metadata["shared"]
        self.warps: int = metadata.get("num_warps", given["num_warps"])

    @cached_property
    def _log(self) -> str:
        import subprocess
        import tempfile

        command = [self._compiler.get_ptxas(self._arch).path, "-lineinfo", "-v"]
        command.append(f"--gpu-name={self._compiler.sm_arch_from_capability(self._arch)}")
        command += [] if self._options.enable_fp_fusion else ["--fmad=false"]
        command += (self._options.ptx_options or "").split()
        if not import_module("triton").__version__.startswith("3.6."):
            command.append("--regAllocOptLevel=2")  # as those releases call it
        with tempfile.TemporaryDirectory(prefix="warploom-") as folder:
            with open(path := os.path.join(folder, "kernel.ptx"), "w", encoding="utf-8") as file:
                file.write(self.ptx)
            done = subprocess.run(
                [*command, path, "-o", f"{path}.o"], capture_output=True, text=True
            )
        if done.returncode:
            raise PassFailedException(f"ptxas cannot assemble the kernel: {done.stderr.strip()}")
        return done.stderr

    @property
    def spills(self) -> int:
        return sum(map(int, re.findall(r"(\d+) bytes spill stores", self._log)))

    @property
    def is_serialized(self) -> bool:
        return "wgmma.mma_async instructions are serialized" in self._log

    @property
    def registers(self) -> int:
        return max(map(int, re.findall(r"Used (\d+) registers", self._log)))
