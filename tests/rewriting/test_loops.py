"""Each loop transformation keeps what a loop computes, and Triton compiles what it makes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from judges import needs_triton

from warploom import rewriting as rw
from warploom.dialects import tt
from warploom.tools import api

# It loads and stores by trip, so a trip too many leaves the arrays, and one too few a zero.
KERNEL = """
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
tt.func public @kernel(%x: !tt.ptr<i32>, %out: !tt.ptr<i32>, %last: !tt.ptr<i32>, %lb: i32, %ub: i32, %step: i32, %d: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %three = arith.constant 3 : i32
  CONSTANTS
  %end:2 = scf.for SIGN %i = BOUNDS iter_args(%trip = %zero, %sum = %one) -> (i32, i32) : i32 {
    %twice = arith.addi %d, %d : i32
    %share = arith.divsi %twice, %d : i32
    %first = tt.load %x : !tt.ptr<i32>
    %from = tt.addptr %x, %trip : !tt.ptr<i32>, i32
    %next = arith.addi %trip, %one : i32
    %loaded = tt.load %from : !tt.ptr<i32>
    %mixed = arith.xori %loaded, %i : i32
    %scaled = arith.muli %sum, %three : i32
    %fixed = arith.addi %share, %first : i32
    %term = arith.addi %mixed, %fixed : i32
    %total = arith.addi %scaled, %term : i32
    %to = tt.addptr %out, %trip : !tt.ptr<i32>, i32
    tt.store %to, %total : !tt.ptr<i32>
    scf.yield %next, %total : i32, i32
  }
  tt.store %last, %end#1 : !tt.ptr<i32>
  tt.return
}
}
"""  # noqa: E501


def kernel(bounds=(), is_unsigned=False):
    names = ["%low", "%high", "%by"] if bounds else ["%lb", "%ub", "%step"]
    constants = [f"{n} = arith.constant {v} : i32" for n, v in zip(names, bounds, strict=False)]
    text = KERNEL.replace("CONSTANTS", "\n".join(constants))
    text = text.replace("SIGN", "unsigned" * is_unsigned)
    return api.parse(text.replace("BOUNDS", "{} to {} step {}".format(*names)))


def named(loop, name):
    return next(op.results[0] for op in loop.walk() if name in [r.name_hint for r in op.results])


def pipelined(loop, lead):
    ops = list(loop.body.block.ops)[:-1]
    early = {named(loop, name).owner for name in ("from", "next", "loaded")}
    rw.software_pipeline(loop, {op: 0 if op in early else lead for op in ops})


def versioned(loop):
    builder = rw.Builder.before(loop)
    fast, slow = rw.version(loop, builder.compare("sgt", loop.ub, 4))
    rw.unroll(fast, 2)
    rw.peel(slow)


def recomputed(loop):
    """Stores by the next trip's number less one, in place of its own."""
    to = named(loop, "to").owner
    builder = rw.Builder.before(to)
    to.operands[1] = builder.sub(rw.value_after(builder, loop, to.operands[1], 3), 3)


CHANGES = {
    "peel": rw.peel,
    "peel the last": lambda loop: rw.peel(loop, last=True),
    "unroll by 2": lambda loop: rw.unroll(loop, 2),
    "unroll by 3": lambda loop: rw.unroll(loop, 3),
    "hoist invariants": rw.hoist_invariants,
    "hoist a load": lambda loop: rw.hoist(loop, [named(loop, "first").owner], guarded=True),
    "version": versioned,
    "look ahead": recomputed,
    "pipeline by 1": lambda loop: pipelined(loop, 1),
    "pipeline by 3": lambda loop: pipelined(loop, 3),
}


@st.composite
def ranges(draw):
    """Bounds, near both ends of `i32` too, whose counter never overflows."""
    step, length = draw(st.integers(1, 5)), draw(st.integers(-3, 20))
    is_unsigned = draw(st.booleans())
    least, most = (0, 2**32) if is_unsigned else (-(2**31), 2**31)
    lb = draw(st.sampled_from([least + 3, 4, 2**31 - 9 if is_unsigned else -7, most - 26]))
    return (lb, lb + length, step), is_unsigned


def computed(module, bounds):
    trips = len(range(*bounds))
    x = np.arange(5, 5 + trips, dtype=np.int32) ** 2
    out, last = np.zeros(trips, np.int32), np.zeros(1, np.int32)
    api.interpret(module, 1, [x, out, last, *bounds, 7 if trips else 0])
    return out.tolist(), last.item()


@pytest.mark.parametrize("change", CHANGES)
@given(loop_range=ranges(), is_constant=st.booleans())
def test_a_change_keeps_what_the_loop_computes(change, loop_range, is_constant):
    bounds, is_unsigned = loop_range
    module = kernel(bounds if is_constant else (), is_unsigned)
    before, expected = api.to_text(module), computed(module, bounds)
    try:
        CHANGES[change](rw.loops_in(module)[0])
    except rw.Refusal:
        assert is_constant and len(range(*bounds)) < 3
        return
    assert api.to_text(module) != before
    assert computed(api.parse(api.to_text(module)), bounds) == expected


def test_a_load_that_runs_ahead_unguarded_is_noticed():
    module = kernel()
    pipelined(rw.loops_in(module)[0], 1)
    for load in (op for op in module.walk() if isinstance(op, tt.LoadOp) and op.mask):
        load.set_mask(rw.Builder.before(load).constant(1, load.mask))
    with pytest.raises(api.Fault, match="out of bounds"):
        computed(module, (0, 4, 1))


@needs_triton
@pytest.mark.parametrize("change", CHANGES)
def test_triton_compiles_the_result(change):
    from judges import triton_opt

    module = kernel()
    CHANGES[change](rw.loops_in(module)[0])
    assert b"st.global" in triton_opt.compile_onward(triton_opt.parse(api.to_text(module)), "ptx")
