"""Tunes a kernel at its first launch of each class."""

import inspect
import os
import sys
import threading
import traceback
from collections import Counter
from importlib import import_module
from math import prod
from typing import Any
from weakref import WeakKeyDictionary

from ..plans import Entry, Recipe, add_to_plan, class_of, locked, read_plan
from ..progress import ProgressLine
from ..triton_hook.dumps import is_capturing
from ..triton_hook.following import IDENTITY
from ..triton_hook.hook import Cpu, Hook, Tuning
from ..triton_hook.launches import Launch, integer_positions
from ..triton_hook.records import described
from .candidates import MENDING, OWN
from .table import Row
from .trials import Timing, Trials, Untunable, require_repeatable
from .workshop import Candidate, Workshop

_MOST_CLASSES = 8
"""Of one kernel. An argument such as a seed would make ever more."""
_DIFFERS = "its outputs differ from the stock kernel's"
_AUTOTUNERS = (
    ("triton.runtime.autotuner", "_bench"),
    ("torch._inductor.runtime.benchmarking", ""),
    ("torch._inductor.autotune_process", ""),
)

_tuners = WeakKeyDictionary[Hook, "Tuner"]()


def tuner_of(hook: Hook) -> "Tuner":
    if hook not in _tuners or _tuners[hook].process != os.getpid():
        _tuners[hook] = Tuner(hook)
    return _tuners[hook]


def dismiss(hook: Hook) -> None:
    if (tuner := _tuners.pop(hook, None)) is not None and tuner.process == os.getpid():
        tuner.workshop.close()


def _is_autotuning() -> bool:
    """Only the configuration that an autotuner picks is worth tuning."""
    for frame, _ in traceback.walk_stack(inspect.currentframe()):
        module, function = frame.f_globals.get("__name__"), frame.f_code.co_name
        if any(module == name and function.startswith(start) for name, start in _AUTOTUNERS):
            return True
    return False


class Tuner:
    def __init__(self, hook: Hook) -> None:
        self._hook, self._settings = hook, hook.options.tuning or Tuning()
        self.process = os.getpid()
        self.workshop = Workshop(hook.toolchain.plugins.named, self._settings.limit)
        self._recipes = list(dict.fromkeys([*OWN, *self._settings.candidates]))
        self._seen: set[object] = set()
        self._classes = Counter[str]()
        self._lock, self._is_busy = threading.RLock(), False

    def consider(self, launch: Launch, cpu: Cpu | None) -> None:
        if (identity := getattr(launch.compiled.metadata, IDENTITY, None)) is None:
            return  # a candidate
        digest, integers = identity[0], integer_positions(launch.compiled)
        sizes = [prod(launch.grid), *(int(launch.given[each]) for each in integers)]
        with self._lock:
            if self._is_busy or (key := (digest, class_of(sizes))) in self._seen or not sizes[0]:
                return
            if self._classes[digest] >= _MOST_CLASSES or is_capturing() or _is_autotuning():
                return
            self._seen.add(key)
            self._classes[digest] += 1
            self._is_busy = True
            try:
                row = self._row(launch, digest, sizes, cpu)
            finally:
                self._is_busy = False
        self._hook.record(digest, "tuned", row)

    def _row(self, launch: Launch, digest: str, sizes: list[int], cpu: Cpu | None) -> Row:
        torch, release = import_module("torch"), import_module("triton").__version__
        entry = Entry(
            launch.name, digest, torch.cuda.get_device_name(), release, sizes, "", 1, 1, {}
        )
        for old in read_plan(self._settings.plan):
            if old.place == entry.place and old.candidates.keys() >= {*self._recipes}:
                return _row_of(old, " (from the plan)")
        try:
            require_repeatable(launch)
            entry = self._tune(launch, entry, cpu)
        except Untunable as reason:
            return Row(launch.name, sizes[0], f"not tuned: {reason}")
        except torch.OutOfMemoryError:
            return Row(launch.name, sizes[0], "not tuned: there is no room for copies")
        add_to_plan(self._settings.plan, entry)
        row = _row_of(entry)
        print(f"warploom: tuned '{launch.name}': {' '.join(row.cells()[4:])}", file=sys.stderr)
        return row

    def _tune(self, launch: Launch, entry: Entry, cpu: Cpu | None) -> Entry:
        stock, outcomes = launch.compiled, dict.fromkeys(self._recipes, "")
        trials, kernels, passes = Trials(launch), dict[str, Any](), dict[str, str]()
        recipes = self._recipes
        while recipes:
            for recipe, candidate in self._built(launch, recipes, cpu):
                if isinstance(candidate, str):
                    outcomes[recipe] = candidate
                elif fault := _fault(candidate.kernel, trials):
                    outcomes[recipe] = fault
                else:
                    kernels[recipe], passes[recipe] = candidate.kernel, candidate.passes
            differing = (each for each in recipes if each in OWN and outcomes[each] == _DIFFERS)
            recipes = [MENDING + each for each in differing if not Recipe.parse(each).ttir]
        with locked(self._settings.plan):  # No two processes may time at once.
            before, *timings = trials.time([stock, *kernels.values()])
            timed = dict(zip(kernels, timings, strict=True))
            outcomes |= {each: _figures(kernels[each], timing) for each, timing in timed.items()}
            outcomes["stock"] = _figures(stock, before)
            best, after = min(timed.items(), key=lambda each: each[1], default=("", before))
            # The fastest of many may have been lucky, so it has to win once more.
            if wins := after.beats(before):
                before, after = trials.time([stock, kernels[best]])
                wins = after.beats(before)
        return entry._replace(
            passes=passes[best] if wins else "",
            stock_us=max(round(before.median, 2), 0.01),
            tuned_us=max(round((after if wins else before).median, 2), 0.01),
            candidates=outcomes,
        )

    def _built(
        self, launch: Launch, recipes: list[str], cpu: Cpu | None
    ) -> list[tuple[str, Candidate | str]]:
        built: list[tuple[str, Candidate | str]] = []
        with ProgressLine(f"compiling candidates for '{launch.name}'") as progress:
            for each in self.workshop.build(launch.compiled, recipes, described(launch), cpu):
                built.append(each)
                progress(len(built) / len(recipes))
        return sorted(built, key=lambda each: recipes.index(each[0]))


def _fault(kernel: Any, trials: Trials) -> str | None:
    try:
        kernel._init_handles()
    except import_module("triton.runtime.errors").OutOfResources as error:
        return f"it does not fit: it needs {error.required} of {error.limit} for {error.name}"
    return None if trials.agrees(kernel) else _DIFFERS


def _figures(kernel: Any, timing: Timing) -> str:
    spills = f", {kernel.n_spills} spilled" if kernel.n_spills else ""
    resources = f"{kernel.n_regs} registers{spills}, {kernel.metadata.shared} bytes shared"
    return f"{timing.median:.1f} us, {resources}"


def _row_of(entry: Entry, note: str = "") -> Row:
    outcome = entry.passes or "none is faster"
    return Row(entry.kernel, entry.sizes[0], outcome + note, entry.stock_us, entry.tuned_us)
