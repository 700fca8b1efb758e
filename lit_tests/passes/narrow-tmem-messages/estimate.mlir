// RUN: warploom-opt %s --triton-release=3.9 --split-input-file --verify-diagnostics --narrow-tmem-messages | FileCheck %s

#regs = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [0, 64], [0, 128]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [64, 0]], block = []}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 256, colStride = 1>
!acc = !ttg.memdesc<128x256xf32, #tmem, #ttng.tensor_memory, mutable>
!tile = tensor<128x256xf32, #regs>
#shared = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#flat = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!half = tensor<128x256xf16, #regs>
!out = !ttg.memdesc<128x256xf16, #shared, #ttg.shared_memory, mutable>
!bar = !ttg.memdesc<1xi64, #flat, #ttg.shared_memory, mutable>
module attributes {ttg.maxnreg = 128 : i32, "ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  // The cast and the store go along, and the new buffer is filled piece by piece.
  // CHECK-LABEL: @carries_the_epilogue
  // CHECK:      %[[OUT:.*]] = ttg.local_alloc : () ->
  // CHECK-NEXT: %[[CELLS:.*]] = ttng.tmem_subslice %acc {offset = 0 : i32}
  // CHECK-NEXT: %[[PIECE:.*]] = ttng.tmem_load %[[CELLS]] {{.*}} -> tensor<128x64xf32
  // CHECK-NEXT: %[[HALF:.*]] = arith.truncf %[[PIECE]]
  // CHECK-NEXT: %[[SLOT:.*]] = ttg.memdesc_subslice %[[OUT]][0, 0]
  // CHECK-NEXT: ttg.local_store %[[HALF]], %[[SLOT]]
  // CHECK-NEXT: ttng.tmem_wait load
  // CHECK:      ttng.tmem_subslice %acc {offset = 192 : i32}
  // CHECK:      ttg.memdesc_subslice %[[OUT]][0, 192]
  // CHECK-NOT:  tt.join
  // CHECK:      ttng.async_tma_copy_local_to_global %desc[%at, %at] %[[OUT]]
  tt.func @carries_the_epilogue(%acc: !acc, %desc: !tt.tensordesc<128x256xf16, #shared>, %at: i32) {
    // expected-remark @below {{narrowed to 4 x tcgen05.ld.32x32b.x64 of 64 registers, with 2 ops of its epilogue, for a budget of 128}}
    %tile = ttng.tmem_load %acc : !acc -> !tile
    %half = arith.truncf %tile : !tile to !half
    %out = ttg.local_alloc %half : (!half) -> !ttg.memdesc<128x256xf16, #shared, #ttg.shared_memory>
    ttng.fence_async_shared {bCluster = false}
    ttng.async_tma_copy_local_to_global %desc[%at, %at] %out : !tt.tensordesc<128x256xf16, #shared>, !ttg.memdesc<128x256xf16, #shared, #ttg.shared_memory>
    tt.return
  }

  // The accumulator is released after its last piece, and the wait stays ahead of the first.
  // CHECK-LABEL: @puts_off_the_release
  // CHECK-NEXT:    ttng.async_tma_store_wait
  // CHECK-NOT:     ttng.arrive_barrier
  // CHECK-COUNT-4: ttg.local_store
  // CHECK-NEXT:    ttng.arrive_barrier
  tt.func @puts_off_the_release(%acc: !acc, %out: !out, %empty: !bar) {
    // expected-remark @below {{with 2 ops of its epilogue}}
    %tile = ttng.tmem_load %acc : !acc -> !tile
    ttng.arrive_barrier %empty, 1 : !bar
    %half = arith.truncf %tile : !tile to !half
    ttng.async_tma_store_wait {pendings = 0 : i32}
    ttg.local_store %half, %out : !half -> !out
    tt.return
  }

  // The wait may be for the answer to the release: putting the release off could deadlock.
  // CHECK-LABEL: @release_then_wait
  // CHECK-NEXT: ttng.tmem_load %acc
  // CHECK-NEXT: ttng.arrive_barrier
  tt.func @release_then_wait(%acc: !acc, %out: !out, %empty: !bar, %free: !bar, %phase: i32) {
    // expected-remark @below {{pass the budget of 128, but pieces would free too few}}
    %tile = ttng.tmem_load %acc : !acc -> !tile
    ttng.arrive_barrier %empty, 1 : !bar
    ttng.wait_barrier %free, %phase : !bar
    %half = arith.truncf %tile : !tile to !half
    ttg.local_store %half, %out : !half -> !out
    tt.return
  }

  // A load cannot move below a write to tensor memory.
  // CHECK-LABEL: @overwritten_before_use
  // CHECK-NEXT: arith.constant
  // CHECK-NEXT: ttng.tmem_load %acc
  // CHECK-NEXT: ttng.tmem_store %zero, %acc
  tt.func @overwritten_before_use(%acc: !acc, %out: !out, %clear: i1) {
    %zero = arith.constant dense<0.0> : !tile
    // expected-remark @below {{not narrowed}}
    %tile = ttng.tmem_load %acc : !acc -> !tile
    // expected-remark @below {{not narrowed}}
    ttng.tmem_store %zero, %acc, %clear : !tile -> !acc
    %half = arith.truncf %tile : !tile to !half
    ttg.local_store %half, %out : !half -> !out
    tt.return
  }

