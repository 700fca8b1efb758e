"""What `check-sync` says of global memory."""

import pytest
from corpus import dump

from warploom.analysis.checker.facts import parse_facts
from warploom.passes.check_sync import reports_on
from warploom.tools import api

MIRRORED = "faults/global_store_then_load.racy.mlir"
LOAD = "    %x = tt.load %theirs"
BUFFER = "!ttg.memdesc<128xi32, #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>, #ttg.shared_memory>"  # noqa: E501


def findings(text, stage="ttgir"):
    reports = reports_on(api.parse(text), stage)
    return [(f.severity, f.kind, f.op.name) for report in reports for f in report.findings]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("global_store_then_load", ("error", "missing-barrier", "tt.load")),
        ("flag_before_tma_store_wait", ("error", "in-flight", "tt.atomic_rmw")),
        ("load_before_grid_wait", ("warning", "missing-barrier", "tt.load")),
    ],
)
def test_tells_each_known_fault_from_its_cure(name, expected):
    assert findings(dump(f"faults/{name}.safe.mlir").read_text()) == []
    assert findings(dump(f"faults/{name}.racy.mlir").read_text()) == [expected]


def test_the_wait_for_a_grid_may_be_an_op():
    lines = dump("faults/load_before_grid_wait.racy.mlir").read_text().splitlines()
    text = "\n".join("tt.grid_dependency_wait" if "%unused" in line else line for line in lines)
    assert findings(text) == [("warning", "missing-barrier", "tt.load")]


def test_a_wait_for_the_reads_of_a_store_does_not_finish_it():
    text = dump("faults/flag_before_tma_store_wait.safe.mlir").read_text()
    text = text.replace("{pendings = 0 : i32}", "{pendings = 0 : i32, read_only}")
    assert findings(text) == [("error", "in-flight", "tt.atomic_rmw")]


def test_a_thread_may_load_what_it_stored():
    assert findings(dump(MIRRORED).read_text().replace("load %theirs", "load %mine")) == []


def test_a_barrier_inside_a_reduction_orders_global_memory():
    reduction = """%all = "tt.reduce"(%i) <{axis = 0 : i32}> ({ ^bb0(%a: i32, %b: i32):
        %sum = arith.addi %a, %b : i32
        tt.reduce.return %sum : i32 }) : (!ints) -> i32\n"""
    assert findings(dump(MIRRORED).read_text().replace(LOAD, reduction + LOAD)) == []


def test_so_does_one_that_triton_has_yet_to_add():
    staging = f"""%tile = ttg.local_alloc %i : (!ints) -> {BUFFER}
        %again = ttg.local_load %tile : {BUFFER} -> !ints\n"""
    text = dump(MIRRORED).read_text().replace(LOAD, staging + LOAD)
    assert findings(text) == []
    assert ("error", "missing-barrier", "tt.load") in findings(text, "synced")


@pytest.mark.parametrize(
    ("distance", "expected"), [("%half", [("error", "missing-barrier", "tt.store")]), ("%n", [])]
)
def test_copies_of_an_unrolled_store_race_unless_a_made_up_stride_is_to_blame(distance, expected):
    copies = f"""%half = arith.constant 64 : i32
        %distance = tt.splat {distance} : i32 -> !ints
        %first = tt.addptr %mine, %distance : !ptrs, !ints
        %second = tt.addptr %first, %distance : !ptrs, !ints
        tt.store %first, %i : !ptrs loc("kernel.py":3:4)
        tt.store %second, %i : !ptrs loc("kernel.py":3:4)"""
    text = (
        dump(MIRRORED).read_text().replace("tt.load %theirs : !ptrs", "arith.addi %i, %i : !ints")
    )
    text = text.replace("%out: ", "%n: i32, %out: ").replace("tt.store %mine, %i : !ptrs", copies)
    assert findings(text) == expected


