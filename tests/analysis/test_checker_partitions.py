"""Sides that few inputs reach, or none, in partitions whose control flow mirrors each other."""

import re

import pytest

from warploom.analysis.checker import check
from warploom.tools import api

TILE = "#ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>"
FLAT = "#ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>"
ROWS = "sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]"
COLS = "sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]"
NUMBERS = "".join(f"%c{n} = arith.constant {n} : i32\n" for n in (0, 1, 2, 3, 64, 128, 5000))
START = f"{NUMBERS}%true = arith.constant true\n%id = tt.get_program_id x : i32\n"


def findings(shared, producer, consumer, before=""):
    """Both partitions start with `shared`. A tile goes through one slot."""
    text = f"""
    !tile = !ttg.memdesc<64x64xf16, {TILE}, #ttg.shared_memory, mutable>
    !bar = !ttg.memdesc<1xi64, {FLAT}, #ttg.shared_memory, mutable>
    !map = !tt.tensordesc<64x64xf16, {TILE}>
    !rows = tensor<64x64xf16, #ttg.blocked<{{{ROWS}}}>>
    !cols = tensor<64x64xf16, #ttg.blocked<{{{COLS}}}>>
    module attributes {{"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32,
                        ttg.target = "cuda:90"}} {{
      tt.func public @kernel(%map: !map, %n: i32, %k: i32) {{
        {START}{before}
        %slot = ttg.local_alloc : () -> !tile
        %own = ttg.local_alloc : () -> !tile
        %full = ttg.local_alloc : () -> !bar
        %empty = ttg.local_alloc : () -> !bar
        ttng.init_barrier %full, 1 : !bar
        ttng.init_barrier %empty, 1 : !bar
        ttg.warp_specialize(%slot, %own, %full, %empty, %n, %k)
        default {{
          {shared}{producer}
          ttg.warp_yield
        }}
        partition0(%slot_: !tile, %own_: !tile, %full_: !bar, %empty_: !bar, %n_: i32, %k_: i32)
            num_warps(4) {{
          {renamed(START + shared + consumer)}
          ttg.warp_return
        }} : (!tile, !tile, !bar, !bar, i32, i32) -> ()
        tt.return
      }}
    }}"""
    (report,) = check(api.parse(text, triton_release="3.9"), "synced")
    return {(finding.severity, finding.kind.value) for finding in report.findings}


def renamed(text):
    return re.sub(r"%\w+", r"\g<0>_", text)


def send(tile):
    return f"""
    %turn = arith.addi {tile}, %c1 : i32
    %free = arith.andi %turn, %c1 : i32
    ttng.wait_barrier %empty, %free : !bar
    ttng.barrier_expect %full, 8192, %true : !bar
    ttng.async_tma_copy_global_to_local %map[%c0, %c0] %slot, %full, %true : !map, !bar -> !tile
    """


def take(tile):
    return f"""
    %phase_{tile[1:]} = arith.andi {tile}, %c1 : i32
    ttng.wait_barrier %full, %phase_{tile[1:]} : !bar
    %data_{tile[1:]} = ttg.local_load %slot : !tile -> !cols
    ttng.fence_async_shared {{bCluster = false}}
    ttg.barrier local
    ttng.arrive_barrier %empty, 1 : !bar
    """


def each_tile(body, first="%c0"):
    return f"scf.for %i = {first} to %trips step %c1 : i32 {{{body}}}\n"


def if_there_is(tile, body):
    name = f"%has{tile[1:]}"
    return f"{name} = arith.cmpi ult, {tile}, %trips : i32\nscf.if {name} {{{body}}}\n"


def diagonal(size, step):
    """At most `size` / `step` trips, counted as the passes do."""
    return f"""
    %top = arith.muli %id, {size} : i32
    %bottom = arith.addi %top, {size} : i32
    %end = arith.minsi %bottom, %n : i32
    %span = arith.subi %end, %top : i32
    %last = arith.subi %span, %c1 : i32
    %more = arith.divui %last, {step} : i32
    %count = arith.addi %more, %c1 : i32
    %runs = arith.cmpi slt, %top, %end : i32
    %trips = arith.select %runs, %count, %c0 : i32
    """


DIAGONAL = diagonal("%c128", "%c64")
PRODUCER = "".join(if_there_is(tile, send(tile)) for tile in ("%c0", "%c1", "%c2"))
CONSUMER = if_there_is("%c0", take("%c0") + each_tile(take("%i"), "%c1"))
RACE = """
    %x = arith.constant dense<0.0> : !rows
    ttg.local_store %x, %own : !rows -> !tile
    %back = ttg.local_load %own : !tile -> !cols
"""
RARE = """
    %shifted = arith.shrui %k, %c3 : i32
    %mixed = arith.xori %k, %shifted : i32
    %rare = arith.cmpi eq, %mixed, %c5000 : i32
"""


def if_rare(body):
    return f"scf.if %rare {{{body}}}\n"


def test_a_third_tile_of_two_is_proved_dead():
    third = if_there_is("%c2", RACE)
    assert findings(DIAGONAL, PRODUCER, CONSUMER + third) == set()


