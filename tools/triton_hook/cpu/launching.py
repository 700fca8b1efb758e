"""Runs one of Triton's launches in the interpreter, on the script's own memory."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from importlib import import_module
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ....dialects import tt
from ....interpreter.arguments import Descriptor
from ....interpreter.elements import Array
from ....interpreter.faults import Fault, WrongArguments
from ....interpreter.launch import BUDGET, Kernel
from ....syntax.diagnostics import Diagnostic, DiagnosticError
from ....syntax.garbage import collector_paused
from ....syntax.locations import source_line_of
from ....syntax.render import render_in_source
from ...progress import ProgressLine
from ..arrays import Extent, arguments_of, dtype_of, extent_of, is_array, tensor_of
from ..blame import call_site
from ..hook import Cpu, Hook, LaunchError, trial
from ..launches import Launch, Pointer
from ..stages import INTERPRETED
from . import addresses

_kernels = WeakKeyDictionary[Any, Kernel]()
_BYTE = np.dtype(np.uint8)


def interpret(launch: Launch, hook: Hook) -> None:
    cpu, kind, cause = hook.options.cpu or Cpu(), None, None
    try:
        with (
            tt.assume_release(import_module("triton").__version__),
            ProgressLine(f"running '{launch.name}'") as progress,
            ExitStack() as undo,
        ):
            kernel, arguments = _kernel(launch.compiled, hook), arguments_of(launch, in_place)
            reachable = _reachable(arguments) if kernel.makes_pointers else []
            if is_trial := trial.get() is not None:
                for memory in _written([*arguments, *reachable]):
                    undo.callback(_restore, memory, memory.copy())
            return kernel.launch(
                launch.grid,
                arguments,
                reachable=reachable,
                checks=cpu.checks,
                budget=cpu.budget or BUDGET,
                print=None if is_trial else print,
                progress=progress,
            )
    except DiagnosticError as error:
        kind = error.kind if isinstance(error, Fault) else None
        details = "\n".join(_source_first(error.diagnostics))
        if (position := error.diagnostics[0].position) is not None:
            details += f"\n{position}: note: in the IR that was run"
    except WrongArguments as error:
        details = f"error: {error}"
    except (MemoryError, BrokenPipeError):
        raise
    except Exception as error:
        cause = error
        details = f"internal error: {error!r}\nThis is a fault in warploom: please report it."
        details += f"\nThe IR is kept in {_path(launch.compiled)}"
    message = f"kernel '{launch.name}' failed on the grid {launch.grid}:\n{details}{call_site()}"
    hook.record_failure(message)
    failure = LaunchError(message)
    failure.kind = kind
    raise failure from cause


def _written(arguments: Sequence[Any]) -> Iterator[Array]:
    """The bytes that a launch can write."""
    for each in arguments:
        array: Any = each.base if isinstance(each, Descriptor) else each
        if is_array(array) and array.flags.writeable:
            start, stop = byte_bounds(array)
            yield Extent(_BYTE, (stop - start,), (1,)).at(start, array)


def _restore(memory: Array, saved: Array) -> None:
    """Only what has changed: PyTorch does not know that a mapped file is read-only."""
    np.copyto(memory, saved, where=memory != saved)


def _path(compiled: Any) -> str:
    paths = compiled.metadata_group.values()
    return next((path for path in paths if path.endswith(f".{INTERPRETED}")), compiled.name)


def _kernel(compiled: Any, hook: Hook) -> Kernel:
    if (kernel := _kernels.get(compiled)) is None:
        # A script that has put a hook of its own in the place of ours gets a real cubin.
        is_ours = hasattr(compiled.metadata, "warploom") and "ptx" not in compiled.asm
        text = compiled.kernel.decode() if is_ours else compiled.asm["ttgir"]
        with collector_paused():
            kernel = _kernels[compiled] = Kernel(hook.parse(_path(compiled), text))
    return kernel


def in_place(pointer: Pointer) -> Any:
    """An array on the tensor's own memory."""
    tensor = tensor_of(pointer)
    if tensor is None:
        return None
    if isinstance(tensor, int):
        dtype = dtype_of(pointer)
        for start, stop, owner in addresses.known():
            if start <= tensor < stop:
                count = (stop - tensor) // dtype.itemsize
                return Extent(dtype, (count,), (dtype.itemsize,)).at(tensor, owner)
        return tensor
    extent = extent_of(pointer)
    if is_array(tensor):
        array = extent.at(tensor.ctypes.data, tensor)
        array.flags.writeable = tensor.flags.writeable
        return array
    if hasattr(tensor, "untyped_storage"):
        storage = tensor.untyped_storage()
        if (device := addresses.true_device(tensor)) != "cpu":
            raise WrongArguments(f"a tensor on the device '{device}' cannot be reached")
        if extent.size and tensor.storage_offset() * tensor.element_size() + extent.size > len(
            storage
        ):
            raise WrongArguments("a tensor is larger than its storage, which may have been freed")
    if not (address := tensor.data_ptr()) and extent.size:
        raise WrongArguments(f"a {type(tensor).__name__} has no memory")
    return extent.at(address, tensor)


def _reachable(arguments: Sequence[Any]) -> list[Array]:
    """The tensors whose addresses are among the arguments, or in tensors that are reachable."""
    found: list[Array] = []
    candidates = addresses.known()
    pending = [np.array([each], np.uint64) for each in arguments if type(each) is int and each > 0]
    pending += [each for each in arguments if isinstance(each, np.ndarray)]
    while pending:
        if (array := pending.pop()).dtype.kind not in "iu" or not array.size:
            continue
        raw = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
        words = np.unique(raw[: raw.size & -8].view(np.uint64))
        for start, stop, owner in list(candidates):
            first, past = np.searchsorted(words, np.array([start, stop], np.uint64))
            if first < past:
                candidates.remove((start, stop, owner))
                found.append(memory := Extent(_BYTE, (stop - start,), (1,)).at(start, owner))
                pending += [memory] if addresses.may_hold_addresses(owner) else []
    return found


def _source_first(diagnostics: Iterable[Diagnostic]) -> Iterator[str]:
    """The author of a kernel has not seen its IR."""
    for each in diagnostics:
        if source_line_of(each.location) is None:
            yield str(each._replace(notes=()))
        else:
            yield render_in_source(each.severity, each.message, each.location)
        yield from _source_first(each.notes)
