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
_ENOUGH_TO_CHECK = 8
"""Libraries list dozens, and each takes about half a second on the CPU."""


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


class _Counted(dict[str, Any]):
    """The arguments, which the autotuner keeps for just one call, and that call's progress."""

    good = skipped = 0


def _on_cpu(
    hooks: Sequence[Hook], config: Any, given: dict[str, Any], autotuner: Any, *args: Any
) -> list[float]:
    """In place of a timing: the first that fits and does not race is the best. Others are tried
    only for their faults, since a GPU may pick any."""
    cpu = [hook.options.cpu for hook in hooks if hook.options.cpu][-1]
    checking = [hook for hook in hooks if hook.check]
    if not isinstance(call := autotuner.nargs, _Counted):
        call = autotuner.nargs = _Counted(call)
    if call.good == (cpu.configs or (_ENOUGH_TO_CHECK if checking else 1)):
        if checking and not call.skipped:
            checking[-1].warn(
                f"kernel '{autotuner.base_fn.__name__}' has {len(autotuner.configs)} "
                f"configurations, and those after {call.good} good ones are not checked"
            )
        call.skipped += 1
        return _NEVER
    if both := given.keys() & config.kwargs.keys():
        raise ValueError(f"the launch and the autotuner both set {', '.join(sorted(both))}")
    settings = given | config.all_kwargs()
    named = call | settings
    if config.pre_hook:
        config.pre_hook(named)
    too_large = import_module("triton.runtime.errors").OutOfResources
    ruled_out = import_module("triton.compiler.errors").CompileTimeAssertionFailure
    try:
        autotuner.fn.run(*args, **settings | {"warmup": True})._init_handles()
    except (too_large, ruled_out):
        return _NEVER
    if cpu.checks:
        # As before the real launch. Nothing need be saved: the interpreter undoes a trial.
        autotuner.pre_hook(named, reset_only=True)
        autotuner.fn.run(*args, **settings)
    call.good += 1
    return [1.0] * 3
