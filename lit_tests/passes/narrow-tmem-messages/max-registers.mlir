// RUN: warploom-opt %s --triton-release=3.9 --split-input-file --verify-diagnostics --narrow-tmem-messages=max-registers=32 | FileCheck %s

#regs = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [64, 0]], block = []}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>
!acc = !ttg.memdesc<128x64xf32, #tmem, #ttng.tensor_memory, mutable>
!tile = tensor<128x64xf32, #regs>
#pairs = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [0, 64]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [64, 0]], block = []}>
!packed = !ttg.memdesc<128x128xf16, #tmem, #ttng.tensor_memory>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  // CHECK-LABEL: @joins_in_registers
  // CHECK: %[[LOW:.*]] = ttng.tmem_load {{.*}} -> tensor<128x32xf32
  // CHECK: ttng.tmem_subslice %acc {offset = 32 : i32}
  // CHECK: %[[HIGH:.*]] = ttng.tmem_load
  // CHECK: tt.join %[[LOW]], %[[HIGH]]
  tt.func @joins_in_registers(%acc: !acc) -> !tile {
    %tile = ttng.tmem_load %acc : !acc -> !tile
    tt.return %tile : !tile
  }

  // CHECK-LABEL: @splits_in_registers
  // CHECK: %[[HALVES:.*]]:2 = tt.split
  // CHECK: %[[LOW:.*]] = ttg.convert_layout %[[HALVES]]#0
  // CHECK: %[[HIGH:.*]] = ttg.convert_layout %[[HALVES]]#1
  // CHECK: ttng.tmem_store %[[LOW]], %{{.*}}, %wanted : tensor<128x32xf32
  // CHECK: %[[RIGHT:.*]] = ttng.tmem_subslice %acc {offset = 32 : i32}
  // CHECK: ttng.tmem_store %[[HIGH]], %[[RIGHT]], %wanted
  tt.func @splits_in_registers(%acc: !acc, %tile: !tile, %wanted: i1) {
    ttng.tmem_store %tile, %acc, %wanted : !tile -> !acc
    tt.return
  }

  // Two 16-bit elements share a register, so a piece has 64 columns. The buffer becomes mutable.
  // CHECK-LABEL: @packed_allocation
  // CHECK:         ttng.tmem_alloc : () -> {{.*}}, mutable>
  // CHECK-COUNT-2: ttng.tmem_store {{.*}} : tensor<128x64xf16
  tt.func @packed_allocation(%tile: tensor<128x128xf16, #pairs>) {
    %buffer = ttng.tmem_alloc %tile : (tensor<128x128xf16, #pairs>) -> !packed
    tt.return
  }

  // CHECK-LABEL: @type_must_stay
  // CHECK-NEXT: ttng.tmem_alloc %tile
  tt.func @type_must_stay(%tile: tensor<128x128xf16, #pairs>) -> !packed {
    // expected-warning @below {{its messages keep 64 registers: the buffer goes where its type cannot become mutable}}
    %buffer = ttng.tmem_alloc %tile : (tensor<128x128xf16, #pairs>) -> !packed
    tt.return %buffer : !packed
  }
}

// -----

#regs = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [64, 0], [0, 64]], block = []}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 128, colStride = 1>
!acc = !ttg.memdesc<128x128xf32, #tmem, #ttng.tensor_memory, mutable>
!tile = tensor<128x128xf32, #regs>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  // Each warpgroup has half of the columns. Read as 256 rows, both have a share of each piece.
  // CHECK-LABEL: @two_warpgroups
  // CHECK:         ttg.memdesc_reinterpret %acc {{.*}} -> !ttg.memdesc<256x64xf32
  // CHECK-COUNT-2: ttng.tmem_load {{.*}} -> tensor<256x32xf32
  tt.func @two_warpgroups(%acc: !acc) -> !tile {
    %tile = ttng.tmem_load %acc : !acc -> !tile
    tt.return %tile : !tile
  }
}

// -----

#regs = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [0, 64]], warp = [[16, 0], [32, 0]], block = []}>
#tmem = #ttng.tensor_memory_encoding<blockM = 64, blockN = 128, colStride = 1>
!acc = !ttg.memdesc<64x128xf32, #tmem, #ttng.tensor_memory, mutable>
!tile = tensor<64x128xf32, #regs>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  // With 64 rows, the upper lanes take half of each piece, and a shuffle sorts them out.
  // CHECK-LABEL: @block_m_64
  // CHECK-COUNT-2: ttng.tmem_load {{.*}} -> tensor<64x64xf32
  // CHECK:         ttg.convert_layout
  tt.func @block_m_64(%acc: !acc) -> !tile {
    %tile = ttng.tmem_load %acc : !acc -> !tile
    tt.return %tile : !tile
  }
}

// -----

#regs = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [0, 64]], warp = [[16, 0], [32, 0], [0, 128]], block = []}>
#tmem = #ttng.tensor_memory_encoding<blockM = 64, blockN = 256, colStride = 1>
!acc = !ttg.memdesc<64x256xf32, #tmem, #ttng.tensor_memory, mutable>
!tile = tensor<64x256xf32, #regs>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  // CHECK-LABEL: @never_through_shared_memory
  // CHECK-NEXT: ttng.tmem_load %acc
  tt.func @never_through_shared_memory(%acc: !acc) -> !tile {
    // expected-warning @below {{its pieces would have to pass between threads through shared memory}}
    %tile = ttng.tmem_load %acc : !acc -> !tile
    tt.return %tile : !tile
  }
}
