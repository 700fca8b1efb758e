"""Tunes a kernel at its first launch of each class."""

import hashlib
import inspect
import os
import sys
import threading
import traceback
from collections import Counter
from collections.abc import Sequence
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
from .building import UNFINISHED, too_slow
from .candidates import MENDING, OWN
from .table import Row
from .trials import Timing, Trials, Untunable, require_repeatable, rounds_alike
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
        code = hashlib.sha256(b"".join(hook.code.parts)).hexdigest()[:16]
        self._plugins = {"plug-ins": code} if hook.toolchain.plugins.named else {}
        self._seen: set[object] = set()
        self._classes = Counter[str]()
        self._lock, self._is_busy = threading.RLock(), False

    def consider(self, launch: Launch, hooks: Sequence[Hook]) -> None:
        """`hooks` are all the blocks that are open."""
        if (identity := getattr(launch.compiled.metadata, IDENTITY, None)) is None:
            return  # a candidate
        digest, integers = identity[0], integer_positions(launch.compiled)
        sizes = [prod(launch.grid), *(int(launch.given[each]) for each in integers)]
        with self._lock:
            if self._is_busy or (key := (digest, class_of(sizes))) in self._seen or not sizes[0]:
                return
            if self._classes[digest] > _MOST_CLASSES or is_capturing() or _is_autotuning():
                return
            self._seen.add(key)
            self._classes[digest] += 1
            self._is_busy = True
            try:
                row = self._row(launch, digest, sizes, hooks)
            except Untunable as reason:
                row = Row(launch.name, sizes[0], f"not tuned: {reason}")
            except import_module("torch").OutOfMemoryError:
                row = Row(launch.name, sizes[0], "not tuned: there is no room for copies")
            finally:
                self._is_busy = False
        self._hook.record(digest, "tuned", row)

    def _row(self, launch: Launch, digest: str, sizes: list[int], hooks: Sequence[Hook]) -> Row:
        if self._classes[digest] > _MOST_CLASSES:
            raise Untunable(f"it has more than {_MOST_CLASSES} classes of launch")
        if any(h.options.optimizes or h.options.plan or any(h.passes.values()) for h in hooks):
            raise Untunable("another block has rewritten it")
        gpu, release = (
            import_module("torch").cuda.get_device_name(),
            import_module("triton").__version__,
        )
        entry, plan = (
            Entry(launch.name, digest, gpu, release, sizes, "", 1, 1, {}),
            self._settings.plan,
        )
        known = read_plan(plan) if os.path.exists(plan) else []
        if (old := next((each for each in known if each.place == entry.place), None)) is not None:
            if self._is_done(old):
                return _row_of(old, " (from the plan)")
            entry = old._replace(sizes=sizes)
        require_repeatable(launch)
        entry = self._tune(
            launch, entry, next((h.options.cpu for h in hooks if h.options.cpu), None)
        )
        add_to_plan(plan, entry)
        row = _row_of(entry)
        print(f"warploom: tuned '{launch.name}': {' '.join(row.cells()[4:])}", file=sys.stderr)
        return row

    def _is_done(self, entry: Entry) -> bool:
        outcomes = [entry.candidates.get(each, UNFINISHED) for each in self._recipes]
        left = {each for each in outcomes if each.startswith(UNFINISHED)}
        is_same_code = self._plugins.items() <= entry.candidates.items()
        return is_same_code and left <= {too_slow(self._settings.limit)}

    def _tune(self, launch: Launch, entry: Entry, cpu: Cpu | None) -> Entry:
        """The winner that `entry` may have had competes again."""
        recipes = list(dict.fromkeys(filter(None, [*self._recipes, entry.passes])))
        stock, outcomes = launch.compiled, entry.candidates | dict.fromkeys(recipes, "")
        trials, left, best = Trials(launch), dict[str, Candidate](), None
        before = after = Timing(0, 0)
        while recipes:
            for recipe, candidate in self._built(launch, recipes, cpu):
                if isinstance(candidate, str):
                    outcomes[recipe] = candidate
                elif fault := _fault(candidate.kernel, trials):
                    outcomes[recipe] = fault
                else:
                    left[recipe] = candidate
            before, *timings = self._time(trials, [stock, *(c.kernel for c in left.values())])
            outcomes["stock"], best = _figures(stock, before), None
            for timing, recipe in sorted(zip(timings, left, strict=True)):
                passes, kernel = left[recipe]
                outcomes[recipe] = _figures(kernel, timing)
                if best is None and timing.beats(before):
                    if rounds_alike(stock, kernel, passes):
                        best = left[recipe]
                    else:
                        outcomes[recipe] = _DIFFERS
                        del left[recipe]
            differing = (each for each in recipes if each in OWN and outcomes[each] == _DIFFERS)
            recipes = [MENDING + each for each in differing if not Recipe.parse(each).ttir]
        if best is not None:  # The fastest of many may have been lucky, so it has to win once more.
            before, after = self._time(trials, [stock, best.kernel])
            best = best if after.beats(before) else None
        return entry._replace(
            passes=best.passes if best else "",
            stock_us=max(round(before.median, 2), 0.01),
            tuned_us=max(round((after if best else before).median, 2), 0.01),
            candidates=outcomes | self._plugins,
        )

    def _time(self, trials: Trials, kernels: Sequence[Any]) -> list[Timing]:
        with locked(self._settings.plan):  # No two processes may time at once.
            return trials.time(kernels)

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
    unfinished = sum(each.startswith(UNFINISHED) for each in entry.candidates.values())
    outcome = (entry.passes or "none is faster") + f" ({unfinished} unfinished)" * bool(unfinished)
    return Row(entry.kernel, entry.sizes[0], outcome + note, entry.stock_us, entry.tuned_us)
