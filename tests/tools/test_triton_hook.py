import re
import shutil
import sys

import pytest
from judges import OLDER_TRITONS, ROOT, SUPPORT, needs_triton, triton_python
from processes import WARPLOOM, call_in
from tagging import KERNEL


@pytest.mark.parametrize("release", [*OLDER_TRITONS, "3.9"])
def test_scenarios(release, tmp_path):
    script = SUPPORT / "hook_scenarios.py"
    done = call_in([triton_python(release), script], tmp_path)
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("passed:") == len(re.findall(r"(?m)^def \w+\(\):", script.read_text()))


@needs_triton
@pytest.mark.parametrize(
    ("ending", "status", "complaint"),
    [
        ("", 0, ""),
        ("sys.exit(7)", 7, ""),
        ("1 / 0", 1, 'Traceback (most recent call last):\n  File "{}/sub/script.py", line 3'),
    ],
)
def test_run_treats_a_script_as_python_does(ending, status, complaint, tmp_path):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub/neighbour.py").touch()
    (tmp_path / "sub/script.py").write_text(
        f"import sys, neighbour\nprint(__name__, sys.argv)\n{ending}\n"
    )
    done = call_in([WARPLOOM, "run", "sub/script.py", "--", "-p", "--help"], tmp_path)
    assert done.stdout == "__main__ ['sub/script.py', '--', '-p', '--help']\n"
    assert done.returncode == status
    assert done.stderr.startswith(complaint.format(tmp_path))


ABOUT_ITSELF = """
import atexit, inspect, os, pickle, sys

class Progress:
    pass

print(sorted(globals()), __file__, __package__, type(__loader__), __builtins__, sys.argv)
print(sys.path[0], sys.orig_argv[1:])
os.chdir("/")
print(inspect.getsource(Progress))
atexit.register(lambda: print(pickle.dumps(Progress())))
sys.excepthook = lambda kind, error, frames: print("its own hook", error, frames.tb_lineno)
1 / 0
"""


