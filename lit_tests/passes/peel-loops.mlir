// RUN: warploom-opt %s --split-input-file --peel-loops | FileCheck %s
// RUN: warploom-opt %s --split-input-file -p 'peel-loops{trip=last}' | FileCheck %s --check-prefix=LAST

// The rest of the loop is under the guard too: its start may have overflowed otherwise.
// CHECK-LABEL: @dynamic
// CHECK-NEXT: %[[RUNS:.*]] = arith.cmpi slt, %lb, %ub
// CHECK-NEXT: %[[ALL:.*]] = scf.if %[[RUNS]]
// CHECK-NEXT:   %[[FIRST:.*]] = arith.addi %start, %lb
// CHECK:        scf.for {{.*}} iter_args(%sum = %[[FIRST]])
// CHECK:      } else {
// CHECK-NEXT:   scf.yield %start
// CHECK:      tt.return %[[ALL]]
// LAST-LABEL: @dynamic
// LAST:       scf.if
// LAST:         %[[MOST:.*]] = scf.for %i = %lb to %[[FINAL:[^ ]*]] step
// LAST:         }
// LAST-NEXT:    arith.addi %[[MOST]], %[[FINAL]]
tt.func @dynamic(%lb: i32, %ub: i32, %step: i32, %start: i32) -> i32 {
  %total = scf.for %i = %lb to %ub step %step iter_args(%sum = %start) -> (i32) : i32 {
    %next = arith.addi %sum, %i : i32
    scf.yield %next : i32
  }
  tt.return %total : i32
}

// -----

// A loop that is sure to run needs no guard. Its last trip starts at 8, not at 10 - 4.
// CHECK-LABEL: @constant
// CHECK-NOT:  scf.if
// CHECK:      tt.store %x, %c0
// LAST-LABEL: @constant
// LAST:       %[[FINAL:.*]] = arith.constant 8
// LAST:       }
// LAST-NEXT:  tt.store %x, %[[FINAL]]
tt.func @constant(%x: !tt.ptr<i32>) {
  %c0 = arith.constant 0 : i32
  %c4 = arith.constant 4 : i32
  %c10 = arith.constant 10 : i32
  scf.for %i = %c0 to %c10 step %c4 : i32 {
    tt.store %x, %i : !tt.ptr<i32>
  }
  tt.return
}

// -----

// A loop with no trip stays, and so does one that Triton is in the middle of pipelining.
// CHECK-LABEL: @declined
// CHECK-NEXT: scf.for
// CHECK-NEXT:   tt.store
// CHECK-NEXT: }
// CHECK-NEXT: scf.for
tt.func @declined(%x: !tt.ptr<i32>, %n: i32, %m: i32) {
  scf.for %i = %n to %n step %m : i32 {
    tt.store %x, %i : !tt.ptr<i32>
  }
  scf.for %i = %n to %m step %m : i32 {
    tt.store %x, %i {loop.cluster = 0 : i32, loop.stage = 0 : i32} : !tt.ptr<i32>
  } {tt.scheduled_max_stage = 0 : i32}
  tt.return
}
