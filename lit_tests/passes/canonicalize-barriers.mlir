// RUN: warploom-opt %s --canonicalize --cse | FileCheck %s

!t = tensor<4xf32>
!v = vector<4xf32>

// An operand is needed only once, and an unused constant not at all.
// CHECK-LABEL: @duplicates
// CHECK-NEXT: %[[R:.+]] = iree_gpu.value_barrier %v :
// CHECK-NEXT: return %[[R]], %[[R]]
func.func @duplicates(%v: !v) -> (!v, !v) {
  %zero = arith.constant dense<0.0> : !v
  %r:3 = iree_gpu.value_barrier %v, %zero, %v : !v, !v, !v
  return %r#0, %r#2 : !v, !v
}

// The unused result stays: the barrier is what keeps the write from overtaking the read.
// CHECK-LABEL: @unused_but_ordering
// CHECK: iree_gpu.value_barrier %v, %read
func.func @unused_but_ordering(%v: !v, %t: !t, %i: index, %x: f32) -> (!v, !t) {
  %read = vector.transfer_read %t[%i], %x : !t, !v
  %r:2 = iree_gpu.value_barrier %v, %read : !v, !v
  %written = vector.transfer_write %r#0, %t[%i] : !v, !t
  return %read, %written : !v, !t
}

// A region loses its repeated operand and the result that only its body computes, but keeps
// the unused operand and the outer value that it yields.
// CHECK-LABEL: @region
// CHECK-NEXT: %[[R:[a-z0-9]+]]:2 = iree_gpu.barrier_region ins(%t, %v :
// CHECK-NEXT: ^bb0(%[[T:.+]]: !t, %{{.+}}: !v):
// CHECK-NEXT: %sum = arith.addf %[[T]], %[[T]]
// CHECK-NEXT: iree_gpu.yield %sum, %x :
// CHECK: return %[[R]]#0, %[[R]]#0
func.func @region(%t: !t, %v: !v, %x: f32) -> (!t, !t) {
  %r:4 = iree_gpu.barrier_region ins(%t, %v, %t : !t, !v, !t) {
  ^bb0(%a: !t, %b: !v, %c: !t):
    %sum = arith.addf %a, %c : !t
    %unused = arith.negf %a : !t
    iree_gpu.yield %unused, %sum, %x, %sum : !t, !t, f32, !t
  } : !t, !t, f32, !t
  return %r#1, %r#3 : !t, !t
}

// A barrier whose values nobody uses goes, unless it is there for the sake of memory.
// CHECK-LABEL: @wholly_unused
// CHECK-NEXT: "iree_gpu.barrier_region"()
// CHECK-NOT: iree_gpu.value_barrier
// CHECK: return
func.func @wholly_unused(%v: !v) {
  iree_gpu.barrier_region {
    iree_gpu.yield
  }
  %r = iree_gpu.value_barrier %v : !v
  return
}

// The barrier in the loop is neither hoisted nor merged with its equal outside.
// CHECK-LABEL: @in_a_loop
// CHECK-NEXT: iree_gpu.value_barrier %t
// CHECK-NEXT: scf.for
// CHECK-NEXT: iree_gpu.value_barrier %t
func.func @in_a_loop(%t: !t, %first: index, %n: index) -> !t {
  %before = iree_gpu.value_barrier %t : !t
  %last = scf.for %k = %first to %n step %n iter_args(%sum = %before) -> (!t) {
    %inside = iree_gpu.value_barrier %t : !t
    %next = arith.addf %sum, %inside : !t
    scf.yield %next : !t
  }
  return %last : !t
}
