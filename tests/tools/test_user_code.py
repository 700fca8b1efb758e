"""Which code of the user's is in the hook's cache key."""

import importlib
import os
import sys
import time

import pytest

from warploom.tools.plugins import load_plugins
from warploom.tools.triton_hook.user_code import UserCode

PASS = "from xdsl.passes import ModulePass\nclass P(ModulePass):\n    name = 'p'\n"
FILES = {
    "plugins/beside.py": "",
    "lib/far.py": "import farther",
    "lib/farther.py": "",
    "lib/tabnanny.py": "",
    "lib/pack/__init__.py": "from . import first\n__all__ = ['starred']",
    "lib/pack/first.py": "",
    "lib/pack/starred.py": "",
    "lib/pack/inner/__init__.py": "",
    "lib/pack/inner/leaf.py": "from ..space.deep import end",
    "lib/pack/inner/plugin.py": PASS,
    "lib/pack/space/deep/end.py": "",
    "site-packages/library/__init__.py": "exec('')",
}
PACK = {"lib/pack/__init__.py", "lib/pack/first.py"}
LEAF = PACK | {"lib/pack/inner/__init__.py", "lib/pack/inner/leaf.py", "lib/pack/space/deep/end.py"}


@pytest.fixture
def code_of(tmp_path, monkeypatch):
    for name, text in FILES.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"# {name}\n{text}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for folder in ("lib", "site-packages"):
        monkeypatch.syspath_prepend(tmp_path / folder)

    def code_of(text="", plugin="plugins/plugin.py"):
        (tmp_path / "plugins/plugin.py").write_text(f"{PASS}{text}\n")
        return UserCode(load_plugins([plugin]).modules)

    yield code_of
    for name in list(sys.modules):
        if name.partition(".")[0] in ("beside", "far", "farther", "pack", "library", "tabnanny"):
            del sys.modules[name]


def _files(code):
    return {part.split()[1].decode() for part in code.parts if part.startswith(b"# ")}


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("import os, beside", {"plugins/beside.py"}),
        ("import far", {"lib/far.py", "lib/farther.py"}),
        ("import tabnanny", {"lib/tabnanny.py"}),  # which hides a standard module
        ("def later():\n    import sys, sched, winreg", set()),
        ("import pack.inner.leaf", LEAF),
        ("def later():\n    from pack.inner import leaf", LEAF),
        ("from pack import *", PACK | {"lib/pack/starred.py"}),
        ("import importlib\ndef later():\n    importlib.import_module('pack')", PACK),
        ("try:\n    import absent_module\nexcept ImportError:\n    pass", set()),
    ],
)
def test_every_module_that_can_run_is_found(text, files, code_of):
    code = code_of(text)
    assert (_files(code), code.is_complete) == (files, True)
    assert ("pack" in sys.modules) == ("pack" in text and "later" not in text)


def test_the_packages_above_a_plugin_are_found(code_of):
    inner = {"lib/pack/inner/__init__.py", "lib/pack/inner/plugin.py"}
    assert _files(code_of(plugin="pack.inner.plugin")) == PACK | inner


def test_a_library_is_stamped_and_not_read(code_of, tmp_path):
    first = code_of("import library")
    assert first.is_complete and not _files(first)
    os.utime(tmp_path / "site-packages/library/__init__.py", (1, 1))
    assert code_of("import library").parts != first.parts


@pytest.mark.parametrize(
    "text",
    [
        "import importlib\ndef later(name):\n    importlib.import_module(name)",
        "from importlib import import_module as load",
        "exec(open('lib/far.py').read())",
        "def later():\n    import on_a_later_path",
        "import __main__",
    ],
)
def test_code_that_cannot_be_followed_is_not_taken_for_none(text, code_of):
    assert not code_of(text).is_complete


def _edit(path):
    path.write_text("EDITED = True")
    os.utime(path, (time.time() + 1,) * 2)


def test_a_module_that_was_edited_after_its_import_is_not_trusted(code_of, tmp_path):
    importlib.import_module("farther")
    _edit(tmp_path / "lib/farther.py")
    assert not code_of("import farther").is_complete


def test_a_reloaded_module_is_read_again(code_of, tmp_path):
    code_of("import farther")
    _edit(tmp_path / "lib/farther.py")
    importlib.reload(sys.modules["farther"])
    assert b"EDITED = True" in code_of("import farther").parts


def test_an_edit_before_a_late_import_is_noticed(code_of, tmp_path):
    code = code_of("def later():\n    import far, beside")
    importlib.import_module("beside")
    _edit(tmp_path / "lib/far.py")
    assert code.edited_before_its_import() is None
    importlib.import_module("far")
    assert code.edited_before_its_import() == str(tmp_path / "lib/far.py")
