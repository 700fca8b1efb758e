"""Has the operators that a script registers with `torch.library` run as they would on a GPU.

PyTorch's dispatcher knows that every tensor is on the CPU. So it is given one kernel for that key,
which chooses among the script's by the side that the tensors say they are on.
"""

from collections import defaultdict
from functools import partial
from importlib import import_module
from typing import Any

from ...patching import Patches
from .tensors import Stock, any_on_gpu, in_mode

library: Any = import_module("torch.library")

_GENERAL = ("", "CompositeExplicitAutograd", "CompositeImplicitAutograd")
_BUILT_IN = ("aten", "prims")

_kernels = defaultdict[str, dict[str, Stock]](dict)
"""For each operator, by dispatch key."""


def install(patches: Patches) -> None:
    patches.wrap(library.Library, "impl", _register)


def _register(
    stock: Stock, owner: Any, op_name: Any, fn: Stock, dispatch_key: str = "", **options: Any
) -> None:
    key = dispatch_key or owner.dispatch_key
    is_special = owner.ns in _BUILT_IN or fn is library.fallthrough_kernel
    if is_special or key not in ("CPU", "CUDA", *_GENERAL):
        return stock(owner, op_name, fn, dispatch_key, **options)
    name = op_name if isinstance(op_name, str) else op_name.name()
    kernels = _kernels[path := f"{owner.ns}/{name.rpartition('::')[2]}"]
    kernels["" if key in _GENERAL else key] = kernel = partial(in_mode, fn)
    if key != "CPU":
        stock(owner, op_name, kernel, key, **options)
    if key not in _GENERAL and f"{path}/CPU" not in library._impls:
        stock(owner, op_name, partial(_by_side, kernels), "CPU", **options)


def _by_side(kernels: dict[str, Stock], /, *args: Any, **kwargs: Any) -> Any:
    keys = ("CUDA", "", "CPU") if any_on_gpu((args, kwargs)) else ("CPU", "", "CUDA")
    return next(kernels[key] for key in keys if key in kernels)(*args, **kwargs)
