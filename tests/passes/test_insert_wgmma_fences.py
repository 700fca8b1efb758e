"""insert-wgmma-fences, as ptxas judges it."""

import csv
import re
import subprocess
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from corpus import dump
from hypothesis import given, settings
from hypothesis import strategies as st
from judges import MLIR_OPT, ROOT, needs_mlir, needs_triton
from wgmma_kernels import Kernel, generate, module_of
from wgmma_notes import FENCE, MISSING_FENCE, assemble, fenced, is_serialised, ptxas_notes

from warploom.passes.insert_wgmma_fences import rewrite


def expectations():
    rows = csv.DictReader(dump("nvgpu/expected.tsv").read_text().splitlines(), delimiter="\t")
    return [pytest.param(row, id=row["file"]) for row in rows]


def notes_in(cell):
    return Counter({code: int(count) for code, count in re.findall(r"(C\d+)x(\d+)", cell)})


def all_notes(text):
    return sum(ptxas_notes(text).values(), Counter())


def fenced_wgmmas(text):
    """The positions, among all wgmmas, of those that directly follow a fence."""
    lines = [line for line in text.splitlines() if not line.lstrip().startswith("//")]
    wgmmas = [index for index, line in enumerate(lines) if "wgmma.mma_async" in line]
    return {position for position, index in enumerate(wgmmas) if FENCE in lines[index - 1]}


@needs_mlir
@needs_triton
@pytest.mark.parametrize("row", expectations())
def test_corpus_kernel_loses_its_note(row):
    source = dump(f"nvgpu/{row['file']}").read_text()
    output, diagnostics = fenced(source)
    listed = {int(position) for position in re.findall(r"\d+", row["fence_before_wgmma"])}

    assert output.count(FENCE) - source.count(FENCE) == len(listed)
    assert listed <= fenced_wgmmas(output)
    assert fenced(output)[0] == output
    is_warned = any(diagnostic.severity == "warning" for diagnostic in diagnostics)
    assert is_warned == ("C7514" in row["ptxas_12.9"])
    if listed:
        before = notes_in(row["ptxas_12.9"])
        assert before[MISSING_FENCE]
        assert all_notes(source) == before
        del before[MISSING_FENCE]
        assert all_notes(output) == before


@needs_mlir
@needs_triton
def test_gemm_assembles_as_with_the_fence_that_ptxas_injects(tmp_path):
    import triton

    disassembler = Path(triton.__file__).parent / "backends" / "nvidia" / "bin" / "nvdisasm"

    def instructions(text):
        assemble(text, "--cubin", tmp_path / "gemm.cubin")
        listing = subprocess.check_output([disassembler, "-c", tmp_path / "gemm.cubin"], text=True)
        return re.findall(r"/\*[0-9a-f]{4}\*/\s*(.*);", listing)

    source = dump("nvgpu/gemm_pipelined.mlir").read_text()
    ours = instructions(fenced(source)[0])
    assert sum("WARPGROUP.ARRIVE" in instruction for instruction in ours) > 0
    assert ours == instructions(source)


@needs_mlir
@needs_triton
def test_generated_kernels_lose_their_notes():
    seeds = range(16)
    source = module_of(map(generate, seeds))
    before, after = ptxas_notes(source), ptxas_notes(fenced(source)[0])
    assert [seed for seed in seeds if not before[f"kernel_{seed}"][MISSING_FENCE]] == []
    assert [seed for seed in seeds if after[f"kernel_{seed}"][MISSING_FENCE]] == []


@needs_mlir
@needs_triton
@pytest.mark.parametrize(
    "lowering", ["--convert-scf-to-cf", "--convert-nvvm-to-llvm", "--convert-gpu-to-nvvm"]
)
def test_kernels_are_fenced_at_later_stages_too(lowering):
    """As branches between blocks, as inline PTX, and as `llvm.func`."""
    source = module_of(map(generate, range(20, 25)))
    steps = ["--convert-scf-to-cf", lowering] if "gpu" in lowering else [lowering]
    lowered = subprocess.check_output([MLIR_OPT, *steps], input=source, text=True)
    output, _ = fenced(lowered)
    assert all_notes(lowered)[MISSING_FENCE]
    assert not all_notes(output)[MISSING_FENCE]


