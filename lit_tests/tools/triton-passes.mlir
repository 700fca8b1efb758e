// Triton's passes run among ours, with their options, and the printing flags know their names.
// REQUIRES: triton
// RUN: warploom-opt %s -p 'triton:cse,convert-triton-to-tritongpu{target=cuda:90 num-warps=2},canonicalize,tritongpu-coalesce' \
// RUN:   --mlir-print-ir-after=triton:cse,triton:tritongpu-coalesce --mlir-print-ir-after-change 2> %t.log | FileCheck %s
// RUN: FileCheck %s --check-prefix=LOG < %t.log

// LOG:     IR Dump After Cse (triton:cse)
// LOG-NOT: (canonicalize)
// LOG:     IR Dump After TritongpuCoalesce (tritongpu-coalesce)

// CHECK:     #[[WIDE:.*]] = #ttg.blocked<{sizePerThread = [4], threadsPerWarp = [32], warpsPerCTA = [2]
// CHECK:     ttg.target = "cuda:90"
// CHECK:     tt.make_range
// CHECK-NOT: tt.make_range
// CHECK:     tt.store {{.*}} #[[WIDE]]>
// CHECK-NOT: loc(
tt.func public @count(%out: !tt.ptr<i32> {tt.divisibility = 16 : i32}) {
  %index = tt.make_range {end = 512 : i32, start = 0 : i32} : tensor<512xi32>
  %value = tt.make_range {end = 512 : i32, start = 0 : i32} : tensor<512xi32>
  %base = tt.splat %out : !tt.ptr<i32> -> tensor<512x!tt.ptr<i32>>
  %cells = tt.addptr %base, %index : tensor<512x!tt.ptr<i32>>, tensor<512xi32>
  tt.store %cells, %value : tensor<512x!tt.ptr<i32>>
  tt.return
}
