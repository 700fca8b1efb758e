"""cse and canonicalize keep every effect and every value, and Triton takes their output."""
# ruff: noqa: B023 (each lambda is called in the iteration that makes it)

from collections import Counter
from math import prod

import numpy as np
import pytest
from corpus import each_dump
from hypothesis import given
from hypothesis import strategies as st
from judges import needs_triton
from xdsl.dialects.builtin import ModuleOp, i32
from xdsl.ir import Block, Region

from warploom.dialects import effects, tt
from warploom.syntax.text import parse, to_text
from warploom.tools import api

DUMPS = [
    "attention_forward.sm90.ttgir",
    "matmul_warp_specialized.sm100.synced",
    "transpose.sm90.ttgir",
]


def _lasting_effects(module):
    """How many ops of each name write or synchronise, unallocated scratch aside."""
    return Counter(
        op.name
        for op in module.walk()
        for effect in effects.effects_of(op) or ()
        if isinstance(effect, effects.Action | effects.Barrier)
        and not isinstance(effect, effects.Read)
        and (
            "allocation.offset" in op.attributes
            or not op.results
            or "tensor" not in str(op.results[0].type)
        )
    )


@needs_triton
@pytest.mark.parametrize("path", each_dump(*(f"triton-3.9/{name}.mlir" for name in DUMPS)))
def test_triton_compiles_the_result(path):
    from judges import triton_opt

    module = parse(path.read_text())
    before = _lasting_effects(module)
    api.run_pipeline(module, "canonicalize,cse")
    assert _lasting_effects(module) == before
    stage = path.suffixes[-2].lstrip(".")
    assert b".entry" in triton_opt.compile_onward(triton_opt.parse(to_text(module)), "ptx", stage)


@st.composite
def shape_programs(draw):
    """A function that rearranges its argument in many ways, some of them twice."""
    block = Block(arg_types=[tt.tensor([2, 2, 4], i32), i32])
    values = [block.args[0]]
    for _ in range(draw(st.integers(1, 12))):
        value = draw(st.sampled_from(values[-3:]))
        shape = tt.shape_of(value.type)
        count = prod(shape)
        twins = [other for other in values if other.type == value.type]
        choices = [
            lambda: tt.TransOp(value, draw(st.permutations(range(len(shape))))),
            lambda: tt.ReshapeOp(value, draw(st.sampled_from([[count], [1, count], shape[::-1]]))),
            lambda: tt.ExpandDimsOp(value, draw(st.integers(0, len(shape)))),
            lambda: tt.BroadcastOp(value, [max(size, 2) if count < 64 else size for size in shape]),
            lambda: tt.JoinOp(value, draw(st.sampled_from(twins))),
            lambda: tt.SplatOp(block.args[1], shape),
        ]
        if len(shape) > 1 and shape[-1] == 2:
            choices += [lambda: tt.SplitOp(value)] * 3
        block.add_op(op := draw(st.sampled_from(choices))())
        values += op.results
    kept = values[::-2]
    block.add_op(tt.ReturnOp(*kept))
    signature = block.arg_types, [value.type for value in kept]
    return ModuleOp([tt.FuncOp("f", signature, Region(block))])


def _evaluate(module):
    block = module.body.block.first_op.body.block
    known = dict(zip(block.args, [np.arange(16).reshape(2, 2, 4), -1], strict=True))
    for op in block.ops:
        inputs = [known[operand] for operand in op.operands]
        match op:
            case tt.ReturnOp():
                return [array.tolist() for array in inputs]
            case tt.TransOp():
                outputs = [inputs[0].transpose(op.order.get_values())]
            case tt.ReshapeOp() | tt.ExpandDimsOp():
                outputs = [inputs[0].reshape(tt.shape_of(op.result.type))]
            case tt.BroadcastOp() | tt.SplatOp():
                outputs = [np.broadcast_to(inputs[0], tt.shape_of(op.result.type))]
            case tt.JoinOp():
                outputs = [np.stack(inputs, -1)]
            case tt.SplitOp():
                outputs = [inputs[0][..., 0], inputs[0][..., 1]]
        known.update(zip(op.results, outputs, strict=True))


@pytest.mark.parametrize("name", ["cse", "canonicalize"])
@given(module=shape_programs())
def test_values_are_kept_and_a_second_run_changes_nothing(name, module):
    expected = _evaluate(module)
    api.run_pipeline(module, name)
    assert _evaluate(module) == expected
    once = to_text(module)
    api.run_pipeline(module, name)
    assert to_text(module) == once
