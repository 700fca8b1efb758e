// RUN: warploom interpret %s --print '%%r*' | FileCheck %s --match-full-lines
!v = tensor<8xi32>
!m = tensor<2x4xi32>
tt.func @shapes() {
  %v = tt.make_range {start = 1 : i32, end = 9 : i32} : !v
  // CHECK{LITERAL}: %r_reshape = [[1, 2, 3, 4], [5, 6, 7, 8]]
  %r_reshape = tt.reshape %v : !v -> !m
  // CHECK{LITERAL}: %r_trans = [[1, 5], [2, 6], [3, 7], [4, 8]]
  %r_trans = tt.trans %r_reshape {order = array<i32: 1, 0>} : !m -> tensor<4x2xi32>
  // CHECK: %r_left = [1, 2, 3, 4]
  // CHECK: %r_right = [5, 6, 7, 8]
  %r_left, %r_right = tt.split %r_trans : tensor<4x2xi32> -> tensor<4xi32>
  // CHECK{LITERAL}: %r_join = [[5, 1], [6, 2], [7, 3], [8, 4]]
  %r_join = tt.join %r_right, %r_left : tensor<4xi32> -> tensor<4x2xi32>
  %one_row = tt.expand_dims %r_left {axis = 0 : i32} : tensor<4xi32> -> tensor<1x4xi32>
  // CHECK{LITERAL}: %r_broadcast = [[1, 2, 3, 4], [1, 2, 3, 4]]
  %r_broadcast = tt.broadcast %one_row : tensor<1x4xi32> -> !m
  // CHECK: %r_gather = [2, 3, 4, 5]
  %r_gather = tt.gather %v[%r_left] {axis = 0 : i32} : (!v, tensor<4xi32>) -> tensor<4xi32>

  // CHECK: %r_sum = [10, 26]
  %r_sum = "tt.reduce"(%r_reshape) <{axis = 1 : i32}> ({
  ^bb0(%a: i32, %b: i32):
    %s = arith.addi %a, %b : i32
    tt.reduce.return %s : i32
  }) : (!m) -> tensor<2xi32>

  // CHECK{LITERAL}: %r_scan = [[24, 24, 12, 4], [1680, 336, 56, 8]]
  %r_scan = "tt.scan"(%r_reshape) <{axis = 1 : i32, reverse = true}> ({
  ^bb0(%a: i32, %b: i32):
    %s = arith.muli %a, %b : i32
    tt.scan.return %s : i32
  }) : (!m) -> !m

  // A region of several ops, on two tensors: the largest and its place.
  %w = arith.constant dense<[3, 0, 3, 9, 1, 3, 0, 2]> : !v
  // CHECK: %r_peak = 9
  // CHECK: %r_place = 4
  %r_peak, %r_place = "tt.reduce"(%w, %v) <{axis = 0 : i32}> ({
  ^bb0(%a: i32, %i: i32, %b: i32, %j: i32):
    %wins = arith.cmpi sgt, %a, %b : i32
    %top = arith.select %wins, %a, %b : i32
    %at = arith.select %wins, %i, %j : i32
    tt.reduce.return %top, %at : i32, i32
  }) : (!v, !v) -> (i32, i32)

  // A number that has no bin is not counted.
  // CHECK: %r_histogram = [2, 1, 1, 3]
  %r_histogram = tt.histogram %w : !v -> tensor<4xi32>
  tt.return
}
