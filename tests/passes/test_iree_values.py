"""The IREE passes keep what a program computes, in any order of the workers."""

import random

import numpy as np
import pytest
from forall_programs import DEPTH, SIZE, STEP, Tiling, staged_matmul
from hypothesis import given, settings
from hypothesis import strategies as st
from judges import iree_opt, needs_iree
from worker_interpreter import Interpreter

from warploom.dialects.iree_gpu import BarrierRegionOp, ValueBarrierOp
from warploom.syntax.text import parse, to_text
from warploom.tools import api

ORDERS = (list, lambda w: w[::-1], lambda w: random.Random(len(w)).sample(w, len(w)))
A, B, C = (
    np.random.default_rng(0).integers(1, 1000, shape).astype(float)
    for shape in ((SIZE, DEPTH), (DEPTH, SIZE), (SIZE, SIZE))
)
CASES = {
    "equal counts": (Tiling(2, 2), Tiling(4, 1), Tiling(1, 4)),
    "more producers": (Tiling(2, 2), Tiling(6, 2), Tiling(4, 6)),
    "counts that do not divide": (Tiling(2, 2), Tiling(3, 1), Tiling(1, 6)),
    "threads into warps and lanes": (Tiling(2, 2, 3), Tiling(12, 2), Tiling(2, 4)),
    "warps and lanes into the same": (Tiling(2, 2, 2), Tiling(3, 2, 2), Tiling(2, 3, 2)),
    "a chain of producers": (Tiling(2, 2), Tiling(1, 4), Tiling(1, 4), Tiling(6, 1)),
}


def is_right(module, skipped_barrier=None):
    runs = (Interpreter(order, skipped_barrier).run(module, A, B, C) for order in ORDERS)
    return all(np.array_equal(result, A @ B + C) for (result,) in runs)


def ops_of(module, kind):
    return [op for op in module.walk() if isinstance(op, kind)]


def rewritten(text, pipeline):
    module = parse(text)
    api.run_pipeline(module, pipeline)
    return module


def check_every_stage(tilings):
    module = parse(staged_matmul(*tilings))
    assert is_right(module)
    producers = len(tilings) - 1
    for step, regions in (
        ("fuse-forall", producers),
        ("combine-barrier-regions", producers - 1),
        ("canonicalize,cse", producers - 1),
        ("lower-barrier-region", 0),
        ("combine-barrier-regions,canonicalize,cse", 0),
    ):
        api.run_pipeline(module, step)
        assert len(ops_of(module, BarrierRegionOp)) == regions, step
        assert is_right(module), step


@pytest.mark.parametrize("case", CASES)
def test_each_stage_keeps_the_values(case):
    check_every_stage(CASES[case])


@st.composite
def tilings(draw, rows, columns, lanes=(None,)):
    def divisors(number):
        return st.sampled_from([n for n in range(1, 7) if number % n == 0])

    lane_count = draw(st.sampled_from(lanes))
    return Tiling(draw(divisors(rows // (lane_count or 1))), draw(divisors(columns)), lane_count)


@settings(max_examples=10)
@given(tilings(SIZE, SIZE, (None, 2, 3)), tilings(SIZE, STEP), tilings(STEP, SIZE))
def test_any_worker_counts_keep_the_values(consumer, left, right):
    check_every_stage((consumer, left, right))


@pytest.mark.parametrize("case", CASES)
def test_the_barrier_after_the_producers_is_needed(case):
    module = rewritten(staged_matmul(*CASES[case]), "fuse-forall,combine-barrier-regions")
    last = ops_of(module, BarrierRegionOp)[-1]
    assert is_right(module)
    assert not is_right(module, (last, "after"))


@needs_iree
def test_both_barriers_are_needed_once_iree_has_moved_the_workers_out_of_the_loop():
    cases = list(CASES.values())[:4]
    fused = [rewritten(staged_matmul(*c), "fuse-forall,combine-barrier-regions") for c in cases]
    for text in iree_opt.run_each(list(map(to_text, fused)), iree_opt.FUSE_AND_HOIST):
        assert text.index("scf.forall") < text.index("scf.for ")
        module = parse(text)
        (region,) = ops_of(module, BarrierRegionOp)
        assert is_right(module)
        assert not is_right(module, (region, "before"))
        assert not is_right(module, (region, "after"))
        api.run_pipeline(module, "lower-barrier-region,canonicalize,cse")
        barriers = ops_of(module, ValueBarrierOp)
        assert len(barriers) == 2
        assert is_right(module)
        assert not any(is_right(module, (barrier, "before")) for barrier in barriers)
