import sys
from pathlib import Path
from textwrap import dedent

import pytest

from warploom.tools import api, opt
from warploom.tools.toolchain import Toolchain
from warploom.tools.triton_hook.fingerprint import fingerprint

IR = "tt.func @f() {\n  tt.return\n}\n"
RENAME = """\
from dataclasses import dataclass
from xdsl.dialects.builtin import StringAttr
from xdsl.passes import ModulePass

@dataclass(frozen=True)
class Rename(ModulePass):
    "Give every function one name."
    name = "rename"
    new_name: str = "renamed"
    def apply(self, ctx, op):
        for function in op.ops:
            function.sym_name = StringAttr(self.new_name)
"""


@pytest.fixture(autouse=True)
def write(tmp_path, monkeypatch):
    """Writes files into the current folder. What gets imported from there is forgotten after."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(dedent(text))
        return name

    write("in.mlir", IR)
    yield write
    _forget_modules_in(tmp_path)


def _forget_modules_in(folder):
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(folder)):
            del sys.modules[name]


def test_a_file_needs_no_registration(write, capsys):
    write("my plug-in.py", RENAME)
    assert opt.main(["in.mlir", "--rename=new-name=g", "--load", "my plug-in.py"]) == 0
    assert "tt.func @g()" in capsys.readouterr().out
    assert opt.main(["--load", "my plug-in.py", "--help"]) == 0
    assert "Give every function one name." in capsys.readouterr().out


def test_a_module_may_gather_passes_from_its_package(write):
    write("kit/__init__.py", "from .renaming import Rename")
    write("kit/renaming.py", RENAME)
    assert "@renamed" in api.rewrite(IR, "rename", load="kit")


def test_an_installed_package_is_found_by_its_entry_point(write, tmp_path):
    write("site/gadgets.py", RENAME)
    write("site/gadgets-1.dist-info/METADATA", "Name: gadgets\nVersion: 1\n")
    write("site/gadgets-1.dist-info/entry_points.txt", "[warploom.plugins]\ngadgets = gadgets\n")
    with pytest.raises(api.PipelineError):
        api.rewrite(IR, "rename")
    sys.path.append(str(tmp_path / "site"))
    assert "@renamed" in api.rewrite(IR, "rename")
    assert "@renamed" in api.rewrite(IR, "rename", load="site/gadgets.py")


def test_a_dialect_adds_to_the_one_of_its_name(write):
    plugin = """
        from xdsl.ir import Dialect
        from xdsl.irdl import IRDLOperation, irdl_op_definition
        from xdsl.passes import ModulePass

        @irdl_op_definition
        class NapOp(IRDLOperation):
            name = "tt.nap"
            assembly_format = "attr-dict"

        MORE = Dialect("tt", [NapOp])

        class Wake(ModulePass):
            name = "wake"
            def apply(self, ctx, op):
                next(each for each in op.walk() if isinstance(each, NapOp)).detach()
    """
    napping = IR.replace("  tt.return", "  tt.nap\n  tt.return")
    assert api.rewrite(napping, load=write("nap.py", plugin)) == napping
    with pytest.raises(api.DiagnosticError):
        api.rewrite(napping)

    # Two calls must see the same classes.
    module = api.parse(napping, load="nap.py")
    api.run_pipeline(module, "wake", load="nap.py")
    assert api.to_text(module) == IR


@pytest.mark.parametrize(
    ("source", "start"),
    [
        ("x = 1\ndef f(:\n", "faulty.py:2:7: error: SyntaxError"),
        ("x = 1\nimport not_installed\n", "faulty.py:2:1: error: cannot load"),
        ("raise SystemExit(0)\n", "faulty.py:1:1: error: cannot load"),
        ("import helper\nhelper.fail()\n", "helper.py:2:5: error: cannot load"),
        ("from xdsl.transforms.mlir_opt import *\n", "warploom-opt: error: the plug-in"),
        (RENAME.replace("self.new_name", "self.nmae"), "faulty.py:12:44: error: pass 'rename'"),
        (RENAME.replace("op.ops", "op.body.blocks[3].ops"), "faulty.py:11:25: error: pass"),
        (RENAME + "            function.body.block.last_op.detach()\n", "faulty.py:10:1: error"),
        (RENAME + "class Again(Rename): pass\n", "faulty.py:10:1: error: another"),
    ],
    ids=range(9),
)
def test_a_fault_is_shown_at_the_plugins_line(source, start, write, capsys):
    write("helper.py", "def fail():\n    raise KeyError('lost')\n")
    assert opt.main(["in.mlir", "--load", write("faulty.py", source), "--rename"]) == 1
    printed = capsys.readouterr()
    assert printed.err.startswith(start), printed.err
    assert "Traceback" not in printed.err and not printed.out


def _key(**files):
    return fingerprint(Toolchain(**files), [])


def test_the_cache_key_follows_the_code_that_runs(write):
    write("plugin.py", "from settings import NAME\n" + RENAME)
    write("settings.py", "NAME = 1\n")
    write("unrelated.py", "")
    first = _key(load="plugin.py")
    write("unrelated.py", "# edited")
    assert _key(load="plugin.py") == first != _key()

    write("settings.py", "NAME = 22\n")
    assert _key(load="plugin.py") == first, "the old helper is still the one in memory"
    _forget_modules_in(Path.cwd())
    second = _key(load="plugin.py")
    write("plugin.py", "from settings import NAME\n" + RENAME.replace("renamed", "changed"))
    assert len({first, second, _key(load="plugin.py")}) == 3


def test_the_cache_key_follows_patterns(write):
    keys = {_key(patterns=write("patterns.mlir", text)) for text in ("// one", "// two")}
    assert len(keys) == 2
