"""Weaves hooks into the stages by which Triton compiles one kernel."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from importlib import import_module
from typing import Any

from ...dialects import tt
from .hook import Hook, HookError, Stage, temporary_file
from .synced import lower_in_two_steps, stop_before_llvm

Metadata = dict[str, Any]
Step = Callable[[Any, Metadata], Any]

INTERPRETED = "mlir"
"""The last stage of a kernel that is compiled for the CPU."""

_rewriting = ContextVar("rewriting", default=False)


def is_rewriting() -> bool:
    """Whether a pass is running in this thread. What it has Triton compile is left alone."""
    return _rewriting.get()


@contextmanager
def rewriting_here() -> Generator[None]:
    token = _rewriting.set(True)
    try:
        yield
    finally:
        _rewriting.reset(token)


class Compilation:
    def __init__(self, hooks: Sequence[Hook], backend: Any, stages: dict[str, Step]) -> None:
        self._hooks = hooks
        self._backend = backend
        self._stages = stages
        self._stock = dict(stages)
        self._last: Stage = "synced" if any(hook.passes["synced"] for hook in hooks) else "ttgir"
        self._rewritten: Any = None

    def attach(self) -> None:
        if (kind := self._backend.target.backend) != "cuda":
            raise HookError(f"warploom rewrites kernels for NVIDIA GPUs, not for Triton's '{kind}'")
        self._stages["ttgir"] = self._to_ttgir
        if any(hook.cpu for hook in self._hooks):
            del self._stages["llir"], self._stages["ptx"], self._stages["cubin"]
            self._stages[INTERPRETED] = self._to_llir
            # Triton wants a binary, and may be told to keep nothing else.
            self._stages["cubin"] = lambda text, _: text.encode()
            stop_before_llvm(self._backend, self._at_synced)
        else:
            self._stages["llir"] = self._to_llir
            if self._last == "synced":
                lower_in_two_steps(self._backend, self._at_synced)

    def _to_ttgir(self, source: Any, metadata: Metadata) -> Any:
        self._rewritten = self._rewrite("ttgir", self._stock["ttgir"](source, metadata), metadata)
        return self._rewritten

    def _to_llir(self, module: Any, metadata: Metadata) -> Any:
        if module is not self._rewritten:  # it came from a .ttgir file, or from an override
            module = self._rewrite("ttgir", module, metadata)
        self._rewritten = None
        return self._stock["llir"](module, metadata)

    def _at_synced(self, module: Any, metadata: Metadata) -> Any:
        return self._rewrite("synced", module, metadata) if self._last == "synced" else module

    def _rewrite(self, stage: Stage, module: Any, metadata: Metadata) -> Any:
        with rewriting_here(), tt.assume_release(import_module("triton").__version__):
            module = self._through_hooks(stage, module)
        # The launcher encodes host descriptors from this, and a pass may have changed their types.
        if "tensordesc_meta" in metadata:
            metadata["tensordesc_meta"] = module.get_tensordesc_metadata()
        metadata["warploom"] = " ".join(hook.key for hook in self._hooks)
        return module

    def _through_hooks(self, stage: Stage, module: Any) -> Any:
        name = module.get_entry_func_name()
        for hook in self._hooks:
            if hook.passes[stage] or stage == "ttgir":
                before = str(module)
                after = hook.rewrite(name, stage, before)
                if after.strip() != before.strip():
                    module = _hand_back(hook, stage, module, after)
        for hook in self._hooks:
            if hook.check and stage == self._last:
                hook.check_sync(name, stage, str(module))
        return module


def _hand_back(hook: Hook, stage: Stage, original: Any, text: str) -> Any:
    """`text` as a module of Triton's, in the context of `original`."""
    ir: Any = import_module("triton._C.libtriton").ir
    name = original.get_entry_func_name()
    step = f"after the passes '{','.join(p.name for p in hook.passes[stage])}'"
    path = temporary_file(text)
    try:
        module = ir.parse_mlir_module(path, original.context)
    except RuntimeError:
        details = "Triton refuses their output, for the reason that it has printed."
        raise hook.failure(name, step, details, text) from None
    finally:
        os.remove(path)
    module.context = original.context
    if _launch_interface(module) != _launch_interface(original):
        details = "The kernel's arguments no longer match its launcher's."
        raise hook.failure(name, step, details, text)
    return module


def _launch_interface(module: Any) -> list[str]:
    name = module.get_entry_func_name()
    types: list[str] = module.get_function_signature(module.get_function(name)) if name else []
    return ["descriptor" if "tensordesc" in kind else kind for kind in types]
