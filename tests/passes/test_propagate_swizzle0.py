"""`propagate-swizzle0` on what Triton really makes of tiled matmuls, with Triton as the judge."""

import functools
import re
import subprocess
from dataclasses import replace
from random import Random

import pytest
from corpus import dump, each_dump
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from judges import (
    OLDER_TRITONS,
    ROOT,
    SUPPORT,
    needs_triton,
    triton_python,
)
from operand_trace import trace
from xdsl.dialects.builtin import IntegerAttr, i32
from xdsl.pattern_rewriter import PatternRewriteWalker

from warploom.analysis.checker import check
from warploom.dialects.registry import new_context
from warploom.passes.propagate_swizzle0 import PropagateSwizzle0
from warploom.passes.propagate_swizzle0.in_flight import KeepDotInFlight
from warploom.passes.propagate_swizzle0.read_ring import ReadRingDirectly
from warploom.syntax.diagnostics import collect
from warploom.syntax.text import parse, to_text
from warploom.tools import api

triton_opt = pytest.importorskip("judges.triton_opt", reason="Triton is not installed")
tiled_matmuls = pytest.importorskip("tiled_matmuls", reason="Triton is not installed")
VARIANTS, Variant = tiled_matmuls.VARIANTS, tiled_matmuls.Variant
pytestmark = [needs_triton, pytest.mark.filterwarnings("ignore:TRITON_DEFAULT_FP_FUSION")]

PASS = "propagate-swizzle0"
# These differ from others in ways that matter on Hopper only.
HOPPER_ONLY = re.compile(
    "b-rows|bf16|int8|5d-core|pointer-a-4|4-stages|small-|maximum|specialized-64"
)
EVERY_VARIANT = [
    (name, arch)
    for name, variant in VARIANTS.items()
    for arch in variant.archs
    if arch == 90 or not HOPPER_ONLY.match(name)
]
# A cubin takes a second. `benchmarks/swizzle0.py --compile-only` makes them all.
TO_CUBIN = {
    ("a", 90), ("a", 100), ("fp8", 90), ("b-n-major", 90), ("5d", 100), ("device-descriptor", 90),
    ("scaled", 100), ("persistent", 90), ("specialized", 100),
}  # fmt: skip


@functools.cache
def ttgir(variant, arch):
    return variant.ttgir(arch)


def rewritten(text, pipeline=PASS):
    module = parse(text, "kernel.ttgir", verify=False)
    with collect(remarks=True) as remarks:
        api.run_pipeline(module, pipeline)
    return module, "\n".join(remark.message for remark in remarks)


def errors(module):
    findings = (finding for result in check(module, "ttgir") for finding in result.findings)
    return [finding.message for finding in findings if finding.severity == "error"]


def assert_same_operands(variant, text, module):
    """For loops shorter and longer than the ring, each MMA is given the elements it was before."""
    original = parse(text, "kernel.ttgir", verify=False)
    last = len(next(op for op in original.walk() if op.name == "tt.func").args) - 1
    for trips in (0, 1, 5):
        sizes = variant.tile[0] * 8, variant.tile[1], variant.tile[2] * trips
        arguments = {f"arg{last - 2 + index}": size for index, size in enumerate(sizes)}
        before = trace(original, **arguments)
        assert len(before) >= trips
        assert trace(module, **arguments) == before


def ring_depths(text):
    return [int(n) for n in re.findall(r"local_alloc : \(\) -> !ttg.memdesc<(\d)x1x1x\d+x", text)]


@pytest.mark.parametrize(("name", "arch"), EVERY_VARIANT)
def test_variant_skips_registers_and_computes_the_same(name, arch):
    text = ttgir(VARIANTS[name], arch)
    module, remarks = rewritten(text)
    after = to_text(module)
    assert "ttg.local_load" in text
    assert "ttg.local_load" not in after, remarks
    assert ("fence_async_shared" in after) == name.startswith("pointer")
    assert errors(module) == []
    assert_same_operands(VARIANTS[name], text, module)
    accepted = triton_opt.parse(after)
    if (name, arch) in TO_CUBIN:
        assert triton_opt.compile_onward(accepted, "cubin")


@pytest.mark.parametrize("path", each_dump("triton-3.9/matmul_core_matrices.*.ttgir.mlir"))
def test_corpus_kernel_gets_a_deeper_ring_and_compiles(path):
    module, _ = rewritten(path.read_text())
    after = to_text(module)
    assert not re.search("local_load|local_store|fence_async_shared", after)
    assert ring_depths(after) == [3]
    assert errors(module) == []
    assert triton_opt.compile_onward(triton_opt.parse(after), "cubin")
    assert to_text(rewritten(after)[0]) == after


