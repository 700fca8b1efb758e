"""Rounding, against exact arithmetic on fractions."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from warploom.interpreter import elements as el

MODES = st.sampled_from(["rn", "rz", "rm", "rp"])


def exactly_rounded(number, dtype, mode):
    """Of a fraction that is within the range of `dtype`."""
    limits, exponent = el.limits(dtype), el.limits(dtype).minexp
    while abs(number) >= Fraction(2) ** (exponent + 1):
        exponent += 1
    unit = Fraction(2) ** (exponent - limits.nmant)
    whole = {"rn": round, "rz": int, "rm": lambda x: x // 1, "rp": lambda x: -(-x // 1)}[mode]
    return whole(number / unit) * unit


def fraction(array):
    return Fraction(el.widened(array).item())


@pytest.mark.parametrize("dtype", [el.F32, el.F16, el.BF16, el.E4M3, el.E5M2], ids=str)
@given(number=st.floats(-440, 440), mode=MODES)
def test_a_conversion_rounds_once(dtype, number, mode):
    found = el.rounded(np.array([number]), dtype, mode)
    assert fraction(found) == exactly_rounded(Fraction(number), dtype, mode)


@pytest.mark.parametrize("dtype", [el.F64, el.F32, el.F16, el.BF16], ids=str)
@given(numbers=st.tuples(*[st.floats(2**-10, 100) | st.floats(-100, -(2**-10))] * 3), mode=MODES)
def test_a_fused_multiply_add_rounds_once(dtype, numbers, mode):
    a, b, c = (el.rounded(np.array([number]), dtype) for number in numbers)
    exact = fraction(a) * fraction(b) + fraction(c)
    assert fraction(el.fma(a, b, c, mode)) == exactly_rounded(exact, dtype, mode)


@pytest.mark.parametrize("dtype", [el.F64, el.F32, el.BF16], ids=str)
@given(number=st.integers(-(2**63), 2**63 - 1), mode=MODES)
def test_an_integer_becomes_the_float_next_to_it(dtype, number, mode):
    found = el.from_integer(np.array([number]), dtype, mode)
    assert fraction(found) == exactly_rounded(Fraction(number), dtype, mode)
