// RUN: warploom-opt %s --lower-value-barrier | FileCheck %s

// Any number of vectors take one gpu.barrier, where the value barrier stood.
// CHECK-LABEL: @vectors
// CHECK-NEXT: gpu.barrier memfence [#gpu.address_space<workgroup>]
// CHECK-NEXT: return %w, %v
func.func @vectors(%v: vector<2xf32>, %w: vector<i8>) -> (vector<i8>, vector<2xf32>) {
  %r:2 = iree_gpu.value_barrier %v, %w : vector<2xf32>, vector<i8>
  return %r#1, %r#0 : vector<i8>, vector<2xf32>
}

// A barrier on tensors stays until they have buffers.
// CHECK-LABEL: @tensors
// CHECK-NEXT: iree_gpu.value_barrier %t
func.func @tensors(%t: tensor<2xf32>) -> tensor<2xf32> {
  %r = iree_gpu.value_barrier %t : tensor<2xf32>
  return %r : tensor<2xf32>
}
