"""The rewrites of loops with dots, judged by Triton, `ptxas`, the checker and the interpreter."""

import pytest
from corpus import dump
from hypothesis import given, settings
from hypothesis import strategies as st
from judges import SUPPORT, needs_triton, triton_python
from processes import call_in

from warploom import rewriting as rw
from warploom.analysis.checker import check
from warploom.analysis.cost.contraction import Contractions
from warploom.dialects import scf, ttg, ttng
from warploom.interpreter.comparison.cases import Choices
from warploom.ir.structure import contains
from warploom.rewriting.rounding import sums_with_a_choice
from warploom.syntax.numbering import line_of, numbered
from warploom.tools import api
from warploom.tools.comparing import compare

ALL = "scale-maxima,specialize-warps,overlap-mma{hold=true},peel-masks"
NAMES = [
    *("descriptor-store", "device-descriptors", "descriptors-256", "masked-64", "strided"),
    *("two-loops-descriptors", "window", "grouped-bf16", "soft-cap", "alibi", "bias"),
    *("variable-length", "small-pages", "dkdv-causal-descriptors", "dq-pointers"),
]


@pytest.fixture(autouse=True)
def fusion(monkeypatch):
    monkeypatch.setenv("TRITON_DEFAULT_FP_FUSION", "1")


def rewritten(text, pipeline):
    module = api.parse(text)
    api.run_pipeline(module, pipeline)
    return module


def is_overlapped(module):
    waits = (op for op in module.walk() if isinstance(op, ttng.WarpGroupDotWaitOp))
    return any(wait.pendings.value.data for wait in waits)


def assert_is_sound(text, module, cases=(0, 1)):
    assert not [finding.message for report in check(module) for finding in report.findings]
    before = api.parse(text)
    found = [compare(before, module, None, Choices(number=n), exact=True) for n in cases]
    assert all(each.verdict == "same" or each.has_gap for each in found), found
    assert any(" 0 elements" not in each.summary for each in found)


@needs_triton
@pytest.mark.parametrize("name", NAMES)
def test_each_kind_of_attention_is_rewritten_and_stays_the_same(name):
    from attention_kernels import ttgir

    text = ttgir(name, (128, 64, 8, 2 if "256" in name else 3), aligned=False)
    module = rewritten(text, ALL)
    assert contains(module, ttg.WarpSpecializeOp) and is_overlapped(module)
    assert_is_sound(text, module)


@needs_triton
@settings(max_examples=10)
@given(
    name=st.sampled_from(["masked-64", "two-loops-masked", "two-loops-descriptors", "paged"]),
    shape=st.sampled_from([(64, 32, 4), (128, 32, 4), (128, 64, 8), (256, 32, 8)]),
    stages=st.integers(2, 4),
    slots=st.integers(2, 5),
    case=st.integers(2, 5),
)
def test_any_ring_serves_any_depth_of_pipeline(name, shape, stages, slots, case):
    from attention_kernels import ttgir

    text = ttgir(name, (*shape, stages + (name == "paged")), aligned=False)
    module = rewritten(text, f"specialize-warps{{slots={slots}}},overlap-mma")
    assert contains(module, ttg.WarpSpecializeOp)
    assert_is_sound(text, module, (1, case))


@needs_triton
@pytest.mark.parametrize(
    ("name", "config", "pipeline"),
    [
        ("descriptors", (128, 128, 8, 2), "specialize-warps,overlap-mma"),
        ("pointers", (128, 128, 8, 3), "specialize-warps,overlap-mma"),
        ("causal-pointers", (128, 64, 8, 3), ALL),
        ("descriptors-256", (128, 64, 8, 2), "specialize-warps,overlap-mma"),
        ("descriptors-64", (64, 128, 4, 2), "overlap-mma"),
    ],
)
def test_ptxas_neither_serialises_nor_spills_much(name, config, pipeline):
    from attention_kernels import ttgir

    from warploom.tools.assembling import Assembled

    module = rewritten(ttgir(name, config), pipeline)
    assembled = Assembled(api.to_text(module))
    assert is_overlapped(module) and "wgmma.wait_group.sync.aligned 1" in assembled.ptx
    assert not assembled.is_serialized and assembled.spills <= 64
    assert assembled.shared <= 227 << 10
    assert "cp.async.ca" not in assembled.ptx  # It copies fewer than 16 bytes.


@needs_triton
@pytest.mark.parametrize("fits", [True, False])
def test_both_versions_of_the_producer_copy_the_same_tiles(fits):
    """The interpreter takes no input whose addresses wrap, so the guard is set by hand."""
    from attention_kernels import ttgir

    module = rewritten(text := ttgir("strided"), "specialize-warps")
    (choice,) = (op for op in module.walk() if isinstance(op, scf.IfOp) and contains(op, scf.ForOp))
    choice.operands[0] = rw.Builder.before(choice).constant(fits, choice.cond)
    assert_is_sound(text, module, (1, 2))


