"""The plug-ins of examples/ that use the toolkit, on what Triton makes of small kernels."""

import re

import pytest
from judges import ROOT

from warploom import rewriting
from warploom.tools import api

triton = pytest.importorskip("triton", reason="Triton is not installed")
import triton.language as tl  # noqa: E402
from judges import triton_opt  # noqa: E402
from triton.backends.compiler import GPUTarget  # noqa: E402

EXAMPLES = ("hoist_loads", "invariant_division", "sink_conversion")


@triton.jit
def weighted_sum(x, weights, out, total, n):
    at = tl.arange(0, 256)
    acc = tl.zeros([256], tl.float32)
    for row in range(n):
        acc += tl.load(x + row * 256 + at) * tl.load(weights + at) / total
    tl.store(out + at, acc)


@triton.jit
def running_sum(x, weights, out, total, n):
    at = tl.arange(0, 256)
    acc = tl.zeros([256], tl.float32)
    for row in range(n):
        acc += tl.load(weights + at) / tl.load(x + row * 256 + at)
        tl.store(out + at, acc)


def compiled(source):
    return triton.compile(source, target=GPUTarget("cuda", 90, 32)).asm


def ttir_of(kernel):
    signature = dict.fromkeys(("x", "weights", "out"), "*fp32") | {"total": "fp32", "n": "i32"}
    return compiled(triton.compiler.ASTSource(kernel, signature))["ttir"]


def rewrite(text, example):
    return api.rewrite(text, example.replace("_", "-"), load=ROOT / "examples" / f"{example}.py")


def in_loop(text, name):
    (loop,) = rewriting.loops_in(api.parse(text))
    return sum(op.name == name for op in loop.walk())


@pytest.mark.parametrize("example", EXAMPLES)
def test_it_is_short_and_uses_only_public_names(example):
    text = (ROOT / "examples" / f"{example}.py").read_text(encoding="utf-8")
    assert len(text.splitlines()) < 50
    assert set(re.findall(r"from (warploom\S*)", text)) <= {
        "warploom",
        "warploom.dialects",
        "warploom.tools.api",
    }
    assert set(re.findall(r"\brw\.(\w+)", text)) <= set(rewriting.__all__)


@pytest.mark.parametrize(
    ("example", "op", "before", "after"),
    [("hoist_loads", "tt.load", 2, 1), ("invariant_division", "arith.divf", 1, 0)],
)
def test_it_fires_only_on_an_invariant_and_triton_compiles_it(tmp_path, example, op, before, after):
    stock, varying = ttir_of(weighted_sum), ttir_of(running_sum)
    ours = rewrite(stock, example)
    assert (in_loop(stock, op), in_loop(ours, op)) == (before, after)
    assert rewrite(varying, example) == api.rewrite(varying)
    (path := tmp_path / "kernel.ttir").write_text(ours)
    assert compiled(str(path))["cubin"]


def test_a_sunk_conversion_needs_half_the_shared_memory():
    from triton.experimental import gluon
    from triton.experimental.gluon import language as gl
    from triton.experimental.gluon._runtime import GluonASTSource

    @gluon.jit
    def transpose(x, out):
        rows: gl.constexpr = gl.BlockedLayout([1, 4], [4, 8], [4, 1], [1, 0])
        columns: gl.constexpr = gl.BlockedLayout([4, 1], [8, 4], [1, 4], [0, 1])
        i = gl.arange(0, 32, gl.SliceLayout(1, rows))[:, None]
        j = gl.arange(0, 32, gl.SliceLayout(0, rows))[None, :]
        tile = gl.convert_layout(gl.load(x + i * 32 + j), columns).to(gl.float16)
        i = gl.arange(0, 32, gl.SliceLayout(1, columns))[:, None]
        j = gl.arange(0, 32, gl.SliceLayout(0, columns))[None, :]
        gl.store(out + i + j * 32, tile)

    def shared_bytes(text):
        return int(re.search(r"ttg.shared = (\d+)", triton_opt.advanced(text, "presync"))[1])

    stock = compiled(GluonASTSource(transpose, {"x": "*fp32", "out": "*fp16"}))["ttgir"]
    ours = rewrite(stock, "sink_conversion")
    assert 0 < 2 * shared_bytes(ours) == shared_bytes(stock)
    assert triton_opt.compile_onward(triton_opt.parse(ours), "cubin")
