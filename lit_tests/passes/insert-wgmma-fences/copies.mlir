// Operands get registers of their own where ptxas might otherwise serialise the wgmmas, once.
// RUN: warploom-opt -p insert-wgmma-fences,insert-wgmma-fences %s -o %t
// RUN: FileCheck %s < %t
// The checks name every copy that there is.
// RUN: grep -c 'copy<' %t | grep -x 5

!acc = !llvm.struct<(f32, f32, f32, f32)>
!wide = !llvm.struct<(f32, f32, f32, f32, f32, f32, f32, f32)>

// Half of one accumulator becomes another.
// CHECK-LABEL: @overlap
// CHECK: %[[COPY:.*]] = llvm.inline_asm has_side_effects "{ .reg .b32 copy<4>; .reg .b32 now; mov.u32 now, %clock; prmt.b32 copy0, $4, now, 0x3210; prmt.b32 copy1, $5, now, 0x13210; {{.*}} mov.b32 $3, copy3; }", "=f,=f,=f,=f,f,f,f,f"
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK-NEXT: %d, %d, %[[COPY]],
func.func @overlap(%d: i64, %c: !wide) -> !acc {
  %all = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 16, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !wide -> !wide
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  %r4 = llvm.extractvalue %all[4] : !wide
  %r5 = llvm.extractvalue %all[5] : !wide
  %r6 = llvm.extractvalue %all[6] : !wide
  %r7 = llvm.extractvalue %all[7] : !wide
  %none = llvm.mlir.poison : !acc
  %one = llvm.insertvalue %r4, %none[0] : !acc
  %two = llvm.insertvalue %r5, %one[1] : !acc
  %three = llvm.insertvalue %r6, %two[2] : !acc
  %half = llvm.insertvalue %r7, %three[3] : !acc
  %sum = nvvm.wgmma.mma_async %d, %d, %half, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %sum : !acc
}

// Inside the loop the accumulator is in flight, so the copy goes ahead of it, unrolled or not.
// CHECK-LABEL: @into_unrolled_loop
// CHECK: %[[COPY:.*]] = llvm.inline_asm {{.*}}prmt
// CHECK: iter_args(%acc = %[[COPY]])
func.func @into_unrolled_loop(%d: i64, %c: !wide) -> !acc {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %all = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 16, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !wide -> !wide
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  %r4 = llvm.extractvalue %all[4] : !wide
  %r5 = llvm.extractvalue %all[5] : !wide
  %r6 = llvm.extractvalue %all[6] : !wide
  %r7 = llvm.extractvalue %all[7] : !wide
  %none = llvm.mlir.poison : !acc
  %one = llvm.insertvalue %r4, %none[0] : !acc
  %two = llvm.insertvalue %r5, %one[1] : !acc
  %three = llvm.insertvalue %r6, %two[2] : !acc
  %half = llvm.insertvalue %r7, %three[3] : !acc
  %sum = scf.for %k = %c0 to %c2 step %c1 iter_args(%acc = %half) -> (!acc) {
    %next = nvvm.wgmma.mma_async %d, %d, %acc, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 1
    scf.yield %next : !acc
  }
  nvvm.wgmma.wait.group.sync.aligned 0
  return %sum : !acc
}

// LLVM would write the zeros twice. Moves prevent that, and ptxas may see through them.
// CHECK-LABEL: @constant_start
// CHECK: %[[COPY:.*]] = llvm.inline_asm has_side_effects "{ .reg .b32 copy<4>; mov.b32 copy0, $4;
// CHECK-NEXT: iter_args(%acc = %[[COPY]])
func.func @constant_start(%d: i64, %n: index) -> !acc {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = llvm.mlir.zero : !acc
  %sum = scf.for %k = %c0 to %n step %c1 iter_args(%acc = %zero) -> (!acc) {
    %next = nvvm.wgmma.mma_async %d, %d, %acc, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 1
    scf.yield %next : !acc
  }
  nvvm.wgmma.wait.group.sync.aligned 0
  return %sum : !acc
}

