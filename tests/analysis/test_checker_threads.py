"""The checker on loops, grids and loops over threads, in kernels that name their threads."""

import operator
import subprocess
from functools import reduce

import pytest
from corpus import dump
from hypothesis import given
from hypothesis import strategies as st
from judges import IREE_COMPILE, needs_iree

from warploom.analysis.checker import check
from warploom.syntax.text import parse, to_text
from warploom.tools import api

KERNEL = """
!row = memref<256xf32, #gpu.address_space<workgroup>>
!tile = memref<16x16xf32, #gpu.address_space<workgroup>>
func.func @kernel(%v: f32, %n: index) ATTRIBUTES {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %row = memref.alloc() : !row
  %tile = memref.alloc() : !tile
  %me = gpu.thread_id x
  %next = arith.xori %me, %c1 : index
  BODY
  return
}"""
STORE = "memref.store %v, %row[%me] : !row\n"
RACE = STORE + "%seen = memref.load %row[%next] : !row\n"
CALM = STORE + "gpu.barrier\n"


def kernel(body, block="8, 1, 1", more=""):
    attributes = f"attributes {{gpu.known_block_size = array<i32: {block}>{more}}}"
    return KERNEL.replace("ATTRIBUTES", attributes).replace("BODY", body)


def findings(text):
    return [finding for report in check(parse(text)) for finding in report.findings]


def severities(text):
    return sorted({finding.severity for finding in findings(text)})


def constants(**values):
    return "".join(f"%{name} = arith.constant {n} : index\n" for name, n in values.items())


LOOPS = {
    "for": "scf.for %i = %c0 to %trips step %c1 {\nBODY}\n",
    "while": """%end = scf.while (%j = %c0) : (index) -> index {
          %more = arith.cmpi slt, %j, %trips : index
          scf.condition(%more) %j : index
        } do {
        ^bb0(%i: index):
          BODY
          %k = arith.addi %i, %c1 : index
          scf.yield %k : index
        }\n""",
    "blocks": """cf.br ^head(%c0 : index)
        ^head(%i: index):
          %more = arith.cmpi slt, %i, %trips : index
          cf.cond_br %more, ^body, ^exit
        ^body:
          BODY
          %k = arith.addi %i, %c1 : index
          cf.br ^head(%k : index)
        ^exit:\n""",
    "nest": """scf.for %o = %c0 to %trips step %c1 {
          scf.for %i = %c0 to %trips step %c1 {\nBODY}
        }\n""",
    "strided": "scf.for %i = %me to %trips step %c1 {\n%own = memref.load %row[%me] : !row\n}\n",
}


@pytest.mark.parametrize("form", LOOPS)
def test_goes_on_after_a_long_loop(form):
    loop = constants(trips=10**9) + LOOPS[form].replace("BODY", CALM)
    assert severities(kernel(loop)) == []
    assert severities(kernel(loop + RACE)) == ["error"]


@given(
    st.sampled_from(["for", "while", "blocks"]),
    st.integers(100, 10**6),
    st.integers(0, 10**6),
    st.sampled_from(["eq", "sge"]),
)
def test_does_not_skip_the_trip_that_differs(form, trips, odd, predicate):
    body = (
        f"%hit = arith.cmpi {predicate}, %i, %odd : index\nscf.if %hit {{\n{RACE}gpu.barrier\n}}\n"
    )
    found = findings(kernel(constants(trips=trips, odd=odd) + LOOPS[form].replace("BODY", body)))
    assert [finding.severity for finding in found] == ["error"] * (odd < trips)
    assert all(finding.witness.startswith(f"iteration {odd} of ") for finding in found)


def test_does_not_skip_over_the_step_of_a_quotient():
    body = f"""%late = arith.divui %i, %far : index
        %at = arith.xori %me, %late : index
        {STORE} %seen = memref.load %row[%at] : !row
        gpu.barrier\n"""
    (finding,) = findings(
        kernel(constants(trips=600, far=300) + LOOPS["for"].replace("BODY", body))
    )
    assert finding.witness.startswith("iteration 300 of 600 trips")


OPERATORS = {
    "addi": operator.add,
    "muli": operator.mul,
    "andi": operator.and_,
    "xori": operator.xor,
    "remui": operator.mod,
    "divui": operator.floordiv,
    "minui": min,
}
CHAINS = st.lists(st.tuples(st.sampled_from(list(OPERATORS)), st.integers(1, 70)), max_size=3)


def when_chain_gives(chain, source, sample):
    """Code that races if `chain` makes of `source` what it makes of `sample`, and its function."""

    def function(x):
        return reduce(lambda x, link: OPERATORS[link[0]](x, link[1]), chain, x)

    code = constants(wanted=function(sample))
    for n, (name, fixed) in enumerate(chain):
        code += f"{constants(**{f'k{n}': fixed})}%x{n} = arith.{name} {source}, %k{n} : index\n"
        source = f"%x{n}"
    code += f"%hit = arith.cmpi eq, {source}, %wanted : index\n"
    return f"{code}scf.if %hit {{\n{RACE}gpu.barrier\n}}\n", function


