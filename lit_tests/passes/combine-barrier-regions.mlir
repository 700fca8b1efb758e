// RUN: warploom-opt %s --combine-barrier-regions --allow-unregistered-dialect | FileCheck %s

!t = tensor<4xf32>
!v = vector<4xf32>

// Regions with zero, one and many operands of mixed types become one, their bodies in order.
// CHECK-LABEL: @zero_one_many
// CHECK-NEXT: %[[R:[a-z0-9]+]]:4 = iree_gpu.barrier_region ins(%t, %v, %x :
// CHECK-NEXT: ^bb0(%[[T:.+]]: !t, %[[V:.+]]: !v, %[[X:.+]]: f32):
// CHECK-NEXT: %one = arith.constant
// CHECK-NEXT: %twice = arith.addf %[[V]], %[[V]]
// CHECK-NEXT: iree_gpu.yield %one, %[[T]], %[[X]], %twice
// CHECK-NEXT: }
// CHECK-NEXT: return %[[R]]#0, %[[R]]#1, %[[R]]#2, %[[R]]#3
func.func @zero_one_many(%t: !t, %v: !v, %x: f32) -> (i32, !t, f32, !v) {
  %a = iree_gpu.barrier_region {
    %one = arith.constant 1 : i32
    iree_gpu.yield %one : i32
  } : i32
  %b = iree_gpu.barrier_region ins(%t : !t) {
  ^bb0(%p: !t):
    iree_gpu.yield %p : !t
  } : !t
  %c:2 = iree_gpu.barrier_region ins(%v, %x : !v, f32) {
  ^bb0(%q: !v, %r: f32):
    %twice = arith.addf %q, %q : !v
    iree_gpu.yield %r, %twice : f32, !v
  } : f32, !v
  return %a, %b, %c#0, %c#1 : i32, !t, f32, !v
}

// What the later barrier needs moves up; nothing else moves. Tensors and vectors stay apart.
// CHECK-LABEL: @values
// CHECK-NEXT: %needed = arith.negf %v
// CHECK-NEXT: %[[BOTH:[a-z0-9]+]]:2 = iree_gpu.value_barrier %v, %needed
// CHECK-NEXT: %user = arith.negf %[[BOTH]]#0
// CHECK-NEXT: %unrelated = arith.addf
// CHECK-NEXT: iree_gpu.value_barrier %t :
func.func @values(%v: !v, %t: !t) -> (!v, !v, !v, !t) {
  %a = iree_gpu.value_barrier %v : !v
  %user = arith.negf %a : !v
  %unrelated = arith.addf %v, %v : !v
  %b = iree_gpu.value_barrier %t : !t
  %needed = arith.negf %v : !v
  %c = iree_gpu.value_barrier %needed : !v
  return %user, %unrelated, %c, %b : !v, !v, !v, !t
}

// A use inside the body is a dependence too.
// CHECK-LABEL: @dependence
// CHECK-NEXT: %a = iree_gpu.barrier_region
// CHECK: %b = iree_gpu.barrier_region
func.func @dependence(%x: f32) -> f32 {
  %a = iree_gpu.barrier_region {
    iree_gpu.yield %x : f32
  } : f32
  %between = arith.negf %a : f32
  %b = iree_gpu.barrier_region {
    iree_gpu.yield %between : f32
  } : f32
  return %b : f32
}

// Two chains of two need two barriers.
// CHECK-LABEL: @two_chains
// CHECK-NEXT: %[[FIRST:[a-z0-9]+]]:2 = iree_gpu.value_barrier %v, %w
// CHECK-NEXT: iree_gpu.value_barrier %[[FIRST]]#0, %[[FIRST]]#1
// CHECK-NEXT: return
func.func @two_chains(%v: !v, %w: !v) -> (!v, !v) {
  %a = iree_gpu.value_barrier %v : !v
  %b = iree_gpu.value_barrier %a : !v
  %c = iree_gpu.value_barrier %w : !v
  %d = iree_gpu.value_barrier %c : !v
  return %b, %d : !v, !v
}

