"""Opens Triton's lowering to LLVM at the point where all barriers have been placed.

`make_llir` builds one pass manager and runs it, with no stop on the way. So it is called twice:
once to collect the passes up to that point, and once with those left out. Each call is on a copy
of the function that sees stand-ins for Triton's pass bindings, so other threads notice nothing.
"""

from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from .hook import HookError

_LAST_SYNC_PASS = "add_tmem_wait_insertion"
_PASS_BINDINGS = ("passes", "nvidia", "instrument")

_Intercept = Callable[[str, Callable[..., None], tuple[Any, ...], dict[str, Any]], None]


class _Synced(Exception):
    """Carries the half-built pass manager out of `make_llir`."""


def lower_in_two_steps(backend: Any, between: Callable[[Any, dict[str, Any]], Any]) -> None:
    """Makes this one backend object lower `between(module, metadata)` in place of the synced IR."""
    stock: FunctionType = backend.__class__.make_llir

    def make_llir(module: Any, metadata: dict[str, Any], *settings: Any) -> Any:
        try:
            _intercepted(stock, _stop_when_synced)(backend, module, metadata, *settings)
        except _Synced as synced:
            synced.args[0].run(module, "make_llir.synced")
        else:
            raise HookError("this Triton's lowering has no synced stage that warploom knows")
        module = between(module, metadata)
        return _intercepted(stock, _SkipUntilSynced())(backend, module, metadata, *settings)

    backend.make_llir = make_llir


def _stop_when_synced(
    name: str, add: Callable[..., None], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> None:
    add(*args, **kwargs)
    if name == _LAST_SYNC_PASS:
        raise _Synced(args[0])


class _SkipUntilSynced:
    synced = False

    def __call__(
        self, name: str, add: Callable[..., None], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> None:
        if self.synced:
            add(*args, **kwargs)
        self.synced |= name == _LAST_SYNC_PASS


def _intercepted(function: FunctionType, intercept: _Intercept) -> FunctionType:
    names = dict(function.__globals__)
    names |= {n: _stand_in(n, names[n], intercept) for n in _PASS_BINDINGS if n in names}
    return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)


def _stand_in(name: str, real: Any, intercept: _Intercept) -> Any:
    if isinstance(real, ModuleType):
        return _Bindings(real, intercept)
    if not name.startswith(("add_", "instrument")):
        return real

    def add(*args: Any, **kwargs: Any) -> None:
        intercept(name, real, args, kwargs)

    return add


class _Bindings:
    def __init__(self, real: ModuleType, intercept: _Intercept) -> None:
        self._real = real
        self._intercept = intercept

    def __getattr__(self, name: str) -> Any:
        return _stand_in(name, getattr(self._real, name), self._intercept)