// Either arm may have written what enters the loop.
// CHECK-LABEL: @merged_start
// CHECK: %[[COPY:.*]] = llvm.inline_asm {{.*}}prmt
// CHECK-NEXT: iter_args(%acc = %[[COPY]])
func.func @merged_start(%d: i64, %n: index, %c: !acc, %from: !llvm.ptr<1>, %which: i1) -> !acc {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %start = scf.if %which -> (!acc) {
    %loaded = llvm.load %from : !llvm.ptr<1> -> !acc
    scf.yield %loaded : !acc
  } else {
    scf.yield %c : !acc
  }
  %sum = scf.for %k = %c0 to %n step %c1 iter_args(%acc = %start) -> (!acc) {
    %next = nvvm.wgmma.mma_async %d, %d, %acc, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 1
    scf.yield %next : !acc
  }
  nvvm.wgmma.wait.group.sync.aligned 0
  return %sum : !acc
}

// The copy of a later accumulator goes ahead of the whole group.
// CHECK-LABEL: @ahead_of_group
// CHECK: %[[COPY:.*]] = llvm.inline_asm {{.*}}prmt
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK-NEXT: %d, %d, %other,
// CHECK-NEXT: %d, %d, %[[COPY]],
func.func @ahead_of_group(%d: i64, %c: !wide, %other: !acc) -> (!acc, !acc) {
  %all = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 16, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !wide -> !wide
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  %first = nvvm.wgmma.mma_async %d, %d, %other, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  %r4 = llvm.extractvalue %all[4] : !wide
  %r5 = llvm.extractvalue %all[5] : !wide
  %r6 = llvm.extractvalue %all[6] : !wide
  %r7 = llvm.extractvalue %all[7] : !wide
  %none = llvm.mlir.poison : !acc
  %one = llvm.insertvalue %r4, %none[0] : !acc
  %two = llvm.insertvalue %r5, %one[1] : !acc
  %three = llvm.insertvalue %r6, %two[2] : !acc
  %half = llvm.insertvalue %r7, %three[3] : !acc
  %sum = nvvm.wgmma.mma_async %d, %d, %half, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %first, %sum : !acc, !acc
}

// Registers in flight may not be read, so this overlap stays.
// CHECK-LABEL: @in_flight
// CHECK: %d, %d, %half,
func.func @in_flight(%d: i64, %c: !wide) -> !acc {
  %all = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 16, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !wide -> !wide
  %r4 = llvm.extractvalue %all[4] : !wide
  %r5 = llvm.extractvalue %all[5] : !wide
  %r6 = llvm.extractvalue %all[6] : !wide
  %r7 = llvm.extractvalue %all[7] : !wide
  %none = llvm.mlir.poison : !acc
  %one = llvm.insertvalue %r4, %none[0] : !acc
  %two = llvm.insertvalue %r5, %one[1] : !acc
  %three = llvm.insertvalue %r6, %two[2] : !acc
  %half = llvm.insertvalue %r7, %three[3] : !acc
  %sum = nvvm.wgmma.mma_async %d, %d, %half, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %sum : !acc
}

// A function that has all of its fences is left as it is.
// CHECK-LABEL: @fenced_already
// CHECK: %d, %d, %half,
func.func @fenced_already(%d: i64, %c: !wide) -> !acc {
  nvvm.wgmma.fence.aligned
  %all = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 16, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !wide -> !wide
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  %r4 = llvm.extractvalue %all[4] : !wide
  %r5 = llvm.extractvalue %all[5] : !wide
  %r6 = llvm.extractvalue %all[6] : !wide
  %r7 = llvm.extractvalue %all[7] : !wide
  %none = llvm.mlir.poison : !acc
  %one = llvm.insertvalue %r4, %none[0] : !acc
  %two = llvm.insertvalue %r5, %one[1] : !acc
  %three = llvm.insertvalue %r6, %two[2] : !acc
  %half = llvm.insertvalue %r7, %three[3] : !acc
  nvvm.wgmma.fence.aligned
  %sum = nvvm.wgmma.mma_async %d, %d, %half, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %sum : !acc
}
