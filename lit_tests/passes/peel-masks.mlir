// RUN: warploom-opt %s --split-input-file --peel-masks | FileCheck %s
// RUN: warploom-opt %s --split-input-file -p peel-masks,peel-masks | FileCheck %s

// Seven whole tiles, and a ragged one. No trip comes before the clear ones.
// CHECK-LABEL: @bounds
// CHECK:      %[[CUT:.*]] = arith.constant 896
// CHECK-NEXT: scf.for %{{.*}} = %c0 to %[[CUT]] step
// CHECK-NOT:    arith.cmpi
// CHECK:        %[[LOADED:.*]] = tt.load %{{[^ ,]*}} :
// CHECK-NEXT:   tt.store %{{[^ ,]*}}, %[[LOADED]] :
// CHECK:      scf.for %{{.*}} = %[[CUT]] to %n step
// CHECK:        tt.load %{{.*}}, %[[MASK:.*]], %zeros
// CHECK-NEXT:   tt.store %{{.*}}, %{{.*}}, %[[MASK]]
// CHECK-NOT:  scf.for
!pointers = tensor<128x!tt.ptr<f32>>
tt.func @bounds(%x: !pointers) {
  %c0 = arith.constant 0 : i32
  %c128 = arith.constant 128 : i32
  %n = arith.constant 1000 : i32
  %ends = arith.constant dense<1000> : tensor<128xi32>
  %zeros = arith.constant dense<0.0> : tensor<128xf32>
  %cols = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32>
  scf.for %i = %c0 to %n step %c128 : i32 {
    %at = tt.splat %i : i32 -> tensor<128xi32>
    %offs = arith.addi %at, %cols : tensor<128xi32>
    %mask = arith.cmpi slt, %offs, %ends : tensor<128xi32>
    %from = tt.addptr %x, %offs : !pointers, tensor<128xi32>
    %loaded = tt.load %from, %mask, %zeros : !pointers
    tt.store %from, %loaded, %mask : !pointers
  }
  tt.return
}

// -----

// A mask that is never false needs no second loop. The part that is given from outside stays.
// CHECK-LABEL: @whole_tiles
// CHECK:     scf.for %i = %c0 to %n
// CHECK-NOT:   arith.cmpi
// CHECK:       tt.store %x, %{{.*}}, %given
// CHECK-NOT: scf.for
tt.func @whole_tiles(%x: tensor<128x!tt.ptr<i32>>, %given: tensor<128xi1>) {
  %c0 = arith.constant 0 : i32
  %c128 = arith.constant 128 : i32
  %n = arith.constant 1024 : i32
  %ends = arith.constant dense<1024> : tensor<128xi32>
  %cols = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32>
  scf.for %i = %c0 to %n step %c128 : i32 {
    %at = tt.splat %i : i32 -> tensor<128xi32>
    %offs = arith.addi %at, %cols : tensor<128xi32>
    %inside = arith.cmpi slt, %offs, %ends : tensor<128xi32>
    %mask = arith.andi %given, %inside : tensor<128xi1>
    tt.store %x, %offs, %mask : tensor<128x!tt.ptr<i32>>
  }
  tt.return
}

// -----

// The select has its filler first, and needs the first trips. Its product must not be fused.
// CHECK-LABEL: @first_trips
// CHECK:      %[[HEAD:.*]] = scf.for %{{.*}} = %c0 to
// CHECK:        arith.mulf
// CHECK-NEXT:   arith.select
// CHECK:      %[[REST:.*]] = scf.for %{{.*}} to %n step %c128 iter_args(%[[SUM:.*]] = %[[HEAD]])
// CHECK-NEXT:   %[[PRODUCT:.*]] = tt.elementwise_inline_asm "mul.rn.f32
// CHECK-NEXT:   arith.addf %[[SUM]], %[[PRODUCT]]
// CHECK-NOT:  scf.for
// CHECK:      tt.return %[[REST]]
!floats = tensor<128xf32>
tt.func @first_trips(%x: !floats, %first: i32, %n: i32) -> !floats {
  %c0 = arith.constant 0 : i32
  %c128 = arith.constant 128 : i32
  %zeros = arith.constant dense<0.0> : !floats
  %cols = tt.make_range {start = 0 : i32, end = 128 : i32} : tensor<128xi32>
  %firsts = tt.splat %first : i32 -> tensor<128xi32>
  %total = scf.for %i = %c0 to %n step %c128 iter_args(%sum = %x) -> (!floats) : i32 {
    %at = tt.splat %i : i32 -> tensor<128xi32>
    %offs = arith.addi %at, %cols : tensor<128xi32>
    %early = arith.cmpi slt, %offs, %firsts : tensor<128xi32>
    %product = arith.mulf %sum, %x : !floats
    %kept = arith.select %early, %zeros, %product : tensor<128xi1>, !floats
    %next = arith.addf %sum, %kept : !floats
    scf.yield %next : !floats
  }
  tt.return %total : !floats
}

