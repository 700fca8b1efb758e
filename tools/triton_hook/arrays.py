"""A launch's tensors as NumPy arrays."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from ...interpreter.arguments import Descriptor
from ...interpreter.elements import Array, DType
from ...interpreter.faults import WrongArguments
from .launches import HostDescriptor, Launch, Pointer

_ELEMENTS = {
    "i1": "bool",
    "u1": "bool",
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
    **{f"fp{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "fp8e4nv": "float8_e4m3fn",
    "fp8e5": "float8_e5m2",
    "fp8e4b8": "float8_e4m3fnuz",
    "fp8e5b16": "float8_e5m2fnuz",
    "fp8e4b15": "int8",
}


class Extent(NamedTuple):
    """Where the elements of a tensor lie."""

    dtype: DType
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    """In bytes."""

    @property
    def size(self) -> int:
        """In bytes, from the lowest element to past the highest."""
        last = sum((n - 1) * abs(step) for n, step in zip(self.shape, self.strides, strict=True))
        return last + self.dtype.itemsize if all(self.shape) else 0

    def at(self, address: int, owner: object) -> Array:
        """No copy. The array keeps `owner` alive."""
        if not self.size:
            return np.empty(self.shape, self.dtype)
        interface = {
            "version": 3,
            "data": (address, False),
            "typestr": np.dtype(f"u{self.dtype.itemsize}").str,
            "shape": self.shape,
            "strides": self.strides,
        }
        memory = SimpleNamespace(__array_interface__=interface, owner=owner)
        return np.asarray(memory).view(self.dtype)


def dtype_of(pointer: Pointer) -> DType:
    if pointer.element not in _ELEMENTS:
        raise WrongArguments(f"a pointer to {pointer.element} cannot be passed")
    return np.dtype(_ELEMENTS[pointer.element])


def tensor_of(pointer: Pointer) -> Any:
    """Under any `triton.reinterpret`."""
    tensor = pointer.given
    while type(tensor).__name__ == "TensorWrapper":
        tensor = tensor.base
    return tensor


def extent_of(pointer: Pointer) -> Extent:
    tensor, dtype = tensor_of(pointer), dtype_of(pointer)
    if is_array(tensor):
        own = Extent(tensor.dtype, tensor.shape, tensor.strides)
    elif hasattr(tensor, "shape") and hasattr(tensor, "stride"):
        size = tensor.element_size() if hasattr(tensor, "element_size") else dtype.itemsize
        strides = tuple(stride * size for stride in tensor.stride())
        own = Extent(np.dtype(f"V{size}"), tuple(tensor.shape), strides)
    else:
        raise WrongArguments(
            f"the size of a {type(tensor).__name__} is not known: pass a PyTorch tensor, "
            "a NumPy array, or an object with data_ptr(), shape and stride()"
        )
    if own.dtype.itemsize == dtype.itemsize:
        return own._replace(dtype=dtype)
    return Extent(dtype, (own.size // dtype.itemsize,), (dtype.itemsize,))


def arguments_of(launch: Launch, array_of: Callable[[Pointer], Any]) -> list[Any]:
    """As the interpreter takes them."""
    found: list[Any] = []
    for each in launch.arguments():
        if isinstance(each, HostDescriptor):
            given = each.given
            shape, strides = [*map(int, given.shape)], [*map(int, given.strides)]
            rounds = getattr(given, "round_f32_to_tf32", False)
            found.append(Descriptor(array_of(each.base), shape, strides, given.padding, rounds))
        else:
            found.append(array_of(each) if isinstance(each, Pointer) else each)
    return found


def likeness(pointer: Pointer) -> Array | None:
    """Of a tensor on any device. Only wide integers, which may be indices, can be read from it."""
    tensor = tensor_of(pointer)
    if tensor is None or type(tensor) is int:
        return None
    extent = extent_of(pointer)
    if is_array(tensor):
        return extent.at(tensor.ctypes.data, tensor)
    if pointer.element in ("i32", "i64"):
        if hasattr(tensor, "as_strided"):
            count = extent.size // tensor.element_size()
            tensor = tensor.detach().as_strided((count,), (1,)).cpu()
        else:  # unsigned values are not recorded
            extent = extent._replace(dtype=np.dtype(f"u{extent.dtype.itemsize}"))
    return extent.at(tensor.data_ptr(), tensor)


def is_array(tensor: object) -> bool:
    return isinstance(tensor, np.ndarray)
