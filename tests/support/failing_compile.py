"""Compiles a kernel on which Triton's lowering to LLVM fails, as a user's script would."""

import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget


@triton.jit
def pack(x, out):
    at = tl.arange(0, 128)
    tl.store(out + at, tl.load(x + at).to(tl.float8e5, fp_downcast_rounding="rtz"))


if __name__ == "__main__":
    print("compiling", flush=True)
    source = triton.compiler.ASTSource(pack, {"x": "*fp64", "out": "*fp8e5"})
    triton.compile(source, target=GPUTarget("cuda", 90, 32))
