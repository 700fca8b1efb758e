// RUN: warploom-opt %s --check-sync --split-input-file --verify-diagnostics

// A bit of the counter turns although no comparison sees a stride.
!row = memref<128xf32, #gpu.address_space<workgroup>>
func.func @bit(%v: f32) attributes {gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %row = memref.alloc() : !row
  %me = gpu.thread_id x
  %low = arith.remui %me, %c32 : index
  %c96 = arith.constant 96 : index
  scf.for %i = %c0 to %c96 step %c1 {
    %bit = arith.andi %i, %c32 : index
    %is_set = arith.cmpi ne, %bit, %c0 : index
    scf.if %is_set {
      // expected-note @below {{(iteration 32 of 96 trips)}}
      memref.store %v, %row[%me] : !row
      // expected-error @below {{missing barrier}}
      %seen = memref.load %row[%low] : !row
    }
    gpu.barrier
  }
  return
}

// -----

// A case is a comparison.
!row = memref<128xf32, #gpu.address_space<workgroup>>
func.func @switch(%v: f32) attributes {gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %row = memref.alloc() : !row
  %me = gpu.thread_id x
  %low = arith.remui %me, %c32 : index
  %trips = arith.constant 1000000 : index
  scf.for %i = %c0 to %trips step %c1 {
    scf.index_switch %i
    case 500000 {
      // expected-note @below {{(iteration 500000 of 1000000 trips)}}
      memref.store %v, %row[%me] : !row
      // expected-error @below {{missing barrier}}
      %seen = memref.load %row[%low] : !row
      scf.yield
    }
    default {
      scf.yield
    }
    gpu.barrier
  }
  return
}

// -----

// No inputs are found for this branch, and no proof that it is dead.
!row = memref<128xf32, #gpu.address_space<workgroup>>
func.func @rare_program(%v: f32) attributes {gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  %row = memref.alloc() : !row
  %me = gpu.thread_id x
  %low = arith.remui %me, %c32 : index
  %id = gpu.block_id x
  %wanted = arith.constant 5000 : index
  %c3 = arith.constant 3 : index
  %shifted = arith.shrui %id, %c3 : index
  %mixed = arith.xori %id, %shifted : index
  %is_it = arith.cmpi eq, %mixed, %wanted : index
  // expected-note @below {{cannot tell whether this op ever gets the value}}
  scf.if %is_it {
    // expected-note @below {{writes it here}}
    memref.store %v, %row[%me] : !row
    // expected-warning @below {{possible missing barrier}}
    %seen = memref.load %row[%low] : !row
  }
  return
}

// -----

// A launch of a computed size counts beside one of 32 threads, which has no race.
!row = memref<128xf32, #gpu.address_space<workgroup>>
module attributes {gpu.container_module} {
  gpu.module @device {
    gpu.func @kernel(%v: f32) workgroup(%row: !row) kernel {
      %c32 = arith.constant 32 : index
      %me = gpu.thread_id x
      %low = arith.remui %me, %c32 : index
      // expected-note @below {{writes it here}}
      memref.store %v, %row[%me] : !row
      // expected-error @below {{missing barrier}}
      %seen = memref.load %row[%low] : !row
      gpu.return
    }
  }
  func.func @host(%v: f32, %n: index) {
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    gpu.launch_func @device::@kernel blocks in (%c1, %c1, %c1) threads in (%c32, %c1, %c1) args(%v : f32)
    gpu.launch_func @device::@kernel blocks in (%c1, %c1, %c1) threads in (%n, %c1, %c1) args(%v : f32)
    return
  }
}

// -----

// It takes more than 32 points.
!row = memref<128xf32, #gpu.address_space<workgroup>>
func.func @many_points(%v: f32, %n: index) attributes {gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c32 = arith.constant 32 : index
  %row = memref.alloc() : !row
  scf.forall (%me) in (%n) {
    %low = arith.remui %me, %c32 : index
    // expected-note @below {{writes it here}}
    memref.store %v, %row[%me] : !row
    // expected-error @below {{missing barrier}}
    %seen = memref.load %row[%low] : !row
  } {mapping = [#gpu.thread<x>]}
  return
}

// -----

// Only sizes that run over the end of a row would race.
!tile = memref<4x4xf32, #gpu.address_space<workgroup>>
func.func @own_points(%v: f32, %m: index, %n: index) attributes {gpu.known_block_size = array<i32: 128, 1, 1>} {
  %tile = memref.alloc() : !tile
  scf.forall (%a, %b) in (%m, %n) {
    memref.store %v, %tile[%a, %b] : !tile
    %own = memref.load %tile[%a, %b] : !tile
  } {mapping = [#gpu.thread<linear_dim_1>, #gpu.thread<linear_dim_0>]}
  return
}

// -----

// More workgroups than a machine word can count.
!row = memref<128xf32, #gpu.address_space<workgroup>>
func.func @vast(%v: f32) attributes {gpu.known_block_size = array<i32: 128, 1, 1>} {
  %c32 = arith.constant 32 : index
  %row = memref.alloc() : !row
  %me = gpu.thread_id x
  %low = arith.remui %me, %c32 : index
  scf.forall (%group) = (-9223372036854775807) to (9223372036854775807) step (1) {
    // expected-note @below {{writes it here}}
    memref.store %v, %row[%me] : !row
    // expected-error @below {{missing barrier}}
    %seen = memref.load %row[%low] : !row
  } {mapping = [#gpu.block<x>]}
  return
}
