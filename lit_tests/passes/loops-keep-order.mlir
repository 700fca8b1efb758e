// RUN: warploom-opt %s --split-input-file --triton-release 3.8 --peel-loops | FileCheck %s --check-prefixes=CHECK,PEEL
// RUN: warploom-opt %s --split-input-file --triton-release 3.8 --unroll-loops | FileCheck %s --check-prefixes=CHECK,UNROLL
// RUN: warploom-opt %s --split-input-file --triton-release 3.9 --peel-loops | FileCheck %s --check-prefix=NEWEST
// RUN: warploom-opt %s --split-input-file --triton-release 3.8 --check-sync --verify-diagnostics
// RUN: warploom-opt %s --split-input-file --triton-release 3.8 --peel-loops --check-sync --verify-diagnostics
// RUN: warploom-opt %s --split-input-file --triton-release 3.8 -p 'peel-loops{trip=last},check-sync' --verify-diagnostics
// RUN: warploom-opt %s --split-input-file --triton-release 3.8 --unroll-loops --check-sync --verify-diagnostics

// Triton fences the dot for the copy that comes round the back edge. A peeled trip has none.
// CHECK-LABEL: @fenced_by_the_back_edge
// PEEL:      scf.if
// PEEL:        ttg.async_wait
// PEEL-NEXT:   ttng.fence_async_shared
// PEEL-NEXT:   ttng.warp_group_dot %a
// PEEL:        scf.for
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [8, 1], instrShape = [16, 64, 16]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!from = tensor<64x64x!tt.ptr<f16>, #rows>
!rows = tensor<64x64xf16, #rows>
!lhs = tensor<128x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
!acc = tensor<128x64xf32, #mma>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "cuda:90"} {
  tt.func public @fenced_by_the_back_edge(%p: !from, %x: !rows, %a: !lhs, %zero: !acc, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %b = ttg.local_alloc : () -> !tile
    %copy0 = ttg.async_copy_global_to_local %p, %b : !from -> !tile
    %group0 = ttg.async_commit_group tokens %copy0
    ttng.fence_async_shared {bCluster = false}
    scf.for %i = %c0 to %n step %c1 : i32 {
      %landed = ttg.async_wait {num = 0 : i32}
      %dot0 = ttng.warp_group_dot %a, %b, %zero {isAsync = true} : !lhs * !tile -> !acc
      %done0 = ttng.warp_group_dot_wait %dot0 {pendings = 0 : i32} : !acc
      ttg.barrier local
      %copy1 = ttg.async_copy_global_to_local %p, %b : !from -> !tile
      %group1 = ttg.async_commit_group tokens %copy1
    }
    %all = ttg.async_wait {num = 0 : i32}
    tt.return
  }
}

// -----

// Here it does so for the copy ahead of the loop, which never reaches a second copy of the body.
// CHECK-LABEL: @fenced_by_the_entry
// UNROLL:    scf.for
// UNROLL:      ttng.warp_group_dot_wait
// UNROLL:      ttg.async_wait
// UNROLL-NEXT: ttng.fence_async_shared
// UNROLL-NEXT: ttng.warp_group_dot %a
// UNROLL:    scf.for
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [8, 1], instrShape = [16, 64, 16]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!from = tensor<64x64x!tt.ptr<f16>, #rows>
!rows = tensor<64x64xf16, #rows>
!lhs = tensor<128x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
!acc = tensor<128x64xf32, #mma>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "cuda:90"} {
  tt.func public @fenced_by_the_entry(%p: !from, %x: !rows, %a: !lhs, %zero: !acc, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %b = ttg.local_alloc : () -> !tile
    %copy0 = ttg.async_copy_global_to_local %p, %b : !from -> !tile
    %group0 = ttg.async_commit_group tokens %copy0
    scf.for %i = %c0 to %n step %c1 : i32 {
      %landed = ttg.async_wait {num = 0 : i32}
      %dot0 = ttng.warp_group_dot %a, %b, %zero {isAsync = true} : !lhs * !tile -> !acc
      %done0 = ttng.warp_group_dot_wait %dot0 {pendings = 0 : i32} : !acc
      ttg.barrier local
      %copy1 = ttg.async_copy_global_to_local %p, %b : !from -> !tile
      %group1 = ttg.async_commit_group tokens %copy1
      ttng.fence_async_shared {bCluster = false}
    }
    %all = ttg.async_wait {num = 0 : i32}
    tt.return
  }
}