@needs_mlir
def test_what_nvgpu_lowers_to_is_left_alone():
    lowered = subprocess.check_output(
        [MLIR_OPT, "--convert-nvgpu-to-nvvm", dump("nvgpu/gemm_nvgpu_mma.mlir")], text=True
    )
    assert FENCE in lowered
    assert fenced(lowered)[0].split() == lowered.split()


@needs_mlir
@needs_triton
def test_pins_alone_mend_kernels_that_have_their_fence():
    def start_from(name, make):
        kernel = Kernel(name)
        loaded = kernel.load(16)
        start = make(kernel, loaded)
        kernel.fence()
        result = kernel.mma(start)
        kernel.commit()
        kernel.wait()
        kernel.store(result)
        kernel.store(loaded)
        return kernel.text()

    starts = {
        "select": lambda k, acc: k.select("%p0", k.rescale(acc), k.load(16)),
        "ones": lambda k, _: k.join([k.value("arith.constant 1.0 : f32")] * 8),
        "parameter": lambda k, _: k.join(["%alpha"] * 8),
        "needed_again": lambda _, acc: acc,
        "loaded_again": lambda k, acc: replace(acc, name=k.value(k.lines[-1].partition(" = ")[2])),
    }
    source = module_of(start_from(name, make) for name, make in starts.items())
    output, _ = fenced(source)
    assert output.count(FENCE) == source.count(FENCE)
    assert {name for name, notes in ptxas_notes(source).items() if notes[MISSING_FENCE]} == {
        *starts
    }
    assert not ptxas_notes(output)


def sequence(kernel, acc, length=1):
    for _ in range(length):
        acc = kernel.mma(acc)
    kernel.commit()
    kernel.wait()
    return acc