def test_the_first_trip_behind_an_early_return_is_proved_to_run():
    early = """
        %first = arith.muli %id, %c128 : i32
        %is_past = arith.cmpi sge, %first, %n : i32
        cf.cond_br %is_past, ^leave, ^stay
      ^leave:
        tt.return
      ^stay:
    """
    none = f"%none = arith.cmpi eq, %trips, %c0 : i32\nscf.if %none {{{RACE}}}"
    assert findings(DIAGONAL, PRODUCER, CONSUMER + none, early) == set()
    assert findings(DIAGONAL, PRODUCER, CONSUMER + none) == {("error", "missing-barrier")}


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("ttng.wait_barrier %empty, %free : !bar", "", "mbarrier-phase"),
        ("ttng.wait_barrier %full, %phase_i : !bar", "", "mbarrier-phase"),
        ("ttng.fence_async_shared {bCluster = false}", "", "missing-fence"),
        ("ttng.arrive_barrier %empty, 1 : !bar", "", "deadlock"),
        ("arith.andi %i, %c1", "arith.andi %i, %c0", "mbarrier-phase"),
        ("%hasc1 = arith.cmpi ult, %c1", "%hasc1 = arith.cmpi ult, %c2", "deadlock"),
        ("%hasc2 = arith.cmpi ult, %c2", "%hasc2 = arith.cmpi ule, %c2", "in-flight"),
    ],
)
def test_faults_beside_a_dead_side_are_errors(old, new, kind):
    broken = (part.replace(old, new) for part in (PRODUCER, CONSUMER))
    assert ("error", kind) in findings(DIAGONAL, *broken)


# No proof has that twice the size, divided by the size, is at most 2.
UNPROVED = """
    %low = arith.andi %k, %c64 : i32
    %size = arith.addi %low, %c64 : i32
    %twice = arith.muli %size, %c2 : i32
""" + diagonal("%twice", "%size")


def test_partitions_that_forcing_sets_apart_draw_no_warning():
    assert findings(UNPROVED, PRODUCER, CONSUMER) == set()


def test_a_fault_within_one_of_them_still_does():
    third = if_there_is("%c2", take("%c2") + RACE)
    assert findings(UNPROVED, PRODUCER, CONSUMER + third) == {("warning", "missing-barrier")}


def test_a_condition_is_forced_in_all_partitions_at_once():
    assert findings(RARE, if_rare(send("%c0")), if_rare(take("%c0"))) == set()
    early = take("%c0").replace("ttng.wait_barrier %full, %phase_c0 : !bar", "")
    assert ("warning", "in-flight") in findings(RARE, if_rare(send("%c0")), if_rare(early))


def test_loops_on_other_inputs_do_not_excuse_a_forced_side():
    extra = each_tile(take("%i")) + if_rare(take("%trips"))
    assert findings(DIAGONAL + RARE, each_tile(send("%i")), extra) == {("warning", "deadlock")}


def test_nor_do_loops_or_branches_that_only_share_an_input():
    every = "%trips = arith.addi %k, %c0 : i32\n"
    extra = each_tile(take("%i")) + if_rare(take("%trips"))
    assert findings(every + RARE, each_tile(send("%i")), extra) == {("warning", "deadlock")}
    idle = "%big = arith.cmpi sgt, %k, %c64 : i32\nscf.if %big {ttg.barrier local}\n"
    assert findings(RARE, idle, if_rare(take("%c0"))) == {("warning", "deadlock")}


def test_a_narrow_sum_may_overflow():
    wraps = f"""
        %byte = arith.trunci %k : i32 to i8
        %zero = arith.constant 0 : i8
        %hundred = arith.constant 100 : i8
        %sum = arith.addi %byte, %hundred : i8
        %is_positive = arith.cmpi sgt, %byte, %zero : i8
        %has_wrapped = arith.cmpi slt, %sum, %zero : i8
        %both = arith.andi %has_wrapped, %rare : i1
        scf.if %is_positive {{ scf.if %both {{{RACE}}} }}
    """
    assert findings(RARE, "", wraps) == {("warning", "missing-barrier")}


def test_inputs_are_found_where_a_minimum_holds_each_back():
    causal = """
        %bottom = arith.muli %id, %c64 : i32
        %length = arith.subi %n, %k : i32
        %end = arith.minsi %bottom, %length : i32
        %trips = arith.divsi %end, %c5000 : i32
        %some = arith.cmpi sgt, %trips, %c0 : i32
    """
    assert findings(causal, "", f"scf.if %some {{{take('%c0')}}}") == {("error", "deadlock")}


def test_early_trips_prove_nothing_of_late_ones():
    late = f"""
        %from = arith.maxsi %k, %c64 : i32
        %is_late = arith.cmpi sgt, %i, %from : i32
        scf.if %is_late {{{RACE}}}
        ttg.barrier local
    """
    every = "%trips = arith.addi %n, %c0 : i32\n"
    assert findings(every, "", each_tile(late)) == {("warning", "missing-barrier")}


def test_a_guess_outlasts_a_change_of_its_operand():
    guarded = f"""
        %float = arith.sitofp %n : i32 to f32
        %limit = arith.constant 1.0e30 : f32
        %fits = arith.cmpf ole, %float, %limit : f32
        scf.if %fits {{{each_tile(if_there_is("%c3", take("%c0")))}}}
    """
    every = "%trips = arith.addi %n, %c0 : i32\n"
    assert findings(every, each_tile("ttg.barrier local"), guarded) == {("error", "deadlock")}
