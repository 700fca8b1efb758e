// RUN: warploom interpret %s --print '%%r*' | FileCheck %s --match-full-lines
!f = tensor<4xf32>
tt.func @floats() {
  %x = arith.constant dense<[1.5, -0.0, 0x7FC00000, 0xFF800000]> : !f
  %y = arith.constant dense<[0.25, 0.0, 1.0, 1.0]> : !f

  // CHECK: %r_div = [6.0, nan, nan, -inf]
  %r_div = arith.divf %x, %y : !f
  // Only `maximumf` keeps a NaN. Zero is greater than minus zero.
  // CHECK: %r_maximum = [1.5, 0.0, nan, 1.0]
  %r_maximum = arith.maximumf %x, %y : !f
  // CHECK: %r_minnum = [0.25, -0.0, 1.0, -inf]
  %r_minnum = arith.minnumf %x, %y : !f
  // CHECK: %r_ordered = [true, false, false, true]
  %r_ordered = arith.cmpf one, %x, %y : !f
  // CHECK: %r_unordered = [true, false, true, true]
  %r_unordered = arith.cmpf une, %x, %y : !f
  // CHECK: %r_clamp = [0.25, -0.0, 1.0, -inf]
  %r_clamp = tt.clampf %x, %x, %y, propagateNan = none : !f
  // CHECK: %r_exp2 = [1.18{{[0-9]*}}, 1.0, 2.0, 2.0]
  %r_exp2 = math.exp2 %y : !f

  // A fused multiply-add rounds once: (1 + 2^-12)^2 - (1 + 2^-11) is 2^-24.
  %a = arith.constant 1.000244140625 : f32
  %c = arith.constant -1.00048828125 : f32
  %square = arith.mulf %a, %a : f32
  // CHECK: %r_apart = 0.0
  %r_apart = arith.addf %square, %c : f32
  // CHECK: %r_fused = 5.9604645e-08
  %r_fused = math.fma %a, %a, %c : f32

  // Narrowing takes ties to even, unless it is told to cut. Eight-bit floats saturate.
  %z = arith.constant dense<[2049.0, 2051.0, 1.0e+06, -3.75]> : !f
  %half = arith.truncf %z : !f to tensor<4xf16>
  // CHECK: %r_half = [2048.0, 2052.0, inf, -3.75]
  %r_half = arith.extf %half : tensor<4xf16> to !f
  %cut = tt.fp_to_fp %z, rounding = rtz : !f -> tensor<4xf16>
  // CHECK: %r_cut = [2048.0, 2050.0, 65504.0, -3.75]
  %r_cut = arith.extf %cut : tensor<4xf16> to !f
  // CHECK: %r_e4m3 = [448, 448, 448, -3.75]
  %r_e4m3 = tt.fp_to_fp %z, rounding = rtne : !f -> tensor<4xf8E4M3FN>
  // CHECK: %r_integer = [1, 0, 0, -2147483648]
  %r_integer = arith.fptosi %x : !f to tensor<4xi32>
  // CHECK: %r_bits = [1048576000, 0, 1065353216, 1065353216]
  %r_bits = tt.bitcast %y : !f -> tensor<4xi32>

  // Tensor cores ignore the low 13 bits of an f32.
  %m = arith.constant dense<1.00048828125> : tensor<16x16xf32>
  %zero = arith.constant dense<0.0> : tensor<16x16xf32>
  // CHECK: %r_tf32 = {{\[\[}}16.0, {{.*}}
  %r_tf32 = tt.dot %m, %m, %zero, inputPrecision = tf32 : tensor<16x16xf32> * tensor<16x16xf32> -> tensor<16x16xf32>
  // CHECK: %r_ieee = {{\[\[}}16.0156{{.*}}
  %r_ieee = tt.dot %m, %m, %zero : tensor<16x16xf32> * tensor<16x16xf32> -> tensor<16x16xf32>
  tt.return
}
