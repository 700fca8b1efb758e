// What no fence cures is a warning.
// RUN: warploom-opt --insert-wgmma-fences --verify-diagnostics %s

!matrix = !nvgpu.warpgroup.descriptor<tensor = memref<64x64xf16, 3>>
!tile = !nvgpu.warpgroup.accumulator<fragmented = vector<64x64xf32>>
!acc = !llvm.struct<(f32, f32, f32, f32)>

// A wait covers only what was committed.
func.func @not_committed(%d: i64, %c: !acc, %out: !llvm.ptr<1>) {
  // expected-note @below {{the wgmma is issued here}}
  %sum = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.wait.group.sync.aligned 0
  // expected-warning @below {{commit it and wait first}}
  llvm.store %sum, %out : !acc, !llvm.ptr<1>
  return
}

// Leaving one group pending frees the older accumulator, but not the newer.
func.func @newest_group(%d: i64, %c: !acc, %e: !acc, %out: !llvm.ptr<1>) {
  %older = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  // expected-note @below {{the wgmma is issued here}}
  %newer = nvvm.wgmma.mma_async %d, %d, %e, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 1
  llvm.store %older, %out : !acc, !llvm.ptr<1>
  // expected-warning @below {{accumulator is accessed while its wgmma may be in flight}}
  llvm.store %newer, %out : !acc, !llvm.ptr<1>
  return
}

// The accumulator is followed around the loop, whose next trip reads it too early.
func.func @next_trip(%d: i64, %c: !acc, %from: index, %to: index, %step: index, %out: !llvm.ptr<1>) {
  %sum = scf.for %k = %from to %to step %step iter_args(%acc = %c) -> (!acc) {
    // expected-warning @below {{wait for its group first}}
    llvm.store %acc, %out : !acc, !llvm.ptr<1>
    // expected-note @below {{the wgmma is issued here}}
    %next = nvvm.wgmma.mma_async %d, %d, %acc, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 1
    scf.yield %next : !acc
  }
  return
}

// A pipelined loop that is drained afterwards is right.
func.func @drained(%d: i64, %c: !acc, %from: index, %to: index, %step: index, %out: !llvm.ptr<1>) {
  %sum = scf.for %k = %from to %to step %step iter_args(%acc = %c) -> (!acc) {
    %next = nvvm.wgmma.mma_async %d, %d, %acc, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
    nvvm.wgmma.commit.group.sync.aligned
    nvvm.wgmma.wait.group.sync.aligned 1
    scf.yield %next : !acc
  }
  nvvm.wgmma.wait.group.sync.aligned 0
  llvm.store %sum, %out : !acc, !llvm.ptr<1>
  return
}

// Replacing part of an accumulator writes into it.
func.func @overwritten(%d: i64, %c: !acc, %in: !llvm.ptr<1>) {
  // expected-note @below {{the wgmma is issued here}}
  %first = nvvm.wgmma.mma_async %d, %d, %c, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  // expected-warning @below {{accumulator is accessed}}
  %new = llvm.load %in : !llvm.ptr<1> -> f32
  %patched = llvm.insertvalue %new, %first[0] : !acc
  %second = nvvm.wgmma.mma_async %d, %d, %patched, <m = 64, n = 8, k = 16>, D[<f32>, <one>], A[<f16>, <one>, <row>], B[<f16>, <one>, <col>] : !acc -> !acc
  nvvm.wgmma.commit.group.sync.aligned
  nvvm.wgmma.wait.group.sync.aligned 0
  return
}

// nvgpu.warpgroup.mma leaves its own group pending unless it is told otherwise.
func.func @default_wait(%m: !matrix, %c: !tile, %out: memref<64x64xf32>) {
  // expected-note @below {{the wgmma is issued here}}
  %sum = nvgpu.warpgroup.mma %m, %m, %c : !matrix, !matrix, !tile -> !tile
  // expected-warning @below {{wait for its group first}}
  nvgpu.warpgroup.mma.store %sum, %out : !tile to memref<64x64xf32>
  return
}

// No op can be put between two instructions of one piece of assembly.
func.func @inside_assembly(%d: i64) {
  // expected-warning @below {{a wgmma.fence is missing inside this inline PTX}}
  %sum = llvm.inline_asm has_side_effects "wgmma.fence.sync.aligned; mov.b32 $0, 0; mov.b32 $1, 0; wgmma.mma_async.sync.aligned.m64n8k16.f16.f16.f16 {$0, $1}, $2, $2, 1, 1, 1, 0, 0;", "=r,=r,l" %d : (i64) -> !llvm.struct<(i32, i32)>
  return
}
