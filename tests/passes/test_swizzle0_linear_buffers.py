"""`propagate-swizzle0` on tiles that go from a descriptor to a `shared_linear` buffer."""

import re
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from judges import OLDER_TRITONS, ROOT, SUPPORT, needs_triton, triton_python

from warploom.analysis.checker import check
from warploom.analysis.memory.descriptors import tma_encoding, written_layout
from warploom.layouts import NoLayout
from warploom.syntax.diagnostics import collect
from warploom.syntax.text import parse, to_text
from warploom.tools import api

triton_opt = pytest.importorskip("judges.triton_opt", reason="Triton is not installed")
pytestmark = [needs_triton, pytest.mark.filterwarnings("ignore:TRITON_DEFAULT_FP_FUSION")]

LIT = ROOT / "lit_tests/passes/propagate-swizzle0"
PASS = "propagate-swizzle0"
PIPELINER = ["tritongpu-assign-latencies", "tritongpu-schedule-loops", "tritongpu-pipeline"]
LOWERING = [
    "triton-nvidia-tma-lowering",
    "triton:canonicalize",
    "triton-nvidia-gpu-fence-insertion",
]
OPTIMIZE_ENCODING = "triton-nvidia-optimize-descriptor-encoding"
MATMUL = (LIT / "views-of-buffer.mlir").read_text()
[FILL] = re.findall("(?m)^ +%whole = .*", MATMUL)

COPY = """
#b = #ttg.blocked<{{sizePerThread = [1, 1], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}}>
#t = #ttg.blocked<{{sizePerThread = [1, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}}>
#named = #ttg.shared_linear<{{offset = {bases}}}, alignment = 1024>
!desc = !tt.tensordesc<{rows}x{columns}x{element}>
!out = !tt.tensordesc<{shape}x{element}, #ttg.nvmma_shared<{{swizzlingByteWidth = 0, transposed = false, elementBitWidth = {bits}}}>>
!tile = tensor<{rows}x{columns}x{element}, #b>
!stored = tensor<{shape}x{element}, {encoding}>
!buffer = !ttg.memdesc<{shape}x{element}, #named, #ttg.shared_memory>
module attributes {{"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32}} {{
  tt.func public @copy(%desc: !desc, %out: !out) {{
    %i = arith.constant 0 : i32
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !tile
    {stored}
    %back = ttg.local_load %buffer : !buffer -> !stored
    tt.descriptor_store %out[%i, %i], %back : !out, !stored
    tt.return
  }}
}}
"""  # noqa: E501
DIRECT = "%buffer = ttg.local_alloc %tile : (!tile) -> !buffer"
TURNED = """%turned = tt.trans %tile {order = array<i32: 1, 0>} : !tile -> !stored
    %buffer = ttg.local_alloc %turned : (!stored) -> !buffer"""


def rewritten(text):
    module = parse(text)
    with collect(remarks=True) as remarks:
        api.run_pipeline(module, PASS)
    return to_text(module), [remark.message for remark in remarks]


def by_triton(text, passes):
    module = parse(text)
    api.run_pipeline(module, ",".join(passes))
    return to_text(module)


def swizzle_of(text):
    [function] = [op for op in parse(text).walk() if op.name == "tt.func"]
    return getattr(function.body.block.args[0].type.shared_layout, "swizzling_byte_width", None)


def assert_same(before, after):
    comparison = api.compare(parse(before), parse(after), exact=True)
    assert comparison.verdict == "same", comparison.summary


def assert_refused(text, reason):
    after, remarks = rewritten(text)
    assert after == to_text(parse(text))
    assert remarks and all(remark.endswith(reason) for remark in remarks)


def errors(text):
    findings = (finding for result in check(parse(text), "ttgir") for finding in result.findings)
    return [finding.message for finding in findings if finding.severity == "error"]