// -----

// Until 3.9 a barrier ahead of a dot's wait counts, so the store gets one only by the back edge.
// CHECK-LABEL: @barrier_by_the_back_edge
// PEEL:      scf.if
// PEEL-NEXT:   ttng.warp_group_dot_wait
// PEEL-NEXT:   ttg.barrier
// PEEL-NEXT:   ttg.local_store
// PEEL:        scf.for
// NEWEST-LABEL: @barrier_by_the_back_edge
// NEWEST:      scf.if
// NEWEST-NEXT:   ttng.warp_group_dot_wait
// NEWEST-NEXT:   ttg.local_store
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [8, 1], instrShape = [16, 64, 16]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!from = tensor<64x64x!tt.ptr<f16>, #rows>
!rows = tensor<64x64xf16, #rows>
!lhs = tensor<128x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
!acc = tensor<128x64xf32, #mma>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "cuda:90"} {
  tt.func public @barrier_by_the_back_edge(%p: !from, %x: !rows, %a: !lhs, %zero: !acc, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %b = ttg.local_alloc : () -> !tile
    ttg.local_store %x, %b : !rows -> !tile
    ttng.fence_async_shared {bCluster = false}
    %dot0 = ttng.warp_group_dot %a, %b, %zero {isAsync = true} : !lhs * !tile -> !acc
    ttg.barrier local
    scf.for %i = %c0 to %n step %c1 : i32 {
      %done0 = ttng.warp_group_dot_wait %dot0 {pendings = 0 : i32} : !acc
      ttg.local_store %x, %b : !rows -> !tile
    }
    %done1 = ttng.warp_group_dot_wait %dot0 {pendings = 0 : i32} : !acc
    tt.return
  }
}

// -----

// A loop that has its own fence and barrier gets no more.
// CHECK-LABEL: @nothing_left_to_chance
// CHECK-NOT:  {{fence_async|ttg.barrier}}
// CHECK:      ttg.async_wait
// CHECK-NEXT: ttng.fence_async_shared
// CHECK-NEXT: ttng.warp_group_dot %a
// CHECK-NEXT: ttng.warp_group_dot_wait
// CHECK-NEXT: ttg.barrier
// CHECK-NEXT: ttg.async_copy_global_to_local
#rows = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [4, 8], warpsPerCTA = [8, 1], order = [1, 0]}>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [8, 1], instrShape = [16, 64, 16]}>
#tile = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
!from = tensor<64x64x!tt.ptr<f16>, #rows>
!rows = tensor<64x64xf16, #rows>
!lhs = tensor<128x64xf16, #ttg.dot_op<{opIdx = 0, parent = #mma, kWidth = 2}>>
!acc = tensor<128x64xf32, #mma>
!tile = !ttg.memdesc<64x64xf16, #tile, #ttg.shared_memory, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "cuda:90"} {
  tt.func public @nothing_left_to_chance(%p: !from, %x: !rows, %a: !lhs, %zero: !acc, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %b = ttg.local_alloc : () -> !tile
    %copy0 = ttg.async_copy_global_to_local %p, %b : !from -> !tile
    %group0 = ttg.async_commit_group tokens %copy0
    scf.for %i = %c0 to %n step %c1 : i32 {
      %landed = ttg.async_wait {num = 0 : i32}
      ttng.fence_async_shared {bCluster = false}
      %dot0 = ttng.warp_group_dot %a, %b, %zero {isAsync = true} : !lhs * !tile -> !acc
      %done0 = ttng.warp_group_dot_wait %dot0 {pendings = 0 : i32} : !acc
      ttg.barrier local
      %copy1 = ttg.async_copy_global_to_local %p, %b : !from -> !tile
      %group1 = ttg.async_commit_group tokens %copy1
    }
    %all = ttg.async_wait {num = 0 : i32}
    tt.return
  }
}
