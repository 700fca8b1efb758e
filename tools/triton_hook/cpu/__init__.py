"""Stands in for a GPU, so that an unchanged script runs its kernels in the interpreter.

Take `x = torch.ones(8, device="cuda")` and then `kernel[(1,)](x)`.

1. `tensors` makes `x` on the CPU, and has it say that it is on the GPU. `cuda` answers whatever
   else the script asks PyTorch, from the table in `gpus`.
2. Triton asks `driver` for its target, and compiles through the hook, which stops before LLVM.
3. `launching` gets the launch, and runs that IR on the memory of `x`.
"""

from typing import Any

from ...patching import Patches
from ..hook import Cpu, Hook, HookError
from ..launches import Launch
from .gpus import GPUS


def check_settings(cpu: Cpu, triton: Any) -> None:
    if cpu.arch not in GPUS:
        raise HookError(f"the arch is one of {', '.join(map(str, GPUS))}, not {cpu.arch!r}")
    if cpu.budget is not None and cpu.budget < 1:
        raise HookError(f"the budget is a number of ops above 0, not {cpu.budget}")
    if cpu.configs is not None and cpu.configs < 1:
        raise HookError(f"the number of configurations is above 0, not {cpu.configs}")
    refuse_tritons_interpreter(triton)


def refuse_tritons_interpreter(triton: Any) -> None:
    if triton.knobs.runtime.interpret:
        raise HookError("Triton compiles no kernel while TRITON_INTERPRET is set: unset it")


def stand_in(patches: Patches, arch: int) -> None:
    """For Triton and PyTorch, each as soon as it is imported."""

    def for_triton(triton: Any) -> None:
        from . import driver

        driver.install(patches, triton, GPUS[arch])

    def for_torch(torch: Any) -> None:
        from . import cuda, operators, tensors

        cuda.install(patches, torch, GPUS[arch])
        tensors.install(patches)
        operators.install(patches)

    patches.when_imported("triton", for_triton)
    patches.when_imported("torch", for_torch)


def interpret(launch: Launch, hook: Hook) -> None:
    from . import launching

    launching.interpret(launch, hook)
