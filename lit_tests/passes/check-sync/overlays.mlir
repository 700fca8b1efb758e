// RUN: warploom-opt %s --check-sync --split-input-file --verify-diagnostics

// Triton lays the scratch of the conversion over %a. It sees a barrier after the last dot, and so
// adds none after the wait, which speaks for one warpgroup only.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [2, 16], warpsPerCTA = [8, 1], order = [1, 0]}>
#line = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [8], order = [0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [8, 1], instrShape = [16, 64, 16]}>
#sw32 = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
!bar = !ttg.memdesc<1xi64, #plain, #smem, mutable>
!a = !ttg.memdesc<128x16xf16, #sw32, #smem>
!acc = tensor<128x64xf32, #mma>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 16}>
#shared1 = #ttg.shared_linear<{offset = [[0, 0, 1], [0, 0, 2], [0, 0, 4], [0, 1, 0], [0, 2, 0], [0, 4, 0], [0, 8, 0], [0, 16, 0], [0, 32, 0], [1, 0, 0]]}, alignment = 128>
#shared2 = #ttg.shared_linear<{offset = [[0, 1, 0], [0, 2, 0], [0, 4, 0], [0, 0, 1], [0, 0, 2], [0, 0, 4], [0, 0, 8], [0, 0, 16], [0, 0, 32], [1, 0, 0]]}, alignment = 128>
#shared3 = #ttg.shared_linear<{offset = [[1, 0], [2, 0], [4, 0], [0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [8, 0]]}, alignment = 128>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%w: !tt.tensordesc<tensor<8x128xf16, #shared>>, %out: !tt.ptr<f32>, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c8 = arith.constant 8 : i32
    %zeros = arith.constant dense<0.000000e+00> : !acc
    %ones = arith.constant dense<1.000000e+00> : tensor<128x16xf16, #rows>
    %a = ttg.local_alloc %ones : (tensor<128x16xf16, #rows>) -> !a
    %c0_i32 = arith.constant 0 : i32
    %c1_i32 = arith.constant 1 : i32
    %c4_i32 = arith.constant 4 : i32
    %c15_i32 = arith.constant 15 : i32
    %ring = ttg.local_alloc : () -> !ttg.memdesc<2x8x128xf16, #shared, #smem, mutable>
    %bar = ttg.local_alloc : () -> !bar
    ttng.init_barrier %bar, 1 : !bar
    ttng.fence_async_shared {bCluster = false}
    %first = ttg.memdesc_index %ring[%c0] : !ttg.memdesc<2x8x128xf16, #shared, #smem, mutable> -> !ttg.memdesc<8x128xf16, #shared, #smem, mutable>
    %any = arith.cmpi sgt, %n, %c0 : i32
    ttng.barrier_expect %bar, 2048, %any : !bar
    ttng.async_tma_copy_global_to_local %w[%c0, %c0] %first, %bar, %any : !tt.tensordesc<tensor<8x128xf16, #shared>>, !bar -> !ttg.memdesc<8x128xf16, #shared, #smem, mutable>
    %sum:3 = scf.for %i = %c0 to %n step %c1 iter_args(%c = %zeros, %places = %c0_i32, %spare = %c1_i32) -> (!acc, i32, i32)  : i32 {
      %phase = arith.andi %i, %c1 : i32
      ttng.wait_barrier %bar, %phase : !bar
      %0 = arith.muli %c0, %c4_i32 : i32
      %1 = arith.shrui %places, %0 : i32
      %place = arith.andi %1, %c15_i32 : i32
      %slot_0 = ttg.memdesc_index %ring[%place] : !ttg.memdesc<2x8x128xf16, #shared, #smem, mutable> -> !ttg.memdesc<8x128xf16, #shared, #smem, mutable>
      %view = ttg.memdesc_reshape %slot_0 : !ttg.memdesc<8x128xf16, #shared, #smem, mutable> -> !ttg.memdesc<2x64x8xf16, #shared1, #smem, mutable>
      %view_0 = ttg.memdesc_trans %view {order = array<i32: 0, 2, 1>} : !ttg.memdesc<2x64x8xf16, #shared1, #smem, mutable> -> !ttg.memdesc<2x8x64xf16, #shared2, #smem, mutable>
      %view_1 = ttg.memdesc_reshape %view_0 : !ttg.memdesc<2x8x64xf16, #shared2, #smem, mutable> -> !ttg.memdesc<16x64xf16, #shared3, #smem, mutable>
      // expected-note @below {{reads it here}}
      // expected-note @below {{its buffer is dead by then}}
      %d = ttng.warp_group_dot %a, %view_1, %c {isAsync = true} : !a * !ttg.memdesc<16x64xf16, #shared3, #smem, mutable> -> !acc
      %done:3 = ttng.warp_group_dot_wait %d, %a, %view_1 {pendings = 1 : i32} : !acc, !a, !ttg.memdesc<16x64xf16, #shared3, #smem, mutable>
      gpu.barrier
      %next = arith.addi %i, %c1 : i32
      %row = arith.muli %next, %c8 : i32
      %more = arith.cmpi slt, %next, %n : i32
      ttng.barrier_expect %bar, 2048, %more : !bar
      %2 = arith.muli %c0, %c4_i32 : i32
      %3 = arith.shrui %places, %2 : i32
      %place_0 = arith.andi %3, %c15_i32 : i32
      %4 = arith.xori %place_0, %spare : i32
      %5 = arith.select %more, %4, %c0_i32 : i32
      %6 = arith.shli %5, %2 : i32
      %places_0 = arith.xori %places, %6 : i32
      %spare_0 = arith.xori %spare, %5 : i32
      %slot = ttg.memdesc_index %ring[%spare] : !ttg.memdesc<2x8x128xf16, #shared, #smem, mutable> -> !ttg.memdesc<8x128xf16, #shared, #smem, mutable>
      ttng.async_tma_copy_global_to_local %w[%row, %c0] %slot, %bar, %more : !tt.tensordesc<tensor<8x128xf16, #shared>>, !bar -> !ttg.memdesc<8x128xf16, #shared, #smem, mutable>
      scf.yield %done#0, %places_0, %spare_0 : !acc, i32, i32
    }
    %7 = arith.cmpi slt, %c0, %n : i32
    %sum_1 = scf.if %7 -> (!acc) {
      // expected-note @below {{covers only its own warpgroup}}
      %sum_0:2 = ttng.warp_group_dot_wait %sum#0, %a {pendings = 0 : i32} : !acc, !a
      scf.yield %sum_0#0 : !acc
    } else {
      scf.yield %zeros : !acc
    }
    // expected-error @below {{missing barrier: 'ttg.convert_layout' writes hidden scratch}}
    %rows = ttg.convert_layout %sum_1 : !acc -> tensor<128x64xf32, #rows>
    %all = tt.make_range {end = 8192 : i32, start = 0 : i32} : tensor<8192xi32, #line>
    %out_base = tt.splat %out : !tt.ptr<f32> -> tensor<8192x!tt.ptr<f32>, #line>
    %out_at = tt.addptr %out_base, %all : tensor<8192x!tt.ptr<f32>, #line>, tensor<8192xi32, #line>
    %sum_line = tt.reshape %rows allow_reorder : tensor<128x64xf32, #rows> -> tensor<8192xf32, #line>
    tt.store %out_at, %sum_line : tensor<8192x!tt.ptr<f32>, #line>
    ttg.local_dealloc %ring : !ttg.memdesc<2x8x128xf16, #shared, #smem, mutable>
    ttng.inval_barrier %bar : !bar
    tt.return
  }
}

