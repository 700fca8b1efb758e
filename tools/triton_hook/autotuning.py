"""Has `triton.autotune` leave out the configurations that race, and time none on the CPU."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

from ..patching import Patches
from .blame import LEFT_OUT
from .hook import Hook, HookError, LaunchError, SyncError, trial

Stock = Callable[..., Any]

_RACES = ("race", "in-flight", "deadlock", "schedules", "unfinished")
_NEVER = [math.inf] * 3


def install(patches: Patches, autotuner: type, hooks: Callable[[], list[Hook]]) -> None:
    def looks_for_races() -> bool:
        return any(hook.check or hook.options.cpu for hook in hooks())

    def bench(stock: Stock, *args: Any, config: Any, **given: Any) -> Any:
        if not looks_for_races():
            return stock(*args, config=config, **given)
        if any(hook.options.cpu for hook in hooks()):
            return _unless_racy(config, partial(_on_cpu, hooks(), config, given, *args))
        return _unless_racy(config, partial(stock, *args, config=config, **given))

    def from_disk(stock: Stock, tuner: Any, key: Any, configs: Any, benchmark: Stock) -> Any:
        """Timings from the disk would not say what was left out."""
        return benchmark() if looks_for_races() else stock(tuner, key, configs, benchmark)

    def warmup(stock: Stock, *args: Any, **given: Any) -> Any:
        return (_compile_each if looks_for_races() else stock)(*args, **given)

    patches.wrap(autotuner, "_bench", bench)
    patches.wrap(autotuner, "check_disk_cache", from_disk)
    patches.wrap(autotuner, "warmup", warmup)


def _unless_racy(config: Any, attempt: Callable[[], Any]) -> Any:
    held: list[tuple[Hook, str]] = []
    token = trial.set(held)
    try:
        return attempt()
    except HookError as error:
        is_race = isinstance(error, LaunchError) and error.kind in _RACES
        if not held or not (is_race or isinstance(error, SyncError)):
            raise
        hook, report = held.pop()
        hook.warn(f"the autotuner leaves out the configuration {config}\n{report}")
        return LEFT_OUT
    finally:
        trial.reset(token)
        for hook, report in held:
            hook.record_failure(report)


def _compile_each(autotuner: Any, *args: Any, **given: Any) -> list[Any]:
    def compiled(config: Any) -> Any:
        return autotuner.fn.warmup(*args, **given, **config.all_kwargs())

    autotuner.nargs = dict(zip(autotuner.arg_names, args, strict=False))
    configs = autotuner.prune_configs(given)
    kernels = [_unless_racy(each, partial(compiled, each)) for each in configs]
    autotuner.nargs = None
    return [each for each in kernels if each is not LEFT_OUT] or [compiled(configs[0])]


class _Fitted(dict[str, Any]):
    """Marks the arguments, which the autotuner keeps for just one call, as having their answer."""


def _on_cpu(
    hooks: Sequence[Hook], config: Any, given: dict[str, Any], autotuner: Any, *args: Any
) -> list[float]:
    """In place of a timing: the first that fits and does not race is the best. The others are
    tried only for the checker's sake, since a GPU may pick any."""
    if isinstance(autotuner.nargs, _Fitted) and not any(hook.check for hook in hooks):
        return _NEVER
    if both := given.keys() & config.kwargs.keys():
        raise ValueError(f"the launch and the autotuner both set {', '.join(sorted(both))}")
    settings = given | config.all_kwargs()
    named = autotuner.nargs | settings
    if config.pre_hook:
        config.pre_hook(named)
    too_large = import_module("triton.runtime.errors").OutOfResources
    ruled_out = import_module("triton.compiler.errors").CompileTimeAssertionFailure
    try:
        autotuner.fn.run(*args, **settings | {"warmup": True})._init_handles()
    except (too_large, ruled_out):
        return _NEVER
    if [hook.options.cpu for hook in hooks if hook.options.cpu][-1].checks:
        fault = None
        autotuner.pre_hook(named)
        try:
            autotuner.fn.run(*args, **settings)  # which the interpreter undoes
        except Exception as error:
            fault = error
            raise
        finally:
            autotuner.post_hook(named, exception=fault)
    autotuner.nargs = _Fitted(autotuner.nargs)
    return [1.0] * 3
