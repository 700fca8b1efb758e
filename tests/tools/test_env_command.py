"""`warploom env`, and programs that are started with what it prints."""

import json
import shlex
import shutil
import sys

import pytest
from judges import SUPPORT, needs_triton
from processes import WARPLOOM, call_in
from tagging import KERNEL, PLUGIN

pytestmark = needs_triton

PYTHON = shlex.quote(sys.executable)
SERVER = """
import multiprocessing, os, sys
import kernel

if __name__ == "__main__":
    kernel.show()
    text = open(sys.argv[1]).read()
    open(sys.argv[1], "w").write(text.replace("hooked", "edited"))
    (worker := multiprocessing.get_context("spawn").Process(target=kernel.show)).start()
    worker.join()
    print(*os.listdir(os.environ["TMPDIR"]))
"""


def _store(folder, *options):
    done = call_in([WARPLOOM, "env", *options], folder)
    assert done.returncode == 0, done.stderr
    return done.stdout


def _with(variables, command, folder):
    return call_in(["sh", "-euc", f'eval "$1"; {command}', "sh", variables], folder)


def test_stored_variables_work_from_elsewhere_and_after_an_edit(tmp_path):
    (home := tmp_path / "it's $(false) `here`").mkdir()
    (home / "tag.py").write_text(f"{PLUGIN}\nif 'env' in sys.argv: print('exit 9')")
    variables = _store(home, "--load", "tag", "-p", "tag")
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/kernel.py").write_text(KERNEL)
    (tmp_path / "server.py").write_text(SERVER)
    command = f"{PYTHON} server.py {shlex.quote(str(home / 'tag.py'))}"
    done = _with(f"PYTHONPATH=lib\n{variables}{variables}", command, tmp_path)
    assert (done.stdout.split()[:2], done.stderr) == (["hooked", "edited"], "")
    assert "warploom-reports" not in done.stdout
    twice = f"cd {shlex.quote(str(home))}; {WARPLOOM} run --load tag -p tag ../lib/kernel.py"
    assert _with(variables, twice, tmp_path).stdout == "edited\n"


def test_it_holds_a_version_and_the_options_with_full_paths(tmp_path):
    options = ["-O", "--cpu", "--arch", "80", "--dump", "kept", "--at", "ttir", "cse", "-p", "cse"]
    first, _ = _store(tmp_path, *options).splitlines()
    assert json.loads(shlex.split(first)[1].removeprefix("WARPLOOM_HOOK=")) == {
        "version": 1,
        "run": [
            *["--optimize", "--pass-pipeline=cse", "--at", "ttir", "cse", "--cpu", "--arch=80"],
            f"--dump={tmp_path / 'kept'}",
        ],
    }


def _stored(text):
    from warploom.tools.children import STARTUP

    return f"export WARPLOOM_HOOK={shlex.quote(text)} PYTHONPATH={shlex.quote(STARTUP)}"


def test_with_no_parent_a_fault_that_is_caught_is_still_shown(tmp_path):
    shutil.copy(SUPPORT / "racy_kernels.py", tmp_path)
    program = "from racy_kernels import *\nwaits_for[(1,)](3)\n"
    program += "try: waits[(1,)](1)\nexcept Exception: print('on')"
    variables = _stored('{"version": 1, "run": ["--check", "--assume=n > 0", "--cpu"]}')
    done = _with(variables, f"{PYTHON} -c {shlex.quote(program)}", tmp_path)
    assert (done.returncode, done.stdout) == (0, "on\n")
    assert done.stderr.startswith("warploom: error: kernel 'waits' failed in pass 'check-sync'")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 1, "run": ["--load=/gone.py"]}', "cannot load the plug-in '/gone.py'"),
        ('{"version": 1, "run": ["--newer"]}', "unrecognized arguments: --newer"),
        ('{"version": 2, "run": []}', "its version is 2"),
        ("--check", "not set by this version"),
    ],
)
def test_variables_that_no_longer_work_stop_the_import_of_triton(text, message, tmp_path):
    program = "print('started', flush=True); import triton; print('unhooked')"
    done = _with(_stored(text), f"{PYTHON} -c {shlex.quote(program)}", tmp_path)
    assert (done.returncode, done.stdout) == (1, "started\n")
    assert done.stderr.startswith("warploom: error: cannot follow WARPLOOM_HOOK:\n")
    assert message in done.stderr and "Traceback" not in done.stderr


def test_they_stop_a_server_that_imports_triton_in_a_thread(tmp_path):
    program = "import threading; threading.Thread(target=__import__, args=['triton']).start()"
    done = _with(_stored("stale"), f"{PYTHON} -c {shlex.quote(program)}", tmp_path)
    assert done.returncode == 1 and "cannot follow WARPLOOM_HOOK" in done.stderr


def test_wrong_options_print_nothing_for_the_shell_whatever_was_set(tmp_path):
    done = _with(_stored("stale"), f"{WARPLOOM} env -p nonsense", tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert done.stderr.startswith("warploom env: error: no pass is named 'nonsense'")
