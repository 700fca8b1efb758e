"""The checker on real kernels, and on faults planted in them."""

import re

import pytest
from corpus import dump, each_dump
from sync_mutants import KINDS, mutants
from xdsl.dialects.builtin import IntegerAttr, i32

from warploom.analysis.checker import check
from warploom.dialects import arith
from warploom.syntax.text import parse, to_text
from warploom.tools import api

# The kind of fault, the later op and the earlier one, as each file's header names them.
TMA_LOAD = "ttng.async_tma_copy_global_to_local"
HAZARDS = {
    "cpasync_mma_no_fence": ("missing-fence", "ttng.tc_gen5_mma", "ttg.async_copy_global_to_local"),
    "load_tma_refill_no_fence": ("missing-fence", TMA_LOAD, "ttg.local_load"),
    "loop_backedge_no_barrier": ("missing-barrier", "ttg.local_store", "ttg.local_load"),
    "ring_too_shallow": ("in-flight", TMA_LOAD, "ttng.warp_group_dot"),
    "tma_store_wait_too_weak": (
        "in-flight",
        "ttg.local_store",
        "ttng.async_tma_copy_local_to_global",
    ),
    "wgmma_wait_one_warpgroup": ("missing-barrier", "ttg.local_store", "ttng.warp_group_dot"),
    "ws_release_no_fence": ("missing-fence", TMA_LOAD, "ttg.local_load"),
}


def findings(module, stage=None):
    return [finding for report in check(module, stage) for finding in report.findings]


def messages(module, stage=None):
    return [finding.message for finding in findings(module, stage)]


def read(path):
    return parse(path.read_text(), str(path))


@pytest.mark.parametrize("path", each_dump("hazards/*.racy.mlir"))
def test_reports_the_fault_that_the_header_names(path):
    found = findings(read(path), "synced")
    assert {finding.severity for finding in found} == {"error"}
    expected = HAZARDS[path.name.partition(".")[0]]
    assert {(f.kind, f.op.name, f.notes[0][0].name) for f in found} == {expected}


@pytest.mark.parametrize(
    "path",
    each_dump("hazards/*.safe.mlir", "nvgpu/gemm_*.mlir", "nvgpu/pingpong.*.mlir"),
)
def test_is_silent_on_correct_kernels(path):
    assert messages(read(path), "synced") == []


@pytest.mark.parametrize(
    "path", each_dump("libraries/*/*.ttgir.mlir", "iree/*.after-bufferize.mlir")
)
def test_is_silent_on_the_kernels_of_other_projects(path):
    assert messages(read(path)) == []


@pytest.mark.parametrize("path", each_dump("iree/matmul_f16*.after-bufferize.mlir"))
def test_misses_each_barrier_in_irees_loop_over_threads(path):
    module = read(path)
    planted = [mutant for mutant in mutants(module) if mutant.op.parent_op().name == "scf.for"]
    assert len(planted) == 2
    for mutant in planted:
        assert {f.severity for f in findings(mutant.apply_to_copy(module))} == {"error"}


# The kind of error that each racy file has, and its op. The safe files have no finding.
FAULTS = {
    "barrier_inside_relaxed_poll": None,
    "cluster_barrier_assumed_at_init": ("missing-barrier", "ttg.local_load"),
    "cure_for_missing_final_wait": ("in-flight", "ttng.async_tma_copy_local_to_global"),
    "fence_before_clc_try_cancel": None,
    "forall_over_threads": ("missing-barrier", "memref.load"),
    "histogram_scratch_across_ctas": ("missing-barrier", "ttg.local_alloc"),
    "iree_tile_copy": None,
    "known_block_size_on_func": ("missing-barrier", "memref.load"),
    "mma_without_is_async": ("in-flight", "ttng.tmem_load"),
    "mmas_of_two_shapes": ("in-flight", "ttng.tc_gen5_mma"),
    "program_id_beyond_grid": None,
    "program_offset_overflow": None,
    "race_after_long_loop": ("missing-barrier", "memref.load"),
    "unsigned_loop_bounds": ("missing-barrier", "memref.load"),
    "wgmma_wait_of_one_warpgroup": ("missing-barrier", "ttg.local_store"),
}


@pytest.mark.parametrize("name", FAULTS)
def test_tells_each_known_fault_from_its_cure(name):
    assert messages(read(dump(f"faults/{name}.safe.mlir"))) == []
    if FAULTS[name] is not None:
        (finding,) = findings(read(dump(f"faults/{name}.racy.mlir")))
        assert (finding.severity, finding.kind, finding.op.name) == ("error", *FAULTS[name])


