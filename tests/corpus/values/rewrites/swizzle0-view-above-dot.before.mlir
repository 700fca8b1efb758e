#loaded = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#cut = #ttg.blocked<{sizePerThread = [1, 1, 8], threadsPerWarp = [1, 32, 1], warpsPerCTA = [2, 2, 1], order = [2, 1, 0]}>
#turned = #ttg.blocked<{sizePerThread = [1, 8, 1], threadsPerWarp = [1, 1, 32], warpsPerCTA = [2, 1, 2], order = [1, 2, 0]}>
#matrix = #ttg.linear<{register = [[1, 0], [2, 0], [4, 0]], lane = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16]], warp = [[0, 32], [8, 0]], block = []}>
#line = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#sw32 = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
#sw128 = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
!bar = !ttg.memdesc<1xi64, #plain, #smem, mutable>
!w = !tt.tensordesc<8x128xf16, #sw128>
!stored = !ttg.memdesc<8x128xf16, #sw128, #smem, mutable>
!b = !ttg.memdesc<16x64xf16, #sw128, #smem>
!acc = tensor<64x64xf32, #mma>
#sw32t = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = true, elementBitWidth = 16}>
!x = !tt.tensordesc<64x16xf16, #sw32>
!ring = !ttg.memdesc<1x64x16xf16, #sw32, #smem, mutable>
!slot = !ttg.memdesc<64x16xf16, #sw32, #smem, mutable>
!view = !ttg.memdesc<16x64xf16, #sw32t, #smem, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%x: !x, %w: !w, %out: !tt.ptr<f32>, %seen: !tt.ptr<f16>, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c16 = arith.constant 16 : i32
    %true = arith.constant true
    %zeros = arith.constant dense<0.0> : !acc
    %few = tt.make_range {start = 0 : i32, end = 1024 : i32} : tensor<1024xi32, #line>
    %seen_base = tt.splat %seen : !tt.ptr<f16> -> tensor<1024x!tt.ptr<f16>, #line>
    %seen_at = tt.addptr %seen_base, %few : tensor<1024x!tt.ptr<f16>, #line>, tensor<1024xi32, #line>
    %ring = ttg.local_alloc : () -> !ring
    %stored = ttg.local_alloc : () -> !stored
    %bar = ttg.local_alloc : () -> !bar
    ttng.init_barrier %bar, 1 : !bar
    ttng.barrier_expect %bar, 4096, %true : !bar
    %first = ttg.memdesc_index %ring[%c0] : !ring -> !slot
    ttng.async_tma_copy_global_to_local %x[%c0, %c0] %first, %bar, %true : !x, !bar -> !slot
    ttng.async_tma_copy_global_to_local %w[%c0, %c0] %stored, %bar, %true : !w, !bar -> !stored
    ttng.wait_barrier %bar, %c0 : !bar
    %sum = scf.for %i = %c0 to %n step %c1 iter_args(%c = %zeros) -> (!acc) : i32 {
      %tile = ttg.local_load %stored : !stored -> tensor<8x128xf16, #loaded>
      %cut = tt.reshape %tile : tensor<8x128xf16, #loaded> -> tensor<2x64x8xf16, #cut>
      %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : tensor<2x64x8xf16, #cut> -> tensor<2x8x64xf16, #turned>
      %matrix = tt.reshape %turned : tensor<2x8x64xf16, #turned> -> tensor<16x64xf16, #matrix>
      %b = ttg.local_alloc %matrix : (tensor<16x64xf16, #matrix>) -> !b
      ttng.fence_async_shared {bCluster = false}
      %slot = ttg.memdesc_index %ring[%c0] : !ring -> !slot
      %early = ttg.memdesc_trans %slot {order = array<i32: 1, 0>} : !slot -> !view
      %d = ttng.warp_group_dot %slot, %b, %c {isAsync = true} : !slot * !b -> !acc
      %done:2 = ttng.warp_group_dot_wait %d, %b {pendings = 0 : i32} : !acc, !b
      %next = arith.addi %i, %c1 : i32
      %column = arith.muli %next, %c16 : i32
      ttng.barrier_expect %bar, 2048, %true : !bar
      ttng.async_tma_copy_global_to_local %x[%c0, %column] %slot, %bar, %true : !x, !bar -> !slot
      %phase = arith.andi %next, %c1 : i32
      ttng.wait_barrier %bar, %phase : !bar
      %fresh = ttg.local_load %early : !view -> tensor<16x64xf16, #matrix>
      %fresh_line = tt.reshape %fresh allow_reorder : tensor<16x64xf16, #matrix> -> tensor<1024xf16, #line>
      tt.store %seen_at, %fresh_line : tensor<1024x!tt.ptr<f16>, #line>
      scf.yield %done#0 : !acc
    }
    ttg.local_dealloc %ring : !ring
    %all = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32, #line>
    %out_base = tt.splat %out : !tt.ptr<f32> -> tensor<4096x!tt.ptr<f32>, #line>
    %out_at = tt.addptr %out_base, %all : tensor<4096x!tt.ptr<f32>, #line>, tensor<4096xi32, #line>
    %sum_line = tt.reshape %sum allow_reorder : !acc -> tensor<4096xf32, #line>
    tt.store %out_at, %sum_line : tensor<4096x!tt.ptr<f32>, #line>
    tt.return
  }
}
