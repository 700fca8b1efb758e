"""`pytest --warploom-check` and `--warploom-cpu`, on suites of a user's."""

import re
import shutil
import sys
from xml.etree import ElementTree

import pytest
from judges import SUPPORT, needs_triton, torch_python
from processes import WARPLOOM, call_in

BOTH = ["--warploom-cpu", "--warploom-check"]


def _pytest(folder, *options, python=sys.executable, files=("racy_kernels.py",)):
    """The finished process, and for each test how it has ended and with what text."""
    for name in files:
        shutil.copy(SUPPORT / name, folder)
    flags = ["-p", "no:hypothesispytest", "--junit-xml=results.xml"]
    done = call_in([python, "-m", "pytest", *flags, *options], folder)
    assert not list(folder.glob("warploom-reports-*"))
    results = folder / "results.xml"
    cases = ElementTree.parse(results).iter("testcase") if results.exists() else ()
    return done, {
        case.get("name"): (case[0].tag, case[0].text) if len(case) else ("passed", "")
        for case in cases
    }


@needs_triton
@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_fault_fails_each_test_that_launches_it_and_no_other(workers, tmp_path):
    files = ("racy_kernels.py", "pytest_suite.py")
    done, ended = _pytest(tmp_path, *BOTH, "-n", workers, "pytest_suite.py", files=files)
    assert (done.returncode, done.stderr, len(ended)) == (1, "", 26), done.stdout
    tags = {"passes": "passed", "fails": "failure", "errs": "error", "xfails": "skipped"}
    tags["skips"] = "skipped"
    for name, (tag, text) in ended.items():
        assert tag == tags[name.split("_")[1]], name
        if tag in ("failure", "error"):
            report = "error: deadlock" if "deadlock" in name else "error: race between programs"
            assert text.count(report) == text.count("launched from here") == 1, text
    assert ended["test_errs_with_a_fixture_that_raises[2]"][1].startswith("kernel 'increment'")
    assert "ValueError: its own" in ended["test_fails_with_a_race_and_its_own_error"][1]
    assert "every configuration" in ended["test_fails_with_a_race_in_each_configuration"][1]
    summary = done.stdout.partition("= warploom =")[2]
    assert summary.count("leaves out the configuration STEP: 32,") == 1
    assert "warploom: error" not in summary


STRAYS = """
import contextlib, subprocess, sys, threading
from racy_kernels import incremented

def hidden_race(step, after=lambda: None):
    after()
    with contextlib.suppress(Exception):
        incremented(step)

hidden_race(8)
go, left = threading.Event(), []

def test_leaves():
    left.append(threading.Thread(target=hidden_race, args=(16, go.wait)))
    left[0].start()
    program = "import racy_kernels; input(); racy_kernels.incremented(32)"
    left.append(subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE))

def test_is_running_by_then():
    go.set()
    left[0].join()
    left[1].communicate(b"\\n")
"""


@needs_triton
def test_a_fault_outside_the_running_test_fails_only_the_session(tmp_path):
    (tmp_path / "test_strays.py").write_text(STRAYS)
    done, ended = _pytest(tmp_path, "--warploom-cpu", "-n", "1")
    assert (done.returncode, list(ended.values())) == (1, 2 * [("passed", "")]), done.stdout
    assert done.stdout.count("launched outside the tests:\nkernel 'increment'") == 1
    assert done.stdout.count("by a thread or child of test_strays.py::test_leaves (call):") == 2


CONFTEST = """
import triton
assert triton.runtime.driver.active.get_current_target().arch == 80
"""


@needs_triton
def test_the_flags_hold_from_the_ini_file_before_conftest_is_imported(tmp_path):
    (tmp_path / "pytest.ini").write_text(f"[pytest]\naddopts = {' '.join(BOTH)} --warploom-arch=80")
    (tmp_path / "conftest.py").write_text(CONFTEST)
    (tmp_path / "test_idle.py").write_text("def test_idle(): pass")
    done, ended = _pytest(tmp_path)
    assert (done.returncode, len(ended)) == (0, 1), done.stdout + done.stderr
    assert "warning: Triton compiled no kernel" in done.stdout


