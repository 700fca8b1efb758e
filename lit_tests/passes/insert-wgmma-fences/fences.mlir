// Where a fence goes and where none does. A second run of the pass adds nothing.
// RUN: warploom-opt -p insert-wgmma-fences,insert-wgmma-fences %s -o %t
// RUN: FileCheck %s < %t
// The checks name every fence that there is.
// RUN: grep -c -e '\.fence' -e 'side_effects ""' %t | grep -x 23

!wide = !llvm.struct<(f32, f32, f32, f32, f32, f32, f32, f32)>
!acc = !llvm.struct<(f32, f32, f32, f32)>

// One fence serves a chain of one shape, also across a commit, a wait and a barrier.
// CHECK-LABEL: @chain
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK-NEXT: %first =
func.func @chain(%d: i64, %c: !acc) -> !acc {
  %first = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  %second = nvvm.wgmma.mma_async %d, %d, %first, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  gpu.barrier
  %third = nvvm.wgmma.mma_async %d, %d, %second, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %third : !acc
}

// It also serves two accumulators that were both ready before it.
// CHECK-LABEL: @two_accumulators
// CHECK-NEXT: nvvm.wgmma.fence.aligned
func.func @two_accumulators(%d: i64, %c: !acc, %e: !acc) -> (!acc, !acc) {
  %left = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  %right = nvvm.wgmma.mma_async %d, %d, %e, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %left, %right : !acc, !acc
}

// A read of the accumulator is an access too. Unpacking and packing it is none.
// CHECK-LABEL: @read_between
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK: llvm.store
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK-NEXT: %third =
func.func @read_between(%d: i64, %c: !acc, %out: !llvm.ptr<1>) -> !acc {
  %first = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  %field = llvm.extractvalue %first[1] : !acc
  %same = llvm.insertvalue %field, %first[1] : !acc
  %second = nvvm.wgmma.mma_async %d, %d, %same, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  llvm.store %second, %out : !acc, !llvm.ptr<1>
  %third = nvvm.wgmma.mma_async %d, %d, %second, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %third : !acc
}

// The same registers in another shape need a fence of their own.
// CHECK-LABEL: @two_shapes
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK: nvvm.wgmma.fence.aligned
// CHECK-NEXT: %narrow =
func.func @two_shapes(%d: i64, %c: !acc, %w: !wide) -> !acc {
  %broad = nvvm.wgmma.mma_async %d, %d, %w, <m = 64, n = 16, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !wide -> !wide
  %field = llvm.extractvalue %broad[0] : !wide
  %mixed = llvm.insertvalue %field, %c[0] : !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  %narrow = nvvm.wgmma.mma_async %d, %d, %mixed, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %narrow : !acc
}

// ptxas counts no fence outside the loop, and wants another ahead of a commit after it.
// CHECK-LABEL: @loop
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK-NEXT: scf.for
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK: nvvm.wgmma.fence.aligned
// CHECK-NEXT: nvvm.wgmma.commit.group.sync.aligned
func.func @loop(%d: i64, %c: !acc, %from: index, %to: index, %step: index) -> !acc {
  nvvm.wgmma.fence.aligned
  %sum = scf.for %k = %from to %to step %step iter_args(%acc = %c) -> (!acc) {
    %next = nvvm.wgmma.mma_async %d, %d, %acc, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
    scf.yield %next : !acc
  }
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %sum : !acc
}

// LLVM unrolls a loop over four slices of K, so one fence ahead of it is all that is needed.
// CHECK-LABEL: @unrolled
// CHECK: nvvm.wgmma.fence.aligned
// CHECK-NEXT: scf.for
func.func @unrolled(%d: i64, %c: !acc) -> !acc {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %sum = scf.for %k = %c0 to %c4 step %c1 iter_args(%acc = %c) -> (!acc) {
    %next = nvvm.wgmma.mma_async %d, %d, %acc, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
    scf.yield %next : !acc
  }
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %sum : !acc
}

// If each trip touches the accumulator, the fence stays inside.
// CHECK-LABEL: @unrolled_and_read
// CHECK: scf.for
// CHECK-NEXT: nvvm.wgmma.fence.aligned
func.func @unrolled_and_read(%d: i64, %c: !acc, %out: !llvm.ptr<1>) -> !acc {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %sum = scf.for %k = %c0 to %c4 step %c1 iter_args(%acc = %c) -> (!acc) {
    %next = nvvm.wgmma.mma_async %d, %d, %acc, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 0
    llvm.store %next, %out : !acc, !llvm.ptr<1>
    scf.yield %next : !acc
  }
  return %sum : !acc
}

// A block with one way in continues its predecessor. A loop's header does not.
// CHECK-LABEL: @blocks
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK: ^again
// CHECK: ^again(%acc
// CHECK-NEXT: nvvm.wgmma.fence.aligned
func.func @blocks(%d: i64, %c: !acc, %more: i1) -> !acc {
  nvvm.wgmma.fence.aligned
  cf.br ^straight(%c : !acc)
^straight(%start: !acc):
  %first = nvvm.wgmma.mma_async %d, %d, %start, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  cf.br ^again(%first : !acc)
^again(%acc: !acc):
  %next = nvvm.wgmma.mma_async %d, %d, %acc, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  cf.cond_br %more, ^again(%next : !acc), ^done
^done:
  return %next : !acc
}

