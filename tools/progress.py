"""Tells how far a long piece of work has come, on standard error."""

import sys
import time
from typing import Self

_FIRST_AFTER, _IN_A_TERMINAL, _IN_A_LOG = 3.0, 0.25, 15.0


class ProgressLine:
    """Call it with the share that is done. Work that is quick shows nothing."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._start = time.monotonic()
        self._next = self._start + _FIRST_AFTER
        self._is_drawn = False

    def __enter__(self) -> Self:
        return self

    def __call__(self, share: float, detail: str = "") -> None:
        if (now := time.monotonic()) >= self._next and sys.stderr is not None:
            self._is_drawn = sys.stderr.isatty()
            self._next = now + (_IN_A_TERMINAL if self._is_drawn else _IN_A_LOG)
            line = f"warploom: {self._what}: {share:.0%} after {now - self._start:.0f} s{detail}"
            sys.stderr.write(f"\r{line}\033[K" if self._is_drawn else f"{line}\n")
            sys.stderr.flush()

    def __exit__(self, *_: object) -> None:
        if self._is_drawn:
            sys.stderr.write("\r\033[K")
