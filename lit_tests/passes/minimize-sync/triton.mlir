// RUN: warploom-opt %s --minimize-sync --remarks 2>%t | FileCheck %s
// RUN: FileCheck %s --check-prefix=WHY < %t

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

// Of two barriers for one pair, one stays. Reads, and other buffers, need none.
// CHECK-LABEL: @one_pair(
// CHECK: local_store
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: local_load
// CHECK-NEXT: local_load
// CHECK-NEXT: local_store
// CHECK-NEXT: tt.return
// WHY-DAG: barrier kept: it orders the write of 'ttg.local_store' before the read of 'ttg.local_load'
// WHY-DAG: barrier removed: nothing conflicts with what precedes it until the next barrier
// WHY-DAG: barrier removed: 'ttg.local_load' and 'ttg.local_load' only read
tt.func public @one_pair(%data: !rows) {
  %a = ttg.local_alloc : () -> !tile
  %b = ttg.local_alloc : () -> !tile
  ttg.local_store %data, %a : !rows -> !tile
  ttg.barrier local
  ttg.barrier local
  %x = ttg.local_load %a : !tile -> !columns
  ttg.barrier local
  %y = ttg.local_load %a : !tile -> !columns
  ttg.barrier local
  ttg.local_store %data, %b : !rows -> !tile
  tt.return
}

// The expect hides a barrier, the copy may signal before it, and each thread waits for itself.
// A thread that is still waiting must not have its mbarrier invalidated.
// CHECK-LABEL: @tma_load(
// CHECK-NOT: ttg.barrier
// CHECK: local_load
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: inval_barrier
// CHECK-NEXT: inval_barrier
// WHY-DAG: until the barrier inside 'ttng.barrier_expect'
// WHY-DAG: barrier removed: the mbarrier itself orders 'ttng.barrier_expect' and 'ttng.async_tma_copy_global_to_local'
tt.func public @tma_load(%map: !map) {
  %c0 = arith.constant 0 : i32
  %true = arith.constant true
  %full = ttg.local_alloc : () -> !bar
  %empty = ttg.local_alloc : () -> !bar
  %a = ttg.local_alloc : () -> !tile
  ttng.init_barrier %full, 1 : !bar
  ttng.init_barrier %empty, 1 : !bar
  ttg.barrier local
  ttng.barrier_expect %full, 8192, %true : !bar
  ttg.barrier local
  ttng.async_tma_copy_global_to_local %map[%c0, %c0] %a, %full, %true : !map, !bar -> !tile
  ttng.wait_barrier %full, %c0 : !bar
  ttg.barrier local
  %x = ttg.local_load %a : !tile -> !columns
  ttg.barrier local
  ttng.inval_barrier %full : !bar
  ttg.barrier local
  ttng.inval_barrier %empty : !bar
  tt.return
}

// One thread does both.
// CHECK-LABEL: @one_thread(
// CHECK-NOT: ttg.barrier
// WHY-DAG: barrier removed: one thread runs both 'ttng.inval_barrier' and 'ttng.init_barrier'
tt.func public @one_thread() {
  %full = ttg.local_alloc : () -> !bar
  ttng.inval_barrier %full : !bar
  ttg.barrier local
  ttng.init_barrier %full, 1 : !bar
  tt.return
}

// With three slots, the slot that is written was last read two trips ago: one barrier will do.
// CHECK-LABEL: @ring_slots(
// CHECK: scf.for
// CHECK-NOT: ttg.barrier
// CHECK: local_load
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: }
// WHY-DAG: use different parts of one buffer
tt.func public @ring_slots(%data: !rows, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %ring = ttg.local_alloc : () -> !ring
  scf.for %i = %c0 to %n step %c1 : i32 {
    %j = arith.addi %i, %c1 : i32
    %ahead = arith.remsi %j, %c3 : i32
    %now = arith.remsi %i, %c3 : i32
    %written = ttg.memdesc_index %ring[%ahead] : !ring -> !tile
    %read = ttg.memdesc_index %ring[%now] : !ring -> !tile
    ttg.local_store %data, %written : !rows -> !tile
    ttg.barrier local
    %x = ttg.local_load %read : !tile -> !columns
    ttg.barrier local
  }
  tt.return
}

