"""`narrow-tmem-messages`, judged by Triton, by ptxas, and by running the PTX on the CPU."""

import re
import subprocess
import sys

import pytest
from corpus import dump, each_dump
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from judges import (
    ROOT,
    SUPPORT,
    needs_mlir,
    needs_triton,
    triton_python,
)
from judges.ptx_machine import Machine

from warploom.passes.narrow_tmem_messages import NarrowTmemMessages
from warploom.rewriting.pipeline import run_pipeline
from warploom.tools import api
from warploom.tools.assembling import count_spills

pytestmark = needs_triton
CAPPED = "matmul_register_capped.sm100.ttgir.mlir"


def narrowed(text, options=""):
    with api.collect_diagnostics() as diagnostics:
        result = api.rewrite(text, f"narrow-tmem-messages{{{options}}}")
    return result, diagnostics


def run_both(before, after):
    from tmem_tiles import compiled

    (old_ptx, old_shared), (new_ptx, new_shared) = compiled(before), compiled(after)
    assert new_shared <= old_shared
    old, new = Machine(old_ptx), Machine(new_ptx)
    assert (old.tensor == new.tensor).all()
    assert (old.memory["global"] == new.memory["global"]).all()
    return old, new


def widest(text):
    with api.collect_diagnostics() as remarks:
        api.rewrite(text, "print-tmem-messages")
    return max(int(re.search(r"of (\d+) register", remark.message)[1]) for remark in remarks)


@settings(max_examples=12)
@given(st.data(), st.sampled_from([4, 8, 16]))
def test_each_element_moves_between_the_same_cell_and_the_same_thread(data, cap):
    from tmem_tiles import every_tile

    before = data.draw(st.sampled_from(every_tile(widths=(64, 128)))).ttgir()
    assume(before is not None and widest(before) > cap)
    after, diagnostics = narrowed(before, f"max-registers={cap}")
    assume(all(d.severity == "remark" and "epilogue" not in d.message for d in diagnostics))
    assert widest(after) <= cap
    old, new = run_both(before, after)
    assert (old.writer == new.writer).all()


@pytest.mark.parametrize(
    ("epilogue", "block_m", "warps", "bits"),
    [
        ("bias", 128, 8, 32),
        ("mask", 64, 4, 32),
        ("pointer", 128, 4, 32),
        ("shared", 64, 8, 32),
        ("fresh", 128, 4, 16),
        ("rescale", 128, 8, 32),
        ("gate", 128, 4, 32),
        ("sum", 128, 4, 32),
    ],
)
def test_an_epilogue_in_pieces_computes_the_same(epilogue, block_m, warps, bits):
    from tmem_tiles import Tile

    tile = Tile(block_m, 128, (block_m, 128), bits, False, "32x32b", warps)
    before = tile.ttgir({"sum": 80, "pointer": 200}.get(epilogue, 48), epilogue)
    after, remarks = narrowed(before)
    assert any("of its epilogue" in remark.message for remark in remarks)
    run_both(before, after)


def test_the_machine_notices_a_piece_in_the_wrong_place():
    from tmem_tiles import Tile

    before = Tile(128, 64, (128, 64), 32, False, "32x32b", 4).ttgir()
    after, _ = narrowed(before, "max-registers=32")
    with pytest.raises(AssertionError):
        run_both(before, after.replace("offset = 32", "offset = 0", 1))


@pytest.mark.parametrize("path", each_dump("triton-3.9/*.sm100.ttgir.mlir"))
def test_no_dump_spills_more_or_needs_more_shared_memory(path):
    from tmem_tiles import compiled

    before = path.read_text()
    after, _ = narrowed(before)
    assert (after != before) >= (path.name == CAPPED)
    if after != before:
        assert count_spills(after) == 0
        assert compiled(after)[1] <= compiled(before)[1]
        assert narrowed(after)[0] == after


@pytest.mark.parametrize("kernel", ["attention_forward", "matmul_cluster"])
def test_a_cap_holds_in_the_ptx(kernel):
    from tmem_tiles import compiled, messages_in

    before = dump(f"triton-3.9/{kernel}.sm100.ttgir.mlir").read_text()
    ptx, shared = compiled(narrowed(before, "max-registers=16")[0])
    assert {message[2] for message in messages_in(ptx)} == {16}
    assert shared <= compiled(before)[1]


