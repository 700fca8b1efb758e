"""What the user states about the arguments of kernels, such as `matmul: K % 64 == 0`."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import reduce
from typing import NamedTuple

from ...dialects.arith.integers import divide_towards_zero
from ...ir.interfaces import Arithmetic
from ...syntax.words import listed
from .findings import Signature
from .operators import DIFFERS, EQUAL, LESS, Comparison, Extremum, Operator
from .values import Term, calculate, select

_LONGEST = 500
_WIDTH = 128
"""Nothing in a fact wraps around."""
_KERNEL = re.compile(r"\s*@?([\w.$-]+)\s*:")
_NAME = re.compile(
    r"(?<![\w.])(?!(?:and|or|not|in|True|False)\b|(?:min|max)\s*\()[A-Za-z_][\w.$]*", re.ASCII
)
_SIGIL = re.compile(r"((?:^|[-+*/%&|^<>=(,\[]|\b(?:and|or|not)\b)\s*)%(?=[A-Za-z_])")
_ALLOWED = "comparisons of integers, with + - * // % & | << >>, min, max, in, and, or and not"

Number = Term | int


class FactError(ValueError):
    """A fact is malformed, or no arguments can satisfy it."""


def _quotient(a: int, b: int) -> int:
    return divide_towards_zero(a, b) if b else 0


def _remainder(a: int, b: int) -> int:
    return a - b * _quotient(a, b)


def _bounded(function: Callable[[int, int], int]) -> Operator:
    def checked(a: int, b: int) -> int | None:
        is_small = 0 <= b < _WIDTH and a.bit_length() <= _WIDTH
        return function(a, b) if is_small else None

    return Operator(checked, None, _WIDTH)


# As in a kernel, a division rounds towards zero.
_BINARY: dict[type, Operator] = {
    ast.Add: Operator(operator.add, Arithmetic.ADD, _WIDTH),
    ast.Sub: Operator(operator.sub, Arithmetic.SUBTRACT, _WIDTH),
    ast.Mult: Operator(operator.mul, Arithmetic.MULTIPLY, _WIDTH),
    ast.FloorDiv: Operator(_quotient, Arithmetic.DIVIDE, _WIDTH),
    ast.Mod: Operator(_remainder, Arithmetic.SIGNED_REMAINDER, _WIDTH),
    ast.BitAnd: Operator(int.__and__, Arithmetic.AND, _WIDTH),
    ast.BitOr: Operator(int.__or__, None, _WIDTH),
    ast.LShift: _bounded(lambda a, b: a << b),
    ast.RShift: _bounded(lambda a, b: a >> b),
    ast.Pow: _bounded(pow),
}
_COMPARISONS: dict[type, Comparison] = {
    ast.Eq: EQUAL,
    ast.NotEq: DIFFERS,
    ast.Lt: LESS,
    ast.LtE: Comparison(operator.le),
    ast.Gt: Comparison(operator.gt),
    ast.GtE: Comparison(operator.ge),
}
_EXTREMA = {"min": Extremum(min, None, _WIDTH), "max": Extremum(max, None, _WIDTH)}


class Fact(NamedTuple):
    text: str
    kernel: str | None
    """The name of the only kernel that it is about."""
    names: tuple[str, ...]
    tree: ast.expr
    """In it, `_0` stands for the first of `names`."""

    def fits(self, signature: Signature) -> bool:
        names = {name for names in signature.arguments for name in names}
        return self.kernel in (None, signature.kernel) and names.issuperset(self.names)

    def conditions(self, numbers: Mapping[str, Number]) -> list[Number]:
        """All are 1 if it holds."""
        values = {f"_{index}": numbers[name] for index, name in enumerate(self.names)}
        return list(_conjuncts(self.tree, values))


def misfits(facts: Sequence[Fact], kernels: Iterable[Signature]) -> Iterator[str]:
    """A message for each fact that fits none of `kernels`."""
    kernels = list(dict.fromkeys(kernels))
    for fact in dict(zip((fact.text for fact in facts), facts, strict=True)).values():
        if any(map(fact.fits, kernels)):
            continue
        named = [each for each in kernels if fact.kernel in (None, each.kernel)]
        arguments = [names for each in named for names in each.arguments]
        unknown = [name for name in fact.names if not any(name in each for each in arguments)]
        if fact.kernel and not named:
            why = f"none is named '{fact.kernel}'{_hint(fact.kernel, (k.kernel for k in kernels))}"
        elif unknown:
            hint = _hint(unknown[0], (names[0] for names in arguments))
            why = f"none has an integer argument '{unknown[0]}'{hint}"
        else:
            why = f"none has all of {listed(fact.names)}"
        yield f"the fact '{fact.text}' fits no kernel: {why}"


def _hint(name: str, known: Iterable[str]) -> str:
    names = list(dict.fromkeys(known))
    by_case = {each.lower(): each for each in names}
    if close := get_close_matches(name.lower(), by_case, n=1):
        return f"; did you mean '{by_case[close[0]]}'?"
    return f"; there is only {listed(names)}" if 0 < len(names) <= 8 else ""


def parse_facts(text: str) -> list[Fact]:
    """`;` separates facts. So does `,`, which keeps the kernel that is named in front of them."""
    facts: list[Fact] = []
    for part in filter(None, map(str.strip, text.split(";"))):
        if len(part) > _LONGEST:
            raise FactError(f"a fact may have {_LONGEST} characters, but one has {len(part)}")
        prefix = _KERNEL.match(part)
        kernel, rest = (prefix[1], part[prefix.end() :]) if prefix else (None, part)
        facts += (_fact(each.strip(), kernel) for each in _at_commas(rest))
    if not facts:
        raise FactError("expected a fact, such as 'n >= 1'")
    return facts


def _at_commas(text: str) -> Iterator[str]:
    start = depth = 0
    for position, character in enumerate(text):
        depth += (character in "([") - (character in ")]")
        if character == "," and not depth:
            yield text[start:position]
            start = position + 1
    yield text[start:]


def _fact(expression: str, kernel: str | None) -> Fact:
    text = f"{kernel}: {expression}" if kernel else expression
    names: dict[str, str] = {}
    bare = _SIGIL.sub(r"\1", expression)
    code = _NAME.sub(lambda name: names.setdefault(name[0], f"_{len(names)}"), bare)
    try:
        fact = Fact(text, kernel, tuple(names), ast.parse(code, mode="eval").body)
        fact.conditions(dict.fromkeys(names, 1))
    except (SyntaxError, ValueError, KeyError, RecursionError):
        hint = "write == for =" if re.search(r"[^<>=!]=(?!=)", code) else f"it takes {_ALLOWED}"
        raise FactError(f"cannot read the fact '{text}': {hint}") from None
    if not names:
        raise FactError(f"the fact '{text}' names no argument")
    return fact


def _all_of(first: Number, second: Number) -> Number:
    return calculate(select, (first, second, 0))


def _any_of(first: Number, second: Number) -> Number:
    return calculate(select, (first, 1, second))


def _truth(node: ast.expr, values: Mapping[str, Number]) -> Number:
    return reduce(_all_of, _conjuncts(node, values))


def _conjuncts(node: ast.expr, values: Mapping[str, Number]) -> Iterator[Number]:
    match node:
        case ast.BoolOp(ast.And(), parts):
            yield from (each for part in parts for each in _conjuncts(part, values))
        case ast.BoolOp(_, parts):
            yield reduce(_any_of, (_truth(part, values) for part in parts))
        case ast.UnaryOp(ast.Not(), operand):
            yield calculate(EQUAL, (_truth(operand, values), 0))
        case ast.Compare(left, [ast.In() | ast.NotIn() as how], [ast.Tuple(set_) | ast.List(set_)]):
            tests = [calculate(EQUAL, (_value(left, values), _value(n, values))) for n in set_]
            yield calculate(EQUAL, (reduce(_any_of, tests, 0), int(isinstance(how, ast.In))))
        case ast.Compare(left, comparisons, rights):
            for a, how, b in zip((left, *rights), comparisons, rights, strict=False):
                yield calculate(_COMPARISONS[type(how)], (_value(a, values), _value(b, values)))
        case ast.Name():
            yield calculate(DIFFERS, (_value(node, values), 0))
        case _:
            raise ValueError


def _value(node: ast.expr, values: Mapping[str, Number]) -> Number:
    match node:
        case ast.Name(name):
            return values[name]
        case ast.Constant(int(number)):
            return int(number)
        case ast.UnaryOp(ast.USub(), operand):
            return calculate(_BINARY[ast.Sub], (0, _value(operand, values)))
        case ast.BinOp(left, how, right):
            return calculate(_BINARY[type(how)], (_value(left, values), _value(right, values)))
        case ast.Call(ast.Name(name), [left, right], []):
            return calculate(_EXTREMA[name], (_value(left, values), _value(right, values)))
        case _:
            raise ValueError