def for_blackwell(text):
    loop = text[text.index("    %sum = scf.for") : text.index("      %left =")]
    dot = text[text.index("      %d = ttng") : text.index("    tt.descriptor_store")]
    buffer = (
        "!ttg.memdesc<64x64xf32, #ttng.tensor_memory_encoding<blockM = 64, blockN = 64, "
        "colStride = 1>, #ttng.tensor_memory, mutable>"
    )
    registers = (
        "#ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16]], lane = [[1, 0], "
        "[2, 0], [4, 0], [8, 0], [0, 32]], warp = [[16, 0], [32, 0]], block = []}>"
    )
    opening = f"""%true = arith.constant true
        %acc, %made = ttng.tmem_alloc : () -> ({buffer}, !ttg.async.token)
        %set = ttng.tmem_store %zero, %acc[%made], %true : !acc -> {buffer}
        %end = scf.for %k = %c0 to %n step %c16 iter_args(%t = %set) -> !ttg.async.token : i32 {{
        """
    closing = f"""%d = ttng.tc_gen5_mma %a, %b, %acc[%t], %true, %true : !a, !b, {buffer}
        scf.yield %d : !ttg.async.token }}
        %sum, %read = ttng.tmem_load %acc[%end] : {buffer} -> !acc
        """
    text = text.replace(loop, opening).replace(dot, closing).replace("cuda:90", "cuda:100")
    return re.sub("(?m)^#mma = .*", f"#mma = {registers}", text)


@pytest.mark.parametrize("late", [False, True], ids=["before-lowering", "final-ttgir"])
@pytest.mark.parametrize("arch", [90, 100])
def test_an_mma_reads_views_of_the_buffer_that_tma_fills(arch, late):
    text, rest = MATMUL, PIPELINER + LOWERING
    if arch == 100:
        # There the pipeliner hands the buffer on to the next trip, which is refused afterwards.
        text, rest = (
            for_blackwell(text),
            [*(LOWERING if late else rest), "triton-nvidia-gpu-remove-tmem-tokens"],
        )
    stock = by_triton(text, rest)
    after = rewritten(stock)[0] if late else by_triton(rewritten(text)[0], rest)
    assert "local_load" in stock and "local_load" not in after
    assert swizzle_of(after) == 0
    assert_same(text, after)
    assert errors(after) == []
    assert triton_opt.compile_onward(triton_opt.parse(after), "cubin")


def test_triton_alone_shares_the_buffer_without_a_spare_slot():
    """That is why the buffer takes the descriptor's spelling, even if that has swizzle 0."""
    text = by_triton(MATMUL.replace(", #sw128>", ">"), [OPTIMIZE_ENCODING])
    assert swizzle_of(text) == 0
    assert "overwritten while in use" in errors(by_triton(text, PIPELINER + LOWERING))[0]
    assert errors(by_triton(rewritten(text)[0], PIPELINER + LOWERING)) == []


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("alignment = 128", "alignment = 1024", "the buffer is more aligned than TMA's"),
        (
            "      scf.yield",
            "%twice = arith.addf %tile, %tile : tensor<8x128xf16, #loaded>\n scf.yield",
            "the tile has other users",
        ),
        (FILL, f"{FILL}\n{FILL.replace('%whole', '%second')}", "the tile has other users"),
        (FILL, f"{FILL.replace('%whole', '%second')}\n{FILL}", "the tile has other users"),
    ],
    ids=["aligned", "added", "stored again", "stored before"],
)
def test_a_ring_that_triton_would_not_deepen_is_left_alone(old, new, reason):
    assert_refused(MATMUL.replace(old, new), f"refill its slot too early, since {reason}")


def test_a_slot_is_not_deallocated():
    free = f"ttg.local_dealloc %whole : {FILL.rpartition('-> ')[2]}\n"
    assert_refused(MATMUL.replace("scf.yield", f"{free} scf.yield"), "could not be deallocated")


@pytest.mark.parametrize(
    "use",
    [
        "%either = arith.select %p, %b, %b : !b",
        "%either = scf.if %p -> !b { scf.yield %b : !b } else { scf.yield %b : !b }",
    ],
    ids=["select", "if"],
)
def test_a_buffer_that_is_passed_on_outside_of_loops_is_left_alone(use):
    """Triton's lowering would make it mutable, and then refuse its own output."""
    text = re.sub("%sum = scf.for.*", "%k = arith.constant 16 : i32", MATMUL)
    text = text.replace("%b, %c :", "%b, %zero :").replace("%sum", "%d")
    passed = f"%p = arith.cmpi ne, %n, %k : i32\n{use}"
    assert_refused(text.replace("scf.yield %d : !acc\n    }", passed), "that is passed on")


def test_a_tile_from_before_a_loop_is_not_shared_with_a_tcgen05_mma_in_it():
    """The pipeliner would hand the buffer on to the next trip."""
    [load] = re.findall("(?m)^ +%tile = .*", MATMUL)
    early = f"{load.replace('%k', '%c0')}\n%zero ="
    hopper, blackwell = (
        text.replace(load, "").replace("%zero =", early) for text in (MATMUL, for_blackwell(MATMUL))
    )
    assert_refused(blackwell, "that is passed on")
    after = by_triton(rewritten(hopper)[0], PIPELINER + LOWERING)
    assert swizzle_of(after) == 0 and errors(after) == []
    assert_same(hopper, after)


