// REQUIRES: triton
// RUN: env TRITON_DEFAULT_FP_FUSION=1 warploom-opt %s --split-input-file --optimize --remarks 2>&1 >/dev/null | FileCheck %s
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
