"""The gpu, llvm, nvgpu and nvvm dialects: their syntax as MLIR judges it, and their effects."""

import subprocess
from functools import cache

import pytest
from corpus import dump, dumps
from hypothesis import given
from hypothesis import strategies as st
from judges import IREE_OPT, MLIR_OPT, ROOT, needs_iree, needs_mlir
from xdsl.context import Context
from xdsl.dialects.builtin import Builtin, VectorType, f16, f32, i8, i32, i64
from xdsl.parser import Parser

from warploom.dialects import effects as fx
from warploom.dialects import gpu, llvm, nvgpu, nvvm
from warploom.dialects._definitions.formats import FormattedOp
from warploom.syntax.text import parse, to_text

LIT = ROOT / "lit_tests" / "dialects"
SEPARATOR = "\n// -----\n"
DIALECTS = (gpu, llvm, nvgpu, nvvm)


def printed_by(tool, texts, *options):
    command = [tool, "--split-input-file", *options]
    output = subprocess.check_output(command, input=SEPARATOR.join(texts), text=True)
    return [chunk.strip() for chunk in output.split("// -----")]


def assert_round_trip(tool, texts):
    """From the text as it is, as the tool prints it and in generic form, to both of our forms."""
    expected = printed_by(tool, texts)
    for inputs in (texts, expected, printed_by(tool, texts, "--mlir-print-op-generic")):
        modules = [parse(text, "input.mlir") for text in inputs]
        for generic in (False, True):
            assert printed_by(tool, [to_text(m, generic=generic) for m in modules]) == expected


@cache
def corpus(*lowering):
    texts = [path.read_text() for path in dumps("nvgpu/*.mlir")]
    return printed_by(MLIR_OPT, texts, *lowering) if lowering else texts


def lit_texts():
    return [(LIT / f"{dialect.DIALECT.name}.mlir").read_text() for dialect in DIALECTS]


@needs_mlir
@pytest.mark.parametrize("lowering", [(), ("--convert-nvgpu-to-nvvm",)], ids=["source", "lowered"])
def test_corpus_round_trips(lowering):
    assert len(corpus(*lowering)) >= 14
    assert_round_trip(MLIR_OPT, corpus(*lowering))


@needs_mlir
def test_gemm_round_trips_once_it_is_all_llvm():
    steps = ("nvgpu-to-nvvm", "scf-to-cf", "nvvm-to-llvm", "gpu-to-nvvm")
    source = dump("nvgpu/gemm_pipelined.mlir").read_text()
    lowered = printed_by(MLIR_OPT, [source], *(f"--convert-{step}" for step in steps))
    assert "llvm.cond_br" in lowered[0]
    assert_round_trip(MLIR_OPT, lowered)


@needs_mlir
def test_lit_inputs_round_trip():
    assert_round_trip(MLIR_OPT, lit_texts())


@needs_iree
def test_llvm24_spelling_round_trips():
    assert_round_trip(IREE_OPT, [(LIT / "nvidia-llvm24.mlir").read_text()])


@needs_mlir
def test_mlir_refuses_what_we_refuse():
    cases = (LIT / "nvidia-invalid.mlir").read_text().split(SEPARATOR)
    runs = (
        subprocess.run([MLIR_OPT], input=case, text=True, capture_output=True) for case in cases
    )
    assert [case for case, run in zip(cases, runs, strict=True) if run.returncode == 0] == []


def test_all_of_mlir22s_nvgpu_is_defined():
    module = parse(dump("nvgpu/all_nvgpu_ops.mlir").read_text(), "all_nvgpu_ops.mlir")
    used = {op.name for op in module.walk() if op.name.startswith("nvgpu.")}
    assert {op.name for op in nvgpu.DIALECT.operations} - used == {"nvgpu.extf", "nvgpu.truncf"}


@pytest.mark.parametrize("dialect", DIALECTS, ids=lambda dialect: dialect.DIALECT.name)
def test_each_format_compiles(dialect):
    """Formats are compiled on first use, so a slip in a rare op would otherwise go unseen."""
    formatted = [op for op in dialect.DIALECT.operations if issubclass(op, FormattedOp)]
    for op in formatted:
        if op.parse.__func__ is FormattedOp.parse.__func__:
            assert 22 in op.formats()
    assert formatted


def test_dialects_work_in_a_stock_context():
    context = Context()
    for dialect in (Builtin, llvm.DIALECT, nvvm.DIALECT):
        context.load_dialect(dialect)
    module = Parser(context, (LIT / "nvvm.mlir").read_text()).parse_module()
    module.verify()
    assert Parser(context, str(module)).parse_module().is_structurally_equivalent(module)


