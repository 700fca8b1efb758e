"""The hook in child processes, and in later runs that share its caches."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from judges import SUPPORT, needs_triton, torch_python
from tagging import KERNEL, PLUGIN

pytestmark = needs_triton

WARPLOOM = Path(sys.executable).with_name("warploom")
TAGGED = [WARPLOOM, "run", "--load", "tag.py", "-p", "tag"]

PRELUDE = """
import multiprocessing, os, subprocess, sys
from warploom.tools.triton_hook import rewriting

def child(*arguments, **options):
    return subprocess.run([sys.executable, *(arguments or ["kernel.py"])], **options)

def show():
    import kernel
    kernel.show()

def worker(method, target=show):
    process = multiprocessing.get_context(method).Process(target=target)
    process.start()
    return process

if __name__ == "__main__":
"""


@pytest.fixture
def run(tmp_path):
    """Runs a command, with `script` as the main part of script.py."""
    (tmp_path / "kernel.py").write_text(KERNEL)
    (tmp_path / "tag.py").write_text(PLUGIN)
    (tmp_path / "tmp").mkdir()

    def run(command, script=None, **variables):
        if script is not None:
            lines = script.strip("\n").splitlines()
            (tmp_path / "script.py").write_text(PRELUDE + "".join(f"    {x}\n" for x in lines))
            command = [*command, "script.py"]
        environment = {
            **os.environ,
            "TMPDIR": str(tmp_path / "tmp"),
            "TRITON_CACHE_DIR": str(tmp_path / "cache"),
            "TRITON_DEFAULT_FP_FUSION": "1",
            **variables,
        }
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=300
        )
        assert not list(tmp_path.glob("tmp/warploom-reports-*"))
        return done

    return run


def _succeeded(done):
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_workers_follow_the_block_that_started_them(method, run):
    script = f"""
multiprocessing.set_forkserver_preload(["kernel"])
worker("{method}").join()
with rewriting("tag", load="tag.py") as hook:
    worker("{method}").join()
    print(*(kernel.name for kernel in hook.kernels), flush=True)
worker("{method}").join()
"""
    assert _succeeded(run([sys.executable], script)) == ["stock", "hooked", "clear", "stock"]


def test_a_fork_server_that_started_in_a_block_lets_go_of_it(run):
    script = """
multiprocessing.set_forkserver_preload(["kernel"])
before = dict(os.environ)
with rewriting("tag", load="tag.py"):
    worker("forkserver").join()
assert os.environ == before
worker("forkserver").join()
"""
    done = run([sys.executable], script, PYTHONPATH=".")
    assert _succeeded(done) == ["hooked", "stock"]


def test_children_are_hooked_in_any_environment_and_folder(run):
    script = """
kernel, cache = os.path.abspath("kernel.py"), os.environ["TRITON_CACHE_DIR"]
child(kernel, env={"TRITON_CACHE_DIR": cache}, cwd="tmp")
os.system(f"{sys.executable} kernel.py")
child("-c", "import subprocess, sys; subprocess.run([sys.executable, 'kernel.py'])")
child(env={**os.environ, "WARPLOOM_HOOK": ""})
"""
    assert _succeeded(run(TAGGED, script)) == ["hooked", "hooked", "hooked", "stock"]


def test_workers_of_pytest_report_to_the_one_summary(run, tmp_path):
    test = "from kernel import tag\ndef test_hooked():\n    assert tag() == 'hooked'\n"
    (tmp_path / "in_worker.py").write_text(test)
    done = run([*TAGGED, "--remarks", "-m", "pytest", "-n", "1", "in_worker.py"])
    assert done.returncode == 0, done.stdout
    assert done.stderr.count("remark: tagged") == 1
    assert "compiled no kernel" not in done.stderr


def test_workers_of_torchrun_report_to_the_one_summary(run):
    warploom = torch_python().with_name("warploom")
    launcher = ["torchrun", "--nproc-per-node=2", "--master-addr=127.0.0.1", "--master-port=0"]
    done = run([warploom, *TAGGED[1:], "--remarks", *launcher, "kernel.py"])
    assert "".join(_succeeded(done)) == 2 * "hooked"
    assert done.stderr.count("remark: tagged") == 2
    assert "compiled no kernel" not in done.stderr


def test_workers_of_each_kind_are_hooked_once_and_their_failures_end_the_run(run):
    script = """