  // Pieces of one buffer are disjoint, so they alternate. One token runs through all of them.
  // CHECK-LABEL: @rescales_in_place
  // CHECK:      %[[READ:.*]]:2 = ttng.tmem_load %{{.*}}[%ready]
  // CHECK:      %[[WRITTEN:.*]] = ttng.tmem_store %{{.*}}, %{{.*}}[%[[READ]]#1], %wanted
  // CHECK:      ttng.tmem_load %{{.*}}[%[[WRITTEN]]]
  // CHECK:      {offset = 192 : i32}
  // CHECK:      %[[LAST:.*]] = ttng.tmem_store
  // CHECK-NEXT: tt.return %[[LAST]]
  tt.func @rescales_in_place(%acc: !acc, %by: tensor<128x1xf32, #regs>, %ready: !ttg.async.token, %wanted: i1) -> !ttg.async.token {
    // expected-remark @below {{with 2 ops of its epilogue}}
    %tile, %read = ttng.tmem_load %acc[%ready] : !acc -> !tile
    %factor = tt.broadcast %by : tensor<128x1xf32, #regs> -> !tile
    %scaled = arith.mulf %tile, %factor : !tile
    %done = ttng.tmem_store %scaled, %acc[%read], %wanted : !tile -> !acc
    tt.return %done : !ttg.async.token
  }

  // Two buffers that may overlap: no piece is stored before all are loaded.
  // CHECK-LABEL: @may_overlap
  // CHECK-NEXT: ttng.tmem_load %from
  tt.func @may_overlap(%from: !acc, %to: !acc, %wanted: i1) {
    // expected-remark @below {{not narrowed}}
    %tile = ttng.tmem_load %from : !acc -> !tile
    // expected-remark @below {{not narrowed}}
    ttng.tmem_store %tile, %to, %wanted : !tile -> !acc
    tt.return
  }

  // The store may write what the load reads, so all pieces of the load stay ahead of it.
  // CHECK-LABEL: @global_load_stays
  // CHECK-COUNT-8: tt.load
  // CHECK-NOT:     tt.load
  // CHECK:         ttng.tmem_load
  // CHECK-NOT:     tt.load
  // CHECK:         tt.return
  tt.func @global_load_stays(%acc: !acc, %base: !tt.ptr<i8>) {
    %where = tt.splat %base : !tt.ptr<i8> -> tensor<128x256x!tt.ptr<i8>, #regs>
    %old = tt.load %where : tensor<128x256x!tt.ptr<i8>, #regs>
    // expected-remark @below {{with 3 ops of its epilogue}}
    %tile = ttng.tmem_load %acc : !acc -> !tile
    %bytes = arith.fptosi %tile : !tile to tensor<128x256xi8, #regs>
    %sum = arith.addi %bytes, %old : tensor<128x256xi8, #regs>
    tt.store %where, %sum : tensor<128x256x!tt.ptr<i8>, #regs>
    tt.return
  }
}

// -----

#regs = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [0, 64]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [64, 0]], block = []}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1>
!acc = !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>
!tile = tensor<128x128xf32, #regs>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  // CHECK-LABEL: @fits
  // CHECK-NEXT: ttng.tmem_load %acc
  tt.func @fits(%acc: !acc) -> !tile {
    // expected-remark @below {{not narrowed: about 152 live registers fit the budget of 255}}
    %tile = ttng.tmem_load %acc : !acc -> !tile
    tt.return %tile : !tile
  }

  // The partition has 80 registers, and the default region the rest.
  // CHECK-LABEL: @partitions
  // CHECK:      default
  // CHECK-NEXT: ttng.tmem_load %acc
  // CHECK:      partition0
  // CHECK:      ttng.tmem_load {{.*}} -> tensor<128x32xf32
  tt.func @partitions(%acc: !acc, %wanted: i1) {
    ttg.warp_specialize(%acc, %wanted) attributes {requestedRegisters = array<i32: 80>}
    default {
      // expected-remark @below {{fit the budget of 255}}
      %tile = ttng.tmem_load %acc : !acc -> !tile
      // expected-remark @below {{fit the budget of 255}}
      ttng.tmem_store %tile, %acc, %wanted : !tile -> !acc
      ttg.warp_yield
    }
    partition0(%own: !acc, %go: i1) num_warps(4) {
      // expected-remark @below {{for a budget of 80}}
      %tile = ttng.tmem_load %own : !acc -> !tile
      %negated = arith.negf %tile : !tile
      ttng.tmem_store %negated, %own, %go : !tile -> !acc
      ttg.warp_return
    } : (!acc, i1) -> ()
    tt.return
  }
}
