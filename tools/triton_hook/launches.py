"""The one place where a launch is seen, on the CPU or on a GPU."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from ..patching import Patches

BOOKKEEPING = 6
"""Between the grid and the kernel's arguments: the stream, the function, metadata and hooks."""


class Pointer(NamedTuple):
    given: Any
    """A tensor, an address or None."""
    element: str
    """As Triton spells it: fp16."""


class HostDescriptor(NamedTuple):
    base: Pointer
    given: Any


Argument = Pointer | HostDescriptor | int | float


@dataclass
class Launch:
    compiled: Any
    """Triton's `CompiledKernel`."""
    grid: tuple[int, int, int]
    given: tuple[Any, ...]
    """As in the kernel's Python signature."""

    @property
    def name(self) -> str:
        return self.compiled.name

    def arguments(self) -> list[Argument]:
        """One for each argument of the `tt.func`."""
        kinds = tuple(self.compiled.src.signature.values())
        if len(kinds) != len(self.given):
            raise TypeError(f"'{self.name}' takes {len(kinds)} arguments, not {len(self.given)}")
        has_tma = bool(getattr(self.compiled.metadata, "tensordesc_meta", None))
        return list(_flattened(kinds, self.given, has_tma))


def integer_positions(compiled: Any) -> list[int]:
    """Among the arguments of its Python signature."""
    kinds = enumerate(compiled.src.signature.values())
    return [n for n, kind in kinds if kind in ("i32", "i64", "u32", "u64")]


def _flattened(kind: Any, given: Any, has_tma: bool) -> Iterator[Argument]:
    if not isinstance(kind, str):
        for each_kind, each in zip(kind, given, strict=True):
            yield from _flattened(each_kind, each, has_tma)
    elif match := re.match(r"tensordesc\w*<(\w+)", kind):
        base, sizes = Pointer(given.base, match[1]), [*map(int, [*given.shape, *given.strides])]
        if has_tma:
            yield HostDescriptor(base, given)
        else:
            yield from (base, *sizes, given.padding == "nan")
            if hasattr(given, "round_f32_to_tf32"):
                yield given.round_f32_to_tf32
        yield from sizes
    elif kind.startswith("*"):
        yield Pointer(given, kind.lstrip("*k"))
    elif kind != "constexpr":  # which covers None, and an integer that is specialised to 1
        yield given


Watcher = Callable[[Launch, Callable[[], None]], None]
"""Is given each launch, and the function that hands it to the driver."""


def watch(patches: Patches, watcher: Watcher) -> None:
    def run(compiled: Any, launcher: Any, *args: Any) -> None:
        x, y, z = args[:3]
        compiled = launcher.picked(*args) if hasattr(launcher, "picked") else compiled
        watcher(Launch(compiled, (x, y, z), args[3 + BOOKKEEPING :]), partial(launcher, *args))

    kernels = import_module("triton.compiler.compiler").CompiledKernel
    stock = kernels.run.fget
    patches.set(kernels, "run", property(lambda compiled: partial(run, compiled, stock(compiled))))
    patches.when_imported("torch._inductor.config", partial(_launch_through_triton, patches))


def after_load(patches: Patches, then: Callable[[Any], None]) -> None:
    """Tells of each kernel once, when it has got its launcher."""

    kernels = import_module("triton.compiler.compiler").CompiledKernel
    stock = kernels._init_handles

    def load(compiled: Any) -> None:
        if compiled._run is None:  # Triton asks at each launch.
            stock(compiled)
            then(compiled)
        elif compiled.module is None and not hasattr(compiled._run, "picked"):
            stock(compiled)  # which has failed before, and says so again

    patches.set(kernels, "_init_handles", load)


def _launch_through_triton(patches: Patches, config: Any) -> None:
    """Inductor has a launcher of its own."""
    for name in ("use_static_cuda_launcher", "use_static_triton_launcher"):
        if hasattr(config, name):
            patches.callback(setattr, config, name, getattr(config, name))
            setattr(config, name, False)
