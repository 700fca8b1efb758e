// RUN: warploom-opt %s --split-input-file --unroll-loops | FileCheck %s
// RUN: not warploom-opt %s -p 'unroll-loops{factor=1}' 2>&1 | FileCheck %s --check-prefix=BAD
// BAD: error: {{.*}}factor must be at least 2

// The old loop makes the odd trip, from what the new one leaves.
// CHECK-LABEL: @dynamic
// CHECK:      %[[MOST:.*]] = scf.for %[[I:.*]] = %lb to %[[END:[^ ]*]] step {{.*}} iter_args(%[[SUM:.*]] = %start)
// CHECK-NEXT:   %[[A:.*]] = arith.addi %[[SUM]], %[[I]]
// CHECK-NEXT:   %[[J:.*]] = arith.addi %[[I]], %step
// CHECK-NEXT:   %[[B:.*]] = arith.addi %[[A]], %[[J]]
// CHECK-NEXT:   scf.yield %[[B]]
// CHECK-NEXT: } {tt.num_stages = 3 : i32}
// CHECK-NEXT: scf.for %i = %[[END]] to %ub step %step iter_args(%sum = %[[MOST]])
// CHECK:      } {tt.num_stages = 1 : i32}
tt.func @dynamic(%lb: i32, %ub: i32, %step: i32, %start: i32) -> i32 {
  %total = scf.for %i = %lb to %ub step %step iter_args(%sum = %start) -> (i32) : i32 {
    %next = arith.addi %sum, %i : i32
    scf.yield %next : i32
  } {tt.num_stages = 3 : i32}
  tt.return %total : i32
}

// -----

// An even number of trips leaves none over. Only the inner loop is unrolled.
// CHECK-LABEL: @even
// CHECK:      scf.for %k
// CHECK:        scf.for
// CHECK-COUNT-2:  tt.store
// CHECK-NOT:  {{scf.for|tt.store}}
tt.func @even(%x: !tt.ptr<i32>) {
  %c0 = arith.constant 0 : i32
  %c3 = arith.constant 3 : i32
  %c10 = arith.constant 10 : i32
  scf.for %k = %c0 to %c10 step %c3 : i32 {
    scf.for %i = %c0 to %c10 step %c3 : i32 {
      tt.store %x, %i : !tt.ptr<i32>
    }
  }
  tt.return
}

// -----

// One trip is too few, and twice this step would be negative.
// CHECK-LABEL: @declined
// CHECK-COUNT-2: tt.store
// CHECK-NOT:  tt.store
tt.func @declined(%x: !tt.ptr<i8>, %n: i8) {
  %c0 = arith.constant 0 : i8
  %c100 = arith.constant 100 : i8
  scf.for %i = %c0 to %c100 step %c100 : i8 {
    tt.store %x, %i : !tt.ptr<i8>
  }
  scf.for %i = %n to %c100 step %c100 : i8 {
    tt.store %x, %i : !tt.ptr<i8>
  }
  tt.return
}
