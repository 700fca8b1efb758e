// Fault: There is none. This is flag_before_tma_store_wait.racy.mlir with its cure: the wait for the TMA store comes before the flag is released.
// Run: warploom-opt flag_before_tma_store_wait.safe.mlir -p 'check-sync{stage=ttgir}'
// Expected: Nothing should be reported, and the exit status should be 0.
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
    ttng.async_tma_store_wait {pendings = 0 : i32}
    %old = tt.atomic_rmw exch, release, gpu, %flag, %c1 : (!tt.ptr<i32>, i32) -> i32
    ttg.local_dealloc %tile : !tile
    tt.return
  }
}
