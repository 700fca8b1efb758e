// Writes that LLVM would make after the fence are pinned ahead of it, once.
// RUN: warploom-opt -p insert-wgmma-fences,insert-wgmma-fences %s -o %t
// RUN: FileCheck %s < %t
// The checks name every fence, pin and copy that there is.
// RUN: grep -c -e '\.fence' -e side_effects %t | grep -x 10

!acc = !llvm.struct<(f32, f32, f32, f32)>

// LLVM makes a select of this branch, and sinks it to the wgmma.
// CHECK-LABEL: @select
// CHECK: %[[PINNED:.*]] = llvm.inline_asm has_side_effects "", "=f,=f,=f,=f,0,1,2,3"
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK-NEXT: nvvm.wgmma.mma_async %d, %d, %[[PINNED]],
func.func @select(%d: i64, %c: !acc, %other: !acc, %which: i1) -> !acc {
  %start = scf.if %which -> (!acc) {
    scf.yield %c : !acc
  } else {
    scf.yield %other : !acc
  }
  nvvm.wgmma.fence.aligned
  %sum = nvvm.wgmma.mma_async %d, %d, %start, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %sum : !acc
}

// One accumulator may start at zero as it is.
// CHECK-LABEL: @one_zero
// CHECK: nvvm.wgmma.fence.aligned
func.func @one_zero(%d: i64) -> !acc {
  %zero = llvm.mlir.zero : !acc
  %sum = nvvm.wgmma.mma_async %d, %d, %zero, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %sum : !acc
}

// Two need registers of their own, and both get them ahead of the group.
// CHECK-LABEL: @two_zeros
// CHECK: %[[LEFT:.*]] = llvm.inline_asm
// CHECK: %[[RIGHT:.*]] = llvm.inline_asm
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK-NEXT: %d, %d, %[[LEFT]],
// CHECK-NEXT: %d, %d, %[[RIGHT]],
func.func @two_zeros(%d: i64) -> (!acc, !acc) {
  %zero = llvm.mlir.zero : !acc
  %left = nvvm.wgmma.mma_async %d, %d, %zero, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  %right = nvvm.wgmma.mma_async %d, %d, %zero, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %left, %right : !acc, !acc
}

// A value that is needed again is copied, but never ahead of the wait that completes it.
// CHECK-LABEL: @needed_again
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK: nvvm.wgmma.wait.group.sync.aligned 0
// CHECK: %[[COPY:.*]] = llvm.inline_asm
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK-NEXT: %d, %d, %[[COPY]],
func.func @needed_again(%d: i64, %c: !acc) -> (!acc, !acc) {
  %first = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  %second = nvvm.wgmma.mma_async %d, %d, %first, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %first, %second : !acc, !acc
}

// A use on the other side of a branch needs no copy.
// CHECK-LABEL: @needed_elsewhere
// CHECK: nvvm.wgmma.fence.aligned
func.func @needed_elsewhere(%d: i64, %c: !acc, %which: i1) -> !acc {
  %result = scf.if %which -> (!acc) {
    %sum = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 0
    scf.yield %sum : !acc
  } else {
    scf.yield %c : !acc
  }
  return %result : !acc
}
