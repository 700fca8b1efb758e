// RUN: warploom-opt %s --split-input-file --allow-unregistered-dialect --licm | FileCheck %s

// A chain of invariants leaves both loops; what depends on the outer counter leaves the inner.
// CHECK-LABEL: @nest
// CHECK:      arith.muli
// CHECK-NEXT: tt.splat
// CHECK-NEXT: scf.for
// CHECK-NEXT:   tt.addptr
// CHECK-NEXT:   tt.splat
// CHECK-NEXT:   scf.for
// CHECK-NEXT:     tt.store
tt.func @nest(%x: !tt.ptr<i32>, %lb: i32, %n: i32, %step: i32) {
  scf.for %i = %lb to %n step %step : i32 {
    scf.for %j = %lb to %n step %step : i32 {
      %square = arith.muli %n, %n : i32
      %all = tt.splat %square : i32 -> tensor<8xi32>
      %at = tt.addptr %x, %i : !tt.ptr<i32>, i32
      %ats = tt.splat %at : !tt.ptr<i32> -> tensor<8x!tt.ptr<i32>>
      tt.store %ats, %all : tensor<8x!tt.ptr<i32>>
    }
  }
  tt.return
}

// -----

// A division may be undefined, so it leaves only a loop that is sure to run.
// CHECK-LABEL: @division
// CHECK:      scf.for
// CHECK-NEXT:   arith.divsi
// CHECK:      arith.remsi
// CHECK-NEXT: scf.for
tt.func @division(%x: !tt.ptr<i32>, %n: i32, %k: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  scf.for %i = %c0 to %n step %c1 : i32 {
    %q = arith.divsi %n, %k : i32
    tt.store %x, %q : !tt.ptr<i32>
  }
  scf.for %i = %c0 to %c4 step %c1 : i32 {
    %r = arith.remsi %n, %k : i32
    tt.store %x, %r : !tt.ptr<i32>
  }
  tt.return
}

// -----

// Nor does it pass what may keep it from running. What is always defined does.
// CHECK-LABEL: @checked_division
// CHECK:      arith.muli
// CHECK-NEXT: scf.for
// CHECK-NEXT:   tt.assert
// CHECK-NEXT:   arith.divsi
// CHECK:      scf.for
// CHECK-NEXT:   "some.trap"
// CHECK-NEXT:   arith.remsi
// CHECK:      scf.execute_region
// CHECK:        arith.divui
tt.func @checked_division(%x: !tt.ptr<i32>, %n: i32, %k: i32, %nonzero: i1) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  %c4 = arith.constant 4 : i32
  scf.for %i = %c0 to %c4 step %c1 : i32 {
    tt.assert %nonzero, "k is 0" : i1
    %square = arith.muli %n, %n : i32
    %q = arith.divsi %square, %k : i32
    tt.store %x, %q : !tt.ptr<i32>
  }
  scf.for %i = %c0 to %c4 step %c1 : i32 {
    "some.trap"(%k) : (i32) -> ()
    %r = arith.remsi %n, %k : i32
    tt.store %x, %r : !tt.ptr<i32>
  }
  scf.for %i = %c0 to %c4 step %c1 : i32 {
    %more = arith.addi %i, %k : i32
    %same = scf.execute_region -> i32 {
      cf.br ^spin
    ^spin:
      cf.cond_br %nonzero, ^done, ^spin
    ^done:
      scf.yield %more : i32
    }
    %u = arith.divui %n, %k : i32
    tt.store %x, %u : !tt.ptr<i32>
  }
  tt.return
}

// -----

// A load, an unknown op, a value barrier and what uses a carried value all stay.
// CHECK-LABEL: @stays
// CHECK-NEXT: scf.for
// CHECK-NEXT:   tt.load
// CHECK-NEXT:   "some.op"
// CHECK-NEXT:   iree_gpu.value_barrier
// CHECK-NEXT:   arith.addi
func.func @stays(%x: !tt.ptr<i32>, %n: i32, %v: vector<4xf32>) {
  %last = scf.for %i = %n to %n step %n iter_args(%sum = %n) -> (i32) : i32 {
    %loaded = tt.load %x : !tt.ptr<i32>
    %other = "some.op"(%n) : (i32) -> i32
    %synced = iree_gpu.value_barrier %v : vector<4xf32>
    %next = arith.addi %sum, %n : i32
    scf.yield %next : i32
  }
  return
}
