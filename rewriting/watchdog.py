"""Stops a pass that would never end, in whichever thread it runs.

A second thread takes a census of the module a few times a second: how many ops there are of each
kind. The pass makes *progress* if some count is higher or lower than it has ever been, or if an op
of the last such state is erased or has a pattern fire on it for the first time. It is *busy* if it
makes ops, or if its patterns fire. So a slow pass may take as long as it likes, but one that goes
round in circles is busy with no progress. An endless growth always looks like progress, which
therefore ends at a multiple of the input's size.
"""

import ctypes
import math
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

from xdsl.ir import Attribute, Operation, OpResult, SSAValue
from xdsl.pattern_rewriter import PatternRewriter, PatternRewriteWalker, RewritePattern

from .pass_options import PipelineError

TIMEOUT = "WARPLOOM_PASS_TIMEOUT"
_SECONDS = 3.0
_TICK = 0.25
_PATIENCE = 20
"""How many times longer a pass may compute without touching the IR, for each thousand ops."""
_WAITING = 0.25
"""The weight of time in which the pass does not run: it sleeps, or the machine is busy."""
_GROWTH, _SLACK = 10, 20_000
"""Up to how many ops or rewrites a new state is progress: so many for each op of the input, and so
many more."""


class Stuck(BaseException):
    """Raised inside the pass. It is no Exception, so that the pass's own handlers let it by."""


def _limit() -> float:
    with suppress(ValueError):
        if (seconds := float(os.environ.get(TIMEOUT) or _SECONDS)) >= 0:
            return seconds or math.inf
    raise PipelineError(f"{TIMEOUT} is a number of seconds or 0, not '{os.environ[TIMEOUT]}'")


class _Watched(RewritePattern):
    """Stands in for the pattern of one of xDSL's walkers, and tells when that fires."""

    watched: RewritePattern
    _on_firing: Callable[[Operation], None]

    def __init__(self, pattern: RewritePattern, on_firing: Callable[[Operation], None]) -> None:
        vars(self).update(watched=pattern, _on_firing=on_firing)

    def match_and_rewrite(self, op: Operation, rewriter: PatternRewriter, /) -> None:
        self.watched.match_and_rewrite(op, rewriter)
        if rewriter.has_done_action:
            self._on_firing(op)

    # The pass may reach its pattern's fields through the walker.
    def __getattr__(self, name: str) -> object:
        return getattr(self.watched, name)

    def __setattr__(self, name: str, value: object) -> None:
        setattr(self.watched, name, value)


class _Progress:
    def __init__(self, module: Operation) -> None:
        self._module = module
        self._ops = self.inputs = set(module.walk())
        self._room = _GROWTH * len(self.inputs) + _SLACK
        self._untouched = set(self.inputs)
        """The ops of the last new state that are still there, and on which no pattern has fired."""
        self._untouched_before = len(self._untouched)
        self._firings = 0
        self._has_fired = False
        self._census = Counter[int]()
        self._ranges: dict[int | str, tuple[float, float]] = {}
        self._hashes: dict[int, tuple[Attribute, int]] = {}

    def note_firing(self, op: Operation) -> None:
        self._untouched.discard(op)
        # Patterns may also be tried out on copies of the module.
        self._has_fired |= op in self._ops
        self._firings += 1

    def look(self) -> tuple[bool, bool]:
        """Whether there was progress since the last look, and whether the pass was busy."""
        places = {op: place for place, op in enumerate(self._module.walk())}
        census = Counter(map(self._kind_of, places))
        figures: dict[int | str, int] = {kind: census[kind] for kind in (*census, *self._census)}
        figures["distance from definitions to uses, which shows ops that move"] = sum(
            place - places.get(value.op, place)
            for op, place in places.items()
            for value in op.operands
            if isinstance(value, OpResult)
        )
        is_new = False
        for name, figure in figures.items():
            low, high = self._ranges.get(name, (math.inf, -math.inf))
            is_new |= not low <= figure <= high
            self._ranges[name] = min(low, figure), max(high, figure)
        is_busy = self._has_fired or places.keys() != self._ops or census != self._census
        self._ops, self._census, self._has_fired = set(places), census, False
        is_new &= max(len(places), self._firings) <= self._room
        self._untouched = set(places) if is_new else self._untouched & self._ops
        before, self._untouched_before = self._untouched_before, len(self._untouched)
        return is_new or self._untouched_before < before, is_busy

    def _kind_of(self, op: Operation) -> int:
        attributes = *op.attributes.values(), *op.properties.values(), *op.result_types
        sources = map(_source_of, op.operands)
        return hash((op.name, op in self.inputs, *map(self._hash, attributes), *sources))

    def _hash(self, attribute: Attribute) -> int:
        if id(attribute) not in self._hashes:
            self._hashes[id(attribute)] = attribute, hash(attribute)
        return self._hashes[id(attribute)][1]


