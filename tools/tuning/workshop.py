"""Has candidates compiled and checked by `worker`, a process that lasts from kernel to kernel."""

import json
import os
import subprocess
import sys
import tempfile
from collections import namedtuple
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

from .. import children
from ..triton_hook.following import options_of
from ..triton_hook.hook import Cpu
from .building import UNFINISHED, Built, Order


class Candidate(NamedTuple):
    passes: str
    kernel: Any
    """Triton's `CompiledKernel`."""


class Workshop:
    def __init__(self, load: Sequence[str], limit: float) -> None:
        self._load, self._limit = list(load), limit
        self._worker: subprocess.Popen[str] | None = None

    def build(
        self, stock: Any, recipes: Sequence[str], launch: Any, cpu: Cpu | None
    ) -> Iterator[tuple[str, Candidate | str]]:
        """As each is done: the recipe, and its candidate or else why there is none."""
        left = list(recipes)
        with tempfile.TemporaryDirectory(prefix="warploom-") as folder:
            for stage in stock.asm.keys() & {"ttir", "ttgir"}:
                with open(os.path.join(folder, f"kernel.{stage}"), "w", encoding="utf-8") as file:
                    file.write(stock.asm[stage])
            arch, options = stock.metadata.target.arch, options_of(stock)
            search_path = list(map(os.path.abspath, sys.path))
            order = Order(
                list(left), folder, arch, options, launch, self._limit, self._load, search_path, cpu
            )
            try:
                for line in self._answers(order):
                    recipe, outcome = json.loads(line)
                    left.remove(recipe)
                    yield (
                        recipe,
                        outcome if isinstance(outcome, str) else _loaded(stock, Built(*outcome)),
                    )
            finally:
                if left:
                    self.close()
        yield from ((recipe, f"{UNFINISHED}the process that compiles has died") for recipe in left)

    def _answers(self, order: Order) -> Iterator[str]:
        self._worker = self._worker or subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {children.VARIABLE: ""},
            text=True,
        )
        assert self._worker.stdin and self._worker.stdout
        with suppress(BrokenPipeError):
            print(json.dumps(order, default=vars), file=self._worker.stdin, flush=True)
            yield from (line for _, line in zip(order.recipes, self._worker.stdout, strict=False))

    def close(self) -> None:
        if self._worker is not None:
            worker, self._worker = self._worker, None
            with suppress(BrokenPipeError), worker:
                worker.terminate()


def _loaded(stock: Any, built: Built) -> Candidate:
    """With the source of `stock`, so that it takes the same arguments."""
    compiler = import_module("triton.compiler.compiler")
    kernel = compiler.CompiledKernel(stock.src, built.files, built.key)
    fields = kernel.metadata._asdict() | {"tensordesc_meta": built.descriptors}
    kernel.metadata = namedtuple("KernelMetadata", fields)(**fields)  # pyright: ignore
    return Candidate(built.passes, kernel)
