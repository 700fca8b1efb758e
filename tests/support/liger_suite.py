"""A library's tests, written for a GPU, for test_pytest_plugin.py to run with none."""

import inspect
import runpy

import pytest
import torch
from library_operators import BOUNDS, LIGER, error_of
from liger_kernel.ops import swiglu


@pytest.mark.parametrize("name", ["rms_norm", "layer_norm", "swiglu", "cross_entropy"])
def test_operator(name):
    assert error_of(LIGER[name], torch.float32, 64) < BOUNDS[torch.float32]


def test_planted_race(tmp_path):
    """Two programs write each row of the result. No assertion would notice."""
    source = inspect.getsource(swiglu)
    planted = source.replace("c_ptr += program_id * stride", "c_ptr += program_id // 2 * stride", 1)
    (tmp_path / "planted.py").write_text(planted)
    forward = runpy.run_path(str(tmp_path / "planted.py"))["LigerSiLUMulFunction"].apply
    assert forward(*torch.randn(2, 6, 64, device="cuda")).shape == (6, 64)
