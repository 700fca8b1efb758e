import re
import shutil

import pytest
from judges import OLDER_TRITONS, SUPPORT, needs_triton, torch_python, triton_python
from processes import WARPLOOM, call_in


def _all_pass(command, script, folder):
    done = call_in([*command, script], folder)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("passed:") == script.read_text().count("@scenario")
    return done


@pytest.mark.parametrize("release", [*OLDER_TRITONS, "3.9"])
def test_scenarios(release, tmp_path):
    _all_pass([triton_python(release)], SUPPORT / "cpu_scenarios.py", tmp_path)


def test_a_pytorch_script_that_is_written_for_a_gpu(tmp_path):
    command = [torch_python().with_name("warploom"), "run", "--cpu"]
    done = _all_pass(command, SUPPORT / "cpu_torch_scenarios.py", tmp_path)
    assert done.stderr.count("torch.compile leaves functions to run eagerly") == 1


SUITE = """
import contextlib, numpy as np, triton, triton.language as tl

@triton.jit
def mark(out):
    tl.store(out + tl.program_id(0), 7)

def test_fits():
    assert mark[(4,)](out := np.zeros(4, np.int32)).metadata.target.arch == 80
    assert (out == 7).all()

def test_hides_its_fault():
    with contextlib.suppress(Exception):
        mark[(5,)](np.zeros(4, np.int32))
"""


@needs_triton
def test_a_fault_fails_the_run_even_if_pytest_passes(tmp_path):
    (tmp_path / "test_mark.py").write_text(SUITE)
    options = ["--cpu", "--arch", "80", "--dump", "kept"]
    done = call_in([WARPLOOM, "run", *options, "-m", "pytest", "-q"], tmp_path)
    assert done.returncode == 1 and "2 passed" in done.stdout
    assert "test_mark.py:6:" in done.stderr and "writes element 4 of 'out'" in done.stderr
    assert "Traceback" not in done.stderr
    done = call_in(
        [WARPLOOM, "interpret", "kept/mark.2.ttgir", "--launch", "kept/mark.2.launch.json"],
        tmp_path,
    )
    assert done.returncode == 1 and "writes element 4 of 'out'" in done.stderr


@needs_triton
def test_configurations_that_are_not_checked_draw_a_warning(tmp_path):
    shutil.copy(SUPPORT / "racy_kernels.py", tmp_path)
    launch = "tuned(increment, 'STEP', [128, 64, 129, 32, 16])[(2,)](np.zeros(257, np.int32))"
    (tmp_path / "script.py").write_text(f"from racy_kernels import *\n{launch}")
    done = call_in([WARPLOOM, "run", "--cpu", "--check", "--configs", "2", "script.py"], tmp_path)
    assert done.returncode == 0, done.stderr
    assert re.findall(r"leaves out the configuration STEP: (\d+)", done.stderr) == ["64"]
    assert done.stderr.count("5 configurations, and those after 2 good ones are not checked") == 1


@needs_triton
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--arch", "80"], "--arch, --no-checks and --budget need --cpu"),
        (["--cpu", "--budget", "0"], "the budget is a number of ops above 0, not 0"),
        (["--dump", "script.py"], "cannot dump into 'script.py'"),
    ],
)
def test_wrong_options_are_refused_before_the_script_starts(options, message, tmp_path):
    (tmp_path / "script.py").write_text("print('started')")
    done = call_in([WARPLOOM, "run", *options, "script.py"], tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(f"warploom run: error: {message}")
