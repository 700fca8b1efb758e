"""Compiles and checks candidates side by side, each in a process that may hang or crash.

It reads an `Order` from each line, and writes a line for each of its recipes.
"""

import json
import multiprocessing
import os
import signal
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from importlib import import_module
from multiprocessing.connection import Connection, wait
from typing import Any

from ...syntax.diagnostics import DiagnosticError
from ...syntax.files import read_source
from ...syntax.source import Source
from ..comparing import choices_of, compare
from ..plans import Recipe
from ..toolchain import Toolchain
from ..triton_hook.blocks import opened
from ..triton_hook.following import forcing
from ..triton_hook.hook import Cpu, Hook, HookError
from ..triton_hook.stages import Unchanged, must_change
from .candidates import OWN
from .workshop import Order

UNCHANGED = "it changes nothing"


def _build(hook: Hook, order: Order, text: str) -> object:
    triton, recipe = import_module("triton"), Recipe.parse(text)
    first, stock = (os.path.join(order.folder, f"kernel.{s}") for s in ("ttir", "ttgir"))
    if recipe.ttir and not os.path.exists(first):
        return "the kernel has no TTIR"
    target = triton.backends.compiler.GPUTarget("cuda", order.arch, 32)
    must_change.set(True)
    try:
        with forcing(recipe):
            compiled = triton.compile(first if recipe.ttir else stock, target, order.options)
    except Unchanged:
        return UNCHANGED
    toolchain = hook.toolchain

    def parse(name: str, ir: str) -> Any:
        return toolchain.parse(Source(name, ir), verify=False, triton_release=triton.__version__)

    # From a `.ttgir` file, Triton keeps only that input: so the hook's copy is what is checked.
    after = parse("candidate", hook.kernels[-1].after)
    try:
        toolchain.run(toolchain.passes("check-sync{stage=ttgir}"), after, verify_own=False)
    except DiagnosticError as error:
        return f"the checker rejects it: {error.diagnostics[0].message}"
    if text not in OWN:  # A stray access on the GPU would end the script too.
        before = parse("stock", read_source(stock).text)
        choices = choices_of(order.launch, None, ())
        found = compare(before, after, choices=choices, budget=order.limit / 4)
        if found.verdict == "different" and found.diagnostic:
            return f"it computes something else: {found.diagnostic.message}"
    return compiled.metadata_group, compiled.hash


def _job(hook: Hook, order: Order, recipe: str, answer: Connection) -> None:
    os.setpgid(0, 0)  # so that ptxas ends with it
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    tempfile.tempdir = order.folder
    try:
        answer.send(_build(hook, order, recipe))
    except Exception as error:
        lines = str(error).strip().splitlines() or [type(error).__name__]
        answer.send(f"it does not compile: {' '.join(lines[: 1 + isinstance(error, HookError)])}")


def _outcomes(hook: Hook, order: Order) -> Iterator[tuple[str, object]]:
    context, waiting = multiprocessing.get_context("fork"), order.recipes[::-1]
    running: dict[Any, tuple[str, Any, float]] = {}

    def end(reader: Any) -> str:
        recipe, process, _ = running.pop(reader)
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.join()
        reader.close()
        return recipe

    try:
        while waiting or running:
            while waiting and len(running) < len(os.sched_getaffinity(0)):
                (reader, writer), recipe = context.Pipe(duplex=False), waiting.pop()
                process = context.Process(target=_job, args=(hook, order, recipe, writer))
                process.start()
                writer.close()
                running[reader] = recipe, process, time.monotonic() + order.limit
            soonest = min(deadline for _, _, deadline in running.values())
            ready: list[Any] = wait(list(running), max(soonest - time.monotonic(), 0))
            for reader, (_, _, deadline) in list(running.items()):
                if reader in ready:
                    outcome: object = "its compiler has crashed"
                    with suppress(EOFError):
                        outcome = reader.recv()
                    yield end(reader), outcome
                elif deadline <= time.monotonic():
                    yield end(reader), f"it takes more than {order.limit:g} s to compile"
    finally:
        for reader in list(running):
            end(reader)


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)  # Compilers print what they refuse.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda _number, _frame: sys.exit())
    hook = None
    with ExitStack() as block:
        for line in sys.stdin:
            order = Order(*json.loads(line))
            if hook is None:
                sys.path += [path for path in order.search_path if path not in sys.path]
                toolchain, cpu = Toolchain(order.load), order.cpu and Cpu(*order.cpu)
                # Nothing is taken from the cache, since each candidate's IR is to be checked.
                hook = block.enter_context(opened(toolchain, cpu=cpu or None, remarks=True))
                _prepare(toolchain, order)
                os.dup2(nowhere, 2)
            for outcome in _outcomes(hook, order):
                print(json.dumps(outcome), file=answers, flush=True)
            hook.take_child_failures()
            hook.kernels.clear()


def _prepare(toolchain: Toolchain, order: Order) -> None:
    """What each job would otherwise do for itself."""
    import_module("triton.runtime.cache").triton_key()
    for recipe in ("check-sync", *order.recipes):
        for pipeline in Recipe.parse(recipe):
            toolchain.passes(pipeline)
    with suppress(DiagnosticError):
        toolchain.parse(read_source(os.path.join(order.folder, "kernel.ttgir")))


if __name__ == "__main__":
    main()
