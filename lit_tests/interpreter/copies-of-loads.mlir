// RUN: not warploom interpret %s --split-input-file --grid 1 --arg x=range:64 2>&1 | FileCheck %s

// Both warps load what the first overwrites. A branch and a loop hand the copy on, but to no effect.
// CHECK: x = [0, 4, 8,
#rows = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [2], order = [0]}>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "cuda:90"} {
  tt.func @handed_on(%x: !tt.ptr<i32>) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %c2 = arith.constant 2 : i32
    %true = arith.constant true
    %i = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32, #rows>
    %base = tt.splat %x : !tt.ptr<i32> -> tensor<32x!tt.ptr<i32>, #rows>
    %at = tt.addptr %base, %i : tensor<32x!tt.ptr<i32>, #rows>, tensor<32xi32, #rows>
    %old = tt.load %at : tensor<32x!tt.ptr<i32>, #rows>
    %picked = scf.if %true -> tensor<32xi32, #rows> {
      scf.yield %old : tensor<32xi32, #rows>
    } else {
      scf.yield %i : tensor<32xi32, #rows>
    }
    %new = scf.for %k = %c0 to %c2 step %c1 iter_args(%sum = %picked) -> tensor<32xi32, #rows> : i32 {
      %twice = arith.addi %sum, %sum : tensor<32xi32, #rows>
      scf.yield %twice : tensor<32xi32, #rows>
    }
    tt.store %at, %new : tensor<32x!tt.ptr<i32>, #rows>
    tt.return
  }
}

// -----

// After the branch, the second warp's copy goes into elements that it alone holds.
#rows = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [2], order = [0]}>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "cuda:90"} {
  tt.func @spread(%x: !tt.ptr<i32>) {
    %c1 = arith.constant 1 : i32
    %true = arith.constant true
    %old = tt.load %x : !tt.ptr<i32>
    %picked = scf.if %true -> i32 {
      %more = arith.addi %old, %c1 : i32
      scf.yield %more : i32
    } else {
      scf.yield %c1 : i32
    }
    %i = tt.make_range {start = 0 : i32, end = 64 : i32} : tensor<64xi32, #rows>
    %base = tt.splat %x : !tt.ptr<i32> -> tensor<64x!tt.ptr<i32>, #rows>
    %at = tt.addptr %base, %i : tensor<64x!tt.ptr<i32>, #rows>, tensor<64xi32, #rows>
    %new = tt.splat %picked : i32 -> tensor<64xi32, #rows>
    // CHECK: :[[# @LINE + 1]]:5: error: missing barrier: {{.*}} which another warp reads
    tt.store %at, %new : tensor<64x!tt.ptr<i32>, #rows>
    tt.return
  }
}

// -----

// The loop hands the copy on, but it is also a bound.
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "cuda:90"} {
  tt.func @bound(%x: !tt.ptr<i32>) {
    %c1 = arith.constant 1 : i32
    %old = tt.load %x : !tt.ptr<i32>
    %last = scf.for %k = %old to %c1 step %c1 iter_args(%kept = %old) -> i32 : i32 {
      scf.yield %kept : i32
    }
    // CHECK: :[[# @LINE + 1]]:5: error: missing barrier: {{.*}} which another warp reads
    tt.store %x, %c1 : !tt.ptr<i32>
    tt.return
  }
}

// -----

// Each warp sums its own copy, since no warp has to meet another for that.
#rows = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [2], order = [0]}>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "cuda:90"} {
  tt.func @summed(%x: !tt.ptr<i32>) {
    %i = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32, #rows>
    %base = tt.splat %x : !tt.ptr<i32> -> tensor<32x!tt.ptr<i32>, #rows>
    %at = tt.addptr %base, %i : tensor<32x!tt.ptr<i32>, #rows>, tensor<32xi32, #rows>
    %old = tt.load %at : tensor<32x!tt.ptr<i32>, #rows>
    %zeros = arith.constant dense<0> : tensor<32xi32, #rows>
    // CHECK: :[[# @LINE + 1]]:5: error: missing barrier: {{.*}} which another warp reads
    tt.store %at, %zeros : tensor<32x!tt.ptr<i32>, #rows>
    %sum = "tt.reduce"(%old) <{axis = 0 : i32}> ({
    ^bb0(%l: i32, %r: i32):
      %s = arith.addi %l, %r : i32
      tt.reduce.return %s : i32
    }) : (tensor<32xi32, #rows>) -> i32
    %wide = tt.splat %sum : i32 -> tensor<64xi32, #rows>
    tt.return
  }
}

