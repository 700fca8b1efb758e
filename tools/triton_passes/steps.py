"""Opens the functions of Triton's backend, each of which builds a pass manager and runs it.

What is called is a copy of such a function that sees stand-ins for the pass bindings. So the
passes and their options are this release's own choice, and other threads notice nothing.
"""

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from functools import partial
from importlib import import_module
from inspect import getattr_static
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

from .bindings import library, new_context, read_module, spelling

Add = Callable[[Any], None]
Intercept = Callable[[str, Add, Any], None]
"""Is given a binding's name, what adds its pass to a pass manager, and the one that was meant."""

TO_TTIR, TO_TTGIR, FROM_GLUON = "make_ttir", "make_ttgir", "gluon_to_ttgir"
LAST_ALLOCATION, LAST_SYNC_PASS = "add_allocate_tensor_memory", "add_tmem_wait_insertion"
"""The bindings of `make_llir` after which the IR is `presync`, and in 3.9 `synced`."""
_PASS_BINDINGS = ("passes", "nvidia", "instrument")


class Step(NamedTuple):
    """One pass of a kernel's pipeline."""

    name: str
    options: dict[str, str]
    occurrence: int
    """Among the passes of this name, from 1."""
    function: str
    """The backend's function that adds it."""
    add: Add

    def __str__(self) -> str:
        options = " ".join(f"{key}={value}" for key, value in self.options.items())
        return f"{self.name}{{{options}}}" if options else self.name


class Plan:
    """The passes by which one kernel gets from its source to its final TTGIR."""

    def __init__(self, backend: Any, options: Any, arch: int, context: Any, gluon: bool) -> None:
        self._backend, self._settings = backend, (options, arch)
        self.functions = (FROM_GLUON,) if gluon else (TO_TTIR, TO_TTGIR)
        self.steps: list[Step] = []
        self.counts = Counter[str]()
        blank = SimpleNamespace(context=context, set_attr=_ignore)
        for function in self.functions:
            for add in self.prepare(function, blank):
                name, values = spelling(add, context)
                self.counts[name] += 1
                self.steps.append(Step(name, values, self.counts[name], function, add))

    def of(self, function: str) -> list[Step]:
        return [step for step in self.steps if step.function == function]

    def point_of(self, step: Step) -> str:
        return f"{step.name}#{step.occurrence}" if self.counts[step.name] > 1 else step.name

    def prepare(self, function: str, module: Any) -> list[Add]:
        """Gives the passes of `function`, and does to `module` what it does before they run."""
        adds: list[Add] = []
        stock = getattr(self._backend.__class__, function)
        is_static = isinstance(getattr_static(self._backend.__class__, function), staticmethod)
        own = () if is_static else (self._backend,)
        try:
            noting = intercepted(stock, lambda _, add, __: adds.append(add), ir=_Unstarted())
            noting(*own, module, {}, *self._settings)
        except _Started:
            return adds
        raise RuntimeError(f"Triton's {function} has started no pass manager")


def backend_for(arch: int) -> Any:
    compiler: Any = import_module("triton.backends.nvidia.compiler")
    return compiler.CUDABackend(compiler.GPUTarget("cuda", arch, 32))


def options_for(backend: Any, given: Mapping[str, Any]) -> Any:
    """Fusion comes after TTGIR, but Triton 3.9 warns if it is left open."""
    return backend.parse_options({"enable_fp_fusion": False, **given})


def to_ttgir(ttir: str, arch: int, options: Mapping[str, Any]) -> str:
    """Raises RuntimeError, once Triton has printed why."""
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", suffix=".ttir") as file:
        file.write(ttir)
        file.flush()
        backend, module = backend_for(arch), read_module(file.name, new_context())
    return str(backend.make_ttgir(module, {}, options_for(backend, options), arch))


def run_passes(adds: Iterable[Add], module: Any, title: str = "warploom") -> None:
    """Raises RuntimeError, once Triton has printed why."""
    manager = library().ir.pass_manager(module.context)
    manager.enable_debug()
    for add in adds:
        add(manager)
    manager.run(module, title)


def intercepted(function: FunctionType, intercept: Intercept, **others: Any) -> FunctionType:
    """`others` take the place of more of its global names."""
    names = function.__globals__ | others
    names |= {n: _stand_in(n, names[n], intercept) for n in _PASS_BINDINGS if n in names}
    return FunctionType(function.__code__, names, None, function.__defaults__, function.__closure__)


def add_as_meant(_: str, add: Add, manager: Any) -> None:
    add(manager)


class After:
    """An `Intercept` that leaves out the passes up to the binding `last`, and that one."""

    def __init__(self, last: str, then: Intercept = add_as_meant) -> None:
        self._last, self._then = last, then
        self._is_past = False

    def __call__(self, name: str, add: Add, manager: Any) -> None:
        if self._is_past:
            self._then(name, add, manager)
        self._is_past |= name == self._last


def with_line_info(backend: Any, intercept: Intercept = add_as_meant) -> Callable[..., str]:
    """Its `make_llir`, whatever TRITON_DISABLE_LINE_INFO says."""
    knobs: Any = import_module("triton").knobs
    vars(compilation := copy(knobs.compilation))["disable_line_info"] = False
    changed = SimpleNamespace(**vars(knobs) | {"compilation": compilation})
    stock = backend.__class__.make_llir
    return partial(intercepted(stock, intercept, knobs=changed), backend)


def _stand_in(name: str, real: Any, intercept: Intercept) -> Any:
    if isinstance(real, ModuleType):
        return _Bindings(real, intercept)
    if not name.startswith(("add_", "instrument")):
        return real

    def add(manager: Any, *args: Any, **kwargs: Any) -> None:
        intercept(name, lambda chosen: real(chosen, *args, **kwargs), manager)

    return add


class _Bindings:
    def __init__(self, real: ModuleType, intercept: Intercept) -> None:
        self._real = real
        self._intercept = intercept

    def __getattr__(self, name: str) -> Any:
        return _stand_in(name, getattr(self._real, name), self._intercept)


class _Started(Exception):
    """Leaves a function of the backend where it would run its passes."""


class _Unstarted:
    """Triton's module `ir`, with pass managers that never run."""

    def __getattr__(self, name: str) -> Any:
        return getattr(library().ir, name)

    def pass_manager(self, context: Any) -> Any:
        def run(*_: object) -> None:
            raise _Started

        real = library().ir.pass_manager(context)
        return SimpleNamespace(enable_debug=real.enable_debug, run=run)


def _ignore(*_: object) -> None:
    pass
