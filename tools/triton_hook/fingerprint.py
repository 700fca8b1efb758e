"""The part of Triton's cache key that stands for everything that decides a rewrite's outcome."""

import functools
import hashlib
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path

from ..process import version
from ..toolchain import Toolchain
from .user_code import UserCode

_FOLDERS = (
    "layouts",
    "ir",
    "dialects",
    "syntax",
    "interpreter",
    "analysis",
    "rewriting",
    "passes",
    "tools",
)


def fingerprint(toolchain: Toolchain, settings: Iterable[str], code: UserCode | None = None) -> str:
    parts = [_own_code(), *(setting.encode() for setting in settings)]
    parts += (source.text.encode(errors="surrogateescape") for source in toolchain.pattern_sources)
    parts += (code or UserCode(toolchain.plugins.modules)).parts
    return f"warploom-{version()}-{_digest(parts).hex()}"


def _digest(parts: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


@functools.cache
def _own_code() -> bytes:
    """The version alone would miss edits to a checkout, and installs from git."""
    root = Path(__file__).parents[2]
    files = sorted(path for folder in _FOLDERS for path in (root / folder).rglob("*.py"))
    return _digest([metadata.version("xdsl").encode(), *map(Path.read_bytes, files)])
