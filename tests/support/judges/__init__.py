"""The real compilers that the tests compare with, and marks for their absence."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]
SUPPORT = ROOT / "tests" / "support"
OLDER_TRITONS = ("3.6", "3.7", "3.8")

_PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
IREE_OPT = shutil.which("iree-opt", path=_PATH)
IREE_COMPILE = shutil.which("iree-compile", path=_PATH)
MLIR_OPT = shutil.which("mlir-opt-22", path=_PATH)

needs_triton = pytest.mark.skipif(
    importlib.util.find_spec("triton") is None, reason="Triton is not installed"
)
needs_iree = pytest.mark.skipif(IREE_OPT is None, reason="iree-base-compiler is not installed")
needs_mlir = pytest.mark.skipif(MLIR_OPT is None, reason="mlir-opt-22 is not installed")


def torch_python():
    """An interpreter that has warploom, PyTorch and Triton 3.9. Skips the test without one."""
    python = ROOT / ".venvs/torch/bin/python"
    if not python.exists():
        pytest.skip("PyTorch is not installed: run `scripts/setup torch`")
    return python


def triton_python(release):
    """An interpreter that has warploom and this Triton release. Skips the test without one."""
    if release not in OLDER_TRITONS:
        pytest.importorskip("triton", reason="Triton is not installed")
        return Path(sys.executable)
    python = ROOT / ".venvs" / f"triton-{release}" / "bin" / "python"
    if not python.exists():
        pytest.skip(f"Triton {release} is not installed: run `scripts/setup older`")
    return python
