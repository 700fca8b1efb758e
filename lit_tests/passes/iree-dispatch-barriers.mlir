// RUN: warploom-opt %s --split-input-file --check-sync --verify-diagnostics
// RUN: warploom-opt %s --split-input-file --insert-barriers --check-sync | FileCheck %s

// IREE puts a barrier on each side of a loop over threads.
// CHECK-LABEL: @transpose
// CHECK-NOT: gpu.barrier
!tile = memref<8x8xf32, #gpu.address_space<workgroup>>
#info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>
func.func @transpose(%v: f32) attributes {translation_info = #info} {
  %tile = memref.alloc() : !tile
  scf.forall (%a, %b) in (8, 8) {
    memref.store %v, %tile[%a, %b] : !tile
  } {mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}
  scf.forall (%a, %b) in (8, 8) {
    %x = memref.load %tile[%b, %a] : !tile
  } {mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}
  return
}

// -----

// All threads run the body once, so a barrier can go in it. They fill the tile in turns, each
// element once, which needs none.
// CHECK-LABEL: @fill_in_turns
// CHECK-NOT: gpu.barrier
// CHECK: memref.store
// CHECK-NEXT: }
// CHECK-NEXT: gpu.barrier
// CHECK-NEXT: memref.load
// CHECK-NOT: gpu.barrier
!tile = memref<16x16xf32, #gpu.address_space<workgroup>>
#info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>
func.func @fill_in_turns(%v: f32) attributes {translation_info = #info} {
  %c0 = arith.constant 0 : index
  %c64 = arith.constant 64 : index
  %c256 = arith.constant 256 : index
  scf.forall (%group) in (4) {
    %tile = memref.alloc() : !tile
    scf.forall (%me) in (64) {
      scf.for %turn = %c0 to %c256 step %c64 {
        %flat = arith.addi %turn, %me : index
        %at:2 = affine.delinearize_index %flat into (16, 16) : index, index
        // expected-note @below {{writes it here}}
        memref.store %v, %tile[%at#0, %at#1] : !tile
      }
      // expected-error @below {{missing barrier}}
      %x = memref.load %tile[%c0, %c0] : !tile
    } {mapping = [#gpu.thread<linear_dim_0>]}
  } {mapping = [#iree_codegen.workgroup_mapping<x>]}
  return
}

// -----

// Here the turns overlap: one thread writes what another wrote a turn earlier.
// CHECK-LABEL: @turns_overlap
// CHECK: scf.for
// CHECK: gpu.barrier
// CHECK-NEXT: memref.store
!row = memref<256xf32, #gpu.address_space<workgroup>>
#info = #iree_codegen.translation_info<pipeline = #iree_gpu.pipeline<TileAndFuse> workgroup_size = [64, 1, 1] subgroup_size = 64>
func.func @turns_overlap(%v: f32) attributes {translation_info = #info} {
  %c0 = arith.constant 0 : index
  %c63 = arith.constant 63 : index
  %c126 = arith.constant 126 : index
  %row = memref.alloc() : !row
  %me = gpu.thread_id x
  scf.for %turn = %c0 to %c126 step %c63 {
    %flat = arith.addi %turn, %me : index
    // expected-error @below {{missing barrier}}
    // expected-note @below {{writes it here}}
    memref.store %v, %row[%flat] : !row
  }
  return
}

// -----

// Late in the pipeline, the op after the function says that a wave has 64 lanes.
// CHECK-LABEL: @wide_wave
// CHECK-NOT: gpu.barrier
!row = memref<64xf32, #gpu.address_space<workgroup>>
func.func @wide_wave() attributes {gpu.known_block_size = array<i32: 64, 1, 1>} {
  %v = arith.constant 0.0 : f32
  %row = memref.alloc() : !row
  %lane = gpu.lane_id
  %me = gpu.thread_id x
  memref.store %v, %row[%lane] : !row
  %x = memref.load %row[%me] : !row
  return
}
iree_codegen.dispatch_config @wide_wave workgroup_size = [64, 1, 1] subgroup_size = 64 {
  %c1 = arith.constant 1 : index
  iree_codegen.yield %c1, %c1, %c1 : index, index, index
}

// -----

// AMD's barrier orders nothing without its fences.
// CHECK-LABEL: @bare_barrier
// CHECK: llvm.store
// CHECK: gpu.barrier
// CHECK-NEXT: llvm.load
llvm.func @bare_barrier(%v: f32) attributes {rocdl.kernel, gpu.known_block_size = array<i32: 64, 1, 1>} {
  %row = llvm.mlir.addressof @__shared_memory__ : !llvm.ptr<3>
  %me = rocdl.workitem.id.x : i32
  %mine = llvm.getelementptr %row[%me] : (!llvm.ptr<3>, i32) -> !llvm.ptr<3>, f32
  // expected-note @below {{writes it here}}
  llvm.store %v, %mine : f32, !llvm.ptr<3>
  rocdl.s.barrier
  // expected-error @below {{missing barrier}}
  %x = llvm.load %row : !llvm.ptr<3> -> f32
  llvm.return
}
