// RUN: warploom-opt %s --propagate-swizzle0 | FileCheck %s
// RUN: warploom-opt %s --propagate-swizzle0='deepen=false' | FileCheck %s --check-prefix=WAIT

// CHECK-DAG: #[[$FLAT:.*]] = #ttg.nvmma_shared<{swizzlingByteWidth = 0, transposed = false, elementBitWidth = 16}>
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
!ring = !ttg.memdesc<2x8x128xf16, #sw128, #smem, mutable>
!staging = !ttg.memdesc<16x64xf16, #sw128, #smem, mutable>
!d = !ttg.memdesc<64x64xf32, #tmem, #ttng.tensor_memory, mutable>
#grid = #ttg.shared_linear<{offset = [[1, 0], [2, 0], [4, 0], [0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [8, 0]]}, alignment = 128>
!grid = !ttg.memdesc<16x64xf16, #grid, #smem>

module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {

  // The tile's buffer and descriptor lose their swizzle, the MMA reads views of it, and the fence goes.
  // CHECK-LABEL: @direct(
  // CHECK-SAME: !tt.tensordesc<8x128xf16, #[[$FLAT]]>
  // CHECK: %[[SLOT:.*]] = ttg.local_alloc : () -> !ttg.memdesc<8x128xf16, #[[$FLAT]], #smem, mutable>
  // CHECK: ttng.wait_barrier
  // CHECK-NEXT: %[[CUT:.*]] = ttg.memdesc_reshape %[[SLOT]]
  // CHECK-NEXT: %[[TURNED:.*]] = ttg.memdesc_trans %[[CUT]] {order = array<i32: 0, 2, 1>}
  // CHECK-NEXT: %[[B:.*]] = ttg.memdesc_reshape %[[TURNED]] {{.*}} -> !ttg.memdesc<16x64xf16, #grid, #smem, mutable>
  // CHECK-NEXT: ttng.warp_group_dot %a, %[[B]], %c
  // CHECK-NEXT: ttg.local_dealloc %[[SLOT]]
  tt.func public @direct(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    %tile = ttg.local_load %slot : !slot -> !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    %b = ttg.local_alloc %matrix : (!matrix) -> !b
    ttng.fence_async_shared {bCluster = false}
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
    tt.return
  }

  // A fence that also covers the store of the other operand stays.
  // CHECK-LABEL: @fence_for_both(
  // CHECK-NOT: ttg.local_load
  // CHECK: ttng.fence_async_shared
  // CHECK-NEXT: ttng.warp_group_dot
  tt.func public @fence_for_both(%desc: !desc, %bar: !bar, %a0: tensor<64x16xf16, #loaded>, %c: !acc, %i: i32, %p: i1) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    %tile = ttg.local_load %slot : !slot -> !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    %b = ttg.local_alloc %matrix : (!matrix) -> !b
    %a = ttg.local_alloc %a0 : (tensor<64x16xf16, #loaded>) -> !a
    ttng.fence_async_shared {bCluster = false}
    %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
    tt.return
  }

  // A lone buffer cannot be deepened, so a dot in flight is waited for before the refill.
  // CHECK-LABEL: @refilled_in_flight(
  // CHECK: %[[D:.*]] = ttng.warp_group_dot
  // CHECK-NEXT: ttng.warp_group_dot_wait %[[D]], {{.*}} {pendings = 0 : i32}
  // CHECK-NEXT: ttg.barrier local
  // CHECK-NEXT: ttng.async_tma_copy_global_to_local
  tt.func public @refilled_in_flight(%desc: !desc, %bar: !bar, %a: !a, %c: !acc, %i: i32, %p: i1) {
    %slot = ttg.local_alloc : () -> !slot
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    ttng.wait_barrier %bar, %i : !bar
    %tile = ttg.local_load %slot : !slot -> !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    %b = ttg.local_alloc %matrix : (!matrix) -> !b
    ttng.fence_async_shared {bCluster = false}
    %d = ttng.warp_group_dot %a, %b, %c {isAsync = true} : !a * !b -> !acc
    ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    %done = ttng.warp_group_dot_wait %d {pendings = 0 : i32} : !acc
    tt.return
  }

  // The ring gets a third slot, which takes each refill, and one dot stays in flight.
  // CHECK-LABEL: @pipelined(
  // CHECK: ttg.local_alloc : () -> !ttg.memdesc<3x8x128xf16
  // CHECK: scf.for {{.*}} %[[SPARE:spare[_0-9]*]] = %c2_i32)
  // CHECK-NOT: ttng.fence_async_shared
  // CHECK: ttng.warp_group_dot_wait {{.*}} {pendings = 1 : i32}
  // CHECK: %[[NEXT:.*]] = ttg.memdesc_index %ring[%[[SPARE]]]
  // CHECK-NEXT: ttng.async_tma_copy_global_to_local %desc[%i, %i] %[[NEXT]]
  // CHECK: scf.yield
  // CHECK: ttng.warp_group_dot_wait {{.*}} {pendings = 0 : i32}
  // CHECK-NEXT: ttg.barrier local
  // CHECK-NEXT: ttg.local_dealloc %ring
  // WAIT-LABEL: @pipelined(
  // WAIT: ttg.local_alloc : () -> !ttg.memdesc<2x8x128xf16
  // WAIT-NOT: ttg.local_load
  // WAIT: ttng.warp_group_dot_wait {{.*}} {pendings = 0 : i32}
  tt.func public @pipelined(%desc: !desc, %bar: !bar, %a0: tensor<64x16xf16, #loaded>, %c0: !acc, %n: i32, %p: i1) {
    %a = ttg.local_alloc %a0 : (tensor<64x16xf16, #loaded>) -> !a
    ttng.fence_async_shared {bCluster = false}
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
      %cut = tt.reshape %tile : !loaded -> !cut
      %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
      %matrix = tt.reshape %turned : !turned -> !matrix
      %b = ttg.local_alloc %matrix : (!matrix) -> !b
      ttng.fence_async_shared {bCluster = false}
      %d = ttng.warp_group_dot %a, %b, %c {isAsync = true} : !a * !b -> !acc
      %done:2 = ttng.warp_group_dot_wait %d, %b {pendings = 0 : i32} : !acc, !b
      ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
      scf.yield %done#0 : !acc
    }
    ttg.local_dealloc %ring : !ring
    tt.return
  }

  // A loop that computes with the dot's result keeps waiting for it, and needs no third slot.
  // CHECK-LABEL: @result_needed(
  // CHECK: ttg.local_alloc : () -> !ttg.memdesc<2x8x128xf16
  // CHECK-NOT: ttg.local_load
  // CHECK: ttng.warp_group_dot_wait {{.*}} {pendings = 0 : i32}
  tt.func public @result_needed(%desc: !desc, %bar: !bar, %a0: tensor<64x16xf16, #loaded>, %c0: !acc, %n: i32, %p: i1) {
    %a = ttg.local_alloc %a0 : (tensor<64x16xf16, #loaded>) -> !a
    ttng.fence_async_shared {bCluster = false}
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
      %cut = tt.reshape %tile : !loaded -> !cut
      %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
      %matrix = tt.reshape %turned : !turned -> !matrix
      %b = ttg.local_alloc %matrix : (!matrix) -> !b
      ttng.fence_async_shared {bCluster = false}
      %d = ttng.warp_group_dot %a, %b, %c {isAsync = true} : !a * !b -> !acc
      %done:2 = ttng.warp_group_dot_wait %d, %b {pendings = 0 : i32} : !acc, !b
      ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
      %twice = arith.addf %done#0, %done#0 : !acc
      scf.yield %twice : !acc
    }
    ttg.local_dealloc %ring : !ring
    tt.return
  }

  // Before loads are lowered to TMA, an operand that names its layout has it pulled back to the load.
  // CHECK-LABEL: @named_layout(
  // CHECK-SAME: !tt.tensordesc<8x128xf16, #[[$FLAT]]>
  // CHECK-NEXT: %[[TILE:.*]] = tt.descriptor_load
  // CHECK-NEXT: ttg.local_alloc %[[TILE]] : {{.*}} -> !ttg.memdesc<8x128xf16, #[[$FLAT]], #smem>
  // CHECK-NEXT: ttg.memdesc_reshape
  // CHECK-NEXT: ttg.memdesc_trans
  // CHECK-NEXT: %[[B:.*]] = ttg.memdesc_reshape
  // CHECK-NEXT: ttng.warp_group_dot %a, %[[B]], %c
  tt.func public @named_layout(%desc: !desc, %a: !a, %c: !acc, %i: i32) {
    %tile = tt.descriptor_load %desc[%i, %i] : !desc -> !loaded
    %cut = tt.reshape %tile : !loaded -> !cut
    %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
    %matrix = tt.reshape %turned : !turned -> !matrix
    %b = ttg.local_alloc %matrix : (!matrix) -> !grid
    %d = ttng.warp_group_dot %a, %b, %c : !a * !grid -> !acc
    tt.return
  }
}

module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {

  // On Blackwell the staging buffer's bytes become the third slot. Without one, the MMA is waited for.
  // CHECK-LABEL: @blackwell(
  // CHECK-NOT: ttg.memdesc<16x64xf16, #sw128
  // CHECK: ttg.local_alloc : () -> !ttg.memdesc<3x8x128xf16
  // CHECK-NOT: ttg.local_store
  // CHECK: ttng.tc_gen5_mma
  // CHECK-NOT: ttng.tc_gen5_commit
  // CHECK: ttg.memdesc_index %ring[%spare
  // WAIT-LABEL: @blackwell(
  // WAIT: ttng.tc_gen5_mma
  // WAIT: ttng.tc_gen5_commit %[[OWN:[0-9a-z_]*]]
  // WAIT-NEXT: ttng.wait_barrier %[[OWN]]
  // WAIT: ttng.async_tma_copy_global_to_local
  tt.func public @blackwell(%desc: !desc, %bar: !bar, %done: !bar, %a: !a, %d: !d, %n: i32, %p: i1) {
    %b = ttg.local_alloc : () -> !staging
    %zero = arith.constant 0 : i32
    %one = arith.constant 1 : i32
    %ring = ttg.local_alloc : () -> !ring
    %first = ttg.memdesc_index %ring[%zero] : !ring -> !slot
    ttng.async_tma_copy_global_to_local %desc[%zero, %zero] %first, %bar, %p : !desc, !bar -> !slot
    scf.for %i = %zero to %n step %one : i32 {
      %index = arith.andi %i, %one : i32
      %slot = ttg.memdesc_index %ring[%index] : !ring -> !slot
      ttng.wait_barrier %bar, %i : !bar
      %tile = ttg.local_load %slot : !slot -> !loaded
      %cut = tt.reshape %tile : !loaded -> !cut
      %turned = tt.trans %cut {order = array<i32: 0, 2, 1>} : !cut -> !turned
      %matrix = tt.reshape %turned : !turned -> !matrix
      %previous = arith.xori %index, %one : i32
      ttng.wait_barrier %done, %previous deps %b : !bar, !staging
      ttg.local_store %matrix, %b : !matrix -> !staging
      ttng.fence_async_shared {bCluster = false}
      ttng.tc_gen5_mma %a, %b, %d, %p, %p, %done[%p] {is_async} : !a, !staging, !d, !bar
      ttng.async_tma_copy_global_to_local %desc[%i, %i] %slot, %bar, %p : !desc, !bar -> !slot
    }
    ttng.wait_barrier %done, %n deps %b : !bar, !staging
    ttg.local_dealloc %ring : !ring
    tt.return
  }
}
