"""Gluon kernels that take one tile through tensor memory, and what Triton makes of TTGIR."""

import itertools
import re
from typing import NamedTuple

from judges import triton_opt
from kernel_sources import ttgir_of
from triton.compiler.errors import CompilationError
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon._runtime import GluonASTSource
from triton.experimental.gluon.language.nvidia import blackwell

EPILOGUES = ("none", "bias", "mask", "pointer", "shared", "fresh", "rescale", "gate", "sum")


@gluon.jit
def offsets(M: gl.constexpr, N: gl.constexpr, layout: gl.constexpr):
    rows = gl.arange(0, M, gl.SliceLayout(1, layout))[:, None]
    return rows * N + gl.arange(0, N, gl.SliceLayout(0, layout))[None, :]


@gluon.jit
def kernel(
    source, out, extra, M: gl.constexpr, N: gl.constexpr, LAYOUT: gl.constexpr,
    SHAPE: gl.constexpr, EPILOGUE: gl.constexpr,
):  # fmt: skip
    dtype: gl.constexpr = source.dtype.element_ty
    buffer = blackwell.allocate_tensor_memory(dtype, [M, N], LAYOUT)
    own: gl.constexpr = buffer.get_reg_layout(instr_variant=SHAPE)
    wide: gl.constexpr = gl.BlockedLayout([1, 4], [2, 16], [gl.num_warps(), 1], [1, 0])
    flat: gl.constexpr = gl.BlockedLayout([1], [32], [gl.num_warps()], [0])
    swizzled: gl.constexpr = gl.NVMMASharedLayout.get_default_for([M, N], gl.float16)
    buffer.store(gl.load(source + offsets(M, N, own)))
    if EPILOGUE == "shared":
        staging = gl.allocate_shared_memory(gl.int16, [M, N], swizzled)
    if EPILOGUE == "gate":
        other = blackwell.allocate_tensor_memory(dtype, [M, N], LAYOUT)
        other.store(gl.load(extra + offsets(M, N, own)))
    tile = buffer.load(own)
    if EPILOGUE == "bias" or EPILOGUE == "pointer" or EPILOGUE == "fresh":
        bias = gl.load(extra + gl.arange(0, N, flat))
        tile += gl.convert_layout(bias, gl.SliceLayout(0, own))[None, :]
    if EPILOGUE == "mask":
        tile = gl.where(offsets(M, N, own) % 8 > 2, tile, 0)
    if EPILOGUE == "gate":
        tile ^= other.load(own)
    if EPILOGUE == "rescale":
        scale = gl.convert_layout(gl.load(extra + gl.arange(0, M, flat)), gl.SliceLayout(1, own))
        buffer.store(tile * scale[:, None])
    elif EPILOGUE == "pointer":
        where = offsets(M, N, wide)
        gl.store(out + where, gl.convert_layout(tile, wide) + gl.load(out + where), where > 99)
    elif EPILOGUE == "shared" or EPILOGUE == "fresh":
        if EPILOGUE == "shared":
            staging.store(tile.to(gl.int16))
        else:
            staging = gl.allocate_shared_memory(gl.int16, [M, N], swizzled, tile.to(gl.int16))
        gl.store(out + offsets(M, N, wide), staging.load(wide))
    elif EPILOGUE == "sum":
        narrow = tile.to(gl.int8)
        gl.store(extra + gl.arange(0, M, gl.SliceLayout(1, own)), gl.xor_sum(narrow, 1))
        gl.store(out + offsets(M, N, own), narrow)
    else:
        gl.store(out + offsets(M, N, own), tile)


class Tile(NamedTuple):
    rows: int
    columns: int
    block: tuple[int, int]
    bits: int
    unpacked: bool
    shape: str
    warps: int

    def ttgir(self, cap=None, epilogue="none"):
        """`None` if Triton has no register layout for such a tile."""
        stride = 32 // self.bits if self.unpacked else 1
        constants = {
            "M": self.rows,
            "N": self.columns,
            "LAYOUT": blackwell.TensorMemoryLayout(self.block, stride),
            "SHAPE": self.shape,
            "EPILOGUE": epilogue,
        }
        signature = dict.fromkeys(("source", "out", "extra"), f"*i{self.bits}")
        signature |= dict.fromkeys(constants, "constexpr")
        aligned = {(index,): [["tt.divisibility", 16]] for index in range(3)}
        source = GluonASTSource(kernel, signature, constants, aligned)
        try:
            return ttgir_of(source, 100, {"num_warps": self.warps, "maxnreg": cap})
        except CompilationError:
            return None


def every_tile(widths=(16, 32, 64, 128, 256)):
    shapes = ("32x32b", "16x64b", "16x128b", "16x256b")
    elements = ((32, False), (16, False), (16, True), (8, False), (8, True))
    heights = ((128, 128), (256, 128), (64, 64), (128, 64))
    return [
        Tile(rows, columns, (block_m, columns // blocks), bits, unpacked, shape, warps)
        for (rows, block_m), columns, blocks, (bits, unpacked), shape, warps in itertools.product(
            heights, widths, (1, 2), elements, shapes, (4, 8)
        )
        if rows * columns <= 128 * 256
    ]


def compiled(ttgir):
    """The PTX, and the bytes of shared memory."""
    module = triton_opt.parse(ttgir)
    return triton_opt.compile_onward(module, "ptx").decode(), module.get_int_attr("ttg.shared")


def messages_in(ptx):
    """Direction, shape, repeat, whether 16-bit halves are spread, offset and second half."""
    found = re.findall(
        r"tcgen05\.(ld|st)\.sync\.aligned\.(\w+)\.x(\d+)(\S*pack)?"
        r"[^\[]*\[\S+ \+ (\d+)\](?:, (\d+))?",
        ptx,
    )
    return sorted(
        (verb, shape, int(repeat), bool(pack), int(offset), int(half) if half else None)
        for verb, shape, repeat, pack, offset, half in found
    )
