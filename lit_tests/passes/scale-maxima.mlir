// RUN: warploom-opt %s --scale-maxima | FileCheck %s
// RUN: warploom-opt %s --scale-maxima --remarks -o %t 2>&1 | FileCheck %s --check-prefix=WHY

#lanes = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
!row = tensor<512xf32, #lanes>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {

// The new product is rounded, as the largest of the old ones was.
// CHECK-LABEL: @softmax
// CHECK: %[[PEAK:.*]] = "tt.reduce"(%x)
// CHECK: %[[SCALED:.*]] = tt.elementwise_inline_asm "mul.rn.f32 $0, $1, $2;" {{.*}} %[[PEAK]],
// CHECK: tt.splat %[[SCALED]]
// WHY: remark: scaled afterwards
tt.func @softmax(%x: !row) -> !row {
  %c = arith.constant dense<1.44> : !row
  %y = arith.mulf %c, %x : !row
  %peak = "tt.reduce"(%y) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %m = arith.maxnumf %a, %b : f32
    tt.reduce.return %m : f32
  }) : (!row) -> f32
  %peaks = tt.splat %peak : f32 -> !row
  %less = arith.subf %y, %peaks : !row
  tt.return %less : !row
}

// A factor below 0 would turn the order round.
// CHECK-LABEL: @negative
// CHECK: "tt.reduce"(%y)
// WHY: remark: not scaled afterwards: the factor is not known to be above 0
tt.func @negative(%x: !row) -> f32 {
  %c = arith.constant dense<-1.44> : !row
  %y = arith.mulf %x, %c : !row
  %peak = "tt.reduce"(%y) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %m = arith.maxnumf %a, %b : f32
    tt.reduce.return %m : f32
  }) : (!row) -> f32
  tt.return %peak : f32
}

// CHECK-LABEL: @needed
// CHECK: "tt.reduce"(%y)
// WHY: remark: not scaled afterwards: the products are needed anyway
tt.func @needed(%x: !row) -> (f32, !row) {
  %c = arith.constant dense<1.44> : !row
  %y = arith.mulf %x, %c : !row
  %peak = "tt.reduce"(%y) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %m = arith.maxnumf %a, %b : f32
    tt.reduce.return %m : f32
  }) : (!row) -> f32
  tt.return %peak, %y : f32, !row
}

// LLVM would sink the products into the branch, and fuse them there.
// CHECK-LABEL: @branch
// CHECK: "tt.reduce"(%y)
// WHY: remark: not scaled afterwards: LLVM might fuse otherwise
tt.func @branch(%x: !row, %if: i1) -> (f32, !row) {
  %c = arith.constant dense<1.44> : !row
  %y = arith.mulf %x, %c : !row
  %peak = "tt.reduce"(%y) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %m = arith.maxnumf %a, %b : f32
    tt.reduce.return %m : f32
  }) : (!row) -> f32
  %z = scf.if %if -> !row {
    %less = arith.subf %y, %x : !row
    scf.yield %less : !row
  } else {
    scf.yield %x : !row
  }
  tt.return %peak, %z : f32, !row
}

// A sum of rounded products is not the rounded product of their sum.
// CHECK-LABEL: @sum
// CHECK: "tt.reduce"(%y)
tt.func @sum(%x: !row) -> f32 {
  %c = arith.constant dense<1.44> : !row
  %y = arith.mulf %x, %c : !row
  %total = "tt.reduce"(%y) <{axis = 0 : i32}> ({
  ^bb0(%a: f32, %b: f32):
    %m = arith.addf %a, %b : f32
    tt.reduce.return %m : f32
  }) : (!row) -> f32
  tt.return %total : f32
}
}
