"""Judges the dumps that `pass_dumps.py` made of one kernel."""

import subprocess
from dataclasses import replace

from judges import SUPPORT

from warploom.interpreter.arguments import names_of
from warploom.interpreter.comparison.cases import Cases, Choices
from warploom.interpreter.launch import Kernel
from warploom.syntax.diagnostics import DiagnosticError
from warploom.tools import api, comparing

_CASES = (1, 0, 2, 3)
"""First the input that turns each ring twice."""
_SIZES = {"tiles": 3, "depth": 384, "length": 384}


def _triton_reads(python, text):
    command = [python, SUPPORT / "judges" / "triton_opt.py", "-"]
    return not subprocess.run(command, input=text.encode(), capture_output=True).returncode


def _inputs(module):
    """Each runs one program. The sizes of `partitioned_kernels` are set, to keep them small."""
    kernel = Kernel(module)
    names = () if kernel.op.symbol == "kernel" else names_of(kernel.op)
    sizes = {name: size for name, size in _SIZES.items() if name in names}
    for number in _CASES:
        choices = Choices(arguments=sizes, number=number)
        case = Cases(kernel, kernel, choices).numbered(number)
        for program in (case.programs[len(case.programs) // 2], 0):
            yield replace(choices, grid=case.grid, programs=[program])


def _compared(first, module, choices):
    found = comparing.compare(first, module, None, choices, budget=120)
    why = found.diagnostic.message if found.diagnostic else ""
    # One input cannot take both sides of a branch that a pass has made.
    is_partial = "no input made this" in why and ", 0 elements" not in found.summary
    return ("same where reached", "") if is_partial else (found.verdict, why)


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
    first = choices = None
    for path in paths:
        module, verdict, why = _read(path, python)
        if module is not None and values:
            for each in _inputs(module) if first is None else [choices]:
                first, choices = first or module, each
                verdict, why = _compared(first, module, choices)
                if verdict != "unknown":
                    break
        yield path, verdict, why.partition("\n")[0]
