"""Judges the dumps that `pass_dumps.py` made of one kernel."""

import subprocess

from judges import SUPPORT

from warploom.interpreter.comparison.cases import Choices
from warploom.syntax.diagnostics import DiagnosticError
from warploom.tools import api, comparing

_CASES = (1, 0, 2, 3)
"""First the input that turns each ring twice."""


def _triton_reads(python, text):
    command = [python, SUPPORT / "judges" / "triton_opt.py", "-"]
    return not subprocess.run(command, input=text.encode(), capture_output=True).returncode


def _compared(first, module, number):
    return comparing.compare(first, module, None, Choices(number=number), budget=60)


def _read(path, python):
    """The module, or else the verdict. Triton is asked only where our text is not its own."""
    text = path.read_text(encoding="utf-8")
    try:
        module = api.parse(text, name=path.name)
    except DiagnosticError as error:
        return None, "unread" if _triton_reads(python, text) else "invalid", str(error)
    printed = api.to_text(module)
    if printed.strip() != text.strip() and not _triton_reads(python, printed):
        return None, "unread", "Triton refuses what we print"
    return module, "read", ""


def of(paths, python, values=True):
    """Each path, its verdict, and the reason unless all is well. The first is the front end's.

    `invalid` is a state inside a pass that Triton itself refuses.
    """
    first, number = None, _CASES[0]
    for path in paths:
        module, verdict, why = _read(path, python)
        if module is not None and values:
            if first is None:
                first = module
                usable = (n for n in _CASES if _compared(first, first, n).verdict == "same")
                number = next(usable, number)
            found = _compared(first, module, number)
            verdict, why = found.verdict, found.diagnostic.message if found.diagnostic else ""
        yield path, verdict, why.partition("\n")[0]
