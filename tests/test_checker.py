"""The checker on real kernels, and on faults planted in them."""

import re

import pytest
from judges import CORPUS, corpus_files, needs_shared
from sync_mutants import KINDS, mutants

from warploom.analysis.checker import check
from warploom.passes.pipeline import run_pipeline
from warploom.syntax.text import parse, to_text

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


@pytest.mark.parametrize("path", corpus_files("hazards/*.racy.mlir"))
def test_reports_the_fault_that_the_header_names(path):
    found = findings(read(path))
    assert {finding.severity for finding in found} == {"error"}
    expected = HAZARDS[path.name.partition(".")[0]]
    assert {(f.kind, f.op.name, f.notes[0][0].name) for f in found} == {expected}


@pytest.mark.parametrize(
    "path",
    corpus_files("hazards/*.safe.mlir")
    + corpus_files("nvgpu/gemm_*.mlir")
    + corpus_files("nvgpu/pingpong.*.mlir"),
)
def test_is_silent_on_correct_kernels(path):
    assert messages(read(path)) == []


@needs_shared
def test_changes_nothing():
    module = read(CORPUS / "triton-3.9/matmul_warp_specialized.sm100.synced.mlir")
    before = to_text(module)
    run_pipeline("check-sync", module)
    assert to_text(module) == before


@needs_shared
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
    text, changes = re.subn(
        pattern, replacement, (CORPUS / "nvgpu/gemm_pipelined.mlir").read_text()
    )
    assert changes == 1
    assert kind in {finding.kind for finding in findings(parse(text))}


@needs_shared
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
    module = read(CORPUS / f"triton-3.9/{kernel}.synced.mlir")
    planted = [mutant for mutant in mutants(module) if mutant.kind in kinds]
    assert {mutant.kind for mutant in planted} == set(kinds) <= set(KINDS)
    for mutant in planted:
        found = findings(mutant.apply_to_copy(module), "synced")
        assert any(finding.is_certain for finding in found), (mutant.kind, mutant.op.name)


@needs_shared
def test_reaches_the_third_tile_of_a_flattened_loop():
    """Triton peels the last tile's epilogue, so it takes three tiles to run the loop's twice."""
    module = read(CORPUS / "triton-3.9/matmul_persistent.sm100.synced.mlir")
    (wait,) = [
        mutant
        for mutant in mutants(module)
        if mutant.kind == "drop a wait"
        and mutant.op.name == "ttng.async_tma_store_wait"
        and mutant.op.prev_op is not None
        and mutant.op.prev_op.name == "ttng.tmem_wait"
    ]
    assert [f.kind for f in findings(wait.apply_to_copy(module))] == ["in-flight"]