@pytest.mark.parametrize("path", each_dump("triton-3.9/*.ttgir.mlir"))
def test_other_dumps_do_not_change(path):
    module = parse(path.read_text(), path.name, verify=False)
    before = to_text(module)
    PropagateSwizzle0().apply(new_context(), module)
    assert (to_text(module) == before) == ("core_matrices" not in path.name)


@pytest.mark.parametrize("arch", [90, 100])
@pytest.mark.parametrize("name", ["a", "b"])
def test_without_a_spare_slot_the_mma_is_waited_for(name, arch):
    text = ttgir(VARIANTS[name], arch)
    module, _ = rewritten(text, f"{PASS}{{deepen=false}}")
    after = to_text(module)
    assert "ttg.local_load" not in after
    assert ring_depths(after) == ring_depths(text) == [2]
    assert errors(module) == []
    assert_same_operands(VARIANTS[name], text, module)
    assert triton_opt.compile_onward(triton_opt.parse(after), "ptx")


@pytest.mark.parametrize(("name", "depth"), [("b", 3), ("a", 2), ("persistent", 2)])
def test_at_the_limit_only_a_removed_buffer_makes_room(name, depth):
    """A in registers frees nothing, and a persistent epilogue had the freed bytes as scratch."""
    module, _ = rewritten(ttgir(VARIANTS[name], 90), f"{PASS}{{shared-limit=0}}")
    assert ring_depths(to_text(module)) == [depth]
    assert errors(module) == []


def test_a_dot_of_a_cluster_stays_in_flight_unless_a_peer_writes_its_operand():
    text = ttgir(VARIANTS["cluster"], 90)
    assert "now stays in flight" in rewritten(text)[1]
    swapped = re.sub(r"CGALayout = \[\[1, 0\]\]", "CGALayout = [[0, 0]]", text)
    multicast = re.sub(r"(copy_global_to_local %arg0.*?) :", r"\1 {multicast} :", swapped)
    assert "another CTA may write its operands" in rewritten(multicast)[1]


def test_a_ring_is_not_deepened_past_the_hardware_limit():
    full = Variant(a="k", b="plain", tile=(256, 128, 64), stages=5)
    assert (4 * 256 + 5 * 128) * 128 < 227 * 1024 < (5 * 256 + 5 * 128) * 128
    module, remarks = rewritten(ttgir(full, 90))
    assert "waited for before the refill" in remarks
    assert ring_depths(to_text(module)) == [4]
    assert errors(module) == []


@pytest.mark.parametrize("arch", [90, 100])
def test_the_checker_would_see_a_refill_under_the_mma(arch):
    """So its silence on the variants means something: here each refill goes where it used to."""
    after = to_text(rewritten(ttgir(VARIANTS["b"], arch))[0])
    [*_, place] = re.findall(r"(%place\w*) = arith.andi", after)
    racy = re.sub(r"\[%spare\w*\]", f"[{place}]", after)
    assert errors(parse(racy, "racy"))


def test_patterns_work_alone():
    text = ttgir(VARIANTS["b"], 90)
    module = parse(text, "kernel.ttgir")
    for pattern, depth, pendings in ((ReadRingDirectly(), 2, 0), (KeepDotInFlight(), 3, 1)):
        PatternRewriteWalker(pattern).rewrite_module(module)
        after = triton_opt.canonical(to_text(module))
        assert "ttg.local_load" not in after
        assert ring_depths(after) == [depth]
        assert re.findall(r"pendings = (\d)", after)[0] == str(pendings)
        assert errors(module) == []
        assert_same_operands(VARIANTS["b"], text, module)


def test_no_dot_stays_in_flight_where_threads_make_different_trips():
    thread = """%thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;" \
        {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32"""
    module = parse(ttgir(VARIANTS["b"], 90), "kernel.ttgir")
    PatternRewriteWalker(ReadRingDirectly()).rewrite_module(module)
    text = re.sub(r"(%\S+ = scf.for .* to) %\w+", rf"{thread}\n\1 %thread", to_text(module))
    with collect() as remarks:
        PatternRewriteWalker(KeepDotInFlight()).rewrite_module(parse(text, "kernel.ttgir"))
    (remark,) = remarks
    assert remark.message.endswith("which only some threads may come by")


