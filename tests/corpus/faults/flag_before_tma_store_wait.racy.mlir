// Fault: A flag is released while a TMA store is still in flight, so a reader that acquires the flag can see the old data. A release does not cover an unfinished bulk copy. Its global write is complete only after ttng.async_tma_store_wait without read_only, and Triton adds no such wait.
// Run: warploom-opt flag_before_tma_store_wait.racy.mlir -p 'check-sync{stage=ttgir}'
// Expected: An in-flight error should be reported at the releasing tt.atomic_rmw, with a note at the TMA store and exit status 1.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 32}>
!map = !tt.tensordesc<32x32xf32, #tile>
!tile = !ttg.memdesc<32x32xf32, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%map: !map, %flag: !tt.ptr<i32>) attributes {noinline = false} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %ones = arith.constant dense<1.0> : tensor<32x32xf32, #rows>
    %tile = ttg.local_alloc %ones : (tensor<32x32xf32, #rows>) -> !tile
    ttng.fence_async_shared {bCluster = false}
    ttng.async_tma_copy_local_to_global %map[%c0, %c0] %tile : !map, !tile
    %old = tt.atomic_rmw exch, release, gpu, %flag, %c1 : (!tt.ptr<i32>, i32) -> i32
    ttng.async_tma_store_wait {pendings = 0 : i32}
    ttg.local_dealloc %tile : !tile
    tt.return
  }
}
