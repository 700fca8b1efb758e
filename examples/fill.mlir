// Clears a tile of global memory: demo.fill (see fill_op.py) zeroes a buffer, and TMA writes it out.
// The proxy fence between the two is missing.
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#smem = #ttg.shared_memory
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.shared = 8192 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @clear(%out: !tt.tensordesc<64x64xf16, #shared>, %row: i32) {
    %zero = arith.constant 0.000000e+00 : f16
    %tile = ttg.local_alloc : () -> !ttg.memdesc<64x64xf16, #shared, #smem, mutable>
    demo.fill %tile, %zero : !ttg.memdesc<64x64xf16, #shared, #smem, mutable>, f16
    ttg.barrier local
    ttng.async_tma_copy_local_to_global %out[%row, %row] %tile : !tt.tensordesc<64x64xf16, #shared>, !ttg.memdesc<64x64xf16, #shared, #smem, mutable>
    ttng.async_tma_store_wait {pendings = 0 : i32}
    tt.return
  }
}