@pytest.mark.parametrize(
    ("variant", "arch", "reason"),
    [
        (Variant(b="halves"), 90, "not made of core matrices"),
        (Variant(b="halves"), 100, "not made of core matrices"),
        (VARIANTS["fp8-n-major"], 90, "8-bit operands only K-major"),
        (replace(VARIANTS["tf32"], b="mn"), 100, "32-bit operands only K-major"),
        (Variant(box=(512,), tile=(128, 256, 16)), 90, "not made of core matrices|not evenly"),
    ],
)
def test_unreadable_tiles_are_left_alone(variant, arch, reason):
    text = ttgir(variant, arch)
    module, remarks = rewritten(text)
    assert to_text(module) == to_text(parse(text, "kernel.ttgir"))
    assert re.search(reason, remarks)


def test_a_tensor_map_made_on_the_device_loses_its_swizzle():
    module, remarks = rewritten(ttgir(VARIANTS["device-descriptor"], 90))
    [create] = [op for op in module.walk() if op.name == "ttng.tensormap_create"]
    assert create.swizzle_mode.value.data == 0
    assert [size.owner.value.value.data for size in create.box_dim] == [256, 64, 1, 1]
    assert "launcher" not in remarks


@pytest.mark.parametrize("topic", ["rings", "operand-a", "partitions", "view-above-dot"])
def test_triton_accepts_the_output_of_the_lit_tests(topic):
    text = (ROOT / f"lit_tests/passes/propagate-swizzle0/{topic}.mlir").read_text()
    for pipeline in (PASS, f"{PASS}{{deepen=false}}"):
        assert "memdesc_trans" in triton_opt.canonical(to_text(rewritten(text, pipeline)[0]))


def hoist(op, distance):
    """Move `op` up its block, with the scalars and views that it needs."""
    anchor = op
    for _ in range(distance):
        if anchor.prev_op is not None:
            anchor = anchor.prev_op
    moved, between = [op], op
    while between is not anchor:
        between = between.prev_op
        if any(value.owner is between for user in moved for value in user.operands):
            if between.regions or not re.match("arith|ttg.memdesc|tt.", between.name):
                return
            moved.insert(0, between)
    before, block = anchor.prev_op, op.parent
    for each in reversed(moved) if before is not None else ():
        each.detach()
        block.insert_op_after(each, before)


def reschedule(text, random):
    """The kernel with some refills, releases or waits moved or changed. It may now be racy."""
    module = parse(text, "kernel.ttgir", verify=False)
    kinds = "async_tma_copy|barrier_expect|arrive_barrier|wait_barrier|dot_wait|gen5_mma|dealloc"
    ops = [op for op in module.walk() if re.search(kinds, op.name)]
    for op in random.sample(ops, 3) + random.sample(ops[len(ops) // 3 : -4], 2):
        if "pendings" in op.properties:
            op.properties["pendings"] = IntegerAttr(random.randrange(3), i32)
        elif "async_tma_copy" in op.name:
            expect = next(o for o in ops if "expect" in o.name and o.alloc is op.barrier)
            hoist(op, random.randrange(30))
            while expect.parent is op.parent and op.is_before_in_block(expect):
                position = expect.prev_op
                hoist(expect, 1)
                if expect.prev_op is position:
                    break
        else:
            hoist(op, random.randrange(8))
    return to_text(module)


RESCHEDULED = [
    ("b", 90), ("b", 100), ("a", 90), ("a", 100), ("2-stages", 90), ("1-stage", 100),
    ("persistent", 90), ("specialized", 100), ("specialized-64", 90), ("unrolled", 90),
]  # fmt: skip


@settings(max_examples=8)
@given(st.sampled_from(RESCHEDULED), st.integers(0, 10**6), st.booleans())
def test_any_sound_schedule_stays_sound(case, seed, deepens):
    variant = VARIANTS[case[0]]
    text = reschedule(ttgir(variant, case[1]), Random(seed))
    assume(not errors(parse(text, "kernel.ttgir")))
    module, _ = rewritten(text, f"{PASS}{{deepen={str(deepens).lower()}}}")
    assert errors(module) == []
    assert_same_operands(variant, text, module)


@pytest.mark.parametrize("release", OLDER_TRITONS)
@pytest.mark.parametrize("arch", [90, 100])
def test_older_releases_compile_the_output(release, arch):
    path = dump(f"triton-{release}/matmul_core_matrices.sm{arch}.ttgir.mlir")
    module, _ = rewritten(path.read_text())
    assert errors(module) == []
    after = to_text(module)
    assert "ttg.local_load" not in after
    command = [triton_python(release), SUPPORT / "judges/triton_opt.py", "-", "--emit", "ptx"]
    subprocess.run(command, input=after, text=True, check=True, stdout=subprocess.DEVNULL)
