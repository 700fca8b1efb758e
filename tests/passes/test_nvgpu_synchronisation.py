"""The passes that place, remove and check synchronisation, on gpu, nvgpu and nvvm kernels.

Each kernel is right, and needs each of its fences and waits. It is tried as written and as lowered.
"""

import re
import subprocess
from functools import cache

import pytest
from judges import MLIR_OPT, ROOT, needs_mlir

from warploom.syntax.diagnostics import DiagnosticError, collect
from warploom.syntax.text import parse, to_text
from warploom.tools import api

KERNELS = ROOT / "tests" / "corpus" / "nvgpu-ordering"
BARRIER = re.compile(r"gpu\.barrier|nvvm\.barrier0")
FENCE = re.compile(r"nvvm\.fence\.proxy .*")
LOWERINGS = {"written": (), "lowered": ("--convert-nvgpu-to-nvvm", "--convert-scf-to-cf")}

pytestmark = [
    needs_mlir,
    pytest.mark.parametrize("stage", LOWERINGS),
    pytest.mark.parametrize("name", sorted(path.stem for path in KERNELS.glob("*.mlir"))),
]


@cache
def kernel(name, stage):
    return subprocess.check_output(
        [MLIR_OPT, KERNELS / f"{name}.mlir", *LOWERINGS[stage]], text=True
    )


def rewritten(text, pipeline):
    module = parse(text, "kernel.mlir")
    api.run_pipeline(module, pipeline)
    return to_text(module)


@cache
def faults(text):
    with collect(remarks=False) as found:
        try:
            api.run_pipeline(parse(text, "kernel.mlir"), "check-sync")
        except DiagnosticError as error:
            return [str(error)]
    return [diagnostic.message for diagnostic in found]


def test_kernel_checks_clean(name, stage):
    assert faults(kernel(name, stage)) == []


def test_doubled_barriers_go_and_needed_ones_stay(name, stage):
    text = kernel(name, stage)
    minimized = rewritten(BARRIER.sub(r"\g<0>\n\g<0>", text), "minimize-sync")
    assert len(BARRIER.findall(minimized)) == len(BARRIER.findall(text))
    assert len(FENCE.findall(minimized)) == len(FENCE.findall(text))


def test_stripped_fences_are_missed_and_come_back(name, stage):
    text = kernel(name, stage)
    stripped = FENCE.sub("", text)
    mended = rewritten(stripped, "insert-proxy-fences")
    assert len(FENCE.findall(mended)) == len(FENCE.findall(text))
    if stripped != text:
        assert "missing proxy fence" in faults(stripped)[0]
        assert faults(mended) == []


def test_stripped_barriers_are_missed_and_come_back(name, stage):
    stripped = BARRIER.sub("", kernel(name, stage))
    assert faults(stripped)
    assert faults(rewritten(stripped, "insert-barriers")) == []
