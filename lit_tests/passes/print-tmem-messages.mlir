// RUN: warploom-opt %s --split-input-file --verify-diagnostics --print-tmem-messages

// A tile that needs more than one message of 128 registers gets messages of 64.
#regs = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [0, 64], [0, 128]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [64, 0]], block = []}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 256, colStride = 1>
!acc = !ttg.memdesc<128x256xf32, #tmem, #ttng.tensor_memory, mutable>
!tile = tensor<128x256xf32, #regs>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  tt.func @uncapped(%acc: !acc) {
    // expected-remark @below {{4 x tcgen05.ld.32x32b.x64 of 64 registers, at 0, 64, 128, 192 (budget 256)}}
    %tile = ttng.tmem_load %acc : !acc -> !tile
    tt.return
  }
}

// -----

// Under a cap, a message has at most half of it. An empty allocation moves nothing.
#regs = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [64, 0]], block = []}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 64, colStride = 1>
!acc = !ttg.memdesc<128x64xf32, #tmem, #ttng.tensor_memory, mutable>
!tile = tensor<128x64xf32, #regs>
module attributes {ttg.maxnreg = 80 : i32, "ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  tt.func @capped(%tile: !tile) {
    %empty = ttng.tmem_alloc : () -> !acc
    // expected-remark @below {{2 x tcgen05.st.32x32b.x32 of 32 registers, at 0, 32 (budget 80)}}
    %filled = ttng.tmem_alloc %tile : (!tile) -> !acc
    tt.return
  }
}

// -----

// With 64 rows, the upper lanes take the other half of the columns.
#regs = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [0, 64]], warp = [[16, 0], [32, 0]], block = []}>
#tmem = #ttng.tensor_memory_encoding<blockM = 64, blockN = 128, colStride = 1>
!acc = !ttg.memdesc<64x128xf32, #tmem, #ttng.tensor_memory, mutable>
!tile = tensor<64x128xf32, #regs>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:100", "ttg.threads-per-warp" = 32 : i32} {
  tt.func @block_m_64(%acc: !acc, %tile: !tile, %wanted: i1) {
    // expected-remark @below {{1 x tcgen05.st.16x32bx2.x64 of 64 registers, at 0; upper lanes at +64}}
    ttng.tmem_store %tile, %acc, %wanted : !tile -> !acc
    tt.return
  }
}
