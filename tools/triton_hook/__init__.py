"""Runs passes on each kernel that Triton compiles.

with triton_hook.rewriting("insert-proxy-fences{replace=true}"):
    kernel[grid](...)
"""

from collections.abc import Generator
from contextlib import contextmanager

from ..toolchain import Paths, Toolchain
from .blocks import opened
from .hook import Hook, HookError, Kernel

__all__ = ["Hook", "HookError", "Kernel", "rewriting"]


@contextmanager
def rewriting(
    pipeline: str = "",
    *,
    synced: str = "",
    load: Paths = (),
    patterns: Paths = (),
    check: bool = False,
    remarks: bool = False,
) -> Generator[Hook]:
    """Inside the block, kernels are compiled through warploom and cached apart from stock ones.

    `patterns` (PDL files) and then `pipeline` run on the final TTGIR. `synced` runs after Triton
    has placed its barriers, which needs Triton 3.9. `load` names plug-ins. `check` refuses a kernel
    in which `check-sync` finds a fault. `remarks` prints why each rewrite fired or did not.
    Processes that are started inside the block are hooked too.
    """
    with opened(Toolchain(load, patterns), pipeline, synced, check=check, remarks=remarks) as hook:
        yield hook