// -----

// Nor for this conversion, after which each has a half of its own.
#rows = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [2], order = [0]}>
#halves = #ttg.linear<{register = [], lane = [[1], [2], [4], [8], [0]], warp = [[16]], block = []}>
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "cuda:90"} {
  tt.func @converted(%x: !tt.ptr<i32>) {
    %i = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32, #rows>
    %base = tt.splat %x : !tt.ptr<i32> -> tensor<32x!tt.ptr<i32>, #rows>
    %at = tt.addptr %base, %i : tensor<32x!tt.ptr<i32>, #rows>, tensor<32xi32, #rows>
    %old = tt.load %at : tensor<32x!tt.ptr<i32>, #rows>
    %zeros = arith.constant dense<0> : tensor<32xi32, #rows>
    // CHECK: :[[# @LINE + 1]]:5: error: missing barrier: {{.*}} which another warp reads
    tt.store %at, %zeros : tensor<32x!tt.ptr<i32>, #rows>
    %moved = ttg.convert_layout %old : tensor<32xi32, #rows> -> tensor<32xi32, #halves>
    tt.return
  }
}

// -----

// Every thread runs inline PTX, on its own copy.
module attributes {"ttg.num-warps" = 2 : i32, ttg.target = "cuda:90"} {
  tt.func @inline_ptx(%x: !tt.ptr<i32>) {
    %c1 = arith.constant 1 : i32
    %old = tt.load %x : !tt.ptr<i32>
    // CHECK: :[[# @LINE + 1]]:5: error: missing barrier: {{.*}} which another warp reads
    tt.store %x, %c1 : !tt.ptr<i32>
    %next = tt.addptr %x, %c1 : !tt.ptr<i32>, i32
    %none = tt.elementwise_inline_asm "red.global.add.s32 [$1], $2; mov.u32 $0, 0;" {constraints = "=r,l,r", packed_element = 1 : i32, pure = false} %next, %old : !tt.ptr<i32>, i32 -> i32
    tt.return
  }
}

// -----

// Each CTA keeps its copy in its own shared memory.
#rows = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [1], order = [0], CGALayout = [[0]]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0], CGALayout = [[0]]}>
module attributes {"ttg.num-warps" = 1 : i32, "ttg.num-ctas" = 2 : i32, ttg.target = "cuda:90"} {
  tt.func @buffered(%x: !tt.ptr<i32>) {
    %i = tt.make_range {start = 0 : i32, end = 32 : i32} : tensor<32xi32, #rows>
    %base = tt.splat %x : !tt.ptr<i32> -> tensor<32x!tt.ptr<i32>, #rows>
    %at = tt.addptr %base, %i : tensor<32x!tt.ptr<i32>, #rows>, tensor<32xi32, #rows>
    // CHECK: :[[# @LINE + 1]]:12: error: missing barrier
    %old = tt.load %at : tensor<32x!tt.ptr<i32>, #rows>
    %zeros = arith.constant dense<0> : tensor<32xi32, #rows>
    tt.store %at, %zeros : tensor<32x!tt.ptr<i32>, #rows>
    %buffer = ttg.local_alloc : () -> !ttg.memdesc<32xi32, #plain, #ttg.shared_memory, mutable>
    ttg.local_store %old, %buffer : tensor<32xi32, #rows> -> !ttg.memdesc<32xi32, #plain, #ttg.shared_memory, mutable>
    tt.return
  }
}
