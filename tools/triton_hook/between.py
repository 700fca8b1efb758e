"""Stops Triton between two of its passes on the way to the final TTGIR.

A point is `ttir`, or a pass: `cse#2` is the second of that name, and `cse` the last.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import partial
from importlib import import_module
from typing import Any

from ..triton_passes.bindings import new_context
from ..triton_passes.registry import PREFIX
from ..triton_passes.steps import (
    FROM_GLUON,
    TO_TTGIR,
    TO_TTIR,
    Add,
    Plan,
    Step,
    backend_for,
    options_for,
    run_passes,
)
from .hook import HookError

STAGES = ("ttir", "ttgir", "synced")
_POINT = re.compile(r"(.*?)(?:#([1-9][0-9]{0,5}))?", re.DOTALL)
_TARGETS: tuple[tuple[int, dict[str, bool]], ...] = ((80, {}), (90, {}), (100, {"clc": True}))


def _split(point: str) -> tuple[str, int | None]:
    match = _POINT.fullmatch(point)
    assert match is not None
    return match[1].removeprefix(PREFIX), int(match[2]) if match[2] else None


def is_at(point: str, step: Step, plan: Plan) -> bool:
    name, occurrence = _split(point)
    return name == step.name and (occurrence or plan.counts[name]) == step.occurrence


def placed(
    pipeline: str, synced: str, at: Iterable[tuple[str, str]], after: Iterable[tuple[str, str]]
) -> tuple[str, str, dict[str, str]]:
    """The pipelines for the final TTGIR, for the synced stage, and for each earlier point."""
    at, after = list(at), list(after)
    for stage, _ in at:
        if stage not in STAGES:
            raise HookError(f"no stage is named '{stage}': the stages are {', '.join(STAGES)}")
    if after:
        _check_passes(point for point, _ in after)
    found = {"ttgir": pipeline, "synced": synced}
    for point, passes in (*at, *after):
        found[point] = ",".join(filter(None, (found.get(point), passes)))
    return found.pop("ttgir"), found.pop("synced"), found


def _check_passes(points: Iterable[str]) -> None:
    """Which GPU and language a kernel is for is not known yet, so any will do."""
    context, most = new_context(), Counter[str]()
    version: str = import_module("triton").__version__
    for gluon in (False, True):
        for arch, options in _TARGETS:
            backend = backend_for(arch)
            most |= Plan(backend, options_for(backend, options), arch, context, gluon).counts
    for name, occurrence in map(_split, points):
        if name not in most:
            close = get_close_matches(name, list(most), n=1)
            hint = f": did you mean '{close[0]}'?" if close else "."
            raise HookError(
                f"Triton {version} runs no pass named '{name}' before its final TTGIR{hint}\n"
                f"It runs these:{_listed(most)}"
            )
        if (occurrence or 1) > most[name]:
            times = "once" if most[name] == 1 else f"{most[name]} times"
            raise HookError(f"Triton {version} runs '{name}' {times} at most: no #{occurrence}")


def _listed(counts: Mapping[str, int]) -> str:
    return "".join(
        f"\n  {name}{f' (#1 to #{n})' if n > 1 else ''}" for name, n in sorted(counts.items())
    )


Stop = Callable[[Any], Any]
"""Is given Triton's module, and gives the one to go on with."""


def open_pipeline(backend: Any, stop_after: Callable[[Step, Plan], Stop | None]) -> None:
    """Makes this one backend object pause after the passes for which there is a `Stop`."""

    def lower(function: str, module: Any, metadata: dict[str, Any], *settings: Any) -> Any:
        options, arch = settings
        plan = Plan(backend, options, arch, module.context, function == FROM_GLUON)
        waiting: list[Add] = []
        for step, add in zip(plan.of(function), plan.prepare(function, module), strict=True):
            waiting.append(add)
            if (stop := stop_after(step, plan)) is not None:
                run_passes(waiting, module, function)
                module, waiting = stop(module), []
        run_passes(waiting, module, function)
        if function != TO_TTIR:
            metadata["tensordesc_meta"] = module.get_tensordesc_metadata()
        return module

    for function in (TO_TTIR, TO_TTGIR, FROM_GLUON):
        setattr(backend, function, partial(lower, function))
