// RUN: warploom-opt %s --split-input-file --insert-barriers --insert-barriers | FileCheck %s

#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [4, 8], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!rows = tensor<64x64xf16, #rows>
!columns = tensor<64x64xf16, #columns>
!pointers = tensor<64x64x!tt.ptr<f16>, #rows>
!map = !tt.tensordesc<64x64xf16, #tile>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {

// One barrier does for two writes, and reads need none between them.
// CHECK-LABEL: @write_then_read(
// CHECK: local_store
// CHECK-NEXT: local_store
// CHECK-NEXT: ttg.barrier local
// CHECK-NEXT: local_load
// CHECK-NEXT: local_load
// CHECK-NEXT: tt.return
tt.func public @write_then_read(%data: !rows) {
  %a = ttg.local_alloc : () -> !tile
  %b = ttg.local_alloc : () -> !tile
  ttg.local_store %data, %a : !rows -> !tile
  ttg.local_store %data, %b : !rows -> !tile
  %x = ttg.local_load %a : !tile -> !columns
  %y = ttg.local_load %b : !tile -> !columns
  tt.return
}

// A loop that writes and reads one buffer needs two. One that only reads has its own before it.
// CHECK-LABEL: @loops(
// CHECK: scf.for
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: local_store
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: local_load
// CHECK: local_store
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: scf.for
// CHECK-NEXT: local_load
tt.func public @loops(%data: !rows, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %a = ttg.local_alloc : () -> !tile
  %b = ttg.local_alloc : () -> !tile
  scf.for %i = %c0 to %n step %c1 : i32 {
    ttg.local_store %data, %a : !rows -> !tile
    %x = ttg.local_load %a : !tile -> !columns
  }
  ttg.local_store %data, %b : !rows -> !tile
  scf.for %i = %c0 to %n step %c1 : i32 {
    %y = ttg.local_load %b : !tile -> !columns
  }
  tt.return
}

// The barrier goes behind the fence, and behind the wait that frees the buffer.
// CHECK-LABEL: @tma_store(
// CHECK: fence_async
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: async_tma_copy
// CHECK-NEXT: async_tma_store_wait
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: local_store
tt.func public @tma_store(%map: !map, %data: !rows) {
  %c0 = arith.constant 0 : i32
  %a = ttg.local_alloc : () -> !tile
  ttg.local_store %data, %a : !rows -> !tile
  ttng.fence_async_shared {bCluster = false}
  ttng.async_tma_copy_local_to_global %map[%c0, %c0] %a : !map, !tile
  ttng.async_tma_store_wait {pendings = 0 : i32}
  ttg.local_store %data, %a : !rows -> !tile
  tt.return
}

// A TMA load needs none but the one before its mbarrier is invalidated.
// CHECK-LABEL: @tma_load(
// CHECK-NOT: ttg.barrier
// CHECK: local_load
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: inval_barrier
tt.func public @tma_load(%map: !map) {
  %c0 = arith.constant 0 : i32
  %true = arith.constant true
  %full = ttg.local_alloc : () -> !bar
  %a = ttg.local_alloc : () -> !tile
  ttng.init_barrier %full, 1 : !bar
  ttng.barrier_expect %full, 8192, %true : !bar
  ttng.async_tma_copy_global_to_local %map[%c0, %c0] %a, %full, %true : !map, !bar -> !tile
  ttng.wait_barrier %full, %c0 : !bar
  %x = ttg.local_load %a : !tile -> !columns
  ttng.inval_barrier %full : !bar
  tt.return
}

// The barrier inside an op protects neither end of its scratch.
// CHECK-LABEL: @scratch(
// CHECK: convert_layout
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: convert_layout
// CHECK-NEXT: convert_layout
tt.func public @scratch(%data: !rows) {
  %x = ttg.convert_layout %data {allocation.offset = 0 : i32, allocation.size = 8192 : i32} : !rows -> !columns
  %y = ttg.convert_layout %data {allocation.offset = 0 : i32, allocation.size = 8192 : i32} : !rows -> !columns
  %z = ttg.convert_layout %data {allocation.offset = 8192 : i32, allocation.size = 8192 : i32} : !rows -> !columns
  tt.return
}

// Global memory is the kernel author's to order.
// CHECK-LABEL: @global_memory(
// CHECK-NOT: ttg.barrier
tt.func public @global_memory(%data: !rows, %p: !pointers) {
  tt.store %p, %data : !pointers
  %x = tt.load %p : !pointers
  tt.return
}
}

// -----

// Triton 3.6 spells its barrier otherwise, and hides none in an expect.
// CHECK-LABEL: @release_3_6(
// CHECK: init_barrier
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: barrier_expect
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
tt.func public @release_3_6() {
  %true = arith.constant true
  %full = ttg.local_alloc : () -> !bar
  gpu.barrier
  ttng.init_barrier %full, 1 : !bar
  ttng.barrier_expect %full, 8192, %true : !bar
  tt.return
}
}
