"""Has a PyTorch with no GPU make tensors "on the GPU": in the CPU's memory, under another name.

Which side a tensor is on is kept with its storage, so that views agree. It is the host's that are
marked, since autograd makes gradients where Python does not see it, and those are for kernels.
"""

import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, nullcontext
from importlib import import_module
from typing import Any, cast

from ...patching import Patches
from . import addresses, precision

Stock = Callable[..., Any]

torch: Any = import_module("torch")
_default_device: Any = import_module("torch.utils._device")
_Tensor: Any = torch.Tensor
_CPU, _GPU = torch.device("cpu"), torch.device("cuda", 0)
_SIDE, _HOST, _PINNED = "warploom_side", "host", "pinned"


def install(patches: Patches) -> None:
    patches.enter_context(_pushed(_MODE))
    patches.set(_MODE, "is_on", True)  # a thread may keep the mode for longer
    patches.wrap(threading.Thread, "_bootstrap_inner", in_mode)
    patches.wrap(torch.autograd, "_engine_run_backward", in_mode)
    for name in ("from_numpy", "frombuffer", "from_file"):
        patches.wrap(torch, name, _made_on_host)
    patches.wrap(torch, "load", _load)
    patches.wrap(torch.UntypedStorage, "data_ptr", _address_of_storage)


def in_mode(stock: Stock, /, *args: Any, **kwargs: Any) -> Any:
    """A mode belongs to one thread, and is off while it handles a call, such as `backward`."""
    with _pushed(_MODE) if _MODE.is_on and _MODE not in _modes() else nullcontext():
        return stock(*args, **kwargs)


def _modes() -> list[Any]:
    return torch.overrides._get_current_function_mode_stack()


@contextmanager
def _pushed(mode: Any) -> Generator[None]:
    """It need not be the topmost by the end: a script may leave a mode of its own behind."""
    torch._C._push_on_torch_function_stack(mode)
    try:
        yield
    finally:
        for each in reversed([torch._C._pop_torch_function_stack() for _ in _modes()]):
            if each is not mode:
                torch._C._push_on_torch_function_stack(each)


def _storage(tensor: Any) -> Any:
    """None for a tensor that is not in the CPU's memory. One with no storage stands for its own."""
    with torch._C.DisableTorchFunction():
        if not tensor.is_cpu:
            return None
        try:
            return tensor.untyped_storage()
        except RuntimeError:
            return tensor


def _is_on_gpu(tensor: Any) -> bool:
    return (storage := _storage(tensor)) is not None and not hasattr(storage, _SIDE)


def _tensors(held: Any) -> Iterator[Any]:
    if isinstance(held, _Tensor):
        yield held
    elif isinstance(held, list | tuple | dict):
        for each in cast(Any, held.values() if isinstance(held, dict) else held):
            if not isinstance(each, int | float):
                yield from _tensors(each)


def any_on_gpu(held: Any) -> bool:
    return any(map(_is_on_gpu, _tensors(held)))


def _on_host(result: Any, side: str = _HOST) -> Any:
    for storage in map(_storage, _tensors(result)):
        if storage is not None and (side == _PINNED or not hasattr(storage, _SIDE)):
            setattr(storage, _SIDE, side)
    return result


def _made_on_host(stock: Stock, *args: Any, **kwargs: Any) -> Any:
    return _on_host(stock(*args, **kwargs))


def _address_of_storage(stock: Stock, storage: Any) -> int:
    if storage.device == _CPU:
        addresses.note(storage, False)
    return stock(storage)


def _kind(device: Any) -> str | None:
    """None for what names no device."""
    if type(device) is int:
        device = torch.device("cuda", device)
    elif isinstance(device, str | torch.device):
        device = torch.device(device)
    else:
        return None
    if device.type == "cuda" and device.index:
        raise RuntimeError(f"there is no {device}: warploom stands in for one GPU")
    return device.type


def _load(stock: Stock, file: Any, map_location: Any = None, *args: Any, **kwargs: Any) -> Any:
    """What is saved here does not say which side it was on, so by default it is on the GPU."""
    with torch._C.DisableTorchFunction():
        loaded = stock(file, "meta" if _kind(map_location) == "meta" else "cpu", *args, **kwargs)
    return _on_host(loaded) if _kind(map_location) == "cpu" else loaded


def _placed(function: Stock, args: tuple[Any, ...], kwargs: dict[str, Any], device: Any) -> Any:
    """The result of a call that names a device. To change sides is to copy."""
    if (kind := _kind(device)) not in ("cpu", "cuda"):
        return function(*args, **kwargs)
    side = _PINNED if kwargs.pop("pin_memory", False) else _HOST
    result = function(*args, **kwargs | {"device": _CPU})
    source = args[0] if args else kwargs.get("data", kwargs.get("obj"))
    if isinstance(result, _Tensor) and "out" not in kwargs:
        if isinstance(source, _Tensor):
            is_moved = _is_on_gpu(source) != (kind == "cuda")
            is_shared = _storage(result) is _storage(source)
            result = result.clone() if is_moved and is_shared else result
        elif kind == "cuda" and function in (torch.as_tensor, torch.asarray):
            result = result.detach().clone().requires_grad_(result.requires_grad)
    return result if kind == "cuda" else _on_host(result, side)


