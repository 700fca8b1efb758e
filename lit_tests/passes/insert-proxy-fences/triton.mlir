// RUN: warploom-opt %s --split-input-file --allow-unregistered-dialect --insert-proxy-fences --insert-proxy-fences | FileCheck %s

#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#columns = #ttg.blocked<{sizePerThread = [8, 1], threadsPerWarp = [4, 8], warpsPerCTA = [1, 4], order = [0, 1]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!rows = tensor<64x64xf16, #rows>
!columns = tensor<64x64xf16, #columns>
!pointers = tensor<64x64x!tt.ptr<f16>, #rows>
!sum = tensor<64x64xf32, #mma>
!map = !tt.tensordesc<64x64xf16, #tile>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!ring = !ttg.memdesc<3x64x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {

// A generic write, then an async read through a view: one fence does for both products.
// CHECK-LABEL: @write_then_async_read(
// CHECK: local_store
// CHECK-NEXT: memdesc_index
// CHECK-NEXT: fence_async_shared {bCluster = false}
// CHECK-NEXT: warp_group_dot
// CHECK-NOT: fence_async
tt.func public @write_then_async_read(%data: !rows, %zero: !sum) {
  %c1 = arith.constant 1 : i32
  %ring = ttg.local_alloc : () -> !ring
  %a = ttg.memdesc_index %ring[%c1] : !ring -> !tile
  ttg.local_store %data, %a : !rows -> !tile
  %same = ttg.memdesc_index %ring[%c1] : !ring -> !tile
  %x = ttng.warp_group_dot %same, %same, %zero : !tile * !tile -> !sum
  %y = ttng.warp_group_dot %same, %same, %zero : !tile * !tile -> !sum
  tt.return
}

// Two reads, two buffers, two slots, and async before generic need none.
// CHECK-LABEL: @no_conflict(
// CHECK-NOT: fence_async
tt.func public @no_conflict(%map: !map, %data: !rows, %zero: !sum) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %ring = ttg.local_alloc : () -> !ring
  %a = ttg.local_alloc : () -> !tile
  %b = ttg.memdesc_index %ring[%c0] : !ring -> !tile
  %c = ttg.memdesc_index %ring[%c1] : !ring -> !tile
  %x = ttg.local_load %a : !tile -> !columns
  ttg.local_store %data, %b : !rows -> !tile
  %y = ttng.warp_group_dot %a, %a, %zero : !tile * !tile -> !sum
  ttng.async_tma_copy_local_to_global %map[%c0, %c0] %c : !map, !tile
  ttg.local_store %data, %a : !rows -> !tile
  tt.return
}

// Ahead of a barrier, each thread fences its own accesses.
// CHECK-LABEL: @ahead_of_the_barrier(
// CHECK: local_load
// CHECK-NEXT: fence_async
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: async_tma_copy
tt.func public @ahead_of_the_barrier(%map: !map) {
  %c0 = arith.constant 0 : i32
  %true = arith.constant true
  %full = ttg.local_alloc : () -> !bar
  %a = ttg.local_alloc : () -> !tile
  %x = ttg.local_load %a : !tile -> !columns
  ttg.barrier local
  ttng.async_tma_copy_global_to_local %map[%c0, %c0] %a, %full, %true : !map, !bar -> !tile
  tt.return
}

// A fence behind the barrier covers the pair too.
// CHECK-LABEL: @covered(
// CHECK: local_store
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: fence_async
// CHECK-NEXT: async_tma_copy
tt.func public @covered(%map: !map, %data: !rows) {
  %c0 = arith.constant 0 : i32
  %a = ttg.local_alloc : () -> !tile
  ttg.local_store %data, %a : !rows -> !tile
  ttg.barrier local
  ttng.fence_async_shared {bCluster = false}
  ttng.async_tma_copy_local_to_global %map[%c0, %c0] %a : !map, !tile
  tt.return
}

// The fence for a write before a loop goes before the loop.
// CHECK-LABEL: @hoisted(
// CHECK: local_store
// CHECK-NEXT: fence_async
// CHECK-NEXT: scf.for
// CHECK-NOT: fence_async
tt.func public @hoisted(%data: !rows, %zero: !sum, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %a = ttg.local_alloc : () -> !tile
  ttg.local_store %data, %a : !rows -> !tile
  scf.for %i = %c0 to %n step %c1 : i32 {
    %x = ttng.warp_group_dot %a, %a, %zero : !tile * !tile -> !sum
  }
  tt.return
}

// The read of one trip meets the copy of the next.
// CHECK-LABEL: @back_edge(
// CHECK: scf.for
// CHECK-NEXT: fence_async
// CHECK-NEXT: async_tma_copy
// CHECK-NOT: fence_async
tt.func public @back_edge(%map: !map, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %true = arith.constant true
  %full = ttg.local_alloc : () -> !bar
  %a = ttg.local_alloc : () -> !tile
  scf.for %i = %c0 to %n step %c1 : i32 {
    ttng.async_tma_copy_global_to_local %map[%c0, %c0] %a, %full, %true : !map, !bar -> !tile
    %x = ttg.local_load %a : !tile -> !columns
  }
  tt.return
}

