// RUN: warploom interpret %s --arg x=range:8 --arg bins=zeros:2 --arg matrix=range:4x8 --arg out=zeros:3x4 \
// RUN:   --print '%%r*' | FileCheck %s --match-full-lines
// RUN: warploom interpret %s --arg x=range:8 --arg bins=zeros:2 --arg matrix=range:4x8 --arg out=zeros:3x4 \
// RUN:   | FileCheck %s --match-full-lines --check-prefix AFTER
!i = tensor<4xi32>
!p = tensor<4x!tt.ptr<i32>>
tt.func @memory(%x: !tt.ptr<i32>, %bins: !tt.ptr<i32>, %matrix: !tt.tensordesc<2x4xi32>, %out: !tt.tensordesc<2x4xi32>) {
  %c0 = arith.constant 0 : i32
  %c2 = arith.constant 2 : i32
  %c3 = arith.constant 3 : i32
  %c4 = arith.constant 4 : i32
  %offsets = arith.constant dense<[6, 7, 8, 9]> : !i
  %mask = arith.constant dense<[true, true, false, false]> : tensor<4xi1>
  %other = arith.constant dense<-1> : !i
  %xs = tt.splat %x : !tt.ptr<i32> -> !p
  // A pointer is shown by its argument. It may lie outside while it is masked off.
  // CHECK: %r_pointers = [x+6, x+7, x+8, x+9]
  %r_pointers = tt.addptr %xs, %offsets : !p, !i
  // CHECK: %r_load = [6, 7, -1, -1]
  %r_load = tt.load %r_pointers, %mask, %other : !p

  // Atomics on one element see each other.
  %which = arith.constant dense<[0, 1, 0, 0]> : !i
  %all = tt.splat %bins : !tt.ptr<i32> -> !p
  %counters = tt.addptr %all, %which : !p, !i
  // CHECK: %r_old = [0, 0, 6, 14]
  %r_old = tt.atomic_rmw add, relaxed, gpu, %counters, %offsets : (!p, !i) -> !i
  // CHECK: %r_unswapped = 23
  %r_unswapped = tt.atomic_cas acq_rel, gpu, %bins, %c0, %c2 : (!tt.ptr<i32>, i32, i32) -> i32
  // AFTER: bins = [23, 7]

  // A descriptor pads what it loads, and clips what it stores.
  // CHECK{LITERAL}: %r_tile = [[28, 29, 30, 31], [0, 0, 0, 0]]
  %r_tile = tt.descriptor_load %matrix[%c3, %c4] : !tt.tensordesc<2x4xi32> -> tensor<2x4xi32>
  tt.descriptor_store %out[%c2, %c0], %r_tile : !tt.tensordesc<2x4xi32>, tensor<2x4xi32>
  tt.descriptor_reduce add, %out[%c2, %c0], %r_tile : !tt.tensordesc<2x4xi32>, tensor<2x4xi32>
  // AFTER{LITERAL}: out = [[0, 0, 0, 0], [0, 0, 0, 0], [56, 58, 60, 62]]
  tt.return
}
