// RUN: warploom interpret %s --kernel values --print '%%r_*' | FileCheck %s --match-full-lines
// RUN: warploom interpret %s --kernel memory --arg p=[1,2,3,4] | FileCheck %s --check-prefix=MEMORY
// RUN: not warploom interpret %s --kernel memory --arg p=[1,2,3] 2>&1 | FileCheck %s --check-prefix=OUTSIDE
// RUN: not warploom interpret %s --kernel unknown 2>&1 | FileCheck %s --check-prefix=UNKNOWN
!f = tensor<4xf32>
!i = tensor<4xi32>
!b = tensor<4xi8>
tt.func @values() {
  // Predicates and registers of its own: a softplus, to the base 2.
  %x = arith.constant dense<[0.0, 20.0, 0xFF800000, 0x7FC00000]> : !f
  // CHECK: %r_softplus = [1.0, 20.0, 0.0, nan]
  %r_softplus = tt.elementwise_inline_asm "{ .reg .pred p; setp.gt.f32 p, $1, 15.; @p mov.f32 $0, $1; @!p ex2.approx.ftz.f32 $0, $1; @!p add.f32 $0, $0, 1.0; @!p lg2.approx.ftz.f32 $0, $0; }" {constraints = "=r,r", packed_element = 1 : i32, pure = true} %x : !f -> !f

  // `rna` takes ties away from zero.
  %t = arith.constant dense<[2049.0, -2049.0, 2048.5, 2051.0]> : !f
  // CHECK: %r_tf32 = [2050.0, -2050.0, 2048.0, 2052.0]
  %r_tf32 = tt.elementwise_inline_asm "cvt.rna.tf32.f32 $0, $1;" {constraints = "=r, r", packed_element = 1 : i32, pure = true} %t : !f -> !f

  // `.ftz` flushes a product that would round up to the least normal number.
  %least = arith.constant dense<0x00800000> : !f
  %factor = arith.constant dense<[0.99999994, -0.99999994, 1.0, 0.5]> : !f
  // CHECK: %r_flushed = [0.0, -0.0, 1.1754944e-38, 0.0]
  %r_flushed = tt.elementwise_inline_asm "mul.rn.ftz.f32 $0, $1, $2;" {constraints = "=f,f,f", packed_element = 1 : i32, pure = true} %least, %factor : !f, !f -> !f

  // The first source goes to the high half. 0.5, -6, 2 and 4 are 1, 15, 4 and 6 in e2m1.
  %q = arith.constant dense<[0.5, -100.0, 2.5, 3.5]> : !f
  // CHECK: %r_fp4 = [18, 242, 66, 98]
  %r_fp4 = tt.elementwise_inline_asm "{ .reg .b8 r; cvt.rn.satfinite.e2m1x2.f32 r, $1, 1.0; cvt.u32.u8 $0, r; }" {constraints = "=r,f", packed_element = 1 : i32, pure = true} %q : !f -> !i

  // Four bytes share a register, the first in its low bits. They come back as two pairs of halves.
  %bytes = arith.constant dense<[1, 2, 3, -1]> : !b
  // CHECK: %r_reversed = [-1, 3, 2, 1]
  %r_reversed = tt.elementwise_inline_asm "prmt.b32 $0, $1, 0, 0x0123;" {constraints = "=r,r", packed_element = 4 : i32, pure = true} %bytes : !b -> !b
  %halves = tt.elementwise_inline_asm "prmt.b32 $0, $2, 0x64, 0x4140; prmt.b32 $1, $2, 0x64, 0x4342;" {constraints = "=r,=r,r", packed_element = 4 : i32, pure = true} %bytes : !b -> tensor<4xf16>
  // CHECK: %r_halves = [1025.0, 1026.0, 1027.0, 1279.0]
  %r_halves = arith.extf %halves : tensor<4xf16> to !f

  // Each element takes its own way through a loop: the steps of Collatz's sequence.
  %n = arith.constant dense<[1, 2, 3, 6]> : !i
  // CHECK: %r_steps = [0, 1, 7, 8]
  %r_steps = tt.elementwise_inline_asm "{ .reg .pred p; .reg .b32 n, odd; mov.b32 n, $1; mov.b32 $0, 0; again: setp.eq.u32 p, n, 1; @p bra done; and.b32 odd, n, 1; setp.eq.u32 p, odd, 1; @p mad.lo.u32 n, n, 3, 1; @!p shr.u32 n, n, 1; add.u32 $0, $0, 1; bra again; done: }" {constraints = "=r,r", packed_element = 1 : i32, pure = true} %n : !i -> !i
  // CHECK: %r_masked = [17, 18, 19, 18]
  %r_masked = tt.elementwise_inline_asm "lop3.b32 $0, $1, 3, 16, (0xF0 & 0xCC) | 0xAA;" {constraints = "=r,r", packed_element = 1 : i32, pure = true} %n : !i -> !i
  tt.return
}

// Accesses to global memory are checked like any other.
tt.func @memory(%p: !tt.ptr<i32>) {
  %range = tt.make_range {start = 0 : i32, end = 4 : i32} : !i
  %base = tt.splat %p : !tt.ptr<i32> -> tensor<4x!tt.ptr<i32>>
  %at = tt.addptr %base, %range : tensor<4x!tt.ptr<i32>>, !i
  // MEMORY: p = [1, 4, 9, 16]
  // OUTSIDE: inline-ptx.mlir:{{[0-9]+}}:10: error: {{.*}}element 3 of 'p'
  %old = tt.elementwise_inline_asm "{ .reg .b32 t; ld.global.b32 $0, [$1]; mul.lo.s32 t, $0, $0; st.global.b32 [$1], t; }" {constraints = "=r,l", packed_element = 1 : i32, pure = false} %at : tensor<4x!tt.ptr<i32>> -> !i
  tt.return
}

tt.func @unknown() {
  %x = arith.constant 1 : i32
  // UNKNOWN: inline-ptx.mlir:{{[0-9]+}}:8: error: {{.*}}the PTX instruction 'add.cc.u32' is not known
  %y = tt.elementwise_inline_asm "add.cc.u32 $0, $1, 1;" {constraints = "=r,r", packed_element = 1 : i32, pure = true} %x : i32 -> i32
  tt.return
}
