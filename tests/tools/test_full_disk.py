"""No command takes a full disk for a fault of its own."""

import os
import subprocess

import pytest
from processes import WARPLOOM

TEST = "// RUN: echo tt.return | FileCheck %s\n"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("words", [["--version"], ["update-checks", "a.mlir"]], ids=" ".join)
def test_standard_output_cannot_be_written(words, unbuffered, tmp_path):
    (tmp_path / "a.mlir").write_text(TEST)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONUNBUFFERED": unbuffered}}
    with open("/dev/full", "w") as full:
        done = subprocess.run([WARPLOOM, *words], stdout=full, stderr=subprocess.PIPE, **options)
    [line] = done.stderr.decode().splitlines()
    assert done.returncode == 1 and "error: cannot write standard output" in line
