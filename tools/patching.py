"""Changes other packages' modules, whether they are imported already or only later."""

import functools
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Action = Callable[[Any], object]

_waiting: dict[str, list[Action]] = {}


def when_imported(name: str, action: Action) -> None:
    """Calls `action(module)` now, or else as the module's import ends. It imports nothing."""
    if (module := sys.modules.get(name)) is not None:
        action(module)
        return
    if _finder not in sys.meta_path:
        sys.meta_path.insert(0, _finder)
    _waiting.setdefault(name, []).append(action)


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """For good, a call to this function or (static) method becomes `wrapper(stock, ...)`."""
    setattr(owner, name, _wrapped(owner, name, wrapper))


def _wrapped(owner: Any, name: str, wrapper: Callable[..., Any]) -> Any:
    stock = getattr(owner, name)
    is_static = isinstance(owner.__dict__.get(name), staticmethod | classmethod)

    @functools.wraps(stock)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(stock, *args, **kwargs)

    if hasattr(stock, "cache_clear"):
        vars(wrapped)["cache_clear"] = stock.cache_clear
    return staticmethod(wrapped) if is_static else wrapped


class Patches(ExitStack):
    """Changes that last until `close`."""

    def set(self, owner: Any, name: str, value: object) -> None:
        if name in vars(owner):
            self.callback(setattr, owner, name, vars(owner)[name])
        else:
            self.callback(delattr, owner, name)
        setattr(owner, name, value)

    def wrap(self, owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
        self.set(owner, name, _wrapped(owner, name, wrapper))

    def when_imported(self, name: str, action: Action) -> None:
        pending = [action]
        self.callback(pending.clear)
        when_imported(name, lambda module: [each(module) for each in pending])


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in _waiting:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            if (spec := finder.find_spec(name, path, target)) is not None:
                if spec.loader is not None:
                    vars(spec)["loader"] = _Loader(spec)
                return spec
        return None


class _Loader:
    """Stands in for a module's loader until the module starts to run."""

    def __init__(self, spec: ModuleSpec) -> None:
        self._spec = spec
        self._stock: Any = spec.loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stock, name)

    def exec_module(self, module: ModuleType) -> None:
        self._spec.loader = module.__loader__ = self._stock
        self._stock.exec_module(module)
        for action in _waiting.pop(self._spec.name, ()):
            action(sys.modules.get(self._spec.name, module))


_finder = _Finder()
