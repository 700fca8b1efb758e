// RUN: warploom-opt %s | FileCheck %s

// A named op keeps its generic form if, and only if, its name does not imply its body.
// CHECK:      linalg.copy ins(%from
// CHECK-NEXT: "linalg.copy"(%from, %to)
// CHECK:      linalg.yield %old
func.func @bodies(%from: memref<4xf32>, %to: memref<4xf32>) {
  "linalg.copy"(%from, %to) <{operandSegmentSizes = array<i32: 1, 1>}> ({
  ^bb0(%new: f32, %old: f32):
    linalg.yield %new : f32
  }) : (memref<4xf32>, memref<4xf32>) -> ()
  "linalg.copy"(%from, %to) <{operandSegmentSizes = array<i32: 1, 1>}> ({
  ^bb0(%new: f32, %old: f32):
    linalg.yield %old : f32
  }) : (memref<4xf32>, memref<4xf32>) -> ()
  return
}
