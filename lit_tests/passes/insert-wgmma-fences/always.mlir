// RUN: warploom-opt --insert-wgmma-fences=policy=always %s -o %t
// RUN: FileCheck %s < %t
// The checks name every fence that there is.
// RUN: grep -c -e '\.fence' -e 'side_effects ""' %t | grep -x 2

!acc = !llvm.struct<(f32, f32, f32, f32)>

// Each sequence gets a fence, needed or not. The wgmmas inside one do not.
// CHECK: nvvm.wgmma.fence.aligned
// CHECK-NEXT: %first =
// CHECK: nvvm.wgmma.fence.aligned
// CHECK-NEXT: %third =
func.func @sequences(%d: i64, %c: !acc) -> !acc {
  %first = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  %second = nvvm.wgmma.mma_async %d, %d, %first, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  %third = nvvm.wgmma.mma_async %d, %d, %second, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %third : !acc
}
