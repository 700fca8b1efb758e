"""Opens Triton's lowering to LLVM where all barriers have been placed, or ends it before LLVM.

`make_llir` builds one pass manager and runs it, with no stop on the way. So it is called twice:
once to collect the passes up to that point, and once with those left out.
"""

from collections.abc import Callable
from types import FunctionType
from typing import Any

from ..triton_passes.steps import LAST_SYNC_PASS, Add, After, Intercept, intercepted
from .hook import HookError

_TO_LLVM = "add_to_llvmir"

Between = Callable[[Any, dict[str, Any]], Any]


class _Stop(Exception):
    """Carries the half-built pass manager out of `make_llir`."""


def lower_in_two_steps(backend: Any, between: Between) -> None:
    """Makes this one backend object lower `between(module, metadata)` in place of the synced IR."""
    stock: FunctionType = backend.__class__.make_llir

    def make_llir(module: Any, metadata: dict[str, Any], *settings: Any) -> Any:
        if _run_part(_until_synced, backend, module, metadata, *settings) != LAST_SYNC_PASS:
            raise HookError("this Triton's lowering has no synced stage that warploom knows")
        module = between(module, metadata)
        return intercepted(stock, After(LAST_SYNC_PASS))(backend, module, metadata, *settings)

    backend.make_llir = make_llir


def stop_before_llvm(backend: Any, between: Between) -> None:
    """Makes this one backend object lower to the text of the synced IR, and say what it needs.

    Before 3.9 there is no such stage, and the text is the last before LLVM, with memory allocated.
    """

    def make_llir(module: Any, metadata: dict[str, Any], *settings: Any) -> str:
        if _run_part(_until_synced, backend, module, metadata, *settings) == LAST_SYNC_PASS:
            text = str(module := between(module, metadata))
            _run_part(After(LAST_SYNC_PASS, _until_llvm), backend, module, metadata, *settings)
        else:
            text = str(module)
        for key, (attribute, default) in _RESOURCES.items():
            metadata[key] = module.get_int_attr(attribute) or metadata.get(key, default)
        metadata["name"] = module.get_entry_func_name()
        return text

    backend.make_llir = make_llir


_RESOURCES = {
    "num_warps": ("ttg.total-num-warps", 0),
    "shared": ("ttg.shared", 0),
    "tmem_size": ("ttg.tensor_memory_size", 0),
    "global_scratch_size": ("ttg.global_scratch_memory_size", 0),
    "global_scratch_align": ("ttg.global_scratch_memory_alignment", 1),
    "profile_scratch_size": ("ttg.profile_scratch_memory_size", 0),
    "profile_scratch_align": ("ttg.profile_scratch_memory_alignment", 1),
}


def _run_part(intercept: Intercept, backend: Any, module: Any, *others: Any) -> str:
    """Runs the passes that `intercept` lets through. Gives the name at which it has stopped."""
    try:
        intercepted(backend.__class__.make_llir, intercept)(backend, module, *others)
    except _Stop as stop:
        name, pass_manager = stop.args
    else:
        raise HookError("this Triton's lowering is not one that warploom knows")
    pass_manager.run(module, "make_llir.synced")
    return name


def _until_llvm(name: str, add: Add, pass_manager: Any) -> None:
    if name == _TO_LLVM:
        raise _Stop(name, pass_manager)
    add(pass_manager)


def _until_synced(name: str, add: Add, pass_manager: Any) -> None:
    _until_llvm(name, add, pass_manager)
    if name == LAST_SYNC_PASS:
        raise _Stop(name, pass_manager)
