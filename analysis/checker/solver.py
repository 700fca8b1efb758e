"""Finds inputs, near the present ones, that give a condition the opposite outcome.

It is a search, and may fail. Whatever it returns is run for real, so it cannot mislead.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, permutations, product
from random import Random
from typing import NamedTuple

from ...ir.interfaces import Arithmetic
from .operators import REMAINDERS, Comparison, Operator
from .values import Function, Term, connected, guarded, number, parts_of, recalculated

_DEEPEST_TERM = 100
_MOST_INPUTS_TRIED = 6
_MOST_BREAKPOINTS = 6
_SAMPLES = 1024
_FAR = 1 << 15
_USUAL_LIMIT = 1 << 24
"""Beyond this, products of sizes overflow."""

_Probe = Callable[[int], tuple[int, ...]]


class Domain(NamedTuple):
    """The numbers that an input may hold: the multiples of `step` from `low` to `high`."""

    low: int
    high: int
    step: int
    usual_low: int
    width: int | None = None
    """If it may really be any number of this many bits, and the bounds only limit the search."""


def overflows(root: Term, inputs: int) -> bool:
    """Whether a part of `root` that depends on one of `inputs` has wrapped around."""
    return any(
        function.exact(*map(number, term.arguments)) != term.value
        for term in parts_of(root)
        if term.inputs & inputs
        and isinstance(function := term.function, Operator)
        and function.exact
    )


class _Formula:
    """A term as straight-line code over a list of cells."""

    def __init__(self, root: Term) -> None:
        terms = parts_of(root)
        cell_of = {id(term): cell for cell, term in enumerate(terms)}
        self.cells = [term.value for term in terms]
        self.input_cells: dict[int, list[int]] = {}
        self.code: list[tuple[int, int, Function, list[int]]] = []
        for term in sorted(terms, key=lambda term: term.depth):
            cell = cell_of[id(term)]
            if term.function is not None:
                sources = [
                    cell_of[id(a)] if isinstance(a, Term) else self._constant(a)
                    for a in term.arguments
                ]
                self.code.append((term.inputs, cell, term.function, sources))
            elif term.inputs:
                self.input_cells.setdefault(term.inputs.bit_length() - 1, []).append(cell)

    def _constant(self, value: int) -> int:
        self.cells.append(value)
        return len(self.cells) - 1

    def value_of(self, index: int) -> int:
        return self.cells[self.input_cells[index][0]]

    def varying(self, indices: Sequence[int]) -> _Probe:
        """A function that sets these inputs, and gives the outcome and how comparisons lean."""
        mask = sum(1 << index for index in indices)
        code = [line[1:] for line in self.code if line[0] & mask]
        compared = [sources for _, function, sources in code if type(function) is Comparison]
        targets = [cell for index in indices for cell in self.input_cells[index]]
        cells = self.cells
        read = cells.__getitem__

        def probe(value: int) -> tuple[int, ...]:
            for cell in targets:
                cells[cell] = value
            for cell, function, sources in code:
                cells[cell] = function(*map(read, sources)) or 0
            leanings = [(cells[a] > cells[b]) - (cells[a] < cells[b]) for a, b in compared]
            return (cells[0], *leanings)

        return probe


def inputs_of(term: Term) -> list[int]:
    """The ones worth changing, latest first."""
    indices: list[int] = []
    rest = term.inputs
    while rest and len(indices) < _MOST_INPUTS_TRIED:
        indices.append(rest.bit_length() - 1)
        rest ^= 1 << indices[-1]
    return indices


def flip(
    term: Term, domains: Sequence[Domain], *, only: int | None = None, unusual: bool = False
) -> dict[int, int] | None:
    """New numbers for some inputs, or a larger one for `only`.

    With `unusual`, they may be negative or huge.
    """
    if term.depth > _DEEPEST_TERM:
        return None
    formula = _Formula(term)
    indices = [index for index in inputs_of(term) if only in (None, index)]
    detours: list[tuple[int, int]] = []

    def try_each(skipped: int | None) -> dict[int, int] | None:
        for direction, index in product((1, -1) if only is None else (1,), indices):
            if index == skipped:
                continue
            probe, start = formula.varying([index]), formula.value_of(index)
            for value, outcome in _breakpoints(probe, start, direction, domains[index], unusual):
                if outcome != term.value:
                    return {index: value}
                if skipped is None:
                    detours.append((index, value))
            probe(start)
        return None

    if (found := try_each(None)) is not None or len(indices) < 2:
        return found
    # A conjunction takes two changes.
    for index, value in detours[: 2 * _MOST_BREAKPOINTS]:
        probe, start = formula.varying([index]), formula.value_of(index)
        probe(value)
        if (found := try_each(index)) is not None:
            return {index: value, **found}
        probe(start)
    # A product of quotients stays zero until all of its factors grow.
    sizes = [index for index in indices if domains[index].high >= _USUAL_LIMIT]
    if len(sizes) > 1:
        step = max(domains[index].step for index in sizes)
        probe = formula.varying(sizes)
        domain = Domain(0, _USUAL_LIMIT, step, step)
        for value, outcome in _breakpoints(probe, step, 1, domain, False):
            if outcome != term.value:
                return dict.fromkeys(sizes, value)
    return None


def satisfy(
    conditions: Sequence[Term | int], start: dict[int, int], domains: Sequence[Domain]
) -> dict[int, int] | None:
    """Numbers near `start`, which has all their inputs, for which each of `conditions` holds."""
    if any(isinstance(each, int) and not each for each in conditions):
        return None
    numbers, left_behind = dict(start), set[tuple[int, int]]()
    terms = [each for each in conditions if isinstance(each, Term)]
    for _ in range(4 * len(terms) + 1):
        terms = [recalculated(each, numbers.__getitem__) for each in terms]
        if (broken := next((each for each in terms if not each.value), None)) is None:
            return numbers
        whole = guarded(broken, connected(broken, [each for each in terms if each.value]))
        changes = flip(whole, domains) or _scan(whole, domains)
        # Or break another, to be mended next: `a < b` may have to push `b < c` along.
        for index in () if changes else inputs_of(broken):
            step = flip(broken, domains, only=index) or _scan(broken, domains, only=index)
            if step and left_behind.isdisjoint(step.items()):
                changes = step
                break
        if not (changes := changes or flip(whole, domains, unusual=True)):
            return None
        left_behind.update((index, numbers[index]) for index in changes)
        numbers |= changes
    return None


def _scan(term: Term, domains: Sequence[Domain], only: int | None = None) -> dict[int, int] | None:
    """Like `flip`, for remainders and masks, which give no hint of where they turn."""
    kinds = (f.kind for part in parts_of(term) if isinstance(f := part.function, Operator))
    if term.depth > _DEEPEST_TERM or {*REMAINDERS, Arithmetic.AND}.isdisjoint(kinds):
        return None
    formula = _Formula(term)
    units = {abs(cell) for cell in formula.cells} - {0}
    for index in inputs_of(term) if only is None else [only]:
        probe, start, domain = formula.varying([index]), formula.value_of(index), domains[index]
        multiples = (start + -start % math.lcm(unit, domain.step) for unit in units)
        nearby = (start + n * domain.step for n in range(-_SAMPLES // 8, _SAMPLES // 2))
        powers = (1 << bits for bits in range(31))
        for value in sorted(
            {*multiples, *nearby, *powers}, key=lambda n: (n < start, abs(n - start))
        ):
            is_legal = domain.usual_low <= value <= domain.high and not value % domain.step
            if is_legal and probe(value)[0] != term.value:
                return {index: value}
        probe(start)
    return None


def leap(term: Term, domains: Sequence[Domain]) -> dict[int, int] | None:
    """Like `flip`, where one input holds another back, as in a minimum or a product with zero.

    The first goes far, the second as far as it takes, and then both come back as near as they can.
    """
    if term.depth > _DEEPEST_TERM:
        return None
    formula = _Formula(term)
    probes = {index: formula.varying([index]) for index in inputs_of(term)}

    def turn(index: int, direction: int) -> int | None:
        probe, start = probes[index], formula.value_of(index)
        now = probe(start)[0]
        turns = _breakpoints(probe, start, direction, domains[index], False)
        found = next((value for value, outcome in turns if outcome != now), None)
        probe(start)
        return found

    for first, second in permutations(probes, 2):
        start, domain = formula.value_of(first), domains[first]
        probes[first](min(_FAR, domain.high) // domain.step * domain.step)
        if formula.cells[0] == term.value and (value := turn(second, 1)) is not None:
            probes[second](value)
            for index in (first, second):
                if (value := turn(index, -1)) is not None:
                    probes[index](value + domains[index].step)
            return {index: formula.value_of(index) for index in (first, second)}
        probes[first](start)
    return None


def sample(
    term: Term, domains: Sequence[Domain], mend: Callable[[dict[int, int]], dict[int, int]]
) -> dict[int, int] | None:
    """Like `flip`, by trial: small numbers, then ones of every size. `mend` makes them legal."""
    formula, draws = _Formula(term), Random(0)
    probes = {index: formula.varying([index]) for index in formula.input_cells}
    side = max(int(_SAMPLES ** (1 / max(len(probes), 1))), 1)
    small = product(range(side), repeat=len(probes))
    large = ([draws.getrandbits(draws.randint(1, 31)) for _ in probes] for _ in range(_SAMPLES))
    for numbers in chain(small, large, [[domains[index].high for index in probes]]):
        pairs = zip(probes, numbers, strict=True)
        trial = mend({i: min(max(n, domains[i].low), domains[i].high) for i, n in pairs})
        outcomes = [probe(trial[index])[0] for index, probe in probes.items()]
        if outcomes and outcomes[-1] != term.value:
            return trial
    return None


def _breakpoints(
    probe: _Probe, start: int, direction: int, domain: Domain, unusual: bool
) -> Iterator[tuple[int, int]]:
    """The nearest values beyond `start` at which `probe` changes, with the outcomes there."""
    low = domain.low if unusual else domain.usual_low
    high = domain.high if unusual else min(domain.high, _USUAL_LIMIT)
    step, end = direction * domain.step, high if direction > 0 else low
    here, seen = start, probe(start)
    for _ in range(_MOST_BREAKPOINTS):
        steps_left = (end - here) // step
        same, other, changed = 0, 0, seen
        while changed == seen and other < steps_left:
            same, other = other, min(other + 1 if other < 3 else other * 8, steps_left)
            changed = probe(here + other * step)
        if changed == seen:
            return
        while other - same > 1:
            middle = (same + other) // 2
            if (result := probe(here + middle * step)) == seen:
                same = middle
            else:
                other, changed = middle, result
        here, seen = here + other * step, changed
        yield here, seen[0]
