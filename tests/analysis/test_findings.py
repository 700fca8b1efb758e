"""The findings of `analysis.cost`, and its figures beside Triton's."""

import functools

import pytest
from corpus import dump, dumps, each_dump

pytest.importorskip("triton", reason="Triton is not installed")

from report_judges import real_resources, widths
from slow_kernels import FLOATS, TWINS, case, locked, many_columns, two_passes

from warploom.analysis.cost.findings import Kind
from warploom.syntax.text import parse, to_text
from warploom.tools import api
from warploom.tools.reporting.compiling import is_synced
from warploom.tools.reporting.results import Settings, reports_on
from warploom.tools.toolchain import Toolchain


@pytest.fixture(autouse=True)
def fusion(monkeypatch):
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")


def report_on(text, pipeline="", **settings):
    toolchain, module = Toolchain(), parse(text)
    toolchain.run(toolchain.passes(pipeline), module)
    (report,) = reports_on(module, Settings(**settings), {}, synced=is_synced(module))
    return report


def kinds_in(report):
    return [each.kind for each in report.findings]


def test_each_kind_has_twins():
    assert {kind for kind, _ in TWINS} == set(Kind)


@pytest.mark.parametrize(("kind", "words"), TWINS)
def test_the_slow_kernel_draws_its_finding_and_the_cured_twin_does_not(kind, words):
    slow, cured = (each.ttgir() for each in TWINS[kind, words])
    for estimates in (False,) if kind == Kind.WGMMA_SERIALIZED else (False, True):
        found = [e for e in report_on(slow, estimates=estimates).findings if e.kind == kind]
        assert words in f"{found[0].message} {found[0].cure}"
        assert found[0].place.source.file.endswith("slow_kernels.py")
        if not (estimates and kind == Kind.SPILL):  # The estimate knows of no rescheduling.
            assert kind not in kinds_in(report_on(cured, estimates=estimates, everything=True))


def test_a_spill_names_the_values_that_are_live():
    slow, _ = TWINS["spill", "launch with 8 warps"]
    (spill,) = report_on(slow.ttgir()).findings
    assert "'logits' (32768 f32) is live, in 256 registers" in [text for _, text in spill.notes]


def test_a_spin_lock_is_no_finding():
    assert kinds_in(report_on(case(locked, *FLOATS, "i32").ttgir(), estimates=True)) == []


@pytest.mark.parametrize(
    ("kernel", "kind"), [(two_passes, Kind.EXPOSED_LOAD), (many_columns, Kind.UNCOALESCED_ACCESS)]
)
def test_a_slow_kernel_is_slow_without_locations_too(kernel, kind):
    bare = to_text(parse(case(kernel, *FLOATS, 1000).ttgir()), locations=False)
    assert set(kinds_in(report_on(bare, estimates=True))) == {kind}


def test_what_is_in_a_loop_weighs_more():
    layout = (
        "#ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>"
    )
    text = f"""#l = {layout}
    module attributes {{"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"}} {{
      tt.func public @k(%x: !tt.ptr<f32>, %stride: i32) {{
        %c0 = arith.constant 0 : i32
        %c1 = arith.constant 1 : i32
        %trips = arith.constant 10 : i32
        %zeros = arith.constant dense<0.0> : tensor<128xf32, #l>
        %range = tt.make_range {{start = 0 : i32, end = 128 : i32}} : tensor<128xi32, #l>
        %strides = tt.splat %stride : i32 -> tensor<128xi32, #l>
        %at = arith.muli %range, %strides : tensor<128xi32, #l>
        %xs = tt.splat %x : !tt.ptr<f32> -> tensor<128x!tt.ptr<f32>, #l>
        %p = tt.addptr %xs, %at : tensor<128x!tt.ptr<f32>, #l>, tensor<128xi32, #l>
        tt.store %p, %zeros : tensor<128x!tt.ptr<f32>, #l>
        scf.for %i = %c0 to %trips step %c1 : i32 {{
          tt.store %p, %zeros : tensor<128x!tt.ptr<f32>, #l>
        }}
        tt.return
      }}
    }}"""
    inside, outside = report_on(text, estimates=True).findings
    assert (inside.place.ir.line, outside.place.ir.line) == (15, 13)
    assert inside.cycles == pytest.approx(10 * outside.cycles)


@pytest.mark.parametrize("path", each_dump("libraries/liger/*norm_backward*.ttgir.mlir"))
def test_in_ligers_norms_the_first_finding_is_the_load_with_nothing_in_flight(path):
    first = report_on(path.read_text()).findings[0]
    assert first.kind == Kind.EXPOSED_LOAD and "nothing in flight" in first.message
    assert first.place.source.file.startswith("liger_kernel/ops/")


@pytest.mark.parametrize("pipeline", ["prefetch-loads", "prefetch-loads{batch=4}"])
def test_prefetching_cures_it_although_it_keeps_the_old_loop_too(pipeline):
    text = dump("libraries/liger/rms_norm_backward_kernel.sm90.ttgir.mlir").read_text()
    assert Kind.EXPOSED_LOAD not in kinds_in(report_on(text, pipeline, estimates=True))


def test_so_does_a_ring_in_shared_memory():
    from warploom.tools.triton_passes.steps import to_ttgir

    ttir = dump("libraries/liger/rms_norm_backward_kernel.sm90.ttir.mlir").read_text()
    ttgir = to_ttgir(api.rewrite(ttir, "prefetch-loads{through=shared}"), 90, {"num_warps": 8})
    assert "async_copy" in ttgir and ttgir.count("scf.for") > 1
    assert Kind.EXPOSED_LOAD not in kinds_in(report_on(ttgir, estimates=True))


def test_overlapping_cures_the_waits_of_attention():
    text = dump("libraries/inductor/flex_attention_fwd_d128.sm90.ttgir.mlir").read_text()
    report = functools.partial(report_on, text, estimates=True)
    assert kinds_in(report()) == [Kind.WGMMA_WAIT]
    assert Kind.WGMMA_WAIT not in kinds_in(report("overlap-mma"))


def test_loops_of_blocks_count_as_loops():
    structured, blocks = (
        report_on(dump(f"triton-3.9/softmax.sm90.{stage}.mlir").read_text(), estimates=True)
        for stage in ("ttgir", "presync")
    )
    assert kinds_in(structured)[0] == Kind.EXPOSED_LOAD
    assert kinds_in(structured) == kinds_in(blocks)


@pytest.mark.parametrize(
    "name",
    [
        "attention_backward.sm90.ttgir",
        "matmul_register_capped.sm100.ttgir",
        "matmul_warp_specialized.sm90.ttgir",
        "power_iteration.sm80.ttgir",
        "layernorm.sm90.presync",
        "matmul_pointer.sm90.synced",
    ],
)
def test_resources_are_tritons_own(name):
    path = dump(f"triton-3.9/{name}.mlir")
    report = report_on(path.read_text())
    assert report.triton and report.resources == real_resources(path)
    sizes = [each.size for each in report.shared]
    assert max(sizes) <= report.resources.shared_bytes <= sum(sizes) + 1024
    assert all(each.is_exact for each in report.shared if "call" not in each.name)


@pytest.mark.parametrize("pattern", ["libraries/liger/*.sm90", "triton-3.9/*.sm80"])
def test_predicted_widths_are_those_of_the_ptx(pattern):
    found = [e for path in dumps(f"{pattern}.ttgir.mlir") for e in widths(parse(path.read_text()))]
    assert len({real for _, _, real in found}) > 1
    assert sum(ours == real for _, ours, real in found) >= 0.95 * len(found)
