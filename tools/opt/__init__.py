"""`warploom-opt`: read MLIR, run passes on it, print it."""

import sys
from collections.abc import Sequence

from ..process import collect_garbage_rarely, run_calmly


def main(argv: Sequence[str] | None = None) -> int:
    """Without `argv`, it takes the process for its own."""
    if argv is None:
        collect_garbage_rarely()

    def command() -> int:
        from .driver import run  # in here, so that Ctrl-C during the imports is quiet too

        return run(sys.argv[1:], owns_process=True) if argv is None else run(argv)

    return run_calmly("warploom-opt", command)
