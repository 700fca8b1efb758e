"""What the commands share that go through many files: finding them, and using every core."""

import os
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from ..syntax.files import file_of
from .process import CommandError, is_stream

T = TypeVar("T")

_SUFFIXES = (".ttgir", ".mlir")
_OPENINGS = {
    "--html": rb"(?i)\s*<(!doctype )?html",
    "--sarif": rb'(?s)\s*\{.*"\$schema": ?"[^"]*sarif',
}
_work: Callable[[str], Any]
"""Of the forked workers, so that it need not be pickled."""


def files_in(paths: Sequence[str]) -> list[str]:
    """Each once. A folder stands for the IR in it, at any depth."""
    files: dict[str, str] = {}
    for path in paths:
        found = list(_walk(path)) if os.path.isdir(path) else [path]
        if not found:
            raise CommandError(f"the folder '{path}' holds no {' or '.join(_SUFFIXES)} file")
        for file in found:
            files.setdefault(file if file == "-" else os.path.realpath(file), file)
    return list(files.values())


def _walk(folder: str) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise CommandError(f"cannot read '{error.filename}': {error.strerror}")

    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders.sort()
        paths = (os.path.join(parent, name) for name in sorted(names) if name.endswith(_SUFFIXES))
        yield from filter(os.path.isfile, paths)


def has_content(path: str) -> bool:
    return (
        path != "-" and not is_stream(path) and os.path.isfile(path) and os.path.getsize(path) > 0
    )


def guard_inputs(output: str, paths: Sequence[str], is_json: bool, flag: str = "--html") -> None:
    """The flag comes before its file, so a forgotten name would make an input the output."""
    inputs = (os.path.realpath(file_of(path)) for path in paths)
    if (output != "-" and os.path.realpath(output) in inputs) or output.endswith(_SUFFIXES):
        raise CommandError(f"{flag} takes the file to write, but '{output}' names an IR file")
    # A log may have any name.
    if flag in _OPENINGS and has_content(output) and not output.endswith(f".{flag[2:]}"):
        with suppress(OSError), open(output, "rb") as file:
            if not re.match(_OPENINGS[flag], file.read(1 << 10)):
                kind = flag[2:].upper()
                raise CommandError(f"{flag} will not replace '{output}': this is no {kind}")
    if output == "-" and is_json:
        raise CommandError(f"--json and {flag} cannot both go to standard output")


def on_all_cores(work: Callable[[str], T], paths: Sequence[str]) -> Iterator[T]:
    """In the order of `paths`. What `work` gives must survive pickling."""
    global _work
    workers = min(len(paths), _cores())
    if workers < 2 or "-" in paths or not hasattr(os, "fork"):
        yield from map(work, paths)
        return
    import multiprocessing
    import tempfile
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    _work = work
    with tempfile.TemporaryDirectory(prefix="warploom-", ignore_cleanup_errors=True) as folder:
        pool = ProcessPoolExecutor(workers, multiprocessing.get_context("fork"), _start, (folder,))
        try:
            yield from pool.map(_do, paths)
        except BrokenProcessPool:
            raise CommandError("a worker was killed, perhaps for lack of memory") from None
        finally:
            pool.shutdown(cancel_futures=True)


def _start(folder: str) -> None:
    """Ctrl-C ends a worker at once, so its parent clears up after it."""
    import tempfile

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    os.environ["TMPDIR"] = tempfile.tempdir = folder


def _cores() -> int:
    """Those that this process may use, which in a container may be few of the machine's."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _do(path: str) -> Any:
    return _work(path)