// The load may not pass the store, whose buffer may be the same.
// CHECK-LABEL: @load_after_store
// CHECK-NEXT: iree_gpu.value_barrier %v :
// CHECK-NEXT: vector.store
// CHECK-NEXT: vector.load
// CHECK-NEXT: iree_gpu.value_barrier %loaded :
func.func @load_after_store(%v: !v, %m: memref<4xf32>, %n: memref<4xf32>, %i: index) -> (!v, !v) {
  %a = iree_gpu.value_barrier %v : !v
  vector.store %v, %m[%i] : memref<4xf32>, !v
  %loaded = vector.load %n[%i] : memref<4xf32>, !v
  %b = iree_gpu.value_barrier %loaded : !v
  return %a, %b : !v, !v
}

// It may pass a store to another allocation.
// CHECK-LABEL: @other_allocation
// CHECK: %loaded = vector.load
// CHECK-NEXT: iree_gpu.value_barrier %v, %loaded
// CHECK-NEXT: vector.store
func.func @other_allocation(%v: !v, %i: index) -> (!v, !v) {
  %m = memref.alloca() : memref<4xf32>
  %n = memref.alloca() : memref<4xf32>
  %a = iree_gpu.value_barrier %v : !v
  vector.store %a, %m[%i] : memref<4xf32>, !v
  %loaded = vector.load %n[%i] : memref<4xf32>, !v
  %b = iree_gpu.value_barrier %loaded : !v
  return %a, %b : !v, !v
}

// A load of workgroup memory may rely on the barrier before it.
// CHECK-LABEL: @shared_load
// CHECK-NEXT: iree_gpu.value_barrier %v :
// CHECK-NEXT: vector.load
func.func @shared_load(%v: !v, %m: memref<4xf32, 3>, %i: index) -> (!v, !v) {
  %a = iree_gpu.value_barrier %v : !v
  %loaded = vector.load %m[%i] : memref<4xf32, 3>, !v
  %b = iree_gpu.value_barrier %loaded : !v
  return %a, %b : !v, !v
}

// A memref with no memory space may point into workgroup memory.
// CHECK-LABEL: @generic_pointer
// CHECK-NEXT: iree_gpu.value_barrier %v :
// CHECK-NEXT: vector.store
// CHECK-NEXT: vector.load
func.func @generic_pointer(%v: !v, %m: memref<4xf32, 3>, %n: memref<4xf32>, %i: index) -> (!v, !v) {
  %a = iree_gpu.value_barrier %v : !v
  vector.store %v, %m[%i] : memref<4xf32, 3>, !v
  %loaded = vector.load %n[%i] : memref<4xf32>, !v
  %b = iree_gpu.value_barrier %loaded : !v
  return %a, %b : !v, !v
}

// One body reads what the other writes, so the barriers between them must stay.
// CHECK-LABEL: @bodies_conflict
// CHECK-NEXT: %a = iree_gpu.barrier_region
// CHECK: %b = iree_gpu.barrier_region
func.func @bodies_conflict(%x: f32, %m: memref<f32>) -> (f32, f32) {
  %a = iree_gpu.barrier_region {
    memref.store %x, %m[] : memref<f32>
    iree_gpu.yield %x : f32
  } : f32
  %b = iree_gpu.barrier_region {
    %y = memref.load %m[] : memref<f32>
    iree_gpu.yield %y : f32
  } : f32
  return %a, %b : f32, f32
}

// The second region overwrites the tensor that the first one reads.
// CHECK-LABEL: @same_tensor
// CHECK-NEXT: %a = iree_gpu.barrier_region
// CHECK: %b = iree_gpu.barrier_region
func.func @same_tensor(%t: !t, %i: index, %x: f32) -> (f32, !t) {
  %a = iree_gpu.barrier_region ins(%t : !t) {
  ^bb0(%p: !t):
    %y = tensor.extract %p[%i] : !t
    iree_gpu.yield %y : f32
  } : f32
  %b = iree_gpu.barrier_region ins(%t : !t) {
  ^bb0(%p: !t):
    %q = tensor.insert %x into %p[%i] : !t
    iree_gpu.yield %q : !t
  } : !t
  return %a, %b : f32, !t
}

