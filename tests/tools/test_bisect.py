import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from judges import ROOT, needs_triton, triton_python

from warploom.tools.bisection import history
from warploom.tools.bisection.search import search
from warploom.tools.cli import main

MISCOMPILED = ROOT / "tests/corpus/values/miscompiled"
ROWS = MISCOMPILED / "row_recurrence.source.ttir"
QUICKER = {"peak_of_row_sums": ["--arg=tiles=1"], "row_recurrence": ["--arg=steps=3"]}


@given(st.integers(2, 40), st.data())
def test_the_range_holds_the_guilty_pass_and_nothing_that_could_be_compared(count, data):
    guilty = data.draw(st.integers(1, count))
    broken = data.draw(st.sets(st.integers(0, count - 1), max_size=count // 2))

    def differ(first, second):
        return None if {first, second} & broken else first < guilty <= second

    found = search(count, differ)
    if found.verdict == "different":
        assert found.good < guilty <= found.bad
        assert set(range(found.good + 1, found.bad)) <= broken
    elif found.verdict == "same":
        assert not found.start < guilty <= found.good
    if not broken & {0, count - 1}:
        assert found.verdict == ("different" if guilty < count else "same")


def test_ends_that_cannot_be_compared_are_left_out():
    def differ(first, second):
        return None if first < 2 or second > 7 else first < 5 <= second

    assert search(10, differ) == ("different", 2, 4, 5)


@pytest.fixture
def bisect(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path / "cache"))
    return lambda *words: (main(["bisect", "--keep=.", *map(str, words)]), *capfd.readouterr())


@pytest.mark.parametrize(
    ("kernel", "release", "status", "last_line"),
    [
        ("outer_axis_sum", "3.6", 1, "triton-combine"),
        ("outer_axis_sum", "3.9", 0, "no pass changes the values"),
        ("peak_of_row_sums", "3.8", 1, "tritongpu-optimize-thread-locality"),
        ("row_recurrence", "3.7", 1, "tritongpu-pipeline"),
    ],
)
def test_tritons_own_faults(kernel, release, status, last_line, tmp_path):
    warploom = triton_python(release).with_name("warploom")
    flags = ["--arch", "90", "--num-warps", "4", "--num-stages", "3"]
    flags += QUICKER.get(kernel, [])
    done = subprocess.run(
        [warploom, "bisect", MISCOMPILED / f"{kernel}.source.ttir", *flags],
        env=os.environ | {"TMPDIR": str(tmp_path)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert (done.returncode, done.stdout.splitlines()[-1]) == (status, last_line)
    assert len(list(tmp_path.rglob("*.mlir"))) == 2 * status


@needs_triton
def test_the_kept_files_show_the_difference_and_replace_nothing(bisect):
    Path("kernel.1").write_text("mine")
    _, output, errors = bisect(ROWS, "--arg", "steps=3")
    assert "kernel.2/before.mlir" in output and Path("kernel.1").read_text() == "mine"
    assert "async_copy" not in Path("kernel.2/before.mlir").read_text()
    assert main(shlex.split(re.search("to repeat it: warploom (.*)", errors)[1])) == 1


@needs_triton
def test_arguments_go_by_the_names_in_the_file(bisect):
    status, output, _ = bisect(ROOT / "examples/scale.ttir", "--arg=n=1", "--overlap=out=x")
    assert status == 0 and "32 elements compared" in output


@needs_triton
def test_the_module_of_a_log_is_read_at_its_own_lines(bisect):
    log = f"k.py:1:1: error: bad\n\n{(ROOT / 'examples/scale.ttir').read_text()}Aborted\n"
    Path("k.log").write_text(log)
    assert bisect("k.log", "--arg=n=1")[1].endswith("no pass changes the values\n")
    Path("k.log").write_text(log.replace("tt.return", "tt.retrun"))
    line = log[: log.index("tt.return")].count("\n") + 1
    assert f"k.log:{line}:" in bisect("k.log")[2]


@needs_triton
def test_a_module_with_warps_is_said_to_be_taken_for_gluons(bisect):
    module = 'module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {\n'
    module += "  tt.func public @k() {\n    tt.return\n  }\n}\n"
    for name, is_said in ("k.log", True), ("k.source", False):
        Path(name).write_text(module)
        assert ("taken for Gluon's" in bisect(name)[2]) == is_said


@needs_triton
def test_an_unreadable_version_widens_the_answer(bisect, monkeypatch):
    def spoiled(*arguments):
        found = stock(*arguments)
        for index, (text, made_by) in enumerate(found.versions):
            if made_by and made_by.name == "tritongpu-pipeline":
                found.versions[index] = history.Version(text.replace("tt.store", "x.y"), made_by)
        return found

    stock = history.history_of
    monkeypatch.setattr(history, "history_of", spoiled)
    status, output, errors = bisect(ROWS, "--arg", "steps=3")
    assert (status, output.splitlines()[-1]) == (1, "tritongpu-pipeline,canonicalize")
    assert "cannot be read: unknown op 'x.y'" in errors


@needs_triton
def test_what_cannot_be_run_is_a_warning(bisect):
    Path("k.ttir").write_text(
        """tt.func public @k(%p: !tt.ptr<f32>) {
          %0 = tt.load %p : !tt.ptr<f32>
          %1 = tt.extern_elementwise %0 {libname = "", libpath = "", pure = true, symbol = "mine"} : (f32) -> f32
          tt.store %p, %1 : !tt.ptr<f32>
          tt.return
        }"""  # noqa: E501
    )
    status, output, errors = bisect("k.ttir")
    assert (status, output) == (0, "no pass was seen to change the values\n")
    assert "warning: cannot tell" in errors and "mine" in errors
    assert bisect("k.ttir", "--strict")[0] == 1
    status, _, errors = bisect(ROWS, "--budget=1e-6")
    assert status == 0 and "budget of 1e-06 seconds ran out" in errors


@needs_triton
def test_a_pass_that_fails_is_named(bisect, monkeypatch):
    stock = history.ask_about

    def with_wrong_warps(source, text, method, arch, options, first):
        return stock(source, text, method, arch, {"num_ctas": 3}, first)

    monkeypatch.setattr(history, "ask_about", with_wrong_warps)
    status, output, errors = bisect(ROWS, "--arg", "steps=1")
    assert (status, output.splitlines()[-1]) == (1, "convert-triton-to-tritongpu")
    assert "error: Triton's pass 'convert-triton-to-tritongpu' failed" in errors
    assert "#blocked" not in Path("kernel.1/before.mlir").read_text()


SCRIPT = """
import os, sys, numpy as np
sys.path.append({folder!r})
from row_recurrence import kernel

for steps in map(int, sys.argv[2:]):
    kernel[(1,)](np.zeros((5, 512), np.float32), steps, 512)
os._exit(0)
"""


@needs_triton
@pytest.mark.parametrize(
    ("launches", "status", "last_line"),
    [([0], 0, "no pass was seen to change the values"), ([0, 0, 4], 1, "tritongpu-pipeline")],
)
def test_a_script_is_judged_by_its_own_launches(bisect, launches, status, last_line):
    Path("script.py").write_text(SCRIPT.format(folder=str(MISCOMPILED)))
    found, output, _ = bisect("--cpu", "script.py", "--strict", *launches)
    assert (found, output.splitlines()[-1]) == (status, last_line)


@needs_triton
@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["missing.ttir"], "cannot read 'missing.ttir'"),
        (["missing.py"], "cannot run 'missing.py'"),
        (["wrong.ttir"], "wrong.ttir:2:3: error: Triton failed: custom op 'tt.nonsense'"),
        (["--cpu", "empty.py"], "the script compiled no kernel"),
        (["--num-warps=8", "empty.py"], "--num-warps is for a file"),
        ([ROWS, "--arg", "stps=1"], "'stps' is no number that the kernel takes"),
        ([ROWS, ROWS], "expected one file"),
        ([ROOT / "examples/attention.ttgir"], "has been through the passes"),
    ],
)
def test_wrong_input_is_refused(bisect, words, message):
    Path("wrong.ttir").write_bytes(b"\xef\xbb\xbfmodule {\r\n  tt.nonsense\r\n}\r\n")
    Path("empty.py").touch()
    status, output, errors = bisect(*words)
    assert (status, output) == (1, "")
    assert message in errors
