"""The part of Triton's cache key that stands for everything that decides a rewrite's outcome."""

import ast
import functools
import hashlib
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata
from importlib.util import resolve_name
from pathlib import Path
from types import ModuleType

from ..plugins import LOADED_SOURCE
from ..process import version
from ..toolchain import Toolchain

_FOLDERS = ("layouts", "dialects", "syntax", "analysis", "passes", "tools")


def fingerprint(toolchain: Toolchain, settings: Iterable[str]) -> str:
    parts = [_own_code(), *(setting.encode() for setting in settings)]
    parts += (source.text.encode(errors="surrogateescape") for source in toolchain.pattern_sources)
    parts += (text for module in toolchain.plugins.modules for text in _plugin_code(module))
    return f"warploom-{version()}-{_digest(parts).hex()}"


def _digest(parts: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


@functools.cache
def _own_code() -> bytes:
    """The version alone would miss edits to a checkout, and installs from git."""
    root = Path(__file__).parents[2]
    files = sorted(path for folder in _FOLDERS for path in (root / folder).rglob("*.py"))
    return _digest([metadata.version("xdsl").encode(), *map(Path.read_bytes, files)])


def _plugin_code(plugin: ModuleType) -> Iterator[bytes]:
    """The text of a plug-in, and of the modules of its own folder or package that it imports."""
    if plugin.__file__ is None or not plugin.__file__.endswith(".py"):
        yield plugin.__name__.encode()
        return
    root = Path(plugin.__file__).parents[len(_package(plugin.__name__, Path(plugin.__file__)))]
    # Beside an installed plug-in lies every other package.
    is_installed = root.name in ("site-packages", "dist-packages")
    prefix = plugin.__name__.partition(".")[0] if is_installed else ""
    found = {plugin.__name__: Path(plugin.__file__)}
    pending = list(found.items())
    while pending:
        name, path = pending.pop()
        text = _text_in_use(name, path)
        yield text
        for imported in _imports(text, ".".join(_package(name, path))):
            stem = root.joinpath(*imported.split("."))
            for file in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py"):
                if imported not in found and imported.startswith(prefix) and file.is_file():
                    found[imported] = file
                    pending.append((imported, file))


def _package(name: str, path: Path) -> list[str]:
    parts = name.split(".")
    return parts if path.name == "__init__.py" else parts[:-1]


def _text_in_use(name: str, path: Path) -> bytes:
    """Python imports a module once: a later edit must not give the old code a new key."""
    module = sys.modules.get(name)
    if module is None:
        return path.read_bytes()
    if LOADED_SOURCE not in vars(module):
        vars(module)[LOADED_SOURCE] = path.read_bytes()
    return vars(module)[LOADED_SOURCE]


def _imports(text: bytes, package: str) -> Iterator[str]:
    try:
        tree = ast.parse(text)
    except SyntaxError:
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and (package or not node.level):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (base, *(f"{base}.{alias.name}" for alias in node.names))
