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
!a = !ttg.memdesc<64x16xf16, #sw32, #smem>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func private @release(%bar: !bar) {
    ttng.arrive_barrier %bar, 1 : !bar
    tt.return
  }
  tt.func public @kernel(%w: !w, %out: !tt.ptr<f32>) {
    %c0 = arith.constant 0 : i32
    %zeros = arith.constant dense<0.0> : !acc
    %ones = arith.constant dense<1.0> : tensor<64x16xf16, #loaded>
    %a = ttg.local_alloc %ones : (tensor<64x16xf16, #loaded>) -> !a
    %slot = ttg.local_alloc : () -> !stored
    %filled = ttg.local_alloc : () -> !bar
    %drained = ttg.local_alloc : () -> !bar
    ttng.init_barrier %filled, 1 : !bar
    ttng.init_barrier %drained, 1 : !bar
    %sum = ttg.warp_specialize(%w, %slot, %filled, %drained)
    default {
      ttng.wait_barrier %filled, %c0 : !bar
      %tile = ttg.local_load %slot : !stored -> tensor<8x128xf16, #loaded>
      ttng.fence_async_shared {bCluster = false}
      tt.call @release(%drained) : (!bar) -> ()
      %cut = tt.reshape %tile : tensor<8x128xf16, #loaded> -> tensor<2x64x8xf16, #cut>
      %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : tensor<2x64x8xf16, #cut> -> tensor<2x8x64xf16, #turned>
      %matrix = tt.reshape %turned : tensor<2x8x64xf16, #turned> -> tensor<16x64xf16, #matrix>
      %b = ttg.local_alloc %matrix : (tensor<16x64xf16, #matrix>) -> !b
      ttng.fence_async_shared {bCluster = false}
      %d = ttng.warp_group_dot %a, %b, %zeros {isAsync = true} : !a * !b -> !acc
      %done:2 = ttng.warp_group_dot_wait %d, %b {pendings = 0 : i32} : !acc, !b
      ttg.warp_yield %done#0 : !acc
    }
    partition0(%map: !w, %target: !stored, %full: !bar, %empty: !bar) num_warps(1) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %eight = arith.constant 8 : i32
      %true = arith.constant true
      ttng.barrier_expect %full, 2048, %true : !bar
      ttng.async_tma_copy_global_to_local %map[%zero, %zero] %target, %full, %true : !w, !bar -> !stored
      ttng.wait_barrier %empty, %zero : !bar
      ttng.barrier_expect %full, 2048, %true : !bar
      ttng.async_tma_copy_global_to_local %map[%eight, %zero] %target, %full, %true : !w, !bar -> !stored
      ttng.wait_barrier %full, %one : !bar
      ttg.warp_return
    } : (!w, !stored, !bar, !bar) -> !acc
    ttg.local_dealloc %drained : !bar
    ttg.local_dealloc %slot : !stored
    %all = tt.make_range {start = 0 : i32, end = 4096 : i32} : tensor<4096xi32, #line>
    %out_base = tt.splat %out : !tt.ptr<f32> -> tensor<4096x!tt.ptr<f32>, #line>
    %out_at = tt.addptr %out_base, %all : tensor<4096x!tt.ptr<f32>, #line>, tensor<4096xi32, #line>
    %sum_line = tt.reshape %sum allow_reorder : !acc -> tensor<4096xf32, #line>
    tt.store %out_at, %sum_line : tensor<4096x!tt.ptr<f32>, #line>
    tt.return
  }
}