def test_no_fence_is_assumed_for_a_read_in_another_partition_alone():
    text = dump("faults/fence_before_clc_try_cancel.safe.mlir").read_text()
    own_read = "%word = ttng.clc_load_result %answer0 : !answer -> i128"
    (finding,) = findings(parse(text.replace(own_read, "%word = arith.constant 1 : i128")))
    assert (finding.kind, finding.op.name) == ("missing-fence", "ttng.clc_try_cancel")


@pytest.mark.parametrize("tail", ["", "ttg.local_dealloc %ring : !ring"], ids=["exit", "dealloc"])
def test_the_cure_for_work_left_by_a_loop_is_a_wait_after_it(tail):
    text = dump("faults/cure_for_missing_final_wait.racy.mlir").read_text()
    found = findings(parse(text.replace("tt.return", f"{tail}\ntt.return")))
    assert {"after the loop" in f.cure and "ring" not in f.cure for f in found} == {True}


@pytest.mark.parametrize("stage", ["ttgir", "synced"])
def test_partitions_skip_through_a_long_loop_together(stage):
    path = dump(f"triton-3.9/matmul_warp_specialized.sm100.{stage}.mlir")
    module = read(path)
    entry = next(op for op in module.walk() if op.name == "tt.func").regions[0].first_block
    size = arith.ConstantOp(IntegerAttr(2**24, i32))
    entry.insert_op_before(size, entry.first_op)
    next(a for a in entry.args if a.name_hint == "depth").replace_all_uses_with(size.results[0])
    assert messages(module) == []
    waits = [m for m in mutants(module) if m.op.name == "ttng.wait_barrier"]
    in_a_partition = next(m for m in waits if m.op.parent_op().name != "tt.func")
    assert any(finding.is_certain for finding in findings(in_a_partition.apply_to_copy(module)))


@pytest.mark.parametrize(
    "name", ["swizzle0-no-barrier-after-last-wait", "fence-dropped-before-allocation"]
)
def test_is_silent_on_the_sources_of_the_lit_tests_of_overlays(name):
    assert messages(read(dump(f"overlays/{name}.mlir"))) == []


def test_changes_nothing():
    module = read(dump("triton-3.9/matmul_warp_specialized.sm100.synced.mlir"))
    before = to_text(module)
    api.run_pipeline(module, "check-sync")
    assert to_text(module) == before


@pytest.mark.parametrize(
    ("pattern", "replacement", "kind"),
    [
        (r"      gpu\.barrier\n", "", "mbarrier-phase"),
        (r"aligned 0", "aligned 1", "in-flight"),
        (r"%odd, %c1", "%odd, %c0", "stale-parity"),
        (r"%ahead = arith.constant 3", "%ahead = arith.constant 4", "mbarrier-phase"),
        (r"%full\[%n_s\], %c16384", "%full[%n_s], %c8192", "byte-count"),
    ],
)
def test_finds_faults_in_an_nvgpu_pipeline(pattern, replacement, kind):
    text, changes = re.subn(pattern, replacement, dump("nvgpu/gemm_pipelined.mlir").read_text())
    assert changes == 1
    assert kind in {finding.kind for finding in findings(parse(text))}


@pytest.mark.parametrize(
    ("kernel", "kinds"),
    [
        ("gluon_wgmma_matmul.sm90", ("drop a wait", "raise a wait count", "flip a parity")),
        ("matmul_tma_device.sm90", ("drop a fence", "shrink a ring")),
        ("matmul_warp_specialized.sm100", ("flip a parity", "shrink a ring")),
        ("softmax.sm90", ("drop a barrier",)),
    ],
)
def test_catches_every_mutant_of_these_kinds(kernel, kinds):
    module = read(dump(f"triton-3.9/{kernel}.synced.mlir"))
    planted = [mutant for mutant in mutants(module) if mutant.kind in kinds]
    assert {mutant.kind for mutant in planted} == set(kinds) <= set(KINDS)
    for mutant in planted:
        found = findings(mutant.apply_to_copy(module), "synced")
        assert any(finding.is_certain for finding in found), (mutant.kind, mutant.op.name)


def test_reaches_the_third_tile_of_a_flattened_loop():
    """Triton peels the last tile's epilogue, so it takes three tiles to run the loop's twice."""
    module = read(dump("triton-3.9/matmul_persistent.sm100.synced.mlir"))
    (wait,) = [
        mutant
        for mutant in mutants(module)
        if mutant.kind == "drop a wait"
        and mutant.op.name == "ttng.async_tma_store_wait"
        and mutant.op.prev_op is not None
        and mutant.op.prev_op.name == "ttng.tmem_wait"
    ]
    assert [f.kind for f in findings(wait.apply_to_copy(module))] == ["in-flight"]