// -----

// The default region copies ahead: its scalar predicate and its branch go with the edge. The
// partition has captured its step, starts late under a branch, and has the second half of the rows.
// CHECK-LABEL: @partitions
// CHECK:      default
// CHECK:        scf.for
// CHECK:          %[[TRUE:.*]] = arith.constant true
// CHECK-NEXT:     scf.if %[[TRUE]]
// CHECK-NEXT:       ttg.async_copy_global_to_local %x, %buffer :
// CHECK:        scf.for
// CHECK:            ttg.async_copy_global_to_local %x, %buffer mask
// CHECK:      partition0
// CHECK:        scf.if
// CHECK:          scf.for
// CHECK-NOT:        arith.select
// CHECK:          scf.for
// CHECK:            arith.select
// CHECK-NOT:  scf.for
#row = #ttg.blocked<{sizePerThread = [1], threadsPerWarp = [32], warpsPerCTA = [4], order = [0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0]}>
!buffer = !ttg.memdesc<128xi32, #plain, #ttg.shared_memory, mutable>
!ints = tensor<128xi32, #row>
!mask = tensor<128xi1, #row>
!pointers = tensor<128x!tt.ptr<i32>, #row>
module attributes {"ttg.num-warps" = 4 : i32, ttg.target = "cuda:90"} {
  tt.func @partitions(%x: !pointers, %y: !tt.ptr<i32>, %n: i32, %m: i32) {
    %c0 = arith.constant 0 : i32
    %c128 = arith.constant 128 : i32
    %buffer = ttg.local_alloc : () -> !buffer
    ttg.warp_specialize(%y, %n, %c128)
    default {
      %cols = tt.make_range {start = 128 : i32, end = 256 : i32} : !ints
      %ends = tt.splat %n : i32 -> !ints
      %last = arith.subi %n, %c128 : i32
      scf.for %i = %c0 to %n step %c128 : i32 {
        %copies = arith.cmpi slt, %i, %m : i32
        scf.if %copies {
          %at = tt.splat %i : i32 -> !ints
          %offs = arith.addi %at, %cols : !ints
          %inside = arith.cmpi slt, %offs, %ends : !ints
          %goes_on = arith.cmpi slt, %i, %last : i32
          %all = tt.splat %goes_on : i1 -> !mask
          %mask = arith.andi %all, %inside : !mask
          ttg.async_copy_global_to_local %x, %buffer mask %mask : !pointers -> !buffer
          ttg.async_commit_group
          ttg.async_wait {num = 0 : i32}
        }
      }
      ttg.warp_yield
    }
    partition0(%out: !tt.ptr<i32>, %end: i32, %step: i32) num_warps(4) {
      %rows = tt.make_range {start = 128 : i32, end = 256 : i32} : !ints
      %zeros = arith.constant dense<0> : !ints
      %steps = tt.splat %step : i32 -> !ints
      %ends = tt.splat %end : i32 -> !ints
      %base = tt.splat %out : !tt.ptr<i32> -> !pointers
      %runs = arith.cmpi slt, %step, %end : i32
      scf.if %runs {
        %second = arith.addi %rows, %steps : !ints
        scf.for %i = %step to %end step %step iter_args(%offs = %second) -> (!ints) : i32 {
          %seen = arith.cmpi sge, %ends, %offs : !ints
          %value = arith.select %seen, %offs, %zeros : !mask, !ints
          %to = tt.addptr %base, %offs : !pointers, !ints
          tt.store %to, %value : !pointers
          %next = arith.addi %offs, %steps : !ints
          scf.yield %next : !ints
        }
      }
      ttg.warp_return
    } : (!tt.ptr<i32>, i32, i32) -> ()
    tt.return
  }
}
