"""Picks a variant of a kernel at each launch, for the few kernels whose best rewrite depends on it.

A variant is compiled when it is first needed. Inductor's kernels keep no source, and get none.
"""

from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from math import prod
from operator import itemgetter
from typing import Any

from ...passes.optimize import GRID_MATTERS
from ..plans import Entry, Recipe, nearest
from .following import forcing, hashable, options_of
from .launches import BOOKKEEPING, integer_positions

CTAS = "warploom_ctas"
"""In a kernel's metadata: between how many CTAs to a multiprocessor the choice of `-O` stands."""
_MOST_REMEMBERED, _MOST_CTAS = 4096, 64


def note_bounds(module: Any, metadata: dict[str, Any]) -> None:
    if any(bounds := [module.get_int_attr(each) or 0 for each in GRID_MATTERS]):
        metadata[CTAS] = bounds


def pick_by_plan(compiled: Any, entries: Sequence[Entry]) -> None:
    def choose(sizes: Sequence[int]) -> str | None:
        passes = nearest(entries, sizes).passes
        return None if passes == entries[0].passes else passes

    if len({each.passes for each in entries}) > 1:
        _install(compiled, choose, integer_positions(compiled))


def pick_by_grid(compiled: Any) -> None:
    def choose(sizes: Sequence[int]) -> str | None:
        driver = import_module("triton").runtime.driver.active
        properties = driver.utils.get_device_properties(driver.get_current_device())
        ctas = -(-sizes[0] * compiled.metadata.num_ctas // properties["multiprocessor_count"])
        if not ctas or fewest <= ctas <= (most or ctas):
            return None
        return f"optimize{{ctas={min(1 << (ctas - 1).bit_length(), _MOST_CTAS)}}}"

    fewest, most = getattr(compiled.metadata, CTAS, (0, 0))
    if fewest or most:
        _install(compiled, choose, [])


def _install(
    compiled: Any, choose: Callable[[Sequence[int]], str | None], positions: Sequence[int]
) -> None:
    """`choose` gets the number of programs and the arguments at `positions`. It gives a recipe, or
    None for the kernel as it is."""
    if getattr(getattr(compiled.src, "fn", None), "fn", None) is None:
        return
    places = [BOOKKEEPING - 3 + each for each in positions]
    integers: Callable[[Sequence[Any]], Any] = itemgetter(*places) if places else len
    own = compiled._run, compiled.function, compiled.packed_metadata, None
    known: dict[object, tuple[Any, ...]] = {}

    @cache
    def variant(passes: str) -> tuple[Any, ...]:
        with forcing(Recipe.parse(passes)):
            target, options = compiled.metadata.target, hashable(options_of(compiled))
            other = import_module("triton").compile(compiled.src, target, options)
            other._init_handles()
        return other._run, other.function, other.packed_metadata, other

    def pick(x: int, y: int, z: int, rest: Sequence[Any]) -> tuple[Any, ...]:
        if (key := (x, y, z, integers(rest))) not in known:
            if len(known) >= _MOST_REMEMBERED:
                known.clear()
            passes = choose([prod((x, y, z)), *(int(rest[each]) for each in places)])
            known[key] = own if passes is None else variant(passes)
        return known[key]

    def launch(x: int, y: int, z: int, stream: int, _: object, __: object, *rest: Any) -> None:
        found = known.get((x, y, z, integers(rest))) or pick(x, y, z, rest)
        found[0](x, y, z, stream, found[1], found[2], *rest)

    def picked(x: int, y: int, z: int, *others: Any) -> Any:
        return pick(x, y, z, others[3:])[3] or compiled

    vars(launch)["picked"] = picked
    compiled._run = launch