def test_a_tile_from_pointers_is_not_handed_on_to_the_next_trip_in_its_slot():
    pointers = "tensor<8x128x!tt.ptr<f16>, #loaded>"
    cut = (
        "tensor<16x64xf16, #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], "
        "warpsPerCTA = [4, 1], order = [1, 0]}>>"
    )
    fill = f"""%tile = tt.load %pointers : {pointers}
        %cut = tt.reshape %tile : tensor<8x128xf16, #loaded> -> {cut}
        %b = ttg.local_alloc %cut : ({cut}) -> !b
        """
    text = (
        (MATMUL[: MATMUL.index("%tile = tt")] + fill + MATMUL[MATMUL.index("%d = ttng") :])
        .replace("%desc: !desc,", f"%pointers: {pointers}, %first: !b,")
        .replace("%sum =", "%sum, %last =")
        .replace("(%c = %zero) -> !acc", "(%c = %zero, %old = %first) -> (!acc, !b)")
        .replace("yield %d : !acc", "yield %d, %b : !acc, !b")
    )
    assert_refused(text, "since it is passed on")


@pytest.mark.parametrize("release", OLDER_TRITONS)
def test_older_releases_share_the_buffer_with_tma(release):
    spelling = r"tensordesc<tensor<\1>>" if release < "3.8" else r"\g<0>"
    python, text = triton_python(release), re.sub("tensordesc<(.*)>", spelling, MATMUL)
    command = [python, "-m", "warploom.tools.opt", "-p", ",".join([PASS, *LOWERING])]
    after = subprocess.run(command, input=text, text=True, check=True, capture_output=True).stdout
    assert "local_load" not in after
    assert_same(text, after)
    command = [python, SUPPORT / "judges/triton_opt.py", "-", "--emit", "ptx"]
    subprocess.run(command, input=after, text=True, check=True, stdout=subprocess.DEVNULL)


def test_triton_accepts_the_output_of_the_lit_test():
    after, _ = rewritten((LIT / "linear-buffers.mlir").read_text())
    assert "memdesc_reshape" in triton_opt.canonical(after)


@st.composite
def copies(draw):
    """A tile's way through a buffer, whose layout is TMA's or has two of its bases swapped."""
    bits, is_turned = draw(st.sampled_from([8, 16, 32])), draw(st.booleans())
    rows, columns = draw(st.sampled_from([16, 32])), draw(st.sampled_from([16, 64, 128]))
    swizzle = draw(st.sampled_from([s for s in (0, 32, 64, 128) if 8 * s <= columns * bits]))
    layout = written_layout((rows, columns), tma_encoding(swizzle, bits, 2))
    assert not isinstance(layout, NoLayout)
    bases = [list(basis)[:: -1 if is_turned else 1] for basis in layout.bases["offset"]]
    if draw(st.booleans()):
        at = draw(st.integers(1, len(bases) - 1))
        bases[at - 1], bases[at] = bases[at], bases[at - 1]
    shape, encoding = (f"{columns}x{rows}", "#t") if is_turned else (f"{rows}x{columns}", "#b")
    element, stored = f"i{bits}", TURNED if is_turned else DIRECT
    return COPY.format_map(locals()), is_turned


@settings(max_examples=30)
@given(copies())
def test_a_descriptor_gets_the_swizzle_that_triton_gives_it_or_a_remark(case):
    text, is_turned = case
    after, remarks = rewritten(text)
    if swizzle_of(after) is None:
        assert after == to_text(parse(text))
        assert ["TMA cannot write the layout" in remark for remark in remarks] == [True]
        return
    if not is_turned:
        module = triton_opt.parse(text)
        triton_opt.run_passes(module, [OPTIMIZE_ENCODING])
        assert swizzle_of(after) == swizzle_of(triton_opt.to_text(module))
    module = triton_opt.parse(after)
    triton_opt.run_passes(module, LOWERING[:1])
    lowered = triton_opt.to_text(module)
    # One is the kernel's own, and Triton leaves the load of TMA's buffer with no user, if at all.
    loads = [op for op in parse(lowered).walk() if op.name == "ttg.local_load"]
    assert sum(op.result.first_use is not None for op in loads) == 1
    assert_same(text, lowered)
