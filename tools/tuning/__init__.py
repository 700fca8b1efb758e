"""Finds the fastest rewrite of each kernel that is launched, by measuring.

At the first launch of a kind, before it runs, `tuner` has `workshop` compile the `candidates` in
other processes. `trials` runs them on copies of the arguments, and the winner goes into the plan.
The launch itself then goes ahead with Triton's own kernel.
"""

import os
import sys
from collections.abc import Generator, Iterable
from contextlib import contextmanager
from importlib.util import find_spec

from ..plans import Recipe, add_to_plan
from ..toolchain import Path, Paths, Toolchain
from ..triton_hook.blocks import is_on_cpu, opened
from ..triton_hook.devices import gpu_names
from ..triton_hook.hook import TIME_LIMIT, Hook, HookError, Tuning
from .table import Row, table_of

DEFAULT_PLAN = "warploom-plan.json"
_LONGEST_LIMIT = 86400


@contextmanager
def tuning(
    plan: Path = DEFAULT_PLAN,
    *,
    candidates: Iterable[str] = (),
    load: Paths = (),
    time_limit: float = TIME_LIMIT,
) -> Generator[Hook]:
    """Tunes each kernel that is launched in the block into `plan`, and ends with a table.

    `candidates` are pipelines to try beside warploom's own, which may name passes of the plug-ins
    in `load`. Each has `time_limit` seconds to be compiled and checked.
    """
    toolchain = Toolchain(load)
    recipes = [
        Recipe.parse(each) for each in ([candidates] if type(candidates) is str else candidates)
    ]
    for pipeline in (pipeline for recipe in recipes for pipeline in recipe):
        toolchain.passes(pipeline)
    if not 0 < time_limit <= _LONGEST_LIMIT:
        raise HookError(f"the time limit is above 0 and at most a day, not {time_limit:g} s")
    if "__main__" in toolchain.plugins.named:
        raise HookError("candidates are compiled in other processes: put the passes in a file")
    if not is_on_cpu() and not gpu_names():
        raise HookError("tuning needs an NVIDIA GPU, and there is none. `warploom run -O` does not")
    if find_spec("torch") is None:
        raise HookError("tuning needs PyTorch")
    settings = Tuning(os.path.abspath(plan), list(map(str, recipes)), time_limit)
    with opened(toolchain, tuning=settings) as hook:
        add_to_plan(os.fspath(plan))  # to fail now, if it is no plan or cannot be written
        try:
            yield hook
        finally:
            from .tuner import dismiss

            dismiss(hook)
            rows = [Row(*content) for _, _, content in hook.take_records("tuned")]
            sys.stderr.write(table_of(rows, os.fspath(plan)))
