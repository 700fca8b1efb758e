// REQUIRES: triton
// RUN: env TRITON_DEFAULT_FP_FUSION=1 warploom-opt %s --split-input-file --optimize --remarks 2>&1 >/dev/null | FileCheck %s
// RUN: env TRITON_DEFAULT_FP_FUSION=1 warploom-opt %s --split-input-file -p "optimize{ctas=1}" | FileCheck %s --check-prefix=ALONE
// RUN: env TRITON_DEFAULT_FP_FUSION=1 warploom-opt %s --split-input-file --keep-rounding | FileCheck %s --check-prefix=FUSED
// RUN: env TRITON_DEFAULT_FP_FUSION=0 warploom-opt %s --split-input-file --keep-rounding | FileCheck %s --check-prefix=UNFUSED

// A trip of almost no work waits for memory. Of the two products, LLVM fuses one, if it may.
// CHECK-DAG: remark: prefetching should give
// CHECK-DAG: remark: chose {{.*}}prefetch-loads
// FUSED-LABEL: @blend
// FUSED-DAG:   tt.elementwise_inline_asm "mul.rn.f32 $0, $1, $2;"
// FUSED-DAG:   arith.mulf
// UNFUSED-LABEL: @blend
// UNFUSED-NOT: mul.rn
// UNFUSED:     tt.return
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 1 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @blend(%x: !tt.ptr<f32>, %a: f32, %b: f32, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %last = scf.for %i = %c0 to %n step %c1 iter_args(%state = %a) -> (f32) : i32 {
      %at = tt.addptr %x, %i : !tt.ptr<f32>, i32
      %value = tt.load %at : !tt.ptr<f32>
      %old = arith.mulf %state, %a : f32
      %new = arith.mulf %value, %b : f32
      %next = arith.addf %old, %new : f32
      scf.yield %next : f32
    }
    tt.store %x, %last : !tt.ptr<f32>
    tt.return
  }
}

// -----

// A queue of these tiles would spill. The product that is handed on is kept from the next trip's sum.
// CHECK: remark: not prefetched: there is no room for 64 more registers
// CHECK: remark: left as it is
// FUSED-LABEL: @wide
// FUSED:       %[[ROUNDED:.*]] = tt.elementwise_inline_asm "mul.rn.f32
// FUSED-NEXT:  scf.yield %[[ROUNDED]]
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [16], order = [0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 16 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @wide(%x: !tt.ptr<f32>, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c1 = arith.constant 1 : i32
    %one = arith.constant dense<1.0> : tensor<32768xf32, #row>
    %column = tt.make_range {end = 32768 : i32, start = 0 : i32} : tensor<32768xi32, #row>
    %base = tt.splat %x : !tt.ptr<f32> -> tensor<32768x!tt.ptr<f32>, #row>
    %at = tt.addptr %base, %column : tensor<32768x!tt.ptr<f32>, #row>, tensor<32768xi32, #row>
    %last = scf.for %i = %c0 to %n step %c1 iter_args(%state = %one) -> (tensor<32768xf32, #row>) : i32 {
      %value = tt.load %at : tensor<32768x!tt.ptr<f32>, #row>
      %sum = arith.addf %state, %value : tensor<32768xf32, #row>
      %next = arith.mulf %sum, %value : tensor<32768xf32, #row>
      scf.yield %next : tensor<32768xf32, #row>
    }
    tt.store %at, %last : tensor<32768x!tt.ptr<f32>, #row>
    tt.return
  }
}

// -----

// On a large grid other CTAs hide this loop's waits, and a deep queue would only crowd them out.
// CHECK: remark: dropped merge-reductions: {{.*}} CTAs on a multiprocessor hide each other's barriers
// CHECK: remark: dropped prefetch-loads{{.*}}CTAs, not 8, and a large grid would run at 1.00x
// CHECK: remark: chose prefetch-loads{depth=1 loops=1}
// ALONE-LABEL: @moments
// ALONE:       tt.load
// ALONE:       scf.for
// ALONE:       "tt.reduce"(%{{[^,)]*}}, %
#row = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [8], order = [0]}>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 8 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @moments(%x: !tt.ptr<f32> {tt.divisibility = 16 : i32}, %n: i32) {
    %c0 = arith.constant 0 : i32
    %width = arith.constant 4096 : i32
    %zero = arith.constant 0.0 : f32
    %column = tt.make_range {end = 4096 : i32, start = 0 : i32} : tensor<4096xi32, #row>
    %last:2 = scf.for %i = %c0 to %n step %width iter_args(%sum = %zero, %peak = %zero) -> (f32, f32) : i32 {
      %start = tt.addptr %x, %i : !tt.ptr<f32>, i32
      %base = tt.splat %start : !tt.ptr<f32> -> tensor<4096x!tt.ptr<f32>, #row>
      %at = tt.addptr %base, %column : tensor<4096x!tt.ptr<f32>, #row>, tensor<4096xi32, #row>
      %value = tt.load %at : tensor<4096x!tt.ptr<f32>, #row>
      %total = "tt.reduce"(%value) <{axis = 0 : i32}> ({
      ^bb0(%a: f32, %b: f32):
        %c = arith.addf %a, %b : f32
        tt.reduce.return %c : f32
      }) : (tensor<4096xf32, #row>) -> f32
      %most = "tt.reduce"(%value) <{axis = 0 : i32}> ({
      ^bb0(%a: f32, %b: f32):
        %c = arith.maxnumf %a, %b : f32
        tt.reduce.return %c : f32
      }) : (tensor<4096xf32, #row>) -> f32
      %more = arith.addf %sum, %total : f32
      %higher = arith.maxnumf %peak, %most : f32
      scf.yield %more, %higher : f32, f32
    }
    %ratio = arith.divf %last#0, %last#1 : f32
    tt.store %x, %ratio : !tt.ptr<f32>
    tt.return
  }
}
