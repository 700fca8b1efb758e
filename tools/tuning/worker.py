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

from ...ir.refusal import Refusal
from ...syntax.diagnostics import DiagnosticError, collect
from ...syntax.files import read_source
from ..plans import Recipe
from ..toolchain import Toolchain
from ..triton_hook import on_cpu
from .building import UNFINISHED, Order, build, too_slow


def _job(toolchain: Toolchain, order: Order, recipe: str, answer: Connection) -> None:
    os.setpgid(0, 0)  # so that ptxas ends with it
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.alarm(int(order.limit) + 2)  # in case the worker is killed
    tempfile.tempdir = order.folder
    try:
        with collect(remarks=False):
            answer.send(tuple(build(toolchain, order, recipe)))
    except Refusal as refusal:
        answer.send(str(refusal))
    except DiagnosticError as error:
        answer.send(f"a pass fails: {error.diagnostics[0].message}")
    except Exception as error:
        answer.send(f"it does not compile: {(str(error).strip() or repr(error)).splitlines()[0]}")


def _outcomes(toolchain: Toolchain, order: Order) -> Iterator[tuple[str, object]]:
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
                process = context.Process(target=_job, args=(toolchain, order, recipe, writer))
                process.start()
                writer.close()
                running[reader] = recipe, process, time.monotonic() + order.limit
            soonest = min(deadline for _, _, deadline in running.values())
            ready: list[Any] = wait(list(running), max(soonest - time.monotonic(), 0))
            for reader, (_, _, deadline) in list(running.items()):
                if reader in ready:
                    outcome: object = f"{UNFINISHED}its compiler has crashed"
                    with suppress(EOFError):
                        outcome = reader.recv()
                    yield end(reader), outcome
                elif deadline <= time.monotonic():
                    yield end(reader), too_slow(order.limit)
    finally:
        for reader in list(running):
            end(reader)


def main() -> None:
    answers = os.fdopen(os.dup(1), "w")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)  # Compilers print what they refuse.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda _number, _frame: sys.exit())
    toolchain = None
    with ExitStack() as block:
        for line in sys.stdin:
            order = Order(*json.loads(line))
            if toolchain is None:
                sys.path += [path for path in order.search_path if path not in sys.path]
                _prepare(toolchain := Toolchain(order.load), order)
                if order.cpu:
                    block.enter_context(on_cpu(order.cpu[0]))
                os.dup2(nowhere, 2)
            for outcome in _outcomes(toolchain, order):
                print(json.dumps(outcome), file=answers, flush=True)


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