def test_only_the_expected_ops_have_unknown_effects():
    ops = [op for text in lit_texts()[1:] for op in parse(text, "input.mlir").walk()]
    unknown = {op.name for op in ops if not op.regions and fx.effects_of(op) is None}
    assert unknown == {
        *("llvm.call", "llvm.inline_asm", "nvvm.inline_ptx", "nvvm.exit", "nvvm.bar.warp.sync"),
        *("nvvm.fence.sync_restrict", "nvvm.fence.proxy.sync_restrict"),
        *("nvvm.mbarrier.arrive", "nvvm.mbarrier.try_wait"),  # Where they are relaxed.
        *("nvvm.mbarrier.arrive_drop", "nvvm.mbarrier.arrive_drop.expect_tx"),
        *("nvvm.mbarrier.arrive_drop.nocomplete", "nvvm.mbarrier.complete_tx"),
    }


def synchronisation_of(text):
    """Its asynchronous accesses to shared memory, and all that completes or orders them."""
    found = []
    for op in parse(text, "kernel.mlir").walk():
        for effect in fx.effects_of(op) or ():
            if isinstance(effect, fx.Access):
                if effect.space == fx.Space.SHARED and effect.proxy is fx.Proxy.ASYNC:
                    until = (
                        effect.until.size if isinstance(effect.until, fx.Signal) else effect.until
                    )
                    found.append((type(effect), effect.buffer.type, until))
            elif isinstance(effect, fx.Action | fx.Barrier):
                found.append(type(effect))
    return found


@needs_mlir
@pytest.mark.parametrize("name", ["gemm_pipelined", "pingpong.before"])
@pytest.mark.parametrize(
    "steps", [["nvgpu-to-nvvm"], ["nvgpu-to-nvvm", "nvvm-to-llvm"]], ids="+".join
)
def test_lowering_keeps_the_declared_effects(name, steps):
    source = dump(f"nvgpu/{name}.mlir").read_text()
    (lowered,) = printed_by(MLIR_OPT, [source], *(f"--convert-{step}" for step in steps))
    assert len(synchronisation_of(source)) > 8
    assert synchronisation_of(lowered) == synchronisation_of(source)


@pytest.mark.parametrize(("offset", "is_inside"), [(0, True), (511, True), (512, False)])
def test_descriptor_names_its_tile_only_while_it_points_inside(offset, is_inside):
    module = parse(
        f"""
        !acc = !llvm.struct<(f32, f32, f32, f32)>
        func.func @f(%tile: memref<64x64xf16, 3>, %acc: !acc) {{
          %address = memref.extract_aligned_pointer_as_index %tile : memref<64x64xf16, 3> -> index
          %bytes = arith.index_cast %address : index to i64
          %four = arith.constant 4 : i64
          %field = arith.shrui %bytes, %four : i64
          %offset = arith.constant {offset} : i64
          %d = arith.addi %field, %offset : i64
          %r = nvvm.wgmma.mma_async %d, %d, %acc, <m = 64, n = 8, k = 16>, D[<f32>, <one>],
              A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
          return
        }}""",
        "f.mlir",
    )
    (wgmma,) = (op for op in module.walk() if isinstance(op, nvvm.WgmmaMmaAsyncOp))
    read = fx.effects_of(wgmma)[0]
    assert read.buffer is (wgmma.parent.args[0] if is_inside else None)


TYPES = st.recursive(
    st.sampled_from([i8, f16, i32, f32, i64, VectorType(f16, [4])])
    | st.builds(llvm.PointerType, st.integers(0, 7)),
    lambda inner: (
        st.builds(llvm.StructType.of, st.lists(inner, max_size=4))
        | st.builds(llvm.ArrayType.of, st.integers(0, 5), inner)
    ),
    max_leaves=8,
)


@given(TYPES)
def test_llvm_types_read_back(of_type):
    (op,) = parse(f"%v = llvm.mlir.undef : {of_type}", "type.mlir").ops
    assert op.res.type == of_type


@given(st.lists(TYPES, min_size=1, max_size=5))
def test_fields_of_a_struct_do_not_overlap(fields):
    struct = llvm.StructType.of(fields)
    starts = [llvm.offset_of_field(struct, index) for index in range(len(fields))]
    limits = [*starts[1:], llvm.size_of(struct)]
    assert all(s + llvm.size_of(f) <= end for s, f, end in zip(starts, fields, limits, strict=True))
