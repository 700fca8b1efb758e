// RUN: warploom-opt %s --propagate-swizzle0 | FileCheck %s

#loaded = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#cut = #ttg.blocked<{sizePerThread = [1, 1, 8], threadsPerWarp = [1, 32, 1], warpsPerCTA = [2, 2, 1], order = [2, 1, 0]}>
#turned = #ttg.blocked<{sizePerThread = [1, 8, 1], threadsPerWarp = [1, 1, 32], warpsPerCTA = [2, 1, 2], order = [1, 2, 0]}>
#matrix = #ttg.linear<{register = [[1, 0], [2, 0], [4, 0]], lane = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16]], warp = [[0, 32], [8, 0]], block = []}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#sw32 = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
#sw128 = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#smem = #ttg.shared_memory
!desc = !tt.tensordesc<8x128xf16, #sw128>
!slot = !ttg.memdesc<8x128xf16, #sw128, #smem, mutable>
!bar = !ttg.memdesc<1xi64, #plain, #smem, mutable>
!a = !ttg.memdesc<64x16xf16, #sw32, #smem>
!b = !ttg.memdesc<16x64xf16, #sw128, #smem>
!acc = tensor<64x64xf32, #mma>
!loaded = tensor<8x128xf16, #loaded>
!cut = tensor<2x64x8xf16, #cut>
!turned = tensor<2x8x64xf16, #turned>
!matrix = tensor<16x64xf16, #matrix>
#tmem = #ttng.tensor_memory_encoding<blockM = 64, blockN = 64, colStride = 1>
!staging = !ttg.memdesc<16x64xf16, #sw128, #smem, mutable>
!d = !ttg.memdesc<64x64xf32, #tmem, #ttng.tensor_memory, mutable>

