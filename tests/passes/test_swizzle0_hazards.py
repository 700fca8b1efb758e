"""Small edits to kernels on which `propagate-swizzle0` fires, and what it must then say and do."""

import re
import subprocess

import pytest
from judges import OLDER_TRITONS, ROOT, SUPPORT, needs_triton, triton_python
from snippets import OPAQUE_ASM, polling_loop

from warploom.tools import api

LIT = ROOT / "lit_tests" / "passes" / "propagate-swizzle0"


def kernel(file, name=None):
    """A lit test without its comments, or only one function of it."""
    text = re.sub(r"(?m)^ *//.*\n", "", (LIT / f"{file}.mlir").read_text())
    if name is None:
        return text
    start = text.index(f"  tt.func public @{name}(")
    module = re.findall(r"(?m)^module .*\n", text[:start])[-1]
    body = text[start : text.index("\n  }\n", start)]
    return f"{text[: text.index('module ')]}{module}{body}\n  }}\n}}\n"


def edited(text, *edits):
    """Each edit is `(old, new)`, where `@@` in `new` stands for `old`."""
    for old, new in edits:
        assert old in text, old
        text = text.replace(old, new.replace("@@", old), 1)
    return text


def rewritten(text, options=""):
    with api.collect_diagnostics() as remarks:
        after = api.rewrite(text, f"propagate-swizzle0{{{options}}}")
    return after, "\n".join(remark.message for remark in remarks)


def assert_left_alone(text, reason):
    after, remarks = rewritten(text)
    assert reason in remarks
    assert after == api.rewrite(text)


# A consumer and a producer. The arrival between the load and the dot frees the slot.
HANDOVER = edited(
    kernel("partitions", "early_release"),
    ("%n: i32)", "%n: i32, %flag: !tt.ptr<i32>, %map: !desc, %other: !slot)"),
)
RELEASE = "ttng.arrive_barrier %drained, 1 : !bar"
SIGNALS = {
    "store": "tt.store %flag, %one : !tt.ptr<i32>",
    "atomic": "tt.atomic_rmw add, relaxed, cta, %flag, %one : (!tt.ptr<i32>, i32) -> i32",
    "asm": f"%asm = {OPAQUE_ASM} -> i32",
    "expect": "ttng.barrier_expect %drained, 0, %true : !bar",
    "copy": "ttng.async_tma_copy_global_to_local %map[%i, %i] %other, %drained, %true"
    " : !desc, !bar -> !slot",
    "cp.async": "ttng.async_copy_mbarrier_arrive %drained : !bar",
    "shared": "%zeros = arith.constant dense<0.0> : !loaded\n"
    "ttg.local_store %zeros, %other : !loaded -> !slot",
    "branch": f"scf.if %true {{\n{RELEASE}\n}}",
}
SPIN = polling_loop("%flag", "i32", "arith.cmpi eq, %seen, %zero")


@pytest.mark.parametrize("signal", SIGNALS)
def test_any_signal_before_the_dot_may_release_the_slot(signal):
    text = edited(HANDOVER, (RELEASE, SIGNALS[signal]))
    assert_left_alone(text, "released before the MMA starts")


@pytest.mark.parametrize("signal", SIGNALS)
def test_a_dot_in_flight_is_waited_for_before_any_signal(signal):
    dot = "%d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc"
    late = f"""{dot.replace("%c :", "%c {isAsync = true} :")}
        {SIGNALS[signal]}
        %done = ttng.warp_group_dot_wait %d {{pendings = 0 : i32}} : !acc"""
    after, _ = rewritten(edited(HANDOVER, (RELEASE, ""), (dot, late)))
    assert "local_load" not in after
    assert re.search(r"warp_group_dot .*\n.*dot_wait .*pendings = 0.*\n(.*\n)*.*barrier", after)


@pytest.mark.parametrize(
    "op", [SPIN, SIGNALS["atomic"], SIGNALS["asm"], "ttng.inval_barrier %drained : !bar"]
)
def test_an_arrival_stays_above_what_may_wait_for_its_answer(op):
    assert_left_alone(edited(HANDOVER, (RELEASE, f"@@\n{op}")), "released before the MMA starts")


def test_a_signal_means_nothing_to_a_ring_that_its_own_warps_refill():
    text = edited(kernel("rings", "direct"), ("%cut =", f"%asm = {OPAQUE_ASM} -> i32\n@@"))
    assert "local_load" not in rewritten(text)[0]


def test_a_tile_that_is_read_in_another_block_is_left_alone():
    text = edited(kernel("rings", "direct"), ("%tile =", "cf.br ^next\n^next:\n@@"))
    assert_left_alone(text, "control flow is not structured")


