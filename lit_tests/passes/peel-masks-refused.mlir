// RUN: warploom-opt %s --split-input-file --peel-masks --remarks --verify-diagnostics | FileCheck %s

// Nothing worthwhile would go.
// CHECK-LABEL: @scalar_predicate
// CHECK-NOT: masks_peeled
tt.func @scalar_predicate(%x: tensor<128x!tt.ptr<i32>>, %y: tensor<128xi32>, %m: i32, %n: i32) {
  %c1 = arith.constant 1 : i32
  // expected-remark @below {{no mask has an edge that moves from trip to trip}}
  scf.for %i = %c1 to %n step %c1 : i32 {
    %early = arith.cmpi slt, %i, %m : i32
    %mask = tt.splat %early : i1 -> tensor<128xi1>
    tt.store %x, %y, %mask : tensor<128x!tt.ptr<i32>>
  }
  tt.return
}

// -----

// The offsets jump by what is loaded, as in block-sparse attention.
// CHECK-LABEL: @sparse
// CHECK-NOT: masks_peeled
!ints = tensor<128xi32>
tt.func @sparse(%x: tensor<128x!tt.ptr<i32>>, %jumps: !tt.ptr<i32>, %n: i32) {
  %c1 = arith.constant 1 : i32
  %cols = tt.make_range {start = 0 : i32, end = 128 : i32} : !ints
  %ends = tt.splat %n : i32 -> !ints
  // expected-remark @below {{its mask is not affine in the trip}}
  scf.for %i = %c1 to %n step %c1 iter_args(%offs = %cols) -> (!ints) : i32 {
    // expected-note @below {{because of this op}}
    %mask = arith.cmpi slt, %offs, %ends : !ints
    tt.store %x, %offs, %mask : tensor<128x!tt.ptr<i32>>
    %jump = tt.load %jumps : !tt.ptr<i32>
    %by = tt.splat %jump : i32 -> !ints
    %next = arith.addi %offs, %by : !ints
    scf.yield %next : !ints
  }
  tt.return
}

// -----

// The loop starts on the diagonal, so a copy with no mask would never run.
// CHECK-LABEL: @diagonal
// CHECK-NOT: masks_peeled
!ints = tensor<128xi32>
tt.func @diagonal(%x: tensor<128x!tt.ptr<i32>>, %block: i32, %n: i32) {
  %c64 = arith.constant 64 : i32
  %c128 = arith.constant 128 : i32
  %top = arith.muli %block, %c128 : i32
  %tiles = arith.divsi %top, %c64 : i32
  %first = arith.muli %tiles, %c64 : i32
  %cols = tt.make_range {start = 0 : i32, end = 128 : i32} : !ints
  %row = tt.splat %top : i32 -> !ints
  // expected-remark @below {{a mask is needed in every trip}}
  scf.for %i = %first to %n step %c64 : i32 {
    %at = tt.splat %i : i32 -> !ints
    %offs = arith.addi %at, %cols : !ints
    %mask = arith.cmpi sge, %row, %offs : !ints
    // expected-note @below {{because of this op}}
    tt.store %x, %offs, %mask : tensor<128x!tt.ptr<i32>>
  }
  tt.return
}

// -----

// A quotient ends in a product, which no `mul.rn` can reach.
// CHECK-LABEL: @quotient
// CHECK-NOT: masks_peeled
!ints = tensor<128xi32>
!floats = tensor<128xf32>
tt.func @quotient(%x: !floats, %n: i32) -> !floats {
  %c128 = arith.constant 128 : i32
  %zeros = arith.constant dense<0.0> : !floats
  %cols = tt.make_range {start = 0 : i32, end = 128 : i32} : !ints
  %ends = tt.splat %n : i32 -> !ints
  // expected-remark @below {{each of its masks must stay}}
  %total = scf.for %i = %c128 to %n step %c128 iter_args(%sum = %x) -> (!floats) : i32 {
    %at = tt.splat %i : i32 -> !ints
    %offs = arith.addi %at, %cols : !ints
    %mask = arith.cmpi slt, %offs, %ends : !ints
    // expected-note @below {{because of this op}}
    %ratio = arith.divf %x, %sum : !floats
    // expected-remark @below {{a sum could take in the last product of this function}}
    %kept = arith.select %mask, %ratio, %zeros : tensor<128xi1>, !floats
    %next = arith.addf %sum, %kept : !floats
    scf.yield %next : !floats
  }
  tt.return %total : !floats
}

