// RUN: warploom-opt %s --split-input-file --verify-diagnostics | FileCheck %s

// A region may have no operands, and may use values from outside.
// CHECK-LABEL: @no_operands
// CHECK-NEXT: iree_gpu.barrier_region {
// CHECK-NEXT: iree_gpu.yield %x : f32
// CHECK-NEXT: } : f32
func.func @no_operands(%x: f32) -> f32 {
  %r = iree_gpu.barrier_region {
    iree_gpu.yield %x : f32
  } : f32
  return %r : f32
}

// Operands and results are any number, of any types.
// CHECK-LABEL: @many_mixed
// CHECK-NEXT: iree_gpu.barrier_region ins(%t, %v, %i : tensor<?xf16>, vector<2xf32>, index) {
// CHECK: } {note} : index, tensor<?xf16>
// CHECK-NEXT: iree_gpu.value_barrier %v : vector<2xf32>
// CHECK-NEXT: iree_gpu.value_barrier %t, %r#1 : tensor<?xf16>, tensor<?xf16>
func.func @many_mixed(%t: tensor<?xf16>, %v: vector<2xf32>, %i: index) {
  %r:2 = iree_gpu.barrier_region ins(%t, %v, %i : tensor<?xf16>, vector<2xf32>, index) {
  ^bb0(%a: tensor<?xf16>, %b: vector<2xf32>, %c: index):
    iree_gpu.yield %c, %a : index, tensor<?xf16>
  } {note} : index, tensor<?xf16>
  %one = iree_gpu.value_barrier %v : vector<2xf32>
  %two:2 = iree_gpu.value_barrier %t, %r#1 : tensor<?xf16>, tensor<?xf16>
  return
}

// With no results it prints in generic form, the only one that IREE reads back.
// CHECK-LABEL: @no_results
// CHECK-NEXT: "iree_gpu.barrier_region"(%x) ({
// CHECK: }) : (f32) -> ()
func.func @no_results(%x: f32) {
  iree_gpu.barrier_region ins(%x : f32) {
  ^bb0(%a: f32):
    iree_gpu.yield
  }
  return
}

// -----

func.func @argument_count(%x: f32) {
  // expected-error @below {{the block arguments must have types (f32), not ()}}
  %r = iree_gpu.barrier_region ins(%x : f32) {
    iree_gpu.yield %x : f32
  } : f32
  return
}

// -----

func.func @argument_type(%x: f32) {
  // expected-error @below {{the block arguments must have types (f32), not (f16)}}
  %r = iree_gpu.barrier_region ins(%x : f32) {
  ^bb0(%a: f16):
    iree_gpu.yield %x : f32
  } : f32
  return
}

// -----

func.func @yield_count(%x: f32) {
  // expected-error @below {{the yielded values must have types (f32), not (f32, f32)}}
  %r = iree_gpu.barrier_region {
    iree_gpu.yield %x, %x : f32, f32
  } : f32
  return
}

// -----

func.func @yield_type(%x: f32) {
  // expected-error @below {{the yielded values must have types (i32), not (f32)}}
  %r = iree_gpu.barrier_region {
    iree_gpu.yield %x : f32
  } : i32
  return
}

// -----

func.func @other_terminator() {
  // expected-error @below {{its region must end with 'iree_gpu.yield'}}
  %r = iree_gpu.barrier_region {
    ub.unreachable
  } : i32
  return
}

// -----

func.func @two_blocks(%x: f32) {
  // expected-error @below {{expected a single block}}
  %r = iree_gpu.barrier_region {
    cf.br ^next
  ^next:
    iree_gpu.yield %x : f32
  } : f32
  return
}

// -----

func.func @yield_elsewhere() {
  // expected-error @below {{expects parent op 'iree_gpu.barrier_region' or 'iree_gpu.subgroup_scan'}}
  iree_gpu.yield
}

// -----

func.func @nothing_to_synchronize() {
  // expected-error @below {{it needs at least one operand}}
  "iree_gpu.value_barrier"() : () -> ()
  return
}

// -----

func.func @tensor_with_vector(%t: tensor<2xf32>, %v: vector<2xf32>) {
  // expected-error @below {{its operands must be all ranked tensors or all vectors}}
  %r:2 = iree_gpu.value_barrier %t, %v : tensor<2xf32>, vector<2xf32>
  return
}

// -----

func.func @scalar(%x: f32) {
  // expected-error @below {{its operands must be all ranked tensors or all vectors}}
  %r = iree_gpu.value_barrier %x : f32
  return
}

// -----

func.func @result_type(%v: vector<2xf32>) {
  // expected-error @below {{result 'outputs'}}
  %r = "iree_gpu.value_barrier"(%v) : (vector<2xf32>) -> vector<2xf16>
  return
}
