// RUN: warploom-opt %s --propagate-swizzle0 | FileCheck %s

#loaded = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [1, 32], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#sw128 = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
#cut = #ttg.blocked<{sizePerThread = [1, 1, 1, 8], threadsPerWarp = [1, 1, 32, 1], warpsPerCTA = [1, 2, 2, 1], order = [3, 2, 1, 0]}>
#turned = #ttg.blocked<{sizePerThread = [1, 1, 8, 1], threadsPerWarp = [32, 1, 1, 1], warpsPerCTA = [2, 2, 1, 1], order = [2, 0, 1, 3]}>
#pairs = #ttg.linear<{register = [[0, 1, 0], [0, 2, 0], [0, 4, 0], [0, 0, 1]], lane = [[1, 0, 0], [2, 0, 0], [4, 0, 0], [8, 0, 0], [16, 0, 0]], warp = [[32, 0, 0], [0, 8, 0]], block = []}>
#half = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [0, 8]], block = []}>
!desc = !tt.tensordesc<8x256xf16, #sw128>
!slot = !ttg.memdesc<8x256xf16, #sw128, #smem, mutable>
!bar = !ttg.memdesc<1xi64, #plain, #smem, mutable>
!acc = tensor<64x64xf32, #mma>
!loaded = tensor<8x256xf16, #loaded>
!ring = !ttg.memdesc<2x8x256xf16, #sw128, #smem, mutable>
!half = tensor<64x16xf16, #half>
!fragment = tensor<64x16xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
!b = !ttg.memdesc<32x64xf16, #sw128, #smem>
!part = !ttg.memdesc<16x64xf16, #sw128, #smem, 32x64>

module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {

  // Triton splits a dot whose A is in registers. With A in shared memory it is one dot again.
  // CHECK-LABEL: @halves(
  // CHECK: ttg.local_alloc : () -> !ttg.memdesc<3x8x256xf16
  // CHECK: %[[A:.*]] = ttg.memdesc_reshape {{.*}} -> !ttg.memdesc<64x32xf16
  // CHECK-NEXT: ttng.warp_group_dot %[[A]], %b, %c
  // CHECK-NEXT: ttng.warp_group_dot_wait {{.*}} {pendings = 1 : i32}
  // CHECK-NOT: ttng.warp_group_dot
  // CHECK: scf.yield
  tt.func public @halves(%desc: !desc, %bar: !bar, %b: !b, %c0: !acc, %n: i32, %p: i1) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %ring = ttg.local_alloc : () -> !ring
    %first = ttg.memdesc_index %ring[%zero] : !ring -> !slot
    ttng.async_tma_copy_global_to_local %desc[%zero, %zero] %first, %bar, %p : !desc, !bar -> !slot
    %sum = scf.for %i = %zero to %n step %one iter_args(%c = %c0) -> (!acc) : i32 {
      %index = arith.andi %i, %one : i32
      %slot = ttg.memdesc_index %ring[%index] : !ring -> !slot
      ttng.wait_barrier %bar, %i : !bar
      %tile = ttg.local_load %slot : !slot -> !loaded
      %cut = tt.reshape %tile : !loaded -> tensor<2x2x64x8xf16, #cut>
      %turned = tt.trans %cut {order = array<i32: 2, 1, 3, 0>} : tensor<2x2x64x8xf16, #cut> -> tensor<64x2x8x2xf16, #turned>
      %pairs = tt.reshape %turned : tensor<64x2x8x2xf16, #turned> -> tensor<64x16x2xf16, #pairs>
      %low, %high = tt.split %pairs : tensor<64x16x2xf16, #pairs> -> !half
      %a0 = ttg.convert_layout %low : !half -> !fragment
      %a1 = ttg.convert_layout %high : !half -> !fragment
      %b0 = ttg.memdesc_subslice %b[0, 0] : !b -> !part
      %b1 = ttg.memdesc_subslice %b[16, 0] : !b -> !part
      %d0 = ttng.warp_group_dot %a0, %b0, %c {isAsync = true} : !fragment * !part -> !acc
      %w0 = ttng.warp_group_dot_wait %d0 {pendings = 1 : i32} : !acc
      %d1 = ttng.warp_group_dot %a1, %b1, %w0 {isAsync = true} : !fragment * !part -> !acc
      %w1 = ttng.warp_group_dot_wait %d1 {pendings = 1 : i32} : !acc
      ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
      scf.yield %w1 : !acc
    }
    %done = ttng.warp_group_dot_wait %sum {pendings = 0 : i32} : !acc
    ttg.local_dealloc %ring : !ring
    tt.return
  }

  // Both dots read the first half of B, so they stay apart, each with its slice of A.
  // CHECK-LABEL: @same_half_twice(
  // CHECK-NOT: ttg.local_load
  // CHECK-COUNT-2: ttg.memdesc_subslice {{.*}} -> !ttg.memdesc<64x16xf16
  // CHECK-COUNT-2: ttng.warp_group_dot %
  tt.func public @same_half_twice(%desc: !desc, %bar: !bar, %b: !b, %c0: !acc, %n: i32, %p: i1) {
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %ring = ttg.local_alloc : () -> !ring
    %first = ttg.memdesc_index %ring[%zero] : !ring -> !slot
    ttng.async_tma_copy_global_to_local %desc[%zero, %zero] %first, %bar, %p : !desc, !bar -> !slot
    %sum = scf.for %i = %zero to %n step %one iter_args(%c = %c0) -> (!acc) : i32 {
      %index = arith.andi %i, %one : i32
      %slot = ttg.memdesc_index %ring[%index] : !ring -> !slot
      ttng.wait_barrier %bar, %i : !bar
      %tile = ttg.local_load %slot : !slot -> !loaded
      %cut = tt.reshape %tile : !loaded -> tensor<2x2x64x8xf16, #cut>
      %turned = tt.trans %cut {order = array<i32: 2, 1, 3, 0>} : tensor<2x2x64x8xf16, #cut> -> tensor<64x2x8x2xf16, #turned>
      %pairs = tt.reshape %turned : tensor<64x2x8x2xf16, #turned> -> tensor<64x16x2xf16, #pairs>
      %low, %high = tt.split %pairs : tensor<64x16x2xf16, #pairs> -> !half
      %a0 = ttg.convert_layout %low : !half -> !fragment
      %a1 = ttg.convert_layout %high : !half -> !fragment
      %b0 = ttg.memdesc_subslice %b[0, 0] : !b -> !part
      %b1 = ttg.memdesc_subslice %b[0, 0] : !b -> !part
      %d0 = ttng.warp_group_dot %a0, %b0, %c {isAsync = true} : !fragment * !part -> !acc
      %w0 = ttng.warp_group_dot_wait %d0 {pendings = 1 : i32} : !acc
      %d1 = ttng.warp_group_dot %a1, %b1, %w0 {isAsync = true} : !fragment * !part -> !acc
      %w1 = ttng.warp_group_dot_wait %d1 {pendings = 1 : i32} : !acc
      ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
      scf.yield %w1 : !acc
    }
    %done = ttng.warp_group_dot_wait %sum {pendings = 0 : i32} : !acc
    ttg.local_dealloc %ring : !ring
    tt.return
  }
}
