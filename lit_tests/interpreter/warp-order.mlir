// RUN: not warploom interpret %s --split-input-file --grid 1 --arg x=zeros:128 2>&1 | FileCheck %s

// One lane overwrites what another reads.
#rows = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
#pairs = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
module attributes {"ttg.num-warps" = 1 : i32, ttg.shared = 1024 : i32, ttg.target = "cuda:90"} {
  tt.func @unordered(%x: !tt.ptr<i32>) {
    %a_i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #rows>
    %a_x = tt.splat %x : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #rows>
    %a = tt.addptr %a_x, %a_i : tensor<64x!tt.ptr<i32>, #rows>, tensor<64xi32, #rows>
    %b_i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #pairs>
    %b_x = tt.splat %x : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #pairs>
    %b = tt.addptr %b_x, %b_i : tensor<64x!tt.ptr<i32>, #pairs>, tensor<64xi32, #pairs>
    %old = tt.load %a : tensor<64x!tt.ptr<i32>, #rows>
    // CHECK: :[[# @LINE + 1]]:5: error: missing barrier
    tt.store %b, %b_i : tensor<64x!tt.ptr<i32>, #pairs>
    tt.return
  }
}

// -----

// A conversion by shuffles orders the two.
// CHECK: x = [0, 1, 2,
#rows = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
#pairs = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
module attributes {"ttg.num-warps" = 1 : i32, ttg.shared = 1024 : i32, ttg.target = "cuda:90"} {
  tt.func @shuffled(%x: !tt.ptr<i32>) {
    %a_i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #rows>
    %a_x = tt.splat %x : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #rows>
    %a = tt.addptr %a_x, %a_i : tensor<64x!tt.ptr<i32>, #rows>, tensor<64xi32, #rows>
    %b_i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #pairs>
    %b_x = tt.splat %x : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #pairs>
    %b = tt.addptr %b_x, %b_i : tensor<64x!tt.ptr<i32>, #pairs>, tensor<64xi32, #pairs>
    %old = tt.load %a : tensor<64x!tt.ptr<i32>, #rows>
    %moved = ttg.convert_layout %a_i : tensor<64xi32, #rows> -> tensor<64xi32, #pairs>
    tt.store %b, %b_i : tensor<64x!tt.ptr<i32>, #pairs>
    tt.return
  }
}

// -----

// So does a reduction across the lanes.
// CHECK: x = [0, 1, 2,
#rows = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
#pairs = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
module attributes {"ttg.num-warps" = 1 : i32, ttg.shared = 1024 : i32, ttg.target = "cuda:90"} {
  tt.func @reduced(%x: !tt.ptr<i32>) {
    %a_i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #rows>
    %a_x = tt.splat %x : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #rows>
    %a = tt.addptr %a_x, %a_i : tensor<64x!tt.ptr<i32>, #rows>, tensor<64xi32, #rows>
    %b_i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #pairs>
    %b_x = tt.splat %x : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #pairs>
    %b = tt.addptr %b_x, %b_i : tensor<64x!tt.ptr<i32>, #pairs>, tensor<64xi32, #pairs>
    %old = tt.load %a : tensor<64x!tt.ptr<i32>, #rows>
    %sum = "tt.reduce"(%old) <{axis = 0 : i32}> ({
    ^bb0(%l: i32, %r: i32):
      %s = arith.addi %l, %r : i32
      tt.reduce.return %s : i32
    }) : (tensor<64xi32, #rows>) -> i32
    tt.store %b, %b_i : tensor<64x!tt.ptr<i32>, #pairs>
    tt.return
  }
}

// -----

// A shuffle does not make a write visible.
#rows = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
#pairs = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
module attributes {"ttg.num-warps" = 1 : i32, ttg.shared = 1024 : i32, ttg.target = "cuda:90"} {
  tt.func @written(%x: !tt.ptr<i32>) {
    %a_i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #rows>
    %a_x = tt.splat %x : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #rows>
    %a = tt.addptr %a_x, %a_i : tensor<64x!tt.ptr<i32>, #rows>, tensor<64xi32, #rows>
    %b_i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #pairs>
    %b_x = tt.splat %x : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #pairs>
    %b = tt.addptr %b_x, %b_i : tensor<64x!tt.ptr<i32>, #pairs>, tensor<64xi32, #pairs>
    tt.store %a, %a_i : tensor<64x!tt.ptr<i32>, #rows>
    %moved = ttg.convert_layout %a_i : tensor<64xi32, #rows> -> tensor<64xi32, #pairs>
    // CHECK: :[[# @LINE + 1]]:12: error: missing barrier
    %new = tt.load %b : tensor<64x!tt.ptr<i32>, #pairs>
    tt.return
  }
}

// -----

// The warp barrier of a conversion through scratch does.
// CHECK: x = [0, 1, 2,
#rows = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
#pairs = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [1], order = [0]}>
module attributes {"ttg.num-warps" = 1 : i32, ttg.shared = 1024 : i32, ttg.target = "cuda:90"} {
  tt.func @met(%x: !tt.ptr<i32>) {
    %a_i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #rows>
    %a_x = tt.splat %x : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #rows>
    %a = tt.addptr %a_x, %a_i : tensor<64x!tt.ptr<i32>, #rows>, tensor<64xi32, #rows>
    %b_i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #pairs>
    %b_x = tt.splat %x : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #pairs>
    %b = tt.addptr %b_x, %b_i : tensor<64x!tt.ptr<i32>, #pairs>, tensor<64xi32, #pairs>
    tt.store %a, %a_i : tensor<64x!tt.ptr<i32>, #rows>
    %moved = ttg.convert_layout %a_i {allocation.offset = 0 : i32} : tensor<64xi32, #rows> -> tensor<64xi32, #pairs>
    %new = tt.load %b : tensor<64x!tt.ptr<i32>, #pairs>
    tt.return
  }
}

// -----

// But a warp barrier does not order two warps.
#rows = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [2], order = [0]}>
#pairs = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [2], order = [0]}>
module attributes {"ttg.num-warps" = 2 : i32, ttg.shared = 1024 : i32, ttg.target = "cuda:90"} {
  tt.func @two_warps(%x: !tt.ptr<i32>) {
    %a_i = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32, #rows>
    %a_x = tt.splat %x : !tt.ptr<i32> -> tensor<128x!tt.ptr<i32>, #rows>
    %a = tt.addptr %a_x, %a_i : tensor<128x!tt.ptr<i32>, #rows>, tensor<128xi32, #rows>
    %b_i = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32, #pairs>
    %b_x = tt.splat %x : !tt.ptr<i32> -> tensor<128x!tt.ptr<i32>, #pairs>
    %b = tt.addptr %b_x, %b_i : tensor<128x!tt.ptr<i32>, #pairs>, tensor<128xi32, #pairs>
    tt.store %a, %a_i : tensor<128x!tt.ptr<i32>, #rows>
    %none = tt.elementwise_inline_asm "bar.warp.sync -1; mov.b32 $0, 0;" {constraints = "=r", packed_element = 1 : i32, pure = false} -> i32
    // CHECK: :[[# @LINE + 1]]:12: error: missing barrier
    %new = tt.load %b : tensor<128x!tt.ptr<i32>, #pairs>
    tt.return
  }
}
