// Fault: The kernel can end while its last TMA store still reads shared memory, because no wait follows the loop. The wait inside the loop is right for a ring of two slots.
// Run: warploom-opt cure_for_missing_final_wait.racy.mlir -p 'check-sync{stage=ttgir}'
// Expected: The same error should be reported, with a cure that says to wait for all TMA stores after the loop, before the kernel ends.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 32}>
!map = !tt.tensordesc<32x32xf32, #tile>
!ring = !ttg.memdesc<2x32x32xf32, #tile, #ttg.shared_memory, mutable>
!tile = !ttg.memdesc<32x32xf32, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%map: !map, %n: i32) attributes {noinline = false} {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c32 = arith.constant 32 : i32
    %ones = arith.constant dense<1.0> : tensor<32x32xf32, #rows>
    %ring = ttg.local_alloc : () -> !ring
    scf.for %i = %c0 to %n step %c1 : i32 {
      %k = arith.andi %i, %c1 : i32
      %row = arith.muli %i, %c32 : i32
      %slot = ttg.memdesc_index %ring[%k] : !ring -> !tile
      ttg.local_store %ones, %slot : tensor<32x32xf32, #rows> -> !tile
      ttng.fence_async_shared {bCluster = false}
      ttng.async_tma_copy_local_to_global %map[%row, %c0] %slot : !map, !tile
      ttng.async_tma_store_wait {pendings = 1 : i32}
    }
    tt.return
  }
}
