// RUN: warploom-opt %s --check-sync='stage=synced' --split-input-file --verify-diagnostics

// A barrier is no substitute for the proxy fence.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @no_fence(%x: !rows, %map: !map) {
    %c0 = arith.constant 0 : i32
    %buf = ttg.local_alloc : () -> !tile
    // expected-note @below {{writes it here}}
    ttg.local_store %x, %buf : !rows -> !tile
    ttg.barrier local
    // expected-error @below {{missing proxy fence}}
    ttng.async_tma_copy_local_to_global %map[%c0, %c0] %buf : !map, !tile
    ttng.async_tma_store_wait {pendings = 0 : i32}
    tt.return
  }
}

// -----

// The fence may come before the barrier in all threads, or after it in the issuing one.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @both_orders(%x: !rows, %map: !map) {
    %c0 = arith.constant 0 : i32
    %buf = ttg.local_alloc : () -> !tile
    ttg.local_store %x, %buf : !rows -> !tile
    ttng.fence_async_shared {bCluster = false}
    ttg.barrier local
    ttng.async_tma_copy_local_to_global %map[%c0, %c0] %buf : !map, !tile
    ttng.async_tma_store_wait {pendings = 0 : i32}
    ttg.barrier local
    ttg.local_store %x, %buf : !rows -> !tile
    ttg.barrier local
    ttng.fence_async_shared {bCluster = false}
    ttng.async_tma_copy_local_to_global %map[%c0, %c0] %buf : !map, !tile
    ttng.async_tma_store_wait {pendings = 0 : i32}
    tt.return
  }
}

// -----

// A fence ahead of the wait does not cover the copy.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!ptrs = tensor<64x64x!tt.ptr<f16>, #rows>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @fence_before_wait(%map: !map, %ptrs: !ptrs) {
    %c0 = arith.constant 0 : i32
    %buf = ttg.local_alloc : () -> !tile
    // expected-note @below {{writes it here}}
    %copy = ttg.async_copy_global_to_local %ptrs, %buf : !ptrs -> !tile
    %group = ttg.async_commit_group tokens %copy
    ttng.fence_async_shared {bCluster = false}
    %done = ttg.async_wait %group {num = 0 : i32}
    ttg.barrier local
    // expected-error @below {{missing proxy fence}}
    ttng.async_tma_copy_local_to_global %map[%c0, %c0] %buf : !map, !tile
    ttng.async_tma_store_wait {pendings = 0 : i32}
    tt.return
  }
}

// -----

// A wait covers only committed copies.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#cols = #ttg.blocked<{sizePerThread = [4, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 4], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!cols = tensor<64x64xf16, #cols>
!ptrs = tensor<64x64x!tt.ptr<f16>, #rows>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @uncommitted(%ptrs: !ptrs) {
    %buf = ttg.local_alloc : () -> !tile
    // expected-note @below {{writes it here}}
    %copy = ttg.async_copy_global_to_local %ptrs, %buf : !ptrs -> !tile
    %done = ttg.async_wait {num = 0 : i32}
    ttg.barrier local
    // expected-error @below {{read before the data has landed}}
    %y = ttg.local_load %buf : !tile -> !cols
    tt.return
  }
}

// -----

// With two slots, a wait that leaves two stores pending frees neither.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!ring = !ttg.memdesc<2x64x64xf16, #tile, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @wait_too_weak(%x: !rows, %map: !map, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c2 = arith.constant 2 : i32
    %ring = ttg.local_alloc : () -> !ring
    scf.for %i = %c0 to %n step %c1 : i32 {
      %k = arith.remsi %i, %c2 : i32
      %slot = ttg.memdesc_index %ring[%k] : !ring -> !tile
      // expected-note @below {{this wait leaves 2 groups pending}}
      ttng.async_tma_store_wait {pendings = 2 : i32}
      ttg.barrier local
      // expected-error @below {{overwritten while in use}}
      ttg.local_store %x, %slot : !rows -> !tile
      ttng.fence_async_shared {bCluster = false}
      ttg.barrier local
      // expected-note @below {{reads it here (iteration 0 of 3 trips, slot 0)}}
      ttng.async_tma_copy_local_to_global %map[%c0, %c0] %slot : !map, !tile
    }
    ttng.async_tma_store_wait {pendings = 0 : i32}
    tt.return
  }
}

// -----

// Shared memory goes to another CTA once the kernel ends.
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @in_flight_at_exit(%map: !map) {
    %c0 = arith.constant 0 : i32
    %buf = ttg.local_alloc : () -> !tile
    // expected-error @below {{still in flight at exit}}
    ttng.async_tma_copy_local_to_global %map[%c0, %c0] %buf : !map, !tile
    tt.return
  }
}

// -----

// A wait that leaves the dot pending does not make its result ready.
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!sum = tensor<64x64xf32, #mma>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @result_in_flight(%zero: !sum) {
    %buf = ttg.local_alloc : () -> !tile
    // expected-note @below {{the result is computed here}}
    %dot = ttng.warp_group_dot %buf, %buf, %zero {isAsync = true} : !tile * !tile -> !sum
    // expected-note @below {{this wait leaves 1 group pending}}
    %early = ttng.warp_group_dot_wait %dot {pendings = 1 : i32} : !sum
    // expected-error @below {{result not ready}}
    %twice = arith.addf %early, %early : !sum
    %late = ttng.warp_group_dot_wait %early {pendings = 0 : i32} : !sum
    %thrice = arith.addf %twice, %late : !sum
    tt.return
  }
}

// -----

