// RUN: warploom-opt %s -p 'narrow-tmem-messages{max-registers=32}' --verify-diagnostics | FileCheck %s

// Pieces may need barriers, at which the other warps would never arrive.
// CHECK-NOT: tmem_subslice

#regs = #ttg.linear<{register = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [0, 64]], lane = [[1, 0], [2, 0], [4, 0], [8, 0], [16, 0]], warp = [[32, 0], [64, 0], [0, 128]], block = []}>
#tmem = #ttng.tensor_memory_encoding<blockM = 128, blockN = 256, colStride = 1>
!acc = !ttg.memdesc<128x256xf32, #tmem, #ttng.tensor_memory, mutable>
!tile = tensor<128x256xf32, #regs>
!ptrs = tensor<128x256x!tt.ptr<f32>, #regs>
module attributes {"ttg.num-warps" = 8 : i32, ttg.target = "cuda:100"} {
  tt.func public @kernel(%acc: !acc, %out: !ptrs, %n: i32) {
    %thread = tt.elementwise_inline_asm "mov.u32 $0, %tid.x;" {constraints = "=r", packed_element = 1 : i32, pure = true} -> i32
    %some = arith.cmpi slt, %thread, %n : i32
    scf.if %some {
      // expected-warning @+1 {{it needs a barrier, which only some threads may come by}}
      %tile = ttng.tmem_load %acc : !acc -> !tile
      tt.store %out, %tile : !ptrs
    }
    tt.return
  }
}