module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {

  // The MMA's partition reads the tile's own buffer, and the staging buffer goes.
  // CHECK-LABEL: @staging_partition(
  // CHECK-NOT: ttg.memdesc<16x64xf16, #sw128
  // CHECK: default {
  // CHECK-NOT: ttng.
  // CHECK: partition0
  // CHECK: ttng.wait_barrier %filled_0
  // CHECK-NEXT: ttg.memdesc_reshape %slot_0
  // CHECK: ttng.tc_gen5_mma {{.*}} %drained_0[%true]
  tt.func public @staging_partition(%desc: !desc, %a: !a, %d: !d, %n: i32, %m: i32) {
    %slot = ttg.local_alloc : () -> !slot
    %b = ttg.local_alloc : () -> !staging
    %filled = ttg.local_alloc : () -> !bar
    ttng.init_barrier %filled, 1 : !bar
    %drained = ttg.local_alloc : () -> !bar
    ttng.init_barrier %drained, 1 : !bar
    %ready = ttg.local_alloc : () -> !bar
    ttng.init_barrier %ready, 1 : !bar
    %free = ttg.local_alloc : () -> !bar
    ttng.init_barrier %free, 1 : !bar
    ttg.warp_specialize(%desc, %slot, %filled, %drained, %ready, %free, %b, %a, %d, %n, %m)
    default {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %true = arith.constant true
      %last:2 = scf.for %i = %zero to %n step %one iter_args(%old = %one, %other = %zero) -> (i32, i32) : i32 {
        %phase = arith.xori %old, %one : i32
        ttng.wait_barrier %filled, %phase : !bar
        %tile = ttg.local_load %slot : !slot -> !loaded
        ttng.fence_async_shared {bCluster = false}
        ttng.arrive_barrier %drained, 1 : !bar
        %cut = tt.reshape %tile : !loaded -> !cut
        %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
        %matrix = tt.reshape %turned : !turned -> !matrix
        %free_phase = arith.xori %other, %one : i32
        ttng.wait_barrier %free, %free_phase : !bar
        ttg.local_store %matrix, %b : !matrix -> !staging
        ttng.fence_async_shared {bCluster = false}
        ttng.arrive_barrier %ready, 1 : !bar
        scf.yield %phase, %free_phase : i32, i32
      }
      ttg.warp_yield
    }
    partition0(%desc_0: !desc, %slot_0: !slot, %filled_0: !bar, %drained_0: !bar, %ready_0: !bar, %free_0: !bar, %b_0: !staging, %a_0: !a, %d_0: !d, %n_0: i32, %m_0: i32) num_warps(1) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %true = arith.constant true
      %last = scf.for %i = %zero to %n_0 step %one iter_args(%old = %one) -> (i32) : i32 {
        %phase = arith.xori %old, %one : i32
        ttng.wait_barrier %ready_0, %phase : !bar
        ttng.tc_gen5_mma %a_0, %b_0, %d_0, %true, %true, %free_0[%true] {is_async} : !a, !staging, !d, !bar
        scf.yield %phase : i32
      }
      ttg.warp_return
    }
    partition1(%desc_1: !desc, %slot_1: !slot, %filled_1: !bar, %drained_1: !bar, %ready_1: !bar, %free_1: !bar, %b_1: !staging, %a_1: !a, %d_1: !d, %n_1: i32, %m_1: i32) num_warps(1) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %true = arith.constant true
      %last = scf.for %i = %zero to %n_1 step %one iter_args(%old = %one) -> (i32) : i32 {
        %phase = arith.xori %old, %one : i32
        %free_phase = arith.xori %phase, %one : i32
        ttng.wait_barrier %drained_1, %free_phase : !bar
        ttng.barrier_expect %filled_1, 2048, %true : !bar
        ttng.async_tma_copy_global_to_local %desc_1[%i, %i] %slot_1, %filled_1, %true : !desc, !bar -> !slot
        scf.yield %phase : i32
      }
      ttg.warp_return
    } : (!desc, !slot, !bar, !bar, !bar, !bar, !staging, !a, !d, i32, i32) -> ()
    tt.return
  }

  // The two loops may make different trips.
  // CHECK-LABEL: @other_trips(
  // CHECK: ttg.local_load
  // CHECK: ttg.local_store
  // CHECK: ttng.tc_gen5_mma {{.*}} %free_0[%true]
  tt.func public @other_trips(%desc: !desc, %a: !a, %d: !d, %n: i32, %m: i32) {
    %slot = ttg.local_alloc : () -> !slot
    %b = ttg.local_alloc : () -> !staging
    %filled = ttg.local_alloc : () -> !bar
    ttng.init_barrier %filled, 1 : !bar
    %drained = ttg.local_alloc : () -> !bar
    ttng.init_barrier %drained, 1 : !bar
    %ready = ttg.local_alloc : () -> !bar
    ttng.init_barrier %ready, 1 : !bar
    %free = ttg.local_alloc : () -> !bar
    ttng.init_barrier %free, 1 : !bar
    ttg.warp_specialize(%desc, %slot, %filled, %drained, %ready, %free, %b, %a, %d, %n, %m)
    default {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %true = arith.constant true
      %last:2 = scf.for %i = %zero to %n step %one iter_args(%old = %one, %other = %zero) -> (i32, i32) : i32 {
        %phase = arith.xori %old, %one : i32
        ttng.wait_barrier %filled, %phase : !bar
        %tile = ttg.local_load %slot : !slot -> !loaded
        ttng.fence_async_shared {bCluster = false}
        ttng.arrive_barrier %drained, 1 : !bar
        %cut = tt.reshape %tile : !loaded -> !cut
        %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
        %matrix = tt.reshape %turned : !turned -> !matrix
        %free_phase = arith.xori %other, %one : i32
        ttng.wait_barrier %free, %free_phase : !bar
        ttg.local_store %matrix, %b : !matrix -> !staging
        ttng.fence_async_shared {bCluster = false}
        ttng.arrive_barrier %ready, 1 : !bar
        scf.yield %phase, %free_phase : i32, i32
      }
      ttg.warp_yield
    }
    partition0(%desc_0: !desc, %slot_0: !slot, %filled_0: !bar, %drained_0: !bar, %ready_0: !bar, %free_0: !bar, %b_0: !staging, %a_0: !a, %d_0: !d, %n_0: i32, %m_0: i32) num_warps(1) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %true = arith.constant true
      %last = scf.for %i = %zero to %m_0 step %one iter_args(%old = %one) -> (i32) : i32 {
        %phase = arith.xori %old, %one : i32
        ttng.wait_barrier %ready_0, %phase : !bar
        ttng.tc_gen5_mma %a_0, %b_0, %d_0, %true, %true, %free_0[%true] {is_async} : !a, !staging, !d, !bar
        scf.yield %phase : i32
      }
      ttg.warp_return
    }
    partition1(%desc_1: !desc, %slot_1: !slot, %filled_1: !bar, %drained_1: !bar, %ready_1: !bar, %free_1: !bar, %b_1: !staging, %a_1: !a, %d_1: !d, %n_1: i32, %m_1: i32) num_warps(1) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %true = arith.constant true
      %last = scf.for %i = %zero to %n_1 step %one iter_args(%old = %one) -> (i32) : i32 {
        %phase = arith.xori %old, %one : i32
        %free_phase = arith.xori %phase, %one : i32
        ttng.wait_barrier %drained_1, %free_phase : !bar
        ttng.barrier_expect %filled_1, 2048, %true : !bar
        ttng.async_tma_copy_global_to_local %desc_1[%i, %i] %slot_1, %filled_1, %true : !desc, !bar -> !slot
        scf.yield %phase : i32
      }
      ttg.warp_return
    } : (!desc, !slot, !bar, !bar, !bar, !bar, !staging, !a, !d, i32, i32) -> ()
    tt.return
  }
}

