// RUN: warploom interpret %s --print '%%r*' --schedule eager | FileCheck %s --match-full-lines
#regs = #ttg.blocked<{sizePerThread = [1, 1], threadsPerWarp = [8, 4], warpsPerCTA = [1, 1], order = [1, 0]}>
#plain = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [1, 0]}>
#turned = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 1, order = [0, 1]}>
#swizzled = #ttg.swizzled_shared<{vec = 1, perPhase = 1, maxPhase = 2, order = [1, 0]}>
#smem = #ttg.shared_memory
!tile = tensor<2x4xi32, #regs>
!ring = !ttg.memdesc<2x2x4xi32, #plain, #smem, mutable>
!slot = !ttg.memdesc<2x4xi32, #plain, #smem, mutable>
!mixed = !ttg.memdesc<2x4xi32, #swizzled, #smem, mutable>
module attributes {"ttg.num-ctas" = 1 : i32, "ttg.num-warps" = 1 : i32, ttg.target = "cuda:90"} {
  tt.func @views() {
    %c1 = arith.constant 1 : i32
    %x = arith.constant dense<[[0, 1, 2, 3], [4, 5, 6, 7]]> : !tile
    %pair = ttg.local_alloc : () -> !ring
    %slot = ttg.memdesc_index %pair[%c1] : !ring -> !slot
    ttg.local_store %x, %slot : !tile -> !slot
    // A buffer is shown by its content.
    // CHECK{LITERAL}: %r_trans = [[0, 4], [1, 5], [2, 6], [3, 7]]
    %r_trans = ttg.memdesc_trans %slot {order = array<i32: 1, 0>} : !slot -> !ttg.memdesc<4x2xi32, #turned, #smem, mutable>
    // CHECK{LITERAL}: %r_part = [[2, 3], [6, 7]]
    %r_part = ttg.memdesc_subslice %slot[0, 2] : !slot -> !ttg.memdesc<2x2xi32, #plain, #smem, mutable, 2x4>

    // Memory is bytes: through the wrong swizzle, the second row comes back shuffled.
    %wrong = ttg.memdesc_reinterpret %slot : !slot -> !mixed
    // CHECK{LITERAL}: %r_shuffled = [[0, 1, 2, 3], [5, 4, 7, 6]]
    %r_shuffled = ttg.local_load %wrong : !mixed -> !tile
    tt.return
  }
}