def test_a_tile_that_another_partition_stages_is_left_alone():
    staged = """%b = ttg.local_alloc : () -> !staging
    ttg.warp_specialize()
    default {
      ttg.local_store %matrix, %b : !matrix -> !staging
      ttg.warp_yield
    } : () -> ()"""
    text = edited(
        kernel("refused", "mutable_allocation"),
        ("%b = ttg.local_alloc %matrix : (!matrix) -> !staging", staged),
    )
    assert_left_alone(text, "stored by another partition")


# A loop whose dot can stay in flight, once the ring of its A has a spare slot.
LOOP = edited(
    kernel("refill-through-view"),
    ("%target = ttg.memdesc_reinterpret %slot : !slot -> !slot", ""),
    ("] %target,", "] %slot,"),
)
DOT, WAIT, REFILL = "%d = ttng.warp_group_dot", "%next = arith.addi", "%phase = arith.andi"
ROWS = "tensor<64x16xf16, #loaded>"
KEPT = "%kept = {}\n@@"
READ_KEPT = (REFILL, f"%fresh = ttg.local_load %kept : !slot -> {ROWS}\n@@")
CANNOT_DEEPEN = "the ring cannot be deepened"


def test_the_loop_itself_keeps_its_dot_in_flight():
    assert "its ring gets one more slot" in rewritten(LOOP)[1]


@pytest.mark.parametrize(
    ("edits", "reason"),
    [
        (
            [(DOT, KEPT.format("arith.select %true, %slot, %first : !slot")), READ_KEPT],
            CANNOT_DEEPEN,
        ),
        (
            [(DOT, KEPT.format("ttg.memdesc_reinterpret %slot : !slot -> !slot")), READ_KEPT],
            CANNOT_DEEPEN,
        ),
        (
            [
                ("%sum =", KEPT.format("ttg.memdesc_reinterpret %first : !slot -> !slot")),
                READ_KEPT,
            ],
            CANNOT_DEEPEN,
        ),
        (
            [
                (
                    DOT,
                    KEPT.format(
                        "scf.if %true -> !slot {\nscf.yield %slot : !slot\n}"
                        " else {\nscf.yield %first : !slot\n}"
                    ),
                ),
                READ_KEPT,
            ],
            CANNOT_DEEPEN,
        ),
        (
            [(WAIT, f"%h = arith.constant dense<0.0> : {ROWS}\n"
              f"ttg.local_store %h, %slot : {ROWS} -> !slot\n@@")],
            CANNOT_DEEPEN,
        ),
        (
            [(DOT, f"%h = arith.constant dense<0.0> : {ROWS}\n"
              f"ttg.local_store %h, %slot : {ROWS} -> !slot\n@@")],
            "written before the wait",
        ),
        ([(WAIT, f"%asm = {OPAQUE_ASM} -> i32\n@@")], "may write the dot's operands"),
        ([(" {isAsync = true}", "")], "a dot is synchronous"),
        ([("{isAsync = true}", "{isAsync = true, maxNumImpreciseAcc = 16 : i32}")], "in parts"),
        ([("%b, %c {", "%b, %zeros {")], "does not add to a value that the loop carries"),
        ([(WAIT, "%twice = arith.addf %done#0, %done#0 : !acc\n@@")], "needs the dot's result"),
        (
            [(WAIT, "scf.if %true {\nttng.warp_group_dot_wait %zeros {pendings = 0 : i32}"
              " : !acc\n}\n@@")],
            "nested regions",
        ),
        (
            [(WAIT, "ttng.warp_group_dot_wait %zeros {pendings = 0 : i32} : !acc\n@@")],
            "a dot from before the loop",
        ),
    ],
)  # fmt: skip
def test_a_dot_stays_in_flight_only_if_every_use_allows_it(edits, reason):
    after, remarks = rewritten(edited(LOOP, *edits))
    assert re.search(f"still waited for at once: .*{reason}", remarks)
    assert "pendings = 1" not in after


@pytest.mark.parametrize(
    "edit",
    [
        ("%slot, %bar, %true", "%slot, %bar, %some"),
        ("%slot = ttg.memdesc_index %ring[%c0]", "%slot = ttg.memdesc_index %ring[%zero]"),
    ],
)
def test_a_ring_gets_no_spare_slot_if_threads_may_disagree_on_a_refill(edit):
    per_thread = """%thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;"
      {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
    %some = arith.cmpi slt, %thread, %c16 : i32
    %zero = arith.remui %thread, %c1 : i32
    @@"""
    after, remarks = rewritten(edited(LOOP, ("%sum =", per_thread), edit))
    assert CANNOT_DEEPEN in remarks
    assert "%spare" not in after


