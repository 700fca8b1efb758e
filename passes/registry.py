"""Finds passes by name, and imports each only when a pipeline uses it.

The pass `foo-bar` is the `ModulePass` of that name in the module or package `passes/foo_bar`.
"""

import os
from collections.abc import Iterable
from importlib import import_module
from typing import Any

from xdsl.passes import ModulePass

_NOT_PASSES = ("canonical", "registry")


class PassRegistry:
    """warploom's passes, and `extra` ones from plug-ins, which win where names are equal."""

    def __init__(self, extra: Iterable[type[ModulePass]] = ()) -> None:
        self._extra = {pass_class.name: pass_class for pass_class in extra}
        # A folder that holds only stale bytecode is no package.
        modules = (
            entry.name.removesuffix(".py")
            for entry in os.scandir(os.path.dirname(__file__))
            if entry.is_file() or os.path.exists(os.path.join(entry, "__init__.py"))
        )
        self._modules = {
            module.replace("_", "-"): module
            for module in modules
            if module.isidentifier() and not module.startswith("_") and module not in _NOT_PASSES
        }

    def names(self) -> list[str]:
        return sorted({*self._modules, *self._extra})

    def lister(self) -> str:
        """Where a user who has given an unknown name finds the known ones."""
        return "`warploom-opt --help` lists the passes"

    def find(self, name: str) -> type[ModulePass] | None:
        if name in self._extra:
            return self._extra[name]
        if name not in self._modules:
            return None
        module = import_module(f"{__package__}.{self._modules[name]}")
        classes: list[Any] = [
            member for member in vars(module).values() if isinstance(member, type)
        ]
        passes = (member for member in classes if ModulePass in member.__mro__)
        return next((member for member in passes if getattr(member, "name", None) == name), None)
