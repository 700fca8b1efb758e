// RUN: warploom interpret %s --print '%%r*' | FileCheck %s --match-full-lines
!i = tensor<4xi32>
!b = tensor<4xi1>
tt.func @integers() {
  %x = arith.constant dense<[7, -7, 2147483647, -2147483648]> : !i
  %y = arith.constant dense<[2, 2, 1, 3]> : !i
  %far = arith.constant dense<[1, 31, 32, 40]> : !i

  // Sums and products wrap around.
  // CHECK: %r_add = [9, -5, -2147483648, -2147483645]
  %r_add = arith.addi %x, %y : !i
  // CHECK: %r_sub = [5, -9, 2147483646, 2147483645]
  %r_sub = arith.subi %x, %y : !i
  // CHECK: %r_mul = [14, -14, 2147483647, -2147483648]
  %r_mul = arith.muli %x, %y : !i
  // CHECK: %r_high = [0, 1, 0, 1]
  %r_high = tt.mulhiui %x, %y : !i

  // A signed quotient goes towards zero, and its remainder has the sign of the dividend.
  // CHECK: %r_div = [3, -3, 2147483647, -715827882]
  %r_div = arith.divsi %x, %y : !i
  // CHECK: %r_rem = [1, -1, 0, -2]
  %r_rem = arith.remsi %x, %y : !i
  // CHECK: %r_floor = [3, -4, 2147483647, -715827883]
  %r_floor = arith.floordivsi %x, %y : !i
  // CHECK: %r_ceil = [4, -3, 2147483647, -715827882]
  %r_ceil = arith.ceildivsi %x, %y : !i
  // CHECK: %r_udiv = [3, 2147483644, 2147483647, 715827882]
  %r_udiv = arith.divui %x, %y : !i

  // A shift by the width or more moves every bit out.
  // CHECK: %r_shl = [14, -2147483648, 0, 0]
  %r_shl = arith.shli %x, %far : !i
  // CHECK: %r_shr = [3, -1, 0, -1]
  %r_shr = arith.shrsi %x, %far : !i
  // CHECK: %r_ushr = [3, 1, 0, 0]
  %r_ushr = arith.shrui %x, %far : !i

  // The op says whether the bits are signed.
  // CHECK: %r_min = [2, -7, 1, -2147483648]
  %r_min = arith.minsi %x, %y : !i
  // CHECK: %r_umin = [2, 2, 1, 3]
  %r_umin = arith.minui %x, %y : !i
  // CHECK: %r_less = [false, true, false, true]
  %r_less = arith.cmpi slt, %x, %y : !i
  // CHECK: %r_uless = [false, false, false, false]
  %r_uless = arith.cmpi ult, %x, %y : !i
  // CHECK: %r_select = [2, -7, 1, -2147483648]
  %r_select = arith.select %r_less, %x, %y : !b, !i
  // CHECK: %r_sext = [0, -1, 0, -1]
  %r_sext = arith.extsi %r_less : !b to !i
  // CHECK: %r_zext = [7, 4294967289, 2147483647, 2147483648]
  %r_zext = arith.extui %x : !i to tensor<4xi64>
  // CHECK: %r_trunc = [7, -7, -1, 0]
  %r_trunc = arith.trunci %x : !i to tensor<4xi8>
  // CHECK: %r_abs = [7, 7, 2147483647, -2147483648]
  %r_abs = math.absi %x : !i
  tt.return
}
