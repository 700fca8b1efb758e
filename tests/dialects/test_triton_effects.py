"""Hidden barriers and scratch are declared where Triton's lowering has them, and only there."""

import pytest
from corpus import each_dump

pytest.importorskip("triton", reason="Triton is not installed")
import lowering_probe
import unusual_kernels

from warploom.dialects import ttg

KERNELS = ["atomics", "flags", "cluster_sums", "two_warpgroups", "tensor_memory"]
DUMPS = ["histogram_equalize.sm90", "matmul_tma_device.sm90", "gluon_tcgen05_matmul.sm100"]


def check(text):
    hidden = 0
    for op, declared, lowered in lowering_probe.compare(text):
        what = f"{op.name} declares '{declared}', but lowers to '{lowered}'"
        # A cluster's barrier serves as one for a group.
        assert "C" not in declared or "C" in lowered, what
        assert ("B" in declared or "C" in declared) == ("B" in lowered or "C" in lowered), what
        assert not declared.startswith("B") or lowered[0] in "BC", what
        has_buffer = any(isinstance(v.type, ttg.MemDescType) for v in (*op.operands, *op.results))
        assert has_buffer or "W" not in lowered or "W" in declared, what
        hidden += "B" in declared or "C" in declared
    assert hidden


@pytest.mark.parametrize("name", KERNELS)
def test_own_kernel(name):
    kernel, signature, archs, options = next(
        case for case in unusual_kernels.CASES if case[0].__name__ == name
    )
    check(dict(unusual_kernels.dumps(kernel, signature, max(90, archs[0]), options))["ttgir"])


@pytest.mark.parametrize("path", each_dump(*(f"triton-3.9/{name}.ttgir.mlir" for name in DUMPS)))
def test_dump(path):
    check(path.read_text())


def _blocked(registers, lanes, warps, order=(1, 0)):
    return (
        f"tensor<64x64xf32, #ttg.blocked<{{sizePerThread = {registers}, threadsPerWarp = {lanes},"
        f" warpsPerCTA = {warps}, order = {list(order)}}}>>"
    )


@pytest.mark.parametrize(
    ("source", "result", "word"),
    [
        (_blocked([1, 2], [1, 32], [4, 1]), _blocked([1, 2], [1, 32], [4, 1], [0, 1]), ""),
        (_blocked([16, 2], [1, 32], [4, 1]), _blocked([1, 32], [16, 2], [4, 1]), "WwR"),
        (_blocked([1, 2], [1, 32], [4, 1]), _blocked([2, 1], [32, 1], [1, 4]), "WBR"),
    ],
    ids=["in registers", "within each warp", "across warps"],
)
def test_conversion(source, result, word):
    pointers = result.replace("f32", "!tt.ptr<f32>")
    text = f"""
    module attributes {{"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"}} {{
      tt.func @f(%x: {source}, %p: {pointers}) {{
        %y = ttg.convert_layout %x : {source} -> {result}
        tt.store %p, %y : {pointers}
        tt.return
      }}
    }}"""
    found = {op.name: words for op, *words in lowering_probe.compare(text)}
    declared, lowered = found["ttg.convert_layout"]
    assert (declared, lowered[:3]) == (word, word)
