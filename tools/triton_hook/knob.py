"""Puts hooks into Triton's stage-inspection knob, and into its cache keys."""

from collections.abc import Callable
from contextvars import ContextVar
from importlib import import_module
from typing import Any

from ..patching import Patches
from . import autotuning
from .hook import Hook, HookError
from .stages import Compilation

_OLDEST, _FIRST_WITH_KEYS, _FIRST_WITH_SYNCED = (3, 6), (3, 7), (3, 9)

_installed: "_Knob | None" = None
_constants = ContextVar[list[str]]("constants")


def import_triton(*, synced: bool = False) -> Any:
    """Triton, if it can be hooked, and at the synced stage too if that is asked for."""
    try:
        triton: Any = import_module("triton")
    except ImportError as error:
        raise HookError(f"the hook needs Triton 3.6 or later: {error}") from None
    if _release(triton) < _OLDEST:
        raise HookError(f"the hook needs Triton 3.6 or later, not {triton.__version__}")
    if synced and _release(triton) < _FIRST_WITH_SYNCED:
        raise HookError(
            f"Triton {triton.__version__} places its barriers while it lowers to LLVM, so no pass "
            "can run after them: the synced stage needs Triton 3.9"
        )
    return triton


def install(
    hooks: Callable[[], list[Hook]], key: Callable[[], str], *, always_compile: bool
) -> None:
    """`hooks` and `key` answer for the thread that calls them."""
    global _installed
    _installed = _installed or _Knob(import_triton(), hooks, key)
    _installed.bypass_disk(always_compile)


def uninstall() -> None:
    global _installed
    if _installed is not None:
        _installed.bypass_disk(False)
        _installed.undo.close()
        _installed = None


def _release(triton: Any) -> tuple[int, ...]:
    return tuple(int(part) for part in triton.__version__.split(".")[:2])


def _to_ir(stock: Callable[..., Any], kernel: Any, source: Any, *args: Any, **kwargs: Any) -> Any:
    _constants.get([])[:] = (
        f"{kernel.arg_names[index]}{path or ''}={getattr(value, 'value', value)!s:.40}"
        for (index, *path), value in source.constants.items()
    )
    return stock(kernel, source, *args, **kwargs)


class _Knob:
    """The knob's value while any block is open. It calls on whatever was there before."""

    def __init__(
        self, triton: Any, hooks: Callable[[], list[Hook]], key: Callable[[], str]
    ) -> None:
        self._knobs = triton.knobs
        self._hooks = hooks
        self._key = key
        self._previous = self._knobs.runtime.add_stages_inspection_hook
        self._always_compiled = self._knobs.compilation.always_compile
        self._sees_sources = False
        self.undo = Patches()
        self._knobs.runtime.add_stages_inspection_hook = self
        # Not `undo.set`, which would delete it: a script may have reset the knobs by then.
        self.undo.callback(
            setattr, self._knobs.runtime, "add_stages_inspection_hook", self._previous
        )
        if _release(triton) < _FIRST_WITH_KEYS:
            # Triton 3.6 asks the knob for no key: on disk, for background compiles, or in memory.
            self._extend_key("triton.compiler.compiler", "get_cache_key")
            self._extend_key("triton.runtime.jit", "get_cache_key")
            self._extend_key("triton.runtime.jit", "compute_cache_key")
        # No release asks it for the autotuner's keys, on disk or in memory.
        self._extend_key("triton.runtime.autotuner", "triton_key")
        self.undo.set(triton.runtime.Autotuner, "cache", _BestConfigs(key))
        autotuning.install(self.undo, triton.runtime.Autotuner, hooks)

    def __call__(self, *stage_arguments: Any) -> tuple[str, str] | None:
        """Triton calls with no arguments for its cache keys, and with some to set up a compile."""
        if not stage_arguments:
            ours = self._key()
            if self._previous is None:
                return ours, ours
            key, digest = self._previous()
            return f"{key}{ours}", f"{digest}{ours}"
        if self._previous is not None:
            self._previous(*stage_arguments)
        if hooks := self._hooks():
            backend, stages, *_ = stage_arguments
            (compilation := Compilation(hooks, backend, stages)).attach()
            if any(hook.options.reports for hook in hooks):
                self._note_constants(compilation.constants)
        return None

    def _note_constants(self, constants: list[str]) -> None:
        """The stages get only IR, which no longer names them."""
        _constants.set(constants)
        if not self._sees_sources:
            self._sees_sources = True
            self.undo.wrap(import_module("triton.compiler.code_generator"), "ast_to_ttir", _to_ir)

    def bypass_disk(self, for_reports: bool) -> None:
        """A kernel from the cache would bring no remarks or warnings with it."""
        wanted = self._always_compiled or for_reports
        if wanted != self._knobs.compilation.always_compile:
            self._knobs.compilation.always_compile = wanted

    def _extend_key(self, module_name: str, name: str) -> None:
        def extended(stock: Callable[..., str], *args: Any, **kwargs: Any) -> str:
            return stock(*args, **kwargs) + self._key()

        self.undo.wrap(import_module(module_name), name, extended)


class _BestConfigs:
    """Takes the place of `Autotuner.cache`, so that each autotuner has one for each key."""

    def __init__(self, key: Callable[[], str]) -> None:
        self._key = key

    def __get__(self, autotuner: object, owner: object = None) -> Any:
        if autotuner is None:
            return self
        return vars(autotuner).setdefault(f"cache{self._key()}", {})

    def __set__(self, autotuner: object, configs: object) -> None:
        vars(autotuner).setdefault("cache", {})  # one that is made in a block may outlive it
        vars(autotuner)[f"cache{self._key()}"] = configs
