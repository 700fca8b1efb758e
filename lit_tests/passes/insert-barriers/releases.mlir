// RUN: warploom-opt %s --insert-barriers | FileCheck %s
// RUN: warploom-opt %s --insert-barriers --triton-release=3.7 | FileCheck %s --check-prefix=NAMED

// The module may be from 3.6, which has no `ttg.barrier`.
// CHECK: ttg.local_alloc
// CHECK-NEXT: gpu.barrier
// NAMED: ttg.local_alloc
// NAMED-NEXT: ttg.barrier local

#line = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#pairs = #ttg.blocked<{sizePerThread = [2], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!buffer = !ttg.memdesc<256xi32, #plain, #ttg.shared_memory>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @kernel() {
    %range = tt.make_range {start = 0 : i32, end = 256 : i32} : tensor<256xi32, #line>
    %buffer = ttg.local_alloc %range : (tensor<256xi32, #line>) -> !buffer
    %back = ttg.local_load %buffer : !buffer -> tensor<256xi32, #pairs>
    tt.return
  }
}
