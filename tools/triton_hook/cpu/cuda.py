"""Answers for `torch.cuda`: one GPU, on which everything is done by the time that it is asked."""

import inspect
import sys
import time
from collections import defaultdict
from collections.abc import Callable, Generator
from contextlib import contextmanager, nullcontext
from itertools import count
from types import SimpleNamespace
from typing import Any, Self

from ...patching import Patches
from ..hook import HookError
from .gpus import BUS_WIDTH, CLOCK_RATE, LANES, MEMORY_CLOCK_RATE, MOST_THREADS, REGISTERS, Gpu

Stock = Callable[..., Any]

_NOTHING_TO_DO = """
    init _lazy_init synchronize set_device set_device_index empty_cache ipc_collect
    reset_peak_memory_stats reset_accumulated_memory_stats reset_max_memory_allocated
    reset_max_memory_cached set_per_process_memory_fraction set_sync_debug_mode _sleep
""".split()  # noqa: SIM905
_ZERO = """
    current_device current_device_index _exchange_device _maybe_exchange_device memory_allocated
    max_memory_allocated memory_reserved max_memory_reserved get_sync_debug_mode
""".split()  # noqa: SIM905


def _always(answer: object) -> Stock:
    return lambda *args, **kwargs: answer


def install(patches: Patches, torch: Any, gpu: Gpu) -> None:
    generator, capability = torch.default_generator, divmod(gpu.arch, 10)
    streams = _Streams(torch.device("cuda", 0))

    def seed(number: int) -> None:
        generator.manual_seed(int(number))

    def state(device: object = None) -> Any:
        return generator.get_state()

    def set_state(new_state: Any, device: object = None) -> None:
        generator.set_state(new_state)

    def set_states(new_states: list[Any]) -> None:
        set_state(*new_states)

    answers: dict[str, Any] = {
        **dict.fromkeys(_NOTHING_TO_DO, _always(None)),
        **dict.fromkeys(_ZERO, _always(0)),
        **dict.fromkeys(["is_available", "is_initialized"], _always(True)),
        **dict.fromkeys(["is_bf16_supported", "is_tf32_supported"], _always(True)),
        "is_current_stream_capturing": _always(False),
        "device_count": _always(1),
        "current_accelerator": _always(torch.device("cuda")),
        "device_index": _always(nullcontext()),
        "get_device_name": _always(gpu.name),
        "get_arch_list": _always([f"sm_{gpu.arch}"]),
        "get_device_properties": _always(_properties(gpu)),
        **dict.fromkeys(["mem_get_info", "get_memory_info"], _always((gpu.memory, gpu.memory))),
        "memory_stats": _always(defaultdict[str, int](int)),
        "memory_summary": _always(""),
        "Stream": _CudaStream,
        "ExternalStream": _CudaStream,
        "Event": _CudaEvent,
        "default_stream": _always(streams.current()),
        "current_stream": streams.current,
        "set_stream": streams.set,
        "stream": streams.using,
        "StreamContext": streams.using,
        # There is one generator for both sides.
        "default_generators": (generator,),
        **dict.fromkeys(["manual_seed", "manual_seed_all"], seed),
        **dict.fromkeys(["seed", "seed_all"], generator.seed),
        "initial_seed": generator.initial_seed,
        "get_rng_state": state,
        "set_rng_state": set_state,
        "get_rng_state_all": lambda: [state()],
        "set_rng_state_all": set_states,
    }
    modules = torch.cuda, torch.cuda.memory, torch.cuda.random, getattr(torch, "accelerator", None)
    for module in filter(None, modules):
        for name in answers.keys() & dir(module):
            _answer(patches, module, name, answers[name])
    _answer(patches, torch.cuda, "get_device_capability", _always(capability))
    for name in ("range_push", "range_pop", "range_start", "range_end", "mark"):
        patches.set(torch.cuda.nvtx, name, _always(0))
    patches.set(torch.cuda.CUDAGraph, "__new__", staticmethod(_no_graphs))
    patches.set(torch._C, "_cuda_getCurrentRawStream", _always(0))
    patches.wrap(torch, "get_device_module", _device_module)
    patches.set(torch, "Stream", _Stream)
    patches.set(torch, "Event", _Event)
    patches.set(torch.version, "cuda", torch.version.cuda or "12.8")
    patches.set(torch, "Generator", _generators(torch.Generator, streams.device))
    _compile_nothing(patches, torch)


