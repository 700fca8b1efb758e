"""Runs kernels on copies of a launch's arguments: for their outputs, and for their times."""

import copy
import re
import statistics
from collections.abc import Callable, Sequence
from importlib import import_module
from itertools import pairwise
from math import prod
from typing import Any, NamedTuple, cast

from ...interpreter.comparison.roundings import Roundings, fuses, trips_for
from ...interpreter.faults import NoMeaning
from ...interpreter.launch import Kernel
from ...syntax.diagnostics import DiagnosticError
from .. import api
from ..triton_hook.arrays import tensor_of
from ..triton_hook.launches import HostDescriptor, Launch, Pointer

_ALIGNMENT = 512
_SECONDS, _FEWEST_ROUNDS, _MOST_ROUNDS = 0.25, 7, 25
_LEAST_GAIN, _SCATTERED, _MOST_TRIES = 0.02, 0.2, 5
_SHORTEST_PAUSE, _LONGEST_PAUSE = 1 << 18, 1 << 22
"""In the GPU's cycles."""
_UNSEEN = re.compile(r"tt\.int_to_ptr|!tt\.ptr<!tt\.ptr<")
_NOTICED = re.compile(r"tt\.print|pure = false")


class Untunable(Exception):
    """Says why a launch cannot be repeated on copies."""


def require_repeatable(launch: Launch) -> None:
    if (text := launch.compiled.asm.get("ttgir")) is None:
        raise Untunable("Triton has not kept its IR")
    if _UNSEEN.search(text):
        raise Untunable("it makes pointers of its own, to memory that cannot be copied")
    if _NOTICED.search(text):
        raise Untunable("it prints, or runs foreign code with side effects")
    storages: set[tuple[int, int]] = set()
    for each in launch.arguments():
        pointer = each.base if isinstance(each, HostDescriptor) else each
        if isinstance(pointer, Pointer) and (tensor := tensor_of(pointer)) is not None:
            if not hasattr(tensor, "untyped_storage"):
                raise Untunable(f"a pointer is given as a {type(tensor).__name__}, not as a tensor")
            storages.add((tensor.untyped_storage().data_ptr(), len(tensor.untyped_storage())))
    if any(start + size > later for (start, size), (later, _) in pairwise(sorted(storages))):
        raise Untunable("its tensors share memory, but not their storage")


def rounds_alike(stock: Any, other: Any, passes: str) -> bool:
    """The launch's own data may be zeros or ones, which no rounding shows on."""
    before, after = (each.asm.get("ptx", "") for each in (stock, other))
    if not fuses(before, after):
        return True
    copies = prod(map(int, re.findall(r"(?:depth|batch)=(\d+)", passes)))
    try:
        kernel = Kernel(api.parse(stock.asm["ttgir"]), None)
        trips = trips_for(min(max(copies, 2), 16))
        return Roundings(kernel, before, 32 * stock.metadata.num_warps, trips).are_kept_by(after)
    except (NoMeaning, DiagnosticError):
        return True


class Timing(NamedTuple):
    median: float
    """In microseconds."""
    spread: float
    """Between the quartiles."""

    def beats(self, other: "Timing") -> bool:
        noise = max(_LEAST_GAIN * other.median, (self.spread + other.spread) / 2)
        return self.median + noise < other.median


def steady(once: Callable[[], Sequence[float]], rounds: int) -> list[Timing]:
    """Another process on the GPU scatters the times for a while, and would hide any gain."""
    tries: dict[float, list[Timing]] = {}
    for _ in range(_MOST_TRIES):
        samples = zip(*(once() for _ in range(rounds)), strict=True)
        timings = [Timing(mid, high - low) for low, mid, high in map(statistics.quantiles, samples)]
        tries[max(each.spread / max(each.median, 1e-6) for each in timings)] = timings
        if min(tries) <= _SCATTERED:
            break
    return tries[min(tries)]


class _Memory(NamedTuple):
    original: Any
    """The script's own bytes, which are only read."""
    copy: Any
    element: Any


def _numbers(content: Any, memory: _Memory) -> Any:
    whole = len(content) - len(content) % memory.element.itemsize
    return content[:whole].clone().view(memory.element).double().nan_to_num()


