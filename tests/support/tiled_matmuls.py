"""Matmuls whose operands are stored as core matrices: the variants for `propagate-swizzle0`.

Each computes `a @ b.T` for an (M, K) `a` and an (N, K) `b`. A *tiled* operand is stored tile by
tile, each tile a grid of core matrices; the kernel undoes that with `reshape` and `permute`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass

import triton
import triton.language as tl
from kernel_sources import ttgir_of
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel
from triton.tools.tensor_descriptor import TensorDescriptor

TORCH_TYPES = {
    "fp16": "float16",
    "bf16": "bfloat16",
    "fp8e4nv": "float8_e4m3fn",
    "i8": "int8",
    "fp32": "float32",
}


@triton.jit
def load_tile(source, line, step, depth, ROWS: tl.constexpr, TK: tl.constexpr, FORM: tl.constexpr):
    """Tile (`line`, `step`) of an operand, as (ROWS, TK)."""
    if FORM == "plain":
        return source.load([line * ROWS, step * TK])
    elif FORM == "pointer":
        rows, columns = line * ROWS + tl.arange(0, ROWS), step * TK + tl.arange(0, TK)
        return tl.load(source + rows[:, None] * depth + columns[None, :])
    else:
        if len(source.block_shape) == 5:
            stored = source.load([line, step, 0, 0, 0])
        else:
            stored = source.load([line, step, 0, 0])
        run: tl.constexpr = 128 // stored.dtype.primitive_bitwidth
        if FORM == "k":
            tile = stored.reshape(TK // run, ROWS // 8, 8, run).permute(1, 2, 0, 3)
        elif FORM == "k-rows":
            tile = stored.reshape(ROWS // 8, TK // run, 8, run).permute(0, 2, 1, 3)
        elif FORM == "mn":
            tile = stored.reshape(ROWS // run, TK // 8, 8, run).permute(0, 3, 1, 2)
        else:
            tile = stored.reshape(TK // run, ROWS // 4, 4, run).permute(2, 1, 0, 3)
        return tile.reshape(ROWS, TK)


@triton.jit
def product(
    a, b, out, tile, width, depth,
    TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr,
    A: tl.constexpr, B: tl.constexpr, STEP: tl.constexpr, SPECIALIZE: tl.constexpr,
):  # fmt: skip
    band = 8 * (width // TN)
    row, column = tile // band * 8 + tile % 8, tile % band // 8
    total = tl.zeros((TM, TN), tl.int32 if b.dtype == tl.int8 else tl.float32)
    if STEP == "resident":
        left = load_tile(a, row, 0, depth, TM, TK, A)
    unroll: tl.constexpr = 2 if STEP == "unrolled" else None
    for step in tl.range(0, depth // TK, warp_specialize=SPECIALIZE, loop_unroll_factor=unroll):
        if STEP != "resident":
            left = load_tile(a, row, step, depth, TM, TK, A)
        right = load_tile(b, column, step, depth, TN, TK, B)
        if STEP == "maximum":
            total = tl.maximum(total, tl.dot(left, right.T))
        elif STEP == "twice":
            other = load_tile(b, column, step + 1, depth, TN, TK, B)
            total = tl.dot(left, other.T, tl.dot(left, right.T, total))
        elif STEP == "scaled":
            one_a = tl.full((TM, TK // 32), 127, tl.uint8)
            one_b = tl.full((TN, TK // 32), 127, tl.uint8)
            total = tl.dot_scaled(left, one_a, "e4m3", right.T, one_b, "e4m3", total)
        else:
            total = tl.dot(left, right.T, total, out_dtype=total.dtype)
    rows, columns = row * TM + tl.arange(0, TM), column * TN + tl.arange(0, TN)
    tl.store(out + rows[:, None] * width + columns[None, :], total.to(out.dtype.element_ty))


@triton.jit
def matmul(
    a, b, out, height, width, depth,
    TM: tl.constexpr, TN: tl.constexpr, TK: tl.constexpr, A: tl.constexpr, B: tl.constexpr,
    STEP: tl.constexpr, SCHEDULE: tl.constexpr, ON_DEVICE: tl.constexpr,
):  # fmt: skip
    if ON_DEVICE:
        lines: tl.constexpr = TN * TK // 256
        shape = [width // TN, depth // TK, lines, 256]
        b = tl.make_tensor_descriptor(b, shape, [depth * TN, TN * TK, 256, 1], [1, 1, lines, 256])
    if SCHEDULE == "single" or SCHEDULE == "specialized":
        split: tl.constexpr = SCHEDULE == "specialized"
        product(a, b, out, tl.program_id(0), width, depth, TM, TN, TK, A, B, STEP, split)
    else:
        for tile in tl.range(
            tl.program_id(0),
            height // TM * (width // TN),
            tl.num_programs(0),
            flatten=SCHEDULE != "nested" and SCHEDULE != "nested-specialized",
            warp_specialize=SCHEDULE == "persistent-specialized"
            or SCHEDULE == "nested-specialized",
        ):
            product(a, b, out, tile, width, depth, TM, TN, TK, A, B, STEP, False)


@dataclass(frozen=True)
class Variant:
    a: str = "plain"
    b: str = "k"
    """plain, pointer: row-major, loaded by TMA or not. k, k-rows: K-major core matrices, in either
    order. mn: M- or N-major ones. halves: half core matrices, which no MMA reads."""
    dtype: str = "fp16"
    tile: tuple[int, int, int] = (128, 256, 64)
    box: tuple[int, ...] = (256,)
    """The last sizes of a tiled operand's descriptor block."""
    on_device: bool = False
    step: str = "sum"
    """scaled: by `dot_scaled`. unrolled: two dots a trip. resident: `a`'s first tile in every
    trip. twice: also with the next tile of `b`. maximum: the largest of the tiles' products and 0,
    not their sum."""
    schedule: str = "single"
    warps: int = 8
    stages: int = 3
    ctas: int = 1
    archs: tuple[int, ...] = (90, 100)

    def block(self, form: str, rows: int) -> list[int]:
        if form == "plain":
            return [rows, self.tile[2]]
        return [1, 1, rows * self.tile[2] // math.prod(self.box), *self.box]

    @property
    def constexprs(self) -> dict[str, object]:
        sizes = dict(zip(("TM", "TN", "TK"), self.tile, strict=True))
        modes = {"STEP": self.step, "SCHEDULE": self.schedule, "ON_DEVICE": self.on_device}
        return sizes | {"A": self.a, "B": self.b} | modes

    @property
    def options(self) -> dict[str, int]:
        return {"num_warps": self.warps, "num_stages": self.stages, "num_ctas": self.ctas}

    def source(self) -> ASTSource:
        def descriptor(form: str, rows: int) -> str:
            if form == "pointer":
                return f"*{self.dtype}"
            return f"tensordesc<{self.dtype}{self.block(form, rows)}>"

        signature = {
            "a": descriptor(self.a, self.tile[0]),
            "b": f"*{self.dtype}" if self.on_device else descriptor(self.b, self.tile[1]),
            "out": "*i32" if self.dtype == "i8" else "*fp16",
            **dict.fromkeys(("height", "width", "depth"), "i32"),
            **dict.fromkeys(self.constexprs, "constexpr"),
        }
        kinds = enumerate(signature.values())
        aligned = {(i,): [["tt.divisibility", 16]] for i, kind in kinds if kind[0] in "*i"}
        return ASTSource(matmul, signature, self.constexprs, aligned)

    def compile(self, arch: int) -> CompiledKernel:
        return triton.compile(self.source(), GPUTarget("cuda", arch, 32), self.options)

    def ttgir(self, arch: int) -> str:
        return ttgir_of(self.source(), arch, self.options)

    def prepare(self, height: int, width: int, depth: int, device: str = "cuda"):
        """A function that launches the kernel, its output, and what that must hold.

        The inputs are small integers, so that every variant's answer is exact.
        """
        import torch

        torch.manual_seed(0)
        triton.set_allocator(lambda size, *_: torch.empty(size, dtype=torch.int8, device=device))
        a, b = (
            torch.randint(-2, 3, (rows, depth), device=device).float() for rows in (height, width)
        )
        kind = torch.int32 if self.dtype == "i8" else torch.float16
        out = torch.zeros(height, width, dtype=kind, device=device)
        tiles = height // self.tile[0] * (width // self.tile[1])
        grid = (tiles if self.schedule in ("single", "specialized") else min(tiles, 132),)
        left = self._argument(a, self.a, self.tile[0])
        right = self._argument(b, self.b, self.tile[1])
        arguments = left, right.base if self.on_device else right, out, height, width, depth

        def launch() -> CompiledKernel:
            return matmul[grid](*arguments, **self.constexprs, **self.options)

        return launch, out, self._reference(a, b).to(kind)

    def _argument(self, matrix, form: str, rows: int):
        import torch

        matrix = matrix.to(getattr(torch, TORCH_TYPES[self.dtype]))
        block = self.block(form, rows)
        if form in ("plain", "pointer"):
            return matrix if form == "pointer" else TensorDescriptor.from_tensor(matrix, block)
        run, depth = 16 // matrix.element_size(), self.tile[2]
        inner, order = {
            "k": ((8, run), (0, 3, 4, 1, 2, 5)),
            "k-rows": ((8, run), (0, 3, 1, 4, 2, 5)),
            "mn": ((run, 8), (0, 3, 1, 4, 5, 2)),
        }[form]
        grid = matrix.shape[0] // rows, matrix.shape[1] // depth
        cut = matrix.reshape(grid[0], -1, inner[0], grid[1], depth // inner[1], inner[1])
        stored = cut.permute(order).contiguous().reshape(*grid, *block[2:])
        return TensorDescriptor.from_tensor(stored, block)

    def _reference(self, a, b):
        size = self.tile[2]
        if self.step == "resident":
            return a[:, :size].repeat(1, a.shape[1] // size) @ b.T
        if self.step == "twice":
            return a @ b.T + a[:, :-size] @ b[:, size:].T
        if self.step != "maximum":
            return a @ b.T
        best = a.new_zeros(len(a), len(b))
        for left, right in zip(a.split(size, 1), b.split(size, 1), strict=True):
            best = best.maximum(left @ right.T)
        return best


SMALL = (128, 128, 64)
VARIANTS = {
    "b": Variant(),
    "b-rows-first": Variant(b="k-rows"),
    "a": Variant(a="k", b="plain"),
    "both": Variant(a="k-rows", b="k"),
    "b-n-major": Variant(b="mn"),
    "a-m-major": Variant(a="mn", b="plain"),
    "bf16": Variant(dtype="bf16", tile=SMALL, warps=4, stages=4),
    "fp8": Variant(dtype="fp8e4nv", tile=(128, 256, 128)),
    "fp8-n-major": Variant(b="mn", dtype="fp8e4nv", tile=(128, 128, 128), archs=(100,)),
    "int8": Variant(dtype="i8", tile=(128, 128, 128)),
    "tf32": Variant(dtype="fp32", tile=(128, 128, 32)),
    "5d": Variant(box=(8, 256)),
    "5d-core-matrix-box": Variant(tile=SMALL, box=(8, 8)),
    "device-descriptor": Variant(on_device=True),
    "scaled": Variant(dtype="fp8e4nv", tile=(128, 128, 128), step="scaled", archs=(100,)),
    "pointer-a": Variant(a="pointer"),
    "pointer-a-4-warps": Variant(a="pointer", tile=SMALL, warps=4),
    "unrolled": Variant(step="unrolled", tile=SMALL),
    "resident-a": Variant(a="k", step="resident"),
    "maximum": Variant(step="maximum", tile=SMALL),
    "small": Variant(a="k", tile=(64, 32, 16), warps=4),
    "small-64": Variant(tile=(64, 64, 32), warps=4),
    "small-64-deep": Variant(tile=(64, 64, 64), warps=4),
    "small-b": Variant(tile=(64, 32, 16), warps=4),
    "1-stage": Variant(stages=1),
    "2-stages": Variant(stages=2),
    "4-stages": Variant(stages=4),
    "nested": Variant(schedule="nested"),
    "persistent": Variant(schedule="persistent", tile=SMALL),
    "specialized": Variant(schedule="specialized", tile=SMALL, warps=4, archs=(100,)),
    "specialized-64": Variant(schedule="specialized", tile=(64, 128, 64), warps=4),
    "nested-specialized": Variant(schedule="nested-specialized", tile=SMALL, warps=4, archs=(100,)),
    "cluster": Variant(tile=(256, 128, 64), ctas=2, archs=(90,)),
    "specialized-twice": Variant(
        step="twice", schedule="specialized", tile=SMALL, warps=4, archs=(100,)
    ),
    "specialized-a": Variant(
        a="k", b="plain", schedule="specialized", tile=SMALL, warps=4, archs=(100,)
    ),
    "specialized-both": Variant(a="k", schedule="specialized", tile=SMALL, warps=4, archs=(100,)),
    "persistent-specialized": Variant(schedule="persistent-specialized", tile=SMALL, warps=4),
}