// A fence in a loop that may not run, or in one branch, covers nothing.
// CHECK-LABEL: @not_on_every_path(
// CHECK: scf.if
// CHECK-NEXT: fence_async{{.*}}
// CHECK-NEXT: }
// CHECK-NEXT: fence_async
// CHECK-NEXT: async_tma_copy
tt.func public @not_on_every_path(%map: !map, %data: !rows, %n: i32, %flag: i1) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %a = ttg.local_alloc : () -> !tile
  ttg.local_store %data, %a : !rows -> !tile
  scf.for %i = %c0 to %n step %c1 : i32 {
    ttng.fence_async_shared {bCluster = false}
  }
  scf.if %flag {
    ttng.fence_async_shared {bCluster = false}
  }
  ttng.async_tma_copy_local_to_global %map[%c0, %c0] %a : !map, !tile
  tt.return
}

// A buffer that is handed to a block may be either of two.
// CHECK-LABEL: @block_argument(
// CHECK: ^bb1(%either
// CHECK-NEXT: fence_async
// CHECK-NEXT: async_tma_copy
tt.func public @block_argument(%map: !map, %data: !rows, %flag: i1) {
  %c0 = arith.constant 0 : i32
  %a = ttg.local_alloc : () -> !tile
  %b = ttg.local_alloc : () -> !tile
  ttg.local_store %data, %b : !rows -> !tile
  cf.cond_br %flag, ^bb1(%a : !tile), ^bb1(%b : !tile)
^bb1(%either: !tile):
  ttng.async_tma_copy_local_to_global %map[%c0, %c0] %either : !map, !tile
  tt.return
}

// A cp.async is generic, and a fence before its wait is too early.
// CHECK-LABEL: @after_the_wait(
// CHECK: async_commit_group
// CHECK-NEXT: fence_async
// CHECK-NEXT: async_wait
// CHECK-NEXT: fence_async
// CHECK-NEXT: warp_group_dot
tt.func public @after_the_wait(%zero: !sum, %p: !pointers) {
  %a = ttg.local_alloc : () -> !tile
  %copy = ttg.async_copy_global_to_local %p, %a : !pointers -> !tile
  %group = ttg.async_commit_group tokens %copy
  ttng.fence_async_shared {bCluster = false}
  %done = ttg.async_wait %group {num = 0 : i32}
  %x = ttng.warp_group_dot %a, %a, %zero : !tile * !tile -> !sum
  tt.return
}

// Once allocated, dead buffers and hidden scratch share bytes with later buffers.
// CHECK-LABEL: @reused_bytes(
// CHECK: local_load
// CHECK-NEXT: async_tma_copy
// CHECK-NEXT: fence_async
// CHECK-NEXT: async_tma_copy
// CHECK-NEXT: fence_async
// CHECK-NEXT: convert_layout
// CHECK-NEXT: fence_async
// CHECK-NEXT: async_tma_copy
tt.func public @reused_bytes(%map: !map, %data: !rows) {
  %c0 = arith.constant 0 : i32
  %true = arith.constant true
  %full = ttg.local_alloc : () -> !bar
  %dead = ttg.local_alloc {allocation.offset = 0 : i32} : () -> !tile
  %over = ttg.local_alloc {allocation.offset = 4096 : i32} : () -> !tile
  %apart = ttg.local_alloc {allocation.offset = 16384 : i32} : () -> !tile
  %x = ttg.local_load %dead : !tile -> !columns
  ttng.async_tma_copy_global_to_local %map[%c0, %c0] %apart, %full, %true : !map, !bar -> !tile
  ttng.async_tma_copy_global_to_local %map[%c0, %c0] %over, %full, %true : !map, !bar -> !tile
  ttng.fence_async_shared {bCluster = false}
  %y = ttg.convert_layout %data {allocation.offset = 16384 : i32, allocation.size = 8192 : i32} : !rows -> !columns
  ttng.async_tma_copy_global_to_local %map[%c0, %c0] %apart, %full, %true : !map, !bar -> !tile
  tt.return
}

// An access inside a callee counts at each call, on that call's buffer.
// CHECK-LABEL: @fill(
// CHECK-NOT: fence_async
tt.func private @fill(%a: !tile, %data: !rows) attributes {noinline = true} {
  ttg.local_store %data, %a : !rows -> !tile
  tt.return
}
// CHECK-LABEL: @through_a_call(
// CHECK: tt.call
// CHECK-NEXT: async_tma_copy
// CHECK-NEXT: fence_async
// CHECK-NEXT: async_tma_copy
tt.func public @through_a_call(%map: !map, %data: !rows) {
  %c0 = arith.constant 0 : i32
  %a = ttg.local_alloc : () -> !tile
  %b = ttg.local_alloc : () -> !tile
  tt.call @fill(%a, %data) : (!tile, !rows) -> ()
  ttng.async_tma_copy_local_to_global %map[%c0, %c0] %b : !map, !tile
  ttng.async_tma_copy_local_to_global %map[%c0, %c0] %a : !map, !tile
  tt.return
}

