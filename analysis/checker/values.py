"""The values that the checker computes with.

Every run is concrete: each input has a number. A `Term` remembers how its number follows from
the inputs, so that the search can find others that take a branch the other way.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import IntFlag
from itertools import repeat
from typing import Any

Value = Any
"""An int, a `Term`, a `Buffer`, a `Pending` register value, or `Lanes` of those."""

Function = Callable[..., int | None]


class Taint(IntFlag):
    GUESSED = 1
    """The checker chose the number, but the kernel computes it: it may be impossible."""
    UNDEFINED = 2
    """Poison, or a division by zero: the kernel was not meant for these inputs."""


class Term:
    """A number that depends on inputs. With no `function`, it is an input itself."""

    __slots__ = ("arguments", "depth", "function", "inputs", "taint", "value")

    def __init__(
        self,
        value: int,
        inputs: int,
        taint: int = 0,
        function: Function | None = None,
        arguments: Sequence[Term | int] = (),
        depth: int = 0,
    ) -> None:
        self.value = value
        self.inputs = inputs
        """One bit for each input that it depends on."""
        self.taint = taint
        self.function = function
        self.arguments = arguments
        self.depth = depth


class Lanes(list[Value]):
    """One value for each thread of a strand."""

    __slots__ = ()


def select(condition: int, first: int, second: int) -> int:
    return first if condition else second


def number(value: Term | int) -> int:
    return value.value if isinstance(value, Term) else value


def parts_of(root: Term) -> list[Term]:
    terms, seen = [root], {root}
    for term in terms:
        for argument in term.arguments:
            if isinstance(argument, Term) and argument not in seen:
                seen.add(argument)
                terms.append(argument)
    return terms


def is_same(first: Term, second: Term) -> bool:
    """Whether both are computed in the same way from the same inputs."""
    pairs, seen = [(first, second)], set[tuple[Term, Term]]()
    for left, right in pairs:
        if left.function is not right.function or left.inputs != right.inputs:
            return False
        for a, b in zip(left.arguments, right.arguments, strict=True):
            if not isinstance(a, Term) or not isinstance(b, Term):
                if a != b:
                    return False
            elif a is not b and (a, b) not in seen:
                seen.add((a, b))
                pairs.append((a, b))
    return True


def calculate(function: Function, arguments: Sequence[Term | int]) -> Term | int:
    numbers: list[int] = []
    inputs = taint = depth = 0
    for argument in arguments:
        if isinstance(argument, Term):
            numbers.append(argument.value)
            inputs |= argument.inputs
            taint |= argument.taint
            depth = max(depth, argument.depth)
        else:
            numbers.append(argument)
    result = function(*numbers)
    if result is None:
        return Term(0, inputs, taint | Taint.UNDEFINED.value, function, arguments, depth + 1)
    result = int(result)
    return Term(result, inputs, taint, function, arguments, depth + 1) if inputs | taint else result


def recalculated(root: Term, number_of: Callable[[int], int]) -> Term:
    """The same computation, on other numbers for the inputs."""
    new: dict[Term | int, Term | int] = {}
    for term in sorted(parts_of(root), key=lambda term: term.depth):
        if term.function is not None:
            new[term] = calculate(term.function, [new.get(each, each) for each in term.arguments])
        elif term.inputs:
            new[term] = Term(number_of(term.inputs.bit_length() - 1), term.inputs, term.taint)
    result = new.get(root, root)
    return result if isinstance(result, Term) else Term(result, 0)


def guarded(term: Term, guards: Sequence[Term]) -> Term:
    """It differs from `term` in that it keeps its outcome once a guard does not."""
    for guard in guards:
        sides = (term, term.value) if guard.value else (term.value, term)
        kept = calculate(select, (guard, *sides))
        assert isinstance(kept, Term)
        term = kept
    return term


def connected(term: Term, others: Sequence[Term]) -> list[Term]:
    """Those that share an input with `term`, or with another that does."""
    inputs, found = term.inputs, list[Term]()
    while len(more := [each for each in others if each.inputs & inputs]) > len(found):
        found = more
        for each in found:
            inputs |= each.inputs
    return found


def lanewise(function: Callable[[Sequence[Value]], Value], arguments: Sequence[Value]) -> Value:
    """Apply `function` once, or once for each thread if some argument differs between them."""
    for argument in arguments:
        if type(argument) is Lanes:
            columns = [a if type(a) is Lanes else [a] * len(argument) for a in arguments]
            return uniform([function(row) for row in zip(*columns, strict=True)])
    return function(arguments)


def uniform(values: list[Value]) -> Value:
    return values[0] if values.count(values[0]) == len(values) else Lanes(values)


def is_plain(value: Value) -> bool:
    """An int, or one for each thread."""
    return type(value) is int or (type(value) is Lanes and set(map(type, value)) == {int})


def on_plain_lanes(function: Function, *operands: Value) -> Value:
    """A fast way for the arithmetic on thread ids. `None` where it does not apply."""
    if Lanes not in map(type, operands) or not all(map(is_plain, operands)):
        return None
    results = list(map(function, *(v if type(v) is Lanes else repeat(v) for v in operands)))
    return None if None in results else uniform(results)
