"""Keeps hooked and stock kernels apart in the caches of `torch.compile`. It never imports PyTorch.

Those caches hold finished cubins and timings, and answer without asking Triton. The hook's key goes
into the functions that make their keys: a cache folder or tag would be the user's to overwrite.
The wrappers stay after the last block, since a backward pass may be compiled later still.
"""

import functools
import hashlib
import sys
from collections.abc import Callable, Generator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from ..patching import when_imported, wrap
from .hook import HookError

Stock = Callable[..., Any]

_recent_autograd_keys: set[str] = set()
"""Those made since a block last opened or closed."""


def keep_apart(key: Callable[[], str], workers_can_follow: Callable[[], bool]) -> None:
    """`key` is empty for stock kernels."""
    unknown: list[str] = []

    def extend(digest: str) -> str:
        if not (extra := key()):
            return digest
        if unknown:
            raise HookError(
                f"warploom cannot keep this PyTorch's caches apart: it has no {unknown[0]}"
            )
        return hashlib.sha256(f"{digest}{extra}".encode(errors="replace")).hexdigest()

    def system(stock: Stock) -> dict[str, Any]:
        """In the keys of the FX graph and AOTAutograd caches, which hold the Triton bundles and
        static launchers, and in the name of the file of template timings."""
        described = stock()
        return {**described, "hash": extend(described["hash"])}

    def backend_hash(stock: Stock) -> str:
        """In each kernel's source: so in the keys of PyCodeCache and the autotune caches."""
        return extend(stock()).upper()

    def picked_kernel(stock: Stock, call: object) -> Path:
        path: Path = stock(call)
        return path.with_stem(extend(path.stem))

    def use_workers(stock: Stock) -> bool:
        return workers_can_follow() and stock()

    def load_package(stock: Stock, *args: Any, **kwargs: Any) -> Any:
        return None if key() else stock(*args, **kwargs)

    def install(path: str, wrapper: Stock, module: Any) -> None:
        *owners, name = path.split(".")
        try:
            wrap(functools.reduce(getattr, owners, module), name, wrapper)
        except AttributeError:
            unknown.append(f"{module.__name__}.{path}")

    for module, path, wrapper in (
        ("_inductor.codecache", "CacheBase.get_system", system),
        ("utils._triton", "triton_hash_with_backend", backend_hash),
        ("_inductor.codegen.multi_kernel", "MultiKernelCall.cache_file_path", picked_kernel),
        ("_inductor.async_compile", "AsyncCompile.use_process_pool", use_workers),
        ("_functorch._aot_autograd.autograd_cache", "autograd_cache_key", _note_autograd_key),
        ("_functorch._aot_autograd.autograd_cache", "AOTAutogradCache.save", _save_autograd),
        ("_dynamo.package", "DiskDynamoCache.load", load_package),
        ("_dynamo.package", "DiskDynamoCache.write", _write_no_package),
    ):
        when_imported(f"torch.{module}", functools.partial(install, path, wrapper))


def _note_autograd_key(stock: Stock, *args: Any, **kwargs: Any) -> Any:
    answer = stock(*args, **kwargs)
    _recent_autograd_keys.add(answer[0])
    return answer


def _save_autograd(stock: Stock, key: str, *args: Any, **kwargs: Any) -> None:
    """A backward pass is compiled at its first use, and saved under its forward pass's key."""
    if key in _recent_autograd_keys:
        stock(key, *args, **kwargs)


def _write_no_package(stock: Stock, *args: Any, **kwargs: Any) -> None:
    """Under `caching_precompile`, one package holds all that a process made of a function."""


@contextmanager
def starting_afresh() -> Generator[None]:
    """Around a change of the open blocks: drops what was compiled, and the workers, of before."""
    with getattr(sys.modules.get("torch._dynamo.convert_frame"), "compile_lock", nullcontext()):
        yield
        _recent_autograd_keys.clear()
        for name, forget in _IN_MEMORY.items():
            if (module := sys.modules.get(f"torch.{name}")) is not None:
                forget(module)


def _stop_pool(cached_pool: Any) -> None:
    if cached_pool.cache_info().currsize:
        cached_pool().shutdown()
        cached_pool.cache_clear()


def _stop_benchmark_workers(module: Any) -> None:
    _stop_pool(module.get_tuning_process_pool)
    if hasattr(module, "AutotuneProcessPool"):
        module.AutotuneProcessPool.shutdown_instance()


_IN_MEMORY: dict[str, Callable[[Any], object]] = {
    # Not `reset`, which also drops what a backward pass that is still to come needs.
    "_dynamo": lambda module: module.reset_code_caches(),
    "_inductor.utils": lambda module: module.clear_caches(),
    "_inductor.async_compile": lambda module: module.shutdown_compile_workers(),
    "_inductor.autotune_process": _stop_benchmark_workers,
    "_inductor.compile_fx_subproc": lambda module: _stop_pool(
        module._SubprocessFxCompile.process_pool
    ),
}
