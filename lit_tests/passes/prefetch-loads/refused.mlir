// RUN: warploom-opt %s --split-input-file --prefetch-loads --remarks --verify-diagnostics -o %t.registers
// RUN: warploom-opt %s --split-input-file -p 'prefetch-loads{through=shared}' -o %t.shared
// RUN: warploom-opt %s --split-input-file -o %t.plain
// RUN: diff %t.plain %t.registers && diff %t.plain %t.shared
// RUN: sed 's/tt.num_stages = 3/tt.loop_unroll_factor = 4/' %s | warploom-opt --split-input-file -p 'prefetch-loads{through=shared}' --remarks 2>&1 | FileCheck %s --check-prefix=UNROLL
// UNROLL: remark: not prefetched: Triton has yet to unroll it
// RUN: not warploom-opt %s -p 'prefetch-loads{depth=8 batch=4}' 2>&1 | FileCheck %s
// CHECK: error: {{.*}}depth times batch at most 16

// Each trip writes what the next one reads.
tt.func @recurrence(%x: !tt.ptr<i32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  // expected-remark @below {{not prefetched: a store of the loop may write what it reads later}}
  scf.for %i = %c0 to %n step %c1 : i32 {
    %at = tt.addptr %x, %i : !tt.ptr<i32>, i32
    %v = tt.load %at : !tt.ptr<i32>
    %to = tt.addptr %at, %c1 : !tt.ptr<i32>, i32
    // expected-note @below {{because of this op}}
    tt.store %to, %v : !tt.ptr<i32>
  }
  tt.return
}

// -----

// The load reads what its own trip has stored.
tt.func @stored_first(%x: !tt.ptr<i32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  // expected-remark @below {{not prefetched: a store of the loop may write what it reads later}}
  scf.for %i = %c0 to %n step %c1 : i32 {
    %at = tt.addptr %x, %i : !tt.ptr<i32>, i32
    // expected-note @below {{because of this op}}
    tt.store %at, %i : !tt.ptr<i32>
    %v = tt.load %at : !tt.ptr<i32>
  }
  tt.return
}

// -----

// Other programs may be writing.
tt.func @volatile(%x: !tt.ptr<i32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  // expected-remark @below {{not prefetched: no load may pass a volatile load}}
  scf.for %i = %c0 to %n step %c1 : i32 {
    %at = tt.addptr %x, %i : !tt.ptr<i32>, i32
    %v = tt.load %at : !tt.ptr<i32>
    // expected-note @below {{because of this op}}
    %flag = tt.load %x {isVolatile = true} : !tt.ptr<i32>
  }
  tt.return
}

// -----

// An atomic may take a lock.
tt.func @atomic(%x: !tt.ptr<i32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  // expected-remark @below {{not prefetched: no load may pass an atomic}}
  scf.for %i = %c0 to %n step %c1 : i32 {
    %at = tt.addptr %x, %i : !tt.ptr<i32>, i32
    %v = tt.load %at : !tt.ptr<i32>
    // expected-note @below {{because of this op}}
    %old = tt.atomic_rmw add, acq_rel, gpu, %x, %v : (!tt.ptr<i32>, i32) -> i32
  }
  tt.return
}

// -----

// Behind a barrier, other threads' stores show.
tt.func @barrier(%x: !tt.ptr<i32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  // expected-remark @below {{not prefetched: no load may pass a barrier}}
  scf.for %i = %c0 to %n step %c1 : i32 {
    %at = tt.addptr %x, %i : !tt.ptr<i32>, i32
    // expected-note @below {{because of this op}}
    gpu.barrier
    %v = tt.load %at : !tt.ptr<i32>
  }
  tt.return
}

// -----

// The assertion may be what keeps a later address from being read.
tt.func @asserted(%x: !tt.ptr<i32>, %n: i32, %fine: i1) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  // expected-remark @below {{not prefetched: no load may pass an op with side effects}}
  scf.for %i = %c0 to %n step %c1 : i32 {
    %at = tt.addptr %x, %i : !tt.ptr<i32>, i32
    // expected-note @below {{because of this op}}
    tt.assert %fine, "in range" : i1
    %v = tt.load %at : !tt.ptr<i32>
  }
  tt.return
}

// -----

// Its author has asked Triton.
tt.func @asked(%x: !tt.ptr<i32>, %n: i32) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  // expected-remark @below {{not prefetched: Triton pipelines it already}}
  scf.for %i = %c0 to %n step %c1 : i32 {
    %at = tt.addptr %x, %i : !tt.ptr<i32>, i32
    %v = tt.load %at : !tt.ptr<i32>
  } {tt.num_stages = 3 : i32}
  tt.return
}

// -----

// No guard can compare a host's descriptor with a pointer.
tt.func @descriptor(%x: !tt.ptr<i32>, %n: i32, %d: !tt.tensordesc<64xi32>) {
  %c0 = arith.constant 0 : i32
  %c1 = arith.constant 1 : i32
  // expected-remark @below {{not prefetched: the kernel cannot see where a descriptor from elsewhere points}}
  scf.for %i = %c0 to %n step %c1 : i32 {
    %at = tt.addptr %x, %i : !tt.ptr<i32>, i32
    // expected-note @below {{because of this op}}
    %v = tt.descriptor_load %d[%i] : !tt.tensordesc<64xi32> -> tensor<64xi32>
    tt.store %at, %i : !tt.ptr<i32>
  }
  tt.return
}

// -----

// Only the data say whether there is another trip.
tt.func @linked(%x: !tt.ptr<i32>) {
  %c0 = arith.constant 0 : i32
  // expected-remark @below {{not prefetched: whether it makes another trip depends on its data}}
  %last = scf.while (%node = %c0) : (i32) -> i32 {
    %more = arith.cmpi sge, %node, %c0 : i32
    scf.condition(%more) %node : i32
  } do {
  ^bb0(%here: i32):
    %at = tt.addptr %x, %here : !tt.ptr<i32>, i32
    // expected-note @below {{because of this op}}
    %next = tt.load %at : !tt.ptr<i32>
    scf.yield %next : i32
  }
  tt.return
}
