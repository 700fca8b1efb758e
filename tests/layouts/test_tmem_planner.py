"""The planned messages against those in Triton's PTX, and against the PTX ISA's figures."""

import random

import pytest
from corpus import each_dump
from hypothesis import given
from hypothesis import strategies as st
from judges import needs_triton
from judges.ptx_machine import CELLS

from warploom.analysis.cost.register_budget import RegisterBudgets
from warploom.analysis.memory.tmem_accesses import messages_between, tile_access
from warploom.layouts import LinearLayout, NoLayout, tensor_memory
from warploom.layouts.tmem_messages import SHAPES, half_budget_limit, plan_messages
from warploom.tools import api


def planned(ttgir):
    module = api.parse(ttgir)
    budgets = RegisterBudgets(module)
    return sorted(
        (
            "ld" if is_load else "st",
            message.shape.name,
            message.repeat,
            message.packing == "unpacked",
            message.offset,
            message.second_half,
        )
        for op, buffer, tile, is_load in filter(None, map(tile_access, module.walk()))
        for message in messages_between(tile.type, buffer.type, budgets.for_messages(op))
    )


def emitted(ttgir):
    from tmem_tiles import compiled, messages_in

    return messages_in(compiled(ttgir)[0])


@needs_triton
@pytest.mark.parametrize("path", each_dump("triton-3.9/*.sm100.ttgir.mlir"))
def test_the_plan_of_a_dump_is_what_triton_emits(path):
    text = path.read_text()
    if "tensor_memory" in text:
        assert planned(text) == emitted(text) != []
    else:
        assert planned(text) == []


@needs_triton
def test_the_plan_of_a_generated_tile_is_what_triton_emits():
    from tmem_tiles import every_tile

    choices, seen = random.Random(0), set()
    for tile in choices.sample(every_tile(widths=(16, 64, 128)), 40):
        if text := tile.ttgir(cap=choices.choice([None, 32, 80, 168])):
            plan = planned(text)
            assert plan == emitted(text), tile
            seen |= {message[1] for message in plan}
    assert seen == SHAPES.keys()


@needs_triton
@pytest.mark.parametrize(("cap", "warps"), [(None, 4), (None, 8), (72, 4)])
def test_a_partition_has_its_own_budget(cap, warps):
    from capped_kernels import Capped

    text = Capped(128, 256, cap, warps=warps, persistent=True, specialize=True).ttgir()
    assert "requestedRegisters" in text
    assert planned(text) == emitted(text)


@pytest.mark.parametrize(
    ("budget", "tile", "limit"), [(256, 128, 128), (256, 256, 64), (168, 128, 84), (80, 256, 40)]
)
def test_the_half_budget_rule(budget, tile, limit):
    assert half_budget_limit(budget, tile) == limit


@given(st.sampled_from(sorted(SHAPES)), st.integers(3, 8), st.integers(8, 256), st.randoms())
def test_messages_put_each_register_in_the_cell_of_its_element(name, bits, budget, choices):
    shape, columns = SHAPES[name], 1 << bits
    lanes = [divmod(cell, 1 << 16) for cell in shape.lanes] + [(0, columns // 2)]
    every = [(1 << bit, 0) for bit in range(5)] + [(0, 1 << bit) for bit in range(bits)]
    own = [step for step in every if step not in lanes[:5]]
    choices.shuffle(own)
    registers = LinearLayout(
        {"register": own, "lane": lanes[:5], "warp": [(32, 0), (64, 0)], "block": []},
        (128, columns),
    )
    memory = tensor_memory.matrix(128, columns, 1, False, False, (), (128, columns))
    messages = plan_messages(registers, memory, 32, budget)
    assert sorted(r for message in messages for r in message.sources) == list(range(1 << len(own)))
    for message in messages:
        assert message.shape is shape
        assert message.registers <= budget // 2
        for lane in (0, 7, 21, 30):
            start = message.offset + lane // 16 * (message.second_half or 0)
            for index, register in enumerate(message.sources):
                row, column = CELLS[name](lane, index)
                cell = row + (start >> 16), column + start % (1 << 16)
                assert registers.apply(register=register, lane=lane) == cell


def test_warps_that_leave_their_rows_have_no_plan():
    rows = [(1 << bit, 0) for bit in range(7)]
    bases = {"register": [], "lane": rows[2:], "warp": rows[:2], "block": []}
    memory = tensor_memory.matrix(128, 1, 1, False, False, (), (128, 1))
    assert isinstance(plan_messages(LinearLayout(bases, (128, 1)), memory, 32, 256), NoLayout)
