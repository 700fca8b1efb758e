"""`warploom update-checks` and `warploom new`."""

import importlib.util
import subprocess
import sys
from pathlib import Path

import pytest
from corpus import dump
from judges import needs_triton

from warploom.tools import cli
from warploom.tools.check_lines import check_sections

CHUNKS = """\
// RUN: warploom-opt %s --split-input-file \\
// RUN:   | FileCheck %s
// RUN: not warploom-opt %s --nonsense 2>&1 | FileCheck %s --check-prefix=ERROR
// ERROR: no pass

// The first case.
// CHECK: stale
tt.func @one(%x: i32) -> i32 {
  tt.return %x : i32 // CHECK-NEXT: stale too
}

// -----

#rows = #ttg.linear<{register = [[1], [2]], lane = [[0], [0]], warp = [], block = []}>
// The second.
tt.func @two(%t: tensor<4xi32, #rows>, %n: i32) {
  tt.print "100%n {{ [[" {hex = false, isSigned = array<i32: 0>} : %n : i32
  tt.return
}
"""


def _filecheck(kind):
    if kind == "llvm":
        return Path(importlib.util.find_spec("triton").origin).with_name("FileCheck")
    return Path(sys.executable).with_name("filecheck")


FILECHECKS = ["python", pytest.param("llvm", marks=needs_triton)]


def _passes(kind, checks, text):
    done = subprocess.run([_filecheck(kind), checks], input=text, text=True, capture_output=True)
    return done.returncode == 0


@pytest.fixture(scope="module")
def updated(tmp_path_factory):
    path = tmp_path_factory.mktemp("a folder") / "test.mlir"
    path.write_text(CHUNKS)
    assert cli.main(["update-checks", str(path)]) == 0
    return path


def test_checks_replace_the_old_ones_and_nothing_else(updated):
    text = updated.read_text()
    assert "stale" not in text
    assert "// The first case.\n// CHECK-LABEL: tt.func @one(\n" in text
    assert "// The second.\n// CHECK-LABEL: tt.func @two(\n" in text
    assert "%[[T:[^ :,]+]]: tensor<4xi32, #[[ROWS]]>" in text
    kept = [line for line in text.splitlines() if not line.startswith("// CHECK")]
    assert kept == [
        line.partition(" // CHECK")[0] for line in CHUNKS.splitlines() if line != "// CHECK: stale"
    ]
    assert cli.main(["update-checks", str(updated)]) == 0
    assert updated.read_text() == text


@pytest.mark.parametrize("kind", FILECHECKS)
def test_checks_ignore_names_but_not_meaning(kind, updated):
    lines = (line.partition(" // ")[0] for line in CHUNKS.splitlines() if line[:2] != "//")
    output = "\n".join(filter(None, lines))
    assert _passes(kind, updated, output.replace("%x", "%arg0").replace("#rows", "#linear"))
    assert not _passes(kind, updated, output.replace(": %n :", ": %t :"))
    assert not _passes(kind, updated, output.replace("[[1], [2]]", "[[2], [1]]"))


@pytest.mark.parametrize("kind", FILECHECKS)
def test_checks_hold_for_real_dumps(kind, tmp_path):
    names = ["attention_forward.sm90.ttgir", "power_iteration.sm90.synced"]
    names += ["gluon_tcgen05_matmul.sm100.ttgir"]
    texts = [dump(f"triton-3.9/{name}.mlir").read_text() for name in names]
    lines = [line for text in texts for s in check_sections(text, "CHECK") for line in s.lines]
    assert not any("loc(" in line.replace("alloc(", "") for line in lines)
    (tmp_path / "checks").write_text("\n".join(lines))
    assert _passes(kind, tmp_path / "checks", "".join(texts))


@pytest.mark.parametrize(
    ("runs", "message"),
    [
        ("", "1:1: error: expected a line"),
        ("// RUN: false | FileCheck %s\n", "1:1: error: this command failed with status 1"),
        ("// RUN: true | FileCheck %s\n", "1:1: error: this command prints nothing"),
        (
            "// RUN: echo a | FileCheck %s\n// RUN: echo b | FileCheck %s\n",
            "2:1: error: an earlier",
        ),
        ("// RUN: echo a | FileCheck %s --check-prefixes=A,B\n", "1:1: error: checks can be"),
    ],
)
def test_a_test_that_cannot_be_updated_is_left_as_it_was(runs, message, tmp_path, capsys):
    path = tmp_path / "test.mlir"
    path.write_text(f"{runs}// CHECK: mine\n")
    assert cli.main(["update-checks", str(path)]) == 1
    assert capsys.readouterr().err.startswith(f"{path}:{message}")
    assert path.read_text() == f"{runs}// CHECK: mine\n"


def test_new_adds_to_a_suite_and_overwrites_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["new", "first"]) == 0
    for name in ("first.py", "lit_tests/lit.cfg.py"):
        Path(name).write_text("mine")
    assert cli.main(["new", "first"]) == 1
    assert cli.main(["new", "Second_one"]) == 0
    assert [Path(name).read_text() for name in ("first.py", "lit_tests/lit.cfg.py")] == ["mine"] * 2

    test = Path("lit_tests/second_one.mlir")
    written = test.read_text()
    assert cli.main(["update-checks", str(test)]) == 0
    assert test.read_text() == written


@pytest.mark.parametrize("name", ["../up", "9lives", "two words", "remarks", "random", "triton"])
def test_new_refuses_a_name_that_would_not_work(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["new", name]) == 1
    assert list(tmp_path.iterdir()) == []


RUN = "// RUN: warploom-opt %s | FileCheck %s\n"
FUNCTION = 'func.func @f() attributes {note = "see \\" // CHECK: below"} {\n  return\n}\n'


def _update(path, data):
    path.write_bytes(data.encode())
    assert cli.main(["update-checks", str(path)]) == 0
    return path.read_bytes().decode()


@pytest.mark.parametrize(
    "runs",
    [
        RUN,
        RUN.replace("%s |", "%p/test.mlir |"),
        RUN.replace("%s |", '"%/S/./test.mlir" |'),
        f"// RUN: not warploom-opt %s --no-such-pass -o %t\n{RUN}",
        "// RUN: cp %s %T/%basename_t.tmp\n// RUN: not not warploom-opt %t | FileCheck %s\n",
    ],
    ids=["a check in a string", "%p", "quoted", "not", "%T"],
)
def test_run_lines_mean_what_they_do_to_lit(runs, tmp_path):
    (folder := tmp_path / "a folder").mkdir()
    text = _update(folder / "test.mlir", runs + FUNCTION)
    assert text.startswith(f"{runs}// CHECK-LABEL: func.func @f(") and text.endswith(FUNCTION)


def test_not_fails_where_its_command_succeeds_or_is_missing(tmp_path):
    for command in ("true", "no-such-command"):
        (path := tmp_path / "test.mlir").write_text(f"// RUN: not {command} %t\n{RUN}{FUNCTION}")
        assert cli.main(["update-checks", str(path)]) == 1


def test_a_file_keeps_its_line_ends_and_its_mark(tmp_path):
    plain = _update(tmp_path / "plain.mlir", RUN + FUNCTION)
    saved = "\ufeff" + (RUN + FUNCTION).replace("\n", "\r\n")
    assert _update(tmp_path / "saved.mlir", saved) == "\ufeff" + plain.replace("\n", "\r\n")
