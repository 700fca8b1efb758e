"""Triton's own passes in a pipeline, and what becomes of its failures."""

import os
import signal
import subprocess
import sys

import pytest
from judges import OLDER_TRITONS, ROOT, needs_triton, triton_python

from warploom.tools import api
from warploom.tools.triton_passes import child

ATTENTION = (ROOT / "examples/attention.ttgir").read_text(encoding="utf-8")
LOOP = """\
tt.func public @sum(%in: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %n: i32) {
  %zero = arith.constant 0 : i32
  %step = arith.constant 512 : i32
  %index = tt.make_range {end = 512 : i32, start = 0 : i32} : tensor<512xi32>
  %none = arith.constant dense<0.0> : tensor<512xf32>
  %base = tt.splat %in : !tt.ptr<f32> -> tensor<512x!tt.ptr<f32>>
  %first = tt.addptr %base, %index : tensor<512x!tt.ptr<f32>>, tensor<512xi32>
  %sum = scf.for %i = %zero to %n step %step iter_args(%acc = %none) -> (tensor<512xf32>) : i32 {
    %offset = tt.splat %i : i32 -> tensor<512xi32>
    %cells = tt.addptr %first, %offset : tensor<512x!tt.ptr<f32>>, tensor<512xi32>
    %tile = tt.load %cells : tensor<512x!tt.ptr<f32>>
    %next = arith.addf %acc, %tile : tensor<512xf32>
    scf.yield %next : tensor<512xf32>
  } {tt.num_stages = 4 : i32}
  tt.store %first, %sum : tensor<512x!tt.ptr<f32>>
  tt.return
}
"""
PIPELINED = (
    "builtin.module(convert-triton-to-tritongpu{target=cuda:80 num-warps=2 "
    "enable-source-remat=false}, tritongpu-coalesce, cse, tritongpu-remove-layout-conversions, "
    "tritongpu-assign-latencies, tritongpu-schedule-loops, tritongpu-pipeline{num-stages=4})"
)


@pytest.mark.parametrize("release", [*OLDER_TRITONS, "3.9"])
def test_each_release_pipelines_a_loop(release):
    command = [triton_python(release), "-m", "warploom.tools.opt", "-p", PIPELINED]
    done = subprocess.run(command, input=LOOP, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "ttg.local_alloc : () -> !ttg.memdesc<3x512xf32" in done.stdout
    assert '"ttg.num-warps" = 2 ' in done.stdout


@needs_triton
def test_a_pass_that_changes_nothing_keeps_the_text():
    assert api.rewrite(LOOP, "symbol-dce") == api.rewrite(LOOP)


@needs_triton
def test_the_module_changes_in_place_and_keeps_its_locations():
    module = api.parse(ATTENTION)
    api.run_pipeline(module, "convert-scf-to-cf")
    text = api.to_text(module)
    assert "cf.cond_br" in text and "scf.for" not in text
    assert "attention_forward.py" in text and "warploom-" not in text


@needs_triton
def test_ours_wins_a_clash():
    plain = "func.func @f() {\n  return\n}\n"
    assert api.rewrite(plain, "cse") == plain
    with pytest.raises(api.DiagnosticError, match=r"k:1:1: error: Triton's pass 'cse' .*func"):
        api.rewrite(plain, "triton:cse", name="k")


@needs_triton
@pytest.mark.parametrize(
    ("pipeline", "message"),
    [
        ("tritongpu-pipelin", "did you mean 'tritongpu-pipeline'"),
        ("triton:check-sync", "no pass is named 'triton:check-sync'"),
        ("tritongpu-pipeline{stages=2}", "its options are num-stages"),
        ("tritongpu-pipeline{num-stages=many}", "takes an integer"),
        ("triton:canonicalize{max-iterations=2}", "takes only 10, not '2'"),
    ],
)
def test_a_wrong_name_or_option_is_refused(pipeline, message):
    with pytest.raises(api.PipelineError, match=message):
        api.rewrite(LOOP, pipeline)


@needs_triton
def test_an_abort_a_hang_and_a_crash_are_errors_after_which_passes_run_again(monkeypatch):
    with pytest.raises(api.DiagnosticError) as abort:
        api.rewrite(LOOP, "tritongpu-coalesce", name="k")
    assert str(abort.value).startswith("k:11:13: error: Triton's pass 'tritongpu-coalesce' failed")
    assert "LLVM ERROR" in str(abort.value) and "mlir_reproducer" not in str(abort.value)

    with monkeypatch.context() as hurried:
        hurried.setenv("WARPLOOM_TRITON_TIMEOUT", "0.0001")
        with pytest.raises(api.DiagnosticError, match=r"did not end within 0\.0001 seconds"):
            api.rewrite(ATTENTION, "tritongpu-remove-layout-conversions")

    assert "ttg.target" in api.rewrite(LOOP, "convert-triton-to-tritongpu{target=cuda:90}")
    os.kill(child._worker._process.pid, signal.SIGKILL)
    with pytest.raises(api.DiagnosticError, match=r"'sccp' crashed \(Killed"):
        api.rewrite(LOOP, "sccp")


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("tritongpu-pipeline", "needs Triton 3.6"),
        ("triton:cse", "needs Triton"),
        ("sccp", "Triton"),
    ],
)
def test_without_triton_the_message_says_that_it_is_needed(name, words, tmp_path):
    (tmp_path / "triton.py").write_text("raise ImportError('there is none')")
    command = [sys.executable, "-m", "warploom.tools.opt", "-p", name]
    done = subprocess.run(command, input=LOOP, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert words in done.stderr and "Traceback" not in done.stderr
