"""Says who has launched a faulty kernel: the line, the autotuner's configuration, and the test."""

import inspect
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from types import FrameType

LEFT_OUT = [sys.float_info.max] * 3
"""The timing of a racy configuration. It wins only if no other can run, and then it fails."""
CURRENT_TEST = "PYTEST_CURRENT_TEST"
STARTED_IN = "_warploom_started_in"
"""An attribute of a thread: the value of `CURRENT_TEST` when it was started."""
_BETWEEN = ("warploom", "triton", "contextlib")
_POOLS = ("concurrent.futures.", "multiprocessing.pool", "multiprocessing.forkserver")


def _callers() -> Iterator[tuple[str, FrameType]]:
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        yield frame.f_globals.get("__name__", ""), frame


def call_site() -> str:
    """The innermost line that is not Triton's, nor in a `run(self, *args)` that wraps Triton's."""
    tuned = ""
    for module, frame in _callers():
        code = frame.f_code
        if module.endswith((".autotuner", ".autotuning")):
            tuned = tuned or _configuration(frame)
        passes_it_on = code.co_flags & inspect.CO_VARARGS and code.co_argcount == 1
        if module.partition(".")[0] not in _BETWEEN and not passes_it_on:
            return f"{tuned}\n{code.co_filename}:{frame.f_lineno}: note: launched from here"
    return tuned


def _configuration(frame: FrameType) -> str:
    if (config := frame.f_locals.get("config")) is None:
        return ""
    timings = getattr(frame.f_locals.get("self"), "configs_timings", {})
    is_last = frame.f_code.co_name == "run" and timings.get(config) is LEFT_OUT
    note = f"\nnote: with the autotuner's configuration {config}"
    return note + "\nnote: every configuration that fits has a fault" * is_last


def origin() -> str:
    """The test and phase in which this thread or process was started. A pool serves any test."""
    if any(module.startswith(_POOLS) for module, _ in _callers()):
        return ""
    return getattr(threading.current_thread(), STARTED_IN, os.environ.get(CURRENT_TEST, ""))


def as_fault(report: str) -> tuple[str, str, tuple[str, str]]:
    """A record for a test to claim."""
    return os.urandom(8).hex(), "fault", (origin(), report)