// The partition that read a tile fences before it hands the tile back.
// CHECK-LABEL: @partitions(
// CHECK: local_load
// CHECK-NEXT: fence_async
// CHECK-NEXT: arrive_barrier
// CHECK-NOT: fence_async
tt.func public @partitions(%map: !map) {
  %c0 = arith.constant 0 : i32
  %true = arith.constant true
  %full = ttg.local_alloc : () -> !bar
  %empty = ttg.local_alloc : () -> !bar
  %a = ttg.local_alloc : () -> !tile
  ttg.warp_specialize(%map, %a, %full, %empty, %c0, %true)
  default {
    %x = ttg.local_load %a : !tile -> !columns
    ttng.arrive_barrier %empty, 1 : !bar
    ttg.warp_yield
  }
  partition0(%m: !map, %t: !tile, %f: !bar, %e: !bar, %z: i32, %yes: i1) num_warps(1) {
    ttng.wait_barrier %e, %z : !bar
    ttng.async_tma_copy_global_to_local %m[%z, %z] %t, %f, %yes : !map, !bar -> !tile
    ttg.warp_return
  } : (!map, !tile, !bar, !bar, i32, i1) -> ()
  tt.return
}

// A fence before the wait does not cover what is learned through the wait.
// CHECK-LABEL: @fence_before_the_wait(
// CHECK: local_load
// CHECK-NEXT: fence_async
// CHECK-NEXT: arrive_barrier
tt.func public @fence_before_the_wait(%map: !map) {
  %c0 = arith.constant 0 : i32
  %true = arith.constant true
  %full = ttg.local_alloc : () -> !bar
  %empty = ttg.local_alloc : () -> !bar
  %a = ttg.local_alloc : () -> !tile
  ttg.warp_specialize(%map, %a, %full, %empty, %c0, %true)
  default {
    %x = ttg.local_load %a : !tile -> !columns
    ttng.arrive_barrier %empty, 1 : !bar
    ttng.fence_async_shared {bCluster = false}
    ttg.warp_yield
  }
  partition0(%m: !map, %t: !tile, %f: !bar, %e: !bar, %z: i32, %yes: i1) num_warps(1) {
    ttng.fence_async_shared {bCluster = false}
    ttng.wait_barrier %e, %z : !bar
    ttng.async_tma_copy_global_to_local %m[%z, %z] %t, %f, %yes : !map, !bar -> !tile
    ttg.warp_return
  } : (!map, !tile, !bar, !bar, i32, i1) -> ()
  tt.return
}
}

// -----

// A multicast copy writes in other CTAs, so it takes a cluster fence. A weaker one is widened.
// CHECK-LABEL: @multicast(
// CHECK: local_load
// CHECK-NEXT: fence_async_shared {bCluster = true}
// CHECK-NEXT: async_tma_copy
// CHECK-NEXT: local_load
// CHECK-NEXT: fence_async_shared {bCluster = true}
// CHECK-NEXT: async_tma_copy
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0], CGALayout = [[0, 0]]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16, CGALayout = [[0, 0]]}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], CGALayout = [[1]]}>
!columns = tensor<64x64xf16, #rows>
!map = !tt.tensordesc<64x64xf16, #tile>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<2xi64, #flat, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 2 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
tt.func public @multicast(%map: !map) {
  %c0 = arith.constant 0 : i32
  %true = arith.constant true
  %full = ttg.local_alloc : () -> !bar
  %a = ttg.local_alloc : () -> !tile
  %x = ttg.local_load %a : !tile -> !columns
  ttng.async_tma_copy_global_to_local %map[%c0, %c0] %a, %full, %true {multicast} : !map, !bar -> !tile
  %y = ttg.local_load %a : !tile -> !columns
  ttng.fence_async_shared {bCluster = false}
  ttng.async_tma_copy_global_to_local %map[%c0, %c0] %a, %full, %true {multicast} : !map, !bar -> !tile
  tt.return
}
}

// -----

// An op that declares nothing may touch anything, through either proxy.
// CHECK-LABEL: @unknown_op(
// CHECK: ttg.local_alloc
// CHECK-NEXT: other.op
// CHECK-NEXT: fence_async
// CHECK-NEXT: other.op
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
tt.func public @unknown_op() {
  %a = ttg.local_alloc : () -> !tile
  "other.op"(%a) : (!tile) -> ()
  "other.op"() : () -> ()
  tt.return
}
}

// -----

// Before sm_90 there is no async proxy, and no fence would assemble.
// CHECK-LABEL: @ampere(
// CHECK-NOT: fence_async
#tile = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:80", "ttg.threads-per-warp" = 32 : i32} {
tt.func public @ampere() {
  %a = ttg.local_alloc : () -> !tile
  "other.op"(%a) : (!tile) -> ()
  "other.op"() : () -> ()
  tt.return
}
}