def _to(tensor: Any, *args: Any, **kwargs: Any) -> Any:
    other = kwargs.pop("other", None) if not args else args[0]
    if isinstance(other, _Tensor):
        device, kwargs["dtype"] = _device(other), other.dtype
        kwargs |= zip(("non_blocking", "copy"), args[1:], strict=False)
    elif _kind(other) is not None:
        device = other
        kwargs |= zip(("dtype", "non_blocking", "copy"), args[1:], strict=False)
    elif (device := kwargs.get("device")) is None:
        return _like(tensor, tensor.to(*args, **kwargs))
    return _placed(_Tensor.to, (tensor,), kwargs | {"device": device}, device)


def _like(tensor: Any, result: Any) -> Any:
    return result if _is_on_gpu(tensor) else _on_host(result)


def _device(tensor: Any) -> Any:
    return _GPU if _is_on_gpu(tensor) else tensor.device


def _is_cpu(tensor: Any) -> bool:
    return _device(tensor) == _CPU


def _get_device(tensor: Any) -> int:
    return 0 if _is_on_gpu(tensor) else -1


def _record_stream(tensor: Any, stream: object) -> None:
    pass


def _cuda(tensor: Any, device: Any = None, non_blocking: bool = False, **kwargs: Any) -> Any:
    return _to(tensor, _GPU if device is None else device, **kwargs)


def _cpu(tensor: Any, **kwargs: Any) -> Any:
    return _to(tensor, _CPU, **kwargs)


def _type(tensor: Any, dtype: Any = None, *args: Any, **kwargs: Any) -> Any:
    """The old names of types hold the device: torch.cuda.FloatTensor."""
    if dtype is None:
        return tensor.type().replace(".", ".cuda.", 1) if _is_on_gpu(tensor) else tensor.type()
    if isinstance(dtype, torch.dtype):
        return _to(tensor, dtype)
    name = dtype if isinstance(dtype, str) else f"{dtype.__module__}.{dtype.__name__}"
    dtype = torch.empty(0, device=_CPU).type(name.replace(".cuda.", ".")).dtype
    return _to(tensor, _GPU if ".cuda." in name else _CPU, dtype)


def _is_pinned(tensor: Any, device: object = None) -> bool:
    return getattr(_storage(tensor), _SIDE, None) == _PINNED


def _pin_memory(tensor: Any, device: object = None) -> Any:
    return tensor if _is_pinned(tensor) else _on_host(tensor.clone(), _PINNED)


def _data_ptr(tensor: Any) -> int:
    if (storage := _storage(tensor)) is not None and storage is not tensor:
        addresses.note(storage, tensor.dtype in (torch.int64, torch.uint64))
    return tensor.data_ptr()


_ANSWERS: dict[Any, Stock] = {
    _Tensor.to: _to,
    _Tensor.cuda: _cuda,
    _Tensor.cpu: _cpu,
    _Tensor.type: _type,
    _Tensor.type_as: _to,
    _Tensor.device.__get__: _device,
    _Tensor.is_cuda.__get__: _is_on_gpu,
    _Tensor.is_cpu.__get__: _is_cpu,
    _Tensor.get_device: _get_device,
    _Tensor.is_pinned: _is_pinned,
    _Tensor.pin_memory: _pin_memory,
    _Tensor.record_stream: _record_stream,
    _Tensor.data_ptr: _data_ptr,
}
_UNTOUCHED = {torch.device, torch._C._nn._parse_to, _Tensor.backward, torch.autograd.backward}


class _Mode(torch.overrides.TorchFunctionMode):
    is_on = False

    def __torch_function__(
        self,
        function: Stock,
        types: object,
        args: tuple[Any, ...] = (),
        kwargs: dict[str, Any] | None = None,
    ) -> Any:
        kwargs = dict(kwargs or {})
        if not self.is_on or function in _UNTOUCHED:
            return function(*args, **kwargs)
        if (answer := _ANSWERS.get(function)) is not None:
            return answer(*args, **kwargs)
        device = kwargs.get("device")
        if device is None and function in _default_device._device_constructors():
            device = _default_device.CURRENT_DEVICE
        if device is None and kwargs.get("pin_memory"):
            device = _CPU
        if device is not None:
            return _placed(function, args, kwargs, device)
        if not any_on_gpu((args, kwargs)):
            return _on_host(function(*args, **kwargs))
        return precision.call_as_on_gpu(function, args, kwargs)


_MODE = _Mode()
