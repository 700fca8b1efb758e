"""IREE's logs are read, checked and mended. `benchmarks/iree_sweep.py` takes every dump of many."""

from functools import cache

import iree_logs as logs
import pytest
from corpus import dump
from hypothesis import given
from hypothesis import strategies as st
from judges import iree_opt, needs_iree

from warploom.syntax.diagnostics import DiagnosticError
from warploom.syntax.text import parse, to_text
from warploom.tools import api

STAGES = (
    "iree-codegen-tile-and-distribute-to-workgroups-using-forall-op",
    "iree-codegen-iree-comprehensive-bufferize",
    "iree-codegen-reconcile-translation-info",
    "iree-convert-to-rocdl",
    "iree-convert-to-nvvm",
)
CASES = [
    ("matmul_one_step", "gfx942", logs.MODULE_SCOPE),
    ("matmul_f16", "sm_80"),
    ("conv_f16", "sm_80", logs.MODULE_SCOPE),
    ("attention_f16", "gfx942"),
    ("transpose", "gfx1100"),
    ("softmax", "sm_89", logs.MODULE_SCOPE, "--mlir-print-debuginfo"),
]
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(case[:2]))


@cache
def dumps_of(case):
    found = logs.distinct_dumps(logs.log_of(*case, passes=STAGES))
    assert len(found) == 4
    return found


def assert_round_trips(dumps):
    changed, accepted = logs.changed_in_round_trip(dumps, [to_text(parse(d.text)) for d in dumps])
    assert not [each.after for each in changed]
    return accepted


@needs_iree
@each_case
def test_dumps_round_trip_and_draw_no_finding(case):
    assert assert_round_trips(dumps := dumps_of(case)) == len(dumps)
    assert not [found.message for each in dumps for found in logs.findings(parse(each.text))]


@needs_iree
@each_case
def test_a_lost_barrier_is_caught_and_mended(case):
    caught = []
    for text in (each.text for each in dumps_of(case)[1:3]):
        assert logs.barriers_added(text, logs.with_barriers_inserted(text)) == 0
        if logs.errors(parse(racy := logs.BARRIER.sub("", text))):
            caught.append(to_text(mended := logs.with_barriers_inserted(racy)))
            assert not logs.findings(mended)
    assert caught and all(logs.as_iree_reads(caught))


@needs_iree
def test_every_dump_of_a_log_round_trips():
    dumps = logs.distinct_dumps(logs.log_of("matmul_one_step", "gfx942"))
    assert assert_round_trips(dumps) > 0.9 * len(dumps) > 90


@needs_iree
@pytest.mark.parametrize("generic", [False, True])
@pytest.mark.parametrize("name", ["iree-module", "mfma", "subgroup_scan"])
def test_iree_takes_a_file_back(name, generic):
    text = dump(f"iree-excerpts/{name}.mlir").read_text()
    assert iree_opt.run(to_text(parse(text), generic=generic)) == iree_opt.run(text)


@needs_iree
@pytest.mark.parametrize("flag", ["", "disjoint"])
def test_the_generic_form_of_linearize_index_is_read(flag):
    text = f"""func.func @f(%i: index) -> index {{
      %flat = affine.linearize_index {flag} [%i, %i] by (2, 4) : index
      return %flat : index
    }}"""
    (generic,) = iree_opt.run_each([text], flags=["--mlir-print-op-generic"])
    assert iree_opt.run(to_text(parse(generic))) == iree_opt.run(text)


@needs_iree
def test_passes_reach_the_dispatch_of_a_whole_module():
    fuse = "iree-codegen-gpu-fuse-and-hoist-parallel-loops"
    flags = logs.MODULE_SCOPE, f"--mlir-print-ir-before={fuse}"
    log = logs.log_of("matmul_one_step", "gfx942", *flags, passes=[fuse])
    module = parse(log[: log.index("// -----// IR Dump After")])
    regions = []
    for name in ("cse", "fuse-forall", "combine-barrier-regions", "lower-barrier-region"):
        api.run_pipeline(module, name)
        regions.append(iree_opt.run(to_text(module)).count("iree_gpu.barrier_region"))
    assert regions == [0, 2, 1, 0]


@given(st.data())
def test_damaged_host_code_is_read_or_refused(data):
    lines = dump("iree-excerpts/iree-module.mlir").read_text().splitlines(keepends=True)
    text = "".join(lines[-25:-1])
    start = data.draw(st.integers(0, len(text)))
    noise = data.draw(st.sampled_from(["", *'{}()[]"%^@#\n', "loc(", " %x: ", "\n^bb1:\n"]))
    try:
        module = parse(text[:start] + noise + text[start + data.draw(st.integers(0, 9)) :])
    except DiagnosticError as error:
        assert ": error: " in str(error)
    else:
        assert to_text(parse(printed := to_text(module))) == printed


