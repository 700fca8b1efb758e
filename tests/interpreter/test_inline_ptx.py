"""Inline PTX that waits for other programs, and PTX that is wrong."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from warploom.tools import api

KERNEL = """
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 1 : i32, ttg.target = "cuda:90"} {
  tt.func public @kernel(%p: !tt.ptr<i32>) {
    %id = tt.get_program_id x : i32
    %r = tt.elementwise_inline_asm "CODE" {constraints = "=r,l,r", packed_element = 1 : i32,
      pure = false} %p, %id : !tt.ptr<i32>, i32 -> i32
    tt.return
  }
}
"""
# The last program goes first. In its turn, one thread of each appends its id to a number.
TURNS = """{ .reg .pred p; .reg .b32 t, turn; sub.u32 turn, 2, $2;
  mov.u32 t, %tid.x; setp.ne.u32 p, t, 0; @p bra done;
  wait: ld.acquire.gpu.global.b32 t, [$1]; setp.ne.u32 p, t, turn; @p bra wait;
  ld.global.b32 t, [$1 + 4]; mad.lo.u32 t, t, 10, $2; st.global.b32 [$1 + 4], t;
  red.release.gpu.global.add.u32 [$1], 1; done: }"""


def run(code, grid=3):
    memory = np.zeros(2, np.int32)
    module = api.parse(KERNEL.replace("CODE", code.replace("\n", " ")))
    api.interpret(module, grid, [memory], budget=1000)
    return memory.tolist()


def test_programs_take_turns():
    assert run(TURNS) == [3, 210]


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("red.release", "red.relaxed", "race"),
        ("ld.acquire", "ld.relaxed", "race"),
        ("[$1], 1", "[$1], 0", "deadlock"),
        ("b32 [$1 + 4]", "b32 [$1 + 8]", "out-of-bounds"),
        ("b32 [$1 + 4]", "b32 [$1 + 2]", "misaligned"),
        ("t, 10, $2", "t, 10, $0", "undefined"),
        ("st.global", "st.shared", "no-meaning"),
        ("@p bra done;", "@p bra done; vote.sync.all.pred p, p, -1;", "no-meaning"),
    ],
)
def test_a_planted_fault_is_found(old, new, kind):
    with pytest.raises(api.Fault) as caught:
        run(TURNS.replace(old, new))
    assert caught.value.kind == kind


NAMES = "add mul.wide fma.rn cvt.rn cvt.rzi setp.lt selp mov ld st atom.add shfl.sync.up prmt bra"
TYPES = ".b32 .s64 .f32 .f16x2 .pred .u8 .f32.s32 .e4m3x2.f32 .s32.f16"
OPERANDS = "$0 $2 $7 p !p 1 1.5 0f3F800000 [$1] [$1+4] {$0,$2} $0|p %tid.x again _ ("
STATEMENTS = st.builds(
    lambda name, type, operands: f"{name}{type} {', '.join(operands)};",
    st.sampled_from(NAMES.split()),
    st.sampled_from(TYPES.split()),
    st.lists(st.sampled_from(OPERANDS.split()), max_size=5),
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(STATEMENTS)
def test_any_statement_runs_or_is_an_error_at_its_op(statement):
    try:
        run(f".reg .pred p; again: {statement}", 1)
    except api.Fault as fault:
        assert fault.op.name == "tt.elementwise_inline_asm"