for method, step in {"fork": 3, "spawn": 5, "forkserver": 7}.items():
    with multiprocessing.get_context(method).Pool(1) as pool:
        pool.apply(show)
        pool.apply(exec, [f"import racy_kernels as k\\ntry: k.incremented({step})\\nexcept: pass"])
"""
    done = run([*TAGGED, "--cpu"], script, PYTHONPATH=str(SUPPORT))
    assert (done.returncode, done.stdout) == (1, 3 * "hooked\n")
    assert done.stderr.count("warploom run: error: kernel 'increment' failed") == 3


def test_a_worker_can_send_back_what_the_script_defines(run, tmp_path):
    (tmp_path / "tag.py").write_text(f"import multiprocessing{PLUGIN}")
    script = """
with multiprocessing.get_context("spawn").Pool(1) as pool:
    print(pool.apply_async(eval, ["__import__('__main__').show"]).get(100) is show)
"""
    assert _succeeded(run(TAGGED, script)) == ["True"]


def test_a_child_that_opens_the_same_block_runs_the_passes_once(run):
    done = run(
        [*TAGGED, "--remarks"], f"subprocess.run({[*map(str, TAGGED), '--remarks', 'kernel.py']})"
    )
    assert _succeeded(done) == ["hooked"]
    assert done.stderr.count("remark: tagged") == 1
    assert "compiled no kernel" not in done.stderr


def test_a_child_of_a_pass_is_left_alone(run):
    done = run([*TAGGED, "-p", "compiling", "kernel.py"])
    assert _succeeded(done) == ["stock", "hooked"]


@pytest.mark.parametrize(
    "script",
    [
        "child(capture_output=True)",
        "os.dup2(os.open(os.devnull, os.O_WRONLY), 1); worker('spawn')  # outlives the script",
    ],
)
def test_a_failure_in_a_child_fails_the_run(script, run):
    done = run([*TAGGED, "-p", "broken"], script)
    assert done.returncode == 1
    assert done.stderr.count("warploom run: error: kernel 'clear' failed in pass 'broken'") == 1


def test_a_block_shows_the_failures_of_its_children(run):
    script = 'with rewriting("broken", load="tag.py"):\n    child(capture_output=True)'
    done = run([sys.executable], script)
    assert "error in a child process: kernel 'clear' failed in pass 'broken'" in done.stderr


def test_a_child_does_not_cache_new_code_under_the_old_key(run, tmp_path):
    script = """
text = open("tag.py").read()
open("tag.py", "w").write(text.replace("hooked", "edited"))
child(stderr=subprocess.DEVNULL)
open("tag.py", "w").write(text)
child()
"""
    done = run(TAGGED, script)
    assert (done.returncode, done.stdout) == (1, "hooked\n")
    assert "is not what the parent has loaded" in done.stderr


def test_a_child_keeps_its_own_start_up_and_imports_nothing_heavy(run, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("OWN = True")
    program = "import sys, sitecustomize as s; print(s.OWN, 'xdsl' in sys.modules, *sys.path)"
    stock = _succeeded(run([sys.executable, "-c", program], PYTHONPATH="site"))
    assert stock[:2] == ["True", "False"]
    assert _succeeded(run(TAGGED, f"child('-c', {program!r})", PYTHONPATH="site")) == stock


def test_a_python_without_warploom_says_that_it_is_not_hooked(run, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    (tmp_path / "site").mkdir()
    (tmp_path / "site/triton.py").touch()
    script = """
for path in ("", "site"):
    subprocess.run(["bare/bin/python", "-c", "print('ran')"], env={"PYTHONPATH": path})
"""
    done = run(TAGGED, script)
    assert _succeeded(done) == ["ran", "ran"]
    assert done.stderr.count("\n") == done.stderr.count("has Triton but not warploom") == 1


@pytest.mark.parametrize(
    "word",
    ["import mine; return mine.WORD", "return __import__('mi' + 'ne').WORD"],
)
def test_an_edit_to_a_module_that_a_plugin_imports_takes_effect(word, run, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/__init__.py").write_text("from .settings import WORD")
    (tmp_path / "mine/tag.py").write_text(PLUGIN.replace('return "hooked"', word))
    for text in ("old", "newer"):
        (tmp_path / "mine/settings.py").write_text(f"WORD = {text!r}")
        done = run([WARPLOOM, "run", "--load", "mine/tag.py", "-p", "tag", "kernel.py"])
        assert _succeeded(done) == [text]
