// RUN: warploom-opt %s --minimize-sync | FileCheck %s
// RUN: warploom-opt %s --minimize-sync --triton-release=3.8 | FileCheck %s
// RUN: warploom-opt %s --minimize-sync --triton-release=3.9 | FileCheck %s --check-prefix=NEWEST

// Only 3.9 has a barrier of its own before a releasing atomic.
// CHECK: ttg.barrier all
// NEWEST: tt.store
// NEWEST-NEXT: tt.atomic_rmw

#line = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel(%data: !tt.ptr<i32>, %lock: !tt.ptr<i32>) {
    %c0 = arith.constant 0 : i32
    %true = arith.constant true
    %range = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32, #line>
    %base = tt.splat %data : !tt.ptr<i32> -> tensor<128x!tt.ptr<i32>, #line>
    %at = tt.addptr %base, %range : tensor<128x!tt.ptr<i32>, #line>, tensor<128xi32, #line>
    tt.store %at, %range : tensor<128x!tt.ptr<i32>, #line>
    ttg.barrier all
    %was = tt.atomic_rmw exch, acq_rel, gpu, %lock, %c0, %true : (!tt.ptr<i32>, i32, i1) -> i32
    tt.return
  }
}
