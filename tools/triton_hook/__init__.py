"""Runs passes on each kernel that Triton compiles.

with triton_hook.rewriting("insert-proxy-fences{replace=true}"):
    kernel[grid](...)

`on_cpu` and `dumping` open blocks of the same kind, which act on launches. All three nest.
"""

from collections.abc import Generator, Iterable, Mapping
from contextlib import contextmanager

from ..toolchain import Path, Paths, Toolchain
from .blocks import opened
from .hook import Cpu, Hook, HookError, Kernel, LaunchError

__all__ = ["Hook", "HookError", "Kernel", "LaunchError", "dumping", "on_cpu", "rewriting"]


@contextmanager
def rewriting(
    pipeline: str = "",
    *,
    synced: str = "",
    load: Paths = (),
    patterns: Paths = (),
    check: bool = False,
    remarks: bool = False,
    at: Mapping[str, str] | None = None,
    after: Mapping[str, str] | None = None,
    validate: bool = False,
    optimize: bool = False,
    plan: Path | None = None,
    assume: Iterable[str] = (),
    baseline: Path | None = None,
) -> Generator[Hook]:
    """Inside the block, kernels are compiled through warploom and cached apart from stock ones.

    `patterns` (PDL files) and then `pipeline` run on the final TTGIR. `synced` runs after Triton
    has placed its barriers, which needs Triton 3.9. `load` names plug-ins. `check` refuses a kernel
    in which `check-sync` finds a fault. `remarks` prints why each rewrite fired or did not.
    `at` has a pipeline for each stage, such as `ttir`, and `after` for each pass of Triton's.
    `validate` refuses a kernel whose values a pass has changed, at its first launch.
    `optimize` applies the rewrites from which the cost model expects a gain, and `plan` those that
    `warploom tune` has measured. `assume` has facts about arguments for `check`, and `baseline`
    the file of the reports that it is to silence.
    Processes that are started inside the block are hooked too.
    """
    with opened(
        Toolchain(load, patterns),
        pipeline,
        synced,
        check=check,
        remarks=remarks,
        at=(at or {}).items(),
        after=(after or {}).items(),
        validates=validate,
        optimizes=optimize,
        plan=plan,
        assume=assume,
        baseline=baseline,
    ) as hook:
        yield hook


@contextmanager
def on_cpu(arch: int = 90, *, checks: bool = True, budget: int | None = None) -> Generator[Hook]:
    """Inside the block, Triton and PyTorch see a GPU of `arch`, and kernels are interpreted.

    A launch that meets a fault raises `LaunchError`. Without `checks`, races, overflows and
    undefined values are not looked for. `budget` is the ops that one program may run in loops.
    """
    with opened(Toolchain(), cpu=Cpu(arch, checks, budget)) as hook:
        yield hook


@contextmanager
def dumping(folder: Path) -> Generator[Hook]:
    """Keeps the final TTGIR and the first launch of each kernel that is launched in the block."""
    with opened(Toolchain(), dump=folder) as hook:
        yield hook
