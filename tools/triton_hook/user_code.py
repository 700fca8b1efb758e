"""Finds every module of the user's that plug-ins can run, without running any."""

import ast
import os
import sys
import sysconfig
import time
from collections.abc import Iterable, Iterator
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec, resolve_name
from pathlib import Path
from types import ModuleType
from typing import Any

from ..plugins import LOADED_SOURCE, imported_at

_KEYED_ELSEWHERE = ("warploom", "xdsl", "triton", "torch")
_IMPORTERS = {"import_module", "__import__"}
_CODE_RUNNERS = _IMPORTERS | {
    "entry_points",
    "exec",
    "exec_module",
    "load_module",
    "resolve_name",
    "run_module",
    "run_path",
}
_STARTED = time.time()

_texts_in_use: dict[str, tuple[ModuleSpec | None, bytes, bool]] = {}


class UserCode:
    """What the plug-ins import, at any depth and from anywhere, parent packages too."""

    def __init__(self, plugins: Iterable[ModuleType]) -> None:
        self.parts: list[bytes] = []
        """The text of each module. For a library that is installed, a stamp."""
        self.is_complete = True
        """False if code may run that is not in `parts`."""
        self._not_yet_run: dict[str, tuple[ModuleSpec, bytes]] = {}
        self._specs: dict[str, ModuleSpec | None] = {}
        plugins = list(plugins)
        self._own_packages = {plugin.__name__.partition(".")[0] for plugin in plugins}
        self._pending = [(plugin.__name__, False) for plugin in reversed(plugins)]
        while self._pending:
            self._follow(*self._pending.pop())

    def edited_before_its_import(self) -> str | None:
        """The file of a module that has since been imported, with other text than `parts` has."""
        for name, (spec, text) in list(self._not_yet_run.items()):
            if name in sys.modules:
                if _text_in_use(name, spec)[0] != text:
                    return spec.origin
                self._not_yet_run.pop(name, None)
        return None

    def _follow(self, name: str, is_deferred: bool) -> None:
        parts = name.split(".")
        top = parts[0]
        if top not in self._own_packages:
            if top in _KEYED_ELSEWHERE or _is_of_python(top):
                return
            if top == "__main__":  # another module in each process
                self.is_complete = False
                return
        spec = None
        for count in range(1, len(parts) + 1):
            prefix = ".".join(parts[:count])
            if prefix not in self._specs:
                self._specs[prefix] = _find(prefix, spec)
                self._add(prefix, self._specs[prefix])
            if (spec := self._specs[prefix]) is None:
                # By the time that this import runs, the search path may be another.
                self.is_complete &= count > 1 or not is_deferred
                return

    def _add(self, name: str, spec: ModuleSpec | None) -> None:
        if spec is None:
            return
        if spec.origin is None or not spec.has_location:
            is_namespace = spec.submodule_search_locations is not None
            self.is_complete &= is_namespace or name.partition(".")[0] not in self._own_packages
            return
        try:
            if name.partition(".")[0] not in self._own_packages and is_library(spec.origin):
                status = os.stat(spec.origin)
                self.parts.append(f"{name} {status.st_size} {status.st_mtime_ns}".encode())
                return
            text, is_sure = _text_in_use(name, spec)
        except OSError:
            self.is_complete = False
            return
        self.parts.append(text)
        self.is_complete &= is_sure
        if name not in sys.modules:
            self._not_yet_run[name] = spec, text
        if spec.origin.endswith(".py"):
            self._pending += self._imports(text, spec.parent or "", has_run=name in sys.modules)

    def _imports(self, text: bytes, package: str, has_run: bool) -> Iterator[tuple[str, bool]]:
        """Each name that may be a module, and whether its import may be still to come."""
        try:
            nodes = list(ast.walk(ast.parse(text)))
        except (SyntaxError, ValueError):
            return
        functions = (n for n in nodes if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef))
        deferred = {node for function in functions for node in ast.walk(function)}
        understood: set[ast.AST] = set()
        for node in nodes:  # a call comes before the name that it calls
            names: list[str] = []
            match node:
                case ast.Import():
                    names = [alias.name for alias in node.names]
                case ast.ImportFrom():
                    names = self._imported_from(node, package)
                case ast.Call(callee, [ast.Constant(str(name))], []) if (
                    _last_name(callee) in _IMPORTERS and name[:1].isidentifier()
                ):
                    understood.add(callee)
                    names = [name]
                case _:
                    self.is_complete &= node in understood or _last_name(node) not in _CODE_RUNNERS
            yield from ((name, node in deferred or not has_run) for name in names)

    def _imported_from(self, node: ast.ImportFrom, package: str) -> list[str]:
        try:
            base = resolve_name("." * node.level + (node.module or ""), package)
        except ImportError:
            return []
        members = [alias.name for alias in node.names]
        if members == ["*"]:  # which imports the submodules that `__all__` names
            self.is_complete &= base in sys.modules
            members = sorted(getattr(sys.modules.get(base), "__all__", ()))
        return [base, *(f"{base}.{member}" for member in members)]


def is_library(path: str) -> bool:
    """Whether it is a part of Python, or was put there by an installer."""
    return _is_installed(path) or Path(path).is_relative_to(sysconfig.get_path("stdlib"))


def _is_installed(path: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(path).parts)


def _is_of_python(name: str) -> bool:
    """The name alone does not tell: a file on the search path may hide the standard module."""
    if name not in sys.stdlib_module_names:
        return False
    spec = _find(name, None)
    if spec is None or spec.origin is None or not spec.has_location:
        return True
    return is_library(spec.origin) and not _is_installed(spec.origin)


def _last_name(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.alias(name, str()):
            return name
        case _:
            return None


def _find(name: str, parent: ModuleSpec | None) -> ModuleSpec | None:
    if (module := sys.modules.get(name)) is not None:
        return getattr(module, "__spec__", None) or _spec_of_script(name, module)
    if parent is None:
        return find_spec(name)
    # `find_spec` would import the parent, and so would PathFinder if given the full name.
    folders = list(parent.submodule_search_locations or ())
    if (found := PathFinder.find_spec(name.rpartition(".")[2], folders)) is not None:
        found.name = name
    return found


def _spec_of_script(name: str, module: ModuleType) -> ModuleSpec:
    spec = ModuleSpec(name, None, origin=getattr(module, "__file__", None))
    spec.has_location = spec.origin is not None
    return spec


def _text_in_use(name: str, spec: ModuleSpec) -> tuple[bytes, bool]:
    """The module's text, and whether that is surely the text that it runs.

    Python imports a module once: a later edit must not give the old code a new key.
    """
    if (module := sys.modules.get(name)) is None:
        return _read(spec), True
    if LOADED_SOURCE in vars(module):
        return vars(module)[LOADED_SOURCE], True
    own_spec = getattr(module, "__spec__", None)  # a reload gives it a new one
    if name not in _texts_in_use or _texts_in_use[name][0] is not own_spec:
        text, path = _read(spec), str(spec.origin)
        is_sure = os.path.isfile(path) and os.path.getmtime(path) <= imported_at.get(name, _STARTED)
        _texts_in_use[name] = own_spec, text, is_sure
    return _texts_in_use[name][1:]


def _read(spec: ModuleSpec) -> bytes:
    loader: Any = spec.loader
    path = str(spec.origin)
    return loader.get_data(path) if hasattr(loader, "get_data") else Path(path).read_bytes()
