"""Many accesses to one address: the order of atomics, and which mixtures are races."""

from contextlib import nullcontext

import ml_dtypes
import numpy as np
import pytest

from warploom.dialects.tt import RMWOp
from warploom.interpreter.accesses import combined
from warploom.interpreter.ops.pointers import COMBINATIONS
from warploom.tools import api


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


_ADD = "%sumN = tt.atomic_rmw add, relaxed, gpu, %x, %c1 : (!tt.ptr<i32>, i32) -> i32"
ACCESSES = {
    "s": "tt.store %x, %c1 : !tt.ptr<i32>",
    "l": "%loadedN = tt.load %x : !tt.ptr<i32>",
    "a": _ADD,
    "t": f"{_ADD} %ticketN = arith.addi %sumN, %c1 : i32",
}


@pytest.mark.parametrize(
    ("programs", "races"),
    [
        (["sa", "a"], True),  # one clears the sum while another adds to it
        (["a", "al"], True),  # the last reads a sum that may not be whole
        (["a", "as"], True),
        (["s", "s", "l"], True),
        (["s", "sl", "sl"], False),
        (["a", "a", "a"], False),
        (["sal", ""], False),
        (["t", "ts"], False),  # whoever draws the last ticket may reset the counter
    ],
)
def test_a_programs_own_access_hides_no_others(programs, races):
    lines = ["%c1 = arith.constant 1 : i32", "%id = tt.get_program_id x : i32"]
    for n, letters in enumerate(programs):
        body = " ".join(ACCESSES[each].replace("N", str(i)) for i, each in enumerate(letters))
        lines.append(f"%n{n} = arith.constant {n} : i32 %is{n} = arith.cmpi eq, %id, %n{n} : i32")
        lines.append(f"scf.if %is{n} {{ {body} }}")
    module = api.parse(f"tt.func public @f(%x: !tt.ptr<i32>) {{ {' '.join(lines)} tt.return }}")
    with pytest.raises(api.Fault, match="race between") if races else nullcontext():
        api.interpret(module, len(programs), [np.zeros(1, np.int32)])


# The order of the two partitions' atomics depends on the schedule.
PARTITIONS = """
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
tt.func public @f(%x: !tt.ptr<f32>, %a: f32, %b: f32) {
  ttg.warp_specialize(%x, %b)
  default {
    %0 = tt.atomic_rmw KIND, relaxed, gpu, %x, %a : (!tt.ptr<f32>, f32) -> f32
    ttg.warp_yield
  }
  partition0(%y: !tt.ptr<f32>, %c: f32) num_warps(1) {
    %1 = tt.atomic_rmw KIND, relaxed, gpu, %y, %c : (!tt.ptr<f32>, f32) -> f32
    ttg.warp_return
  } : (!tt.ptr<f32>, f32) -> ()
  tt.return
}}
"""


def test_an_atomic_sum_may_round_as_the_schedule_has_it():
    def result(kind, schedule=None):
        module, x = api.parse(PARTITIONS.replace("KIND", kind)), np.float32([2**-24])
        api.interpret(module, 1, [x, 2**-24, 1], schedule=schedule)
        return x.item()

    assert result("fadd") == result("fadd", "eager") != result("fadd", "lazy")
    with pytest.raises(api.Fault, match="depends on the schedule"):
        result("exch")