// Two wrapping counters that start level name the same slot.
// CHECK-LABEL: @same_slot(
// CHECK: local_store
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: local_load
tt.func public @same_slot(%data: !rows, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c3 = arith.constant 3 : i32
  %ring = ttg.local_alloc : () -> !ring
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%put = %c1, %get = %c0) -> (i32, i32) : i32 {
    %get1 = arith.addi %get, %c1 : i32
    %wraps = arith.cmpi sge, %get1, %c3 : i32
    %now = arith.select %wraps, %c0, %get1 : i32
    %written = ttg.memdesc_index %ring[%put] : !ring -> !tile
    %read = ttg.memdesc_index %ring[%now] : !ring -> !tile
    ttg.local_store %data, %written : !rows -> !tile
    ttg.barrier local
    %x = ttg.local_load %read : !tile -> !columns
    %put1 = arith.addi %put, %c1 : i32
    %next = arith.remsi %put1, %c3 : i32
    scf.yield %next, %now : i32, i32
  }
  tt.return
}

// A copy is ordered from its wait on, so the barrier before the wait is the one to go.
// CHECK-LABEL: @after_the_wait(
// CHECK: async_commit_group
// CHECK-NEXT: async_wait
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: local_load
tt.func public @after_the_wait(%p: !pointers) {
  %a = ttg.local_alloc : () -> !tile
  %copy = ttg.async_copy_global_to_local %p, %a : !pointers -> !tile
  %group = ttg.async_commit_group tokens %copy
  ttg.barrier local
  %done = ttg.async_wait %group {num = 0 : i32}
  ttg.barrier local
  %x = ttg.local_load %a : !tile -> !columns
  tt.return
}

// A wgmma's wait is not known to speak for the other warps.
// CHECK-LABEL: @wgmma_operand(
// CHECK: warp_group_dot
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: local_store
tt.func public @wgmma_operand(%data: !rows, %zero: !sum) {
  %a = ttg.local_alloc : () -> !tile
  %x = ttng.warp_group_dot %a, %a, %zero : !tile * !tile -> !sum
  ttg.barrier local
  ttg.local_store %data, %a : !rows -> !tile
  tt.return
}

// If the only barrier stands ahead of that wait, as Triton may place it, it stays there.
// CHECK-LABEL: @ahead_of_the_wait(
// CHECK: warp_group_dot
// CHECK-NEXT: ttg.barrier
tt.func public @ahead_of_the_wait(%data: !rows, %zero: !sum) {
  %a = ttg.local_alloc : () -> !tile
  %x = ttng.warp_group_dot %a, %a, %zero {isAsync = true} : !tile * !tile -> !sum
  ttg.barrier local
  %y = ttng.warp_group_dot_wait %x {pendings = 0 : i32} : !sum
  ttg.local_store %data, %a : !rows -> !tile
  tt.return
}

// "Fence, then barrier" is never turned into "barrier, then fence".
// CHECK-LABEL: @order_is_kept(
// CHECK: local_store
// CHECK-NEXT: fence_async
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: async_tma_copy
tt.func public @order_is_kept(%map: !map, %data: !rows) {
  %c0 = arith.constant 0 : i32
  %a = ttg.local_alloc : () -> !tile
  ttg.local_store %data, %a : !rows -> !tile
  ttg.barrier local
  ttng.fence_async_shared {bCluster = false}
  ttg.barrier local
  ttng.fence_async_shared {bCluster = false}
  ttng.async_tma_copy_local_to_global %map[%c0, %c0] %a : !map, !tile
  tt.return
}

// A fence with no generic access before it, or no async one after, goes.
// CHECK-LABEL: @needless_fences(
// CHECK-NOT: fence_async
// WHY-DAG: fence removed: no generic access to shared memory gets here unfenced
// WHY-DAG: fence removed: no later async access conflicts with what precedes it
tt.func public @needless_fences(%zero: !sum) {
  %a = ttg.local_alloc : () -> !tile
  ttng.fence_async_shared {bCluster = false}
  %x = ttng.warp_group_dot %a, %a, %zero : !tile * !tile -> !sum
  %y = ttg.local_load %a : !tile -> !columns
  ttng.fence_async_shared {bCluster = false}
  tt.return
}

