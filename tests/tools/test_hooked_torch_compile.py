"""Inductor's real caches and workers, with a stand-in for the GPU."""

import pytest
from judges import torch_python
from torch_compile_cases import CASES, faults


@pytest.mark.parametrize("case", CASES)
def test_each_run_gets_its_own_kernel(case, tmp_path):
    found = list(faults(case, torch_python(), tmp_path))
    assert not found, "\n".join(found)
