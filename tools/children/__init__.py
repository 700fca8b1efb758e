"""Hands the Triton hook down to child processes, however they are started.

The open blocks are described in one environment variable, and `startup/sitecustomize.py`, first on
PYTHONPATH, has each new Python adopt them. Every such Python imports this module, so it is light:
the hook itself is imported only once Triton or PyTorch is.
"""

import functools
import os
import sys
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

from ..patching import when_imported, wrap

VARIABLE = "WARPLOOM_HOOK"
STARTUP = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")
"""Users store this path, from `warploom env`: the folder must not move."""
_BLOCKS = "warploom.tools.triton_hook.blocks"

_adopted = ""


def environment(base: Mapping[str, str], description: str) -> dict[str, str]:
    """`base`, changed so that a Python started with it opens the blocks described, or none."""
    changed = {name: value for name, value in base.items() if name != VARIABLE}
    path = base["PYTHONPATH"].split(os.pathsep) if base.get("PYTHONPATH") else []
    others = [entry for entry in path if entry != STARTUP]
    if description:
        changed |= {VARIABLE: description, "PYTHONPATH": os.pathsep.join([STARTUP, *others])}
    elif others:
        changed["PYTHONPATH"] = os.pathsep.join(others)
    elif path:
        del changed["PYTHONPATH"]
    return changed


def publish(description: str) -> None:
    """Children that are started from now on open these blocks."""
    _follow_launchers()
    changed = environment(os.environ, description)
    for name in ("PYTHONPATH", VARIABLE):
        if name in changed:
            os.environ[name] = changed[name]
        else:
            os.environ.pop(name, None)


def adopt(description: str) -> None:
    """Makes the blocks described, and no others, this process's inheritance."""
    global _adopted
    if description == _adopted:
        return
    _adopted = description
    publish(description)
    # PyTorch too, since it imports Triton from the midst of the modules that the hook must change.
    for name in ("triton", "torch"):
        when_imported(name, lambda _: import_module(_BLOCKS).inherit())


def adopted() -> str:
    return _adopted


def _for_this_thread() -> str:
    describe = getattr(sys.modules.get(_BLOCKS), "describe", adopted)
    return describe()


@functools.cache
def _follow_launchers() -> None:
    """Two kinds of children do not get `os.environ`."""
    when_imported("subprocess", lambda module: wrap(module.Popen, "__init__", _popen))
    when_imported("multiprocessing.process", _send_with_each_process)


def _popen(stock: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    """Its caller may give an environment of its own: Inductor gives its own PYTHONPATH."""
    description, given = _for_this_thread(), kwargs.get("env")
    is_positional = len(args) > 11
    if (description or VARIABLE in os.environ) and not is_positional:
        items = (os.environ if given is None else given).items()
        base = {os.fsdecode(name): os.fsdecode(value) for name, value in items}
        has_opted_out = base.get(VARIABLE) == ""
        if not has_opted_out and (changed := environment(base, description)) != base:
            kwargs["env"] = changed
    stock(*args, **kwargs)


def _send_with_each_process(module: Any) -> None:
    """A fork server's children have the environment that the server was started with."""
    module.current_process()._config["warploom"] = _Inheritance()  # a new Process copies it


class _Inheritance:
    """To unpickle one is to adopt the blocks that were open where it was pickled."""

    def __init__(self, description: str | None = None) -> None:
        if description is not None:
            adopt(description)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Inheritance, (_for_this_thread(),)