@needs_triton
@pytest.mark.parametrize("command", ["app/__main__.py", "app", "-m app"])
def test_a_script_cannot_tell_that_python_has_not_started_it(command, tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/__main__.py").write_text(ABOUT_ITSELF)
    stock = call_in([sys.executable, *command.split(), "-x"], tmp_path)
    done = call_in([WARPLOOM, "run", "-p", "cse", *command.split(), "-x"], tmp_path)
    assert "its own hook" in stock.stdout and stock.stderr == ""
    assert (done.returncode, done.stdout, done.stderr) == (1, stock.stdout, "")


@needs_triton
def test_run_finds_a_command_that_is_installed_elsewhere(tmp_path, monkeypatch):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/serve").write_text("#!/usr/bin/env python3\nprint('served')")
    (tmp_path / "bin/serve").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    assert call_in([WARPLOOM, "run", "serve"], tmp_path).stdout == "served\n"


@needs_triton
def test_run_imports_nothing_for_features_that_are_not_asked_for(tmp_path):
    (tmp_path / "script.py").write_text(f"{KERNEL}\nimport sys\nprint(*sys.modules)")
    done = call_in([WARPLOOM, "run", "-p", "cse", "script.py"], tmp_path)
    assert "warploom.passes.cse" in done.stdout.split()
    unasked = r"optimize|checker|interpreter|plans|validat|picking|dumps|records|stored|tuning\b"
    assert re.findall(rf"warploom\S*\.(?:{unasked})\S*", done.stdout) == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py"], "cannot run 'missing.py': no such file"),
        (["-p", "nonsense", "script.py"], "no pass is named 'nonsense'"),
        (["--load", "missing.py", "script.py"], "cannot load the plug-in 'missing.py'"),
        (["--patterns", "missing.mlir", "script.py"], "cannot read 'missing.mlir'"),
        (["--assume", "n > 0", "script.py"], "--assume and --baseline need --check"),
        (["--check", "--assume", "n = 0", "script.py"], "cannot read the fact 'n = 0'"),
        (["--check", "--baseline", "missing.json", "script.py"], "cannot read '/"),
    ],
)
def test_run_refuses_before_the_script_starts(arguments, message, tmp_path):
    (tmp_path / "script.py").write_text("print('started')")
    done = call_in([WARPLOOM, "run", *arguments], tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith(f"warploom run: error: {message}")


RACY_SCRIPT = """
import triton
from triton.backends.compiler import GPUTarget
from triton.experimental.gluon._runtime import GluonASTSource
from racy_kernels import waits

for missing in (0, 1):
    try:
        source = GluonASTSource(waits, {"MISSING": "constexpr"}, {"MISSING": missing})
        triton.compile(source, GPUTarget("cuda", 90, 32))
        print("compiled")
    except Exception:
        print("refused")
"""


@needs_triton
def test_run_check_fails_even_if_the_script_hides_the_refusal(tmp_path):
    shutil.copy(SUPPORT / "racy_kernels.py", tmp_path)
    (tmp_path / "script.py").write_text(RACY_SCRIPT)
    done = call_in([WARPLOOM, "run", "--check", "script.py"], tmp_path)
    assert (done.returncode, done.stdout) == (1, "compiled\nrefused\n")
    assert "kernel 'waits' failed in pass 'check-sync'" in done.stderr
    assert "mbarrier.wait(done, 0)" in done.stderr


@needs_triton
def test_run_check_fails_for_a_finding_in_a_silenced_child(tmp_path):
    shutil.copy(SUPPORT / "racy_kernels.py", tmp_path)
    (tmp_path / "child.py").write_text(RACY_SCRIPT)
    (tmp_path / "script.py").write_text(
        "import subprocess, sys\nsubprocess.run([sys.executable, 'child.py'], capture_output=True)"
    )
    done = call_in([WARPLOOM, "run", "--check", "script.py"], tmp_path)
    assert done.returncode == 1
    assert "mbarrier.wait(done, 0)" in done.stderr


@needs_triton
def test_run_check_is_not_silent_when_it_saw_nothing(tmp_path):
    (tmp_path / "idle.py").touch()
    done = call_in([WARPLOOM, "run", "--check", "-m", "idle"], tmp_path)
    assert done.returncode == 0
    assert "warning: Triton compiled no kernel" in done.stderr


@needs_triton
def test_the_main_job_reaches_the_cubin_and_notices_a_cached_kernel(tmp_path):
    benchmark = [sys.executable, ROOT / "benchmarks/hooked_kernels.py", "--compile-only", "90"]
    done = call_in([*benchmark, "--cache", "kept"], tmp_path)
    assert done.returncode == 0, done.stderr
    assert re.findall(r"(?m)^(\w+): fences \d+ -> \d+, cubin of \d+", done.stdout) == [
        "matmul_tma_host",
        "attention_forward",
    ]
    done = call_in([*benchmark, "--cache", "kept", "matmul_tma_host"], tmp_path)
    assert done.returncode == 1
    assert "came from a cache without passing through warploom" in done.stderr


FAULTY = """
import sys
from xdsl.passes import ModulePass
from xdsl.pattern_rewriter import PatternRewriteWalker, RewritePattern

class Faulty(ModulePass, RewritePattern):
    name = "faulty"
    def apply(self, ctx, op):
        {}
    def match_and_rewrite(self, op, rewriter):
        if op.name == "tt.store":
            rewriter.replace(op, op.clone())
"""


@needs_triton
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("op.attributes['demo.count'] = 3", "not an attribute"),
        ("sys.exit()", "sys.exit"),
        ("PatternRewriteWalker(self).rewrite_module(op)", "does not converge"),
    ],
)
def test_a_faulty_pass_is_named_in_any_thread(body, message, tmp_path):
    (tmp_path / "kernel.py").write_text(KERNEL)
    (tmp_path / "faulty.py").write_text(FAULTY.format(body))
    (tmp_path / "script.py").write_text(
        "import concurrent.futures as f, kernel\nf.ThreadPoolExecutor().submit(kernel.show)"
    )
    done = call_in([WARPLOOM, "run", "--load=faulty.py", "-p", "faulty", "script.py"], tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("warploom run: error: kernel 'clear' failed in pass 'faulty'")
    assert message in done.stderr and "fault in warploom" not in done.stderr


THREES = """
import numpy as np, triton, triton.language as tl

@triton.jit
def triple(x):
    tl.store(x + tl.arange(0, 4), tl.load(x + tl.arange(0, 4)) * 3.0)

triple[(1,)](x := np.ones(4, np.float32))
print(x[0])
"""


@needs_triton
def test_the_cpu_runs_what_an_early_pass_has_made(tmp_path):
    (tmp_path / "script.py").write_text(THREES)
    flags = ["--load", SUPPORT / "doubling_passes.py", "--after", "cse#1", "double-threes"]
    done = call_in([WARPLOOM, "run", "--cpu", *flags, "script.py"], tmp_path)
    assert (done.returncode, done.stdout, done.stderr) == (0, "6.0\n", "")
