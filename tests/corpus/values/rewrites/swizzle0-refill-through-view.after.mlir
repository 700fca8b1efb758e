#line = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#sw32 = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
!bar = !ttg.memdesc<1xi64, #plain, #smem, mutable>
!acc = tensor<64x64xf32, #mma>
!x = !tt.tensordesc<64x16xf16, #sw32>
!slot = !ttg.memdesc<64x16xf16, #sw32, #smem, mutable>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 16}>
#shared1 = #ttg.shared_linear<{offset = [[0, 0, 1], [0, 0, 2], [0, 0, 4], [0, 1, 0], [0, 2, 0], [0, 4, 0], [0, 8, 0], [0, 16, 0], [0, 32, 0], [1, 0, 0]]}, alignment = 128>
#shared2 = #ttg.shared_linear<{offset = [[0, 1, 0], [0, 2, 0], [0, 4, 0], [0, 0, 1], [0, 0, 2], [0, 0, 4], [0, 0, 8], [0, 0, 16], [0, 0, 32], [1, 0, 0]]}, alignment = 128>
#shared3 = #ttg.shared_linear<{offset = [[1, 0], [2, 0], [4, 0], [0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [8, 0]]}, alignment = 128>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%x: !x, %w: !tt.tensordesc<8x128xf16, #shared>, %out: !tt.ptr<f32>, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c16 = arith.constant 16 : i32
    %true = arith.constant true
    %zeros = arith.constant dense<0.000000e+00> : !acc
    %ring = ttg.local_alloc : () -> !ttg.memdesc<2x64x16xf16, #sw32, #smem, mutable>
    %stored = ttg.local_alloc : () -> !ttg.memdesc<8x128xf16, #shared, #smem, mutable>
    %bar = ttg.local_alloc : () -> !bar
    ttng.init_barrier %bar, 1 : !bar
    ttng.barrier_expect %bar, 4096, %true : !bar
    %first = ttg.memdesc_index %ring[%c0] : !ttg.memdesc<2x64x16xf16, #sw32, #smem, mutable> -> !slot
    ttng.async_tma_copy_global_to_local %x[%c0, %c0] %first, %bar, %true : !x, !bar -> !slot
    ttng.async_tma_copy_global_to_local %w[%c0, %c0] %stored, %bar, %true : !tt.tensordesc<8x128xf16, #shared>, !bar -> !ttg.memdesc<8x128xf16, #shared, #smem, mutable>
    ttng.wait_barrier %bar, %c0 : !bar
    %sum = scf.for %i = %c0 to %n step %c1 iter_args(%c = %zeros) -> (!acc)  : i32 {
      %view = ttg.memdesc_reshape %stored : !ttg.memdesc<8x128xf16, #shared, #smem, mutable> -> !ttg.memdesc<2x64x8xf16, #shared1, #smem, mutable>
      %view_0 = ttg.memdesc_trans %view {order = array<i32: 0, 2, 1>} : !ttg.memdesc<2x64x8xf16, #shared1, #smem, mutable> -> !ttg.memdesc<2x8x64xf16, #shared2, #smem, mutable>
      %view_1 = ttg.memdesc_reshape %view_0 : !ttg.memdesc<2x8x64xf16, #shared2, #smem, mutable> -> !ttg.memdesc<16x64xf16, #shared3, #smem, mutable>
      %slot = ttg.memdesc_index %ring[%c0] : !ttg.memdesc<2x64x16xf16, #sw32, #smem, mutable> -> !slot
      %target = ttg.memdesc_reinterpret %slot : !slot -> !slot
      %d = ttng.warp_group_dot %slot, %view_1, %c {isAsync = true} : !slot * !ttg.memdesc<16x64xf16, #shared3, #smem, mutable> -> !acc
      %done:3 = ttng.warp_group_dot_wait %d, %slot, %view_1 {pendings = 1 : i32} : !acc, !slot, !ttg.memdesc<16x64xf16, #shared3, #smem, mutable>
      %next = arith.addi %i, %c1 : i32
      %column = arith.muli %next, %c16 : i32
      ttng.barrier_expect %bar, 2048, %true : !bar
      ttng.async_tma_copy_global_to_local %x[%c0, %column] %target, %bar, %true : !x, !bar -> !slot
      %phase = arith.andi %next, %c1 : i32
      ttng.wait_barrier %bar, %phase : !bar
      scf.yield %done#0 : !acc
    }
    %sum_0 = ttng.warp_group_dot_wait %sum {pendings = 0 : i32} : !acc
    ttg.local_dealloc %stored : !ttg.memdesc<8x128xf16, #shared, #smem, mutable>
    ttg.local_dealloc %ring : !ttg.memdesc<2x64x16xf16, #sw32, #smem, mutable>
    %all = tt.make_range {end = 4096 : i32, start = 0 : i32} : tensor<4096xi32, #line>
    %out_base = tt.splat %out : !tt.ptr<f32> -> tensor<4096x!tt.ptr<f32>, #line>
    %out_at = tt.addptr %out_base, %all : tensor<4096x!tt.ptr<f32>, #line>, tensor<4096xi32, #line>
    %sum_line = tt.reshape %sum_0 allow_reorder : !acc -> tensor<4096xf32, #line>
    tt.store %out_at, %sum_line : tensor<4096x!tt.ptr<f32>, #line>
    tt.return
  }
}
