"""Puts hooks into Triton's stage-inspection knob, and into its cache keys."""

import threading
from collections.abc import Callable, Generator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from typing import Any

from .hook import Hook, HookError
from .stages import Compilation, is_rewriting

_OLDEST, _FIRST_WITH_KEYS, _FIRST_WITH_SYNCED = (3, 6), (3, 7), (3, 9)
_lock = threading.Lock()


@contextmanager
def installed(hook: Hook) -> Generator[None]:
    triton = _import_triton(hook)
    with _lock:
        knob = triton.knobs.runtime.add_stages_inspection_hook
        if not isinstance(knob, _Knob):
            knob = _Knob(triton)
        knob.add(hook)
    try:
        yield
    finally:
        with _lock:
            knob.remove(hook)


def _release(triton: Any) -> tuple[int, ...]:
    return tuple(int(part) for part in triton.__version__.split(".")[:2])


def _import_triton(hook: Hook) -> Any:
    try:
        triton: Any = import_module("triton")
    except ImportError as error:
        raise HookError(f"the hook needs Triton 3.6 or later: {error}") from None
    if _release(triton) < _OLDEST:
        raise HookError(f"the hook needs Triton 3.6 or later, not {triton.__version__}")
    if hook.passes["synced"] and _release(triton) < _FIRST_WITH_SYNCED:
        raise HookError(
            f"Triton {triton.__version__} places its barriers while it lowers to LLVM, so no pass "
            "can run after them: the synced stage needs Triton 3.9"
        )
    return triton


class _Knob:
    """The knob's value while any block is open. It calls on whatever was there before."""

    def __init__(self, triton: Any) -> None:
        self._knobs = triton.knobs
        self._previous = self._knobs.runtime.add_stages_inspection_hook
        self._always_compiled = self._knobs.compilation.always_compile
        self._open: tuple[tuple[threading.Thread, Hook], ...] = ()
        self._undo = ExitStack()
        self._replace(self._knobs.runtime, "add_stages_inspection_hook", self)
        if _release(triton) < _FIRST_WITH_KEYS:
            # Triton 3.6 asks the knob for no key: on disk, for background compiles, or in memory.
            self._extend_key("triton.compiler.compiler", "get_cache_key")
            self._extend_key("triton.runtime.jit", "get_cache_key")
            self._extend_key("triton.runtime.jit", "compute_cache_key")

    def add(self, hook: Hook) -> None:
        self._open += ((threading.current_thread(), hook),)
        self._bypass_disk_for_reports()

    def remove(self, hook: Hook) -> None:
        self._open = tuple(entry for entry in self._open if entry[1] is not hook)
        self._bypass_disk_for_reports()
        if not self._open:
            self._undo.close()

    def __call__(self, *stage_arguments: Any) -> tuple[str, str] | None:
        """Triton calls with no arguments for its cache keys, and with some to set up a compile."""
        if not stage_arguments:
            key, digest = ("", "") if self._previous is None else self._previous()
            return f"{key}{self._key()}", f"{digest}{self._key()}"
        if self._previous is not None:
            self._previous(*stage_arguments)
        if hooks := self._hooks():
            backend, stages, *_ = stage_arguments
            Compilation(hooks, backend, stages).attach()
        return None

    def _hooks(self) -> list[Hook]:
        """Outermost first. A thread with no block of its own follows the oldest open one."""
        entries, thread = self._open, threading.current_thread()
        if not entries or is_rewriting():
            return []
        if all(owner is not thread for owner, _ in entries):
            thread = entries[0][0]
        return [hook for owner, hook in entries if owner in (thread, threading.main_thread())]

    def _key(self) -> str:
        return "".join(hook.key for hook in self._hooks())

    def _extend_key(self, module_name: str, name: str) -> None:
        module = import_module(module_name)
        stock: Callable[..., str] = getattr(module, name)

        def extended(*args: Any, **kwargs: Any) -> str:
            return stock(*args, **kwargs) + self._key()

        self._replace(module, name, extended)

    def _replace(self, owner: object, name: str, value: object) -> None:
        self._undo.callback(setattr, owner, name, getattr(owner, name))
        setattr(owner, name, value)

    def _bypass_disk_for_reports(self) -> None:
        """A kernel from the cache would bring no remarks or warnings with it."""
        wanted = self._always_compiled or any(hook.check or hook.remarks for _, hook in self._open)
        if wanted != self._knobs.compilation.always_compile:
            self._knobs.compilation.always_compile = wanted
