"""Atomics of one op take effect in the order of its elements, however many share an address."""

import ml_dtypes
import numpy as np
import pytest

from warploom.dialects.tt import RMWOp
from warploom.interpreter.accesses import combined
from warploom.interpreter.ops.pointers import COMBINATIONS


@pytest.mark.parametrize(
    ("kind", "dtype", "scale"),
    [
        (RMWOp.ADD, np.int32, 2**29),
        (RMWOp.MAX, np.int32, 100),
        (RMWOp.EXCH, np.int64, 100),
        (RMWOp.FADD, np.float32, 1),
        (RMWOp.FADD, np.float32, 1e-38),
        (RMWOp.FADD, np.float16, 1),
        (RMWOp.FADD, ml_dtypes.bfloat16, 1),
    ],
)
def test_a_crowded_address_gives_what_one_element_after_another_does(kind, dtype, scale):
    chance, combine = np.random.default_rng(0), COMBINATIONS[kind]
    indices = chance.choice(4, 200, p=[0.6, 0.3, 0.08, 0.02])
    memory, values = ((chance.uniform(-3, 3, n) * scale).astype(dtype) for n in (4, 200))
    expected, olds = memory.copy(), np.empty_like(values)
    for position, index in enumerate(indices):
        olds[position] = expected[index]
        expected[index] = combine(expected[[index]], values[[position]])[0]
    assert combined(memory, indices, [values], combine).tobytes() == olds.tobytes()
    assert memory.tobytes() == expected.tobytes()