// An mbarrier wait is a loop to ptxas, and no substitute for the fence.
// CHECK-LABEL: @mbarrier_wait
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK-NEXT: nvvm.mbarrier.try_wait.parity
// CHECK-NEXT: nvvm.wgmma.fence.aligned
func.func @mbarrier_wait(%d: i64, %c: !acc, %full: !llvm.ptr<3>, %i: i32) -> !acc {
  nvvm.wgmma.fence.aligned
  nvvm.mbarrier.try_wait.parity %full, %i, %i : !llvm.ptr<3>, i32, i32
  %sum = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %sum : !acc
}

// ptxas forgets a fence once the registers of any wgmma are written, even those of a later one.
// CHECK-LABEL: @other_accumulator_written
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK-NEXT: llvm.load
// CHECK-NEXT: nvvm.wgmma.fence.aligned
func.func @other_accumulator_written(%d: i64, %c: !acc, %in: !llvm.ptr<1>) -> (!acc, !acc) {
  nvvm.wgmma.fence.aligned
  %e = llvm.load %in : !llvm.ptr<1> -> !acc
  %left = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  %right = nvvm.wgmma.mma_async %d, %d, %e, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %left, %right : !acc, !acc
}

// Inline PTX is read: A in registers may be used twice, but needs a fence once it is reloaded.
// CHECK-LABEL: @fragments
// CHECK: nvvm.wgmma.fence.aligned
// CHECK-NEXT: %first =
// CHECK: llvm.load
// CHECK-NEXT: nvvm.wgmma.fence.aligned
func.func @fragments(%d: i64, %in: !llvm.ptr<1>, %a: i32, %b: i32, %e: i32, %f: i32) {
  %first = llvm.inline_asm has_side_effects "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {$0, $1}, {$2, $3, $4, $5}, $6, 0, 1, 1, 0;", "=r,=r,r,r,r,r,l" %a, %b, %e, %f, %d : (i32, i32, i32, i32, i64) -> !llvm.struct<(i32, i32)>
  %second = llvm.inline_asm has_side_effects "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {$0, $1}, {$2, $3, $4, $5}, $6, 0, 1, 1, 0;", "=r,=r,r,r,r,r,l" %a, %b, %e, %f, %d : (i32, i32, i32, i32, i64) -> !llvm.struct<(i32, i32)>
  %new = llvm.load %in : !llvm.ptr<1> -> i32
  %third = llvm.inline_asm has_side_effects "wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {$0, $1}, {$2, $3, $4, $5}, $6, 0, 1, 1, 0;", "=r,=r,r,r,r,r,l" %new, %b, %e, %f, %d : (i32, i32, i32, i32, i64) -> !llvm.struct<(i32, i32)>
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return
}

// A fence in inline PTX counts.
// CHECK-LABEL: @inline_fence
// CHECK-NEXT: wgmma.fence.sync.aligned
func.func @inline_fence(%d: i64, %c: !acc) -> !acc {
  nvvm.inline_ptx "wgmma.fence.sync.aligned;"
  %sum = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %sum : !acc
}

// A function that LLVM inlines is read as part of its caller, whose fence covers it.
// CHECK-LABEL: @step
llvm.func internal @step(%d: i64, %c: !acc) -> !acc {
  %sum = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  llvm.return %sum : !acc
}

llvm.func @stays() attributes {no_inline} {
  llvm.return
}

// A call that stays a call ends what the fence covers.
// CHECK-LABEL: @calls
// CHECK-NEXT: nvvm.wgmma.fence.aligned
// CHECK: llvm.call @stays
// CHECK-NEXT: nvvm.wgmma.fence.aligned
llvm.func @calls(%d: i64, %c: !acc) -> !acc {
  nvvm.wgmma.fence.aligned
  %first = llvm.call @step(%d, %c) : (i64, !acc) -> !acc
  %second = llvm.call @step(%d, %first) : (i64, !acc) -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  llvm.call @stays() : () -> ()
  %third = nvvm.wgmma.mma_async %d, %d, %second, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  llvm.return %third : !acc
}

// An accumulator kept in a stack slot stays in its registers, so the chain is unbroken.
// CHECK-LABEL: @stack_slot
// CHECK: nvvm.wgmma.fence.aligned
// CHECK-NEXT: %first =
func.func @stack_slot(%d: i64, %c: !acc, %one: i32) -> !acc {
  %slot = llvm.alloca %one x !acc : (i32) -> !llvm.ptr
  %first = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  llvm.store %first, %slot : !acc, !llvm.ptr
  %kept = llvm.load %slot : !llvm.ptr -> !acc
  %second = nvvm.wgmma.mma_async %d, %d, %kept, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return %second : !acc
}
