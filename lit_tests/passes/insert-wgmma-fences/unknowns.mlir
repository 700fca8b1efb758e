// What may be skipped, or is not known, neither fences nor waits.
// RUN: warploom-opt --insert-wgmma-fences --allow-unregistered-dialect %s -o %t 2> %t.err
// RUN: FileCheck %s < %t
// RUN: FileCheck %s --check-prefix=WARN < %t.err
// RUN: grep -c warning: %t.err | grep -x 4

!acc = !llvm.struct<(f32, f32, f32, f32)>

// A branch in inline PTX may pass the fence beside it.
// CHECK-LABEL: @skipped_fence
// CHECK: nvvm.wgmma.fence.aligned
// CHECK-NEXT: nvvm.wgmma.mma_async
func.func @skipped_fence(%d: i64, %c: !acc, %skip: i1) -> !acc {
  llvm.inline_asm has_side_effects "{ @$0 bra PAST; wgmma.fence.sync.aligned; PAST: }", "b" %skip : (i1) -> ()
  %sum = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  return %sum : !acc
}

// One output of inline PTX may be several registers.
// CHECK-LABEL: @wide_output
// CHECK: ld.global.b64
// CHECK: nvvm.wgmma.fence.aligned
// CHECK-NEXT: nvvm.wgmma.mma_async
func.func @wide_output(%d: i64, %c: !acc, %from: !llvm.ptr<1>) -> !acc {
  nvvm.wgmma.fence.aligned
  %pair = llvm.inline_asm has_side_effects "ld.global.b64 $0, [$1];", "=l,l" %from : (!llvm.ptr<1>) -> vector<2xf32>
  %x = vector.extract %pair[0] : f32 from vector<2xf32>
  %start = llvm.insertvalue %x, %c[0] : !acc
  %sum = nvvm.wgmma.mma_async %d, %d, %start, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  return %sum : !acc
}

// An unknown branch may write what it passes on.
// CHECK-LABEL: @unknown_branch
// CHECK: "other.jump"
// CHECK: nvvm.wgmma.fence.aligned
// CHECK-NEXT: nvvm.wgmma.mma_async
func.func @unknown_branch(%d: i64, %c: !acc) -> !acc {
  nvvm.wgmma.fence.aligned
  "other.jump"(%c)[^next] : (!acc) -> ()
^next(%start: !acc):
  %sum = nvvm.wgmma.mma_async %d, %d, %start, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  return %sum : !acc
}

// Its one call is inlined after a fence, but a call through its address is not.
// CHECK-LABEL: @address_taken
// CHECK-NEXT: nvvm.wgmma.fence.aligned
llvm.func internal @address_taken(%d: i64, %c: !acc) -> !acc {
  %sum = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  llvm.return %sum : !acc
}
llvm.func @caller(%d: i64, %c: !acc) -> !llvm.ptr {
  nvvm.wgmma.fence.aligned
  %sum = llvm.call @address_taken(%d, %c) : (i64, !acc) -> !acc
  %address = llvm.mlir.addressof @address_taken : !llvm.ptr
  llvm.return %address : !llvm.ptr
}

func.func @uncertain_waits(%d: i64, %c: !acc, %out: !llvm.ptr<1>, %when: i1, %count: i32) {
  %sum = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  llvm.inline_asm has_side_effects "@$0 wgmma.wait_group.sync.aligned 0;", "b" %when : (i1) -> ()
  llvm.inline_asm has_side_effects "wgmma.wait_group.sync.aligned $0;", "n" %count : (i32) -> ()
  // WARN: warning: {{.*}} wait for its group first
  // WARN-NEXT: llvm.store %sum, %out
  llvm.store %sum, %out : !acc, !llvm.ptr<1>
  return
}

func.func @uncertain_commit(%d: i64, %c: !acc, %out: !llvm.ptr<1>, %when: i1) {
  %sum = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  llvm.inline_asm has_side_effects "@$0 wgmma.commit_group.sync.aligned;", "b" %when : (i1) -> ()
  nvvm.wgmma.wait.group.sync.aligned 0
  // WARN: warning: {{.*}} commit it and wait first
  // WARN-NEXT: llvm.store %sum, %out
  llvm.store %sum, %out : !acc, !llvm.ptr<1>
  return
}

func.func @unknown_reader(%d: i64, %c: !acc) {
  %sum = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  // WARN: warning: {{.*}} wait for its group first
  // WARN-NEXT: "other.scope"(%sum)
  "other.scope"(%sum) ({}) : (!acc) -> ()
  return
}

// A stack slot carries registers in flight to another block. After the wait they may be read.
func.func @through_a_slot(%d: i64, %c: !acc, %out: !llvm.ptr<1>, %which: i1) {
  %one = llvm.mlir.constant(1 : i32) : i32
  %slot = llvm.alloca %one x !acc : (i32) -> !llvm.ptr
  %sum = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  llvm.store %sum, %slot : !acc, !llvm.ptr
  scf.if %which {
    nvvm.wgmma.wait.group.sync.aligned 0
    %done = llvm.load %slot : !llvm.ptr -> !acc
    llvm.store %done, %out : !acc, !llvm.ptr<1>
  } else {
    %early = llvm.load %slot : !llvm.ptr -> !acc
    // WARN: warning: {{.*}} wait for its group first
    // WARN-NEXT: llvm.store %early, %out
    llvm.store %early, %out : !acc, !llvm.ptr<1>
  }
  return
}
