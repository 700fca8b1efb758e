"""The rewrites that `-O` and `tune` choose among, judged by Triton, the checker and `compare`."""

from types import SimpleNamespace

import pytest
from corpus import dump
from judges import needs_triton
from structures import structure

from warploom.analysis.checker import check
from warploom.interpreter.comparison.cases import Choices
from warploom.tools import api
from warploom.tools.comparing import compare
from warploom.tools.triton_passes.steps import to_ttgir

pytestmark = needs_triton

EACH_KIND = ["normalise", "columns", "paged", "described"]


@pytest.fixture(autouse=True)
def fusion(monkeypatch):
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")


def assert_keeps_values(before, after):
    """On ragged and on long sizes."""
    found = [compare(before, after, None, Choices(number=n), exact=True) for n in (0, 1)]
    for each in found:
        assert each.verdict == "same" or each.has_gap, each.diagnostic
    assert " 0 elements" not in found[1].summary
    assert not [finding for report in check(after, "ttgir") for finding in report.findings]


@pytest.mark.parametrize("name", EACH_KIND)
@pytest.mark.parametrize("through", ["registers", "shared"])
def test_triton_lowers_prefetched_ttir_to_the_same_values(name, through):
    from looping_kernels import stages_of

    with api.collect_diagnostics() as remarks:
        api.run_pipeline(
            module := api.parse(stages_of(name)["ttir"]), f"prefetch-loads{{through={through}}}"
        )
    (remark,) = remarks
    assert remark.message.endswith("no need of a guard" if name == "columns" else "under a guard")
    final = to_ttgir(api.to_text(module), 90, {})
    assert ("ttg.local_alloc" in final) == (through == "shared" or name == "described")
    assert_keeps_values(api.parse(stages_of(name)["ttgir"]), api.parse(final))


@pytest.mark.parametrize(
    ("name", "pipeline"),
    [
        ("normalise", "merge-reductions,limit-registers,prefetch-loads{depth=1 batch=2}"),
        ("gated", "keep-rounding,spread-loads,prefetch-loads{depth=1},merge-conversions"),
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


def test_tuning_sees_other_last_bits_whatever_data_the_launch_has():
    from looping_kernels import stages_of

    from warploom.tools.assembling import Assembled
    from warploom.tools.tuning.trials import rounds_alike

    def compiled(text):
        asm = {"ttgir": text, "ptx": Assembled(text).ptx}
        return SimpleNamespace(asm=asm, metadata=SimpleNamespace(num_warps=4))

    stock = compiled(text := stages_of("fading")["ttgir"])
    pipelines = "prefetch-loads{depth=1}", "prefetch-loads{depth=2}"
    kept = [rounds_alike(stock, compiled(api.rewrite(text, each)), each) for each in pipelines]
    assert kept == [True, False]


def test_a_shift_too_far_in_a_trip_that_does_not_load_leaves_the_kernel_whole():
    from looping_kernels import stages_of

    from warploom.tools.assembling import Assembled

    text = stages_of("packed")["ttgir"]
    rewritten = api.rewrite(text, "prefetch-loads{depth=1}")
    assert "tt.ptr_to_int" in rewritten and "st.global" in Assembled(rewritten).ptx
    assert_keeps_values(api.parse(text), api.parse(rewritten))


@pytest.mark.parametrize("through", ["registers", "shared"])
def test_the_recurrence_that_triton_miscompiles_is_left_alone(through):
    text = dump("values/miscompiled/row_recurrence.source.ttir").read_text()
    module = api.parse(text.replace("{tt.num_stages = 3 : i32}", ""))
    before = structure(module)
    with api.collect_diagnostics() as remarks:
        api.run_pipeline(module, f"prefetch-loads{{through={through}}}")
    assert structure(module) == before
    assert "may write what it reads later" in remarks[0].message
