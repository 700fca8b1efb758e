"""The passes that place and remove barriers and fences, on real kernels and before real judges."""

import re
import subprocess
import sys
from collections import Counter

import pytest
from barrier_counting import count_barriers, count_fences, rewritten
from corpus import dump, dumps
from judges import (
    MLIR_OPT,
    ROOT,
    SUPPORT,
    needs_mlir,
    needs_triton,
    triton_python,
)
from ordering_trials import findings, triton_judge
from strip_barriers import BARRIERS, FENCES, named

from warploom.analysis.memory.frame import Frame
from warploom.dialects import scf
from warploom.ir.program import Program
from warploom.syntax.text import parse, to_text
from warploom.tools import api

PASSES = ("insert-proxy-fences", "insert-barriers", "minimize-sync")


def synced_dumps():
    paths = dumps("triton-3.9/*.synced.mlir")
    assert len(paths) == 46
    return paths


def op_names(module):
    return [op.name for op in module.walk()]


@needs_triton
def test_triton_has_no_fence_to_add_and_we_place_no_more():
    for path in synced_dumps():
        text, counts = path.read_text(), count_fences(path)
        assert not counts["faults"], path.name
        if "warp_specialize" not in text:
            assert counts["fences placed"] <= text.count(FENCES[0]), path.name


def test_dumps_lose_barriers_and_check_clean():
    total = Counter()
    for path in synced_dumps():
        counts = count_barriers(path)
        assert not counts["faults"], path.name
        assert counts["fences minimized"] <= counts["fences"], path.name
        total += counts
    assert 0 < total["minimized"] <= 0.7 * total["barriers"]
    assert 0 < total["rebuilt"] <= total["barriers"]


@needs_triton
@pytest.mark.filterwarnings("ignore:TRITON_DEFAULT_FP_FUSION")
@pytest.mark.parametrize("name", ["matmul_tma_host.sm90", "gluon_tcgen05_matmul.sm100"])
def test_our_barriers_compile_and_reach_the_ptx(name):
    judge, path = triton_judge(), dump(f"triton-3.9/{name}.synced.mlir")
    minimized = rewritten(path, "minimize-sync")
    stock, ours = (
        judge.compile_onward(judge.parse(text), "ptx", "synced").count(b"bar.")
        for text in (path.read_text(), to_text(minimized))
    )
    assert stock - ours == path.read_text().count(BARRIERS[0]) - len(named(minimized, BARRIERS)) > 0
    rebuilt = to_text(rewritten(path, "insert-barriers", BARRIERS))
    assert judge.compile_onward(judge.parse(rebuilt), "cubin", "synced").startswith(b"\x7fELF")


@pytest.mark.parametrize("name", ["cpasync_mma", "load_tma_refill", "ws_release"])
def test_a_missing_fence_is_mended_and_its_safe_twin_left_alone(name):
    racy, safe = (dump(f"hazards/{name}_no_fence.{kind}.mlir") for kind in ("racy", "safe"))
    assert findings(parse(racy.read_text()))
    mended, twin = rewritten(racy, "insert-proxy-fences"), parse(safe.read_text())
    assert not findings(mended)
    assert len(named(mended, FENCES)) == len(named(twin, FENCES))
    assert to_text(rewritten(safe, "insert-proxy-fences")) == to_text(twin)


@pytest.mark.parametrize("name", ["loop_backedge_no_barrier", "wgmma_wait_one_warpgroup"])
def test_a_missing_barrier_is_mended(name):
    racy = dump(f"hazards/{name}.racy.mlir")
    assert findings(parse(racy.read_text()))
    assert not findings(rewritten(racy, "insert-barriers"))


def test_safe_kernels_stay_safe_without_their_needless_barriers():
    for path in dumps("hazards/*.safe.mlir"):
        assert not findings(rewritten(path, "minimize-sync")), path.name
        assert not findings(rewritten(path, "insert-barriers", BARRIERS)), path.name


def barriers_executed(module):
    counters = Frame(Program(), *named(module, ["gpu.func"])).counters

    def times(op):
        if op is None:
            return 1
        bounds = (op.lb, op.ub, op.step) if isinstance(op, scf.ForOp) else ()
        trips = len(range(*(counters.of(bound).exactly for bound in bounds))) if bounds else 1
        return trips * times(op.parent_op())

    return sum(map(times, named(module, BARRIERS)))


def test_ping_pong_gets_one_barrier_for_each_stage():
    before, after = (dump(f"nvgpu/pingpong.{step}.mlir") for step in ("before", "after"))
    ours = rewritten(before, "minimize-sync")
    assert (barriers_executed(parse(before.read_text())), barriers_executed(ours)) == (33, 9)
    assert to_text(ours) == to_text(parse(after.read_text()))