// The barrier leaves a loop that only reads, and stays ahead of the fence.
// CHECK-LABEL: @sunk(
// CHECK: local_load
// CHECK-NEXT: }
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: fence_async
// CHECK-NEXT: async_tma_copy
// WHY-DAG: barrier sunk to after its loop
tt.func public @sunk(%map: !map, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %true = arith.constant true
  %full = ttg.local_alloc : () -> !bar
  %a = ttg.local_alloc : () -> !tile
  scf.for %i = %c0 to %n step %c1 : i32 {
    %x = ttg.local_load %a : !tile -> !columns
    ttg.barrier local
  }
  ttng.fence_async_shared {bCluster = false}
  ttng.async_tma_copy_global_to_local %map[%c0, %c0] %a, %full, %true : !map, !bar -> !tile
  tt.return
}

// Likewise in cf.
// CHECK-LABEL: @sunk_in_cf(
// CHECK: local_load
// CHECK-NEXT: cf.br
// CHECK-NEXT: ^bb3
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: local_store
tt.func public @sunk_in_cf(%data: !rows, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %a = ttg.local_alloc : () -> !tile
  cf.br ^bb1(%c0 : i32)
^bb1(%i: i32):
  %more = arith.cmpi slt, %i, %n : i32
  cf.cond_br %more, ^bb2, ^bb3
^bb2:
  %j = arith.addi %i, %c1 : i32
  %x = ttg.local_load %a : !tile -> !columns
  ttg.barrier local
  cf.br ^bb1(%j : i32)
^bb3:
  ttg.local_store %data, %a : !rows -> !tile
  tt.return
}

// If the loop also writes what others read, its barriers stay.
// CHECK-LABEL: @not_sunk(
// CHECK: local_load
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: local_store
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: }
tt.func public @not_sunk(%data: !rows, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %a = ttg.local_alloc : () -> !tile
  scf.for %i = %c0 to %n step %c1 : i32 {
    %x = ttg.local_load %a : !tile -> !columns
    ttg.barrier local
    ttg.local_store %data, %a : !rows -> !tile
    ttg.barrier local
  }
  tt.return
}

// Any barrier may order global memory, and one that names it is not replaced by one that does not.
// CHECK-LABEL: @global_memory(
// CHECK: tt.store
// CHECK-NEXT: ttg.barrier local
// CHECK-NEXT: tt.load
// CHECK-NEXT: ttg.barrier all
// CHECK-NEXT: tt.store
tt.func public @global_memory(%data: !rows, %p: !pointers) {
  tt.store %p, %data : !pointers
  ttg.barrier local
  %x = tt.load %p : !pointers
  ttg.barrier all
  ttg.barrier local
  tt.store %p, %x : !pointers
  tt.return
}

// Impure assembly may do anything.
// CHECK-LABEL: @unknown_effects(
// CHECK: inline_asm
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: fence_async
tt.func public @unknown_effects(%map: !map) {
  %c0 = arith.constant 0 : i32
  %a = ttg.local_alloc : () -> !tile
  %x = tt.elementwise_inline_asm "mov.u32 $0, 0;" {constraints = "=r", packed_element = 1 : i32, pure = false} -> i32
  ttg.barrier local
  ttng.fence_async_shared {bCluster = false}
  ttng.async_tma_copy_local_to_global %map[%c0, %c0] %a : !map, !tile
  tt.return
}

// A barrier in a function stays if any one call needs it.
// CHECK-LABEL: @read_after_barrier(
// CHECK-NEXT: ttg.barrier
tt.func private @read_after_barrier(%a: !tile) attributes {noinline = true} {
  ttg.barrier local
  %x = ttg.local_load %a : !tile -> !columns
  tt.return
}
// CHECK-LABEL: @two_calls(
tt.func public @two_calls(%data: !rows) {
  %a = ttg.local_alloc : () -> !tile
  tt.call @read_after_barrier(%a) : (!tile) -> ()
  %b = ttg.local_alloc : () -> !tile
  ttg.local_store %data, %b : !rows -> !tile
  tt.call @read_after_barrier(%b) : (!tile) -> ()
  tt.return
}
}
