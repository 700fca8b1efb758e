#loaded = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#line = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#sw32 = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
!bar = !ttg.memdesc<1xi64, #plain, #smem, mutable>
!acc = tensor<64x64xf32, #mma>
!a = !ttg.memdesc<64x16xf16, #sw32, #smem>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 16}>
#shared1 = #ttg.shared_linear<{offset = [[0, 0, 1], [0, 0, 2], [0, 0, 4], [0, 1, 0], [0, 2, 0], [0, 4, 0], [0, 8, 0], [0, 16, 0], [0, 32, 0], [1, 0, 0]]}, alignment = 128>
#shared2 = #ttg.shared_linear<{offset = [[0, 1, 0], [0, 2, 0], [0, 4, 0], [0, 0, 1], [0, 0, 2], [0, 0, 4], [0, 0, 8], [0, 0, 16], [0, 0, 32], [1, 0, 0]]}, alignment = 128>
#shared3 = #ttg.shared_linear<{offset = [[1, 0], [2, 0], [4, 0], [0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [8, 0]]}, alignment = 128>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func private @release(%bar: !bar) {
    ttng.arrive_barrier %bar, 1 : !bar
    tt.return
  }
  tt.func public @kernel(%w: !tt.tensordesc<8x128xf16, #shared>, %out: !tt.ptr<f32>) {
    %c0 = arith.constant 0 : i32
    %zeros = arith.constant dense<0.000000e+00> : !acc
    %ones = arith.constant dense<1.000000e+00> : tensor<64x16xf16, #loaded>
    %a = ttg.local_alloc %ones : (tensor<64x16xf16, #loaded>) -> !a
    %slot = ttg.local_alloc : () -> !ttg.memdesc<8x128xf16, #shared, #smem, mutable>
    %filled = ttg.local_alloc : () -> !bar
    %drained = ttg.local_alloc : () -> !bar
    ttng.init_barrier %filled, 1 : !bar
    ttng.init_barrier %drained, 1 : !bar
    %sum = ttg.warp_specialize(%w, %slot, %filled, %drained)
    default {
      ttng.wait_barrier %filled, %c0 : !bar
      %view = ttg.memdesc_reshape %slot : !ttg.memdesc<8x128xf16, #shared, #smem, mutable> -> !ttg.memdesc<2x64x8xf16, #shared1, #smem, mutable>
      %view_0 = ttg.memdesc_trans %view {order = array<i32: 0, 2, 1>} : !ttg.memdesc<2x64x8xf16, #shared1, #smem, mutable> -> !ttg.memdesc<2x8x64xf16, #shared2, #smem, mutable>
      %view_1 = ttg.memdesc_reshape %view_0 : !ttg.memdesc<2x8x64xf16, #shared2, #smem, mutable> -> !ttg.memdesc<16x64xf16, #shared3, #smem, mutable>
      ttng.fence_async_shared {bCluster = false}
      tt.call @release(%drained) : (!bar) -> ()
      ttng.fence_async_shared {bCluster = false}
      %d = ttng.warp_group_dot %a, %view_1, %zeros {isAsync = true} : !a * !ttg.memdesc<16x64xf16, #shared3, #smem, mutable> -> !acc
      %done:3 = ttng.warp_group_dot_wait %d, %a, %view_1 {pendings = 0 : i32} : !acc, !a, !ttg.memdesc<16x64xf16, #shared3, #smem, mutable>
      ttg.warp_yield %done#0 : !acc
    }
    partition0(%map: !tt.tensordesc<8x128xf16, #shared>, %target: !ttg.memdesc<8x128xf16, #shared, #smem, mutable>, %full: !bar, %empty: !bar) num_warps(1) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %eight = arith.constant 8 : i32
      %true = arith.constant true
      ttng.barrier_expect %full, 2048, %true : !bar
      ttng.async_tma_copy_global_to_local %map[%zero, %zero] %target, %full, %true : !tt.tensordesc<8x128xf16, #shared>, !bar -> !ttg.memdesc<8x128xf16, #shared, #smem, mutable>
      ttng.wait_barrier %empty, %zero : !bar
      ttng.barrier_expect %full, 2048, %true : !bar
      ttng.async_tma_copy_global_to_local %map[%eight, %zero] %target, %full, %true : !tt.tensordesc<8x128xf16, #shared>, !bar -> !ttg.memdesc<8x128xf16, #shared, #smem, mutable>
      ttng.wait_barrier %full, %one : !bar
      ttg.warp_return
    } : (!tt.tensordesc<8x128xf16, #shared>, !ttg.memdesc<8x128xf16, #shared, #smem, mutable>, !bar, !bar) -> !acc
    ttg.local_dealloc %drained : !bar
    ttg.local_dealloc %slot : !ttg.memdesc<8x128xf16, #shared, #smem, mutable>
    %all = tt.make_range {end = 4096 : i32, start = 0 : i32} : tensor<4096xi32, #line>
    %out_base = tt.splat %out : !tt.ptr<f32> -> tensor<4096x!tt.ptr<f32>, #line>
    %out_at = tt.addptr %out_base, %all : tensor<4096x!tt.ptr<f32>, #line>, tensor<4096xi32, #line>
    %sum_line = tt.reshape %sum allow_reorder : !acc -> tensor<4096xf32, #line>
    tt.store %out_at, %sum_line : tensor<4096x!tt.ptr<f32>, #line>
    tt.return
  }
}
