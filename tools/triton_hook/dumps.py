"""Keeps kernels and their launches in a folder, for `warploom interpret --launch` to read."""

import json
import os
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from itertools import count
from typing import Any
from weakref import WeakKeyDictionary

from ..toolchain import Path
from .hook import HookError
from .launches import Launch

_LONGEST_STEM = 150

_kept = WeakKeyDictionary[Any, set[str]]()
"""The folders that have each compiled kernel."""


def make_folder(folder: Path) -> str:
    try:
        os.makedirs(folder, exist_ok=True)
    except OSError as error:
        raise HookError(f"cannot dump into '{os.fspath(folder)}': {error.strerror}") from None
    return os.path.abspath(folder)


def keep_first(launch: Launch, folders: Sequence[str]) -> None:
    have = _kept.setdefault(launch.compiled, set())
    if (lacking := [folder for folder in folders if folder not in have]) and not is_capturing():
        keep(launch, lacking)
        have.update(lacking)


def keep(launch: Launch, folders: Sequence[str]) -> None:
    """Under the first name that is free, or that has these very files."""
    if not folders:
        return
    from ...interpreter.faults import WrongArguments
    from ...interpreter.launches import recorded
    from .arrays import arguments_of, likeness

    if "ttgir" not in launch.compiled.asm:
        raise HookError("there is no TTGIR to dump while TRITON_STORE_BINARY_ONLY is set")
    try:
        described = recorded(launch.grid, arguments_of(launch, likeness))
    except WrongArguments as error:
        raise HookError(f"cannot dump the launch of '{launch.name}': {error}") from None
    texts = {".ttgir": launch.compiled.asm["ttgir"], ".launch.json": f"{json.dumps(described)}\n"}
    name = re.sub(r"\W", "_", launch.name, flags=re.ASCII)[:_LONGEST_STEM]
    for folder in folders:
        stems = (os.path.join(folder, name if n == 1 else f"{name}.{n}") for n in count(1))
        try:
            next(stem for stem in stems if _claim({stem + k: v.encode() for k, v in texts.items()}))
        except OSError as error:
            raise HookError(f"cannot dump into '{folder}': {error.strerror}") from None


def _claim(files: dict[str, bytes]) -> bool:
    if any(map(os.path.lexists, files)):
        return all(_holds(path, content) for path, content in files.items())
    with suppress(FileExistsError):  # another process was quicker
        for path, content in files.items():
            with open(path, "xb") as file:
                file.write(content)
        return True
    return False


def _holds(path: str, content: bytes) -> bool:
    if not os.path.isfile(path) or os.path.getsize(path) != len(content):
        return False
    with open(path, "rb") as file:
        return file.read() == content


def is_capturing() -> bool:
    """A tensor cannot be read while a CUDA graph is being recorded."""
    cuda = sys.modules.get("torch.cuda")
    return cuda is not None and cuda.is_initialized() and cuda.is_current_stream_capturing()