TWO_LOOPS = """
!row = memref<64xf32, #gpu.address_space<workgroup>>
func.func @reverse(%v: f32, %out: memref<64xf32>) attributes {translation_info =
    #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<PIPELINE>
    workgroup_size = [64, 1, 1] subgroup_size = 32>
} {
  %row = memref.alloc() : !row
  scf.forall (%i) in (64) {
    memref.store %v, %row[%i] : !row
  } {mapping = [#gpu.thread<linear_dim_0>]}
  gpu.barrier
  scf.forall (%i) in (64) {
    %j = affine.apply affine_map<(i) -> (63 - i)>(%i)
    %x = memref.load %row[%j] : !row
    memref.store %x, %out[%i] : memref<64xf32>
  } {mapping = [#gpu.thread<linear_dim_0>]}
  return
}"""


def test_a_word_in_the_configuration_does_not_name_the_pipeline():
    text = logs.BARRIER.sub("", TWO_LOOPS.replace("PIPELINE", "Vectorize"))
    assert logs.errors(parse(text.replace("= 32>", '= 32, {note = "was TileAndFuse"}>')))


@needs_iree
@pytest.mark.parametrize("pipeline", ["TileAndFuse", "Vectorize"])
def test_barriers_are_implied_only_where_iree_adds_them(pipeline):
    text = TWO_LOOPS.replace("PIPELINE", pipeline)
    bare = logs.BARRIER.sub("", text)
    lower = "func.func(iree-llvmgpu-lower-executable-target)"
    (lowered,) = iree_opt.run_each([bare], lower, flags=["--iree-gpu-test-target=gfx942"])
    is_needed = "gpu.barrier" not in lowered
    assert "scf.forall" not in lowered and is_needed == (pipeline != "TileAndFuse")
    assert bool(logs.errors(parse(bare))) == is_needed
    assert logs.barriers_added(bare, logs.with_barriers_inserted(bare)) == is_needed
    api.run_pipeline(module := parse(text), "minimize-sync")
    assert ("gpu.barrier" in to_text(module)) == is_needed


ON_AMD = """
llvm.func @k(%v: f32) attributes {rocdl.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %row = llvm.mlir.addressof @__shared_memory__ : !llvm.ptr<3>
  %me = rocdl.workitem.id.x : i32
  %mine = llvm.getelementptr %row[%me] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
  llvm.store %v, %mine : f32, !llvm.ptr<3>
  llvm.fence FENCE
  BARRIER
  llvm.fence syncscope("workgroup") acquire
  %x = llvm.load %row : !llvm.ptr<3> -> f32
  llvm.return
}"""
SPLIT = "rocdl.s.barrier.signal id = -1\n  rocdl.s.barrier.wait id = -1"
SPLIT_GENERIC = SPLIT.replace("rocdl", '"rocdl').replace(" id = -1", '"() <{id = -1}> : () -> ()')


@pytest.mark.parametrize("barrier", ["rocdl.s.barrier", SPLIT, SPLIT_GENERIC])
@pytest.mark.parametrize(
    ("fence", "orders"),
    [
        ('syncscope("workgroup") release', True),
        ("seq_cst", True),
        ('syncscope("workgroup") acquire', False),
        ('syncscope("wavefront") release', False),
        ('release {llvm.mmra = #llvm.mmra_tag<"amdgpu-synchronize-as":"global">}', False),
    ],
)
def test_amds_barrier_orders_what_its_fences_do(barrier, fence, orders):
    module = parse(ON_AMD.replace("FENCE", fence).replace("BARRIER", barrier))
    assert [found.is_certain for found in logs.findings(module)] == ([] if orders else [True])
    api.run_pipeline(module, "minimize-sync")
    assert to_text(module).count("rocdl.s.barrier") == barrier.count("rocdl")


def test_a_named_barrier_of_amds_is_unknown():
    text = ON_AMD.replace("FENCE", "release").replace("BARRIER", SPLIT.replace("-1", "1"))
    assert any("incomplete" in found.message for found in logs.findings(parse(text)))


FILL = """
!row = memref<1024xf32, #gpu.address_space<workgroup>>
func.func @fill(%v: vector<{width}xf32>) attributes {{translation_info =
    #iree_codegen.translation_info<pipeline = None workgroup_size = [4, 2, 1] subgroup_size = 4>
}} {{
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %trips = arith.constant {trips} : index
  %row = memref.alloc() : !row
  scf.forall (%a, %b) in (2, 4) {{
    scf.for %trip = %c0 to %trips step %c1 {{
      %i = affine.apply affine_map<(a, b, t) -> (a * {rows} + b * {width} + t * {stride})>
          (%a, %b, %trip)
      vector.store %v, %row[%i] : !row, vector<{width}xf32>
    }}
    %j = affine.apply affine_map<(a, b) -> (a * {rows} + b * {width} + {shift})>(%a, %b)
    %x = vector.load %row[%j] : !row, vector<{width}xf32>
  }} {{mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}}
  return
}}"""


@given(
    width=st.integers(1, 4),
    gap=st.integers(0, 3),
    trips=st.integers(1, 4),
    stride=st.sampled_from([0, 1, 4, 8, 16, 40]),
    shift=st.sampled_from([0, 1, 4, 40, 500]),
)
def test_barriers_go_exactly_where_threads_share_an_element(width, gap, **numbers):
    text = FILL.format(width=width, rows=4 * width + gap, **numbers)
    races, mended = logs.errors(parse(text)), logs.with_barriers_inserted(text)
    assert not logs.findings(mended)
    assert bool(logs.barriers_added(text, mended)) == bool(races)
