"""Counts a kernel's register spills by compiling it with the installed Triton."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module
from typing import Any

from xdsl.passes import ModulePass
from xdsl.utils.exceptions import PassFailedException


def with_spill_counter(passes: Iterable[ModulePass]) -> list[ModulePass]:
    """Gives `count_spills` to each pass that has a place for it, and none of its own."""
    return [
        replace(each, count_spills=count_spills)
        if getattr(each, "count_spills", True) is None
        else each
        for each in passes
    ]


def count_spills(ttgir: str) -> int:
    """The bytes of spill stores that ptxas reports for a kernel."""
    import subprocess
    import tempfile

    try:
        compiler: Any = import_module("triton.backends.nvidia.compiler")
    except ImportError as error:
        raise PassFailedException(f"counting spills needs Triton: {error}") from None
    target = re.search(r'ttg\.target = "cuda:(\d+)"', ttgir)
    if target is None:
        raise PassFailedException('counting spills needs a module with ttg.target = "cuda:NN"')
    arch = int(target[1])
    with tempfile.TemporaryDirectory(prefix="warploom-") as folder:
        path = os.path.join(folder, "kernel")
        try:
            _write(f"{path}.ttgir", ttgir)
            _write(f"{path}.ptx", _lower(f"{path}.ttgir", arch))
        except RuntimeError as error:
            raise PassFailedException(f"Triton cannot compile the kernel: {error}") from None
        command = [compiler.get_ptxas(arch).path, "-lineinfo", "-v", f"{path}.ptx", "-o", path]
        command.append(f"--gpu-name={compiler.sm_arch_from_capability(arch)}")
        if not import_module("triton").__version__.startswith("3.6."):
            command.append("--regAllocOptLevel=2")  # as those releases call it
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise PassFailedException(f"ptxas cannot assemble the kernel: {done.stderr.strip()}")
    return sum(map(int, re.findall(r"(\d+) bytes spill stores", done.stderr)))


def _write(path: str, text: str) -> None:
    with open(path, "w", encoding="utf-8") as file:
        file.write(text)


def _lower(path: str, arch: int) -> str:
    from .triton_passes import bindings, steps

    backend, module = steps.backend_for(arch), bindings.read_module(path, bindings.new_context())
    counts = {"num_warps": "ttg.num-warps", "num_ctas": "ttg.num-ctas"}
    options = backend.parse_options({k: module.get_int_attr(n) or 1 for k, n in counts.items()})
    metadata: dict[str, Any] = {}
    llvm_ir = backend.make_llir(module, metadata, options, arch)
    return backend.make_ptx(llvm_ir, metadata, options, arch)