// -----

// Triton lays %new over %old. Until 3.8 its fence pass does not see the store in the partition.
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#sw128 = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!bar = !ttg.memdesc<1xi64, #plain, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<tensor<64x64xf16, #sw128>>
!buffer = !ttg.memdesc<64x64xf16, #sw128, #ttg.shared_memory, mutable>
!tile = tensor<64x64xf16, #rows>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%map: !map) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %bar = ttg.local_alloc : () -> !bar
    ttng.init_barrier %bar, 1 : !bar
    ttng.fence_async_shared {bCluster = false}
    %old = ttg.local_alloc : () -> !buffer
    ttg.warp_specialize(%old)
    default {
      ttg.warp_yield
    }
    partition0(%target: !buffer) num_warps(4) {
      %ones = arith.constant dense<1.000000e+00> : !tile
      // expected-note @below {{writes it here, in partition0}}
      // expected-note @below {{its buffer is dead by then}}
      ttg.local_store %ones, %target : !tile -> !buffer
      ttg.warp_return
    } : (!buffer) -> ()
    %new = ttg.local_alloc : () -> !buffer
    ttng.barrier_expect %bar, 8192, %true : !bar
    // expected-error @below {{missing proxy fence}}
    ttng.async_tma_copy_global_to_local %map[%c0, %c0] %new, %bar, %true : !map, !bar -> !buffer
    ttng.wait_barrier %bar, %c0 : !bar
    tt.return
  }
}
