"""The stated facts that fit one kernel, and arguments that satisfy them."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence

from xdsl.dialects.builtin import NameLoc
from xdsl.ir import BlockArgument, SSAValue

from ...ir.interfaces import Arithmetic
from ...syntax.source import spelling_of
from .facts import Fact, FactError, Number
from .findings import Signature
from .kernels import Kernel
from .operators import EQUAL, Comparison, Operator
from .scalars import domain_of, width_of
from .solver import Domain, satisfy
from .values import Term, number, recalculated


def _named(kernel: Kernel) -> dict[str, BlockArgument]:
    """By the names in the kernel's source, else by those in the IR, else as `arg0` and so on."""
    arguments = [each for each in kernel.body.blocks[0].args if width_of(each.type)]
    pairs = [(at.desc.data, each) for each in arguments if isinstance(at := each.location, NameLoc)]
    pairs += (((spelling_of(each) or each.name_hint or "").lstrip("%"), each) for each in arguments)
    pairs += ((f"arg{each.index}", each) for each in arguments)
    named: dict[str, BlockArgument] = {}
    for name, argument in pairs:
        if name[:1].isidentifier():
            named.setdefault(name, argument)
    return named


def signature_of(kernel: Kernel) -> Signature:
    names: dict[BlockArgument, tuple[str, ...]] = {}
    for name, argument in _named(kernel).items():
        names[argument] = (*names.get(argument, ()), name)
    return Signature(kernel.name, tuple(names.values()))


class Premises:
    """Raises FactError if no arguments are found that satisfy `facts`, which all fit `kernel`."""

    def __init__(self, kernel: Kernel, facts: Sequence[Fact]) -> None:
        self._kernel, self._divisors = kernel, kernel.divisors
        self._named = _named(kernel)
        self.facts = facts
        self.arguments = [*{self._named[n]: None for fact in self.facts for n in fact.names}]
        self.domains = dict(zip(self.arguments, self._domains(self.facts), strict=True))
        if (least := self._solve(self.facts, {})) is None:
            raise FactError(self._conflict())
        self.least = least
        """Small numbers that satisfy them."""

    def conditions(self, values: Mapping[SSAValue, Number]) -> list[Number]:
        return self._conditions(self.facts, values)

    def near(self, numbers: Mapping[SSAValue, int]) -> dict[SSAValue, int]:
        """Numbers for `arguments` that satisfy them."""
        return self._solve(self.facts, numbers) or self.least

    def _conditions(self, facts: Sequence[Fact], values: Mapping[SSAValue, Number]) -> list[Number]:
        named = {name: values[each] for name, each in self._named.items() if each in values}
        return [condition for fact in facts for condition in fact.conditions(named)]

    def _on_inputs(self, facts: Sequence[Fact]) -> list[Number]:
        inputs = (Term(1, 1 << index) for index in range(len(self.arguments)))
        return self._conditions(facts, dict(zip(self.arguments, inputs, strict=True)))

    def _domains(self, facts: Sequence[Fact]) -> list[Domain]:
        conditions = [each for each in self._on_inputs(facts) if isinstance(each, Term)]
        return [
            _narrowed(
                domain_of(argument.type, self._divisors.get(argument, 1)),
                [each for each in conditions if each.inputs == 1 << index],
            )
            for index, argument in enumerate(self.arguments)
        ]

    def _solve(
        self, facts: Sequence[Fact], start: Mapping[SSAValue, int]
    ) -> dict[SSAValue, int] | None:
        domains = self._domains(facts)
        if any(domain.low > domain.high for domain in domains):
            return None
        numbers: dict[int, int] = {}
        for index, (low, high, step, *_) in enumerate(domains):
            wanted = start.get(self.arguments[index], step)
            numbers[index] = min(max(wanted + -wanted % step, low), high)
        found = satisfy(self._on_inputs(facts), numbers, domains)
        return None if found is None else {self.arguments[i]: n for i, n in found.items()}

    def _conflict(self) -> str:
        needed = list(self.facts)
        for fact in self.facts:
            if self._solve(rest := [each for each in needed if each is not fact], {}) is None:
                needed = rest
        text = " together with ".join(f"'{fact.text}'" for fact in needed)
        self._divisors = {}
        names = [name for fact in needed for name in fact.names] if self._solve(needed, {}) else []
        for name in dict.fromkeys(names):
            if (divisor := self._kernel.divisors.get(self._named[name], 1)) > 1:
                text += f"; it was compiled for {name} % {divisor} == 0"
        return f"found no arguments of '{self._kernel.name}' that satisfy {text}"


def _narrowed(domain: Domain, conditions: Sequence[Term]) -> Domain:
    """By the bounds and the divisors among `conditions`, which rest on no other input."""
    step = math.lcm(domain.step, *(n for each in conditions for n in _divisor(each)))
    if domain.width:
        low, high = -(1 << domain.width - 1), (1 << domain.width - 1) - 1
    else:
        low = int(not all(recalculated(each, lambda _: 0).value for each in conditions))
        high = int(all(recalculated(each, lambda _: 1).value for each in conditions))
    for condition in conditions:
        left, right = condition.arguments[0], condition.arguments[-1]
        bound = right if _is_input(left) else left if _is_input(right) else None
        if isinstance(function := condition.function, Comparison) and isinstance(bound, int):
            below, at, above = (
                function(*(n if _is_input(each) else bound for each in (left, right)))
                for n in (bound - 1, bound, bound + 1)
            )
            low = low if below else max(low, bound + (not at))
            high = high if above else min(high, bound - (not at))
    low, high = low + -low % step, high - high % step
    return Domain(low, high, step, max(low, 0) if high >= 0 else low, domain.width)


def _is_input(value: Number) -> bool:
    return isinstance(value, Term) and value.function is None and bool(value.inputs)


def _divisor(condition: Term) -> Iterator[int]:
    """Of `n % 16 == 0`."""
    left, right = condition.arguments[0], condition.arguments[-1]
    if condition.function is EQUAL and isinstance(left, Term) and right == 0:
        kind = left.function.kind if isinstance(left.function, Operator) else None
        is_remainder = kind is Arithmetic.SIGNED_REMAINDER and _is_input(left.arguments[0])
        if is_remainder and isinstance(left.arguments[1], int):
            yield abs(number(left.arguments[1])) or 1
