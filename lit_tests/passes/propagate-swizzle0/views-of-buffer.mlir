// The tile goes to a flat `shared_linear` buffer, whose views are a grid of core matrices.
// RUN: warploom-opt %s --propagate-swizzle0 | FileCheck %s

// CHECK: #[[FLAT:.*]] = #ttg.nvmma_shared<{swizzlingByteWidth = 0,
// CHECK: @f(%desc: !tt.tensordesc<8x128xf16, #[[FLAT]]>, %lhs: !lhs,
// CHECK: %whole = ttg.local_alloc %tile : {{.*}} -> !ttg.memdesc<8x128xf16, #[[FLAT]], #smem>
// CHECK: ttng.warp_group_dot %a, %b, %c
#scut = #ttg.shared_linear<{offset = [[0, 0, 1], [0, 0, 2], [0, 0, 4], [0, 1, 0], [0, 2, 0], [0, 4, 0], [0, 8, 0], [0, 16, 0], [0, 32, 0], [1, 0, 0]]}, alignment = 128>
#sturned = #ttg.shared_linear<{offset = [[0, 1, 0], [0, 2, 0], [0, 4, 0], [0, 0, 1], [0, 0, 2], [0, 0, 4], [0, 0, 8], [0, 0, 16], [0, 0, 32], [1, 0, 0]]}, alignment = 128>
#loaded = #ttg.blocked<{sizePerThread = [1, 8], threadsPerWarp = [2, 16], warpsPerCTA = [4, 1], order = [1, 0]}>
#grid = #ttg.shared_linear<{offset = [[1, 0], [2, 0], [4, 0], [0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [8, 0]]}, alignment = 128>
#flat = #ttg.shared_linear<{offset = [[0, 1], [0, 2], [0, 4], [0, 8], [0, 16], [0, 32], [0, 64], [1, 0], [2, 0], [4, 0]]}, alignment = 128>
#mma = #ttg.nvidia_mma<{versionMajor = 3, versionMinor = 0, warpsPerCTA = [4, 1], instrShape = [16, 64, 16]}>
#sw32 = #ttg.nvmma_shared<{swizzlingByteWidth = 32, transposed = false, elementBitWidth = 16}>
#sw128 = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 16}>
#sw128x4 = #ttg.nvmma_shared<{swizzlingByteWidth = 128, transposed = false, elementBitWidth = 32}>
#smem = #ttg.shared_memory
!desc = !tt.tensordesc<8x128xf16, #sw128>
!lhs = !tt.tensordesc<64x16xf16, #sw32>
!out = !tt.tensordesc<64x64xf32, #sw128x4>
!a = !ttg.memdesc<64x16xf16, #sw32, #smem>
!b = !ttg.memdesc<16x64xf16, #grid, #smem>
!acc = tensor<64x64xf32, #mma>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 4 : i32, ttg.target = "cuda:90", "ttg.threads-per-warp" = 32 : i32} {
  tt.func public @f(%desc: !desc, %lhs: !lhs, %out: !out, %n: i32) {
    %c0 = arith.constant 0 : i32
    %c16 = arith.constant 16 : i32
    %zero = arith.constant dense<0.0> : !acc
    %sum = scf.for %k = %c0 to %n step %c16 iter_args(%c = %zero) -> !acc : i32 {
      %left = tt.descriptor_load %lhs[%c0, %k] : !lhs -> tensor<64x16xf16, #loaded>
      %a = ttg.local_alloc %left : (tensor<64x16xf16, #loaded>) -> !a
      %tile = tt.descriptor_load %desc[%k, %c0] : !desc -> tensor<8x128xf16, #loaded>
      %whole = ttg.local_alloc %tile : (tensor<8x128xf16, #loaded>) -> !ttg.memdesc<8x128xf16, #flat, #smem>
      %cut = ttg.memdesc_reshape %whole : !ttg.memdesc<8x128xf16, #flat, #smem> -> !ttg.memdesc<2x64x8xf16, #scut, #smem>
      %turned = ttg.memdesc_trans %cut {order = array<i32: 0, 2, 1>} : !ttg.memdesc<2x64x8xf16, #scut, #smem> -> !ttg.memdesc<2x8x64xf16, #sturned, #smem>
      %b = ttg.memdesc_reshape %turned : !ttg.memdesc<2x8x64xf16, #sturned, #smem> -> !b
      %d = ttng.warp_group_dot %a, %b, %c : !a * !b -> !acc
      scf.yield %d : !acc
    }
    tt.descriptor_store %out[%c0, %c0], %sum : !out, !acc
    tt.return
  }
}