def test_a_view_between_the_refill_and_the_dot_follows_the_spare_slot():
    view = KEPT.format("ttg.memdesc_reinterpret %slot : !slot -> !slot")
    after, _ = rewritten(
        edited(LOOP, (DOT, view), ("warp_group_dot %slot", "warp_group_dot %kept"))
    )
    assert "pendings = 1" in after
    assert re.search(r"(%\w+) = ttg.memdesc_index %ring\[%place\w*\].*\n.*reinterpret \1 ", after)


def test_a_callee_may_take_all_shared_memory():
    callee = "tt.func private @callee() {\ntt.return\n}\n@@"
    call = "tt.call @callee() : () -> ()\n@@"
    text = edited(LOOP, ("tt.func public", callee), ("%sum =", call))
    assert "no room for one more slot" in rewritten(text)[1]


def test_a_buffer_of_one_partition_takes_room_in_all():
    """Partitions run side by side, so Triton lays none of their buffers over each other."""
    huge = "!ttg.memdesc<128x512xf16, #sw128, #smem, mutable>"
    both = f"""ttg.warp_specialize()
    default {{
      %left = ttg.local_alloc : () -> {huge}
      ttg.warp_yield
    }}
    partition0() num_warps(4) {{
      %right = ttg.local_alloc : () -> {huge}
      ttg.warp_return
    }} : () -> ()
    @@"""
    assert "no room" in rewritten(edited(LOOP, ("%sum =", both)))[1]


STAGED = kernel("partitions", "staging_partition")
ARRIVE = "ttng.arrive_barrier %ready, 1 : !bar"
MMA = "ttng.tc_gen5_mma %a_0"


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        ((ARRIVE, f"@@\n%asm = {OPAQUE_ASM} -> i32"), "does more than stage it"),
        ((ARRIVE, "ttng.arrive_barrier %ready, 2 : !bar"), "does more than stage it"),
        (("init_barrier %ready, 1", "init_barrier %ready, 2"), "have other uses"),
        ((MMA, "ttng.wait_barrier %ready_0, %phase : !bar\n@@"), "have other uses"),
        (("n_0 step %one iter_args(%old = %one", "n_0 step %one iter_args(%old = %zero"), "once"),
        (("%other = %zero", "%other = %one"), "each staged tile once"),
        (("%free_0[%true]", "%free_0[%false]"), "each staged tile once"),
        (("to %n_1", "to %m_1"), "filled in other trips"),
        (("to %n_0", "to %m_0"), "loops may differ"),
        (
            (ARRIVE, "@@\nttg.local_store %matrix, %b : !matrix -> !staging"),
            "may read one of several tiles",
        ),
    ],
)  # fmt: skip
def test_a_staging_partition_is_bypassed_only_if_both_sides_keep_step(edit, reason):
    false = ("%last = scf.for %i = %zero to %n_0", "%false = arith.constant false\n@@")
    assert_left_alone(edited(STAGED, false, edit), reason)


def test_split_dots_stay_apart_where_a_slice_is_rewritten_early():
    halves = kernel("operand-a", "halves")
    assert "are now one" in rewritten(halves)[1]
    assert (
        "are now one"
        not in rewritten(edited(halves, ("scf.yield", f"%x = {OPAQUE_ASM} -> i32\n@@")))[1]
    )


def test_an_mma_with_no_is_async_is_not_taken_to_be_complete():
    text = edited(kernel("rings", "blackwell"), (", %done[%p] {is_async}", ""), ("!d, !bar", "!d"))
    assert "tc_gen5_commit" in rewritten(text, "deepen=false")[0]


def judged(release, text, *arguments):
    command = [triton_python(release), SUPPORT / "judges/triton_opt.py", "-", *arguments]
    return subprocess.run(command, input=text, text=True, check=True, capture_output=True).stdout


@pytest.mark.parametrize("release", OLDER_TRITONS[:2])
def test_all_warps_meet_between_the_last_wait_and_the_next_write(release):
    ptx = judged(release, rewritten(kernel("last-wait"))[0], "--emit", "ptx")
    rest = ptx.rpartition("wgmma.wait_group.sync.aligned 0")[2]
    assert re.search(r"bar\.sync|st\.shared|stmatrix", rest)[0] == "bar.sync"
    assert re.search(r"st\.shared|stmatrix", rest)


@needs_triton
def test_triton_allocates_no_more_than_the_limit():
    from judges import triton_opt

    module = triton_opt.parse(rewritten(kernel("histogram-scratch"), "shared-limit=21504")[0])
    triton_opt.run_passes(module, ["allocate-shared-memory-nv"])
    assert 16384 < module.get_int_attr("ttg.shared") <= 21504