@pytest.mark.parametrize(
    "name",
    [
        "inductor/flex_attention_fwd_d128_causal",
        "inductor/flex_attention_fwd_d64",
        "fla/parallel_attn_bwd_kernel_dq",
        "fla/parallel_based_fwd_kernel",
    ],
)
def test_library_attention_is_rewritten_and_stays_the_same(name):
    text = dump(f"libraries/{name}.sm90.ttgir.mlir").read_text()
    module = rewritten(text, ALL)
    assert contains(module, ttg.WarpSpecializeOp) and is_overlapped(module)
    assert_is_sound(text, module)


def test_a_maximum_scaled_afterwards_has_the_same_bits():
    text = dump("libraries/inductor/flex_attention_fwd_d128.sm90.ttgir.mlir").read_text()
    module = rewritten(text, "scale-maxima")
    assert "mul.rn.f32" in api.to_text(module)
    assert_is_sound(text, module)


@pytest.mark.parametrize(
    ("release", "cases"),
    [
        ("3.9", ["window:128,64,8,3", "device-descriptors:128,128,8,2"]),
        ("3.6", ["variable-length:128,64,8,3", "two-loops-descriptors:128,64,4,2"]),
    ],
)
def test_optimised_attention_runs_on_the_cpu_at_ragged_sizes(release, cases, tmp_path):
    done = call_in([triton_python(release), SUPPORT / "attention_scenarios.py", *cases], tmp_path)
    assert done.returncode == 0, done.stderr
    assert [line.split()[:3] for line in done.stdout.splitlines()] == [
        [case, "specialised", "overlapped"] for case in cases
    ]


@needs_triton
@pytest.mark.parametrize(
    ("name", "config", "chosen", "why"),
    [
        ("descriptors-64", (64, 128, 4, 2), "chose overlap-mma", "would hold 2 CTAs, not 3"),
        ("pointers-64", (128, 64, 4, 3), "left as it is", "a warpgroup has 128 rows"),
        ("pointers-64", (128, 64, 8, 2), "left as it is", "its copies would start late"),
        ("pointers-64", (128, 64, 8, 3), "dropped overlap-mma{hold=true}", "would hold 1 CTAs"),
    ],
)
def test_optimize_keeps_the_warps_that_small_heads_live_on(name, config, chosen, why):
    from attention_kernels import ttgir

    with api.collect_diagnostics() as remarks:
        rewritten(ttgir(name, config), "optimize")
    assert any(each.message.startswith(chosen) for each in remarks)
    assert any(why in each.message for each in remarks)


@needs_triton
def test_keep_rounding_fixes_the_product_that_llvm_rounds_in_each_register():
    """With ALiBi, LLVM rounds the scaled score in most elements, and the bias in a few."""
    from attention_kernels import ttgir

    from warploom.tools.assembling import Assembled

    module = numbered(api.parse(text := ttgir("alibi")))
    (total,) = sums_with_a_choice(module)
    line, products = line_of(total), [line_of(value.owner) for value in total.operands]

    def choices():
        assembled = Assembled(api.to_text(module, locations=True))
        return Contractions(assembled).rounded_by_register(line, products)

    stock = choices()
    api.run_pipeline(module, "keep-rounding")
    assert set(stock) == {0, 1} and choices() == stock and not sums_with_a_choice(module)
    assert_is_sound(text, module)
    with api.collect_diagnostics() as remarks:
        rewritten(text, "optimize")
    assert any("chose keep-rounding,specialize-warps" in each.message for each in remarks)


@needs_triton
@pytest.mark.parametrize(
    "form", ["two-part", "rotated", "natural-log", "unhoisted", "persistent", "block-scaled"]
)
def test_optimize_takes_unusual_attention_too(form):
    from attention_forms import ttgir

    module = rewritten(text := ttgir(form), "optimize")
    assert contains(module, ttg.WarpSpecializeOp) and is_overlapped(module)
    assert_is_sound(text, module)


@needs_triton
def test_no_trip_is_peeled_in_which_llvm_would_fold_a_fused_product():
    from attention_forms import ttgir

    with api.collect_diagnostics() as remarks:
        module = rewritten(ttgir("decaying"), "overlap-mma")
    assert not is_overlapped(module) and "product of constants" in remarks[0].message


@needs_triton
def test_optimize_leaves_a_plain_matmul_alone():
    text = dump("libraries/inductor/mm.sm90.ttgir.mlir").read_text()
    assert api.to_text(rewritten(text, "optimize")) == api.to_text(api.parse(text))
