"""Triton prints the same text for our output as for the input."""

import subprocess

import pytest
from corpus import dumps, each_dump
from judges import OLDER_TRITONS, ROOT, SUPPORT, triton_python

pytest.importorskip("triton", reason="Triton is not installed")
import triton_round_trip
import unusual_kernels

SAMPLES = ROOT / "lit_tests/dialects/triton"
SAMPLE_KERNELS = (
    "softmax.sm80",
    "matmul_warp_specialized.sm100",
    "matmul_fp8.sm90",
    "gluon_tcgen05",
)


@pytest.mark.parametrize("path", each_dump("triton-3.9/*.mlir", "hazards/*.mlir"))
def test_dump(path):
    triton_round_trip.check(path.read_text(), generic=".sm100.synced" in path.name)


def test_upstream_chunks():
    paths = dumps("upstream-triton/valid/*.mlir")
    chunks = [chunk for path in paths for chunk in triton_round_trip.chunks_of(path)]
    assert len(chunks) == 703
    for index, chunk in enumerate(chunks):
        triton_round_trip.check(chunk, generic=index % 5 == 0)


@pytest.mark.parametrize("dialect", ["tt", "ttg", "ttng", "gluon", "nvg", "nvws"])
def test_every_op_in_both_forms(dialect):
    triton_round_trip.check((SAMPLES / f"{dialect}.mlir").read_text(), generic=True)


@pytest.mark.parametrize("case", unusual_kernels.CASES, ids=lambda case: case[0].__name__)
def test_kernels_that_the_corpus_lacks(case):
    kernel, signature, archs, options = case
    for _, text in unusual_kernels.dumps(kernel, signature, archs[0], options):
        triton_round_trip.check(text)


@pytest.mark.parametrize("release", OLDER_TRITONS)
def test_older_release(release, tmp_path):
    python = triton_python(release)
    spellings = tmp_path / "spellings.mlir"
    chunks = triton_round_trip.chunks_of(SAMPLES / "older-releases.mlir")
    spellings.write_text(next(chunk for chunk in chunks if f"// Triton {release}" in chunk))
    paths = [path for name in SAMPLE_KERNELS for path in dumps(f"triton-{release}/{name}*.mlir")]
    command = [python, SUPPORT / "triton_round_trip.py", "--generic", spellings, *paths]
    run = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    assert run.stdout == f"read {1 + len(paths)} chunks\n"


def test_a_changed_module_is_noticed(monkeypatch):
    print_faithfully = triton_round_trip.to_text
    monkeypatch.setattr(
        triton_round_trip, "to_text", lambda op: print_faithfully(op).replace("acquire", "relaxed")
    )
    with pytest.raises(AssertionError, match="custom form"):
        triton_round_trip.check((SAMPLES / "tt.mlir").read_text())
