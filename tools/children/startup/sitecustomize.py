"""Hooks a Python that a hooked process has started, or that has the variables of `warploom env`.

Any Python may run this file, of any age and with or without warploom.
"""

import os
import sys
from importlib import import_module
from importlib.util import find_spec


def _run_hidden_sitecustomize() -> None:
    sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
    this = sys.modules.pop("sitecustomize")
    try:
        if find_spec("sitecustomize") is not None:
            import_module("sitecustomize")
    finally:
        sys.modules.setdefault("sitecustomize", this)


def _adopt() -> None:
    if not os.environ.get("WARPLOOM_HOOK"):
        return
    try:
        children = import_module("warploom.tools.children")
    except (ImportError, SyntaxError):
        if find_spec("triton") is not None:
            sys.stderr.write(
                "warploom: warning: " + sys.executable + " has Triton but not warploom, "
                "so its kernels are not hooked\n"
            )
    else:
        children.adopt(os.environ[children.VARIABLE])


try:
    _run_hidden_sitecustomize()
finally:
    _adopt()