@pytest.mark.parametrize("again", ["", "%again = tt.load %from : !ptrs"], ids=["once", "twice"])
def test_a_load_that_all_warps_repeat_races_with_a_store_even_behind_another_load(again):
    text = f"""
    #tile = #ttg.blocked<{{sizePerThread = [1, 1], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1],
                          order = [1, 0]}}>
    !ints = tensor<1x32xi32, #tile>
    !ptrs = tensor<1x32x!tt.ptr<i32>, #tile>
    module attributes {{"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"}} {{
    tt.func public @kernel(%x: !tt.ptr<i32>, %y: !tt.ptr<i32>) {{
      %xs = tt.splat %x : !tt.ptr<i32> -> !ptrs
      %line = tt.make_range {{end = 32 : i32, start = 0 : i32}}
        : tensor<32xi32, #ttg.slice<{{dim = 0, parent = #tile}}>>
      %i = tt.expand_dims %line {{axis = 0 : i32}}
        : tensor<32xi32, #ttg.slice<{{dim = 0, parent = #tile}}>> -> !ints
      %from = tt.addptr %xs, %i : !ptrs, !ints
      %row = tt.load %from : !ptrs
      {again}
      tt.store %from, %i : !ptrs
      %rows = tt.broadcast %row : !ints -> tensor<4x32xi32, #tile>
      %ys = tt.splat %y : !tt.ptr<i32> -> tensor<4x32x!tt.ptr<i32>, #tile>
      %old = tt.atomic_rmw add, relaxed, gpu, %ys, %rows
        : (tensor<4x32x!tt.ptr<i32>, #tile>, tensor<4x32xi32, #tile>) -> tensor<4x32xi32, #tile>
      tt.return
    }}}}"""
    assert findings(text) == [("error", "missing-barrier", "tt.store")]


def two_rows(stride, second="%next"):
    """Each thread stores to its column in two rows, which are `stride` apart."""
    rows = f"""%c7 = arith.constant 7 : i32
        %c128 = arith.constant 128 : i32
        %stride = {stride} : i32
        %strides = tt.splat %stride : i32 -> !ints
        %next = tt.addptr %mine, %strides : !ptrs, !ints
        %back = tt.addptr %theirs, %strides : !ptrs, !ints
        tt.store {"%mine" if second == "%next" else "%next"}, %i : !ptrs
        tt.store {second}, %i : !ptrs"""
    text = dump(MIRRORED).read_text().replace("%out: ", "%rows: i32, %out: ")
    text = text.replace("tt.load %theirs : !ptrs", "arith.addi %i, %i : !ints")
    return text.replace("tt.store %mine, %i : !ptrs", rows)


def test_a_quotient_of_a_made_up_size_is_not_taken_for_too_short_a_stride():
    stride = "arith.ceildivsi %rows, %c128"
    assert findings(two_rows(stride)) == []
    assert findings(two_rows(stride, "%back")) == [("error", "missing-barrier", "tt.store")]


def test_a_race_behind_an_excused_stride_is_the_one_to_blame():
    text = two_rows("arith.ceildivsi %rows, %c128")
    text = text.replace("arith.addi %i, %i : !ints", "tt.load %theirs : !ptrs")
    assert findings(text) == [("error", "missing-barrier", "tt.load")]


@pytest.mark.parametrize(
    ("offset", "access"),
    [
        ("arith.addi %sum, %zeros", "%y = tt.load %other"),
        ("arith.andi %sum, %last", "tt.store %other, %mirrored"),
    ],
    ids=["a shifted load", "a rotated store"],
)
def test_a_quotient_does_not_excuse_an_exchange(offset, access):
    exchange = f"""%c128 = arith.constant 128 : i32
        %zeros = arith.constant dense<0> : !ints
        %shift = arith.ceildivsi %n, %c128 : i32
        %shifts = tt.splat %shift : i32 -> !ints
        %sum = arith.addi %i, %shifts : !ints
        %offset = {offset} : !ints
        %other = tt.addptr %base, %offset : !ptrs, !ints
        {access} : !ptrs
        %x = arith.addi %i, %i : !ints"""
    text = dump(MIRRORED).read_text().replace("%out: ", "%n: i32, %out: ")
    ((severity, kind, _),) = findings(text.replace(f"{LOAD} : !ptrs", exchange))
    assert (severity, kind) == ("error", "missing-barrier")


def test_made_up_inputs_keep_to_the_stated_facts():
    def count(facts):
        module = api.parse(two_rows("arith.addi %rows, %c7"))
        (report,) = reports_on(module, "ttgir", facts=parse_facts(facts))
        return len(report.findings)

    assert (count("rows == 120"), count("rows >= 121")) == (1, 0)
