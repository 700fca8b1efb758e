"""The plug-ins of examples/. docs/plug-ins.md runs them from the command line."""

import pytest
from judges import ROOT, needs_triton

from warploom.tools import api

EXAMPLES = ROOT / "examples"
KERNEL = (EXAMPLES / "attention.ttgir").read_text(encoding="utf-8")
FILL = (EXAMPLES / "fill.mlir").read_text(encoding="utf-8")
RECIPROCAL = {"pipeline": "reciprocal", "load": EXAMPLES / "reciprocal.py"}
FUSE = {"patterns": EXAMPLES / "fuse_multiply_add.mlir"}


def test_the_python_rewrite_is_short():
    assert len(RECIPROCAL["load"].read_text().splitlines()) < 30


@pytest.mark.parametrize("plugin", [RECIPROCAL, FUSE], ids=["python", "pdl"])
def test_a_rewrite_fires_once_and_then_finds_nothing(plugin):
    once = api.rewrite(KERNEL, **plugin)
    assert once.strip() != KERNEL.strip()
    assert api.rewrite(once, **plugin) == once


@needs_triton
def test_triton_compiles_the_rewritten_kernel_with_fewer_divisions():
    from judges.triton_opt import compile_onward, parse

    rewritten = api.rewrite(KERNEL, **RECIPROCAL, **FUSE)
    stock, ours = (compile_onward(parse(text), "ptx") for text in (KERNEL, rewritten))
    assert (stock.count(b"div.full"), ours.count(b"div.full")) == (64, 4)


def test_the_new_op_is_judged_by_what_it_declares(tmp_path):
    plugin = EXAMPLES / "fill_op.py"
    with pytest.raises(api.DiagnosticError, match="missing proxy fence"):
        api.rewrite(FILL, "check-sync", load=plugin)
    assert "fence_async_shared" in api.rewrite(FILL, "insert-proxy-fences,check-sync", load=plugin)

    # Had it only read the buffer, there would be nothing to order.
    reader = tmp_path / "reader.py"
    reader.write_text(plugin.read_text().replace("effects.Write", "effects.Read"))
    assert "fence" not in api.rewrite(FILL, "insert-proxy-fences,check-sync", load=reader)


def test_no_example_names_a_path_outside_the_project():
    files = [path for path in EXAMPLES.iterdir() if path.is_file()]
    assert [path.name for path in files if 'loc("/' in path.read_text(encoding="utf-8")] == []