def _source_of(value: SSAValue) -> object:
    return value.op.name if isinstance(value, OpResult) else getattr(value, "index", None)


class Watchdog:
    def __init__(self, module: Operation) -> None:
        self._limit, self._progress = _limit(), _Progress(module)
        self._thread = threading.get_ident()
        self._lock, self._ended = threading.RLock(), threading.Event()
        self._walkers: dict[PatternRewriteWalker, _Watched] = {}
        self._verdict: str | None = None

    def run(self, work: Callable[[], None]) -> None:
        """Calls `work` in this thread. Raises Stuck, with the end of a sentence about the pass."""
        if self._limit < math.inf:
            threading.Thread(target=self._watch, name="warploom-watchdog", daemon=True).start()
        try:
            try:
                work()
            finally:
                self._end()
        except Stuck as stuck:
            self._end()  # It may have struck in the first call.
            stuck.args = (self._verdict,)
            raise
        # The pass may have swallowed it, and left its work half done.
        if self._verdict is not None:
            raise Stuck(self._verdict)

    def _end(self) -> None:
        with self._lock:
            if self._verdict is not None:
                self._raise_in_pass(None)
            self._ended.set()
        for walker, stand_in in self._walkers.items():
            walker.pattern = stand_in.watched

    def _raise_in_pass(self, exception: type[BaseException] | None) -> None:
        """None withdraws one that has not struck yet."""
        value = None if exception is None else ctypes.py_object(exception)
        ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(self._thread), value)

    def _cpu_time(self) -> float:
        if not hasattr(time, "pthread_getcpuclockid"):
            return time.process_time()
        return time.clock_gettime(time.pthread_getcpuclockid(self._thread))

    def _watch(self) -> None:
        patience = _PATIENCE * self._limit * max(1, len(self._progress.inputs) / 1000)
        pause, wasted, since, now = _TICK, 0.0, None, 0.0
        while not self._ended.wait(pause):
            start = time.thread_time()
            try:
                has_advanced, is_busy = self._progress.look()
            except Exception:  # The pass is in the middle of a change.
                has_advanced = is_busy = False
            with self._lock:
                if self._ended.is_set():
                    return
                self._follow_walkers()
                before, now = now, self._cpu_time()
                # A single look says little, however long the pause before it was.
                spent = min(max(now - before, _WAITING * pause), self._limit / 3)
                wasted = 0.0 if has_advanced else wasted + is_busy * spent
                since = now if has_advanced or since is None else since
                if wasted >= self._limit:
                    self._give_up(f"it has rewritten the IR for {self._limit:g} s with no progress")
                elif now - since > patience:
                    self._give_up(f"it has computed for {patience:.3g} s with no progress")
            pause = max(_TICK, 4 * (time.thread_time() - start))

    def _follow_walkers(self) -> None:
        """A pattern that only says that it has changed something leaves no other trace."""
        frame = sys._current_frames().get(self._thread)  # pyright: ignore[reportPrivateUsage]
        while frame is not None and frame.f_code is not Watchdog.run.__code__:
            if frame.f_code is PatternRewriteWalker.rewrite_region.__code__:
                walker: PatternRewriteWalker = frame.f_locals["self"]
                if walker not in self._walkers:
                    watched = _Watched(walker.pattern, self._progress.note_firing)
                    walker.pattern = self._walkers[walker] = watched
            frame = frame.f_back

    def _give_up(self, reason: str) -> None:
        last = [type(each.watched).__name__ for each in self._walkers.values()][-1:]
        where = "".join(f", last in '{name}'" for name in last)
        self._verdict = f"does not converge: {reason}{where} ({TIMEOUT} changes this limit)"
        self._raise_in_pass(Stuck)
