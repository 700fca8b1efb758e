"""The loop transformations that no pass offers keep the fences that Triton adds by chance."""

import pytest
from judges import ROOT

from warploom import rewriting as rw
from warploom.analysis.checker import check
from warploom.dialects import tt, ttng
from warploom.tools import api

CASES = (ROOT / "lit_tests/passes/loops-keep-order.mlir").read_text(encoding="utf-8")
BACK_EDGE = CASES.split("// -----")[0]


def find(root, kind):
    return [op for op in root.walk() if isinstance(op, kind)]


def version(loop):
    rw.version(loop, rw.Builder.before(loop).compare("slt", loop.ub, 4))


def pipeline(loop):
    """A trip's dot runs after the copy of the trip before, and the first ahead of the loop."""
    ops = list(loop.body.ops)[:-1]
    rw.software_pipeline(loop, dict.fromkeys(ops[3:], 1) | dict.fromkeys(ops[:3], 0))


def hoist(loop):
    """Nothing uses the dot's result, so one will do."""
    rw.hoist(loop, list(loop.body.ops)[:3], guarded=True)


@pytest.mark.parametrize(("change", "fences"), [(version, 1), (pipeline, 3), (hoist, 2)])
def test_no_fence_is_lost(change, fences):
    with tt.assume_release("3.8"):
        module = api.parse(BACK_EDGE)
        (loop,) = rw.loops_in(module)
        change(loop)
        module.verify()
        findings = [f for report in check(module) for f in report.findings]
    assert [f.message for f in findings if f.kind == "missing-fence"] == []
    assert len(find(module, ttng.FenceAsyncSharedOp)) == fences
