"""Runs a script, to learn which kernels it compiles and how it launches them."""

import subprocess
import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..toolchain import Toolchain
from ..triton_hook.blocks import opened
from ..triton_hook.hook import Cpu
from ..triton_hook.records import Compiled


class Recording(NamedTuple):
    status: int
    kernels: list[tuple[Compiled, list[Any]]]
    """In the order of compiling, each with its launches."""


def record(command: Sequence[str], arch: int | None) -> Recording:
    """With `arch`, on the CPU. It runs in a child, so that it can end in any way."""
    cpu = None if arch is None else Cpu(arch, checks=False)
    with opened(Toolchain(), cpu=cpu, records=True) as hook:
        status = subprocess.run([sys.executable, *command]).returncode
        if status:
            hook.take_child_failures()  # which it has shown
        records = hook.take_records("compiled", "launch")
    kernels: dict[str, tuple[Compiled, list[Any]]] = {}
    for key, kind, content in records:
        if kind == "compiled":
            kernels.setdefault(key, (Compiled(*content), []))
    for key, kind, content in records:
        if kind == "launch" and key in kernels and content not in kernels[key][1]:
            kernels[key][1].append(content)
    return Recording(status, list(kernels.values()))
