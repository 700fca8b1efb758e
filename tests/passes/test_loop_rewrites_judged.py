"""The rewrites that `-O` and `tune` choose among, judged by Triton, the checker and `compare`."""

import pytest
from corpus import dump
from judges import needs_triton
from structures import structure

from warploom.analysis.checker import check
from warploom.tools import api

pytestmark = needs_triton

SHARING = "keep-rounding,spread-loads,merge-conversions"
EACH_KIND = ["normalise", "columns", "paged", "described"]


@pytest.fixture(autouse=True)
def fusion(monkeypatch):
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")


def lowered(ttir, folder):
    from warploom.tools.triton_passes import bindings, steps

    (path := folder / "kernel.ttir").write_text(api.to_text(ttir))
    backend, module = steps.backend_for(90), bindings.read_module(str(path), bindings.new_context())
    return str(backend.make_ttgir(module, {}, steps.options_for(backend, {}), 90))


def assert_keeps_values(before, after):
    found = api.compare(before, after, exact=True, budget=4)
    assert found.verdict == "same" or found.has_gap, found.diagnostic
    assert " 0 elements" not in found.summary
    assert not [finding for report in check(after, "ttgir") for finding in report.findings]


@pytest.mark.parametrize("name", EACH_KIND)
@pytest.mark.parametrize("through", ["registers", "shared"])
def test_triton_lowers_prefetched_ttir_to_the_same_values(name, through, tmp_path):
    from looping_kernels import stages_of

    with api.collect_diagnostics() as remarks:
        api.run_pipeline(
            module := api.parse(stages_of(name)["ttir"]), f"prefetch-loads{{through={through}}}"
        )
    (remark,) = remarks
    assert remark.message.endswith("no need of a guard" if name == "columns" else "under a guard")
    final = lowered(module, tmp_path)
    assert ("ttg.local_alloc" in final) == (through == "shared" or name == "described")
    assert_keeps_values(api.parse(stages_of(name)["ttgir"]), api.parse(final))


@pytest.mark.parametrize(
    ("name", "pipeline"),
    [
        ("normalise", "merge-reductions,limit-registers,prefetch-loads{depth=1 batch=2}"),
        ("gated", f"{SHARING},prefetch-loads{{depth=1}}"),
        ("paged", "prefetch-loads{depth=1}"),
    ],
)
def test_ptxas_takes_each_rewrite_of_ttgir(name, pipeline):
    from looping_kernels import stages_of

    from warploom.tools.assembling import Assembled

    module = (before := api.parse(stages_of(name)["ttgir"])).clone()
    for each in pipeline.split(","):
        old = structure(module), dict(module.attributes)
        api.run_pipeline(module, each)
        assert (structure(module), module.attributes) != old, each
    assert Assembled(api.to_text(module)).spills == 0
    assert_keeps_values(before, module)


def test_running_the_ptx_shows_the_bits_that_keep_rounding_gives_back():
    from looping_kernels import stages_of

    from warploom.interpreter.comparison.roundings import Roundings
    from warploom.interpreter.launch import Kernel
    from warploom.tools.assembling import Assembled

    text = stages_of("fading")["ttgir"]
    stock = Roundings(Kernel(api.parse(text), None), Assembled(text).ptx, 128, trips=7)
    pipelines = "prefetch-loads{depth=1}", "prefetch-loads", "keep-rounding,prefetch-loads"
    kept = [stock.are_kept_by(Assembled(api.rewrite(text, each)).ptx) for each in pipelines]
    assert kept == [True, False, True]
    with api.collect_diagnostics() as remarks:
        api.rewrite(text, "optimize")
    assert any(each.message.startswith("chose keep-rounding,prefetch-loads") for each in remarks)


@pytest.mark.parametrize("through", ["registers", "shared"])
def test_the_recurrence_that_triton_miscompiles_is_left_alone(through):
    text = dump("values/miscompiled/row_recurrence.source.ttir").read_text()
    module = api.parse(text.replace("{tt.num_stages = 3 : i32}", ""))
    before = structure(module)
    with api.collect_diagnostics() as remarks:
        api.run_pipeline(module, f"prefetch-loads{{through={through}}}")
    assert structure(module) == before
    assert "may write what it reads later" in remarks[0].message