// -----

// With one use less, LLVM could fuse the other product of `%both`.
// CHECK-LABEL: @two_products
// CHECK-NOT: masks_peeled
!ints = tensor<128xi32>
!floats = tensor<128xf32>
tt.func @two_products(%x: !floats, %n: i32) -> !floats {
  %c128 = arith.constant 128 : i32
  %cols = tt.make_range {start = 0 : i32, end = 128 : i32} : !ints
  %ends = tt.splat %n : i32 -> !ints
  // expected-remark @below {{each of its masks must stay}}
  %total = scf.for %i = %c128 to %n step %c128 iter_args(%sum = %x) -> (!floats) : i32 {
    %at = tt.splat %i : i32 -> !ints
    %offs = arith.addi %at, %cols : !ints
    %mask = arith.cmpi slt, %offs, %ends : !ints
    %product = arith.mulf %x, %sum : !floats
    %square = arith.mulf %sum, %sum : !floats
    // expected-note @below {{because of this op}}
    %both = arith.addf %product, %square : !floats
    // expected-remark @below {{run keep-rounding first}}
    %next = arith.select %mask, %product, %both : tensor<128xi1>, !floats
    scf.yield %next : !floats
  }
  tt.return %total : !floats
}

// -----

// LLVM may unroll this loop, drop the select of the first trips, and fuse there.
// CHECK-LABEL: @short_and_constant
// CHECK-NOT: masks_peeled
!ints = tensor<128xi32>
!floats = tensor<128xf32>
tt.func @short_and_constant(%x: !floats) -> !floats {
  %c128 = arith.constant 128 : i32
  %n = arith.constant 500 : i32
  %ends = arith.constant dense<500> : !ints
  %zeros = arith.constant dense<0.0> : !floats
  %cols = tt.make_range {start = 0 : i32, end = 128 : i32} : !ints
  // expected-remark @below {{with constant bounds, what LLVM fuses cannot be foreseen}}
  %total = scf.for %i = %c128 to %n step %c128 iter_args(%sum = %x) -> (!floats) : i32 {
    %at = tt.splat %i : i32 -> !ints
    %offs = arith.addi %at, %cols : !ints
    %mask = arith.cmpi slt, %offs, %ends : !ints
    %product = arith.mulf %x, %sum : !floats
    // expected-note @below {{because of this op}}
    %kept = arith.select %mask, %product, %zeros : tensor<128xi1>, !floats
    %next = arith.addf %sum, %kept : !floats
    scf.yield %next : !floats
  }
  tt.return %total : !floats
}

// -----

// Warps would leave the first loop in different trips.
// CHECK-LABEL: @by_warp
// CHECK-NOT: masks_peeled
!ints = tensor<128xi32>
tt.func @by_warp(%x: tensor<128x!tt.ptr<i32>>, %n: i32) {
  %c128 = arith.constant 128 : i32
  %warp = ttg.warp_id
  %cols = tt.make_range {start = 0 : i32, end = 128 : i32} : !ints
  %ends = tt.splat %warp : i32 -> !ints
  // expected-remark @below {{threads may disagree on where to split it}}
  scf.for %i = %c128 to %n step %c128 : i32 {
    %at = tt.splat %i : i32 -> !ints
    %offs = arith.addi %at, %cols : !ints
    %mask = arith.cmpi sgt, %offs, %ends : !ints
    tt.store %x, %offs, %mask : tensor<128x!tt.ptr<i32>>
  }
  tt.return
}
