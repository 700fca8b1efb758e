"""The process in which Triton's passes run. It reads requests and writes replies as lines of JSON.

A request is a method of `_Requests` and its arguments. It gets any number of `["item", ...]`
lines, and then `["end", null]` or `["error", why]`.
"""

import json
import os
import resource
import signal
import warnings
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from typing import Any

from . import bindings
from .steps import FROM_GLUON, Plan, backend_for, options_for, run_passes


class _Requests:
    def describe(self) -> Iterator[Any]:
        version: str = import_module("triton").__version__
        if tuple(map(int, version.split(".")[:2])) < (3, 6):
            raise ImportError(f"this is {version}")
        yield version, {name: each[1:] for name, each in bindings.table().items()}

    def has_gpu(self) -> Iterator[bool]:
        yield import_module("triton.backends.nvidia.driver").CudaDriver.is_active()

    def apply(self, path: str, name: str, options: Any, locations: bool) -> Iterator[str | None]:
        """The result, or None if the pass has changed nothing."""
        module = bindings.read_module(path, bindings.new_context())
        show = module.str if locations else module.str_nodebug
        before = show()
        run_passes([partial(bindings.add_pass, name=name, options=options)], module)
        yield None if (after := show()) == before else after

    def assemble(
        self, path: str, numbered: str, options: Any, done: str | None, attributes: bool
    ) -> Iterator[Any]:
        """The release, the `Resources`, and the other fields of `Compiled`.

        Other line numbers may change what `ptxas` makes, so the figures are not of `numbered`.
        """
        from ..assembling import Assembled, options_in_force

        warnings.filterwarnings("ignore", "TRITON_DEFAULT_FP_FUSION is unset")
        with open(path, encoding="utf-8", errors="replace") as file, options_in_force(options):
            made = Assembled(file.read(), done)
            lines = Assembled(numbered, done).instructions() if attributes or made.spills else []
        spills, memories = (made.spills, made.spill_loads), (made.shared, made.tensor_memory)
        figures = made.registers, *spills, *memories, made.warps
        mnemonics = [mnemonic for _, mnemonic in made.instructions()]
        version = import_module("triton").__version__
        yield version, figures, made.serialization, mnemonics, lines, made.scratch(numbered)

    def trace(self, path: str, arch: int, options: Any, first: str) -> Iterator[Any]:
        """The passes and the source. Then the IR after each pass, or None if it is the same."""
        module = bindings.read_module(path, bindings.new_context())
        backend = backend_for(arch)
        gluon = first == FROM_GLUON
        plan = Plan(backend, options_for(backend, options), arch, module.context, gluon)
        functions = plan.functions[plan.functions.index(first) :]
        steps = [step for step in plan.steps if step.function in functions]
        yield [(step.name, str(step), plan.point_of(step)) for step in steps], module.str()
        before = module.str_nodebug()
        for function in functions:
            for add in plan.prepare(function, module):
                run_passes([add], module, function)
                after = module.str_nodebug()
                yield None if after == before else module.str()
                before = after


def main() -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # No Python runs during a pass. By default these end the process, even if its parent is gone.
    for number in (signal.SIGINT, signal.SIGALRM):
        signal.signal(number, signal.SIG_DFL)
    for line in os.fdopen(0):
        method, arguments, seconds = json.loads(line)
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            for item in getattr(_Requests(), method)(*arguments):
                print(json.dumps(["item", item]), file=replies, flush=True)
                signal.setitimer(signal.ITIMER_REAL, seconds)
            last = ["end", None]
        except Exception as error:
            last = ["error", str(error) or type(error).__name__]
        signal.setitimer(signal.ITIMER_REAL, 0)
        print(json.dumps(last), file=replies, flush=True)
