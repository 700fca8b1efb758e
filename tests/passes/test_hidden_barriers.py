"""Kernels whose threads hand data over in global memory, behind a barrier that an op hides."""

import pytest

from warploom.tools import api

KERNEL = """
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#pairs = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
!ints = tensor<256xi32, #row>
!ptrs = tensor<256x!tt.ptr<i32>, #row>
!paired = tensor<256x!tt.ptr<i32>, #pairs>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
tt.func public @kernel(%x: !tt.ptr<i32>, %y: !tt.ptr<i32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %c5 = arith.constant 5 : i32
  %last = arith.constant dense<255> : !ints
  %one = arith.constant dense<256> : !ints
  %two = arith.constant dense<512> : !ints
  %four = arith.constant dense<1024> : !ints
  %i = tt.make_range {end = 256 : i32, start = 0 : i32} : !ints
  %mirrored = arith.subi %last, %i : !ints
  %xs = tt.splat %x : !tt.ptr<i32> -> !ptrs
  %ys = tt.splat %y : !tt.ptr<i32> -> !ptrs
  %own = tt.addptr %xs, %i : !ptrs, !ints
  %other = tt.addptr %xs, %mirrored : !ptrs, !ints
  %outs = tt.addptr %ys, %i : !ptrs, !ints
  BEFORE
  scf.for %t = %c0 to %c5 step %c1 : i32 {
    %ts = tt.splat %t : i32 -> !ints
    %start = arith.muli %ts, %one : !ints
    %mine = tt.addptr %own, %start : !ptrs, !ints
    %theirs = tt.addptr %other, %start : !ptrs, !ints
    %out = tt.addptr %outs, %start : !ptrs, !ints
    BODY
  }
  tt.return
}}
"""
LOAD, KEEP = "%v = tt.load %theirs : !ptrs", "tt.store %out, %v : !ptrs"
PREFETCH = "prefetch-loads{depth=1}"


def summed(name):
    return f"""%{name} = "tt.reduce"(%ts) <{{axis = 0 : i32}}> ({{ ^bb0(%a: i32, %b: i32):
        %c = arith.addi %a, %b : i32
        tt.reduce.return %c : i32 }}) : (!ints) -> i32"""


def store(start, rows):
    return f"%to = tt.addptr {start}, {rows} : !ptrs, !ints\ntt.store %to, %i : !ptrs"


SOMETIMES = f"%now = arith.cmpi eq, %t, %c3 : i32\nscf.if %now {{ {summed('sum')} }}"
SINK = """%far = arith.constant dense<4096> : !ints
    %spare = tt.addptr %own, %far : !ptrs, !ints
    %sink = ttg.convert_layout %spare : !ptrs -> !paired"""
SWITCHED = f"""%which = arith.index_cast %t : i32 to index
    scf.index_switch %which
    case 3 {{ {summed("sum")}
      scf.yield }}
    default {{ scf.yield }}"""
CONVERT = "ttg.convert_layout %out : !ptrs -> !paired"
COPY = "%v = tt.load %at : !paired\ntt.store %sink, %v : !paired"
MINE, THEIRS = "tt.store %mine, %i : !ptrs", "tt.store %theirs, %i : !ptrs"
CHOSEN = f"""%at = scf.if %always -> !paired {{
      %converted = {CONVERT}
      scf.yield %converted : !paired
    }} else {{ scf.yield %sink : !paired }}"""
CASES = {
    "two trips before": (
        PREFETCH,
        "",
        [LOAD, summed("sum"), KEEP, store("%mine", "%two")],
        "a store of the loop may write what it reads later",
    ),
    "four trips before": (
        PREFETCH,
        "",
        [LOAD, summed("sum"), KEEP, store("%mine", "%four")],
        "prefetched 1 load",
    ),
    "before the loop": (
        PREFETCH,
        store("%own", "%one"),
        [LOAD, summed("sum"), KEEP],
        "prefetched 1 load",
    ),
    "a barrier in one trip": (
        PREFETCH,
        "",
        [LOAD, SOMETIMES, KEEP, store("%mine", "%four")],
        "only some trips come by the barrier",
    ),
    "an unused conversion in every trip": (
        PREFETCH,
        "",
        [LOAD, f"%unused = {CONVERT}", SOMETIMES, KEEP, store("%mine", "%four")],
        "only some trips come by the barrier",
    ),
    "a barrier in one case": (
        PREFETCH,
        "",
        [LOAD, SWITCHED, KEEP, store("%mine", "%four")],
        "only some trips come by the barrier",
    ),
    "a conversion between stores": (
        PREFETCH,
        SINK,
        [MINE, f"%at = {CONVERT}", COPY, THEIRS],
        "prefetched 1 load",
    ),
    **{
        f"a conversion between trips, {options}": (
            f"prefetch-loads{{{options}}}",
            SINK,
            [f"%at = {CONVERT}", COPY, MINE, store("%theirs", "%one")],
            "prefetched 1 load",
        )
        for options in ("depth=1", "depth=2", "depth=1 batch=2")
    },
    "a conversion in a branch": (
        PREFETCH,
        f"{SINK}\n%always = arith.cmpi sge, %c3, %c1 : i32",
        [MINE, CHOSEN, COPY, THEIRS],
        "comes from a branch that may hide a barrier",
    ),
    "a load between sums": (
        "merge-reductions",
        "",
        [MINE, summed("first"), LOAD, summed("second"), KEEP],
        "a barrier may order the global access between them",
    ),
}


@pytest.mark.parametrize(("pipeline", "before", "body", "remark"), CASES.values(), ids=CASES)
def test_the_order_is_kept(pipeline, before, body, remark):
    text = KERNEL.replace("BEFORE", before).replace("BODY", "\n".join(body))
    with api.collect_diagnostics() as remarks:
        after = api.rewrite(text, pipeline)
    found = api.compare(api.parse(text), api.parse(after), exact=True)
    assert found.verdict == "same" or found.has_gap, found.diagnostic  # a guard's other side
    assert remark in remarks[0].message