class Trials:
    """Tensors that share memory still do in the copies, at the same alignment."""

    def __init__(self, launch: Launch) -> None:
        self._torch: Any = import_module("torch")
        self._launch = launch
        self._torch.cuda.synchronize()
        self._memories: dict[int, _Memory] = {}
        self._arguments = [self._copied(each) for each in launch.given]
        first, second = (self._outputs(launch.compiled) for _ in range(2))
        self._expected = dict(zip(self._memories, zip(first, second, strict=True), strict=True))
        changed = zip(self._memories.values(), first, strict=True)
        self._written = [m for m, output in changed if not self._torch.equal(m.original, output)]
        cache = self._torch.cuda.get_device_properties(self._torch.cuda.current_device())
        self._evictor = self._torch.zeros(cache.L2_cache_size // 2, device="cuda")
        """Twice the size of the cache, which it empties when it is read."""
        self._pause = _SHORTEST_PAUSE

    def _copied(self, given: Any) -> Any:
        if isinstance(given, tuple):
            return tuple(map(self._copied, cast(tuple[Any, ...], given)))
        if hasattr(given, "base") and not isinstance(given, self._torch.Tensor):
            wrapper = copy.copy(given)  # a descriptor, or a tensor that is reinterpreted
            wrapper.base = self._copied(given.base)
            return wrapper
        if not isinstance(given, self._torch.Tensor) or not given.data_ptr():
            return given
        storage = given.untyped_storage()
        if (start := storage.data_ptr()) not in self._memories:
            bytes_ = given.new_empty(0, dtype=self._torch.uint8)
            room = bytes_.new_empty(len(storage) + _ALIGNMENT, pin_memory=given.is_pinned())
            first = (start - room.data_ptr()) % _ALIGNMENT
            placed = room[first : first + len(storage)]
            self._memories[start] = _Memory(bytes_.set_(storage), placed, given.dtype)
        placed = self._memories[start].copy
        offset = (placed.storage_offset() + given.data_ptr() - start) // given.element_size()
        view = given.detach().new_empty(0)
        return view.set_(placed.untyped_storage(), offset, given.shape, given.stride())

    def _restore(self, memories: Sequence[_Memory]) -> None:
        for memory in memories:
            memory.copy.copy_(memory.original)

    def _outputs(self, kernel: Any) -> list[Any]:
        """Memory that is as before is not copied once more."""
        self._restore(memories := list(self._memories.values()))
        kernel[self._launch.grid](*self._arguments)
        self._torch.cuda.synchronize()
        same = self._torch.equal
        return [m.original if same(m.original, m.copy) else m.copy.clone() for m in memories]

    def agrees(self, kernel: Any) -> bool:
        """Bit for bit, but where two runs of the stock kernel differ, as with atomics."""
        for (start, memory), output in zip(
            self._memories.items(), self._outputs(kernel), strict=True
        ):
            first, second = self._expected[start]
            if self._torch.equal(first, output):
                continue
            if self._torch.equal(first, second) or not memory.element.is_floating_point:
                return False
            first, second, output = (_numbers(each, memory) for each in (first, second, output))
            if not (output - first).norm() <= 4 * (second - first).norm():
                return False
        return True

    def time(self, kernels: Sequence[Any]) -> list[Timing]:
        """In turn, so that a drift of the GPU's clock is the same for all."""
        self._restore(list(self._memories.values()))
        once = sum(self._round(kernels)) / 1e6
        rounds = min(max(int(_SECONDS / max(once, 1e-6)), _FEWEST_ROUNDS), _MOST_ROUNDS)
        return steady(lambda: self._round(kernels), rounds)

    def _round(self, kernels: Sequence[Any]) -> list[float]:
        events = [self._start(kernel[self._launch.grid]) for kernel in kernels]
        self._torch.cuda.synchronize()
        return [1000 * start.elapsed_time(stop) for start, stop in events]

    def _start(self, launcher: Any) -> list[Any]:
        """The GPU must still be busy when the host has launched, or the host's time would count."""
        cuda = self._torch.cuda
        while True:
            start, stop = events = [cuda.Event(enable_timing=True) for _ in range(2)]
            self._restore(self._written)
            self._evictor.sum()
            cuda._sleep(self._pause)
            start.record()
            launcher(*self._arguments)
            stop.record()
            if not start.query() or self._pause >= _LONGEST_PAUSE:
                return events
            self._pause *= 2
