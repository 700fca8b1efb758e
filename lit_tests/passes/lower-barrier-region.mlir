// RUN: warploom-opt %s --lower-barrier-region | FileCheck %s

!t = tensor<4xf32>
!v = vector<4xf32>

// One barrier for all the inputs and one for all the yields, both still inside the loop.
// CHECK-LABEL: @tensors
// CHECK-NEXT: scf.for
// CHECK-NEXT: %[[IN:[a-z0-9]+]]:2 = iree_gpu.value_barrier %t, %u
// CHECK-NEXT: %sum = arith.addf %[[IN]]#0, %[[IN]]#1
// CHECK-NEXT: %[[OUT:.+]] = iree_gpu.value_barrier %sum
// CHECK-NEXT: scf.yield %[[OUT]]
func.func @tensors(%t: !t, %u: !t, %n: index) -> !t {
  %last = scf.for %k = %n to %n step %n iter_args(%carried = %t) -> (!t) {
    %r = iree_gpu.barrier_region ins(%t, %u : !t, !t) {
    ^bb0(%a: !t, %b: !t):
      %sum = arith.addf %a, %b : !t
      iree_gpu.yield %sum : !t
    } : !t
    scf.yield %r : !t
  }
  return %last : !t
}

// With no tensor, a scalar travels as a vector of one element.
// CHECK-LABEL: @scalars
// CHECK-NEXT: %[[WRAPPED:.+]] = vector.broadcast %i : index to vector<1xindex>
// CHECK-NEXT: %[[IN:[a-z0-9]+]]:2 = iree_gpu.value_barrier %[[WRAPPED]], %v
// CHECK-NEXT: %[[I:.+]] = vector.extract %[[IN]]#0[0]
// CHECK-NEXT: %x = vector.extract %[[IN]]#1[%[[I]]]
// CHECK-NEXT: %[[X:.+]] = vector.broadcast %x
// CHECK-NEXT: %[[OUT:.+]] = iree_gpu.value_barrier %[[X]] : vector<1xf32>
// CHECK-NEXT: %[[R:.+]] = vector.extract %[[OUT]][0]
// CHECK-NEXT: return %[[R]]
func.func @scalars(%i: index, %v: !v) -> f32 {
  %r = iree_gpu.barrier_region ins(%i, %v : index, !v) {
  ^bb0(%a: index, %b: !v):
    %x = vector.extract %b[%a] : f32 from !v
    iree_gpu.yield %x : f32
  } : f32
  return %r : f32
}

// In a mix everything travels as a tensor, so that one barrier orders it all.
// CHECK-LABEL: @mixed
// CHECK: %[[V:.+]] = vector.transfer_write %v
// CHECK: %[[I:.+]] = tensor.from_elements %i
// CHECK-NEXT: %[[IN:[a-z0-9]+]]:3 = iree_gpu.value_barrier %t, %[[V]], %[[I]]
// CHECK: %[[B:.+]] = vector.transfer_read %[[IN]]#1
// CHECK: %[[C:.+]] = tensor.extract %[[IN]]#2[]
// CHECK-NEXT: %written = vector.transfer_write %[[B]], %[[IN]]#0[%[[C]]]
// CHECK-NEXT: iree_gpu.value_barrier %written
func.func @mixed(%t: !t, %v: !v, %i: index) -> !t {
  %r = iree_gpu.barrier_region ins(%t, %v, %i : !t, !v, index) {
  ^bb0(%a: !t, %b: !v, %c: index):
    %written = vector.transfer_write %b, %a[%c] : !v, !t
    iree_gpu.yield %written : !t
  } : !t
  return %r : !t
}

// With no value to carry, a side is a gpu.barrier.
// CHECK-LABEL: @no_operands
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: iree_gpu.value_barrier %v
func.func @no_operands(%v: !v) -> !v {
  %r = iree_gpu.barrier_region {
    iree_gpu.yield %v : !v
  } : !v
  return %r : !v
}

// So it is for buffers, which no value barrier takes.
// CHECK-LABEL: @buffers
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: memref.store %x, %m[]
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: return
func.func @buffers(%m: memref<f32>, %x: f32) {
  iree_gpu.barrier_region ins(%m : memref<f32>) {
  ^bb0(%a: memref<f32>):
    memref.store %x, %a[] : memref<f32>
    iree_gpu.yield
  }
  return
}

// Nested regions each get their barriers.
// CHECK-LABEL: @nested
// CHECK-COUNT-4: iree_gpu.value_barrier
// CHECK-NEXT: return
func.func @nested(%t: !t) -> !t {
  %r = iree_gpu.barrier_region ins(%t : !t) {
  ^bb0(%a: !t):
    %inner = iree_gpu.barrier_region ins(%a : !t) {
    ^bb0(%b: !t):
      iree_gpu.yield %b : !t
    } : !t
    iree_gpu.yield %inner : !t
  } : !t
  return %r : !t
}

// A read of what another worker may write needs a barrier that orders memory. Others do not.
// CHECK-LABEL: @reads
// CHECK-NOT: gpu.barrier
// CHECK: %unwritten = memref.load
// CHECK-NOT: gpu.barrier
// CHECK: %a = vector.extract
// CHECK: gpu.barrier
// CHECK: %theirs = memref.load
// CHECK: memref.store
// CHECK: gpu.barrier
// CHECK: %written = memref.load
func.func @reads(%shared: memref<f32, 3>, %x: f32) -> (f32, f32, f32) {
  %other = memref.alloc() : memref<f32, 1>
  %global = memref.alloc() : memref<f32, 1>
  %a = iree_gpu.barrier_region ins(%x : f32) {
  ^bb0(%ready: f32):
    %unwritten = memref.load %other[] : memref<f32, 1>
    iree_gpu.yield %unwritten : f32
  } : f32
  %b = iree_gpu.barrier_region ins(%x : f32) {
  ^bb0(%ready: f32):
    %theirs = memref.load %shared[] : memref<f32, 3>
    iree_gpu.yield %theirs : f32
  } : f32
  memref.store %x, %global[] : memref<f32, 1>
  %c = iree_gpu.barrier_region ins(%x : f32) {
  ^bb0(%ready: f32):
    %written = memref.load %global[] : memref<f32, 1>
    iree_gpu.yield %written : f32
  } : f32
  return %a, %b, %c : f32, f32, f32
}

// The write may come later.
// CHECK-LABEL: @written_later
// CHECK: memref.load
// CHECK: gpu.barrier
// CHECK: memref.store
func.func @written_later(%global: memref<f32, 1>, %x: f32) -> f32 {
  %a = iree_gpu.barrier_region ins(%x : f32) {
  ^bb0(%ready: f32):
    %old = memref.load %global[] : memref<f32, 1>
    iree_gpu.yield %old : f32
  } : f32
  memref.store %x, %global[] : memref<f32, 1>
  return %a : f32
}

// Or in a caller.
// CHECK-LABEL: @called
// CHECK: memref.load
// CHECK: gpu.barrier
// CHECK: return
func.func @called(%global: memref<f32, 1>, %x: f32) -> f32 {
  %a = iree_gpu.barrier_region ins(%x : f32) {
  ^bb0(%ready: f32):
    %old = memref.load %global[] : memref<f32, 1>
    iree_gpu.yield %old : f32
  } : f32
  return %a : f32
}

func.func @caller(%global: memref<f32, 1>, %x: f32) {
  %old = func.call @called(%global, %x) : (memref<f32, 1>, f32) -> f32
  memref.store %old, %global[] : memref<f32, 1>
  return
}
