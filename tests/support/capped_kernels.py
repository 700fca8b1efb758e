"""Blackwell kernels under a register cap, with the epilogues that real matmuls have."""

from __future__ import annotations

from dataclasses import dataclass

import triton
import triton.language as tl
from kernel_sources import ttgir_of
from triton.compiler import ASTSource


@triton.jit
def finish(tile, bias, residual, rows, cols, width, EPILOGUE: tl.constexpr):
    if EPILOGUE == "bias" or EPILOGUE == "bias_relu" or EPILOGUE == "bias_gelu":
        tile += tl.load(bias + cols)[None, :]
    if EPILOGUE == "row_scale":
        tile *= tl.load(bias + rows)[:, None]
    if EPILOGUE == "bias_relu":
        tile = tl.maximum(tile, 0.0)
    if EPILOGUE == "bias_gelu":
        tile *= tl.sigmoid(1.702 * tile)
    if EPILOGUE == "silu":
        tile *= tl.sigmoid(tile)
    if EPILOGUE == "residual":
        tile += tl.load(residual + rows[:, None] * width + cols[None, :])
    if EPILOGUE == "causal":
        tile = tl.where(rows[:, None] >= cols[None, :], tile * 0.125, 0.0)
    if EPILOGUE == "center":
        tile -= tl.max(tile, 1)[:, None]
    return tile


@triton.jit
def matmul(
    x, w, out, bias, residual, width, depth, tiles,
    M: tl.constexpr, N: tl.constexpr, EPILOGUE: tl.constexpr, TMA_STORE: tl.constexpr,
    PERSISTENT: tl.constexpr, SPECIALIZE: tl.constexpr,
):  # fmt: skip
    first = tl.program_id(0) if PERSISTENT else 0
    last = tiles if PERSISTENT else 1
    for tile in tl.range(first, last, 148, warp_specialize=SPECIALIZE and PERSISTENT):
        top = (tile if PERSISTENT else tl.program_id(0)) * M
        left = tl.program_id(1) * N
        total = tl.zeros((M, N), tl.float32)
        for k in tl.range(0, depth, 64, warp_specialize=SPECIALIZE and not PERSISTENT):
            total = tl.dot(x.load([top, k]), w.load([left, k]).T, total)
        rows, cols = top + tl.arange(0, M), left + tl.arange(0, N)
        total = finish(total, bias, residual, rows, cols, width, EPILOGUE)
        if TMA_STORE:
            out.store([top, left], total.to(out.dtype))
        else:
            where = out + rows[:, None] * width + cols[None, :]
            tl.store(where, total.to(out.dtype.element_ty), cols[None, :] < width)


@dataclass(frozen=True)
class Capped:
    m: int
    n: int
    cap: int | None
    epilogue: str = "none"
    output: str = "fp16"
    warps: int = 4
    tma_store: bool = True
    persistent: bool = False
    specialize: bool = False

    def __str__(self) -> str:
        traits = [f"{self.m}x{self.n}", f"cap{self.cap}", f"{self.warps}warps", self.epilogue]
        traits += [self.output, "tma" if self.tma_store else "pointer"]
        traits += ["persistent"] * self.persistent + ["specialized"] * self.specialize
        return "-".join(traits)

    def ttgir(self) -> str:
        """The TTGIR that Triton makes of this kernel for sm_100."""
        tile = f"tensordesc<{self.output}[{self.m},{self.n}]>"
        signature = {
            "x": f"tensordesc<fp16[{self.m},64]>",
            "w": f"tensordesc<fp16[{self.n},64]>",
            "out": tile if self.tma_store else f"*{self.output}",
            "bias": "*fp32",
            "residual": "*fp16",
            **dict.fromkeys(("width", "depth", "tiles"), "i32"),
        }
        aligned = {
            (index,): [["tt.divisibility", 16]]
            for index, kind in enumerate(signature.values())
            if not kind.startswith("tensordesc")
        }
        constants = {
            "M": self.m,
            "N": self.n,
            "EPILOGUE": self.epilogue,
            "TMA_STORE": self.tma_store,
            "PERSISTENT": self.persistent,
            "SPECIALIZE": self.specialize,
        }
        signature |= dict.fromkeys(constants, "constexpr")
        options = {"num_warps": self.warps, "num_stages": 2, "maxnreg": self.cap}
        return ttgir_of(ASTSource(matmul, signature, constants, aligned), 100, options)


KERNELS = [
    Capped(128, 256, 128),
    Capped(128, 256, 168, output="bf16"),
    Capped(128, 256, 96, "bias"),
    Capped(128, 256, 128, "bias_relu", "fp8e4nv"),
    Capped(128, 256, 128, "bias_gelu"),
    Capped(128, 256, 128, "silu", "bf16"),
    Capped(128, 256, 128, "row_scale", "fp32"),
    Capped(128, 256, 128, "residual"),
    Capped(128, 256, 96, "causal"),
    Capped(128, 256, 64, "bias_relu", warps=8),
    Capped(128, 256, 80, "silu", warps=8),
    Capped(128, 128, 64),
    Capped(128, 128, 80, "bias_gelu", "bf16"),
    Capped(128, 128, 96, "center"),
    Capped(128, 512, 168),
    Capped(256, 128, 128, "bias"),
    Capped(256, 256, 128, "bias_relu", warps=8),
    Capped(64, 256, 64, "bias"),
    Capped(64, 256, 80, "silu", "fp32"),
    Capped(128, 256, 128, tma_store=False),
    Capped(128, 256, 128, "bias_relu", tma_store=False),
    Capped(128, 128, 80, "residual", "bf16", tma_store=False),
    Capped(128, 256, 128, "bias", persistent=True),
    Capped(128, 128, 80, "silu", persistent=True, tma_store=False),
    Capped(128, 256, 128, "bias_relu", specialize=True),
    Capped(128, 256, 80, "silu", persistent=True, specialize=True),
]