@needs_triton
def test_no_test_passes_unchecked_in_the_interpreter_of_triton(tmp_path):
    (tmp_path / "conftest.py").write_text("import os\nos.environ['TRITON_INTERPRET'] = '1'")
    (tmp_path / "test_idle.py").write_text("def test_idle(): pass")
    _, ended = _pytest(tmp_path, "--warploom-cpu")
    assert ended["test_idle"][0] == "error" and "TRITON_INTERPRET is set" in ended["test_idle"][1]


@needs_triton
def test_nor_does_one_that_turns_that_interpreter_on(tmp_path):
    test = "def test_sets(monkeypatch): monkeypatch.setenv('TRITON_INTERPRET', '1')\n"
    (tmp_path / "test_sets.py").write_text(f"{test}def test_idle(): pass")
    done, ended = _pytest(tmp_path, "--warploom-cpu")
    assert "1 failed, 1 passed" in done.stdout and "INTERPRET is set" in ended["test_sets"][1]


@needs_triton
def test_a_fact_or_a_baseline_lets_a_kernel_pass(tmp_path):
    test = "import racy_kernels\ndef test_waits():\n    racy_kernels.waits_for[(1,)](3)"
    (tmp_path / "test_waits.py").write_text(test)
    _, ended = _pytest(tmp_path, *BOTH)
    kept = ended["test_waits"][1].rpartition("kept in ")[2]
    call_in([WARPLOOM, "check", kept, "--write-baseline", "known.json"], tmp_path)
    done, _ = _pytest(tmp_path, *BOTH, "--warploom-baseline=known.json")
    assert done.returncode == 0 and "1 known report on 'waits_for' silenced" in done.stdout
    facts = ["--warploom-assume=n >= 1", "--warploom-assume=m >= 1"]
    done, _ = _pytest(tmp_path, *BOTH, *facts, "-n", "1")
    assert done.returncode == 0, done.stdout
    assert re.findall("the fact '(.*)' fits no kernel", done.stdout) == ["m >= 1"]


UNTOUCHED = """
import os, sys

def test_untouched():
    assert not [name for name in sys.modules if name.startswith(("warploom", "xdsl", "triton"))]
    assert "WARPLOOM_HOOK" not in os.environ
"""


def test_without_its_flags_it_imports_and_changes_nothing(tmp_path):
    (tmp_path / "test_untouched.py").write_text(UNTOUCHED)
    done, _ = _pytest(tmp_path, "-W", "error")
    assert done.returncode == 0, done.stdout


@needs_triton
def test_pytest_has_no_warning_under_warploom_run(tmp_path):
    (tmp_path / "test_idle.py").write_text("def test_idle(): pass")
    done = call_in(
        [WARPLOOM, "run", "pytest", "-W", "error", "-p", "no:hypothesispytest"], tmp_path
    )
    assert done.returncode == 0, done.stdout + done.stderr


@needs_triton
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--warploom-arch=80"], "--warploom-arch, -budget and -configs need --warploom-cpu"),
        (["--warploom-cpu", "--warploom-arch=7"], "warploom: the arch is one of 80, 90, 100"),
    ],
)
def test_wrong_options_are_refused(options, message, tmp_path):
    done, _ = _pytest(tmp_path, *options)
    assert done.returncode == pytest.ExitCode.USAGE_ERROR
    assert done.stderr.startswith(f"ERROR: {message}")


def test_a_suite_over_liger_fails_only_where_a_race_is_planted(tmp_path):
    (tmp_path / "conftest.py").write_text("import torch\nassert torch.cuda.is_available()")
    files = ("library_operators.py", "liger_suite.py")
    done, ended = _pytest(tmp_path, *BOTH, "-n", "2", files[1], python=torch_python(), files=files)
    tag, text = ended.pop("test_planted_race")
    assert tag == "failure" and "error: race between programs" in text and "planted.py:" in text
    assert (done.returncode, list(ended.values())) == (1, 4 * [("passed", "")]), done.stdout
    assert "= warploom =" not in done.stdout
