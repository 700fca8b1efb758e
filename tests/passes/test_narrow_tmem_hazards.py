"""Accesses that `narrow-tmem-messages` hands to other threads or moves, and what orders them."""

import re

import pytest
from judges import ROOT
from snippets import OPAQUE_ASM, polling_loop

from warploom.tools import api

KERNEL = (ROOT / "lit_tests/passes/narrow-tmem-messages/other-threads.mlir").read_text()
HEAD = KERNEL[: KERNEL.index("    %tile = ttng.tmem_load")]
EPILOGUE = "%tile = ttng.tmem_load %acc : !acc -> !tile\ntt.store %c, %tile : !ptrs"
CLEAR = "tt.store %c, %zeros : !ptrs"
FLAT = "#ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>"
BAR = f"!ttg.memdesc<1xi64, {FLAT}, #ttg.shared_memory, mutable>"
LETTERS = {
    "tt.store": "S",
    "tt.load": "L",
    "ttg.barrier": "|",
    "ttng.tmem_load": "t",
    "ttng.arrive_barrier": "A",
    "tt.elementwise_inline_asm": "?",
}


def narrowed(body, head=HEAD):
    """The accesses and barriers of the output, a letter for each."""
    text = api.rewrite(
        f"{head}{body}\ntt.return\n}}}}", "narrow-tmem-messages", triton_release="3.9"
    )
    return "".join(LETTERS.get(op.name, "") for op in api.parse(text).walk())


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (EPILOGUE, "(tS){2}"),
        (f"{CLEAR}\n{EPILOGUE}", r"S\|(tS){2}"),
        (f"{CLEAR}\nttg.barrier all\n{EPILOGUE}", r"S\|(tS){2}"),
        (f"{EPILOGUE}\nttg.barrier all\n{CLEAR}", r"(tS){2}\|S"),
        (f"{EPILOGUE}\n%back = tt.load %c : !ptrs", r"(tS){2}\|L"),
        (f"{EPILOGUE}\n%x = {OPAQUE_ASM} -> i32", r"(tS){2}\|\?"),
        (f"{EPILOGUE}\nscf.if %true {{\n{CLEAR}\n}}", r"(tS){2}\|S"),
        (f"scf.if %true {{\n{EPILOGUE}\n}}\n{CLEAR}", r"\|?(tS){2}\|S"),
        (f"scf.for %i = %limit to %limit step %limit : i32 {{\n{EPILOGUE}\n}}", r"\|(tS){2}\|"),
        (
            "%tile = ttng.tmem_load %acc : !acc -> !tile\n%old = tt.load %c : !ptrs\n"
            "%new = arith.addf %old, %tile : !tile\ntt.store %c, %new : !ptrs",
            r"L+\|+(tS)+",
        ),
    ],
)
def test_a_barrier_parts_an_access_in_new_threads_from_any_other(body, expected):
    assert re.fullmatch(expected, narrowed(body))


def test_a_caller_may_touch_the_same_addresses():
    assert narrowed(EPILOGUE, HEAD.replace("public", "private")) == "|tStS|"


def test_no_barrier_comes_where_each_element_keeps_its_thread():
    head = HEAD.replace("[0, 64]]", "[0, 64], [0, 128]]").replace(", [0, 128]], block", "], block")
    assert narrowed(f"{EPILOGUE}\n{CLEAR}", head.replace("= 8 :", "= 4 :")).endswith("tStSS")


SPIN = polling_loop("%out", "f32", "arith.cmpf une, %seen, %seen")


def in_partition(between):
    return f"""%bar = ttg.local_alloc : () -> {BAR}
    %one = arith.constant 1.0 : f32
    ttg.warp_specialize()
    default {{
      {EPILOGUE.replace("tt.store", between + chr(10) + "tt.store")}
      ttg.warp_yield
    }}
    partition0() num_warps(4) {{
      ttg.warp_return
    }} : () -> ()"""


def test_the_tile_is_read_before_a_flag_tells_another_partition_to_overwrite_it():
    assert re.fullmatch(r"t+S\|?S", narrowed(in_partition("tt.store %out, %one : !tt.ptr<f32>")))


def test_a_release_moves_below_the_pieces_but_never_below_a_loop_that_polls():
    release = f"ttng.arrive_barrier %bar, 1 : {BAR}"
    assert re.fullmatch(r"\|?(tS)+\|?A", narrowed(in_partition(release)))
    assert re.fullmatch(r"t+AL\|?S", narrowed(in_partition(f"{release}\n{SPIN}")))
