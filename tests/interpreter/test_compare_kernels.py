"""Comparisons of real kernels: Triton's own miscompiles, edits by hand, and our own old faults."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest
from corpus import WRITTEN, dump, each_dump

from warploom.interpreter.comparison import search
from warploom.tools import api, cli

EDITS = json.loads((WRITTEN / "values" / "edits.json").read_text())


def after(before):
    return before.with_name(before.name.replace(".before.", ".after."))


@pytest.mark.parametrize("before", each_dump("values/miscompiled/*.before.mlir"))
def test_a_pass_of_tritons_that_miscompiles_is_seen_to(before):
    modules = (api.parse(path.read_text()) for path in (before, after(before)))
    assert api.compare(*modules).verdict == "different"


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit["name"])
def test_an_edit_gets_its_verdict(edit, monkeypatch):
    monkeypatch.setattr(search, "_MOST_SHRINKS", 0)  # it takes longer than the verdict
    text = dump(f"triton-3.9/{edit['file']}").read_text()
    if "after" in edit:
        edited = dump(f"values/{edit['after']}").read_text()
    else:
        edited = text.replace(edit["old"], edit["new"])
    assert edited != text
    found = api.compare(api.parse(text), api.parse(edited), budget=20)
    assert found.verdict == ("same" if edit["same"] else "different"), str(found.diagnostic)


@pytest.mark.parametrize("name", ["softmax.sm90", "matmul_tma_device.sm80", "power_iteration.sm90"])
def test_ttir_is_the_same_as_its_ttgir(name):
    texts = (dump(f"triton-3.9/{name}.{stage}.mlir").read_text() for stage in ("ttir", "ttgir"))
    assert api.compare(*map(api.parse, texts), budget=20).verdict == "same"


REPLAY = """
from pathlib import Path
from xdsl.passes import ModulePass
from warploom.tools import api

class Replay(ModulePass):
    name = "replay"

    def apply(self, ctx, op):
        output = api.parse(Path({path!r}).read_text())
        op.body.erase_block(op.body.block, safe_erase=False)
        op.body.add_block(output.body.detach_block(0))
"""


@pytest.mark.parametrize("before", each_dump("values/rewrites/*.before.mlir"))
def test_validation_names_a_pass_that_is_wrong(before, tmp_path, capsys):
    """The plug-in gives what `propagate-swizzle0` or `narrow-tmem-messages` once made of it."""
    (plugin := tmp_path / "replay.py").write_text(REPLAY.format(path=str(after(before))))
    api.rewrite(before.read_text(), "propagate-swizzle0,narrow-tmem-messages", validate=True)
    with pytest.raises(api.DiagnosticError, match="pass 'replay' changes what") as caught:
        api.rewrite(before.read_text(), "cse,replay,cse", load=plugin, validate=True)
    command = shlex.split(str(caught.value).rpartition("to repeat it: warploom")[2])
    assert cli.main(command) == 1
    message = re.search("computes: (.*)", str(caught.value))[1]
    assert message in capsys.readouterr().err
    shutil.rmtree(Path(command[1]).parent)
