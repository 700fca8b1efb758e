"""A clone is the same op: all that it leaves behind is where it stood and what it was called."""

import re

import pytest
from judges import ROOT

from warploom.syntax import chunks
from warploom.syntax.files import read_source
from warploom.syntax.text import parse, to_text

FOLDER = ROOT / "lit_tests" / "dialects"
SAMPLES = [
    str(path.relative_to(FOLDER))
    for path in sorted(FOLDER.rglob("*.mlir"))
    if "verify-diagnostics" not in path.read_text(encoding="utf-8")
]


def unnamed(op):
    text = to_text(op, aliases=False, locations=False)
    text = re.sub(r"(?m)^( *)%[^=\n]* = ", r"\1% = ", text)  # `%a, %b` or `%a:2`
    return re.sub(r"([%^])[\w$.#-]+", r"\1", text)


@pytest.mark.parametrize("sample", SAMPLES)
def test_a_clone_prints_as_its_original(sample):
    for chunk in chunks.split(read_source(FOLDER / sample)):
        module = parse(chunk.source, verify=False)
        clone = module.clone()
        assert list(map(unnamed, clone.ops)) == list(map(unnamed, module.ops))