def _answer(patches: Patches, module: object, name: str, answer: Any) -> None:
    """Dynamo keeps a rule for each function, so no two names may share one."""

    def instead(_: Stock, /, *args: Any, **kwargs: Any) -> Any:
        return answer(*args, **kwargs)

    if inspect.isroutine(answer) and not inspect.isclass(getattr(module, name)):
        patches.wrap(module, name, instead)
    else:
        patches.set(module, name, answer)


def _device_module(stock: Stock, device: object = None) -> object:
    return stock("cuda" if device is None else device)


def _properties(gpu: Gpu) -> object:
    return SimpleNamespace(
        name=gpu.name,
        gcnArchName=gpu.name,
        major=gpu.arch // 10,
        minor=gpu.arch % 10,
        total_memory=gpu.memory,
        L2_cache_size=gpu.l2_cache,
        multi_processor_count=gpu.multiprocessors,
        max_threads_per_block=MOST_THREADS,
        max_threads_per_multi_processor=2 * MOST_THREADS,
        regs_per_multiprocessor=REGISTERS,
        shared_memory_per_block=48 << 10,
        shared_memory_per_block_optin=gpu.shared_memory,
        shared_memory_per_multiprocessor=gpu.shared_memory + 1024,
        warp_size=LANES,
        clock_rate=CLOCK_RATE,
        memory_clock_rate=MEMORY_CLOCK_RATE,
        memory_bus_width=BUS_WIDTH,
        pci_bus_id=0,
        pci_device_id=0,
        pci_domain_id=0,
        is_integrated=0,
        is_multi_gpu_board=0,
        uuid="00000000-0000-0000-0000-000000000000",
    )


class _Event:
    def __init__(self, *args: object, **kwargs: object) -> None:
        self._time: float | None = None

    def record(self, stream: object = None) -> None:
        self._time = time.perf_counter()

    def elapsed_time(self, end_event: Self) -> float:
        if self._time is None or end_event._time is None:
            raise ValueError("both events must have been recorded")
        return (end_event._time - self._time) * 1000

    query = _always(True)
    wait = synchronize = _always(None)


class _Stream:
    _numbers = count()

    def __init__(self, *args: object, priority: int = 0, **kwargs: object) -> None:
        self.priority = priority
        self.cuda_stream = self.stream_id = next(self._numbers)
        self.device, self.device_index = sys.modules["torch"].device("cuda", 0), 0
        self._entered: list[Any] = []

    def record_event(self, event: _Event | None = None) -> _Event:
        (event := event or _CudaEvent()).record()
        return event

    def __enter__(self) -> Self:
        self._entered.append(block := sys.modules["torch"].cuda.stream(self))
        block.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._entered.pop().__exit__(None, None, None)

    query = _always(True)
    is_capturing = _always(False)
    wait_event = wait_stream = synchronize = _always(None)


class _CudaEvent(_Event):
    pass


class _CudaStream(_Stream):
    pass


class _Streams:
    def __init__(self, device: object) -> None:
        self.device = device
        self._current: _Stream = _CudaStream()
        self._current.cuda_stream = self._current.stream_id = 0

    def current(self, device: object = None) -> _Stream:
        return self._current

    def set(self, stream: _Stream | None) -> None:
        self._current = stream or self._current

    @contextmanager
    def using(self, stream: _Stream | None) -> Generator[None]:
        before = self._current
        self.set(stream)
        try:
            yield
        finally:
            self._current = before


def _no_graphs(*args: object, **kwargs: object) -> None:
    raise HookError("CUDA graphs cannot be captured on the CPU")


def _generators(stock: Any, gpu: object) -> type:
    """A class in place of `torch.Generator`, which makes those of the GPU on the CPU."""

    class OnGpu(stock):
        device = gpu

    metaclass: Any = stock.__class__

    class Either(metaclass):
        def __call__(self, device: object = "cpu") -> Any:
            return OnGpu() if type(device) is int or "cuda" in str(device) else stock(device)

        def __instancecheck__(self, instance: object) -> bool:
            return isinstance(instance, stock)

    return Either("Generator", (stock,), {"__module__": stock.__module__})


def _compile_nothing(patches: Patches, torch: Any) -> None:
    """Inductor would see tensors on the CPU, and write C++ for them, not Triton."""
    warnings = ["warploom: warning: on the CPU, torch.compile leaves functions to run eagerly\n"]

    def compile(stock: Stock, *args: Any, **kwargs: Any) -> Any:
        sys.stderr.write(warnings.pop() if warnings else "")
        return stock(*args, **kwargs)

    patches.wrap(torch, "compile", compile)
    patches.when_imported(
        "torch._dynamo", lambda _: patches.push(torch.compiler.set_stance("force_eager"))
    )
