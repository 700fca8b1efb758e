"""The cache of dumps, and which skips CI lets pass."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from corpus import dumps, generated
from judges import ROOT, SUPPORT


def test_dumps_are_made_once_for_each_version_and_source(tmp_path):
    source, log, folder = tmp_path / "source", tmp_path / "log", tmp_path / "cache" / "suite"
    command = ["sh", "-c", 'echo run >> "$0"; cp "$1" "$2" && grep -qv bad "$1"', log, source]

    def ask(version):
        return (generated(folder, command, version, [source]) / "source").read_text()

    source.write_text("first")
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, "1111")) == 4 * ["first"]
    assert log.read_text().count("run") == 1
    assert (ask("2"), log.read_text().count("run")) == ("first", 2)
    source.write_text("bad")
    for _ in range(2):
        with pytest.raises(subprocess.CalledProcessError):
            ask("2")
    source.write_text("first")
    assert ask("2") == "first"


@pytest.mark.parametrize("pattern", ["hazard/*.mlir", "hazards/*.ttgir"])
def test_a_pattern_that_matches_nothing_is_a_failure(pattern):
    with pytest.raises(AssertionError, match="matches"):
        dumps(pattern)


SKIPPING = """
import pytest
from corpus import dumps, each_dump

def test_optional():
    dumps("upstream-iree/*.mlir")

@pytest.mark.parametrize("path", each_dump("libraries/*/*.mlir"))
def test_each_optional(path): ...

def test_other():
    pytest.skip("no judge")
"""


@pytest.mark.parametrize(
    ("folder", "summary"), [("other", "1 failed, 2 skipped in"), ("shared", "2 failed, 1 error in")]
)
def test_in_ci_only_optional_suites_skip_and_only_with_no_shared_folder(folder, summary, tmp_path):
    tests = tmp_path / "checkout" / "tests"
    shutil.copytree(SUPPORT, tests / "support")
    shutil.copy(ROOT / "tests" / "conftest.py", tests)
    (tests / "corpus").mkdir()
    (tests / "test_skipping.py").write_text(SKIPPING)
    (tmp_path / folder).mkdir()
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "--quiet"],
        cwd=tests,
        env=os.environ | {"CI": "true", "PYTHONPATH": str(tests / "support")},
        capture_output=True,
        text=True,
    )
    assert done.stdout.splitlines()[-1].startswith(summary), done.stdout
