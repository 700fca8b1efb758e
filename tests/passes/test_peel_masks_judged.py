"""`peel-masks` on what Triton compiles, judged by Triton, `ptxas`, the checker and `compare`."""

import re
import subprocess

import pytest
from judges import ROOT, needs_triton, triton_python

from warploom import rewriting as rw
from warploom.analysis.checker import check
from warploom.interpreter.comparison.cases import Choices
from warploom.interpreter.comparison.roundings import Roundings
from warploom.interpreter.launch import Kernel
from warploom.passes import peel_masks
from warploom.tools import api
from warploom.tools.assembling import Assembled
from warploom.tools.comparing import compare
from warploom.tools.triton_passes.steps import to_ttgir

pytestmark = needs_triton


@pytest.fixture(autouse=True)
def fusion(monkeypatch):
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")


@pytest.mark.parametrize(
    ("name", "config", "loops"),
    [("window", (128, 128, 8, 2), 3), ("dkdv-causal-descriptors", (), 2)],
)
def test_attention_that_is_short_of_registers_keeps_its_values_and_its_code(name, config, loops):
    from attention_kernels import VARIANTS, ttgir

    variant = VARIANTS[name]._replace(window=512) if name == "window" else name
    before = api.parse(text := ttgir(variant, config))
    after = api.parse(text := api.rewrite(text, "peel-masks"))
    assert len(rw.loops_in(after)) == loops and api.rewrite(text, "peel-masks") == text
    assert not [finding for report in check(after, "ttgir") for finding in report.findings]
    length = f"arg{len(Kernel(before, None).slices.arguments) - 1}"
    choices = Choices(number=1, programs=[5], grid=(6, 1, 1), arguments={length: 896})
    found = compare(before, after, None, choices, exact=True)
    assert found.verdict == "same", found.diagnostic
    assembled = Assembled(text)
    assert assembled.spills == 0 and not assembled.is_serialized


ROUNDED = ["before", "shared", "after", "both sides", "vanishing"]


@pytest.mark.parametrize("form", [*ROUNDED, "additive", "constant sum", "squared", "accumulated"])
def test_running_the_ptx_gives_the_same_bits(form, monkeypatch):
    from looping_kernels import stages_with
    from masked_kernels import summed

    text = stages_with(summed, FORM=form)["ttgir"]
    stock = Roundings(Kernel(api.parse(text), None), Assembled(text).ptx, 128, trips=7)
    rewritten = api.rewrite(text, "peel-masks")
    assert rewritten.count("scf.for") == 2 and ("mul.rn" in rewritten) == (form in ROUNDED)
    assert stock.are_kept_by(Assembled(rewritten).ptx)
    if form in ROUNDED:
        monkeypatch.setattr(peel_masks, "round_for", lambda uses: None)
        assert not stock.are_kept_by(Assembled(api.rewrite(text, "peel-masks")).ptx)


PEELED = ["known part", "known inner", "negating"]
LEFT = ["shared inner", "integer", "divisor", "exponent", "two factors", "joined", "hoisted"]
LEFT += ["branch"]
LOADED = ["entering", "outer", "leaving", "pipelined"]


@pytest.mark.parametrize("form", [*PEELED, *LEFT, *LOADED])
def test_what_llvm_folds_once_a_mask_is_gone_changes_no_bit(form):
    from looping_kernels import stages_with
    from masked_kernels import folded, loaded

    stage = "ttir" if form == "pipelined" else "ttgir"
    text = stages_with(loaded if form in LOADED else folded, FORM=form)[stage]
    rewritten = api.rewrite(text, "peel-masks")
    if stage == "ttir":
        text, rewritten = (to_ttgir(each, 90, {}) for each in (text, rewritten))
    stock = Roundings(Kernel(api.parse(text), None), Assembled(text).ptx, 128, trips=7)
    assert stock.are_kept_by(Assembled(rewritten).ptx)
    assert rewritten.count("scf.for") == 1 + (form in PEELED)


@pytest.mark.parametrize(
    ("release", "stage"), [("3.6", "ttgir"), ("3.9", "ttgir"), ("3.9", "ttir")]
)
def test_each_access_stays_16_bytes_wide(release, stage, tmp_path):
    from looping_kernels import stages_with
    from masked_kernels import copied

    text = api.rewrite(stages_with(copied)[stage], "peel-masks")
    (path := tmp_path / "k.ttgir").write_text(text if stage == "ttgir" else to_ttgir(text, 90, {}))
    judge = [triton_python(release), ROOT / "tests/support/judges/triton_opt.py"]
    ptx = subprocess.run([*judge, path, "--emit", "ptx"], capture_output=True, text=True).stdout
    accesses = re.findall(r"(@%p\d+ )?(?:ld|st)\.global(\S*)", ptx)
    assert {width for _, width in accesses} == {".v4.b32"}
    assert {bool(predicate) for predicate, _ in accesses} == {False, True}