// With two warpgroups, a local wait speaks for just one of them.
#wide = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#mma8 = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [8, 1], instrShape = [16, 64, 16]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!wide = tensor<64x64xf16, #wide>
!sum8 = tensor<128x64xf32, #mma8>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!tall = !ttg.memdesc<128x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "cuda:90"} {
  tt.func public @two_warpgroups(%zero: !sum8, %new: !wide) {
    %a = ttg.local_alloc : () -> !tall
    %b = ttg.local_alloc : () -> !tile
    // expected-note @below {{reads it here}}
    %dot = ttng.warp_group_dot %a, %b, %zero {isAsync = true} : !tall * !tile -> !sum8
    ttg.barrier local
    // expected-note @below {{covers only its own warpgroup}}
    %sum = ttng.warp_group_dot_wait %dot {pendings = 0 : i32, warpGroupLocal} : !sum8
    // expected-error @below {{missing barrier}}
    ttg.local_store %new, %b : !wide -> !tile
    tt.return
  }
}

// -----

// With one warpgroup, the PTX ISA does not say whether the wait alone frees the operands for all
// four warps.
#rows = #ttg.blocked<{sizePerThread = [1, 4], threadsPerWarp = [4, 8], warpsPerCTA = [4, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!rows = tensor<64x64xf16, #rows>
!sum = tensor<64x64xf32, #mma>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @one_warpgroup(%x: !rows, %zero: !sum) {
    %buf = ttg.local_alloc : () -> !tile
    // expected-note @below {{reads it here}}
    %dot = ttng.warp_group_dot %buf, %buf, %zero {isAsync = true} : !tile * !tile -> !sum
    %sum = ttng.warp_group_dot_wait %dot {pendings = 0 : i32} : !sum
    // expected-warning @below {{possible missing barrier}}
    // expected-note @below {{cannot tell whether one warp's wait speaks for its whole warpgroup}}
    ttg.local_store %x, %buf : !rows -> !tile
    tt.return
  }
}

// -----

// Each warp has its own lanes of tensor memory, so its wait is enough before it reads them back. An
// MMA needs the barrier too.
#lanes = #ttg.blocked<{sizePerThread = [1, 64], threadsPerWarp = [32, 1], warpsPerCTA = [4, 1], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>
!lanes = tensor<128x64xf32, #lanes>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!tall = !ttg.memdesc<128x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
!acc = !ttg.memdesc<128x64xf32, #tmem, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100"} {
  tt.func public @tensor_memory(%lanes: !lanes) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %a = ttg.local_alloc : () -> !tall
    %b = ttg.local_alloc : () -> !tile
    %done = ttg.local_alloc : () -> !bar
    %acc = ttng.tmem_alloc : () -> !acc
    ttng.init_barrier %done, 1 : !bar
    ttng.tmem_store %lanes, %acc, %true : !lanes -> !acc
    ttng.tmem_wait store
    // expected-note @below {{reads it here}}
    %old = ttng.tmem_load %acc : !acc -> !lanes
    // expected-note @below {{covers only its own threads}}
    ttng.tmem_wait load
    // expected-error @below {{missing barrier: 'ttng.tc_gen5_mma' writes tensor memory}}
    ttng.tc_gen5_mma %a, %b, %acc, %true, %true {is_async} : !tall, !tile, !acc
    ttng.tc_gen5_commit %done : !bar
    ttng.wait_barrier %done, %c0 : !bar
    tt.return
  }
}

// -----

// An MMA is complete only after a wait on its mbarrier.
#lanes = #ttg.blocked<{sizePerThread = [1, 64], threadsPerWarp = [32, 1], warpsPerCTA = [4, 1], order = [0, 1]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>
!lanes = tensor<128x64xf32, #lanes>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!tall = !ttg.memdesc<128x64xf16, #tile, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
!acc = !ttg.memdesc<128x64xf32, #tmem, #ttng.tensor_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100"} {
  tt.func public @mma_not_awaited() {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %a = ttg.local_alloc : () -> !tall
    %b = ttg.local_alloc : () -> !tile
    %done = ttg.local_alloc : () -> !bar
    %acc = ttng.tmem_alloc : () -> !acc
    ttng.init_barrier %done, 1 : !bar
    // expected-note @below {{writes it here}}
    ttng.tc_gen5_mma %a, %b, %acc, %true, %true, %done[%true] {is_async} : !tall, !tile, !acc, !bar
    ttg.barrier local
    // expected-error @below {{read before the data has landed}}
    %sum = ttng.tmem_load %acc : !acc -> !lanes
    ttng.tmem_wait load
    ttng.wait_barrier %done, %c0 : !bar
    tt.return
  }
}

// -----

// A tensor map that the kernel makes must be acquired before TMA uses it.
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
!map = !tt.tensordesc<64x64xf16, #tile>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func public @tensor_map(%n: i32, %raw: !tt.ptr<i8>, %data: !tt.ptr<f16>, %stride: i64) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c64 = arith.constant 64 : i32
    %buf = ttg.local_alloc : () -> !tile
    // expected-note @below {{writes it here}}
    ttng.tensormap_create %raw, %data, [%c64, %c64], [%n, %n], [%stride], [%c1, %c1] {elem_type = 6 : i32, fill_mode = 0 : i32, interleave_layout = 0 : i32, swizzle_mode = 3 : i32} : (!tt.ptr<i8>, !tt.ptr<f16>, i32, i32, i32, i32, i64, i32, i32) -> ()
    ttg.barrier local
    %made = ttng.reinterpret_tensor_descriptor %raw : !tt.ptr<i8> to !map
    // expected-error @below {{missing tensor-map fence}}
    ttng.async_tma_copy_local_to_global %made[%c0, %c0] %buf : !map, !tile
    ttng.async_tma_store_wait {pendings = 0 : i32}
    tt.return
  }
}