// Nothing passes a gpu.barrier or an unknown op, and nothing leaves a loop.
// CHECK-LABEL: @walls
// CHECK-NEXT: %a = iree_gpu.value_barrier %t :
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: %b = iree_gpu.value_barrier %t :
// CHECK-NEXT: "other.op"
// CHECK-NEXT: %c = iree_gpu.value_barrier %t :
// CHECK-NEXT: scf.for
// CHECK-NEXT: %d = iree_gpu.value_barrier %t :
func.func @walls(%t: !t, %n: index) {
  %a = iree_gpu.value_barrier %t : !t
  gpu.barrier
  %b = iree_gpu.value_barrier %t : !t
  "other.op"() : () -> ()
  %c = iree_gpu.value_barrier %t : !t
  scf.for %k = %n to %n step %n {
    %d = iree_gpu.value_barrier %t : !t
  }
  return
}

// The second region overwrites what the first one reads, through a view and a select.
// CHECK-LABEL: @same_buffer
// CHECK: %a = iree_gpu.barrier_region
// CHECK: %b = iree_gpu.barrier_region
func.func @same_buffer(%whole: tensor<8xf32>, %other: !t, %c: i1, %i: index, %x: f32) -> (f32, !t) {
  %half = tensor.extract_slice %whole[0] [4] [1] : tensor<8xf32> to !t
  %either = arith.select %c, %half, %other : !t
  %a = iree_gpu.barrier_region ins(%whole : tensor<8xf32>) {
  ^bb0(%p: tensor<8xf32>):
    %y = tensor.extract %p[%i] : tensor<8xf32>
    iree_gpu.yield %y : f32
  } : f32
  %b = iree_gpu.barrier_region ins(%either : !t) {
  ^bb0(%p: !t):
    %q = tensor.insert %x into %p[%i] : !t
    iree_gpu.yield %q : !t
  } : !t
  return %a, %b : f32, !t
}

// Its first barrier waits for a plain op, which reads the same buffer as a loop carries it.
// CHECK-LABEL: @reader_between
// CHECK: %a = iree_gpu.barrier_region
// CHECK: %b = iree_gpu.barrier_region
func.func @reader_between(%t: !t, %i: index, %n: index, %x: f32) -> (!t, f32) {
  %r:2 = scf.for %k = %i to %n step %n iter_args(%last = %t, %sum = %x) -> (!t, f32) {
    %a = iree_gpu.barrier_region {
      iree_gpu.yield %i : index
    } : index
    %y = tensor.extract %last[%a] : !t
    %b = iree_gpu.barrier_region ins(%t : !t) {
    ^bb0(%p: !t):
      %q = tensor.insert %x into %p[%i] : !t
      iree_gpu.yield %q : !t
    } : !t
    scf.yield %b, %y : !t, f32
  }
  return %r#0, %r#1 : !t, f32
}

// A write into a tensor in workgroup memory stays behind the barrier that follows its readers.
// CHECK-LABEL: @overwrite_shared
// CHECK: %a = iree_gpu.value_barrier %read :
// CHECK-NEXT: tensor.insert
func.func @overwrite_shared(%i: index, %x: f32) -> (!t, !t) {
  %t = bufferization.alloc_tensor() {memory_space = #gpu.address_space<workgroup>} : !t
  %read = arith.negf %t : !t
  %a = iree_gpu.value_barrier %read : !t
  %written = tensor.insert %x into %t[%i] : !t
  %b = iree_gpu.value_barrier %written : !t
  return %a, %b : !t, !t
}

// The store of one trip comes before the load of the next.
// CHECK-LABEL: @store_in_last_trip
// CHECK: iree_gpu.value_barrier %v :
// CHECK-NEXT: vector.load
func.func @store_in_last_trip(%v: !v, %m: memref<8xf32>, %i: index, %n: index) {
  scf.for %k = %i to %n step %n {
    %a = iree_gpu.value_barrier %v : !v
    %loaded = vector.load %m[%i] : memref<8xf32>, !v
    %b = iree_gpu.value_barrier %loaded : !v
    vector.store %b, %m[%n] : memref<8xf32>, !v
  }
  return
}

// A store after the loop does not.
// CHECK-LABEL: @store_after_loop
// CHECK: iree_gpu.value_barrier %v, %loaded
func.func @store_after_loop(%v: !v, %m: memref<8xf32>, %i: index, %n: index) {
  scf.for %k = %i to %n step %n {
    %a = iree_gpu.value_barrier %v : !v
    %loaded = vector.load %m[%i] : memref<8xf32>, !v
    %b = iree_gpu.value_barrier %loaded : !v
  }
  vector.store %v, %m[%n] : memref<8xf32>, !v
  return
}