module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {

  // The slot is released after the dot, not after the load.
  // CHECK-LABEL: @early_release(
  // CHECK: ttng.wait_barrier %filled,
  // CHECK-NOT: ttng.arrive_barrier
  // CHECK: ttng.warp_group_dot
  // CHECK-NEXT: ttng.arrive_barrier %drained,
  tt.func public @early_release(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %n: i32) {
    %slot = ttg.local_alloc : () -> !slot
    %filled = ttg.local_alloc : () -> !bar
    ttng.init_barrier %filled, 1 : !bar
    %drained = ttg.local_alloc : () -> !bar
    ttng.init_barrier %drained, 1 : !bar
    ttg.warp_specialize(%desc, %slot, %filled, %drained, %n)
    default {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %true = arith.constant true
      %last = scf.for %i = %zero to %n step %one iter_args(%old = %one) -> (i32) : i32 {
        %phase = arith.xori %old, %one : i32
        ttng.wait_barrier %filled, %phase : !bar
        %tile = ttg.local_load %slot : !slot -> !loaded
        ttng.fence_async_shared {bCluster = false}
        ttng.arrive_barrier %drained, 1 : !bar
        %cut = tt.reshape %tile : !loaded -> !cut
        %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
        %matrix = tt.reshape %turned : !turned -> !matrix
        %b = ttg.local_alloc %matrix : (!matrix) -> !b
        ttng.fence_async_shared {bCluster = false}
        %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
        scf.yield %phase : i32
      }
      ttg.warp_yield
    }
    partition0(%desc_0: !desc, %slot_0: !slot, %filled_0: !bar, %drained_0: !bar, %n_0: i32) num_warps(1) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %true = arith.constant true
      %last = scf.for %i = %zero to %n_0 step %one iter_args(%old = %one) -> (i32) : i32 {
        %phase = arith.xori %old, %one : i32
        %free_phase = arith.xori %phase, %one : i32
        ttng.wait_barrier %drained_0, %free_phase : !bar
        ttng.barrier_expect %filled_0, 2048, %true : !bar
        ttng.async_tma_copy_global_to_local %desc_0[%i, %i] %slot_0, %filled_0, %true : !desc, !bar -> !slot
        scf.yield %phase : i32
      }
      ttg.warp_return
    } : (!desc, !slot, !bar, !bar, i32) -> ()
    tt.return
  }

  // What the partition waits for before its dot may itself wait for the release.
  // CHECK-LABEL: @wait_after_release(
  // CHECK: ttg.local_load
  // CHECK: ttng.arrive_barrier %drained,
  // CHECK: ttng.warp_group_dot
  tt.func public @wait_after_release(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %n: i32) {
    %slot = ttg.local_alloc : () -> !slot
    %filled = ttg.local_alloc : () -> !bar
    ttng.init_barrier %filled, 1 : !bar
    %drained = ttg.local_alloc : () -> !bar
    ttng.init_barrier %drained, 1 : !bar
    ttg.warp_specialize(%desc, %slot, %filled, %drained, %n)
    default {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %true = arith.constant true
      %last = scf.for %i = %zero to %n step %one iter_args(%old = %one) -> (i32) : i32 {
        %phase = arith.xori %old, %one : i32
        ttng.wait_barrier %filled, %phase : !bar
        %tile = ttg.local_load %slot : !slot -> !loaded
        ttng.fence_async_shared {bCluster = false}
        ttng.arrive_barrier %drained, 1 : !bar
        ttng.wait_barrier %bar, %phase : !bar
        %cut = tt.reshape %tile : !loaded -> !cut
        %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
        %matrix = tt.reshape %turned : !turned -> !matrix
        %b = ttg.local_alloc %matrix : (!matrix) -> !b
        ttng.fence_async_shared {bCluster = false}
        %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
        scf.yield %phase : i32
      }
      ttg.warp_yield
    }
    partition0(%desc_0: !desc, %slot_0: !slot, %filled_0: !bar, %drained_0: !bar, %n_0: i32) num_warps(1) {
      %zero = arith.constant 0 : i32
      %one = arith.constant 1 : i32
      %true = arith.constant true
      %last = scf.for %i = %zero to %n_0 step %one iter_args(%old = %one) -> (i32) : i32 {
        %phase = arith.xori %old, %one : i32
        %free_phase = arith.xori %phase, %one : i32
        ttng.wait_barrier %drained_0, %free_phase : !bar
        ttng.barrier_expect %filled_0, 2048, %true : !bar
        ttng.async_tma_copy_global_to_local %desc_0[%i, %i] %slot_0, %filled_0, %true : !desc, !bar -> !slot
        scf.yield %phase : i32
      }
      ttg.warp_return
    } : (!desc, !slot, !bar, !bar, i32) -> ()
    tt.return
  }
}
