"""What the checker proves of a condition, against trying every pair of 4-bit inputs."""

from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from warploom.analysis.checker.operators import operator_of
from warploom.analysis.checker.proofs import is_constant
from warploom.analysis.checker.solver import Domain
from warploom.analysis.checker.values import Term, calculate, number, select
from warploom.tools import api

NAMES = ["addi", "subi", "muli", "divsi", "divui", "remsi", "remui", "andi", "xori", "shli"]
NAMES += ["minsi", "maxsi", "minui", "maxui"]
TESTS = ["eq", "ne", "slt", "sge", "ult", "ugt"]


def functions(width):
    lines = [f"arith.{name} %x, %x" for name in NAMES]
    lines += [f"arith.cmpi {name}, %x, %x" for name in TESTS]
    body = "".join(f"%v{i} = {line} : i{width}\n" for i, line in enumerate(lines))
    body += f"%u = arith.extui %x : i{width} to i64\n%s = arith.extsi %x : i{width} to i64\n"
    body += f"%t = arith.trunci %u : i64 to i{width}\n"
    (function,) = api.parse(f"func.func @f(%x: i{width}) {{\n{body}return\n}}").ops
    pairs = zip([*NAMES, *TESTS, "extui", "extsi", "trunci"], function.body.ops, strict=False)
    return {name: operator_of(op, 0) for name, op in pairs} | {"select": select}


SMALL, WIDE = functions(4), functions(32)


def evaluate(tree, table, inputs):
    if not isinstance(tree, tuple):
        return inputs.get(tree, tree)
    return calculate(table[tree[0]], [evaluate(part, table, inputs) for part in tree[1:]])


def is_proved(tree, table, width, sums_wrap=True):
    term = evaluate(tree, table, {"x": Term(1, 1), "y": Term(2, 2)})
    domains = [Domain(0, 1, 1, 0, width)] * 2
    return isinstance(term, Term) and is_constant(term, domains, {}, sums_wrap=sums_wrap)


def comparisons(numbers):
    return st.tuples(st.sampled_from(TESTS), numbers, numbers)


NUMBERS = st.recursive(
    st.sampled_from(["x", "y"]) | st.integers(-8, 7),
    lambda inner: (
        st.tuples(st.sampled_from(NAMES), inner, inner | st.integers(1, 4))
        | st.tuples(st.just("trunci"), st.tuples(st.sampled_from(["extui", "extsi"]), inner))
        | st.tuples(st.just("select"), comparisons(inner), inner, inner)
    ),
    max_leaves=6,
)


@given(comparisons(NUMBERS))
def test_what_is_proved_constant_is(tree):
    if is_proved(tree, SMALL, 4):
        inputs = ({"x": Term(x, 1), "y": Term(y, 2)} for x, y in product(range(-8, 8), repeat=2))
        terms = [evaluate(tree, SMALL, each) for each in inputs]
        assert len({number(term) for term in terms if not term.taint}) <= 1


START = ("muli", "x", 128)
TRIPS = ("select", ("slt", "x", "y"), ("addi", ("divui", ("subi", ("subi", "y", "x"), 1), 8), 1), 0)
END = ("addi", "x", ("muli", 8, ("subi", TRIPS, ("remui", TRIPS, 2))))


@pytest.mark.parametrize(
    ("tree", "sums_wrap", "expected"),
    [
        (("slt", START, ("addi", START, 64)), True, True),
        (("slt", START, ("addi", START, 128)), True, False),
        (("slt", START, 0), False, False),
        (("eq", "x", 2_000_000_000), False, False),
        (("slt", ("addi", END, 8), "y"), False, True),
        (("slt", ("addi", END, 7), "y"), False, False),
        (("ult", ("subi", ("minsi", ("addi", "x", 9), "y"), ("minsi", "x", "y")), 10), False, True),
        (("ult", ("subi", ("minsi", ("addi", "x", 9), "y"), ("minsi", "x", "y")), 9), False, False),
        (("eq", ("muli", ("divsi", START, 64), 64), START), True, True),
        (("slt", ("extui", "x"), ("extsi", "x")), True, True),
    ],
)
def test_guards_and_remainders_of_loops(tree, sums_wrap, expected):
    assert is_proved(tree, WIDE, 32, sums_wrap) == expected
