import re
import subprocess
import sys

import pytest
from judges import ROOT
from public_api import PROMISES, keeps, offered, spelled

from warploom.passes.registry import PassRegistry
from warploom.tools import api, triton_hook

MANUAL = (ROOT / "docs/api.md").read_text(encoding="utf-8")
KERNEL = (ROOT / "examples/attention.ttgir").read_text(encoding="utf-8")


def test_nothing_that_was_promised_has_gone_or_changed():
    now = {line.partition("(")[0]: line for line in offered()}
    promises = PROMISES.read_text().splitlines()
    assert [line for line in promises if not keeps(now.get(line.partition("(")[0]), line)] == []


@pytest.mark.parametrize(
    ("now", "is_kept"),
    [
        ("f(a, *, b=1)", True),
        ("f(a, *, b=1, c=None)", True),
        ("f(a, *, b=1, c)", False),
        ("f(a, *, b=2)", False),
        ("f(a)", False),
        (None, False),
    ],
)
def test_a_signature_may_only_gain_optional_arguments(now, is_kept):
    assert keeps(now, "f(a, *, b=1)") == is_kept


@pytest.mark.parametrize("module", [api, triton_hook])
def test_the_manual_lists_exactly_what_a_module_offers(module):
    section = MANUAL.partition(f"## `{module.__name__}`")[2].partition("\n## ")[0]
    listed = re.findall(r"(?m)^\| `([^`]+)` \|", section)
    assert sorted(listed) == sorted(spelled(module, name) for name in module.__all__)


def test_objects_have_the_members_that_the_manual_gives_them():
    samples = {
        "Diagnostic": api.Diagnostic,
        "DiagnosticError": api.DiagnosticError(),
        "LinearLayout": api.LinearLayout,
        "NoLayout": api.NoLayout(""),
        "Kernel": triton_hook.Kernel,
    }
    for name, sample in samples.items():
        members = re.findall(r"`\.(\w+)`", re.search(rf"(?m)^\| `{name}` \|.*", MANUAL)[0])
        assert members and all(hasattr(sample, member) for member in members)


def test_every_pass_has_a_page_that_the_readme_links():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [
        name for name in PassRegistry().names() if f"(docs/passes/{name}.md)" not in readme
    ] == []


def test_parse_run_and_print_are_rewrite_in_steps():
    module = api.parse("\ufeff" + KERNEL.replace("\n", "\r\n"))
    assert api.to_text(module).strip() == KERNEL.strip()
    api.run_pipeline(module, "insert-proxy-fences{replace=true}")
    assert api.to_text(module) == api.rewrite(KERNEL, "insert-proxy-fences{replace=true}")
    assert " loc(" not in api.to_text(module, locations=False)
    assert '"tt.return"()' in api.to_text(module, generic=True)


def test_faults_raise_what_the_manual_says():
    with pytest.raises(api.DiagnosticError, match=r"^mine\.mlir:1:1: error: "):
        api.parse("tt.nonsense", name="mine.mlir")
    with pytest.raises(api.PipelineError, match="has no option 'colour'"):
        api.rewrite(KERNEL, "insert-proxy-fences{colour=red}")


def test_a_scalar_has_no_layout():
    scalar = api.parse(KERNEL).body.block.first_op.body.block.args[-1]
    assert not api.layout_of(scalar)
    assert "i32" in api.layout_of(scalar).reason


def test_importing_the_api_loads_no_dialect_and_no_triton():
    code = "import sys, warploom.tools.api; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"triton", "warploom.dialects.tt", "warploom.dialects.arith"}.isdisjoint(loaded)
