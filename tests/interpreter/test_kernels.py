"""Real kernels: their values against PyTorch's, and faults that are planted in them."""

import re
import subprocess
from itertools import groupby

import pytest
from corpus import dump, dumps, each_dump
from judges import SUPPORT, torch_python

from warploom.interpreter.inputs import Extent, Inputs
from warploom.interpreter.launch import Kernel
from warploom.tools import api
from warploom.tools.interpreting import read_launch


def test_each_kernel_gives_pytorchs_result_under_both_schedules():
    """The stages take turns. The script does all of them, in four times as long."""
    targets = groupby(dumps("triton-3.9/*.mlir"), lambda path: path.name.split(".")[:2])
    stages = [list(paths) for _, paths in targets]
    chosen = [paths[turn % len(paths)] for turn, paths in enumerate(stages)]
    chosen += dumps("triton-3.6/matmul_p*.sm100.ttgir.mlir") + dumps("triton-3.7/gluon*.mlir")
    command = [torch_python(), SUPPORT / "interpreted_kernels.py", *chosen]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert len(lines) == 2 * len(chosen)
    assert [line for line in lines if not re.search(r" 0\.\d+$", line)] == []


@pytest.mark.parametrize("path", each_dump("libraries/*/*.ttgir.mlir"))
def test_a_library_kernel_runs_on_its_recorded_launch(path):
    kernel = Kernel(api.parse(path.read_text()))
    case = read_launch(str(path.parents[1] / "launches.json"), kernel, str(path))
    done = []
    kernel.launch_bound(case.grid, case.programs[:1], case.bind(kernel), progress=done.append)
    assert done[-1] == 1


@pytest.mark.parametrize(
    ("name", "old", "new", "kinds"),
    [
        ("matmul_pointer.sm90", r"num = 2 :", "num = 4 :", "undefined schedules"),
        ("matmul_tma_host.sm90", r"pendings = 1 :", "pendings = 3 :", "schedules"),
        ("matmul_tma_host.sm90", r"(barrier_expect %\w+), 32768", r"\1, 49152", "deadlock"),
        ("matmul_tma_host.sm100", r"ttng.wait_barrier .*", "", "undefined schedules"),
        ("matmul_warp_specialized.sm90", r"ttng.arrive_barrier .*", "", "deadlock"),
        ("gluon_wgmma_matmul.sm90", r"pendings = 0 :", "pendings = 1 :", "in-flight"),
    ],
)
def test_a_planted_fault_is_found(name, old, new, kinds):
    def run(text):
        kernel = Kernel(api.parse(text))
        case = Inputs(kernel).case(1, [Extent.LONG])
        kernel.launch_bound(case.grid, case.programs[:1], case.bind(kernel))

    run(text := dump(f"triton-3.9/{name}.ttgir.mlir").read_text())
    with pytest.raises(api.Fault) as caught:
        run(re.sub(old, new, text))
    assert caught.value.kind in kinds.split()