def test_ping_pong_keeps_its_barrier_if_the_loop_also_writes():
    text = dump("nvgpu/pingpong.before.mlir").read_text()
    store = "%h = arith.constant 0.0 : f16\nmemref.store %h, %buf[%c0, %lane] : !tile\n"
    module = parse(text.replace("%neg = ", f"{store}%neg = "))
    api.run_pipeline(module, "minimize-sync")
    assert barriers_executed(module) == 33


def test_gluon_ping_pong_gets_one_barrier_for_each_stage():
    module = rewritten(dump("triton-3.9/gluon_ping_pong.sm90.ttgir.mlir"), "minimize-sync")
    (barrier,) = named(module, BARRIERS)
    assert isinstance(barrier.prev_op, scf.ForOp)
    assert barrier.next_op.name in FENCES
    # Later, Triton's lowering of each stage's `barrier_expect` holds that barrier.
    module = rewritten(dump("triton-3.9/gluon_ping_pong.sm90.synced.mlir"), "minimize-sync")
    assert [op.next_op.name for op in named(module, BARRIERS)] == ["ttng.inval_barrier"]


@needs_triton
@pytest.mark.filterwarnings("ignore:TRITON_DEFAULT_FP_FUSION")
@pytest.mark.parametrize(("vectorize", "is_vectorized"), [("true", True), ("false", False)])
def test_llvm_vectorizes_the_emptied_loop_unless_told_not_to(vectorize, is_vectorized):
    judge, path = triton_judge(), dump("triton-3.9/gluon_ping_pong.sm90.synced.mlir")
    text = to_text(rewritten(path, f"minimize-sync{{vectorize={vectorize}}}"))
    assert (
        b"vector.body" in judge.compile_onward(judge.parse(text), "ptx", "synced")
    ) == is_vectorized


@pytest.mark.parametrize("release", ["3.6", "3.7"])
def test_an_older_triton_reads_what_we_add(release):
    path = dump(f"triton-{release}/matmul_tma_host.sm90.ttgir.mlir")
    module = rewritten(path, "insert-proxy-fences{replace=true},insert-barriers,minimize-sync")
    # These releases hide no barrier in an expect, so the inits need one of ours.
    assert named(module, ["ttng.barrier_expect"])[0].prev_op.name in BARRIERS
    judge = [triton_python(release), SUPPORT / "judges" / "triton_opt.py", "-"]
    done = subprocess.run(judge, input=to_text(module), text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


@needs_mlir
@needs_triton
@pytest.mark.parametrize("lowering", [[], ["--convert-nvgpu-to-nvvm"]], ids=["nvgpu", "nvvm"])
def test_ping_pong_from_no_synchronisation_at_all_assembles(lowering):
    text = dump("nvgpu/pingpong.before.mlir").read_text()
    text = subprocess.run([MLIR_OPT, *lowering], input=text, text=True, capture_output=True).stdout
    lines = (line for line in text.splitlines() if not line.strip().startswith(BARRIERS + FENCES))
    module = parse("\n".join(lines))
    assert findings(module)
    api.run_pipeline(module, ",".join(PASSES))
    assert not findings(module)
    assert barriers_executed(module) == 9
    judge = [sys.executable, SUPPORT / "judges" / "nvvm_to_ptxas.py", "-"]
    done = subprocess.run(judge, input=to_text(module), text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("name", ["gemm_pipelined", "gemm_nvgpu_mma"])
@pytest.mark.parametrize("pipeline", PASSES)
def test_a_gemm_with_just_what_it_needs_is_left_alone(name, pipeline):
    path = dump(f"nvgpu/{name}.mlir")
    assert op_names(rewritten(path, pipeline)) == op_names(parse(path.read_text()))


@needs_triton
@needs_mlir
@pytest.mark.parametrize("name", PASSES)
def test_the_real_compilers_accept_what_the_lit_tests_print(name):
    paths = sorted((ROOT / "lit_tests" / "passes" / name).glob("*.mlir"))
    chunks = [chunk for path in paths for chunk in path.read_text().split("// -----")]
    assert len(chunks) > 2
    # Neither compiler knows the made-up op, and Triton 3.9 does not know 3.6's spellings.
    newest = (c for c in chunks if "release_3_6" not in c and "tensordesc<tensor" not in c)
    for chunk in (re.sub(r'.*"other\.op".*', "", c) for c in newest):
        module = parse(chunk)
        api.run_pipeline(module, name)
        if "tt.func" in chunk:
            triton_judge().parse(to_text(module))
        else:
            done = subprocess.run([MLIR_OPT], input=to_text(module), text=True, capture_output=True)
            assert done.returncode == 0, done.stderr
