"""What Triton takes for a GPU: a driver, and benchmarks that time nothing."""

import inspect
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any, cast

from ...patching import Patches
from ..hook import HookError
from .gpus import (
    BUS_WIDTH,
    CLOCK_RATE,
    LANES,
    MEMORY_CLOCK_RATE,
    MOST_PROGRAMS,
    MOST_THREADS,
    REGISTERS,
    Gpu,
)

Stock = Callable[..., Any]

_REGISTERS_A_THREAD = 32
"""Only ptxas knows. Scripts divide by it."""


def install(patches: Patches, triton: Any, gpu: Gpu) -> None:
    driver = _Driver(gpu)
    for name in ("_active", "_default"):
        patches.set(triton.runtime.driver, name, driver)
    forget_shared_memory = import_module("triton.compiler.compiler").max_shared_mem.cache_clear
    forget_shared_memory()
    patches.callback(forget_shared_memory)
    patches.set(triton.JITFunction, "device_caches", _DeviceCaches(gpu.arch))
    patches.wrap(triton.JITFunction, "run", _run_on_arrays)
    for name in [name for name in dir(triton.testing) if name.startswith("do_bench")]:
        patches.wrap(triton.testing, name, _time_once)


class _Utils:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu

    def get_device_properties(self, device: object) -> dict[str, int]:
        return {
            "max_shared_mem": self._gpu.shared_memory,
            "max_num_regs": REGISTERS,
            "multiprocessor_count": self._gpu.multiprocessors,
            "warpSize": LANES,
            "sm_clock_rate": CLOCK_RATE,
            "mem_clock_rate": MEMORY_CLOCK_RATE,
            "mem_bus_width": BUS_WIDTH,
        }

    def load_binary(self, *_: object) -> tuple[None, int, int, int, int]:
        """With no module, Triton has none to unload, through whatever driver is active by then."""
        return None, 0, _REGISTERS_A_THREAD, 0, MOST_THREADS

    def set_printf_fifo_size(self, size: int) -> None:
        pass


class _Launcher:
    """Does what Triton's does around a launch."""

    def __init__(self, source: object, metadata: Any) -> None:
        self._metadata = metadata

    def __call__(self, x: int, y: int, z: int, stream: int, *others: Any) -> None:
        if not all(0 <= n <= most for n, most in zip((x, y, z), MOST_PROGRAMS, strict=True)):
            raise HookError(f"a GPU takes grids of up to {MOST_PROGRAMS}, not {(x, y, z)}")
        metadata, (described, *hooks) = self._metadata, others[2:5]
        # The interpreter has scratch memory of its own, but a GPU would miss the allocator.
        if size := x * y * z * metadata.num_ctas * metadata.global_scratch_size:
            allocate = import_module("triton.runtime._allocation")._allocator.get()
            allocate(size, metadata.global_scratch_align, stream)
        for hook in filter(None, hooks):
            hook(described)


class _Driver:
    launcher_cls = _Launcher

    def __init__(self, gpu: Gpu) -> None:
        self._arch = gpu.arch
        self.utils = _Utils(gpu)

    def is_active(self) -> bool:
        return True

    def get_current_target(self) -> Any:
        return import_module("triton.backends.compiler").GPUTarget("cuda", self._arch, LANES)

    def get_device_capability(self, device: object = None) -> tuple[int, int]:
        return divmod(self._arch, 10)

    def get_current_device(self) -> int:
        return 0

    def set_current_device(self, device: object) -> None:
        pass

    def get_current_stream(self, device: object = None) -> int:
        return 0

    def get_active_torch_device(self) -> Any:
        return import_module("torch").device("cuda", 0)

    def get_device_interface(self) -> Any:
        return import_module("torch").cuda

    def get_benchmarker(self) -> Stock:
        return import_module("triton.testing").do_bench

    def get_empty_cache_for_benchmark(self) -> None:
        pass

    def clear_cache(self, cache: object) -> None:
        pass

    def map_python_to_cpp_type(self, kind: str) -> str:
        return import_module("triton.backends.nvidia.driver").ty_to_cpp(kind)


class _DeviceCaches:
    """Takes the place of `JITFunction.device_caches`, which holds the target of device 0."""

    def __init__(self, arch: int) -> None:
        self._name = f"device_caches_on_cpu_{arch}"

    def __get__(self, function: Any, owner: object = None) -> Any:
        if function is None:
            return self
        return function.__dict__.setdefault(self._name, defaultdict(function.create_binder))

    def __set__(self, function: Any, caches: object) -> None:
        # One that is made in a block may outlive it.
        function.__dict__.setdefault("device_caches", defaultdict(function.create_binder))
        function.__dict__[self._name] = caches


def _run_on_arrays(stock: Stock, *args: Any, **kwargs: Any) -> Any:
    return stock(*map(_addressed, args), **{k: _addressed(v) for k, v in kwargs.items()})


def _addressed(given: Any) -> Any:
    """Triton takes for a tensor whatever has `data_ptr`, which a NumPy array lacks."""
    if type(given) is tuple:
        return tuple(map(_addressed, cast(tuple[Any, ...], given)))
    numpy = sys.modules.get("numpy")
    is_bare = numpy and isinstance(given, numpy.ndarray) and not hasattr(given, "data_ptr")
    return given.view(_array_with_address(numpy)) if is_bare else given


@cache
def _array_with_address(numpy: Any) -> type:
    def data_ptr(array: Any) -> int:
        return array.ctypes.data

    return type("ndarray", (numpy.ndarray,), {"data_ptr": data_ptr})


def _time_once(stock: Stock, *args: Any, **kwargs: Any) -> Any:
    """The interpreter's time says nothing of a GPU's, so it is not worth a second run."""
    given = inspect.signature(stock).bind(*args, **kwargs).arguments
    for tensor in given.get("grad_to_none") or ():
        tensor.grad = None
    start = time.perf_counter()
    given["fn"]()
    taken = (time.perf_counter() - start) * 1000
    if (quantiles := given.get("quantiles")) is not None:
        return taken if len(quantiles) == 1 else [taken] * len(quantiles)
    return [taken] if given.get("return_mode") == "all" else taken