def narrowed(kernel, acc, first=0):
    registers = kernel.split(acc)
    part = slice(first, first + len(registers) // 2)
    registers[part] = kernel.split(sequence(kernel, kernel.join(registers[part])))
    return kernel.join(registers)


def pipelined(kernel, acc, trips="%n"):
    def body(accs):
        result = kernel.mma(*accs)
        kernel.commit()
        kernel.wait(1)
        return [result]

    (result,) = kernel.loop([acc], body, trips)
    kernel.wait()
    return result


def late_commit(kernel, acc):
    (result,) = kernel.loop([acc], lambda accs: [kernel.mma(*accs)])
    kernel.commit()
    kernel.wait()
    return result


def as_fragment(kernel, acc):
    product = kernel.mma(kernel.load(32), kernel.convert(acc))
    kernel.commit()
    kernel.wait()
    kernel.store(product)
    return acc


SERIALISING = {
    "lower_half": lambda k: k.loop(
        [sequence(k, k.zero(32), 3)],
        lambda accs: [narrowed(k, *accs)],
        k.value("arith.constant 2 : i32"),
    )[0],
    "upper_half": lambda k: narrowed(k, sequence(k, k.load(32)), 8),
    "half_in_a_loop": lambda k: k.loop(
        [sequence(k, k.load(32))], lambda accs: [narrowed(k, *accs, 8)]
    )[0],
    "half_in_a_branch": lambda k: k.branch(
        "%p0",
        [k.load(32)],
        lambda accs: [narrowed(k, *accs, 8)],
        lambda accs: [sequence(k, *accs)],
    )[0],
    "half_into_an_unrolled_loop": lambda k: pipelined(
        k, k.join(k.split(sequence(k, k.load(32)))[8:]), k.value("arith.constant 2 : i32")
    ),
    "half_after_a_loop_in_flight": lambda k: k.loop(
        [k.load(32)], lambda accs: [narrowed(k, late_commit(k, *accs), 8)]
    )[0],
    "zero_into_a_loop_in_flight": lambda k: late_commit(k, k.zero(32)),
    "fragment_of_an_accumulator": lambda k: sequence(k, as_fragment(k, sequence(k, k.load(8)))),
}


@needs_mlir
@needs_triton
def test_copies_keep_wgmmas_from_being_serialised(monkeypatch):
    kernels = [Kernel(name) for name in SERIALISING]
    for kernel in kernels:
        kernel.store(SERIALISING[kernel.name](kernel))
    source = module_of(kernel.text() for kernel in kernels)
    with monkeypatch.context() as patch:
        patch.setattr(rewrite, "find_copies", lambda *_: [])
        notes = ptxas_notes(fenced(source)[0])
    assert [name for name in SERIALISING if not is_serialised(notes[name])] == []
    output, _ = fenced(source)
    assert not ptxas_notes(output)
    assert fenced(output)[0] == output


@needs_mlir
@needs_triton
def test_generated_kernels_that_are_easily_serialised_are_not():
    """Seeds on which fences alone, or weaker copies, make ptxas serialise."""
    plain = map(generate, (3, 139, 328, 389, 426, 452, 466, 661, 911, 975, 995, 1040))
    regrouped = (generate(seed, regroups=True) for seed in (77, 255, 262, 486))
    assert not ptxas_notes(fenced(module_of([*plain, *regrouped]))[0])


@needs_mlir
@needs_triton
def test_main_loops_of_gemm_and_attention_get_no_instruction():
    gemm, attention = Kernel("gemm"), Kernel("attention")
    gemm.store(pipelined(gemm, gemm.zero(64)))

    def trip(accs):
        scores = attention.split(sequence(attention, attention.zero(64)))
        weights = [attention.value(f"llvm.fptosi {score} : f32 to i32") for score in scores[:4]]
        result = attention.mma(attention.rescale(*accs), weights)
        attention.commit()
        attention.wait()
        return [result]

    attention.store(*attention.loop([attention.zero(64)], trip))
    output, _ = fenced(module_of([gemm.text(), attention.text()]))
    assert FENCE in output
    assert "prmt" not in output
    assert not ptxas_notes(output)


@needs_mlir
@needs_triton
def test_zero_that_an_mbarrier_wait_holds_too_is_pinned():
    kernel = Kernel("waits_first")
    kernel.mbarrier_wait()
    kernel.fence()
    kernel.store(sequence(kernel, kernel.zero(32)))
    source = module_of([kernel.text()])
    assert all_notes(source)[MISSING_FENCE]
    assert not all_notes(fenced(source)[0])


@needs_mlir
def test_mlir_accepts_the_output_for_the_lit_tests():
    paths = sorted((ROOT / "lit_tests" / "passes" / "insert-wgmma-fences").glob("*.mlir"))
    texts = (path.read_text() for path in paths)
    outputs = [fenced(text)[0] for text in texts if "--allow-unregistered-dialect" not in text]
    assert all(FENCE in output for output in outputs)
    joined = "\n// -----\n".join(outputs)
    subprocess.run(
        [MLIR_OPT, "--split-input-file"], input=joined.encode(), check=True, capture_output=True
    )


@settings(max_examples=25)
@given(st.integers(1000, 10**6), st.booleans(), st.sampled_from(["needed", "always"]))
def test_second_run_adds_nothing_and_right_kernels_draw_no_warning(seed, regroups, policy):
    output, diagnostics = fenced(module_of([generate(seed, regroups)]), f"policy={policy}")
    assert FENCE in output
    assert [d.message for d in diagnostics if d.severity != "remark"] == []
    assert fenced(output, f"policy={policy}")[0] == output


@settings(max_examples=15)
@given(st.integers(1000, 10**6))
def test_kernel_that_never_waits_draws_a_warning(seed):
    source = re.sub(r"nvvm\.wgmma\.wait\.group.*", "", generate(seed))
    _, diagnostics = fenced(module_of([source]))
    assert any("in flight" in d.message for d in diagnostics if d.severity == "warning")
