// Streams tiles out through a ring of two slots. The wait in the loop is one too weak.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!ring = !ttg.memdesc<2x64x64xf16, #tile, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @stream(%x: !rows, %map: !map, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %ring = ttg.local_alloc : () -> !ring
    scf.for %i = %c0 to %n step %c1 : i32 {
      %k = arith.andi %i, %c1 : i32
      %slot = ttg.memdesc_index %ring[%k] : !ring -> !tile
      ttng.async_tma_store_wait {pendings = 2 : i32}
      ttg.barrier local
      ttg.local_store %x, %slot : !rows -> !tile
      ttng.fence_async_shared {bCluster = false}
      ttg.barrier local
      ttng.async_tma_copy_local_to_global %map[%i, %c0] %slot : !map, !tile
    }
    ttng.async_tma_store_wait {pendings = 0 : i32}
    tt.return
  }
}