@given(CHAINS, st.integers(0, 400))
def test_skips_no_trip_that_races_whatever_the_arithmetic(chain, sample):
    body, function = when_chain_gives(chain, "%i", sample)
    found = findings(kernel(constants(trips=300) + LOOPS["for"].replace("BODY", body)))
    racy = [i for i in range(300) if function(i) == function(sample)]
    assert [f.witness for f in found] == [f"iteration {i} of 300 trips" for i in racy[:1]]


@given(CHAINS, st.integers(0, 65_534))
def test_never_drops_a_branch_that_some_program_takes(chain, sample):
    body, _ = when_chain_gives(chain, "%id", sample)
    assert findings(kernel(f"%id = gpu.block_id y\n{body}"))


def test_does_not_skip_over_an_overflow():
    body = f"""%narrow = arith.index_cast %i : index to i16
        %zero = arith.constant 0 : i16
        %wrapped = arith.cmpi slt, %narrow, %zero : i16
        scf.if %wrapped {{\n{RACE}gpu.barrier\n}}\n"""
    (finding,) = findings(kernel(constants(trips=2**16 + 99) + LOOPS["for"].replace("BODY", body)))
    assert finding.witness.startswith("iteration 32768 of ")


@pytest.mark.parametrize(
    ("lower", "upper", "runs"),
    [(0, -128, True), (-128, 0, False), (-2, -1, True), (100, -56, True)],
)
def test_an_unsigned_loop_compares_without_sign(lower, upper, runs):
    loop = f"""%lower = arith.constant {lower} : i8
        %upper = arith.constant {upper} : i8
        %step = arith.constant 1 : i8
        scf.for unsigned %i = %lower to %upper step %step : i8 {{\n{RACE}gpu.barrier\n}}\n"""
    assert severities(kernel(loop)) == ["error"] * runs


HALVES = """%c128 = arith.constant 128 : index
    %low = arith.remui %me, %c128 : index
    memref.store %v, %row[%me] : !row
    %seen = memref.load %row[%low] : !row"""
LAUNCHED = f"""
!row = memref<256xf32, #gpu.address_space<workgroup>>
module attributes {{gpu.container_module}} {{
  gpu.module @device {{
    gpu.func @kernel(%v: f32) workgroup(%row: !row) kernel {{
      %me = gpu.thread_id x
      {HALVES}
      gpu.return
    }}
  }}
  func.func @host(%v: f32) {{
    %c1 = arith.constant 1 : index
    %size = arith.constant SIZE : index
    gpu.launch_func @device::@kernel blocks in (%c1, %c1, %c1) threads in (%size, %c1, %c1)
        args(%v : f32)
    return
  }}
}}"""
STATED = KERNEL.replace("BODY", HALVES)


@pytest.mark.parametrize(
    "text",
    [
        kernel(HALVES, "SIZE, 1, 1"),
        STATED.replace("ATTRIBUTES", "attributes {nvvm.reqntid = array<i32: SIZE>}"),
        STATED.replace("ATTRIBUTES", "attributes {nvvm.maxntid = array<i32: SIZE, 1, 1>}"),
        STATED.replace("ATTRIBUTES", "").replace("thread_id x", "thread_id x upper_bound SIZE"),
        LAUNCHED,
    ],
    ids=["known size", "required size", "largest size", "bound of the id", "launch"],
)
def test_takes_the_block_size_from_wherever_it_is_stated(text):
    assert severities(text.replace("SIZE", "128")) == []
    assert severities(text.replace("SIZE", "256")) == ["error"]


@pytest.mark.parametrize(
    ("test", "expected"),
    [
        ("arith.cmpi sge, %id, %count", []),
        ("arith.cmpi slt, %id, %c0", []),
        ("arith.cmpi sle, %count, %c0", []),
        ("arith.cmpi sgt, %id, %most", []),
        ("arith.cmpi eq, %id, %most", ["error"]),
        ("arith.cmpi sgt, %count, %most", ["error"]),
        ("arith.cmpi sge, %other, %count", ["error"]),
    ],
)
def test_tries_only_grids_that_can_be_launched(test, expected):
    ids = "%id = gpu.block_id y\n%count = gpu.grid_dim y\n%other = gpu.block_id z\n"
    body = f"{constants(most=65534)}{ids}%bad = {test} : index\nscf.if %bad {{\n{RACE}}}"
    assert severities(kernel(body)) == expected


