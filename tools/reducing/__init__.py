"""What `warploom reduce` keeps the same: a `command`'s outcome, a `report`, a `pipeline`'s fault.

Each is a `Criterion`. The shrinking itself is `rewriting/reduction`.
"""

import signal
import threading
from collections.abc import Callable, Collection, Generator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial

from xdsl.ir import Operation

from ...rewriting.reduction import Candidate


class Criterion:
    kept = ""
    """What stays the same, in words."""
    release: str | None = None
    """The Triton that every candidate is read as."""
    pinned: Collection[Operation] = ()
    """Ops of the input without which no candidate is interesting."""

    def begin(self, original: Candidate) -> None:
        """Raises CommandError if the input, as warploom prints it, is not interesting."""
        raise NotImplementedError

    def holds(self, candidate: Candidate) -> bool:
        raise NotImplementedError

    def widen(self) -> bool:
        """Whether from now on it looks harder, so that the search is worth repeating."""
        return False

    def repetition(self, path: str) -> str:
        """A command line that shows it in the file at `path`."""
        raise NotImplementedError


class TimedOut(BaseException):
    """No `Exception`, so that it does not pass for a crash of the code that it stops."""


@contextmanager
def _handling(number: signal.Signals, handle: Callable[[], object]) -> Generator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(number, lambda _number, _frame: handle())
    try:
        yield
    finally:
        signal.signal(number, before)


def raising_on(number: signal.Signals, error: BaseException) -> AbstractContextManager[None]:
    def handle() -> None:
        raise error

    return _handling(number, handle)


@contextmanager
def interrupts_put_off() -> Generator[None]:
    """By handlers, since a child would inherit a mask."""
    came: list[signal.Signals] = []
    try:
        with ExitStack() as stack:
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.enter_context(_handling(number, partial(came.append, number)))
            yield
    finally:
        for number in came:
            signal.raise_signal(number)


@contextmanager
def time_limit(seconds: float) -> Generator[None]:
    """Raises TimedOut in Python code that runs for longer. Only the main thread gets signals."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    with raising_on(signal.SIGALRM, TimedOut()):
        signal.setitimer(signal.ITIMER_REAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
