// RUN: warploom interpret %s --kernel functions --print '%%r_*' | FileCheck %s --match-full-lines
// RUN: not warploom interpret %s --kernel unknown 2>&1 | FileCheck %s --check-prefix=UNKNOWN
!f = tensor<4xf32>
!i = tensor<4xi32>
tt.func @functions() {
  %x = arith.constant dense<[2.5, -0.5, 0x7FC00000, 0x7F800000]> : !f
  // CHECK: %r_tanh = [0.98661{{[0-9]*}}, -0.46211{{[0-9]*}}, nan, 1.0]
  %r_tanh = tt.extern_elementwise %x {libname = "", libpath = "", pure = true, symbol = "__nv_tanhf"} : (!f) -> !f

  // `rint` takes ties to even, and `round` away from zero.
  // CHECK: %r_rint = [2.0, -0.0, nan, inf]
  %r_rint = tt.extern_elementwise %x {libname = "", libpath = "", pure = true, symbol = "__nv_rintf"} : (!f) -> !f
  // CHECK: %r_round = [3.0, -1.0, nan, inf]
  %r_round = tt.extern_elementwise %x {libname = "", libpath = "", pure = true, symbol = "__nv_roundf"} : (!f) -> !f
  // A conversion saturates, and a NaN gives 0.
  // CHECK: %r_down = [2, -1, 0, 2147483647]
  %r_down = tt.extern_elementwise %x {libname = "", libpath = "", pure = true, symbol = "__nv_float2int_rd"} : (!f) -> !i
  // CHECK: %r_isinf = [0, 0, 0, 1]
  %r_isinf = tt.extern_elementwise %x {libname = "", libpath = "", pure = true, symbol = "__nv_isinff"} : (!f) -> !i

  // The suffix is the direction of rounding.
  %tiny = arith.constant dense<1.0e-20> : !f
  // CHECK: %r_up = [2.5000002, -0.49999997, nan, inf]
  %r_up = tt.extern_elementwise %x, %tiny {libname = "", libpath = "", pure = true, symbol = "__nv_fadd_ru"} : (!f, !f) -> !f

  %n = arith.constant dense<[0, 1, 12, -1]> : !i
  // CHECK: %r_clz = [32, 31, 28, 0]
  %r_clz = tt.extern_elementwise %n {libname = "", libpath = "", pure = true, symbol = "__nv_clz"} : (!i) -> !i
  // CHECK: %r_ffs = [0, 1, 3, 1]
  %r_ffs = tt.extern_elementwise %n {libname = "", libpath = "", pure = true, symbol = "__nv_ffs"} : (!i) -> !i
  // CHECK: %r_umulhi = [0, 0, 0, -2]
  %r_umulhi = tt.extern_elementwise %n, %n {libname = "", libpath = "", pure = true, symbol = "__nv_umulhi"} : (!i, !i) -> !i
  tt.return
}

tt.func @unknown() {
  %x = arith.constant 1.0 : f32
  // UNKNOWN: libdevice.mlir:{{[0-9]+}}:8: error: {{.*}}the external function 'my_own' is not known
  %y = tt.extern_elementwise %x {libname = "mine", libpath = "mine.bc", pure = true, symbol = "my_own"} : (f32) -> f32
  tt.return
}
