"""`warploom run --validate`."""

import shlex

import pytest
from judges import needs_triton
from processes import WARPLOOM, call_in

pytestmark = needs_triton

PLUGIN = """
from xdsl.passes import ModulePass
from warploom import rewriting as rw
from warploom.dialects import arith

class Cap(ModulePass):
    '''Right while a loop has at most 100 trips, which no made-up size exceeds.'''
    name = "cap"
    def apply(self, ctx, op):
        for loop in rw.loops_in(op):
            builder = rw.Builder.before(loop)
            loop.operands[1] = builder.min(loop.ub, builder.constant(100, loop.ub))

class Subtract(ModulePass):
    name = "subtract"
    def apply(self, ctx, op):
        for each in [each for each in op.walk() if isinstance(each, arith.AddfOp)]:
            each.result.replace_all_uses_with(rw.Builder.before(each).sub(each.lhs, each.rhs))
"""
SCRIPT = """
import sys, numpy as np, triton, triton.language as tl

@triton.jit
def total(x, out, n):
    sum = 0.0
    for i in range(n):
        sum += tl.load(x + i)
    tl.store(out, sum)

x, out = np.ones(n := int(sys.argv[1]), np.float32), np.zeros(1, np.float32)
total.run(x, out, n, grid=(1,), warmup="compile" in sys.argv)
print("ended", out[0])
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "passes.py").write_text(PLUGIN)
    (tmp_path / "script.py").write_text(SCRIPT)

    def call(line):
        done = call_in([WARPLOOM, *shlex.split(line)], tmp_path)
        return done.returncode, done.stdout, done.stderr

    return call


RUN = "run --cpu --validate --load passes.py"


def test_the_sizes_are_those_of_the_launch(run):
    assert run(f"{RUN} -p cap,peel-loops script.py 50") == (0, "ended 50.0\n", "")
    status, out, err = run(f"{RUN} -p cap,peel-loops script.py 102")
    assert (status, out) == (1, "") and "pass 'cap' changes what the kernel computes" in err
    assert "script.py:9:" in err and "n = 102" in err and "Traceback" not in err
    assert run(err.rpartition("to repeat it: warploom")[2])[0] == 1


def test_a_kernel_that_is_only_compiled_is_compared_at_the_end(run):
    status, out, err = run(f"{RUN} --at ttir subtract script.py 50 compile")
    assert (status, out) == (1, "ended 0.0\n") and "pass 'subtract' changes what" in err