@pytest.mark.parametrize(
    ("source", "factor", "expected"),
    [
        ("gpu.block_id y", 64, []),
        ("gpu.block_id x", 64, ["warning"]),
        ("gpu.block_id x", 1024, ["warning"]),
        ("gpu.block_id x", 2**24, ["error"]),
    ],
)
def test_an_overflow_that_takes_a_huge_grid_is_a_warning(source, factor, expected):
    body = f"""%id = {source}
        %narrow = arith.index_cast %id : index to i32
        %factor = arith.constant {factor} : i32
        %zero = arith.constant 0 : i32
        %first = arith.muli %narrow, %factor : i32
        %bad = arith.cmpi slt, %first, %zero : i32
        scf.if %bad {{\n{RACE}}}"""
    assert severities(kernel(body)) == expected


def forall(counters, sizes, body, *mapping):
    workers = ", ".join(mapping)
    return f"scf.forall ({counters}) in ({sizes}) {{\n{body}\n}} {{mapping = [{workers}]}}\n"


FILL, READ = "memref.store %v, %tile[%a, %b] : !tile", "%x = memref.load %tile[%a, %b] : !tile"
LINEAR = ("#gpu.thread<linear_dim_1>", "#gpu.thread<linear_dim_0>")
PLANE = ("#gpu.thread<y>", "#gpu.thread<x>")
BY_ROWS = forall("%a, %b", "16, 16", FILL, *LINEAR)
BY_LANES = forall("%a", "8", forall("%b", "16", FILL, "#iree_gpu.lane_id<0>"), "#gpu.warp<x>")


@pytest.mark.parametrize(
    ("body", "block", "races"),
    [
        (BY_ROWS + forall("%a, %b", "16, 16", READ, *LINEAR), "64, 1, 1", False),
        (BY_ROWS + forall("%a, %b", "16, 16", READ, *LINEAR[::-1]), "64, 1, 1", True),
        (BY_ROWS + "gpu.barrier\n" + forall("%a, %b", "5, 3", READ, *LINEAR), "64, 1, 1", False),
        (BY_ROWS + forall("%a, %b", "16, 16", READ, *PLANE), "16, 16, 1", False),
        (BY_ROWS + forall("%a, %b", "16, 16", READ, *PLANE[::-1]), "16, 16, 1", True),
        (BY_LANES + BY_LANES.replace(FILL, READ), "128, 1, 1", False),
        (BY_LANES + forall("%a, %b", "16, 16", READ, *LINEAR), "128, 1, 1", True),
        (forall("%g", "%n", RACE, "#gpu.block<x>"), "8, 1, 1", True),
        (forall("%t", "4", "gpu.barrier", "#gpu.thread<x>"), "8, 1, 1", True),
    ],
)
def test_follows_a_forall_on_the_threads_of_its_mapping(body, block, races):
    assert severities(kernel(body, block)) == ["error"] * races


def test_warns_of_a_forall_with_no_mapping():
    (finding,) = findings(kernel(f"scf.forall (%t) in (4) {{\n{RACE}}}"))
    assert "cannot tell which threads" in finding.message


def barriers(module):
    return to_text(module).count("gpu.barrier")


@given(
    st.sampled_from([(1, 4), (2, 2), (4, 1), (2, 4)]),
    st.sampled_from([4, 8, 16]),
    st.integers(1, 9),
)
def test_boxes_of_vectors_race_exactly_where_they_meet(box, threads, shift):
    """Thread t writes box t of a tile, and then box t + shift."""
    height, width = box
    vector = f"vector<{height}x{width}xf32>"
    body = f"%fill = vector.broadcast %v : f32 to {vector}\n"
    for n, start in enumerate((0, shift)):
        body += f"""%t{n} = affine.apply affine_map<()[s] -> (s + {start})>()[%me]
        %at{n}:2 = affine.delinearize_index %t{n} into ({16 // height}, {16 // width})
            : index, index
        %r{n} = affine.apply affine_map<()[s] -> (s * {height})>()[%at{n}#0]
        %s{n} = affine.linearize_index [%at{n}#1, %c0] by (16, {width}) : index
        vector.transfer_write %fill, %tile[%r{n}, %s{n}] : {vector}, !tile\n"""
    module = parse(text := kernel(body, f"{threads}, 1, 1"))
    assert severities(text) == ["error"] * (shift < threads)
    api.run_pipeline(module, "insert-barriers")
    assert severities(to_text(module)) == []
    if shift == threads and threads % (16 // width) == 0:
        assert barriers(module) == 0


@needs_iree
@pytest.mark.parametrize("name", ["matmul_f16", "conv_f16"])
def test_irees_own_barriers_are_enough(name):
    options = """--iree-hal-target-device=cuda --iree-cuda-target=sm_80 --mlir-disable-threading
        --compile-to=executable-targets --mlir-print-ir-after=gpu-eliminate-barriers"""
    command = [IREE_COMPILE, dump(f"iree-programs/{name}.mlir")]
    text = subprocess.run([*command, *options.split()], capture_output=True, text=True).stderr
    assert severities(text) == []
    assert severities(text.replace("gpu.barrier", "// ", 1)) == ["error"]
    module = parse(text)
    api.run_pipeline(module, "insert-barriers")
    assert barriers(module) == text.count("gpu.barrier") == 3
