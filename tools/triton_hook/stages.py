"""Weaves hooks into the stages by which Triton compiles one kernel."""

from __future__ import annotations

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING, Any

from xdsl.passes import ModulePass

from ..assembling import options_in_force
from ..triton_passes.bindings import read_module
from ..triton_passes.steps import Plan
from ..triton_passes.steps import Step as TritonStep
from .between import Stop, is_at, open_pipeline
from .following import forced, identify
from .hook import Hook, HookError, Stage, temporary_file

if TYPE_CHECKING:
    from ..plans import Recipe
    from ..validation import Change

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
        self.constants: list[str] = []
        """`NAME=value` for each that the kernel is specialised on, if a report is due."""
        self._hooks = hooks
        self._backend = backend
        self._stages = stages
        self._stock = dict(stages)
        self._last: Stage = "synced" if any(hook.passes["synced"] for hook in hooks) else "ttgir"
        self._rewritten: Any = None
        self._ahead = [(h, s) for h in hooks for s in h.options.earlier]
        """The earlier stages that this kernel has not come by."""
        self._noted: dict[Hook, list[Change]] = {}
        self._changed: tuple[Hook, str, str] | None = None
        """Who has last handed Triton other IR, at what step, and that IR."""
        self._handing_over: set[Hook] = set()
        """Those that validate, and have left a part of their rewrite to Triton's pipeliner."""
        self._options: Metadata = {}
        self._chosen: dict[tuple[Hook, Stage], list[ModulePass]] | None = None
        """What a plan or the cost model adds to the blocks' own passes."""

    def attach(self) -> None:
        if (kind := self._backend.target.backend) != "cuda":
            raise HookError(f"warploom rewrites kernels for NVIDIA GPUs, not for Triton's '{kind}'")
        self._stages["ttgir"] = self._to_ttgir
        if "ttir" in self._stages:
            self._stages["ttir"] = self._to_ttir
        if any(stage != "ttir" for _, stage in self._ahead):
            open_pipeline(self._backend, self._stop_after)
        if recording := [hook for hook in self._hooks if hook.options.records]:
            from .records import note_source

            note_source(self._backend, recording)
        if any(hook.options.cpu for hook in self._hooks):
            from .synced import stop_before_llvm

            del self._stages["llir"], self._stages["ptx"], self._stages["cubin"]
            self._stages[INTERPRETED] = self._to_llir
            # Triton wants a binary, and may be told to keep nothing else.
            self._stages["cubin"] = lambda text, _: text.encode()
            stop_before_llvm(self._backend, self._at_synced)
        else:
            self._stages["llir"] = self._to_llir
            if self._last == "synced":
                from .synced import lower_in_two_steps

                lower_in_two_steps(self._backend, self._at_synced)

    def _to_ttir(self, source: Any, metadata: Metadata) -> Any:
        self._rewritten = self._at_ttir(self._by_triton("ttir", source, metadata))
        return self._rewritten

    def _at_ttir(self, module: Any) -> Any:
        return self._visit(
            [(hook, "ttir") for hook in self._hooks if "ttir" in hook.options.earlier], module
        )

    def _stop_after(self, step: TritonStep, plan: Plan) -> Stop | None:
        due = [(hook, stage) for hook, stage in self._ahead if is_at(stage, step, plan)]
        return partial(self._visit, due) if due else None

    def _to_ttgir(self, source: Any, metadata: Metadata) -> Any:
        if "ttir" in self._stock and source is not self._rewritten:  # a file, or an override
            source = self._at_ttir(source)
        source = self._visit(self._choose(source, metadata), source)
        handed = {hook: str(source) for hook in self._handing_over}
        module = self._by_triton("ttgir", source, metadata)
        for hook, text in handed.items():
            from ..validation import Change

            release = import_module("triton").__version__
            self._noted[hook].append(Change("tritongpu-pipeline", text, str(module), release))
        self._rewritten = self._rewrite("ttgir", module, metadata)
        return self._rewritten

    def _choose(self, module: Any, metadata: Metadata) -> list[tuple[Hook, Stage]]:
        """Gives the visits that are due to TTIR for it."""
        self._options, self._chosen = metadata, {}
        if forced.get() is None and not any(hook.options.chooses for hook in self._hooks):
            return []
        owner, recipe = self._wanted(module, metadata)
        stages = (recipe if (variant := forced.get()) is None else variant)._asdict()
        self._chosen = {(owner, stage): owner.passes_of(text) for stage, text in stages.items()}
        return [(owner, "ttir")] if stages["ttir"] else []

    def _wanted(self, module: Any, metadata: Metadata) -> tuple[Hook, Recipe]:
        """By the innermost block whose plan has the kernel, or else that optimises."""
        from ..plans import Recipe

        hooks = list(reversed(self._hooks))
        if any(hook.options.chooses for hook in hooks):
            digest = identify(module, metadata)
            for hook in hooks:
                hook.note_planned(module.get_entry_func_name(), digest)
                if digest in hook.plan.entries:
                    return hook, Recipe.parse(hook.plan.entries[digest][0].passes)
        for hook in hooks:
            if hook.options.optimizes:
                return hook, Recipe(ttgir="optimize")
        return hooks[0], Recipe()

    def _by_triton(self, stage: str, source: Any, metadata: Metadata) -> Any:
        name = source.get_entry_func_name()
        try:
            return self._stock[stage](source, metadata)
        except RuntimeError as error:
            if self._changed is None:
                raise
            hook, step, text = self._changed
            details = "A later pass of Triton's fails, for the reason that it has printed."
            raise hook.failure(name, step, details, text) from error

    def _to_llir(self, module: Any, metadata: Metadata) -> Any:
        if module is not self._rewritten:  # it came from a .ttgir file, or from an override
            self._choose(module, metadata)
            module = self._rewrite("ttgir", module, metadata)
        self._rewritten = None
        return self._stock["llir"](module, metadata)

    def _at_synced(self, module: Any, metadata: Metadata) -> Any:
        return self._rewrite("synced", module, metadata) if self._last == "synced" else module

    def _rewrite(self, stage: Stage, module: Any, metadata: Metadata) -> Any:
        name = module.get_entry_func_name()
        while self._ahead:
            hook, missed = self._ahead.pop(0)
            hook.warn(f"kernel '{name}' does not come by '{missed}', so no pass has run there")
        due = [(hook, stage) for hook in self._hooks if hook.passes[stage] or stage == "ttgir"]
        module = self._visit(due, module)
        for hook in self._hooks:
            if hook.check and stage == self._last:
                with inside_triton(self._options):
                    hook.check_sync(name, stage, str(module))
            if hook.options.reports and stage == self._last:
                with inside_triton(self._options):
                    hook.report(name, stage, str(module), metadata, self._details(metadata))
        while self._noted:
            hook, changes = self._noted.popitem()
            if changes:
                from .validating import attach

                attach(metadata, name, hook, changes)
        # The launcher encodes host descriptors from this, and a pass may have changed their types.
        if "tensordesc_meta" in metadata:
            metadata["tensordesc_meta"] = module.get_tensordesc_metadata()
        if any(hook.options.chooses for hook in self._hooks):
            from .picking import note_bounds

            note_bounds(module, metadata)
        metadata["warploom"] = " ".join(hook.key for hook in self._hooks)
        return module

    def _details(self, metadata: Metadata) -> list[str]:
        options = [f"{name}={metadata[name]}" for name in ("num_warps", "num_stages")]
        recipe = str(forced.get() or "")
        return [*self.constants, *options, *([f"variant {recipe}"] if recipe else [])]

    def _visit(self, due: Sequence[tuple[Hook, Stage]], module: Any) -> Any:
        self._ahead = [each for each in self._ahead if each not in due]
        for hook, stage in due:
            passes = self._passes(hook, stage)
            with inside_triton(self._options):
                name, noted = module.get_entry_func_name(), self._noted.setdefault(hook, [])
                after = hook.rewrite(name, stage, before := str(module), passes, noted)
            if after.strip() != before.strip():
                step = f"after the passes '{','.join(each.name for each in passes)}'"
                module = _hand_back(hook, step, module, after)
                self._changed = hook, step, after
                if hook.options.validates and any(getattr(p, "hands_over", False) for p in passes):
                    self._handing_over.add(hook)
        return module

    def _passes(self, hook: Hook, stage: Stage) -> list[ModulePass]:
        """TTIR is visited for the block's own passes first, since a plan knows it by the result."""
        if self._chosen is None or stage not in ("ttir", "ttgir"):
            return hook.passes[stage]
        return self._chosen.get((hook, stage), []) + (hook.passes[stage] if stage != "ttir" else [])


@contextmanager
def inside_triton(options: Metadata) -> Generator[None]:
    from ...dialects import tt

    release = import_module("triton").__version__
    with options_in_force(options), rewriting_here(), tt.assume_release(release):
        yield


def _hand_back(hook: Hook, step: str, original: Any, text: str) -> Any:
    """`text` as a module of Triton's, in the context of `original`."""
    name = original.get_entry_func_name()
    path = temporary_file(text)
    try:
        module = read_module(path, original.context)
    except RuntimeError:
        details = "Triton refuses their output, for the reason that it has printed."
        raise hook.failure(name, step, details, text) from None
    finally:
        os.remove(path)
    if _launch_interface(module) != _launch_interface(original):
        details = "The kernel's arguments no longer match its launcher's."
        raise hook.failure(name, step, details, text)
    return module


def _launch_interface(module: Any) -> list[str]:
    name = module.get_entry_func_name()
    types: list[str] = module.get_function_signature(module.get_function(name)) if name else []
    return ["descriptor" if "tensordesc" in kind else kind for kind in types]
