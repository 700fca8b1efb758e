"""warploom as users get it: installed outside the checkout, or set up in a fresh clone."""

import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from doc_examples import Block, Reader, blocks_of
from judges import ROOT, needs_triton

UV = Path(sys.executable).with_name("uv")
PINNED = ["--constraint", ROOT / "requirements.lock"]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
PACKAGES = {"warploom", "pytest_warploom"}
FIRST_EXAMPLE = next(b for b in blocks_of(ROOT / "README.md") if b.language == "console")


def _call(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A repository of the working tree as it stands, committed or not."""
    folder = tmp_path_factory.mktemp("clone")
    patterns = [line.strip("/") for line in (ROOT / ".gitignore").read_text().split()]
    shutil.copytree(
        ROOT, folder, ignore=shutil.ignore_patterns(".*", *patterns), dirs_exist_ok=True
    )
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "all"]):
        _call("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    _call(UV, "build", "--no-build-isolation", "--python", sys.executable, "-o", folder, clone)
    return next(folder.glob("*.whl"))


def _install(folder, *requirement):
    _call(UV, "venv", "--python", sys.executable, folder)
    _call(UV, "pip", "install", "--python", folder, *PINNED, *requirement)
    return next(folder.glob("lib/*/site-packages"))


def _lend_triton(site):
    (site / "triton").symlink_to(Path(importlib.util.find_spec("triton").origin).parent)
    for metadata in (site / "triton").resolve().parent.glob("triton-*.dist-info"):
        (site / metadata.name).symlink_to(metadata)  # Triton finds its backends there


def _reader(folder, environment):
    folder.mkdir()
    reader = Reader(folder, environment / "bin")
    reader.environment["PATH"] = os.pathsep.join([str(environment / "bin"), os.defpath])
    for name in ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE"):
        reader.environment.pop(name, None)
    return reader


def test_the_wheel_has_every_module_and_no_other_package(wheel, clone):
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.partition("/")[0] for name in names if ".dist-info/" not in name} == PACKAGES
    folders = [marker.parent for marker in clone.glob("*/py.typed")]
    files = {path for folder in folders for path in folder.rglob("*") if path.is_file()}
    wanted = {f"warploom/{path.relative_to(clone)}" for path in files if path.suffix != ".pyc"}
    assert len(folders) == sum(name.startswith("warploom.") for name in SETUP["package-dir"])
    assert {name for name in names if name.startswith("warploom/")} == wanted


UNCHANGED = """
import sys, tools

def test_unchanged(pytestconfig):
    assert pytestconfig.getoption("--warploom-cpu") is False and "warploom" not in sys.modules
    assert type(tools.__loader__).__name__ == "SourceFileLoader"
"""


def test_installing_the_wheel_leaves_a_package_named_tools_to_python(wheel, tmp_path):
    _install(tmp_path / "venv", wheel, "pytest")
    (tmp_path / "tools.py").touch()
    (tmp_path / "test_unchanged.py").write_text(UNCHANGED)
    _call(tmp_path / "venv/bin/python", "-m", "pytest", "test_unchanged.py", cwd=tmp_path)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_first_example_runs_without_triton(origin, wheel, clone, tmp_path):
    requirement = wheel if origin == "wheel" else f"git+{clone.as_uri()}"
    site = _install(tmp_path / "venv", requirement)
    record = next(site.glob("warploom-*.dist-info")) / "RECORD"
    tops = {line.partition("/")[0] for line in record.read_text().splitlines()}
    assert tops == {*PACKAGES, record.parent.name, ".."}
    assert not (site / "triton").exists()

    reader = _reader(tmp_path / "work", tmp_path / "venv")
    reader.add_checkout()
    reader.read([FIRST_EXAMPLE])

    (reader.folder / "script.py").touch()
    command = [tmp_path / "venv/bin/warploom", "run", "script.py"]
    done = subprocess.run(command, cwd=reader.folder, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith("warploom run: error: the hook needs Triton")


def test_the_first_example_sets_itself_up_in_a_fresh_clone(clone, tmp_path):
    _call("git", "clone", clone, tmp_path / "fresh")
    [(command, _)] = FIRST_EXAMPLE.commands()
    reader = Reader(tmp_path / "fresh")
    _call("env", f"PATH={reader.environment['PATH']}", "bash", "-c", command, cwd=reader.folder)
    assert (reader.folder / ".venv/bin/warploom-opt").exists()
    reader.read([FIRST_EXAMPLE])


def test_a_type_checker_follows_the_editable_install_of_the_manual(clone, tmp_path):
    if not (checker := UV.with_name("basedpyright")).exists():
        pytest.skip("basedpyright is not installed")
    setting = ["--config-settings", "editable_mode=strict"]
    assert " ".join(setting) in (ROOT / "docs/plug-ins.md").read_text(encoding="utf-8")
    _call("git", "clone", clone, tmp_path / "checkout")
    _install(tmp_path / "venv", "--editable", tmp_path / "checkout", *setting)
    (tmp_path / "mine.py").write_text("from warploom import rewriting\nreveal_type(rewriting.peel)")
    said = _call(checker, "--pythonpath", tmp_path / "venv/bin/python", "mine.py", cwd=tmp_path)
    assert "(loop: ForOp," in said


@needs_triton
def test_a_newcomer_writes_a_pattern_with_only_the_wheel_and_the_docs(wheel, tmp_path):
    site = _install(tmp_path / "venv", f"warploom[lit] @ {wheel.as_uri()}")
    _lend_triton(site)
    reader = _reader(tmp_path / "empty", tmp_path / "venv")
    reader.read(blocks_of(ROOT / "docs/writing-a-pattern.md"))


EVERY_COMMAND = """\
$ warploom check shallow-ring.mlir --sarif found.sarif 2>&1 | grep -c ': error: ' || true
1
$ warploom interpret scale.ttir --arg x=range:2 --arg out=zeros:2 --arg n=2 --arg factor=3
out = [0.0, 3.0]
$ warploom compare scale.ttir scale.ttir
same: ...
$ warploom layout attention.ttgir '#mma' --shape 128x64 | tail -1 | grep -c T
1
$ warploom reduce shallow-ring.mlir --check 2>&1 | grep ^reduced
reduced ...
$ warploom new mine && warploom update-checks lit_tests/mine.mlir
wrote mine.py
...
$ warploom report core_matrices.ttgir --html page.html
kernel (sm90, core_matrices.ttgir): ...
...
$ warploom run --cpu --check -O running_sum.py
40.0
$ eval "$(warploom env --cpu)" && python running_sum.py
40.0
$ warploom run --report running_sum.py 2>&1 | tail -1 || true
warploom: note: Triton finds no GPU; warploom run --cpu needs none
$ warploom bisect scale.ttir
...
$ warploom tune running_sum.py
warploom tune: error: ...GPU...
"""


@needs_triton
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_every_command_runs_outside_the_checkout(origin, wheel, clone, tmp_path):
    commands = {path.stem.replace("_", "-") for path in ROOT.glob("tools/commands/[a-z]*.py")}
    assert set(re.findall(r"warploom ([a-z-]+)", EVERY_COMMAND)) == commands
    _lend_triton(
        _install(tmp_path / "venv", wheel if origin == "wheel" else f"git+{clone.as_uri()}")
    )
    reader = _reader(tmp_path / "work", tmp_path / "venv")
    reader.environment["CUDA_VISIBLE_DEVICES"] = ""
    shutil.copytree(ROOT / "examples", reader.folder, dirs_exist_ok=True)
    reader.read([Block(origin, "console", {}, EVERY_COMMAND)])