@pytest.mark.parametrize("release", ["3.6", "3.7", "3.8"])
def test_older_releases_compile_the_pieces_with_no_spill(release):
    script = (
        "import sys; from warploom.tools import api, assembling as a;"
        "text = open(sys.argv[1]).read();"
        "print(a.count_spills(api.rewrite(text, 'narrow-tmem-messages{max-registers=32}')))"
    )
    path = dump(f"triton-{release}/{CAPPED}")
    done = subprocess.run([triton_python(release), "-c", script, path], capture_output=True)
    assert done.stdout == b"0\n", done.stderr.decode()


def tuned(text, spills_by_width):
    module = api.parse(text)
    counter = lambda candidate: spills_by_width.get(widest(candidate), 1000)  # noqa: E731
    run_pipeline([NarrowTmemMessages(tune=True, count_spills=counter)], module)
    return widest(api.to_text(module))


def test_tuning_keeps_the_widest_of_those_that_spill_least():
    from tmem_tiles import Tile

    text = Tile(128, 128, (128, 128), 32, False, "32x32b", 4).ttgir()
    assert tuned(text, {128: 0, 64: 0}) == 128
    assert tuned(text, {128: 90, 64: 300, 32: 8, 16: 8}) == 32


def test_tuning_asks_triton():
    before = dump(f"triton-3.9/{CAPPED}").read_text()
    after, remarks = narrowed(before, "tune=true")
    assert count_spills(before) > count_spills(after) == 0
    assert "which spill 0 bytes" in remarks[0].message


def assembled(text, *flags):
    judge = [sys.executable, SUPPORT / "judges/nvvm_to_ptxas.py", "-", "--arch", "sm_100a"]
    done = subprocess.run([*judge, *flags], input=text, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@needs_mlir
@pytest.mark.parametrize("cap", [1, 4])
def test_narrowed_nvvm_assembles(cap):
    text, _ = narrowed(dump("nvgpu/tcgen05_ld_st.mlir").read_text(), f"max-registers={cap}")
    assembled(text)
    found = set(
        re.findall(r"tcgen05\.(?:ld|st)\.sync\.aligned\.(\w+\.x\d+)", assembled(text, "--ptx"))
    )
    assert found == {f"32x32b.x{cap}", "16x256b.x1"}


@needs_mlir
@pytest.mark.parametrize("shape", ["32x32b", "16x64b", "16x128b", "16x256b", "16x32bx2"])
def test_narrowed_nvvm_moves_the_same_cells(shape):
    half = ", %half" if shape == "16x32bx2" else ""
    before = f"""gpu.module @m {{ llvm.func @k(%io: !llvm.ptr<1>) attributes {{
        nvvm.kernel, nvvm.reqntid = array<i32: 32>}} {{
      %zero = llvm.mlir.constant(0 : i32) : i32
      %half = llvm.mlir.constant(64 : i64) : i64
      %tid = nvvm.read.ptx.sreg.tid.x : i32
      %own = llvm.getelementptr %io[%tid] : (!llvm.ptr<1>, i32) -> !llvm.ptr<1>, vector<16xi32>
      %cells = llvm.inttoptr %zero : i32 to !llvm.ptr<6>
      %new = llvm.load %own : !llvm.ptr<1> -> vector<16xi32>
      %old = nvvm.tcgen05.ld %cells{half} pack
          {{shape = #nvvm.tcgen05_ldst_shape<shape_{shape}>}} : vector<16xi32>
      nvvm.tcgen05.wait #nvvm.tcgen05_wait<load>
      nvvm.tcgen05.st %cells, %new{half}
          {{shape = #nvvm.tcgen05_ldst_shape<shape_{shape}>}} : vector<16xi32>
      llvm.store %old, %own : vector<16xi32>, !llvm.ptr<1>
      llvm.return
    }} }}"""
    after, _ = narrowed(before, "max-registers=4")
    assert after.count("tcgen05.ld") == after.count("tcgen05.st") == 4
    old, new = (Machine(assembled(text, "--ptx")) for text in (before, after))
    assert (old.tensor == new.tensor).all()
    assert (old.memory["global"] == new.memory["global"]).all()


def test_a_very_long_epilogue_is_cut_short():
    text = (ROOT / "examples/capped_matmul.ttgir").read_text()
    tile = "tensor<128x256xf32, #linear>"
    chain = "".join(f"%x{i + 1} = arith.negf %x{i} : {tile}\n" for i in range(190))
    text = text.replace("%result_0 = ttng", "%x0 = ttng").replace("%result_0", "%x190")
    text = re.sub(r"(?m)^(?=.*arith.truncf)", chain, text)
    assert widest(narrowed(text, "max-registers=16")[0]) == 16
